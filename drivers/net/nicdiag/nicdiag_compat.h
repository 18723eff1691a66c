/* SPDX-License-Identifier: BSD-3-Clause */

/* All that differs between the DPDK releases that the driver supports. */

#ifndef NICDIAG_COMPAT_H
#define NICDIAG_COMPAT_H

#include <pthread.h>
#include <stdlib.h>

#include <ethdev_driver.h>
#include <rte_lcore.h>
#include <rte_telemetry.h>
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
#define NICDIAG_QUEUE_STATS_TYPE struct rte_eth_stats
#else
#define NICDIAG_STATS_PARAMS(stats, queues) \
	struct rte_eth_stats *stats, struct eth_queue_stats *queues __rte_unused
#define NICDIAG_STATS_ARGS(stats, queues) stats, queues
#define NICDIAG_QUEUE_STATS(stats, queues) (queues)
#define NICDIAG_QUEUE_STATS_TYPE struct eth_queue_stats
#endif

/* 25.03 lets an application turn one xstat on or off. */
#define NICDIAG_HAS_XSTATS_STATE (RTE_VERSION >= RTE_VERSION_NUM(25, 3, 0, 0))

#if RTE_VERSION < RTE_VERSION_NUM(23, 11, 0, 0)
#define NICDIAG_BOND_MEMBERS_GET rte_eth_bond_slaves_get
#else
#define NICDIAG_BOND_MEMBERS_GET rte_eth_bond_members_get
#endif

/*
 * RTE_TRACE_POINT() keeps 31 characters of a string, and shares a buffer that starts again from
 * empty. So we use what that macro expands to. DPDK marks it internal, though every application
 * with a tracepoint has it compiled in. These are all of our uses; they fit 22.11 to 26.07.
 */

RTE_DECLARE_PER_LCORE(volatile int, trace_point_sz);

typedef struct __rte_trace_header nicdiag_trace_buffer;

#define NICDIAG_TRACE_FILE_HEADER sizeof(struct __rte_trace_stream_header)
#define NICDIAG_TRACE_EVENT_HEADER __RTE_TRACE_EVENT_HEADER_SZ
#define NICDIAG_TRACE_ID_SHIFT __RTE_TRACE_EVENT_HEADER_ID_SHIFT
#define NICDIAG_TRACE_ENABLED __RTE_TRACE_FIELD_ENABLE_MASK
#define NICDIAG_TRACE_DISCARDS __RTE_TRACE_FIELD_ENABLE_DISCARD

#define nicdiag_trace_point_register __rte_trace_point_register
#define nicdiag_trace_begin_fields() (RTE_PER_LCORE(trace_point_sz) = NICDIAG_TRACE_EVENT_HEADER)
#define nicdiag_trace_add_field __rte_trace_point_emit_field
#define nicdiag_trace_write_header __rte_trace_point_emit_ev_header

/* A buffer that EAL saves and frees with the others, but that is no thread's. NULL on failure. */
static inline nicdiag_trace_buffer *
nicdiag_trace_buffer_new(void)
{
	void *own = RTE_PER_LCORE(trace_mem);
	void *buffer;

	RTE_PER_LCORE(trace_mem) = NULL;
	__rte_trace_mem_per_thread_alloc();
	buffer = RTE_PER_LCORE(trace_mem);
	RTE_PER_LCORE(trace_mem) = own;
	return buffer;
}

#endif /* NICDIAG_COMPAT_H */
