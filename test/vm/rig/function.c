/* SPDX-License-Identifier: BSD-3-Clause */

/* The PCI function around the model: configuration space, BAR 0 and MSI-X. */

#include <byteswap.h>
#include <string.h>

#include "rig.h"

#define VENDOR_MELLANOX 0x15b3
#define DEVICE_CONNECTX6_DX 0x101d
/* These tell the model from a real device. */
#define SUBSYSTEM_VENDOR_QEMU 0x1af4
#define SUBSYSTEM_MODEL 0x4e44
#define CLASS_ETHERNET 0x0200

#define EXPRESS_AT 0x60
#define MSIX_AT 0x9c
/* In BAR 0. */
#define MSIX_TABLE_AT 0x2000
#define MSIX_PENDING_AT 0x3000
#define MSIX_WORD(offset) ((offset) / sizeof(uint32_t))

static const struct {
	uint8_t offset;
	uint8_t size;
	uint32_t value;
	uint32_t writable;
} config_space[] = {
	{PCI_VENDOR_ID, 2, VENDOR_MELLANOX},
	{PCI_DEVICE_ID, 2, DEVICE_CONNECTX6_DX},
	{PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE},
	{PCI_STATUS, 2, PCI_STATUS_CAP_LIST},
	{PCI_CLASS_DEVICE, 2, CLASS_ETHERNET},
	{PCI_BASE_ADDRESS_0, 4, 0, ~(MODEL_BAR_SIZE - 1)},
	{PCI_SUBSYSTEM_VENDOR_ID, 2, SUBSYSTEM_VENDOR_QEMU},
	{PCI_SUBSYSTEM_ID, 2, SUBSYSTEM_MODEL},
	{PCI_CAPABILITY_LIST, 1, EXPRESS_AT},
	{EXPRESS_AT + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_EXP},
	{EXPRESS_AT + PCI_CAP_LIST_NEXT, 1, MSIX_AT},
	{EXPRESS_AT + PCI_EXP_FLAGS, 2, PCI_EXP_TYPE_RC_END << 4 | 2},
	{EXPRESS_AT + PCI_EXP_DEVCTL, 2, 0, UINT16_MAX & ~PCI_EXP_DEVCTL_BCR_FLR},
	{MSIX_AT + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSIX},
	{MSIX_AT + PCI_MSIX_FLAGS, 2, MODEL_VECTORS - 1,
	 PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL},
	{MSIX_AT + PCI_MSIX_TABLE, 4, MSIX_TABLE_AT},
	{MSIX_AT + PCI_MSIX_PBA, 4, MSIX_PENDING_AT},
};

void
rig_function_reset(struct rig_function *function)
{
	memset(function, 0, sizeof(*function));
	for (size_t i = 0; i < UTIL_DIM(config_space); i++) {
		for (unsigned int byte = 0; byte < config_space[i].size; byte++) {
			function->config[config_space[i].offset + byte] =
				config_space[i].value >> 8 * byte;
			function->writable[config_space[i].offset + byte] =
				config_space[i].writable >> 8 * byte;
		}
	}
	for (unsigned int vector = 0; vector < MODEL_VECTORS; vector++)
		function->msix_table[vector][MSIX_WORD(PCI_MSIX_ENTRY_VECTOR_CTRL)] =
			PCI_MSIX_ENTRY_CTRL_MASKBIT;
}

uint32_t
rig_config_read(const struct rig_function *function, uint32_t offset, uint32_t size)
{
	uint32_t value = 0;

	for (uint32_t byte = 0; byte < size && offset + byte < PCI_CFG_SPACE_SIZE; byte++)
		value |= (uint32_t)function->config[offset + byte] << 8 * byte;
	return value;
}

bool
rig_function_is_master(const struct rig_function *function)
{
	return rig_config_read(function, PCI_COMMAND, 2) & PCI_COMMAND_MASTER;
}

/* A masked vector stays pending. */
static void
send_pending(struct rig *rig)
{
	struct rig_function *function = &rig->function;
	uint32_t flags = rig_config_read(function, MSIX_AT + PCI_MSIX_FLAGS, 2);

	if (!(flags & PCI_MSIX_FLAGS_ENABLE))
		function->pending = 0;
	if (flags & PCI_MSIX_FLAGS_MASKALL)
		return;
	for (unsigned int vector = 0; vector < MODEL_VECTORS; vector++) {
		const uint32_t *entry = function->msix_table[vector];

		if (!(function->pending >> vector & 1) ||
		    (entry[MSIX_WORD(PCI_MSIX_ENTRY_VECTOR_CTRL)] & PCI_MSIX_ENTRY_CTRL_MASKBIT))
			continue;
		function->pending &= ~(1u << vector);
		rig_write_guest(&rig->qemu,
				(uint64_t)entry[MSIX_WORD(PCI_MSIX_ENTRY_UPPER_ADDR)] << 32 |
					entry[MSIX_WORD(PCI_MSIX_ENTRY_LOWER_ADDR)],
				entry[MSIX_WORD(PCI_MSIX_ENTRY_DATA)]);
	}
}

void
rig_interrupt(struct rig *rig, unsigned int vector)
{
	rig->function.pending |= 1u << vector;
	send_pending(rig);
}

void
rig_config_write(struct rig *rig, uint32_t offset, uint32_t size, uint32_t value)
{
	struct rig_function *function = &rig->function;

	for (uint32_t at = offset; at < offset + size && at < PCI_CFG_SPACE_SIZE; at++, value >>= 8)
		function->config[at] = (function->config[at] & ~function->writable[at]) |
				       (value & function->writable[at]);
	send_pending(rig);
}

static uint32_t *
msix_word(struct rig_function *function, uint32_t offset)
{
	uint32_t at = offset - MSIX_TABLE_AT;

	if (at >= sizeof(function->msix_table))
		return NULL;
	return &function->msix_table[at / PCI_MSIX_ENTRY_SIZE][MSIX_WORD(at % PCI_MSIX_ENTRY_SIZE)];
}

static uint32_t
read_word(struct rig *rig, uint32_t offset)
{
	const uint32_t *word = msix_word(&rig->function, offset);

	if (word != NULL)
		return *word;
	if (offset == MSIX_PENDING_AT)
		return rig->function.pending;
	return bswap_32(model_bar_read(rig->model, offset));
}

uint64_t
rig_bar_read(struct rig *rig, uint64_t address, uint32_t size)
{
	uint32_t skip = address % sizeof(uint32_t);
	uint32_t offset = address % MODEL_BAR_SIZE - skip;
	uint64_t value = read_word(rig, offset);

	if (skip + size > sizeof(uint32_t))
		value |= (uint64_t)read_word(rig, offset + sizeof(uint32_t)) << 32;
	value >>= 8 * skip;
	return size < sizeof(value) ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
}

/* The device takes whole words only. */
void
rig_bar_write(struct rig *rig, uint64_t address, uint32_t size, uint64_t value)
{
	uint32_t offset = address % MODEL_BAR_SIZE;

	for (; size >= sizeof(uint32_t); size -= sizeof(uint32_t), offset += sizeof(uint32_t)) {
		uint32_t *word = msix_word(&rig->function, offset);

		if (word != NULL) {
			*word = (uint32_t)value;
			send_pending(rig);
		} else {
			model_bar_write(rig->model, offset, bswap_32((uint32_t)value));
		}
		value >>= 32;
	}
}
