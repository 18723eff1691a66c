/* SPDX-License-Identifier: BSD-3-Clause */

/* What the rest of the monitor calls in tracer.c. Sources use sources/sources.h. */

#ifndef MONITOR_TRACER_H
#define MONITOR_TRACER_H

#include "source.h"

struct tracer_state {
	_Atomic unsigned int state; /* enum record_tracer_state */
	struct util_error reason;
	/* The mask and the level that the arguments, and then `set`, have asked for. */
	struct trace_filter filter;
	struct dump_state {
		uint64_t requested; /* each request has the next number */
		uint64_t taken;
		uint64_t finished;
		uint64_t requested_ns;
		uint64_t sent_ns; /* not 0 while its lines are awaited */
		uint64_t last_line_ns;
		struct journal_cursor start;
		struct journal_cursor end;
		struct util_error refusal; /* of the last one finished, or empty */
	} dump;
};

/* Event thread, about ten times a second. */
void tracer_tick(struct monitor *monitor, uint64_t now);
/* Its part of /nicdiag/info. */
void tracer_fields(struct monitor *monitor, struct util_fields *fields);
/* Asks for a dump, and replies at once with its number. */
int tracer_trigger_dump(struct monitor *monitor, struct util_fields *reply,
			struct util_error *error);
/* The reply of /nicdiag/dump. */
void tracer_dump_fields(struct monitor *monitor, struct util_fields *reply);
/* Applies the trace settings that @settings gives. It waits two seconds at most. */
int tracer_set(struct monitor *monitor, const struct monitor_config *settings,
	       struct util_error *error);

#endif /* MONITOR_TRACER_H */
