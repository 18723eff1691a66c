/* SPDX-License-Identifier: BSD-3-Clause */

/* Follows this run's diagnoses, and at the start completes what earlier runs left. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

#include "incident_private.h"

#define REFRESH_NS (60 * NS_PER_SEC) /* how often a lasting fault is noted as seen */
#define RETRY_NS (10 * NS_PER_SEC)
#define DIAGNOSED_NS (5 * NS_PER_SEC) /* by then, a fault's record has led to its diagnosis */
#define STARTED_NS (3 * NS_PER_SEC) /* a run that has lasted this long is no failed probe */

static bool
is_from_an_earlier_run(const struct incident *incident, const struct run *run,
		       const void *arg UTIL_UNUSED)
{
	/* Another program may have had the journal's path before this one. */
	for (size_t i = 0; i < KEPT_JOURNALS; i++)
		if (run->earlier_runs[i] != 0 && incident->marks.last_run == run->earlier_runs[i])
			return true;
	return incident_same_origin(incident, &run->incident) &&
	       incident->marks.last_run != run->incident.info.run;
}

static bool
needs_review(const char *path, uint64_t *run)
{
	struct journal_info info;
	struct journal_status status;
	struct journal_marks marks;
	struct util_error ignored;
	struct journal *journal;

	if (journal_open_header(path, &journal, &ignored) < 0)
		return false;
	journal_get_status(journal, &status);
	journal_get_marks(journal, &marks);
	journal_get_info(journal, &info);
	journal_close(journal);
	*run = info.run;
	/* Version 1 has no room for marks, and knew no incidents. */
	return status.version > 1 && marks.handled_seq != UINT64_MAX;
}

/* Completes the incidents of the earlier run whose journal is at @path. */
static void
review(struct incident_recorder *recorder, const char *path)
{
	struct run *run = calloc(1, sizeof(*run));
	struct util_error error;
	struct journal *journal;

	if (run != NULL && journal_open(path, &journal, &error) == 0) {
		run->journal = journal;
		run->excerpt.fd = -1;
		run_set_origin(run);
		run_resume_incident(recorder, run);
		if (run_complete(recorder, run, &error) == 0)
			journal_write_marks(path,
					    &(struct journal_marks){.handled_seq = UINT64_MAX});
		journal_close(journal);
	}
	free(run);
}

static void
tell_of_last(struct incident_recorder *recorder)
{
	char time_ns[sizeof("18446744073709551615")];
	struct incident last;

	if (!run_find_incident(recorder, &recorder->run, is_from_an_earlier_run, NULL, &last))
		return;
	snprintf(time_ns, sizeof(time_ns), "%" PRIu64, last.time_ns);
	journal_set_fact(recorder->journal, "last_incident", last.path);
	journal_set_fact(recorder->journal, "last_incident_cause", last.cause);
	journal_set_fact(recorder->journal, "last_incident_summary", last.summary);
	journal_set_fact(recorder->journal, "last_incident_time_ns", time_ns);
	if (last.marks.announced_run == last.marks.last_run)
		return;
	journal_set_fact(recorder->journal, "last_run_had_incident", "1");
	recorder_notice(recorder, LOG_WARNING,
			"the last run had an incident, %s; see dpdk-nicdiag report %s", last.cause,
			last.path);
}

static void
mark_as_told(struct incident_recorder *recorder)
{
	struct incident last;

	recorder->announced = true;
	if (!run_find_incident(recorder, &recorder->run, is_from_an_earlier_run, NULL, &last) ||
	    last.marks.announced_run == last.marks.last_run)
		return;
	last.marks.announced_run = last.marks.last_run;
	journal_write_marks(last.path, &last.marks);
}

static void
start(struct incident_recorder *recorder, uint64_t now)
{
	static const char *const oldest_first[KEPT_JOURNALS] = {
		JOURNAL_KEPT_OLDER,  JOURNAL_KEPT_FAULT,  JOURNAL_KEPT_CRASH,
		JOURNAL_KEPT_REPEAT, JOURNAL_KEPT_CLOSED, JOURNAL_KEPT_UNCLOSED};

	recorder->started_ns = now;
	run_set_origin(&recorder->run);
	for (size_t i = 0; i < UTIL_DIM(oldest_first); i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s%s", journal_path(recorder->journal),
			 oldest_first[i]);
		if (needs_review(path, &recorder->run.earlier_runs[i]))
			review(recorder, path);
	}
	tell_of_last(recorder);
}

static uint32_t
active_key(const struct diagnosis *diagnosis)
{
	return diagnosis->id << 8 | diagnosis->cause;
}

static uint32_t *
find_active(struct incident_recorder *recorder, uint32_t key)
{
	for (size_t i = 0; i < UTIL_DIM(recorder->active); i++)
		if (recorder->active[i] == key)
			return &recorder->active[i];
	return NULL;
}

static int
follow_diagnosis(struct incident_recorder *recorder, const struct record *record,
		 struct util_error *error)
{
	const struct diagnosis *diagnosis = &record->diagnosis;
	uint32_t *entry = find_active(recorder, active_key(diagnosis));
	int ret;

	if (!diagnosis->active && entry != NULL)
		*entry = 0;
	if (!record_is_fault(record))
		return 0;
	ret = run_take_diagnosis(recorder, &recorder->run, record, entry == NULL, error);
	if (ret == 0 && entry == NULL && (entry = find_active(recorder, 0)) != NULL)
		*entry = active_key(diagnosis);
	return ret;
}

/* Stops at a diagnosis that cannot be saved, so that the next try begins with it. */
static int
follow(struct incident_recorder *recorder, struct util_error *error)
{
	struct journal_cursor ahead = recorder->cursor;
	struct journal_loss loss = {0};
	struct record record;
	int ret = 0;

	while (ret == 0 && journal_next(recorder->journal, &ahead, JOURNAL_LANE(JOURNAL_STATUS),
					&record, &loss)) {
		if (record.kind == RECORD_DIAGNOSIS)
			ret = follow_diagnosis(recorder, &record, error);
		if (ret == 0)
			recorder->cursor = ahead;
	}
	return ret;
}

static int
extend(struct run *run, uint64_t now, struct util_error *error)
{
	int ret = 0;

	if (is_open(run))
		ret = now > run->excerpt.until_ns
			      ? run_end_incident(run)
			      : journal_excerpt_extend(&run->excerpt, run->journal);
	if (ret < 0)
		return util_fail(error, -ret, "cannot extend %s: %s", run->incident.path,
				 strerror(-ret));
	return 0;
}

/* A restart during a long fault then still finds that its incident was seen lately. */
static void
refresh_lasting(struct incident_recorder *recorder)
{
	struct journal_status status;

	journal_get_status(recorder->journal, &status);
	for (size_t i = 0; i < UTIL_DIM(recorder->active); i++)
		if (recorder->active[i] != 0)
			run_note_seen(recorder, &recorder->run, (uint8_t)recorder->active[i],
				      status.alive_ns, false);
}

static void
advance_handled(struct incident_recorder *recorder, uint64_t now)
{
	struct journal_loss loss = {0};
	struct journal_cursor cursor;
	struct record newest;

	journal_set_marks(recorder->journal,
			  &(struct journal_marks){.handled_seq = recorder->recent_seq});
	journal_newest(recorder->journal, JOURNAL_ALL_LANES, 1, &cursor);
	if (journal_next(recorder->journal, &cursor, JOURNAL_ALL_LANES, &newest, &loss))
		recorder->recent_seq = newest.seq;
	recorder->recent_ns = now;
}

void
incident_recorder_step(struct incident_recorder *recorder, uint64_t now)
{
	struct util_error error;
	int ret;

	if (recorder->started_ns == 0)
		start(recorder, now);
	if (!recorder->announced && now >= recorder->started_ns + STARTED_NS)
		mark_as_told(recorder);
	if (now < recorder->retry_ns)
		return;
	if (now >= recorder->refresh_ns) {
		refresh_lasting(recorder);
		recorder->refresh_ns = now + REFRESH_NS;
	}
	ret = follow(recorder, &error);
	if (ret == 0)
		ret = extend(&recorder->run, now, &error);
	if (recorder_check(recorder, ret, &error) < 0)
		recorder->retry_ns = now + RETRY_NS;
	else if (now >= recorder->recent_ns + DIAGNOSED_NS)
		advance_handled(recorder, now);
}

void
incident_recorder_finish(struct incident_recorder *recorder, bool started)
{
	struct util_error error;

	if (recorder->started_ns == 0)
		start(recorder, util_clock_ns(CLOCK_MONOTONIC));
	if (started && !recorder->announced)
		mark_as_told(recorder);
	refresh_lasting(recorder);
	if (run_complete(recorder, &recorder->run, &error) == 0)
		journal_set_marks(recorder->journal,
				  &(struct journal_marks){.handled_seq = UINT64_MAX});
}

struct incident_recorder *
incident_recorder_new(struct journal *journal, const char *directory,
		      const struct incident_callbacks *callbacks)
{
	struct incident_recorder *recorder = calloc(1, sizeof(*recorder));
	const char *path = journal_path(journal), *name = strrchr(path, '/');
	char *beside;

	if (recorder == NULL)
		return NULL;
	recorder->journal = journal;
	recorder->callbacks = *callbacks;
	recorder->run.journal = journal;
	recorder->run.excerpt.fd = -1;
	snprintf(recorder->places[0], PATH_MAX, "%s", directory);
	beside = recorder->places[directory[0] != '\0'];
	if (name != NULL && !journal_is_in_memory(journal))
		snprintf(beside, PATH_MAX, "%.*s", (int)MAX(name - path, 1), path);
	if (strcmp(recorder->places[0], recorder->places[1]) == 0)
		recorder->places[1][0] = '\0';
	return recorder;
}

void
incident_recorder_free(struct incident_recorder *recorder)
{
	if (recorder != NULL)
		util_fd_close(recorder->run.excerpt.fd);
	free(recorder);
}
