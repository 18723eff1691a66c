/* SPDX-License-Identifier: BSD-3-Clause */

/* The counters that DevX reads: vNIC, congestion and our own queues' Q counters. */

#include <errno.h>

#include "source.h"

#define MAX_RETRY_NS (8 * NS_PER_SEC) /* each of these has been answered before */

struct group {
	enum prm_counter_kind kind;
	const char *prefix;
	const char *scope;
	int (*query)(struct devx *devx, struct devx_counters *counters, struct util_error *error);
};

/* In the order in which they get a place among the xstats. */
static const struct group groups[] = {
	{PRM_COUNTERS_VNIC, "vnic_", "this PCI function, for all processes", devx_vnic_query},
	{PRM_COUNTERS_CONGESTION, "cong_", "all RoCE traffic on this port", devx_congestion_query},
	{PRM_COUNTERS_Q, "queue_", "only the queues that this nicdiag device created", NULL},
};

struct group_state {
	int indexes[PRM_MAX_COUNTERS];
	uint64_t due;
	uint64_t backoff_ns;
	struct util_error problem;
};

struct device_counters {
	struct source source;
	struct devx_object q_set;
	unsigned int generation; /* of the device at the last open */
	_Atomic int out_of_buffer; /* positive if there is one */
	struct group_state groups[UTIL_DIM(groups)];
};

static int
query(struct device_counters *state, const struct group *group, struct devx_counters *counters,
      struct util_error *error)
{
	struct devx *devx = state->source.device->devx;

	if (group->query != NULL)
		return group->query(devx, counters, error);
	return devx_q_counters_query(devx, &state->q_set, counters, error);
}

static void
update(struct monitor *monitor, const struct group *group, const struct group_state *state,
       const struct devx_counters *counters, bool restarted)
{
	const struct prm_counter_table *table = &prm_counter_tables[group->kind];
	struct counter_reading readings[PRM_MAX_COUNTERS];
	unsigned int count = 0;

	for (unsigned int i = 0; i < table->count; i++) {
		if ((counters->present >> i & 1) != 0 && state->indexes[i] >= 0)
			readings[count++] = (struct counter_reading){state->indexes[i],
								     table->counters[i].bits == 32,
								     counters->values[i]};
	}
	counters_update(monitor, readings, count, 0, restarted);
	health_note_answer(monitor);
}

static void
show_problems(struct device_counters *state)
{
	struct util_error all = {""};

	for (size_t i = 0; i < UTIL_DIM(groups); i++) {
		if (state->groups[i].problem.text[0] != '\0')
			util_fail(&all, 0, "%s%s%s* are not read: %s", all.text,
				  all.text[0] != '\0' ? "; " : "", groups[i].prefix,
				  state->groups[i].problem.text);
	}
	source_status(&state->source, all.text[0] != '\0' ? all.text : NULL);
}

static uint64_t
read_groups(struct source *source, uint64_t now)
{
	struct device_counters *state = (struct device_counters *)source;
	uint64_t interval = source_interval_ns(source);

	for (size_t i = 0; i < UTIL_DIM(groups); i++) {
		struct group_state *group = &state->groups[i];
		struct devx_counters counters;

		if (now < group->due)
			continue;
		if (query(state, &groups[i], &counters, &group->problem) < 0) {
			source_backoff(&group->backoff_ns, MAX(2 * interval, 2 * NS_PER_SEC));
			group->due = now + MIN(group->backoff_ns, MAX_RETRY_NS);
			continue;
		}
		group->backoff_ns = 0;
		group->problem.text[0] = '\0';
		update(source->monitor, &groups[i], group, &counters, false);
	}
	show_problems(state);
	return now + interval;
}

static bool
is_wanted(const struct monitor *monitor, const struct group *group)
{
	if (group->kind == PRM_COUNTERS_Q)
		return device_of(monitor)->model != NULL ||
		       device_of(monitor)->config->port == MONITOR_PORT_DATA;
	/* Where the kernel shows these, we need not ask for them again. */
	return group->kind != PRM_COUNTERS_CONGESTION ||
	       counters_find(monitor, "rdma_port_", "np_cnp_sent") < 0;
}

/* What is refused now stays absent, and is never asked for again. */
static void
open_group(struct device_counters *state, const struct group *group, struct group_state *ours)
{
	const struct prm_counter_table *table = &prm_counter_tables[group->kind];
	struct monitor *monitor = state->source.monitor;
	struct devx_counters counters;

	*ours = (struct group_state){.due = SOURCE_NEVER};
	if (!is_wanted(monitor, group) ||
	    (group->kind == PRM_COUNTERS_Q &&
	     devx_q_counters_alloc(device_of(monitor)->devx, &state->q_set, &ours->problem) < 0) ||
	    query(state, group, &counters, &ours->problem) < 0)
		return;
	ours->due = 0;
	ours->problem.text[0] = '\0';
	for (unsigned int i = 0; i < table->count; i++)
		ours->indexes[i] =
			(counters.present >> i & 1) == 0
				? -1
				: counters_declare(monitor,
						   &(struct counter_info){
							   group->prefix, table->counters[i].name,
							   group->scope, .xstat = true});
	/* Our own Q counters are new at each open. */
	update(monitor, group, ours, &counters,
	       group->kind == PRM_COUNTERS_Q ||
		       (state->generation != device_of(monitor)->generation &&
			device_was_reset(monitor)));
}

static int
open_groups(struct source *source, struct util_error *error UTIL_UNUSED)
{
	struct device_counters *state = (struct device_counters *)source;
	struct monitor *monitor = source->monitor;

	if (device_of(monitor)->devx == NULL)
		return SOURCE_UNUSED;
	for (size_t i = 0; i < UTIL_DIM(groups); i++)
		open_group(state, &groups[i], &state->groups[i]);
	state->generation = source->device->generation;
	state->out_of_buffer = counters_find(monitor, "queue_", "out_of_buffer");
	show_problems(state);
	source->due = now_ns() + source_interval_ns(&state->source);
	return 0;
}

static void
close_groups(struct source *source)
{
	struct device_counters *state = (struct device_counters *)source;

	devx_object_destroy(source->device->devx, &state->q_set, NULL);
	/* When we give up the context on purpose, the readings are absent and not stale. */
	for (size_t i = 0; i < UTIL_DIM(groups) && device_is_present(source->monitor); i++) {
		for (unsigned int j = 0; state->groups[i].due != SOURCE_NEVER &&
					 j < prm_counter_tables[groups[i].kind].count;
		     j++)
			counters_withdraw(source->monitor, state->groups[i].indexes[j]);
	}
}

uint8_t
monitor_q_counter(struct monitor *monitor)
{
	return (uint8_t)((struct device_counters *)source_of(monitor, SOURCE_device_counters))
		->q_set.number;
}

uint64_t
monitor_out_of_buffer(struct monitor *monitor)
{
	int index = ((struct device_counters *)source_of(monitor, SOURCE_device_counters))
			    ->out_of_buffer;

	return index > 0 ? counters_get(monitor, index) : 0;
}

const struct source_ops device_counters_source = {
	.name = "device_counters",
	.size = sizeof(struct device_counters),
	.follows_devx = true,
	.open = open_groups,
	.command = read_groups,
	.close = close_groups,
};
