/* SPDX-License-Identifier: BSD-3-Clause */

#include "module.h"
#include "devx_private.h"

extern const struct devx_module_ops nicdiag_module;

int
devx_module_create(const char *scenario, devx_module_log *log, void *log_context,
		   struct devx_module **module, struct util_error *error)
{
	return nicdiag_module.create(scenario, log, log_context, module, error);
}

int
devx_module_open(struct devx_module *module, struct devx **devx, struct util_error *error)
{
	return module->ops->open(module, devx, error);
}

void
devx_module_destroy(struct devx_module *module)
{
	if (module != NULL)
		module->ops->destroy(module);
}
