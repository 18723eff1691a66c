/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdio.h>

#include "collect.h"

static void
add_text(struct util_fields *fields, const char *name, const char *value)
{
	struct collected *out = UTIL_CONTAINER(fields, struct collected, fields);
	size_t length = strlen(out->text);
	char key[64];

	snprintf(key, sizeof(key), " %s=", name);
	assert_lacks(out->text, key);
	snprintf(out->text + length, sizeof(out->text) - length, "%s=%s ", name, value);
}

static void
add_number(struct util_fields *fields, const char *name, uint64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%" PRIx64, value);
	add_text(fields, name, text);
}

struct collected
collect(void)
{
	return (struct collected){{add_number, add_text}, " "};
}
