/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>

#include "collector.h"

#define TOPICS 3

struct entry {
	char name[LINK_NAME_SIZE + 8];
	struct util_error text;
	int64_t value;
	bool restarted;
	const struct link_sink *sink;
	unsigned int step;
};

static struct entry entries[256];
static struct link_sink sinks[TOPICS];
static struct link_reader *readers[TOPICS];
static uint64_t due[TOPICS];
static uint64_t now;
unsigned int kernel_waits;

static struct entry *
find(const char *kind, const char *name)
{
	char key[sizeof(entries[0].name)];
	struct entry *entry = entries;

	snprintf(key, sizeof(key), "%s %s", kind, name);
	while (entry->name[0] != '\0' && strcmp(entry->name, key) != 0)
		entry++;
	assert_true(entry < &entries[UTIL_DIM(entries) - 1]);
	if (entry->name[0] == '\0') {
		memcpy(entry->name, key, sizeof(key));
		entry->value = ABSENT;
	}
	return entry;
}

static void
take_batch(struct link_sink *sink, const struct link_batch *batch)
{
	for (size_t i = 0; i < UTIL_DIM(entries); i++)
		if (entries[i].sink == sink && entries[i].step == batch->step)
			entries[i].value = ABSENT;
	for (unsigned int i = 0; i < batch->count; i++) {
		struct entry *entry = find("value", batch->values[i].name);

		entry->value = (int64_t)batch->values[i].value;
		entry->restarted = batch->restarted;
		entry->sink = sink;
		entry->step = batch->step;
	}
}

static void
take_fact(struct link_sink *sink UTIL_UNUSED, const char *name, const char *text)
{
	util_fail(&find("fact", name)->text, 0, "%s", text);
}

static void
take_unseen(struct link_sink *sink UTIL_UNUSED, const char *subject, const char *problem)
{
	util_fail(&find("unseen", subject)->text, 0, "%s", problem != NULL ? problem : "");
}

static void
note_waiting(struct link_sink *sink UTIL_UNUSED, const char *what)
{
	kernel_waits += what != NULL;
}

void
collector_create(void)
{
	memset(entries, 0, sizeof(entries));
	now = NS_PER_SEC;
	kernel_waits = 0;
	for (unsigned int i = 0; i < TOPICS; i++) {
		sinks[i] = (struct link_sink){take_batch, take_fact, take_unseen, note_waiting};
		readers[i] = link_reader_create(i, NS_PER_SEC, &sinks[i]);
		assert_non_null(readers[i]);
	}
}

void
collector_destroy(void)
{
	for (unsigned int i = 0; i < TOPICS; i++)
		link_reader_destroy(readers[i]);
}

void
collector_start(const struct host_device *device, bool was_reset)
{
	for (unsigned int i = 0; i < TOPICS; i++) {
		link_reader_start(readers[i], device, was_reset);
		due[i] = 0;
	}
}

void
collector_run(struct devx *devx, unsigned int seconds)
{
	for (; seconds > 0; seconds--, now += NS_PER_SEC)
		for (unsigned int i = 0; i < TOPICS; i++)
			while (due[i] <= now)
				due[i] = link_reader_poll(readers[i], devx, now);
}

int64_t
reading(const char *name)
{
	return find("value", name)->value;
}

bool
restarted(const char *name)
{
	return find("value", name)->restarted;
}

const char *
fact(const char *name)
{
	return find("fact", name)->text.text;
}

const char *
unseen(const char *subject)
{
	return find("unseen", subject)->text.text;
}
