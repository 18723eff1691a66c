/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "scanner.h"

struct scanner *
scanner_new(struct util_error *error)
{
	struct scanner *scanner = calloc(1, sizeof(*scanner));

	if (scanner == NULL || input_init(&scanner->input) < 0 ||
	    (scanner->pending.ring = calloc(MAX_PENDING, sizeof(struct finding))) == NULL)
		util_fail(error, ENOMEM, "out of memory");
	else if ((scanner->matcher = matcher_new(error)) != NULL)
		return scanner;
	scanner_free(scanner);
	return NULL;
}

void
scanner_free(struct scanner *scanner)
{
	if (scanner == NULL)
		return;
	matcher_free(scanner->matcher);
	free(scanner->pending.ring);
	input_free(&scanner->input);
	free(scanner);
}

uint64_t
scanner_line(struct scanner *scanner, const char *position)
{
	while (scanner->counted < position) {
		const char *end = memchr(scanner->counted, '\n', position - scanner->counted);

		scanner->line += end != NULL;
		scanner->counted = end != NULL ? end + 1 : position;
	}
	return scanner->line;
}

static void
restart(struct scanner *scanner, FILE *file, struct finding_sink *sink)
{
	*scanner = (struct scanner){
		.input = scanner->input,
		.matcher = scanner->matcher,
		.pending = {sink, scanner->pending.ring},
		.previous_end = scanner->input.text,
		.cursor = scanner->input.text,
		.counted = scanner->input.text,
		.line = 1,
	};
	input_start(&scanner->input, file);
}

/* Moves the window on, keeping what the next statement may look back at. */
static int
advance(struct scanner *scanner)
{
	const char *text = scanner->input.text;
	size_t done = MAX(scanner->cursor - text, LOOK_BEHIND) - LOOK_BEHIND;

	scanner_line(scanner, text + done);
	scanner->cursor -= done;
	scanner->counted -= done;
	scanner->previous_end = MAX(scanner->previous_end, text + done) - done;
	return input_advance(&scanner->input, done);
}

int
scan_file(struct scanner *scanner, FILE *file, struct finding_sink *sink, struct util_error *error)
{
	struct input *input = &scanner->input;
	int result = 0;

	restart(scanner, file, sink);
	while (!input->ended && (result = advance(scanner)) == 0) {
		size_t held_back = input->ended ? 0 : MIN(input->length, LOOK_AHEAD);

		matcher_run(scanner, input->text + input->length - held_back);
	}
	pending_flush(&scanner->pending);
	return result < 0 ? util_fail(error, -result, "%s", strerror(-result)) : 0;
}
