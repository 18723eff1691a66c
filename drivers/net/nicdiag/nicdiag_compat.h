/* SPDX-License-Identifier: BSD-3-Clause */

/* All that differs between the DPDK releases that the driver supports. */

#ifndef NICDIAG_COMPAT_H
#define NICDIAG_COMPAT_H

#include <pthread.h>
#include <stdlib.h>

#include <ethdev_driver.h>
#include <rte_lcore.h>
#include <rte_telemetry.h>
#include <rte_thread.h>
#include <rte_trace_point.h>
#include <rte_version.h>

#if RTE_VERSION < RTE_VERSION_NUM(22, 11, 0, 0)
#error "nicdiag needs DPDK 22.11 or later"
#endif

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

/* 25.11 gave the counters of each queue an argument of their own in stats_get. */
#if RTE_VERSION < RTE_VERSION_NUM(25, 11, 0, 0)
#define NICDIAG_STATS_PARAMS(stats, queues) struct rte_eth_stats *stats
#define NICDIAG_STATS_ARGS(stats, queues) stats
#define NICDIAG_QUEUE_STATS(stats, queues) (stats)
#else
#define NICDIAG_STATS_PARAMS(stats, queues) \
	struct rte_eth_stats *stats, struct eth_queue_stats *queues __rte_unused
#define NICDIAG_STATS_ARGS(stats, queues) stats, queues
#define NICDIAG_QUEUE_STATS(stats, queues) (queues)
#endif

/* Starts a thread on the CPUs that EAL keeps for control. Returns 0 or a negative errno. */
static inline int
nicdiag_control_thread(pthread_t *thread, void *(*run)(void *), void *arg)
{
#if RTE_VERSION < RTE_VERSION_NUM(23, 11, 0, 0)
	return rte_ctrl_thread_create(thread, "nicdiag", NULL, run, arg);
#else
	rte_thread_t id;
	/* Only the type of the result differs, and nobody reads that. */
	int ret = rte_thread_create_control(&id, "nicdiag", (rte_thread_func)(void (*)(void))run,
					    arg);

	*thread = (pthread_t)id.opaque_id;
	return -abs(ret);
#endif
}

#endif /* NICDIAG_COMPAT_H */
