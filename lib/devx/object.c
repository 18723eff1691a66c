/* SPDX-License-Identifier: BSD-3-Clause */

/* Objects of any kind, and the two that everything shares. */

#include <errno.h>

#include "devx_private.h"

enum prm_opcode
devx_destroy_opcode(unsigned int create)
{
	static const struct {
		enum prm_opcode create;
		enum prm_opcode destroy;
	} pairs[] = {
		{PRM_OP_ALLOC_PD, PRM_OP_DEALLOC_PD},
		{PRM_OP_ALLOC_Q_COUNTER, PRM_OP_DEALLOC_Q_COUNTER},
		{PRM_OP_ALLOC_TRANSPORT_DOMAIN, PRM_OP_DEALLOC_TRANSPORT_DOMAIN},
		{PRM_OP_CREATE_CQ, PRM_OP_DESTROY_CQ},
		{PRM_OP_CREATE_DCT, PRM_OP_DESTROY_DCT},
		{PRM_OP_CREATE_FLOW_GROUP, PRM_OP_DESTROY_FLOW_GROUP},
		{PRM_OP_CREATE_FLOW_TABLE, PRM_OP_DESTROY_FLOW_TABLE},
		{PRM_OP_CREATE_MKEY, PRM_OP_DESTROY_MKEY},
		{PRM_OP_CREATE_QP, PRM_OP_DESTROY_QP},
		{PRM_OP_CREATE_RMP, PRM_OP_DESTROY_RMP},
		{PRM_OP_CREATE_RQ, PRM_OP_DESTROY_RQ},
		{PRM_OP_CREATE_RQT, PRM_OP_DESTROY_RQT},
		{PRM_OP_CREATE_SQ, PRM_OP_DESTROY_SQ},
		{PRM_OP_CREATE_TIR, PRM_OP_DESTROY_TIR},
		{PRM_OP_CREATE_TIS, PRM_OP_DESTROY_TIS},
		{PRM_OP_SET_FLOW_TABLE_ENTRY, PRM_OP_DELETE_FLOW_TABLE_ENTRY},
	};

	for (size_t i = 0; i < UTIL_DIM(pairs); i++)
		if (pairs[i].create == create)
			return pairs[i].destroy;
	return 0;
}

uint32_t
devx_created_number(const struct devx_mailbox *box)
{
	switch (prm_get(box->in, PRM_CMD_OPCODE)) {
	case PRM_OP_ALLOC_Q_COUNTER:
		return prm_get(box->out, PRM_Q_COUNTER_NUMBER);
	case PRM_OP_CREATE_EQ:
		return prm_get(box->out, PRM_EQ_NUMBER);
	case PRM_OP_SET_FLOW_TABLE_ENTRY:
		return prm_get(box->in, PRM_FLOW_ENTRY_INDEX);
	default:
		return prm_get(box->out, PRM_CMD_OBJECT);
	}
}

int
devx_object_create(struct devx *devx, struct devx_object *object, const void *in, size_t in_size,
		   struct util_error *error)
{
	uint8_t out[PRM_CMD_BYTES] = {0};
	struct devx_mailbox box = {in, in_size, out, sizeof(out)};
	enum prm_opcode opcode = prm_get(in, PRM_CMD_OPCODE);
	void *handle = NULL;
	int ret;

	*object = (struct devx_object){0};
	devx_begin(devx, opcode);
	ret = devx_end(devx, devx->ops->object_create(devx, &box, &handle), out, error);
	if (ret == 0)
		*object = (struct devx_object){devx_created_number(&box), opcode, false, handle};
	return ret;
}

int
devx_object_query(struct devx *devx, const struct devx_object *object, const void *in,
		  size_t in_size, void *out, size_t out_size, struct util_error *error)
{
	struct devx_mailbox box = {in, in_size, out, out_size};

	memset(out, 0, out_size);
	devx_begin(devx, prm_get(in, PRM_CMD_OPCODE));
	return devx_end(devx, devx->ops->object_query(devx, object->handle, &box), out, error);
}

int
devx_object_modify(struct devx *devx, const struct devx_object *object, const void *in,
		   size_t in_size, struct util_error *error)
{
	uint8_t out[PRM_CMD_BYTES] = {0};
	struct devx_mailbox box = {in, in_size, out, sizeof(out)};

	devx_begin(devx, prm_get(in, PRM_CMD_OPCODE));
	return devx_end(devx, devx->ops->object_modify(devx, object->handle, &box), out, error);
}

int
devx_object_destroy(struct devx *devx, struct devx_object *object, struct util_error *error)
{
	int ret = 0;

	if (devx_object_exists(object) && !object->borrowed) {
		devx_begin(devx, devx_destroy_opcode(object->created_by));
		ret = devx_end_destroy(devx, devx->ops->object_destroy(devx, object->handle),
				       error);
	}
	*object = (struct devx_object){0};
	return ret;
}

void
devx_object_wrap(struct devx_object *object, struct mlx5dv_devx_obj *theirs, uint32_t number)
{
	*object = (struct devx_object){.number = number, .borrowed = true, .handle = theirs};
}

int
devx_pd(struct devx *devx, uint32_t *pd, struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0};
	int ret = 0;

	prm_set(in, PRM_CMD_OPCODE, PRM_OP_ALLOC_PD);
	if (!devx_object_exists(&devx->pd))
		ret = devx_object_create(devx, &devx->pd, in, sizeof(in), error);
	*pd = devx->pd.number;
	return ret;
}

int
devx_uar(struct devx *devx, struct devx_uar *uar, struct util_error *error)
{
	int ret = 0;

	if (devx->uar_handle == NULL) {
		devx_begin(devx, PRM_OP_ALLOC_UAR);
		ret = devx->ops->uar_alloc(devx, &devx->uar, &devx->uar_handle);
		ret = devx_end(devx, ret, NULL, error);
	}
	*uar = devx->uar;
	return ret;
}
