/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which DevX context the monitor uses. While an Ethernet function has two user contexts, Linux
 * turns on its vport's local loopback. So there we share the application's context, or hold one
 * only while that changes nothing, unless an argument cannot work without one.
 */

#include <errno.h>

#include "core.h"

/* Our own data port cannot depend on another's context. */
static bool
minds_loopback(const struct monitor *monitor)
{
	const struct monitor_device *device = &monitor->device;

	return device->kernel_drives && device->vendor == FAULT_VENDOR_MLX5 &&
	       device->host.ethernet && !monitor->config.no_context &&
	       monitor->config.port != MONITOR_PORT_DATA;
}

/* Returns 0 if we may have a context of our own. It also counts the device's contexts. */
static int
check_own_context(struct monitor *monitor, bool held, struct util_error *error)
{
	const struct monitor_config *config = &monitor->config;
	int ret = host_context_check(&monitor->device.host, held, &monitor->device_state.contexts,
				     error);

	if (config->trace == MONITOR_TRACE_OWN || monitor_config_given(config, "trace_mask") ||
	    monitor_config_given(config, "trace_level"))
		return 0;
	if (ret == 0 && config->attach[0] != '\0' && !monitor->device.has_port)
		return util_fail(error, EAGAIN, "the port is awaited, so as to share its context");
	return ret;
}

static int
open_kernel_context(struct monitor *monitor, struct devx **devx, struct util_error *error)
{
	const char *name = monitor->device.host.rdma;
	struct util_error ignored;
	int ret = minds_loopback(monitor) ? check_own_context(monitor, false, error) : 0;

	monitor->device_state.shared =
		minds_loopback(monitor) && devx_open_shared(name, devx, &ignored) == 0;
	if (monitor->device_state.shared)
		return 0;
	return ret < 0 ? ret : devx_open_kernel(name, devx, error);
}

int
context_open(struct monitor *monitor, struct devx **devx, struct util_error *error)
{
	int ret;

	/* Bringing a whole function up takes as long as it takes. */
	if (monitor->device.host.vfio)
		return devx_open_vfio(monitor->device.host.pci, devx, error);
	if (monitor->device.kernel_drives && monitor->config.no_context)
		return util_fail(error, EOPNOTSUPP, "no user context is opened");
	if (monitor->device.vendor != FAULT_VENDOR_MLX5)
		return util_fail(error, EOPNOTSUPP, "only mlx5 devices have DevX");
	command_wait_begin(monitor, "the opening of a context");
	if (monitor->device.model != NULL)
		ret = devx_module_open(monitor->device.model, devx, error);
	else
		ret = open_kernel_context(monitor, devx, error);
	command_wait_end(monitor);
	return ret;
}

void
context_set(struct monitor *monitor, struct devx *devx, const char *status)
{
	struct devx *before = monitor->device.devx;

	pthread_mutex_lock(&monitor->event_lock);
	pthread_mutex_lock(&monitor->status_lock);
	monitor->device.devx = devx;
	if (status != NULL) {
		util_fail(&monitor->device.devx_status, 0, "%s", status);
		monitor->device_state.access = devx == NULL			? "sysfs"
					       : devx_access(devx) == DEVX_VFIO ? "vfio"
										: "devx";
	}
	pthread_mutex_unlock(&monitor->status_lock);
	pthread_mutex_unlock(&monitor->event_lock);
	if (!monitor->device.host.vfio)
		command_wait_begin(monitor, "the closing of a context");
	devx_close(before);
	command_wait_end(monitor);
}

static void
change_context(struct monitor *monitor, struct devx *devx, const char *status)
{
	sources_close(monitor, SOURCES_OF_DEVX);
	context_set(monitor, devx, status);
	post_notice(monitor, LOG_INFO, "devx: %s",
		    devx == NULL		   ? status
		    : monitor->device_state.shared ? "sharing the application's context"
						   : "using a context of our own");
	sources_open(monitor, SOURCES_OF_DEVX);
}

void
context_follow(struct monitor *monitor)
{
	struct device_state *state = &monitor->device_state;
	bool held = monitor->device.devx != NULL, settled = state->contexts_changed;
	unsigned int before = state->contexts;
	struct devx *devx = NULL;
	struct util_error error;

	if (!minds_loopback(monitor))
		return;
	if (state->shared) {
		if (!devx_lender_has_closed(monitor->device.devx))
			return;
		state->shared = false;
		state->contexts = UINT_MAX;
		change_context(monitor, NULL, "the application has closed its context");
		return;
	}
	if (check_own_context(monitor, held, &error) < 0 && held) {
		change_context(monitor, NULL, error.text);
		held = false;
	}
	/* The kernel counts a context before its owner has finished setting it up. */
	state->contexts_changed = state->contexts != before;
	if (state->contexts_changed || !settled)
		return;
	if (held) {
		command_wait_begin(monitor, "the opening of a context");
		state->shared = devx_open_shared(monitor->device.host.rdma, &devx, &error) == 0;
		command_wait_end(monitor);
	} else if (context_open(monitor, &devx, &error) < 0) {
		context_set(monitor, NULL, error.text);
	}
	if (devx != NULL)
		change_context(monitor, devx, "ok");
}
