/* SPDX-License-Identifier: BSD-3-Clause */

/* A device's life, and what its monitor needs from DPDK. */

#include <errno.h>

#include <rte_errno.h>
#include <rte_service.h>
#include <rte_string_fns.h>

#include "nicdiag.h"
#include "nicdiag_port.h"

static void
trace_records(void *arg, const struct record *records, unsigned int count)
{
	nicdiag_trace(((const struct nicdiag_device *)arg)->name, records, count);
}

static bool
log_line(void *arg, int level, const char *text)
{
	/* DPDK's levels are syslog's, plus one. */
	return nicdiag_log((uint32_t)level + 1, "nicdiag: %s: %s\n",
			   ((const struct nicdiag_device *)arg)->name, text);
}

static void
tick(void *arg, struct monitor *monitor)
{
	struct nicdiag_device *device = arg;
	uint16_t port_id = device->port_id;

	nicdiag_xstats_refresh(device->shared, monitor);
	if (port_id != NICDIAG_NO_PORT)
		nicdiag_attach_renew(port_id);
}

static void
add_info(void *arg, struct util_fields *fields)
{
	const struct nicdiag_device *device = arg;
	uint16_t port_id = device->port_id;
	const char *kind = "attach";

	if (device->mode == NICDIAG_DIAG_PORT || device->mode == NICDIAG_DATA_PORT)
		kind = device->mode == NICDIAG_DATA_PORT ? "data" : "diag";
	fields->text(fields, "port", port_id != NICDIAG_NO_PORT ? kind : "none");
	if (port_id != NICDIAG_NO_PORT)
		fields->number(fields, "port_id", port_id);
}

static bool
read_port(void *arg, struct monitor_port_stats *stats)
{
	uint16_t port_id = ((const struct nicdiag_device *)arg)->port_id;

	return port_id != NICDIAG_NO_PORT && nicdiag_stats_read(port_id, stats);
}

static bool
copy_queue(void *arg, bool tx, uint16_t queue, void *to, size_t size)
{
	uint16_t port_id = ((const struct nicdiag_device *)arg)->port_id;

	return port_id != NICDIAG_NO_PORT && nicdiag_copy_queue(port_id, tx, queue, to, size);
}

static int
open_monitor(struct nicdiag_device *device, const struct monitor_config *config,
	     const struct rte_eth_dev *dev, struct util_error *error)
{
	const struct monitor_callbacks callbacks = {
		.name = device->name,
		.dpdk_version = rte_version(),
		.polls = rte_service_lcore_count() > 0,
		.cycles = rte_get_tsc_cycles,
		.ns_per_cycle = (double)NS_PER_SEC / (double)rte_get_tsc_hz(),
		.start_thread = nicdiag_thread_start,
		.trace = trace_records,
		.log = log_line,
		.tick = tick,
		.info = add_info,
		.read_port = read_port,
		.copy_queue = copy_queue,
		.release = free,
		.arg = device,
	};
	struct monitor_attached_port port;

	nicdiag_thread_init();
	if (dev != NULL)
		nicdiag_describe_port(dev, &port);
	return monitor_open(config, &callbacks, dev != NULL ? &port : NULL, &device->monitor,
			    error);
}

struct nicdiag_device *
nicdiag_device_share(const struct rte_memzone *zone)
{
	struct nicdiag_device *device = calloc(1, sizeof(*device));

	if (device == NULL)
		return NULL;
	rte_strlcpy(device->name, zone->name, sizeof(device->name));
	device->zone = zone;
	device->shared = zone->addr;
	device->mode = device->shared->mode;
	device->port_id = NICDIAG_NO_PORT;
	return device;
}

int
nicdiag_device_open(const char *name, const char *vdev, enum nicdiag_mode mode,
		    const struct monitor_config *config, const struct rte_eth_dev *dev,
		    struct nicdiag_device **result, struct util_error *error)
{
	const struct rte_memzone *zone =
		rte_memzone_reserve(name, sizeof(struct nicdiag_shared), SOCKET_ID_ANY, 0);
	struct nicdiag_shared *shared;
	struct nicdiag_device *device;
	int ret;

	if (zone == NULL)
		return util_fail(error, rte_errno, "cannot reserve memory for the xstats: %s",
				 rte_strerror(rte_errno));
	shared = memset(zone->addr, 0, sizeof(*shared));
	rte_strlcpy(shared->vdev, vdev, sizeof(shared->vdev));
	shared->mode = mode;
	shared->port_id = NICDIAG_NO_PORT;
	device = nicdiag_device_share(zone);
	if (device == NULL) {
		rte_memzone_free(zone);
		return util_fail(error, ENOMEM, "cannot allocate the device");
	}
	ret = open_monitor(device, config, dev, error);
	if (ret == 0)
		ret = nicdiag_service_start(device, error);
	if (ret < 0) {
		nicdiag_device_close(device);
		return ret;
	}
	nicdiag_xstats_declare(device);
	nicdiag_xstats_refresh(shared, device->monitor);
	*result = device;
	return 0;
}

void
nicdiag_device_set_port(struct nicdiag_device *device, struct rte_eth_dev *dev)
{
	uint16_t before = device->port_id;
	struct monitor_attached_port port = {0};

	if (before != NICDIAG_NO_PORT) {
		device->port_id = NICDIAG_NO_PORT;
		nicdiag_detach(before);
	}
	if (device->monitor != NULL) {
		if (dev != NULL)
			nicdiag_describe_port(dev, &port);
		monitor_attach(device->monitor, dev != NULL ? &port : NULL);
		device->shared->port_id = dev != NULL ? port.id : NICDIAG_NO_PORT;
		device->waited = false;
		if (dev != NULL && dev->device != NULL && dev->device->devargs != NULL)
			monitor_set_fact(device->monitor, "port_arguments",
					 dev->device->devargs->args);
	}
	if (dev == NULL)
		return;
	/* Another driver's packets do not pass the monitored device, so its counts would mislead.
	 */
	nicdiag_attach(dev, device,
		       device->monitor != NULL &&
			       (port.net_mlx5 || device->mode == NICDIAG_DATA_PORT));
	device->port_id = dev->data->port_id;
}

/* Our own port is left for the caller to release. */
void
nicdiag_device_close(struct nicdiag_device *device)
{
	uint16_t port_id = atomic_exchange(&device->port_id, NICDIAG_NO_PORT);
	struct monitor *monitor = device->monitor;

	if (port_id != NICDIAG_NO_PORT)
		nicdiag_detach(port_id);
	if (monitor != NULL) {
		if (device->mode == NICDIAG_DATA_PORT && port_id != NICDIAG_NO_PORT)
			nicdiag_port_close(&rte_eth_devices[port_id]);
		monitor_close(monitor);
		nicdiag_service_stop(device);
		nicdiag_trace_wait_for_save();
	}
	if (device->pinned)
		return;
	if (nicdiag_is_primary())
		rte_memzone_free(device->zone);
	/* The monitor frees the device with its last reference, since its callbacks use it. */
	if (monitor != NULL)
		monitor_drop(monitor);
	else
		free(device);
}
