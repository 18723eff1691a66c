/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reads a port's own statistics. net_mlx5's stats_get asks the firmware, and corrupts imissed if
 * two threads are in it. So our read begins only while the application is not in the driver, and
 * the application waits only briefly for ours. Whoever cannot go in gets the latest result instead.
 */

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include <dev_driver.h>
#include <rte_mempool.h>
#include <rte_string_fns.h>

#include "nicdiag.h"

/* A read that has taken longer than this is waiting for sick firmware. */
#define SLOW_READ_NS (200 * NS_PER_MS)
#define POLL_US 50
#define MAX_MEMPOOLS 32

struct result {
	uint64_t read_ns; /* 0 if there is none */
	uint32_t epoch;
	struct rte_eth_stats stats;
	NICDIAG_QUEUE_STATS_TYPE queues;
};

/* Each side announces itself and then looks for the other, so at least one of them sees both. */
struct reader {
	atomic_uint callers; /* the application's threads in the driver */
	_Atomic uint64_t reading_since; /* 0 while we are not in the driver */
	atomic_bool allowed;
	atomic_bool reset_wanted;
	_Atomic uint32_t epoch;
	atomic_flag latest_in_use;
	struct result latest;
};

static struct reader readers[RTE_MAX_ETHPORTS];

static struct reader *
reader_of(const struct rte_eth_dev *dev)
{
	return &readers[dev - rte_eth_devices];
}

bool
nicdiag_stats_enter(const struct rte_eth_dev *dev, bool frees)
{
	struct reader *reader = reader_of(dev);
	uint64_t since;

	reader->callers++;
	while ((since = reader->reading_since) != 0 && !nicdiag_forked) {
		if (!frees && util_clock_ns(CLOCK_MONOTONIC) > since + SLOW_READ_NS)
			return false;
		usleep(POLL_US);
	}
	return true;
}

void
nicdiag_stats_leave(const struct rte_eth_dev *dev)
{
	reader_of(dev)->callers--;
}

/* Copies to or from the latest result, unless another thread is doing so. */
static bool
copy_result(struct reader *reader, struct result *to, const struct result *from)
{
	if (atomic_flag_test_and_set(&reader->latest_in_use))
		return false;
	*to = *from;
	atomic_flag_clear(&reader->latest_in_use);
	return true;
}

bool
nicdiag_stats_allow(uint16_t port_id, bool allow)
{
	struct reader *reader = &readers[port_id];

	reader->epoch++;
	reader->allowed = allow;
	/* The application's calls may pass us by from now on, which would leave it out of date. */
	if (!allow)
		copy_result(reader, &reader->latest, &(struct result){0});
	return reader->reading_since == 0;
}

static int
reset_now(struct rte_eth_dev *dev)
{
	struct reader *reader = reader_of(dev);
	int ret;

	reader->epoch++;
	ret = nicdiag_driver_ops(dev)->stats_reset(dev);
	copy_result(reader, &reader->latest,
		    &(struct result){util_clock_ns(CLOCK_MONOTONIC), ++reader->epoch});
	return ret;
}

static int
read_now(struct rte_eth_dev *dev, struct result *result)
{
	struct reader *reader = reader_of(dev);
	int ret;

	if (atomic_exchange(&reader->reset_wanted, false))
		reset_now(dev);
	*result = (struct result){util_clock_ns(CLOCK_MONOTONIC), reader->epoch};
	result->stats.rx_nombuf = dev->data->rx_mbuf_alloc_failed;
	ret = nicdiag_driver_ops(dev)->stats_get(
		dev, NICDIAG_STATS_ARGS(&result->stats, &result->queues));
	if (ret == 0)
		copy_result(reader, &reader->latest, result);
	return ret;
}

static int
get_stats(struct rte_eth_dev *dev, NICDIAG_STATS_PARAMS(stats, queues))
{
	void *each = NICDIAG_QUEUE_STATS(stats, queues);
	struct reader *reader = reader_of(dev);
	struct result result = {0};
	int ret = 0;

	if (nicdiag_stats_enter(dev, false))
		ret = read_now(dev, &result);
	else if (!reader->reset_wanted &&
		 (!copy_result(reader, &result, &reader->latest) || result.read_ns == 0))
		ret = -EAGAIN;
	nicdiag_stats_leave(dev);
	*stats = result.stats;
	/* Before 25.11 the queues' counters are in @stats, and have been copied with it. */
	if (each != NULL && each != stats)
		memcpy(each, &result.queues, sizeof(result.queues));
	return ret;
}

static int
reset_stats(struct rte_eth_dev *dev)
{
	bool now = nicdiag_stats_enter(dev, false);
	int ret;

	/* If our read is slow, whoever is next in the driver resets them. Until then they read 0.
	 */
	reader_of(dev)->reset_wanted = !now;
	ret = now ? reset_now(dev) : 0;
	nicdiag_stats_leave(dev);
	return ret;
}

/* Stopping frees nothing that stats_get uses, so it need not wait for a slow read. */
static int
stop(struct rte_eth_dev *dev)
{
	struct reader *reader = reader_of(dev);
	bool allowed = atomic_exchange(&reader->allowed, false);
	int ret;

	nicdiag_stats_enter(dev, false);
	ret = nicdiag_driver_ops(dev)->dev_stop(dev);
	nicdiag_stats_leave(dev);
	reader->allowed = allowed && ret != 0;
	return ret;
}

static int
close_port(struct rte_eth_dev *dev)
{
	struct reader *reader = reader_of(dev);
	int ret;

	reader->allowed = false;
	nicdiag_stats_enter(dev, true);
	ret = nicdiag_driver_ops(dev)->dev_close(dev);
	nicdiag_stats_leave(dev);
	reader->reset_wanted = false;
	return ret;
}

static void
release_rx_queue(struct rte_eth_dev *dev, uint16_t queue)
{
	nicdiag_stats_enter(dev, true);
	nicdiag_driver_ops(dev)->rx_queue_release(dev, queue);
	nicdiag_stats_leave(dev);
}

static void
release_tx_queue(struct rte_eth_dev *dev, uint16_t queue)
{
	nicdiag_stats_enter(dev, true);
	nicdiag_driver_ops(dev)->tx_queue_release(dev, queue);
	nicdiag_stats_leave(dev);
}

#define WRAP(member, wrapper) (ops->member = ops->member != NULL ? (wrapper) : NULL)

void
nicdiag_stats_wrap(struct eth_dev_ops *ops)
{
	WRAP(stats_get, get_stats);
	WRAP(stats_reset, reset_stats);
	WRAP(dev_stop, stop);
	WRAP(dev_close, close_port);
	WRAP(rx_queue_release, release_rx_queue);
	WRAP(tx_queue_release, release_tx_queue);
}

struct mempools {
	const struct rte_mempool *list[MAX_MEMPOOLS];
	unsigned int count;
	struct monitor_port_stats *port;
};

static bool
is_listed(const struct mempools *pools, const struct rte_mempool *pool)
{
	for (unsigned int i = 0; i < pools->count; i++) {
		if (pools->list[i] == pool)
			return true;
	}
	return false;
}

/*
 * It reads the ring's two indexes, and no lcore's cache. Counting another kind of pool may take the
 * lock that the forwarding cores use.
 */
static void
note_emptiest(struct rte_mempool *pool, void *arg)
{
	const struct mempools *pools = arg;
	struct monitor_port_stats *port = pools->port;
	unsigned int left;

	if (!is_listed(pools, pool))
		return;
	if (port->mempool_size == 0)
		port->mempool_numa_node = pool->mz->socket_id;
	if (strncmp(rte_mempool_get_ops(pool->ops_index)->name, "ring_", strlen("ring_")) != 0)
		return;
	left = rte_mempool_get_ops(pool->ops_index)->get_count(pool);
	if (port->mempool_size != 0 && left >= port->mempool_free)
		return;
	rte_strlcpy(port->mempool, pool->name, sizeof(port->mempool));
	port->mempool_size = pool->size;
	port->mempool_free = left;
	port->mempool_numa_node = pool->mz->socket_id;
}

static void
keep_smallest(uint32_t *smallest, uint32_t size)
{
	if (size != 0 && (*smallest == 0 || size < *smallest))
		*smallest = size;
}

/* None of this changes while the port runs, and the drivers only copy it. */
static void
read_queues(struct rte_eth_dev *dev, struct monitor_port_stats *port, struct mempools *pools)
{
	const struct eth_dev_ops *ops = nicdiag_driver_ops(dev);
	const struct rte_eth_dev_data *data = dev->data;

	port->rx_queues = data->nb_rx_queues;
	port->tx_queues = data->nb_tx_queues;
	port->mtu = data->mtu;
	port->port_numa_node = dev->device->numa_node;
	for (uint16_t id = 0; ops->rxq_info_get != NULL && id < port->rx_queues; id++) {
		struct rte_eth_rxq_info info = {0};

		if (data->rx_queues[id] != NULL && !rte_eth_dev_is_rx_hairpin_queue(dev, id))
			ops->rxq_info_get(dev, id, &info);
		keep_smallest(&port->rx_descriptors, info.nb_desc);
		if (pools->count < MAX_MEMPOOLS && !is_listed(pools, info.mp))
			pools->list[pools->count++] = info.mp;
	}
	for (uint16_t id = 0; ops->txq_info_get != NULL && id < port->tx_queues; id++) {
		struct rte_eth_txq_info info = {0};

		if (data->tx_queues[id] != NULL && !rte_eth_dev_is_tx_hairpin_queue(dev, id))
			ops->txq_info_get(dev, id, &info);
		keep_smallest(&port->tx_descriptors, info.nb_desc);
	}
}

bool
nicdiag_stats_read(uint16_t port_id, struct monitor_port_stats *port)
{
	struct rte_eth_dev *dev = &rte_eth_devices[port_id];
	struct reader *reader = &readers[port_id];
	struct mempools pools = {.port = port};
	struct result result = {0};
	uint64_t idle = 0;
	bool good = false;

	*port = (struct monitor_port_stats){.mempool_numa_node = -1};
	if (!atomic_compare_exchange_strong(&reader->reading_since, &idle,
					    util_clock_ns(CLOCK_MONOTONIC)))
		return false;
	if (reader->allowed) {
		read_queues(dev, port, &pools);
		/* The walk passes over a mempool that the application has freed too early. */
		rte_mempool_walk(note_emptiest, &pools);
		good = reader->callers == 0 ? read_now(dev, &result) == 0
					    : copy_result(reader, &result, &reader->latest);
		if (reader->callers == 0 && atomic_exchange(&reader->reset_wanted, false))
			reset_now(dev);
	}
	reader->reading_since = 0;

	port->read_ns = result.read_ns;
	port->epoch = result.epoch;
	port->rx_packets = result.stats.ipackets;
	port->tx_packets = result.stats.opackets;
	port->rx_missed = result.stats.imissed;
	port->rx_no_mbuf = result.stats.rx_nombuf;
	port->rx_errors = result.stats.ierrors;
	port->tx_errors = result.stats.oerrors;
	return good && result.read_ns != 0 && result.epoch == reader->epoch;
}

/* Unlike memcpy(), it fails cleanly if the memory has been freed and unmapped meanwhile. */
static bool
copy_safely(void *to, const void *from, size_t size)
{
	struct iovec local = {to, size}, remote = {(void *)(uintptr_t)from, size};

	return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

bool
nicdiag_copy_queue(uint16_t port_id, bool tx, uint16_t queue, void *to, size_t size)
{
	struct rte_eth_dev_data data, *live;
	void *address;

	return copy_safely(&live, &rte_eth_devices[port_id].data, sizeof(void *)) &&
	       copy_safely(&data, live, sizeof(data)) &&
	       queue < (tx ? data.nb_tx_queues : data.nb_rx_queues) &&
	       copy_safely(&address, (tx ? data.tx_queues : data.rx_queues) + queue,
			   sizeof(address)) &&
	       copy_safely(to, address, size);
}
