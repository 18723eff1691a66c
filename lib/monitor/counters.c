/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <string.h>

#include "core.h"

#define OWN_SCOPE "what this nicdiag device has seen"
#define STALE_INTERVALS 3

static const struct fault_counter own_counts[COUNT_OWN] = {
	[COUNT_MESSAGES] = {"fw_trace_messages", "Firmware messages delivered"},
	[COUNT_TRACE_GAPS] = {"fw_trace_gaps", "Places where firmware messages are missing"},
	[COUNT_UNKNOWN_STRINGS] = {"fw_trace_unknown_strings",
				   "Messages kept as raw words, since their text is not known"},
	[COUNT_INCOMPLETE] = {"fw_trace_incomplete", "Messages that lack an argument"},
	[COUNT_LOST] = {"fw_trace_lost", "Trace events that the firmware marked as lost"},
	[COUNT_OTHER_EVENTS] = {"fw_trace_other_events",
				"Trace events that are neither text nor a timestamp"},
	[COUNT_RATE_DROPPED] = {"fw_trace_rate_dropped", "Messages dropped by trace_rate="},
	[COUNT_ERRORS] = {"qp_errors", "Queue errors of every cause but flushed"},
	[COUNT_MERGED] = {"qp_error_events_merged",
			  "Reports of a failure that another source had reported too"},
	[COUNT_ERRORS_DROPPED] = {"qp_error_fifo_dropped",
				  "Errors and flushes that found the error FIFO full"},
	[COUNT_EVENTS] = {"device_events", "Device events other than queue errors"},
	[COUNT_EVENT_GAPS] = {"device_event_gaps", "Overflows of the event channel"},
	[COUNT_RECORDS_DROPPED] = {"records_dropped",
				   "Events and other records that found their FIFO full"},
	[COUNT_STALE] = {"counters_stale", "Counters that could not be read lately", .gauge = true},
	[COUNT_PRESENT] = {"device_present", "0 while the device is removed or resetting",
			   .gauge = true},
	[COUNT_MODEL] = {"device_is_model", "1 if the device is the software model", .gauge = true},
};

static void
describe(struct counter *counter, const struct fault_counter *known, const char *scope)
{
	counter->scope = scope;
	counter->meaning = known != NULL ? known->meaning : "unknown";
	counter->mlx4 = known != NULL ? known->mlx4 : NULL;
	counter->gauge = known != NULL && known->gauge;
}

void
counters_init(struct counters *counters)
{
	static const struct fault_counter by_cause = {.meaning = "Queue errors of this cause"};
	static const struct fault_counter flushed = {
		.meaning = "Work requests flushed from a queue that had failed or was being closed",
	};

	for (unsigned int i = 0; i < COUNT_OWN; i++) {
		struct counter *counter = &counters->list[i];
		unsigned int cause = i - COUNT_CAUSES;

		if (cause < FAULT_CAUSE_COUNT) {
			snprintf(counter->name, sizeof(counter->name), "qp_errors_%s",
				 fault_cause_name(cause));
			describe(counter, cause == FAULT_CAUSE_FLUSHED ? &flushed : &by_cause,
				 OWN_SCOPE);
		} else {
			snprintf(counter->name, sizeof(counter->name), "%s", own_counts[i].name);
			describe(counter, &own_counts[i], OWN_SCOPE);
		}
	}
	counters->count = COUNT_OWN;
}

int
counters_find(const struct counters *counters, const char *prefix, const char *name)
{
	size_t length = strlen(prefix);

	for (unsigned int i = 0; i < counters->count; i++) {
		const char *whole = counters->list[i].name;

		if (strncmp(whole, prefix, length) == 0 && strcmp(whole + length, name) == 0)
			return (int)i;
	}
	return -1;
}

static int
declare(struct monitor *monitor, const char *prefix, const char *name,
	const struct fault_counter *known, const char *scope)
{
	struct counters *counters = &monitor->counters;
	int index = counters_find(counters, prefix, name);
	struct counter *counter;

	if (index >= 0 || monitor->generation > 1)
		return index;
	if (counters->count == MONITOR_MAX_COUNTERS ||
	    strlen(prefix) + strlen(name) >= sizeof(counter->name)) {
		post_notice(monitor, LOG_NOTICE,
			    "the counter %s%s is left out: the limits are %d counters and %zu "
			    "characters",
			    prefix, name, MONITOR_MAX_COUNTERS, sizeof(counter->name) - 1);
		return -1;
	}
	counter = &counters->list[counters->count];
	snprintf(counter->name, sizeof(counter->name), "%s%s", prefix, name);
	describe(counter, known, scope);
	return (int)counters->count++;
}

int
counters_declare(struct monitor *monitor, const char *prefix, const char *name, const char *scope)
{
	return declare(monitor, prefix, name, fault_counter_find(name), scope);
}

int
counters_declare_own(struct monitor *monitor, const char *name, const char *meaning, bool gauge)
{
	return declare(monitor, "", name,
		       &(struct fault_counter){.meaning = meaning, .gauge = gauge}, OWN_SCOPE);
}

/* A 32-bit counter moves by far less than half its range in one interval. */
static bool
could_have_wrapped(const struct monitor *monitor, const struct counter *counter,
		   const struct counter_reading *reading)
{
	return reading->wraps && counter->generation == monitor->generation &&
	       (uint32_t)(reading->raw - counter->raw) <= INT32_MAX;
}

static void
advance(struct monitor *monitor, int index, uint64_t delta)
{
	struct record record = {.kind = RECORD_COUNTER};

	if (delta == 0)
		return;
	counter_add(&monitor->counters, index, delta);
	record.counter.value = counter_get(&monitor->counters, index);
	record.counter.delta = delta;
	memcpy(record.counter.name, monitor->counters.list[index].name, RECORD_NAME_SIZE);
	monitor_post(monitor, &record);
}

void
counters_update(struct monitor *monitor, const struct counter_reading *readings, unsigned int count)
{
	struct counter *list = monitor->counters.list;
	uint64_t now = now_ns();
	bool reset = false;

	/* One fall that no wrap explains is a reset, and then it explains the other falls too. */
	for (unsigned int i = 0; i < count; i++) {
		const struct counter *counter = &list[readings[i].index];

		reset |= !counter->gauge && readings[i].raw < counter->raw &&
			 !could_have_wrapped(monitor, counter, &readings[i]);
	}
	for (unsigned int i = 0; i < count; i++) {
		struct counter *counter = &list[readings[i].index];
		uint64_t raw = readings[i].raw;

		if (counter->gauge || counter->read_ns == 0)
			counter_set(&monitor->counters, readings[i].index, raw);
		else if (raw >= counter->raw)
			advance(monitor, readings[i].index, raw - counter->raw);
		else
			advance(monitor, readings[i].index,
				reset ? raw : (uint32_t)(raw - counter->raw));
		counter->raw = raw;
		counter->generation = monitor->generation;
		counter->read_ns = now;
	}
	if (reset)
		post_notice(monitor, LOG_INFO,
			    "the device has reset some counters; ours go on from where they were");
}

static bool
is_stale(const struct monitor *monitor, unsigned int index, uint64_t now)
{
	uint64_t read_ns = monitor->counters.list[index].read_ns;

	return read_ns != 0 &&
	       (!device_is_present(monitor) ||
		read_ns + STALE_INTERVALS * interval_ns(monitor) + NS_PER_SEC < now);
}

void
counters_count_stale(struct monitor *monitor)
{
	uint64_t now = now_ns(), stale = 0;

	for (unsigned int i = COUNT_OWN; i < monitor->counters.count; i++)
		stale += is_stale(monitor, i, now);
	counter_set(&monitor->counters, COUNT_STALE, stale);
}

unsigned int
monitor_counter_count(const struct monitor *monitor)
{
	return monitor->counters.count;
}

void
monitor_counter_describe(const struct monitor *monitor, unsigned int index,
			 struct monitor_counter *counter)
{
	const struct counter *known = &monitor->counters.list[index];

	*counter = (struct monitor_counter){
		.name = known->name,
		.meaning = known->meaning,
		.scope = known->scope,
		.mlx4 = known->mlx4,
		.gauge = known->gauge,
		.stale = is_stale(monitor, index, now_ns()),
	};
}

void
monitor_counter_values(const struct monitor *monitor, uint64_t values[MONITOR_MAX_COUNTERS])
{
	for (unsigned int i = 0; i < MONITOR_MAX_COUNTERS; i++)
		values[i] = counter_get(&monitor->counters, i);
	/* Summed from this copy, so that the total and the causes always agree. */
	for (unsigned int cause = 0; cause < FAULT_CAUSE_COUNT; cause++) {
		if (cause != FAULT_CAUSE_FLUSHED)
			values[COUNT_ERRORS] += values[COUNT_CAUSES + cause];
	}
}
