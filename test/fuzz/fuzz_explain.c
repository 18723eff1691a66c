/* SPDX-License-Identifier: BSD-3-Clause */

/* Any input gives printable text, and JSON that parses. */

#include <jansson.h>

#include "explain/output.h"
#include "explain/scanner.h"
#include "printable.h"

static void
explain(const uint8_t *data, size_t size, FILE *out, bool as_json)
{
	FILE *in = fmemopen((void *)data, size, "r");
	struct answer *answer = answer_new(out, as_json);
	static struct scanner *scanner;
	struct util_error error;

	if (in == NULL || answer == NULL)
		abort();
	/* Compiling the patterns for each input would take most of the time. */
	scanner = scanner ?: scanner_new(&answer->hosts, &answer->sink, &error);
	if (scanner == NULL)
		abort();
	scanner->hosts = &answer->hosts;
	scanner->pending.sink = &answer->sink;
	if (scan_file(scanner, in, "logs/node1/input", &error) < 0)
		abort();
	table_clear(&scanner->pending.seen);
	answer_print(answer);
	answer_free(answer);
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
