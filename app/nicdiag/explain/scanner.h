/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finds evidence in a stream of text.
 *
 * input.c cleans the text into a window. matcher.c looks through it, and tries the
 * patterns of the tables where a keyword stands. A pattern may run over line ends, which is how
 * wrapped lines are read. Findings wait in pending.c for the lines that complete them.
 */

#ifndef EXPLAIN_SCANNER_H
#define EXPLAIN_SCANNER_H

#include <iconv.h>
#include <stdio.h>

#include "characters.h"
#include "finding.h"

#define MAX_LINE_LENGTH (4U << 20) /* devlink prints a whole dump as one line of JSON */
#define LOOK_BEHIND 256 /* the longest prefix that is searched for a host or a device */
#define LOOK_AHEAD 2048 /* the longest statement, with its wrapped lines */
#define MAX_PENDING 32
#define MAX_LINES_APART 100 /* between two parts of one finding */

struct scanner;

/* Reads all of @file. Returns 0 or a negative errno. */
int scan_file(struct scanner *scanner, FILE *file, struct finding_sink *sink,
	      struct util_error *error);
struct scanner *scanner_new(struct util_error *error);
void scanner_free(struct scanner *scanner);

/* stamps.c: adds the time stamp at @text to @moment, and returns its end, or else NULL. */

const char *stamp_read(const char *text, struct moment *moment);

/* prefix.c */

/* What stood before a line. */
struct prefix {
	bool stamped; /* it has a time, though perhaps one of no use */
	struct moment moment;
	char host[FINDING_TEXT_SIZE];
};

/* @line ends with a newline. Returns the end of its prefix. */
const char *prefix_read(const char *line, struct prefix *prefix);

/* input.c */

/* The white space that takes the place of a prefix with a time. */
#define STAMP '\f'

struct input {
	FILE *file;
	char *raw;
	size_t raw_length;
	bool skipping; /* the rest of a line that is too long */
	bool after_cr;
	bool ended;
	uint64_t lines;
	size_t wrap_width; /* where a terminal broke lines in mid-word, or 0 */
	iconv_t utf16; /* or NULL */
	struct prefix *prefixes; /* a ring, by the number of the line */
	/* Clean text: zeros before it, a terminator and padding after it. */
	char *text;
	size_t length;
};

int input_init(struct input *input);
void input_free(struct input *input);
void input_start(struct input *input, FILE *file);
/* Drops the first @done bytes of the text and adds more lines. Returns 0 or a negative errno. */
int input_advance(struct input *input, size_t done);
struct prefix *input_prefix(const struct input *input, uint64_t line);

/* The tables of patterns, whose notation is in patterns.h */

enum pattern_role {
	OPENS, /* a new finding */
	JOINS, /* the printer's last finding, or else opens one */
	FOLLOWS, /* as JOINS, but means nothing alone */
	STEERS, /* how the following text is read */
};

struct pattern {
	const struct printer *printer;
	enum pattern_role role;
	/*
	 * In lower case; it starts a word. After its first three bytes a space stands for any white
	 * space or none, so a common word can be narrowed by those that must follow it.
	 */
	const char *keyword;
	const char *regex; /* matched from the keyword on; NULL if @finish reads the text itself */
	/* Works on the captured values, and returns false to reject the match. May be NULL. */
	bool (*finish)(struct scanner *scanner, struct finding *finding);
	const char *note;
	unsigned int words_before; /* the regex starts this many words before the keyword */
	enum diagnosis_signal
		signal; /* what an event is observed as, unless it has an EQE's type */
};

/* matcher.c */

struct matcher;
struct matcher *matcher_new(struct util_error *error);
void matcher_free(struct matcher *matcher);
/* Handles each statement whose keyword lies between the scanner's cursor and @limit. */
void matcher_run(struct scanner *scanner, const char *limit);

/* pending.c */

struct pending {
	struct finding_sink *sink;
	struct finding *ring;
	uint64_t head; /* the number of findings so far */
	uint64_t tail;
	bool saw_mellanox; /* anywhere in the input so far */
	bool saw_other_vendor;
};

/* Where the next finding is built. It is forgotten unless it is then opened. */
struct finding *pending_draft(struct pending *pending);
struct finding *pending_open(struct pending *pending);
/* The findings that @line could still add to, newest first, then NULL. */
struct finding *pending_recent(struct pending *pending, unsigned int age, uint64_t line);
/* The newest of them with the printer and the origin of @draft, or NULL. */
struct finding *pending_latest_like(struct pending *pending, const struct finding *draft);
/* Adds the draft to the finding that it continues, and returns that one, or NULL. */
struct finding *pending_join(struct pending *pending);
void pending_flush(struct pending *pending);

/* rows.c */

enum rows_subject {
	ROWS_CQE,
	ROWS_SWAPPED_CQE, /* in little-endian words */
	ROWS_WQE,
	ROWS_DUMP, /* a ring in one of net_mlx5's dump files */
	ROWS_OTHER,
};

struct rows {
	enum rows_subject subject;
	uint32_t next_offset;
	uint64_t last_line;
	/* The latest rows with offsets and without, and how many bytes of each are in order. */
	uint8_t block[FAULT_RAW_SIZE];
	uint32_t block_length;
	uint8_t words[FAULT_RAW_SIZE];
	uint32_t words_length;
	uint64_t words_line;
	struct fault_dump dump;
	uint64_t dump_line; /* of the dump's first line, or 0 */
};

bool rows_read(struct scanner *scanner, struct finding *draft);
bool rows_read_bracketed(struct scanner *scanner, struct finding *draft);
bool rows_expect_cqe(struct scanner *scanner, struct finding *draft);
bool rows_expect_swapped_cqe(struct scanner *scanner, struct finding *draft);
bool rows_expect_wqe(struct scanner *scanner, struct finding *draft);
bool rows_expect_other(struct scanner *scanner, struct finding *draft);
bool rows_start_dump(struct scanner *scanner, struct finding *draft);
bool rows_expect_ring(struct scanner *scanner, struct finding *draft);

/* traces.c */

bool trace_read_line(struct scanner *scanner, struct finding *draft);
bool trace_read_json(struct scanner *scanner, struct finding *draft);

/* listings.c */

extern const struct printer listing_printer;

bool listing_start(struct scanner *scanner, struct finding *draft);
bool listing_read_path(struct scanner *scanner, struct finding *draft);
bool listing_read(struct scanner *scanner, struct finding *draft);

/* origin.c */

/* Takes the host, the process and the device from the text before the statement. */
void origin_read(struct scanner *scanner, struct finding *finding);
/* Takes the device that devlink was last asked about. */
bool origin_from_devlink(struct scanner *scanner, struct finding *finding);
/* Whose device has this name, as far as the name tells. */
enum fault_vendor origin_vendor(const char *ibdev);

/* words.c: each returns the value that the words at @text stand for, or -1. */

int words_wc_status(const char *text);
int words_async_event(const char *text);
int words_module_error(const char *text);
int words_wqe_opcode(const char *text);

struct scanner {
	struct input input;
	struct matcher *matcher;
	struct pending pending;
	struct rows rows;
	const char *previous_end; /* of the last statement */
	const char *start; /* of this one */
	const char *cursor; /* its end so far */
	const char *counted; /* how far lines have been counted */
	uint64_t line;
	char devlink_pci[FINDING_TEXT_SIZE]; /* the device that devlink was last asked about */
	bool trace_wrapped; /* the last trace message ran over a line end */
};

/* Returns the number of the line at @position, which may not move backwards. */
uint64_t scanner_line(struct scanner *scanner, const char *position);

#endif /* EXPLAIN_SCANNER_H */
