/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes one verdict of all that is known of the firmware's health, and records each change. */

#include <stdio.h>
#include <string.h>

#include "core.h"

/* Health is read at least every two seconds, whatever the interval. */
#define MAX_AGE_NS (5 * NS_PER_SEC)

void
health_declare(struct monitor *monitor, bool syndrome)
{
	struct counter_info info = {
		.name = "fw_health_ok",
		.meaning = "1 while nothing shows that the firmware is sick",
		.gauge = true,
		.xstat = true,
	};

	monitor->health.ok_index = counters_declare(monitor, &info);
	info.name = "fw_health_syndrome";
	info.meaning = "The firmware's health syndrome; 0 is none";
	if (syndrome)
		monitor->health.syndrome_index = counters_declare(monitor, &info);
}

void
health_judge_gauges(const struct monitor *monitor, uint64_t *values)
{
	if (monitor->health.ok_index > 0 &&
	    (!monitor_is_running(monitor) || !device_is_present(monitor) ||
	     monitor->health.read_ns + MAX_AGE_NS < now_ns()))
		values[monitor->health.ok_index] = 0;
}

/* What a device that is gone reads as is no syndrome. */
static bool
shows_syndrome(const struct fault_health *health)
{
	return (health->present & (FAULT_HEALTH_HAS_SYNDROME | FAULT_HEALTH_HAS_BUFFER)) != 0 &&
	       fault_health_judge(health) != FAULT_HEALTH_ALL_ONES;
}

void
health_set_gauges(struct monitor *monitor, const struct fault_health *health)
{
	if (monitor->health.ok_index > 0)
		counter_set(&monitor->counters, monitor->health.ok_index,
			    health->verdict == FAULT_HEALTH_OK);
	if (monitor->health.syndrome_index > 0 && shows_syndrome(health))
		counter_set(&monitor->counters, monitor->health.syndrome_index,
			    fault_health_syndrome(health));
}

static enum fault_verdict
judge(const struct health_state *state)
{
	enum fault_verdict verdict = fault_health_judge(&state->seen);

	if (state->removed)
		return FAULT_HEALTH_REMOVED;
	if (state->unresponsive && (verdict == FAULT_HEALTH_OK || verdict == FAULT_HEALTH_UNKNOWN))
		return FAULT_HEALTH_UNRESPONSIVE;
	return verdict;
}

static bool
is_news(const struct fault_health *before, const struct fault_health *after)
{
	if (before->verdict != after->verdict || before->fw_errors != after->fw_errors ||
	    before->fatal_errors != after->fatal_errors)
		return true;
	return after->verdict != FAULT_HEALTH_OK &&
	       memcmp(before->buffer, after->buffer, sizeof(after->buffer)) != 0;
}

static void
dump_automatically(struct monitor *monitor)
{
	struct health_state *state = &monitor->health;
	uint64_t now = now_ns();

	if (monitor->config.auto_dump == 0)
		return;
	if (now < state->next_auto_dump_ns) {
		post_notice(monitor, LOG_INFO, "no automatic dump: the last was under %u s ago",
			    monitor->config.auto_dump);
		return;
	}
	state->next_auto_dump_ns = now + monitor->config.auto_dump * NS_PER_SEC;
	source_request(monitor, SOURCE_DUMP_WANTED);
}

/* Called with status_lock, which keeps the records in order. */
static void
reconsider(struct monitor *monitor)
{
	struct health_state *state = &monitor->health;
	struct record record = {.kind = RECORD_HEALTH, .flags = RECORD_APPROXIMATE};
	uint8_t syndrome = fault_health_syndrome(&state->seen);

	record.health = state->seen;
	record.health.verdict = judge(state);
	if (is_news(&state->current, &record.health))
		monitor_post(monitor, &record);
	if (syndrome != 0 && syndrome != fault_health_syndrome(&state->current) &&
	    shows_syndrome(&state->seen))
		dump_automatically(monitor);
	state->current = record.health;
}

void
health_observe(struct monitor *monitor, const struct fault_health *health, const char *missing)
{
	struct health_state *state = &monitor->health;

	pthread_mutex_lock(&monitor->status_lock);
	state->seen = *health;
	state->read_ns = now_ns();
	state->time_ns = util_clock_ns(CLOCK_REALTIME);
	snprintf(state->missing.text, sizeof(state->missing.text), "%s",
		 missing != NULL ? missing : "");
	reconsider(monitor);
	pthread_mutex_unlock(&monitor->status_lock);
}

static void
set_condition(struct monitor *monitor, bool *condition, bool value)
{
	pthread_mutex_lock(&monitor->status_lock);
	if (*condition != value) {
		*condition = value;
		reconsider(monitor);
	}
	pthread_mutex_unlock(&monitor->status_lock);
}

void
health_set_removed(struct monitor *monitor, bool removed)
{
	set_condition(monitor, &monitor->health.removed, removed);
}

void
health_tick(struct monitor *monitor, uint64_t now UTIL_UNUSED)
{
	set_condition(monitor, &monitor->health.unresponsive,
		      command_wait_ns(monitor, NULL) > STUCK_NS + NS_PER_SEC);
}

void
health_fields(struct monitor *monitor, struct util_fields *fields)
{
	const struct health_state *state = &monitor->health;
	char summary[RECORD_LINE_SIZE];

	pthread_mutex_lock(&monitor->status_lock);
	fault_health_fields(&state->current, fields);
	fault_health_describe(&state->current, summary, sizeof(summary));
	fields->text(fields, "summary", summary);
	if (state->time_ns != 0)
		fields->number(fields, "time_ns", state->time_ns);
	if (state->missing.text[0] != '\0')
		fields->text(fields, "missing", state->missing.text);
	else if (state->time_ns == 0)
		fields->text(fields, "missing", "this device offers no way to read its health");
	pthread_mutex_unlock(&monitor->status_lock);
}
