/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes one verdict of all that is known of the firmware's health, and records each change. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core.h"

/* Health is read at least every two seconds, whatever the interval. */
#define MAX_AGE_NS (5 * NS_PER_SEC)
#define UNRESPONSIVE_NS (3 * NS_PER_SEC)
/* A little over the default interval, so that the counters' own commands usually do. */
#define SILENCE_NS (1100 * NS_PER_MS)
#define PROBE_NS (900 * NS_PER_MS)
#define FAILING_PROBES 3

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
	info.name = "fw_health_errors";
	info.meaning = "Faults of the firmware's health, including those that have passed";
	info.gauge = false;
	monitor->health.faults_index = counters_declare(monitor, &info);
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

/* An unbind is no fault of the firmware's, and neither is a reading that is missing. */
static bool
is_fault(enum fault_verdict verdict)
{
	return verdict != FAULT_HEALTH_OK && verdict != FAULT_HEALTH_UNKNOWN &&
	       verdict != FAULT_HEALTH_STALE && verdict != FAULT_HEALTH_REMOVED;
}

static enum fault_verdict
judge(const struct health_state *state)
{
	enum fault_verdict verdict = fault_health_judge(&state->seen);
	/* After a return, what was read before the removal no longer counts. */
	bool returning = state->read_ns != 0 && state->read_ns < state->opened_ns &&
			 state->trouble <= FAULT_HEALTH_OK;

	/* Linux removes the RDMA device to recover from a fatal fault, and may then fail. */
	if (state->removed || returning)
		return state->seen.fatal_in_error ? verdict : FAULT_HEALTH_REMOVED;
	return is_fault(verdict) || state->trouble <= FAULT_HEALTH_OK ? verdict : state->trouble;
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

/* A fault that changes its verdict is still one fault. */
static bool
begins_fault(const struct health_state *state, const struct fault_health *after)
{
	const struct fault_health *before = &state->current;

	if (is_fault(before->verdict))
		return false;
	/* A recovery can begin and succeed between two readings. */
	return is_fault(after->verdict) ||
	       ((before->present & FAULT_HEALTH_HAS_FATAL_REPORTER) != 0 &&
		after->fatal_errors > before->fatal_errors);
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
	if (state->faults_index > 0 && begins_fault(state, &record.health))
		counters_add(monitor, state->faults_index, 1);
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
	if (state->trouble == FAULT_HEALTH_STALE)
		state->trouble = FAULT_HEALTH_OK;
	state->read_ns = now_ns();
	state->time_ns = util_clock_ns(CLOCK_REALTIME);
	snprintf(state->missing.text, sizeof(state->missing.text), "%s",
		 missing != NULL ? missing : "");
	reconsider(monitor);
	pthread_mutex_unlock(&monitor->status_lock);
}

void
health_device_opening(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->status_lock);
	monitor->health.opened_ns = now_ns();
	monitor->health.failures = 0;
	pthread_mutex_unlock(&monitor->status_lock);
}

void
health_set_removed(struct monitor *monitor, bool removed)
{
	pthread_mutex_lock(&monitor->status_lock);
	monitor->health.removed = removed;
	monitor->health.failures = 0;
	monitor->health.trouble = FAULT_HEALTH_OK;
	reconsider(monitor);
	pthread_mutex_unlock(&monitor->status_lock);
}

bool
health_is_removed(struct monitor *monitor)
{
	bool removed;

	pthread_mutex_lock(&monitor->status_lock);
	removed = monitor->health.removed;
	pthread_mutex_unlock(&monitor->status_lock);
	return removed;
}

void
health_forget(struct monitor *monitor)
{
	struct health_state *state = &monitor->health;

	pthread_mutex_lock(&monitor->status_lock);
	state->seen = (struct fault_health){0};
	state->read_ns = state->time_ns = 0;
	state->missing.text[0] = '\0';
	/* Only the end of a fault is worth a record. */
	if (state->current.verdict == FAULT_HEALTH_OK)
		state->current = state->seen;
	pthread_mutex_unlock(&monitor->status_lock);
	health_set_removed(monitor, false);
}

void
health_note_answer(struct monitor *monitor)
{
	monitor->health.answered_ns = now_ns();
	monitor->health.failures = 0;
}

uint64_t
health_answered_ns(const struct monitor *monitor)
{
	return monitor->health.answered_ns;
}

/* Healthy firmware answers both kinds, whatever it refuses this function otherwise. */
static int
send_probe(struct monitor *monitor)
{
	uint8_t caps[PRM_CAP_BYTES];
	struct util_error ignored;
	int ret;

	if (monitor->device.devx != NULL)
		return devx_query_caps(monitor->device.devx, PRM_CAP_PAGE_GENERAL, caps, &ignored);
	command_wait_begin(monitor, "a query of the port");
	ret = host_device_probe(&monitor->device.host);
	command_wait_end(monitor);
	return ret;
}

void
health_probe(struct monitor *monitor, uint64_t now)
{
	struct health_state *state = &monitor->health;
	int ret;

	if (monitor->device.vendor != FAULT_VENDOR_MLX5 || now < state->answered_ns + SILENCE_NS ||
	    now < state->probed_ns + PROBE_NS)
		return;
	state->probed_ns = now;
	ret = send_probe(monitor);
	if (ret == 0)
		health_note_answer(monitor);
	else if (ret != -ENODEV && ret != -ENOENT && ret != -EACCES && ret != -EMFILE)
		state->failures++;
}

void
health_tick(struct monitor *monitor, uint64_t now)
{
	struct health_state *state = &monitor->health;
	uint64_t waited = command_wait_ns(monitor, NULL);
	enum fault_verdict trouble = FAULT_HEALTH_OK;

	pthread_mutex_lock(&monitor->status_lock);
	/* Time in which a debugger or a signal had stopped the whole process does not count. */
	if (now - state->ticked_ns > STUCK_NS)
		state->awake_ns = now;
	state->ticked_ns = now;
	if (MIN(waited, now - state->awake_ns) > UNRESPONSIVE_NS)
		trouble = FAULT_HEALTH_UNRESPONSIVE;
	else if (state->failures >= FAILING_PROBES)
		trouble = FAULT_HEALTH_FAILING;
	else if (state->read_ns != 0 && device_is_present(monitor) &&
		 MAX(state->read_ns, MAX(state->opened_ns, state->awake_ns)) + MAX_AGE_NS < now)
		trouble = FAULT_HEALTH_STALE;
	if (trouble != state->trouble) {
		state->trouble = trouble;
		reconsider(monitor);
	}
	pthread_mutex_unlock(&monitor->status_lock);
}

void
health_fields(struct monitor *monitor, struct util_fields *fields)
{
	const struct health_state *state = &monitor->health;
	char summary[RECORD_LINE_SIZE];
	struct fault_health health;

	pthread_mutex_lock(&monitor->status_lock);
	health = state->current;
	/* Threads that have stopped could not have said so themselves. */
	if (health.verdict == FAULT_HEALTH_OK && state->read_ns + MAX_AGE_NS < now_ns())
		health.verdict = FAULT_HEALTH_STALE;
	fault_health_fields(&health, fields);
	fault_health_describe(&health, summary, sizeof(summary));
	fields->text(fields, "summary", summary);
	if (state->time_ns != 0) {
		fields->number(fields, "time_ns", state->time_ns);
		fields->number(fields, "age_ms", (now_ns() - state->read_ns) / NS_PER_MS);
	}
	if (state->missing.text[0] != '\0')
		fields->text(fields, "missing", state->missing.text);
	else if (state->time_ns == 0)
		fields->text(fields, "missing",
			     device_is_present(monitor)
				     ? "this device offers no way to read its health"
				     : "there is no device");
	pthread_mutex_unlock(&monitor->status_lock);
}
