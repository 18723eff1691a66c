/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Makes readings coarser with age. When a reading's slot is needed, it moves to the next ring if it
 * is the last of its name in its minute, and later in its hour. Otherwise it is dropped, and its
 * rise is added to the one that moves. So each rise is in one record, and in one ring.
 */

#include <stdlib.h>

#include "journal_format.h"

#define LEVELS 2 /* RING_READINGS and RING_MINUTES hand their records on */
#define MAX_SLOTS 8192
#define MAX_NAMES 1024

static const uint64_t period_ns[LEVELS] = {60 * NS_PER_SEC, 3600 * NS_PER_SEC};

/* One name in one ring. */
struct track {
	uint64_t position; /* of its newest record */
	uint64_t group; /* that record's period, kind and flags */
	uint64_t delta; /* of the records that were dropped since one last moved */
	uint64_t since_ns; /* when their rise began, or 0 */
};

struct thinning {
	struct {
		uint64_t hash; /* 0 if the entry is free */
		struct track tracks[LEVELS];
	} names[MAX_NAMES];
	bool superseded[LEVELS][MAX_SLOTS];
};

struct thinning *
thinning_create(void)
{
	return calloc(1, sizeof(struct thinning));
}

/* Returns NULL if there are too many names. Their records then all move on. */
static struct track *
find_track(struct thinning *thinning, unsigned int level, const struct record *record)
{
	const char *name = record->counter.name;
	uint64_t hash = XXH3_64bits(name, strnlen(name, RECORD_NAME_SIZE)) | UINT64_C(1) << 63;

	for (unsigned int i = 0; i < MAX_NAMES; i++) {
		unsigned int index = (hash + i) % MAX_NAMES;

		if (thinning->names[index].hash == 0)
			thinning->names[index].hash = hash;
		if (thinning->names[index].hash == hash)
			return &thinning->names[index].tracks[level];
	}
	return NULL;
}

/* Notes @record as the next of its ring, which makes an earlier one of its group dispensable. */
static void
note(struct journal *journal, unsigned int level, const struct record *record)
{
	uint64_t position = journal->counts[RING_READINGS + level];
	uint64_t slots = journal->rings[RING_READINGS + level].slots;
	uint64_t group = record->monotonic_ns / period_ns[level] << 16 | record->kind << 8 |
			 record->counter.flags;
	struct track *track = find_track(journal->thinning, level, record);
	bool *superseded = journal->thinning->superseded[level];

	superseded[position % slots] = false;
	if (track == NULL)
		return;
	if (track->group == group && position - track->position < slots)
		superseded[track->position % slots] = true;
	track->position = position;
	track->group = group;
}

/* Copies the record that the ring's next will overwrite, and returns whether it moves on. */
static bool
evict(struct journal *journal, unsigned int level, struct record *record)
{
	uint64_t position = journal->counts[RING_READINGS + level];
	uint64_t slots = journal->rings[RING_READINGS + level].slots;
	bool moves = !journal->thinning->superseded[level][position % slots];
	struct track *track;

	if (position < slots ||
	    !journal_load_slot(journal, RING_READINGS + level, position - slots, record))
		return false;
	track = find_track(journal->thinning, level, record);
	if (track == NULL || record->kind != RECORD_COUNTER)
		return moves;
	record->counter.delta += track->delta;
	if (track->since_ns != 0)
		record->counter.window_ms = (record->monotonic_ns - track->since_ns) / NS_PER_MS;
	track->delta = moves ? 0 : record->counter.delta;
	track->since_ns = moves ? 0 : record->monotonic_ns - record->counter.window_ms * NS_PER_MS;
	return moves;
}

void
thinning_add(struct journal *journal, struct record *record)
{
	struct record minute, hour;

	if (evict(journal, 0, &minute)) {
		if (evict(journal, 1, &hour))
			journal_put(journal, RING_HOURS, &hour, record_size(&hour));
		note(journal, 1, &minute);
		journal_put(journal, RING_MINUTES, &minute, record_size(&minute));
	}
	note(journal, 0, record);
}
