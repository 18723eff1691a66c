/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's hw_counters, of the port and of the device. */

#include <stdio.h>
#include <string.h>

#include "source.h"

#define MAX_FILES 128

struct hw_counters {
	struct source source;
	struct host_counters files;
	/* Of each file's counter, or -1: one that could not be read at probe stays absent. */
	int indexes[MAX_FILES];
	bool reopened; /* with no reading since */
};

/* Of mlx5's counters, these are the physical port's. The rest are one set of Q counters. */
static bool
is_physical(const struct host_counter *file)
{
	static const char *const prefixes[] = {"np_", "rp_", "cc_", "rx_icrc_"};

	for (size_t i = 0; i < UTIL_DIM(prefixes); i++)
		if (strncmp(file->name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static const char *
scope_of(const struct monitor_device *device, const struct host_counter *file)
{
	if (device->vendor != FAULT_VENDOR_MLX5)
		return file->per_port ? "this port, for all processes"
				      : "all ports of the device, for all processes";
	if (is_physical(file))
		return "all RoCE traffic on the physical port, for all functions";
	if (strncmp(file->name, "vport_", strlen("vport_")) == 0)
		return "the queues of the function that this port represents";
	return "verbs and kernel RDMA queues of this function, for all processes; not DPDK's or "
	       "DevX queues";
}

static unsigned int
read_files(struct hw_counters *state)
{
	struct monitor *monitor = state->source.monitor;
	unsigned int count;

	command_wait_begin(monitor, "a query of the hw_counters");
	count = host_counters_read(&state->files);
	command_wait_end(monitor);
	if (count > 0)
		health_note_answer(monitor);
	return count;
}

/* mlx5_ib makes new Q counters at each bind, while the port's go on until the card is reset. */
static void
update(struct hw_counters *state, bool physical)
{
	struct monitor *monitor = state->source.monitor;
	bool mlx5 = state->source.device->vendor == FAULT_VENDOR_MLX5;
	struct counter_reading readings[MAX_FILES];
	unsigned int count = 0;

	for (unsigned int i = 0; i < MIN(state->files.count, MAX_FILES); i++) {
		const struct host_counter *file = &state->files.list[i];

		if (file->status == 0 && is_physical(file) == physical)
			readings[count++] = (struct counter_reading){state->indexes[i], file->wraps,
								     file->value};
	}
	counters_update(monitor, readings, count, 0,
			state->reopened && mlx5 && (!physical || device_was_reset(monitor)));
}

static void
publish(struct hw_counters *state, unsigned int count)
{
	const struct host_counter *failed = NULL;
	struct util_error problem;

	update(state, false);
	update(state, true);
	state->reopened &= count == 0;
	for (unsigned int i = 0; i < state->files.count; i++)
		if (state->files.list[i].status < 0)
			failed = &state->files.list[i];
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
	unsigned int count;
	int ret;

	if (!source->device->kernel_drives)
		return SOURCE_UNUSED;
	command_wait_begin(monitor, "a query of the hw_counters");
	ret = host_counters_open(&state->files, &source->device->host, error);
	command_wait_end(monitor);
	if (ret < 0)
		return ret;
	count = read_files(state);
	for (unsigned int i = 0; i < MIN(state->files.count, MAX_FILES); i++) {
		const struct host_counter *file = &state->files.list[i];
		struct counter_info info = {file->per_port ? "rdma_port_" : "rdma_dev_", file->name,
					    scope_of(source->device, file), .xstat = true};

		state->indexes[i] = file->status == 0
					    ? counters_declare(monitor, &info)
					    : counters_find(monitor, info.prefix, info.name);
	}
	state->reopened = true;
	publish(state, count);
	source->due = now_ns() + source_interval_ns(source);
	return 0;
}

static uint64_t
read_counters(struct source *source, uint64_t now)
{
	struct hw_counters *state = (struct hw_counters *)source;

	publish(state, read_files(state));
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
