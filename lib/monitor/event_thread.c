/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the event thread does for each monitor: it reads what needs system calls, runs the poll step
 * when no service core does, and hands out the work that may block. It never waits itself.
 */

#include <string.h>

#include "core.h"

#define HOUSEKEEPING_NS (95 * NS_PER_MS) /* every second tick, when idle */
#define SERVICE_SILENCE_NS (500 * NS_PER_MS)
/* After work in the poll step, more is likely, so it runs every millisecond for this long. */
#define BUSY_NS (100 * NS_PER_MS)
#define POLLS_PER_TICK 256

/* Returns when to poll again. */
static uint64_t
poll_in_place_of_service(struct monitor *monitor, uint64_t now)
{
	struct event_state *state = &monitor->event;
	int polls = 0;

	if (atomic_exchange_explicit(&monitor->poll.by_service, false, memory_order_relaxed) ||
	    (state->service_seen_ns == 0 && monitor->callbacks.polls))
		state->service_seen_ns = now;
	state->polls =
		state->service_seen_ns == 0 || now - state->service_seen_ns > SERVICE_SILENCE_NS;
	if (!state->polls && !monitor->closed)
		return SOURCE_NEVER;
	if (!state->said_it_polls && !monitor->closed && monitor->callbacks.dpdk_version != NULL)
		post_notice(monitor, LOG_NOTICE,
			    "no service core is polling, so a control thread does; EAL's -S or -s "
			    "gives it a core");
	state->said_it_polls = true;
	while (polls < POLLS_PER_TICK && poll_step(monitor))
		polls++;
	if (polls == POLLS_PER_TICK)
		return now;
	/* Routine records come every second, and must not keep us awake. */
	if (atomic_exchange_explicit(&monitor->poll.urgent, false, memory_order_relaxed))
		state->worked_ns = now;
	return now - state->worked_ns < BUSY_NS ? now + FAST_TICK_NS : SOURCE_NEVER;
}

/* Returns when to run them again. */
static uint64_t
run_event_steps(struct monitor *monitor, uint64_t now)
{
	bool more = false;

	if (now < monitor->event.sources_due)
		return SOURCE_NEVER;
	if (pthread_mutex_trylock(&monitor->event_lock) != 0)
		return now + TICK_NS;
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		struct source *source = monitor->sources[i];

		if (source->active && source->ops->event != NULL)
			more |= source->ops->event(source, now);
	}
	pthread_mutex_unlock(&monitor->event_lock);
	monitor->event.sources_due = more ? now : now + TICK_NS;
	return more ? now + FAST_TICK_NS : SOURCE_NEVER;
}

static void
queue_worker_steps(struct monitor *monitor, uint64_t now)
{
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		struct source_task *task = &monitor->source_tasks[i];

		if (task->source->ops->worker != NULL && (task->woken || now >= task->due))
			task_queue(&task->task);
	}
}

static void
queue_journal_readers(struct monitor *monitor)
{
	struct event_state *state = &monitor->event;
	struct journal_loss loss = {0};
	struct journal_cursor end;
	struct record record;

	journal_end(monitor->journal, &end);
	if (now_ns() >= monitor->log.count_due)
		task_queue(&monitor->log.task);
	if (memcmp(&end, &state->seen, sizeof(end)) == 0)
		return;
	/* Readings come every second, and are no reason to wake a worker for the log. */
	if (journal_next(monitor->journal, &state->seen, LOGGED_LANES, &record, &loss))
		task_queue(&monitor->log.task);
	if (monitor->listeners.count > 0)
		task_queue(&monitor->listeners.task);
	state->seen = end;
}

static void
keep_house(struct monitor *monitor, uint64_t now)
{
	monitor->event.housekeeping_due = now + HOUSEKEEPING_NS;
	health_tick(monitor, now);
	tracer_tick(monitor, now);
	if (now >= monitor->event.counters_due && !monitor->closed) {
		monitor->event.counters_due = now + NS_PER_SEC;
		counters_tick(monitor, now);
	}
	if (monitor->callbacks.tick != NULL && !monitor->closed)
		monitor->callbacks.tick(monitor->callbacks.arg, monitor);
}

static uint64_t
run_monitor(struct monitor *monitor, uint64_t now)
{
	uint64_t steps_due = run_event_steps(monitor, now);
	uint64_t poll_due = poll_in_place_of_service(monitor, now);
	uint64_t taken = monitor->inputs.records.tail;

	/* While the poll step is stuck nothing is delivered, so monitoring has stopped too. */
	if (taken != monitor->event.records_taken || fifo_used(&monitor->inputs.records) == 0)
		monitor->event.ran_ns = now;
	monitor->event.records_taken = taken;
	if (atomic_exchange(&monitor->event.wake_wanted, false))
		command_thread_wake(monitor);
	if (now >= monitor->event.housekeeping_due)
		keep_house(monitor, now);
	if (monitor->opened && diagnose_tick(monitor, now))
		poll_due = now;
	/* A diagnosis that has just begun need not wait for the next tick. */
	if (monitor->event.polls)
		poll_step(monitor);
	queue_worker_steps(monitor, now);
	queue_journal_readers(monitor);
	return MIN(steps_due, poll_due);
}

uint64_t
event_tick(struct monitor *monitor, uint64_t now)
{
	if (!monitor->closed)
		return monitor->opened ? run_monitor(monitor, now) : SOURCE_NEVER;
	if (monitor->close.phase <= CLOSE_DEVICE)
		run_monitor(monitor, now);
	close_tick(monitor, now);
	return now + FAST_TICK_NS / 4;
}
