/* SPDX-License-Identifier: BSD-3-Clause */

#include "prm.h"
#include "util.h"

struct name {
	unsigned int value;
	const char *text;
};

#define NAME(name, value) {value, #name},
static const struct name opcodes[] = {PRM_OPCODES(NAME)};
static const struct name registers[] = {PRM_REGISTERS(NAME)};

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

uint32_t
prm_ptys_mbps(uint32_t modes, bool extended)
{
	/* For each speed, its bits in the first masks and in the extended ones. */
	static const struct {
		uint32_t mbps;
		uint32_t modes[2];
	} speeds[] = {
		{800000, {0, 0x80000}},	  {400000, {0, 0x18000}},
		{200000, {0, 0x3000}},	  {100000, {0xf00000, 0xe00}},
		{56000, {0x100, 0}},	  {50000, {0xc0040000, 0x180}},
		{40000, {0x180c0, 0x20}}, {25000, {0x38000000, 0x40}},
		{20000, {0x20, 0}},	  {10000, {0x400701c, 0x10}},
		{5000, {0, 0x8}},	  {1000, {0x2000003, 0x2}},
		{100, {0x1000000, 0x1}},
	};

	for (size_t i = 0; i < UTIL_DIM(speeds); i++)
		if (modes & speeds[i].modes[extended])
			return speeds[i].mbps;
	return 0;
}
