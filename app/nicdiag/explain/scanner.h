/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finds evidence in a stream of text.
 *
 * files.c opens the input, and input.c cleans the text into a window. matcher.c looks through it,
 * and tries the patterns of the tables where a keyword stands. A pattern may run over line ends,
 * which is how wrapped lines are read. Findings wait in pending.c for the lines that complete them.
 */

#ifndef EXPLAIN_SCANNER_H
#define EXPLAIN_SCANNER_H

#include <iconv.h>
#include <stdio.h>

#include "characters.h"
#include "hosts.h"
#include "symptoms.h"

#define MAX_LINE_LENGTH (4U << 20) /* devlink prints a whole dump as one line of JSON */
#define LOOK_BEHIND 256 /* the longest prefix that is searched for a host or a device */
#define LOOK_AHEAD 2048 /* the longest statement, with its wrapped lines */
#define MAX_PENDING 2048 /* each of 1,000 hosts may be half way through a finding */
#define MAX_FINDINGS_APART 32 /* of one stream, between two parts of one finding */
#define MAX_LINES_APART 100
#define MAX_LABELLED_LINES_APART 20000 /* if other streams' lines lie between */
#define MAX_READINGS 16 /* in one statement */

struct scanner;

/* The scanner gives its findings to @sink, and what it learns of hosts to @hosts. */
struct scanner *scanner_new(struct hosts *hosts, struct finding_sink *sink,
			    struct util_error *error);
void scanner_free(struct scanner *scanner);
/* Reads all of @file. Returns 0 or a negative errno. */
int scan_file(struct scanner *scanner, FILE *file, const char *path, struct util_error *error);

/* files.c: reads a file, a folder or an archive. Returns false after a warning that it could not.
 */

bool scan_path(struct scanner *scanner, char *path);

/* stamps.c */

struct stamp {
	struct moment moment;
	int64_t zone_ns; /* local time less UTC, if the stamp shows it */
};

/* Returns the end of the time stamp at @text, or NULL. */
const char *stamp_read(const char *text, struct stamp *stamp);

/* prefix.c */

/* What stood before a line. */
struct prefix {
	struct moment moment;
	struct host *host; /* whose line it is, which may be a stand-in */
	struct host *log_host; /* as syslog or pdsh names it, or NULL */
	uint64_t process; /* from its rank or its syslog tag; 0 for the kernel, or none */
	uint64_t stream;
	uint32_t turn;
	uint32_t command; /* how many prompts came before it */
	bool stamped; /* it has a time, though perhaps one of no use */
	bool has_rank;
	bool numbered; /* as by srun */
};

struct prefix_reader {
	struct hosts *hosts;
	struct host *file;
	struct host *shell; /* the host of the last prompt or banner, or NULL */
	uint32_t commands;
	bool numbered;
	bool next_is_numbered;
	bool after_rule;
	char banner[FINDING_TEXT_SIZE];
};

/* Adds to @prefix. @line ends with a newline. Returns the end of its prefix. */
const char *prefix_read(struct prefix_reader *reader, const char *line, struct prefix *prefix);

/* unwrap.c */

/* If @text is a log's line inside JSON, writes that to @out, which has room for @length bytes. */
bool unwrap_json(struct hosts *hosts, const char *text, size_t length, char *out,
		 struct prefix *prefix);

/* input.c */

/* The white space that takes the place of a prefix with a time. */
#define STAMP '\f'
/* It starts a line of another host or process than the last, so that no statement reads on. */
#define BARRIER '\1'

struct input {
	FILE *file;
	char *raw;
	size_t raw_length;
	bool skipping; /* the rest of a line that is too long */
	bool after_cr;
	bool ended;
	int error;
	uint64_t lines;
	size_t wrap_width; /* where a terminal broke lines in mid-word, or 0 */
	char *unwrapped;
	struct prefix_reader reader;
	uint64_t last_stream;
	uint32_t turns;
	iconv_t utf16; /* or NULL */
	struct prefix *prefixes; /* a ring, by the number of the line */
	/* Clean text: zeros before it, a terminator and padding after it. */
	char *text;
	size_t length;
};

int input_init(struct input *input);
void input_free(struct input *input);
void input_start(struct input *input, FILE *file, struct prefix_reader reader);
void input_end(struct input *input);
/* Drops the first @done bytes of the text and adds more lines. Returns 0 or a negative errno. */
int input_advance(struct input *input, size_t done);
struct prefix *input_prefix(const struct input *input, uint64_t line);

/* The tables of patterns, whose notation is in patterns.h */

enum pattern_role {
	OPENS, /* a new finding */
	JOINS, /* the printer's last finding, or else opens one */
	FOLLOWS, /* as JOINS, but means nothing alone */
	STEERS, /* how the following text is read */
	READS, /* the state of a link, a module or a slot, into a listing */
};

struct pattern {
	const struct printer *printer;
	enum pattern_role role;
	/*
	 * In lower case; it starts a word. After its first three bytes a space stands for any white
	 * space or none, so a common word can be narrowed by those that must follow it.
	 */
	const char *keyword;
	const char *regex; /* matched from the keyword on; NULL if the keyword is all there is to
			      match */
	/* Works on the captured values, and returns false to reject the match. May be NULL. */
	bool (*finish)(struct scanner *scanner, struct finding *finding);
	const char *note;
	unsigned int words_before; /* the regex starts this many words before the keyword */
	/* What an event is observed as: a signal, or the symptom of a call that failed with its
	 * errno. */
	enum diagnosis_signal signal;
	enum diagnosis_symptom_id symptom;
	enum diagnosis_call call;
	int value;
	const char *function; /* that prints the statement */
	const char *sample;
};

/* matcher.c */

/* Each table ends with an entry that has no keyword, and this list with NULL. */
extern const struct pattern *const pattern_tables[];

struct matcher;
struct matcher *matcher_new(struct util_error *error);
void matcher_free(struct matcher *matcher);
/* Handles each statement whose keyword lies between the scanner's cursor and @limit. */
void matcher_run(struct scanner *scanner, const char *limit);

/* pending.c */

struct pending {
	struct finding_sink *sink;
	struct finding *ring;
	uint64_t streams[MAX_PENDING]; /* the findings' own, side by side for the searches */
	struct table seen; /* the errors that "Last error:" may repeat */
	uint64_t head; /* the number of findings so far */
	uint64_t tail;
	bool saw_mellanox; /* anywhere in the input so far */
	bool saw_other_vendor;
};

/* Where the next finding is built. It is forgotten unless it is then opened. */
struct finding *pending_draft(struct pending *pending);
struct finding *pending_open(struct pending *pending);
/* The findings that @draft could add to: newest first, then NULL. @search starts as zeros. */
struct pending_search {
	uint64_t index;
	unsigned int found;
};
struct finding *pending_recent(struct pending *pending, const struct finding *draft,
			       struct pending_search *search);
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

/* Calls @add with the start of each counter's name, and stops at its first error. */
int listing_keywords(int (*add)(void *arg, const char *keyword, size_t length), void *arg);
/* Fills in what is known of the counter that has this name. Returns false if nothing is. */
bool listing_identify(struct finding_counter *counter);
bool listing_heading(struct scanner *scanner, struct finding *draft);
bool listing_columns(struct scanner *scanner, struct finding *draft);
bool listing_start(struct scanner *scanner, struct finding *draft);
bool listing_read_path(struct scanner *scanner, struct finding *draft);
bool listing_read_words(struct scanner *scanner, struct finding *draft);
bool listing_add_queue(struct scanner *scanner, struct finding *draft);
bool listing_read(struct scanner *scanner, struct finding *draft);
/* Adds the scanner's readings to the listing that they belong to. */
bool listing_add_readings(struct scanner *scanner, struct finding *draft);

/* origin.c */

/* Takes what the prefix of its line said. */
void origin_locate(struct scanner *scanner, struct finding *finding);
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
int words_link_reason(const char *text);
/* Looks through the rest of a statement for an errno's words or number. */
int words_errno(const char *text);

#define MAX_COLUMNS 16

/* What one host or process is in the middle of. */
struct stream {
	uint64_t key;
	struct rows rows;
	char devlink_pci[FINDING_TEXT_SIZE]; /* the device that devlink was last asked about */
	unsigned int repeats_due; /* how many "Last error:" lines still lack their error */
	/* The heading of the listing that is being read. */
	uint32_t command;
	uint64_t section;
	bool foreign; /* lspci is at another vendor's device */
	struct device_names device;
	char interface[FINDING_TEXT_SIZE];
	int port; /* or -1 */
	unsigned int column_count;
	int column_ports[MAX_COLUMNS]; /* -1 for a total */
};

struct scanner {
	struct input input;
	const char *path;
	struct hosts *hosts;
	struct matcher *matcher;
	struct pending pending;
	struct table streams;
	struct table counter_names; /* a cache */
	struct stream unlabelled;
	struct stream *stream; /* the last that was used */
	uint64_t sections;
	struct finding_counter readings[MAX_READINGS];
	unsigned int reading_count;
	const char *keyword;
	const char *previous_end; /* of the last statement */
	const char *start; /* of this one */
	const char *cursor; /* its end so far */
	const char *counted; /* how far lines have been counted */
	uint64_t line;
	bool trace_wrapped; /* the last trace message ran over a line end */
};

/* The state of the stream that @finding is of. A line with no label may be a wrapped one. */
struct stream *scanner_stream(struct scanner *scanner, const struct finding *finding);
/* Returns the number of the line at @position, which may not move backwards. */
uint64_t scanner_line(struct scanner *scanner, const char *position);

#endif /* EXPLAIN_SCANNER_H */
