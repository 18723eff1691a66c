/* SPDX-License-Identifier: BSD-3-Clause */

/* The forms that explain's answers take. */

#ifndef EXPLAIN_OUTPUT_H
#define EXPLAIN_OUTPUT_H

#include <stdio.h>

#include "finding.h"

/* observe.c */

#define MAX_DEVICES 64

struct diagnoses {
	struct diagnosis_engine *engines[MAX_DEVICES];
	struct diagnosis_subject subjects[MAX_DEVICES];
	struct diagnosis list[MAX_DEVICES * DIAGNOSIS_MAX_KEPT]; /* in rank order, once finished */
	size_t count;
};

void diagnoses_observe(struct diagnoses *diagnoses, const struct finding *finding);
void diagnoses_finish(struct diagnoses *diagnoses);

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

struct summary {
	unsigned int groups_of_kind[FINDING_EVENT + 1];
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

/* @summary starts as zeros. */
void summary_add(struct summary *summary, const struct finding *finding);
/* The number of the queue that a finding is about, if it shows one. */
bool finding_queue(const struct finding *finding, uint32_t *number);

/* print.c */

void print_diagnoses(const struct diagnoses *diagnoses, FILE *out);
void print_summary(const struct summary *summary, FILE *out);
/* An indented label and its text, wrapped on a terminal. */
void print_item(FILE *out, const char *label, const char *format, ...) UTIL_PRINTF(3);

/* json.c: writes records as they come. */

void json_print_start(FILE *out);
void json_print_record(FILE *out, const struct finding *finding, bool first);
/* @summary holds only the events, which are folded and follow the records. */
void json_print_end(FILE *out, const struct summary *summary, const struct diagnoses *diagnoses);

/* explain.c: reads all of @file, and prints the answer. Returns an exit status. */

struct scanner;
int explain_stream(struct scanner *scanner, FILE *file, const char *name, FILE *out, bool json);

/* lookup.c: says what @value means as a @sort of value, or as any if that is NULL. */

int lookup(const char *sort, const char *value, bool json);
bool lookup_is_sort(const char *word);
/* Whether @word could be a value, rather than the name of a file. */
bool lookup_is_value(const char *word);

/* reference.c: the manual's pages on errors and on counters. */

void print_error_reference(void);
void print_counter_reference(void);

#endif /* EXPLAIN_OUTPUT_H */
