/* SPDX-License-Identifier: BSD-3-Clause */

/* The forms that explain's answers take. */

#ifndef EXPLAIN_OUTPUT_H
#define EXPLAIN_OUTPUT_H

#include <stdio.h>

#include "finding.h"

/* summary.c: folds findings, in bounded memory. */

#define MAX_GROUPS 256
#define MAX_QUEUES_SHOWN 4
#define MAX_TRACES_SHOWN 20
#define MAX_LISTINGS 32

/* A finding and its repeats. */
struct group {
	struct finding first;
	uint64_t key;
	uint64_t count;
	uint64_t last_line;
	uint32_t queues[MAX_QUEUES_SHOWN];
	unsigned int queue_count;
	bool more_queues;
};

struct summary {
	struct finding_sink sink;
	uint64_t findings;
	struct group *by_key[4 * MAX_GROUPS]; /* a hash table, never near full */
	struct group groups[MAX_GROUPS]; /* in the order of their first lines */
	unsigned int group_count;
	uint64_t ungrouped; /* findings of yet other sorts, once the groups were used up */
	struct group flushes;
	struct finding traces[MAX_TRACES_SHOWN];
	uint64_t trace_count;
	struct finding listings[MAX_LISTINGS]; /* the last of each port */
	unsigned int listing_count;
};

/* Returns NULL if there is no memory. Release it with free(). */
struct summary *summary_new(void);
/* The number of the queue that a finding is about, if it shows one. */
bool finding_queue(const struct finding *finding, uint32_t *number);

/* print.c */

void print_summary(const struct summary *summary, FILE *out);
/* An indented label and its text, wrapped on a terminal. */
void print_item(FILE *out, const char *label, const char *format, ...) UTIL_PRINTF(3);

/* json.c: writes records as they come. */

#define JSON_BUFFER_SIZE (64U << 10)

struct json_output {
	struct finding_sink sink;
	struct util_fields fields;
	FILE *out;
	struct summary *events; /* they are folded, and follow the records */
	uint64_t records;
	bool needs_comma;
	size_t length;
	char buffer[JSON_BUFFER_SIZE];
};

void json_output_start(struct json_output *json, FILE *out, struct summary *events);
void json_output_finish(struct json_output *json);

/* lookup.c: says what @value means as a @sort of value, or as any if that is NULL. */

int lookup(const char *sort, const char *value, bool json);
bool lookup_is_sort(const char *word);
/* Whether @word could be a value, rather than the name of a file. */
bool lookup_is_value(const char *word);

/* reference.c: the manual's pages on errors and on counters. */

void print_error_reference(void);
void print_counter_reference(void);

#endif /* EXPLAIN_OUTPUT_H */
