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
	monitor->poll.timers = fold_tick(monitor, now);
	monitor->poll.timers |= messages_tick(monitor, now);
	record_drops(monitor, &monitor->inputs.error_drops, COUNT_ERRORS_DROPPED,
		     RECORD_GAP_ERROR_FIFO, now);
	record_drops(monitor, &monitor->inputs.record_drops, COUNT_RECORDS_DROPPED,
		     RECORD_GAP_RECORD_FIFO, now);
}

static bool
run_step(struct monitor *monitor)
{
	struct poll_state *poll = &monitor->poll;
	struct inputs *inputs = &monitor->inputs;
	bool has_records = fifo_peek(&inputs->records) != NULL, urgent = false;

	for (unsigned int i = 0; i < poll->source_count; i++)
		urgent |= poll->sources[i]->ops->poll(poll->sources[i]);
	/* Errors first, since a record may tell of the recovery from one. */
	if (fifo_peek(&inputs->errors) != NULL) {
		errors_drain(monitor);
		urgent = true;
	}
	if (has_records)
		drain_records(monitor, &inputs->records);
	if (fifo_peek(&inputs->messages) != NULL) {
		drain_records(monitor, &inputs->messages);
		urgent = true;
	}
	if (poll->timers || has_drops(&inputs->error_drops) || has_drops(&inputs->record_drops))
		run_timers(monitor, coarse_now_ns());
	if (urgent)
		atomic_store_explicit(&poll->urgent, true, memory_order_relaxed);
	return urgent || has_records;
}

static bool
try_lock(struct poll_state *poll)
{
	uintptr_t nobody = 0;

	/* Acquire: sees all that the last holder wrote. */
	return atomic_compare_exchange_strong_explicit(&poll->holder, &nobody, pthread_self(),
						       memory_order_acquire, memory_order_relaxed);
}

void
poll_resume(struct monitor *monitor)
{
	/* Release: pairs with try_lock(). */
	atomic_store_explicit(&monitor->poll.holder, 0, memory_order_release);
}

bool
poll_step(struct monitor *monitor)
{
	struct poll_state *poll = &monitor->poll;
	bool worked;

	/* A core that only polls would otherwise win the lock every time. */
	if (atomic_load_explicit(&poll->pausing, memory_order_relaxed) != 0 || !try_lock(poll))
		return false;
	worked = !poll->stopped && run_step(monitor);
	poll_resume(monitor);
	return worked;
}

bool
monitor_poll(struct monitor *monitor)
{
	atomic_store_explicit(&monitor->poll.by_service, true, memory_order_relaxed);
	/* The event thread does the last polls, and must not find the lock taken each time. */
	return !atomic_load_explicit(&monitor->closed, memory_order_relaxed) && poll_step(monitor);
}

void
poll_pause(struct monitor *monitor)
{
	monitor->poll.pausing++;
	while (!try_lock(&monitor->poll))
		usleep(PAUSE_POLL_US);
	monitor->poll.pausing--;
}

bool
poll_has_stopped(const struct monitor *monitor)
{
	return monitor->poll.stopped;
}

bool
poll_is_held_by_caller(const struct monitor *monitor)
{
	return monitor->poll.holder == pthread_self();
}

bool
poll_flush(struct monitor *monitor, bool stop)
{
	struct poll_state *poll = &monitor->poll;

	if (!try_lock(poll))
		return false;
	if (!poll->stopped) {
		for (int i = 0; i < LAST_POLLS && run_step(monitor); i++)
			;
		do
			run_timers(monitor, UINT64_MAX);
		while (poll->timers);
	}
	poll->stopped |= stop;
	poll_resume(monitor);
	return true;
}
