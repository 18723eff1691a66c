/* SPDX-License-Identifier: BSD-3-Clause */

/* Chooses the records that a report lists: those of its period, and in a storm the telling ones. */

#include <stdlib.h>
#include <string.h>

#include "report.h"

/* So many records of each sort are kept from before the first diagnosis began. */
#define LEAD_IN 20

enum sort {
	SORT_MESSAGES,
	SORT_ERRORS,
	SORT_DIAGNOSES,
	SORT_READINGS,
	SORT_OTHERS,
	SORT_COUNT,
};

static const size_t percent[SORT_COUNT] = {45, 20, 10, 10, 15};

static bool
is_in_period(const json_t *diagnosis, const struct filter *filter)
{
	if (!has_key(diagnosis, "since_monotonic_ns"))
		return true;
	return !filter_is_late(filter, get_number(diagnosis, "since_ns"),
			       get_number(diagnosis, "since_monotonic_ns")) &&
	       (get_number(diagnosis, "active") != 0 ||
		!filter_is_early(filter, get_number(diagnosis, "last_ns"),
				 get_number(diagnosis, "last_monotonic_ns")));
}

void
report_narrow(json_t *evidence, const struct filter *filter)
{
	const char *since = filter->since.text, *until = filter->until.text;
	json_t *diagnoses, *records, *item;
	char period[LABEL_SIZE];
	size_t index;

	if (since == NULL && until == NULL)
		return;
	records = json_array();
	json_array_foreach(records_of(evidence), index, item) {
		if (filter_passes(filter, item))
			json_array_append(records, item);
	}
	diagnoses = json_array();
	json_array_foreach(json_object_get(evidence, "diagnoses"), index, item) {
		if (is_in_period(item, filter))
			json_array_append(diagnoses, item);
	}
	json_object_set_new(evidence, "records", records);
	json_object_set_new(evidence, "diagnoses", diagnoses);
	snprintf(period, sizeof(period), "since %s, until %s", since ?: "its start",
		 until ?: "its end");
	set_text(evidence, "period", period);
}

static enum sort
sort_of(const json_t *entry)
{
	switch (entry_kind(entry)) {
	case RECORD_FW:
		return SORT_MESSAGES;
	case RECORD_QP_ERROR:
		return SORT_ERRORS;
	case RECORD_DIAGNOSIS:
	case RECORD_HEALTH:
		return SORT_DIAGNOSES;
	case RECORD_COUNTER:
	case RECORD_READING:
		return SORT_READINGS;
	default:
		return SORT_OTHERS;
	}
}

/* At least what it takes as JSON or on the page, where a character may become "&#NN;". */
static size_t
size_of(const json_t *entry)
{
	size_t size = json_dumpb(entry, NULL, 0, 0);
	char buffer[ENTRY_TEXT_SIZE];

	for (const char *text = entry_text(entry, buffer); *text != '\0'; text++)
		size += strchr("<>&\"'", *text) != NULL ? strlen("#NN;") : 0;
	return size;
}

struct choice {
	const json_t *records;
	bool *kept;
	enum sort sort;
	size_t spent;
};

/* Keeps records of the sort from @from on, in the direction of @step, until @bytes are spent. */
static void
keep_run(struct choice *choice, size_t from, int step, size_t bytes)
{
	for (size_t i = from; i < json_array_size(choice->records) && choice->spent < bytes;
	     i += (size_t)step) {
		const json_t *entry = json_array_get(choice->records, i);

		if (choice->kept[i] || sort_of(entry) != choice->sort)
			continue;
		choice->kept[i] = true;
		choice->spent += size_of(entry);
	}
}

/* A little before the first diagnosis began. */
static size_t
find_start(const struct choice *choice, uint64_t since_ns)
{
	size_t start = 0;

	while (start < json_array_size(choice->records) &&
	       entry_monotonic_ns(json_array_get(choice->records, start)) < since_ns)
		start++;
	for (size_t earlier = 0; start > 0 && earlier < LEAD_IN;)
		earlier += sort_of(json_array_get(choice->records, --start)) == choice->sort;
	return start;
}

static bool
fits(const json_t *records, size_t bytes)
{
	size_t total = 0;

	for (size_t i = 0; i < json_array_size(records) && total <= bytes; i++)
		total += size_of(json_array_get(records, i));
	return total <= bytes;
}

/* What came around the first diagnosis matters most, then the first and the last records. */
void
report_thin(json_t *evidence, size_t bytes)
{
	const json_t *first = json_array_get(json_object_get(evidence, "diagnoses"), 0);
	size_t count = json_array_size(records_of(evidence));
	json_t *records;
	bool *kept;

	cli_json_set(evidence, "records_left_out", 0);
	if (fits(records_of(evidence), bytes))
		return;
	records = json_array();
	kept = calloc(count + 1, sizeof(*kept));
	if (kept == NULL)
		abort();
	for (unsigned int sort = 0; sort < SORT_COUNT; sort++) {
		struct choice choice = {records_of(evidence), kept, sort};
		size_t share = bytes * percent[sort] / 100;

		keep_run(&choice, find_start(&choice, get_number(first, "since_monotonic_ns")), 1,
			 share / 2);
		keep_run(&choice, 0, 1, share * 2 / 3);
		keep_run(&choice, count - 1, -1, share);
	}
	for (size_t i = 0; i < count; i++)
		if (kept[i])
			json_array_append(records, json_array_get(records_of(evidence), i));
	free(kept);
	cli_json_set(evidence, "records_left_out", count - json_array_size(records));
	json_object_set_new(evidence, "records", records);
}
