/* SPDX-License-Identifier: BSD-3-Clause */

/* Delivers the model's events to those who have subscribed, as the kernel's channels do. */

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "slot.h"

/* Where the kernel would run out of memory, and report an overflow. */
#define MAX_QUEUED_EVENTS 65536

struct subscription {
	LIST_ENTRY(subscription) link;
	const struct slot_object *object;
	uint16_t event;
	uint64_t cookie;
};

struct queued_event {
	STAILQ_ENTRY(queued_event) link;
	struct devx_event event;
};

struct slot_channel {
	LIST_ENTRY(slot_channel) link;
	struct model_slot *slot;
	unsigned int epoch;
	int fd;
	bool readable;
	bool overflowed;
	unsigned int queued;
	LIST_HEAD(, subscription) subscriptions;
	STAILQ_HEAD(, queued_event) events;
};

static bool
is_dead(const struct slot_channel *channel)
{
	return channel->epoch != atomic_load(&channel->slot->epoch);
}

static void
update_fd(struct slot_channel *channel)
{
	bool readable = channel->queued != 0 || channel->overflowed || is_dead(channel);
	eventfd_t ignored;

	if (readable && !channel->readable)
		eventfd_write(channel->fd, 1);
	else if (!readable && channel->readable)
		eventfd_read(channel->fd, &ignored);
	channel->readable = readable;
}

/* Whether the kernel would take @eqe to be about @object. */
static bool
is_about(const uint8_t *eqe, const struct slot_object *object)
{
	bool named = prm_get(eqe, PRM_EQE_QUEUE) == object->number;
	unsigned int kind = prm_get(eqe, PRM_EQE_QUEUE_KIND);

	switch (prm_get(eqe, PRM_EQE_TYPE)) {
	case PRM_EVENT_COMPLETION:
		return named && object->created_by == PRM_OP_CREATE_CQ;
	case PRM_EVENT_CQ_ERROR:
		return prm_get(eqe, PRM_EQE_CQ_ERROR_CQN) == object->number &&
		       object->created_by == PRM_OP_CREATE_CQ;
	case PRM_EVENT_DCT_DRAINED:
	case PRM_EVENT_DCT_KEY_VIOLATION:
		return named && object->created_by == PRM_OP_CREATE_DCT;
	default:
		break;
	}
	switch (object->created_by) {
	case PRM_OP_CREATE_QP:
		return named && kind == PRM_QUEUE_QP;
	case PRM_OP_CREATE_SQ:
		return named && kind == PRM_QUEUE_SQ;
	case PRM_OP_CREATE_RQ:
	case PRM_OP_CREATE_RMP:
		return named && kind == PRM_QUEUE_RQ;
	case PRM_OP_CREATE_DCT:
		return named && kind == PRM_QUEUE_DCT;
	default:
		return false;
	}
}

static void
enqueue(struct slot_channel *channel, uint64_t cookie, const uint8_t *eqe)
{
	struct queued_event *queued =
		channel->queued < MAX_QUEUED_EVENTS ? malloc(sizeof(*queued)) : NULL;

	if (queued != NULL) {
		queued->event.cookie = cookie;
		memcpy(queued->event.eqe, eqe, PRM_EQE_BYTES);
		STAILQ_INSERT_TAIL(&channel->events, queued, link);
		channel->queued++;
	} else {
		channel->overflowed = true;
	}
	update_fd(channel);
}

void
slot_on_event(void *context, const uint8_t eqe[MODEL_EQE_SIZE])
{
	struct model_slot *slot = context;
	const struct subscription *subscription;
	struct slot_channel *channel;

	pthread_mutex_lock(&slot->lock);
	LIST_FOREACH(channel, &slot->channels, link)
		LIST_FOREACH(subscription, &channel->subscriptions, link)
			if (subscription->event == prm_get(eqe, PRM_EQE_TYPE) &&
			    !is_dead(channel) &&
			    (subscription->object == NULL || is_about(eqe, subscription->object)))
				enqueue(channel, subscription->cookie, eqe);
	pthread_mutex_unlock(&slot->lock);
}

void
slot_on_notice(void *context, enum model_notice notice)
{
	struct model_slot *slot = context;
	struct slot_channel *channel;
	bool away;

	pthread_mutex_lock(&slot->lock);
	away = atomic_load(&slot->epoch) % 2 != 0;
	if (notice == (away ? MODEL_RETURNED : MODEL_REMOVED))
		atomic_fetch_add(&slot->epoch, 1);
	LIST_FOREACH(channel, &slot->channels, link) {
		channel->overflowed |= notice == MODEL_EVENTS_LOST;
		update_fd(channel);
	}
	pthread_mutex_unlock(&slot->lock);
}

int
slot_channel_open(struct model_slot *slot, unsigned int epoch, struct devx_channel *channel)
{
	struct slot_channel *created = calloc(1, sizeof(*created));

	if (created == NULL)
		return -ENOMEM;
	created->fd = util_fd_own(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (created->fd < 0) {
		int errnum = errno;

		free(created);
		return -errnum;
	}
	created->slot = slot;
	created->epoch = epoch;
	STAILQ_INIT(&created->events);
	pthread_mutex_lock(&slot->lock);
	LIST_INSERT_HEAD(&slot->channels, created, link);
	update_fd(created);
	pthread_mutex_unlock(&slot->lock);
	channel->fd = created->fd;
	channel->handle = created;
	return 0;
}

int
slot_channel_subscribe(void *handle, void *object, uint16_t event, uint64_t cookie)
{
	struct slot_channel *channel = handle;
	struct subscription *subscription;

	if (is_dead(channel))
		return -EIO;
	subscription = malloc(sizeof(*subscription));
	if (subscription == NULL)
		return -ENOMEM;
	*subscription = (struct subscription){.object = object, .event = event, .cookie = cookie};
	pthread_mutex_lock(&channel->slot->lock);
	LIST_INSERT_HEAD(&channel->subscriptions, subscription, link);
	pthread_mutex_unlock(&channel->slot->lock);
	return 0;
}

static bool
dequeue(struct slot_channel *channel, struct devx_event *event)
{
	struct queued_event *queued = STAILQ_FIRST(&channel->events);

	if (queued == NULL)
		return false;
	*event = queued->event;
	STAILQ_REMOVE_HEAD(&channel->events, link);
	channel->queued--;
	free(queued);
	return true;
}

int
slot_channel_read(void *handle, struct devx_event *event)
{
	struct slot_channel *channel = handle;
	int ret;

	pthread_mutex_lock(&channel->slot->lock);
	if (channel->overflowed)
		ret = -EOVERFLOW;
	else if (dequeue(channel, event))
		ret = 1;
	else
		ret = is_dead(channel) ? -ENODEV : 0;
	channel->overflowed = false;
	update_fd(channel);
	pthread_mutex_unlock(&channel->slot->lock);
	return ret;
}

/* Ends the subscriptions to @object, or with NULL all of them. */
static void
unsubscribe(struct slot_channel *channel, const struct slot_object *object)
{
	struct subscription *subscription, *next;

	for (subscription = LIST_FIRST(&channel->subscriptions); subscription != NULL;
	     subscription = next) {
		next = LIST_NEXT(subscription, link);
		if (object == NULL || subscription->object == object) {
			LIST_REMOVE(subscription, link);
			free(subscription);
		}
	}
}

void
slot_channel_close(void *handle)
{
	struct slot_channel *channel = handle;
	struct devx_event ignored;

	pthread_mutex_lock(&channel->slot->lock);
	LIST_REMOVE(channel, link);
	pthread_mutex_unlock(&channel->slot->lock);
	unsubscribe(channel, NULL);
	while (dequeue(channel, &ignored))
		;
	util_fd_close(channel->fd);
	free(channel);
}

void
slot_forget(struct model_slot *slot, const struct slot_object *object)
{
	struct slot_channel *channel;

	pthread_mutex_lock(&slot->lock);
	LIST_FOREACH(channel, &slot->channels, link)
		unsubscribe(channel, object);
	pthread_mutex_unlock(&slot->lock);
}
