/* SPDX-License-Identifier: BSD-3-Clause */

/* The readers' side: copy, check the copy, and never make the writer wait. */

#include <string.h>
#include <unistd.h>

#include "journal_format.h"

#define INFO_TRIES 64
#define MAX_LAPS 32

/* What lies past the end of a file reads as zeros, which no checksum accepts. */
static void
load(const struct journal *journal, size_t offset, void *to, size_t size)
{
	const journal_word *from;

	if (journal->bytes == NULL) {
		if (pread(journal->fd, to, size, (off_t)offset) != (ssize_t)size)
			memset(to, 0, size);
		return;
	}
	from = (const journal_word *)(journal->bytes + offset);
	/* Acquire: pairs with the writer's stores, and keeps later loads after this one. */
	for (size_t i = 0; i < size / sizeof(*from); i++)
		((journal_word *)to)[i] = __atomic_load_n(&from[i], __ATOMIC_ACQUIRE);
}

static uint64_t
load_word(const struct journal *journal, size_t offset)
{
	uint64_t word;

	load(journal, offset, &word, sizeof(word));
	return word;
}

static uint64_t
load_count(const struct journal *journal, unsigned int lane)
{
	return load_word(journal, offsetof(struct journal_header, progress.heads) +
					  lane * sizeof(struct journal_head));
}

bool
journal_load_slot(const struct journal *journal, unsigned int lane, uint64_t position,
		  struct record *record)
{
	size_t room = MIN(journal_geometry[lane].slot_size - SLOT_OVERHEAD, sizeof(*record));
	size_t offset = slot_offset(lane, position);
	struct journal_slot slot;
	size_t size;

	load(journal, offset, &slot, SLOT_OVERHEAD);
	size = (slot.tag & TAG_LENGTH_MASK) * sizeof(journal_word);
	if (slot.tag >> TAG_LENGTH_BITS != position || size < RECORD_HEAD_SIZE || size > room)
		return false;
	load(journal, offset + SLOT_OVERHEAD, record, size);
	memset((char *)record + size, 0, sizeof(*record) - size);
	return load_word(journal, offset) == slot.tag &&
	       slot_checksum(slot.tag, record, size) == slot.checksum;
}

bool
journal_load_info(const struct journal *journal, struct journal_info *info)
{
	for (size_t try = 0; try < INFO_TRIES; try++) {
		struct journal_sealed_info sealed;

		load(journal, offsetof(struct journal_header, copies) + try % 2 * sizeof(sealed),
		     &sealed, sizeof(sealed));
		if (sealed.checksum == info_checksum(&sealed.info)) {
			*info = sealed.info;
			return true;
		}
	}
	memset(info, 0, sizeof(*info));
	return false;
}

void
journal_get_info(const struct journal *journal, struct journal_info *info)
{
	char *texts[] = {info->name,	     info->device,	  info->pci,
			 info->driver,	     info->fw_ver,	  info->nicdiag_version,
			 info->dpdk_version, info->kernel_version};

	journal_load_info(journal, info);
	for (size_t i = 0; i < UTIL_DIM(texts); i++) {
		char raw[RECORD_NAME_SIZE];

		memcpy(raw, texts[i], sizeof(raw));
		util_escape(texts[i], sizeof(raw), raw, strnlen(raw, sizeof(raw)));
	}
}

void
journal_get_status(const struct journal *journal, struct journal_status *status)
{
	*status = journal->status;
}

void
journal_end(const struct journal *journal, struct journal_cursor *cursor)
{
	cursor->run = journal->run;
	for (unsigned int lane = 0; lane < JOURNAL_LANES; lane++)
		cursor->next[lane] = load_count(journal, lane);
}

static void
skip_to(uint64_t *next, uint64_t position, struct journal_loss *loss)
{
	if (position <= *next)
		return;
	loss->overwritten += position - *next;
	*next = position;
}

/* Moves @next to the lane's first whole record, and copies it. */
static bool
peek(const struct journal *journal, unsigned int lane, uint64_t *next, struct record *record,
     struct journal_loss *loss)
{
	uint64_t slots = journal_geometry[lane].slots;
	uint64_t count = load_count(journal, lane);
	unsigned int laps = 0;

	*next = MIN(*next, count);
	skip_to(next, count - MIN(count, slots), loss);
	while (*next < count && laps < MAX_LAPS) {
		uint64_t now;

		if (journal_load_slot(journal, lane, *next, record))
			return true;
		now = load_count(journal, lane);
		if (now < *next || now - *next < slots) {
			loss->damaged++;
			++*next;
			continue;
		}
		/*
		 * The writer has taken this slot, or died in it. A reader that is slower than the
		 * writer would lose the next one too, so its lead doubles each time.
		 */
		count = now;
		skip_to(next, count - slots + MIN(UINT64_C(1) << laps, slots / 2), loss);
		laps++;
	}
	return false;
}

bool
journal_next(const struct journal *journal, struct journal_cursor *cursor, unsigned int lanes,
	     struct record *record, struct journal_loss *loss)
{
	/* A later record could overtake one that reaches a lane after we have looked there. */
	uint64_t newest = load_word(journal, offsetof(struct journal_header, progress.seq));
	unsigned int best = JOURNAL_LANES;

	if (cursor->run != journal->run)
		*cursor = (struct journal_cursor){.run = journal->run};
	for (unsigned int lane = 0; lane < JOURNAL_LANES; lane++) {
		struct record candidate;

		if ((lanes & JOURNAL_LANE(lane)) == 0 ||
		    !peek(journal, lane, &cursor->next[lane], &candidate, loss) ||
		    candidate.seq > newest)
			continue;
		if (best == JOURNAL_LANES || candidate.seq < record->seq) {
			*record = candidate;
			best = lane;
		}
	}
	if (best == JOURNAL_LANES)
		return false;
	cursor->next[best]++;
	return true;
}
