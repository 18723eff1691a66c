/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Adds a device's xstats to a port, by giving the port a copy of its callbacks in which a few call
 * the driver's and then ours. The copies are static: a caller may still be inside one when the
 * device or the port goes.
 */

#include <errno.h>

#include <dev_driver.h>

#include "host.h"
#include "nicdiag.h"

struct attachment {
	/* Guards @device and the swap of callbacks. Nothing that can block runs under it. */
	pthread_mutex_t lock;
	struct nicdiag *device;
	const struct eth_dev_ops *_Atomic original;
	struct eth_dev_ops copy;
	/* Keeps our own reading of the driver's statistics apart from the application's calls. */
	pthread_mutex_t driver_lock;
};

static struct attachment attachments[RTE_MAX_ETHPORTS];

void
nicdiag_attach_init(void)
{
	for (unsigned int i = 0; i < RTE_DIM(attachments); i++) {
		pthread_mutex_init(&attachments[i].lock, NULL);
		pthread_mutex_init(&attachments[i].driver_lock, NULL);
	}
}

static struct attachment *
attachment_of(const struct rte_eth_dev *dev)
{
	return &attachments[dev - rte_eth_devices];
}

static int
get_xstats(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	struct attachment *attachment = attachment_of(dev);
	eth_xstats_get_t theirs = attachment->original->xstats_get;
	int count = theirs != NULL ? theirs(dev, xstats, size) : 0;

	if (count < 0)
		return count;
	pthread_mutex_lock(&attachment->lock);
	if (attachment->device != NULL) {
		unsigned int first = (unsigned int)count;

		count += (int)attachment->device->shared->xstats_count;
		if (xstats != NULL && (unsigned int)count <= size)
			nicdiag_xstats_get(attachment->device, xstats + first, first);
	}
	pthread_mutex_unlock(&attachment->lock);
	return count;
}

static int
get_xstats_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names, unsigned int size)
{
	struct attachment *attachment = attachment_of(dev);
	eth_xstats_get_names_t theirs = attachment->original->xstats_get_names;
	int count = theirs != NULL ? theirs(dev, names, size) : 0;

	if (count < 0)
		return count;
	pthread_mutex_lock(&attachment->lock);
	if (attachment->device != NULL) {
		const struct nicdiag_shared *shared = attachment->device->shared;

		for (unsigned int i = 0; i < shared->xstats_count; i++, count++) {
			if (names != NULL && (unsigned int)count < size)
				names[count] = shared->xstats[i].name;
		}
	}
	pthread_mutex_unlock(&attachment->lock);
	return count;
}

static int
call_driver(struct rte_eth_dev *dev, int (*callback)(struct rte_eth_dev *dev))
{
	struct attachment *attachment = attachment_of(dev);
	int ret;

	pthread_mutex_lock(&attachment->driver_lock);
	ret = callback(dev);
	pthread_mutex_unlock(&attachment->driver_lock);
	return ret;
}

static int
reset_xstats(struct rte_eth_dev *dev)
{
	struct attachment *attachment = attachment_of(dev);
	eth_xstats_reset_t theirs = attachment->original->xstats_reset;
	/* For a driver that has no such callback, ethdev resets the basic statistics. */
	int ret = theirs != NULL ? theirs(dev) : rte_eth_stats_reset(dev->data->port_id);

	pthread_mutex_lock(&attachment->lock);
	if (attachment->device != NULL)
		nicdiag_xstats_reset(attachment->device);
	pthread_mutex_unlock(&attachment->lock);
	return ret == -ENOTSUP ? 0 : ret;
}

static int
get_stats(struct rte_eth_dev *dev, NICDIAG_STATS_PARAMS(stats, queues))
{
	struct attachment *attachment = attachment_of(dev);
	int ret;

	pthread_mutex_lock(&attachment->driver_lock);
	ret = attachment->original->stats_get(dev, NICDIAG_STATS_ARGS(stats, queues));
	pthread_mutex_unlock(&attachment->driver_lock);
	return ret;
}

static int
reset_stats(struct rte_eth_dev *dev)
{
	return call_driver(dev, attachment_of(dev)->original->stats_reset);
}

/* net_mlx5 clears dev_started in here, so no reading of ours begins after it. */
static int
stop(struct rte_eth_dev *dev)
{
	return call_driver(dev, attachment_of(dev)->original->dev_stop);
}

static void
swap_callbacks(struct attachment *attachment, struct rte_eth_dev *dev)
{
	const struct eth_dev_ops *original = dev->dev_ops;
	struct eth_dev_ops copy = *original;

	copy.xstats_get = get_xstats;
	copy.xstats_get_names = get_xstats_names;
	copy.xstats_reset = reset_xstats;
	/* Without these ethdev picks from the whole list, which has ours in it. */
	copy.xstats_get_by_id = NULL;
	copy.xstats_get_names_by_id = NULL;
	if (attachment->device->reads_statistics) {
		copy.stats_get = get_stats;
		copy.stats_reset = original->stats_reset != NULL ? reset_stats : NULL;
		copy.dev_stop = original->dev_stop != NULL ? stop : NULL;
	}
	attachment->original = original;
	attachment->copy = copy;
	/* Release: the copy is whole before any thread can call through it. */
	__atomic_store_n(&dev->dev_ops, &attachment->copy, __ATOMIC_RELEASE);
}

static int
port_destroyed(uint16_t port_id, enum rte_eth_event_type type __rte_unused, void *arg __rte_unused,
	       void *result __rte_unused)
{
	pthread_mutex_lock(&attachments[port_id].lock);
	attachments[port_id].device = NULL;
	pthread_mutex_unlock(&attachments[port_id].lock);
	return 0;
}

static bool
is_called(uint16_t port_id, const char *name)
{
	const struct rte_eth_dev *dev = &rte_eth_devices[port_id];
	char wanted[HOST_PCI_SIZE], address[HOST_PCI_SIZE];

	if (strcmp(dev->data->name, name) == 0)
		return true;
	return dev->device != NULL && host_pci_parse(name, wanted) &&
	       host_pci_parse(dev->device->name, address) && strcmp(wanted, address) == 0;
}

int
nicdiag_attach_find(const char *name, struct util_error *error)
{
	char names[sizeof(error->text)] = "";

	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		size_t used = strlen(names);

		if (!rte_eth_dev_is_valid_port(id))
			continue;
		if (is_called(id, name)) {
			return id;
		}
		snprintf(names + used, sizeof(names) - used, "%s%s", used > 0 ? ", " : "",
			 rte_eth_devices[id].data->name);
	}
	return util_fail(error, ENODEV, "attach=%s names no port; the ports probed so far are: %s",
			 name, names[0] != '\0' ? names : "none");
}

int
nicdiag_attach(struct nicdiag *device, struct util_error *error)
{
	struct attachment *attachment = &attachments[device->port_id];
	/* It stays registered: ethdev cannot drop a callback while that is running. */
	int ret = rte_eth_dev_callback_register(RTE_ETH_ALL, RTE_ETH_EVENT_DESTROY, port_destroyed,
						NULL);

	if (ret < 0)
		return util_fail(error, -ret, "cannot follow the ports: %s", strerror(-ret));
	pthread_mutex_lock(&attachment->lock);
	if (attachment->device != NULL) {
		ret = util_fail(error, EBUSY, "port %u already carries the xstats of %s",
				device->port_id, attachment->device->name);
	} else {
		attachment->device = device;
		swap_callbacks(attachment, &rte_eth_devices[device->port_id]);
	}
	pthread_mutex_unlock(&attachment->lock);
	return ret;
}

void
nicdiag_detach(struct nicdiag *device)
{
	struct attachment *attachment = &attachments[device->port_id];
	struct rte_eth_dev *dev = &rte_eth_devices[device->port_id];

	pthread_mutex_lock(&attachment->lock);
	if (attachment->device == device) {
		attachment->device = NULL;
		if (dev->dev_ops == &attachment->copy)
			__atomic_store_n(&dev->dev_ops, attachment->original, __ATOMIC_RELEASE);
	}
	pthread_mutex_unlock(&attachment->lock);
}

/* net_mlx5 assigns its callbacks again in rte_flow_isolate(). */
void
nicdiag_attach_renew(struct nicdiag *device)
{
	struct attachment *attachment = &attachments[device->port_id];
	struct rte_eth_dev *dev = &rte_eth_devices[device->port_id];

	pthread_mutex_lock(&attachment->lock);
	if (attachment->device == device && dev->dev_ops != &attachment->copy)
		swap_callbacks(attachment, dev);
	pthread_mutex_unlock(&attachment->lock);
}

bool
nicdiag_attach_read(uint16_t port_id, struct monitor_port_stats *port)
{
	struct attachment *attachment = &attachments[port_id];
	struct rte_eth_dev *dev = &rte_eth_devices[port_id];
	struct rte_eth_stats stats = {0};
	bool running;

	pthread_mutex_lock(&attachment->driver_lock);
	pthread_mutex_lock(&attachment->lock);
	running = attachment->device != NULL && dev->dev_ops == &attachment->copy &&
		  dev->data->dev_started;
	pthread_mutex_unlock(&attachment->lock);
	if (running) {
		running =
			attachment->original->stats_get(dev, NICDIAG_STATS_ARGS(&stats, NULL)) == 0;
		*port = (struct monitor_port_stats){.rx_errors = stats.ierrors,
						    .tx_errors = stats.oerrors,
						    .rx_queues = dev->data->nb_rx_queues,
						    .tx_queues = dev->data->nb_tx_queues};
	}
	pthread_mutex_unlock(&attachment->driver_lock);
	return running;
}
