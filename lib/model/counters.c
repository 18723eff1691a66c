/* SPDX-License-Identifier: BSD-3-Clause */

/* Q, vNIC, congestion and port counters. A 32-bit counter wraps, as the device's does. */

#include <errno.h>
#include <strings.h>

#include "state.h"

struct model_q_counter {
	struct model_object object;
	uint64_t values[PRM_MAX_COUNTERS];
};

struct counter_id {
	enum prm_counter_kind kind;
	unsigned int index;
};

/* The Q counters that an error CQE adds to, for the requester and the responder. */
static const struct {
	enum prm_syndrome syndrome;
	const char *names[2];
} by_syndrome[] = {
	{PRM_SYNDROME_LOCAL_LENGTH, {"req_local_length_error", "resp_local_length_error"}},
	{PRM_SYNDROME_LOCAL_QP_OP, {"local_operation_error", "resp_local_qp_error"}},
	{PRM_SYNDROME_LOCAL_PROTECTION, {"req_local_protection", "resp_local_protection"}},
	{PRM_SYNDROME_FLUSHED, {"req_cqe_flush_error", "resp_cqe_flush_error"}},
	{PRM_SYNDROME_MW_BIND, {"req_mw_binding"}},
	{PRM_SYNDROME_BAD_RESPONSE, {"req_bad_response"}},
	{PRM_SYNDROME_REMOTE_INVALID_REQUEST,
	 {"req_remote_invalid_request", "resp_remote_invalid_request"}},
	{PRM_SYNDROME_REMOTE_ACCESS, {"req_remote_access_errors", "resp_remote_access_errors"}},
	{PRM_SYNDROME_REMOTE_OP, {"req_remote_operation_errors"}},
	{PRM_SYNDROME_RETRY_EXCEEDED, {"req_transport_retries_exceeded"}},
	{PRM_SYNDROME_RNR_RETRY_EXCEEDED, {"req_rnr_retries_exceeded"}},
};

static bool
find_counter(const char *name, struct counter_id *id)
{
	for (id->kind = 0; id->kind < PRM_COUNTER_KINDS; id->kind++) {
		const struct prm_counter_table *table = &prm_counter_tables[id->kind];

		for (id->index = 0; id->index < table->count; id->index++)
			if (strcasecmp(table->counters[id->index].name, name) == 0)
				return true;
	}
	return false;
}

void
model_count(struct model *model, const char *name, uint8_t set, uint64_t amount)
{
	struct model_q_counter *own = model_object_find(model, MODEL_Q_COUNTER, set);
	struct counter_id id;

	if (!find_counter(name, &id))
		model_log(model, "there is no counter %s", name);
	else if (id.kind != PRM_COUNTERS_Q)
		model->counters.values[id.kind][id.index] += amount;
	else if (own != NULL)
		own->values[id.index] += amount;
}

void
model_count_error_cqe(struct model *model, const struct model_error_cqe *error)
{
	model_count(model, error->responder ? "resp_cqe_error" : "req_cqe_error",
		    error->counter_set, 1);
	for (size_t i = 0; i < UTIL_DIM(by_syndrome); i++) {
		const char *name = by_syndrome[i].names[error->responder];

		if (by_syndrome[i].syndrome == error->syndrome && name != NULL)
			model_count(model, name, error->counter_set, 1);
	}
}

/* Writes the counters of @kind in @group, each with its value in @own added, if that is given. */
static void
report(struct model *model, void *out, enum prm_counter_kind kind, unsigned int group,
       uint64_t *own, bool clear)
{
	const struct prm_counter_table *table = &prm_counter_tables[kind];
	uint64_t *values = model->counters.values[kind];

	for (unsigned int i = 0; i < table->count; i++) {
		if (table->counters[i].group != group)
			continue;
		prm_counter_set(out, &table->counters[i], values[i] + (own != NULL ? own[i] : 0));
		if (clear && own != NULL)
			own[i] = -values[i];
		else if (clear)
			values[i] = 0;
	}
	model->counters.clears += clear;
}

static int
alloc_set(struct model *model, struct model_request *request)
{
	model_object_create(model, request, MODEL_Q_COUNTER, sizeof(struct model_q_counter));
	return request->status;
}

static int
query_set(struct model *model, struct model_request *request)
{
	struct model_q_counter *set =
		model_object_find(model, MODEL_Q_COUNTER, prm_get(request->in, PRM_QUERY_Q_SET));

	if (set == NULL || (request->uid != 0 && request->uid != set->object.uid))
		return model_refuse(request, PRM_STATUS_BAD_RESOURCE, "no such counter set");
	report(model, request->out, PRM_COUNTERS_Q, 0, set->values,
	       prm_get(request->in, PRM_QUERY_Q_CLEAR));
	return 0;
}

static int
query_function(struct model *model, struct model_request *request)
{
	if (!model->counters.offered[request->kind])
		return model_refuse(request, PRM_STATUS_BAD_OPCODE,
				    "these counters are not offered");
	report(model, request->out, request->kind, 0, NULL,
	       request->kind == PRM_COUNTERS_CONGESTION &&
		       prm_get(request->in, PRM_QUERY_CONGESTION_CLEAR));
	return 0;
}

static int
access_ppcnt(struct model *model, struct model_request *request, void *data,
	     size_t size UTIL_UNUSED, bool write UTIL_UNUSED)
{
	/* Linux names no port when it reads the counters for RDMA. */
	if (prm_get(data, PRM_PPCNT_PORT) > 1)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "no such port");
	memset((uint8_t *)data + PRM_PPCNT_DATA_AT, 0, PRM_PPCNT_BYTES - PRM_PPCNT_DATA_AT);
	report(model, data, PRM_COUNTERS_PPCNT, prm_get(data, PRM_PPCNT_GROUP), NULL,
	       prm_get(data, PRM_PPCNT_CLEAR));
	return 0;
}

static void
open_gates(const struct model *model, enum prm_counter_kind kind, void *page)
{
	const struct prm_counter_table *table = &prm_counter_tables[kind];

	for (unsigned int i = 0; i < table->count; i++)
		if (table->counters[i].gate != PRM_NO_FIELD)
			prm_set(page, table->counters[i].gate, model->counters.offered[kind]);
}

static int
access_pcam(struct model *model, struct model_request *request, void *data, size_t size UTIL_UNUSED,
	    bool write)
{
	if (write)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the register is read-only");
	memset((uint8_t *)data + PRM_CAM_REGISTERS_AT, 0, PRM_PCAM_BYTES - PRM_CAM_REGISTERS_AT);
	prm_set(data, prm_cam_field(PRM_REG_PPCNT), 1);
	open_gates(model, PRM_COUNTERS_PPCNT, data);
	return 0;
}

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	if (type != PRM_CAP_PAGE_GENERAL)
		return;
	prm_set(page, PRM_CAP_MAX_Q_COUNTERS, UINT8_MAX);
	prm_set(page, PRM_CAP_PCAM, 1);
	open_gates(model, PRM_COUNTERS_Q, page);
	open_gates(model, PRM_COUNTERS_VNIC, page);
	open_gates(model, PRM_COUNTERS_CONGESTION, page);
}

enum {
	NAME,
	VALUE,
	SET,
};

static int
check_name(const struct model_arguments *arguments, struct util_error *error)
{
	struct counter_id id;

	if (!find_counter(arguments->text, &id))
		return util_fail(error, EINVAL, "there is no counter '%s'", arguments->text);
	if (arguments->given[SET] && id.kind != PRM_COUNTERS_Q)
		return util_fail(error, EINVAL, "only Q counters come in sets");
	return 0;
}

static int
change(struct model *model, const struct model_arguments *arguments, bool add,
       struct util_error *error)
{
	struct model_q_counter *set =
		model_object_find(model, MODEL_Q_COUNTER, arguments->values[SET]);
	uint64_t value = arguments->values[VALUE], *common;
	struct counter_id id;

	if (!find_counter(arguments->text, &id) || (arguments->given[SET] && set == NULL))
		return util_fail(error, ENOENT, "there is no such counter set");
	common = &model->counters.values[id.kind][id.index];
	if (set != NULL) {
		set->values[id.index] = add ? set->values[id.index] + value : value - *common;
		return 0;
	}
	*common = add ? *common + value : value;
	if (!add && id.kind == PRM_COUNTERS_Q)
		for (set = model_object_first(model, MODEL_Q_COUNTER); set != NULL;
		     set = model_object_next(set))
			set->values[id.index] = 0;
	return 0;
}

static int
set_counter(struct model *model, const struct model_arguments *arguments, struct util_error *error)
{
	return change(model, arguments, false, error);
}

static int
add_counter(struct model *model, const struct model_arguments *arguments, struct util_error *error)
{
	return change(model, arguments, true, error);
}

static void
reset(struct model *model)
{
	memset(model->counters.values, 0, sizeof(model->counters.values));
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_ALLOC_Q_COUNTER, 0, 0, alloc_set},
	{PRM_OP_DEALLOC_Q_COUNTER, 0, 0, model_handle_destroy, MODEL_Q_COUNTER},
	{PRM_OP_QUERY_Q_COUNTER, PRM_QUERY_Q_IN_BYTES, PRM_QUERY_Q_OUT_BYTES, query_set},
	{PRM_OP_QUERY_VNIC_ENV, 0, PRM_QUERY_VNIC_OUT_BYTES, query_function, PRM_COUNTERS_VNIC},
	{PRM_OP_QUERY_CONG_STATISTICS, 0, PRM_QUERY_CONGESTION_OUT_BYTES, query_function,
	 PRM_COUNTERS_CONGESTION},
	{0},
};

static const struct model_register registers[] = {
	{PRM_REG_PPCNT, PRM_PPCNT_BYTES, access_ppcnt},
	{PRM_REG_PCAM, PRM_PCAM_BYTES, access_pcam},
	{0},
};

#define PARAMETERS \
	{ \
		[NAME] = {"name", MODEL_TEXT}, [VALUE] = {"value", MODEL_NUMBER, UINT64_MAX}, \
		[SET] = {"set", MODEL_NUMBER, UINT8_MAX}, \
	}

static const struct model_action actions[] = {
	{"counter set", set_counter, 2, PARAMETERS, check_name},
	{"counter add", add_counter, 2, PARAMETERS, check_name},
	{NULL},
};

#define OFFERED(name, kind) \
	{ \
		{name, MODEL_FLAG, 0, true}, MODEL_AT(counters.offered[kind]) \
	}

static const struct model_switch switches[] = {
	OFFERED("extended_q_counters", PRM_COUNTERS_Q),
	OFFERED("vnic_counters", PRM_COUNTERS_VNIC),
	OFFERED("congestion_counters", PRM_COUNTERS_CONGESTION),
	OFFERED("extended_port_counters", PRM_COUNTERS_PPCNT),
	{{NULL}},
};

static const struct model_tally tallies[] = {
	{"counter_clears", MODEL_AT(counters.clears)},
	{NULL},
};

const struct model_part model_counters_part = {
	.opcodes = opcodes,
	.registers = registers,
	.actions = actions,
	.switches = switches,
	.tallies = tallies,
	.capabilities = capabilities,
	.reset = reset,
};
