/* SPDX-License-Identifier: BSD-3-Clause */

/* Receiving. */

#include <errno.h>

#include "queue.h"

static_assert((RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD |
	       RTE_MBUF_F_RX_RSS_HASH) <= UINT16_MAX,
	      "struct header_info holds these flags");

#define HEADER_KINDS (1U << PRM_FIELD_WIDTH(PRM_CQE_HEADERS))

/* What each value of a CQE's header fields means for an mbuf. */
static struct header_info {
	uint32_t packet_type;
	uint16_t flags;
	uint16_t hashed_flags; /* for a packet that has a hash */
} header_infos[HEADER_KINDS];

/* A clear "ok" bit does not say that a checksum is wrong, so no packet is called bad. */
static struct header_info
decode_headers(uint32_t word)
{
	struct header_info info = {RTE_PTYPE_L2_ETHER, 0};
	unsigned int l3 = prm_extract(word, PRM_CQE_L3_TYPE);
	unsigned int l4 = prm_extract(word, PRM_CQE_L4_TYPE);

	if (l3 != PRM_L3_IPV4 && l3 != PRM_L3_IPV6)
		return info;
	info.packet_type |=
		l3 == PRM_L3_IPV4 ? RTE_PTYPE_L3_IPV4_EXT_UNKNOWN : RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
	if (prm_extract(word, PRM_CQE_L3_OK))
		info.flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD;
	if (prm_extract(word, PRM_CQE_FRAGMENT)) {
		info.packet_type |= RTE_PTYPE_L4_FRAG;
	} else if (l4 == PRM_L4_NONE || l4 > PRM_L4_TCP_ACK) {
		info.packet_type |= RTE_PTYPE_L4_NONFRAG;
	} else {
		info.packet_type |= l4 == PRM_L4_UDP ? RTE_PTYPE_L4_UDP : RTE_PTYPE_L4_TCP;
		if (prm_extract(word, PRM_CQE_L4_OK))
			info.flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	}
	return info;
}

RTE_INIT(fill_header_infos)
{
	for (uint32_t kind = 0; kind < HEADER_KINDS; kind++) {
		header_infos[kind] = decode_headers(prm_place(PRM_CQE_HEADERS, kind));
		header_infos[kind].hashed_flags = header_infos[kind].flags | RTE_MBUF_F_RX_RSS_HASH;
	}
}

static struct port_data_segment *
segment_at(const struct port_queue *queue, uint32_t index)
{
	return (struct port_data_segment *)(void *)queue->rings.wqes +
	       ((index - queue->base) & queue->mask);
}

static inline uint32_t
capacity_of(const struct port_queue *queue)
{
	return (uint32_t)queue->buffer_bytes << queue->log_segments;
}

static uintptr_t
buffer_of(const struct rte_mbuf *mbuf)
{
	return (uintptr_t)mbuf->buf_addr + RTE_PKTMBUF_HEADROOM;
}

static inline void
write_segment(struct port_data_segment *segment, uintptr_t address, rte_be32_t lkey)
{
	segment->lkey = lkey;
	segment->address = rte_cpu_to_be_64(address);
}

/* Posts buffers for as long as they lie in the memory last used. */
static inline uint32_t
post_run(struct port_queue *queue, uint32_t first, uint32_t count)
{
	struct port_data_segment *segments = segment_at(queue, first);
	struct rte_mbuf **mbufs = &queue->mbufs[first & queue->mask];
	const struct port_span span = queue->span;
	size_t posted;

	count = MIN(count, port_run_length(queue, first));
#pragma GCC unroll 4
	for (posted = 0; posted < count; posted++) {
		uintptr_t address = buffer_of(mbufs[posted]);

		if (unlikely(!port_span_has(&span, address)))
			break;
		write_segment(&segments[posted], address, span.lkey);
	}
	return posted;
}

/* A buffer outside its pool gets no key, so the device reports it and does not write to it. */
static __rte_noinline void
post_with_lookup(struct port_queue *queue, uint32_t index)
{
	uintptr_t address = buffer_of(queue->mbufs[index & queue->mask]);

	if (port_memory_find(queue->memory, address, queue->pool, &queue->span) !=
	    PORT_REGION_READY)
		queue->span = (struct port_span){0};
	write_segment(segment_at(queue, index), address, queue->span.lkey);
}

static inline void
post(struct port_queue *queue, uint32_t first, uint32_t end)
{
	while (first != end) {
		uint32_t run = post_run(queue, first, end - first);

		first += run;
		if (run == 0)
			post_with_lookup(queue, first++);
	}
}

static void
ring_doorbell(struct port_queue *queue)
{
	port_write_record(
		queue->rings.record,
		prm_place(PRM_DOORBELL_RECV, (queue->head - queue->base) >> queue->log_segments));
}

/* The head moves by whole batches, so a batch never wraps. */
static __rte_always_inline bool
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
	ring_doorbell(queue);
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
	error->packet_length = capacity_of(queue);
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
handle_error_cqe(struct port_queue *queue, uint32_t index)
{
	struct fault_error error;

	if (!fault_from_cqe(&error, port_cqe(queue, index))) {
		port_count_lost(queue, 1);
		return true;
	}
	if (error.syndrome != PRM_SYNDROME_FLUSHED)
		port_count_lost(queue, 1);
	if (port_error_is_new(queue, index)) {
		/* Where other CQEs name their queue, that of an RQ has the packet's flow tag. */
		error.present |= FAULT_HAS_QPN;
		error.qpn = queue->rings.number;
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
skip_bad_cqe(struct port_queue *queue, uint32_t index)
{
	uint32_t end = queue->tail + (1U << queue->log_segments);

	if (!handle_error_cqe(queue, index)) {
		port_queue_fail(queue);
		return;
	}
	free_buffers(queue, queue->tail, end);
	queue->tail = end;
	queue->lost = 0;
}

static inline void
rearm(struct rte_mbuf *mbuf, uint64_t fresh)
{
	memcpy(RTE_PTR_ADD(mbuf, offsetof(struct rte_mbuf, data_off)), &fresh, sizeof(fresh));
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
		rearm(last, queue->rearm);
		last->ol_flags = queue->rx_flags;
		packet->nb_segs++;
	}
	last->data_len = left;
	free_buffers(queue, index, first + (1U << queue->log_segments));
}

/* In the device's byte order, so that comparing takes no swap. */
static inline rte_be32_t
status_of(uint32_t owner, uint32_t opcode)
{
	return htobe32(prm_place(PRM_CQE_OWNER, owner) | prm_place(PRM_CQE_OPCODE, opcode));
}

/* Takes up to @count packets from the CQE at @index on, and stops where either ring wraps. */
static __rte_always_inline uint32_t
receive_run(struct port_queue *queue, uint32_t index, struct rte_mbuf **packets, uint32_t count,
	    bool plain)
{
	const unsigned int log_segments = plain ? 0 : queue->log_segments;
	const uint32_t cq_size = 1U << queue->log_cq_size, slot = queue->tail & queue->mask;
	const uint32_t capacity = capacity_of(queue);
	const rte_be32_t good = status_of(index >> queue->log_cq_size, PRM_CQE_RESPONDER_SEND);
	const uint64_t fresh = queue->rearm, flags = plain ? 0 : queue->rx_flags;
	struct rte_mbuf **mbufs = &queue->mbufs[slot];
	const uint8_t *cqe = port_cqe(queue, index);
	uint32_t bytes = 0;
	size_t received;

	count = MIN(count, cq_size - (index & (cq_size - 1)));
	count = MIN(count, (queue->mask + 1 - slot) >> log_segments);
#pragma GCC unroll 4
	for (received = 0; received < count; received++, cqe += PRM_CQE_BYTES) {
		const struct header_info *info;
		struct rte_mbuf *mbuf;
		uint32_t length, hash;

		if (unlikely((htobe32(devx_load_owner_word(cqe, PRM_CQE_OWNER)) &
			      status_of(UINT32_MAX, UINT32_MAX)) != good))
			break;
		length = prm_get(cqe, PRM_CQE_BYTE_COUNT);
		if (unlikely(length > capacity))
			break;
		mbuf = mbufs[received << log_segments];
		info = &header_infos[prm_get(cqe, PRM_CQE_HEADERS)];
		hash = prm_get(cqe, PRM_CQE_HASH);
		rearm(mbuf, fresh);
		mbuf->ol_flags = flags | (hash != 0 ? info->hashed_flags : info->flags);
		mbuf->packet_type = info->packet_type;
		mbuf->pkt_len = length;
		mbuf->data_len = length;
		mbuf->hash.rss = hash;
		bytes += length;
		if (plain)
			continue;
		chain(queue, slot + (received << log_segments));
		packets[received] = mbuf;
	}
	if (plain)
		rte_memcpy(packets, mbufs, received * sizeof(void *));
	queue->tail += received << log_segments;
	port_count(&queue->counters->packets, received);
	port_count(&queue->counters->bytes, bytes);
	return received;
}

/* One buffer to a packet, inside its mbuf. */
static __rte_noinline uint32_t
receive_plain(struct port_queue *queue, uint32_t index, struct rte_mbuf **packets, uint32_t count)
{
	return receive_run(queue, index, packets, count, true);
}

static __rte_noinline uint32_t
receive_any(struct port_queue *queue, uint32_t index, struct rte_mbuf **packets, uint32_t count)
{
	return receive_run(queue, index, packets, count, false);
}

static inline uint16_t
receive(struct port_queue *queue, struct rte_mbuf **packets, uint16_t count)
{
	/* A device that completes more than was posted is not believed. */
	const uint32_t limit = MIN(count, (queue->head - queue->tail) >> queue->log_segments);
	const bool plain = queue->log_segments == 0 && queue->rx_flags == 0;
	uint32_t index = port_cq_index(queue), received = 0;

	while (received < limit && port_cqe_opcode(queue, index) != PRM_CQE_INVALID) {
		uint32_t run = (plain ? receive_plain : receive_any)(
			queue, index, packets + received, limit - received);

		if (unlikely(run == 0)) {
			skip_bad_cqe(queue, index++);
			break;
		}
		index += run;
		received += run;
	}
	if (index != port_cq_index(queue))
		port_cq_advance(queue, index);
	return received;
}

uint16_t
port_rx_burst(void *rxq, struct rte_mbuf **packets, uint16_t count)
{
	struct port_queue *queue = rxq;
	uint16_t received = 0;

	if (likely(port_queue_enter(queue))) {
		received = receive(queue, packets, count);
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
	ring_doorbell(queue);
}

void
port_rx_drain(struct port_queue *queue)
{
	uint32_t index = port_cq_index(queue), end = index + (1U << queue->log_cq_size);

	for (; index != end && port_cqe_opcode(queue, index) != PRM_CQE_INVALID; index++)
		handle_error_cqe(queue, index);
	port_cq_advance(queue, index);
}
