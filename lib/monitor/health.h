/* SPDX-License-Identifier: BSD-3-Clause */

/* What the rest of the monitor calls in health.c. Sources use sources/sources.h. */

#ifndef MONITOR_HEALTH_H
#define MONITOR_HEALTH_H

#include "source.h"

struct health_state {
	struct fault_health seen;
	struct fault_health current;
	struct util_error missing;
	uint64_t time_ns;
	_Atomic uint64_t read_ns; /* monotonic */
	uint64_t next_auto_dump_ns;
	bool removed;
	bool unresponsive;
	_Atomic int ok_index; /* of the gauges; positive where there is one */
	_Atomic int syndrome_index;
};

void health_set_removed(struct monitor *monitor, bool removed);
/* Event thread, about ten times a second. */
void health_tick(struct monitor *monitor, uint64_t now);
/* Poll step, for each health record. */
void health_set_gauges(struct monitor *monitor, const struct fault_health *health);
/* Judges the gauges' age in a copy of the counters. It takes no lock. */
void health_judge_gauges(const struct monitor *monitor, uint64_t *values);
void health_fields(struct monitor *monitor, struct util_fields *fields);

#endif /* MONITOR_HEALTH_H */
