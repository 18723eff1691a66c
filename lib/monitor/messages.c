/* SPDX-License-Identifier: BSD-3-Clause */

/* What every firmware message goes through, whoever decoded it: the rate limit, time and counts. */

#include "core.h"
#include "fwtrace.h"

/* How long before and after the kernel's decoding a message can have been written. */
#define ARRIVAL_LAG_NS (60 * NS_PER_SEC)
#define ARRIVAL_LEAD_NS (50 * NS_PER_MS)

bool
messages_tick(struct monitor *monitor, uint64_t now)
{
	struct rate_window *window = &monitor->poll.rate;

	if (window->dropped != 0 && now >= window->end_ns) {
		deliver_gap(monitor, RECORD_GAP_TRACE_RATE, window->dropped);
		window->dropped = 0;
	}
	return window->dropped != 0;
}

void
messages_set_clock(struct monitor *monitor, const struct clock_map *clock)
{
	poll_pause(monitor);
	pthread_mutex_lock(&monitor->status_lock);
	monitor->poll.clock = *clock;
	pthread_mutex_unlock(&monitor->status_lock);
	poll_resume(monitor);
}

bool
messages_are_limited(const struct monitor *monitor)
{
	return atomic_load_explicit(&monitor->poll.rate.limit, memory_order_relaxed) != 0;
}

bool
messages_admit(struct monitor *monitor)
{
	struct rate_window *window = &monitor->poll.rate;
	uint64_t now;

	if (!messages_are_limited(monitor))
		return true;
	now = coarse_now_ns();
	if (now >= window->end_ns) {
		messages_tick(monitor, now);
		window->end_ns = now + NS_PER_SEC;
		window->admitted = 0;
	}
	if (window->admitted < window->limit) {
		window->admitted++;
		return true;
	}
	window->dropped++;
	counter_add(&monitor->counters, COUNT_RATE_DROPPED, 1);
	monitor->poll.timers = true;
	return false;
}

static uint64_t
wall_time(const struct clock_map *clock, uint64_t ticks)
{
	/* The nearest reading of a difference that is known only to 53 bits. */
	const int unknown_bits = __builtin_clzll(FWTRACE_TICKS_MASK);
	int64_t elapsed = (int64_t)((ticks - clock->ticks) << unknown_bits) >> unknown_bits;

	return clock->time_ns + (uint64_t)(int64_t)((double)elapsed * clock->ns_per_tick);
}

static void
set_time(const struct clock_map *clock, struct record *record)
{
	uint64_t arrival = record->time_ns;
	uint64_t time = wall_time(clock, record->ticks);
	bool plausible;

	/* A dump that the kernel saved can be of any age, and from before a reset of the clock. */
	if ((record->fw.flags & RECORD_FW_SAVED_DUMP) != 0) {
		record->flags |= RECORD_APPROXIMATE;
		arrival = util_clock_ns(CLOCK_REALTIME);
		record->time_ns = clock->ns_per_tick != 0 ? MIN(time, arrival) : arrival;
		return;
	}
	/* That the tracer counts the ticks that we sampled is an inference, so it is checked. */
	plausible = arrival + ARRIVAL_LEAD_NS - time <= ARRIVAL_LEAD_NS + ARRIVAL_LAG_NS &&
		    clock->ns_per_tick > 0;
	if (plausible)
		record->time_ns = time;
	if (!plausible || clock->rough)
		record->flags |= RECORD_APPROXIMATE;
}

void
messages_deliver(struct monitor *monitor, struct record *records, unsigned int count)
{
	const struct clock_map clock = monitor->poll.clock;
	struct counters *counters = &monitor->counters;
	uint16_t flags = monitor->poll.record_flags;
	unsigned int unknown = 0, incomplete = 0, saved = 0;

	for (struct record *record = records; record < records + count; record++) {
		record->flags |= flags;
		set_time(&clock, record);
		if (record->fw.flags == 0)
			continue;
		/* The lines of a saved dump are copies of messages that have been counted. */
		saved += (record->fw.flags & RECORD_FW_SAVED_DUMP) != 0;
		unknown += (record->fw.flags & RECORD_FW_UNKNOWN_STRING) != 0;
		incomplete += (record->fw.flags & RECORD_FW_INCOMPLETE) != 0;
	}
	journal_append_messages(monitor->journal, records, count);
	trace_records(monitor, records, count);
	counter_add(counters, COUNT_MESSAGES, count - saved);
	counter_add(counters, COUNT_UNKNOWN_STRINGS, unknown);
	counter_add(counters, COUNT_INCOMPLETE, incomplete);
}
