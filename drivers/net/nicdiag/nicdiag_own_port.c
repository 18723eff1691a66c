/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Our own ports. That of port=data is in port/. That of port=diag carries xstats and touches no
 * device, yet accepts whatever an application does to a port, so that nobody's start-up fails on
 * it.
 */

#include <errno.h>

#include <ethdev_vdev.h>
#include <rte_malloc.h>

#include "nicdiag.h"
#include "nicdiag_port.h"

/* Applications take the lowest limit over all their ports. */
#define MAX_PACKET_BYTES UINT16_MAX

struct diag_port {
	_Atomic uint64_t discarded;
};

static uint16_t
receive_nothing(void *queue __rte_unused, struct rte_mbuf **packets __rte_unused,
		uint16_t count __rte_unused)
{
	return 0;
}

/* Taking the packets keeps an application that retries until all are sent from spinning. */
static uint16_t
discard(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	struct diag_port *port = queue;

	rte_pktmbuf_free_bulk(packets, count);
	atomic_fetch_add_explicit(&port->discarded, count, memory_order_relaxed);
	return count;
}

static int
succeed(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static int
set_running(struct rte_eth_dev *dev, uint8_t state)
{
	memset(dev->data->rx_queue_state, state, dev->data->nb_rx_queues);
	memset(dev->data->tx_queue_state, state, dev->data->nb_tx_queues);
	return 0;
}

static int
start(struct rte_eth_dev *dev)
{
	return set_running(dev, RTE_ETH_QUEUE_STATE_STARTED);
}

static int
stop(struct rte_eth_dev *dev)
{
	return set_running(dev, RTE_ETH_QUEUE_STATE_STOPPED);
}

static int
get_info(struct rte_eth_dev *dev __rte_unused, struct rte_eth_dev_info *info)
{
	info->max_mac_addrs = 1;
	info->max_rx_pktlen = MAX_PACKET_BYTES;
	info->max_rx_queues = RTE_MAX_QUEUES_PER_PORT;
	info->max_tx_queues = RTE_MAX_QUEUES_PER_PORT;
	return 0;
}

static int
update_link(struct rte_eth_dev *dev __rte_unused, int wait __rte_unused)
{
	return 0;
}

static int
setup_rx_queue(struct rte_eth_dev *dev, uint16_t queue, uint16_t size __rte_unused,
	       unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf __rte_unused,
	       struct rte_mempool *pool __rte_unused)
{
	dev->data->rx_queues[queue] = dev->data->dev_private;
	return 0;
}

static int
setup_tx_queue(struct rte_eth_dev *dev, uint16_t queue, uint16_t size __rte_unused,
	       unsigned int socket __rte_unused, const struct rte_eth_txconf *conf __rte_unused)
{
	dev->data->tx_queues[queue] = dev->data->dev_private;
	return 0;
}

static int
get_stats(struct rte_eth_dev *dev, NICDIAG_STATS_PARAMS(stats, queues))
{
	struct diag_port *port = dev->data->dev_private;

	if (port != NULL)
		stats->oerrors = port->discarded;
	return 0;
}

static int
reset_stats(struct rte_eth_dev *dev)
{
	struct diag_port *port = dev->data->dev_private;

	if (port != NULL)
		port->discarded = 0;
	return 0;
}

static int
init_diag(struct rte_eth_dev *dev, struct eth_dev_ops *ops, struct util_error *error)
{
	struct rte_eth_dev_data *data = dev->data;

	/* ethdev frees both with the port. */
	data->dev_private = rte_zmalloc(NULL, sizeof(struct diag_port), 0);
	data->mac_addrs = rte_zmalloc(NULL, sizeof(*data->mac_addrs), 0);
	if (data->dev_private == NULL || data->mac_addrs == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the port");
	rte_eth_random_addr(data->mac_addrs->addr_bytes);
	data->dev_link = (struct rte_eth_link){
		.link_speed = RTE_ETH_SPEED_NUM_UNKNOWN,
		.link_duplex = RTE_ETH_LINK_FULL_DUPLEX,
		.link_status = RTE_ETH_LINK_UP,
	};
	*ops = (struct eth_dev_ops){
		.dev_configure = succeed,
		.dev_start = start,
		.dev_stop = stop,
		.dev_infos_get = get_info,
		.link_update = update_link,
		.promiscuous_enable = succeed,
		.promiscuous_disable = succeed,
		.allmulticast_enable = succeed,
		.allmulticast_disable = succeed,
		.rx_queue_setup = setup_rx_queue,
		.tx_queue_setup = setup_tx_queue,
		.stats_get = get_stats,
		.stats_reset = reset_stats,
	};
	dev->rx_pkt_burst = receive_nothing;
	dev->tx_pkt_burst = discard;
	return 0;
}

/* A secondary process can only read either kind of port. */
static void
init_secondary(struct rte_eth_dev *dev, struct eth_dev_ops *ops)
{
	*ops = (struct eth_dev_ops){
		.dev_infos_get = get_info,
		.link_update = update_link,
		.stats_get = get_stats,
		.stats_reset = reset_stats,
	};
	dev->rx_pkt_burst = receive_nothing;
	dev->tx_pkt_burst = receive_nothing;
}

int
nicdiag_own_port_create(struct nicdiag_device *device, struct rte_vdev_device *bus_device,
			struct util_error *error)
{
	/* They are static, since another thread may be inside one when its port goes. */
	static struct eth_dev_ops all_ops[RTE_MAX_ETHPORTS];
	bool data = device->mode == NICDIAG_DATA_PORT;
	struct rte_eth_dev *dev = nicdiag_is_primary() ? rte_eth_vdev_allocate(bus_device, 0)
						       : rte_eth_dev_attach_secondary(device->name);
	struct eth_dev_ops *ops;
	int ret = 0;

	if (dev == NULL)
		return util_fail(error, ENOSPC, "cannot allocate a port");
	ops = &all_ops[dev->data->port_id];
	if (nicdiag_is_primary()) {
		ret = data ? nicdiag_port_init(dev, device->monitor, ops, error)
			   : init_diag(dev, ops, error);
	} else {
		dev->device = &bus_device->device;
		init_secondary(dev, ops);
		if (data)
			nicdiag_port_init_secondary(ops);
	}
	if (ret < 0) {
		rte_eth_dev_release_port(dev);
		return ret;
	}
	ops->dev_close = nicdiag_close_own_port;
	dev->dev_ops = ops;
	nicdiag_device_set_port(device, dev);
	rte_eth_dev_probing_finish(dev);
	return 0;
}

struct rte_eth_dev *
nicdiag_own_port(const struct rte_vdev_device *bus_device)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(bus_device));

	return dev != NULL && dev->device == &bus_device->device ? dev : NULL;
}
