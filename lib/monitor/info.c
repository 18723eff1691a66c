/* SPDX-License-Identifier: BSD-3-Clause */

/* What a monitor tells of itself. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "core.h"
#include "model.h"

bool
monitor_is_model(const struct monitor *monitor)
{
	return (monitor->record_flags & RECORD_MODEL) != 0;
}

enum fault_vendor
monitor_vendor(const struct monitor *monitor)
{
	return monitor->vendor;
}

bool
monitor_has_context(struct monitor *monitor, const struct ibv_context *context)
{
	bool same;

	pthread_mutex_lock(&monitor->status_lock);
	same = strcmp(monitor->device.rdma, ibv_get_device_name(context->device)) == 0;
	pthread_mutex_unlock(&monitor->status_lock);
	return same;
}

static void
add_text(struct util_fields *fields, const char *name, const char *text)
{
	char printable[PATH_MAX];

	if (util_escape(printable, sizeof(printable), text, strlen(text)) > 0)
		fields->text(fields, name, printable);
}

static void
add_run(struct monitor *monitor, struct util_fields *fields)
{
	const struct journal *journal = monitor_journal_enter(monitor);
	struct journal_info info;

	if (journal == NULL)
		return;
	journal_get_info(journal, &info);
	monitor_journal_leave(monitor);
	add_text(fields, "name", info.name);
	fields->number(fields, "run", info.run);
	fields->number(fields, "pid", info.pid);
	fields->number(fields, "started_ns", info.started_ns);
	add_text(fields, "nicdiag_version", info.nicdiag_version);
	add_text(fields, "dpdk_version", info.dpdk_version);
	add_text(fields, "kernel_version", info.kernel_version);
	add_text(fields, "journal", monitor->config.journal);
}

static void
add_device(const struct monitor *monitor, struct util_fields *fields)
{
	const struct host_device *device = &monitor->device;
	char drift[32];

	add_text(fields, "device", device_name(device));
	add_text(fields, "pci", device->pci);
	add_text(fields, "netdev", device->netdev);
	add_text(fields, "driver", device->driver);
	add_text(fields, "fw_ver", device->fw_version);
	add_text(fields, "access", monitor->access);
	fields->number(fields, "rdma_port", device->port);
	fields->number(fields, "present", counter_get(&monitor->counters, COUNT_PRESENT));
	add_text(fields, "tracer", record_tracer_name(monitor->tracer_state));
	add_text(fields, "tracer_reason", monitor->tracer_reason.text);
	if (monitor->drift_known) {
		/* Text, since a field's number has no sign. */
		snprintf(drift, sizeof(drift), "%+" PRId64, monitor->drift_ppb);
		add_text(fields, "clock_drift_ppb", drift);
	}
}

void
monitor_info_fields(struct monitor *monitor, struct util_fields *fields)
{
	struct devx_wait wait;

	add_run(monitor, fields);
	pthread_mutex_lock(&monitor->status_lock);
	add_device(monitor, fields);
	pthread_mutex_unlock(&monitor->status_lock);
	add_text(fields, "service", monitor->event_thread_polls ? "thread" : "lcore");
	fields->number(fields, "interval_ms", monitor->config.interval_ms);
	if (command_wait_ns(monitor, &wait) > STUCK_NS)
		add_text(fields, "hung_command", wait.command);
}

int
monitor_model(struct monitor *monitor, const char *line, struct util_fields *fields,
	      struct util_error *error)
{
	if (monitor->model == NULL)
		return util_fail(error, EOPNOTSUPP, "this command needs dev=model");
	if (line != NULL)
		return model_run(devx_model_device(monitor->model), line, error);
	model_tallies(devx_model_device(monitor->model), fields);
	return 0;
}
