/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "journal_format.h"

#define BUFFER_SIZE REPORTS_AT /* it also holds the header and the facts */

/* How many records of each ring an excerpt takes at its beginning, and in all. */
static const struct {
	uint32_t before;
	uint32_t total;
} quotas[JOURNAL_RINGS] = {
	[RING_TRACES] = {1024, 2048},	    [RING_ERRORS] = {512, 1024},
	[RING_FLUSHES] = {64, 128},	    [RING_EVENTS] = {256, 512},
	[RING_STATUS] = {256, 512},	    [RING_ROUTINE] = {256, 512},
	[RING_LONG_TRACES] = {128, 256},    [RING_DUMPS] = {4096, 6144},
	[RING_FIRST_ERRORS] = {1024, 1280}, [RING_FAULTS] = {512, 768},
	[RING_READINGS] = {8192, 16384},    [RING_MINUTES] = {2048, 2048},
	[RING_HOURS] = {4096, 4096},
};

/* Each record is stored as a slot of just its size. The tag's position also names the ring. */
static size_t
pack(char *to, unsigned int ring, uint64_t position, struct record *record)
{
	size_t size = record_size(record);
	uint64_t words[2] = {slot_tag(position * RING_COUNT + ring, size)};

	words[1] = slot_checksum(words[0], record, size);
	memcpy(to, words, SLOT_OVERHEAD);
	memcpy(to + SLOT_OVERHEAD, record, size);
	return SLOT_OVERHEAD + size;
}

/* Reads the record at @offset, and moves past it. Returns 1, 0 at the end, or -1 for bad bytes. */
static int
unpack(int fd, uint64_t *offset, struct journal_slot *slot)
{
	ssize_t got = pread(fd, slot, sizeof(*slot), (off_t)*offset);
	size_t size;

	if (got < (ssize_t)(SLOT_OVERHEAD + RECORD_HEAD_SIZE) ||
	    *offset > JOURNAL_EXCERPT_MAX_BYTES)
		return 0;
	size = tag_size(slot->tag);
	if (size < RECORD_HEAD_SIZE || SLOT_OVERHEAD + size > (size_t)got ||
	    (slot->tag >> TAG_LENGTH_BITS) % RING_COUNT >= JOURNAL_RINGS ||
	    slot_checksum(slot->tag, &slot->record, size) != slot->checksum) {
		*offset += sizeof(journal_word);
		return -1;
	}
	*offset += SLOT_OVERHEAD + size;
	return 1;
}

void
journal_load_excerpt(struct journal *journal, int fd)
{
	uint64_t offset = REPORTS_AT;
	struct journal_slot slot;
	int ret, last = 1;

	for (; (ret = unpack(fd, &offset, &slot)) != 0; last = ret) {
		unsigned int ring = (slot.tag >> TAG_LENGTH_BITS) % RING_COUNT;

		if (ret > 0 &&
		    SLOT_OVERHEAD + tag_size(slot.tag) <= journal->rings[ring].slot_size) {
			journal_put(journal, ring, &slot.record, tag_size(slot.tag));
			journal->seq = MAX(journal->seq, slot.record.seq);
		} else if (last > 0) {
			/* An empty slot makes readers count each run of bad bytes as damage. */
			journal->counts[RING_STATUS]++;
		}
	}
}

static int
write_at(int fd, const char *bytes, size_t size, uint64_t offset)
{
	ssize_t written = pwrite(fd, bytes, size, (off_t)offset);

	if (written == (ssize_t)size)
		return 0;
	return written < 0 ? -errno : -ENOSPC;
}

static int
write_header(const struct journal_excerpt *excerpt, const struct journal *journal, char *buffer,
	     uint64_t closed_ns)
{
	struct journal_header *header = (struct journal_header *)buffer;
	struct journal_fact *facts = (struct journal_fact *)(buffer + FACTS_AT);

	pthread_mutex_lock((pthread_mutex_t *)&journal->lock);
	journal_write_header(journal, buffer);
	pthread_mutex_unlock((pthread_mutex_t *)&journal->lock);
	header->excerpt = JOURNAL_EXCERPT_MARK;
	header->closed_ns = closed_ns;
	header->marks = excerpt->marks;
	/* The journal's facts fill the table from its start, so the excerpt's take its end. */
	for (size_t i = 0; i < JOURNAL_EXCERPT_FACTS; i++) {
		struct journal_fact *fact = &facts[JOURNAL_MAX_FACTS - 1 - i];

		*fact = (struct journal_fact){0};
		snprintf(fact->name, sizeof(fact->name), "%s", excerpt->facts[i].name);
		snprintf(fact->value, sizeof(fact->value), "%s", excerpt->facts[i].value);
		fact->checksum = SEAL_OF(fact);
	}
	return write_at(excerpt->fd, buffer, REPORTS_AT, 0);
}

/* Copies what fits the buffer. Returns 1 if there may be more, 0, or a negative errno. */
static int
copy_some(struct journal_excerpt *excerpt, const struct journal *journal, unsigned int ring,
	  char *buffer)
{
	uint32_t saved = excerpt->saved[ring];
	uint64_t next = excerpt->next[ring];
	struct journal_loss loss = {0};
	struct record record;
	size_t used = 0;
	int ret;

	while (used + sizeof(struct journal_slot) <= BUFFER_SIZE && saved < quotas[ring].total &&
	       journal_peek(journal, ring, &next, &record, &loss) &&
	       record.monotonic_ns <= excerpt->until_ns) {
		if (record.monotonic_ns >= excerpt->since_ns || ring >= RING_READINGS) {
			used += pack(buffer + used, ring, next, &record);
			saved++;
		}
		next++;
	}
	ret = write_at(excerpt->fd, buffer, used, excerpt->size);
	if (ret < 0)
		return ret;
	if (saved == quotas[ring].total) {
		uint64_t count = journal->counts[ring];

		loss.overwritten += count - MIN(next, count);
		next = count;
	}
	excerpt->size += used;
	excerpt->next[ring] = next;
	excerpt->saved[ring] = saved;
	excerpt->dropped += loss.overwritten + loss.damaged;
	return used > 0;
}

static int
copy_rings(struct journal_excerpt *excerpt, const struct journal *journal, unsigned int rings)
{
	char *buffer = malloc(BUFFER_SIZE);
	int ret = buffer != NULL ? write_header(excerpt, journal, buffer, 0) : -ENOMEM;

	journal_prepare_thread();
	/* Backwards, so that a reading that moves to a coarser ring is not copied twice. */
	for (unsigned int ring = rings; ring-- > 0 && ret == 0;)
		do
			ret = copy_some(excerpt, journal, ring, buffer);
		while (ret > 0);
	free(buffer);
	return ret;
}

int
journal_excerpt_begin(struct journal_excerpt *excerpt, const struct journal *journal)
{
	excerpt->size = REPORTS_AT;
	excerpt->dropped = 0;
	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++) {
		uint64_t count = journal->counts[ring];
		struct record record;

		excerpt->next[ring] = count - MIN(count, quotas[ring].before);
		excerpt->saved[ring] = 0;
		/* If even the oldest that is taken came in the period, some may be left out. */
		if (ring < RING_READINGS && excerpt->next[ring] > 0 &&
		    journal_load_slot(journal, ring, excerpt->next[ring], &record) &&
		    record.monotonic_ns > excerpt->since_ns)
			excerpt->cut = true;
	}
	return copy_rings(excerpt, journal, JOURNAL_RINGS);
}

int
journal_excerpt_extend(struct journal_excerpt *excerpt, const struct journal *journal)
{
	return copy_rings(excerpt, journal, LIVE_RINGS);
}

int
journal_excerpt_end(struct journal_excerpt *excerpt, const struct journal *journal)
{
	struct record gap = {
		.seq = journal->seq + 1,
		.kind = RECORD_GAP,
		.flags = RECORD_APPROXIMATE,
		.gap = {.cause = RECORD_GAP_INCIDENT, .dropped = excerpt->dropped},
	};
	char *buffer = malloc(BUFFER_SIZE);
	struct journal_status status;
	struct journal_info info;
	int ret = 0;

	if (buffer == NULL)
		return -ENOMEM;
	journal_get_status(journal, &status);
	journal_get_info(journal, &info);
	gap.flags |= info.model != 0 ? RECORD_MODEL : 0;
	gap.time_ns = status.alive_ns;
	gap.monotonic_ns = status.alive_monotonic_ns;
	if (excerpt->dropped != 0 || excerpt->cut)
		ret = write_at(excerpt->fd, buffer,
			       pack(buffer, RING_EVENTS, excerpt->next[RING_EVENTS], &gap),
			       excerpt->size);
	if (ret == 0)
		ret = write_header(excerpt, journal, buffer,
				   status.state == JOURNAL_CRASHED ? 0 : gap.time_ns);
	free(buffer);
	return ret;
}

int
journal_excerpt_resume(struct journal_excerpt *excerpt, const struct journal *journal)
{
	uint64_t offset = REPORTS_AT;
	struct journal_slot slot;
	int ret;

	excerpt->size = offset;
	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++) {
		uint64_t count = journal->counts[ring];

		excerpt->next[ring] = count - MIN(count, journal->rings[ring].slots);
	}
	while ((ret = unpack(excerpt->fd, &offset, &slot)) != 0) {
		uint64_t place = slot.tag >> TAG_LENGTH_BITS;

		if (ret < 0)
			continue;
		excerpt->next[place % RING_COUNT] = place / RING_COUNT + 1;
		excerpt->saved[place % RING_COUNT]++;
		excerpt->size = offset;
	}
	/* The writer may have died in the middle of a record. */
	return ftruncate(excerpt->fd, (off_t)excerpt->size) == 0 ? 0 : -errno;
}
