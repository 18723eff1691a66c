/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * All that is known of one device, as one JSON object: info, state, records, overwritten, damaged
 * and earlier_crashes. A journal adds closed_ns, missing_bytes and header_damaged; a running
 * application adds health and counters.
 */

#ifndef EVIDENCE_H
#define EVIDENCE_H

#include "application.h"
#include "entry.h"

/* Lists the journals in DPDK's runtime directory. @prefix and @device may be NULL for any. */
int find_journals(const char *prefix, const char *device, glob_t *found, struct util_error *error);
/* Returns an exit status, and lists the journals if there are several. */
int only_journal(const glob_t *found);

int evidence_from_journal(const char *path, json_t **evidence, struct util_error *error);
int evidence_from_application(struct application *application, const char *name, json_t **evidence,
			      struct util_error *error);

/* The present while the run goes on; else the last moment that is known of it. */
uint64_t evidence_end_ns(const json_t *evidence);
/* How the run stands, as a phrase. */
const char *evidence_state_words(const json_t *evidence);
/* An array of sentences on what damage has cost; it is empty for a sound journal. */
json_t *evidence_damage(const json_t *evidence);

#endif /* EVIDENCE_H */
