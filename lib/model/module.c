/* SPDX-License-Identifier: BSD-3-Clause */

/* The one symbol that the model's shared module exports: its table of calls. */

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "slot/slot.h"

extern __attribute__((visibility("default"))) const struct devx_module_ops nicdiag_module;

static struct model_slot *
slot_of(struct devx_module *module)
{
	return UTIL_CONTAINER(module, struct model_slot, module);
}

struct model *
model_of(struct devx_module *module)
{
	return slot_of(module)->device;
}

/* A forked child has no model thread, and may have the lock that this thread held at the time. */
static bool
is_forked(struct devx_module *module)
{
	return slot_of(module)->pid != getpid();
}

static int
refuse_child(struct util_error *error)
{
	return util_fail(error, ENODEV, "the model runs in the parent process");
}

static void
destroy(struct devx_module *module)
{
	if (is_forked(module))
		return;
	model_destroy(model_of(module));
	pthread_mutex_destroy(&slot_of(module)->lock);
	free(slot_of(module));
}

static int
create(const char *scenario, devx_module_log *log, void *log_context, struct devx_module **module,
       struct util_error *error)
{
	struct model_slot *slot = calloc(1, sizeof(*slot));
	const struct model_host host = {
		.event = slot_on_event,
		.notice = slot_on_notice,
		.context = slot,
		.log = log,
		.log_context = log_context,
	};
	int ret;

	if (slot == NULL)
		return util_fail(error, ENOMEM, "no memory for the model");
	slot->module.ops = &nicdiag_module;
	slot->pid = getpid();
	pthread_mutex_init(&slot->lock, NULL);
	slot->device = model_create(&host);
	if (slot->device != NULL)
		ret = model_load(slot->device, scenario, error);
	else
		ret = util_fail(error, ENOMEM, "no memory for the model");
	if (ret == 0)
		*module = &slot->module;
	else
		destroy(&slot->module);
	return ret;
}

static int
open_context(struct devx_module *module, struct devx **devx, struct util_error *error)
{
	return is_forked(module) ? refuse_child(error) : slot_open(slot_of(module), devx, error);
}

static int
start(struct devx_module *module, struct util_error *error)
{
	return is_forked(module) ? refuse_child(error) : model_start(model_of(module), error);
}

static void
stop(struct devx_module *module)
{
	if (!is_forked(module))
		model_stop(model_of(module));
}

static int
run(struct devx_module *module, const char *line, struct util_error *error)
{
	return is_forked(module) ? refuse_child(error) : model_run(model_of(module), line, error);
}

static void
tallies(struct devx_module *module, struct util_fields *fields)
{
	if (!is_forked(module))
		model_tallies(model_of(module), fields);
}

static bool
gaudi_fifo(struct devx_module *module, unsigned int port, struct devx_module_fifo *result)
{
	struct model_gaudi_fifo *fifo = model_gaudi_fifo(model_of(module), port);

	if (fifo != NULL)
		*result =
			(struct devx_module_fifo){fifo->entries, &fifo->producer, &fifo->consumer};
	return fifo != NULL;
}

const struct devx_module_ops nicdiag_module = {
	.version = NICDIAG_VERSION,
	.devx_size = sizeof(struct devx),
	.create = create,
	.open = open_context,
	.destroy = destroy,
	.start = start,
	.stop = stop,
	.run = run,
	.tallies = tallies,
	.gaudi_fifo = gaudi_fifo,
};
