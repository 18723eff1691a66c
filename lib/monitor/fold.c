/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Makes one record of one failure. A failed queue is reported several times and in any order: an
 * event or a scan shows only that it failed, a completion gives the cause, and flushes follow. A
 * report with no cause is held for a moment, in case one with the cause is on its way.
 */

#include <stdlib.h>
#include <string.h>

#include "core.h"

#define HOLD_NS (250 * NS_PER_MS)
#define MERGE_NS (2 * NS_PER_SEC) /* how late an event can be and still be the same failure */
#define FOLD_NS (60 * NS_PER_SEC) /* after such a silence, the number may be another queue's */
#define FLUSH_RECORD_NS (500 * NS_PER_MS) /* how long flushes are gathered for one record */

#define LOG_SETS 10
#define WAYS 4
#define QUEUES (WAYS << LOG_SETS)
#define RELEASES_PER_TICK 32

/* The latest failure of one queue. */
struct queue {
	uint64_t key; /* 0 if the entry is free */
	uint64_t failed_ns;
	uint64_t last_report_ns;
	uint64_t seq;
	uint64_t place; /* of its error in the journal, whether held or appended */
	uint64_t flushes;
	uint64_t flushes_recorded;
	struct held *held;
	uint32_t events_expected; /* for failures that another source reported first */
	uint16_t
		later_events; /* held after @held: further failures, whose completions may follow */
	uint8_t queue_type;
	bool scan_expected;
	bool flush_timer_set;
};

/* The journal has a copy under the same index, for the case of a crash. */
struct held {
	struct queue *queue; /* NULL once it has been delivered or merged */
	uint64_t due;
	struct record record;
};

struct flush_timer {
	struct queue *queue;
	uint64_t due;
};

struct fold {
	struct queue queues[QUEUES];
	/* Both are rings, in the order of their times. */
	struct held held[JOURNAL_MAX_HELD];
	uint32_t held_head, held_tail;
	struct flush_timer timers[QUEUES];
	uint32_t timers_head, timers_tail;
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

/*
 * Whether a completion may still come for the same failure. None follows a key violation, which
 * leaves its queue working, and our own port has already matched its events to its completions.
 */
static bool
awaits_completion(const struct fault_error *error)
{
	return (is_event(error) || error->source == FAULT_SOURCE_QP_SCAN) &&
	       error->cause != FAULT_CAUSE_KEY_VIOLATION &&
	       (error->present & FAULT_HAS_QUEUE_ID) == 0;
}

static uint32_t
flush_count(const struct queue *queue)
{
	return (uint32_t)MIN(queue->flushes, UINT32_MAX);
}

static uint64_t
deliver_error(struct monitor *monitor, struct record *record)
{
	uint64_t place = deliver(monitor, record);

	if (record->error.cause != FAULT_CAUSE_FLUSHED)
		counter_add(&monitor->counters, COUNT_CAUSES + record->error.cause, 1);
	return place;
}

static void
record_flushes(struct monitor *monitor, struct queue *queue)
{
	struct record record;

	if (queue->flushes == queue->flushes_recorded || queue->held != NULL)
		return;
	record = (struct record){
		.kind = RECORD_FLUSHES,
		.folded = {queue->seq, queue->flushes, (uint32_t)queue->key, queue->queue_type},
	};
	record_stamp(&record);
	deliver(monitor, &record);
	queue->flushes_recorded = queue->flushes;
}

/* The error's count changes in place, so readers who have passed it need a record of their own. */
static void
record_flushes_later(struct monitor *monitor, struct queue *queue, uint64_t now)
{
	struct fold *fold = monitor->poll.fold;

	if (queue->flush_timer_set || queue->flushes == 0)
		return;
	queue->flush_timer_set = true;
	fold->timers[fold->timers_head++ % QUEUES] =
		(struct flush_timer){queue, now + FLUSH_RECORD_NS};
	monitor->poll.timers = true;
}

/* Delivers the error under which the queue's flushes are counted from now on. */
static void
deliver_failure(struct monitor *monitor, struct queue *queue, struct record *record)
{
	record->flushes = flush_count(queue);
	queue->queue_type = record->error.queue_type;
	queue->place = deliver_error(monitor, record);
	queue->seq = record->seq;
	record_flushes_later(monitor, queue, queue->last_report_ns);
}

static struct held *
held_at(struct fold *fold, uint32_t position)
{
	return &fold->held[position % JOURNAL_MAX_HELD];
}

static uint64_t
save_held(struct monitor *monitor, struct held *held)
{
	return journal_hold(monitor->journal, held - monitor->poll.fold->held, &held->record);
}

static void
forget_held(struct monitor *monitor, struct held *held)
{
	held->queue = NULL;
	journal_release(monitor->journal, held - monitor->poll.fold->held);
}

static void
release(struct monitor *monitor, struct queue *queue)
{
	struct held *held = queue->held;

	if (held == NULL)
		return;
	queue->held = NULL;
	deliver_failure(monitor, queue, &held->record);
	forget_held(monitor, held);
}

/* Records all that is left of the queue's last failure, before its next. */
static void
finish_failure(struct monitor *monitor, struct queue *queue)
{
	release(monitor, queue);
	record_flushes(monitor, queue);
	queue->flushes = 0;
	queue->flushes_recorded = 0;
}

static struct held *
take_later_event(struct fold *fold, struct queue *queue)
{
	uint32_t position = fold->held_tail;

	while (held_at(fold, position)->queue != queue || held_at(fold, position) == queue->held)
		position++;
	queue->later_events--;
	return held_at(fold, position);
}

static void
release_later_event(struct monitor *monitor, struct queue *queue)
{
	finish_failure(monitor, queue);
	queue->held = take_later_event(monitor->poll.fold, queue);
	release(monitor, queue);
}

static void
release_oldest(struct monitor *monitor)
{
	struct fold *fold = monitor->poll.fold;
	struct held *oldest = held_at(fold, fold->held_tail);

	if (oldest->queue != NULL && oldest->queue->held == oldest)
		release(monitor, oldest->queue);
	else if (oldest->queue != NULL)
		release_later_event(monitor, oldest->queue);
	fold->held_tail++;
}

/* With @later, the record is an event that follows a failure which is itself still held. */
static void
hold(struct monitor *monitor, struct queue *queue, const struct record *record, bool later,
     uint64_t now)
{
	struct fold *fold = monitor->poll.fold;
	struct held *held;
	uint64_t place;

	if (fold->held_head - fold->held_tail == JOURNAL_MAX_HELD)
		release_oldest(monitor);
	held = held_at(fold, fold->held_head++);
	held->queue = queue;
	held->due = now + HOLD_NS;
	memcpy(&held->record, record, record_size(record));
	place = save_held(monitor, held);
	monitor->poll.timers = true;
	if (later) {
		queue->later_events++;
	} else {
		queue->held = held;
		queue->place = place;
	}
}

/* A queue that is new takes the place of the one in its set that has been silent longest. */
static struct queue *
find_queue(struct monitor *monitor, uint32_t qpn)
{
	const uint32_t golden = 0x9e3779b1;
	size_t first = (size_t)WAYS * (qpn * golden >> (32 - LOG_SETS));
	struct queue *set = &monitor->poll.fold->queues[first];
	uint64_t key = UINT64_C(1) << 32 | qpn;
	struct queue *oldest = set;

	for (int way = 0; way < WAYS; way++) {
		if (set[way].key == key)
			return &set[way];
		if (set[way].last_report_ns < oldest->last_report_ns)
			oldest = &set[way];
	}
	while (oldest->later_events > 0)
		release_later_event(monitor, oldest);
	finish_failure(monitor, oldest);
	*oldest = (struct queue){.key = key, .flush_timer_set = oldest->flush_timer_set};
	return oldest;
}

static void
take_flush(struct monitor *monitor, struct queue *queue, const struct record *record, uint64_t now)
{
	if (queue->last_report_ns == 0 || now - queue->last_report_ns > FOLD_NS) {
		finish_failure(monitor, queue);
		hold(monitor, queue, record, false, now);
		queue->events_expected = 0;
		queue->scan_expected = false;
		return;
	}
	queue->flushes++;
	journal_set_flushes(monitor->journal, queue->place, flush_count(queue));
	if (queue->held == NULL)
		record_flushes_later(monitor, queue, now);
}

/* Returns whether an event or a scan is about a failure that we know of, and no longer expects it.
 */
static bool
take_expected(const struct monitor *monitor, struct queue *queue, const struct fault_error *error,
	      uint64_t now)
{
	uint64_t age = now - queue->failed_ns;
	uint64_t scan_ns = MAX(monitor->config.qp_scan, monitor->config.interval_ms) * NS_PER_MS;

	if (is_event(error) && queue->events_expected > 0 && age <= MERGE_NS) {
		queue->events_expected--;
		return true;
	}
	if (!is_event(error) && queue->scan_expected && age <= FOLD_NS + scan_ns) {
		queue->scan_expected = false;
		return true;
	}
	return false;
}

/* Adds to @record the earlier time, and the fields that only @earlier has. */
static void
merge(struct record *record, const struct record *earlier)
{
	struct fault_error *error = &record->error;
	uint32_t added = earlier->error.present & ~error->present &
			 (FAULT_HAS_EVENT_TYPE | FAULT_HAS_QP_TYPE | FAULT_HAS_PEER_QPN);

	if (earlier->monotonic_ns < record->monotonic_ns) {
		record->time_ns = earlier->time_ns;
		record->monotonic_ns = earlier->monotonic_ns;
	}
	if ((added & FAULT_HAS_EVENT_TYPE) != 0)
		error->event_type = earlier->error.event_type;
	if ((added & FAULT_HAS_QP_TYPE) != 0)
		error->qp_type = earlier->error.qp_type;
	if ((added & FAULT_HAS_PEER_QPN) != 0)
		error->peer_qpn = earlier->error.peer_qpn;
	error->present |= added;
}

/* How much a report tells, from a flush up to a completion. */
static int
detail(const struct fault_error *error)
{
	if (error->cause == FAULT_CAUSE_FLUSHED)
		return 0;
	return !awaits_completion(error) ? 3 : is_event(error) ? 2 : 1;
}

static void
replace_held(struct monitor *monitor, struct queue *queue, struct record *record, uint64_t now)
{
	struct record *held = &queue->held->record;

	if (held->error.cause == FAULT_CAUSE_FLUSHED) {
		queue->flushes++;
		queue->events_expected = 1;
		queue->scan_expected = true;
		queue->failed_ns = now;
	} else {
		counter_add(&monitor->counters, COUNT_MERGED, 1);
	}
	merge(record, held);
	record->flushes = flush_count(queue);
	memcpy(held, record, record_size(record));
	save_held(monitor, queue->held);
	if (awaits_completion(&record->error))
		take_expected(monitor, queue, &record->error, now);
	else
		release(monitor, queue);
}

static void
take_failure(struct monitor *monitor, struct queue *queue, struct record *record, uint64_t now)
{
	const struct fault_error *error = &record->error;
	bool waits = awaits_completion(error);

	if (queue->held != NULL && detail(error) > detail(&queue->held->record.error)) {
		replace_held(monitor, queue, record, now);
		return;
	}
	if (waits && take_expected(monitor, queue, error, now)) {
		counter_add(&monitor->counters, COUNT_MERGED, 1);
		return;
	}
	if (waits && is_event(error) && (queue->held != NULL || queue->later_events > 0)) {
		hold(monitor, queue, record, true, now);
		return;
	}
	finish_failure(monitor, queue);
	if (!waits && queue->later_events > 0) {
		forget_held(monitor, take_later_event(monitor->poll.fold, queue));
		counter_add(&monitor->counters, COUNT_MERGED, 1);
		deliver_failure(monitor, queue, record);
		return;
	}
	if (now - queue->failed_ns > MERGE_NS)
		queue->events_expected = 0;
	queue->events_expected += !is_event(error);
	queue->scan_expected = error->source != FAULT_SOURCE_QP_SCAN;
	queue->failed_ns = now;
	if (waits)
		hold(monitor, queue, record, false, now);
	else
		deliver_failure(monitor, queue, record);
}

static bool
port_claims(struct monitor *monitor, const struct fault_error *error)
{
	return error->source == FAULT_SOURCE_EQE && (error->present & FAULT_HAS_QUEUE_ID) == 0 &&
	       monitor->poll.port != NULL && monitor->poll.port->claim(monitor->poll.port, error);
}

void
fold_error(struct monitor *monitor, struct record *record, uint64_t now)
{
	const struct fault_error *error = &record->error;
	bool flush = error->cause == FAULT_CAUSE_FLUSHED;
	struct queue *queue;

	if (port_claims(monitor, error))
		return;
	if (flush)
		counter_add(&monitor->counters, COUNT_CAUSES + FAULT_CAUSE_FLUSHED, 1);
	if (!is_work_queue(error) || (error->present & FAULT_HAS_QPN) == 0) {
		deliver_error(monitor, record);
		return;
	}
	queue = find_queue(monitor, error->qpn);
	if (flush)
		take_flush(monitor, queue, record, now);
	else
		take_failure(monitor, queue, record, now);
	queue->last_report_ns = now;
}

bool
fold_tick(struct monitor *monitor, uint64_t now)
{
	struct fold *fold = monitor->poll.fold;

	for (int i = 0; i < RELEASES_PER_TICK && fold->held_tail != fold->held_head &&
			held_at(fold, fold->held_tail)->due <= now;
	     i++)
		release_oldest(monitor);
	for (int i = 0; i < RELEASES_PER_TICK && fold->timers_tail != fold->timers_head &&
			fold->timers[fold->timers_tail % QUEUES].due <= now;
	     i++) {
		struct queue *queue = fold->timers[fold->timers_tail++ % QUEUES].queue;

		queue->flush_timer_set = false;
		record_flushes(monitor, queue);
	}
	return fold->held_tail != fold->held_head || fold->timers_tail != fold->timers_head;
}
