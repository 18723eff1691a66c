/* SPDX-License-Identifier: BSD-3-Clause */

/* The state of the firmware tracer, whichever source drives it, and requests for a dump. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core.h"

/* Nothing marks a dump's last line, so it has ended when no more come. */
#define DUMP_QUIET_NS (500 * NS_PER_MS)
#define DUMP_LINES_NS (5 * NS_PER_SEC)
#define DUMP_PATIENCE_NS (15 * NS_PER_SEC)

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

static void
send_cursor(struct util_fields *reply, const char *name, const struct journal_cursor *cursor)
{
	char text[JOURNAL_CURSOR_SIZE];

	journal_cursor_format(cursor, text);
	reply->text(reply, name, text);
}

int
tracer_trigger_dump(struct monitor *monitor, struct util_fields *reply, struct util_error *error)
{
	struct dump_state *dump = &monitor->tracer.dump;
	struct journal_cursor cursor;

	if (monitor->closed)
		return util_fail(error, ENODEV, "the device is being removed");
	if (monitor->tracer.state != RECORD_TRACER_OWNER && devlink_check_dump(monitor, error) < 0)
		return util_fail(error, EOPNOTSUPP, "cannot dump: the tracer's state is %s, and %s",
				 record_tracer_name(monitor->tracer.state), error->text);
	journal_end(monitor->journal, &cursor);
	send_cursor(reply, "cursor", &cursor);
	pthread_mutex_lock(&monitor->status_lock);
	if (dump->requested == dump->finished)
		dump->requested_ns = now_ns();
	reply->number(reply, "dump", ++dump->requested);
	source_request(monitor, SOURCE_DUMP_WANTED);
	pthread_mutex_unlock(&monitor->status_lock);
	return 0;
}

bool
tracer_take_dump(struct monitor *monitor)
{
	struct dump_state *dump = &monitor->tracer.dump;
	bool wanted;

	pthread_mutex_lock(&monitor->status_lock);
	wanted = source_request_take(monitor, SOURCE_DUMP_WANTED);
	if (wanted) {
		journal_expect_dump(monitor->journal);
		/* One that follows closely on another ends with it. */
		if (dump->sent_ns == 0)
			journal_end(monitor->journal, &dump->start);
		dump->end = dump->start;
		dump->taken = dump->requested;
		dump->sent_ns = dump->last_line_ns = 0;
	}
	pthread_mutex_unlock(&monitor->status_lock);
	return wanted;
}

/* Called with status_lock. */
static void
finish_dump(struct monitor *monitor, const char *refusal)
{
	struct dump_state *dump = &monitor->tracer.dump;

	dump->finished = dump->taken;
	dump->requested_ns = now_ns();
	dump->sent_ns = 0;
	util_fail(&dump->refusal, 0, "%s", refusal ?: "");
	if (refusal != NULL)
		post_notice(monitor, LOG_WARNING, "the dump failed: %s", refusal);
}

void
tracer_dump_finished(struct monitor *monitor, const char *refusal)
{
	pthread_mutex_lock(&monitor->status_lock);
	if (refusal != NULL)
		finish_dump(monitor, refusal);
	else
		monitor->tracer.dump.sent_ns = now_ns();
	pthread_mutex_unlock(&monitor->status_lock);
}

static void
await_lines(struct monitor *monitor, uint64_t now)
{
	struct dump_state *dump = &monitor->tracer.dump;
	struct journal_loss loss = {0};
	struct record record;

	if (journal_next(monitor->journal, &dump->end, JOURNAL_LANE(JOURNAL_TRACES), &record,
			 &loss))
		dump->last_line_ns = now;
	journal_end(monitor->journal, &dump->end);
	if (dump->last_line_ns != 0 && now > dump->last_line_ns + DUMP_QUIET_NS)
		finish_dump(monitor, NULL);
	else if (now > dump->sent_ns + DUMP_LINES_NS)
		finish_dump(monitor,
			    dump->last_line_ns != 0
				    ? NULL
				    : "the firmware took the request, but no line has come");
}

void
tracer_tick(struct monitor *monitor, uint64_t now)
{
	struct dump_state *dump = &monitor->tracer.dump;

	pthread_mutex_lock(&monitor->status_lock);
	if (dump->sent_ns != 0) {
		await_lines(monitor, now);
	} else if (dump->requested > dump->finished &&
		   now > dump->requested_ns + DUMP_PATIENCE_NS) {
		dump->taken = dump->requested;
		finish_dump(monitor,
			    "the firmware does not answer; if it does, the lines will be in "
			    "the journal");
	}
	pthread_mutex_unlock(&monitor->status_lock);
}

void
tracer_dump_fields(struct monitor *monitor, struct util_fields *reply)
{
	const struct dump_state *dump = &monitor->tracer.dump;

	pthread_mutex_lock(&monitor->status_lock);
	reply->number(reply, "requested", dump->requested);
	reply->number(reply, "finished", dump->finished);
	if (dump->refusal.text[0] != '\0') {
		reply->text(reply, "refusal", dump->refusal.text);
	} else if (dump->finished != 0 && dump->finished == dump->taken) {
		send_cursor(reply, "cursor", &dump->start);
		send_cursor(reply, "end", &dump->end);
	}
	pthread_mutex_unlock(&monitor->status_lock);
}
