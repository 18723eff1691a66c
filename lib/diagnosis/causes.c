/* SPDX-License-Identifier: BSD-3-Clause */

/* The groups of causes, and which cause explains which effect. */

#include "tables.h"

const struct cause_group diagnosis_groups[GROUP_COUNT] = {
	[GROUP_CARD] = {"Card and slot", diagnosis_card_causes},
	[GROUP_LINK] = {"Link", diagnosis_link_causes},
	[GROUP_SETUP] = {"Set-up", diagnosis_setup_causes},
	[GROUP_QUEUES] = {"Queues", diagnosis_queue_causes},
	[GROUP_PACKETS] = {"Packets", diagnosis_packet_causes},
	[GROUP_UNEXPLAINED] = {"Failures that show no cause", diagnosis_unexplained_causes},
};

/* What follows when a port stops passing traffic. */
#define NO_TRAFFIC CAUSE_TX_STUCK, CAUSE_TX_RING_FULL, CAUSE_PEER_UNREACHABLE, CAUSE_QUEUE_FAILED
#define NO_LINK CAUSE_LINK_DOWN, CAUSE_LINK_FLAPPING

/*
 * No chain may lead back to its start. A transport gives up about 30 s after the last answer with
 * NCCL's settings, so the failure of a queue may come a minute after its cause.
 */
/* clang-format off */
const struct chain diagnosis_chains[] = {
	{CAUSE_SLOT_POWER, 30, {CAUSE_MODULE_FAULT}, .needs_error = true},
	{CAUSE_OVERHEATING, 30,
	 {CAUSE_MODULE_FAULT, CAUSE_MODULE_SIGNAL, CAUSE_LINK_ERRORS, NO_LINK},
	 .needs_error = true},
	{CAUSE_OVERHEATING, 30,
	 {CAUSE_FIRMWARE_FAULT, CAUSE_FIRMWARE_HUNG, CAUSE_DEVICE_LOST}, .needs_error = true},
	{CAUSE_PCIE_ERRORS, 60,
	 {CAUSE_DEVICE_LOST, CAUSE_FIRMWARE_FAULT, CAUSE_FIRMWARE_HUNG}, .needs_error = true},
	{CAUSE_PCIE_ERRORS, 30,
	 {CAUSE_PCIE_BACKPRESSURE, CAUSE_QUEUE_FAILED}, .needs_error = true},
	{CAUSE_PCIE_DEGRADED, 30,
	 {CAUSE_PCIE_BACKPRESSURE, CAUSE_RX_PORT_BUFFER_FULL, CAUSE_PAUSING_PEER}},
	{CAUSE_PCIE_BACKPRESSURE, 30,
	 {CAUSE_RX_PORT_BUFFER_FULL, CAUSE_PAUSING_PEER}, .early_s = 4},
	{CAUSE_IOMMU_FAULT, 30,
	 {CAUSE_BAD_MEMORY_ACCESS, CAUSE_BAD_REQUEST, CAUSE_FIRMWARE_HUNG, NO_TRAFFIC},
	 .early_s = 2},
	{CAUSE_FIRMWARE_FAULT, 120, {CAUSE_FIRMWARE_HUNG, CAUSE_DEVICE_LOST}, .needs_error = true},
	{CAUSE_FIRMWARE_FAULT, 60, {CAUSE_PEER_UNREACHABLE}, .needs_error = true},
	{CAUSE_FIRMWARE_FAULT, 60,
	 {NO_LINK, CAUSE_TX_STUCK, CAUSE_TX_RING_FULL, CAUSE_QUEUE_FAILED},
	 .early_s = 3, .needs_error = true},
	{CAUSE_DEVICE_LOST, 120, {CAUSE_FIRMWARE_HUNG}, .early_s = 3},
	{CAUSE_DEVICE_LOST, 60, {NO_LINK, NO_TRAFFIC}, .early_s = 3},
	{CAUSE_FIRMWARE_HUNG, 120, {NO_LINK, NO_TRAFFIC}, .early_s = 5},

	{CAUSE_MODULE_ABSENT, 30, {CAUSE_MODULE_SIGNAL, CAUSE_LINK_ERRORS, NO_LINK}, .early_s = 2},
	{CAUSE_MODULE_FAULT, 30, {CAUSE_MODULE_SIGNAL, CAUSE_LINK_ERRORS, NO_LINK}, .early_s = 2},
	{CAUSE_MODULE_SIGNAL, 30, {CAUSE_LINK_ERRORS, NO_LINK}},
	{CAUSE_LINK_NEGOTIATION, 30, {CAUSE_LINK_DOWN}, .early_s = 10},
	{CAUSE_LINK_ERRORS, 30, {NO_LINK, CAUSE_CONGESTION}},
	{CAUSE_LINK_ERRORS, 60, {CAUSE_PEER_UNREACHABLE}, .needs_error = true},
	{CAUSE_LINK_FLAPPING, 30, {CAUSE_LINK_DOWN, CAUSE_CONGESTION}},
	{CAUSE_LINK_FLAPPING, 60, {NO_TRAFFIC}},
	{CAUSE_LINK_DOWN, 60, {NO_TRAFFIC, CAUSE_CONGESTION}},

	{CAUSE_RX_NO_MBUF, 30, {CAUSE_RX_RING_FULL, CAUSE_PAUSING_PEER}, .early_s = 2},
	{CAUSE_RX_RING_FULL, 30, {CAUSE_PAUSING_PEER}},
	{CAUSE_RX_PORT_BUFFER_FULL, 30, {CAUSE_PAUSING_PEER, CAUSE_CONGESTION}, .early_s = 2},
	{CAUSE_PAUSED_BY_PEER, 30,
	 {CAUSE_TX_STUCK, CAUSE_TX_RING_FULL, CAUSE_PEER_UNREACHABLE},
	 .early_s = 6, .needs_error = true},
	/* Packets that wait to be sent keep their mbufs. */
	{CAUSE_TX_STUCK, 30, {CAUSE_TX_RING_FULL, CAUSE_RX_NO_MBUF}, .early_s = 2},
	{CAUSE_MTU_MISMATCH, 60, {CAUSE_QUEUE_FAILED}},

	{CAUSE_BAD_MEMORY_ACCESS, 30, {CAUSE_QUEUE_FAILED, CAUSE_TX_STUCK}, .early_s = 2},
	{CAUSE_BAD_REQUEST, 30, {CAUSE_QUEUE_FAILED, CAUSE_TX_STUCK}, .early_s = 2},
	{CAUSE_PEER_UNREACHABLE, 30, {CAUSE_QUEUE_FAILED}, .early_s = 2},
	{CAUSE_PEER_NOT_RECEIVING, 30, {CAUSE_QUEUE_FAILED}, .early_s = 2},
	{CAUSE_NONE},
};
/* clang-format on */

const struct cause *
diagnosis_cause_row(unsigned int id, unsigned int *group)
{
	FOREACH_CAUSE(each_group, cause) {
		if (cause->id != id)
			continue;
		if (group != NULL)
			*group = each_group;
		return cause;
	}
	return NULL;
}

const char *
diagnosis_cause_name(unsigned int cause)
{
	const struct cause *row = diagnosis_cause_row(cause, NULL);

	return row != NULL ? row->name : "unknown";
}

enum diagnosis_cause
diagnosis_cause_find(const char *name)
{
	FOREACH_CAUSE(group, cause)
		if (strcasecmp(cause->name, name) == 0)
			return cause->id;
	return CAUSE_NONE;
}

enum diagnosis_cause
diagnosis_signal_cause(unsigned int signal)
{
	FOREACH_CAUSE(group, cause)
		FOREACH_RULE(cause, rule)
			if (rule->signal == signal)
				return cause->id;
	return CAUSE_NONE;
}

bool
diagnosis_cause_explains(unsigned int cause, unsigned int effect)
{
	bool reached[CAUSE_COUNT] = {false};
	uint8_t pending[CAUSE_COUNT + 1];
	unsigned int count = 0;

	if (cause >= CAUSE_COUNT || effect >= CAUSE_COUNT)
		return false;
	pending[count++] = (uint8_t)cause;
	while (count > 0) {
		uint8_t from = pending[--count];

		for (const struct chain *chain = diagnosis_chains; chain->cause != CAUSE_NONE;
		     chain++) {
			for (unsigned int i = 0;
			     chain->cause == from && i < UTIL_DIM(chain->effects); i++) {
				if (chain->effects[i] == CAUSE_NONE || reached[chain->effects[i]])
					continue;
				reached[chain->effects[i]] = true;
				pending[count++] = chain->effects[i];
			}
		}
	}
	return reached[effect];
}
