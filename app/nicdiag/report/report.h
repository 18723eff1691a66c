/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef REPORT_H
#define REPORT_H

#include "client/evidence.h"
#include "client/filter.h"

/* The steps that make a report of one device's evidence, in their order. */

/* Leaves out any packet bytes that a queue error's raw data may hold. */
void report_redact(json_t *error);
/* Keeps only the records and diagnoses of the filter's period. */
void report_narrow(json_t *evidence, const struct filter *filter);
/*
 * Adds "record_counts", "counter_totals" and three lists of {first, count, last_ns}:
 * "error_groups", "health_groups" and "warning_groups".
 */
void report_summarise(json_t *evidence);
/* Adds "plot", which is a figure in HTML. */
void report_plot(json_t *evidence);
/* Keeps the records that matter most, in about @bytes, and counts "records_left_out". */
void report_thin(json_t *evidence, size_t bytes);
/* Adds "verdict": {level, headline, last_health, findings, limits}. */
void report_conclude(json_t *evidence);
/* All of those from the summary on, for one of a report's @count devices. */
void report_prepare(json_t *evidence, size_t count);

/* @all is an array of prepared evidence, the worst first. */
void report_write_page(FILE *out, const json_t *all);

/* The parts of the page that have a file of their own. */
void report_write_style(FILE *out);
void report_write_errors(FILE *out, const json_t *evidence);
void report_write_health(FILE *out, const json_t *evidence);
/* A record as a line inside <pre>, cut at @length characters. */
void report_write_line(FILE *out, const json_t *entry, int length);
/* A term and its value inside <dl>, unless the value is empty. */
void report_write_pair(FILE *out, const char *label, const char *value);

static inline json_t *
verdict_of(const json_t *evidence)
{
	return json_object_get(evidence, "verdict");
}

#endif /* REPORT_H */
