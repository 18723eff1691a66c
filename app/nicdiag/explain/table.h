/* SPDX-License-Identifier: BSD-3-Clause */

/* A bounded set of entries, found by a 64-bit hash and listed in the order of their arrival. */

#ifndef EXPLAIN_TABLE_H
#define EXPLAIN_TABLE_H

#include <string.h>
#include <xxhash.h>

#include "util.h"

struct table {
	size_t entry_size; /* an entry starts with its uint64_t key */
	size_t limit;
	size_t count;
	void **entries;
	void *tree;
};

#define TABLE_OF(type, most) ((struct table){sizeof(type), most})

void *table_find(const struct table *table, uint64_t key);
/* Adds an entry of zeros if there is none. Returns NULL at the limit, or if there is no memory. */
void *table_get(struct table *table, uint64_t key);
/* Frees the entries, and leaves the table ready for use. */
void table_clear(struct table *table);

static inline uint64_t
hash_text(uint64_t seed, const char *text)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

static inline uint64_t
hash_number(uint64_t seed, uint64_t number)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), seed);
}

#endif /* EXPLAIN_TABLE_H */
