/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A mapped file of records that outlives a crash. It has one writer, which never waits for a
 * reader. Each lane is a ring of its own, so that a flood of one kind cannot push out another.
 */

#ifndef JOURNAL_H
#define JOURNAL_H

#include "record.h"

enum journal_lane {
	JOURNAL_TRACES, /* firmware messages and their gaps */
	JOURNAL_ERRORS, /* QP errors and the error FIFO's gaps */
	JOURNAL_FLUSHES, /* QP errors that are only a flush, with no cause seen */
	JOURNAL_EVENTS, /* device events and the other gaps */
	JOURNAL_STATUS, /* health, the tracer's states and notices */
	JOURNAL_ROUTINE, /* counters, runs of flushes and recoveries */
	JOURNAL_LANES,
};

#define JOURNAL_LANE(lane) (1u << (lane))
#define JOURNAL_ALL_LANES (JOURNAL_LANE(JOURNAL_LANES) - 1)

/* What the journal is about. All text is terminated; a reader gets it printable. */
struct journal_info {
	uint64_t run; /* set by journal_create(): tells one run from the next */
	uint64_t started_ns; /* likewise */
	uint32_t pid; /* likewise */
	uint32_t model;
	char name[RECORD_NAME_SIZE]; /* of the virtual device */
	char device[RECORD_NAME_SIZE];
	char pci[RECORD_NAME_SIZE];
	char driver[RECORD_NAME_SIZE];
	char fw_ver[RECORD_NAME_SIZE];
	char nicdiag_version[RECORD_NAME_SIZE];
	char dpdk_version[RECORD_NAME_SIZE];
	char kernel_version[RECORD_NAME_SIZE];
};

/* A reader's place. All zeros is before the oldest record of any run. */
struct journal_cursor {
	uint64_t run;
	uint64_t next[JOURNAL_LANES];
};

/* What a reader had to pass over. Reading adds to these. */
struct journal_loss {
	uint64_t overwritten;
	uint64_t damaged;
};

enum journal_state {
	JOURNAL_LIVE, /* a process is writing it */
	JOURNAL_CLOSED,
	JOURNAL_CRASHED, /* never closed, and nobody is writing it; a copy of a live one too */
};

/* The condition of the file when it was opened. */
struct journal_status {
	enum journal_state state;
	uint64_t closed_ns;
	uint64_t missing_bytes; /* the file has been cut short */
	bool header_damaged; /* the info is then empty, and the state is not known */
};

/* Where an earlier run's journal is kept: these are appended to the path. */
#define JOURNAL_KEPT_CLOSED ".previous"
#define JOURNAL_KEPT_CRASH ".crash"
#define JOURNAL_KEPT_OLDER ".crash-older"
#define JOURNAL_KEPT_REPEAT ".crash-repeat"

#define JOURNAL_CURSOR_SIZE 128
/* A reader that stops after so many has seen all that was there when it began, even in a flood. */
#define JOURNAL_MAX_RECORDS 32768

struct journal;

/*
 * Allocates the whole file and maps it. An earlier run's journal at @path is first moved aside;
 * one that another process is writing, and a file that is no journal, are refused.
 */
int journal_create(const char *path, const struct journal_info *info, struct journal **result,
		   struct util_error *error);
/* Opens a live or a dead journal to read. The file is untrusted. */
int journal_open(const char *path, struct journal **result, struct util_error *error);
void journal_close(struct journal *journal);

/* The writer's side, which makes no system call. Appending sets record->seq. */
uint64_t journal_append(struct journal *journal, struct record *record); /* returns its place */
void journal_append_messages(struct journal *journal, struct record *records, unsigned int count);
/* Updates the count in the QP error at @place, unless that has been overwritten. */
void journal_set_flushes(struct journal *journal, uint64_t place, uint32_t flushes);
void journal_set_fw_ver(struct journal *journal, const char *fw_ver);

/* The readers' side, safe from any number of threads beside the writer. */
void journal_get_info(const struct journal *journal, struct journal_info *info);
void journal_get_status(const struct journal *journal, struct journal_status *status);
/* The place after the newest record. */
void journal_end(const struct journal *journal, struct journal_cursor *cursor);
/*
 * Copies the next record of @lanes, in the order of writing, and returns whether there was one.
 * A cursor of another run starts again at the oldest record.
 */
bool journal_next(const struct journal *journal, struct journal_cursor *cursor, unsigned int lanes,
		  struct record *record, struct journal_loss *loss);

/* A cursor as one word, with no comma or space. "0" parses as all zeros. */
void journal_cursor_format(const struct journal_cursor *cursor, char text[JOURNAL_CURSOR_SIZE]);
int journal_cursor_parse(const char *text, struct journal_cursor *cursor);

#endif /* JOURNAL_H */
