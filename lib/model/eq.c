/* SPDX-License-Identifier: BSD-3-Clause */

/* Event queues, and which events a user context may subscribe to. */

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "state.h"

struct model_eq {
	struct model_object object;
	uint8_t context[PRM_EQ_BYTES];
	uint8_t mask[PRM_EVENT_MASK_BYTES];
	struct model_area ring;
	uint32_t producer;
	uint32_t consumer;
	bool armed;
};

/* The events about one object. A context subscribes to any other without naming an object. */
static const uint8_t affiliated[] = {
	PRM_EVENT_PATH_MIGRATED,   PRM_EVENT_ESTABLISHED,	PRM_EVENT_SQ_DRAINED,
	PRM_EVENT_CQ_ERROR,	   PRM_EVENT_QUEUE_FATAL,	PRM_EVENT_PATH_MIGRATION_FAILED,
	PRM_EVENT_INVALID_REQUEST, PRM_EVENT_ACCESS_ERROR,	PRM_EVENT_SRQ_FATAL,
	PRM_EVENT_LAST_WQE,	   PRM_EVENT_SRQ_LIMIT,		PRM_EVENT_XRQ_ERROR,
	PRM_EVENT_DCT_DRAINED,	   PRM_EVENT_DCT_KEY_VIOLATION,
};

static const uint8_t unaffiliated[] = {
	PRM_EVENT_INTERNAL_ERROR,  PRM_EVENT_PORT_CHANGE, PRM_EVENT_PAGE_FAULT,
	PRM_EVENT_PORT_MODULE,	   PRM_EVENT_TEMPERATURE, PRM_EVENT_GENERAL,
	PRM_EVENT_MONITOR_COUNTER, PRM_EVENT_TRACER,
};

static uint32_t
unread(const struct model_eq *eq, uint32_t consumer)
{
	return (eq->producer - consumer) & prm_max(PRM_EQ_DOORBELL_CONSUMER);
}

static void
interrupt_if_armed(struct model *model, struct model_eq *eq)
{
	if (!eq->armed || unread(eq, eq->consumer) == 0)
		return;
	eq->armed = false;
	if (model->host.interrupt != NULL)
		model->host.interrupt(model->host.context, prm_get(eq->context, PRM_EQ_VECTOR));
}

void
model_eq_doorbell(struct model *model, uint32_t word, bool arm)
{
	struct model_eq *eq =
		model_object_find(model, MODEL_EQ, prm_extract(word, PRM_EQ_DOORBELL_EQN));
	uint32_t consumer = prm_extract(word, PRM_EQ_DOORBELL_CONSUMER);

	if (eq == NULL)
		return;
	/* Sampled doorbells come in no order, so the index only ever moves forward. */
	if (unread(eq, consumer) < unread(eq, eq->consumer))
		eq->consumer = consumer;
	eq->armed |= arm;
	interrupt_if_armed(model, eq);
}

static void
post(struct model *model, struct model_eq *eq, const uint8_t *event)
{
	unsigned int log_size = prm_get(eq->context, PRM_EQ_LOG_SIZE);
	uint8_t eqe[PRM_EQE_BYTES];

	model_uar_sample(model, prm_get(eq->context, PRM_EQ_UAR));
	if (unread(eq, eq->consumer) >> log_size != 0 &&
	    !prm_get(eq->context, PRM_EQ_IGNORE_OVERRUN)) {
		bool completion = prm_get(event, PRM_EQE_TYPE) == PRM_EVENT_COMPLETION;

		model->events.overruns++;
		model_count(model, completion ? "comp_eq_overrun" : "async_eq_overrun", 0, 1);
		return;
	}
	memcpy(eqe, event, sizeof(eqe));
	prm_set(eqe, PRM_EQE_OWNER, eq->producer >> log_size);
	model_area_publish(model, &eq->ring, eq->producer * (uint64_t)sizeof(eqe) % eq->ring.size,
			   eqe);
	eq->producer++;
	interrupt_if_armed(model, eq);
}

void
model_raise(struct model *model, uint8_t eqe[PRM_EQE_BYTES])
{
	unsigned int type = prm_get(eqe, PRM_EQE_TYPE);

	if (model->health.removed)
		return;
	model->events.raised += type != PRM_EVENT_COMMAND;
	if (model->host.event != NULL)
		model->host.event(model->host.context, eqe);
	for (struct model_eq *eq = model_object_first(model, MODEL_EQ); eq != NULL;
	     eq = model_object_next(eq))
		if (prm_get(eq->mask, prm_event_field(type)))
			post(model, eq, eqe);
}

void
model_raise_subtype(struct model *model, uint8_t type, uint8_t subtype)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	prm_set(eqe, PRM_EQE_TYPE, type);
	prm_set(eqe, PRM_EQE_SUBTYPE, subtype);
	model_raise(model, eqe);
}

void
model_raise_completion(struct model *model, uint32_t eqn, uint32_t cqn)
{
	struct model_eq *eq = model_object_find(model, MODEL_EQ, eqn);
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_COMPLETION);
	prm_set(eqe, PRM_EQE_QUEUE, cqn);
	if (eq != NULL)
		post(model, eq, eqe);
	else if (eqn == MODEL_HOST_EQN && model->host.event != NULL)
		model->host.event(model->host.context, eqe);
}

static enum prm_queue_kind
queue_kind(enum model_kind kind)
{
	switch (kind) {
	case MODEL_SQ:
		return PRM_QUEUE_SQ;
	case MODEL_RQ:
	case MODEL_RMP:
		return PRM_QUEUE_RQ;
	case MODEL_DCT:
		return PRM_QUEUE_DCT;
	default:
		return PRM_QUEUE_QP;
	}
}

void
model_raise_queue_event(struct model *model, uint8_t type, const struct model_object *queue)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	prm_set(eqe, PRM_EQE_TYPE, type);
	prm_set(eqe, PRM_EQE_QUEUE_KIND, queue_kind(queue->kind));
	prm_set(eqe, PRM_EQE_QUEUE, queue->id);
	model->events.errors += type != PRM_EVENT_DCT_DRAINED;
	model_raise(model, eqe);
}

void
model_raise_port_event(struct model *model, bool up)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_PORT_CHANGE);
	prm_set(eqe, PRM_EQE_SUBTYPE, up ? PRM_PORT_ACTIVE : PRM_PORT_DOWN);
	prm_set(eqe, PRM_EQE_PORT, 1);
	model_raise(model, eqe);
}

uint32_t
model_command_eqn(const struct model *model)
{
	for (const struct model_eq *eq = model_object_first(model, MODEL_EQ); eq != NULL;
	     eq = model_object_next(eq))
		if (prm_get(eq->mask, prm_event_field(PRM_EVENT_COMMAND)))
			return eq->object.id;
	return 0;
}

/* Linux asks for these only if a capability says so, or if the events page offers them. */
static bool
names_unsupported_event(const struct model *model, const uint8_t *mask)
{
	const struct {
		uint8_t type;
		bool supported;
	} optional[] = {
		{PRM_EVENT_VPORT_CHANGE},
		{PRM_EVENT_FUNCTIONS_CHANGED},
		{PRM_EVENT_VHCA_STATE},
		{PRM_EVENT_FPGA_ERROR},
		{PRM_EVENT_FPGA_QP_ERROR},
		{PRM_EVENT_PPS},
		{PRM_EVENT_OBJECT_CHANGE},
		{PRM_EVENT_MONITOR_COUNTER},
		{PRM_EVENT_DCT_DRAINED, model->has_dct},
		{PRM_EVENT_TRACER, model->tracer.present},
	};
	uint8_t offers[PRM_CAP_BYTES];

	model_capabilities(model, PRM_CAP_PAGE_EVENTS, offers);
	for (size_t i = 0; i < UTIL_DIM(optional); i++) {
		unsigned int field = prm_event_field(optional[i].type);

		if (prm_get(mask, field) && !optional[i].supported &&
		    !prm_get(offers + PRM_EVENT_CAP_AFFILIATED_AT, field) &&
		    !prm_get(offers + PRM_EVENT_CAP_UNAFFILIATED_AT, field))
			return true;
	}
	return false;
}

static int
create_eq(struct model *model, struct model_request *request)
{
	struct model_eq *eq = model_object_create(model, request, MODEL_EQ, sizeof(*eq));
	struct model_placement placement = {.pages_offset = PRM_CREATE_PAGES_AT};
	const uint8_t *in = request->in;

	if (eq == NULL)
		return request->status;
	memcpy(eq->context, in + PRM_CREATE_EQ_CONTEXT_AT, sizeof(eq->context));
	memcpy(eq->mask, in + PRM_CREATE_EQ_EVENTS_AT, sizeof(eq->mask));
	if (prm_get(eq->context, PRM_EQ_LOG_SIZE) > MODEL_LOG_MAX_RING)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the EQ is too large");
	if (names_unsupported_event(model, eq->mask))
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "an event is not supported");
	if (prm_get(eq->context, PRM_EQ_VECTOR) >= MODEL_VECTORS)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "no such interrupt vector");
	if (model_object_use(model, request, MODEL_UAR, prm_get(eq->context, PRM_EQ_UAR)) == NULL)
		return request->status;
	placement.log_page_size = prm_get(eq->context, PRM_EQ_LOG_PAGE_SIZE);
	return model_area_place(model, request, &eq->ring, &placement,
				(uint64_t)PRM_EQE_BYTES << prm_get(eq->context, PRM_EQ_LOG_SIZE));
}

static int
query_eq(struct model *model, struct model_request *request)
{
	const struct model_eq *eq = model_object_named(model, request, MODEL_EQ);
	uint8_t *context = (uint8_t *)request->out + PRM_CREATE_EQ_CONTEXT_AT;

	if (eq == NULL)
		return request->status;
	memcpy(context, eq->context, sizeof(eq->context));
	prm_set(context, PRM_QUERY_EQ_PRODUCER, eq->producer);
	return 0;
}

/* Without trapped writes, an EQ that is armed late would otherwise never interrupt. */
static uint64_t
sample_doorbells(struct model *model, uint64_t now)
{
	uint64_t due = MODEL_NEVER;

	if (model->host.traps_doorbells)
		return due;
	for (struct model_eq *eq = model_object_first(model, MODEL_EQ); eq != NULL;
	     eq = model_object_next(eq)) {
		model_uar_sample(model, prm_get(eq->context, PRM_EQ_UAR));
		if (unread(eq, eq->consumer) != 0)
			due = now + MODEL_RETRY_NS;
	}
	return due;
}

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	if (type == PRM_CAP_PAGE_GENERAL) {
		prm_set(page, PRM_CAP_EVENTS, model->events.event_cap);
		prm_set(page, PRM_CAP_MODULE_EVENT, 1);
		prm_set(page, PRM_CAP_TEMPERATURE_EVENT, 1);
		prm_set(page, PRM_CAP_GENERAL_EVENT, 1);
	}
	if (type != PRM_CAP_PAGE_EVENTS || !model->events.event_cap)
		return;
	for (unsigned int event = 0; event < PRM_EVENT_TYPES; event++) {
		bool has_object = memchr(affiliated, (int)event, sizeof(affiliated)) != NULL;
		bool usual = has_object || memchr(unaffiliated, (int)event, sizeof(unaffiliated));
		enum model_offer offer = model->events.offers[event];

		prm_set((uint8_t *)page + (has_object ? PRM_EVENT_CAP_AFFILIATED_AT
						      : PRM_EVENT_CAP_UNAFFILIATED_AT),
			prm_event_field(event),
			offer == MODEL_OFFER_USUAL ? usual : offer == MODEL_OFFER_ON);
	}
}

static int
offer(struct model *model, const struct model_arguments *arguments)
{
	model->events.offers[arguments->values[0]] =
		arguments->values[1] ? MODEL_OFFER_ON : MODEL_OFFER_OFF;
	return 0;
}

enum {
	EVENT_TYPE,
	EVENT_SUBTYPE,
	EVENT_DATA,
	EVENT_COUNT,
};

/* Reads pairs of hex digits, with any spaces between the pairs, as the event's payload. */
static int
read_payload(const char *text, uint8_t *eqe, struct util_error *error)
{
	for (size_t used = 0; text != NULL && *text != '\0'; text += 2) {
		text += strspn(text, " ");
		if (!isxdigit((uint8_t)text[0]) || !isxdigit((uint8_t)text[1]) ||
		    used == PRM_EQE_DATA_BYTES)
			return util_fail(error, EINVAL,
					 "data is up to %d bytes, as pairs of hex digits",
					 PRM_EQE_DATA_BYTES);
		eqe[PRM_EQE_DATA_AT + used++] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
	}
	return 0;
}

static int
check_event(const struct model_arguments *arguments, struct util_error *error)
{
	uint8_t eqe[PRM_EQE_BYTES];

	return read_payload(arguments->text, eqe, error);
}

static int
raise_event(struct model *model, const struct model_arguments *arguments)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};
	int ret = read_payload(arguments->text, eqe, arguments->error);

	prm_set(eqe, PRM_EQE_TYPE, arguments->values[EVENT_TYPE]);
	prm_set(eqe, PRM_EQE_SUBTYPE, arguments->values[EVENT_SUBTYPE]);
	if (arguments->values[EVENT_TYPE] == PRM_EVENT_PORT_CHANGE && arguments->text == NULL)
		prm_set(eqe, PRM_EQE_PORT, 1);
	for (uint64_t i = 0; ret == 0 && i < arguments->values[EVENT_COUNT]; i++)
		model_raise(model, eqe);
	return ret;
}

static int
overflow(struct model *model, const struct model_arguments *arguments UTIL_UNUSED)
{
	model_notify(model, MODEL_EVENTS_LOST);
	return 0;
}

const struct model_choice model_event_types[] = {
	{"cq_error", PRM_EVENT_CQ_ERROR},
	{"queue_fatal", PRM_EVENT_QUEUE_FATAL},
	{"path_migration_failed", PRM_EVENT_PATH_MIGRATION_FAILED},
	{"internal_error", PRM_EVENT_INTERNAL_ERROR},
	{"port_change", PRM_EVENT_PORT_CHANGE},
	{"page_fault", PRM_EVENT_PAGE_FAULT},
	{"invalid_request", PRM_EVENT_INVALID_REQUEST},
	{"access_error", PRM_EVENT_ACCESS_ERROR},
	{"srq_fatal", PRM_EVENT_SRQ_FATAL},
	{"srq_limit", PRM_EVENT_SRQ_LIMIT},
	{"module", PRM_EVENT_PORT_MODULE},
	{"temperature", PRM_EVENT_TEMPERATURE},
	{"key_violation", PRM_EVENT_DCT_KEY_VIOLATION},
	{"general", PRM_EVENT_GENERAL},
	{"monitor_counter", PRM_EVENT_MONITOR_COUNTER},
	{"tracer", PRM_EVENT_TRACER},
	{NULL},
};

static const struct model_action actions[] = {
	{"offer",
	 offer,
	 1,
	 {{"type", MODEL_CHOICE, UINT8_MAX, 0, model_event_types},
	  {"offered", MODEL_FLAG, 0, true}}},
	{"event",
	 raise_event,
	 1,
	 {
		 [EVENT_TYPE] = {"type", MODEL_CHOICE, UINT8_MAX, 0, model_event_types},
		 [EVENT_SUBTYPE] = {"subtype", MODEL_NUMBER, UINT8_MAX},
		 [EVENT_DATA] = {"data", MODEL_TEXT},
		 [EVENT_COUNT] = {"count", MODEL_NUMBER, MODEL_MAX_AT_ONCE, 1},
	 },
	 check_event},
	{"events overflow", overflow},
	{NULL},
};

static const struct model_opcode opcodes[] = {
	{PRM_OP_CREATE_EQ, PRM_CREATE_BYTES, 0, create_eq},
	{PRM_OP_QUERY_EQ, 0, PRM_CREATE_BYTES, query_eq},
	{PRM_OP_DESTROY_EQ, 0, 0, model_handle_destroy, MODEL_EQ},
	{0},
};

static const struct model_switch switches[] = {
	{{"event_cap", MODEL_FLAG, 0, true}, MODEL_AT(events.event_cap)},
	{{NULL}},
};

static const struct model_tally tallies[] = {
	{"events", MODEL_AT(events.raised)},
	{"error_events", MODEL_AT(events.errors)},
	{"eq_overruns", MODEL_AT(events.overruns)},
	{NULL},
};

const struct model_part model_eq_part = {
	.opcodes = opcodes,
	.actions = actions,
	.switches = switches,
	.tallies = tallies,
	.capabilities = capabilities,
	.poll = sample_doorbells,
};
