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
	_Atomic uint64_t read_ns; /* monotonic, as are the other times below */
	uint64_t opened_ns;
	uint64_t ticked_ns;
	uint64_t awake_ns; /* since when the process has run without being stopped */
	uint64_t next_auto_dump_ns;
	_Atomic uint64_t answered_ns; /* when the firmware last answered a command */
	uint64_t probed_ns;
	_Atomic unsigned int failures; /* of our probe, since then */
	bool removed;
	uint8_t trouble; /* the verdict that commands and the reading's age alone would give */
	_Atomic int ok_index; /* of the counters; positive where there is one */
	_Atomic int syndrome_index;
	_Atomic int faults_index;
};

/* The next four are for the command thread. */
void health_device_opening(struct monitor *monitor);
void health_set_removed(struct monitor *monitor, bool removed);
/* The device is no longer ours to judge. */
void health_forget(struct monitor *monitor);
/* Sends a command, unless a source has had an answer lately. Call it several times a second. */
void health_probe(struct monitor *monitor, uint64_t now);
/* Event thread, about ten times a second. */
void health_tick(struct monitor *monitor, uint64_t now);
/* Poll step, for each health record. */
void health_set_gauges(struct monitor *monitor, const struct fault_health *health);
/* Judges the gauges' age in a copy of the counters. It takes no lock. */
void health_judge_gauges(const struct monitor *monitor, uint64_t *values);
void health_fields(struct monitor *monitor, struct util_fields *fields);

#endif /* MONITOR_HEALTH_H */
