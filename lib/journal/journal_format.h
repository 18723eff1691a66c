/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The file's layout, which doc/journal.md describes, and what the library's files share. The sizes
 * belong to the version and are not stored, so that no damage to the header can hide the records.
 */

#ifndef JOURNAL_FORMAT_H
#define JOURNAL_FORMAT_H

#include <assert.h>
#include <limits.h>
#include <pthread.h>

/* By default xxHash 0.8.1 reads through pointers of another type, so GCC may hash stale bytes. */
#define XXH_FORCE_MEMORY_ACCESS 0
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "journal_excerpt.h"
#include "journal_reports.h"

#define JOURNAL_MAGIC "NICDIAGJ"
#define JOURNAL_VERSION 2
#define JOURNAL_HEADER_SIZE 4096
#define JOURNAL_EXCERPT_MARK UINT64_C(0x0054505245435845) /* "EXCERPT" */

/* The file is accessed a word at a time, whatever the type of what the words hold. */
typedef uint64_t __attribute__((may_alias)) journal_word;

/* Version 1 has only the first six. */
enum ring_index {
	RING_TRACES,
	RING_ERRORS,
	RING_FLUSHES,
	RING_EVENTS,
	RING_STATUS,
	RING_ROUTINE,
	RING_LONG_TRACES, /* messages that do not fit the slots of RING_TRACES */
	RING_DUMPS,
	RING_FIRST_ERRORS,
	RING_FAULTS, /* health, and diagnoses of level error or worse */
	RING_READINGS,
	RING_MINUTES, /* readings that have left RING_READINGS, thinned */
	RING_HOURS,
	RING_HELD, /* a table with a ring's slots: errors that the monitor still holds back */
	RING_COUNT,
};

static_assert(RING_HELD == JOURNAL_RINGS, "a cursor has a place in each true ring");

#define LIVE_RINGS RING_MINUTES /* the rings before this one get new records */

struct ring {
	size_t slots; /* a power of two, or 0 */
	size_t slot_size;
	enum journal_lane lane;
	size_t offset;
};

struct journal_identity {
	char magic[8];
	uint64_t version;
};

/* How many records a ring has ever been given. */
struct journal_head {
	uint64_t count;
	uint64_t inverse; /* ~count, which tells a dead journal's count from damage */
};

/* What changes while the journal is written is stored twice, so that one copy is always whole. */
struct journal_sealed_info {
	struct journal_info info;
	uint64_t checksum;
};

struct journal_sealed_clock {
	struct journal_clock clock;
	uint64_t checksum;
};

struct journal_header {
	struct journal_identity identity;
	uint64_t closed_ns; /* 0 until the writer closes it */
	uint64_t reports_done; /* how many items of the error FIFO have been recorded or held */
	struct journal_head heads[JOURNAL_RINGS];
	uint64_t lost_before[JOURNAL_RINGS]; /* a bad slot before this went with an earlier file */
	uint64_t excerpt; /* JOURNAL_EXCERPT_MARK if records follow the facts, with no rings */
	struct journal_sealed_info infos[2];
	struct journal_sealed_clock clocks[2];
	struct journal_marks marks;
};

struct journal_fact {
	char name[JOURNAL_FACT_NAME_SIZE]; /* empty if the entry is free */
	char value[JOURNAL_FACT_SIZE];
	uint64_t checksum;
};

struct journal_slot {
	uint64_t tag; /* the record's position in its ring, above its length in words */
	uint64_t checksum;
	struct record record; /* only as much of it as the ring's slots have room for */
};

#define TAG_LENGTH_BITS 8
#define TAG_LENGTH_MASK ((UINT64_C(1) << TAG_LENGTH_BITS) - 1)
#define SLOT_OVERHEAD offsetof(struct journal_slot, record)
#define RECORD_HEAD_SIZE offsetof(struct record, fw)

#define FACTS_AT JOURNAL_HEADER_SIZE
#define REPORTS_AT (FACTS_AT + JOURNAL_MAX_FACTS * sizeof(struct journal_fact))
#define REPORT_SLOT 256
#define RINGS_AT (REPORTS_AT + (size_t)JOURNAL_REPORTS * REPORT_SLOT)
#define SHORT_TEXT_SLOT 192

struct journal {
	/* The writer's mapping, or a reader's private copy. */
	union {
		char *bytes;
		struct journal_header *header;
	};
	size_t size;
	struct ring rings[RING_COUNT];
	uint64_t run;
	bool writer;

	/*
	 * The writer works from these and only copies them to the header, since another process can
	 * empty the file at any time.
	 */
	_Atomic uint64_t seq; /* of the newest finished record */
	_Atomic uint64_t counts[JOURNAL_RINGS];
	_Atomic uint64_t lost_before[JOURNAL_RINGS];

	/* For the choice of a ring. */
	_Atomic uint64_t dump_asked_ns;
	uint64_t dump_started_ns;
	unsigned int dump_lines_left;
	struct cause_history {
		uint64_t last_ns;
		unsigned int count;
	} causes[FAULT_CAUSE_COUNT];
	struct thinning *thinning;

	struct fifo *reports;
	_Atomic uint64_t reports_done;
	uint64_t suspect_reports; /* those before this may have been lost with the file */

	/* The writer's file. */
	struct guard *guard;
	pid_t pid;
	atomic_bool finished;
	int fd;
	int next_fd; /* between journal_check() and journal_repair() */
	char path[PATH_MAX]; /* where it belongs; empty if it has no place */
	char memory_path[sizeof("/proc/4294967295/fd/2147483647")];
	atomic_bool in_memory;
	bool next_in_memory;

	pthread_mutex_t lock; /* guards the rest */
	struct journal_status status;
	struct journal_info info;
	struct journal_clock clock;
	struct journal_marks marks;
	struct journal_fact facts[JOURNAL_MAX_FACTS];
};

static inline char *
slot_at(const struct journal *journal, unsigned int ring, uint64_t position)
{
	const struct ring *layout = &journal->rings[ring];

	return journal->bytes + layout->offset +
	       (position & (layout->slots - 1)) * layout->slot_size;
}

static inline uint64_t
slot_tag(uint64_t position, size_t size)
{
	return position << TAG_LENGTH_BITS | size / sizeof(journal_word);
}

static inline size_t
tag_size(uint64_t tag)
{
	return (tag & TAG_LENGTH_MASK) * sizeof(journal_word);
}

/* Leaves out a QP error's count of flushes, which changes in place. */
static inline uint64_t
slot_checksum(uint64_t tag, struct record *record, size_t size)
{
	uint32_t flushes = record->flushes;
	uint64_t checksum;

	if (record->kind == RECORD_QP_ERROR)
		record->flushes = 0;
	checksum = XXH3_64bits(record, size) ^ tag;
	record->flushes = flushes;
	return checksum;
}

/* The checksum of all that precedes a structure's last member, `checksum`. */
#define SEAL_OF(sealed) XXH3_64bits(sealed, sizeof(*(sealed)) - sizeof((sealed)->checksum))

/* layout.c */

enum journal_layout {
	LAYOUT_VERSION_1,
	LAYOUT_VERSION_2,
	LAYOUT_HEADER, /* in memory only: no rings */
	LAYOUT_EXCERPT, /* in memory only: rings with room for all that an excerpt can hold */
};

/* Returns a journal with its rings and size set, and no memory for them yet. */
struct journal *journal_new(enum journal_layout layout);

/* version1.c */

#define VERSION_1_SIZE 8982528

void version1_read_header(struct journal *journal);
/* Checks the @size stored bytes at @record, and turns them into today's structure. */
bool version1_convert(struct record *record, size_t size, uint64_t tag, uint64_t checksum);

/* write.c and thinning.c */

/* Stores a record under the seq that it has. Returns its place. */
uint64_t journal_put(struct journal *journal, unsigned int ring, struct record *record,
		     size_t size);
struct thinning *thinning_create(void);
void thinning_add(struct journal *journal, struct record *record);

/* read.c */

/* Returns whether the slot holds that very position, whole. */
bool journal_load_slot(const struct journal *journal, unsigned int ring, uint64_t position,
		       struct record *record);
/* Moves @next to the ring's first whole record, and copies it. */
bool journal_peek(const struct journal *journal, unsigned int ring, uint64_t *next,
		  struct record *record, struct journal_loss *loss);

/* header.c */

/* Fills the header and the facts at @to, which has REPORTS_AT bytes. The caller holds the lock. */
void journal_write_header(const struct journal *journal, char *to);
/* Takes the info, the clock and the facts from a copy. */
void journal_read_header(struct journal *journal);

/* reports.c and excerpt.c: both add to a reader's copy. The first can fail and set errno. */

int journal_recover_reports(struct journal *journal);
void journal_load_excerpt(struct journal *journal, int fd);

/* guard.c */

/* Maps the file, and keeps its loss from killing the process. Returns NULL and sets errno. */
struct guard *guard_map(int fd, size_t size, char **bytes);
void guard_unmap(struct guard *guard);
/* Whether private memory has taken the file's place. */
bool guard_is_detached(const struct guard *guard);
bool guard_detach(struct guard *guard);
/* Puts another file under the same addresses. */
int guard_attach(struct guard *guard, int fd);
/* Puts the signal handler back if another has taken its place. */
void guard_renew(void);

/* open.c */

/* journal_open() for a descriptor, whose own lock is ignored. Close @result even on failure. */
int journal_read_file(int fd, const char *path, bool header_only, struct journal **result,
		      struct util_error *error);

/* file.c */

/* Returns a locked, empty file at @path, once an earlier run's journal has been moved aside. */
int journal_claim(const char *path, size_t size, struct util_error *error);
bool journal_is_at(int fd, const char *path);

#endif /* JOURNAL_FORMAT_H */
