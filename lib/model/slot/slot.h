/* SPDX-License-Identifier: BSD-3-Clause */

/* The model in a process, with the imitation of the kernel that its contexts go through. */

#ifndef MODEL_SLOT_H
#define MODEL_SLOT_H

#include <pthread.h>
#include <sys/queue.h>

#include "devx_private.h"
#include "model.h"
#include "module.h"

struct model_slot {
	struct devx_module module;
	struct model *device;
	pid_t pid;
	/* Counts removals and returns, so it is odd while the device is away. */
	atomic_uint epoch;
	/* Guards the channels. The model takes it under its own lock, so never call the model. */
	pthread_mutex_t lock;
	LIST_HEAD(, slot_channel) channels;
};

/* Anything that a context has made on the device. */
struct slot_object {
	LIST_ENTRY(slot_object) link;
	enum prm_opcode created_by;
	uint32_t number;
	uint8_t destroy[PRM_FLOW_COMMAND_BYTES];
	void *ring; /* an EQ's */
};

/* Returns a context that has yet to be started. */
int slot_open(struct model_slot *slot, struct devx **devx, struct util_error *error);

/* For struct model_host, with the slot as their context. */
void slot_on_event(void *context, const uint8_t eqe[MODEL_EQE_SIZE]);
void slot_on_notice(void *context, enum model_notice notice);

/* The channel lasts as long as @epoch does. */
int slot_channel_open(struct model_slot *slot, unsigned int epoch, struct devx_channel *channel);
int slot_channel_subscribe(void *handle, void *object, uint16_t event, uint64_t cookie);
int slot_channel_read(void *handle, struct devx_event *event);
void slot_channel_close(void *handle);
/* Ends every subscription to @object. */
void slot_forget(struct model_slot *slot, const struct slot_object *object);

#endif /* MODEL_SLOT_H */
