/* SPDX-License-Identifier: BSD-3-Clause */

/* Probing and removal, and which port each device is attached to as ports come and go. */

#include <errno.h>

#include <dev_driver.h>
#include <rte_kvargs.h>
#include <rte_string_fns.h>

#include "host.h"
#include "nicdiag.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"

struct vdev {
	LIST_ENTRY(vdev) link;
	char name[NICDIAG_NAME_SIZE];
	enum nicdiag_mode mode;
	char wanted[RECORD_NAME_SIZE]; /* the name of a port, or of its device; may be empty */
	struct monitor_config config;
	LIST_HEAD(, nicdiag_device) devices;
};

bool nicdiag_forked;

static LIST_HEAD(, vdev) vdevs;
/* It is recursive, because making or releasing our own port raises that port's events. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static struct vdev *
find_vdev(const char *name)
{
	struct vdev *vdev;

	LIST_FOREACH(vdev, &vdevs, link) {
		if (strcmp(vdev->name, name) == 0)
			break;
	}
	return vdev;
}

static struct nicdiag_device *
find_device(const struct vdev *vdev, const char *name)
{
	struct nicdiag_device *device;

	LIST_FOREACH(device, &vdev->devices, link) {
		if (strcmp(device->name, name) == 0)
			break;
	}
	return device;
}

/* A port that nicdiag added unasked is not one of the application's. */
static bool
application_has_ports(void)
{
	NICDIAG_FOR_EACH_PORT(dev)
	{
		const struct vdev *vdev = find_vdev(dev->data->name);

		if (vdev == NULL || monitor_config_given(&vdev->config, "port"))
			return true;
	}
	return nicdiag_port_is_coming(NULL);
}

static int
add_device(struct vdev *vdev, const char *name, const struct monitor_config *config,
	   const struct rte_eth_dev *dev, struct util_error *error)
{
	struct nicdiag_device *device;
	int ret = nicdiag_device_open(name, vdev->name, vdev->mode, config, dev, &device, error);

	if (ret == 0)
		LIST_INSERT_HEAD(&vdev->devices, device, link);
	return ret;
}

static void
add_suffix(char path[PATH_MAX], const char *suffix)
{
	size_t length = strlen(path);

	if (length != 0)
		snprintf(path + length, PATH_MAX - length, ".%s", suffix);
}

/* Under attach=all, a port's device is named after its bus address, which outlasts a restart. */
static struct nicdiag_device *
device_for_port(struct vdev *vdev, const struct rte_eth_dev *dev)
{
	const char *address = dev->device != NULL ? dev->device->name : dev->data->name;
	int room = NICDIAG_NAME_SIZE - 2 - (int)strlen(address);
	struct monitor_attached_port port;
	struct monitor_config config;
	char name[NICDIAG_NAME_SIZE];
	struct util_error error;

	nicdiag_describe_port(dev, &port);
	/* The model stands in for any driver's device. A representor shares its uplink's. */
	if ((!port.net_mlx5 && vdev->config.dev[0] == '\0') || nicdiag_is_bond(dev) ||
	    nicdiag_is_our_name(port.name) || (dev->data->dev_flags & RTE_ETH_DEV_REPRESENTOR) != 0)
		return NULL;
	snprintf(name, sizeof(name), "%.*s_%s", RTE_MAX(room, 0), vdev->name, address);
	if (find_device(vdev, name) == NULL) {
		config = vdev->config;
		add_suffix(config.journal, address);
		add_suffix(config.capture, address);
		if (add_device(vdev, name, &config, NULL, &error) < 0)
			NICDIAG_LOG(ERR, "%s: port %u is not monitored: %s", name, port.id,
				    error.text);
	}
	return find_device(vdev, name);
}

struct search {
	const char *vdev;
	uint16_t port_id;
	const struct rte_memzone *found;
};

static void
match_zone(const struct rte_memzone *zone, void *arg)
{
	const struct nicdiag_shared *shared = zone->addr;
	struct search *search = arg;

	if (zone->len >= sizeof(*shared) && zone->len < sizeof(*shared) + RTE_CACHE_LINE_SIZE &&
	    strncmp(shared->vdev, search->vdev, sizeof(shared->vdev)) == 0 &&
	    shared->port_id == search->port_id)
		search->found = zone;
}

static struct nicdiag_device *
share_device(struct vdev *vdev, const struct rte_memzone *zone)
{
	struct nicdiag_device *device = find_device(vdev, zone->name);

	if (device == NULL && (device = nicdiag_device_share(zone)) != NULL)
		LIST_INSERT_HEAD(&vdev->devices, device, link);
	return device;
}

/* A secondary process gets no arguments, and does as the primary has done. */
static struct nicdiag_device *
device_of_primary(struct vdev *vdev, const struct rte_eth_dev *dev)
{
	struct search search = {vdev->name, dev->data->port_id};

	rte_memzone_walk(match_zone, &search);
	return search.found != NULL ? share_device(vdev, search.found) : NULL;
}

static void
offer_port(struct vdev *vdev, struct rte_eth_dev *dev)
{
	struct nicdiag_device *device = NULL;

	if (nicdiag_is_attached(dev->data->port_id))
		return;
	if (!nicdiag_is_primary())
		device = device_of_primary(vdev, dev);
	else if (vdev->mode == NICDIAG_EVERY_PORT)
		device = device_for_port(vdev, dev);
	else if (vdev->wanted[0] != '\0' && nicdiag_port_is_called(dev, vdev->wanted))
		device = LIST_FIRST(&vdev->devices);

	if (device != NULL && device->port_id == NICDIAG_NO_PORT)
		nicdiag_device_set_port(device, dev);
	else if (nicdiag_is_primary() && nicdiag_is_bond(dev))
		nicdiag_attach_bond(dev);
}

/* Both events come on the thread that probes or closes the port, which is not valid meanwhile. */
static int
port_event(uint16_t port_id, enum rte_eth_event_type type, void *arg __rte_unused,
	   void *result __rte_unused)
{
	struct nicdiag_device *device;
	struct vdev *vdev;

	if (nicdiag_forked)
		return 0;
	pthread_mutex_lock(&lock);
	LIST_FOREACH(vdev, &vdevs, link) {
		if (type == RTE_ETH_EVENT_NEW)
			offer_port(vdev, &rte_eth_devices[port_id]);
		LIST_FOREACH(device, &vdev->devices, link) {
			if (type == RTE_ETH_EVENT_DESTROY && device->port_id == port_id)
				nicdiag_device_set_port(device, NULL);
		}
	}
	if (type == RTE_ETH_EVENT_DESTROY)
		nicdiag_detach(port_id);
	pthread_mutex_unlock(&lock);
	return 0;
}

static void
note_fork(void)
{
	nicdiag_forked = true;
}

/* The callbacks stay registered: ethdev cannot drop one while it is running. */
static int
follow_ports(struct util_error *error)
{
	static bool following;
	int ret;

	if (following)
		return 0;
	ret = rte_eth_dev_callback_register(RTE_ETH_ALL, RTE_ETH_EVENT_NEW, port_event, NULL);
	if (ret == 0)
		ret = rte_eth_dev_callback_register(RTE_ETH_ALL, RTE_ETH_EVENT_DESTROY, port_event,
						    NULL);
	if (ret == 0)
		ret = -pthread_atfork(NULL, NULL, note_fork);
	following = ret == 0;
	return following ? 0
			 : util_fail(error, -ret, "cannot follow the ports: %s", strerror(-ret));
}

static int
parse_arguments(const char *arguments, struct monitor_config *config, struct util_error *error)
{
	struct rte_kvargs *list = rte_kvargs_parse(arguments, NULL);
	int ret = 0;

	if (list == NULL)
		return util_fail(error, EINVAL, "cannot read the arguments; give KEY=VALUE,...");
	for (unsigned int i = 0; i < list->count && ret == 0; i++)
		ret = monitor_config_set(config, list->pairs[i].key, list->pairs[i].value, error);
	rte_kvargs_free(list);
	rte_strlcpy(config->runtime_dir, rte_eal_get_runtime_dir(), sizeof(config->runtime_dir));
	return ret < 0 ? ret : monitor_config_check(config, error);
}

static int
open_for_named_port(struct vdev *vdev, struct util_error *error)
{
	struct monitor_config *config = &vdev->config;
	const struct rte_eth_dev *dev = nicdiag_find_port(config->attach);
	const struct nicdiag_device *other;
	struct monitor_attached_port port;

	vdev->mode = NICDIAG_NAMED_PORT;
	rte_strlcpy(vdev->wanted, config->attach, sizeof(vdev->wanted));
	if (dev == NULL && !config->wait && !nicdiag_port_is_coming(config->attach))
		return nicdiag_refuse_missing_port(config->attach, error);
	if (dev != NULL && (other = nicdiag_attach_enter(dev->data->port_id)) != NULL) {
		util_fail(error, EBUSY, "port %u already carries the xstats of %s",
			  dev->data->port_id, other->name);
		nicdiag_attach_leave(dev->data->port_id);
		return -EBUSY;
	}
	if (dev != NULL)
		nicdiag_describe_port(dev, &port);
	config->device_from_port =
		config->dev[0] == '\0' &&
		(dev != NULL ? port.device[0] != '\0' : !nicdiag_port_is_coming(config->attach));
	return add_device(vdev, vdev->name, config, dev, error);
}

/* Adding a port would change which ports the application uses, so we join the device's own. */
static int
open_for_same_device(struct vdev *vdev, struct util_error *error)
{
	const struct rte_eth_dev *dev = NULL;
	struct host_device function;

	vdev->mode = NICDIAG_SAME_DEVICE;
	if (strcmp(vdev->config.dev, "model") != 0 &&
	    host_device_find(vdev->config.dev, &function, error) == 0) {
		rte_strlcpy(vdev->wanted,
			    function.subfunction[0] != '\0' ? function.subfunction : function.pci,
			    sizeof(vdev->wanted));
		dev = nicdiag_find_port(vdev->wanted);
	}
	if (dev != NULL && nicdiag_is_attached(dev->data->port_id))
		dev = NULL;
	return add_device(vdev, vdev->name, &vdev->config, dev, error);
}

static int
probe_primary(struct vdev *vdev, struct rte_vdev_device *bus_device, struct util_error *error)
{
	struct monitor_config *config = &vdev->config;
	int ret = parse_arguments(rte_vdev_device_args(bus_device) ?: "", config, error);

	if (ret < 0)
		return ret;
	if (strcmp(config->attach, "all") == 0) {
		if (config->dev[0] != '\0' && strcmp(config->dev, "model") != 0)
			return util_fail(
				error, EINVAL,
				"dev= cannot go with attach=all, which takes each port's own");
		vdev->mode = NICDIAG_EVERY_PORT;
		config->device_from_port = config->dev[0] == '\0';
		return 0;
	}
	if (config->attach[0] != '\0')
		return open_for_named_port(vdev, error);
	if (!monitor_config_given(config, "port") && application_has_ports())
		return open_for_same_device(vdev, error);
	vdev->mode = config->port == MONITOR_PORT_DATA ? NICDIAG_DATA_PORT : NICDIAG_DIAG_PORT;
	ret = add_device(vdev, vdev->name, config, NULL, error);
	return ret < 0 ? ret
		       : nicdiag_own_port_create(LIST_FIRST(&vdev->devices), bus_device, error);
}

static int
probe_secondary(struct vdev *vdev, struct rte_vdev_device *bus_device, struct util_error *error)
{
	const struct rte_memzone *zone = rte_memzone_lookup(vdev->name);
	struct nicdiag_device *device = zone != NULL ? share_device(vdev, zone) : NULL;

	if (device == NULL ||
	    (device->mode != NICDIAG_DIAG_PORT && device->mode != NICDIAG_DATA_PORT))
		return 0;
	return nicdiag_own_port_create(device, bus_device, error);
}

static void
destroy(struct vdev *vdev)
{
	struct nicdiag_device *device;

	LIST_REMOVE(vdev, link);
	while ((device = LIST_FIRST(&vdev->devices)) != NULL) {
		LIST_REMOVE(device, link);
		nicdiag_device_close(device);
	}
	free(vdev);
	/* Only bonds can still have our callbacks. */
	for (uint16_t id = 0; LIST_EMPTY(&vdevs) && id < RTE_MAX_ETHPORTS; id++)
		nicdiag_detach(id);
}

static int
create(struct rte_vdev_device *bus_device, struct util_error *error)
{
	const char *name = rte_vdev_device_name(bus_device);
	int ret = follow_ports(error);
	struct vdev *vdev;

	if (ret < 0)
		return ret;
	/* It becomes part of a file's name. */
	if (strlen(name) >= NICDIAG_NAME_SIZE || name[strspn(name, NAME_CHARACTERS)] != '\0')
		return util_fail(error, EINVAL,
				 "the name must be at most %d letters, digits and _-.:",
				 NICDIAG_NAME_SIZE - 1);
	vdev = calloc(1, sizeof(*vdev));
	if (vdev == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the device");
	rte_strlcpy(vdev->name, name, sizeof(vdev->name));
	monitor_config_init(&vdev->config);
	LIST_INSERT_HEAD(&vdevs, vdev, link);
	ret = nicdiag_is_primary() ? probe_primary(vdev, bus_device, error)
				   : probe_secondary(vdev, bus_device, error);
	if (ret < 0) {
		destroy(vdev);
		return ret;
	}
	NICDIAG_FOR_EACH_PORT(dev)
	offer_port(vdev, dev);
	return 0;
}

/* It looks at the text, since it must also be right when the other arguments are not. */
static bool
attaches_all(const char *arguments)
{
	const char *found = arguments != NULL ? strstr(arguments, "attach=all") : NULL;

	return found != NULL && strchr(",", found[strlen("attach=all")]) != NULL;
}

int
nicdiag_probe(struct rte_vdev_device *bus_device)
{
	struct util_error error;
	int ret;

	if (nicdiag_forked) {
		ret = util_fail(&error, ENOTSUP, "nicdiag cannot run in a child of its process");
	} else {
		pthread_mutex_lock(&lock);
		ret = create(bus_device, &error);
		pthread_mutex_unlock(&lock);
	}
	if (ret < 0)
		NICDIAG_LOG(ERR, "%s: %s", rte_vdev_device_name(bus_device), error.text);
	/* A fleet shares that option, so nothing about it may keep an application from starting. */
	return attaches_all(rte_vdev_device_args(bus_device)) ? 0 : ret;
}

static void
destroy_by_name(const char *name)
{
	struct vdev *vdev;

	if (nicdiag_forked)
		return;
	pthread_mutex_lock(&lock);
	vdev = find_vdev(name);
	if (vdev != NULL)
		destroy(vdev);
	pthread_mutex_unlock(&lock);
}

int
nicdiag_close_own_port(struct rte_eth_dev *dev)
{
	destroy_by_name(dev->data->name);
	return 0;
}

int
nicdiag_remove(struct rte_vdev_device *bus_device)
{
	struct rte_eth_dev *dev;

	/* The port may be in memory that a forked child shares with its parent. */
	if (nicdiag_forked)
		return 0;
	dev = nicdiag_own_port(bus_device);
	destroy_by_name(rte_vdev_device_name(bus_device));
	if (dev != NULL)
		rte_eth_dev_release_port(dev);
	return 0;
}
