/* SPDX-License-Identifier: BSD-3-Clause */

/* Ties the device's ticks to the wall clock, and follows the drift between the two. */

#include <errno.h>
#include <math.h>

#include "fwtrace.h"
#include "source.h"

#define SAMPLE_NS NS_PER_SEC
#define TRIES 3
#define GOOD_SPREAD_NS (200 * NS_PER_US)
#define ROUGH_SPREAD_NS (2 * NS_PER_MS)
#define BASELINE_NS (30 * NS_PER_SEC)
#define BASELINE_PER_SPREAD 20000 /* keeps the measured rate's error under 50 ppm */
#define MAX_DRIFT 0.02 /* beyond it, the clock was reset */

struct sample {
	uint64_t ticks;
	uint64_t monotonic_ns;
	uint64_t spread_ns; /* how long the reading took */
	bool from_tracer;
	unsigned int tries;
};

struct device_clock {
	struct source source;
	struct sample base; /* the rate is measured from here */
	struct sample next_base;
	double nominal; /* nanoseconds a tick, or 0 */
	double measured;
	uint64_t backoff_ns;
};

/* The tracer's own time is the surest, but it takes the registers. */
static int
read_ticks(struct monitor *monitor, struct sample *sample, struct util_error *error)
{
	uint64_t before = now_ns();
	int ret;

	sample->from_tracer = tracer_state(monitor) == RECORD_TRACER_OWNER;
	if (sample->from_tracer) {
		ret = devx_tracer_time(device_of(monitor)->devx, &sample->ticks, error);
	} else {
		ret = devx_clock(device_of(monitor)->devx, &sample->ticks);
		if (ret < 0)
			util_fail(error, -ret,
				  "the device's clock cannot be read, so messages have "
				  "the time of their arrival");
	}
	sample->spread_ns = now_ns() - before;
	sample->monotonic_ns = before + sample->spread_ns / 2;
	return ret;
}

static int
take_sample(struct monitor *monitor, struct sample *best, struct util_error *error)
{
	*best = (struct sample){.spread_ns = UINT64_MAX};
	for (int i = 0; i < TRIES && best->spread_ns > GOOD_SPREAD_NS; i++) {
		struct sample sample = {0};
		int ret = read_ticks(monitor, &sample, error);

		if (ret < 0)
			return ret;
		if (sample.spread_ns < best->spread_ns)
			*best = sample;
		best->tries = i + 1;
	}
	return 0;
}

static void
measure_rate(struct device_clock *state, const struct sample *sample)
{
	uint64_t ticks = (sample->ticks - state->base.ticks) & FWTRACE_TICKS_MASK;
	uint64_t elapsed = sample->monotonic_ns - state->base.monotonic_ns;
	double rate = (double)elapsed / (double)MAX(ticks, 1);
	bool precise =
		elapsed >= (sample->spread_ns + state->base.spread_ns) / 2 * BASELINE_PER_SPREAD;

	if (state->base.monotonic_ns == 0 || state->base.from_tracer != sample->from_tracer ||
	    (precise && state->nominal != 0 && fabs(rate / state->nominal - 1) > MAX_DRIFT)) {
		state->base = state->next_base = *sample;
		return;
	}
	if (precise)
		state->measured = rate;
	if (sample->monotonic_ns - state->next_base.monotonic_ns > BASELINE_NS) {
		state->base = state->next_base;
		state->next_base = *sample;
	}
}

static void
publish(struct device_clock *state, const struct sample *sample)
{
	struct monitor *monitor = state->source.monitor;
	struct clock_map map = {
		.ticks = sample->ticks,
		.time_ns = sample->monotonic_ns - now_ns() + util_clock_ns(CLOCK_REALTIME),
		.ns_per_tick = state->measured != 0 ? state->measured : state->nominal,
		.rough = sample->spread_ns > ROUGH_SPREAD_NS,
	};

	if (state->measured != 0 && state->nominal != 0) {
		map.drift_ppb = (int64_t)((state->nominal / state->measured - 1) * NS_PER_SEC);
		map.drift_known = true;
	}
	messages_set_clock(monitor, &map);
}

static uint64_t
follow_clock(struct source *source, uint64_t now)
{
	struct device_clock *state = (struct device_clock *)source;
	struct util_error error;
	struct sample sample;
	int ret = take_sample(source->monitor, &sample, &error);

	source_status(source, ret < 0 ? error.text : NULL);
	if (ret < 0)
		return now + source_backoff(&state->backoff_ns, SAMPLE_NS);
	state->backoff_ns = 0;
	measure_rate(state, &sample);
	publish(state, &sample);
	/* The tracer's time costs a command for each try. */
	return now + (sample.from_tracer ? sample.tries : 1) * SAMPLE_NS;
}

static int
open_clock(struct source *source, struct util_error *error UTIL_UNUSED)
{
	struct device_clock *state = (struct device_clock *)source;
	uint32_t khz;

	if (source->device->devx == NULL)
		return SOURCE_UNUSED;
	khz = devx_clock_khz(source->device->devx);
	state->nominal = khz != 0 ? (double)NS_PER_MS / khz : 0;
	state->base.monotonic_ns = 0;
	source->due = follow_clock(source, now_ns());
	return 0;
}

const struct source_ops clock_source = {
	.name = "clock",
	.size = sizeof(struct device_clock),
	.follows_devx = true,
	.open = open_clock,
	.command = follow_clock,
};
