/* SPDX-License-Identifier: BSD-3-Clause */

/* Every counter of a monitor: our own counts first, then the sources' readings. */

#ifndef MONITOR_COUNTERS_H
#define MONITOR_COUNTERS_H

#include "source.h"

struct counter {
	char name[RECORD_NAME_SIZE];
	struct counter_info info;
	const char *mlx4;
	bool may_fall; /* with no reset, so that only its rises count */
	_Atomic uint64_t read_ns; /* 0 for a count of our own */
	_Atomic uint64_t stale_ns; /* when it turns stale */
	_Atomic uint64_t rise;
	_Atomic uint64_t window_ns;
	atomic_bool absent;
	/* The rest are under the lock. */
	struct diagnosis_name signal;
	uint8_t signal_kind;
	bool is_news; /* to the engine */
	bool unreadable; /* as the journal and the engine have been told */
	uint64_t recorded_ns;
	uint64_t raw; /* as last read */
	unsigned int generation; /* of the device, at that time */
};

/* Each value has one writer. Readers take no lock. */
struct counters {
	_Atomic uint64_t values[MONITOR_MAX_COUNTERS];
	struct counter list[MONITOR_MAX_COUNTERS];
	_Atomic unsigned int count;
	pthread_mutex_t lock; /* for adding a counter, and for a whole set of readings */
	atomic_bool have_news;
	unsigned int xstats;
	bool xstats_fixed;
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

void counters_init(struct monitor *monitor);
/* The device has been opened once, so no later counter is an xstat. */
void counters_fix_xstats(struct monitor *monitor);
/* Event thread: records which readings have turned stale. */
void counters_tick(struct monitor *monitor, uint64_t now);

#endif /* MONITOR_COUNTERS_H */
