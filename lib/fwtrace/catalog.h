/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The firmware's strings, by address. A format is parsed when it is first used: any byte may start
 * one, since linkers merge tails, and most are never printed.
 */

#ifndef CATALOG_H
#define CATALOG_H

#include "format.h"

#define CATALOG_STRIDE 16

struct catalog_entry {
	uint32_t address;
	uint32_t next; /* the next entry of its bucket, or 0 */
	/* The format follows. */
};

struct catalog {
	uint32_t *buckets; /* offsets in the arena */
	char *arena; /* entries; it starts afresh when it is full */
	uint32_t bucket_mask;
	uint32_t arena_size;
	uint32_t arena_used;
	unsigned int section_count;
	struct fwtrace_section sections[FWTRACE_MAX_SECTIONS]; /* each ends in a NUL */
	char *strings; /* their data */
};

/* @catalog starts zeroed, and must be released even if this fails. */
int catalog_init(struct catalog *catalog, const struct fwtrace_setup *setup,
		 struct util_error *error);
void catalog_release(struct catalog *catalog);

/* NULL unless a terminated string lies at @address. */
const char *catalog_string(const struct catalog *catalog, uint32_t address);

const struct format *catalog_add(struct catalog *catalog, uint32_t address);

static inline uint32_t *
catalog_bucket(const struct catalog *catalog, uint32_t address)
{
	/* Strings are mostly longer than this stride, so each has a bucket to itself. */
	return &catalog->buckets[address / CATALOG_STRIDE & catalog->bucket_mask];
}

/* The format at @address, valid until the next call; NULL if there is no string. */
static inline const struct format *
catalog_format(struct catalog *catalog, uint32_t address)
{
	uint32_t offset = *catalog_bucket(catalog, address);

	while (offset != 0) {
		const struct catalog_entry *entry = (const void *)(catalog->arena + offset);

		if (entry->address == address)
			return (const void *)(entry + 1);
		offset = entry->next;
	}
	return catalog_add(catalog, address);
}

#endif /* CATALOG_H */
