/* SPDX-License-Identifier: BSD-3-Clause */

/* The tracer's registers, and who owns them. */

#include "state.h"

#define LOG_MAX_PAGES 12

static const struct model_choice holders[] = {
	{"none", MODEL_HOLDER_NONE},
	{"kernel", MODEL_HOLDER_KERNEL},
	{"sibling", MODEL_HOLDER_SIBLING},
	{"tool", MODEL_HOLDER_TOOL},
	{NULL},
};

const char *
model_tracer_holder(const struct model *model)
{
	for (const struct model_choice *choice = holders; choice->name != NULL; choice++)
		if (choice->value == model->tracer.holder)
			return choice->name;
	return model->tracer.uid == 0 ? "driver" : "user";
}

static bool
holds(const struct model_tracer *tracer, uint16_t uid)
{
	return tracer->holder == MODEL_HOLDER_CLIENT && tracer->uid == uid;
}

static bool
held_on_this_function(const struct model_tracer *tracer)
{
	return tracer->holder == MODEL_HOLDER_CLIENT || tracer->holder == MODEL_HOLDER_KERNEL;
}

/* Firmware that tracks the owner per function takes every context there for the owner. */
static bool
counts_as_owner(const struct model_tracer *tracer, uint16_t uid)
{
	return holds(tracer, uid) || (tracer->per_function && held_on_this_function(tracer));
}

static void
hand_over(struct model *model, enum model_holder holder, uint16_t uid, bool announce)
{
	struct model_tracer *tracer = &model->tracer;

	tracer->holder = holder;
	tracer->uid = uid;
	tracer->owned = holder == MODEL_HOLDER_CLIENT;
	tracer->tracing = false;
	tracer->configured = false;
	tracer->armed = false;
	if (announce)
		model_raise_subtype(model, PRM_EVENT_TRACER, PRM_TRACER_OWNERSHIP);
}

static void
request_ownership(struct model *model, uint16_t uid)
{
	struct model_tracer *tracer = &model->tracer;

	tracer->owner_requests++;
	if (tracer->holder == MODEL_HOLDER_NONE)
		hand_over(model, MODEL_HOLDER_CLIENT, uid, false);
	else if (tracer->takeover && !counts_as_owner(tracer, uid) && uid != 0 &&
		 held_on_this_function(tracer) && tracer->uid == 0)
		hand_over(model, MODEL_HOLDER_CLIENT, uid, true);
}

static void
release_ownership(struct model *model, uint16_t uid)
{
	if (!counts_as_owner(&model->tracer, uid))
		return;
	model->tracer.foreign_writes += !holds(&model->tracer, uid);
	hand_over(model, MODEL_HOLDER_NONE, 0, true);
}

void
model_tracer_context_destroyed(struct model *model, uint16_t uid)
{
	if (model->tracer.release_on_exit && holds(&model->tracer, uid))
		hand_over(model, MODEL_HOLDER_NONE, 0, true);
}

void
model_tracer_key_destroyed(struct model *model, uint32_t key)
{
	model->tracer.live_keys_destroyed += model->tracer.tracing && model->tracer.key == key;
}

static int
check_present(const struct model *model, struct model_request *request)
{
	if (model->tracer.present)
		return 0;
	return model_refuse(request, PRM_STATUS_BAD_PARAM, "there is no tracer");
}

static int
check_writer(struct model *model, struct model_request *request)
{
	model->tracer.foreign_writes += !holds(&model->tracer, request->uid);
	if (counts_as_owner(&model->tracer, request->uid))
		return 0;
	return model_refuse(request, PRM_STATUS_BAD_SYSTEM_STATE, "only the tracer's owner may");
}

static int
access_cap(struct model *model, struct model_access *access)
{
	const struct model_tracer *tracer = &model->tracer;

	if (check_present(model, access->request) != 0)
		return access->request->status;
	if (access->write && prm_get(access->data, PRM_MTRC_CAP_OWNER))
		request_ownership(model, access->request->uid);
	else if (access->write)
		release_ownership(model, access->request->uid);
	memset(access->data, 0, access->size);
	prm_set(access->data, PRM_MTRC_CAP_OWNER, counts_as_owner(tracer, access->request->uid));
	prm_set(access->data, PRM_MTRC_CAP_TO_MEMORY, tracer->to_memory);
	prm_set(access->data, PRM_MTRC_CAP_VERSION, tracer->version);
	prm_set(access->data, PRM_MTRC_CAP_NUM_SECTIONS, MODEL_STRING_SECTIONS);
	prm_set(access->data, PRM_MTRC_CAP_FIRST_STRING_EVENT, MODEL_FIRST_STRING_EVENT);
	prm_set(access->data, PRM_MTRC_CAP_NUM_STRING_EVENTS, MODEL_STRING_EVENTS);
	prm_set(access->data, PRM_MTRC_CAP_LOG_MAX_PAGES, tracer->log_max_pages);
	for (size_t i = 0; i < MODEL_STRING_SECTIONS; i++) {
		void *slot = (uint8_t *)access->data + PRM_MTRC_CAP_SECTIONS_AT +
			     i * PRM_MTRC_SECTION_BYTES;
		struct model_section section = model_strings_section(model, i);

		prm_set(slot, PRM_MTRC_SECTION_BASE, section.base);
		prm_set(slot, PRM_MTRC_SECTION_SIZE, section.size);
	}
	return 0;
}

static int
configure(struct model *model, struct model_request *request, const void *data)
{
	struct model_tracer *tracer = &model->tracer;
	uint32_t log_pages = prm_get(data, PRM_MTRC_CONF_LOG_PAGES);
	uint32_t key = prm_get(data, PRM_MTRC_CONF_MKEY);
	const struct model_area *buffer = model_key_area(model, key, request->uid);

	if (check_writer(model, request) != 0)
		return request->status;
	if (prm_get(data, PRM_MTRC_CONF_MODE) != PRM_MTRC_MODE_MEMORY || !tracer->to_memory)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "unsupported trace mode");
	if (log_pages > tracer->log_max_pages)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the trace buffer is too large");
	if (buffer == NULL || buffer->size < (uint64_t)MODEL_PAGE_SIZE << log_pages)
		return model_refuse(request, PRM_STATUS_BAD_PARAM,
				    "the key does not let the device write the whole trace buffer");
	tracer->configured = true;
	tracer->key = key;
	tracer->log_pages = log_pages;
	tracer->position = 0;
	return 0;
}

static int
access_conf(struct model *model, struct model_access *access)
{
	const struct model_tracer *tracer = &model->tracer;

	if (check_present(model, access->request) != 0 ||
	    (access->write && configure(model, access->request, access->data) != 0))
		return access->request->status;
	memset(access->data, 0, access->size);
	if (tracer->configured) {
		prm_set(access->data, PRM_MTRC_CONF_MODE, PRM_MTRC_MODE_MEMORY);
		prm_set(access->data, PRM_MTRC_CONF_LOG_PAGES, tracer->log_pages);
		prm_set(access->data, PRM_MTRC_CONF_MKEY, tracer->key);
	}
	return 0;
}

static int
control(struct model *model, struct model_request *request, const void *data)
{
	struct model_tracer *tracer = &model->tracer;
	bool on = prm_get(data, PRM_MTRC_CTRL_STATUS) != 0;

	if (check_writer(model, request) != 0)
		return request->status;
	if (prm_get(data, PRM_MTRC_CTRL_SELECT_STATUS)) {
		if (on && !tracer->configured)
			return model_refuse(request, PRM_STATUS_BAD_SYSTEM_STATE,
					    "the tracer has no buffer");
		if (on && !tracer->tracing) {
			tracer->starts++;
			model_output_start(model);
		}
		tracer->tracing = on;
	}
	tracer->armed |= prm_get(data, PRM_MTRC_CTRL_ARM);
	model_output_announce(model);
	return 0;
}

static int
access_ctrl(struct model *model, struct model_access *access)
{
	uint64_t ticks = model_trace_ticks(model);

	if (check_present(model, access->request) != 0 ||
	    (access->write && control(model, access->request, access->data) != 0))
		return access->request->status;
	memset(access->data, 0, access->size);
	prm_set(access->data, PRM_MTRC_CTRL_STATUS, model->tracer.tracing);
	prm_set(access->data, PRM_MTRC_CTRL_ARM, model->tracer.armed);
	prm_set(access->data, PRM_MTRC_CTRL_TIME_HIGH, ticks >> 32);
	prm_set(access->data, PRM_MTRC_CTRL_TIME_LOW, (uint32_t)ticks);
	return 0;
}

static int
access_mtim(struct model *model, struct model_access *access)
{
	struct model_tracer *tracer = &model->tracer;

	if (!tracer->has_mtim)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM, "there is no MTIM");
	if (access->write && prm_get(access->data, PRM_MTIM_LEVEL) > PRM_TRACE_ERROR)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM, "no such trace level");
	if (access->write) {
		tracer->mtim_level = prm_get(access->data, PRM_MTIM_LEVEL);
		tracer->mtim_mask = prm_get(access->data, PRM_MTIM_MASK);
		tracer->mtim_writes++;
	}
	prm_set(access->data, PRM_MTIM_LEVEL, tracer->mtim_level);
	prm_set(access->data, PRM_MTIM_MASK, tracer->mtim_mask);
	return 0;
}

static int
access_core_dump(struct model *model, struct model_access *access)
{
	if (!model->tracer.has_core_dump || !access->write ||
	    prm_get(access->data, PRM_CORE_DUMP_TYPE) != PRM_CORE_DUMP_GENERAL)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM, "no such dump");
	model->tracer.core_dumps++;
	model_output_core_dump(model);
	return 0;
}

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	if (type == PRM_CAP_PAGE_GENERAL)
		prm_set(page, PRM_CAP_DEBUG, 1);
	if (type == PRM_CAP_PAGE_DEBUG)
		prm_set(page, PRM_DEBUG_CAP_CORE_DUMP, model->tracer.has_core_dump);
}

static int
set_owner(struct model *model, const struct model_arguments *arguments)
{
	hand_over(model, arguments->values[0], 0, arguments->values[1]);
	return 0;
}

static void
reset(struct model *model)
{
	if (model->tracer.holder == MODEL_HOLDER_CLIENT)
		hand_over(model, MODEL_HOLDER_NONE, 0, false);
	model->tracer.mtim_level = PRM_TRACE_WARNING;
	model->tracer.mtim_mask = 0;
}

static const struct model_register registers[] = {
	{PRM_REG_MTRC_CAP, PRM_MTRC_CAP_BYTES, access_cap},
	{PRM_REG_MTRC_CONF, PRM_MTRC_CONF_BYTES, access_conf},
	{PRM_REG_MTRC_CTRL, PRM_MTRC_CTRL_BYTES, access_ctrl},
	{PRM_REG_MTIM, PRM_MTIM_BYTES, access_mtim},
	{PRM_REG_CORE_DUMP, PRM_CORE_DUMP_BYTES, access_core_dump},
	{0},
};

static const struct model_action actions[] = {
	{"owner",
	 set_owner,
	 1,
	 {{"holder", MODEL_CHOICE, 0, 0, holders}, {"event", MODEL_FLAG, 0, true}}},
	{NULL},
};

static const struct model_choice scopes[] = {{"uid", false}, {"function", true}, {NULL}};

static const struct model_switch switches[] = {
	{{"tracer", MODEL_FLAG, 0, true}, MODEL_AT(tracer.present)},
	{{"trace_to_memory", MODEL_FLAG, 0, true}, MODEL_AT(tracer.to_memory)},
	{{"trc_ver", MODEL_NUMBER, 3, 1}, MODEL_AT(tracer.version)},
	{{"log_max_trace_pages", MODEL_NUMBER, 20, LOG_MAX_PAGES}, MODEL_AT(tracer.log_max_pages)},
	{{"ownership", MODEL_CHOICE, 0, false, scopes}, MODEL_AT(tracer.per_function)},
	{{"takeover", MODEL_FLAG}, MODEL_AT(tracer.takeover)},
	{{"release_on_exit", MODEL_FLAG, 0, true}, MODEL_AT(tracer.release_on_exit)},
	{{"mtim", MODEL_FLAG, 0, true}, MODEL_AT(tracer.has_mtim)},
	{{"core_dump", MODEL_FLAG, 0, true}, MODEL_AT(tracer.has_core_dump)},
	{{NULL}},
};

static const struct model_tally tallies[] = {
	{"tracing", MODEL_AT(tracer.tracing)},
	{"trace_starts", MODEL_AT(tracer.starts)},
	{"owned", MODEL_AT(tracer.owned)},
	{"owner_requests", MODEL_AT(tracer.owner_requests)},
	{"foreign_writes", MODEL_AT(tracer.foreign_writes)},
	{"live_keys_destroyed", MODEL_AT(tracer.live_keys_destroyed)},
	{"core_dumps", MODEL_AT(tracer.core_dumps)},
	{"mtim_level", MODEL_AT(tracer.mtim_level)},
	{"mtim_mask", MODEL_AT(tracer.mtim_mask)},
	{"mtim_writes", MODEL_AT(tracer.mtim_writes)},
	{NULL},
};

const struct model_part model_tracer_part = {
	.registers = registers,
	.actions = actions,
	.switches = switches,
	.tallies = tallies,
	.capabilities = capabilities,
	.reset = reset,
};
