/* SPDX-License-Identifier: BSD-3-Clause */

/* The rings of each version of the format. */

#include <stdlib.h>

#include "journal_format.h"

#define TEXT_SLOT 576
#define ERROR_SLOT 280
#define READING_SLOT 152
#define SMALL_SLOT 120

#define FITS(member, slot_size) \
	(SLOT_OVERHEAD + RECORD_HEAD_SIZE + sizeof(((struct record *)NULL)->member) <= (slot_size))

static_assert(sizeof(struct journal_header) <= JOURNAL_HEADER_SIZE &&
		      sizeof(struct journal_slot) <= TEXT_SLOT && FITS(error, ERROR_SLOT) &&
		      FITS(gap, SMALL_SLOT) && FITS(eqe, SMALL_SLOT) && FITS(folded, SMALL_SLOT) &&
		      FITS(recovery, SMALL_SLOT) && FITS(counter, READING_SLOT) &&
		      sizeof(struct fifo_slot) + sizeof(struct journal_report) <= REPORT_SLOT,
	      "a structure has outgrown its place, which takes a new format version");

static const struct ring version_1[RING_COUNT] = {
	[RING_TRACES] = {8192, 576, JOURNAL_TRACES},
	[RING_ERRORS] = {8192, 256, JOURNAL_ERRORS},
	[RING_FLUSHES] = {1024, 256, JOURNAL_FLUSHES},
	[RING_EVENTS] = {2048, 128, JOURNAL_EVENTS},
	[RING_STATUS] = {1024, 576, JOURNAL_STATUS},
	[RING_ROUTINE] = {8192, 128, JOURNAL_ROUTINE},
};

static const struct ring version_2[RING_COUNT] = {
	[RING_TRACES] = {8192, SHORT_TEXT_SLOT, JOURNAL_TRACES},
	[RING_ERRORS] = {8192, ERROR_SLOT, JOURNAL_ERRORS},
	[RING_FLUSHES] = {1024, ERROR_SLOT, JOURNAL_FLUSHES},
	[RING_EVENTS] = {2048, SMALL_SLOT, JOURNAL_EVENTS},
	[RING_STATUS] = {512, TEXT_SLOT, JOURNAL_STATUS},
	[RING_ROUTINE] = {1024, SMALL_SLOT, JOURNAL_ROUTINE},
	[RING_LONG_TRACES] = {1024, TEXT_SLOT, JOURNAL_TRACES},
	[RING_DUMPS] = {4096, SHORT_TEXT_SLOT, JOURNAL_TRACES},
	[RING_FIRST_ERRORS] = {1024, ERROR_SLOT, JOURNAL_ERRORS},
	[RING_FAULTS] = {512, TEXT_SLOT, JOURNAL_STATUS},
	[RING_READINGS] = {8192, READING_SLOT, JOURNAL_ROUTINE},
	[RING_MINUTES] = {2048, READING_SLOT, JOURNAL_ROUTINE},
	[RING_HOURS] = {4096, READING_SLOT, JOURNAL_ROUTINE},
	[RING_HELD] = {JOURNAL_MAX_HELD, ERROR_SLOT, JOURNAL_ERRORS},
};

struct journal *
journal_new(enum journal_layout layout)
{
	struct journal *journal = aligned_alloc(alignof(struct journal), sizeof(*journal));
	bool old = layout == LAYOUT_VERSION_1;

	if (journal == NULL)
		return NULL;
	memset(journal, 0, sizeof(*journal));
	journal->fd = journal->next_fd = -1;
	pthread_mutex_init(&journal->lock, NULL);
	journal->status.version = JOURNAL_VERSION;
	if (layout == LAYOUT_HEADER) {
		journal->size = REPORTS_AT;
		return journal;
	}
	journal->size = old ? JOURNAL_HEADER_SIZE : RINGS_AT;
	for (unsigned int i = 0; i < RING_COUNT; i++) {
		struct ring *ring = &journal->rings[i];

		*ring = old ? version_1[i] : version_2[i];
		if (layout == LAYOUT_EXCERPT)
			ring->slots *= 2;
		ring->offset = journal->size;
		journal->size += ring->slots * ring->slot_size;
	}
	return journal;
}
