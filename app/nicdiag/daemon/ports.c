/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeps one monitor on each RDMA port, as devices come and go. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "daemon.h"

#define RETRY_NS (60 * NS_PER_SEC)
/* A function in switchdev mode has a port for each representor, and only its first is a link. */
#define MAX_PHYSICAL_PORTS 2

static bool
log_line(void *arg, int level, const char *text)
{
	if (level <= LOG_NOTICE)
		daemon_log(level, "%s: %s", (const char *)arg, text);
	return true;
}

/* Virtual and software devices are made and removed in the ordinary course of things. */
static bool
is_physical(const struct host_device *device)
{
	return device->pci[0] != '\0' && !device->virtual_function &&
	       device->subfunction[0] == '\0' && device->vendor != FAULT_VENDOR_UNKNOWN;
}

static int
open_monitor(struct daemon *daemon, struct daemon_port *port, struct util_error *error)
{
	struct monitor_callbacks callbacks = {
		.name = port->name,
		.log = log_line,
		.release = free,
		.arg = strdup(port->device.rdma),
	};
	struct monitor_config config = daemon->config;
	bool model = strcmp(port->device.rdma, "model") == 0;
	int ret;

	if (callbacks.arg == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the monitor");
	snprintf(config.dev, sizeof(config.dev), "%s", port->device.rdma);
	snprintf(config.journal, sizeof(config.journal), "%s/nicdiag_%s.journal", config.state_dir,
		 port->name);
	config.rdma_port = port->device.port;
	/* A user context can turn on the vport's loopback, and the tracer is the kernel's. */
	config.no_context = true;
	config.trace = MONITOR_TRACE_OFF;
	config.removal_is_routine = !model && !is_physical(&port->device);
	config.opens_while_hung = true;
	config.unhurried = true;
	ret = monitor_open(&config, &callbacks, NULL, &port->monitor, error);
	if (ret < 0) {
		free(callbacks.arg);
		return ret;
	}
	daemon_log(LOG_INFO, "watching %s, port %u", port->device.rdma, port->device.port);
	if (daemon->log_problem.text[0] != '\0')
		monitor_set_unseen(port->monitor, AREA_LOG, daemon->log_problem.text);
	journals_prune(daemon);
	daemon_feed_watchdog(daemon);
	return ret;
}

static void
close_port(struct daemon_port *port)
{
	if (port->monitor != NULL) {
		monitor_close(port->monitor);
		monitor_drop(port->monitor);
	}
	*port = (struct daemon_port){0};
}

/* Returns the entry of that name, or a new one, or NULL if there is no room. */
static struct daemon_port *
find_port(struct daemon *daemon, const char *name)
{
	struct daemon_port *unused = NULL;

	for (size_t i = UTIL_DIM(daemon->ports); i-- > 0;) {
		if (strcmp(daemon->ports[i].name, name) == 0)
			return &daemon->ports[i];
		if (daemon->ports[i].name[0] == '\0')
			unused = &daemon->ports[i];
	}
	if (unused != NULL)
		snprintf(unused->name, sizeof(unused->name), "%s", name);
	return unused;
}

/* RDMA names are handed out again after an unbind, so a PCI function goes by its address. */
static void
make_name(const struct host_device *device, char name[RECORD_NAME_SIZE])
{
	const char *stem = device->subfunction[0] != '\0' ? device->subfunction
			   : device->pci[0] != '\0' && device->vendor != FAULT_VENDOR_UNKNOWN
				   ? device->pci
				   : device->rdma;

	if (device->port > 1)
		snprintf(name, RECORD_NAME_SIZE, "%.56s_%u", stem, device->port);
	else
		snprintf(name, RECORD_NAME_SIZE, "%s", stem);
}

static void
watch_port(struct daemon *daemon, const struct host_device *device)
{
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);
	char name[RECORD_NAME_SIZE];
	struct daemon_port *port;
	struct util_error error;

	make_name(device, name);
	port = find_port(daemon, name);
	if (port == NULL) {
		if (!daemon->said_full)
			daemon_log(LOG_WARNING, "%s is not watched: the limit is %d ports",
				   device->rdma, MONITOR_MAX_DEVICES);
		daemon->said_full = true;
		return;
	}
	port->device = *device;
	port->listed = true;
	if (port->monitor != NULL || now < port->retry_ns ||
	    open_monitor(daemon, port, &error) == 0)
		return;
	if (port->retry_ns == 0)
		daemon_log(LOG_WARNING, "cannot watch %s yet: %s", device->rdma, error.text);
	port->retry_ns = now + RETRY_NS;
}

static bool
is_wanted(const struct daemon *daemon, const struct host_device *device)
{
	char pci[HOST_PCI_SIZE];

	for (unsigned int i = 0; i < daemon->named_count; i++) {
		const char *name = daemon->named[i];

		if (strcmp(name, device->rdma) == 0 || strcmp(name, device->netdev) == 0 ||
		    (host_pci_parse(name, pci) && strcmp(pci, device->pci) == 0 &&
		     device->subfunction[0] == '\0'))
			return true;
	}
	return daemon->named_count == 0;
}

/* A card that has vanished stays watched, since that is a fault, unless VFIO has taken it. */
static bool
has_left(const struct daemon_port *port, const struct host_device *devices, int count)
{
	if (port->listed || strcmp(port->device.rdma, "model") == 0)
		return false;
	for (int i = 0; i < count; i++) {
		if (devices[i].vfio && strcmp(devices[i].pci, port->device.pci) == 0)
			return true;
	}
	return !is_physical(&port->device) || port->monitor == NULL;
}

void
ports_scan(struct daemon *daemon)
{
	struct host_device *devices = NULL;
	struct util_error error;
	int count = host_device_list(&devices, &error);

	if (count < 0)
		return;
	for (size_t i = 0; i < UTIL_DIM(daemon->ports); i++)
		daemon->ports[i].listed = false;
	for (struct host_device *device = devices; device < devices + count; device++) {
		unsigned int ports = device->port_count > MAX_PHYSICAL_PORTS &&
						     device->vendor == FAULT_VENDOR_MLX5
					     ? 1
					     : device->port_count;

		for (unsigned int number = 1; number <= ports && !device->vfio; number++) {
			if (host_device_select_port(device, number, &error) == 0 &&
			    is_wanted(daemon, device))
				watch_port(daemon, device);
		}
	}
	for (size_t i = 0; i < UTIL_DIM(daemon->ports); i++) {
		struct daemon_port *port = &daemon->ports[i];

		if (port->name[0] != '\0' && has_left(port, devices, count)) {
			daemon_log(LOG_INFO, "no longer watching %s", port->device.rdma);
			close_port(port);
		}
	}
	free(devices);
}

int
ports_open_named(struct daemon *daemon, struct util_error *error)
{
	unsigned int models = 0;

	for (unsigned int i = 0; i < daemon->named_count; i++) {
		char name[RECORD_NAME_SIZE] = "model";
		struct host_device device;
		struct daemon_port *port;
		int ret;

		if (strcmp(daemon->named[i], name) != 0) {
			ret = host_device_find(daemon->named[i], &device, error);
			if (ret == 0 && device.vfio)
				daemon_log(LOG_NOTICE, "%s is left alone while VFIO owns it",
					   device.pci);
		} else {
			if (models++ > 0)
				snprintf(name, sizeof(name), "model%u", models - 1);
			port = find_port(daemon, name);
			port->device = (struct host_device){.rdma = "model", .port = 1};
			ret = open_monitor(daemon, port, error);
		}
		if (ret < 0)
			return ret;
	}
	if (models == 0 && daemon->config.scenario[0] != '\0')
		return util_fail(error, EINVAL, "--scenario needs --dev model");
	return 0;
}

void
ports_close(struct daemon *daemon)
{
	for (size_t i = 0; i < UTIL_DIM(daemon->ports); i++)
		close_port(&daemon->ports[i]);
}
