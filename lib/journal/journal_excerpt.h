/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An excerpt is a journal without rings: a header, the facts, and records that are only ever
 * appended. It is small, nothing can push a record out of it, and journal_open() reads it.
 */

#ifndef JOURNAL_EXCERPT_H
#define JOURNAL_EXCERPT_H

#include "journal.h"

#define JOURNAL_EXCERPT_MAX_BYTES (8 << 20)
#define JOURNAL_EXCERPT_FACTS 4

/* What lib/incident notes in a header. No checksum covers it, since it only saves work. */
struct journal_marks {
	/* In a run's journal: */
	uint64_t handled_seq; /* each fault up to this record is in an incident */
	/* In an incident: */
	uint64_t complete;
	uint64_t causes; /* a bit for each cause that it covers */
	uint64_t repeats;
	uint64_t last_seen_ns;
	uint64_t last_run; /* in which it was seen */
	uint64_t announced_run; /* equals that once a later run has told of it */
	uint64_t cause_seen_ns[64]; /* when each cause was last seen */
};

void journal_get_marks(const struct journal *journal, struct journal_marks *marks);
/* For the writer's own journal, and for any other file of version 2. */
void journal_set_marks(struct journal *journal, const struct journal_marks *marks);
void journal_write_marks(const char *path, const struct journal_marks *marks);

struct journal_excerpt {
	/* The caller sets these. */
	int fd;
	uint64_t since_ns; /* monotonic, as is the next; readings are taken however old */
	uint64_t until_ns;
	struct journal_marks marks;
	struct {
		const char *name;
		char value[JOURNAL_FACT_SIZE];
	} facts[JOURNAL_EXCERPT_FACTS]; /* besides the journal's */

	/* These start as zeros. */
	uint64_t size;
	uint64_t next[JOURNAL_RINGS];
	uint32_t saved[JOURNAL_RINGS];
	uint64_t dropped;
	bool cut; /* an unknown number were left out at the beginning */
};

/* Each may block on the disk, returns 0 or a negative errno, and can be repeated if it fails. */

/* Writes the header, and the newest records of each kind. */
int journal_excerpt_begin(struct journal_excerpt *excerpt, const struct journal *journal);
/* Finds the end of an excerpt that an earlier process began, so that it can be extended. */
int journal_excerpt_resume(struct journal_excerpt *excerpt, const struct journal *journal);
/* Adds the records that have come since, while there is room for their kind. */
int journal_excerpt_extend(struct journal_excerpt *excerpt, const struct journal *journal);
/* Adds a gap for the records that found no room, and says whether the run had crashed. */
int journal_excerpt_end(struct journal_excerpt *excerpt, const struct journal *journal);

#endif /* JOURNAL_EXCERPT_H */
