/* SPDX-License-Identifier: BSD-3-Clause */

/* Basic statistics. A reset only notes the values, since their writers use no lock. */

#include "port.h"

#define SINCE_RESET(queue, counter) ((queue)->counters.counter - (queue)->at_reset.counter)

int
port_stats_get(struct rte_eth_dev *dev, NICDIAG_STATS_PARAMS(stats, queues))
{
	typeof(NICDIAG_QUEUE_STATS(stats, queues)) each = NICDIAG_QUEUE_STATS(stats, queues);
	const struct port *port = port_of(dev);

	for (uint16_t id = 0; id < dev->data->nb_rx_queues; id++) {
		const struct port_queue *queue = dev->data->rx_queues[id];
		uint64_t packets, bytes, errors;

		if (queue == NULL)
			continue;
		stats->ipackets += packets = SINCE_RESET(queue, packets);
		stats->ibytes += bytes = SINCE_RESET(queue, bytes);
		stats->ierrors += errors = SINCE_RESET(queue, errors);
		stats->rx_nombuf += SINCE_RESET(queue, no_mbufs);
		if (each != NULL && id < RTE_DIM(each->q_ipackets)) {
			each->q_ipackets[id] = packets;
			each->q_ibytes[id] = bytes;
			each->q_errors[id] = errors;
		}
	}
	for (uint16_t id = 0; id < dev->data->nb_tx_queues; id++) {
		const struct port_queue *queue = dev->data->tx_queues[id];
		uint64_t packets, bytes;

		if (queue == NULL)
			continue;
		stats->opackets += packets = SINCE_RESET(queue, packets);
		stats->obytes += bytes = SINCE_RESET(queue, bytes);
		stats->oerrors += SINCE_RESET(queue, errors);
		if (each != NULL && id < RTE_DIM(each->q_opackets)) {
			each->q_opackets[id] = packets;
			each->q_obytes[id] = bytes;
		}
	}
	stats->imissed = monitor_out_of_buffer(port->monitor) - port->missed_at_reset;
	return 0;
}

static void
reset_queues(void **queues, uint16_t count)
{
	for (uint16_t id = 0; id < count; id++) {
		struct port_queue *queue = queues[id];

		if (queue == NULL)
			continue;
		queue->at_reset.packets = queue->counters.packets;
		queue->at_reset.bytes = queue->counters.bytes;
		queue->at_reset.errors = queue->counters.errors;
		queue->at_reset.no_mbufs = queue->counters.no_mbufs;
	}
}

int
port_stats_reset(struct rte_eth_dev *dev)
{
	struct port *port = port_of(dev);

	reset_queues(dev->data->rx_queues, dev->data->nb_rx_queues);
	reset_queues(dev->data->tx_queues, dev->data->nb_tx_queues);
	port->missed_at_reset = monitor_out_of_buffer(port->monitor);
	return 0;
}
