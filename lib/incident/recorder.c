/* SPDX-License-Identifier: BSD-3-Clause */

/* Decides when an incident begins, recurs and ends, for this run and for those that died. */

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include "incident_private.h"
#include "observe.h"

#define BEFORE_NS (900 * NS_PER_SEC)
#define AFTER_NS (120 * NS_PER_SEC)
#define REPEAT_NS (3600 * NS_PER_SEC) /* a cause that returns within this is the same incident */
#define REFRESH_NS (60 * NS_PER_SEC) /* how often a lasting fault is noted as seen */
#define RETRY_NS (10 * NS_PER_SEC)
#define DIAGNOSED_NS (5 * NS_PER_SEC) /* by then, a fault's record has led to its diagnosis */
#define STARTED_NS (3 * NS_PER_SEC) /* a run that has lasted this long is no failed probe */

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

static void notice(const struct incident_recorder *recorder, int level, const char *format, ...)
	UTIL_PRINTF(3);

static void
notice(const struct incident_recorder *recorder, int level, const char *format, ...)
{
	char text[RECORD_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	recorder->callbacks.notice(recorder->callbacks.arg, level, text);
}

static uint64_t
cause_bit(unsigned int cause)
{
	return UINT64_C(1) << cause % 64;
}

static void
set_origin(struct run *run)
{
	journal_get_info(run->journal, &run->incident.info);
	journal_get_fact(run->journal, "application", run->incident.application);
}

static bool
is_open(const struct run *run)
{
	return run->excerpt.fd >= 0;
}

typedef bool incident_test(const struct incident *incident, const struct run *run, uint64_t causes);

/* Finds the incident that passes @test and was seen last. */
static bool
find(const struct incident_recorder *recorder, const struct run *run, incident_test *test,
     uint64_t causes, struct incident *found)
{
	bool any = false;

	for (int place = 0; place < PLACES; place++) {
		struct util_error ignored;
		struct incident *list;
		int count = incident_list(recorder->places[place], &list, &ignored);

		for (int i = 0; i < count; i++) {
			if (!test(&list[i], run, causes) ||
			    (any && list[i].marks.last_seen_ns < found->marks.last_seen_ns))
				continue;
			*found = list[i];
			any = true;
		}
		free(list);
	}
	return any;
}

static bool
covers(const struct incident *incident, const struct run *run, uint64_t causes)
{
	return incident_same_origin(incident, &run->incident) &&
	       (incident->marks.causes & causes) != 0;
}

static bool
is_unfinished(const struct incident *incident, const struct run *run, uint64_t causes UTIL_UNUSED)
{
	return incident->info.run == run->incident.info.run && !incident->marks.complete;
}

static bool
is_from_an_earlier_run(const struct incident *incident, const struct run *run,
		       uint64_t causes UTIL_UNUSED)
{
	/* Another program may have had the journal's path before this one. */
	for (size_t i = 0; i < KEPT_JOURNALS; i++)
		if (run->earlier_runs[i] != 0 && incident->marks.last_run == run->earlier_runs[i])
			return true;
	return incident_same_origin(incident, &run->incident) &&
	       incident->marks.last_run != run->incident.info.run;
}

/* Gives the excerpt the facts and the period of run->incident. */
static void
label(struct run *run)
{
	struct journal_excerpt *excerpt = &run->excerpt;
	const struct incident *incident = &run->incident;

	excerpt->since_ns = incident->monotonic_ns - MIN(incident->monotonic_ns, BEFORE_NS);
	excerpt->until_ns = incident->monotonic_ns + AFTER_NS;
	excerpt->facts[0].name = FACT_CAUSE;
	memcpy(excerpt->facts[0].value, incident->cause, JOURNAL_FACT_SIZE);
	excerpt->facts[1].name = FACT_SUMMARY;
	memcpy(excerpt->facts[1].value, incident->summary, JOURNAL_FACT_SIZE);
	excerpt->facts[2].name = FACT_TIME;
	snprintf(excerpt->facts[2].value, JOURNAL_FACT_SIZE, "%" PRIu64, incident->time_ns);
	excerpt->facts[3].name = FACT_MONOTONIC;
	snprintf(excerpt->facts[3].value, JOURNAL_FACT_SIZE, "%" PRIu64, incident->monotonic_ns);
}

static void
name_after(struct run *run, const struct diagnosis *diagnosis)
{
	snprintf(run->incident.cause, JOURNAL_FACT_SIZE, "%s",
		 diagnosis_cause_name(diagnosis->cause));
	diagnosis_text(diagnosis, DIAGNOSIS_SUMMARY, run->incident.summary, JOURNAL_FACT_SIZE);
	run->gravest = *diagnosis;
	label(run);
}

static int
begin(struct incident_recorder *recorder, struct run *run, const struct record *record,
      struct util_error *error)
{
	struct util_error first;
	int ret = util_fail(error, ENOENT, "there is no directory for it; state_dir= names one");

	run->excerpt = (struct journal_excerpt){
		.fd = -1,
		.marks = {.causes = cause_bit(record->diagnosis.cause),
			  .last_seen_ns = record->time_ns,
			  .last_run = run->incident.info.run},
	};
	run->incident.time_ns = record->time_ns;
	run->incident.monotonic_ns = record->monotonic_ns;
	name_after(run, &record->diagnosis);
	if (recorder->places[0][0] != '\0')
		ret = incident_save(recorder->places[0], &run->incident, &run->excerpt,
				    run->journal, error);
	if (ret < 0 && recorder->places[1][0] != '\0') {
		first = *error;
		ret = incident_save(recorder->places[1], &run->incident, &run->excerpt,
				    run->journal, error);
		if (ret < 0)
			*error = first;
		else
			notice(recorder, LOG_WARNING,
			       "the incident is beside the journal, where it may not outlive a "
			       "reboot: "
			       "%s; state_dir= names another place",
			       first.text);
	}
	if (ret == 0 && run == &recorder->run) {
		notice(recorder, LOG_NOTICE, "saved the evidence of %s as the incident %s",
		       run->incident.cause, run->incident.path);
		journal_set_fact(recorder->journal, "incident", run->incident.path);
	}
	return ret;
}

/* If the disk is full, the incident stays as it is, and the next run tries to complete it. */
static int
end(struct run *run)
{
	int ret;

	if (!is_open(run))
		return 0;
	ret = journal_excerpt_extend(&run->excerpt, run->journal);
	run->excerpt.marks.complete = true;
	if (ret == 0)
		ret = journal_excerpt_end(&run->excerpt, run->journal);
	fdatasync(run->excerpt.fd);
	util_fd_close(run->excerpt.fd);
	run->excerpt.fd = -1;
	return ret;
}

/*
 * Notes that a cause was seen at @time_ns, in the incident that already covers it. Returns false if
 * there is none. A cause that was seen a moment ago counts as no repeat.
 */
static bool
note_seen(const struct incident_recorder *recorder, struct run *run, unsigned int cause,
	  uint64_t time_ns, bool began)
{
	bool in_open = is_open(run) && (run->excerpt.marks.causes & cause_bit(cause)) != 0;
	struct journal_marks *marks = &run->excerpt.marks;
	struct incident known;

	if (!in_open) {
		if (!find(recorder, run, covers, cause_bit(cause), &known) ||
		    (began && time_ns > known.marks.last_seen_ns + REPEAT_NS))
			return false;
		marks = &known.marks;
	}
	marks->repeats += began && time_ns > marks->last_seen_ns;
	marks->last_seen_ns = MAX(marks->last_seen_ns, time_ns);
	marks->last_run = run->incident.info.run;
	if (!in_open)
		journal_write_marks(known.path, marks);
	return true;
}

/* Puts a diagnosis that has begun into an incident: an earlier one, the open one, or a new one. */
static int
take(struct incident_recorder *recorder, struct run *run, const struct record *record, bool began,
     struct util_error *error)
{
	const struct diagnosis *diagnosis = &record->diagnosis;

	set_origin(run);
	if (is_open(run) && record->monotonic_ns > run->excerpt.until_ns)
		end(run);
	if (is_open(run) && diagnosis_compare(diagnosis, &run->gravest) < 0)
		name_after(run, diagnosis);
	if (note_seen(recorder, run, diagnosis->cause, record->time_ns, began))
		return 0;
	if (!is_open(run))
		return begin(recorder, run, record, error);
	run->excerpt.marks.causes |= cause_bit(diagnosis->cause);
	run->excerpt.marks.last_seen_ns = record->time_ns;
	return 0;
}

/* Returns @ret, and tells of the first failure in a row. */
static int
check(struct incident_recorder *recorder, int ret, const struct util_error *error)
{
	if (ret < 0 && !recorder->failing) {
		notice(recorder, LOG_WARNING,
		       "an incident could not be saved, and is only in the journal: %s",
		       error->text);
		recorder->callbacks.dropped(recorder->callbacks.arg);
	}
	recorder->failing = ret < 0;
	return ret;
}

static bool
is_accounted_for(unsigned int cause, uint64_t lasting)
{
	for (unsigned int other = 0; other < CAUSE_COUNT; other++)
		if ((lasting & cause_bit(other)) != 0 &&
		    (other == cause || diagnosis_cause_explains(other, cause)))
			return true;
	return false;
}

/*
 * Saves what a journal holds after its handled_seq. A fault just before the end has no diagnosis
 * yet, so an engine of our own names its cause.
 */
static int
take_rest(struct incident_recorder *recorder, struct run *run, struct util_error *error)
{
	unsigned int lanes = JOURNAL_ALL_LANES & ~JOURNAL_LANE(JOURNAL_TRACES);
	struct diagnosis_engine *engine = diagnosis_engine_new(NULL);
	struct record record, fault = {0};
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct journal_marks marks;
	uint64_t lasting = 0;
	int ret = 0;

	if (engine == NULL)
		return util_fail(error, ENOMEM, "there is no memory");
	journal_get_marks(run->journal, &marks);
	while (ret == 0 && journal_next(run->journal, &cursor, lanes, &record, &loss)) {
		if (record.kind == RECORD_DIAGNOSIS && record_is_fault(&record))
			lasting |= cause_bit(record.diagnosis.cause);
		else if (record.kind == RECORD_DIAGNOSIS)
			lasting &= ~cause_bit(record.diagnosis.cause);
		if (record.seq <= marks.handled_seq || !record_is_fault(&record))
			continue;
		if (record.kind == RECORD_DIAGNOSIS) {
			ret = take(recorder, run, &record, true, error);
			continue;
		}
		record_observe(engine, &record, NULL);
		if (fault.seq == 0)
			fault = record;
	}
	diagnosis_finish(engine);
	if (ret == 0 && diagnosis_history(engine, &fault.diagnosis, 1) > 0 &&
	    fault.diagnosis.level <= LOG_ERR && !is_accounted_for(fault.diagnosis.cause, lasting))
		ret = take(recorder, run, &fault, true, error);
	diagnosis_engine_free(engine);
	return ret;
}

static int
complete(struct incident_recorder *recorder, struct run *run, struct util_error *error)
{
	int ret = take_rest(recorder, run, error);
	int ended = end(run);

	if (ret == 0 && ended < 0)
		ret = util_fail(error, -ended, "cannot extend %s: %s", run->incident.path,
				strerror(-ended));
	return check(recorder, ret, error);
}

static void
resume(const struct incident_recorder *recorder, struct run *run)
{
	struct util_error ignored;
	struct incident unfinished;

	if (!find(recorder, run, is_unfinished, 0, &unfinished))
		return;
	run->incident = unfinished;
	run->gravest = (struct diagnosis){
		.cause = diagnosis_cause_find(unfinished.cause), .level = LOG_ERR, .active = 1};
	run->excerpt.marks = unfinished.marks;
	label(run);
	run->excerpt.fd = incident_lock(unfinished.path, 0, &ignored);
	if (is_open(run) && journal_excerpt_resume(&run->excerpt, run->journal) < 0) {
		util_fd_close(run->excerpt.fd);
		run->excerpt.fd = -1;
	}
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
		set_origin(run);
		resume(recorder, run);
		if (complete(recorder, run, &error) == 0)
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

	if (!find(recorder, &recorder->run, is_from_an_earlier_run, 0, &last))
		return;
	snprintf(time_ns, sizeof(time_ns), "%" PRIu64, last.time_ns);
	journal_set_fact(recorder->journal, "last_incident", last.path);
	journal_set_fact(recorder->journal, "last_incident_cause", last.cause);
	journal_set_fact(recorder->journal, "last_incident_summary", last.summary);
	journal_set_fact(recorder->journal, "last_incident_time_ns", time_ns);
	if (last.marks.announced_run == last.marks.last_run)
		return;
	journal_set_fact(recorder->journal, "last_run_had_incident", "1");
	notice(recorder, LOG_WARNING,
	       "the last run had an incident, %s; see dpdk-nicdiag report %s", last.cause,
	       last.path);
}

static void
mark_as_told(struct incident_recorder *recorder)
{
	struct incident last;

	recorder->announced = true;
	if (!find(recorder, &recorder->run, is_from_an_earlier_run, 0, &last) ||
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
	set_origin(&recorder->run);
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
	ret = take(recorder, &recorder->run, record, entry == NULL, error);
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
			      ? end(run)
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
			note_seen(recorder, &recorder->run, (uint8_t)recorder->active[i],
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
	if (check(recorder, ret, &error) < 0)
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
	if (complete(recorder, &recorder->run, &error) == 0)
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
