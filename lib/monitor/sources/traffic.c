/* SPDX-License-Identifier: BSD-3-Clause */

/* The DPDK port's own statistics and mempool, and whether what it has posted has been sent. */

#include "link.h"
#include "source.h"

#define SCOPE "the DPDK port"
/* With packets inlined, the rings hold more of them than they have descriptors. */
#define MOST_PER_DESCRIPTOR 8

enum reading {
	RX_PACKETS,
	TX_PACKETS,
	RX_MISSED,
	RX_NO_MBUF,
	RX_ERRORS,
	TX_ERRORS,
	TOTALS,
	RX_DESCRIPTORS = TOTALS,
	TX_DESCRIPTORS,
	MTU,
	MEMPOOL_SIZE,
	MEMPOOL_FREE,
	MEMPOOL_NODE,
	TX_PENDING,
	EPOCH,
	STARTED,
	READINGS,
};

static const char *const descriptions[READINGS][2] = {
	[RX_PACKETS] = {"ipackets", "packets that the application has received"},
	[TX_PACKETS] = {"opackets", "packets that the application has posted"},
	[RX_MISSED] = {"imissed", "packets dropped because an Rx ring had no buffer"},
	[RX_NO_MBUF] = {"rx_nombuf", "times that an Rx ring could not get mbufs"},
	[RX_ERRORS] = {"ierrors", "packets that failed in an Rx queue"},
	[TX_ERRORS] = {"oerrors", "packets that failed in a Tx queue"},
	[RX_DESCRIPTORS] = {"rx_descriptors", "the smallest Rx ring, times the number of rings"},
	[TX_DESCRIPTORS] = {"tx_descriptors", "the smallest Tx ring"},
	[MTU] = {"mtu", "the port's MTU"},
	[MEMPOOL_SIZE] = {"mempool_size", "the mbufs of the Rx mempool that has the fewest left"},
	[MEMPOOL_FREE] = {"mempool_free", "those that are left, apart from the lcores' caches"},
	[MEMPOOL_NODE] = {"mempool_numa_node", "the NUMA node of that mempool, or -1"},
	[TX_PENDING] = {"tx_pending", "packets that were posted but not sent when Tx came to rest"},
	[EPOCH] = {"epoch", "changes when the port is started, configured or reset"},
	[STARTED] = {"started", "1 while the port is started"},
};

/*
 * Tx is stuck, and not idle, if packets that the application posted have not left the vport. The
 * two counts can be compared only while they stand still, so each rest is held against the last.
 */
struct tx_account {
	bool has_base;
	bool at_rest; /* nothing has been posted since the base was taken */
	uint64_t base; /* link_packets_sent() at that time */
	uint64_t posted; /* since then */
	uint64_t pending;
	uint64_t retry_at;
	uint64_t backoff_ns;
};

struct traffic {
	struct source source;
	int indexes[READINGS];
	bool sampled;
	bool running;
	struct monitor_port_stats last;
	uint64_t totals[TOTALS];
	struct tx_account tx;
};

/* A count that fell was reset, or lost a queue, so its rise is not known. */
static uint64_t
rise(uint64_t before, uint64_t after)
{
	return after >= before ? after - before : 0;
}

static bool
read_sent(struct traffic *traffic, uint64_t now, uint64_t *sent)
{
	const struct monitor_device *device = traffic->source.device;
	struct util_error error = {"there is no DevX context"};
	struct tx_account *tx = &traffic->tx;

	if (now < tx->retry_at)
		return false;
	if (device->devx != NULL &&
	    link_packets_sent(device->devx, &device->host, sent, &error) == 0) {
		tx->backoff_ns = 0;
		source_unseen(&traffic->source, "stuck_tx", NULL);
		return true;
	}
	if (device->devx != NULL)
		tx->retry_at = now + source_backoff(&tx->backoff_ns, 2 * NS_PER_SEC);
	util_fail(&error, 0, "stuck Tx cannot be told from idle: %s", error.text);
	source_unseen(&traffic->source, "stuck_tx", error.text);
	return false;
}

/* A port that stays idle, or busy, costs no command. */
static void
note_rest(struct traffic *traffic, uint64_t now)
{
	uint64_t ring = traffic->last.tx_descriptors, sent, missing;
	struct tx_account *tx = &traffic->tx;

	if (tx->at_rest || !read_sent(traffic, now, &sent))
		return;
	missing = tx->has_base ? tx->posted - (sent - tx->base) : 0;
	/*
	 * Too few would not stop a queue, and too many would not fit in the queues. Those were
	 * dropped on the way out, as a flow rule may do.
	 */
	if (missing > ring / 4 && missing <= ring * traffic->last.tx_queues * MOST_PER_DESCRIPTOR)
		tx->pending = missing;
	else
		*tx = (struct tx_account){.has_base = true, .at_rest = true, .base = sent};
}

static void
follow_tx(struct traffic *traffic, const struct monitor_port_stats *stats, uint64_t now)
{
	const struct monitor_port_stats *last = &traffic->last;
	struct tx_account *tx = &traffic->tx;
	uint64_t posted = rise(last->tx_packets, stats->tx_packets);

	/* A queue that fails or is stopped throws away what it held, and nobody says how much. */
	if (stats->tx_errors != last->tx_errors || (stats->epoch != last->epoch && !tx->at_rest))
		tx->has_base = tx->at_rest = false;
	tx->posted += posted;
	if (posted != 0 || !tx->has_base)
		tx->pending = 0;
	if (stats->tx_packets != last->tx_packets)
		tx->at_rest = false;
	else
		note_rest(traffic, now);
}

static void
deliver(struct traffic *traffic)
{
	const struct monitor_port_stats *stats = &traffic->last;
	struct monitor *monitor = traffic->source.monitor;
	struct counter_reading readings[READINGS];
	uint64_t values[READINGS] = {
		[RX_DESCRIPTORS] = (uint64_t)stats->rx_descriptors * stats->rx_queues,
		[TX_DESCRIPTORS] = stats->tx_descriptors,
		[MTU] = stats->mtu,
		[MEMPOOL_SIZE] = stats->mempool_size,
		[MEMPOOL_FREE] = stats->mempool_free,
		[MEMPOOL_NODE] = stats->mempool_numa_node,
		[TX_PENDING] = traffic->tx.pending,
		[EPOCH] = stats->epoch,
		[STARTED] = traffic->running,
	};
	unsigned int count = 0;

	memcpy(values, traffic->totals, sizeof(traffic->totals));
	for (unsigned int i = 0; i < READINGS; i++) {
		bool no_pool = (i == MEMPOOL_SIZE || i == MEMPOOL_FREE) && stats->mempool_size == 0;

		if (i == STARTED || (traffic->running && !no_pool))
			readings[count++] =
				(struct counter_reading){traffic->indexes[i], false, values[i]};
		else if (traffic->sampled)
			counters_withdraw(monitor, traffic->indexes[i]);
	}
	counters_update(monitor, readings, count, 0, false);
	monitor_set_fact(monitor, "mempool", traffic->running ? stats->mempool : "");
}

static void
add_rises(struct traffic *traffic, const struct monitor_port_stats *stats)
{
	const struct monitor_port_stats *last = &traffic->last;

	traffic->totals[RX_PACKETS] += rise(last->rx_packets, stats->rx_packets);
	traffic->totals[TX_PACKETS] += rise(last->tx_packets, stats->tx_packets);
	traffic->totals[RX_MISSED] += rise(last->rx_missed, stats->rx_missed);
	traffic->totals[RX_NO_MBUF] += rise(last->rx_no_mbuf, stats->rx_no_mbuf);
	traffic->totals[RX_ERRORS] += rise(last->rx_errors, stats->rx_errors);
	traffic->totals[TX_ERRORS] += rise(last->tx_errors, stats->tx_errors);
}

static uint64_t
read_traffic(struct source *source, uint64_t now)
{
	struct traffic *traffic = (struct traffic *)source;
	uint64_t interval = source_interval_ns(source);
	struct monitor_port_stats stats;

	traffic->running = source_read_port(source, &stats);
	if (!traffic->running) {
		traffic->tx.has_base = traffic->tx.at_rest;
		note_rest(traffic, now);
	} else if (stats.read_ns == 0 || stats.read_ns != traffic->last.read_ns) {
		/* What a port had counted before we first saw it is no news. */
		if (traffic->sampled)
			add_rises(traffic, &stats);
		follow_tx(traffic, &stats, now);
		traffic->last = stats;
		traffic->sampled = true;
	}
	deliver(traffic);
	return now - now % interval + interval;
}

static int
open_traffic(struct source *source, struct util_error *error UTIL_UNUSED)
{
	const struct monitor_device *device = source->device;
	struct traffic *traffic = (struct traffic *)source;

	if (!(device->has_port && device->port.net_mlx5) &&
	    device->config->port != MONITOR_PORT_DATA)
		return SOURCE_UNUSED;
	for (unsigned int i = 0; i < READINGS; i++)
		traffic->indexes[i] = counters_declare(
			source->monitor,
			&(struct counter_info){"dpdk_", descriptions[i][0], SCOPE,
					       descriptions[i][1], .gauge = i >= TOTALS,
					       .group = COUNTER_TRAFFIC});
	traffic->sampled = false;
	traffic->last = (struct monitor_port_stats){0};
	traffic->tx = (struct tx_account){0};
	source->due = read_traffic(source, now_ns());
	return 0;
}

static void
close_traffic(struct source *source)
{
	struct traffic *traffic = (struct traffic *)source;

	traffic->running = false;
	deliver(traffic);
}

const struct source_ops traffic_source = {
	.name = "traffic",
	.size = sizeof(struct traffic),
	.follows_port = true,
	.open = open_traffic,
	.command = read_traffic,
	.close = close_traffic,
};
