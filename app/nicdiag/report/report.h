/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef REPORT_H
#define REPORT_H

#include "client/evidence.h"

/* Leaves out any packet bytes that a queue error's raw data may hold. */
void report_redact(json_t *error);
/*
 * Adds to the evidence "record_counts", "counter_totals" and three lists of {first, count,
 * last_ns}: "error_groups", "health_groups" and "warning_groups".
 */
void report_summarise(json_t *evidence);
/* Then adds "verdict": {level, headline, findings, limits}. */
void report_judge(json_t *evidence);

void report_write_page(FILE *out, const json_t *evidence);

/* The parts of the page that have a file of their own. */
void report_write_plot(FILE *out, const json_t *evidence);
void report_write_errors(FILE *out, const json_t *evidence);
void report_write_health(FILE *out, const json_t *evidence);
/* A record as a line inside <pre>. */
void report_write_line(FILE *out, const json_t *entry);
/* An object's meaning, look_at and check, as far as it has them. */
void report_write_advice(FILE *out, const json_t *object);

static inline json_t *
records_of(const json_t *evidence)
{
	return json_object_get(evidence, "records");
}

#endif /* REPORT_H */
