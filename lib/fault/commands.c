/* SPDX-License-Identifier: BSD-3-Clause */

/* What the status and the syndrome of a failed firmware command mean. */

#include "fault_private.h"

#define CALLER "the program that sent the command"
#define LIMITS "how many such objects exist already, leaks, and the function's limits"

static const struct {
	uint8_t status;
	struct fault_meaning meaning;
} command_statuses[] = {
	{PRM_STATUS_INTERNAL,
	 {"the firmware failed internally while running the command", LOOK_HOST,
	  "the firmware's health at the same time, and its version"}},
	{PRM_STATUS_BAD_OPCODE,
	 {"the firmware does not offer this operation, or not to this function or user", CALLER,
	  "whether the firmware and the function support it; a monitor that repeats a refused read "
	  "floods the log"}},
	{PRM_STATUS_BAD_PARAM,
	 {"the firmware rejected a parameter of the command", CALLER,
	  "its arguments against the device's capabilities and configuration, and that driver and "
	  "firmware versions go together"}},
	{PRM_STATUS_BAD_SYSTEM_STATE,
	 {"the device is in no state to run the command", LOOK_HOST,
	  "a reset, an update or a change of mode under way"}},
	{PRM_STATUS_BAD_RESOURCE,
	 {"the command named an object that does not exist or is not the caller's", CALLER,
	  "objects used after they were destroyed, or from another context"}},
	{PRM_STATUS_BUSY,
	 {"an object that the command needs is busy", CALLER,
	  "what still uses it; a later try may succeed"}},
	{PRM_STATUS_NOT_READY,
	 {"the device is not ready yet", LOOK_HOST,
	  "whether it is still starting; a later try may succeed"}},
	{PRM_STATUS_LIMIT, {"the command would exceed a limit of the device", CALLER, LIMITS}},
	{PRM_STATUS_BAD_RESOURCE_STATE,
	 {"an object is in the wrong state for the command", CALLER,
	  "the order in which objects are modified and destroyed, and an earlier error on that "
	  "object"}},
	{PRM_STATUS_BAD_INDEX,
	 {"an index in the command is out of range", CALLER,
	  "its arguments against the device's capabilities"}},
	{PRM_STATUS_NO_RESOURCES, {"the device has run out of resources", LOOK_HOST, LIMITS}},
	{PRM_STATUS_BAD_QP_STATE,
	 {"the QP is in the wrong state for this transition", CALLER,
	  "the order of its transitions, and an earlier error on that QP"}},
	{PRM_STATUS_BAD_PACKET,
	 {"the firmware discarded a bad management packet", LOOK_FABRIC,
	  "the sender of that packet"}},
	{PRM_STATUS_BAD_CQ_SIZE,
	 {"the CQ holds more completions than its new size allows", CALLER,
	  "that the CQ is polled before it is shrunk"}},
	{PRM_STATUS_BAD_INPUT_LENGTH,
	 {"the command's input has the wrong length", CALLER,
	  "that driver and firmware versions go together"}},
	{PRM_STATUS_BAD_OUTPUT_LENGTH,
	 {"the command's output has the wrong length", CALLER,
	  "that driver and firmware versions go together"}},
};

const struct fault_meaning *
fault_command_status_meaning(unsigned int status)
{
	static const struct fault_meaning other = {
		"the firmware refused a command", CALLER,
		"the kernel log for the command's status; the vendor can look up its syndrome"};

	for (size_t i = 0; i < UTIL_DIM(command_statuses); i++)
		if (command_statuses[i].status == status)
			return &command_statuses[i].meaning;
	return &other;
}

static const struct fault_command_syndrome command_syndromes[] = {
	{0x9a6171, "a register was read on a restricted physical function", "public bug reports"},
	{0xa22b82, "a DC target was created in VF LAG mode", "public bug reports"},
};

const struct fault_command_syndrome *
fault_command_syndrome_at(size_t index)
{
	return index < UTIL_DIM(command_syndromes) ? &command_syndromes[index] : NULL;
}

const struct fault_command_syndrome *
fault_command_syndrome_find(uint32_t syndrome)
{
	for (size_t i = 0; i < UTIL_DIM(command_syndromes); i++)
		if (command_syndromes[i].syndrome == syndrome)
			return &command_syndromes[i];
	return NULL;
}
