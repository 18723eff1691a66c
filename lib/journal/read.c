/* SPDX-License-Identifier: BSD-3-Clause */

/* The readers' side: copy, check the copy, and never make the writer wait. */

#include <string.h>

#include "journal_format.h"

#define MAX_LAPS 32

/* Acquire: pairs with the writer's stores, and keeps later loads after this one. */
static uint64_t
load(const void *from)
{
	return __atomic_load_n((const journal_word *)from, __ATOMIC_ACQUIRE);
}

bool
journal_load_slot(const struct journal *journal, unsigned int ring, uint64_t position,
		  struct record *record)
{
	size_t room = MIN(journal->rings[ring].slot_size - SLOT_OVERHEAD, sizeof(*record));
	const struct journal_slot *slot = (const void *)slot_at(journal, ring, position);
	uint64_t tag = load(&slot->tag), checksum = load(&slot->checksum);
	size_t size = tag_size(tag);

	if (tag >> TAG_LENGTH_BITS != position || size == 0 || size > room)
		return false;
	for (size_t i = 0; i < size / sizeof(journal_word); i++)
		((journal_word *)record)[i] = load((const journal_word *)&slot->record + i);
	memset((char *)record + size, 0, sizeof(*record) - size);
	if (journal->status.version == 1)
		return version1_convert(record, size, tag, checksum);
	return load(&slot->tag) == tag && slot_checksum(tag, record, size) == checksum;
}

static void
skip_to(uint64_t *next, uint64_t position, struct journal_loss *loss)
{
	if (position <= *next)
		return;
	loss->overwritten += position - *next;
	*next = position;
}

bool
journal_peek(const struct journal *journal, unsigned int ring, uint64_t *next,
	     struct record *record, struct journal_loss *loss)
{
	uint64_t slots = journal->rings[ring].slots;
	uint64_t count = journal->counts[ring];
	unsigned int laps = 0;

	*next = MIN(*next, count);
	skip_to(next, count - MIN(count, slots), loss);
	while (*next < count && laps < MAX_LAPS) {
		if (journal_load_slot(journal, ring, *next, record))
			return true;
		count = journal->counts[ring];
		if (count - *next >= slots) {
			/*
			 * The writer has taken this slot, or died in it. A reader that is slower
			 * than the writer would lose the next one too, so its lead doubles each
			 * time.
			 */
			skip_to(next, count - slots + MIN(UINT64_C(1) << laps, slots / 2), loss);
			laps++;
		} else if (*next < journal->lost_before[ring]) {
			skip_to(next, *next + 1, loss);
		} else {
			loss->damaged++;
			++*next;
		}
	}
	return false;
}

/* The writer's own readers follow new records, and have seen the thinned ones before. */
static bool
is_read(const struct journal *journal, unsigned int ring, unsigned int lanes)
{
	return (lanes & JOURNAL_LANE(journal->rings[ring].lane)) != 0 &&
	       (ring < LIVE_RINGS || !journal->writer);
}

bool
journal_next(const struct journal *journal, struct journal_cursor *cursor, unsigned int lanes,
	     struct record *record, struct journal_loss *loss)
{
	/* A later record could overtake one that reaches a ring after we have looked there. */
	uint64_t newest = journal->writer ? journal->seq : UINT64_MAX;
	unsigned int best = JOURNAL_RINGS;

	journal_prepare_thread();
	if (cursor->run != journal->run)
		*cursor = (struct journal_cursor){.run = journal->run};
	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++) {
		struct journal_loss thinned = {0};
		struct record candidate;
		bool found = is_read(journal, ring, lanes) &&
			     journal_peek(journal, ring, &cursor->next[ring], &candidate,
					  ring < LIVE_RINGS ? loss : &thinned);

		/* What a ring of thinned readings has overwritten was counted when it first left.
		 */
		loss->damaged += thinned.damaged;
		if (found && candidate.seq <= newest &&
		    (best == JOURNAL_RINGS || candidate.seq < record->seq)) {
			*record = candidate;
			best = ring;
		}
	}
	if (best == JOURNAL_RINGS)
		return false;
	cursor->next[best]++;
	return true;
}

void
journal_end(const struct journal *journal, struct journal_cursor *cursor)
{
	cursor->run = journal->run;
	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++)
		cursor->next[ring] = journal->counts[ring];
}

void
journal_newest(const struct journal *journal, unsigned int lanes, unsigned int count,
	       struct journal_cursor *cursor)
{
	journal_prepare_thread();
	journal_end(journal, cursor);
	for (; count > 0; count--) {
		unsigned int best = JOURNAL_RINGS;
		uint64_t best_seq = 0;

		for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++) {
			struct record record;

			if (is_read(journal, ring, lanes) && cursor->next[ring] > 0 &&
			    journal_load_slot(journal, ring, cursor->next[ring] - 1, &record) &&
			    record.seq > best_seq) {
				best_seq = record.seq;
				best = ring;
			}
		}
		if (best == JOURNAL_RINGS)
			return;
		cursor->next[best]--;
	}
}

bool
journal_has_fault(const struct journal *journal)
{
	unsigned int lanes = JOURNAL_ALL_LANES & ~JOURNAL_LANE(JOURNAL_TRACES);
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct record record;

	for (int i = 0;
	     i < JOURNAL_MAX_RECORDS && journal_next(journal, &cursor, lanes, &record, &loss); i++)
		if (record_is_fault(&record))
			return true;
	return false;
}
