/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The event thread reads what needs system calls but never waits, writes the log, runs the
 * callbacks and, when no service core does, the poll step. It sends no command.
 */

#include "core.h"

#define HOUSEKEEPING_NS (100 * NS_PER_MS)
#define SERVICE_SILENCE_NS (500 * NS_PER_MS)
#define POLLS_PER_TICK 256

struct event_state {
	uint64_t service_seen_ns;
	uint64_t housekeeping_ns;
	uint64_t sources_ns;
	bool said_so;
};

static bool
poll_in_place_of_service(struct monitor *monitor, struct event_state *state, uint64_t now)
{
	int polls = 0;

	if (atomic_exchange_explicit(&monitor->polled, false, memory_order_relaxed))
		state->service_seen_ns = now;
	monitor->event_thread_polls = now - state->service_seen_ns > SERVICE_SILENCE_NS;
	if (!monitor->event_thread_polls)
		return false;
	if (!state->said_so)
		post_notice(monitor, LOG_NOTICE,
			    "no service core is polling, so a control thread does, every "
			    "millisecond; EAL's -S or -s gives it a core");
	state->said_so = true;
	while (polls < POLLS_PER_TICK && poll_step(monitor))
		polls++;
	return polls == POLLS_PER_TICK;
}

static bool
run_sources(struct monitor *monitor, uint64_t now)
{
	bool more = false;

	pthread_mutex_lock(&monitor->event_lock);
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		struct source *source = monitor->sources[i];

		if (source->active && source->ops->event != NULL)
			more |= source->ops->event(source, now);
	}
	pthread_mutex_unlock(&monitor->event_lock);
	return more;
}

static void
keep_house(struct monitor *monitor)
{
	health_set_unresponsive(monitor, command_wait_ns(monitor, NULL) > STUCK_NS + NS_PER_SEC);
	counters_count_stale(monitor);
	if (monitor->callbacks.tick != NULL)
		monitor->callbacks.tick(monitor->callbacks.arg, monitor);
}

/* Returns how long to sleep. */
static uint64_t
run_tick(struct monitor *monitor, struct event_state *state, uint64_t now)
{
	bool more = false, polls_more;

	if (now >= state->sources_ns) {
		more = run_sources(monitor, now);
		state->sources_ns = more ? now : now + TICK_NS;
	}
	polls_more = poll_in_place_of_service(monitor, state, now);

	/* Once close has taken this lock, the host is called no more. */
	pthread_mutex_lock(&monitor->callback_lock);
	if (!monitor->event_thread.stopping) {
		log_records(monitor, false);
		if (now >= state->housekeeping_ns) {
			keep_house(monitor);
			state->housekeeping_ns = now + HOUSEKEEPING_NS;
		}
	}
	pthread_mutex_unlock(&monitor->callback_lock);

	more |= listeners_run(monitor);
	if (polls_more)
		return 0;
	return more || monitor->event_thread_polls ? FAST_TICK_NS : TICK_NS;
}

void
event_thread_run(struct worker *worker)
{
	struct monitor *monitor = worker->monitor;
	struct event_state state = {.service_seen_ns = monitor->callbacks.polls ? now_ns() : 0};
	uint64_t now;

	do
		now = now_ns();
	while (worker_sleep(worker, now + run_tick(monitor, &state, now)));
	while (listeners_run(monitor))
		;
}
