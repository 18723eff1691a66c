/* SPDX-License-Identifier: BSD-3-Clause */

/* Dynamically connected targets: draining, and violations of their access key. */

#include <errno.h>

#include "state.h"

struct model_dct {
	struct model_object object;
	uint8_t context[PRM_DCT_BYTES];
	bool armed;
};

static void
set_armed(struct model *model, struct model_dct *dct, bool armed)
{
	model->queues.armed_dcts += armed - dct->armed;
	dct->armed = armed;
}

static void
release_dct(struct model *model, struct model_object *object)
{
	set_armed(model, (struct model_dct *)object, false);
}

static int
create_dct(struct model *model, struct model_request *request)
{
	const uint8_t *context = (const uint8_t *)request->in + PRM_DCT_CONTEXT_AT;
	struct model_dct *dct;

	if (!model->has_dct)
		return model_refuse(request, PRM_STATUS_BAD_OPCODE, "DCTs are not offered");
	dct = model_object_create(model, request, MODEL_DCT, sizeof(*dct));
	if (dct == NULL ||
	    model_object_use(model, request, MODEL_PD, prm_get(context, PRM_DCT_PD)) == NULL ||
	    model_object_use(model, request, MODEL_CQ, prm_get(context, PRM_DCT_CQN)) == NULL ||
	    model_object_use(model, request, MODEL_RMP, prm_get(context, PRM_DCT_SRQN)) == NULL)
		return request->status;
	if (prm_get(context, PRM_DCT_PORT) != 1)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "no such port");
	memcpy(dct->context, context, sizeof(dct->context));
	prm_set(dct->context, PRM_DCT_STATE, PRM_DCT_ACTIVE);
	prm_set(dct->context, PRM_DCT_KEY_VIOLATIONS, 0);
	dct->object.release = release_dct;
	return 0;
}

static int
query_dct(struct model *model, struct model_request *request)
{
	const struct model_dct *dct = model_object_named(model, request, MODEL_DCT);

	if (dct != NULL)
		memcpy((uint8_t *)request->out + PRM_DCT_CONTEXT_AT, dct->context,
		       sizeof(dct->context));
	return request->status;
}

static int
arm_dct(struct model *model, struct model_request *request)
{
	struct model_dct *dct = model_object_named(model, request, MODEL_DCT);

	if (dct != NULL)
		set_armed(model, dct, true);
	return request->status;
}

static int
drain_dct(struct model *model, struct model_request *request)
{
	struct model_dct *dct = model_object_named(model, request, MODEL_DCT);

	if (dct == NULL)
		return request->status;
	prm_set(dct->context, PRM_DCT_STATE, PRM_DCT_DRAINED);
	model_raise_queue_event(model, PRM_EVENT_DCT_DRAINED, &dct->object);
	return 0;
}

static int
destroy_dct(struct model *model, struct model_request *request)
{
	const struct model_dct *dct = model_object_named(model, request, MODEL_DCT);

	if (dct != NULL && prm_get(dct->context, PRM_DCT_STATE) != PRM_DCT_DRAINED)
		return model_refuse(request, PRM_STATUS_BAD_RESOURCE_STATE,
				    "the DCT has not been drained");
	return model_handle_destroy(model, request);
}

static int
violate_key(struct model *model, const struct model_arguments *arguments)
{
	struct model_dct *dct = model_pick(model, MODEL_DCT, arguments->values[1]);
	uint64_t count = arguments->values[0];

	if (dct == NULL)
		return util_fail(arguments->error, ENOENT, "there is no such DCT");
	prm_set(dct->context, PRM_DCT_KEY_VIOLATIONS,
		prm_get(dct->context, PRM_DCT_KEY_VIOLATIONS) + count);
	model->queues.key_violations += count;
	if (dct->armed && count != 0) {
		set_armed(model, dct, false);
		model_raise_queue_event(model, PRM_EVENT_DCT_KEY_VIOLATION, &dct->object);
	}
	return 0;
}

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	if (type == PRM_CAP_PAGE_GENERAL)
		prm_set(page, PRM_CAP_DCT, model->has_dct);
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_CREATE_DCT, PRM_DCT_COMMAND_BYTES, 0, create_dct},
	{PRM_OP_QUERY_DCT, 0, PRM_DCT_COMMAND_BYTES, query_dct},
	{PRM_OP_ARM_DCT_FOR_KEY_VIOLATION, 0, 0, arm_dct},
	{PRM_OP_DRAIN_DCT, 0, 0, drain_dct},
	{PRM_OP_DESTROY_DCT, 0, 0, destroy_dct, MODEL_DCT},
	{0},
};

static const struct model_action actions[] = {
	{"key_violation",
	 violate_key,
	 0,
	 {{"count", MODEL_NUMBER, UINT32_MAX, 1}, {"dctn", MODEL_NUMBER, MODEL_MAX_NUMBER}}},
	{NULL},
};

static const struct model_switch switches[] = {
	{{"dct", MODEL_FLAG, 0, true}, MODEL_AT(has_dct)},
	{{NULL}},
};

static const struct model_tally tallies[] = {
	{"key_violations", MODEL_AT(queues.key_violations)},
	{"armed_dcts", MODEL_AT(queues.armed_dcts)},
	{NULL},
};

const struct model_part model_dct_part = {
	.opcodes = opcodes,
	.actions = actions,
	.switches = switches,
	.tallies = tallies,
	.capabilities = capabilities,
};
