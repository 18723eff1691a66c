/* SPDX-License-Identifier: BSD-3-Clause */

#include "prm.h"
#include "util.h"

struct name {
	unsigned int value;
	const char *text;
};

#define OPCODE(name, value) {value, #name},
static const struct name opcodes[] = {PRM_OPCODES(OPCODE)};

static const struct name statuses[] = {
	{PRM_STATUS_OK, "OK"},
	{PRM_STATUS_INTERNAL, "internal error"},
	{PRM_STATUS_BAD_OPCODE, "bad operation"},
	{PRM_STATUS_BAD_PARAM, "bad parameter"},
	{PRM_STATUS_BAD_SYSTEM_STATE, "bad system state"},
	{PRM_STATUS_BAD_RESOURCE, "bad resource"},
	{PRM_STATUS_BUSY, "resource busy"},
	{PRM_STATUS_NOT_READY, "firmware not ready"},
	{PRM_STATUS_LIMIT, "limits exceeded"},
	{PRM_STATUS_BAD_RESOURCE_STATE, "bad resource state"},
	{PRM_STATUS_BAD_INDEX, "bad index"},
	{PRM_STATUS_NO_RESOURCES, "no resources"},
	{PRM_STATUS_BAD_QP_STATE, "bad QP state"},
	{PRM_STATUS_BAD_PACKET, "bad packet"},
	{PRM_STATUS_BAD_CQ_SIZE, "size too small for the outstanding CQEs"},
	{PRM_STATUS_BAD_INPUT_LENGTH, "bad input length"},
	{PRM_STATUS_BAD_OUTPUT_LENGTH, "bad output length"},
};

static const struct name registers[] = {
	{PRM_REG_CORE_DUMP, "CORE_DUMP"},
	{PRM_REG_PMTU, "PMTU"},
	{PRM_REG_PTYS, "PTYS"},
	{PRM_REG_PAOS, "PAOS"},
	{PRM_REG_PPCNT, "PPCNT"},
	{PRM_REG_PCAM, "PCAM"},
	{PRM_REG_HOST_ENDIANNESS, "HOST_ENDIANNESS"},
	{PRM_REG_MTRC_CAP, "MTRC_CAP"},
	{PRM_REG_MTRC_CONF, "MTRC_CONF"},
	{PRM_REG_MTRC_STDB, "MTRC_STDB"},
	{PRM_REG_MTRC_CTRL, "MTRC_CTRL"},
	{PRM_REG_MCAM, "MCAM"},
	{PRM_REG_MTIM, "MTIM"},
};

static const char *
find(const struct name *names, size_t count, unsigned int value)
{
	for (size_t i = 0; i < count; i++)
		if (names[i].value == value)
			return names[i].text;
	return NULL;
}

const char *
prm_opcode_name(unsigned int opcode)
{
	return find(opcodes, UTIL_DIM(opcodes), opcode);
}

const char *
prm_status_name(unsigned int status)
{
	return find(statuses, UTIL_DIM(statuses), status);
}

const char *
prm_register_name(unsigned int id)
{
	return find(registers, UTIL_DIM(registers), id);
}
