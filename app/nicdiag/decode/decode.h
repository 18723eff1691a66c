/* SPDX-License-Identifier: BSD-3-Clause */

/* The parts of `dpdk-nicdiag decode`. */

#ifndef DECODE_H
#define DECODE_H

#include "capture.h"
#include "cli.h"

struct decode_options {
	const char *path;
	bool help;
	bool json;
	bool raw; /* the input is bare blocks, and @setup says how to decode them */
	struct fwtrace_setup setup;
};

/* Reads the strings too. Returns a cli_status; release @options whatever it is. */
int decode_options_parse(struct decode_options *options, int argc, char **argv);
void decode_options_release(struct decode_options *options);
void decode_usage(void);

#define SURVEY_ADDRESSES 64
#define SURVEY_MESSAGES 4096

/* The first few distinct format addresses, by which the strings' bases are judged. */
struct decode_survey {
	unsigned int count;
	uint32_t addresses[SURVEY_ADDRESSES];
};

void decode_survey_add(struct decode_survey *survey, uint32_t address);
/* Warns if the addresses do not fit the strings. */
void decode_survey_report(const struct decode_survey *survey, const struct fwtrace_setup *setup);

#define PRINTER_BUFFER_SIZE (64 * 1024)

/* Writes messages to standard output, and counts what a line of text does not show. */
struct decode_printer {
	struct fwtrace_sink sink;
	bool json;
	bool model;
	uint64_t messages;
	uint64_t unknown;
	uint64_t incomplete;
	uint64_t truncated;
	uint64_t approximate;
	struct decode_survey survey;
	size_t used;
	char buffer[PRINTER_BUFFER_SIZE];
};

void decode_printer_init(struct decode_printer *printer, bool json);
void decode_print_setup(struct decode_printer *printer, const struct capture_device *device);
void decode_print_gap(struct decode_printer *printer, uint32_t cause);
/* Call it before anything else is printed. */
void decode_printer_flush(struct decode_printer *printer);

#endif /* DECODE_H */
