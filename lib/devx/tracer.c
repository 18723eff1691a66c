/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware tracer's registers. */

#include <errno.h>

#include "devx_private.h"

/* The size that Linux asks for, and so the one that firmware is known to give. */
#define STRINGS_PIECE_BYTES 256

int
devx_tracer_query(struct devx *devx, struct devx_tracer_caps *caps, struct util_error *error)
{
	uint8_t reg[PRM_MTRC_CAP_BYTES] = {0};
	const uint8_t *section = reg + PRM_MTRC_CAP_SECTIONS_AT;
	int ret = devx_register_read(devx, PRM_REG_MTRC_CAP, reg, sizeof(reg), error);

	if (ret != 0)
		return ret;
	memset(caps, 0, sizeof(*caps));
	caps->owner = prm_get(reg, PRM_MTRC_CAP_OWNER);
	caps->to_memory = prm_get(reg, PRM_MTRC_CAP_TO_MEMORY);
	caps->version = prm_get(reg, PRM_MTRC_CAP_VERSION);
	caps->first_string_event = prm_get(reg, PRM_MTRC_CAP_FIRST_STRING_EVENT);
	caps->num_string_events = prm_get(reg, PRM_MTRC_CAP_NUM_STRING_EVENTS);
	caps->log_max_pages = prm_get(reg, PRM_MTRC_CAP_LOG_MAX_PAGES);
	caps->num_sections = MIN(prm_get(reg, PRM_MTRC_CAP_NUM_SECTIONS), PRM_MTRC_MAX_SECTIONS);
	for (unsigned int i = 0; i < caps->num_sections; i++, section += PRM_MTRC_SECTION_BYTES) {
		caps->sections[i].base = prm_get(section, PRM_MTRC_SECTION_BASE);
		caps->sections[i].size = prm_get(section, PRM_MTRC_SECTION_SIZE);
	}
	return 0;
}

static int
write_owner(struct devx *devx, bool *owner, struct util_error *error)
{
	uint8_t reg[PRM_MTRC_CAP_BYTES] = {0};
	int ret;

	prm_set(reg, PRM_MTRC_CAP_OWNER, *owner);
	ret = devx_register_write(devx, PRM_REG_MTRC_CAP, reg, sizeof(reg), error);
	*owner = ret == 0 && prm_get(reg, PRM_MTRC_CAP_OWNER);
	return ret;
}

int
devx_tracer_acquire(struct devx *devx, bool *granted, struct util_error *error)
{
	*granted = true;
	return write_owner(devx, granted, error);
}

int
devx_tracer_release(struct devx *devx, struct util_error *error)
{
	return write_owner(devx, &(bool){false}, error);
}

static int
read_piece(struct devx *devx, unsigned int section, uint32_t offset, uint8_t *data, size_t size,
	   struct util_error *error)
{
	uint8_t reg[PRM_MTRC_STDB_DATA_AT + STRINGS_PIECE_BYTES] = {0};
	size_t asked = roundup(size, PRM_MTRC_STDB_UNIT);
	int ret;

	prm_set(reg, PRM_MTRC_STDB_SECTION, section);
	prm_set(reg, PRM_MTRC_STDB_SIZE, asked);
	prm_set(reg, PRM_MTRC_STDB_OFFSET, offset);
	ret = devx_register_read(devx, PRM_REG_MTRC_STDB, reg, PRM_MTRC_STDB_DATA_AT + asked,
				 error);
	if (ret == 0)
		memcpy(data, reg + PRM_MTRC_STDB_DATA_AT, size);
	return ret;
}

int
devx_tracer_read_strings(struct devx *devx, unsigned int section, uint32_t offset, void *data,
			 size_t size, struct util_error *error)
{
	size_t tail = size % PRM_MTRC_STDB_UNIT, whole = size - tail;
	uint8_t *bytes = data;
	int ret = 0;

	for (size_t done = 0; ret == 0 && done < whole; done += STRINGS_PIECE_BYTES)
		ret = read_piece(devx, section, offset + done, bytes + done,
				 MIN(whole - done, STRINGS_PIECE_BYTES), error);
	if (ret != 0 || tail == 0)
		return ret;
	/*
	 * Firmware may refuse a unit that reaches past the section's end. The bytes that then go
	 * unread are no terminators, so that a string which runs into them counts as unknown.
	 */
	memset(bytes + whole, UINT8_MAX, tail);
	ret = read_piece(devx, section, offset + whole, bytes + whole, tail, error);
	return ret == -EREMOTEIO ? 0 : ret;
}

int
devx_tracer_configure(struct devx *devx, const struct devx_memory *buffer, struct util_error *error)
{
	uint8_t reg[PRM_MTRC_CONF_BYTES] = {0};

	if (!devx_object_exists(&buffer->mkey) || buffer->size < PRM_PAGE_BYTES ||
	    !powerof2(buffer->size))
		return util_fail(error, EINVAL,
				 "a trace buffer needs a key, and a power of two of pages");
	prm_set(reg, PRM_MTRC_CONF_MODE, PRM_MTRC_MODE_MEMORY);
	prm_set(reg, PRM_MTRC_CONF_LOG_PAGES, __builtin_ctzl(buffer->size) - PRM_LOG_PAGE_BYTES);
	prm_set(reg, PRM_MTRC_CONF_MKEY, buffer->key);
	return devx_register_write(devx, PRM_REG_MTRC_CONF, reg, sizeof(reg), error);
}

static int
set_status(struct devx *devx, bool on, struct util_error *error)
{
	uint8_t reg[PRM_MTRC_CTRL_BYTES] = {0};

	prm_set(reg, PRM_MTRC_CTRL_SELECT_STATUS, 1);
	prm_set(reg, PRM_MTRC_CTRL_STATUS, on);
	prm_set(reg, PRM_MTRC_CTRL_ARM, on);
	return devx_register_write(devx, PRM_REG_MTRC_CTRL, reg, sizeof(reg), error);
}

int
devx_tracer_start(struct devx *devx, struct util_error *error)
{
	return set_status(devx, true, error);
}

int
devx_tracer_stop(struct devx *devx, struct util_error *error)
{
	return set_status(devx, false, error);
}

int
devx_tracer_arm(struct devx *devx, struct util_error *error)
{
	uint8_t reg[PRM_MTRC_CTRL_BYTES] = {0};

	prm_set(reg, PRM_MTRC_CTRL_ARM, 1);
	return devx_register_write(devx, PRM_REG_MTRC_CTRL, reg, sizeof(reg), error);
}

int
devx_tracer_time(struct devx *devx, uint64_t *ticks, struct util_error *error)
{
	uint8_t reg[PRM_MTRC_CTRL_BYTES] = {0};
	int ret = devx_register_read(devx, PRM_REG_MTRC_CTRL, reg, sizeof(reg), error);

	if (ret == 0)
		*ticks = (uint64_t)prm_get(reg, PRM_MTRC_CTRL_TIME_HIGH) << 32 |
			 prm_get(reg, PRM_MTRC_CTRL_TIME_LOW);
	return ret;
}

int
devx_tracer_get_filter(struct devx *devx, struct devx_tracer_filter *filter,
		       struct util_error *error)
{
	uint8_t reg[PRM_MTIM_BYTES] = {0};
	int ret = devx_register_listed(devx, PRM_REG_MTIM, error);

	if (ret == 0)
		ret = devx_register_read(devx, PRM_REG_MTIM, reg, sizeof(reg), error);
	if (ret == 0)
		*filter = (struct devx_tracer_filter){.mask = prm_get(reg, PRM_MTIM_MASK),
						      .level = prm_get(reg, PRM_MTIM_LEVEL)};
	return ret;
}

int
devx_tracer_set_filter(struct devx *devx, const struct devx_tracer_filter *filter,
		       struct util_error *error)
{
	uint8_t reg[PRM_MTIM_BYTES] = {0};

	prm_set(reg, PRM_MTIM_MASK, filter->mask);
	prm_set(reg, PRM_MTIM_LEVEL, filter->level);
	return devx_register_write(devx, PRM_REG_MTIM, reg, sizeof(reg), error);
}

int
devx_core_dump(struct devx *devx, struct util_error *error)
{
	uint8_t caps[PRM_CAP_BYTES] = {0}, reg[PRM_CORE_DUMP_BYTES] = {0};
	int ret = 0;

	if (devx_cap(devx, PRM_CAP_DEBUG))
		ret = devx_query_caps(devx, PRM_CAP_PAGE_DEBUG, caps, error);
	if (ret != 0)
		return ret;
	if (!prm_get(caps, PRM_DEBUG_CAP_CORE_DUMP))
		return util_fail(error, EOPNOTSUPP,
				 "firmware offers no core dump (no core_dump_general capability)");
	prm_set(reg, PRM_CORE_DUMP_TYPE, PRM_CORE_DUMP_GENERAL);
	return devx_register_write(devx, PRM_REG_CORE_DUMP, reg, sizeof(reg), error);
}
