/* SPDX-License-Identifier: BSD-3-Clause */

/* The port as ethdev sees it: its creation, configuration, start, stop and close. */

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_errno.h>
#include <rte_malloc.h>

#include "../nicdiag_log.h"
#include "port.h"

#define MIN_DESCRIPTORS (2 * PORT_RX_BATCH)
#define DEFAULT_DESCRIPTORS 256
/* The device's 16-bit counters tell apart no more than this. */
#define LOG_MAX_DESCRIPTORS 15U
#define MEMORY_CALLBACK "nicdiag"

bool
port_is_abandoned(const struct port *port, const char *what)
{
	if (port->abandoned)
		NICDIAG_LOG(ERR, "port %u: cannot %s: it was given up when firmware failed it",
			    port->id, what);
	return port->abandoned;
}

int
port_call(struct port *port, const char *what, monitor_job *job, void *arg)
{
	struct util_error error;
	int ret;

	if (port_is_abandoned(port, what))
		return -EIO;
	ret = monitor_call(port->monitor, job, arg, &error);
	if (ret < 0)
		NICDIAG_LOG(ERR, "port %u: cannot %s: %s", port->id, what, error.text);
	if (ret == -ETIMEDOUT)
		port->abandoned = true;
	return ret;
}

static bool
same_settings(const struct port_settings *a, const struct port_settings *b)
{
	return rte_is_same_ether_addr(&a->mac, &b->mac) && a->mtu == b->mtu &&
	       a->promiscuous == b->promiscuous && a->all_multicast == b->all_multicast &&
	       a->rss_types == b->rss_types &&
	       memcmp(a->rss_key, b->rss_key, sizeof(a->rss_key)) == 0 &&
	       memcmp(a->rss_table, b->rss_table, sizeof(a->rss_table)) == 0;
}

int
port_change(struct port *port, const struct port_settings *settings)
{
	struct port_settings former = port->requested;
	int ret = 0;

	if (same_settings(&former, settings))
		return 0;
	if (port_is_abandoned(port, "change its settings"))
		return -EIO;
	port->requested = *settings;
	if (port->started)
		ret = port_call(port, "change its settings", port_change_job, port);
	if (ret < 0 && !port->abandoned)
		port->requested = former;
	return ret;
}

static int
get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct port_shared *shared = dev->data->dev_private;
	const struct devx_eth_info *device = &shared->info;
	const struct rte_eth_desc_lim limits = {
		.nb_max = 1U << MIN(device->log_max_ring, LOG_MAX_DESCRIPTORS),
		.nb_min = MIN_DESCRIPTORS,
		.nb_align = 1,
		.nb_seg_max = PORT_RX_BATCH,
		.nb_mtu_seg_max = PORT_RX_BATCH,
	};

	info->min_mtu = RTE_ETHER_MIN_MTU;
	info->max_mtu = device->max_mtu;
	info->max_rx_pktlen = device->max_mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
	info->min_rx_bufsize = RTE_ETHER_MIN_LEN;
	info->max_rx_queues = info->max_tx_queues = PORT_MAX_QUEUES;
	info->max_mac_addrs = 1;
	info->rx_desc_lim = info->tx_desc_lim = limits;
	info->tx_desc_lim.nb_seg_max = info->tx_desc_lim.nb_mtu_seg_max = PORT_MAX_TX_SEGMENTS;
	info->default_rxportconf.ring_size = DEFAULT_DESCRIPTORS;
	info->default_txportconf.ring_size = DEFAULT_DESCRIPTORS;
	info->default_rxportconf.burst_size = info->default_txportconf.burst_size = PORT_RX_BATCH;
	info->default_rxconf.rx_drop_en = 1;
	info->hash_key_size = PRM_TIR_KEY_BYTES;
	info->reta_size = device->rss_table_size;
	info->flow_type_rss_offloads = PORT_RSS_TYPES;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_RSS_HASH;
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
	if (device->checksums) {
		info->rx_offload_capa |= RTE_ETH_RX_OFFLOAD_CHECKSUM;
		info->tx_offload_capa |= RTE_ETH_TX_OFFLOAD_IPV4_CKSUM |
					 RTE_ETH_TX_OFFLOAD_UDP_CKSUM |
					 RTE_ETH_TX_OFFLOAD_TCP_CKSUM;
	}
	return 0;
}

static const uint32_t packet_types[] = {
	RTE_PTYPE_L2_ETHER,
	RTE_PTYPE_L3_IPV4_EXT_UNKNOWN,
	RTE_PTYPE_L3_IPV6_EXT_UNKNOWN,
	RTE_PTYPE_L4_TCP,
	RTE_PTYPE_L4_UDP,
	RTE_PTYPE_L4_FRAG,
	RTE_PTYPE_L4_NONFRAG,
	RTE_PTYPE_UNKNOWN,
};

/* 24.03 replaced the list's terminator with a count. */
#if RTE_VERSION < RTE_VERSION_NUM(24, 3, 0, 0)
static const uint32_t *
get_packet_types(struct rte_eth_dev *dev __rte_unused)
{
	return packet_types;
}
#else
static const uint32_t *
get_packet_types(struct rte_eth_dev *dev __rte_unused, size_t *count)
{
	*count = RTE_DIM(packet_types) - 1;
	return packet_types;
}
#endif

static int
configure(struct rte_eth_dev *dev)
{
	const struct rte_eth_conf *conf = &dev->data->dev_conf;
	struct port *port = port_of(dev);

	if (port_is_abandoned(port, "be configured"))
		return -EIO;
	if ((conf->rxmode.mq_mode & ~RTE_ETH_MQ_RX_RSS_FLAG) != 0 ||
	    conf->txmode.mq_mode != RTE_ETH_MQ_TX_NONE || conf->lpbk_mode != 0 ||
	    conf->intr_conf.rxq || conf->link_speeds != RTE_ETH_LINK_SPEED_AUTONEG) {
		NICDIAG_LOG(ERR,
			    "port %u has no DCB, VMDq, loopback mode, Rx interrupts or fixed speed",
			    port->id);
		return -ENOTSUP;
	}
	port->requested.mtu = dev->data->mtu;
	return port_configure_rss(dev);
}

static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	struct port *port = port_of(dev);
	struct port_settings settings = port->requested;

	if (port->started && !port_queues_fit(port, mtu)) {
		NICDIAG_LOG(ERR, "port %u: an MTU of %u needs more Rx buffers: stop the port first",
			    port->id, mtu);
		return -EBUSY;
	}
	settings.mtu = mtu;
	return port_change(port, &settings);
}

static void
finish(struct rte_eth_dev *dev)
{
	struct port *port = port_of(dev);

	port->wanted = false;
	port->started = false;
	if (port->abandoned || port->queue_leaked) {
		port->abandoned = true;
		NICDIAG_LOG(WARNING, "port %u: its mbufs are not freed, as the device may use them",
			    port->id);
	}
	port_queues_finish(dev);
	port_publish(port);
}

static int
start(struct rte_eth_dev *dev)
{
	struct port *port = port_of(dev);
	int ret;

	if (port_is_abandoned(port, "start"))
		return -EIO;
	ret = port_queues_prepare(dev);
	if (ret == 0) {
		port_memory_track(&port->memory);
		port->wanted = true;
		ret = port_call(port, "start", port_start_job, port);
	}
	port->started = ret == 0;
	if (ret < 0)
		finish(dev);
	return ret;
}

/* It always succeeds, so that the application can go on to close the port and exit. */
static int
stop(struct rte_eth_dev *dev)
{
	struct port *port = port_of(dev);

	if (!port->abandoned && port_call(port, "stop", port_stop_job, port) < 0)
		port->abandoned = true;
	finish(dev);
	return 0;
}

static void
on_mempool_event(enum rte_mempool_event event, struct rte_mempool *pool, void *arg)
{
	struct port *port = arg;
	struct util_error error;

	/* The pool's creator waits, so that its first packets need not. */
	if (event == RTE_MEMPOOL_EVENT_READY && port_memory_add_pool(&port->memory, pool))
		monitor_call(port->monitor, port_memory_job, port, &error);
	else if (event == RTE_MEMPOOL_EVENT_DESTROY)
		port_memory_remove_pool(&port->memory, pool);
	monitor_wake_port(port->monitor);
}

static void
on_memory_event(enum rte_mem_event event __rte_unused, const void *start, size_t length, void *arg)
{
	struct port *port = arg;

	port_memory_remapped(&port->memory, (uintptr_t)start, length);
}

static int
follow_memory(struct port *port, struct util_error *error)
{
	if (rte_mempool_event_callback_register(on_mempool_event, port) < 0)
		return util_fail(error, rte_errno, "cannot follow mempools: %s",
				 rte_strerror(rte_errno));
	/* Legacy memory has no such callbacks, and never changes. */
	if (rte_mem_event_callback_register(MEMORY_CALLBACK, on_memory_event, port) < 0 &&
	    rte_errno != ENOTSUP)
		return util_fail(error, rte_errno, "cannot follow DPDK's memory: %s",
				 rte_strerror(rte_errno));
	return 0;
}

static void
destroy(struct port *port)
{
	rte_mempool_event_callback_unregister(on_mempool_event, port);
	rte_mem_event_callback_unregister(MEMORY_CALLBACK, port);
	pthread_mutex_lock(&port->publish_lock);
	port->dev = NULL;
	pthread_mutex_unlock(&port->publish_lock);
	if (port->abandoned)
		return;
	pthread_mutex_destroy(&port->publish_lock);
	pthread_mutex_destroy(&port->memory.lock);
	free(port);
}

static const struct eth_dev_ops port_ops = {
	.dev_configure = configure,
	.dev_start = start,
	.dev_stop = stop,
	.dev_infos_get = get_info,
	.dev_supported_ptypes_get = get_packet_types,
	.link_update = port_link_update,
	.mtu_set = set_mtu,
	.mac_addr_set = port_mac_set,
	.promiscuous_enable = port_promiscuous_enable,
	.promiscuous_disable = port_promiscuous_disable,
	.allmulticast_enable = port_all_multicast_enable,
	.allmulticast_disable = port_all_multicast_disable,
	.rss_hash_update = port_rss_update,
	.rss_hash_conf_get = port_rss_query,
	.reta_update = port_reta_update,
	.reta_query = port_reta_query,
	.rx_queue_setup = port_rx_queue_setup,
	.rx_queue_start = port_rx_queue_start,
	.rx_queue_stop = port_rx_queue_stop,
	.rx_queue_release = port_rx_queue_release,
	.rxq_info_get = port_rx_queue_info,
	.tx_queue_setup = port_tx_queue_setup,
	.tx_queue_start = port_tx_queue_start,
	.tx_queue_stop = port_tx_queue_stop,
	.tx_queue_release = port_tx_queue_release,
	.txq_info_get = port_tx_queue_info,
	.tx_done_cleanup = port_tx_cleanup,
	.stats_get = port_stats_get,
	.stats_reset = port_stats_reset,
};

static int
set_up(struct rte_eth_dev *dev, struct port *port, struct util_error *error)
{
	int ret = monitor_call(port->monitor, port_describe_job, port, error);
	struct port_shared *shared;

	port->abandoned = ret == -ETIMEDOUT;
	if (ret < 0)
		return util_fail(error, -ret, "port=data: %s", error->text);
	if (port->info.max_send_wqe_bytes < PORT_MAX_TX_WQE_BYTES)
		return util_fail(error, ENOTSUP, "port=data: send WQEs of %u bytes are too small",
				 port->info.max_send_wqe_bytes);
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) < 0)
		return util_fail(error, errno, "port=data needs membarrier(2): %s",
				 strerror(errno));
	port_default_settings(port);
	/* ethdev frees both with the port. */
	dev->data->dev_private = shared = rte_zmalloc(NULL, sizeof(*shared), 0);
	dev->data->mac_addrs = rte_zmalloc(NULL, sizeof(*dev->data->mac_addrs), 0);
	if (shared == NULL || dev->data->mac_addrs == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the port in DPDK's memory");
	shared->info = port->info;
	*dev->data->mac_addrs = port->requested.mac;
	return follow_memory(port, error);
}

int
nicdiag_port_init(struct rte_eth_dev *dev, struct monitor *monitor, struct eth_dev_ops *ops,
		  struct util_error *error)
{
	struct port *port = aligned_alloc(alignof(struct port), sizeof(*port));
	int ret;

	if (port == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the port");
	memset(port, 0, sizeof(*port));
	port->dev = dev;
	port->monitor = monitor;
	port->id = dev->data->port_id;
	pthread_mutex_init(&port->memory.lock, NULL);
	pthread_mutex_init(&port->publish_lock, NULL);
	ret = set_up(dev, port, error);
	if (ret < 0) {
		destroy(port);
		return ret;
	}
	*ops = port_ops;
	dev->process_private = port;
	dev->data->dev_flags |= RTE_ETH_DEV_AUTOFILL_QUEUE_XSTATS;
	dev->rx_pkt_burst = port_rx_burst;
	dev->tx_pkt_burst = port_tx_burst;
	dev->tx_pkt_prepare = port_tx_prepare;
	return 0;
}

void
nicdiag_port_init_secondary(struct eth_dev_ops *ops)
{
	ops->dev_infos_get = get_info;
	ops->dev_supported_ptypes_get = get_packet_types;
	ops->stats_get = port_stats_get;
	ops->stats_reset = port_stats_reset;
}

void
nicdiag_port_close(struct rte_eth_dev *dev)
{
	struct port *port = port_of(dev);

	if (port->started)
		rte_eth_dev_stop(port->id);
	for (uint16_t id = 0; id < dev->data->nb_rx_queues; id++)
		port_rx_queue_release(dev, id);
	for (uint16_t id = 0; id < dev->data->nb_tx_queues; id++)
		port_tx_queue_release(dev, id);
	destroy(port);
	dev->process_private = NULL;
}
