/* SPDX-License-Identifier: BSD-3-Clause */

/* Reports each failure of a queue once, and takes the queue through reset back to ready. */

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_cycles.h>

#include "port.h"

/* A queue keeps failing if it passes fewer packets than this, and fails again within this time. */
#define PROGRESS_PACKETS 32
#define STREAK_NS NS_PER_SEC
#define FIRST_BACKOFF_US 1000U
#define MAX_DOUBLINGS 10U
/* How long an application gets to take the packets that came before an RQ's error event. */
#define RX_GRACE_NS (10 * NS_PER_MS)
#define BUSY_PAUSE_US 20
/* After a failure, the queue is watched closely for this long, as the next one often follows. */
#define WATCH_NS NS_PER_SEC

static enum fault_queue
type_of(const struct port_queue *queue)
{
	return queue->send ? FAULT_QUEUE_SQ : FAULT_QUEUE_RQ;
}

void
port_report(const struct port_queue *queue, struct fault_error *error)
{
	error->present |= FAULT_HAS_PORT_ID | FAULT_HAS_QUEUE_ID;
	error->port_id = queue->port_id;
	error->queue_id = queue->id;
	if (error->queue_type != FAULT_QUEUE_CQ)
		error->queue_type = type_of(queue);
	monitor_report(queue->monitor, error);
}

bool
port_error_is_new(struct port_queue *queue, uint32_t index)
{
	bool flush = prm_get(port_cqe(queue, index), PRM_CQE_SYNDROME) == PRM_SYNDROME_FLUSHED;
	bool follows = queue->has_errors && queue->errors_end == index;

	queue->errors_end = index + 1;
	queue->has_errors = true;
	if (flush && follows)
		return false;
	queue->has_cause = !flush;
	return true;
}

bool
port_queue_claim(struct port_queue *queue, const struct fault_error *event)
{
	struct port_recovery *recovery = &queue->recovery;

	if (event->queue_type == FAULT_QUEUE_CQ
		    ? event->qpn != queue->cqn
		    : event->queue_type != type_of(queue) || event->qpn != queue->number)
		return false;
	/* If the lock is taken, the command thread is reading an earlier event of the queue. */
	if (!atomic_flag_test_and_set(&recovery->event_lock)) {
		if (!recovery->has_event || recovery->event.queue_type != FAULT_QUEUE_CQ)
			recovery->event = *event;
		atomic_flag_clear(&recovery->event_lock);
	}
	recovery->has_event = true;
	monitor_wake_port(queue->monitor);
	return true;
}

static bool
take_event(struct port_recovery *recovery, struct fault_error *event)
{
	recovery->event_since_ns = 0;
	if (!atomic_exchange(&recovery->has_event, false))
		return false;
	while (atomic_flag_test_and_set(&recovery->event_lock))
		rte_delay_us_sleep(BUSY_PAUSE_US);
	*event = recovery->event;
	atomic_flag_clear(&recovery->event_lock);
	return true;
}

static void
drain(struct port_queue *queue)
{
	if (queue->send)
		port_tx_drain(queue);
	else
		port_rx_drain(queue);
}

/* Closes the queue, and reports what its CQ holds. */
static void
take_over(struct port_queue *queue)
{
	/* After this, a burst has either shown that it is busy or will see the queue closed. */
	if (atomic_exchange(&queue->open, false))
		syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
	while (atomic_load_explicit(&queue->busy, memory_order_acquire))
		rte_delay_us_sleep(BUSY_PAUSE_US);
	drain(queue);
}

/* Takes over a queue that has failed. Its event is reported only if no CQE has given the cause. */
static void
inspect_failure(struct port_queue *queue, struct fault_error *event)
{
	bool explained;

	take_over(queue);
	explained =
		queue->has_errors && queue->has_cause && queue->errors_end == port_cq_index(queue);
	if (event != NULL && !explained)
		port_report(queue, event);
	queue->recovery.failure_reported = explained || event != NULL;
}

/* Deals with an event, if one has come. Returns whether it tells of a failure not yet known. */
static bool
handle_event(struct port_queue *queue, struct fault_error *event)
{
	struct util_error error;

	if (!take_event(&queue->recovery, event))
		return false;
	if (event->queue_type == FAULT_QUEUE_CQ) {
		port_report(queue, event);
		return true;
	}
	if (queue->recovery.failed_ns == 0 && queue->enabled &&
	    devx_eth_queue_state(queue->handle, &error) != PRM_ETH_QUEUE_READY) {
		inspect_failure(queue, event);
		return true;
	}
	if (!queue->recovery.failure_reported)
		port_report(queue, event);
	return false;
}

void
port_queue_quiesce(struct port_queue *queue)
{
	struct fault_error event;

	handle_event(queue, &event);
	take_over(queue);
	queue->recovery.failed_ns = 0;
}

int
port_queue_reset(struct port_queue *queue, struct util_error *error)
{
	int ret = devx_eth_queue_reset(queue->handle, error);

	if (ret < 0)
		return ret;
	/* Flushes kept coming until now. */
	drain(queue);
	if (queue->send)
		port_tx_drop_pending(queue);
	return 0;
}

int
port_queue_open(struct port_queue *queue, struct util_error *error)
{
	int ret = devx_eth_queue_ready(queue->handle, error);

	if (ret < 0)
		return ret;
	queue->has_errors = false;
	queue->span.length = 0;
	if (!queue->send)
		port_rx_repost(queue);
	queue->lost = 0;
	queue->recovery.failed_ns = 0;
	/* Release: a burst that finds the queue open sees its new indices and rings. */
	atomic_store_explicit(&queue->open, true, memory_order_release);
	return 0;
}

uint32_t
port_backoff_us(uint32_t attempt)
{
	return attempt < 2 ? 0 : FIRST_BACKOFF_US << RTE_MIN(attempt - 2, MAX_DOUBLINGS);
}

/* How many packets have got through. Those sent are counted before it is known if they do. */
static uint64_t
passed(const struct port_queue *queue)
{
	return queue->send ? queue->counters->packets - queue->counters->errors
			   : queue->counters->packets;
}

static void
plan_attempt(struct port_recovery *recovery, uint64_t now)
{
	recovery->backoff_us = port_backoff_us(++recovery->attempt);
	recovery->due_ns = now + recovery->backoff_us * NS_PER_US;
}

static void
begin_recovery(struct port_queue *queue, uint64_t now)
{
	struct port_recovery *recovery = &queue->recovery;
	uint32_t unconfirmed = queue->send ? queue->head - queue->done : 0;
	int64_t progress = (int64_t)(passed(queue) - unconfirmed - recovery->passed_at_recovery);

	if (progress >= PROGRESS_PACKETS || now - recovery->recovered_ns > STREAK_NS)
		recovery->attempt = 0;
	recovery->failed_ns = now;
	plan_attempt(recovery, now);
}

static void
recover(struct port_queue *queue)
{
	struct port_recovery *recovery = &queue->recovery;
	uint64_t failed_ns = recovery->failed_ns, now;
	struct record record = {.kind = RECORD_RECOVERY};
	struct util_error error;
	int ret = port_queue_reset(queue, &error);

	record.recovery = (struct record_recovery){
		.qpn = queue->rings.number,
		.queue_type = type_of(queue),
		.port_id = queue->port_id,
		.queue_id = queue->id,
		.packets_lost = queue->lost,
		.attempt = recovery->attempt,
		.backoff_us = recovery->backoff_us,
	};
	recovery->passed_at_recovery = passed(queue);
	if (ret == 0)
		ret = port_queue_open(queue, &error);
	now = util_clock_ns(CLOCK_MONOTONIC);
	record.recovery.duration_ns = now - failed_ns;
	record.recovery.failed = ret < 0;
	monitor_post(queue->monitor, &record);
	if (ret == 0) {
		recovery->recovered_ns = now;
		return;
	}
	if (recovery->attempt == 1)
		port_notice(queue->port, "cannot heal a queue", &error);
	plan_attempt(recovery, now);
}

/* Whether an SQ that no burst has looked at since the last time has an error CQE waiting. */
static bool
has_unpolled_error(struct port_queue *queue)
{
	uint32_t first = port_cq_index(queue), index = first;
	bool idle = first == queue->recovery.last_cq_index;

	queue->recovery.last_cq_index = first;
	if (!queue->send || !idle)
		return false;
	while (index - first <= queue->mask && port_cqe_opcode(queue, index) == PRM_CQE_REQUESTER)
		index++;
	return port_cqe_opcode(queue, index) == PRM_CQE_REQUESTER_ERROR;
}

static bool
is_still_receiving(struct port_queue *queue, uint64_t now)
{
	struct port_recovery *recovery = &queue->recovery;

	if (recovery->event_since_ns == 0)
		recovery->event_since_ns = now;
	return !queue->send && queue->open && now - recovery->event_since_ns < RX_GRACE_NS &&
	       port_cqe_opcode(queue, port_cq_index(queue)) != PRM_CQE_INVALID;
}

bool
port_queue_check(struct port_queue *queue, uint64_t now)
{
	struct port_recovery *recovery = &queue->recovery;
	struct fault_error event;

	if (recovery->has_event && !is_still_receiving(queue, now) && handle_event(queue, &event)) {
		if (event.queue_type == FAULT_QUEUE_CQ)
			return false;
		begin_recovery(queue, now);
	}
	if (!queue->enabled)
		return true;
	if (recovery->failed_ns == 0 && (!queue->open || has_unpolled_error(queue))) {
		inspect_failure(queue, NULL);
		begin_recovery(queue, now);
	}
	if (recovery->failed_ns != 0 && now >= recovery->due_ns)
		recover(queue);
	return true;
}

uint64_t
port_queue_due(const struct port_queue *queue, uint64_t now)
{
	const struct port_recovery *recovery = &queue->recovery;

	if (queue->enabled && recovery->failed_ns != 0)
		return recovery->due_ns;
	if (recovery->has_event ||
	    (recovery->recovered_ns != 0 && now - recovery->recovered_ns < WATCH_NS))
		return now + NS_PER_MS;
	return UINT64_MAX;
}
