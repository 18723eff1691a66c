/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef INCIDENT_PRIVATE_H
#define INCIDENT_PRIVATE_H

#include "incident.h"

/* An incident's own facts. */
#define FACT_CAUSE "incident_cause"
#define FACT_SUMMARY "incident_summary"
#define FACT_TIME "incident_time_ns"
#define FACT_MONOTONIC "incident_monotonic_ns"

#define KEPT_JOURNALS 6
#define PLACES 2 /* the state directory, and the journal's */

_Static_assert(CAUSE_COUNT <= 64, "a set of causes is one word");

/* One run's journal, and the incident of it that is being extended. */
struct run {
	const struct journal *journal;
	struct incident incident; /* its origin is always set, and the rest while it is open */
	struct journal_excerpt excerpt; /* open while its descriptor is not negative */
	struct diagnosis gravest; /* it is named after this one */
	uint64_t earlier_runs[KEPT_JOURNALS]; /* those whose journals are kept beside this one */
};

struct incident_recorder {
	struct journal *journal;
	struct incident_callbacks callbacks;
	char places[PLACES][PATH_MAX];
	struct run run;
	uint64_t started_ns; /* 0 before the first step */
	bool announced;
	bool failing;
	uint64_t retry_ns;
	uint64_t refresh_ns;
	struct journal_cursor cursor;
	uint64_t recent_seq; /* it becomes the journal's handled_seq, once it is old enough */
	uint64_t recent_ns;
	uint32_t active[DIAGNOSIS_MAX_KEPT]; /* each lasting diagnosis: its id, then its cause */
};

static inline bool
is_open(const struct run *run)
{
	return run->excerpt.fd >= 0;
}

/* directory.c */

/* Whether two incidents are about one device of one application, in any of its runs. */
bool incident_same_origin(const struct incident *a, const struct incident *b);
/* Opens an incident to write, and locks it so that readers see it as live. */
int incident_lock(const char *path, int flags, struct util_error *error);
/*
 * Saves the beginning of @incident in @directory, under a name that it sets. On success excerpt->fd
 * is open and locked.
 */
int incident_save(const char *directory, struct incident *incident, struct journal_excerpt *excerpt,
		  const struct journal *journal, struct util_error *error);
/* Brings the directory of @incident within its limits. Those being extended stay. */
void incident_make_room(const struct incident *incident);

/* run.c */

typedef bool incident_test(const struct incident *incident, const struct run *run, const void *arg);

void recorder_notice(const struct incident_recorder *recorder, int level, const char *format, ...)
	UTIL_PRINTF(3);
/* Returns @ret, and tells of the first failure in a row. */
int recorder_check(struct incident_recorder *recorder, int ret, const struct util_error *error);
void run_set_origin(struct run *run);
/* Finds the incident that passes @test and was seen last. */
bool run_find_incident(const struct incident_recorder *recorder, const struct run *run,
		       incident_test *test, const void *arg, struct incident *found);
/* If the disk is full, the incident stays as it is, and the next run tries to complete it. */
int run_end_incident(struct run *run);
/*
 * Notes that a cause was seen at @time_ns, in the incident that has lately had it. Returns false if
 * there is none. With @began, a time after the last sighting counts as a repeat.
 */
bool run_note_seen(const struct incident_recorder *recorder, struct run *run, unsigned int cause,
		   uint64_t time_ns, bool began);
/* Puts a diagnosis that has begun into an incident: an earlier one, the open one, or a new one. */
int run_take_diagnosis(struct incident_recorder *recorder, struct run *run,
		       const struct record *record, bool began, struct util_error *error);
/* Saves every fault that no incident has yet, and ends the open one. */
int run_complete(struct incident_recorder *recorder, struct run *run, struct util_error *error);
/* Opens the incident that a dead run left unfinished, if there is one. */
void run_resume_incident(const struct incident_recorder *recorder, struct run *run);

#endif /* INCIDENT_PRIVATE_H */
