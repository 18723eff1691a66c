/* SPDX-License-Identifier: BSD-3-Clause */

/* A cursor as text: the run, then each ring's position, in hex and joined by hyphens. */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "journal_format.h"

#define MAX_DIGITS 16

_Static_assert((LIVE_RINGS + 1) * (MAX_DIGITS + 1) <= JOURNAL_CURSOR_SIZE, "any cursor fits");

void
journal_cursor_format(const struct journal_cursor *cursor, char text[JOURNAL_CURSOR_SIZE])
{
	int used = snprintf(text, JOURNAL_CURSOR_SIZE, "%" PRIx64, cursor->run);

	for (size_t ring = 0; ring < LIVE_RINGS; ring++)
		used += snprintf(text + used, (size_t)(JOURNAL_CURSOR_SIZE - used), "-%" PRIx64,
				 cursor->next[ring]);
}

/* Takes a number and the character @end from the front of @text. */
static bool
take(const char **text, char end, uint64_t *value)
{
	size_t digits = strspn(*text, "0123456789abcdefABCDEF");

	if (digits == 0 || digits > MAX_DIGITS || (*text)[digits] != end)
		return false;
	*value = strtoull(*text, NULL, 16);
	*text += digits + 1;
	return true;
}

int
journal_cursor_parse(const char *text, struct journal_cursor *cursor)
{
	struct journal_cursor parsed = {0};

	if (strcmp(text, "0") != 0) {
		if (!take(&text, '-', &parsed.run))
			return -EINVAL;
		for (size_t ring = 0; ring < LIVE_RINGS; ring++)
			if (!take(&text, ring + 1 < LIVE_RINGS ? '-' : '\0', &parsed.next[ring]))
				return -EINVAL;
		/* It came from a live journal, so its reader has seen what was thinned later. */
		for (size_t ring = LIVE_RINGS; ring < JOURNAL_RINGS; ring++)
			parsed.next[ring] = UINT64_MAX;
	}
	*cursor = parsed;
	return 0;
}
