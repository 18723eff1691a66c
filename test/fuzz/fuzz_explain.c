/* SPDX-License-Identifier: BSD-3-Clause */

/* Any input gives printable text, and JSON that parses. */

#include <jansson.h>

#include "explain/output.h"
#include "explain/scanner.h"
#include "printable.h"

static void
explain(const uint8_t *data, size_t size, FILE *out, bool as_json)
{
	static struct scanner *scanner;
	FILE *in = fmemopen((void *)data, size, "r");
	struct util_error error;

	scanner = scanner ?: scanner_new(&error);
	if (scanner == NULL || in == NULL)
		abort();
	explain_stream(scanner, in, "input", out, as_json);
	fclose(in);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	bool as_json = size % 2 == 0;
	size_t length;
	char *text;
	FILE *out = open_memstream(&text, &length);
	json_t *parsed = NULL;

	if (out == NULL)
		abort();
	explain(data, size, out, as_json);
	fclose(out);
	if (as_json)
		parsed = json_loadb(text, length, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES,
				    NULL);
	if (as_json && parsed == NULL)
		abort();
	json_decref(parsed);
	for (char *line = strtok(text, "\n"); line != NULL; line = strtok(NULL, "\n"))
		require_printable(line);
	free(text);
	return 0;
}
