/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Device events and the error events of our own queues: from a channel of our own, which
 * takes nothing from any other reader, or under VFIO from an EQ that the poll step reads.
 */

#include <errno.h>

#include "source.h"

#define EVENTS_PER_READ 256
#define EVENTS_PER_POLL 32

struct events {
	struct source source;
	struct devx_channel channel;
	struct devx_eq eq;
	bool has_eq;
};

/* The others are the driver's own business. */
static bool
is_of_interest(unsigned int event)
{
	return event != PRM_EVENT_COMPLETION && event != PRM_EVENT_COMMAND &&
	       event != PRM_EVENT_PAGE_REQUEST;
}

static int
open_eq(struct events *state, struct util_error *error)
{
	struct devx *devx = state->source.device->devx;
	uint8_t events[PRM_EVENT_TYPES];
	int ret = devx_eq_events(devx, events, error);

	if (ret >= 0)
		ret = devx_eq_create(devx, &state->eq, events, (size_t)ret, error);
	state->has_eq = ret == 0;
	return ret;
}

/* One at a time, since one refusal would fail a whole list. */
static int
open_channel(struct events *state, struct util_error *error)
{
	struct devx *devx = state->source.device->devx;
	int ret = devx_channel_open(devx, &state->channel, error);

	for (unsigned int event = 0; event < PRM_EVENT_TYPES && ret == 0; event++) {
		if (is_of_interest(event) && devx_event_offered(devx, event, false) &&
		    devx_channel_subscribe(&state->channel, NULL, event, 0, error) < 0)
			source_status(&state->source, error->text);
	}
	return ret;
}

static int
open_events(struct source *source, struct util_error *error)
{
	if (source->device->devx == NULL)
		return SOURCE_UNUSED;
	if (devx_access(source->device->devx) == DEVX_VFIO)
		return open_eq((struct events *)source, error);
	return open_channel((struct events *)source, error);
}

static void
close_events(struct source *source)
{
	struct events *state = (struct events *)source;

	if (state->has_eq)
		devx_eq_destroy(source->device->devx, &state->eq, NULL);
	else
		devx_channel_close(&state->channel);
	state->has_eq = false;
}

/* Both the kernel's queue and the EQ can hold what our FIFOs cannot yet. */
static bool
has_room(struct monitor *monitor)
{
	return post_has_room(monitor, POST_RECORDS) && post_has_room(monitor, POST_ERRORS);
}

/* Whatever the lost events would have set going is done anyway. */
static void
post_overflow(struct monitor *monitor)
{
	post_gap(monitor, RECORD_GAP_EVENT_CHANNEL);
	source_request(monitor, SOURCE_TRACER_CHANGED);
	source_request(monitor, SOURCE_EVENTS_LOST);
}

bool
events_read_channel(struct monitor *monitor, struct devx_channel *channel,
		    bool (*is_wanted)(struct monitor *monitor, uint64_t cookie))
{
	for (int i = 0; i < EVENTS_PER_READ && has_room(monitor); i++) {
		struct devx_event event;
		int ret = devx_channel_read(channel, &event);

		if (ret == -EOVERFLOW)
			post_overflow(monitor);
		else if (ret <= 0)
			return false;
		else if (is_wanted == NULL || is_wanted(monitor, event.cookie))
			post_eqe(monitor, event.eqe);
	}
	return true;
}

static bool
read_events(struct source *source, uint64_t now UTIL_UNUSED)
{
	struct events *state = (struct events *)source;

	return !state->has_eq && events_read_channel(source->monitor, &state->channel, NULL);
}

static bool
poll_events(struct source *source)
{
	struct events *state = (struct events *)source;
	uint8_t eqe[PRM_EQE_BYTES];
	int count = 0;

	while (state->has_eq && count < EVENTS_PER_POLL && devx_eq_poll(&state->eq, eqe)) {
		post_eqe(source->monitor, eqe);
		count++;
	}
	return count > 0;
}

/* What is still queued would be lost with the channel. */
static void
read_last_events(struct source *source)
{
	source_lock_events(source->monitor);
	read_events(source, 0);
	source_unlock_events(source->monitor);
}

int
events_subscribe(const struct devx *devx, struct devx_channel *channel,
		 const struct devx_object *object, enum fault_queue queue_type, uint64_t cookie,
		 struct util_error *error)
{
	/* Each list ends at the first 0. */
	static const uint8_t wanted[][5] = {
		[FAULT_QUEUE_QP] = {PRM_EVENT_QUEUE_FATAL, PRM_EVENT_INVALID_REQUEST,
				    PRM_EVENT_ACCESS_ERROR, PRM_EVENT_PATH_MIGRATION_FAILED},
		[FAULT_QUEUE_SQ] = {PRM_EVENT_QUEUE_FATAL, PRM_EVENT_INVALID_REQUEST,
				    PRM_EVENT_ACCESS_ERROR},
		[FAULT_QUEUE_RQ] = {PRM_EVENT_QUEUE_FATAL, PRM_EVENT_INVALID_REQUEST,
				    PRM_EVENT_ACCESS_ERROR},
		[FAULT_QUEUE_DCT] = {PRM_EVENT_QUEUE_FATAL, PRM_EVENT_INVALID_REQUEST,
				     PRM_EVENT_ACCESS_ERROR, PRM_EVENT_DCT_KEY_VIOLATION},
		[FAULT_QUEUE_CQ] = {PRM_EVENT_CQ_ERROR},
		[FAULT_QUEUE_SRQ] = {PRM_EVENT_SRQ_FATAL},
		[FAULT_QUEUE_XRQ] = {PRM_EVENT_XRQ_ERROR},
	};
	int ret = util_fail(error, EOPNOTSUPP, "the device offers no error event for a %s",
			    fault_queue_name(queue_type));

	for (const uint8_t *event = wanted[queue_type]; *event != 0; event++) {
		if (!devx_event_offered(devx, *event, true))
			continue;
		ret = devx_channel_subscribe(channel, object, *event, cookie, error);
		if (ret < 0)
			break;
	}
	return ret;
}

int
monitor_subscribe(struct monitor *monitor, struct devx_object *object, enum fault_queue queue_type,
		  struct util_error *error)
{
	struct events *state = (struct events *)source_of(monitor, SOURCE_events);

	if (!state->source.active)
		return util_fail(error, EOPNOTSUPP, "no events: %s", state->source.status.text);
	if (state->has_eq)
		return 0;
	return events_subscribe(device_of(monitor)->devx, &state->channel, object, queue_type, 0,
				error);
}

const struct source_ops events_source = {
	.name = "events",
	.size = sizeof(struct events),
	.follows_devx = true,
	.open = open_events,
	.quiesce = read_last_events,
	.close = close_events,
	.event = read_events,
	.poll = poll_events,
};
