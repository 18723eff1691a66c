/* SPDX-License-Identifier: BSD-3-Clause */

/* The port's module or cable: what it is, its temperature and its light. */

#include "link_source.h"

static int
prepare_module(struct source *source, struct util_error *error)
{
	return link_source_prepare(source, LINK_TOPIC_MODULE, error);
}

static int
open_module(struct source *source, struct util_error *error)
{
	if (source->device->vendor != FAULT_VENDOR_MLX5)
		return SOURCE_UNUSED;
	return link_source_open(source, error);
}

static uint64_t
read_module(struct source *source, uint64_t now)
{
	return link_source_poll(source, SOURCE_MODULE_CHANGED, now);
}

const struct source_ops module_source = {
	.name = "module",
	.size = sizeof(struct link_source),
	.requests = SOURCE_MODULE_CHANGED,
	.prepare = prepare_module,
	.open = open_module,
	.command = read_module,
	.release = link_source_release,
};
