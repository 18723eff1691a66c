/* SPDX-License-Identifier: BSD-3-Clause */

/* Every counter, by the name that Linux gives it. A 32-bit counter wraps, as the device's does. */

#include <ctype.h>
#include <errno.h>

#include "state.h"

struct model_q_counter {
	struct model_object object;
	uint64_t values[PRM_MAX_COUNTERS];
};

struct counter_id {
	unsigned int kind;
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

static const struct prm_counter_table *
table_of(unsigned int kind)
{
	switch (kind) {
	case PRM_COUNTERS_PPCNT:
		return &prm_port_counters;
	case MODEL_COUNTERS_PCIE:
		return &prm_pcie_counters;
	case MODEL_COUNTERS_VPORT:
		return &prm_vport_counters;
	default:
		return kind < PRM_COUNTER_KINDS ? &prm_counter_tables[kind]
						: &prm_priority_counters;
	}
}

static bool
is_named(const struct counter_id *id, const char *name)
{
	const char *own = table_of(id->kind)->counters[id->index].name;
	const int digit = '0' + (int)id->kind - MODEL_COUNTERS_PRIORITY;

	for (; *own != '\0'; own++, name++)
		if (tolower((uint8_t)*name) != (*own == 'N' ? digit : *own))
			return false;
	return *name == '\0';
}

static bool
find_counter(const char *name, struct counter_id *id)
{
	for (id->kind = 0; id->kind < MODEL_COUNTER_SETS; id->kind++)
		for (id->index = 0; id->index < table_of(id->kind)->count; id->index++)
			if (is_named(id, name))
				return true;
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
model_count_wire(struct model *model, bool sent, uint64_t packets, uint64_t bytes)
{
	if (packets == 0)
		return;
	model_count(model, sent ? "tx_packets_phy" : "rx_packets_phy", 0, packets);
	model_count(model, sent ? "tx_prio0_packets" : "rx_prio0_packets", 0, packets);
	bytes += packets * ETH_FCS_LEN;
	model_count(model, sent ? "tx_bytes_phy" : "rx_bytes_phy", 0, bytes);
	model_count(model, sent ? "tx_prio0_bytes" : "rx_prio0_bytes", 0, bytes);
}

void
model_count_vport(struct model *model, bool sent, enum eth_cast cast, uint64_t packets,
		  uint64_t bytes)
{
	/* The table has four rows for each kind of address. */
	uint64_t *values = &model->counters.values[MODEL_COUNTERS_VPORT][cast * 4 + sent * 2];

	values[0] += packets;
	values[1] += bytes;
}

/* Both ends are measured from time 0, so that no fraction is lost between two calls. */
uint64_t
model_accrued(const struct model *model, uint64_t rate)
{
	return (unsigned __int128)rate * model->counters.grown_to / NS_PER_SEC -
	       (unsigned __int128)rate * model->counters.grown_from / NS_PER_SEC;
}

void
model_grow(struct model *model, const char *name, uint64_t rate)
{
	struct counter_id id;

	if (rate != 0 && find_counter(name, &id))
		model->counters.values[id.kind][id.index] += model_accrued(model, rate);
}

void
model_counters_catch_up(struct model *model)
{
	struct model_counters *counters = &model->counters;

	counters->grown_from = counters->grown_to;
	counters->grown_to = util_clock_ns(CLOCK_MONOTONIC);
	for (const struct model_part *const *part = model_parts; *part != NULL; part++)
		if ((*part)->grow != NULL)
			(*part)->grow(model);
}

static void
grow(struct model *model)
{
	struct model_counters *counters = &model->counters;

	for (unsigned int kind = 0; kind < MODEL_COUNTER_SETS; kind++)
		for (unsigned int i = 0; i < PRM_MAX_COUNTERS; i++)
			if (counters->rates[kind][i] != 0)
				counters->values[kind][i] +=
					model_accrued(model, counters->rates[kind][i]);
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
report(struct model *model, void *out, unsigned int kind, unsigned int group, uint64_t *own,
       bool clear)
{
	const struct prm_counter_table *table = table_of(kind);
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
	model->counters.clears += prm_get(request->in, PRM_QUERY_Q_CLEAR);
	report(model, request->out, PRM_COUNTERS_Q, 0, set->values,
	       prm_get(request->in, PRM_QUERY_Q_CLEAR));
	return 0;
}

static int
query_function(struct model *model, struct model_request *request)
{
	bool clear = request->kind == PRM_COUNTERS_CONGESTION &&
		     prm_get(request->in, PRM_QUERY_CONGESTION_CLEAR);

	if (request->kind < PRM_COUNTER_KINDS && !model->counters.offered[request->kind])
		return model_refuse(request, PRM_STATUS_BAD_OPCODE,
				    "these counters are not offered");
	model->counters.clears += clear;
	report(model, request->out, request->kind, 0, NULL, clear);
	return 0;
}

static int
access_ppcnt(struct model *model, struct model_access *access)
{
	struct model_counters *counters = &model->counters;
	uint64_t now_ms = counters->grown_to / NS_PER_MS;
	void *data = access->data;
	unsigned int group = prm_get(data, PRM_PPCNT_GROUP);
	unsigned int priority = prm_get(data, PRM_PPCNT_PRIORITY);
	bool clear = prm_get(data, PRM_PPCNT_CLEAR);

	/* Linux names no port when it reads the counters for RDMA. */
	if (prm_get(data, PRM_PPCNT_PORT) > PRM_LOCAL_PORT || priority >= PRM_PRIORITIES)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM,
				    "no such port or priority");
	memset((uint8_t *)data + PRM_PPCNT_DATA_AT, 0, PRM_PPCNT_BYTES - PRM_PPCNT_DATA_AT);
	counters->clears += clear;
	report(model, data, MODEL_COUNTERS_PRIORITY + priority, group, NULL, clear);
	if (priority == 0)
		report(model, data, PRM_COUNTERS_PPCNT, group, NULL, clear);
	if (group == PRM_PPCNT_PHY || group == PRM_PPCNT_PHY_STATISTICS) {
		prm_set64(data, PRM_PPCNT_MS_SINCE_CLEAR_64, now_ms - counters->cleared_ms);
		counters->cleared_ms = clear ? now_ms : counters->cleared_ms;
	}
	return 0;
}

static int
access_mpcnt(struct model *model, struct model_access *access)
{
	report(model, access->data, MODEL_COUNTERS_PCIE, prm_get(access->data, PRM_MPCNT_GROUP),
	       NULL, false);
	return 0;
}

static void
open_gates(unsigned int kind, void *page, bool open)
{
	const struct prm_counter_table *table = table_of(kind);

	for (unsigned int i = 0; i < table->count; i++)
		if (table->counters[i].gate != PRM_NO_FIELD)
			prm_set(page, table->counters[i].gate, open);
}

void
model_counter_gates(const struct model *model, enum prm_register id, void *data)
{
	open_gates(id == PRM_REG_PCAM ? PRM_COUNTERS_PPCNT : MODEL_COUNTERS_PCIE, data,
		   model->counters.offered[PRM_COUNTERS_PPCNT]);
}

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	const uint64_t *offered = model->counters.offered;

	if (type == PRM_CAP_PAGE_DEBUG)
		prm_set(page, PRM_DEBUG_CAP_STALL_DETECT, offered[PRM_COUNTERS_PPCNT]);
	if (type != PRM_CAP_PAGE_GENERAL)
		return;
	prm_set(page, PRM_CAP_MAX_Q_COUNTERS, UINT8_MAX);
	prm_set(page, PRM_CAP_BUFFER_COUNTERS, offered[PRM_COUNTERS_PPCNT]);
	for (unsigned int kind = 0; kind < PRM_COUNTERS_PPCNT; kind++)
		open_gates(kind, page, offered[kind]);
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
change(struct model *model, const struct model_arguments *arguments, bool add)
{
	struct model_q_counter *set =
		model_object_find(model, MODEL_Q_COUNTER, arguments->values[SET]);
	uint64_t value = arguments->values[VALUE], *common;
	struct counter_id id;

	if (!find_counter(arguments->text, &id) || (arguments->given[SET] && set == NULL))
		return util_fail(arguments->error, ENOENT, "there is no such counter set");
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
set_counter(struct model *model, const struct model_arguments *arguments)
{
	return change(model, arguments, false);
}

static int
add_counter(struct model *model, const struct model_arguments *arguments)
{
	return change(model, arguments, true);
}

static int
set_rate(struct model *model, const struct model_arguments *arguments)
{
	struct counter_id id;

	if (find_counter(arguments->text, &id))
		model->counters.rates[id.kind][id.index] = arguments->values[VALUE];
	return 0;
}

static void
reset(struct model *model)
{
	struct model_counters *counters = &model->counters;
	uint64_t uptime_ms = counters->grown_to == 0 ? MODEL_UPTIME_MS : 0;

	memset(counters->values, 0, sizeof(counters->values));
	counters->grown_to = util_clock_ns(CLOCK_MONOTONIC);
	counters->cleared_ms = counters->grown_to / NS_PER_MS - uptime_ms;
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_ALLOC_Q_COUNTER, 0, 0, alloc_set},
	{PRM_OP_DEALLOC_Q_COUNTER, 0, 0, model_handle_destroy, MODEL_Q_COUNTER},
	{PRM_OP_QUERY_Q_COUNTER, PRM_QUERY_Q_IN_BYTES, PRM_QUERY_Q_OUT_BYTES, query_set},
	{PRM_OP_QUERY_VNIC_ENV, 0, PRM_QUERY_VNIC_OUT_BYTES, query_function, PRM_COUNTERS_VNIC},
	{PRM_OP_QUERY_CONG_STATISTICS, 0, PRM_QUERY_CONGESTION_OUT_BYTES, query_function,
	 PRM_COUNTERS_CONGESTION},
	{PRM_OP_QUERY_VPORT_COUNTER, 0, PRM_VPORT_COUNTER_OUT_BYTES, query_function,
	 MODEL_COUNTERS_VPORT},
	{0},
};

static const struct model_register registers[] = {
	{PRM_REG_PPCNT, PRM_PPCNT_BYTES, access_ppcnt},
	{PRM_REG_MPCNT, PRM_MPCNT_BYTES, access_mpcnt, MODEL_READ_ONLY},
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
	{"counter rate", set_rate, 2, {{"name", MODEL_TEXT}, MODEL_RATE("rate")}, check_name},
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
	.grow = grow,
};
