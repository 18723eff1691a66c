/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The bit layouts of the mlx5 device: commands, registers, objects and queue entries.
 *
 * The device speaks in big-endian 32-bit words. A field is a run of bits within one word, and is
 * relative to the start of its own structure. Other constants follow their names:
 *   *_BYTES  the size of a structure
 *   *_AT     the byte offset of a nested structure or an array
 *   *_64     the byte offset of a 64-bit value, for prm_get64() and prm_set64()
 */

#ifndef PRM_H
#define PRM_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bits @hi to @lo of the word at @byte_offset. No field equals PRM_NO_FIELD. */
#define PRM_FIELD(byte_offset, hi, lo) ((byte_offset) << 11 | ((hi) - (lo) + 1) << 5 | (lo))
#define PRM_NO_FIELD 0
#define PRM_FIELD_OFFSET(field) ((unsigned int)(field) >> 11)
#define PRM_FIELD_WIDTH(field) ((unsigned int)(field) >> 5 & 0x3f)
#define PRM_FIELD_SHIFT(field) (0x1f & (unsigned int)(field))

/* The unit of the device's page lists, trace buffer sizes and UARs, whatever the host's is. */
#define PRM_LOG_PAGE_BYTES 12
#define PRM_PAGE_BYTES (1U << PRM_LOG_PAGE_BYTES)

/* The largest value that @field holds. */
static inline uint32_t
prm_max(unsigned int field)
{
	return (uint32_t)((UINT64_C(1) << PRM_FIELD_WIDTH(field)) - 1);
}

/* Takes @field from its @word, which is already in host order. */
static inline uint32_t
prm_extract(uint32_t word, unsigned int field)
{
	return word >> PRM_FIELD_SHIFT(field) & prm_max(field);
}

/* The host-order word that has @value in @field and zeros elsewhere. */
static inline uint32_t
prm_place(unsigned int field, uint32_t value)
{
	return (value & prm_max(field)) << PRM_FIELD_SHIFT(field);
}

static inline uint32_t
prm_get(const void *buffer, unsigned int field)
{
	uint32_t word;

	memcpy(&word, (const uint8_t *)buffer + PRM_FIELD_OFFSET(field), sizeof(word));
	return prm_extract(be32toh(word), field);
}

/* Bits of @value that do not fit are dropped; the neighbours are never touched. */
static inline void
prm_set(void *buffer, unsigned int field, uint32_t value)
{
	uint8_t *at = (uint8_t *)buffer + PRM_FIELD_OFFSET(field);
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	word = htobe32((be32toh(word) & ~prm_place(field, UINT32_MAX)) | prm_place(field, value));
	memcpy(at, &word, sizeof(word));
}

static inline uint64_t
prm_get64(const void *buffer, size_t offset)
{
	uint64_t value;

	memcpy(&value, (const uint8_t *)buffer + offset, sizeof(value));
	return be64toh(value);
}

static inline void
prm_set64(void *buffer, size_t offset, uint64_t value)
{
	value = htobe64(value);
	memcpy((uint8_t *)buffer + offset, &value, sizeof(value));
}

#include "prm_boot.h"
#include "prm_caps.h"
#include "prm_cmd.h"
#include "prm_counters.h"
#include "prm_eth.h"
#include "prm_health.h"
#include "prm_link.h"
#include "prm_objects.h"
#include "prm_queues.h"
#include "prm_regs.h"

#endif /* PRM_H */
