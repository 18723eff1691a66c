/* SPDX-License-Identifier: BSD-3-Clause */

/* Fails QPs as the scenario says: an error CQE, an event, then flushes, as their CQ has room. */

#include <errno.h>
#include <stdlib.h>

#include "state.h"

#define MAX_PENDING 4096
#define STEPS_PER_POLL 4096

enum {
	SYNDROME,
	QPN,
	RESPONDER,
	FLUSHES,
	CQE,
	EQE,
	EQE_FIRST,
	EVENT,
	VENDOR_SYNDROME,
	HW_SYNDROME,
	WQE_OPCODE,
	COUNT,
};

struct model_failure {
	STAILQ_ENTRY(model_failure) link;
	/* The action's, with the QP's number filled in. COUNT goes down. */
	uint64_t values[MODEL_MAX_PARAMETERS];
	/* The CQEs of the present error that are written: its own, then the flushes. */
	uint64_t step;
};

static void
post_cqe(struct model *model, struct model_qp *qp, struct model_cq *cq, const uint64_t *values,
	 bool flush)
{
	struct model_error_cqe error = {
		.responder = values[RESPONDER],
		.syndrome = flush ? PRM_SYNDROME_FLUSHED : values[SYNDROME],
		.vendor_syndrome = flush ? 0 : values[VENDOR_SYNDROME],
		.hw_syndrome = flush ? 0 : values[HW_SYNDROME],
		.wqe_opcode = values[RESPONDER] ? 0 : values[WQE_OPCODE],
		.wqe_counter = qp->wqe_counters[values[RESPONDER]]++,
		.queue = qp->object.id,
		.user_index = prm_get(qp->context, PRM_QP_USER_INDEX),
		.counter_set = prm_get(qp->context, PRM_QP_COUNTER_SET),
	};

	model_cq_post_error(model, cq, &error);
}

static void
begin_error(struct model *model, struct model_qp *qp, struct model_cq *cq, const uint64_t *values)
{
	prm_set(qp->context, PRM_QP_STATE, PRM_QP_ERROR);
	model->queues.errors++;
	if (values[EQE] && values[EQE_FIRST])
		model_raise_queue_event(model, values[EVENT], &qp->object);
	if (values[CQE])
		post_cqe(model, qp, cq, values, false);
	if (values[EQE] && !values[EQE_FIRST])
		model_raise_queue_event(model, values[EVENT], &qp->object);
}

/* Returns false if the CQ is full. */
static bool
advance(struct model *model, struct model_failure *failure)
{
	uint64_t *values = failure->values;
	struct model_qp *qp = model_object_find(model, MODEL_QP, values[QPN]);
	struct model_cq *cq;

	if (qp == NULL) {
		values[COUNT] = 0;
		return true;
	}
	cq = values[RESPONDER] && qp->receive_cq != NULL ? qp->receive_cq : qp->send_cq;
	if ((failure->step != 0 || values[CQE]) && !model_cq_has_room(model, cq))
		return false;
	if (failure->step == 0)
		begin_error(model, qp, cq, values);
	else
		post_cqe(model, qp, cq, values, true);
	if (failure->step++ == values[FLUSHES]) {
		failure->step = 0;
		values[COUNT]--;
	}
	return true;
}

static void
drop_first(struct model *model)
{
	struct model_failure *failure = STAILQ_FIRST(&model->queues.failures);

	STAILQ_REMOVE_HEAD(&model->queues.failures, link);
	model->queues.errors_pending--;
	free(failure);
}

static uint64_t
poll_failures(struct model *model, uint64_t now)
{
	for (unsigned int i = 0; i < STEPS_PER_POLL; i++) {
		struct model_failure *failure = STAILQ_FIRST(&model->queues.failures);

		if (failure == NULL)
			return MODEL_NEVER;
		if (failure->values[COUNT] == 0)
			drop_first(model);
		else if (!advance(model, failure))
			return now + MODEL_RETRY_NS;
	}
	return now;
}

/* Leaves the QPs that Linux makes for itself alone, unless one is named. */
static const struct model_qp *
pick_qp(const struct model *model, uint32_t qpn)
{
	const struct model_qp *qp = model_pick(model, MODEL_QP, qpn);

	while (qpn == 0 && qp != NULL && qp->object.uid == 0 &&
	       prm_get(qp->context, PRM_QP_SERVICE) >= PRM_SERVICE_QP0)
		qp = model_object_next(qp);
	return qp;
}

static enum prm_event
usual_event(const uint64_t *values)
{
	if (values[RESPONDER] && values[SYNDROME] == PRM_SYNDROME_REMOTE_INVALID_REQUEST)
		return PRM_EVENT_INVALID_REQUEST;
	if (values[RESPONDER] && values[SYNDROME] == PRM_SYNDROME_REMOTE_ACCESS)
		return PRM_EVENT_ACCESS_ERROR;
	return PRM_EVENT_QUEUE_FATAL;
}

static int
fail_qp(struct model *model, const struct model_arguments *arguments)
{
	const struct model_qp *qp = pick_qp(model, arguments->values[QPN]);
	struct model_failure *failure;

	if (qp == NULL)
		return util_fail(arguments->error, ENOENT, "there is no such QP");
	if (model->queues.errors_pending == MAX_PENDING)
		return util_fail(arguments->error, ENOSPC,
				 "%d errors already wait for room in a CQ", MAX_PENDING);
	failure = calloc(1, sizeof(*failure));
	if (failure == NULL)
		return util_fail(arguments->error, ENOMEM, "out of memory");
	memcpy(failure->values, arguments->values, sizeof(failure->values));
	failure->values[QPN] = qp->object.id;
	if (!arguments->given[EVENT])
		failure->values[EVENT] = usual_event(failure->values);
	STAILQ_INSERT_TAIL(&model->queues.failures, failure, link);
	model->queues.errors_pending++;
	poll_failures(model, 0);
	return 0;
}

static int
fail_srq(struct model *model, const struct model_arguments *arguments)
{
	const struct model_object *srq = model_pick(model, MODEL_RMP, arguments->values[0]);

	if (srq == NULL)
		return util_fail(arguments->error, ENOENT, "there is no such SRQ");
	model_raise_queue_event(model, PRM_EVENT_SRQ_FATAL, srq);
	return 0;
}

/* The model has no XRQs, so this is the event alone. */
static int
fail_xrq(struct model *model, const struct model_arguments *arguments)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_XRQ_ERROR);
	prm_set(eqe, PRM_EQE_XRQ_ERROR_XRQN, arguments->values[0]);
	prm_set(eqe, PRM_EQE_XRQ_ERROR_TYPE, arguments->values[1]);
	model->events.errors++;
	model_raise(model, eqe);
	return 0;
}

static void
drop_all(struct model *model)
{
	while (!STAILQ_EMPTY(&model->queues.failures))
		drop_first(model);
}

static const struct model_choice syndromes[] = {
	{"local_length", PRM_SYNDROME_LOCAL_LENGTH},
	{"local_qp_op", PRM_SYNDROME_LOCAL_QP_OP},
	{"local_protection", PRM_SYNDROME_LOCAL_PROTECTION},
	{"flushed", PRM_SYNDROME_FLUSHED},
	{"mw_bind", PRM_SYNDROME_MW_BIND},
	{"bad_response", PRM_SYNDROME_BAD_RESPONSE},
	{"local_access", PRM_SYNDROME_LOCAL_ACCESS},
	{"remote_invalid_request", PRM_SYNDROME_REMOTE_INVALID_REQUEST},
	{"remote_access", PRM_SYNDROME_REMOTE_ACCESS},
	{"remote_op", PRM_SYNDROME_REMOTE_OP},
	{"retry_exceeded", PRM_SYNDROME_RETRY_EXCEEDED},
	{"rnr_retry_exceeded", PRM_SYNDROME_RNR_RETRY_EXCEEDED},
	{"remote_abort", PRM_SYNDROME_REMOTE_ABORT},
	{NULL},
};

static const struct model_choice sides[] = {{"requester", false}, {"responder", true}, {NULL}};

static const struct model_action actions[] = {
	{"qp_error",
	 fail_qp,
	 1,
	 {
		 [SYNDROME] = {"syndrome", MODEL_CHOICE, UINT8_MAX, 0, syndromes},
		 [QPN] = {"qpn", MODEL_NUMBER, MODEL_MAX_NUMBER},
		 [RESPONDER] = {"side", MODEL_CHOICE, 0, false, sides},
		 [FLUSHES] = {"flushes", MODEL_NUMBER, UINT32_MAX},
		 [CQE] = {"cqe", MODEL_FLAG, 0, true},
		 [EQE] = {"eqe", MODEL_FLAG, 0, true},
		 [EQE_FIRST] = {"eqe_first", MODEL_FLAG},
		 [EVENT] = {"event", MODEL_CHOICE, UINT8_MAX, 0, model_event_types},
		 [VENDOR_SYNDROME] = {"vendor", MODEL_NUMBER, UINT8_MAX},
		 [HW_SYNDROME] = {"hw", MODEL_NUMBER, UINT8_MAX},
		 [WQE_OPCODE] = {"opcode", MODEL_NUMBER, UINT8_MAX, PRM_WQE_RDMA_WRITE},
		 [COUNT] = {"count", MODEL_NUMBER, UINT32_MAX, 1},
	 }},
	{"srq_error", fail_srq, 0, {{"srqn", MODEL_NUMBER, MODEL_MAX_NUMBER}}},
	{"xrq_error",
	 fail_xrq,
	 1,
	 {{"xrqn", MODEL_NUMBER, MODEL_MAX_NUMBER}, {"type", MODEL_NUMBER, UINT8_MAX}}},
	{NULL},
};

static const struct model_tally tallies[] = {
	{"qp_errors", MODEL_AT(queues.errors)},
	{"qp_errors_pending", MODEL_AT(queues.errors_pending)},
	{NULL},
};

const struct model_part model_failure_part = {
	.actions = actions,
	.tallies = tallies,
	.reset = drop_all,
	.destroy = drop_all,
	.poll = poll_failures,
};
