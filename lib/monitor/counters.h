/* SPDX-License-Identifier: BSD-3-Clause */

/* Every counter of a monitor: our own counts first, then those that the sources read. */

#ifndef MONITOR_COUNTERS_H
#define MONITOR_COUNTERS_H

#include <stdatomic.h>

#include "monitor.h"

enum count {
	COUNT_MESSAGES,
	COUNT_TRACE_GAPS,
	COUNT_UNKNOWN_STRINGS,
	COUNT_INCOMPLETE,
	COUNT_LOST,
	COUNT_OTHER_EVENTS,
	COUNT_RATE_DROPPED,
	COUNT_ERRORS,
	COUNT_CAUSES,
	COUNT_MERGED = COUNT_CAUSES + FAULT_CAUSE_COUNT,
	COUNT_ERRORS_DROPPED,
	COUNT_EVENTS,
	COUNT_EVENT_GAPS,
	COUNT_RECORDS_DROPPED,
	COUNT_STALE,
	COUNT_PRESENT,
	COUNT_MODEL,
	COUNT_OWN,
};

struct counter {
	char name[RECORD_NAME_SIZE];
	const char *meaning;
	const char *scope;
	const char *mlx4;
	bool gauge;
	_Atomic uint64_t read_ns; /* monotonic; 0 for what is not read from a device */
	uint64_t raw; /* as last read */
	unsigned int generation; /* of the device, at that time */
};

/* Each value has one writer. */
struct counters {
	_Atomic uint64_t values[MONITOR_MAX_COUNTERS];
	struct counter list[MONITOR_MAX_COUNTERS];
	_Atomic unsigned int count;
};

struct counter_reading {
	int index;
	bool wraps; /* at 32 bits */
	uint64_t raw;
};

static inline uint64_t
counter_get(const struct counters *counters, unsigned int index)
{
	return atomic_load_explicit(&counters->values[index], memory_order_relaxed);
}

static inline void
counter_set(struct counters *counters, unsigned int index, uint64_t value)
{
	atomic_store_explicit(&counters->values[index], value, memory_order_relaxed);
}

static inline void
counter_add(struct counters *counters, unsigned int index, uint64_t amount)
{
	counter_set(counters, index, counter_get(counters, index) + amount);
}

void counters_init(struct counters *counters);

/* Returns the index of @prefix and @name joined, or -1. */
int counters_find(const struct counters *counters, const char *prefix, const char *name);
/* The same, but until the probe has ended it adds a counter that is new. Command thread. */
int counters_declare(struct monitor *monitor, const char *prefix, const char *name,
		     const char *scope);
/* The same for a counter of our own making. */
int counters_declare_own(struct monitor *monitor, const char *name, const char *meaning,
			 bool gauge);
/* Takes readings that were made together, and extends them to 64 bits. Command thread. */
void counters_update(struct monitor *monitor, const struct counter_reading *readings,
		     unsigned int count);
void counters_count_stale(struct monitor *monitor);

#endif /* MONITOR_COUNTERS_H */
