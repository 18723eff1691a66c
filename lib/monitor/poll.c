/* SPDX-License-Identifier: BSD-3-Clause */

/* The poll step: the one writer of the journal, the trace and the counts. */

#include <unistd.h>

#include "core.h"

/* This bounds one step, so that other services can share the lcore. */
#define RECORDS_PER_POLL 32

#define PAUSE_POLL_US 20
#define LAST_POLLS 4096 /* enough to empty every FIFO, yet an end to a flood */

void
deliver_gap(struct monitor *monitor, enum record_gap_cause cause, uint64_t dropped)
{
	struct record record = {
		.kind = RECORD_GAP,
		.time_ns = util_clock_ns(CLOCK_REALTIME),
		.flags = RECORD_APPROXIMATE,
		.gap = {.cause = cause, .dropped = dropped},
	};

	deliver(monitor, &record);
	if (cause == RECORD_GAP_EVENT_CHANNEL)
		counter_add(&monitor->counters, COUNT_EVENT_GAPS, 1);
	else if (cause != RECORD_GAP_ERROR_FIFO && cause != RECORD_GAP_RECORD_FIFO)
		counter_add(&monitor->counters, COUNT_TRACE_GAPS, 1);
}

static void
take_record(struct monitor *monitor, struct record *record)
{
	switch (record->kind) {
	case RECORD_FW:
		if ((record->fw.flags & RECORD_FW_LOST) != 0)
			counter_add(&monitor->counters, COUNT_LOST, 1);
		/* A saved dump may be the only evidence of a fault, so no limit applies to it. */
		if ((record->fw.flags & RECORD_FW_SAVED_DUMP) != 0 || messages_admit(monitor))
			messages_deliver(monitor, record, 1);
		break;
	case RECORD_GAP:
		deliver_gap(monitor, record->gap.cause, record->gap.dropped);
		break;
	default:
		deliver(monitor, record);
		if (record->kind == RECORD_EVENT)
			counter_add(&monitor->counters, COUNT_EVENTS, 1);
		if (record->kind == RECORD_HEALTH)
			health_set_gauges(monitor, &record->health);
	}
}

static void
drain_records(struct monitor *monitor, struct fifo *fifo)
{
	struct record *record;

	for (int i = 0; i < RECORDS_PER_POLL && (record = fifo_peek(fifo)) != NULL; i++) {
		take_record(monitor, record);
		fifo_pop(fifo);
	}
}

static bool
has_drops(const struct drops *drops)
{
	return atomic_load_explicit(&drops->count, memory_order_relaxed) != drops->recorded;
}

static void
record_drops(struct monitor *monitor, struct drops *drops, enum count index,
	     enum record_gap_cause cause, uint64_t now)
{
	uint64_t count = drops->count;

	counter_set(&monitor->counters, index, count);
	if (count == drops->recorded || now < drops->next_record_ns)
		return;
	deliver_gap(monitor, cause, count - drops->recorded);
	drops->recorded = count;
	drops->next_record_ns = now + NS_PER_SEC;
}

static void
run_timers(struct monitor *monitor, uint64_t now)
{
	monitor->timers = fold_tick(monitor, now);
	monitor->timers |= messages_tick(monitor, now);
	record_drops(monitor, &monitor->error_drops, COUNT_ERRORS_DROPPED, RECORD_GAP_ERROR_FIFO,
		     now);
	record_drops(monitor, &monitor->record_drops, COUNT_RECORDS_DROPPED, RECORD_GAP_RECORD_FIFO,
		     now);
}

static bool
run_step(struct monitor *monitor)
{
	bool has_records = fifo_peek(&monitor->records) != NULL, worked = has_records;

	/* Errors first, since a record may tell of the recovery from one. */
	if (has_records) {
		errors_drain(monitor);
		drain_records(monitor, &monitor->records);
	}
	for (unsigned int i = 0; i < monitor->poller_count; i++)
		worked |= monitor->pollers[i]->ops->poll(monitor->pollers[i]);
	if (!has_records && fifo_peek(&monitor->errors) != NULL) {
		errors_drain(monitor);
		worked = true;
	}
	if (fifo_peek(&monitor->messages) != NULL) {
		drain_records(monitor, &monitor->messages);
		worked = true;
	}
	if (monitor->timers || has_drops(&monitor->error_drops) ||
	    has_drops(&monitor->record_drops))
		run_timers(monitor, coarse_now_ns());
	return worked;
}

static bool
fifo_rests(struct fifo *fifo, struct tripwires *wires)
{
	tripwires_add_count(wires, fifo_watched(fifo));
	return fifo_peek(fifo) == NULL;
}

static bool
drops_rest(const struct drops *drops, struct tripwires *wires)
{
	tripwires_add_count(wires, &drops->count);
	return !has_drops(drops);
}

static void
lay_wires(struct monitor *monitor)
{
	struct tripwires *wires = &monitor->wires;
	bool rests;

	tripwires_begin(wires);
	rests = fifo_rests(&monitor->errors, wires) && fifo_rests(&monitor->records, wires) &&
		fifo_rests(&monitor->messages, wires) && drops_rest(&monitor->error_drops, wires) &&
		drops_rest(&monitor->record_drops, wires);
	for (unsigned int i = 0; i < monitor->poller_count && rests; i++)
		rests = monitor->pollers[i]->ops->rest(monitor->pollers[i], wires);
	if (rests)
		tripwires_finish(wires);
	else
		tripwires_clear(wires);
}

static bool
try_lock(struct monitor *monitor)
{
	/* Acquire: sees all that the last holder wrote. */
	return !atomic_exchange_explicit(&monitor->polling, true, memory_order_acquire);
}

static void
unlock(struct monitor *monitor)
{
	/* Release: pairs with try_lock(). */
	atomic_store_explicit(&monitor->polling, false, memory_order_release);
}

/* Out of line, so that an idle poll saves no registers. */
__attribute__((noinline)) static bool
work_and_unlock(struct monitor *monitor)
{
	bool worked = !monitor->stopped && run_step(monitor);

	tripwires_clear(&monitor->wires);
	if (!worked && !monitor->stopped && !monitor->timers)
		lay_wires(monitor);
	unlock(monitor);
	return worked;
}

inline bool
poll_step(struct monitor *monitor)
{
	/* A core that only polls would otherwise win the lock every time. */
	if (atomic_load_explicit(&monitor->pausing, memory_order_relaxed) != 0 ||
	    !try_lock(monitor))
		return false;
	/* Under the lock, since the words' memory can go with the device or be unwatched. */
	if (!tripwires_are_still(&monitor->wires))
		return work_and_unlock(monitor);
	unlock(monitor);
	return false;
}

bool
monitor_poll(struct monitor *monitor)
{
	atomic_store_explicit(&monitor->polled, true, memory_order_relaxed);
	return poll_step(monitor);
}

void
poll_pause(struct monitor *monitor)
{
	monitor->pausing++;
	while (!try_lock(monitor))
		usleep(PAUSE_POLL_US);
	monitor->pausing--;
}

void
poll_resume(struct monitor *monitor)
{
	tripwires_clear(&monitor->wires);
	unlock(monitor);
}

void
poll_stop(struct monitor *monitor)
{
	poll_pause(monitor);
	for (int i = 0; i < LAST_POLLS && run_step(monitor); i++)
		;
	do
		run_timers(monitor, UINT64_MAX);
	while (monitor->timers);
	monitor->stopped = true;
	poll_resume(monitor);
}
