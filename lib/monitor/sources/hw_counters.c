/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's hw_counters, of the port and of the device. */

#include <stdio.h>
#include <string.h>

#include "source.h"

#define MAX_FILES (MONITOR_MAX_COUNTERS - COUNT_OWN)

struct hw_counters {
	struct source source;
	struct host_counters files;
	/* Of each file's counter, or -1: one that could not be read at probe stays absent. */
	int indexes[MAX_FILES];
};

static const char *
scope_of(const struct monitor *monitor, const struct host_counter *file)
{
	if (!file->per_port)
		return "all ports of the device, for all processes";
	if (device_of(monitor)->vendor != FAULT_VENDOR_MLX5)
		return "this port, for all processes";
	/* The congestion counters are the port's; the rest are one Q counter set. */
	if (strncmp(file->name, "np_", 3) == 0 || strncmp(file->name, "rp_", 3) == 0)
		return "all RoCE traffic on this port";
	return "verbs and kernel RDMA queues on this port, of all processes; not DPDK's or DevX "
	       "queues";
}

static void
read_files(struct hw_counters *state)
{
	struct monitor *monitor = state->source.monitor;

	command_wait_begin(monitor, "a query by the kernel");
	host_counters_read(&state->files);
	command_wait_end(monitor);
}

static void
update(struct hw_counters *state)
{
	struct counter_reading readings[MAX_FILES] = {0};
	const struct host_counter *failed = NULL;
	unsigned int count = 0;
	struct util_error problem;

	for (unsigned int i = 0; i < MIN(state->files.count, MAX_FILES); i++) {
		const struct host_counter *file = &state->files.list[i];

		if (file->status < 0)
			failed = file;
		else if (state->indexes[i] >= 0)
			readings[count++] = (struct counter_reading){state->indexes[i], file->wraps,
								     file->value};
	}
	counters_update(state->source.monitor, readings, count, 0, false);
	if (failed != NULL)
		util_fail(&problem, 0, "%u of %u counters are read; %s, for one, gives: %s", count,
			  state->files.count, failed->name, strerror(-failed->status));
	source_status(&state->source, failed != NULL ? problem.text : NULL);
}

static int
open_counters(struct source *source, struct util_error *error)
{
	struct hw_counters *state = (struct hw_counters *)source;
	struct monitor *monitor = source->monitor;
	int ret;

	if (!device_of(monitor)->kernel_drives)
		return SOURCE_UNUSED;
	ret = host_counters_open(&state->files, &device_of(monitor)->host, error);
	if (ret < 0)
		return ret;
	read_files(state);
	for (unsigned int i = 0; i < MIN(state->files.count, MAX_FILES); i++) {
		const struct host_counter *file = &state->files.list[i];
		const char *prefix = file->per_port ? "rdma_port_" : "rdma_dev_";

		state->indexes[i] =
			file->status == 0
				? counters_declare(monitor,
						   &(struct counter_info){prefix, file->name,
									  scope_of(monitor, file),
									  .xstat = true})
				: counters_find(monitor, prefix, file->name);
	}
	update(state);
	source->due = now_ns() + source_interval_ns(&state->source);
	return 0;
}

static uint64_t
read_counters(struct source *source, uint64_t now)
{
	read_files((struct hw_counters *)source);
	update((struct hw_counters *)source);
	return now + source_interval_ns(source);
}

static void
close_counters(struct source *source)
{
	host_counters_close(&((struct hw_counters *)source)->files);
}

const struct source_ops hw_counters_source = {
	.name = "hw_counters",
	.size = sizeof(struct hw_counters),
	.open = open_counters,
	.command = read_counters,
	.close = close_counters,
};
