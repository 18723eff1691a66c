/* SPDX-License-Identifier: BSD-3-Clause */

/* The writer's side: stores to the mapping, and nothing else. */

#include <string.h>

#include "journal_format.h"

#define PREFETCH_SLOTS 16 /* ahead of the writer: a batch of messages */

/*
 * Release: whoever sees a word also sees every word stored before it. A slot's tag goes first, so
 * a reader that has copied any new word then finds a new tag; its lane's count goes last, so a
 * reader that sees the count finds the record finished.
 */
static inline void
store(void *to, uint64_t word)
{
	__atomic_store_n((journal_word *)to, word, __ATOMIC_RELEASE);
}

static inline void
store_words(void *to, const void *from, size_t size)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < size / sizeof(journal_word); i++)
		store((journal_word *)to + i, ((const journal_word *)from)[i]);
}

/* In pieces of the least size that a record has. The last overlaps the one before it. */
static inline void
store_record(char *to, const char *from, size_t size)
{
	size_t last = size - RECORD_HEAD_SIZE;

	if (__builtin_constant_p(size)) {
		store_words(to, from, size);
		return;
	}
	for (size_t done = 0; done < last; done += RECORD_HEAD_SIZE)
		store_words(to + done, from + done, RECORD_HEAD_SIZE);
	store_words(to + last, from + last, RECORD_HEAD_SIZE);
}

/* A lane is larger than the core's cache, and the next records are likely to be of this size. */
static inline void
prefetch_slot(const char *slot, size_t size)
{
	__builtin_prefetch(slot, 1);
	__builtin_prefetch(slot + UTIL_CACHE_LINE, 1);
	for (size_t done = 2 * UTIL_CACHE_LINE; done < SLOT_OVERHEAD + size;
	     done += UTIL_CACHE_LINE)
		__builtin_prefetch(slot + done, 1);
}

static enum journal_lane
gap_lane(const struct record_gap *gap)
{
	switch (gap->cause) {
	case RECORD_GAP_TRACE_OVERRUN:
	case RECORD_GAP_TRACE_RATE:
	case RECORD_GAP_TRACE_RESTART:
	case RECORD_GAP_KERNEL_TRACE:
		return JOURNAL_TRACES;
	case RECORD_GAP_ERROR_FIFO:
		return JOURNAL_ERRORS;
	default:
		return JOURNAL_EVENTS;
	}
}

static enum journal_lane
lane_of(const struct record *record)
{
	switch (record->kind) {
	case RECORD_FW:
		return JOURNAL_TRACES;
	case RECORD_GAP:
		return gap_lane(&record->gap);
	case RECORD_QP_ERROR:
		return record->error.cause == FAULT_CAUSE_FLUSHED ? JOURNAL_FLUSHES
								  : JOURNAL_ERRORS;
	case RECORD_EVENT:
		return JOURNAL_EVENTS;
	case RECORD_COUNTER:
	case RECORD_FLUSHES:
	case RECORD_RECOVERY:
		return JOURNAL_ROUTINE;
	default:
		return JOURNAL_STATUS;
	}
}

__attribute__((always_inline)) static inline uint64_t
append(struct journal *journal, struct record *record, enum journal_lane lane, size_t size)
{
	struct journal_progress *progress = &journal->header->progress;
	struct journal_head *head = &progress->heads[lane];
	uint64_t position = head->count;
	char *slot = journal->bytes + slot_offset(lane, position);
	uint64_t tag = slot_tag(position, size);

	prefetch_slot(journal->bytes + slot_offset(lane, position + PREFETCH_SLOTS), size);
	record->seq = progress->seq + 1;
	store(slot + offsetof(struct journal_slot, tag), tag);
	store_record(slot + SLOT_OVERHEAD, (const char *)record, size);
	store(slot + offsetof(struct journal_slot, checksum), slot_checksum(tag, record, size));
	store(&head->count, position + 1);
	store(&head->inverse, ~(position + 1));
	store(&progress->seq, record->seq);
	return position * JOURNAL_LANES + lane;
}

/* What comes in floods has code of its own, in which the lane or the size is a constant. */

void
journal_append_messages(struct journal *journal, struct record *records, unsigned int count)
{
	for (struct record *record = records; record < records + count; record++)
		append(journal, record, JOURNAL_TRACES, record_fw_size(record));
}

__attribute__((noinline, flatten)) static uint64_t
append_error(struct journal *journal, struct record *record)
{
	const size_t bare = offsetof(struct record, error.raw);
	size_t size = RECORD_HEAD_SIZE + fault_error_size(&record->error);

	if (size == bare)
		return append(journal, record, JOURNAL_ERRORS, bare);
	if (size == bare + FAULT_RAW_SIZE)
		return append(journal, record, JOURNAL_ERRORS, bare + FAULT_RAW_SIZE);
	return append(journal, record, JOURNAL_ERRORS, RECORD_HEAD_SIZE + sizeof(record->error));
}

__attribute__((noinline)) static uint64_t
append_other(struct journal *journal, struct record *record)
{
	return append(journal, record, lane_of(record), record_size(record));
}

uint64_t
journal_append(struct journal *journal, struct record *record)
{
	if (record->kind == RECORD_QP_ERROR && record->error.cause != FAULT_CAUSE_FLUSHED)
		return append_error(journal, record);
	return append_other(journal, record);
}

void
journal_set_flushes(struct journal *journal, uint64_t place, uint32_t flushes)
{
	unsigned int lane = place % JOURNAL_LANES;
	uint64_t position = place / JOURNAL_LANES;
	char *slot = journal->bytes + slot_offset(lane, position);
	char *word = slot + offsetof(struct journal_slot, record.kind);
	struct record record;

	static_assert(offsetof(struct record, kind) + sizeof(journal_word) == RECORD_HEAD_SIZE,
		      "the kind, the flags and the count share a word");
	if (*(const journal_word *)slot >> TAG_LENGTH_BITS != position)
		return;
	memcpy(&record, slot + SLOT_OVERHEAD, RECORD_HEAD_SIZE);
	if (record.kind != RECORD_QP_ERROR)
		return;
	record.flushes = flushes;
	store_words(word, (const char *)&record + offsetof(struct record, kind),
		    sizeof(journal_word));
}

void
journal_set_fw_ver(struct journal *journal, const char *fw_ver)
{
	struct journal_header *header = journal->header;
	struct journal_sealed_info sealed = header->copies[0];

	memset(sealed.info.fw_ver, 0, sizeof(sealed.info.fw_ver));
	memcpy(sealed.info.fw_ver, fw_ver, strnlen(fw_ver, sizeof(sealed.info.fw_ver) - 1));
	sealed.checksum = info_checksum(&sealed.info);
	for (size_t i = 0; i < UTIL_DIM(header->copies); i++)
		store_words(&header->copies[i], &sealed, sizeof(sealed));
}
