/* SPDX-License-Identifier: BSD-3-Clause */

/* Sending. */

#include <errno.h>

#include <rte_errno.h>
#include <rte_ether.h>
#include <rte_io.h>

#include "queue.h"

#define BLOCK_SEGMENTS (PRM_WQE_BLOCK_BYTES / PRM_WQE_SEGMENT_BYTES)
#define INLINE_AT (PRM_WQE_SEGMENT_BYTES + PRM_ETH_INLINE_AT)
#define PLAIN_SEGMENTS 3
#define FREE_BATCH 64

/* The control and Ethernet segments, for the loop that cannot afford prm_set(). */
struct wqe_head {
	rte_be64_t control;
	uint64_t completion;
	rte_be32_t no_offsets;
	rte_be32_t checksums;
	uint64_t inline_size;
};

/* A packet in one piece, with nothing inlined. */
struct plain_wqe {
	struct wqe_head head;
	struct port_data_segment data;
	struct port_data_segment unused;
};

static_assert(sizeof(struct wqe_head) == 2 * (size_t)PRM_WQE_SEGMENT_BYTES, "two segments");
static_assert(sizeof(struct plain_wqe) == PRM_WQE_BLOCK_BYTES, "one block");

static inline uint8_t *
block_at(const struct port_queue *queue, uint32_t index)
{
	return queue->rings.wqes +
	       (size_t)((index - queue->base) & queue->mask) * PRM_WQE_BLOCK_BYTES;
}

/* The first two words of the next WQE, in host order. */
static inline uint64_t
control_words(const struct port_queue *queue, unsigned int segments)
{
	uint64_t first = prm_place(PRM_WQE_INDEX, queue->head - queue->base) |
			 prm_place(PRM_WQE_OPCODE, PRM_WQE_SEND);

	return first << 32 | prm_place(PRM_WQE_QUEUE, queue->rings.number) |
	       prm_place(PRM_WQE_SEGMENTS, segments);
}

static inline void
write_head(struct wqe_head *head, uint64_t control)
{
	head->control = rte_cpu_to_be_64(control);
	memset(&head->completion, 0, sizeof(*head) - offsetof(struct wqe_head, completion));
}

static inline void
write_checksums(struct wqe_head *head, uint64_t flags)
{
	head->checksums = rte_cpu_to_be_32(
		prm_place(PRM_ETH_L3_CHECKSUM, !!(flags & RTE_MBUF_F_TX_IP_CKSUM)) |
		prm_place(PRM_ETH_L4_CHECKSUM, !!(flags & RTE_MBUF_F_TX_L4_MASK)));
}

static bool
is_registered(const struct port_queue *queue, const struct rte_mbuf *mbuf)
{
	uintptr_t address = rte_pktmbuf_mtod(mbuf, uintptr_t);
	struct port_span span;

	return mbuf->data_len == 0 ||
	       (port_memory_find(queue->memory, address, mbuf->pool, &span) == PORT_REGION_READY &&
		port_span_has(&span, address + mbuf->data_len - 1));
}

static void
report_packet(const struct port_queue *queue, const struct rte_mbuf *packet,
	      struct fault_error *error)
{
	error->present |= FAULT_HAS_PACKET;
	error->packet_length = packet->pkt_len;
	error->packet_segments = packet->nb_segs;
	error->packet_registered = true;
	for (const struct rte_mbuf *mbuf = packet; mbuf != NULL; mbuf = mbuf->next)
		error->packet_registered &= is_registered(queue, mbuf);
	port_report(queue, error);
}

/* Finds the posted WQE that a CQE names. */
static bool
find_wqe(const struct port_queue *queue, const uint8_t *cqe, uint32_t *index)
{
	uint16_t ahead = prm_get(cqe, PRM_CQE_WQE_COUNTER) - (queue->done - queue->base);

	*index = queue->done + ahead;
	return ahead < queue->head - queue->done && queue->mbufs[*index & queue->mask] != NULL;
}

static __rte_noinline void
handle_error_cqe(struct port_queue *queue, uint32_t cq_index)
{
	const uint8_t *cqe = port_cqe(queue, cq_index);
	struct fault_error error;
	uint32_t index;

	if (!fault_from_cqe(&error, cqe) || !port_error_is_new(queue, cq_index))
		return;
	if (!find_wqe(queue, cqe, &index)) {
		port_report(queue, &error);
		return;
	}
	/* WQEs complete in order, so those before it were sent. */
	queue->done = index;
	error.wqe_length = sizeof(error.wqe);
	memcpy(error.wqe, block_at(queue, index), sizeof(error.wqe));
	report_packet(queue, queue->mbufs[index & queue->mask], &error);
}

/* Takes the CQEs up to the first that tells of a failure. Returns false if there was one. */
static inline bool
take_completions(struct port_queue *queue)
{
	uint32_t cq_index = port_cq_index(queue), index;
	unsigned int opcode;
	bool sound = true;

	while (sound && (opcode = port_cqe_opcode(queue, cq_index)) != PRM_CQE_INVALID) {
		sound = opcode == PRM_CQE_REQUESTER &&
			find_wqe(queue, port_cqe(queue, cq_index), &index);
		if (likely(sound))
			queue->done =
				index + howmany(prm_get(block_at(queue, index), PRM_WQE_SEGMENTS),
						BLOCK_SEGMENTS);
		else
			handle_error_cqe(queue, cq_index);
		port_cq_advance(queue, ++cq_index);
	}
	return sound;
}

/* Whether freeing @mbuf is no more than putting it in @pool. */
static inline bool
is_simple_to_free(const struct rte_mbuf *mbuf, const struct rte_mempool *pool)
{
	return mbuf != NULL && mbuf->pool == pool && RTE_MBUF_DIRECT(mbuf) && mbuf->next == NULL &&
	       rte_mbuf_refcnt_read(mbuf) == 1;
}

static __rte_noinline void
free_packets(struct rte_mbuf **packets, uint32_t count)
{
	struct rte_mempool *pool = packets[0] != NULL ? packets[0]->pool : NULL;
	struct rte_mbuf **end = packets + count, **packet = packets;

#pragma GCC unroll 4
	for (; packet != end; packet++)
		if (unlikely(!is_simple_to_free(*packet, pool)))
			break;
	if (likely(packet == end && pool != NULL))
		rte_mempool_put_bulk(pool, (void **)packets, count);
	else
		rte_pktmbuf_free_bulk(packets, count);
}

static void
free_until(struct port_queue *queue, uint32_t end)
{
	while (queue->tail != end) {
		uint32_t slot = queue->tail & queue->mask;
		uint32_t count = MIN(MIN(end - queue->tail, queue->mask + 1 - slot), FREE_BATCH);

		free_packets(&queue->mbufs[slot], count);
		queue->tail += count;
	}
}

static uint32_t
count_packets(const struct port_queue *queue, uint32_t first, uint32_t end)
{
	uint32_t count = 0;

	for (uint32_t index = first; index != end; index++)
		count += queue->mbufs[index & queue->mask] != NULL;
	return count;
}

static inline uint32_t
room_of(const struct port_queue *queue)
{
	return queue->mask + 1 - (queue->head - queue->tail);
}

/* Posts packets for as long as they are plain and lie in the memory last used. */
static __rte_noinline uint32_t
post_plain(struct port_queue *queue, struct rte_mbuf **packets, uint32_t count)
{
	const struct port_span span = queue->span;
	struct plain_wqe *wqes = (struct plain_wqe *)(void *)block_at(queue, queue->head);
	/* No ring is longer than the index counts, so the index wraps only where a run ends. */
	uint64_t control = control_words(queue, PLAIN_SEGMENTS), all_flags = 0;
	uint32_t bytes = 0;
	size_t posted;

	count = MIN(MIN(count, room_of(queue)), port_run_length(queue, queue->head));
	/* The slots of those that are not posted stay free. */
	rte_memcpy(&queue->mbufs[queue->head & queue->mask], packets, count * sizeof(void *));
	for (posted = 0; posted < count; posted++) {
		const struct rte_mbuf *packet = packets[posted];
		uintptr_t address = rte_pktmbuf_mtod(packet, uintptr_t);
		uint32_t length = packet->data_len;

		if (unlikely(packet->nb_segs != 1) || unlikely(length < RTE_ETHER_HDR_LEN) ||
		    unlikely(!port_span_has(&span, address)))
			break;
		all_flags |= packet->ol_flags;
		bytes += length;
		write_head(&wqes[posted].head, control);
		wqes[posted].data = (struct port_data_segment){rte_cpu_to_be_32(length), span.lkey,
							       rte_cpu_to_be_64(address)};
		control += (uint64_t)prm_place(PRM_WQE_INDEX, 1) << 32;
	}
	if (all_flags & (RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK))
		for (size_t i = 0; i < posted; i++)
			write_checksums(&wqes[i].head, packets[i]->ol_flags);
	queue->head += posted;
	port_count(&queue->counters->packets, posted);
	port_count(&queue->counters->bytes, bytes);
	return posted;
}

/* A WQE of any shape, built apart from the ring because it may wrap around it. */
struct wqe_buffer {
	union {
		uint8_t bytes[PORT_MAX_TX_WQE_BYTES];
		struct wqe_head head;
		struct port_data_segment segments[PORT_MAX_TX_WQE_BYTES / PRM_WQE_SEGMENT_BYTES];
	};
	unsigned int used;
	uint32_t length;
};

static_assert(INLINE_AT + PORT_MAX_INLINE_BYTES + PORT_MAX_TX_SEGMENTS * PRM_WQE_SEGMENT_BYTES <=
		      PORT_MAX_TX_WQE_BYTES,
	      "every packet fits in a WQE");

static enum port_region_state
add_segment(struct port_queue *queue, const struct rte_mbuf *mbuf, uint32_t skip,
	    struct wqe_buffer *wqe)
{
	uintptr_t address = rte_pktmbuf_mtod_offset(mbuf, uintptr_t, skip);
	struct port_span span;

	if (!port_span_has(&queue->span, address)) {
		enum port_region_state state =
			port_memory_find(queue->memory, address, mbuf->pool, &span);

		if (state == PORT_REGION_WANTED) {
			atomic_store_explicit(&queue->memory->requested, address,
					      memory_order_relaxed);
			monitor_wake_port(queue->monitor);
		}
		if (state != PORT_REGION_READY)
			return state;
		queue->span = span;
	}
	wqe->segments[wqe->used++] =
		(struct port_data_segment){rte_cpu_to_be_32(mbuf->data_len - skip),
					   queue->span.lkey, rte_cpu_to_be_64(address)};
	return PORT_REGION_READY;
}

static enum port_region_state
build_wqe(struct port_queue *queue, const struct rte_mbuf *packet, struct wqe_buffer *wqe)
{
	uint32_t inlined = MIN(wqe->length, queue->inline_bytes), copied = 0;

	write_head(&wqe->head, 0);
	write_checksums(&wqe->head, packet->ol_flags);
	prm_set(wqe->bytes + PRM_WQE_SEGMENT_BYTES, PRM_ETH_INLINE_SIZE, inlined);
	wqe->used = howmany(INLINE_AT + inlined, PRM_WQE_SEGMENT_BYTES);
	for (const struct rte_mbuf *mbuf = packet; mbuf != NULL; mbuf = mbuf->next) {
		uint32_t part = MIN(inlined - copied, mbuf->data_len);
		enum port_region_state state;

		memcpy(wqe->bytes + INLINE_AT + copied, rte_pktmbuf_mtod(mbuf, void *), part);
		copied += part;
		/* An empty data segment would mean 2 GiB. */
		if (part == mbuf->data_len)
			continue;
		state = add_segment(queue, mbuf, part, wqe);
		if (state != PORT_REGION_READY)
			return state;
	}
	wqe->head.control = rte_cpu_to_be_64(control_words(queue, wqe->used));
	return PORT_REGION_READY;
}

/* Returns the bytes in the packet's segments, or 0 if it cannot be a frame. */
static uint32_t
frame_length(const struct rte_mbuf *packet)
{
	uint32_t length = 0, segments = 0;

	for (const struct rte_mbuf *mbuf = packet; mbuf != NULL; mbuf = mbuf->next) {
		if (++segments > PORT_MAX_TX_SEGMENTS)
			return 0;
		length += mbuf->data_len;
	}
	return length < RTE_ETHER_HDR_LEN ? 0 : length;
}

/* The device would fail the packet, and lose those behind it too. */
static void
drop_bad_packet(struct port_queue *queue, struct rte_mbuf *packet, enum fault_cause cause)
{
	struct fault_error error = {
		.present = FAULT_HAS_QPN,
		.qpn = queue->rings.number,
		.source = FAULT_SOURCE_DRIVER,
		.cause = cause,
		.side = FAULT_SIDE_REQUESTER,
	};

	report_packet(queue, packet, &error);
	port_count(&queue->counters->errors, 1);
	rte_pktmbuf_free(packet);
}

/* Posts or refuses any one packet. Returns false if it has to wait for room or for its memory. */
static __rte_noinline bool
post_any(struct port_queue *queue, struct rte_mbuf *packet, uint32_t *last)
{
	enum port_region_state state;
	struct wqe_buffer wqe;
	uint32_t blocks;

	wqe.length = frame_length(packet);
	if (wqe.length == 0) {
		drop_bad_packet(queue, packet, FAULT_CAUSE_LOCAL_LENGTH);
		return true;
	}
	state = build_wqe(queue, packet, &wqe);
	if (state == PORT_REGION_REFUSED) {
		drop_bad_packet(queue, packet, FAULT_CAUSE_LOCAL_PROTECTION);
		return true;
	}
	blocks = howmany(wqe.used, BLOCK_SEGMENTS);
	if (state != PORT_REGION_READY || blocks > room_of(queue))
		return false;
	memset(&wqe.segments[wqe.used], 0,
	       sizeof(wqe.segments[0]) * (blocks * BLOCK_SEGMENTS - wqe.used));
	*last = queue->head;
	for (size_t i = 0; i < blocks; i++, queue->head++) {
		memcpy(block_at(queue, queue->head), wqe.bytes + i * PRM_WQE_BLOCK_BYTES,
		       PRM_WQE_BLOCK_BYTES);
		queue->mbufs[queue->head & queue->mask] = i == 0 ? packet : NULL;
	}
	port_count(&queue->counters->packets, 1);
	port_count(&queue->counters->bytes, wqe.length);
	return true;
}

/* Asks for one completion, of the WQE at @last, and tells the device. */
static inline void
ring_doorbell(struct port_queue *queue, uint32_t last)
{
	uint8_t *wqe = block_at(queue, last);
	uint64_t first_bytes;

	prm_set(wqe, PRM_WQE_COMPLETION, PRM_WQE_COMPLETE_ALWAYS);
	memcpy(&first_bytes, wqe, sizeof(first_bytes));
	port_write_record(queue->rings.record,
			  prm_place(PRM_DOORBELL_SEND, queue->head - queue->base));
	/* The record is in memory before the device is told to read it. */
	rte_wmb();
	rte_write64_relaxed(first_bytes, queue->rings.doorbell);
	/* The UAR may be write-combining: this sends the doorbell on its way. */
	rte_wmb();
}

static inline uint16_t
post(struct port_queue *queue, struct rte_mbuf **packets, uint16_t count)
{
	/* Relaxed: whoever hands us a packet in new memory has also made the change visible. */
	unsigned int generation =
		atomic_load_explicit(&queue->memory->generation, memory_order_relaxed);
	uint32_t first = queue->head, last = first, taken = 0;

	if (unlikely(queue->generation != generation)) {
		queue->generation = generation;
		queue->span.length = 0;
	}
	while (taken < count && room_of(queue) > 0) {
		uint32_t plain = 0;

		if (queue->inline_bytes == 0)
			plain = post_plain(queue, packets + taken, count - taken);
		if (plain > 0) {
			taken += plain;
			last = queue->head - 1;
		} else if (post_any(queue, packets[taken], &last)) {
			taken++;
		} else {
			break;
		}
	}
	if (queue->head != first)
		ring_doorbell(queue, last);
	return taken;
}

uint16_t
port_tx_burst(void *txq, struct rte_mbuf **packets, uint16_t count)
{
	struct port_queue *queue = txq;
	uint16_t taken = 0;

	if (likely(port_queue_enter(queue))) {
		if (likely(take_completions(queue))) {
			free_until(queue, queue->done);
			taken = post(queue, packets, count);
		} else {
			port_queue_fail(queue);
		}
	}
	port_queue_leave(queue);
	return taken;
}

uint16_t
port_tx_prepare(void *txq __rte_unused, struct rte_mbuf **packets, uint16_t count)
{
	const uint64_t supported = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IPV6 |
				   RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_L4_MASK;

	for (uint16_t i = 0; i < count; i++) {
		uint64_t flags = packets[i]->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK;

		if ((flags & ~supported) ||
		    (flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_SCTP_CKSUM) {
			rte_errno = ENOTSUP;
			return i;
		}
		if (frame_length(packets[i]) == 0) {
			rte_errno = EINVAL;
			return i;
		}
	}
	return count;
}

int
port_tx_cleanup(void *txq, uint32_t limit)
{
	struct port_queue *queue = txq;
	uint32_t freed = 0, end;

	if (port_queue_enter(queue)) {
		if (!take_completions(queue))
			port_queue_fail(queue);
		for (end = queue->tail; end != queue->done && (limit == 0 || freed < limit); end++)
			freed += queue->mbufs[end & queue->mask] != NULL;
		free_until(queue, end);
	}
	port_queue_leave(queue);
	return (int)freed;
}

void
port_tx_empty(struct port_queue *queue)
{
	queue->done = queue->head;
	free_until(queue, queue->head);
}

void
port_tx_drain(struct port_queue *queue)
{
	for (uint32_t errors = 0; errors <= queue->mask && !take_completions(queue); errors++)
		continue;
}

void
port_tx_drop_pending(struct port_queue *queue)
{
	port_count_lost(queue, count_packets(queue, queue->done, queue->head));
	queue->done = queue->base = queue->head;
}
