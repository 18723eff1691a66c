/* SPDX-License-Identifier: BSD-3-Clause */

/* The device itself: finding it, opening it, and following its removal and return. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core.h"
#include "model.h"

const char *
device_name(const struct host_device *device)
{
	return device->rdma[0] != '\0' ? device->rdma : device->pci;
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

int
device_find(struct monitor *monitor, struct util_error *error)
{
	const struct monitor_config *config = &monitor->config;
	int ret;

	if (config_names_model(config)) {
		monitor->device = (struct host_device){
			.rdma = "model",
			.driver = "model",
			.vendor = FAULT_VENDOR_MLX5,
			.port = 1,
			.model = true,
		};
		ret = devx_model_create(config->scenario[0] != '\0' ? config->scenario : NULL,
					take_remark, monitor, &monitor->model, error);
	} else {
		ret = find(monitor, config->dev, &monitor->device, error);
		if (ret < 0)
			return util_fail(error, -ret, "dev=: %s; dev=model needs no device",
					 error->text);
	}
	monitor->vendor = monitor->device.vendor;
	monitor->kernel_drives = monitor->model == NULL && !monitor->device.vfio;
	monitor->access = "sysfs";
	monitor->record_flags = monitor->device.model ? RECORD_MODEL : 0;
	counter_set(&monitor->counters, COUNT_MODEL, monitor->device.model);
	return ret;
}

static int
open_devx(struct monitor *monitor, struct devx **devx, struct util_error *error)
{
	int ret;

	/* Bringing a whole function up takes as long as it takes. */
	if (monitor->device.vfio)
		return devx_open_vfio(monitor->device.pci, devx, error);
	if (monitor->vendor != FAULT_VENDOR_MLX5)
		return util_fail(error, EOPNOTSUPP, "only mlx5 devices have DevX");
	monitor->kernel_wait_ns = now_ns();
	if (monitor->model != NULL)
		ret = devx_open_model(monitor->model, devx, error);
	else
		ret = devx_open_kernel(monitor->device.rdma, devx, error);
	monitor->kernel_wait_ns = 0;
	return ret;
}

static void
set_devx(struct monitor *monitor, struct devx *devx)
{
	pthread_mutex_lock(&monitor->event_lock);
	monitor->devx = devx;
	pthread_mutex_unlock(&monitor->event_lock);
}

void
device_read_version(struct monitor *monitor)
{
	char version[DEVX_VERSION_SIZE], before[HOST_NAME_SIZE];
	struct util_error ignored;

	if (monitor->devx == NULL || devx_firmware_version(monitor->devx, version, &ignored) < 0 ||
	    strcmp(version, monitor->device.fw_version) == 0)
		return;
	memcpy(before, monitor->device.fw_version, sizeof(before));
	poll_pause(monitor);
	if (!monitor->stopped)
		journal_set_fw_ver(monitor->journal, version);
	pthread_mutex_lock(&monitor->status_lock);
	snprintf(monitor->device.fw_version, sizeof(monitor->device.fw_version), "%s", version);
	pthread_mutex_unlock(&monitor->status_lock);
	poll_resume(monitor);
	if (before[0] != '\0')
		post_notice(monitor, LOG_NOTICE, "the firmware has changed from %s to %s", before,
			    version);
}

int
device_open(struct monitor *monitor, struct util_error *error)
{
	struct devx *devx = NULL;
	int ret = open_devx(monitor, &devx, error);

	/* A kernel driver has much to tell without DevX. */
	if (ret < 0 && !monitor->kernel_drives)
		return ret;
	if (ret < 0 && monitor->vendor == FAULT_VENDOR_MLX5)
		post_notice(monitor, LOG_NOTICE, "devx: %s", error->text);
	set_devx(monitor, devx);
	pthread_mutex_lock(&monitor->status_lock);
	snprintf(monitor->devx_status.text, sizeof(monitor->devx_status.text), "%s",
		 ret < 0 ? error->text : "ok");
	monitor->access = devx == NULL ? "sysfs" : devx_access(devx) == DEVX_VFIO ? "vfio" : "devx";
	pthread_mutex_unlock(&monitor->status_lock);

	monitor->generation++;
	counter_set(&monitor->counters, COUNT_PRESENT, 1);
	device_read_version(monitor);
	sources_open(monitor);
	return 0;
}

void
device_close(struct monitor *monitor)
{
	struct devx *devx = monitor->devx;

	if (monitor->port != NULL && devx != NULL)
		monitor->port->device_lost(monitor->port, devx);
	sources_close(monitor);
	set_devx(monitor, NULL);
	monitor->kernel_wait_ns = monitor->device.vfio ? 0 : now_ns();
	devx_close(devx);
	monitor->kernel_wait_ns = 0;
}

static bool
has_gone(struct monitor *monitor)
{
	if (monitor->kernel_drives && !host_device_is_current(&monitor->device))
		return true;
	return monitor->devx != NULL && devx_gone(monitor->devx);
}

static void
lose(struct monitor *monitor)
{
	counter_set(&monitor->counters, COUNT_PRESENT, 0);
	health_set_removed(monitor, true);
	device_close(monitor);
	if (monitor->config.trace != MONITOR_TRACE_OFF)
		tracer_enter(monitor, RECORD_TRACER_NO_DEVICE, "the device was removed or reset");
}

/* RDMA names are handed out again, so a PCI function is known by its address. */
static bool
find_again(struct monitor *monitor)
{
	const struct host_device *before = &monitor->device;
	bool by_address = before->pci[0] != '\0' && before->subfunction[0] == '\0';
	struct host_device device;
	struct util_error ignored;

	if (monitor->model != NULL)
		return true;
	if (find(monitor, by_address ? before->pci : before->rdma, &device, &ignored) < 0 ||
	    device.vfio != before->vfio || device.vendor != before->vendor ||
	    strcmp(device.subfunction, before->subfunction) != 0 ||
	    (!device.vfio && (device.rdma[0] == '\0' ||
			      host_device_select_port(&device, before->port, &ignored) < 0)))
		return false;
	/* So that device_read_version() tells of a change. */
	memcpy(device.fw_version, before->fw_version, sizeof(device.fw_version));
	pthread_mutex_lock(&monitor->status_lock);
	monitor->device = device;
	pthread_mutex_unlock(&monitor->status_lock);
	return true;
}

void
device_follow(struct monitor *monitor)
{
	struct util_error ignored;
	bool found;

	if (device_is_present(monitor)) {
		if (has_gone(monitor))
			lose(monitor);
		else
			device_read_version(monitor);
		return;
	}
	/* Only the second look counts: a driver shows its device before all of it is ready. */
	found = find_again(monitor);
	if (found && monitor->found_again && device_open(monitor, &ignored) == 0) {
		post_notice(monitor, LOG_NOTICE, "the device is back, as %s",
			    device_name(&monitor->device));
		health_set_removed(monitor, false);
		found = false;
	}
	monitor->found_again = found;
}
