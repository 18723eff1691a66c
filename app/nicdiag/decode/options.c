/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "decode.h"

#define MAX_TRC_VER 3
#define NUMBER_SIZE 32

void
decode_usage(void)
{
	puts("Usage: dpdk-nicdiag decode [--json] CAPTURE\n"
	     "       dpdk-nicdiag decode [--json] --string-events FIRST:COUNT\n"
	     "                --strings BASE:FILE... [--trc-ver N] BLOCKS\n"
	     "\n"
	     "Prints each firmware trace message as \"[0x<ticks>] <lost> [0x<event id>] <text>\".\n"
	     "A CAPTURE is the file of the device argument capture=. BLOCKS is the tracer's\n"
	     "256-byte blocks, in the order written. Either may be - for standard input.\n"
	     "\n"
	     "  --string-events FIRST:COUNT  the event ids that carry strings\n"
	     "  --strings BASE:FILE          a section of format strings, and its address;\n"
	     "                               up to 8, of up to 16 MiB each\n"
	     "  --trc-ver N                  the tracer's version, 0 to 3 (1)\n"
	     "  --json                       print one JSON object a line\n"
	     "  -h, --help                   print this\n"
	     "\n"
	     "Numbers are decimal, or hex after 0x. Exit status: 0; 1 if no message could be\n"
	     "decoded or the input is truncated; 2 for bad use or input that cannot be read.\n"
	     "\n"
	     "Examples:\n"
	     "  dpdk-nicdiag decode fw.capture\n"
	     "  zcat fw.capture.gz | dpdk-nicdiag decode --json -\n"
	     "  dpdk-nicdiag decode --string-events 0xb8:2 --strings 0x800000:strings.bin "
	     "blocks.bin");
}

/* Parses the number before a colon. Returns what follows the colon, or NULL. */
static const char *
parse_first_of_pair(const char *text, uint64_t max, uint64_t *value)
{
	size_t length = strcspn(text, ":");
	char number[NUMBER_SIZE];

	if (text[length] != ':' || length >= sizeof(number))
		return NULL;
	snprintf(number, sizeof(number), "%.*s", (int)length, text);
	return util_parse_number(number, max, value) == 0 ? text + length + 1 : NULL;
}

static int
parse_events(struct fwtrace_setup *setup, const char *text)
{
	uint64_t first;
	uint64_t count;
	const char *rest = parse_first_of_pair(text, UINT8_MAX, &first);

	if (rest == NULL || util_parse_number(rest, UINT8_MAX, &count) != 0 || count == 0)
		return cli_fail(CLI_BAD_USE,
				"--string-events takes FIRST:COUNT, with FIRST from 0 and COUNT "
				"from 1 to 255, not '%s'",
				text);
	setup->first_string_event = first;
	setup->string_event_count = count;
	return CLI_OK;
}

static int
read_section(struct fwtrace_section *section, FILE *file, const char *path)
{
	/* The file may be a pipe, whose size is not known. Only what is read is touched. */
	char *data = malloc(FWTRACE_MAX_SECTION_SIZE + 1);
	char *fitted;

	if (data == NULL)
		return cli_fail(CLI_BAD_USE, "no memory for the strings %s", path);
	section->size = fread(data, 1, FWTRACE_MAX_SECTION_SIZE + 1, file);
	fitted = realloc(data, section->size + 1);
	section->data = fitted != NULL ? fitted : data;
	if (ferror(file))
		return cli_fail(CLI_BAD_USE, "cannot read the strings %s: %s", path,
				strerror(errno));
	if (section->size > FWTRACE_MAX_SECTION_SIZE)
		return cli_fail(CLI_BAD_USE, "the strings %s are larger than the limit of %u MiB",
				path, FWTRACE_MAX_SECTION_SIZE >> 20);
	if (section->size > 0 && memchr(section->data, 0, section->size) == NULL)
		cli_warn("%s holds no strings: each must end in a NUL byte", path);
	return CLI_OK;
}

static bool
overlap(const struct fwtrace_section *a, const struct fwtrace_section *b)
{
	return MAX(a->base, b->base) <
	       MIN((uint64_t)a->base + a->size, (uint64_t)b->base + b->size);
}

static int
add_section(struct fwtrace_setup *setup, const char *text)
{
	struct fwtrace_section *section = &setup->sections[setup->section_count];
	uint64_t base;
	const char *path = parse_first_of_pair(text, UINT32_MAX, &base);
	FILE *file;
	int status;

	if (path == NULL || *path == '\0')
		return cli_fail(CLI_BAD_USE,
				"--strings takes BASE:FILE, with a 32-bit BASE such as 0x800000, "
				"not '%s'",
				text);
	if (setup->section_count == FWTRACE_MAX_SECTIONS)
		return cli_fail(CLI_BAD_USE, "--strings may be given at most %u times",
				FWTRACE_MAX_SECTIONS);
	file = fopen(path, "re");
	if (file == NULL)
		return cli_fail(CLI_BAD_USE, "cannot open the strings %s: %s", path,
				strerror(errno));
	setup->section_count++;
	section->base = base;
	status = read_section(section, file, path);
	fclose(file);
	for (const struct fwtrace_section *other = setup->sections; other < section; other++)
		if (status == CLI_OK && overlap(other, section))
			return cli_fail(CLI_BAD_USE,
					"the strings %s at base 0x%x overlap those at base 0x%x",
					path, section->base, other->base);
	return status;
}

static int
parse_option(struct decode_options *options, int option)
{
	uint64_t version;

	options->raw |= strchr("esv", option) != NULL;
	switch (option) {
	case 'e':
		return parse_events(&options->setup, optarg);
	case 's':
		return add_section(&options->setup, optarg);
	case 'v':
		if (util_parse_number(optarg, MAX_TRC_VER, &version) != 0)
			return cli_fail(CLI_BAD_USE, "--trc-ver takes 0 to %u, not '%s'",
					MAX_TRC_VER, optarg);
		options->setup.trc_ver = version;
		return CLI_OK;
	case 'j':
		options->json = true;
		return CLI_OK;
	case 'h':
		options->help = true;
		return CLI_OK;
	default:
		return cli_fail(CLI_BAD_USE, "see dpdk-nicdiag decode --help");
	}
}

int
decode_options_parse(struct decode_options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{"string-events", required_argument, NULL, 'e'},
		{"strings", required_argument, NULL, 's'},
		{"trc-ver", required_argument, NULL, 'v'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{NULL},
	};
	int option;

	*options = (struct decode_options){.setup.trc_ver = 1};
	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		int status = parse_option(options, option);

		if (status != CLI_OK || options->help)
			return status;
	}
	if (argc - optind != 1)
		return cli_fail(CLI_BAD_USE, "decode takes one file, or - for standard input; "
					     "see dpdk-nicdiag decode --help");
	options->path = argv[optind];
	if (options->raw && options->setup.string_event_count == 0)
		return cli_fail(CLI_BAD_USE, "blocks need --string-events FIRST:COUNT");
	if (options->raw && options->setup.section_count == 0)
		return cli_fail(CLI_BAD_USE, "blocks need --strings BASE:FILE");
	return CLI_OK;
}

void
decode_options_release(struct decode_options *options)
{
	for (unsigned int i = 0; i < options->setup.section_count; i++)
		free((void *)options->setup.sections[i].data);
}
