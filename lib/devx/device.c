/* SPDX-License-Identifier: BSD-3-Clause */

/* The device as a whole: capabilities, version, clock and health. */

#include <errno.h>
#include <stdio.h>

#include "devx_private.h"

int
devx_query_caps(struct devx *devx, enum prm_cap_page page, uint8_t caps[PRM_CAP_BYTES],
		struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CAP_AT + PRM_CAP_BYTES];
	int ret;

	prm_set(in, PRM_CMD_OPCODE, PRM_OP_QUERY_HCA_CAP);
	prm_set(in, PRM_CAP_OP_MOD_PAGE, page);
	prm_set(in, PRM_CAP_OP_MOD_CURRENT, 1);
	ret = devx_command(devx, in, sizeof(in), out, sizeof(out), error);
	if (ret == 0)
		memcpy(caps, out + PRM_CAP_AT, PRM_CAP_BYTES);
	return ret;
}

static int
learn_events(struct devx *devx, struct util_error *error)
{
	uint8_t page[PRM_CAP_BYTES];
	const uint8_t *caps = devx_cap(devx, PRM_CAP_EVENTS) ? page : NULL;
	int ret = caps != NULL ? devx_query_caps(devx, PRM_CAP_PAGE_EVENTS, page, error) : 0;

	if (ret != 0)
		return ret;
	for (unsigned int event = 0; event < PRM_EVENT_TYPES; event++)
		for (int with_object = 0; with_object <= 1; with_object++)
			prm_set(devx->offered[with_object], prm_event_field(event),
				devx_kernel_offers(caps, event, with_object));
	return 0;
}

int
devx_start(struct devx *devx, struct devx **result, struct util_error *error)
{
	int ret = devx_query_caps(devx, PRM_CAP_PAGE_GENERAL, devx->caps, error);

	if (ret == 0 && devx->access == DEVX_KERNEL)
		ret = learn_events(devx, error);
	if (ret != 0) {
		devx_close(devx);
		return ret;
	}
	*result = devx;
	return 0;
}

void
devx_close(struct devx *devx)
{
	if (devx == NULL)
		return;
	devx_object_destroy(devx, &devx->pd, NULL);
	if (devx->uar_handle != NULL)
		devx->ops->uar_free(devx, devx->uar_handle);
	devx->ops->close(devx);
}

enum devx_access
devx_access(const struct devx *devx)
{
	return devx->access;
}

uint32_t
devx_cap(const struct devx *devx, unsigned int field)
{
	return prm_get(devx->caps, field);
}

bool
devx_gone(struct devx *devx)
{
	return devx->ops->gone(devx);
}

int
devx_serve(struct devx *devx, struct util_error *error)
{
	return devx->ops->serve != NULL ? devx->ops->serve(devx, error) : 0;
}

static uint32_t
init_word(struct devx *devx, unsigned int field)
{
	return devx->ops->init_read(devx, PRM_FIELD_OFFSET(field));
}

static uint32_t
init_field(struct devx *devx, unsigned int field)
{
	return prm_extract(init_word(devx, field), field);
}

static bool
reads_all_ones(struct devx *devx)
{
	return init_word(devx, PRM_INIT_CMD_REVISION) == UINT32_MAX;
}

static int
read_version(struct devx *devx, char version[DEVX_VERSION_SIZE])
{
	if (devx->ops->firmware_version != NULL)
		return devx->ops->firmware_version(devx, version);
	if (!devx->has_init_segment)
		return -EOPNOTSUPP;
	snprintf(version, DEVX_VERSION_SIZE, "%u.%u.%04u", init_field(devx, PRM_INIT_FW_MAJOR),
		 init_field(devx, PRM_INIT_FW_MINOR), init_field(devx, PRM_INIT_FW_SUBMINOR));
	return reads_all_ones(devx) ? -EIO : 0;
}

int
devx_firmware_version(struct devx *devx, char version[DEVX_VERSION_SIZE], struct util_error *error)
{
	char fresh[DEVX_VERSION_SIZE];
	int ret = read_version(devx, fresh);

	if (devx_gone(devx))
		ret = -ENODEV;
	if (ret != 0)
		return util_fail(error, -ret, "cannot read the firmware's version: %s",
				 strerror(-ret));
	util_escape(version, DEVX_VERSION_SIZE, fresh, strlen(fresh));
	return 0;
}

int
devx_clock(struct devx *devx, uint64_t *ticks)
{
	uint32_t high, low, high_after;

	if (!devx->has_init_segment)
		return devx->ops->clock != NULL ? devx->ops->clock(devx, ticks) : -EOPNOTSUPP;
	high = init_field(devx, PRM_INIT_TIMER_HIGH);
	low = init_field(devx, PRM_INIT_TIMER_LOW);
	high_after = init_field(devx, PRM_INIT_TIMER_HIGH);
	/* The low word has just wrapped, and will not again for seconds. */
	if (high_after != high)
		low = init_field(devx, PRM_INIT_TIMER_LOW);
	if (reads_all_ones(devx))
		return -ENODEV;
	*ticks = (uint64_t)high_after << 32 | low;
	return 0;
}

uint32_t
devx_clock_khz(const struct devx *devx)
{
	return devx_cap(devx, PRM_CAP_FREQUENCY_KHZ);
}

int
devx_health(struct devx *devx, struct devx_health *health)
{
	if (!devx->has_init_segment)
		return -EOPNOTSUPP;
	/* Backwards, so that a syndrome is never paired with details older than itself. */
	for (int at = PRM_HEALTH_BYTES - (int)sizeof(uint32_t); at >= 0; at -= sizeof(uint32_t))
		prm_set(health->buffer, PRM_FIELD(at, 31, 0),
			devx->ops->init_read(devx, PRM_INIT_HEALTH_AT + at));
	health->counter = init_field(devx, PRM_INIT_HEALTH_COUNTER);
	health->interface = init_field(devx, PRM_INIT_INTERFACE);
	health->all_ones = reads_all_ones(devx);
	return 0;
}
