/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef INCIDENT_PRIVATE_H
#define INCIDENT_PRIVATE_H

#include "incident.h"

/* An incident's own facts. */
#define FACT_CAUSE "incident_cause"
#define FACT_SUMMARY "incident_summary"
#define FACT_TIME "incident_time_ns"
#define FACT_MONOTONIC "incident_monotonic_ns"

/* Whether two incidents are about one device of one application, in any of its runs. */
bool incident_same_origin(const struct incident *a, const struct incident *b);
/* Opens an incident to write, and locks it so that readers see it as live. */
int incident_lock(const char *path, int flags, struct util_error *error);
/*
 * Makes room in @directory, and saves the beginning of @incident there under a name that it sets.
 * On success excerpt->fd is open and locked.
 */
int incident_save(const char *directory, struct incident *incident, struct journal_excerpt *excerpt,
		  const struct journal *journal, struct util_error *error);

#endif /* INCIDENT_PRIVATE_H */
