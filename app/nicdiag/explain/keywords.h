/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finds keywords in the text. Vector code marks where words start, and the hash of the first bytes
 * at each of those places names the few keywords that could stand there.
 */

#ifndef EXPLAIN_KEYWORDS_H
#define EXPLAIN_KEYWORDS_H

#include "characters.h"

#define KEYWORDS_MAX 512
#define KEYWORDS_GRAM_BITS 14

struct keyword {
	uint64_t head, head_mask; /* its first bytes, to compare at once */
	const char *rest;
	uint16_t length; /* up to its first space that may be any white space */
	uint16_t next; /* with the same gram, or 0 */
};

struct keywords {
	uint16_t first[1U << KEYWORDS_GRAM_BITS]; /* by gram, or 0 */
	struct keyword list[KEYWORDS_MAX]; /* from 1 */
	unsigned int count;
};

/* @keywords starts as zeros. Returns the keyword's number, or 0 if it cannot be searched for. */
unsigned int keywords_add(struct keywords *keywords, const char *text);

/* Returns the end of what it has taken, or NULL to have the next keyword tried. */
typedef const char *keywords_handler(void *arg, unsigned int number, const char *text);

/*
 * Offers each keyword that starts from @text to before @limit, those at one place in the order of
 * their numbers. Returns where to go on. It reads 64 bytes past @limit, and one before @text.
 */
const char *keywords_find(const struct keywords *keywords, const char *text, const char *limit,
			  keywords_handler *handler, void *arg);

#endif /* EXPLAIN_KEYWORDS_H */
