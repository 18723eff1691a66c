/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>

#include "table.h"

static int
by_key(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

void *
table_find(const struct table *table, uint64_t key)
{
	void **node = tfind(&key, &table->tree, by_key);

	return node != NULL ? *node : NULL;
}

void *
table_get(struct table *table, uint64_t key)
{
	uint64_t *entry = table_find(table, key);

	if (entry != NULL || table->count == table->limit)
		return entry;
	/* The pages of this list cost nothing until they are used. */
	if (table->entries == NULL)
		table->entries = malloc(table->limit * sizeof(void *));
	if (table->entries == NULL || (entry = calloc(1, table->entry_size)) == NULL)
		return NULL;
	*entry = key;
	if (tsearch(entry, &table->tree, by_key) == NULL) {
		free(entry);
		return NULL;
	}
	return table->entries[table->count++] = entry;
}

void
table_clear(struct table *table)
{
	tdestroy(table->tree, free);
	free(table->entries);
	*table = (struct table){table->entry_size, table->limit};
}
