/* SPDX-License-Identifier: BSD-3-Clause */

/* The writer's side: chooses a record's ring, and stores to the mapping. */

#include <string.h>
#include <syslog.h>

#include "journal_format.h"

/* A cause's first errors are those that begin a run, or that follow a silence this long. */
#define FIRST_ERRORS 4
#define CAUSE_SILENCE_NS (600 * NS_PER_SEC)

/* Nothing marks the lines of a dump, so those that come soon after its cause are taken for it. */
#define DUMP_LINES 2048
#define DUMP_NS (60 * NS_PER_SEC)

/*
 * Release: whoever sees a word also sees every word stored before it. A slot's tag goes first, so
 * a reader that has copied any new word then finds a new tag. The ring's count goes last, so a
 * reader that sees the count finds the record finished.
 */
static void
store(void *to, uint64_t word)
{
	__atomic_store_n((journal_word *)to, word, __ATOMIC_RELEASE);
}

static uint64_t
store_slot(struct journal *journal, unsigned int ring, uint64_t position, struct record *record,
	   size_t size)
{
	struct journal_slot *slot = (struct journal_slot *)slot_at(journal, ring, position);
	uint64_t tag = slot_tag(position, size);

	store(&slot->tag, tag);
	for (size_t i = 0; i < size / sizeof(journal_word); i++)
		store((journal_word *)&slot->record + i, ((const journal_word *)record)[i]);
	store(&slot->checksum, slot_checksum(tag, record, size));
	return position * RING_COUNT + ring;
}

uint64_t
journal_put(struct journal *journal, unsigned int ring, struct record *record, size_t size)
{
	uint64_t position = atomic_load_explicit(&journal->counts[ring], memory_order_relaxed);
	uint64_t place = store_slot(journal, ring, position, record, size);

	store(&journal->header->heads[ring].count, position + 1);
	store(&journal->header->heads[ring].inverse, ~(position + 1));
	atomic_store_explicit(&journal->counts[ring], position + 1, memory_order_release);
	return place;
}

static enum ring_index
message_ring(struct journal *journal, const struct record *record, size_t size)
{
	uint64_t asked_ns = atomic_load_explicit(&journal->dump_asked_ns, memory_order_relaxed);

	if (asked_ns != journal->dump_started_ns) {
		journal->dump_started_ns = asked_ns;
		journal->dump_lines_left = DUMP_LINES;
	}
	if (SLOT_OVERHEAD + size > SHORT_TEXT_SLOT)
		return RING_LONG_TRACES;
	if ((record->fw.flags & RECORD_FW_SAVED_DUMP) != 0)
		return RING_DUMPS;
	if (journal->dump_lines_left == 0 || record->monotonic_ns > asked_ns + DUMP_NS)
		return RING_TRACES;
	journal->dump_lines_left--;
	return RING_DUMPS;
}

static enum ring_index
error_ring(struct journal *journal, const struct record *record)
{
	struct cause_history *cause = &journal->causes[record->error.cause % FAULT_CAUSE_COUNT];

	if (record->error.cause == FAULT_CAUSE_FLUSHED)
		return RING_FLUSHES;
	if (record->monotonic_ns > cause->last_ns + CAUSE_SILENCE_NS)
		cause->count = 0;
	cause->last_ns = record->monotonic_ns;
	if (cause->count == FIRST_ERRORS)
		return RING_ERRORS;
	cause->count++;
	return RING_FIRST_ERRORS;
}

static enum ring_index
gap_ring(const struct record_gap *gap)
{
	switch (gap->cause) {
	case RECORD_GAP_TRACE_OVERRUN:
	case RECORD_GAP_TRACE_RATE:
	case RECORD_GAP_TRACE_RESTART:
	case RECORD_GAP_KERNEL_TRACE:
		return RING_TRACES;
	case RECORD_GAP_ERROR_FIFO:
		return RING_ERRORS;
	default:
		return RING_EVENTS;
	}
}

static enum ring_index
ring_of(struct journal *journal, const struct record *record, size_t size)
{
	switch (record->kind) {
	case RECORD_FW:
		return message_ring(journal, record, size);
	case RECORD_GAP:
		return gap_ring(&record->gap);
	case RECORD_QP_ERROR:
		return error_ring(journal, record);
	case RECORD_EVENT:
		return RING_EVENTS;
	case RECORD_FLUSHES:
	case RECORD_RECOVERY:
		return RING_ROUTINE;
	case RECORD_COUNTER:
	case RECORD_READING:
		return RING_READINGS;
	case RECORD_HEALTH:
		return RING_FAULTS;
	case RECORD_DIAGNOSIS:
		return record->diagnosis.level <= LOG_ERR ? RING_FAULTS : RING_STATUS;
	default:
		return RING_STATUS;
	}
}

uint64_t
journal_append(struct journal *journal, struct record *record)
{
	size_t size = record_size(record);
	enum ring_index ring;
	uint64_t place;

	journal_prepare_thread();
	if (record->monotonic_ns == 0)
		record->monotonic_ns = util_clock_ns(CLOCK_MONOTONIC);
	record->seq = atomic_load_explicit(&journal->seq, memory_order_relaxed) + 1;
	ring = ring_of(journal, record, size);
	if (ring == RING_READINGS)
		thinning_add(journal, record);
	if (record->kind == RECORD_HEALTH && record_is_fault(record))
		journal_expect_dump(journal);
	place = journal_put(journal, ring, record, size);
	atomic_store_explicit(&journal->seq, record->seq, memory_order_release);
	return place;
}

void
journal_append_messages(struct journal *journal, struct record *records, unsigned int count)
{
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);

	for (unsigned int i = 0; i < count; i++) {
		records[i].monotonic_ns = now;
		journal_append(journal, &records[i]);
	}
}

void
journal_expect_dump(struct journal *journal)
{
	journal->dump_asked_ns = util_clock_ns(CLOCK_MONOTONIC);
}

void
journal_set_flushes(struct journal *journal, uint64_t place, uint32_t flushes)
{
	uint64_t position = place / RING_COUNT;
	char *slot = slot_at(journal, place % RING_COUNT, position);
	const size_t word = offsetof(struct record, kind);
	struct record record;

	static_assert(offsetof(struct record, kind) + sizeof(journal_word) == RECORD_HEAD_SIZE,
		      "the kind, the flags and the count share a word");
	if (*(const journal_word *)slot >> TAG_LENGTH_BITS != position)
		return;
	memcpy(&record, slot + SLOT_OVERHEAD, RECORD_HEAD_SIZE);
	if (record.kind != RECORD_QP_ERROR)
		return;
	record.flushes = flushes;
	store(slot + SLOT_OVERHEAD + word, *(const journal_word *)((const char *)&record + word));
}

uint64_t
journal_hold(struct journal *journal, unsigned int index, struct record *record)
{
	return store_slot(journal, RING_HELD, index, record, record_size(record));
}

void
journal_release(struct journal *journal, unsigned int index)
{
	store(slot_at(journal, RING_HELD, index), 0);
}

void
journal_pop_report(struct journal *journal)
{
	uint64_t done = atomic_load_explicit(&journal->reports_done, memory_order_relaxed) + 1;

	atomic_store_explicit(&journal->reports_done, done, memory_order_relaxed);
	store(&journal->header->reports_done, done);
	fifo_pop(journal->reports);
}
