/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "catalog.h"

#define MIN_ARENA (256 * 1024)
#define MAX_ARENA (4 * 1024 * 1024)
/* A typical format grows to less than this many times its length. */
#define ARENA_GROWTH 4
#define ENTRY_ROOM (sizeof(struct catalog_entry) + FORMAT_MAX_SIZE)
/* Offset 0 ends a chain. */
#define FIRST_ENTRY sizeof(struct catalog_entry)

static int
check_sections(const struct fwtrace_setup *setup, size_t *total, struct util_error *error)
{
	if (setup->section_count > FWTRACE_MAX_SECTIONS)
		return util_fail(error, E2BIG, "%u string sections are more than the limit of %u",
				 setup->section_count, FWTRACE_MAX_SECTIONS);
	for (unsigned int i = 0; i < setup->section_count; i++) {
		const struct fwtrace_section *section = &setup->sections[i];

		if (section->size > FWTRACE_MAX_SECTION_SIZE)
			return util_fail(error, EFBIG,
					 "the strings at 0x%x are larger than the limit of %u MiB",
					 section->base, FWTRACE_MAX_SECTION_SIZE >> 20);
		*total += section->size;
	}
	return 0;
}

/* Cuts each section after its last NUL, so that no lookup has to search for one. */
static void
copy_sections(struct catalog *catalog, const struct fwtrace_setup *setup)
{
	char *copy = catalog->strings;

	for (unsigned int i = 0; i < setup->section_count; i++) {
		struct fwtrace_section section = setup->sections[i];
		const char *last = section.size > 0 ? memrchr(section.data, 0, section.size) : NULL;

		if (last == NULL)
			continue;
		section.size = last + 1 - section.data;
		section.data = memcpy(copy, section.data, section.size);
		copy += section.size;
		catalog->sections[catalog->section_count++] = section;
	}
}

static size_t
bucket_count(const struct catalog *catalog)
{
	return catalog->arena_size / ARENA_GROWTH / CATALOG_STRIDE;
}

int
catalog_init(struct catalog *catalog, const struct fwtrace_setup *setup, struct util_error *error)
{
	size_t total = 0;
	int ret = check_sections(setup, &total, error);

	if (ret < 0)
		return ret;
	catalog->arena_size = MIN_ARENA;
	while (catalog->arena_size < MIN(total * ARENA_GROWTH, MAX_ARENA))
		catalog->arena_size *= 2;
	catalog->arena_used = FIRST_ENTRY;
	catalog->bucket_mask = bucket_count(catalog) - 1;
	catalog->arena = calloc(1, catalog->arena_size);
	catalog->buckets = calloc(bucket_count(catalog), sizeof(*catalog->buckets));
	catalog->strings = calloc(1, total + 1);
	if (catalog->arena == NULL || catalog->buckets == NULL || catalog->strings == NULL)
		return util_fail(error, ENOMEM, "no memory for %zu bytes of trace strings", total);
	copy_sections(catalog, setup);
	return 0;
}

void
catalog_release(struct catalog *catalog)
{
	free(catalog->arena);
	free(catalog->buckets);
	free(catalog->strings);
}

const char *
catalog_string(const struct catalog *catalog, uint32_t address)
{
	for (unsigned int i = 0; i < catalog->section_count; i++) {
		const struct fwtrace_section *section = &catalog->sections[i];

		if (address >= section->base && address - section->base < section->size)
			return section->data + (address - section->base);
	}
	return NULL;
}

const struct format *
catalog_add(struct catalog *catalog, uint32_t address)
{
	const char *string = catalog_string(catalog, address);
	uint32_t *bucket = catalog_bucket(catalog, address);
	struct catalog_entry *entry;
	struct format *format;
	size_t size;

	if (string == NULL)
		return NULL;
	if (catalog->arena_size - catalog->arena_used < ENTRY_ROOM) {
		memset(catalog->buckets, 0, bucket_count(catalog) * sizeof(*catalog->buckets));
		catalog->arena_used = FIRST_ENTRY;
	}
	entry = (void *)(catalog->arena + catalog->arena_used);
	format = (void *)(entry + 1);
	*entry = (struct catalog_entry){.address = address, .next = *bucket};
	*bucket = catalog->arena_used;
	size = sizeof(*entry) + format_parse(format, string);
	catalog->arena_used += roundup(size, alignof(struct catalog_entry));
	return format;
}
