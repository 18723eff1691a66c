/* SPDX-License-Identifier: BSD-3-Clause */

/* Register access, and what firmware lets a user context do with each register. */

#include "state.h"

#define ID(name, id) id,

static uint64_t
own_policy(const struct model_registers *registers, uint32_t id)
{
	static const uint16_t ids[] = {PRM_REGISTERS(ID)};

	for (size_t i = 0; i < UTIL_DIM(ids); i++)
		if (ids[i] == id)
			return registers->policies[i];
	return MODEL_POLICY_DEFAULT;
}

static const struct model_register *
find_register(const struct model *model, uint32_t id)
{
	MODEL_FOREACH(entry, registers, id)
	{
		if (entry->id == id && own_policy(&model->registers, id) != MODEL_POLICY_ABSENT)
			return entry;
	}
	return NULL;
}

static int
access_register(struct model *model, struct model_request *request)
{
	const struct model_register *entry = find_register(model, prm_get(request->in, PRM_REG_ID));
	size_t in_size = request->in_size - PRM_REG_DATA_AT;
	struct model_access access = {
		.request = request,
		.data = (uint8_t *)request->out + PRM_REG_DATA_AT,
		.size = request->out_size - PRM_REG_DATA_AT,
		.write = request->op_mod == PRM_REG_OP_MOD_WRITE,
	};

	if (!access.write && request->op_mod != PRM_REG_OP_MOD_READ)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "neither a read nor a write");
	if (entry == NULL)
		return model_refuse(request, PRM_STATUS_BAD_PARAM,
				    "the model has no such register");
	if (in_size < entry->size)
		return model_refuse(request, PRM_STATUS_BAD_INPUT_LENGTH,
				    "the input does not hold the register");
	if (access.size < entry->size)
		return model_refuse(request, PRM_STATUS_BAD_OUTPUT_LENGTH,
				    "the output does not hold the register");
	if (access.write && entry->read_only)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the register is read-only");
	/* A reply may be longer than its request, as Linux's reads of the strings are. */
	memcpy(access.data, (const uint8_t *)request->in + PRM_REG_DATA_AT,
	       MIN(in_size, access.size));
	model->registers.writes += access.write;
	return entry->access != NULL ? entry->access(model, &access) : 0;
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

static bool
is_listed(const struct model *model, unsigned int id)
{
	if (id >= PRM_REG_MTRC_CAP && id <= PRM_REG_MTRC_CTRL && !model->tracer.present)
		return false;
	return find_register(model, id) != NULL && (id != PRM_REG_MTIM || model->tracer.has_mtim);
}

/* MCAM and PCAM list the registers from @first on, a group at a time. */
static void
list_registers(struct model *model, struct model_access *access, unsigned int first)
{
	first += prm_get(access->data, PRM_CAM_GROUP) * PRM_CAM_GROUP_REGISTERS;
	memset((uint8_t *)access->data + PRM_CAM_REGISTERS_AT, 0,
	       access->size - PRM_CAM_REGISTERS_AT);
	for (unsigned int id = first; id < first + PRM_CAM_GROUP_REGISTERS; id++)
		prm_set(access->data, prm_cam_field(id), is_listed(model, id));
	model_counter_gates(model, prm_get(access->request->in, PRM_REG_ID), access->data);
}

static int
access_mcam(struct model *model, struct model_access *access)
{
	list_registers(model, access, PRM_MCAM_FIRST_REGISTER);
	prm_set(access->data, PRM_MCAM_PCIE_POWER, is_listed(model, PRM_REG_MPEIN));
	return 0;
}

static int
access_pcam(struct model *model, struct model_access *access)
{
	list_registers(model, access, PRM_PCAM_FIRST_REGISTER);
	return 0;
}

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	if (type != PRM_CAP_PAGE_GENERAL)
		return;
	prm_set(page, PRM_CAP_ACCESS_REG_USER, model->registers.user_access);
	prm_set(page, PRM_CAP_MCAM, 1);
	prm_set(page, PRM_CAP_PCAM, 1);
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_ACCESS_REG, 0, 0, access_as_driver},
	{PRM_OP_ACCESS_REG_USER, 0, 0, access_as_user},
	{0},
};

static const struct model_register registers[] = {
	{PRM_REG_MCAM, PRM_MCAM_BYTES, access_mcam, MODEL_READ_ONLY},
	{PRM_REG_PCAM, PRM_PCAM_BYTES, access_pcam, MODEL_READ_ONLY},
	{PRM_REG_HOST_ENDIANNESS},
	{PRM_REG_NODE_DESCRIPTION},
	{0},
};

/* `set registers` takes all but the first two. */
static const struct model_choice policies[] = {
	{"default", MODEL_POLICY_DEFAULT}, {"absent", MODEL_POLICY_ABSENT},
	{"open", MODEL_POLICY_OPEN},	   {"read_only", MODEL_POLICY_READ_ONLY},
	{"refused", MODEL_POLICY_REFUSED}, {NULL},
};

#define POLICY(name, id) \
	{{"register_" #name, MODEL_CHOICE, 0, 0, policies}, \
	 MODEL_AT(registers.policies[MODEL_INDEX_##name])},

static const struct model_switch switches[] = {
	{{"access_register_user", MODEL_FLAG, 0, true}, MODEL_AT(registers.user_access)},
	{{"registers", MODEL_CHOICE, 0, MODEL_POLICY_OPEN, &policies[2]},
	 MODEL_AT(registers.policy)},
	PRM_REGISTERS(POLICY){{NULL}},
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
