/* SPDX-License-Identifier: BSD-3-Clause */

/* trace_mask= and trace_level=: set in MTIM only when given, and restored at close. */

#include <errno.h>

#include "source.h"

struct trace_mask {
	struct source source;
	struct devx_tracer_filter before;
	struct devx_tracer_filter ours;
	bool changed;
};

int
trace_mask_apply(struct devx *devx, void *monitor, struct util_error *error)
{
	struct trace_mask *state = (struct trace_mask *)source_of(monitor, SOURCE_trace_mask);
	struct trace_filter wanted = tracer_filter(monitor);
	struct devx_tracer_filter filter;
	int ret;

	if (devx == NULL)
		return util_fail(error, EOPNOTSUPP,
				 "the mask and level cannot be set without DevX");
	ret = state->changed ? 0 : devx_tracer_get_filter(devx, &state->before, error);
	if (ret < 0)
		return ret;
	filter.mask = wanted.has_mask ? wanted.mask : state->before.mask;
	filter.level = wanted.has_level ? wanted.level : state->before.level;
	ret = devx_tracer_set_filter(devx, &filter, error);
	if (ret < 0)
		return ret;
	/* The journal outlives a crash, after which nobody else knows what to restore. */
	if (!state->changed)
		post_notice(monitor, LOG_INFO, "MTIM had the mask 0x%x and the level 0x%x",
			    state->before.mask, state->before.level);
	state->ours = filter;
	state->changed = true;
	return 0;
}

static int
set_filter(struct source *source, struct util_error *error)
{
	struct trace_filter wanted = tracer_filter(source->monitor);

	if (!wanted.has_mask && !wanted.has_level)
		return 0;
	return trace_mask_apply(source->device->devx, source->monitor, error);
}

static void
restore_filter(struct source *source)
{
	struct trace_mask *state = (struct trace_mask *)source;
	struct monitor *monitor = source->monitor;
	struct devx_tracer_filter now;
	struct util_error error;
	int ret;

	if (!state->changed)
		return;
	state->changed = false;
	ret = devx_tracer_get_filter(device_of(monitor)->devx, &now, &error);
	if (ret == 0 && (now.mask != state->ours.mask || now.level != state->ours.level))
		post_notice(
			monitor, LOG_NOTICE,
			"someone else has changed the trace mask or level, so it is left as it is");
	else if (ret != -ENODEV &&
		 devx_tracer_set_filter(device_of(monitor)->devx, &state->before, &error) < 0)
		post_notice(monitor, LOG_WARNING, "cannot restore the trace mask: %s", error.text);
}

const struct source_ops trace_mask_source = {
	.name = "trace_mask",
	.size = sizeof(struct trace_mask),
	.open = set_filter,
	.close = restore_filter,
};
