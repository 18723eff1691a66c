/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An excerpt is a journal without rings: a header, the facts, and records that are only ever
 * appended. It is small, nothing can push a record out of it, and journal_open() reads it.
 */

#ifndef JOURNAL_EXCERPT_H
#define JOURNAL_EXCERPT_H

#include "journal.h"

#define JOURNAL_EXCERPT_MAX_BYTES (8 << 20)
#define JOURNAL_EXCERPT_FACTS 8

/* The caller sets @fd and @facts, and leaves the rest 0. Every function may block on the disk. */
struct journal_excerpt {
	int fd;
	/* The excerpt's own facts, which are added to the journal's. */
	struct {
		const char *name;
		char value[JOURNAL_FACT_SIZE];
	} facts[JOURNAL_EXCERPT_FACTS];
	uint64_t size;
	uint64_t next[JOURNAL_RINGS];
	uint32_t saved[JOURNAL_RINGS];
	uint64_t dropped;
	bool cut; /* an unknown number were left out at the beginning */
};

/* The next three return 0 or a negative errno. A failed call can be repeated. */

/* Writes the newest records of each kind from @since_ns (monotonic) on, and all readings. */
int journal_excerpt_begin(struct journal_excerpt *excerpt, const struct journal *journal,
			  uint64_t since_ns);
/* Adds the records that have come since, up to @until_ns, while there is room for their kind. */
int journal_excerpt_extend(struct journal_excerpt *excerpt, const struct journal *journal,
			   uint64_t until_ns);
/* Adds a gap for the records that found no room. With @closed, readers see no crash in it. */
int journal_excerpt_end(struct journal_excerpt *excerpt, const struct journal *journal,
			bool closed);
/* Finds the end of an excerpt that an earlier process began, so that it can be extended. */
int journal_excerpt_resume(struct journal_excerpt *excerpt);

#endif /* JOURNAL_EXCERPT_H */
