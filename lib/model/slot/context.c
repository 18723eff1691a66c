/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A context on the model in this process. It does what the kernel and libmlx5 would do between us
 * and the device, and refuses what they would refuse.
 */

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "slot.h"

#define EQ_BYTES (PRM_EQE_BYTES << DEVX_EQ_LOG_SIZE)

struct context {
	struct devx devx;
	struct model_slot *slot;
	unsigned int epoch;
	uint16_t uid; /* 0 under VFIO */
	LIST_HEAD(, slot_object) objects; /* the newest first */
};

static struct context *
context_of(struct devx *devx)
{
	return UTIL_CONTAINER(devx, struct context, devx);
}

static bool
gone(struct devx *devx)
{
	const struct context *context = context_of(devx);

	return context->epoch % 2 != 0 || context->epoch != atomic_load(&context->slot->epoch);
}

static int
execute(struct devx *devx, uint16_t uid, const struct devx_mailbox *box)
{
	void *in;
	int ret;

	if (gone(devx))
		return -ENODEV;
	in = malloc(box->in_size);
	if (in == NULL)
		return -ENOMEM;
	memcpy(in, box->in, box->in_size);
	prm_set(in, PRM_CMD_UID, uid);
	ret = model_command(context_of(devx)->slot->device, in, box->in_size, box->out,
			    box->out_size);
	free(in);
	return ret == 0 && prm_get(box->out, PRM_CMD_STATUS) != PRM_STATUS_OK ? -EREMOTEIO : ret;
}

static int
driver_command(struct devx *devx, const struct devx_mailbox *box)
{
	return execute(devx, 0, box);
}

static bool
kernel_passes(unsigned int opcode)
{
	switch (opcode) {
	case PRM_OP_QUERY_HCA_CAP:
	case PRM_OP_QUERY_ADAPTER:
	case PRM_OP_QUERY_ISSI:
	case PRM_OP_QUERY_ESW_FUNCTIONS:
	case PRM_OP_QUERY_VPORT_STATE:
	case PRM_OP_QUERY_ESW_VPORT_CONTEXT:
	case PRM_OP_QUERY_NIC_VPORT_CONTEXT:
	case PRM_OP_QUERY_ROCE_ADDRESS:
	case PRM_OP_QUERY_HCA_VPORT_CONTEXT:
	case PRM_OP_QUERY_VNIC_ENV:
	case PRM_OP_QUERY_VPORT_COUNTER:
	case PRM_OP_GET_DROPPED_PACKET_LOG:
	case PRM_OP_NOP:
	case PRM_OP_QUERY_CONG_STATUS:
	case PRM_OP_QUERY_CONG_PARAMS:
	case PRM_OP_QUERY_CONG_STATISTICS:
	case PRM_OP_QUERY_LAG:
		return true;
	default:
		return opcode >= PRM_OP_GENERAL_FIRST && opcode <= PRM_OP_GENERAL_LAST;
	}
}

static int
command(struct devx *devx, const struct devx_mailbox *box)
{
	int ret;

	if (devx->access == DEVX_KERNEL && !kernel_passes(prm_get(box->in, PRM_CMD_OPCODE)))
		return -EINVAL;
	ret = execute(devx, context_of(devx)->uid, box);
	if (ret != -EREMOTEIO || !model_setting(context_of(devx)->slot->device, "plain_errno"))
		return ret;
	memset(box->out, 0, box->out_size);
	return -EINVAL;
}

/* The field of a query, modify or destroy that names an object made by @created_by. */
static unsigned int
naming_field(enum prm_opcode created_by, unsigned int opcode)
{
	switch (created_by) {
	case PRM_OP_CREATE_FLOW_TABLE:
		return PRM_FLOW_TABLE;
	case PRM_OP_CREATE_FLOW_GROUP:
		return PRM_FLOW_GROUP_DESTROYED;
	case PRM_OP_SET_FLOW_TABLE_ENTRY:
		return PRM_FLOW_ENTRY_INDEX;
	default:
		return opcode == PRM_OP_QUERY_Q_COUNTER ? PRM_QUERY_Q_SET : PRM_CMD_OBJECT;
	}
}

static void
remember(struct devx *devx, struct slot_object *object, enum prm_opcode created_by,
	 enum prm_opcode destroy, uint32_t number)
{
	object->created_by = created_by;
	object->number = number;
	prm_set(object->destroy, PRM_CMD_OPCODE, destroy);
	prm_set(object->destroy, naming_field(created_by, destroy), number);
	LIST_INSERT_HEAD(&context_of(devx)->objects, object, link);
}

static void
forget(struct devx *devx, struct slot_object *object)
{
	slot_forget(context_of(devx)->slot, object);
	LIST_REMOVE(object, link);
	free(object);
}

static int
create(struct devx *devx, const struct devx_mailbox *box, enum prm_opcode destroy,
       struct slot_object **created)
{
	struct slot_object *object = calloc(1, sizeof(*object));
	enum prm_opcode opcode = prm_get(box->in, PRM_CMD_OPCODE);
	int ret = object != NULL ? execute(devx, context_of(devx)->uid, box) : -ENOMEM;

	if (ret != 0) {
		free(object);
		return ret;
	}
	/* A flow object is named within its table. */
	if (naming_field(opcode, destroy) != PRM_CMD_OBJECT) {
		prm_set(object->destroy, PRM_FLOW_TABLE_TYPE,
			prm_get(box->in, PRM_FLOW_TABLE_TYPE));
		prm_set(object->destroy, PRM_FLOW_TABLE, prm_get(box->in, PRM_FLOW_TABLE));
	}
	remember(devx, object, opcode, destroy, devx_created_number(box));
	*created = object;
	return 0;
}

static int
object_create(struct devx *devx, const struct devx_mailbox *box, void **handle)
{
	enum prm_opcode destroy = devx_destroy_opcode(prm_get(box->in, PRM_CMD_OPCODE));
	struct slot_object *object = NULL;
	int ret = destroy != 0 ? create(devx, box, destroy, &object) : -EINVAL;

	*handle = object;
	return ret;
}

static int
object_command(struct devx *devx, void *handle, const struct devx_mailbox *box)
{
	const struct slot_object *object = handle;
	unsigned int field = naming_field(object->created_by, prm_get(box->in, PRM_CMD_OPCODE));

	if (devx->access == DEVX_KERNEL &&
	    (PRM_FIELD_OFFSET(field) + sizeof(uint32_t) > box->in_size ||
	     prm_get(box->in, field) != object->number))
		return -EINVAL;
	return execute(devx, context_of(devx)->uid, box);
}

/* Where neither the kernel nor libmlx5 passes firmware's status on. */
static int
without_status(int result)
{
	return result == -EREMOTEIO ? -EIO : result;
}

static int
send_short(struct devx *devx, uint16_t uid, const void *in, size_t in_size)
{
	uint8_t out[PRM_CMD_BYTES];

	return without_status(
		execute(devx, uid, &(struct devx_mailbox){in, in_size, out, sizeof(out)}));
}

static void
drain(struct devx *devx, const struct slot_object *dct)
{
	uint8_t in[PRM_CMD_BYTES] = {0};

	devx_header(in, PRM_OP_DRAIN_DCT, dct->number);
	send_short(devx, context_of(devx)->uid, in, sizeof(in));
}

static int
object_destroy(struct devx *devx, void *handle)
{
	struct slot_object *object = handle;
	int ret;

	if (object->created_by == PRM_OP_CREATE_DCT && devx->access == DEVX_KERNEL)
		drain(devx, object);
	ret = send_short(devx, context_of(devx)->uid, object->destroy, sizeof(object->destroy));
	if (ret != 0 && !gone(devx))
		return ret;
	if (object->ring != NULL)
		munmap(object->ring, EQ_BYTES);
	forget(devx, object);
	return 0;
}

static int
umem_create(struct devx *devx, struct devx_memory *memory)
{
	const struct context *context = context_of(devx);
	struct slot_object *object;
	int ret;

	if (gone(devx))
		return -ENODEV;
	object = calloc(1, sizeof(*object));
	if (object == NULL)
		return -ENOMEM;
	ret = model_umem_create(context->slot->device, context->uid, (uintptr_t)memory->address,
				memory->size, &memory->umem);
	if (ret != 0) {
		free(object);
		return ret < 0 ? ret : -EIO;
	}
	remember(devx, object, PRM_OP_CREATE_UMEM, PRM_OP_DESTROY_UMEM, memory->umem);
	memory->handle = object;
	return 0;
}

static int
uar_alloc(struct devx *devx, struct devx_uar *uar, void **handle)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES];
	struct slot_object *object;
	int ret;

	prm_set(in, PRM_CMD_OPCODE, PRM_OP_ALLOC_UAR);
	ret = create(devx, &(struct devx_mailbox){in, sizeof(in), out, sizeof(out)},
		     PRM_OP_DEALLOC_UAR, &object);
	if (ret != 0)
		return without_status(ret);
	uar->number = object->number;
	uar->page = model_uar_page(context_of(devx)->slot->device, uar->number);
	if (uar->page == NULL) {
		object_destroy(devx, object);
		return -ENOMEM;
	}
	*handle = object;
	return 0;
}

static void
uar_free(struct devx *devx, void *handle)
{
	object_destroy(devx, handle);
}

static int
completion_eq(struct devx *devx UTIL_UNUSED, uint32_t *eqn)
{
	*eqn = MODEL_HOST_EQN;
	return 0;
}

static int
eq_create(struct devx *devx, uint8_t in[PRM_CREATE_BYTES], uint8_t out[PRM_CMD_BYTES],
	  struct devx_eq *eq)
{
	uint8_t whole[PRM_CREATE_PAGES_AT + EQ_BYTES / PRM_PAGE_BYTES * sizeof(uint64_t)];
	uint8_t *ring =
		mmap(NULL, EQ_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct slot_object *object;
	int ret;

	if (ring == MAP_FAILED)
		return -ENOMEM;
	memcpy(whole, in, PRM_CREATE_BYTES);
	for (size_t page = 0; page < EQ_BYTES / PRM_PAGE_BYTES; page++)
		prm_set64(whole, PRM_CREATE_PAGES_AT + page * sizeof(uint64_t),
			  (uintptr_t)(ring + page * PRM_PAGE_BYTES));
	ret = create(devx, &(struct devx_mailbox){whole, sizeof(whole), out, PRM_CMD_BYTES},
		     PRM_OP_DESTROY_EQ, &object);
	if (ret != 0) {
		munmap(ring, EQ_BYTES);
		return ret;
	}
	object->ring = ring;
	eq->ring = ring;
	eq->handle = object;
	return 0;
}

static int
channel_open(struct devx *devx, struct devx_channel *channel)
{
	return gone(devx) ? -EIO
			  : slot_channel_open(context_of(devx)->slot, context_of(devx)->epoch,
					      channel);
}

static uint32_t
init_read(struct devx *devx, uint32_t offset)
{
	return gone(devx) ? UINT32_MAX : model_bar_read(context_of(devx)->slot->device, offset);
}

/* Destroys what it can, newest first. Returns true if anything went. */
static bool
sweep(struct context *context)
{
	struct slot_object *object, *next;
	bool progress = false;

	for (object = LIST_FIRST(&context->objects); object != NULL; object = next) {
		next = LIST_NEXT(object, link);
		if (object->created_by == PRM_OP_CREATE_DCT && context->devx.access == DEVX_VFIO)
			drain(&context->devx, object);
		progress |= object_destroy(&context->devx, object) == 0;
	}
	return progress;
}

/* Whatever is left goes with the context, as it does in the kernel and at a function's teardown. */
static void
close_context(struct devx *devx)
{
	struct context *context = context_of(devx);
	struct slot_object *object, *next;
	uint8_t in[PRM_CMD_BYTES] = {0};

	while (sweep(context))
		;
	for (object = LIST_FIRST(&context->objects); object != NULL; object = next) {
		next = LIST_NEXT(object, link);
		forget(devx, object);
	}
	devx_header(in, PRM_OP_DESTROY_UCTX, context->uid);
	if (context->uid != 0)
		send_short(devx, 0, in, sizeof(in));
	free(context);
}

static const struct devx_ops ops = {
	.command = command,
	.driver_command = driver_command,
	.object_create = object_create,
	.object_query = object_command,
	.object_modify = object_command,
	.object_destroy = object_destroy,
	.umem_create = umem_create,
	.umem_destroy = object_destroy,
	.uar_alloc = uar_alloc,
	.uar_free = uar_free,
	.completion_eq = completion_eq,
	.channel_open = channel_open,
	.channel_subscribe = slot_channel_subscribe,
	.channel_read = slot_channel_read,
	.channel_close = slot_channel_close,
	.eq_create = eq_create,
	.eq_destroy = object_destroy,
	.init_read = init_read,
	.gone = gone,
	.close = close_context,
};

static int
create_user_context(struct context *context, struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES], caps[PRM_CAP_BYTES];
	int ret = devx_query_caps(&context->devx, PRM_CAP_PAGE_GENERAL, caps, error);

	if (ret != 0)
		return ret;
	if (prm_get(caps, PRM_CAP_LOG_MAX_UCTX) == 0)
		return util_fail(error, EOPNOTSUPP,
				 "the kernel refused a DevX context: firmware has none");
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_UCTX);
	ret = devx_driver_command(&context->devx, in, sizeof(in), out, sizeof(out), error);
	if (ret == 0)
		context->uid = prm_get(out, PRM_CMD_OBJECT);
	return ret;
}

int
slot_open(struct model_slot *slot, struct devx **devx, struct util_error *error)
{
	struct context *context = calloc(1, sizeof(*context));
	int ret = 0;

	if (context == NULL)
		return util_fail(error, ENOMEM, "no memory for a DevX context");
	context->devx.ops = &ops;
	context->devx.access = model_setting(slot->device, "access") ? DEVX_VFIO : DEVX_KERNEL;
	context->devx.has_init_segment = true;
	context->slot = slot;
	context->epoch = atomic_load(&slot->epoch);
	if (context->devx.access == DEVX_KERNEL)
		ret = create_user_context(context, error);
	if (ret == 0)
		*devx = &context->devx;
	else
		free(context);
	return ret;
}
