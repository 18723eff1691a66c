/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * All that is known of one run on one device, as one JSON object. It is a full state, as survey.h
 * has it, whose "diagnoses" include those that have ended. It adds "records", "state" (of the run),
 * "end_ns", "end_monotonic_ns", "overwritten", "damaged" and "earlier_crashes". A journal also adds
 * "closed_ns", "missing_bytes", "header_damaged" and "incident".
 */

#ifndef EVIDENCE_H
#define EVIDENCE_H

#include "survey.h"

int evidence_from_journal(const char *path, json_t **evidence, struct util_error *error);
/* From the journal of a state's process, or else by asking it for the records. */
int evidence_from_state(json_t *state, unsigned int timeout_ms, json_t **evidence,
			struct util_error *error);

/* Appends the journal at @path to the array @all. Returns an exit status. */
int evidence_gather_file(const struct selection *selection, const char *path, json_t *all);
/*
 * Appends what the host has: the runs of the survey's devices, and the journals of ended runs that
 * had a fault. If @all is still empty, every ended run; if there is none, and with @or_incident,
 * the newest incident.
 */
void evidence_gather(const struct selection *selection, const json_t *survey, bool or_incident,
		     json_t *all);

static inline json_t *
records_of(const json_t *evidence)
{
	return json_object_get(evidence, "records");
}

/* How the run stands, as a phrase. */
const char *evidence_state_words(const json_t *evidence);
/* An array of sentences on what damage has cost; it is empty for a sound journal. */
json_t *evidence_damage(const json_t *evidence);

#endif /* EVIDENCE_H */
