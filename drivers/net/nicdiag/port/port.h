/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The data port's state, and the calls between its files.
 *
 * Three kinds of thread meet here. The application's control thread makes the ethdev calls, and
 * allocates and frees queues and their mbufs. The monitor's command thread does all that involves
 * firmware, and never touches a mempool. Burst functions own a queue while it is open.
 */

#ifndef PORT_H
#define PORT_H

#include "../nicdiag_compat.h"
#include "../nicdiag_port.h"
#include "queue.h"

#define PORT_MAX_QUEUES 64
#define PORT_RSS_TYPES \
	(RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER | \
	 RTE_ETH_RSS_NONFRAG_IPV4_TCP | RTE_ETH_RSS_NONFRAG_IPV4_UDP | RTE_ETH_RSS_IPV6 | \
	 RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER | RTE_ETH_RSS_NONFRAG_IPV6_TCP | \
	 RTE_ETH_RSS_NONFRAG_IPV6_UDP)

/* What the application can change while the port runs. */
struct port_settings {
	struct rte_ether_addr mac;
	uint16_t mtu;
	bool promiscuous;
	bool all_multicast;
	uint64_t rss_types;
	uint8_t rss_key[PRM_TIR_KEY_BYTES];
	uint16_t rss_table[DEVX_RSS_TABLE_SIZE];
};

/* They belong to the port, so that they outlast its queues. */
struct port_totals {
	struct port_counters rx[PORT_MAX_QUEUES];
	struct port_counters tx[PORT_MAX_QUEUES];
	_Atomic uint64_t missed;
};

/* The port's dev_private: all that a secondary process can see of it. */
struct port_shared {
	struct devx_eth_info info;
	struct port_totals totals, at_reset;
};

struct port {
	struct port_totals totals;
	struct monitor *monitor;
	struct monitor_port hooks;
	uint16_t id;
	struct devx_eth_info info;

	/* The control thread's. */
	bool started;
	/* A job may still be running, or the device may still write: nothing is ever freed. */
	bool abandoned;

	/* The control thread writes these for a job to read. */
	struct port_settings requested;
	struct port_queue *queues[2 * PORT_MAX_QUEUES]; /* those of Rx first */
	unsigned int queue_count;
	unsigned int rx_count;
	/* Once this is false, the command thread takes the port down, with a job or without. */
	atomic_bool wanted;

	/* The command thread's. */
	struct port_settings applied;
	struct devx_eth *eth; /* NULL while the port has nothing on the device */
	bool queue_leaked;
	uint64_t link_due_ns;
	uint64_t publish_due_ns;
	uint64_t rebuild_due_ns;
	unsigned int rebuild_attempts;

	atomic_bool link_up;
	atomic_uint link_mbps;
	struct port_memory memory;

	pthread_mutex_t publish_lock;
	struct rte_eth_dev *dev; /* NULL after close, which an abandoned port outlives */
};

/* NULL in a secondary process. */
static inline struct port *
port_of(const struct rte_eth_dev *dev)
{
	return dev->process_private;
}

/* control.c */

/* If so, it logs that as the reason why the port cannot do @what. */
bool port_is_abandoned(const struct port *port, const char *what);
/* Runs @job on the command thread, and logs a failure as one to do @what. */
int port_call(struct port *port, const char *what, monitor_job *job, void *arg);
/* Makes @settings the port's, now if it runs. After a failure the former ones hold. */
int port_change(struct port *port, const struct port_settings *settings);

/* device.c: jobs for the command thread, which take the port unless they say otherwise. */
monitor_job port_describe_job, port_start_job, port_stop_job, port_change_job, port_memory_job;
/* These take the queue. */
monitor_job port_queue_start_job, port_queue_stop_job;
/* Leaves a warning in the journal and the log, saying @what went wrong and why. */
void port_notice(struct port *port, const char *what, const struct util_error *error);

/* queue.c */
int port_rx_queue_setup(struct rte_eth_dev *dev, uint16_t id, uint16_t size, unsigned int socket,
			const struct rte_eth_rxconf *conf, struct rte_mempool *pool);
int port_tx_queue_setup(struct rte_eth_dev *dev, uint16_t id, uint16_t size, unsigned int socket,
			const struct rte_eth_txconf *conf);
void port_rx_queue_release(struct rte_eth_dev *dev, uint16_t id);
void port_tx_queue_release(struct rte_eth_dev *dev, uint16_t id);
int port_rx_queue_start(struct rte_eth_dev *dev, uint16_t id);
int port_tx_queue_start(struct rte_eth_dev *dev, uint16_t id);
int port_rx_queue_stop(struct rte_eth_dev *dev, uint16_t id);
int port_tx_queue_stop(struct rte_eth_dev *dev, uint16_t id);
void port_rx_queue_info(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_rxq_info *info);
void port_tx_queue_info(struct rte_eth_dev *dev, uint16_t id, struct rte_eth_txq_info *info);
/* Lists the queues in the port, shapes them for its MTU and fills those that start with it. */
int port_queues_prepare(struct rte_eth_dev *dev);
/* Marks every queue as stopped, and frees its mbufs unless the port is abandoned. */
void port_queues_finish(struct rte_eth_dev *dev);
bool port_queues_fit(const struct port *port, uint16_t mtu);

/* steering.c */
void port_default_settings(struct port *port);
int port_configure_rss(struct rte_eth_dev *dev);
/* Command thread. */
int port_steer(struct port *port, const struct port_settings *settings, struct util_error *error);
int port_promiscuous_enable(struct rte_eth_dev *dev);
int port_promiscuous_disable(struct rte_eth_dev *dev);
int port_all_multicast_enable(struct rte_eth_dev *dev);
int port_all_multicast_disable(struct rte_eth_dev *dev);
int port_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *mac);
int port_rss_update(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int port_rss_query(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf);
int port_reta_update(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size);
int port_reta_query(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size);

/* stats.c */

/* Any thread. Copies the counters and the link's state to DPDK's shared memory. */
void port_publish(struct port *port);
int port_link_update(struct rte_eth_dev *dev, int wait);
/* A secondary process may call these two. */
int port_stats_get(struct rte_eth_dev *dev, NICDIAG_STATS_PARAMS(stats, queues));
int port_stats_reset(struct rte_eth_dev *dev);

#endif /* PORT_H */
