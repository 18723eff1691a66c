/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A queue, and how it changes hands.
 *
 * A burst function may use a queue only between port_queue_enter() and port_queue_leave(), which
 * cost it two plain stores and a load. The command thread takes a queue by closing it and waiting
 * for the burst, if any, to leave. That needs a full barrier on both sides, between the store and
 * the load; the command thread pays for both with membarrier(2). So it can also take a queue that
 * the application is not polling.
 */

#ifndef PORT_QUEUE_H
#define PORT_QUEUE_H

#include <assert.h>
#include <stdalign.h>

#include <rte_mbuf.h>

#include "memory.h"
#include "monitor.h"

/* Receive buffers are posted this many at a time. No WQE has more. */
#define PORT_RX_BATCH 32
#define PORT_MAX_TX_SEGMENTS 48
#define PORT_MAX_INLINE_BYTES 146
#define PORT_MAX_TX_WQE_BYTES 960

/* Only the owner of the queue adds to these, so nothing is a read-modify-write. */
struct port_counters {
	alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t packets;
	_Atomic uint64_t bytes;
	_Atomic uint64_t errors;
	_Atomic uint64_t no_mbufs;
};

/* What the command thread knows of a queue's failures. */
struct port_recovery {
	/* The poll step leaves the latest error event here. */
	atomic_flag event_lock;
	struct fault_error event;
	atomic_bool has_event;
	uint64_t event_since_ns;
	/* The last failure has been reported, so an event that follows it repeats it. */
	bool failure_reported;

	uint32_t last_cq_index;
	uint64_t failed_ns; /* 0 unless the queue is waiting to be healed */
	uint64_t due_ns;
	uint64_t recovered_ns;
	uint64_t passed_at_recovery;
	uint32_t attempt;
	uint32_t backoff_us;
};

struct port_queue {
	atomic_bool open;
	atomic_bool busy;
	bool send;
	uint8_t log_cq_size;
	uint8_t log_segments; /* Rx: buffers in a WQE */
	uint8_t inline_bytes; /* Tx */
	uint16_t buffer_bytes; /* Rx: the room in each mbuf */

	/*
	 * The indices run freely, and count mbufs for Rx and WQE blocks for Tx. The device counts
	 * from @base, as it starts from 0 after each reset while the mbufs stay where they are.
	 */
	uint32_t mask;
	uint32_t head; /* posted */
	uint32_t done; /* Tx: completed, or lost */
	uint32_t tail; /* handed on, or freed */
	uint32_t base;
	atomic_uint cq_index;

	struct rte_mempool *pool; /* Rx */
	uint64_t rearm; /* Rx: the first fields of a fresh mbuf */
	uint64_t rx_flags;
	struct port_span span; /* the memory last used */
	unsigned int generation;
	struct port_memory *memory;
	struct devx_eth_rings rings;
	struct port_counters *counters;

	/* The CQ index after the last error CQE, and whether that run began with a cause. */
	uint32_t errors_end;
	bool has_errors;
	bool has_cause;
	uint32_t lost; /* since the last recovery */

	struct port *port;
	struct monitor *monitor;
	uint16_t port_id;
	uint16_t id;
	bool deferred;
	bool filled; /* the control thread has started it */

	/* The command thread's, but that the poll step reads the numbers. */
	alignas(RTE_CACHE_LINE_SIZE) bool enabled;
	struct devx_eth_queue *handle;
	atomic_uint number;
	atomic_uint cqn;
	struct port_recovery recovery;

	/* A Tx packet is at its WQE's first block; the other blocks have NULL. */
	alignas(RTE_CACHE_LINE_SIZE) struct rte_mbuf *mbufs[];
};

static inline void
port_queue_leave(struct port_queue *queue)
{
	/* Release: the command thread then sees all that the burst did to the queue. */
	atomic_store_explicit(&queue->busy, false, memory_order_release);
}

/* Call port_queue_leave() whatever this returns. */
static inline bool
port_queue_enter(struct port_queue *queue)
{
	atomic_store_explicit(&queue->busy, true, memory_order_relaxed);
	/* Keeps the store before the load for the compiler; membarrier() does so for the CPU. */
	atomic_signal_fence(memory_order_seq_cst);
	/* Acquire: the burst then sees the queue as the command thread left it. */
	return atomic_load_explicit(&queue->open, memory_order_acquire);
}

/* A burst gives a failed queue up. The command thread notices, and heals it. */
static inline void
port_queue_fail(struct port_queue *queue)
{
	/* Release: whoever sees it closed also sees that the burst is still busy. */
	atomic_store_explicit(&queue->open, false, memory_order_release);
	monitor_wake_port(queue->monitor);
}

static inline void
port_count(_Atomic uint64_t *counter, uint64_t amount)
{
	atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

static inline void
port_count_lost(struct port_queue *queue, uint32_t packets)
{
	port_count(&queue->counters->errors, packets);
	queue->lost += packets;
}

/* How far one can go from @index before our ring of mbufs or the device's ring wraps. */
static inline uint32_t
port_run_length(const struct port_queue *queue, uint32_t index)
{
	return queue->mask + 1 - MAX(index & queue->mask, (index - queue->base) & queue->mask);
}

static inline uint32_t
port_cq_index(const struct port_queue *queue)
{
	return atomic_load_explicit(&queue->cq_index, memory_order_relaxed);
}

static inline const uint8_t *
port_cqe(const struct port_queue *queue, uint32_t index)
{
	return queue->rings.cqes +
	       (size_t)(index & ((1U << queue->log_cq_size) - 1)) * PRM_CQE_BYTES;
}

/* Returns the opcode of the CQE at @index, or PRM_CQE_INVALID if the device has yet to write it. */
static inline unsigned int
port_cqe_opcode(const struct port_queue *queue, uint32_t index)
{
	uint32_t word = devx_load_owner_word(port_cqe(queue, index), PRM_CQE_OWNER);

	if (prm_extract(word ^ index >> queue->log_cq_size, PRM_CQE_OWNER) != 0)
		return PRM_CQE_INVALID;
	return prm_extract(word, PRM_CQE_OPCODE);
}

static inline void
port_write_record(uint32_t *record, uint32_t value)
{
	/* The device sees the WQEs before their count. */
	rte_io_wmb();
	__atomic_store_n(record, rte_cpu_to_be_32(value), __ATOMIC_RELEASE);
}

/* Gives the CQEs before @index back to the device. */
static inline void
port_cq_advance(struct port_queue *queue, uint32_t index)
{
	atomic_store_explicit(&queue->cq_index, index, memory_order_relaxed);
	devx_store_consumer(queue->rings.cq_record, prm_place(PRM_DOORBELL_CQ_CONSUMER, index));
}

/* A data segment of a WQE, for the loops that cannot afford prm_set(). */
struct port_data_segment {
	rte_be32_t byte_count;
	rte_be32_t lkey;
	rte_be64_t address;
};

static_assert(offsetof(struct port_data_segment, lkey) == PRM_FIELD_OFFSET(PRM_DATA_LKEY) &&
		      offsetof(struct port_data_segment, address) == PRM_DATA_ADDRESS_64,
	      "the data segment has the device's layout");

/* rx.c and tx.c. All but the burst functions are for whoever has the queue closed. */
uint16_t port_rx_burst(void *rxq, struct rte_mbuf **packets, uint16_t count);
int port_rx_fill(struct port_queue *queue);
void port_rx_empty(struct port_queue *queue);
/* Posts the queue's buffers to a device that starts from 0. */
void port_rx_repost(struct port_queue *queue);
/* Takes every CQE, reporting errors and counting packets as lost. */
void port_rx_drain(struct port_queue *queue);

uint16_t port_tx_burst(void *txq, struct rte_mbuf **packets, uint16_t count);
uint16_t port_tx_prepare(void *txq, struct rte_mbuf **packets, uint16_t count);
int port_tx_cleanup(void *txq, uint32_t limit);
void port_tx_empty(struct port_queue *queue);
void port_tx_drain(struct port_queue *queue);
/* Counts what is not complete as lost, for the next burst to free. The device has let go of it. */
void port_tx_drop_pending(struct port_queue *queue);

/* recovery.c */

/* For the owner: whether the error CQE at @index is a new error, not a flush that follows one. */
bool port_error_is_new(struct port_queue *queue, uint32_t index);
/* Adds the port and the queue to @error, and queues it for the monitor. */
void port_report(const struct port_queue *queue, struct fault_error *error);
/* Poll step. */
bool port_queue_claim(struct port_queue *queue, const struct fault_error *event);

/* The rest is for the command thread. */

/* Closes the queue, and reports what its CQ holds and any event not yet looked into. */
void port_queue_quiesce(struct port_queue *queue);
/* These two take a closed queue to reset, and from there to ready and open. */
int port_queue_reset(struct port_queue *queue, struct util_error *error);
int port_queue_open(struct port_queue *queue, struct util_error *error);
/* Notices and heals failures. Returns false if only a new CQ can. */
bool port_queue_check(struct port_queue *queue, uint64_t now);
/* When port_queue_check() is needed again, even if nothing wakes the port; or UINT64_MAX. */
uint64_t port_queue_due(const struct port_queue *queue, uint64_t now);
/* How long to wait before trying something for the @attempt-th time in a row. */
uint32_t port_backoff_us(uint32_t attempt);

#endif /* PORT_QUEUE_H */
