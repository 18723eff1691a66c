/* SPDX-License-Identifier: BSD-3-Clause */

/* What a monitor tells of itself, and the names that it goes by. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "core.h"

bool
monitor_is_model(const struct monitor *monitor)
{
	return (monitor->poll.record_flags & RECORD_MODEL) != 0;
}

bool
monitor_has_context(struct monitor *monitor, const struct ibv_context *context)
{
	struct host_device device;

	device_copy(monitor, &device);
	return strcmp(device.rdma, ibv_get_device_name(context->device)) == 0;
}

static bool
has_alias(struct monitor *monitor, const char *name)
{
	const struct monitor_device *device = &monitor->device;
	char pci[HOST_PCI_SIZE];
	uint64_t number;
	bool found;

	pthread_mutex_lock(&monitor->status_lock);
	found = strcmp(name, device->host.rdma) == 0 || strcmp(name, device->host.netdev) == 0 ||
		(host_pci_parse(name, pci) && strcmp(pci, device->host.pci) == 0);
	if (device->has_port)
		found |= strcmp(name, device->port.name) == 0 ||
			 (util_parse_number(name, UINT16_MAX, &number) == 0 &&
			  number == device->port.id);
	pthread_mutex_unlock(&monitor->status_lock);
	return found;
}

int
monitor_find(const char *name, struct monitor **result, struct util_error *error)
{
	struct monitor *monitors[MONITOR_MAX_DEVICES], *found = NULL;
	unsigned int count = monitor_hold_all(monitors), matches = 0;
	bool unnamed = name == NULL || name[0] == '\0';

	for (unsigned int i = 0; i < count; i++) {
		bool exact = !unnamed && strcmp(monitors[i]->name, name) == 0;

		if (exact || unnamed || has_alias(monitors[i], name)) {
			found = monitors[i];
			matches = exact ? 1 : matches + 1;
		}
		if (exact)
			break;
	}
	if (matches == 1) {
		monitor_hold(found);
		*result = found;
	}
	for (unsigned int i = 0; i < count; i++)
		monitor_drop(monitors[i]);
	if (matches == 1)
		return 0;
	if (unnamed || matches > 1)
		return util_fail(error, matches == 0 ? ENODEV : ENOTUNIQ,
				 "name one of the %u devices in /nicdiag/list", count);
	return util_fail(error, ENODEV, "no device '%.40s'; see /nicdiag/list", name);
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
	const struct journal *journal = monitor_journal(monitor);
	static const char *const main_facts[] = {"application", "host", "last_incident",
						 "last_incident_cause"};
	char text[JOURNAL_CURSOR_SIZE], fact[JOURNAL_FACT_SIZE];
	struct journal_cursor end;
	struct journal_info info;

	if (journal == NULL)
		return;
	journal_get_info(journal, &info);
	journal_end(journal, &end);
	journal_cursor_format(&end, text);
	add_text(fields, "name", info.name);
	fields->number(fields, "run", info.run);
	fields->number(fields, "pid", info.pid);
	fields->number(fields, "started_ns", info.started_ns);
	add_text(fields, "nicdiag_version", info.nicdiag_version);
	add_text(fields, "dpdk_version", info.dpdk_version);
	add_text(fields, "kernel_version", info.kernel_version);
	add_text(fields, "journal", journal_path(journal));
	add_text(fields, "cursor", text);
	for (size_t i = 0; i < UTIL_DIM(main_facts); i++) {
		if (journal_get_fact(journal, main_facts[i], fact))
			add_text(fields, main_facts[i], fact);
	}
	fields->number(fields, "last_run_had_incident",
		       journal_get_fact(journal, "last_run_had_incident", fact));
	fields->number(fields, "daemon", monitor->callbacks.dpdk_version == NULL);
}

static void
add_device(const struct monitor *monitor, struct util_fields *fields)
{
	const struct host_device *device = &monitor->device.host;
	char drift[32];

	add_text(fields, "device", device_name(device));
	add_text(fields, "pci", device->pci);
	add_text(fields, "netdev", device->netdev);
	add_text(fields, "driver", device->driver);
	add_text(fields, "fw_ver", device->fw_version);
	add_text(fields, "access", monitor->device_state.access);
	fields->number(fields, "rdma_port", device->port);
	fields->number(fields, "present", device_is_present(monitor));
	fields->number(fields, "has_port", monitor->device.has_port);
	if (monitor->device.has_port)
		add_text(fields, "port_name", monitor->device.port.name);
	if (monitor->poll.clock.drift_known) {
		/* This key was released as text. */
		snprintf(drift, sizeof(drift), "%+" PRId64, monitor->poll.clock.drift_ppb);
		add_text(fields, "clock_drift_ppb", drift);
	}
}

void
info_fields(struct monitor *monitor, struct util_fields *fields)
{
	struct devx_wait wait;

	add_run(monitor, fields);
	pthread_mutex_lock(&monitor->status_lock);
	add_device(monitor, fields);
	pthread_mutex_unlock(&monitor->status_lock);
	tracer_fields(monitor, fields);
	add_text(fields, "service", monitor->event.polls ? "thread" : "lcore");
	fields->number(fields, "stopped", !monitor_is_running(monitor));
	fields->number(fields, "interval_ms", monitor->config.interval_ms);
	if (command_wait_ns(monitor, &wait) > STUCK_NS)
		add_text(fields, "hung_command", wait.command);
	if (monitor->callbacks.info != NULL && !monitor->silenced)
		monitor->callbacks.info(monitor->callbacks.arg, fields);
}
