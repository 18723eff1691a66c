/* SPDX-License-Identifier: BSD-3-Clause */

/* The device itself: finding it, opening it, and following its removal and return. */

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core.h"

#define FOLLOW_NS (250 * NS_PER_MS)
#define UNHURRIED_FOLLOW_NS (500 * NS_PER_MS)
#define VFIO_FOLLOW_NS (100 * NS_PER_MS) /* firmware may be waiting for memory */
#define WAIT_US 1000

const char *
device_name(const struct host_device *device)
{
	return device->rdma[0] != '\0' ? device->rdma : device->pci;
}

const struct monitor_device *
device_of(const struct monitor *monitor)
{
	return &monitor->device;
}

void
device_copy(struct monitor *monitor, struct host_device *device)
{
	pthread_mutex_lock(&monitor->status_lock);
	*device = monitor->device.host;
	pthread_mutex_unlock(&monitor->status_lock);
}

bool
device_is_present(const struct monitor *monitor)
{
	return counters_get(monitor, COUNT_PRESENT) != 0;
}

enum fault_vendor
monitor_vendor(const struct monitor *monitor)
{
	return monitor->device.vendor;
}

int
monitor_model(struct monitor *monitor, const char *line, struct util_fields *fields,
	      struct util_error *error)
{
	struct devx_module *model = monitor->device.model;

	if (model == NULL)
		return util_fail(error, EOPNOTSUPP, "this command needs dev=model");
	if (line != NULL)
		return model->ops->run(model, line, error);
	model->ops->tallies(model, fields);
	return 0;
}

static void
take_remark(void *monitor, const char *line)
{
	post_notice(monitor, LOG_INFO, "the model remarks: %s", line);
}

static int
find(const struct monitor *monitor, const char *name, struct host_device *device,
     struct util_error *error)
{
	int ret = host_device_find(name, device, error);

	if (ret == 0 && monitor->config.rdma_port != 0 && !device->vfio)
		ret = host_device_select_port(device, monitor->config.rdma_port, error);
	return ret;
}

static void
adopt(struct monitor *monitor, const struct host_device *device)
{
	pthread_mutex_lock(&monitor->status_lock);
	monitor->device.host = *device;
	monitor->device.vendor = device->vendor;
	monitor->device.kernel_drives = monitor->device.model == NULL && !device->vfio;
	monitor->device_state.access = "sysfs";
	monitor->device_state.known = true;
	pthread_mutex_unlock(&monitor->status_lock);
	monitor->poll.record_flags = device->model ? RECORD_MODEL : 0;
	counter_set(&monitor->counters, COUNT_MODEL, device->model);
}

int
device_find(struct monitor *monitor, struct util_error *error)
{
	const struct monitor_config *config = &monitor->config;
	struct host_device device = {
		.rdma = "model",
		.driver = "model",
		.vendor = FAULT_VENDOR_MLX5,
		.port = 1,
		.model = true,
	};
	int ret;

	monitor->device_state.access = "none";
	if (config->device_from_port && !monitor->device.has_port)
		return 0;
	if (strcmp(config->dev, "model") == 0) {
		ret = devx_module_create(config->scenario[0] != '\0' ? config->scenario : NULL,
					 take_remark, monitor, &monitor->device.model, error);
	} else {
		ret = find(monitor,
			   config->device_from_port ? monitor->device.port.device : config->dev,
			   &device, error);
		if (ret < 0)
			util_fail(error, -ret, "dev=: %s; dev=model needs no device", error->text);
	}
	if (ret == 0)
		adopt(monitor, &device);
	return ret;
}

/* A reset restarts the timer, so it then shows no more than the time since it was last read. */
static bool
timer_has_restarted(struct monitor *monitor)
{
	struct device_state *state = &monitor->device_state;
	struct devx *devx = monitor->device.devx;
	uint64_t before = state->timer_ticks, elapsed_ms = (now_ns() - state->timer_ns) / NS_PER_MS;

	if (devx == NULL || devx_clock(devx, &state->timer_ticks) < 0)
		return false;
	state->timer_ns = now_ns();
	return before != 0 && state->timer_ticks < before / 2 + elapsed_ms * devx_clock_khz(devx);
}

bool
device_was_reset(const struct monitor *monitor)
{
	return monitor->device_state.was_reset;
}

void
device_read_version(struct monitor *monitor)
{
	char version[HOST_NAME_SIZE], before[HOST_NAME_SIZE];
	struct devx *devx = monitor->device.devx;
	struct util_error ignored;
	int ret = -ENODEV;

	/* Neither way sends a command. */
	if (monitor->device.kernel_drives)
		ret = host_device_version(&monitor->device.host, version);
	else if (devx != NULL)
		ret = devx_firmware_version(devx, version, &ignored);
	if (ret < 0 || strcmp(version, monitor->device.host.fw_version) == 0)
		return;
	memcpy(before, monitor->device.host.fw_version, sizeof(before));
	poll_pause(monitor);
	if (!monitor->poll.stopped)
		journal_set_fw_ver(monitor->journal, version);
	pthread_mutex_lock(&monitor->status_lock);
	snprintf(monitor->device.host.fw_version, sizeof(monitor->device.host.fw_version), "%s",
		 version);
	pthread_mutex_unlock(&monitor->status_lock);
	poll_resume(monitor);
	if (before[0] != '\0')
		post_notice(monitor, LOG_NOTICE, "the firmware has changed from %s to %s", before,
			    version);
}

/* The device may have arrived after the journal was made, or have come back renamed. */
static void
record_identity(struct monitor *monitor)
{
	const struct host_device *host = &monitor->device.host;
	struct journal_info info = {.model = host->model};
	char serial[HOST_NAME_SIZE];

	snprintf(info.device, sizeof(info.device), "%s", device_name(host));
	snprintf(info.pci, sizeof(info.pci), "%s", host->pci);
	snprintf(info.driver, sizeof(info.driver), "%s", host->driver);
	snprintf(info.fw_ver, sizeof(info.fw_ver), "%s", host->fw_version);
	journal_set_device(monitor->journal, &info);
	host_device_serial(host, serial);
	monitor_set_fact(monitor, "serial_number", serial);
	monitor_set_fact(monitor, "psid", host->board_id);
	monitor_set_fact(monitor, "netdev", host->netdev);
}

static int
device_open(struct monitor *monitor, struct util_error *error)
{
	struct devx *devx = NULL;
	int ret = context_open(monitor, &devx, error);

	/* A kernel driver has much to tell without DevX. */
	if (ret < 0 && !monitor->device.kernel_drives)
		return ret;
	if (ret < 0 && monitor->device.vendor == FAULT_VENDOR_MLX5 && !monitor->config.no_context)
		post_notice(monitor, LOG_NOTICE, "devx: %s", error->text);
	context_set(monitor, devx, ret < 0 ? error->text : "ok");
	monitor->device_state.was_reset = timer_has_restarted(monitor);
	monitor->device.generation++;
	health_device_opening(monitor);
	record_identity(monitor);
	counter_set(&monitor->counters, COUNT_PRESENT, 1);
	device_read_version(monitor);
	sources_open(monitor, SOURCES_ALL);
	return 0;
}

int
device_open_first(struct devx *devx UTIL_UNUSED, void *arg, struct util_error *error)
{
	struct monitor *monitor = arg;
	struct devx_module *model = monitor->device.model;
	int ret = device_open(monitor, error);

	/* From here, its thread shares this one's CPUs and its blocked signals. */
	if (ret == 0 && model != NULL && !monitor->closed)
		ret = model->ops->start(model, error);
	return ret;
}

void
device_close(struct monitor *monitor)
{
	struct devx *devx = monitor->device.devx;

	if (monitor->poll.port != NULL && devx != NULL)
		monitor->poll.port->device_lost(monitor->poll.port, devx);
	sources_close(monitor, SOURCES_ALL);
	context_set(monitor, NULL, NULL);
	monitor->device_state.shared = false;
}

static bool
has_gone(struct monitor *monitor)
{
	if (monitor->device.kernel_drives && !host_device_is_current(&monitor->device.host))
		return true;
	return monitor->device.devx != NULL && devx_gone(monitor->device.devx);
}

static void
lose(struct monitor *monitor)
{
	counter_set(&monitor->counters, COUNT_PRESENT, 0);
	if (monitor->config.removal_is_routine) {
		post_notice(monitor, LOG_INFO, "the device has been removed");
		health_forget(monitor);
	} else {
		health_set_removed(monitor, true);
	}
	device_close(monitor);
	if (monitor->config.trace != MONITOR_TRACE_OFF)
		tracer_enter(monitor, RECORD_TRACER_NO_DEVICE, "the device was removed or reset");
}

/* RDMA names are handed out again, so a function is known by its address on its bus. */
static bool
find_again(struct monitor *monitor)
{
	const struct host_device *before = &monitor->device.host;
	const char *name = before->subfunction[0] != '\0' ? before->subfunction
			   : before->pci[0] != '\0'	  ? before->pci
							  : before->rdma;
	struct host_device device;
	struct util_error ignored;

	if (monitor->device.model != NULL)
		return true;
	if (find(monitor, name, &device, &ignored) < 0 || device.vfio != before->vfio ||
	    device.vendor != before->vendor || strcmp(device.pci, before->pci) != 0 ||
	    (!device.vfio && (device.rdma[0] == '\0' ||
			      host_device_select_port(&device, before->port, &ignored) < 0)))
		return false;
	/* So that device_read_version() tells of a change. */
	memcpy(device.fw_version, before->fw_version, sizeof(device.fw_version));
	pthread_mutex_lock(&monitor->status_lock);
	monitor->device.host = device;
	pthread_mutex_unlock(&monitor->status_lock);
	return true;
}

static void
look_after(struct monitor *monitor, uint64_t now)
{
	context_follow(monitor);
	device_read_version(monitor);
	timer_has_restarted(monitor);
	health_probe(monitor, now);
}

static void
follow_presence(struct monitor *monitor, uint64_t now)
{
	struct util_error ignored;
	bool found;

	if (device_is_present(monitor)) {
		if (has_gone(monitor))
			lose(monitor);
		else
			look_after(monitor, now);
		return;
	}
	/* Only the second look counts: a driver shows its device before all of it is ready. */
	found = find_again(monitor);
	if (found && monitor->device_state.found_again && device_open(monitor, &ignored) == 0) {
		post_notice(monitor, LOG_NOTICE, "the device is back, as %s",
			    device_name(&monitor->device.host));
		health_set_removed(monitor, false);
		found = false;
	}
	monitor->device_state.found_again = found;
}

uint64_t
device_follow(struct monitor *monitor, uint64_t now)
{
	uint64_t period = monitor->config.unhurried ? UNHURRIED_FOLLOW_NS : FOLLOW_NS;
	struct util_error ignored;

	if (monitor->device_state.known && monitor->device.generation > 0)
		follow_presence(monitor, now);
	if (monitor->device.devx == NULL)
		return now + period;
	devx_serve(monitor->device.devx, &ignored);
	return now + (devx_access(monitor->device.devx) == DEVX_VFIO ? VFIO_FOLLOW_NS : period);
}

void
monitor_attach(struct monitor *monitor, const struct monitor_attached_port *port)
{
	struct device_state *state = &monitor->device_state;

	pthread_mutex_lock(&monitor->status_lock);
	state->has_next_port = port != NULL;
	if (port != NULL)
		state->next_port = *port;
	state->changes_asked++;
	pthread_mutex_unlock(&monitor->status_lock);
	command_thread_wake(monitor);
}

bool
monitor_wait_device(struct monitor *monitor, uint64_t timeout_ns)
{
	struct device_state *state = &monitor->device_state;
	uint64_t deadline = now_ns() + timeout_ns;

	while (state->changes_applied != state->changes_asked) {
		if (monitor->closed || now_ns() > deadline)
			return false;
		usleep(WAIT_US);
	}
	return true;
}

/* The device of a port that has gone is no longer ours to judge: it may be unbound on purpose. */
static void
change_device(struct monitor *monitor)
{
	struct util_error error;

	monitor->device_state.known = false;
	monitor->device_state.timer_ticks = 0;
	health_forget(monitor);
	if (device_find(monitor, &error) < 0 ||
	    (monitor->device_state.known && device_open(monitor, &error) < 0))
		post_notice(monitor, LOG_WARNING, "the port's device is not monitored: %s",
			    error.text);
}

/* The port that was given at probe is announced once more when it has been attached. */
static bool
take_same_port(struct monitor *monitor)
{
	const struct monitor_attached_port *port = &monitor->device.port;
	struct device_state *state = &monitor->device_state;
	bool same;

	pthread_mutex_lock(&monitor->status_lock);
	same = state->changes_asked == state->changes_applied + 1 && state->has_next_port &&
	       monitor->device.has_port && state->next_port.id == port->id &&
	       strcmp(state->next_port.name, port->name) == 0;
	state->changes_applied += same;
	pthread_mutex_unlock(&monitor->status_lock);
	return same;
}

void
device_follow_port(struct monitor *monitor)
{
	struct device_state *state = &monitor->device_state;
	bool from_port = monitor->config.device_from_port, present = device_is_present(monitor);
	unsigned int change;

	if (state->changes_applied == state->changes_asked || !monitor->opened ||
	    take_same_port(monitor))
		return;
	if (from_port) {
		counter_set(&monitor->counters, COUNT_PRESENT, 0);
		device_close(monitor);
	} else {
		sources_close(monitor, SOURCES_OF_PORT);
	}
	pthread_mutex_lock(&monitor->status_lock);
	change = state->changes_asked;
	monitor->device.has_port = state->has_next_port;
	monitor->device.port = state->next_port;
	pthread_mutex_unlock(&monitor->status_lock);
	if (from_port)
		change_device(monitor);
	else if (present)
		sources_open(monitor, SOURCES_OF_PORT);
	/* The port may bring a context to share, or be the reason that we had none. */
	state->contexts_changed = true;
	state->changes_applied = change;
}
