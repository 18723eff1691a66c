/* SPDX-License-Identifier: BSD-3-Clause */

/* Any scenario is either refused, in printable words, or runs. */

#include "model.h"
#include "printable.h"

#define POLLS 4

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct model *model = model_create(&(struct model_host){0});
	struct util_error error;

	if (model_load_text(model, (const char *)data, size, &error) < 0)
		require_printable(error.text);
	for (int i = 0; i < POLLS; i++)
		model_poll(model);
	model_destroy(model);
	return 0;
}
