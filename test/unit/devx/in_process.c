/* SPDX-License-Identifier: BSD-3-Clause */

#include "model.h"
#include "module.h"
#include "support.h"

static struct devx_module *model;

void
stand_renew(const char *scenario)
{
	devx_module_destroy(model);
	model = NULL;
	if (scenario == NULL)
		return;
	assert_ok(devx_module_create("/dev/null", NULL, NULL, &model, &error));
	assert_ok(model_load_text(model_of(model), scenario, strlen(scenario), &error));
}

int
stand_open(struct devx **opened)
{
	return devx_module_open(model, opened, &error);
}

void
stand_do(const char *line)
{
	assert_ok(model_run(model_of(model), line, &error));
}

uint64_t
stand_tally(const char *name)
{
	uint64_t value = model_tally(model_of(model), name);

	assert_int_not_equal(value, UINT64_MAX);
	return value;
}
