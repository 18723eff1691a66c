/* SPDX-License-Identifier: BSD-3-Clause */

#include "model.h"
#include "support.h"

static struct devx_model *model;

void
stand_renew(const char *scenario)
{
	devx_model_destroy(model);
	model = NULL;
	if (scenario == NULL)
		return;
	assert_ok(devx_model_create("/dev/null", NULL, NULL, &model, &error));
	assert_ok(model_load_text(devx_model_device(model), scenario, strlen(scenario), &error));
}

int
stand_open(struct devx **opened)
{
	return devx_open_model(model, opened, &error);
}

void
stand_do(const char *line)
{
	assert_ok(model_run(devx_model_device(model), line, &error));
}

uint64_t
stand_tally(const char *name)
{
	uint64_t value = model_tally(devx_model_device(model), name);

	assert_int_not_equal(value, UINT64_MAX);
	return value;
}
