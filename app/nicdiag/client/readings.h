/* SPDX-License-Identifier: BSD-3-Clause */

/* A state's readings by what they measure, whatever name their source gave them. */

#ifndef READINGS_H
#define READINGS_H

#include "survey.h"

#define READINGS_MAX_LANES 8

/* The counters belong to the state. One that is stale or absent is NULL. */
struct readings {
	const json_t *counters[SIGNAL_COUNT][READINGS_MAX_LANES];
};

void readings_index(struct readings *readings, const json_t *state);
/* Each returns false if there is no such reading. */
bool readings_get(const struct readings *readings, enum diagnosis_signal signal, int64_t *value);
bool readings_lane(const struct readings *readings, enum diagnosis_signal signal, unsigned int lane,
		   int64_t *value);
/* A counter's rise a second, over its last two readings. */
bool counter_rate(const json_t *counter, double *per_second);

/* What a vendor asks about first, each as a line of text that is empty if nothing is known. */
void readings_describe_link(const json_t *state, FILE *out);
void readings_describe_module(const json_t *state, FILE *out);
void readings_describe_slot(const json_t *state, FILE *out);
void readings_describe_traffic(const json_t *state, FILE *out);

/* Runs one of those. The caller frees the text. */
char *readings_text(const json_t *state, void (*describe)(const json_t *state, FILE *out));

/* A new object that gives, for each reason, a list in words of the parts that it hides. */
json_t *unseen_by_reason(const json_t *state);

#endif /* READINGS_H */
