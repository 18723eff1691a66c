/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "scanner.h"

#define MAX_STREAMS 16384
#define MAX_ERRORS_SEEN 65536

struct scanner *
scanner_new(struct hosts *hosts, struct finding_sink *sink, struct util_error *error)
{
	struct scanner *scanner = calloc(1, sizeof(*scanner));

	if (scanner != NULL) {
		scanner->hosts = hosts;
		scanner->streams = TABLE_OF(struct stream, MAX_STREAMS);
		scanner->pending.sink = sink;
		scanner->pending.seen = TABLE_OF(uint64_t, MAX_ERRORS_SEEN);
	}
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
	table_clear(&scanner->pending.seen);
	table_clear(&scanner->counter_names);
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

struct stream *
scanner_stream(struct scanner *scanner, const struct finding *finding)
{
	uint32_t command = input_prefix(&scanner->input, finding->line)->command;
	struct stream *stream = scanner->stream;

	if (finding->stream != 0 && finding->stream != stream->key) {
		/* Nearly all of them are of processes that ended long ago. */
		if (scanner->streams.count == MAX_STREAMS)
			table_clear(&scanner->streams);
		stream = table_get(&scanner->streams, finding->stream) ?: &scanner->unlabelled;
	}
	if (stream->section == 0 || stream->command != command) {
		memset(&stream->command, 0, sizeof(*stream) - offsetof(struct stream, command));
		stream->command = command;
		stream->section = ++scanner->sections;
		stream->port = -1;
	}
	return scanner->stream = stream;
}

static void
restart(struct scanner *scanner)
{
	scanner->previous_end = scanner->cursor = scanner->counted = scanner->input.text;
	scanner->line = 1;
	scanner->trace_wrapped = false;
	scanner->unlabelled = (struct stream){0};
	scanner->stream = &scanner->unlabelled;
	scanner->pending.head = scanner->pending.tail = 0;
	scanner->pending.saw_mellanox = scanner->pending.saw_other_vendor = false;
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
scan_file(struct scanner *scanner, FILE *file, const char *path, struct util_error *error)
{
	struct input *input = &scanner->input;
	struct host *stand_in = hosts_add_file(scanner->hosts, path);
	int result = 0;

	if (stand_in == NULL)
		return util_fail(error, ENOSPC, "there are more than %u files and hosts",
				 MAX_HOSTS);
	scanner->path = stand_in->path;
	input_start(input, file, (struct prefix_reader){scanner->hosts, stand_in});
	restart(scanner);
	while (!input->ended) {
		size_t held_back;

		result = advance(scanner);
		held_back = input->ended ? 0 : MIN(input->length, LOOK_AHEAD);
		matcher_run(scanner, input->text + input->length - held_back);
	}
	pending_flush(&scanner->pending);
	table_clear(&scanner->streams);
	input_end(input);
	return result < 0 ? util_fail(error, -result, "%s", strerror(-result)) : 0;
}
