/* SPDX-License-Identifier: BSD-3-Clause */

/* Receiving. */

#include <errno.h>

#include "queue.h"

#define HEADER_KINDS (1U << PRM_FIELD_WIDTH(PRM_CQE_HEADERS))

/* What each value of a CQE's header fields means for an mbuf. */
static struct meaning {
	uint32_t packet_type;
	uint32_t flags;
} meanings[HEADER_KINDS];

/* A clear "ok" bit does not say that a checksum is wrong, so no packet is called bad. */
static struct meaning
interpret(uint32_t word)
{
	struct meaning meaning = {RTE_PTYPE_L2_ETHER, 0};
	unsigned int l3 = prm_extract(word, PRM_CQE_L3_TYPE);
	unsigned int l4 = prm_extract(word, PRM_CQE_L4_TYPE);

	if (l3 != PRM_L3_IPV4 && l3 != PRM_L3_IPV6)
		return meaning;
	meaning.packet_type |=
		l3 == PRM_L3_IPV4 ? RTE_PTYPE_L3_IPV4_EXT_UNKNOWN : RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
	if (prm_extract(word, PRM_CQE_L3_OK))
		meaning.flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD;
	if (prm_extract(word, PRM_CQE_FRAGMENT)) {
		meaning.packet_type |= RTE_PTYPE_L4_FRAG;
	} else if (l4 == PRM_L4_NONE || l4 > PRM_L4_TCP_ACK) {
		meaning.packet_type |= RTE_PTYPE_L4_NONFRAG;
	} else {
		meaning.packet_type |= l4 == PRM_L4_UDP ? RTE_PTYPE_L4_UDP : RTE_PTYPE_L4_TCP;
		if (prm_extract(word, PRM_CQE_L4_OK))
			meaning.flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	}
	return meaning;
}

RTE_INIT(tabulate_meanings)
{
	for (uint32_t kind = 0; kind < HEADER_KINDS; kind++)
		meanings[kind] = interpret(prm_place(PRM_CQE_HEADERS, kind));
}

static struct port_data_segment *
segment_at(const struct port_queue *queue, uint32_t index)
{
	return (struct port_data_segment *)(void *)queue->rings.wqes +
	       ((index - queue->base) & queue->mask);
}

static uintptr_t
buffer_of(const struct rte_mbuf *mbuf)
{
	return (uintptr_t)mbuf->buf_addr + RTE_PKTMBUF_HEADROOM;
}

/* A buffer outside its pool gets no key, so the device reports it and does not write to it. */
static __rte_noinline void
find_memory(struct port_queue *queue, uintptr_t address)
{
	if (port_memory_find(queue->memory, address, queue->pool, &queue->span) !=
	    PORT_REGION_READY)
		queue->span = (struct port_span){0};
}

static inline void
post(struct port_queue *queue, uint32_t first, uint32_t end)
{
	for (uint32_t index = first; index != end; index++) {
		struct port_data_segment *segment = segment_at(queue, index);
		uintptr_t address = buffer_of(queue->mbufs[index & queue->mask]);

		if (unlikely(!port_span_has(&queue->span, address)))
			find_memory(queue, address);
		segment->lkey = queue->span.lkey;
		segment->address = rte_cpu_to_be_64(address);
	}
}

static void
ring(struct port_queue *queue)
{
	port_write_record(
		queue->rings.record,
		prm_place(PRM_DOORBELL_RECV, (queue->head - queue->base) >> queue->log_segments));
}

/* The head moves by whole batches, so a batch never wraps. */
static inline bool
allocate_batch(struct port_queue *queue)
{
	if (rte_mempool_get_bulk(queue->pool, (void **)&queue->mbufs[queue->head & queue->mask],
				 PORT_RX_BATCH) != 0)
		return false;
	queue->head += PORT_RX_BATCH;
	return true;
}

static inline bool
has_room(const struct port_queue *queue)
{
	return queue->head - queue->tail + PORT_RX_BATCH <= queue->mask + 1;
}

static void
refill(struct port_queue *queue)
{
	uint32_t first = queue->head;

	while (has_room(queue))
		if (unlikely(!allocate_batch(queue))) {
			port_count(&queue->counters->no_mbufs, PORT_RX_BATCH);
			break;
		}
	post(queue, first, queue->head);
	ring(queue);
}

static void
free_buffers(struct port_queue *queue, uint32_t first, uint32_t end)
{
	for (uint32_t index = first; index != end; index++)
		rte_mempool_put(queue->pool, queue->mbufs[index & queue->mask]);
}

static void
describe_buffers(const struct port_queue *queue, uint16_t wqe_counter, struct fault_error *error)
{
	uint32_t first = queue->base + ((uint32_t)wqe_counter << queue->log_segments);
	const struct port_data_segment *wqe = segment_at(queue, first);
	struct port_span span;

	error->present |= FAULT_HAS_PACKET;
	error->packet_segments = 1U << queue->log_segments;
	error->packet_length = (uint32_t)queue->buffer_bytes << queue->log_segments;
	error->packet_registered = true;
	for (unsigned int i = 0; i < error->packet_segments; i++)
		if (port_memory_find(queue->memory, rte_be_to_cpu_64(wqe[i].address), queue->pool,
				     &span) != PORT_REGION_READY)
			error->packet_registered = false;
	error->wqe_length = RTE_MIN(sizeof(error->wqe), sizeof(*wqe) << queue->log_segments);
	memcpy(error->wqe, wqe, error->wqe_length);
}

/* Takes a CQE that brings no packet. Returns whether the queue can go on. */
static bool
take_error(struct port_queue *queue, uint32_t index)
{
	struct fault_error error;

	if (!fault_from_cqe(&error, port_cqe(queue, index))) {
		port_count_lost(queue, 1);
		return true;
	}
	if (error.syndrome != PRM_SYNDROME_FLUSHED)
		port_count_lost(queue, 1);
	if (port_error_is_news(queue, index)) {
		describe_buffers(queue, error.wqe_counter, &error);
		port_report(queue, &error);
	}
	/* Linux and net_mlx5 agree that only these stop an RQ. */
	return error.syndrome != PRM_SYNDROME_LOCAL_QP_OP &&
	       error.syndrome != PRM_SYNDROME_LOCAL_PROTECTION &&
	       error.syndrome != PRM_SYNDROME_FLUSHED;
}

/* Deals with a CQE that is ready and brings no packet. */
static __rte_noinline void
skip(struct port_queue *queue, uint32_t index)
{
	uint32_t end = queue->tail + (1U << queue->log_segments);

	if (!take_error(queue, index)) {
		port_queue_give_up(queue);
		return;
	}
	free_buffers(queue, queue->tail, end);
	queue->tail = end;
	queue->lost = 0;
}

static inline void
rearm(const struct port_queue *queue, struct rte_mbuf *mbuf)
{
	memcpy(RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, data_off)), &queue->rearm,
	       sizeof(queue->rearm));
}

/* Chains the buffers that the packet at @first fills, and frees the rest of its WQE's. */
static void
chain(struct port_queue *queue, uint32_t first)
{
	struct rte_mbuf *packet = queue->mbufs[first & queue->mask], *last = packet;
	uint32_t index = first + 1, left = packet->pkt_len;

	for (; left > queue->buffer_bytes; left -= queue->buffer_bytes) {
		last->data_len = queue->buffer_bytes;
		last->next = queue->mbufs[index++ & queue->mask];
		last = last->next;
		rearm(queue, last);
		last->ol_flags = queue->rx_flags;
		packet->nb_segs++;
	}
	last->data_len = left;
	free_buffers(queue, index, first + (1U << queue->log_segments));
}

static __rte_always_inline uint16_t
receive(struct port_queue *queue, struct rte_mbuf **packets, uint16_t count, bool scattered)
{
	const unsigned int log_segments = scattered ? queue->log_segments : 0;
	const uint32_t capacity = (uint32_t)queue->buffer_bytes << log_segments;
	uint32_t index = port_cq_index(queue), tail = queue->tail;
	/* A device that completes more than was posted is not believed. */
	const uint32_t limit = RTE_MIN((uint32_t)count, (queue->head - tail) >> log_segments);
	unsigned int opcode = PRM_CQE_INVALID;
	uint32_t received, bytes = 0;

	for (received = 0; received < limit; received++, index++, tail += 1U << log_segments) {
		const uint8_t *cqe = port_cqe(queue, index);
		struct rte_mbuf *mbuf = queue->mbufs[tail & queue->mask];
		struct meaning meaning;
		uint32_t length, hash;

		opcode = port_cqe_opcode(queue, index);
		if (opcode != PRM_CQE_RESPONDER_SEND)
			break;
		length = prm_get(cqe, PRM_CQE_BYTE_COUNT);
		if (unlikely(length > capacity))
			break;
		meaning = meanings[prm_get(cqe, PRM_CQE_HEADERS)];
		hash = prm_get(cqe, PRM_CQE_HASH);
		rearm(queue, mbuf);
		mbuf->ol_flags =
			queue->rx_flags | meaning.flags | (hash != 0 ? RTE_MBUF_F_RX_RSS_HASH : 0);
		mbuf->packet_type = meaning.packet_type;
		mbuf->pkt_len = length;
		mbuf->data_len = length;
		mbuf->hash.rss = hash;
		if (scattered)
			chain(queue, tail);
		packets[received] = mbuf;
		bytes += length;
	}
	queue->tail = tail;
	if (unlikely(received < limit && opcode != PRM_CQE_INVALID))
		skip(queue, index++);
	if (index != port_cq_index(queue)) {
		port_cq_advance(queue, index);
		port_count(&queue->counters->packets, received);
		port_count(&queue->counters->bytes, bytes);
	}
	return received;
}

uint16_t
port_rx_burst(void *rxq, struct rte_mbuf **packets, uint16_t count)
{
	struct port_queue *queue = rxq;
	uint16_t received = 0;

	if (likely(port_queue_enter(queue))) {
		received = queue->log_segments == 0 ? receive(queue, packets, count, false)
						    : receive(queue, packets, count, true);
		if (has_room(queue))
			refill(queue);
	}
	port_queue_leave(queue);
	return received;
}

int
port_rx_fill(struct port_queue *queue)
{
	queue->head = queue->tail = 0;
	while (has_room(queue))
		if (!allocate_batch(queue)) {
			port_rx_empty(queue);
			return -ENOMEM;
		}
	return 0;
}

void
port_rx_empty(struct port_queue *queue)
{
	free_buffers(queue, queue->tail, queue->head);
	queue->tail = queue->head;
}

void
port_rx_repost(struct port_queue *queue)
{
	queue->base = queue->tail;
	for (uint32_t index = 0; index <= queue->mask; index++)
		segment_at(queue, index)->byte_count = rte_cpu_to_be_32(queue->buffer_bytes);
	post(queue, queue->tail, queue->head);
	ring(queue);
}

void
port_rx_drain(struct port_queue *queue)
{
	uint32_t index = port_cq_index(queue), end = index + (1U << queue->log_cq_size);

	for (; index != end && port_cqe_opcode(queue, index) != PRM_CQE_INVALID; index++)
		take_error(queue, index);
	port_cq_advance(queue, index);
}
