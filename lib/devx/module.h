/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A device that is implemented in software, by a shared module that is loaded on demand. The model
 * is such a module. Like a card in its slot, the device outlives the contexts that are opened on
 * it.
 *
 * Any thread may make any of these calls.
 */

#ifndef DEVX_MODULE_H
#define DEVX_MODULE_H

#include "devx.h"

struct devx_module;

/* A Gaudi port's QP error FIFO, which lasts as long as the device. */
struct devx_module_fifo {
	uint32_t *entries;
	uint32_t *producer;
	uint32_t *consumer;
};

/* Receives the device's remarks, from any thread. It must not call the module. */
typedef void devx_module_log(void *context, const char *line);

struct devx_module_ops {
	/* For module.c alone. The first two say which build of nicdiag the module belongs to. */
	const char *version;
	size_t devx_size;
	int (*create)(const char *scenario, devx_module_log *log, void *log_context,
		      struct devx_module **module, struct util_error *error);
	int (*open)(struct devx_module *module, struct devx **devx, struct util_error *error);
	void (*destroy)(struct devx_module *module);

	/* Starts the device's thread. Nothing that is timed happens before that. */
	int (*start)(struct devx_module *module, struct util_error *error);
	/* Ends that thread, and with it all DMA. Commands still work, or go on hanging. */
	void (*stop)(struct devx_module *module);
	/* Runs one line of a scenario. */
	int (*run)(struct devx_module *module, const char *line, struct util_error *error);
	/* Lists what the device has done, and its state. @fields must not call the module. */
	void (*tallies)(struct devx_module *module, struct util_fields *fields);
	/* Ports are numbered from 0. Returns false past the last one. */
	bool (*gaudi_fifo)(struct devx_module *module, unsigned int port,
			   struct devx_module_fifo *fifo);
};

struct devx_module {
	const struct devx_module_ops *ops;
};

/* Loads the model's module and makes a device. A NULL @scenario is the default; @log may be NULL.
 */
int devx_module_create(const char *scenario, devx_module_log *log, void *log_context,
		       struct devx_module **module, struct util_error *error);
/* Opens a context, which devx_close() ends. -ENODEV while the device is removed. */
int devx_module_open(struct devx_module *module, struct devx **devx, struct util_error *error);
/* Every context must have been closed. NULL does nothing. */
void devx_module_destroy(struct devx_module *module);

#endif /* DEVX_MODULE_H */
