/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Basic statistics and the link. Every process reads them from a copy in shared memory, which the
 * primary renews before it reads. A reset only notes the values, since their writers use no lock.
 */

#include "port.h"

#define SINCE_RESET(shared, counter) since((shared)->at_reset.counter, &(shared)->totals.counter)

/* The total is loaded last, so a reset by another thread cannot put it below @at_reset. */
static uint64_t
since(uint64_t at_reset, const _Atomic uint64_t *total)
{
	return *total - at_reset;
}

static void
copy_counters(struct port_counters *to, const struct port_counters *from)
{
	for (unsigned int id = 0; id < PORT_MAX_QUEUES; id++) {
		to[id].packets = from[id].packets;
		to[id].bytes = from[id].bytes;
		to[id].errors = from[id].errors;
		to[id].no_mbufs = from[id].no_mbufs;
	}
}

static void
copy_totals(struct port_totals *to, const struct port_totals *from)
{
	copy_counters(to->rx, from->rx);
	copy_counters(to->tx, from->tx);
	to->missed = from->missed;
}

static void
publish_link(const struct port *port)
{
	struct rte_eth_link link = {.link_autoneg = RTE_ETH_LINK_AUTONEG};

	if (port->wanted && port->link_up) {
		link.link_status = RTE_ETH_LINK_UP;
		link.link_duplex = RTE_ETH_LINK_FULL_DUPLEX;
		link.link_speed = port->link_mbps ?: RTE_ETH_SPEED_NUM_UNKNOWN;
	}
	rte_eth_linkstatus_set(port->dev, &link);
}

void
port_publish(struct port *port)
{
	pthread_mutex_lock(&port->publish_lock);
	if (port->dev != NULL) {
		struct port_shared *shared = port->dev->data->dev_private;

		port->totals.missed = monitor_out_of_buffer(port->monitor);
		copy_totals(&shared->totals, &port->totals);
		publish_link(port);
	}
	pthread_mutex_unlock(&port->publish_lock);
}

/* The command thread keeps the link's state fresh, so that asking for it costs no command. */
int
port_link_update(struct rte_eth_dev *dev, int wait __rte_unused)
{
	port_publish(port_of(dev));
	return 0;
}

static struct port_shared *
shared_state(struct rte_eth_dev *dev)
{
	if (port_of(dev) != NULL)
		port_publish(port_of(dev));
	return dev->data->dev_private;
}

int
port_stats_get(struct rte_eth_dev *dev, NICDIAG_STATS_PARAMS(stats, queues))
{
	typeof(NICDIAG_QUEUE_STATS(stats, queues)) each = NICDIAG_QUEUE_STATS(stats, queues);
	const struct port_shared *shared = shared_state(dev);

	for (unsigned int id = 0; id < PORT_MAX_QUEUES; id++) {
		uint64_t ipackets = SINCE_RESET(shared, rx[id].packets);
		uint64_t ibytes = SINCE_RESET(shared, rx[id].bytes);
		uint64_t ierrors = SINCE_RESET(shared, rx[id].errors);
		uint64_t opackets = SINCE_RESET(shared, tx[id].packets);
		uint64_t obytes = SINCE_RESET(shared, tx[id].bytes);

		stats->ipackets += ipackets;
		stats->ibytes += ibytes;
		stats->ierrors += ierrors;
		stats->rx_nombuf += SINCE_RESET(shared, rx[id].no_mbufs);
		stats->opackets += opackets;
		stats->obytes += obytes;
		stats->oerrors += SINCE_RESET(shared, tx[id].errors);
		if (each != NULL && id < RTE_DIM(each->q_ipackets)) {
			each->q_ipackets[id] = ipackets;
			each->q_ibytes[id] = ibytes;
			each->q_errors[id] = ierrors;
			each->q_opackets[id] = opackets;
			each->q_obytes[id] = obytes;
		}
	}
	stats->imissed = SINCE_RESET(shared, missed);
	return 0;
}

int
port_stats_reset(struct rte_eth_dev *dev)
{
	struct port_shared *shared = shared_state(dev);

	copy_totals(&shared->at_reset, &shared->totals);
	return 0;
}
