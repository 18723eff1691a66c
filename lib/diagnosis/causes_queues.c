/* SPDX-License-Identifier: BSD-3-Clause */

/* Queues that fail, and programs that fail to start. $CHECK is the advice of lib/fault. */

#include "conditions.h"

#define FIRST_ERROR "`dpdk-nicdiag show` has the first error, with the request that failed."

CONDITION(unreported, "nothing else shows which queue, or why, within twice settle_seconds")
{
	uint64_t window_ns = engine_limit_ns(engine, LIMIT_WINDOW);

	for (unsigned int i = 0; i < engine->episode_count; i++) {
		const struct diagnosis *known = &engine->episodes[i]->diagnosis;

		if (known->level <= LOG_ERR &&
		    capped_sum(known->last_ns, window_ns) >= series->changed.ns &&
		    (known->cause == CAUSE_TX_STUCK ||
		     diagnosis_cause_explains(known->cause, CAUSE_QUEUE_FAILED)))
			return false;
	}
	/* These packets are about to be diagnosed as tx_stuck. */
	return (double)series_value(engine, SIGNAL_TX_PENDING, 0) <
	       engine_limit(engine, LIMIT_TX_PENDING);
}

/* clang-format off */
const struct cause diagnosis_queue_causes[] = {
	{CAUSE_BAD_MEMORY_ACCESS, "bad_memory_access", WHERE_APPLICATION,
	 "A work request named memory that its key does not allow",
	 "Check $CHECK. `rdma resource show mr dev $DEVICE` lists the regions. " FIRST_ERROR,
	 RULES({SIGNAL_LOCAL_PROTECTION, RISES, LOG_ERR, LIKELY,
		"A work request named local memory that its key does not cover"},
	       {SIGNAL_ACCESS_REFUSED_HERE, RISES, LOG_ERR, LIKELY,
		"This host refused the peer access to its memory"},
	       {SIGNAL_ACCESS_REFUSED_THERE, RISES, LOG_ERR, LIKELY,
		"The peer refused access to its memory"},
	       {SIGNAL_BIND_FAILED, RISES, LOG_ERR, LIKELY,
		"Binding a memory window or changing a memory key failed"})},

	{CAUSE_BAD_REQUEST, "bad_request", WHERE_APPLICATION,
	 "A work request was malformed, or did not fit the queue that it went to",
	 "Check $CHECK. " FIRST_ERROR,
	 RULES({SIGNAL_BAD_WQE, RISES, LOG_ERR, LIKELY, "The device found a work request malformed"},
	       {SIGNAL_BAD_LENGTH, RISES, LOG_ERR, LIKELY,
		"A message did not fit its buffers or the queue's limits"},
	       {SIGNAL_CQ_OVERRUN, RISES, LOG_ERR, CERTAIN,
		"A completion queue overflowed, and its queues have stopped"},
	       {SIGNAL_INVALID_REQUEST, RISES, LOG_ERR, LIKELY,
		"The receiving end rejected a request as invalid"},
	       {SIGNAL_WRONG_QUEUE, RISES, LOG_ERR, LIKELY,
		"A request named the wrong queue, or used the wrong key for it"},
	       {SIGNAL_BAD_RESPONSE, RISES, LOG_ERR, LIKELY,
		"The peer's answer did not fit the request"},
	       {SIGNAL_PEER_FAILED, RISES, LOG_ERR, LIKELY,
		"The other end failed in the middle of a request"})},

	{CAUSE_PEER_UNREACHABLE, "peer_unreachable", WHERE_PEER,
	 "The peer does not acknowledge requests, and no fault of this host explains it",
	 "Read the peer's log at the same time: its process may have exited, or its link dropped. If "
	 "no message ever got through, look for a wrong GID index (`ibv_devinfo -v -d $DEVICE`). If "
	 "only large ones fail, look for an MTU mismatch (`ping -M do -s 4200 $PEER`).",
	 RULES({SIGNAL_RETRY_EXCEEDED, RISES, LOG_ERR, LIKELY,
		"The peer never acknowledged a request, and the retries are used up"})},

	{CAUSE_PEER_NOT_RECEIVING, "peer_not_receiving", WHERE_PEER,
	 "The peer is reachable, but has no receive buffers posted",
	 "On the peer, watch out_of_buffer in `rdma statistic show`, and check that its application "
	 "posts receives before they are needed. To wait for it without end, set rnr_retry to 7.",
	 RULES({SIGNAL_RNR_EXCEEDED, RISES, LOG_ERR, CERTAIN,
		"The peer had no receive buffer, and the retries are used up"},
	       {SIGNAL_RNR_NAKS, RISES, LOG_WARNING, LIKELY, "The peer often has no receive buffer",
		.limit = LIMIT_RETRIES, .share = LIMIT_DROP_SHARE, .of = OF_TX_PACKETS,
		.routine = true})},
	{CAUSE_NONE},
};

/* The messages that lead to these are in symptoms.c. */
const struct cause diagnosis_setup_causes[] = {
	{CAUSE_MEMLOCK_LIMIT, "memlock_limit", WHERE_HOST,
	 "The process may not lock enough memory",
	 "Run `ulimit -l` as the job does. Make it unlimited: LimitMEMLOCK=infinity for systemd, "
	 "`--ulimit memlock=-1` for Docker, or in /etc/security/limits.conf."},
	{CAUSE_MISSING_CAPABILITY, "missing_capability", WHERE_HOST,
	 "The process lacks a privilege",
	 "See what it has with `grep Cap /proc/PID/status`. net_mlx5 needs CAP_NET_RAW, "
	 "CAP_NET_ADMIN and CAP_IPC_LOCK, and access to /dev/infiniband."},
	{CAUSE_DRIVER_MISSING, "driver_missing", WHERE_HOST,
	 "A kernel driver or a library is missing, or the device is bound to the wrong driver",
	 "`lspci -k -s $PCI` must show mlx5_core, not vfio-pci. Then run `modprobe mlx5_ib`, and "
	 "check that `ibv_devinfo` lists the device."},
	{CAUSE_WRONG_LINK_LAYER, "wrong_link_layer", WHERE_HOST,
	 "The port is InfiniBand where Ethernet is needed, or the reverse",
	 "Read link_layer in `ibv_devinfo -d $DEVICE`. Choose another port, or change this one with "
	 "`mstconfig -d $PCI set LINK_TYPE_P1=ETH` and a reboot."},
	{CAUSE_BAD_ADDRESS, "bad_address", WHERE_HOST,
	 "The GID index, the address or the route to the peer is wrong",
	 "List the GIDs at both ends with `ibv_devinfo -v -d $DEVICE`, and choose ones of the same "
	 "RoCE version that reach each other: `ping -I $NETDEV $PEER`."},
	{CAUSE_NO_HUGEPAGES, "no_hugepages", WHERE_HOST,
	 "There are too few free huge pages",
	 "Run `grep Huge /proc/meminfo`. Reserve more on the card's NUMA node with "
	 "`dpdk-hugepages.py`, and look in /dev/hugepages for the files of dead processes."},
	{CAUSE_GPU_MEMORY, "gpu_memory", WHERE_HOST,
	 "The card cannot reach the GPU's memory",
	 "Run `modprobe nvidia_peermem`, or use a driver with DMA-BUF. Check that ACS is off: "
	 "`lspci -vv | grep ACSCtl`."},
	{CAUSE_RESOURCES_EXHAUSTED, "resources_exhausted", WHERE_HOST,
	 "The device or the host has run out of queues, keys, memory or descriptors",
	 "Compare `rdma resource show` with the limits in `ibv_devinfo -v -d $DEVICE`, and look for "
	 "a process that leaks them.",
	 RULES({SIGNAL_QUOTA_EXCEEDED, RISES, LOG_WARNING, LIKELY,
		"The firmware refuses commands because this function is over its quota"})},
	{CAUSE_NOT_SUPPORTED, "not_supported", WHERE_APPLICATION,
	 "The program asks for something that this card, firmware or library does not have",
	 "Compare the versions in `ethtool -i $NETDEV` and of rdma-core with what the program "
	 "needs. Upgrade them, or turn the feature off."},
	{CAUSE_NONE},
};

const struct cause diagnosis_unexplained_causes[] = {
	{CAUSE_QUEUE_FAILED, "queue_failed", WHERE_APPLICATION,
	 "A queue has stopped on an error, and nothing shows why",
	 "Look for the first error completion in the application's log, and in `dpdk-nicdiag show`. "
	 "Check the firmware with `devlink health show pci/$PCI`.",
	 RULES({SIGNAL_QUEUE_FAILED, RISES, LOG_ERR, LIKELY,
		"A queue has stopped on an error, and nothing shows why"},
	       {SIGNAL_TX_ERRORS, RISES, LOG_WARNING, LIKELY, "Sending fails with errors",
		.limit = LIMIT_DROPS, .share = LIMIT_DROP_SHARE, .of = OF_TX_PACKETS,
		.loses_packets = true,
		.action = "Decode the error: `dpdk-nicdiag explain /var/log/dpdk_mlx5_*`. The usual "
			  "cause is an mbuf that was freed twice, or is not in registered memory."},
	       {SIGNAL_RX_ERRORS, RISES, LOG_WARNING, POSSIBLE, "Receiving fails with errors",
		.limit = LIMIT_DROPS, .share = LIMIT_DROP_SHARE, .loses_packets = true,
		.action = "Decode the error: `dpdk-nicdiag explain /var/log/dpdk_mlx5_*`. Check for "
			  "damaged or long frames: `ethtool -S $NETDEV | grep -E 'crc|oversize'`."},
	       {SIGNAL_ERROR_QUEUES, RISES, LOG_WARNING, LIKELY,
		"A queue of this device has failed. Which one, and whether its driver has recovered "
		"it, cannot be seen from outside", .when = &unreported,
		.action = "Save the evidence first: `dpdk-nicdiag report`. Look for a queue whose "
			  "packets have stopped: `dpdk-proc-info -- --xstats`, or `ethtool -S "
			  "$NETDEV`. Stopping and starting its port makes new queues."})},
	{CAUSE_NONE},
};
/* clang-format on */
