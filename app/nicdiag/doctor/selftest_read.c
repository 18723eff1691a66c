/* SPDX-License-Identifier: BSD-3-Clause */

/* The trials that change nothing on the device. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "fwtrace.h"
#include "selftest.h"

/* Linux takes firmware for stalled after three polls, two to three seconds apart. */
#define HEALTH_WAIT_MS 6000

static const struct {
	enum question question;
	enum prm_register id;
	size_t size;
} plain_reads[] = {
	{Q_READ_MCAM, PRM_REG_MCAM, PRM_MCAM_BYTES},
	{Q_READ_MTRC_CONF, PRM_REG_MTRC_CONF, PRM_MTRC_CONF_BYTES},
	{Q_READ_MTRC_CTRL, PRM_REG_MTRC_CTRL, PRM_MTRC_CTRL_BYTES},
	{Q_READ_MTIM, PRM_REG_MTIM, PRM_MTIM_BYTES},
	{Q_READ_PPCNT, PRM_REG_PPCNT, PRM_PPCNT_BYTES},
};

static const uint8_t events[] = {PRM_EVENT_TRACER, PRM_EVENT_GENERAL, PRM_EVENT_PORT_MODULE,
				 PRM_EVENT_TEMPERATURE};
_Static_assert(Q_EVENT_TRACER + UTIL_DIM(events) - 1 == Q_EVENT_TEMPERATURE, "one question each");

static void
answer_number(struct trials *trials, enum question question, unsigned int value, const char *detail)
{
	char result[sizeof(trials->answers[0].result)];

	snprintf(result, sizeof(result), "%u", value);
	answer(trials, question, result, "%s", detail);
}

static void
try_capabilities(struct trials *trials)
{
	uint8_t debug[PRM_CAP_BYTES] = {0};
	struct util_error error;

	answer_whether(trials, Q_USER_REGISTERS, devx_cap(trials->devx, PRM_CAP_ACCESS_REG_USER));
	answer_whether(trials, Q_EVENT_CAP, devx_cap(trials->devx, PRM_CAP_EVENTS));
	if (devx_cap(trials->devx, PRM_CAP_DEBUG) &&
	    devx_query_caps(trials->devx, PRM_CAP_PAGE_DEBUG, debug, &error) < 0)
		answer(trials, Q_CORE_DUMP_LISTED, "error", "%s", error.text);
	else
		answer_whether(trials, Q_CORE_DUMP_LISTED, prm_get(debug, PRM_DEBUG_CAP_CORE_DUMP));
}

static void
try_listing(struct trials *trials, enum question question, enum prm_register id)
{
	struct util_error error;
	int ret = devx_register_listed(trials->devx, id, &error);

	if (ret == 0 || ret == -EOPNOTSUPP)
		answer_whether(trials, question, ret == 0);
	else
		not_tried(trials, question, question, error.text);
}

static int
try_strings(struct trials *trials)
{
	char text[PRM_MTRC_STDB_UNIT];
	struct util_error error;

	for (unsigned int i = 0; i < trials->tracer.num_sections; i++)
		if (trials->tracer.sections[i].size >= sizeof(text))
			return answer_call(trials, Q_READ_MTRC_STDB,
					   devx_tracer_read_strings(trials->devx, i, 0, text,
								    sizeof(text), &error),
					   &error);
	not_tried(trials, Q_READ_MTRC_STDB, Q_READ_MTRC_STDB, "the tracer lists no strings");
	return 0;
}

/* Returns how many reads firmware refused, as does try_registers(). */
static unsigned int
try_tracer_caps(struct trials *trials)
{
	const struct devx_tracer_caps *caps = &trials->tracer;
	char detail[sizeof(trials->answers[0].detail)];
	struct util_error error;
	int ret = devx_tracer_query(trials->devx, &trials->tracer, &error);

	trials->has_tracer_caps = answer_call(trials, Q_READ_MTRC_CAP, ret, &error) == 0;
	if (ret < 0) {
		not_tried(trials, Q_READ_MTRC_STDB, Q_READ_MTRC_STDB, "needs MTRC_CAP");
		not_tried(trials, Q_TRACE_TO_MEMORY, Q_TRACE_BUFFER, "needs MTRC_CAP");
		not_tried(trials, Q_OWNERSHIP_SCOPE, Q_OWNERSHIP_SCOPE, "needs MTRC_CAP");
		return ret == -EREMOTEIO;
	}
	snprintf(detail, sizeof(detail), "%u string sections; %u string event ids from 0x%x",
		 caps->num_sections, caps->num_string_events, caps->first_string_event);
	answer_number(trials, Q_TRC_VER, caps->version, detail);
	answer_number(trials, Q_TRACE_BUFFER, caps->log_max_pages, "");
	answer_whether(trials, Q_TRACE_TO_MEMORY, caps->to_memory);
	if (caps->owner)
		answer(trials, Q_OWNERSHIP_SCOPE, "function",
		       "we read as the owner without having asked");
	return try_strings(trials) == -EREMOTEIO;
}

static unsigned int
try_registers(struct trials *trials)
{
	unsigned int refused = try_tracer_caps(trials);
	struct util_error error;
	int ret;

	for (size_t i = 0; i < UTIL_DIM(plain_reads); i++) {
		uint8_t data[PRM_PPCNT_BYTES] = {0}; /* the largest of them */

		if (plain_reads[i].id == PRM_REG_PPCNT)
			prm_set(data, PRM_PPCNT_PORT, 1);
		ret = devx_register_read(trials->devx, plain_reads[i].id, data, plain_reads[i].size,
					 &error);
		refused += answer_call(trials, plain_reads[i].question, ret, &error) == -EREMOTEIO;
		if (plain_reads[i].id == PRM_REG_MCAM && ret == 0) {
			try_listing(trials, Q_TRACER_LISTED, PRM_REG_MTRC_CAP);
			try_listing(trials, Q_MTIM_LISTED, PRM_REG_MTIM);
		}
	}
	not_tried(trials, Q_TRACER_LISTED, Q_MTIM_LISTED, "needs MCAM");
	return refused;
}

static bool
read_invalid_commands(struct trials *trials, uint64_t *value)
{
	const struct prm_counter_table *table = &prm_counter_tables[PRM_COUNTERS_VNIC];
	struct devx_counters counters;
	struct util_error error;

	if (devx_vnic_query(trials->devx, &counters, &error) < 0)
		return false;
	for (unsigned int i = 0; i < table->count; i++) {
		*value = counters.values[i];
		if (strcmp(table->counters[i].name, "invalid_command") == 0)
			return (counters.present >> i & 1) != 0;
	}
	return false;
}

static void
try_registers_and_count(struct trials *trials)
{
	uint64_t before = 0, after = 0;
	bool counted = read_invalid_commands(trials, &before);
	unsigned int refused = try_registers(trials);

	if (refused == 0)
		not_tried(trials, Q_REFUSALS_COUNTED, Q_REFUSALS_COUNTED, "firmware refused none");
	else if (!counted || !read_invalid_commands(trials, &after))
		not_tried(trials, Q_REFUSALS_COUNTED, Q_REFUSALS_COUNTED, "needs that counter");
	else
		answer(trials, Q_REFUSALS_COUNTED, after != before ? "yes" : "no",
		       "it rose by %" PRIu32 " over %u refused registers",
		       (uint32_t)(after - before), refused);
}

static void
try_counter_query(struct trials *trials, enum question question,
		  int (*query)(struct devx *, struct devx_counters *, struct util_error *))
{
	struct devx_counters counters;
	struct util_error error;

	if (answer_call(trials, question, query(trials->devx, &counters, &error), &error) == 0)
		answer(trials, question, counters.present != 0 ? "yes" : "no", "%d are advertised",
		       __builtin_popcountll(counters.present));
}

static void
try_counters(struct trials *trials)
{
	try_counter_query(trials, Q_VNIC_COUNTERS, devx_vnic_query);
	try_counter_query(trials, Q_CONGESTION_COUNTERS, devx_congestion_query);
}

static void
try_events(struct trials *trials)
{
	bool vfio = devx_access(trials->devx) == DEVX_VFIO;
	struct util_error error;
	int ret;

	/* Under VFIO an EQ takes the place of subscriptions, and the user has agreed to writes. */
	if (vfio)
		ret = devx_eq_create(trials->devx, &trials->eq, events, UTIL_DIM(events), &error);
	else
		ret = devx_channel_open(trials->devx, &trials->channel, &error);
	for (unsigned int i = 0; i < UTIL_DIM(events); i++) {
		if (devx_channel_is_open(&trials->channel))
			ret = devx_channel_subscribe(&trials->channel, NULL, events[i], 0, &error);
		answer_call(trials, Q_EVENT_TRACER + i, ret, &error);
		trials->has_tracer_event |= events[i] == PRM_EVENT_TRACER && ret == 0;
	}
}

/* If they are one clock, the tracer's reading lies between two of the timer's. */
static void
try_clock(struct trials *trials)
{
	uint64_t before, tracer, after, offset;
	struct util_error error;

	if (devx_clock(trials->devx, &before) < 0) {
		not_tried(trials, Q_SAME_CLOCK, Q_SAME_CLOCK, "the timer is not mapped");
		return;
	}
	if (devx_tracer_time(trials->devx, &tracer, &error) < 0 ||
	    devx_clock(trials->devx, &after) < 0) {
		not_tried(trials, Q_SAME_CLOCK, Q_SAME_CLOCK, "needs MTRC_CTRL");
		return;
	}
	offset = (tracer - before) & FWTRACE_TICKS_MASK;
	answer(trials, Q_SAME_CLOCK, offset <= after - before ? "yes" : "no",
	       "timer 0x%" PRIx64 ", tracer 0x%" PRIx64 ", timer 0x%" PRIx64 "; %u kHz", before,
	       tracer, after, devx_clock_khz(trials->devx));
}

static void
try_health_counter(struct trials *trials)
{
	uint64_t start = util_clock_ns(CLOCK_MONOTONIC);
	uint64_t deadline = trials_deadline(HEALTH_WAIT_MS);
	struct devx_health first, latest;

	if (devx_health(trials->devx, &first) < 0) {
		not_tried(trials, Q_HEALTH_COUNTER, Q_HEALTH_COUNTER, "needs vfio-pci");
		return;
	}
	latest = first;
	while (latest.counter == first.counter && trials_pause(trials, deadline))
		devx_health(trials->devx, &latest);
	if (!trials->stop)
		answer(trials, Q_HEALTH_COUNTER, latest.counter != first.counter ? "yes" : "no",
		       "from 0x%x to 0x%x in %" PRIu64 " ms", first.counter, latest.counter,
		       (util_clock_ns(CLOCK_MONOTONIC) - start) / NS_PER_MS);
}

void
try_reads(struct trials *trials)
{
	static void (*const steps[])(struct trials *) = {
		try_capabilities, try_registers_and_count, try_counters, try_events,
		try_clock,	  try_health_counter,
	};

	for (size_t i = 0; i < UTIL_DIM(steps) && !trials->stop; i++)
		steps[i](trials);
	if (!trials->options->take_tracer)
		not_tried(trials, Q_OWNERSHIP_SCOPE, Q_OWNERSHIP_SCOPE,
			  "we do not read as the owner; more needs --write --take-tracer");
}
