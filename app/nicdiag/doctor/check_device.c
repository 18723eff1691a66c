/* SPDX-License-Identifier: BSD-3-Clause */

/* The checks of one device. None of them sends a command that firmware might refuse. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "client/entry.h"
#include "devx.h"
#include "doctor.h"

static void
describe(struct checks *checks, const struct host_device *device)
{
	if (device->model)
		checks_add(checks, CHECK_NOTE, "model", NULL,
			   "this is nicdiag's software model, not a real NIC");
	if (device->pci[0] == '\0')
		checks_add(checks, CHECK_OK, "driver", NULL, "not a PCI device%s%s",
			   device->netdev[0] != '\0' ? "; it runs on " : "", device->netdev);
	else
		checks_add(checks, CHECK_OK, "driver", NULL, "%s drives %s%s%s%s", device->driver,
			   device->subfunction[0] != '\0' ? "a subfunction of "
			   : device->virtual_function	  ? "the virtual function "
							  : "",
			   device->pci, device->netdev[0] != '\0' ? "; its netdev is " : "",
			   device->netdev);
	if (device->fw_version[0] != '\0')
		checks_add(checks, CHECK_OK, "firmware", NULL, "%s%s%s", device->fw_version,
			   device->board_id[0] != '\0' ? " on board " : "", device->board_id);
	if (device->port_count > 1)
		checks_add(checks, CHECK_NOTE, "ports", NULL,
			   "this is port %u of %u; rdma_port= chooses another", device->port,
			   device->port_count);
}

/* Returns false if the plugin could not find the device. */
static bool
check_driver(struct checks *checks, const struct host_device *device)
{
	bool mlx5 = device->vendor == FAULT_VENDOR_MLX5;

	if (device->rdma[0] != '\0' || (device->vfio && mlx5)) {
		describe(checks, device);
		return true;
	}
	if (strcmp(device->driver, mlx5 ? "mlx5_core" : "mlx4_core") == 0)
		checks_add(
			checks, CHECK_FAILED, "driver",
			mlx5 ? "modprobe mlx5_ib; a port in a bond is watched through the bond's "
			       "RDMA device"
			     : "modprobe mlx4_ib",
			"%s drives it, but it has no RDMA device", device->driver);
	else
		checks_add(checks, CHECK_FAILED, "driver",
			   mlx5 ? "modprobe mlx5_core and bind it; dmesg tells why a probe failed"
				: "modprobe mlx4_core and bind it; dmesg tells why a probe failed",
			   "%s is bound to it",
			   device->driver[0] != '\0' ? device->driver : "no driver");
	return false;
}

static void
list_reporters(struct checks *checks, const struct host_reporters *reporters)
{
	char text[DOCTOR_TEXT_SIZE] = "";
	size_t used = 0;

	for (unsigned int i = 0; i < reporters->count && used < sizeof(text); i++) {
		const struct host_reporter *reporter = &reporters->list[i];

		used += snprintf(text + used, sizeof(text) - used,
				 "%s%s (errors %" PRIu64 ", recoveries %" PRIu64 "%s)",
				 i > 0 ? ", " : "", reporter->name, reporter->errors,
				 reporter->recoveries, reporter->has_dump ? ", a dump cached" : "");
	}
	checks_add(checks, CHECK_OK, "devlink", NULL, "%s", text);
}

static void
check_devlink(struct checks *checks, const struct host_device *device)
{
	struct host_reporters reporters;
	struct util_error error;
	int ret = host_reporters_read(device, &reporters, &error);

	if (ret == 0)
		list_reporters(checks, &reporters);
	else
		checks_add(checks, CHECK_WARNING, "devlink",
			   ret == -ENODEV
				   ? "run dpdk-nicdiag daemon in the host's network namespace"
				   : "use Linux 5.3 or later",
			   "firmware health cannot be followed: %s", error.text);
}

/* Returns false if the firmware is sick, and so might not answer a command. */
static bool
show_diagnoses(struct checks *checks, const json_t *port)
{
	const json_t *health = json_object_get(port, "health"), *diagnosis;
	bool sick = false;
	size_t index;

	json_array_foreach(json_object_get(port, "diagnoses"), index, diagnosis) {
		bool grave = entry_level(diagnosis) <= LOG_ERR;
		bool of_card = text_is(diagnosis, "where", "nic");

		checks_add(checks, grave ? CHECK_FAILED : CHECK_WARNING,
			   of_card ? "health" : "diagnosis", get_text(diagnosis, "action"), "%s",
			   get_text(diagnosis, "summary"));
		sick |= grave && of_card;
	}
	if (sick)
		return false;
	if (has_key(port, "error")) {
		checks_add(checks, CHECK_FAILED, "health", "see dmesg for commands that time out",
			   "%s", get_text(port, "error"));
		return false;
	}
	if (has_key(health, "missing"))
		checks_add(checks, CHECK_NOTE, "health", NULL, "no fault is known; not read: %s",
			   get_text(health, "missing"));
	else if (health != NULL)
		checks_add(checks, text_is(health, "verdict", "ok") ? CHECK_OK : CHECK_NOTE,
			   "health", NULL, "%s", get_text(health, "summary"));
	return true;
}

static bool
check_ports(struct checks *checks, const struct host_device *device, const json_t *ports)
{
	const json_t *port;
	bool well = true;
	size_t index;

	json_array_foreach(ports, index, port)
		if (text_is(json_object_get(port, "info"), "device", doctor_device_name(device)))
			well &= show_diagnoses(checks, port);
	return well;
}

static void
check_counters(struct checks *checks, const struct host_device *device)
{
	struct host_counters counters;
	struct util_error error;
	unsigned int good;

	if (host_counters_open(&counters, device, &error) < 0) {
		checks_add(checks, CHECK_NOTE, "counters", NULL, "%s", error.text);
		return;
	}
	good = host_counters_read(&counters);
	if (counters.count == 0)
		checks_add(checks, CHECK_NOTE, "counters", NULL, "the driver has no hw_counters");
	else if (good == counters.count)
		checks_add(checks, CHECK_OK, "counters", NULL, "all %u hw_counters can be read",
			   good);
	else
		checks_add(checks, CHECK_WARNING, "counters",
			   "see dmesg for a refused command; the plugin leaves the others out",
			   "only %u of %u hw_counters can be read", good, counters.count);
	host_counters_close(&counters);
}

static void
check_devx(struct checks *checks, const struct host_device *device)
{
	struct util_error error;
	struct devx *devx;
	int ret = host_context_check(device, false, NULL, &error);

	if (ret < 0) {
		checks_add(checks, CHECK_NOTE, "devx", NULL, "unchecked: %s", error.text);
		return;
	}
	ret = devx_open_kernel(device->rdma, &devx, &error);
	if (ret < 0) {
		checks_add(checks, CHECK_WARNING, "devx",
			   ret == -EOPNOTSUPP
				   ? "update the firmware, or enable it with mstconfig's UCTX_EN=1"
				   : "modprobe ib_uverbs, install libmlx5 (ibverbs-providers), and "
				     "give this user /dev/infiniband/uverbs*",
			   "no device events, vNIC counters or queues: %s", error.text);
		return;
	}
	checks_add(checks, CHECK_OK, "devx", NULL, "a DevX context opens");
	devx_close(devx);
}

/* Opening the function would reset it, and would fail while an application has it. */
static void
check_vfio(struct checks *checks, const struct host_device *device)
{
	char path[sizeof("/dev/vfio/") + HOST_NAME_SIZE];

	snprintf(path, sizeof(path), "/dev/vfio/%s", device->iommu_group);
	if (device->iommu_group[0] == '\0')
		checks_add(checks, CHECK_FAILED, "vfio", "boot with the IOMMU on",
			   "it is in no IOMMU group, and libmlx5 needs one");
	else if (eaccess(path, R_OK | W_OK) != 0)
		checks_add(checks, CHECK_FAILED, "vfio",
			   "give this user that file; libmlx5 has no no-IOMMU mode",
			   "cannot use %s: %s", path, strerror(errno));
	else
		checks_add(checks, CHECK_OK, "vfio", NULL,
			   "%s is usable; DevX and health are unchecked, as opening resets it",
			   path);
}

static const struct host_device *
find_kernel_sibling(const struct host_device *device, const struct host_device *devices, int count)
{
	for (const struct host_device *other = devices; other < devices + count; other++)
		if (strcmp(other->card, device->card) == 0 &&
		    strcmp(other->pci, device->pci) != 0 && !other->virtual_function &&
		    strcmp(other->driver, "mlx5_core") == 0)
			return other;
	return NULL;
}

/* The device tells only its owner, so this goes by what mlx5_core does when it loads. */
static void
guess_tracer(struct checks *checks, const struct host_device *device,
	     const struct host_device *sibling)
{
	if (device->virtual_function && sibling == NULL)
		checks_add(checks, CHECK_NOTE, "tracer", NULL,
			   "probably held by the physical function's host, out of reach from here");
	else if (device->vfio && sibling == NULL)
		checks_add(checks, CHECK_NOTE, "tracer", NULL,
			   "probably free, as the kernel drives no other function of this card");
	else if (device->vfio || device->virtual_function)
		checks_add(checks, CHECK_NOTE, "tracer", NULL,
			   "probably held by the kernel on %s, which trace=kernel follows",
			   sibling->pci);
	else
		checks_add(checks, CHECK_NOTE, "tracer", NULL,
			   "probably held by the kernel on %s%s%s, which the plugin follows",
			   device->pci, sibling != NULL ? " or on its sibling " : "",
			   sibling != NULL ? sibling->pci : "");
}

void
check_device(struct checks *checks, const struct host_device *device,
	     const struct host_device *devices, int count, const json_t *ports)
{
	bool mlx5 = device->vendor == FAULT_VENDOR_MLX5;

	checks_begin(checks, doctor_device_name(device));
	if (!check_driver(checks, device))
		return;
	if (!check_ports(checks, device, ports)) {
		checks_add(checks, CHECK_NOTE, "devx", NULL,
			   "the rest is unchecked, as sick firmware may not answer");
		return;
	}
	if (device->vfio)
		check_vfio(checks, device);
	else
		check_counters(checks, device);
	if (!mlx5) {
		checks_add(checks, CHECK_NOTE, "scope", NULL,
			   "not an mlx5 device, so it has counters and QP errors only");
		return;
	}
	if (!device->vfio) {
		check_devlink(checks, device);
		check_devx(checks, device);
	}
	guess_tracer(checks, device, find_kernel_sibling(device, devices, count));
	check_settings(checks, device, devices, count);
}
