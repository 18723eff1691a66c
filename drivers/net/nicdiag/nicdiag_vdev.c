/* SPDX-License-Identifier: BSD-3-Clause */

/* The virtual device: probe and removal. */

#include <errno.h>
#include <stdlib.h>

#include <ethdev_vdev.h>
#include <rte_errno.h>
#include <rte_kvargs.h>
#include <rte_service.h>
#include <rte_string_fns.h>

#include "host.h"
#include "nicdiag.h"
#include "nicdiag_port.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"

/* Of our own ports. Static, since another thread may be inside one when its port goes. */
static struct eth_dev_ops port_ops[RTE_MAX_ETHPORTS];

static bool
is_primary(void)
{
	return rte_eal_process_type() == RTE_PROC_PRIMARY;
}

static int
parse_arguments(const char *arguments, struct monitor_config *config, struct util_error *error)
{
	struct rte_kvargs *list = rte_kvargs_parse(arguments != NULL ? arguments : "", NULL);
	int ret = 0;

	if (list == NULL)
		return util_fail(error, EINVAL, "cannot read the arguments; give KEY=VALUE,...");
	monitor_config_init(config);
	for (unsigned int i = 0; i < list->count && ret == 0; i++)
		ret = monitor_config_set(config, list->pairs[i].key, list->pairs[i].value, error);
	rte_kvargs_free(list);
	return ret < 0 ? ret : monitor_config_check(config, error);
}

static void
trace_records(void *arg, const struct record *records, unsigned int count)
{
	nicdiag_trace(((const struct nicdiag *)arg)->name, records, count);
}

static bool
log_line(void *arg, int level, const char *text)
{
	/* DPDK's levels are syslog's, plus one. */
	rte_log((uint32_t)level + 1, nicdiag_logtype, "nicdiag: %s: %s\n",
		((const struct nicdiag *)arg)->name, text);
	return true;
}

static void
add_info(void *arg, struct util_fields *fields)
{
	const struct nicdiag *device = arg;

	fields->text(fields, "port", device->port_mode);
	fields->number(fields, "port_id", device->port_id);
}

static bool
read_port(void *arg, struct monitor_port_stats *stats)
{
	const struct nicdiag *device = arg;

	return device->reads_statistics && nicdiag_attach_read(device->port_id, stats);
}

static void
tick(void *arg, struct monitor *monitor)
{
	struct nicdiag *device = arg;

	nicdiag_xstats_refresh(device->shared, monitor);
	nicdiag_attach_renew(device);
}

/* Finds the port of attach=, which also tells the default of dev=. */
static int
find_attached_port(struct nicdiag *device, struct monitor_config *config, struct util_error *error)
{
	const struct rte_device *parent;
	char pci[HOST_PCI_SIZE];
	int ret = nicdiag_attach_find(config->attach, error);

	if (ret < 0)
		return ret;
	device->port_id = (uint16_t)ret;
	parent = rte_eth_devices[device->port_id].device;
	device->port_mode = "attach";
	device->shared->attached = true;
	if (parent == NULL || parent->driver == NULL)
		return 0;
	device->reads_statistics = strncmp(parent->driver->name, "mlx5", strlen("mlx5")) == 0;
	if (config->dev[0] == '\0' && host_pci_parse(parent->name, pci))
		rte_strlcpy(config->dev, pci, sizeof(config->dev));
	return 0;
}

static int
open_monitor(struct nicdiag *device, struct monitor_config *config, struct util_error *error)
{
	const struct monitor_callbacks callbacks = {
		.name = device->name,
		.dpdk_version = rte_version(),
		.polls = rte_service_lcore_count() > 0,
		.cycles = rte_get_tsc_cycles,
		.ns_per_cycle = (double)NS_PER_SEC / (double)rte_get_tsc_hz(),
		.start_thread = nicdiag_control_thread,
		.trace = trace_records,
		.log = log_line,
		.tick = tick,
		.arg = device,
		.info = add_info,
		.read_port = read_port,
		.release = free,
	};
	struct monitor_attached_port port = {device->port_id, .net_mlx5 = device->reads_statistics};

	rte_strlcpy(config->runtime_dir, rte_eal_get_runtime_dir(), sizeof(config->runtime_dir));
	rte_strlcpy(port.name, config->attach, sizeof(port.name));
	return monitor_open(config, &callbacks, device->shared->attached ? &port : NULL,
			    &device->monitor, error);
}

/* Releases all but the port itself. A secondary process leaves the shared state alone. */
static void
destroy(struct nicdiag *device)
{
	nicdiag_detach(device);
	if (device->has_data_port)
		nicdiag_port_close(&rte_eth_devices[device->port_id]);
	if (device->monitor != NULL) {
		monitor_close(device->monitor);
		nicdiag_service_stop(device);
	}
	if (is_primary())
		rte_memzone_free(device->zone);
	if (device->monitor != NULL)
		monitor_drop(device->monitor);
	else
		free(device);
}

static int
close_port(struct rte_eth_dev *dev)
{
	struct nicdiag *device = nicdiag_registry_take(dev->data->name);

	if (device != NULL)
		destroy(device);
	return 0;
}

static int
create_port(struct nicdiag *device, struct rte_vdev_device *vdev, struct util_error *error)
{
	struct rte_eth_dev *dev = rte_eth_vdev_allocate(vdev, 0);
	struct eth_dev_ops *ops;
	int ret;

	if (dev == NULL)
		return util_fail(error, ENOSPC, "cannot allocate a port");
	device->port_id = dev->data->port_id;
	ops = &port_ops[device->port_id];
	if (strcmp(device->port_mode, "data") == 0) {
		ret = nicdiag_port_init(dev, device->monitor, ops, error);
		device->shared->data_port = device->has_data_port = ret == 0;
	} else {
		ret = nicdiag_diag_init(dev, ops, error);
	}
	ops->dev_close = close_port;
	dev->dev_ops = ops;
	return ret;
}

static int
probe_primary(struct nicdiag *device, struct rte_vdev_device *vdev, struct util_error *error)
{
	struct monitor_config config;
	int ret = parse_arguments(rte_vdev_device_args(vdev), &config, error);

	if (ret < 0)
		return ret;
	device->zone = rte_memzone_reserve(device->name, sizeof(*device->shared), SOCKET_ID_ANY, 0);
	if (device->zone == NULL)
		return util_fail(error, rte_errno, "cannot reserve memory for the xstats: %s",
				 rte_strerror(rte_errno));
	device->shared = memset(device->zone->addr, 0, sizeof(*device->shared));

	device->port_mode = config.port == MONITOR_PORT_DATA ? "data" : "diag";
	if (config.attach[0] != '\0')
		ret = find_attached_port(device, &config, error);
	if (ret == 0)
		ret = open_monitor(device, &config, error);
	if (ret == 0)
		ret = nicdiag_service_start(device, error);
	if (ret == 0 && !device->shared->attached)
		ret = create_port(device, vdev, error);
	if (ret < 0)
		return ret;
	device->shared->port_id = device->port_id;
	nicdiag_xstats_declare(device);
	return 0;
}

static int
probe_secondary(struct nicdiag *device, struct rte_vdev_device *vdev, struct util_error *error)
{
	struct rte_eth_dev *dev;

	device->zone = rte_memzone_lookup(device->name);
	if (device->zone == NULL)
		return util_fail(error, ENODEV, "the primary process has no such device");
	device->shared = device->zone->addr;
	device->port_id = device->shared->port_id;
	if (device->shared->attached) {
		if (!rte_eth_dev_is_valid_port(device->port_id))
			return util_fail(error, ENODEV, "port %u is not probed in this process",
					 device->port_id);
		return 0;
	}
	dev = rte_eth_dev_attach_secondary(device->name);
	if (dev == NULL)
		return util_fail(error, ENODEV, "the primary process has no such port");
	nicdiag_diag_init_secondary(dev, &port_ops[device->port_id]);
	if (device->shared->data_port)
		nicdiag_port_init_secondary(&port_ops[device->port_id]);
	port_ops[device->port_id].dev_close = close_port;
	dev->dev_ops = &port_ops[device->port_id];
	dev->device = &vdev->device;
	return 0;
}

/* Our own port in this process, or NULL. */
static struct rte_eth_dev *
own_port(const struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(vdev));

	return dev != NULL && dev->device == &vdev->device ? dev : NULL;
}

static int
create(struct rte_vdev_device *vdev, struct util_error *error)
{
	const char *name = rte_vdev_device_name(vdev);
	struct nicdiag *device;
	int ret;

	/* It becomes part of a file's name. */
	if (strlen(name) >= NICDIAG_NAME_SIZE || name[strspn(name, NAME_CHARACTERS)] != '\0')
		return util_fail(error, EINVAL,
				 "the name must be at most %d letters, digits and _-.:",
				 NICDIAG_NAME_SIZE - 1);
	device = calloc(1, sizeof(*device));
	if (device == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the device");
	rte_strlcpy(device->name, name, sizeof(device->name));

	ret = is_primary() ? probe_primary(device, vdev, error)
			   : probe_secondary(device, vdev, error);
	if (ret == 0)
		ret = nicdiag_attach(device, error);
	if (ret == 0)
		ret = nicdiag_registry_add(device, error);
	if (ret < 0)
		destroy(device);
	return ret;
}

int
nicdiag_probe(struct rte_vdev_device *vdev)
{
	struct util_error error;
	int ret = create(vdev, &error);
	struct rte_eth_dev *dev = own_port(vdev);

	if (ret < 0)
		NICDIAG_LOG(ERR, "%s: %s", rte_vdev_device_name(vdev), error.text);
	if (dev != NULL && ret < 0)
		rte_eth_dev_release_port(dev);
	else if (dev != NULL)
		rte_eth_dev_probing_finish(dev);
	return ret;
}

int
nicdiag_remove(struct rte_vdev_device *vdev)
{
	struct nicdiag *device = nicdiag_registry_take(rte_vdev_device_name(vdev));
	struct rte_eth_dev *dev = own_port(vdev);

	if (device != NULL)
		destroy(device);
	if (dev != NULL)
		rte_eth_dev_release_port(dev);
	return 0;
}
