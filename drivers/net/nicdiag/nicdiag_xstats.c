/* SPDX-License-Identifier: BSD-3-Clause */

/* A device's xstats. Nothing here takes a lock, so a signal or a fork can come at any moment. */

#include <rte_string_fns.h>

#include "nicdiag.h"

/* A secondary process takes the monitor to have stopped when its copy is this old. */
#define STALE_NS (5 * NS_PER_SEC)

void
nicdiag_xstats_declare(struct nicdiag_device *device)
{
	struct nicdiag_shared *shared = device->shared;
	unsigned int count = shared->xstats_count;
	unsigned int next = count == 0 ? 0 : shared->xstats[count - 1].counter + 1u;

	for (; next < monitor_counter_count(device->monitor) && count < MONITOR_MAX_XSTATS;
	     next++) {
		struct nicdiag_xstat *xstat = &shared->xstats[count];
		struct monitor_counter counter;

		monitor_counter_describe(device->monitor, next, &counter);
		if (!counter.xstat)
			continue;
		rte_strlcpy(xstat->name.name, counter.name, sizeof(xstat->name.name));
		xstat->counter = (uint16_t)next;
		xstat->gauge = counter.gauge;
		count++;
	}
	shared->xstats_count = count;
}

void
nicdiag_xstats_refresh(struct nicdiag_shared *shared, const struct monitor *monitor)
{
	unsigned int count = shared->xstats_count;
	uint64_t values[MONITOR_MAX_COUNTERS];

	monitor_counter_values(monitor, values);
	for (unsigned int i = 0; i < count; i++)
		atomic_store_explicit(&shared->xstats[i].value, values[shared->xstats[i].counter],
				      memory_order_relaxed);
	shared->refreshed_ns = util_clock_ns(CLOCK_MONOTONIC);
}

static void
read_copy(const struct nicdiag_shared *shared, uint64_t *values, unsigned int count)
{
	bool stale = shared->refreshed_ns + STALE_NS < util_clock_ns(CLOCK_MONOTONIC);

	for (unsigned int i = 0; i < count; i++) {
		const char *name = shared->xstats[i].name.name;

		values[i] = shared->xstats[i].value;
		if (stale && strcmp(name, "fw_health_ok") == 0)
			values[i] = 0;
		if (stale && strcmp(name, "counters_stale") == 0)
			values[i] = count;
	}
}

static void
read_totals(const struct nicdiag_device *device, uint64_t *values, unsigned int count)
{
	uint64_t counters[MONITOR_MAX_COUNTERS];

	if (device->monitor == NULL) {
		read_copy(device->shared, values, count);
		return;
	}
	monitor_counter_values(device->monitor, counters);
	for (unsigned int i = 0; i < count; i++)
		values[i] = counters[device->shared->xstats[i].counter];
}

void
nicdiag_xstats_get(const struct nicdiag_device *device, uint64_t *values, unsigned int count)
{
	read_totals(device, values, count);
	for (unsigned int i = 0; i < count; i++) {
		uint64_t at_reset = device->shared->xstats[i].at_reset;

		/* The total may have been read before another thread's or process's reset. */
		values[i] = values[i] > at_reset ? values[i] - at_reset : 0;
	}
}

/* Only our view starts again: the device's counters, and gauges, are left alone. */
void
nicdiag_xstats_reset(struct nicdiag_device *device)
{
	unsigned int count = device->shared->xstats_count;
	uint64_t values[MONITOR_MAX_XSTATS];

	read_totals(device, values, count);
	for (unsigned int i = 0; i < count; i++) {
		if (!device->shared->xstats[i].gauge)
			device->shared->xstats[i].at_reset = values[i];
	}
}
