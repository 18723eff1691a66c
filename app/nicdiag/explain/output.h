/* SPDX-License-Identifier: BSD-3-Clause */

/* The forms that explain's answers take. */

#ifndef EXPLAIN_OUTPUT_H
#define EXPLAIN_OUTPUT_H

#include <stdio.h>

#include "evidence.h"

/* summary.c: folds findings, in bounded memory. */

#define MAX_GROUPS_OF_A_KIND 256 /* so that no flood of errors can hide a health report */
#define MAX_GROUPS (4 * MAX_GROUPS_OF_A_KIND)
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

struct kept_listing {
	struct finding finding;
	struct finding_counter counters[FINDING_MAX_COUNTERS];
};

struct summary {
	unsigned int groups_of_kind[FINDING_EVENT + 1];
	struct group *by_key[4 * MAX_GROUPS]; /* a hash table, never near full */
	struct group groups[MAX_GROUPS]; /* in the order of their first lines */
	unsigned int group_count;
	uint64_t ungrouped; /* findings of yet other sorts, once the groups were used up */
	struct group flushes;
	struct finding traces[MAX_TRACES_SHOWN];
	uint64_t trace_count;
	struct kept_listing listings[MAX_LISTINGS]; /* of counters: the last of each port */
	unsigned int listing_count;
	struct kept_listing states[MAX_LISTINGS]; /* those that have only readings */
	unsigned int state_count;
};

/* @summary starts as zeros. */
void summary_add(struct summary *summary, const struct finding *finding);
/* The number of the queue that a finding is about, if it shows one. */
bool finding_queue(const struct finding *finding, uint32_t *number);

/* answer.c */

struct answer {
	struct finding_sink sink;
	FILE *out;
	bool json;
	bool many_files;
	uint64_t findings;
	uint64_t routine; /* events that are not counted among those */
	uint64_t records; /* printed so far, in JSON */
	struct hosts hosts;
	struct evidence_store evidence;
	struct summary summary; /* in JSON, of all but the records */
	struct diagnoses diagnoses;
};

/* Returns NULL if there is no memory. */
struct answer *answer_new(FILE *out, bool json);
/* Once all is read. Returns an exit status. */
int answer_print(struct answer *answer);
void answer_free(struct answer *answer);

/* print.c, print_diagnoses.c and print_listings.c */

#define ITEM_SIZE 1024

/* Phrases joined by commas. */
struct list {
	char text[ITEM_SIZE];
	size_t length;
};

void list_add(struct list *list, const char *format, ...) UTIL_PRINTF(2);
/* An indented label and its text, wrapped on a terminal. Empty text prints nothing. */
void print_item(FILE *out, const char *label, const char *format, ...) UTIL_PRINTF(3);
/* The host, the device, the process and the file of a finding. */
struct list origin_of(const struct answer *answer, const struct finding *finding);
void print_listing(const struct answer *answer, const struct finding *listing);
void print_state(const struct answer *answer, const struct finding *state);
void print_traces(FILE *out, const struct summary *summary);
void print_diagnoses(const struct answer *answer);
void print_summary(const struct answer *answer);

/* json.c: writes records as they come. */

void json_print_record(struct answer *answer, const struct finding *finding);
void json_print_end(const struct answer *answer);

/* lookup.c: says what @value means as a @sort of value, or as any if that is NULL. */

int lookup(const char *sort, const char *value, bool json);
bool lookup_is_sort(const char *word);
/* Whether @word could be a value, rather than the name of a file. */
bool lookup_is_value(const char *word);

/* reference.c: the manual's pages on errors, counters and statements. */

void print_error_reference(void);
void print_counter_reference(void);
void print_statement_reference(void);

#endif /* EXPLAIN_OUTPUT_H */
