/* SPDX-License-Identifier: BSD-3-Clause */

/* A file of raw tracer blocks, with all that decodes them. See doc/capture-format.md. */

#ifndef CAPTURE_H
#define CAPTURE_H

#include <stdio.h>

#include "fwtrace.h"

#define CAPTURE_NAME_SIZE 64

struct capture_device {
	char name[CAPTURE_NAME_SIZE];
	char fw_version[CAPTURE_NAME_SIZE];
	uint32_t frequency_khz; /* of the ticks; 0 if it is not known */
	bool model;
};

enum capture_gap {
	CAPTURE_GAP_OVERRUN, /* the device lapped the trace buffer */
	CAPTURE_GAP_RESTART, /* the tracer was stopped, or taken away */
	CAPTURE_GAP_BACKLOG, /* blocks came faster than the file took them */
};

struct capture_writer;

/*
 * Begins a capture that will not grow past @max_size bytes. An earlier capture at @path is kept
 * under a numbered name. One that is being written, and any other file, are refused.
 */
int capture_create(const char *path, uint64_t max_size, struct capture_writer **result,
		   struct util_error *error);

/*
 * Each of these is one system call, so what it wrote outlives the process. They return -EFBIG
 * when the size is reached, having written the blocks that fit. The first failure ends the
 * capture; later calls write nothing and return 0. A setup comes before the first block, and again
 * whenever the strings change.
 */
int capture_write_setup(struct capture_writer *writer, const struct capture_device *device,
			const struct fwtrace_setup *setup, struct util_error *error);
int capture_write_blocks(struct capture_writer *writer, const struct fwtrace_block *blocks,
			 size_t count, struct util_error *error);
int capture_write_gap(struct capture_writer *writer, enum capture_gap cause,
		      struct util_error *error);

/* How many of the blocks that it was given are not in the file. */
uint64_t capture_missing_blocks(const struct capture_writer *writer);

/* Marks the capture as whole, and frees @writer even if that fails. */
int capture_close(struct capture_writer *writer, struct util_error *error);

enum capture_kind {
	CAPTURE_SETUP,
	CAPTURE_BLOCK,
	CAPTURE_GAP,
	/* Nothing follows these. */
	CAPTURE_CLOSED,
	CAPTURE_FULL, /* the writer reached its size limit */
	CAPTURE_UNCLOSED, /* the writer was killed, or is still running */
	CAPTURE_TRUNCATED, /* the file ends inside a record */
};

/* The pointers last until the next read. */
struct capture_item {
	enum capture_kind kind;
	const struct capture_device *device; /* CAPTURE_SETUP; its text is printable */
	const struct fwtrace_setup *setup; /* CAPTURE_SETUP, which precedes every block */
	const struct fwtrace_block *block; /* CAPTURE_BLOCK */
	uint32_t gap_cause; /* CAPTURE_GAP: an enum capture_gap, or a newer one */
};

struct capture_reader;

/* Whether a file that starts with these bytes is a capture, of any version. */
bool capture_recognise(const void *start, size_t length);

/* Reads @file once, from start to end, so it may be a pipe. The caller closes it. */
int capture_reader_create(FILE *file, struct capture_reader **result, struct util_error *error);
int capture_read(struct capture_reader *reader, struct capture_item *item,
		 struct util_error *error);
void capture_reader_destroy(struct capture_reader *reader);

#endif /* CAPTURE_H */
