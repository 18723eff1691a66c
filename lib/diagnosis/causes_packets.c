/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets that are lost or held up. */

#include "conditions.h"

CONDITION(not_polled, "the application receives nothing")
{
	return series_newest(engine, SIGNAL_RX_PACKETS) != NULL &&
	       !series_is_rising(engine, SIGNAL_RX_PACKETS);
}

CONDITION(not_the_ports, "it is not the DPDK port's own count of missed packets")
{
	return series->kind == OBSERVED_LISTED || !series_is_rising(engine, SIGNAL_RX_MISSED);
}

CONDITION(other_node, "the mempool and the card are on different NUMA nodes")
{
	int64_t pool = series_value(engine, SIGNAL_MEMPOOL_NODE, -1);
	int64_t card = series_value(engine, SIGNAL_DEVICE_NODE, -1);

	return pool >= 0 && card >= 0 && pool != card;
}

CONDITION(small_pool, "the mempool is less than twice the size of the Rx rings")
{
	int64_t size = series_value(engine, SIGNAL_MEMPOOL_SIZE, 0);

	return size > 0 && size / 2 < series_value(engine, SIGNAL_RX_DESCRIPTORS, 0);
}

static bool
tx_still(const struct diagnosis_engine *engine, const struct series *series)
{
	return series_value(engine, SIGNAL_STARTED, 1) != 0 && series_settled(engine, series) &&
	       engine->now_ns >= engine->port_excused_ns &&
	       !series_is_rising(engine, SIGNAL_TX_PACKETS);
}

static bool
follows_queue_failure(const struct diagnosis_engine *engine, const struct series *series)
{
	const struct series *failed = series_newest(engine, SIGNAL_ERROR_QUEUES);

	return failed != NULL && failed->total > 0 &&
	       capped_sum(failed->changed.ns, engine_limit_ns(engine, LIMIT_WINDOW)) >=
		       series->changed.ns;
}

CONDITION(no_queue_failed, "the port is started, nothing has been sent for settle_seconds, and "
			   "total_error_queues has not risen")
{
	return tx_still(engine, series) && !follows_queue_failure(engine, series);
}

CONDITION(queue_failed, "the same holds, but total_error_queues has risen")
{
	return tx_still(engine, series) && follows_queue_failure(engine, series);
}

CONDITION(any, "it is not 0")
{
	return series->value > 0;
}

CONDITION(rx_time_unknown, "the time paused is not known, or is not being counted")
{
	return series->kind == OBSERVED_LISTED || !series_is_rising(engine, SIGNAL_RX_PAUSE_TIME);
}

CONDITION(tx_time_unknown, "the time paused is not known, or is not being counted")
{
	return series->kind == OBSERVED_LISTED || !series_is_rising(engine, SIGNAL_TX_PAUSE_TIME);
}

#define LOSS .limit = LIMIT_DROPS, .share = LIMIT_DROP_SHARE, .loses_packets = true
#define PAUSES .limit = LIMIT_PAUSE_FRAMES, .share = LIMIT_PAUSE_SHARE, .routine = true
#define RETRIES .limit = LIMIT_RETRIES, .share = LIMIT_DROP_SHARE, .routine = true
#define NODES .show = {SIGNAL_DEVICE_NODE, SIGNAL_MEMPOOL_NODE}
/* These are failed allocations, not packets. The missed packets that follow set the level. */
#define STARVED \
	.limit = LIMIT_DROPS, .share = LIMIT_DROP_SHARE, \
	.show = {SIGNAL_MEMPOOL_FREE, SIGNAL_MEMPOOL_SIZE, SIGNAL_RX_DESCRIPTORS}
#define NEW_TX_QUEUES \
	"Save the evidence first: `dpdk-nicdiag report`. Then stop and start the port, which " \
	"makes new Tx queues."
#define MOVE_NODE \
	"Take the mempool and the polling cores from the card's node, which is in " \
	"/sys/bus/pci/devices/$PCI/numa_node: see EAL's `--socket-mem` and `-l`."

/* clang-format off */
const struct cause diagnosis_packet_causes[] = {
	{CAUSE_RX_RING_FULL, "rx_ring_full", WHERE_APPLICATION,
	 "Packets arrive faster than the application takes them from its Rx rings",
	 "Check that the polling cores are not saturated or shared: `top -H`. Spread the load over "
	 "more queues and cores. For bursts, enlarge the rings: nb_rx_desc in DPDK (testpmd's "
	 "`--rxd`), or `ethtool -G $NETDEV rx 8192` for the kernel's.",
	 RULES({SIGNAL_RX_MISSED, RISES, LOG_WARNING, LIKELY,
		"Packets are lost because the application is not polling its Rx rings",
		LOSS, .when = &not_polled, .show = {SIGNAL_RX_PACKETS},
		.action = "Check that every Rx queue is polled, and see where the polling threads "
			  "are: `top -H`, then `perf top -p PID`."},
	       {SIGNAL_RX_MISSED, RISES, LOG_WARNING, LIKELY,
		"The application polls too slowly, and its memory is on another NUMA node than the "
		"card", LOSS, .when = &other_node, NODES, .action = MOVE_NODE},
	       {SIGNAL_RX_MISSED, RISES, LOG_WARNING, LIKELY,
		"Packets are lost because the application polls too slowly",
		LOSS, .show = {SIGNAL_RX_PACKETS}},
	       {SIGNAL_RDMA_NO_BUFFER, RISES, LOG_WARNING, LIKELY,
		"RDMA packets find no receive buffer on this host",
		.limit = LIMIT_RETRIES, .share = LIMIT_DROP_SHARE, .when = &not_the_ports,
		.action = "Post more receives, and sooner. `rdma resource show qp link $DEVICE` shows "
			  "whose queues they are."},
	       {SIGNAL_HAIRPIN_MISSED, RISES, LOG_WARNING, LIKELY,
		"Packets are lost because a hairpin queue is full", LOSS,
		.action = "Enlarge the hairpin queues with net_mlx5's `hp_buf_log_sz`, or add more."},
	       {SIGNAL_RX_QUEUE_EMPTY, RISES, LOG_WARNING, LIKELY,
		"An Rx queue had no buffers for so long that it drops packets again"})},

	{CAUSE_RX_NO_MBUF, "rx_no_mbuf", WHERE_APPLICATION,
	 "The mempool is empty, so the Rx rings cannot be refilled",
	 "Watch the pool with `dpdk-proc-info -- --show-mempool`. If it stays empty when the traffic "
	 "stops, the application leaks mbufs. If it recovers, enlarge it (testpmd's "
	 "`--total-num-mbufs`).",
	 RULES({SIGNAL_RX_NO_MBUF, RISES, LOG_WARNING, CERTAIN,
		"The mempool is too small for the Rx rings", STARVED, .when = &small_pool,
		.action = "Enlarge the mempool (testpmd's `--total-num-mbufs`) to cover all Rx and Tx "
			  "descriptors, each core's cache, and the packets in flight."},
	       {SIGNAL_RX_NO_MBUF, RISES, LOG_WARNING, CERTAIN,
		"The mempool has run out of mbufs", STARVED})},

	{CAUSE_RX_PORT_BUFFER_FULL, "rx_port_buffer_full", WHERE_HOST,
	 "The card cannot pass packets to the host as fast as they arrive, so its buffer overflows",
	 "Check the PCIe link with `lspci -vv -s $PCI`, and for stalls with `ethtool -S $NETDEV | "
	 "grep pci`. If PCIe is well, spread the traffic over more Rx queues and simplify the flow "
	 "rules. For bursts, turn on flow control: `ethtool -A $NETDEV rx on tx on`.",
	 RULES({SIGNAL_PORT_DISCARDS, RISES, LOG_WARNING, CERTAIN,
		"The port's buffer overflows, and the application's memory is on another NUMA node "
		"than the card", LOSS, .when = &other_node, NODES, .action = MOVE_NODE},
	       {SIGNAL_PORT_DISCARDS, RISES, LOG_WARNING, CERTAIN,
		"Packets are lost because the port's buffer is full", LOSS},
	       {SIGNAL_HOST_BUFFER_DISCARDS, RISES, LOG_WARNING, CERTAIN,
		"Packets are lost because this host's share of the port's buffer is full", LOSS},
	       {SIGNAL_BUFFER_OVERRUNS, RISES, LOG_WARNING, LIKELY,
		"The InfiniBand port's buffer has overrun"})},

	{CAUSE_MTU_MISMATCH, "mtu_mismatch", WHERE_HOST,
	 "The two ends, or a switch between them, have different MTUs",
	 "Compare `ip link show $NETDEV` with the sender and each switch, and give all the same MTU: "
	 "`ip link set $NETDEV mtu N`, or rte_eth_dev_set_mtu().",
	 RULES({SIGNAL_OVERSIZE, RISES, LOG_WARNING, LIKELY,
		"Frames are lost because they are longer than the port's MTU",
		LOSS, .show = {SIGNAL_MTU}},
	       {SIGNAL_BUFFER_TOO_SMALL, RISES, LOG_WARNING, LIKELY,
		"Packets are lost because they are longer than the receive buffers",
		LOSS, .show = {SIGNAL_MTU},
		.action = "Enlarge the mbufs (testpmd's `--mbuf-size`) or turn on "
			  "RTE_ETH_RX_OFFLOAD_SCATTER. Otherwise lower the sender's MTU."},
	       {SIGNAL_FRAME_TOO_LONG, RISES, LOG_ERR, LIKELY,
		"An Rx queue failed on a packet that was longer than its buffer"},
	       {SIGNAL_TX_OVER_MTU, RISES, LOG_WARNING, LIKELY,
		"Packets are not sent because they are longer than the MTU",
		LOSS, .of = OF_TX_PACKETS},
	       {SIGNAL_TX_PORT_ERRORS, RISES, LOG_WARNING, LIKELY,
		"The port refuses to send frames that are longer than its MTU",
		LOSS, .of = OF_TX_PACKETS, .show = {SIGNAL_MTU}})},

	{CAUSE_TX_STUCK, "tx_stuck", WHERE_NIC,
	 "Packets were posted for sending, and the card does not send them",
	 "Save the evidence first: `dpdk-nicdiag report`. Check for pause with `ethtool -S $NETDEV | "
	 "grep pause`. If there is none, stop and start the port, which makes new Tx queues.",
	 RULES({SIGNAL_TX_QUEUE_FAILED, RISES, LOG_ERR, CERTAIN,
		"A Tx queue has failed, and sends nothing more", .action = NEW_TX_QUEUES},
	       {SIGNAL_TX_QUEUES_STUCK, HOLDS, LOG_ERR, CERTAIN,
		"The device shows a Tx queue that does not move", .when = &any},
	       {SIGNAL_TX_TIMEOUT, RISES, LOG_ERR, CERTAIN,
		"One of the kernel's Tx queues was not served for seconds",
		.action = "Save `devlink health dump show pci/$PCI reporter tx`. Check for pause with "
			  "`ethtool -S $NETDEV | grep pause`, and for a stalled CPU or a lost "
			  "interrupt with `journalctl -k | grep -iE 'lockup|stall|eqe'`."},
	       {SIGNAL_TX_PENDING, REACHES, LOG_ERR, LIKELY,
		"Tx has stopped: packets were posted and never sent. No queue error was seen, "
		"though one cannot be ruled out from outside the driver",
		.limit = LIMIT_TX_PENDING, .when = &no_queue_failed},
	       {SIGNAL_TX_PENDING, REACHES, LOG_ERR, LIKELY,
		"Tx has stopped, and the device counts a failed queue in total_error_queues",
		.limit = LIMIT_TX_PENDING, .when = &queue_failed, .action = NEW_TX_QUEUES})},

	{CAUSE_TX_RING_FULL, "tx_ring_full", WHERE_APPLICATION,
	 "The application offers packets faster than the port sends them",
	 "Compare the offered rate with the link's in `ethtool $NETDEV`, and check for pause with "
	 "`ethtool -S $NETDEV | grep pause`. For bursts, enlarge the Tx rings (testpmd's `--txd`).",
	 RULES({SIGNAL_TX_REFUSED, RISES, LOG_WARNING, LIKELY,
		"The application drops packets because the Tx ring is full",
		LOSS, .of = OF_TX_PACKETS})},

	{CAUSE_PAUSED_BY_PEER, "paused_by_peer", WHERE_FABRIC,
	 "The far end of the link holds our traffic back with pause frames",
	 "See which priority with `ethtool -S $NETDEV | grep 'rx.*pause'`. On the switch, follow the "
	 "pause to the port that is congested, or to the host that has stopped receiving.",
	 RULES({SIGNAL_RX_PAUSE_TIME, RISES_FAST, LOG_ERR, CERTAIN,
		"The far end keeps this port paused, so it can hardly send",
		.limit = LIMIT_PAUSE_STALL},
	       {SIGNAL_RX_PAUSE_TIME, RISES_FAST, LOG_WARNING, CERTAIN,
		"The far end pauses this port for much of the time", .limit = LIMIT_PAUSE_TIME},
	       {SIGNAL_RX_PAUSE_FRAMES, RISES, LOG_WARNING, LIKELY,
		"The far end sends many pause frames",
		PAUSES, .of = OF_TX_PACKETS, .when = &rx_time_unknown})},

	{CAUSE_PAUSING_PEER, "pausing_peer", WHERE_HOST,
	 "This host does not keep up, and holds the far end back with pause frames",
	 "See which priority with `ethtool -S $NETDEV | grep 'tx.*pause'`. Check the PCIe link with "
	 "`lspci -vv -s $PCI`, and that the receiving application is running. Pause spreads, so "
	 "other hosts may be slowed too.",
	 RULES({SIGNAL_PAUSE_STORMS, RISES, LOG_ERR, CERTAIN,
		"This host has stopped receiving, and floods the link with pause frames"},
	       {SIGNAL_TX_PAUSE_TIME, RISES_FAST, LOG_ERR, CERTAIN,
		"This port keeps the far end paused", .limit = LIMIT_PAUSE_STALL},
	       {SIGNAL_TX_PAUSE_TIME, RISES_FAST, LOG_WARNING, CERTAIN,
		"This port pauses the far end for much of the time", .limit = LIMIT_PAUSE_TIME},
	       {SIGNAL_TX_PAUSE_FRAMES, RISES, LOG_WARNING, LIKELY,
		"This port sends many pause frames", PAUSES, .when = &tx_time_unknown})},

	{CAUSE_CONGESTION, "congestion", WHERE_FABRIC,
	 "The fabric is congested, and marks or drops packets",
	 "Watch `rdma statistic show link $DEVICE/1`, and find the switch port whose queue drops or "
	 "marks. Check that PFC and ECN are set alike on hosts and switches: "
	 "`dcb pfc show dev $NETDEV`.",
	 RULES({SIGNAL_OUT_OF_SEQUENCE, RISES, LOG_WARNING, LIKELY,
		"The fabric loses or reorders RDMA packets", RETRIES},
	       {SIGNAL_CONGESTION_NOTICES, RISES_FAST, LOG_WARNING, LIKELY,
		"Congestion in the fabric is slowing RDMA traffic",
		.limit = LIMIT_NOTICES, .share = LIMIT_NOTICE_SHARE, .routine = true},
	       {SIGNAL_ACK_TIMEOUTS, RISES, LOG_WARNING, POSSIBLE,
		"RDMA requests time out, and are sent again", RETRIES})},
	{CAUSE_NONE},
};
/* clang-format on */
