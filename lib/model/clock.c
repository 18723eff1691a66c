/* SPDX-License-Identifier: BSD-3-Clause */

/* The free-running timer. */

#include <errno.h>

#include "state.h"

#define FREQUENCY_KHZ 156250
#define PPM 1000000

static uint64_t
ticks_at(const struct model_clock *clock, uint64_t now)
{
	unsigned __int128 scaled =
		(unsigned __int128)(now - clock->since) * FREQUENCY_KHZ * (PPM + clock->drift_ppm);

	return clock->ticks + (uint64_t)(scaled / (NS_PER_MS * PPM));
}

uint64_t
model_ticks(const struct model *model)
{
	return ticks_at(&model->clock, util_clock_ns(CLOCK_MONOTONIC));
}

static int
drift(struct model *model, const struct model_arguments *arguments)
{
	struct model_clock *clock = &model->clock;
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);
	int64_t ppm = (int64_t)arguments->values[0];

	clock->ticks = ticks_at(clock, now);
	clock->since = now;
	clock->drift_ppm = arguments->values[1] ? -ppm : ppm;
	return 0;
}

static int
set_timer(struct model *model, const struct model_arguments *arguments)
{
	if (model->tracer.tracing && arguments->values[0] < model_ticks(model))
		return util_fail(arguments->error, EINVAL,
				 "the clock cannot go back while the tracer runs");
	model->clock.ticks = arguments->values[0];
	model->clock.since = util_clock_ns(CLOCK_MONOTONIC);
	return 0;
}

static void
capabilities(const struct model *model UTIL_UNUSED, unsigned int type, void *page)
{
	if (type != PRM_CAP_PAGE_GENERAL)
		return;
	prm_set(page, PRM_CAP_FREQUENCY_KHZ, FREQUENCY_KHZ);
	prm_set(page, PRM_CAP_FREQUENCY_MHZ, FREQUENCY_KHZ / 1000);
}

/* A reset starts the timer again from 0. */
static void
start(struct model *model)
{
	model->clock.ticks = model->clock.since == 0 ? MODEL_UPTIME_MS * FREQUENCY_KHZ : 0;
	model->clock.since = util_clock_ns(CLOCK_MONOTONIC);
}

static const struct model_action actions[] = {
	{"clock drift", drift, 1, {{"ppm", MODEL_NUMBER, PPM / 2}, {"slow", MODEL_FLAG}}},
	{"clock set", set_timer, 1, {{"ticks", MODEL_NUMBER, INT64_MAX}}},
	{NULL},
};

const struct model_part model_clock_part = {
	.actions = actions,
	.capabilities = capabilities,
	.reset = start,
};
