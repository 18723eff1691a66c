/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A mapped file of records that outlives a crash. It has one writer, which never waits for a
 * reader. Records are kept in separate rings, so that a flood of one kind cannot push out another.
 */

#ifndef JOURNAL_H
#define JOURNAL_H

#include "record.h"

/* What a reader can ask for. Each lane is one ring or several. */
enum journal_lane {
	JOURNAL_TRACES, /* firmware messages and their gaps */
	JOURNAL_ERRORS, /* QP errors and the error FIFO's gaps */
	JOURNAL_FLUSHES, /* QP errors that are only a flush, with no cause seen */
	JOURNAL_EVENTS, /* device events and the other gaps */
	JOURNAL_STATUS, /* diagnoses, health, the tracer's states and notices */
	JOURNAL_ROUTINE, /* counters, readings, runs of flushes and recoveries */
	JOURNAL_LANES,
};

#define JOURNAL_LANE(lane) (1u << (lane))
#define JOURNAL_ALL_LANES (JOURNAL_LANE(JOURNAL_LANES) - 1)

#define JOURNAL_RINGS 13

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
	uint64_t next[JOURNAL_RINGS];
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
	unsigned int version;
	uint64_t closed_ns;
	/* When the writer last showed that it ran, on both clocks. 0 in version 1. */
	uint64_t alive_ns;
	uint64_t alive_monotonic_ns;
	uint64_t missing_bytes; /* the file has been cut short */
	bool header_damaged; /* the info is then empty, and the state is not known */
	bool incident; /* the file is an excerpt that was saved as an incident */
};

/* Where an earlier run's journal is kept: these are appended to the path. */
#define JOURNAL_KEPT_CLOSED ".previous"
#define JOURNAL_KEPT_FAULT ".fault" /* an earlier closed run that had a fault */
#define JOURNAL_KEPT_UNCLOSED ".unclosed" /* never closed, with no fault: no reason for alarm */
#define JOURNAL_KEPT_CRASH ".crash" /* never closed, with a fault; so are the next two */
#define JOURNAL_KEPT_OLDER ".crash-older"
#define JOURNAL_KEPT_REPEAT ".crash-repeat"

#define JOURNAL_CURSOR_SIZE 256
/* A reader that stops after so many has seen all that was there when it began, even in a flood. */
#define JOURNAL_MAX_RECORDS 49152

#define JOURNAL_MAX_FACTS 128
#define JOURNAL_FACT_NAME_SIZE 48
#define JOURNAL_FACT_SIZE 456

struct journal;

/* The life cycle */

/*
 * Allocates the whole file and maps it. An earlier run's journal at @path is first moved aside;
 * one that another process is writing, and a file that is no journal, are refused.
 */
int journal_create(const char *path, const struct journal_info *info, struct journal **result,
		   struct util_error *error);
/*
 * The same for a path that the user did not choose. If it is in use, a free name beside it is
 * taken. If it is empty or cannot be written, the journal is kept in memory: the call then returns
 * 1, with a notice for the user in @error.
 */
int journal_create_default(const char *path, const struct journal_info *info,
			   struct journal **result, struct util_error *error);
/*
 * Takes a copy of a live or a dead journal, or of an incident, to read. The file is untrusted.
 * Errors that a dead writer had accepted and not yet recorded become ordinary records.
 */
int journal_open(const char *path, struct journal **result, struct util_error *error);
/* The same without the records, which is much less work. */
int journal_open_header(const char *path, struct journal **result, struct util_error *error);
/* Marks the file closed and lets the next run have it. The memory stays valid until the close. */
void journal_finish(struct journal *journal);
/* As journal_finish(), after a failed probe: the file is removed, unless it holds a fault. */
void journal_discard(struct journal *journal);
void journal_close(struct journal *journal);
/* Where another process can open it. That is under /proc for a journal in memory. */
const char *journal_path(const struct journal *journal);
bool journal_is_in_memory(const struct journal *journal);

/* The writer's side: one thread at a time, with no system call. Appending sets record->seq. */

/* Returns the record's place. A monotonic_ns of 0 is set to now. */
uint64_t journal_append(struct journal *journal, struct record *record);
/* For firmware messages, whose monotonic_ns is always set to now. */
void journal_append_messages(struct journal *journal, struct record *records, unsigned int count);
/* Updates the count in the QP error at @place, unless that has been overwritten. */
void journal_set_flushes(struct journal *journal, uint64_t place, uint32_t flushes);

/* The writing process's other threads. */

/* Keeps the next messages where a flood cannot reach them. A health fault does the same. */
void journal_expect_dump(struct journal *journal);
void journal_set_fw_ver(struct journal *journal, const char *fw_ver);
/* For a device that arrives after the journal was created. Takes its names, model and version. */
void journal_set_device(struct journal *journal, const struct journal_info *info);
/*
 * Sets a fact, which never rolls off, or removes it if @value is empty. Long text is cut. This
 * takes a lock, so it is not for the poll step. "application" and "host" are set from the start.
 */
int journal_set_fact(struct journal *journal, const char *name, const char *value);

/* The readers' side, safe from any number of threads beside the writer. */

void journal_get_info(const struct journal *journal, struct journal_info *info);
void journal_get_status(const struct journal *journal, struct journal_status *status);
/* Gives printable text, which is empty if there is no such fact. Returns whether there is. */
bool journal_get_fact(const struct journal *journal, const char *name,
		      char value[JOURNAL_FACT_SIZE]);
/* Sends every fact as a text field. */
void journal_fact_fields(const struct journal *journal, struct util_fields *fields);
/* Whether any record passes record_is_fault(). */
bool journal_has_fault(const struct journal *journal);
/* The place after the newest record. */
void journal_end(const struct journal *journal, struct journal_cursor *cursor);
/* The place before the newest @count records of @lanes. */
void journal_newest(const struct journal *journal, unsigned int lanes, unsigned int count,
		    struct journal_cursor *cursor);
/*
 * Copies the next record of @lanes, in the order of writing, and returns whether there was one.
 * A cursor of another run starts again at the oldest record. A journal from journal_open() begins
 * with its older readings, which have been thinned to one a minute or one an hour.
 */
bool journal_next(const struct journal *journal, struct journal_cursor *cursor, unsigned int lanes,
		  struct record *record, struct journal_loss *loss);

/* A cursor as one word, with no comma or space. "0" parses as all zeros. */
void journal_cursor_format(const struct journal_cursor *cursor, char text[JOURNAL_CURSOR_SIZE]);
int journal_cursor_parse(const char *text, struct journal_cursor *cursor);

#endif /* JOURNAL_H */
