/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Makes one error of one failure. A failed queue is heard of several times and in any order: an
 * event or a scan says only that it failed, a completion says why, and flushes follow. What says
 * least is held for a moment, in case something that says more is on its way.
 */

#include <stdlib.h>
#include <string.h>

#include "core.h"

#define HOLD_NS (250 * NS_PER_MS)
#define MERGE_NS (2 * NS_PER_SEC) /* how late an event can be and still be the same failure */
#define FOLD_NS (60 * NS_PER_SEC) /* after such a silence, the number may be another queue's */
#define SETTLE_NS (500 * NS_PER_MS)

#define LOG_SETS 10
#define WAYS 4
#define QUEUES (WAYS << LOG_SETS)
#define MAX_HELD 256
#define RELEASES_PER_TICK 32

/* The latest failure of one queue. */
struct queue {
	uint64_t key; /* 0 if the entry is free */
	uint64_t failed_ns;
	uint64_t heard_ns;
	uint64_t seq;
	uint64_t place;
	uint64_t flushes;
	uint64_t flushes_recorded;
	struct held *held;
	uint32_t events_owed; /* failures whose event has not come */
	uint16_t events_ahead; /* held behind @held: later failures, whose completions may come yet
				*/
	uint8_t queue_type;
	bool scan_owed;
	bool settling;
};

struct held {
	struct queue *queue; /* NULL once it has been delivered or replaced */
	uint64_t due;
	struct error_report report;
};

struct fold {
	struct queue queues[QUEUES];
	/* Both are rings, in the order of their times. */
	struct held held[MAX_HELD];
	uint32_t held_head, held_tail;
	struct {
		struct queue *queue;
		uint64_t due;
	} settling[QUEUES];
	uint32_t settling_head, settling_tail;
};

struct fold *
fold_create(void)
{
	return calloc(1, sizeof(struct fold));
}

/* QPs, SQs, RQs and DCTs share one space of numbers, and a CQE does not say which it is from. */
static bool
is_work_queue(const struct fault_error *error)
{
	return error->queue_type <= FAULT_QUEUE_DCT && error->source != FAULT_SOURCE_GAUDI;
}

static bool
is_event(const struct fault_error *error)
{
	return error->source == FAULT_SOURCE_EQE || error->source == FAULT_SOURCE_ASYNC_EVENT;
}

/* A key violation leaves its queue working, and our own port has matched its events itself. */
static bool
says_little(const struct fault_error *error)
{
	return (is_event(error) || error->source == FAULT_SOURCE_QP_SCAN) &&
	       error->cause != FAULT_CAUSE_KEY_VIOLATION &&
	       (error->present & FAULT_HAS_QUEUE_ID) == 0;
}

static uint64_t
deliver_error(struct monitor *monitor, const struct error_report *report, uint64_t flushes,
	      uint64_t *seq)
{
	struct record record;
	uint64_t place;

	record.time_ns = report->time_ns;
	record.ticks = 0;
	record.kind = RECORD_QP_ERROR;
	/* These two are seen only at the next look. */
	record.flags = report->error.source == FAULT_SOURCE_QP_SCAN ||
				       report->error.source == FAULT_SOURCE_NET_MLX5
			       ? RECORD_APPROXIMATE
			       : 0;
	record.flushes = (uint32_t)MIN(flushes, UINT32_MAX);
	fault_error_copy(&record.error, &report->error);
	place = deliver(monitor, &record);
	if (report->error.cause != FAULT_CAUSE_FLUSHED)
		counter_add(&monitor->counters, COUNT_CAUSES + report->error.cause, 1);
	*seq = record.seq;
	return place;
}

static void
record_flushes(struct monitor *monitor, struct queue *queue)
{
	if (queue->flushes == queue->flushes_recorded || queue->held != NULL)
		return;
	deliver(monitor, &(struct record){
				 .kind = RECORD_FLUSHES,
				 .time_ns = util_clock_ns(CLOCK_REALTIME),
				 .folded = {queue->seq, queue->flushes, (uint32_t)queue->key,
					    queue->queue_type},
			 });
	queue->flushes_recorded = queue->flushes;
}

/* The journal's count is kept up in place; those who have read past it get a record of the run. */
static void
settle_later(struct monitor *monitor, struct queue *queue, uint64_t now)
{
	struct fold *fold = monitor->poll.fold;

	if (queue->settling || queue->flushes == 0)
		return;
	queue->settling = true;
	fold->settling[fold->settling_head % QUEUES].queue = queue;
	fold->settling[fold->settling_head++ % QUEUES].due = now + SETTLE_NS;
	monitor->poll.timers = true;
}

static inline void
deliver_first(struct monitor *monitor, struct queue *queue, const struct error_report *report)
{
	queue->queue_type = report->error.queue_type;
	queue->place = deliver_error(monitor, report, queue->flushes, &queue->seq);
	settle_later(monitor, queue, queue->heard_ns);
}

static void
release(struct monitor *monitor, struct queue *queue)
{
	struct held *held = queue->held;

	if (held == NULL)
		return;
	held->queue = NULL;
	queue->held = NULL;
	deliver_first(monitor, queue, &held->report);
}

/* Ends the story of the queue's last failure. */
static inline void
conclude(struct monitor *monitor, struct queue *queue)
{
	if (queue->held == NULL && queue->flushes == 0)
		return;
	release(monitor, queue);
	record_flushes(monitor, queue);
	queue->flushes = 0;
	queue->flushes_recorded = 0;
}

/* Takes the oldest of the events that are ahead. */
static const struct error_report *
take_ahead(struct fold *fold, struct queue *queue)
{
	uint32_t i = fold->held_tail;

	while (fold->held[i % MAX_HELD].queue != queue || &fold->held[i % MAX_HELD] == queue->held)
		i++;
	fold->held[i % MAX_HELD].queue = NULL;
	queue->events_ahead--;
	return &fold->held[i % MAX_HELD].report;
}

static void
release_ahead(struct monitor *monitor, struct queue *queue)
{
	conclude(monitor, queue);
	deliver_first(monitor, queue, take_ahead(monitor->poll.fold, queue));
}

static void
release_oldest(struct monitor *monitor)
{
	struct held *oldest = &monitor->poll.fold->held[monitor->poll.fold->held_tail % MAX_HELD];

	if (oldest->queue != NULL && oldest->queue->held == oldest)
		release(monitor, oldest->queue);
	else if (oldest->queue != NULL)
		release_ahead(monitor, oldest->queue);
	monitor->poll.fold->held_tail++;
}

static struct held *
hold(struct monitor *monitor, struct queue *queue, const struct error_report *report, uint64_t now)
{
	struct fold *fold = monitor->poll.fold;
	struct held *held;

	if (fold->held_head - fold->held_tail == MAX_HELD)
		release_oldest(monitor);
	held = &fold->held[fold->held_head++ % MAX_HELD];
	*held = (struct held){queue, now + HOLD_NS, *report};
	monitor->poll.timers = true;
	return held;
}

static size_t
first_way(uint32_t qpn)
{
	const uint32_t golden = 0x9e3779b1;

	return (size_t)WAYS * (qpn * golden >> (32 - LOG_SETS));
}

/* Most sets have no more than their first ways in use. */
void
fold_prefetch(const struct fold *fold, uint32_t qpn)
{
	const char *set = (const char *)&fold->queues[first_way(qpn)];

	__builtin_prefetch(set);
	__builtin_prefetch(set + UTIL_CACHE_LINE);
	__builtin_prefetch(set + 2 * UTIL_CACHE_LINE);
}

static struct queue *
find_queue(struct monitor *monitor, uint32_t qpn)
{
	struct queue *set = &monitor->poll.fold->queues[first_way(qpn)];
	uint64_t key = UINT64_C(1) << 32 | qpn;
	struct queue *oldest = set;

	for (int way = 0; way < WAYS; way++) {
		if (set[way].key == key)
			return &set[way];
		if (set[way].heard_ns < oldest->heard_ns)
			oldest = &set[way];
	}
	while (oldest->events_ahead > 0)
		release_ahead(monitor, oldest);
	conclude(monitor, oldest);
	*oldest = (struct queue){.key = key, .settling = oldest->settling};
	return oldest;
}

static void
take_flush(struct monitor *monitor, struct queue *queue, const struct error_report *report,
	   uint64_t now)
{
	if (queue->heard_ns == 0 || now - queue->heard_ns > FOLD_NS) {
		conclude(monitor, queue);
		queue->held = hold(monitor, queue, report, now);
		queue->events_owed = 0;
		queue->scan_owed = false;
		return;
	}
	queue->flushes++;
	if (queue->held == NULL) {
		journal_set_flushes(monitor->journal, queue->place,
				    (uint32_t)MIN(queue->flushes, UINT32_MAX));
		settle_later(monitor, queue, now);
	}
}

/* Whether an event or a scan is about a failure that we know of. */
static bool
was_owed(const struct monitor *monitor, struct queue *queue, const struct fault_error *error,
	 uint64_t now)
{
	uint64_t age = now - queue->failed_ns;
	uint64_t scan_ns = MAX(monitor->config.qp_scan, monitor->config.interval_ms) * NS_PER_MS;

	if (is_event(error) && queue->events_owed > 0 && age <= MERGE_NS) {
		queue->events_owed--;
		return true;
	}
	if (!is_event(error) && queue->scan_owed && age <= FOLD_NS + scan_ns) {
		queue->scan_owed = false;
		return true;
	}
	return false;
}

/* Keeps what only the lesser report knew. */
static void
absorb(struct fault_error *error, const struct fault_error *lesser)
{
	uint32_t news = lesser->present & ~error->present;

	if ((news & FAULT_HAS_EVENT_TYPE) != 0)
		error->event_type = lesser->event_type;
	if ((news & FAULT_HAS_QP_TYPE) != 0)
		error->qp_type = lesser->qp_type;
	if ((news & FAULT_HAS_PEER_QPN) != 0)
		error->peer_qpn = lesser->peer_qpn;
	error->present |= news & (FAULT_HAS_EVENT_TYPE | FAULT_HAS_QP_TYPE | FAULT_HAS_PEER_QPN);
}

static int
rank(const struct fault_error *error)
{
	if (error->cause == FAULT_CAUSE_FLUSHED)
		return 0;
	return !says_little(error) ? 3 : is_event(error) ? 2 : 1;
}

/* A report that says more takes the place of the one that is held. */
static void
supersede(struct monitor *monitor, struct queue *queue, const struct error_report *report,
	  uint64_t now)
{
	struct error_report *held = &queue->held->report;
	struct error_report lesser = *held;

	if (lesser.error.cause == FAULT_CAUSE_FLUSHED) {
		queue->flushes++;
		queue->events_owed = 1;
		queue->scan_owed = true;
		queue->failed_ns = now;
	} else {
		counter_add(&monitor->counters, COUNT_MERGED, 1);
	}
	*held = *report;
	held->time_ns = MIN(report->time_ns, lesser.time_ns);
	absorb(&held->error, &lesser.error);
	if (says_little(&report->error))
		was_owed(monitor, queue, &report->error, now);
	else
		release(monitor, queue);
}

static void
take_failure(struct monitor *monitor, struct queue *queue, const struct error_report *report,
	     uint64_t now)
{
	const struct fault_error *error = &report->error;

	if (queue->held != NULL && rank(error) > rank(&queue->held->report.error)) {
		supersede(monitor, queue, report, now);
		return;
	}
	if (says_little(error) && was_owed(monitor, queue, error, now)) {
		counter_add(&monitor->counters, COUNT_MERGED, 1);
		return;
	}
	if (says_little(error) && is_event(error) &&
	    (queue->held != NULL || queue->events_ahead > 0)) {
		hold(monitor, queue, report, now);
		queue->events_ahead++;
		return;
	}
	conclude(monitor, queue);
	if (!says_little(error) && queue->events_ahead > 0) {
		take_ahead(monitor->poll.fold, queue);
		counter_add(&monitor->counters, COUNT_MERGED, 1);
		deliver_first(monitor, queue, report);
		return;
	}
	if (now - queue->failed_ns > MERGE_NS)
		queue->events_owed = 0;
	queue->events_owed += !is_event(error);
	queue->scan_owed = error->source != FAULT_SOURCE_QP_SCAN;
	queue->failed_ns = now;
	if (says_little(error))
		queue->held = hold(monitor, queue, report, now);
	else
		deliver_first(monitor, queue, report);
}

static bool
port_claims(struct monitor *monitor, const struct fault_error *error)
{
	return error->source == FAULT_SOURCE_EQE && (error->present & FAULT_HAS_QUEUE_ID) == 0 &&
	       monitor->poll.port != NULL && monitor->poll.port->claim(monitor->poll.port, error);
}

void
fold_error(struct monitor *monitor, const struct error_report *report, uint64_t now)
{
	const struct fault_error *error = &report->error;
	bool flush = error->cause == FAULT_CAUSE_FLUSHED;
	struct queue *queue;
	uint64_t seq;

	if (port_claims(monitor, error))
		return;
	if (flush)
		counter_add(&monitor->counters, COUNT_CAUSES + FAULT_CAUSE_FLUSHED, 1);
	if (!is_work_queue(error) || (error->present & FAULT_HAS_QPN) == 0) {
		deliver_error(monitor, report, 0, &seq);
		return;
	}
	queue = find_queue(monitor, error->qpn);
	if (flush)
		take_flush(monitor, queue, report, now);
	else
		take_failure(monitor, queue, report, now);
	queue->heard_ns = now;
}

bool
fold_tick(struct monitor *monitor, uint64_t now)
{
	struct fold *fold = monitor->poll.fold;

	for (int i = 0; i < RELEASES_PER_TICK && fold->held_tail != fold->held_head &&
			fold->held[fold->held_tail % MAX_HELD].due <= now;
	     i++)
		release_oldest(monitor);
	for (int i = 0; i < RELEASES_PER_TICK && fold->settling_tail != fold->settling_head &&
			fold->settling[fold->settling_tail % QUEUES].due <= now;
	     i++) {
		struct queue *queue = fold->settling[fold->settling_tail++ % QUEUES].queue;

		queue->settling = false;
		record_flushes(monitor, queue);
	}
	return fold->held_tail != fold->held_head || fold->settling_tail != fold->settling_head;
}
