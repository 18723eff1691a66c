/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <string.h>

#include "core.h"

#define OWN_SCOPE "what this nicdiag device has seen"
#define STALE_PERIODS 3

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
	[COUNT_RUNNING] = {"monitor_running", "0 once monitoring has stopped, as in a forked child",
			   .gauge = true},
	[COUNT_LOG_DROPPED] = {"log_lines_dropped", "Lines that the log could not take"},
	[COUNT_DIAGNOSED] = {"diagnosed_errors", "Active diagnoses, of every level", .gauge = true},
};

int
counters_find(const struct monitor *monitor, const char *prefix, const char *name)
{
	size_t length = strlen(prefix);

	for (unsigned int i = 0; i < monitor->counters.count; i++) {
		const char *whole = monitor->counters.list[i].name;

		if (strncmp(whole, prefix, length) == 0 && strcmp(whole + length, name) == 0)
			return (int)i;
	}
	return -1;
}

static int
add_counter(struct monitor *monitor, const char *prefix, const struct counter_info *info)
{
	const struct fault_counter *known = fault_counter_find(info->name);
	struct counters *counters = &monitor->counters;
	struct counter *counter = &counters->list[counters->count];
	struct observation signal = {0};

	if (counters->count == MONITOR_MAX_COUNTERS ||
	    (size_t)snprintf(counter->name, sizeof(counter->name), "%s%s", prefix, info->name) >=
		    sizeof(counter->name)) {
		post_notice(monitor, LOG_NOTICE,
			    "the counter %s%s is left out: the limits are %d counters and %d "
			    "characters",
			    prefix, info->name, MONITOR_MAX_COUNTERS, RECORD_NAME_SIZE - 1);
		return -1;
	}
	counter->info = *info;
	counter->info.prefix = NULL;
	counter->info.name = counter->name;
	counter->info.scope = info->scope ?: OWN_SCOPE;
	counter->info.xstat &= !counters->xstats_fixed && counters->xstats < MONITOR_MAX_XSTATS;
	counters->xstats += counter->info.xstat;
	/* A reading that has never been made is not 0. */
	counter->absent = info->scope != NULL;
	counter->may_fall = known != NULL && known->may_fall;
	counter->mlx4 = known != NULL ? known->mlx4 : NULL;
	if (info->meaning == NULL) {
		counter->info.meaning = known != NULL ? known->meaning : "unknown";
		counter->info.gauge |= known != NULL && known->gauge;
	}
	if (info->scope != NULL && diagnosis_signal_find(counter->name, &signal) &&
	    signal.kind != OBSERVED_EVENT) {
		counter->signal = signal.name;
		counter->signal_kind = signal.kind;
	}
	return (int)counters->count++;
}

int
counters_declare(struct monitor *monitor, const struct counter_info *info)
{
	const char *prefix = info->prefix ?: "";
	int index;

	pthread_mutex_lock(&monitor->counters.lock);
	index = counters_find(monitor, prefix, info->name);
	if (index < 0)
		index = add_counter(monitor, prefix, info);
	pthread_mutex_unlock(&monitor->counters.lock);
	return index;
}

void
counters_init(struct monitor *monitor)
{
	for (unsigned int i = 0; i < COUNT_OWN; i++) {
		struct counter_info info = {
			.name = own_counts[i].name,
			.meaning = own_counts[i].meaning,
			.gauge = own_counts[i].gauge,
			.xstat = true,
		};
		unsigned int cause = i - COUNT_CAUSES, where = i - COUNT_DIAGNOSED_WHERE;
		char name[RECORD_NAME_SIZE];

		if (cause < FAULT_CAUSE_COUNT) {
			info.prefix = "qp_errors_";
			info.name = fault_cause_name(cause);
			info.meaning = cause != FAULT_CAUSE_FLUSHED
					       ? "Queue errors of this cause"
					       : "Work requests flushed from a queue that had "
						 "failed or was being closed";
		} else if (where < WHERE_COUNT) {
			snprintf(name, sizeof(name), "diagnosed_%s_errors",
				 diagnosis_where_name(where));
			info.name = name;
			info.meaning = "Active diagnoses on which this party must act";
			info.gauge = true;
		} else if (i >= COUNT_LOSSES) {
			info.name = diagnosis_stage_xstat(i - COUNT_LOSSES);
			info.meaning = diagnosis_stage_meaning(i - COUNT_LOSSES);
			info.scope = "one stage of the account of lost packets";
		}
		counters_declare(monitor, &info);
	}
}

void
counters_fix_xstats(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->counters.lock);
	monitor->counters.xstats_fixed = true;
	pthread_mutex_unlock(&monitor->counters.lock);
}

void
counters_add(struct monitor *monitor, int index, uint64_t amount)
{
	if (index >= 0)
		counter_add(&monitor->counters, index, amount);
}

uint64_t
counters_get(const struct monitor *monitor, int index)
{
	return index >= 0 ? counter_get(&monitor->counters, index) : 0;
}

/* Called with the lock. @rise is 0 for any record but that of a counter that has risen. */
static void
record_reading(struct monitor *monitor, unsigned int index, uint64_t rise, uint64_t now)
{
	struct counter *counter = &monitor->counters.list[index];
	struct record record = {
		.kind = rise != 0 ? RECORD_COUNTER : RECORD_READING,
		.counter.value = counter_get(&monitor->counters, index),
		.counter.delta = rise,
		.counter.window_ms =
			rise != 0 ? MIN(howmany(counter->window_ns, NS_PER_MS), UINT32_MAX) : 0,
		.counter.flags = (counter->info.gauge ? RECORD_READING_GAUGE : 0) |
				 (counter->unreadable ? RECORD_READING_UNREADABLE : 0),
	};

	memcpy(record.counter.name, counter->name, RECORD_NAME_SIZE);
	snprintf(record.counter.unit, sizeof(record.counter.unit), "%s", counter->info.unit ?: "");
	counter->recorded_ns = now;
	monitor_post(monitor, &record);
}

static void
set_unreadable(struct monitor *monitor, unsigned int index, uint64_t now)
{
	struct counter *counter = &monitor->counters.list[index];

	/* At a close the last values stand. */
	if (counter->unreadable || counter->read_ns == 0 || monitor->closed)
		return;
	counter->unreadable = true;
	counter->is_news = true;
	monitor->counters.have_news = true;
	record_reading(monitor, index, 0, now);
}

void
counters_withdraw(struct monitor *monitor, int index)
{
	if (index < 0)
		return;
	pthread_mutex_lock(&monitor->counters.lock);
	monitor->counters.list[index].absent = true;
	set_unreadable(monitor, index, now_ns());
	pthread_mutex_unlock(&monitor->counters.lock);
}

/* A 32-bit counter moves by far less than half its range between two readings. */
static bool
shows_reset(const struct monitor *monitor, const struct counter_reading *reading)
{
	const struct counter *counter = &monitor->counters.list[reading->index];

	if (counter->info.gauge || counter->may_fall || reading->raw >= counter->raw)
		return false;
	return !reading->wraps || counter->generation != monitor->device.generation ||
	       (uint32_t)(reading->raw - counter->raw) > INT32_MAX;
}

/* @fell says that a counter that was read with this one shows a reset. */
static uint64_t
rise_of(const struct monitor *monitor, const struct counter *counter, uint64_t raw, bool fell)
{
	if (counter->may_fall && raw < counter->raw)
		return 0;
	/* Across a reset of the device, a counter may already have passed its old value. */
	if (fell && (raw < counter->raw || counter->generation != monitor->device.generation))
		return raw;
	return raw >= counter->raw ? raw - counter->raw : (uint32_t)(raw - counter->raw);
}

static void
take_reading(struct monitor *monitor, const struct counter_reading *reading, uint64_t rise,
	     uint64_t now)
{
	struct counter *counter = &monitor->counters.list[reading->index];
	bool record = counter->read_ns == 0 || counter->unreadable ||
		      now - counter->recorded_ns > RECORD_BASELINE_NS;

	if (counter->info.gauge || counter->read_ns == 0) {
		record |= reading->raw != counter->raw;
		rise = 0;
		counter_set(&monitor->counters, reading->index, reading->raw);
	} else {
		counter_add(&monitor->counters, reading->index, rise);
		counter->rise = rise;
		counter->window_ns = now - counter->read_ns;
	}
	counter->raw = reading->raw;
	counter->generation = monitor->device.generation;
	counter->read_ns = now;
	counter->absent = false;
	counter->unreadable = false;
	counter->is_news = true;
	if (record || rise != 0)
		record_reading(monitor, reading->index, rise, now);
}

void
counters_update(struct monitor *monitor, const struct counter_reading *readings, unsigned int count,
		uint64_t period_ns, bool restarted)
{
	uint64_t now = now_ns(), period = period_ns ?: monitor->config.interval_ms * NS_PER_MS;
	bool fell = false;

	pthread_mutex_lock(&monitor->counters.lock);
	/* One fall that no wrap explains is a reset, and then it explains the other falls too. */
	for (unsigned int i = 0; i < count; i++)
		fell |= readings[i].index >= 0 && shows_reset(monitor, &readings[i]);
	for (unsigned int i = 0; i < count; i++) {
		uint64_t raw = readings[i].raw;
		struct counter *counter;

		if (readings[i].index < 0)
			continue;
		counter = &monitor->counters.list[readings[i].index];
		counter->stale_ns = period < SOURCE_NEVER / 8
					    ? now + STALE_PERIODS * period + NS_PER_SEC
					    : SOURCE_NEVER;
		take_reading(monitor, &readings[i],
			     restarted ? raw : rise_of(monitor, counter, raw, fell), now);
	}
	monitor->counters.have_news = true;
	pthread_mutex_unlock(&monitor->counters.lock);
	if (fell)
		post_notice(monitor, LOG_INFO,
			    "the device has reset some counters; ours go on from where they were");
}

static bool
is_stale(const struct monitor *monitor, const struct counter *counter, uint64_t now)
{
	return counter->read_ns != 0 && !counter->absent &&
	       (now > counter->stale_ns || monitor->forked || !device_is_present(monitor));
}

void
counters_tick(struct monitor *monitor, uint64_t now)
{
	pthread_mutex_lock(&monitor->counters.lock);
	for (unsigned int i = COUNT_OWN; i < monitor->counters.count; i++) {
		if (is_stale(monitor, &monitor->counters.list[i], now))
			set_unreadable(monitor, i, now);
	}
	pthread_mutex_unlock(&monitor->counters.lock);
}

unsigned int
monitor_counter_count(const struct monitor *monitor)
{
	return monitor->counters.count;
}

void
monitor_counter_describe(const struct monitor *monitor, unsigned int index,
			 struct monitor_counter *out)
{
	const struct counter *counter = &monitor->counters.list[index];
	uint64_t read_ns = counter->read_ns, now = now_ns();

	*out = (struct monitor_counter){
		.name = counter->name,
		.meaning = counter->info.meaning,
		.scope = counter->info.scope,
		.mlx4 = counter->mlx4,
		.unit = counter->info.unit,
		.gauge = counter->info.gauge,
		.xstat = counter->info.xstat,
		.stale = is_stale(monitor, counter, now),
		.absent = counter->absent,
		.group = counter->info.group,
		.age_ns = read_ns != 0 ? MAX(now - read_ns, 1) : 0,
		.rise = counter->rise,
		.window_ns = counter->window_ns,
	};
}

void
monitor_counter_values(const struct monitor *monitor, uint64_t values[MONITOR_MAX_COUNTERS])
{
	const struct counters *counters = &monitor->counters;
	unsigned int count = counters->count;
	uint64_t now = now_ns();

	for (unsigned int i = 0; i < MONITOR_MAX_COUNTERS; i++)
		values[i] = counter_get(counters, i);
	/* Summed from this copy, so that the total and the causes always agree. */
	for (unsigned int cause = 0; cause < FAULT_CAUSE_COUNT; cause++) {
		if (cause != FAULT_CAUSE_FLUSHED)
			values[COUNT_ERRORS] += values[COUNT_CAUSES + cause];
	}
	/* The reader judges these, since a thread that has stopped could not say so. */
	for (unsigned int i = COUNT_OWN; i < count; i++)
		values[COUNT_STALE] += is_stale(monitor, &counters->list[i], now);
	values[COUNT_RUNNING] = monitor_is_running(monitor);
	health_judge_gauges(monitor, values);
}
