/* SPDX-License-Identifier: BSD-3-Clause */

/* trace_mask= and trace_level=: set in MTIM only when given, and restored at close. */

#include <errno.h>

#include "core.h"

struct trace_mask {
	struct source source;
	struct devx_tracer_filter before;
	struct devx_tracer_filter ours;
};

static int
set_filter(struct source *source, struct util_error *error)
{
	struct trace_mask *state = (struct trace_mask *)source;
	const struct monitor_config *config = &source->monitor->config;
	bool has_mask = config_given(config, "trace_mask");
	bool has_level = config_given(config, "trace_level");
	struct devx *devx = source->monitor->devx;
	int ret;

	if (!has_mask && !has_level)
		return SOURCE_UNUSED;
	if (devx == NULL)
		return util_fail(error, EOPNOTSUPP,
				 "the mask and level cannot be set without DevX");
	ret = devx_tracer_get_filter(devx, &state->before, error);
	if (ret < 0)
		return ret;
	state->ours.mask = has_mask ? config->trace_mask : state->before.mask;
	state->ours.level = has_level ? (uint8_t)config->trace_level : state->before.level;
	ret = devx_tracer_set_filter(devx, &state->ours, error);
	/* The journal outlives a crash, after which nobody else knows what to restore. */
	if (ret == 0)
		post_notice(source->monitor, LOG_INFO, "MTIM had the mask 0x%x and the level 0x%x",
			    state->before.mask, state->before.level);
	return ret;
}

static void
restore_filter(struct source *source)
{
	struct trace_mask *state = (struct trace_mask *)source;
	struct monitor *monitor = source->monitor;
	struct devx_tracer_filter now;
	struct util_error error;
	int ret = devx_tracer_get_filter(monitor->devx, &now, &error);

	if (ret == 0 && (now.mask != state->ours.mask || now.level != state->ours.level))
		post_notice(
			monitor, LOG_NOTICE,
			"someone else has changed the trace mask or level, so it is left as it is");
	else if (ret != -ENODEV &&
		 devx_tracer_set_filter(monitor->devx, &state->before, &error) < 0)
		post_notice(monitor, LOG_WARNING, "cannot restore the trace mask: %s", error.text);
}

const struct source_ops trace_mask_source = {
	.name = "trace_mask",
	.size = sizeof(struct trace_mask),
	.open = set_filter,
	.close = restore_filter,
};
