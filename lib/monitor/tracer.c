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
	return monitor->kernel_drives ? MONITOR_TRACE_KERNEL : MONITOR_TRACE_OWN;
}

void
tracer_enter(struct monitor *monitor, enum record_tracer_state state, const char *format, ...)
{
	struct record record = {.kind = RECORD_TRACER, .tracer.to = state};
	char reason[sizeof(monitor->tracer_reason.text)];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);

	pthread_mutex_lock(&monitor->status_lock);
	record.tracer.from = (uint8_t)monitor->tracer_state;
	util_fail(&monitor->tracer_reason, 0, "%s", reason);
	snprintf(record.tracer.reason, sizeof(record.tracer.reason), "%s",
		 monitor->tracer_reason.text);
	monitor->tracer_state = state;
	if (record.tracer.from != state)
		monitor_post(monitor, &record);
	pthread_mutex_unlock(&monitor->status_lock);
}

int
monitor_trigger_dump(struct monitor *monitor, struct journal_cursor *cursor,
		     struct util_error *error)
{
	const struct journal *journal;

	if (monitor->tracer_state != RECORD_TRACER_OWNER && devlink_check_dump(monitor, error) < 0)
		return util_fail(error, EOPNOTSUPP, "cannot dump: the tracer's state is %s, and %s",
				 record_tracer_name(monitor->tracer_state), error->text);
	journal = monitor_journal_enter(monitor);
	if (journal == NULL)
		return util_fail(error, ENODEV, "the device is being removed");
	journal_end(journal, cursor);
	monitor_journal_leave(monitor);
	monitor->dump_wanted = true;
	return 0;
}
