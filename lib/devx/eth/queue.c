/* SPDX-License-Identifier: BSD-3-Clause */

/* SQs and RQs. */

#include <errno.h>
#include <stdlib.h>

#include "private.h"

#define LOG_SEGMENT_BYTES 4

struct devx_eth_queue {
	struct devx_eth *eth;
	bool send;
	struct devx_object object;
	struct devx_memory memory; /* the WQEs, then the doorbell record */
	uint32_t *record;
	struct devx_cq cq;
};

static void
describe_ring(const struct devx_eth *eth, const struct devx_eth_queue *queue, unsigned int log_size,
	      unsigned int log_stride, uint8_t *wq)
{
	prm_set(wq, PRM_WQ_TYPE, PRM_WQ_CYCLIC);
	prm_set(wq, PRM_WQ_PD, eth->pd);
	prm_set(wq, PRM_WQ_LOG_SIZE, log_size);
	prm_set(wq, PRM_WQ_LOG_STRIDE, log_stride);
	prm_set(wq, PRM_WQ_UMEM_VALID, 1);
	prm_set(wq, PRM_WQ_UMEM_ID, queue->memory.umem);
	prm_set(wq, PRM_WQ_DOORBELL_UMEM_VALID, 1);
	prm_set(wq, PRM_WQ_DOORBELL_UMEM_ID, queue->memory.umem);
	prm_set64(wq, PRM_WQ_DOORBELL_64, UINT64_C(1) << (log_size + log_stride));
}

static int
create_object(struct devx_eth *eth, struct devx_eth_queue *queue,
	      const struct devx_eth_queue_spec *spec, unsigned int log_stride,
	      struct util_error *error)
{
	uint8_t in[PRM_ETH_COMMAND_BYTES] = {0};
	uint8_t *context = in + PRM_ETH_CONTEXT_AT, *wq = context + PRM_ETH_QUEUE_WQ_AT;
	unsigned int ts_cap = spec->send ? PRM_CAP_SQ_TS_FORMAT : PRM_CAP_RQ_TS_FORMAT;

	describe_ring(eth, queue, spec->log_size, log_stride, wq);
	prm_set(context, PRM_ETH_QUEUE_CQN, queue->cq.object.number);
	/* A device whose clock is real-time refuses the free-running format. */
	if (devx_cap(eth->devx, ts_cap) != PRM_TS_CAP_FREE_RUNNING_ONLY)
		prm_set(context, PRM_ETH_QUEUE_TS_FORMAT, PRM_TS_FORMAT_DEFAULT);
	if (spec->send) {
		prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_SQ);
		prm_set(context, PRM_SQ_FLUSH_IN_ERROR, 1);
		prm_set(context, PRM_SQ_INLINE_MODE, eth->inline_mode);
		prm_set(context, PRM_SQ_TIS_COUNT, 1);
		prm_set(context, PRM_SQ_TIS, eth->tis.number);
		prm_set(wq, PRM_WQ_UAR, eth->uar.number);
	} else {
		prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_RQ);
		prm_set(context, PRM_RQ_FLUSH_IN_ERROR, 1);
		prm_set(context, PRM_RQ_VLAN_KEEP, 1);
		prm_set(context, PRM_RQ_COUNTER_SET, spec->counter_set);
	}
	return devx_object_create(eth->devx, &queue->object, in, sizeof(in), error);
}

int
devx_eth_queue_create(struct devx_eth *eth, const struct devx_eth_queue_spec *spec,
		      struct devx_eth_queue **result, struct devx_eth_rings *rings,
		      struct util_error *error)
{
	unsigned int log_stride =
		spec->send ? PRM_WQE_LOG_BLOCK_BYTES : LOG_SEGMENT_BYTES + spec->log_segments;
	size_t ring_bytes = (size_t)1 << (spec->log_size + log_stride);
	size_t record_at =
		ring_bytes + PRM_FIELD_OFFSET(spec->send ? PRM_DOORBELL_SEND : PRM_DOORBELL_RECV);
	struct devx_eth_queue *queue = calloc(1, sizeof(*queue));
	int ret;

	if (queue == NULL)
		return util_fail(error, ENOMEM, "no memory for a queue");
	queue->eth = eth;
	queue->send = spec->send;
	ret = devx_cq_create(eth->devx, &queue->cq, spec->log_size, error);
	if (ret == 0)
		ret = devx_memory_alloc(eth->devx, &queue->memory, ring_bytes + UTIL_CACHE_LINE,
					error);
	if (ret == 0)
		ret = create_object(eth, queue, spec, log_stride, error);
	if (ret < 0) {
		devx_eth_queue_destroy(queue);
		return ret;
	}
	queue->record = (void *)((uint8_t *)queue->memory.address + record_at);
	*rings = (struct devx_eth_rings){
		.object = &queue->object,
		.cq_object = &queue->cq.object,
		.number = queue->object.number,
		.cqn = queue->cq.object.number,
		.wqes = queue->memory.address,
		.cqes = queue->cq.ring,
		.record = queue->record,
		.cq_record = queue->cq.doorbell,
		.doorbell = (void *)(eth->uar.page + PRM_UAR_SEND_AT),
	};
	*result = queue;
	return 0;
}

int
devx_eth_queue_destroy(struct devx_eth_queue *queue)
{
	struct devx_eth *eth = queue->eth;
	int ret = devx_queue_destroy(eth->devx, &queue->object, &queue->memory, eth_leftover(eth));

	devx_cq_destroy(eth->devx, &queue->cq, eth_leftover(eth));
	free(queue);
	return ret;
}

int
devx_eth_queue_state(struct devx_eth_queue *queue, struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_ETH_COMMAND_BYTES];
	int ret;

	devx_header(in, queue->send ? PRM_OP_QUERY_SQ : PRM_OP_QUERY_RQ, queue->object.number);
	ret = devx_object_query(queue->eth->devx, &queue->object, in, sizeof(in), out, sizeof(out),
				error);
	return ret < 0 ? ret : (int)prm_get(out + PRM_ETH_CONTEXT_AT, PRM_ETH_QUEUE_STATE);
}

static int
move(struct devx_eth_queue *queue, enum prm_eth_queue_state from, enum prm_eth_queue_state to,
     struct util_error *error)
{
	uint8_t in[PRM_ETH_COMMAND_BYTES] = {0};

	devx_header(in, queue->send ? PRM_OP_MODIFY_SQ : PRM_OP_MODIFY_RQ, queue->object.number);
	prm_set(in, PRM_MODIFY_QUEUE_FROM, from);
	prm_set(in + PRM_ETH_CONTEXT_AT, PRM_ETH_QUEUE_STATE, to);
	return devx_object_modify(queue->eth->devx, &queue->object, in, sizeof(in), error);
}

int
devx_eth_queue_reset(struct devx_eth_queue *queue, struct util_error *error)
{
	int state = devx_eth_queue_state(queue, error), ret;

	if (state < 0 || state == PRM_ETH_QUEUE_RESET)
		return MIN(state, 0);
	ret = move(queue, state, PRM_ETH_QUEUE_RESET, error);
	/* It may have failed between the two commands. */
	if (ret == -EREMOTEIO && state == PRM_ETH_QUEUE_READY &&
	    devx_eth_queue_state(queue, error) == PRM_ETH_QUEUE_ERROR)
		ret = move(queue, PRM_ETH_QUEUE_ERROR, PRM_ETH_QUEUE_RESET, error);
	return ret;
}

int
devx_eth_queue_ready(struct devx_eth_queue *queue, struct util_error *error)
{
	__atomic_store_n(queue->record, 0, __ATOMIC_RELEASE);
	return move(queue, PRM_ETH_QUEUE_RESET, PRM_ETH_QUEUE_READY, error);
}
