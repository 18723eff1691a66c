/* SPDX-License-Identifier: BSD-3-Clause */

/* SQs and RQs: their commands, states and completions. */

#include "private.h"

#define LOG_SEGMENT_BYTES 4
#define PAGE_OFFSET_PARTS 64 /* a ring starts so many parts into its first page */

static const uint8_t *
context_of(const struct model_request *request)
{
	return (const uint8_t *)request->in + PRM_ETH_CONTEXT_AT;
}

static int
place_ring(struct model *model, struct model_request *request, struct eth_queue *queue)
{
	const uint8_t *wq = queue->context + PRM_ETH_QUEUE_WQ_AT;
	struct model_placement placement = {
		.in_umem = prm_get(wq, PRM_WQ_UMEM_VALID),
		.umem_id = prm_get(wq, PRM_WQ_UMEM_ID),
		.offset = prm_get64(wq, PRM_WQ_UMEM_OFFSET_64),
		.pages_offset = PRM_ETH_COMMAND_BYTES,
		.log_page_size = prm_get(wq, PRM_WQ_LOG_PAGE_SIZE),
	};
	int status;

	if (!placement.in_umem)
		placement.offset = ((uint64_t)MODEL_PAGE_SIZE << placement.log_page_size) /
				   PAGE_OFFSET_PARTS * prm_get(wq, PRM_WQ_PAGE_OFFSET);
	queue->in_umem = placement.in_umem;
	status = model_area_place(model, request, &queue->ring, &placement,
				  UINT64_C(1) << (queue->log_size + queue->log_stride));
	if (status != 0)
		return status;
	return model_area_place_doorbell(
		model, request, &queue->doorbell, prm_get(wq, PRM_WQ_DOORBELL_UMEM_VALID),
		prm_get(wq, PRM_WQ_DOORBELL_UMEM_ID), prm_get64(wq, PRM_WQ_DOORBELL_64));
}

static int
create_queue(struct model *model, struct model_request *request, unsigned int least_log_stride,
	     unsigned int most_log_stride)
{
	const uint8_t *context = context_of(request), *wq = context + PRM_ETH_QUEUE_WQ_AT;
	struct eth_queue *queue;

	if (prm_get(context, PRM_ETH_QUEUE_STATE) != PRM_ETH_QUEUE_RESET)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "a queue must start in reset");
	if (prm_get(wq, PRM_WQ_TYPE) != PRM_WQ_CYCLIC)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the work queue is not cyclic");
	queue = model_object_create(model, request, request->kind, sizeof(*queue));
	if (queue == NULL)
		return request->status;
	memcpy(queue->context, context, sizeof(queue->context));
	queue->pd = prm_get(wq, PRM_WQ_PD);
	queue->log_size = prm_get(wq, PRM_WQ_LOG_SIZE);
	queue->log_stride = prm_get(wq, PRM_WQ_LOG_STRIDE);
	if (queue->log_size > ETH_LOG_MAX_QUEUE_SIZE || queue->log_stride < least_log_stride ||
	    queue->log_stride > most_log_stride)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "bad work queue size or stride");
	queue->cq = model_object_use(model, request, MODEL_CQ, prm_get(context, PRM_ETH_QUEUE_CQN));
	if (queue->cq == NULL)
		return request->status;
	/* Linux gives no protection domain to the RQ that it drops packets with. */
	if (queue->pd != 0 && model_object_use(model, request, MODEL_PD, queue->pd) == NULL)
		return request->status;
	return place_ring(model, request, queue);
}

int
eth_create_sq(struct model *model, struct model_request *request)
{
	const uint8_t *context = context_of(request);
	int status = create_queue(model, request, PRM_WQE_LOG_BLOCK_BYTES, PRM_WQE_LOG_BLOCK_BYTES);

	if (status != 0)
		return status;
	if (prm_get(context, PRM_SQ_TIS_COUNT) != 0 &&
	    model_object_use(model, request, MODEL_TIS, prm_get(context, PRM_SQ_TIS)) == NULL)
		return request->status;
	if (model_object_find(model, MODEL_UAR,
			      prm_get(context + PRM_ETH_QUEUE_WQ_AT, PRM_WQ_UAR)) == NULL)
		return model_refuse(request, PRM_STATUS_BAD_RESOURCE, "the SQ names no UAR");
	return 0;
}

int
eth_create_rq(struct model *model, struct model_request *request)
{
	const uint8_t *context = context_of(request);
	uint32_t set = prm_get(context, PRM_RQ_COUNTER_SET);

	if (prm_get(context, PRM_RQ_MEMORY_TYPE) != 0)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "an RQ needs a ring of its own");
	if (set != 0 && model_object_find(model, MODEL_Q_COUNTER, set) == NULL)
		return model_refuse(request, PRM_STATUS_BAD_RESOURCE, "the RQ names no Q counter");
	return create_queue(model, request, LOG_SEGMENT_BYTES, ETH_LOG_MAX_RECV_STRIDE);
}

static bool
may_move(enum prm_eth_queue_state from, unsigned int to)
{
	switch (to) {
	case PRM_ETH_QUEUE_RESET:
	case PRM_ETH_QUEUE_ERROR:
		return from != PRM_ETH_QUEUE_RESET;
	case PRM_ETH_QUEUE_READY:
		return from != PRM_ETH_QUEUE_ERROR;
	default:
		return false;
	}
}

static void
enter(struct eth_queue *queue, enum prm_eth_queue_state state)
{
	unsigned int flush =
		queue->object.kind == MODEL_SQ ? PRM_SQ_FLUSH_IN_ERROR : PRM_RQ_FLUSH_IN_ERROR;

	queue->state = state;
	queue->flushing = state == PRM_ETH_QUEUE_ERROR && prm_get(queue->context, flush);
	if (state == PRM_ETH_QUEUE_RESET)
		queue->consumer = 0;
}

int
eth_modify_queue(struct model *model, struct model_request *request)
{
	struct eth_queue *queue = model_object_named(model, request, request->kind);
	unsigned int to = prm_get(context_of(request), PRM_ETH_QUEUE_STATE);

	if (queue == NULL)
		return request->status;
	if (prm_get(request->in, PRM_MODIFY_QUEUE_FROM) != queue->state)
		return model_refuse(request, PRM_STATUS_BAD_RESOURCE_STATE,
				    "the queue is not in the state given");
	if (!may_move(queue->state, to))
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "no such queue transition");
	if (request->kind == MODEL_RQ && queue->state == PRM_ETH_QUEUE_RESET &&
	    eth_queue_pending(model, queue) != 0)
		return model_refuse(request, PRM_STATUS_BAD_RESOURCE_STATE,
				    "an RQ's doorbell record must be 0 as it leaves reset");
	if (request->kind == MODEL_RQ && prm_get(request->in, PRM_MODIFY_RQ_VLAN_KEEP))
		prm_set(queue->context, PRM_RQ_VLAN_KEEP,
			prm_get(context_of(request), PRM_RQ_VLAN_KEEP));
	enter(queue, to);
	return 0;
}

int
eth_query_queue(struct model *model, struct model_request *request)
{
	struct eth_queue *queue = model_object_named(model, request, request->kind);
	uint8_t *context = (uint8_t *)request->out + PRM_ETH_CONTEXT_AT;

	if (queue == NULL)
		return request->status;
	memcpy(context, queue->context, sizeof(queue->context));
	prm_set(context, PRM_ETH_QUEUE_STATE, queue->state);
	prm_set(context + PRM_ETH_QUEUE_WQ_AT, PRM_WQ_HW_COUNTER, queue->consumer);
	prm_set(context + PRM_ETH_QUEUE_WQ_AT, PRM_WQ_SW_COUNTER,
		(uint16_t)(queue->consumer + eth_queue_pending(model, queue)));
	return 0;
}

int
eth_create_tis(struct model *model, struct model_request *request)
{
	uint32_t domain = prm_get(context_of(request), PRM_TIS_TRANSPORT_DOMAIN);

	if (model_object_create(model, request, MODEL_TIS, sizeof(struct model_object)) == NULL ||
	    model_object_use(model, request, MODEL_TRANSPORT_DOMAIN, domain) == NULL)
		return request->status;
	return 0;
}

uint16_t
eth_queue_pending(struct model *model, const struct eth_queue *queue)
{
	unsigned int field = queue->object.kind == MODEL_SQ ? PRM_DOORBELL_SEND : PRM_DOORBELL_RECV;

	return model_doorbell_record(model, &queue->doorbell,
				     PRM_FIELD_OFFSET(field) / sizeof(uint32_t)) -
	       queue->consumer;
}

void
eth_queue_complete(struct model *model, struct eth_queue *queue, uint8_t *cqe)
{
	prm_set(cqe, PRM_CQE_SRQN, prm_get(queue->context, PRM_ETH_QUEUE_USER_INDEX));
	prm_set(cqe, PRM_CQE_WQE_COUNTER, queue->consumer);
	model_cq_post(model, queue->cq, cqe);
}

void
eth_queue_complete_in_error(struct model *model, struct eth_queue *queue,
			    const struct eth_failure *failure, uint8_t wqe_opcode)
{
	bool responder = queue->object.kind == MODEL_RQ;
	const struct model_error_cqe error = {
		.responder = responder,
		.syndrome = failure->syndrome,
		.vendor_syndrome = failure->vendor_syndrome,
		.hw_syndrome = failure->hw_syndrome,
		.wqe_opcode = wqe_opcode,
		.wqe_counter = queue->consumer,
		.queue = responder ? 0 : queue->object.id,
		.user_index = prm_get(queue->context, PRM_ETH_QUEUE_USER_INDEX),
		.counter_set = responder ? prm_get(queue->context, PRM_RQ_COUNTER_SET) : 0,
	};

	model_cq_post_error(model, queue->cq, &error);
}

/* Linux and DPDK both take an RQ to outlive every error CQE but these. */
static bool
stops_rq(uint8_t syndrome)
{
	return syndrome == PRM_SYNDROME_LOCAL_QP_OP || syndrome == PRM_SYNDROME_LOCAL_PROTECTION ||
	       syndrome == PRM_SYNDROME_FLUSHED;
}

void
eth_queue_fail(struct model *model, struct eth_queue *queue, const struct eth_failure *failure,
	       uint8_t wqe_opcode)
{
	bool is_sq = queue->object.kind == MODEL_SQ;

	(is_sq ? &model->eth.tx : &model->eth.rx)->errors++;
	if (is_sq || stops_rq(failure->syndrome) || (failure->report & ETH_REPORT_EQE)) {
		enter(queue, PRM_ETH_QUEUE_ERROR);
		model_count(model, "total_error_queues", 0, 1);
	}
	if (failure->report & ETH_REPORT_CQE)
		eth_queue_complete_in_error(model, queue, failure, wqe_opcode);
	else
		queue->flushing = false;
	if (failure->report & ETH_REPORT_EQE)
		model_raise_queue_event(model, PRM_EVENT_QUEUE_FATAL, &queue->object);
}

void
eth_hold(struct model *model, enum model_kind kind, uint32_t id)
{
	struct model_object *object = model_object_find(model, kind, id);

	if (object != NULL)
		object->users++;
}

void
eth_let_go(struct model *model, enum model_kind kind, uint32_t id)
{
	struct model_object *object = model_object_find(model, kind, id);

	if (object != NULL)
		object->users--;
}
