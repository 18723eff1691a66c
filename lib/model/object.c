/* SPDX-License-Identifier: BSD-3-Clause */

/* The table of objects: their numbers, whose they are, and which of them keep others alive. */

#include <assert.h>
#include <stdlib.h>

#include "state.h"

/* The uid of what the kernel shares with every user context. */
#define SHARED_UID 0xffff

struct range {
	uint32_t first;
	uint32_t last;
};

static struct range
numbers_of(enum model_kind kind)
{
	switch (kind) {
	case MODEL_UCTX:
		return (struct range){1, SHARED_UID - 1};
	case MODEL_UAR:
		/* The first pages of the BAR are the init segment and the MSI-X table. */
		return (struct range){16, MODEL_BAR_SIZE / MODEL_PAGE_SIZE - 1};
	case MODEL_EQ:
		return (struct range){MODEL_HOST_EQN + 1, UINT8_MAX};
	case MODEL_MKEY:
		/* A key of index 1 could be taken for the end of a scatter list. */
		return (struct range){2, UINT16_MAX};
	case MODEL_Q_COUNTER:
		return (struct range){1, UINT8_MAX};
	default:
		return (struct range){kind >= MODEL_QP ? 0x100 : 1, UINT16_MAX};
	}
}

static enum model_kind
space_of(enum model_kind kind)
{
	return MIN(kind, MODEL_QP);
}

static unsigned int
bucket_of(enum model_kind kind, uint32_t id)
{
	return (id + space_of(kind) * (MODEL_BUCKETS / MODEL_KINDS)) % MODEL_BUCKETS;
}

static struct model_object *
find_in_space(const struct model *model, enum model_kind kind, uint32_t id)
{
	struct model_object *object;

	LIST_FOREACH(object, &model->objects.buckets[bucket_of(kind, id)], bucket_link)
		if (object->id == id && space_of(object->kind) == space_of(kind))
			return object;
	return NULL;
}

void *
model_object_find(const struct model *model, enum model_kind kind, uint32_t id)
{
	struct model_object *object = find_in_space(model, kind, id);

	return object != NULL && object->kind == kind ? object : NULL;
}

void *
model_object_first(const struct model *model, enum model_kind kind)
{
	return TAILQ_FIRST(&model->objects.kinds[kind]);
}

void *
model_object_next(const void *object)
{
	return TAILQ_NEXT((const struct model_object *)object, kind_link);
}

void *
model_pick(const struct model *model, enum model_kind kind, uint32_t id)
{
	struct model_object *object;

	if (id != 0)
		return model_object_find(model, kind, id);
	TAILQ_FOREACH(object, &model->objects.kinds[kind], kind_link)
		if (object->uid != 0)
			return object;
	return model_object_first(model, kind);
}

/* Numbers are reused as late as possible, so that a stale one is noticed. Returns 0 if none. */
static uint32_t
next_id(struct model *model, enum model_kind kind)
{
	uint32_t *id = &model->objects.last_id[space_of(kind)];
	struct range range = numbers_of(kind);

	for (uint32_t tried = range.first; tried <= range.last; tried++) {
		*id = *id < range.first || *id >= range.last ? range.first : *id + 1;
		if (find_in_space(model, kind, *id) == NULL)
			return *id;
	}
	return 0;
}

void *
model_object_create(struct model *model, struct model_request *request, enum model_kind kind,
		    size_t size)
{
	struct model_objects *objects = &model->objects;
	uint32_t id = next_id(model, kind);
	struct model_object *object = id != 0 ? calloc(1, size) : NULL;

	if (object == NULL) {
		model_refuse(request, PRM_STATUS_NO_RESOURCES, "no room for another object");
		return NULL;
	}
	object->kind = kind;
	object->id = id;
	object->uid = request->uid;
	LIST_INSERT_HEAD(&objects->buckets[bucket_of(kind, id)], object, bucket_link);
	TAILQ_INSERT_TAIL(&objects->kinds[kind], object, kind_link);
	objects->live[kind]++;
	objects->total++;
	request->created = object;
	prm_set(request->out, PRM_CMD_OBJECT, id);
	return object;
}

static bool
belongs_to_caller(const struct model_object *object, const struct model_request *request)
{
	return request->uid == 0 || object->uid == request->uid;
}

void *
model_object_named(struct model *model, struct model_request *request, enum model_kind kind)
{
	struct model_object *object =
		model_object_find(model, kind, prm_get(request->in, PRM_CMD_OBJECT));

	if (object != NULL && belongs_to_caller(object, request))
		return object;
	model_refuse(request, PRM_STATUS_BAD_RESOURCE,
		     object == NULL ? "no such object" : "the object is another context's");
	return NULL;
}

void *
model_object_use(struct model *model, struct model_request *request, enum model_kind kind,
		 uint32_t id)
{
	struct model_object *object = model_object_find(model, kind, id);
	struct model_object *user = request->created;

	if (object == NULL) {
		model_log(model, "no object %#x of kind %d", id, kind);
		model_refuse(request, PRM_STATUS_BAD_RESOURCE, "it refers to a missing object");
		return NULL;
	}
	if (!belongs_to_caller(object, request) && object->uid != 0 && object->uid != SHARED_UID) {
		model_refuse(request, PRM_STATUS_BAD_RESOURCE,
			     "it refers to another context's object");
		return NULL;
	}
	assert(user->use_count < MODEL_MAX_USES);
	user->uses[user->use_count++] = object;
	object->users++;
	return object;
}

void
model_object_destroy(struct model *model, struct model_object *object)
{
	if (object->release != NULL)
		object->release(model, object);
	for (unsigned int i = 0; i < object->use_count; i++)
		object->uses[i]->users--;
	LIST_REMOVE(object, bucket_link);
	TAILQ_REMOVE(&model->objects.kinds[object->kind], object, kind_link);
	model->objects.live[object->kind]--;
	model->objects.total--;
	free(object->pages);
	free(object);
}

void
model_objects_drop(struct model *model)
{
	for (int kind = MODEL_KINDS - 1; kind >= 0; kind--) {
		struct model_object *object = model_object_first(model, kind);

		while (object != NULL) {
			struct model_object *next = model_object_next(object);

			object->use_count = 0;
			model_object_destroy(model, object);
			object = next;
		}
	}
}

int
model_handle_alloc(struct model *model, struct model_request *request)
{
	model_object_create(model, request, request->kind, sizeof(struct model_object));
	return request->status;
}

int
model_handle_destroy(struct model *model, struct model_request *request)
{
	struct model_object *object = model_object_named(model, request, request->kind);

	if (object == NULL)
		return request->status;
	if (object->users != 0)
		return model_refuse(request, PRM_STATUS_BAD_RESOURCE_STATE, "the object is in use");
	if (object->kind == MODEL_UCTX)
		model_tracer_context_destroyed(model, object->id);
	model_object_destroy(model, object);
	return 0;
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_CREATE_UCTX, 0, 0, model_handle_alloc, MODEL_UCTX},
	{PRM_OP_DESTROY_UCTX, 0, 0, model_handle_destroy, MODEL_UCTX},
	{PRM_OP_ALLOC_PD, 0, 0, model_handle_alloc, MODEL_PD},
	{PRM_OP_DEALLOC_PD, 0, 0, model_handle_destroy, MODEL_PD},
	{PRM_OP_ALLOC_UAR, 0, 0, model_handle_alloc, MODEL_UAR},
	{PRM_OP_DEALLOC_UAR, 0, 0, model_handle_destroy, MODEL_UAR},
	{PRM_OP_ALLOC_XRCD, 0, 0, model_handle_alloc, MODEL_XRCD},
	{PRM_OP_DEALLOC_XRCD, 0, 0, model_handle_destroy, MODEL_XRCD},
	{PRM_OP_ALLOC_TRANSPORT_DOMAIN, 0, 0, model_handle_alloc, MODEL_TRANSPORT_DOMAIN},
	{PRM_OP_DEALLOC_TRANSPORT_DOMAIN, 0, 0, model_handle_destroy, MODEL_TRANSPORT_DOMAIN},
	{0},
};

static const struct model_tally tallies[] = {
	{"objects", MODEL_AT(objects.total)},
	{"contexts", MODEL_AT(objects.live[MODEL_UCTX])},
	{"umems", MODEL_AT(objects.live[MODEL_UMEM])},
	{"mkeys", MODEL_AT(objects.live[MODEL_MKEY])},
	{"eqs", MODEL_AT(objects.live[MODEL_EQ])},
	{"cqs", MODEL_AT(objects.live[MODEL_CQ])},
	{"qps", MODEL_AT(objects.live[MODEL_QP])},
	{"sqs", MODEL_AT(objects.live[MODEL_SQ])},
	{"rqs", MODEL_AT(objects.live[MODEL_RQ])},
	{"dcts", MODEL_AT(objects.live[MODEL_DCT])},
	{NULL},
};

const struct model_part model_object_part = {.opcodes = opcodes, .tallies = tallies};
