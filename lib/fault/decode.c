/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue errors from CQEs, EQEs and their verbs equivalents. */

#include <string.h>

#include <infiniband/verbs.h>

#include "fault_private.h"

/* The type is the upper half of its byte. */
#define HW_SYNDROME_TYPE_SHIFT 4

/* Each cause with its verbs status and its side. mlx4 numbers its syndromes as mlx5 does. */
#define SYNDROMES(X) \
	X(LOCAL_LENGTH, IBV_WC_LOC_LEN_ERR, UNKNOWN) \
	X(LOCAL_QP_OP, IBV_WC_LOC_QP_OP_ERR, UNKNOWN) \
	X(LOCAL_PROTECTION, IBV_WC_LOC_PROT_ERR, UNKNOWN) \
	X(FLUSHED, IBV_WC_WR_FLUSH_ERR, UNKNOWN) \
	X(MW_BIND, IBV_WC_MW_BIND_ERR, REQUESTER) \
	X(BAD_RESPONSE, IBV_WC_BAD_RESP_ERR, REQUESTER) \
	X(LOCAL_ACCESS, IBV_WC_LOC_ACCESS_ERR, RESPONDER) \
	X(REMOTE_INVALID_REQUEST, IBV_WC_REM_INV_REQ_ERR, REQUESTER) \
	X(REMOTE_ACCESS, IBV_WC_REM_ACCESS_ERR, REQUESTER) \
	X(REMOTE_OP, IBV_WC_REM_OP_ERR, REQUESTER) \
	X(RETRY_EXCEEDED, IBV_WC_RETRY_EXC_ERR, REQUESTER) \
	X(RNR_RETRY_EXCEEDED, IBV_WC_RNR_RETRY_EXC_ERR, REQUESTER) \
	X(REMOTE_ABORT, IBV_WC_REM_ABORT_ERR, UNKNOWN)

struct outcome {
	uint8_t syndrome;
	uint8_t wc_status;
	uint8_t cause;
	uint8_t side; /* where only one side can have this outcome */
};

#define OUTCOME(name, status, side) \
	{ \
		PRM_SYNDROME_##name, status, FAULT_CAUSE_##name, FAULT_SIDE_##side \
	}
#define BY_SYNDROME(name, status, side) [PRM_SYNDROME_##name] = OUTCOME(name, status, side),
#define BY_STATUS(name, status, side) [status] = OUTCOME(name, status, side),

static const struct outcome by_syndrome[UINT8_MAX + 1] = {SYNDROMES(BY_SYNDROME)};
static const struct outcome by_status[UINT8_MAX + 1] = {SYNDROMES(BY_STATUS)};

/* In pieces: for the whole, GCC takes a string instruction that is slow to start. */
static inline void
clear(struct fault_error *error)
{
	memset(error, 0, offsetof(struct fault_error, raw));
	memset(error->raw, 0, sizeof(error->raw));
	memset(error->wqe, 0, sizeof(error->wqe));
}

bool
fault_from_syndrome(struct fault_error *error, enum fault_vendor vendor, uint8_t syndrome)
{
	const struct outcome *outcome = &by_syndrome[syndrome];

	if (vendor == FAULT_VENDOR_GAUDI)
		return fault_from_gaudi_syndrome(error, syndrome);
	clear(error);
	error->present = FAULT_HAS_SYNDROME;
	error->source = FAULT_SOURCE_CQE;
	error->vendor = vendor;
	error->syndrome = syndrome;
	error->cause = outcome->cause;
	error->side = outcome->side;
	if (outcome->cause != FAULT_CAUSE_UNKNOWN) {
		error->present |= FAULT_HAS_WC_STATUS;
		error->wc_status = outcome->wc_status;
	}
	return syndrome != 0;
}

bool
fault_from_cqe(struct fault_error *error, const void *cqe)
{
	uint32_t opcode = prm_get(cqe, PRM_CQE_OPCODE);

	if (opcode != PRM_CQE_REQUESTER_ERROR && opcode != PRM_CQE_RESPONDER_ERROR) {
		clear(error);
		return false;
	}
	fault_from_syndrome(error, FAULT_VENDOR_MLX5, prm_get(cqe, PRM_CQE_SYNDROME));
	error->present |= FAULT_HAS_QPN | FAULT_HAS_VENDOR_SYNDROME | FAULT_HAS_HW_SYNDROME |
			  FAULT_HAS_WQE_COUNTER;
	error->qpn = prm_get(cqe, PRM_CQE_QUEUE);
	error->queue_type = FAULT_QUEUE_QP;
	error->vendor_syndrome = prm_get(cqe, PRM_CQE_VENDOR_SYNDROME);
	error->hw_syndrome = prm_get(cqe, PRM_CQE_HW_SYNDROME);
	error->hw_syndrome_type = prm_get(cqe, PRM_CQE_HW_SYNDROME_TYPE) >> HW_SYNDROME_TYPE_SHIFT;
	error->wqe_counter = prm_get(cqe, PRM_CQE_WQE_COUNTER);
	error->side = FAULT_SIDE_RESPONDER;
	if (opcode == PRM_CQE_REQUESTER_ERROR) {
		/* A receive WQE has no opcode. */
		error->present |= FAULT_HAS_WQE_OPCODE;
		error->wqe_opcode = prm_get(cqe, PRM_CQE_WQE_OPCODE);
		error->side = FAULT_SIDE_REQUESTER;
	}
	error->raw_length = PRM_CQE_BYTES;
	memcpy(error->raw, cqe, PRM_CQE_BYTES);
	return true;
}

bool
fault_from_wc(struct fault_error *error, enum fault_vendor vendor, uint32_t status,
	      uint32_t vendor_syndrome, uint32_t qpn)
{
	const struct outcome *outcome = &by_status[status <= UINT8_MAX ? status : 0];
	bool mellanox = vendor == FAULT_VENDOR_MLX5 || vendor == FAULT_VENDOR_MLX4;

	clear(error);
	if (status == IBV_WC_SUCCESS)
		return false;
	error->present = FAULT_HAS_QPN | FAULT_HAS_VENDOR_SYNDROME;
	error->qpn = qpn;
	error->source = FAULT_SOURCE_WC;
	error->queue_type = FAULT_QUEUE_QP;
	error->vendor = vendor;
	error->vendor_syndrome = vendor_syndrome;
	error->cause = outcome->cause;
	error->side = outcome->side;
	if (status <= UINT8_MAX) {
		error->present |= FAULT_HAS_WC_STATUS;
		error->wc_status = status;
	}
	if (mellanox && outcome->cause != FAULT_CAUSE_UNKNOWN) {
		error->present |= FAULT_HAS_SYNDROME;
		error->syndrome = outcome->syndrome;
	}
	/* Soft-RoCE gives this status to the receive that was too short, as well as to the send. */
	if (!mellanox && status == IBV_WC_REM_INV_REQ_ERR)
		error->side = FAULT_SIDE_UNKNOWN;
	return true;
}

enum fault_queue
fault_eqe_queue(const void *eqe)
{
	switch (prm_get(eqe, PRM_EQE_QUEUE_KIND)) {
	case PRM_QUEUE_QP:
		return FAULT_QUEUE_QP;
	case PRM_QUEUE_RQ:
		return FAULT_QUEUE_RQ;
	case PRM_QUEUE_SQ:
		return FAULT_QUEUE_SQ;
	case PRM_QUEUE_DCT:
		return FAULT_QUEUE_DCT;
	default:
		return FAULT_QUEUE_UNKNOWN;
	}
}

static void
from_event(struct fault_error *error, uint8_t event, enum fault_queue queue_type, uint32_t number)
{
	error->present = FAULT_HAS_QPN | FAULT_HAS_EVENT_TYPE;
	error->event_type = event;
	error->queue_type = queue_type;
	error->qpn = number;
	switch (event) {
	case PRM_EVENT_INVALID_REQUEST:
		error->cause = FAULT_CAUSE_REMOTE_INVALID_REQUEST;
		break;
	case PRM_EVENT_ACCESS_ERROR:
		error->cause = FAULT_CAUSE_LOCAL_ACCESS;
		break;
	case PRM_EVENT_DCT_KEY_VIOLATION:
		error->cause = FAULT_CAUSE_KEY_VIOLATION;
		break;
	case PRM_EVENT_CQ_ERROR:
		error->cause = FAULT_CAUSE_CQ_OVERRUN;
		return;
	default:
		error->cause = FAULT_CAUSE_QUEUE_FATAL;
	}
	/* Only a responder has invalid requests and access errors reported as events. */
	if (queue_type == FAULT_QUEUE_SQ)
		error->side = FAULT_SIDE_REQUESTER;
	else if (error->cause != FAULT_CAUSE_QUEUE_FATAL ||
		 (queue_type != FAULT_QUEUE_QP && queue_type != FAULT_QUEUE_UNKNOWN))
		error->side = FAULT_SIDE_RESPONDER;
}

bool
fault_from_eqe(struct fault_error *error, const void *eqe)
{
	uint8_t event = prm_get(eqe, PRM_EQE_TYPE);
	uint32_t number = prm_get(eqe, PRM_EQE_QUEUE);
	uint32_t cq_syndrome = prm_get(eqe, PRM_EQE_CQ_ERROR_SYNDROME);

	clear(error);
	switch (event) {
	case PRM_EVENT_QUEUE_FATAL:
	case PRM_EVENT_INVALID_REQUEST:
	case PRM_EVENT_ACCESS_ERROR:
	case PRM_EVENT_PATH_MIGRATION_FAILED:
		from_event(error, event, fault_eqe_queue(eqe), number);
		break;
	case PRM_EVENT_SRQ_FATAL:
		from_event(error, event, FAULT_QUEUE_SRQ, number);
		break;
	case PRM_EVENT_XRQ_ERROR:
		from_event(error, event, FAULT_QUEUE_XRQ, prm_get(eqe, PRM_EQE_XRQ_ERROR_XRQN));
		break;
	case PRM_EVENT_DCT_KEY_VIOLATION:
		from_event(error, event, FAULT_QUEUE_DCT, number);
		break;
	case PRM_EVENT_CQ_ERROR:
		from_event(error, event, FAULT_QUEUE_CQ, prm_get(eqe, PRM_EQE_CQ_ERROR_CQN));
		if (cq_syndrome != PRM_CQ_ERROR_OVERRUN)
			error->cause = cq_syndrome == PRM_CQ_ERROR_ACCESS ? FAULT_CAUSE_QUEUE_FATAL
									  : FAULT_CAUSE_UNKNOWN;
		break;
	default:
		return false;
	}
	error->source = FAULT_SOURCE_EQE;
	error->vendor = FAULT_VENDOR_MLX5;
	error->raw_length = PRM_EQE_BYTES;
	memcpy(error->raw, eqe, PRM_EQE_BYTES);
	return true;
}

bool
fault_from_async_event(struct fault_error *error, enum fault_vendor vendor, uint32_t event_type,
		       uint32_t number)
{
	static const struct {
		uint8_t event;
		uint8_t queue_type;
	} events[] = {
		[IBV_EVENT_CQ_ERR] = {PRM_EVENT_CQ_ERROR, FAULT_QUEUE_CQ},
		[IBV_EVENT_QP_FATAL] = {PRM_EVENT_QUEUE_FATAL, FAULT_QUEUE_QP},
		[IBV_EVENT_QP_REQ_ERR] = {PRM_EVENT_INVALID_REQUEST, FAULT_QUEUE_QP},
		[IBV_EVENT_QP_ACCESS_ERR] = {PRM_EVENT_ACCESS_ERROR, FAULT_QUEUE_QP},
		[IBV_EVENT_PATH_MIG_ERR] = {PRM_EVENT_PATH_MIGRATION_FAILED, FAULT_QUEUE_QP},
		[IBV_EVENT_SRQ_ERR] = {PRM_EVENT_SRQ_FATAL, FAULT_QUEUE_SRQ},
		[IBV_EVENT_WQ_FATAL] = {PRM_EVENT_QUEUE_FATAL, FAULT_QUEUE_RQ},
	};

	clear(error);
	if (event_type >= UTIL_DIM(events) || events[event_type].queue_type == FAULT_QUEUE_UNKNOWN)
		return false;
	from_event(error, events[event_type].event, events[event_type].queue_type, number);
	error->source = FAULT_SOURCE_ASYNC_EVENT;
	error->vendor = vendor;
	/* Gaudi's driver uses this event for any error of a requester. */
	if (vendor == FAULT_VENDOR_GAUDI && event_type == IBV_EVENT_QP_REQ_ERR) {
		error->cause = FAULT_CAUSE_QUEUE_FATAL;
		error->side = FAULT_SIDE_REQUESTER;
	}
	return true;
}

void
fault_set_verbs_type(struct fault_error *error, unsigned int type)
{
	/* The kernel's two management types come before those that verbs has. */
	static const struct {
		uint8_t verbs;
		uint8_t service;
	} types[] = {
		{0, PRM_SERVICE_QP0},
		{1, PRM_SERVICE_QP1},
		{IBV_QPT_RC, PRM_SERVICE_RC},
		{IBV_QPT_UC, PRM_SERVICE_UC},
		{IBV_QPT_UD, PRM_SERVICE_UD},
		{IBV_QPT_XRC_SEND, PRM_SERVICE_XRC},
		{IBV_QPT_XRC_RECV, PRM_SERVICE_XRC},
	};

	for (size_t i = 0; i < UTIL_DIM(types); i++) {
		if (types[i].verbs == type) {
			error->qp_type = types[i].service;
			error->present |= FAULT_HAS_QP_TYPE;
		}
	}
}

void
fault_set_verbs_state(struct fault_error *error, unsigned int state)
{
	static const uint8_t states[] = {
		[IBV_QPS_RESET] = QP_STATE_RESET,    [IBV_QPS_INIT] = QP_STATE_INIT,
		[IBV_QPS_RTR] = QP_STATE_RTR,	     [IBV_QPS_RTS] = QP_STATE_RTS,
		[IBV_QPS_SQD] = QP_STATE_SQ_DRAINED, [IBV_QPS_SQE] = QP_STATE_SQ_ERROR,
		[IBV_QPS_ERR] = QP_STATE_ERROR,
	};

	if (state < UTIL_DIM(states)) {
		error->qp_state = states[state];
		error->present |= FAULT_HAS_QP_STATE;
	}
}
