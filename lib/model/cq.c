/* SPDX-License-Identifier: BSD-3-Clause */

/* Completion queues. */

#include <errno.h>

#include "state.h"

#define PAGE_OFFSET_UNIT 64

struct model_cq {
	struct model_object object;
	uint8_t context[PRM_CQ_BYTES];
	struct model_area ring;
	struct model_area doorbell;
	unsigned int log_size;
	/* An entry of 128 bytes ends with the CQE. */
	unsigned int stride;
	uint32_t producer;
	bool armed;
	bool failed;
};

/* net_mlx5 keeps only 16 bits of a Tx CQ's index, so a small CQ must not look at more. */
static uint32_t
unread(const struct model_cq *cq, uint32_t consumer)
{
	uint32_t mask = cq->log_size < 16 ? UINT16_MAX : prm_max(PRM_DOORBELL_CQ_CONSUMER);

	return (cq->producer - consumer) & mask;
}

bool
model_cq_has_room(struct model *model, struct model_cq *cq)
{
	uint32_t consumer = model_doorbell_record(model, &cq->doorbell, 0);

	return prm_get(cq->context, PRM_CQ_IGNORE_OVERRUN) ||
	       unread(cq, consumer) >> cq->log_size == 0;
}

static void
raise_error(struct model *model, struct model_cq *cq, unsigned int syndrome)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	if (syndrome == PRM_CQ_ERROR_OVERRUN) {
		model->queues.cq_overruns++;
		model_count(model, "cq_overrun", 0, 1);
	}
	prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_CQ_ERROR);
	prm_set(eqe, PRM_EQE_CQ_ERROR_CQN, cq->object.id);
	prm_set(eqe, PRM_EQE_CQ_ERROR_SYNDROME, syndrome);
	model->events.errors++;
	model_raise(model, eqe);
}

static void
complete(struct model *model, struct model_cq *cq)
{
	cq->armed = false;
	model_raise_completion(model, prm_get(cq->context, PRM_CQ_EQN), cq->object.id);
}

static bool
break_down(struct model *model, struct model_cq *cq, unsigned int syndrome)
{
	cq->failed = true;
	raise_error(model, cq, syndrome);
	return false;
}

bool
model_cq_post(struct model *model, struct model_cq *cq, uint8_t cqe[MODEL_CQE_SIZE])
{
	uint64_t index = cq->producer & ((1u << cq->log_size) - 1);

	if (cq->failed)
		return false;
	if (!model_cq_has_room(model, cq))
		return break_down(model, cq, PRM_CQ_ERROR_OVERRUN);
	prm_set(cqe, PRM_CQE_OWNER, cq->producer >> cq->log_size);
	if (!model_area_publish(model, &cq->ring, (index + 1) * cq->stride - PRM_CQE_BYTES, cqe))
		return break_down(model, cq, PRM_CQ_ERROR_ACCESS);
	cq->producer++;
	if (cq->armed)
		complete(model, cq);
	return true;
}

void
model_cq_post_error(struct model *model, struct model_cq *cq, const struct model_error_cqe *error)
{
	uint8_t cqe[PRM_CQE_BYTES] = {0};

	prm_set(cqe, PRM_CQE_OPCODE,
		error->responder ? PRM_CQE_RESPONDER_ERROR : PRM_CQE_REQUESTER_ERROR);
	prm_set(cqe, PRM_CQE_SYNDROME, error->syndrome);
	prm_set(cqe, PRM_CQE_VENDOR_SYNDROME, error->vendor_syndrome);
	prm_set(cqe, PRM_CQE_HW_SYNDROME, error->hw_syndrome);
	prm_set(cqe, PRM_CQE_WQE_OPCODE, error->wqe_opcode);
	prm_set(cqe, PRM_CQE_WQE_COUNTER, error->wqe_counter);
	prm_set(cqe, PRM_CQE_QUEUE, error->queue);
	prm_set(cqe, PRM_CQE_SRQN, error->user_index);
	if (!model_cq_post(model, cq, cqe))
		return;
	if (error->syndrome == PRM_SYNDROME_FLUSHED)
		model->queues.flush_cqes++;
	else
		model->queues.error_cqes++;
	model_count_error_cqe(model, error);
}

void
model_cq_arm(struct model *model, uint32_t cqn, uint32_t consumer)
{
	struct model_cq *cq = model_object_find(model, MODEL_CQ, cqn);

	if (cq == NULL)
		return;
	cq->armed = true;
	if (unread(cq, consumer) != 0)
		complete(model, cq);
}

static int
place_cq(struct model *model, struct model_request *request, struct model_cq *cq)
{
	struct model_placement placement = {
		.in_umem = prm_get(request->in, PRM_CREATE_CQ_UMEM_VALID),
		.umem_id = prm_get(request->in, PRM_CREATE_CQ_UMEM_ID),
		.pages_offset = PRM_CREATE_PAGES_AT,
		.log_page_size = prm_get(cq->context, PRM_CQ_LOG_PAGE_SIZE),
	};
	uint64_t page_size = (uint64_t)MODEL_PAGE_SIZE << placement.log_page_size;

	if (placement.in_umem)
		placement.offset = prm_get64(request->in, PRM_CREATE_CQ_UMEM_OFFSET_64);
	else
		placement.offset =
			prm_get(cq->context, PRM_CQ_PAGE_OFFSET) * page_size / PAGE_OFFSET_UNIT;
	if (model_area_place(model, request, &cq->ring, &placement,
			     (uint64_t)cq->stride << cq->log_size) != 0)
		return request->status;
	if (cq->ring.start % PRM_CQE_BYTES != 0)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the ring is not aligned");
	return model_area_place_doorbell(model, request, &cq->doorbell,
					 prm_get(cq->context, PRM_CQ_DOORBELL_UMEM_VALID),
					 prm_get(cq->context, PRM_CQ_DOORBELL_UMEM_ID),
					 prm_get64(cq->context, PRM_CQ_DOORBELL_64));
}

static int
create_cq(struct model *model, struct model_request *request)
{
	struct model_cq *cq = model_object_create(model, request, MODEL_CQ, sizeof(*cq));
	uint32_t eqn;

	if (cq == NULL)
		return request->status;
	memcpy(cq->context, (const uint8_t *)request->in + PRM_CREATE_CQ_CONTEXT_AT,
	       sizeof(cq->context));
	cq->log_size = prm_get(cq->context, PRM_CQ_LOG_SIZE);
	cq->stride = prm_get(cq->context, PRM_CQ_CQE_SIZE) == 0 ? PRM_CQE_BYTES : 2 * PRM_CQE_BYTES;
	if (cq->log_size > MODEL_LOG_MAX_RING)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the CQ is too large");
	eqn = prm_get(cq->context, PRM_CQ_EQN);
	if ((eqn != MODEL_HOST_EQN || model->host.traps_doorbells) &&
	    model_object_use(model, request, MODEL_EQ, eqn) == NULL)
		return request->status;
	if (model_object_use(model, request, MODEL_UAR, prm_get(cq->context, PRM_CQ_UAR)) == NULL)
		return request->status;
	return place_cq(model, request, cq);
}

static int
query_cq(struct model *model, struct model_request *request)
{
	const struct model_cq *cq = model_object_named(model, request, MODEL_CQ);

	if (cq != NULL)
		memcpy((uint8_t *)request->out + PRM_CREATE_CQ_CONTEXT_AT, cq->context,
		       sizeof(cq->context));
	return request->status;
}

/* Moderation is accepted and has no effect. */
static int
modify_cq(struct model *model, struct model_request *request)
{
	if (request->op_mod != 0)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "a CQ cannot be resized");
	model_object_named(model, request, MODEL_CQ);
	return request->status;
}

static int
fail_cq(struct model *model, const struct model_arguments *arguments)
{
	struct model_cq *cq = model_pick(model, MODEL_CQ, arguments->values[1]);

	if (cq == NULL)
		return util_fail(arguments->error, ENOENT, "there is no such CQ");
	raise_error(model, cq, arguments->values[0]);
	return 0;
}

static const struct model_choice syndromes[] = {
	{"overrun", PRM_CQ_ERROR_OVERRUN},
	{"access", PRM_CQ_ERROR_ACCESS},
	{NULL},
};

static const struct model_action actions[] = {
	{"cq_error",
	 fail_cq,
	 0,
	 {{"syndrome", MODEL_CHOICE, UINT8_MAX, PRM_CQ_ERROR_OVERRUN, syndromes},
	  {"cqn", MODEL_NUMBER, MODEL_MAX_NUMBER}}},
	{NULL},
};

static const struct model_opcode opcodes[] = {
	{PRM_OP_CREATE_CQ, PRM_CREATE_BYTES, 0, create_cq},
	{PRM_OP_QUERY_CQ, 0, PRM_CREATE_BYTES, query_cq},
	{PRM_OP_MODIFY_CQ, 0, 0, modify_cq},
	{PRM_OP_DESTROY_CQ, 0, 0, model_handle_destroy, MODEL_CQ},
	{0},
};

static const struct model_tally tallies[] = {
	{"error_cqes", MODEL_AT(queues.error_cqes)},
	{"flush_cqes", MODEL_AT(queues.flush_cqes)},
	{"cq_overruns", MODEL_AT(queues.cq_overruns)},
	{NULL},
};

const struct model_part model_cq_part = {
	.opcodes = opcodes,
	.actions = actions,
	.tallies = tallies,
};
