/* SPDX-License-Identifier: BSD-3-Clause */

/* What the model's contexts share: the model, and the kernel's delivery of its events. */

#ifndef DEVX_MODEL_HOST_H
#define DEVX_MODEL_HOST_H

#include <pthread.h>
#include <sys/queue.h>

#include "devx_private.h"
#include "model.h"
#include "module.h"

struct devx_model {
	struct devx_module module;
	struct model *device;
	void (*log)(void *context, const char *line);
	void *log_context;
	/* Counts removals and returns, so it is odd while the device is away. */
	atomic_uint epoch;
	/* Guards the channels. The model calls in with its own lock held, so never call it under
	 * this. */
	pthread_mutex_t lock;
	LIST_HEAD(, host_channel) channels;
};

/* Anything that a context has made on the device. */
struct host_object {
	LIST_ENTRY(host_object) link;
	enum prm_opcode created_by;
	uint32_t number;
	uint8_t destroy[PRM_FLOW_COMMAND_BYTES];
	void *ring; /* an EQ's */
};

/* The channel lasts as long as @epoch does. */
int host_channel_open(struct devx_model *host, unsigned int epoch, struct devx_channel *channel);
int host_channel_subscribe(void *handle, void *object, uint16_t event, uint64_t cookie);
int host_channel_read(void *handle, struct devx_event *event);
void host_channel_close(void *handle);
/* Ends every subscription to @object. */
void host_forget(struct devx_model *host, const struct host_object *object);

#endif /* DEVX_MODEL_HOST_H */
