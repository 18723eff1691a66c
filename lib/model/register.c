/* SPDX-License-Identifier: BSD-3-Clause */

/* Register access, and what firmware lets a user context do with each register. */

#include "state.h"

static uint64_t
own_policy(const struct model_registers *registers, uint32_t id)
{
	switch (id) {
	case PRM_REG_MCAM:
		return registers->mcam;
	case PRM_REG_MTRC_CAP:
		return registers->mtrc_cap;
	case PRM_REG_MTRC_CONF:
		return registers->mtrc_conf;
	case PRM_REG_MTRC_STDB:
		return registers->mtrc_stdb;
	case PRM_REG_MTRC_CTRL:
		return registers->mtrc_ctrl;
	case PRM_REG_CORE_DUMP:
		return registers->core_dump;
	case PRM_REG_MTIM:
		return registers->mtim;
	case PRM_REG_PPCNT:
		return registers->ppcnt;
	default:
		return MODEL_POLICY_DEFAULT;
	}
}

static int
access_register(struct model *model, struct model_request *request)
{
	size_t size = request->in_size - PRM_REG_DATA_AT;
	void *data = (uint8_t *)request->out + PRM_REG_DATA_AT;
	bool write = request->op_mod == PRM_REG_OP_MOD_WRITE;
	uint32_t id = prm_get(request->in, PRM_REG_ID);

	if (!write && request->op_mod != PRM_REG_OP_MOD_READ)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "neither a read nor a write");
	/* A reply may be longer than its request, as Linux's reads of the strings are. */
	memcpy(data, (const uint8_t *)request->in + PRM_REG_DATA_AT,
	       MIN(size, request->out_size - PRM_REG_DATA_AT));
	MODEL_FOREACH(entry, registers, id)
	{
		if (entry->id != id)
			continue;
		if (size < entry->size)
			return model_refuse(request, PRM_STATUS_BAD_INPUT_LENGTH,
					    "the input does not hold the register");
		size = request->out_size - PRM_REG_DATA_AT;
		if (size < entry->size)
			return model_refuse(request, PRM_STATUS_BAD_OUTPUT_LENGTH,
					    "the output does not hold the register");
		model->registers.writes += write;
		return entry->access != NULL ? entry->access(model, request, data, size, write) : 0;
	}
	return model_refuse(request, PRM_STATUS_BAD_PARAM, "the model has no such register");
}

static int
access_as_driver(struct model *model, struct model_request *request)
{
	if (request->uid != 0)
		return model_refuse(request, PRM_STATUS_BAD_OPCODE, "not for a user context");
	return access_register(model, request);
}

static int
access_as_user(struct model *model, struct model_request *request)
{
	uint64_t policy = own_policy(&model->registers, prm_get(request->in, PRM_REG_ID));

	if (!model->registers.user_access)
		return model_refuse(request, PRM_STATUS_BAD_OPCODE,
				    "access_register_user is not offered");
	if (policy == MODEL_POLICY_DEFAULT)
		policy = model->registers.policy;
	if (policy == MODEL_POLICY_REFUSED)
		return model_refuse(request, PRM_STATUS_BAD_PARAM,
				    "the register is closed to user contexts");
	if (policy == MODEL_POLICY_READ_ONLY && request->op_mod == PRM_REG_OP_MOD_WRITE)
		return model_refuse(request, PRM_STATUS_BAD_PARAM,
				    "the register is read-only for user contexts");
	return access_register(model, request);
}

static int
access_mcam(struct model *model, struct model_request *request, void *data, size_t size UTIL_UNUSED,
	    bool write)
{
	uint32_t group = prm_get(data, PRM_CAM_GROUP);

	if (write)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the register is read-only");
	memset((uint8_t *)data + PRM_CAM_REGISTERS_AT, 0, PRM_MCAM_BYTES - PRM_CAM_REGISTERS_AT);
	if (group == prm_mcam_group(PRM_REG_MTRC_CAP))
		for (unsigned int id = PRM_REG_MTRC_CAP; id <= PRM_REG_MTRC_CTRL; id++)
			prm_set(data, prm_cam_field(id), model->tracer.present);
	if (group == prm_mcam_group(PRM_REG_MTIM))
		prm_set(data, prm_cam_field(PRM_REG_MTIM), model->tracer.has_mtim);
	return 0;
}

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	if (type != PRM_CAP_PAGE_GENERAL)
		return;
	prm_set(page, PRM_CAP_ACCESS_REG_USER, model->registers.user_access);
	prm_set(page, PRM_CAP_MCAM, 1);
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_ACCESS_REG, 0, 0, access_as_driver},
	{PRM_OP_ACCESS_REG_USER, 0, 0, access_as_user},
	{0},
};

static const struct model_register registers[] = {
	{PRM_REG_MCAM, PRM_MCAM_BYTES, access_mcam},
	{PRM_REG_HOST_ENDIANNESS},
	{PRM_REG_NODE_DESCRIPTION},
	{PRM_REG_PFCC},
	{0},
};

/* `set registers` takes all but the first. */
static const struct model_choice policies[] = {
	{"default", MODEL_POLICY_DEFAULT},
	{"open", MODEL_POLICY_OPEN},
	{"read_only", MODEL_POLICY_READ_ONLY},
	{"refused", MODEL_POLICY_REFUSED},
	{NULL},
};

#define POLICY(name) \
	{ \
		{"register_" #name, MODEL_CHOICE, 0, 0, policies}, MODEL_AT(registers.name) \
	}

static const struct model_switch switches[] = {
	{{"access_register_user", MODEL_FLAG, 0, true}, MODEL_AT(registers.user_access)},
	{{"registers", MODEL_CHOICE, 0, MODEL_POLICY_OPEN, &policies[1]},
	 MODEL_AT(registers.policy)},
	POLICY(mcam),
	POLICY(mtrc_cap),
	POLICY(mtrc_conf),
	POLICY(mtrc_stdb),
	POLICY(mtrc_ctrl),
	POLICY(core_dump),
	POLICY(mtim),
	POLICY(ppcnt),
	{{NULL}},
};

static const struct model_tally tallies[] = {
	{"register_writes", MODEL_AT(registers.writes)},
	{NULL},
};

const struct model_part model_register_part = {
	.opcodes = opcodes,
	.registers = registers,
	.switches = switches,
	.tallies = tallies,
	.capabilities = capabilities,
};
