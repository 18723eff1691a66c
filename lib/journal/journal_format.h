/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The file's layout, which doc/journal.md describes. The geometry belongs to the version and is
 * not stored, so that no damage to the header can hide the records.
 */

#ifndef JOURNAL_FORMAT_H
#define JOURNAL_FORMAT_H

#include <assert.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "journal.h"

#define JOURNAL_MAGIC "NICDIAGJ"
#define JOURNAL_VERSION 1
#define JOURNAL_HEADER_SIZE 4096

/* The file is accessed a word at a time, whatever the type of what the words hold. */
typedef uint64_t __attribute__((may_alias)) journal_word;

struct journal_identity {
	char magic[8];
	uint64_t version;
};

/* How many records a lane has ever been given. */
struct journal_head {
	uint64_t count;
	uint64_t inverse; /* ~count, which tells a dead journal's count from damage */
};

struct journal_progress {
	uint64_t seq; /* of the newest finished record */
	struct journal_head heads[JOURNAL_LANES];
};

struct journal_sealed_info {
	struct journal_info info;
	uint64_t checksum;
};

struct journal_header {
	struct journal_identity identity;
	uint64_t closed_ns; /* 0 until the writer closes it */
	struct journal_progress progress;
	struct journal_sealed_info copies[2]; /* updated in turn, so that one is always whole */
};

struct journal_slot {
	uint64_t tag; /* the record's position in its lane, above its length in words */
	uint64_t checksum;
	struct record record; /* only as much of it as the lane's slots have room for */
};

#define TAG_LENGTH_BITS 8
#define TAG_LENGTH_MASK ((UINT64_C(1) << TAG_LENGTH_BITS) - 1)
#define SLOT_OVERHEAD offsetof(struct journal_slot, record)
#define RECORD_HEAD_SIZE offsetof(struct record, fw)

#define TEXT_SLOT 576
#define ERROR_SLOT 256
#define SMALL_SLOT 128

#define FITS(member, slot_size) \
	(SLOT_OVERHEAD + RECORD_HEAD_SIZE + sizeof(((struct record *)NULL)->member) <= (slot_size))

static_assert(sizeof(struct journal_header) <= JOURNAL_HEADER_SIZE, "the header has one page");
static_assert(sizeof(struct journal_slot) <= TEXT_SLOT && FITS(error, ERROR_SLOT) &&
		      FITS(gap, SMALL_SLOT) && FITS(eqe, SMALL_SLOT) && FITS(folded, SMALL_SLOT) &&
		      FITS(recovery, SMALL_SLOT) && FITS(counter, SMALL_SLOT),
	      "a record has outgrown its slot, which takes a new format version");

enum {
	TRACES_SLOTS = 8192,
	ERRORS_SLOTS = 8192,
	FLUSHES_SLOTS = 1024,
	EVENTS_SLOTS = 2048,
	STATUS_SLOTS = 1024,
	ROUTINE_SLOTS = 8192,

	TRACES_AT = JOURNAL_HEADER_SIZE,
	ERRORS_AT = TRACES_AT + TRACES_SLOTS * TEXT_SLOT,
	FLUSHES_AT = ERRORS_AT + ERRORS_SLOTS * ERROR_SLOT,
	EVENTS_AT = FLUSHES_AT + FLUSHES_SLOTS * ERROR_SLOT,
	STATUS_AT = EVENTS_AT + EVENTS_SLOTS * SMALL_SLOT,
	ROUTINE_AT = STATUS_AT + STATUS_SLOTS * TEXT_SLOT,
	JOURNAL_SIZE = ROUTINE_AT + ROUTINE_SLOTS * SMALL_SLOT,
};

static_assert(TRACES_SLOTS + ERRORS_SLOTS + FLUSHES_SLOTS + EVENTS_SLOTS + STATUS_SLOTS +
			      ROUTINE_SLOTS <=
		      JOURNAL_MAX_RECORDS,
	      "readers rely on this bound");

static const struct journal_geometry {
	size_t offset;
	size_t slots; /* a power of two */
	size_t slot_size;
} journal_geometry[JOURNAL_LANES] = {
	[JOURNAL_TRACES] = {TRACES_AT, TRACES_SLOTS, TEXT_SLOT},
	[JOURNAL_ERRORS] = {ERRORS_AT, ERRORS_SLOTS, ERROR_SLOT},
	[JOURNAL_FLUSHES] = {FLUSHES_AT, FLUSHES_SLOTS, ERROR_SLOT},
	[JOURNAL_EVENTS] = {EVENTS_AT, EVENTS_SLOTS, SMALL_SLOT},
	[JOURNAL_STATUS] = {STATUS_AT, STATUS_SLOTS, TEXT_SLOT},
	[JOURNAL_ROUTINE] = {ROUTINE_AT, ROUTINE_SLOTS, SMALL_SLOT},
};

struct journal {
	/*
	 * The writer's mapping, or a copy of a dead journal. NULL for another writer's live one,
	 * which is read through @fd: a mapping would fault if the file were cut short.
	 */
	union {
		char *bytes;
		struct journal_header *header;
	};
	int fd;
	bool writer;
	uint64_t run;
	struct journal_status status;
};

static inline size_t
slot_offset(unsigned int lane, uint64_t position)
{
	const struct journal_geometry *geometry = &journal_geometry[lane];

	return geometry->offset + (position & (geometry->slots - 1)) * geometry->slot_size;
}

static inline uint64_t
slot_tag(uint64_t position, size_t size)
{
	return position << TAG_LENGTH_BITS | size / sizeof(journal_word);
}

/* Leaves out a QP error's count of flushes, which changes in place. */
static inline uint64_t
slot_checksum(uint64_t tag, struct record *record, size_t size)
{
	uint32_t flushes = record->flushes;
	uint64_t checksum;

	if (flushes == 0 || record->kind != RECORD_QP_ERROR)
		return XXH3_64bits(record, size) ^ tag;
	record->flushes = 0;
	checksum = XXH3_64bits(record, size) ^ tag;
	record->flushes = flushes;
	return checksum;
}

static inline uint64_t
info_checksum(const struct journal_info *info)
{
	return XXH3_64bits(info, sizeof(*info));
}

/* These two return whether the copy is whole. A slot must also hold that very position. */
bool journal_load_slot(const struct journal *journal, unsigned int lane, uint64_t position,
		       struct record *record);
bool journal_load_info(const struct journal *journal, struct journal_info *info);

#endif /* JOURNAL_FORMAT_H */
