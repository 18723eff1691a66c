/* SPDX-License-Identifier: BSD-3-Clause */

/* Streams bare blocks or a capture through the decoder, and says what was wrong with them. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decode.h"

#define INPUT_BLOCKS 256

struct run {
	const char *name;
	int fd;
	struct fwtrace_decoder *decoder;
	struct fwtrace_counts counts; /* of the decoders that are done */
	uint64_t blocks;
	struct util_error error;
	struct decode_printer printer;
	struct fwtrace_block input[INPUT_BLOCKS];
};

static ssize_t
read_input(void *cookie, char *data, size_t size)
{
	struct run *run = cookie;

	/* A pipe may keep us waiting, so show what there is first. */
	decode_printer_flush(&run->printer);
	return TEMP_FAILURE_RETRY(read(run->fd, data, size));
}

static void
decode_block(struct run *run, const struct fwtrace_block *block)
{
	static const struct fwtrace_block unwritten;

	/* A copy of a trace buffer ends in such blocks. */
	if (block->events[0] == 0 && memcmp(block, &unwritten, sizeof(*block)) == 0)
		return;
	run->blocks++;
	fwtrace_decode(run->decoder, block, &run->printer.sink);
}

static void
finish_decoder(struct run *run)
{
	if (run->decoder != NULL) {
		const struct fwtrace_counts *counts = fwtrace_counts(run->decoder);

		fwtrace_flush(run->decoder, &run->printer.sink);
		run->counts.other_events += counts->other_events;
		run->counts.lost_bits += counts->lost_bits;
		run->counts.unfinished_blocks += counts->unfinished_blocks;
		fwtrace_decoder_destroy(run->decoder);
		run->decoder = NULL;
	}
	decode_printer_flush(&run->printer);
}

/* Decodes the whole blocks of the @held bytes of input, and returns how many bytes are left. */
static size_t
decode_held(struct run *run, size_t held)
{
	size_t count = held / sizeof(*run->input), rest = held % sizeof(*run->input);

	for (size_t i = 0; i < count; i++)
		decode_block(run, &run->input[i]);
	memmove(run->input, &run->input[count], rest);
	return rest;
}

static int
decode_raw(struct run *run, const struct fwtrace_setup *setup)
{
	size_t held = 0, total = 0;
	bool is_capture = false;
	ssize_t got;
	int errnum;

	if (fwtrace_decoder_create(setup, &run->decoder, &run->error) < 0)
		return cli_fail(CLI_BAD_USE, "%s", run->error.text);
	while ((got = read_input(run, (char *)run->input + held, sizeof(run->input) - held)) > 0) {
		held += got;
		total += got;
		is_capture = held == total && capture_recognise(run->input, held);
		if (is_capture || ferror_unlocked(stdout))
			break;
		held = decode_held(run, held);
	}
	errnum = errno;
	finish_decoder(run);

	if (is_capture)
		return cli_fail(CLI_BAD_USE,
				"%s is a capture, which has its own strings: leave out "
				"--string-events, --strings and --trc-ver",
				run->name);
	if (got < 0)
		return cli_fail(CLI_BAD_USE, "cannot read %s: %s", run->name, strerror(errnum));
	if (run->counts.unfinished_blocks < run->blocks)
		decode_survey_report(&run->printer.survey, setup);
	if (got == 0 && held != 0)
		return cli_fail(CLI_NOTHING,
				"%s is truncated: its last %zu bytes are not a whole block of %zu",
				run->name, held, sizeof(*run->input));
	return CLI_OK;
}

static int
replay_item(struct run *run, const struct capture_item *item)
{
	switch (item->kind) {
	case CAPTURE_SETUP:
		finish_decoder(run);
		decode_print_setup(&run->printer, item->device);
		return fwtrace_decoder_create(item->setup, &run->decoder, &run->error);
	case CAPTURE_BLOCK:
		decode_block(run, item->block);
		return 0;
	case CAPTURE_GAP:
		if (run->decoder != NULL)
			fwtrace_flush(run->decoder, &run->printer.sink);
		decode_print_gap(&run->printer, item->gap_cause);
		return 0;
	default:
		return 0;
	}
}

static int
decode_capture(struct run *run)
{
	FILE *file = fopencookie(run, "r", (cookie_io_functions_t){.read = read_input});
	struct capture_item item = {CAPTURE_SETUP};
	struct capture_reader *reader = NULL;
	int ret;

	if (file == NULL)
		return cli_fail(CLI_BAD_USE, "cannot read %s: %s", run->name, strerror(errno));
	setvbuf(file, (char *)run->input, _IOFBF, sizeof(run->input));
	ret = capture_reader_create(file, &reader, &run->error);
	while (ret == 0 && item.kind < CAPTURE_CLOSED && !ferror_unlocked(stdout)) {
		ret = capture_read(reader, &item, &run->error);
		if (ret == 0)
			ret = replay_item(run, &item);
	}
	capture_reader_destroy(reader);
	fclose(file);
	finish_decoder(run);

	if (ret < 0)
		return cli_fail(CLI_BAD_USE, "%s: %s%s", run->name, run->error.text,
				ret == -EMEDIUMTYPE
					? "; bare blocks need --string-events and --strings"
					: "");
	if (item.kind == CAPTURE_TRUNCATED)
		return cli_fail(CLI_NOTHING, "%s is truncated; its whole blocks were decoded",
				run->name);
	if (item.kind == CAPTURE_UNCLOSED)
		cli_warn("%s is cut short: its writer was killed, or is still running", run->name);
	if (item.kind == CAPTURE_FULL)
		cli_warn("%s reached its size limit; later blocks were not saved", run->name);
	return CLI_OK;
}

static void
report_counts(const struct run *run)
{
	const struct {
		const char *what;
		uint64_t count;
	} rows[] = {
		{"messages with an unknown string, shown as raw words", run->printer.unknown},
		{"messages with a part missing", run->printer.incomplete},
		{"messages that were too long, and cut", run->printer.truncated},
		{"messages whose time is approximate", run->printer.approximate},
		{"events with the lost bit", run->counts.lost_bits},
		{"events that are not strings, and not shown", run->counts.other_events},
		{"blocks that do not end in a timestamp", run->counts.unfinished_blocks},
	};

	for (size_t i = 0; i < UTIL_DIM(rows); i++)
		if (rows[i].count > 0)
			cli_warn("%s: %" PRIu64, rows[i].what, rows[i].count);
}

static const char *
why_nothing(const struct run *run)
{
	if (run->blocks == 0)
		return "it holds no blocks";
	if (run->counts.unfinished_blocks > run->blocks / 2)
		return "it does not look like the tracer's big-endian blocks";
	if (run->printer.messages > 0)
		return "no format address is the address of a string";
	if (run->counts.other_events > 0)
		return "no event id is in the range of string events";
	return "its blocks hold only timestamps";
}

static int
decode_file(struct run *run, const struct decode_options *options)
{
	int status = options->raw ? decode_raw(run, &options->setup) : decode_capture(run);

	report_counts(run);
	if (status == CLI_OK && run->printer.messages == run->printer.unknown)
		return cli_fail(CLI_NOTHING, "no message was decoded from %s: %s", run->name,
				why_nothing(run));
	return status;
}

static int
decode_path(const struct decode_options *options)
{
	bool piped = strcmp(options->path, "-") == 0;
	struct run *run = calloc(1, sizeof(*run));
	int status;

	if (run == NULL)
		return cli_fail(CLI_BAD_USE, "no memory to decode");
	decode_printer_init(&run->printer, options->json);
	run->name = piped ? "standard input" : options->path;
	run->fd = piped ? STDIN_FILENO : open(options->path, O_RDONLY | O_CLOEXEC);
	if (run->fd < 0)
		status = cli_fail(CLI_BAD_USE, "cannot open %s: %s", run->name, strerror(errno));
	else
		status = decode_file(run, options);
	if (!piped && run->fd >= 0)
		close(run->fd);
	free(run);
	return status;
}

int
decode_main(int argc, char **argv)
{
	struct decode_options options;
	int status = decode_options_parse(&options, argc, argv);

	if (options.help)
		decode_usage();
	else if (status == CLI_OK)
		status = decode_path(&options);
	decode_options_release(&options);
	return status;
}
