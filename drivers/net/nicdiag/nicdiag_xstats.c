/* SPDX-License-Identifier: BSD-3-Clause */

/* The monitor's first counters as xstats, kept where a secondary process can read them. */

#include <rte_string_fns.h>

#include "nicdiag.h"

void
nicdiag_xstats_declare(struct nicdiag *device)
{
	struct nicdiag_shared *shared = device->shared;
	unsigned int count =
		RTE_MIN(monitor_counter_count(device->monitor), (unsigned int)NICDIAG_MAX_XSTATS);

	for (unsigned int i = 0; i < count; i++) {
		struct monitor_counter counter;

		monitor_counter_describe(device->monitor, i, &counter);
		rte_strlcpy(shared->xstats[i].name.name, counter.name, RTE_ETH_XSTATS_NAME_SIZE);
		shared->xstats[i].gauge = counter.gauge;
	}
	shared->xstats_count = count;
}

void
nicdiag_xstats_refresh(struct nicdiag_shared *shared, const struct monitor *monitor)
{
	uint64_t values[MONITOR_MAX_COUNTERS];

	monitor_counter_values(monitor, values);
	for (unsigned int i = 0; i < NICDIAG_MAX_XSTATS; i++)
		atomic_store_explicit(&shared->xstats[i].value, values[i], memory_order_relaxed);
}

static void
read_values(const struct nicdiag *device, uint64_t values[MONITOR_MAX_COUNTERS])
{
	if (device->monitor != NULL) {
		monitor_counter_values(device->monitor, values);
		return;
	}
	for (unsigned int i = 0; i < NICDIAG_MAX_XSTATS; i++)
		values[i] = device->shared->xstats[i].value;
}

void
nicdiag_xstats_get(struct nicdiag *device, struct rte_eth_xstat *xstats, uint64_t first_id)
{
	uint64_t values[MONITOR_MAX_COUNTERS];

	read_values(device, values);
	for (unsigned int i = 0; i < device->shared->xstats_count; i++) {
		uint64_t at_reset = device->shared->xstats[i].at_reset;

		xstats[i].id = first_id + i;
		/* A secondary's copy can be older than the primary's reset. */
		xstats[i].value = values[i] > at_reset ? values[i] - at_reset : 0;
	}
}

/* Only our view starts again: the device's counters, and gauges, are left alone. */
void
nicdiag_xstats_reset(struct nicdiag *device)
{
	uint64_t values[MONITOR_MAX_COUNTERS];

	read_values(device, values);
	for (unsigned int i = 0; i < device->shared->xstats_count; i++) {
		if (!device->shared->xstats[i].gauge)
			device->shared->xstats[i].at_reset = values[i];
	}
}
