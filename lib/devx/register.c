/* SPDX-License-Identifier: BSD-3-Clause */

/* Access to the device's registers. */

#include <errno.h>

#include "devx_private.h"

/* The largest that is used is a piece of the tracer's strings. */
#define MAX_REGISTER_BYTES 0x200

static int
access_register(struct devx *devx, enum prm_opcode opcode, enum prm_register id, bool write,
		void *data, size_t size, struct util_error *error)
{
	uint8_t in[PRM_REG_DATA_AT + MAX_REGISTER_BYTES] = {0}, out[sizeof(in)] = {0};
	struct devx_mailbox box = {in, PRM_REG_DATA_AT + size, out, PRM_REG_DATA_AT + size};
	int ret;

	if (size > MAX_REGISTER_BYTES)
		return util_fail(error, EINVAL, "register %#x: %zu bytes are more than %d", id,
				 size, MAX_REGISTER_BYTES);
	prm_set(in, PRM_CMD_OPCODE, opcode);
	prm_set(in, PRM_CMD_OP_MOD, write ? PRM_REG_OP_MOD_WRITE : PRM_REG_OP_MOD_READ);
	prm_set(in, PRM_REG_ID, id);
	memcpy(in + PRM_REG_DATA_AT, data, size);
	devx_begin_register(devx, opcode, id, write);
	ret = opcode == PRM_OP_ACCESS_REG ? devx->ops->driver_command(devx, &box)
					  : devx->ops->command(devx, &box);
	ret = devx_end(devx, ret, out, error);
	if (ret == 0)
		memcpy(data, out + PRM_REG_DATA_AT, size);
	return ret;
}

int
devx_driver_register(struct devx *devx, enum prm_register id, bool write, void *data, size_t size,
		     struct util_error *error)
{
	if (devx->ops->driver_command == NULL)
		return util_fail(error, EOPNOTSUPP, "register %#x is the kernel's", id);
	return access_register(devx, PRM_OP_ACCESS_REG, id, write, data, size, error);
}

static int
user_register(struct devx *devx, enum prm_register id, bool write, void *data, size_t size,
	      struct util_error *error)
{
	if (devx->access == DEVX_VFIO)
		return devx_driver_register(devx, id, write, data, size, error);
	if (!devx_cap(devx, PRM_CAP_ACCESS_REG_USER))
		return util_fail(error, EOPNOTSUPP,
				 "firmware offers no registers to a DevX context "
				 "(no access_register_user capability)");
	return access_register(devx, PRM_OP_ACCESS_REG_USER, id, write, data, size, error);
}

int
devx_register_read(struct devx *devx, enum prm_register id, void *data, size_t size,
		   struct util_error *error)
{
	return user_register(devx, id, false, data, size, error);
}

int
devx_register_write(struct devx *devx, enum prm_register id, void *data, size_t size,
		    struct util_error *error)
{
	return user_register(devx, id, true, data, size, error);
}

int
devx_register_listed(struct devx *devx, enum prm_register id, struct util_error *error)
{
	const char *name = prm_register_name(id);
	uint8_t mcam[PRM_MCAM_BYTES] = {0};
	int ret;

	if (!devx_cap(devx, PRM_CAP_MCAM))
		return util_fail(error, EOPNOTSUPP,
				 "firmware does not list its registers (no mcam_reg capability)");
	prm_set(mcam, PRM_CAM_GROUP, prm_mcam_group(id));
	ret = devx_register_read(devx, PRM_REG_MCAM, mcam, sizeof(mcam), error);
	if (ret != 0 || prm_get(mcam, prm_cam_field(id)))
		return ret;
	return util_fail(error, EOPNOTSUPP, "firmware does not have %s (%#x is not in MCAM)",
			 name != NULL ? name : "that register", id);
}
