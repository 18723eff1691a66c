/* SPDX-License-Identifier: BSD-3-Clause */

/* The counters that firmware commands return. */

#include <errno.h>

#include "devx_private.h"

#define BIT(index) (UINT64_C(1) << (index))

/* The counters of @kind that the capability page @gates says exist. */
static uint64_t
existing(enum prm_counter_kind kind, const void *gates)
{
	const struct prm_counter_table *table = &prm_counter_tables[kind];
	uint64_t mask = 0;

	for (unsigned int i = 0; i < table->count; i++)
		if (table->counters[i].gate == PRM_NO_FIELD ||
		    prm_get(gates, table->counters[i].gate))
			mask |= BIT(i);
	return mask;
}

static void
take(struct devx_counters *counters, enum prm_counter_kind kind, uint64_t mask, const void *out)
{
	const struct prm_counter_table *table = &prm_counter_tables[kind];

	for (unsigned int i = 0; i < table->count; i++)
		if (mask & BIT(i))
			counters->values[i] = prm_counter_get(out, &table->counters[i]);
	counters->present |= mask;
}

int
devx_q_counters_alloc(struct devx *devx, struct devx_object *set, struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0};

	*set = (struct devx_object){0};
	if (devx_cap(devx, PRM_CAP_MAX_Q_COUNTERS) == 0)
		return util_fail(error, EOPNOTSUPP, "the device has no Q counters");
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_ALLOC_Q_COUNTER);
	return devx_object_create(devx, set, in, sizeof(in), error);
}

int
devx_q_counters_query(struct devx *devx, const struct devx_object *set,
		      struct devx_counters *counters, struct util_error *error)
{
	uint8_t in[PRM_QUERY_Q_IN_BYTES] = {0}, out[PRM_QUERY_Q_OUT_BYTES];
	int ret;

	*counters = (struct devx_counters){0};
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_QUERY_Q_COUNTER);
	prm_set(in, PRM_QUERY_Q_SET, set->number);
	ret = devx_object_query(devx, set, in, sizeof(in), out, sizeof(out), error);
	if (ret == 0)
		take(counters, PRM_COUNTERS_Q, existing(PRM_COUNTERS_Q, devx->caps), out);
	return ret;
}

static int
query_function(struct devx *devx, enum prm_counter_kind kind, enum prm_opcode opcode, void *out,
	       size_t out_size, struct devx_counters *counters, struct util_error *error)
{
	uint64_t mask = existing(kind, devx->caps);
	uint8_t in[PRM_CMD_BYTES] = {0};
	int ret;

	*counters = (struct devx_counters){0};
	if (mask == 0)
		return util_fail(error, EOPNOTSUPP, "the device has none of the counters of %s",
				 prm_opcode_name(opcode));
	prm_set(in, PRM_CMD_OPCODE, opcode);
	ret = devx_command(devx, in, sizeof(in), out, out_size, error);
	if (ret == 0)
		take(counters, kind, mask, out);
	return ret;
}

int
devx_vnic_query(struct devx *devx, struct devx_counters *counters, struct util_error *error)
{
	uint8_t out[PRM_QUERY_VNIC_OUT_BYTES];

	return query_function(devx, PRM_COUNTERS_VNIC, PRM_OP_QUERY_VNIC_ENV, out, sizeof(out),
			      counters, error);
}

int
devx_congestion_query(struct devx *devx, struct devx_counters *counters, struct util_error *error)
{
	uint8_t out[PRM_QUERY_CONGESTION_OUT_BYTES];

	return query_function(devx, PRM_COUNTERS_CONGESTION, PRM_OP_QUERY_CONG_STATISTICS, out,
			      sizeof(out), counters, error);
}
