/* SPDX-License-Identifier: BSD-3-Clause */

/* The state of the firmware tracer, whichever source drives it, and requests for a dump. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core.h"

enum monitor_trace
tracer_choice(const struct monitor *monitor)
{
	if (monitor->config.trace != MONITOR_TRACE_AUTO)
		return monitor->config.trace;
	return monitor->device.kernel_drives ? MONITOR_TRACE_KERNEL : MONITOR_TRACE_OWN;
}

void
tracer_enter(struct monitor *monitor, enum record_tracer_state state, const char *format, ...)
{
	struct record record = {.kind = RECORD_TRACER, .tracer.to = state};
	char reason[sizeof(monitor->tracer.reason.text)];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);

	pthread_mutex_lock(&monitor->status_lock);
	record.tracer.from = (uint8_t)monitor->tracer.state;
	util_fail(&monitor->tracer.reason, 0, "%s", reason);
	snprintf(record.tracer.reason, sizeof(record.tracer.reason), "%s",
		 monitor->tracer.reason.text);
	monitor->tracer.state = state;
	if (record.tracer.from != state)
		monitor_post(monitor, &record);
	pthread_mutex_unlock(&monitor->status_lock);
}

enum record_tracer_state
tracer_state(const struct monitor *monitor)
{
	return monitor->tracer.state;
}

struct trace_filter
tracer_filter(struct monitor *monitor)
{
	struct trace_filter filter;

	pthread_mutex_lock(&monitor->status_lock);
	filter = monitor->tracer.filter;
	pthread_mutex_unlock(&monitor->status_lock);
	return filter;
}

static void
set_filter(struct monitor *monitor, struct trace_filter filter)
{
	pthread_mutex_lock(&monitor->status_lock);
	monitor->tracer.filter = filter;
	pthread_mutex_unlock(&monitor->status_lock);
}

int
tracer_set(struct monitor *monitor, const struct monitor_config *settings, struct util_error *error)
{
	bool mask = monitor_config_given(settings, "trace_mask");
	bool level = monitor_config_given(settings, "trace_level");
	struct trace_filter before = tracer_filter(monitor);
	int ret = 0;

	if (mask || level) {
		set_filter(monitor, (struct trace_filter){
					    mask || before.has_mask,
					    level || before.has_level,
					    mask ? settings->trace_mask : before.mask,
					    level ? (uint8_t)settings->trace_level : before.level,
				    });
		ret = command_call(monitor, trace_mask_apply, monitor, STUCK_NS, error);
	}
	if (ret < 0)
		set_filter(monitor, before);
	else if (monitor_config_given(settings, "trace_rate"))
		monitor->poll.rate.limit = settings->trace_rate;
	return ret;
}

void
tracer_fields(struct monitor *monitor, struct util_fields *fields)
{
	static const char *const levels[] = {"debug", "info", "warning", "error"};
	const struct tracer_state *tracer = &monitor->tracer;

	pthread_mutex_lock(&monitor->status_lock);
	fields->text(fields, "tracer", record_tracer_name(tracer->state));
	if (tracer->reason.text[0] != '\0')
		fields->text(fields, "tracer_reason", tracer->reason.text);
	if (tracer->filter.has_mask)
		fields->number(fields, "trace_mask", tracer->filter.mask);
	if (tracer->filter.has_level)
		fields->text(fields, "trace_level", levels[tracer->filter.level]);
	fields->number(fields, "trace_rate", monitor->poll.rate.limit);
	pthread_mutex_unlock(&monitor->status_lock);
}

int
tracer_trigger_dump(struct monitor *monitor, struct util_fields *reply, struct util_error *error)
{
	char text[JOURNAL_CURSOR_SIZE];
	const struct journal *journal;
	struct journal_cursor cursor;

	if (monitor->tracer.state != RECORD_TRACER_OWNER && devlink_check_dump(monitor, error) < 0)
		return util_fail(error, EOPNOTSUPP, "cannot dump: the tracer's state is %s, and %s",
				 record_tracer_name(monitor->tracer.state), error->text);
	journal = monitor_journal_enter(monitor);
	if (journal == NULL)
		return util_fail(error, ENODEV, "the device is being removed");
	journal_end(journal, &cursor);
	monitor_journal_leave(monitor);
	journal_cursor_format(&cursor, text);
	reply->text(reply, "cursor", text);
	pthread_mutex_lock(&monitor->status_lock);
	reply->number(reply, "dump", ++monitor->tracer.dumps_requested);
	pthread_mutex_unlock(&monitor->status_lock);
	source_request(monitor, SOURCE_DUMP_WANTED);
	return 0;
}

void
tracer_dump_finished(struct monitor *monitor, const char *refusal)
{
	pthread_mutex_lock(&monitor->status_lock);
	monitor->tracer.dumps_finished = monitor->tracer.dumps_requested;
	util_fail(&monitor->tracer.dump_refusal, 0, "%s", refusal ?: "");
	pthread_mutex_unlock(&monitor->status_lock);
	if (refusal != NULL)
		post_notice(monitor, LOG_WARNING, "the dump failed: %s", refusal);
}

void
tracer_dump_fields(struct monitor *monitor, struct util_fields *reply)
{
	pthread_mutex_lock(&monitor->status_lock);
	reply->number(reply, "requested", monitor->tracer.dumps_requested);
	reply->number(reply, "finished", monitor->tracer.dumps_finished);
	if (monitor->tracer.dump_refusal.text[0] != '\0')
		reply->text(reply, "refusal", monitor->tracer.dump_refusal.text);
	pthread_mutex_unlock(&monitor->status_lock);
}

void
tracer_tick(struct monitor *monitor UTIL_UNUSED, uint64_t now UTIL_UNUSED)
{
}
