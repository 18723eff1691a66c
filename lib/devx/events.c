/* SPDX-License-Identifier: BSD-3-Clause */

/* Event channels, and the EQ that replaces them under VFIO. */

#include <errno.h>

#include "devx_private.h"

#define EQ_ENTRIES (1U << DEVX_EQ_LOG_SIZE)

/* What the kernel allows on an object when the device has no page of event capabilities. */
static bool
is_queue_event(unsigned int event)
{
	switch (event) {
	case PRM_EVENT_PATH_MIGRATED:
	case PRM_EVENT_ESTABLISHED:
	case PRM_EVENT_SQ_DRAINED:
	case PRM_EVENT_CQ_ERROR:
	case PRM_EVENT_QUEUE_FATAL:
	case PRM_EVENT_PATH_MIGRATION_FAILED:
	case PRM_EVENT_INVALID_REQUEST:
	case PRM_EVENT_ACCESS_ERROR:
	case PRM_EVENT_SRQ_FATAL:
	case PRM_EVENT_LAST_WQE:
	case PRM_EVENT_SRQ_LIMIT:
	case PRM_EVENT_XRQ_ERROR:
	case PRM_EVENT_DCT_DRAINED:
	case PRM_EVENT_DCT_KEY_VIOLATION:
		return true;
	default:
		return false;
	}
}

static bool
belongs_to_driver(unsigned int event)
{
	return event == PRM_EVENT_COMMAND || event == PRM_EVENT_PAGE_REQUEST;
}

bool
devx_kernel_offers(const uint8_t *event_caps, unsigned int event, bool with_object)
{
	if (event >= PRM_EVENT_TYPES || belongs_to_driver(event))
		return false;
	if (event == PRM_EVENT_COMPLETION)
		return with_object;
	if (event_caps == NULL)
		return with_object ? is_queue_event(event) : event == PRM_EVENT_PORT_CHANGE;
	event_caps += with_object ? PRM_EVENT_CAP_AFFILIATED_AT : PRM_EVENT_CAP_UNAFFILIATED_AT;
	return prm_get(event_caps, prm_event_field(event));
}

bool
devx_event_offered(const struct devx *devx, unsigned int event, bool with_object)
{
	return event < PRM_EVENT_TYPES &&
	       prm_get(devx->offered[with_object], prm_event_field(event));
}

/* Linux asks for each of these only if the device has its capability. */
static bool
has_optional_event(const struct devx *devx, unsigned int event)
{
	static const unsigned int gates[] = {
		[PRM_EVENT_VPORT_CHANGE] = PRM_CAP_VPORT_GROUP_MANAGER,
		[PRM_EVENT_PORT_MODULE] = PRM_CAP_MODULE_EVENT,
		[PRM_EVENT_TEMPERATURE] = PRM_CAP_TEMPERATURE_EVENT,
		[PRM_EVENT_FPGA_ERROR] = PRM_CAP_FPGA,
		[PRM_EVENT_FPGA_QP_ERROR] = PRM_CAP_FPGA,
		[PRM_EVENT_GENERAL] = PRM_CAP_GENERAL_EVENT,
		[PRM_EVENT_MONITOR_COUNTER] = PRM_CAP_MAX_MONITOR_COUNTERS,
	};

	return event < UTIL_DIM(gates) && gates[event] != 0 && devx_cap(devx, gates[event]) != 0;
}

int
devx_eq_events(struct devx *devx, uint8_t events[PRM_EVENT_TYPES], struct util_error *error)
{
	bool has_tracer = devx_register_listed(devx, PRM_REG_MTRC_CAP, error) == 0;
	uint8_t page[PRM_CAP_BYTES] = {0};
	int count = 0;

	if (devx_cap(devx, PRM_CAP_EVENTS)) {
		int ret = devx_query_caps(devx, PRM_CAP_PAGE_EVENTS, page, error);

		if (ret < 0)
			return ret;
	}
	for (unsigned int event = PRM_EVENT_COMPLETION + 1; event < PRM_EVENT_TYPES; event++) {
		bool of_dct =
			event == PRM_EVENT_DCT_DRAINED || event == PRM_EVENT_DCT_KEY_VIOLATION;

		if ((is_queue_event(event) && (!of_dct || devx_cap(devx, PRM_CAP_DCT))) ||
		    event == PRM_EVENT_PORT_CHANGE || (event == PRM_EVENT_TRACER && has_tracer) ||
		    has_optional_event(devx, event) || devx_kernel_offers(page, event, false) ||
		    devx_kernel_offers(page, event, true))
			events[count++] = (uint8_t)event;
	}
	return count;
}

int
devx_channel_open(struct devx *devx, struct devx_channel *channel, struct util_error *error)
{
	int ret;

	*channel = (struct devx_channel){0};
	if (devx->access != DEVX_KERNEL)
		return util_fail(error, EOPNOTSUPP, "there are no event channels under VFIO");
	ret = devx->ops->channel_open(devx, channel);
	if (ret != 0)
		return util_fail(error, devx_gone(devx) ? ENODEV : -ret,
				 "the kernel refused an event channel: %s", strerror(-ret));
	channel->devx = devx;
	return 0;
}

int
devx_channel_subscribe(struct devx_channel *channel, const struct devx_object *object,
		       unsigned int event, uint64_t cookie, struct util_error *error)
{
	const char *scope = object != NULL ? "of an object" : "of the device";
	struct devx *devx = channel->devx;
	int ret;

	if (!devx_event_offered(devx, event, object != NULL))
		return util_fail(error, EOPNOTSUPP,
				 "event 0x%x %s is not offered to a DevX context", event, scope);
	ret = devx->ops->channel_subscribe(channel->handle, object != NULL ? object->handle : NULL,
					   event, cookie);
	if (ret != 0)
		return util_fail(error, devx_gone(devx) ? ENODEV : -ret,
				 "the kernel refused a subscription to event 0x%x %s: %s", event,
				 scope, strerror(-ret));
	return 0;
}

int
devx_channel_read(struct devx_channel *channel, struct devx_event *event)
{
	return channel->devx->ops->channel_read(channel->handle, event);
}

void
devx_channel_close(struct devx_channel *channel)
{
	if (devx_channel_is_open(channel))
		channel->devx->ops->channel_close(channel->handle);
	*channel = (struct devx_channel){0};
}

static int
build_create_eq(uint8_t in[PRM_CREATE_BYTES], uint32_t uar, const uint8_t *events, size_t count,
		struct util_error *error)
{
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_EQ);
	prm_set(in + PRM_CREATE_EQ_CONTEXT_AT, PRM_EQ_LOG_SIZE, DEVX_EQ_LOG_SIZE);
	prm_set(in + PRM_CREATE_EQ_CONTEXT_AT, PRM_EQ_UAR, uar);
	for (size_t i = 0; i < count; i++) {
		if (events[i] == PRM_EVENT_COMPLETION || belongs_to_driver(events[i]))
			return util_fail(error, EINVAL, "event 0x%x is libmlx5's", events[i]);
		prm_set(in + PRM_CREATE_EQ_EVENTS_AT, prm_event_field(events[i]), 1);
	}
	return 0;
}

/* Makes @count entries from @first on look unwritten to a reader that is at @first. */
static void
mark_unwritten(struct devx_eq *eq, uint32_t first, uint32_t count)
{
	for (uint32_t index = first; index != first + count; index++) {
		uint8_t *entry = devx_eq_entry(eq, index);
		uint32_t owner = prm_place(PRM_EQE_OWNER, ~(index >> DEVX_EQ_LOG_SIZE));

		/* Atomic, since the device may be writing the same word. */
		__atomic_store_n((uint32_t *)(void *)(entry + PRM_FIELD_OFFSET(PRM_EQE_OWNER)),
				 htobe32(owner), __ATOMIC_RELAXED);
	}
}

/*
 * libmlx5 hands over a ring that is live but uninitialised. Marking it can wipe out an early event,
 * at which the reader would then wait for ever; so it starts from where the device has got to.
 */
static void
prepare_ring(struct devx *devx, struct devx_eq *eq)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CREATE_BYTES];
	struct util_error ignored;

	mark_unwritten(eq, 0, EQ_ENTRIES);
	devx_header(in, PRM_OP_QUERY_EQ, eq->number);
	if (devx_command(devx, in, sizeof(in), out, sizeof(out), &ignored) != 0)
		return;
	eq->consumer = MIN(prm_get(out + PRM_CREATE_EQ_CONTEXT_AT, PRM_EQ_PRODUCER), EQ_ENTRIES);
	mark_unwritten(eq, EQ_ENTRIES, eq->consumer);
	devx_eq_ring(eq);
}

int
devx_eq_create(struct devx *devx, struct devx_eq *eq, const uint8_t *events, size_t count,
	       struct util_error *error)
{
	uint8_t in[PRM_CREATE_BYTES] = {0}, out[PRM_CMD_BYTES] = {0};
	struct devx_uar uar;
	int ret;

	*eq = (struct devx_eq){0};
	if (devx->access != DEVX_VFIO)
		return util_fail(error, EOPNOTSUPP, "only the kernel may create an EQ");
	ret = devx_uar(devx, &uar, error);
	if (ret == 0)
		ret = build_create_eq(in, uar.number, events, count, error);
	if (ret != 0)
		return ret;
	devx_begin(devx, PRM_OP_CREATE_EQ);
	ret = devx_end(devx, devx->ops->eq_create(devx, in, out, eq), out, error);
	if (ret != 0)
		return ret;
	eq->number = prm_get(out, PRM_EQ_NUMBER);
	eq->doorbell = (uint32_t *)(void *)(uar.page + PRM_UAR_EQ_UPDATE_AT);
	prepare_ring(devx, eq);
	return 0;
}

int
devx_eq_destroy(struct devx *devx, struct devx_eq *eq, struct util_error *error)
{
	int ret = 0;

	if (eq->handle != NULL) {
		devx_begin(devx, PRM_OP_DESTROY_EQ);
		ret = devx_end_destroy(devx, devx->ops->eq_destroy(devx, eq->handle), error);
	}
	*eq = (struct devx_eq){0};
	return ret;
}
