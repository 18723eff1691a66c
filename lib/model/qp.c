/* SPDX-License-Identifier: BSD-3-Clause */

/* QPs and shared receive queues. They have contexts and states, and carry no traffic. */

#include "state.h"

#define STATE(name) (1u << PRM_QP_##name)

static const struct transition {
	uint16_t opcode;
	unsigned int from;
	enum prm_qp_state to;
} transitions[] = {
	{PRM_OP_RST2INIT_QP, STATE(RESET), PRM_QP_INIT},
	{PRM_OP_INIT2INIT_QP, STATE(INIT), PRM_QP_INIT},
	{PRM_OP_INIT2RTR_QP, STATE(INIT), PRM_QP_RTR},
	{PRM_OP_RTR2RTS_QP, STATE(RTR), PRM_QP_RTS},
	{PRM_OP_RTS2RTS_QP, STATE(RTS), PRM_QP_RTS},
	{PRM_OP_2ERR_QP, ~0u, PRM_QP_ERROR},
	{PRM_OP_2RST_QP, ~0u, PRM_QP_RESET},
};

/* The model never reads a QP's work queues, but a umem must hold them. */
static int
check_umems(struct model *model, struct model_request *request, const uint8_t *context)
{
	struct model_placement placement = {
		.in_umem = true,
		.umem_id = prm_get(request->in, PRM_CREATE_QP_UMEM_ID),
		.offset = prm_get64(request->in, PRM_CREATE_QP_UMEM_OFFSET_64),
	};
	struct model_area area;
	uint64_t size = 0;

	if (!prm_get(context, PRM_QP_NO_SQ))
		size += (uint64_t)PRM_WQE_BLOCK_BYTES << prm_get(context, PRM_QP_LOG_SQ_SIZE);
	if (prm_get(context, PRM_QP_RQ_TYPE) == 0)
		size += (uint64_t)PRM_WQE_SEGMENT_BYTES << (prm_get(context, PRM_QP_LOG_RQ_SIZE) +
							    prm_get(context, PRM_QP_LOG_RQ_STRIDE));
	if (size == 0)
		return 0;
	if (model_area_place(model, request, &area, &placement, size) != 0)
		return request->status;
	return model_area_place_doorbell(
		model, request, &area, prm_get(context, PRM_QP_DOORBELL_UMEM_VALID),
		prm_get(context, PRM_QP_DOORBELL_UMEM_ID), prm_get64(context, PRM_QP_DOORBELL_64));
}

static int
create_qp(struct model *model, struct model_request *request)
{
	struct model_qp *qp = model_object_create(model, request, MODEL_QP, sizeof(*qp));
	uint32_t receive_cqn;

	if (qp == NULL)
		return request->status;
	memcpy(qp->context, (const uint8_t *)request->in + PRM_QP_CONTEXT_AT, sizeof(qp->context));
	prm_set(qp->context, PRM_QP_STATE, PRM_QP_RESET);
	/* The QP that registers memory serves every protection domain. */
	if (prm_get(qp->context, PRM_QP_SERVICE) != PRM_SERVICE_REG_UMR &&
	    model_object_use(model, request, MODEL_PD, prm_get(qp->context, PRM_QP_PD)) == NULL)
		return request->status;
	qp->send_cq =
		model_object_use(model, request, MODEL_CQ, prm_get(qp->context, PRM_QP_SEND_CQN));
	if (qp->send_cq == NULL)
		return request->status;
	receive_cqn = prm_get(qp->context, PRM_QP_RECV_CQN);
	if (receive_cqn != 0 || prm_get(qp->context, PRM_QP_RQ_TYPE) != PRM_QP_RQ_NONE) {
		qp->receive_cq = model_object_use(model, request, MODEL_CQ, receive_cqn);
		if (qp->receive_cq == NULL)
			return request->status;
	}
	if (prm_get(request->in, PRM_CREATE_QP_UMEM_VALID))
		return check_umems(model, request, qp->context);
	return 0;
}

static void
take_field(struct model_qp *qp, const struct model_request *request, unsigned int field)
{
	prm_set(qp->context, field,
		prm_get((const uint8_t *)request->in + PRM_QP_CONTEXT_AT, field));
}

static int
modify_qp(struct model *model, struct model_request *request)
{
	struct model_qp *qp = model_object_named(model, request, MODEL_QP);
	const struct transition *transition = transitions;

	if (qp == NULL)
		return request->status;
	while (transition->opcode != request->opcode)
		transition++;
	if ((transition->from >> prm_get(qp->context, PRM_QP_STATE) & 1) == 0)
		return model_refuse(request, PRM_STATUS_BAD_QP_STATE,
				    "the QP is not in the state that the transition leaves");
	prm_set(qp->context, PRM_QP_STATE, transition->to);
	if (request->opcode == PRM_OP_RST2INIT_QP) {
		take_field(qp, request, PRM_QP_PORT);
		take_field(qp, request, PRM_QP_COUNTER_SET);
	} else if (request->opcode == PRM_OP_INIT2RTR_QP) {
		take_field(qp, request, PRM_QP_MTU);
		take_field(qp, request, PRM_QP_REMOTE_QPN);
	} else if (request->opcode == PRM_OP_2RST_QP) {
		memset(qp->wqe_counters, 0, sizeof(qp->wqe_counters));
	}
	return 0;
}

static int
query_qp(struct model *model, struct model_request *request)
{
	const struct model_qp *qp = model_object_named(model, request, MODEL_QP);

	if (qp != NULL)
		memcpy((uint8_t *)request->out + PRM_QP_CONTEXT_AT, qp->context,
		       sizeof(qp->context));
	return request->status;
}

static int
create_rmp(struct model *model, struct model_request *request)
{
	const uint8_t *context = (const uint8_t *)request->in + PRM_CREATE_RMP_CONTEXT_AT;
	const uint8_t *wq = context + PRM_RMP_WQ_AT;
	struct model_placement placement = {
		.in_umem = true,
		.umem_id = prm_get(wq, PRM_WQ_UMEM_ID),
		.offset = prm_get64(wq, PRM_WQ_UMEM_OFFSET_64),
	};
	struct model_area area;

	if (model_handle_alloc(model, request) != 0 ||
	    model_object_use(model, request, MODEL_PD, prm_get(wq, PRM_WQ_PD)) == NULL)
		return request->status;
	if (prm_get(context, PRM_RMP_STATE) != PRM_RMP_READY)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "an RMP is created ready");
	if (!prm_get(wq, PRM_WQ_UMEM_VALID))
		return 0;
	return model_area_place(
		model, request, &area, &placement,
		UINT64_C(1) << (prm_get(wq, PRM_WQ_LOG_SIZE) + prm_get(wq, PRM_WQ_LOG_STRIDE)));
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_CREATE_QP, PRM_QP_COMMAND_BYTES, 0, create_qp},
	{PRM_OP_RST2INIT_QP, PRM_QP_COMMAND_BYTES, 0, modify_qp},
	{PRM_OP_INIT2INIT_QP, PRM_QP_COMMAND_BYTES, 0, modify_qp},
	{PRM_OP_INIT2RTR_QP, PRM_QP_COMMAND_BYTES, 0, modify_qp},
	{PRM_OP_RTR2RTS_QP, PRM_QP_COMMAND_BYTES, 0, modify_qp},
	{PRM_OP_RTS2RTS_QP, PRM_QP_COMMAND_BYTES, 0, modify_qp},
	{PRM_OP_2ERR_QP, 0, 0, modify_qp},
	{PRM_OP_2RST_QP, 0, 0, modify_qp},
	{PRM_OP_QUERY_QP, 0, PRM_QP_COMMAND_BYTES, query_qp},
	{PRM_OP_DESTROY_QP, 0, 0, model_handle_destroy, MODEL_QP},
	{PRM_OP_CREATE_RMP, PRM_CREATE_BYTES, 0, create_rmp, MODEL_RMP},
	{PRM_OP_DESTROY_RMP, 0, 0, model_handle_destroy, MODEL_RMP},
	{PRM_OP_CREATE_XRC_SRQ, PRM_CREATE_BYTES, 0, model_handle_alloc, MODEL_XRC_SRQ},
	{PRM_OP_DESTROY_XRC_SRQ, 0, 0, model_handle_destroy, MODEL_XRC_SRQ},
	{0},
};

const struct model_part model_qp_part = {.opcodes = opcodes};
