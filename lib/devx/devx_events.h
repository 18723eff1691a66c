/* SPDX-License-Identifier: BSD-3-Clause */

/* Device events: a channel through the kernel, or an EQ under VFIO. A part of devx.h. */

#ifndef DEVX_EVENTS_H
#define DEVX_EVENTS_H

#include "devx_barriers.h"

/* Whether the kernel lets a channel subscribe to @event, with an object or without. Any thread. */
bool devx_event_offered(const struct devx *devx, unsigned int event, bool with_object);

struct devx_channel {
	int fd; /* non-blocking; readable when there is an event, and once the device has gone */
	/* Private. */
	struct devx *devx;
	void *handle;
};

struct devx_event {
	uint64_t cookie;
	uint8_t eqe[PRM_EQE_BYTES];
};

/* -EOPNOTSUPP under VFIO. */
int devx_channel_open(struct devx *devx, struct devx_channel *channel, struct util_error *error);
/*
 * Subscribes to @event on @object, or with NULL on the device as a whole. The kernel has no way to
 * unsubscribe: it lasts until the object or the channel is destroyed.
 */
int devx_channel_subscribe(struct devx_channel *channel, const struct devx_object *object,
			   unsigned int event, uint64_t cookie, struct util_error *error);
/*
 * Any one thread. Returns 1 with an event, 0 if there is none, -EOVERFLOW once if an unknown
 * number were lost, or -ENODEV once the device has gone and the last event has been read.
 */
int devx_channel_read(struct devx_channel *channel, struct devx_event *event);
/* No thread may be reading it. */
void devx_channel_close(struct devx_channel *channel);

static inline bool
devx_channel_is_open(const struct devx_channel *channel)
{
	return channel->handle != NULL;
}

/* It is never armed, so it raises no interrupt. All private. */
struct devx_eq {
	uint8_t *ring;
	uint32_t *doorbell;
	uint32_t consumer;
	uint32_t number;
	void *handle;
};

#define DEVX_EQ_LOG_SIZE 12

/* Lists the events that the device has and an EQ of ours may take. Returns how many. */
int devx_eq_events(struct devx *devx, uint8_t events[PRM_EVENT_TYPES], struct util_error *error);
/*
 * Receives @events for the whole function, whichever object they are about. -EOPNOTSUPP unless
 * under VFIO. Completions, commands and page requests are libmlx5's, and are refused.
 */
int devx_eq_create(struct devx *devx, struct devx_eq *eq, const uint8_t *events, size_t count,
		   struct util_error *error);
/* No thread may be polling it. */
int devx_eq_destroy(struct devx *devx, struct devx_eq *eq, struct util_error *error);

static inline uint8_t *
devx_eq_entry(const struct devx_eq *eq, uint32_t index)
{
	return eq->ring + (size_t)(index % (1U << DEVX_EQ_LOG_SIZE)) * PRM_EQE_BYTES;
}

static inline void
devx_eq_ring(const struct devx_eq *eq)
{
	devx_store_consumer(eq->doorbell,
			    prm_place(PRM_EQ_DOORBELL_EQN, eq->number) |
				    prm_place(PRM_EQ_DOORBELL_CONSUMER, eq->consumer));
}

static inline bool
devx_eq_is_empty(const struct devx_eq *eq)
{
	uint32_t word = devx_load_owner_word(devx_eq_entry(eq, eq->consumer), PRM_EQE_OWNER);

	return prm_extract(word, PRM_EQE_OWNER) != (eq->consumer >> DEVX_EQ_LOG_SIZE & 1);
}

/* Takes the next event, if there is one. Any one thread; no system call. */
static inline bool
devx_eq_poll(struct devx_eq *eq, uint8_t eqe[PRM_EQE_BYTES])
{
	if (devx_eq_is_empty(eq))
		return false;
	memcpy(eqe, devx_eq_entry(eq, eq->consumer), PRM_EQE_BYTES);
	eq->consumer++;
	devx_eq_ring(eq);
	return true;
}

#endif /* DEVX_EVENTS_H */
