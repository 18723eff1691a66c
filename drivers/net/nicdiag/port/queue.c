/* SPDX-License-Identifier: BSD-3-Clause */

/* Queues as the application sees them: set up, started, stopped and released. */

#include <errno.h>

#include <rte_malloc.h>

#include "../nicdiag_log.h"
#include "port.h"

/* Each covers its headers at their longest, and ends where a WQE segment does. */
static const uint8_t inline_bytes[] = {
	[PRM_INLINE_L2] = 18,
	[PRM_INLINE_IP] = 82,
	[PRM_INLINE_TCP_UDP] = PORT_MAX_INLINE_BYTES,
};

/* From the C library's heap, as an abandoned queue must outlive DPDK's. */
static struct port_queue *
allocate(struct port *port, uint16_t id, uint16_t descriptors)
{
	uint32_t size = rte_align32pow2(descriptors);
	size_t bytes = sizeof(struct port_queue) + size * sizeof(struct rte_mbuf *);
	struct port_queue *queue = aligned_alloc(RTE_CACHE_LINE_SIZE, bytes);

	if (queue == NULL) {
		NICDIAG_LOG(ERR, "port %u: no memory to set up queue %u", port->id, id);
		return NULL;
	}
	memset(queue, 0, bytes);
	queue->mask = size - 1;
	queue->log_cq_size = rte_log2_u32(size);
	queue->memory = &port->memory;
	queue->port = port;
	queue->monitor = port->monitor;
	queue->port_id = port->id;
	queue->id = id;
	return queue;
}

static uint64_t
fresh_mbuf_fields(uint16_t port_id)
{
	struct rte_mbuf mbuf = {.data_off = RTE_PKTMBUF_HEADROOM, .nb_segs = 1, .port = port_id};
	uint64_t fields;

	static_assert(offsetof(struct rte_mbuf, ol_flags) - offsetof(struct rte_mbuf, data_off) ==
			      sizeof(fields),
		      "data_off, refcnt, nb_segs and port make one word");
	rte_mbuf_refcnt_set(&mbuf, 1);
	memcpy(&fields, RTE_PTR_ADD(&mbuf, offsetof(struct rte_mbuf, data_off)), sizeof(fields));
	return fields;
}

int
port_rx_queue_setup(struct rte_eth_dev *dev, uint16_t id, uint16_t size,
		    unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf,
		    struct rte_mempool *pool)
{
	struct port_queue *queue = allocate(port_of(dev), id, size);

	if (queue == NULL)
		return -ENOMEM;
	queue->counters = &queue->port->totals.rx[id];
	queue->pool = pool;
	queue->buffer_bytes = rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM;
	queue->rearm = fresh_mbuf_fields(queue->port_id);
	if (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF)
		queue->rx_flags = RTE_MBUF_F_EXTERNAL;
	queue->deferred = conf->rx_deferred_start;
	dev->data->rx_queues[id] = queue;
	return 0;
}

int
port_tx_queue_setup(struct rte_eth_dev *dev, uint16_t id, uint16_t size,
		    unsigned int socket __rte_unused, const struct rte_eth_txconf *conf)
{
	struct port_queue *queue = allocate(port_of(dev), id, size);

	if (queue == NULL)
		return -ENOMEM;
	queue->counters = &queue->port->totals.tx[id];
	queue->send = true;
	queue->inline_bytes = inline_bytes[queue->port->info.inline_mode];
	queue->deferred = conf->tx_deferred_start;
	dev->data->tx_queues[id] = queue;
	return 0;
}

static void
release(struct rte_eth_dev *dev, void **slot)
{
	if (*slot != NULL && !port_of(dev)->abandoned)
		free(*slot);
	*slot = NULL;
}

void
port_rx_queue_release(struct rte_eth_dev *dev, uint16_t id)
{
	release(dev, &dev->data->rx_queues[id]);
}

void
port_tx_queue_release(struct rte_eth_dev *dev, uint16_t id)
{
	release(dev, &dev->data->tx_queues[id]);
}

static void
set_filled(struct rte_eth_dev *dev, struct port_queue *queue, bool filled)
{
	uint8_t *states = queue->send ? dev->data->tx_queue_state : dev->data->rx_queue_state;

	queue->filled = filled;
	states[queue->id] = filled ? RTE_ETH_QUEUE_STATE_STARTED : RTE_ETH_QUEUE_STATE_STOPPED;
}

static int
fill(struct rte_eth_dev *dev, struct port_queue *queue)
{
	if (!queue->send && port_rx_fill(queue) < 0) {
		NICDIAG_LOG(ERR,
			    "port %u: mempool %s has too few mbufs to fill Rx queue %u with %u",
			    queue->port_id, queue->pool->name, queue->id, queue->mask + 1);
		return -ENOMEM;
	}
	set_filled(dev, queue, true);
	return 0;
}

static void
empty(struct rte_eth_dev *dev, struct port_queue *queue)
{
	if (queue->filled && !queue->port->abandoned)
		(queue->send ? port_tx_empty : port_rx_empty)(queue);
	set_filled(dev, queue, false);
}

static int
start(struct rte_eth_dev *dev, struct port_queue *queue)
{
	int ret = port_is_abandoned(queue->port, "start a queue") ? -EIO : fill(dev, queue);

	if (ret == 0)
		ret = port_call(queue->port, "start a queue", port_queue_start_job, queue);
	if (ret < 0)
		empty(dev, queue);
	return ret;
}

static int
stop(struct rte_eth_dev *dev, struct port_queue *queue)
{
	int ret = port_call(queue->port, "stop a queue", port_queue_stop_job, queue);

	if (ret == 0)
		empty(dev, queue);
	return ret;
}

int
port_rx_queue_start(struct rte_eth_dev *dev, uint16_t id)
{
	return start(dev, dev->data->rx_queues[id]);
}

int
port_tx_queue_start(struct rte_eth_dev *dev, uint16_t id)
{
	return start(dev, dev->data->tx_queues[id]);
}

int
port_rx_queue_stop(struct rte_eth_dev *dev, uint16_t id)
{
	return stop(dev, dev->data->rx_queues[id]);
}

int
port_tx_queue_stop(struct rte_eth_dev *dev, uint16_t id)
{
	return stop(dev, dev->data->tx_queues[id]);
}

void
port_rx_queue_info(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_rxq_info *info)
{
	const struct port_queue *queue = dev->data->rx_queues[id];

	info->mp = queue->pool;
	info->nb_desc = queue->mask + 1;
	info->rx_buf_size = queue->buffer_bytes;
	info->scattered_rx = queue->log_segments != 0;
	info->conf.rx_free_thresh = PORT_RX_BATCH;
	info->conf.rx_drop_en = 1;
	info->conf.rx_deferred_start = queue->deferred;
	info->conf.offloads = dev->data->dev_conf.rxmode.offloads;
}

void
port_tx_queue_info(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_txq_info *info)
{
	const struct port_queue *queue = dev->data->tx_queues[id];

	info->nb_desc = queue->mask + 1;
	info->conf.tx_deferred_start = queue->deferred;
	info->conf.offloads = dev->data->dev_conf.txmode.offloads;
}

static uint32_t
frame_bytes(uint16_t mtu)
{
	return mtu + PRM_MTU_OVERHEAD - RTE_ETHER_CRC_LEN;
}

bool
port_queues_fit(const struct port *port, uint16_t mtu)
{
	for (unsigned int i = 0; i < port->rx_count; i++)
		if ((uint32_t)port->queues[i]->buffer_bytes << port->queues[i]->log_segments <
		    frame_bytes(mtu))
			return false;
	return true;
}

/* Gives each receive WQE enough buffers for the longest frame. */
static int
size_rx_wqes(struct rte_eth_dev *dev, struct port_queue *queue)
{
	const struct port *port = queue->port;
	uint32_t buffers = howmany(frame_bytes(port->requested.mtu), MAX(queue->buffer_bytes, 1));
	uint32_t most = MIN(PORT_RX_BATCH, port->info.max_recv_wqe_bytes / PRM_WQE_SEGMENT_BYTES);
	bool scatter = dev->data->dev_conf.rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER;

	if (rte_align32pow2(buffers) > (scatter ? most : 1)) {
		NICDIAG_LOG(ERR, "port %u: an MTU of %u needs %u mbufs of Rx queue %u: %s",
			    port->id, port->requested.mtu, buffers, queue->id,
			    scatter ? "use larger ones"
				    : "use larger ones, or enable the Rx offload SCATTER");
		return -EINVAL;
	}
	queue->log_segments = rte_log2_u32(buffers);
	queue->log_cq_size = rte_log2_u32(queue->mask + 1) - queue->log_segments;
	dev->data->scattered_rx |= buffers > 1;
	return 0;
}

static int
list_queues(struct port *port, void **queues, uint16_t count, const char *direction)
{
	for (uint16_t id = 0; id < count; id++) {
		if (queues[id] == NULL) {
			NICDIAG_LOG(ERR, "port %u: %s queue %u is not set up", port->id, direction,
				    id);
			return -EINVAL;
		}
		port->queues[port->queue_count++] = queues[id];
	}
	return 0;
}

int
port_queues_prepare(struct rte_eth_dev *dev)
{
	struct rte_eth_dev_data *data = dev->data;
	struct port *port = port_of(dev);
	int ret;

	port->queue_count = 0;
	data->scattered_rx = 0;
	ret = list_queues(port, data->rx_queues, data->nb_rx_queues, "Rx");
	port->rx_count = port->queue_count;
	if (ret == 0)
		ret = list_queues(port, data->tx_queues, data->nb_tx_queues, "Tx");
	for (unsigned int i = 0; ret == 0 && i < port->queue_count; i++) {
		struct port_queue *queue = port->queues[i];

		if (!queue->send)
			ret = size_rx_wqes(dev, queue);
		if (ret == 0 && !queue->deferred)
			ret = fill(dev, queue);
	}
	return ret;
}

void
port_queues_finish(struct rte_eth_dev *dev)
{
	struct port *port = port_of(dev);

	for (unsigned int i = 0; i < port->queue_count; i++)
		empty(dev, port->queues[i]);
}
