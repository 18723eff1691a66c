/* SPDX-License-Identifier: BSD-3-Clause */

/* Decides when an incident of one run begins, recurs and ends. The run may be live or dead. */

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

void
recorder_notice(const struct incident_recorder *recorder, int level, const char *format, ...)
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

void
run_set_origin(struct run *run)
{
	journal_get_info(run->journal, &run->incident.info);
	journal_get_fact(run->journal, "application", run->incident.application);
}

bool
run_find_incident(const struct incident_recorder *recorder, const struct run *run,
		  incident_test *test, const void *arg, struct incident *found)
{
	bool any = false;

	for (int place = 0; place < PLACES; place++) {
		struct util_error ignored;
		struct incident *list;
		int count = incident_list(recorder->places[place], &list, &ignored);

		for (int i = 0; i < count; i++) {
			if (!test(&list[i], run, arg) ||
			    (any && list[i].marks.last_seen_ns < found->marks.last_seen_ns))
				continue;
			*found = list[i];
			any = true;
		}
		free(list);
	}
	return any;
}

struct sighting {
	unsigned int cause;
	uint64_t time_ns;
};

/* Each cause has its own time, or one that lasts would make a repeat of any other's return. */
static bool
covers(const struct incident *incident, const struct run *run, const void *arg)
{
	const struct sighting *seen = arg;

	return incident_same_origin(incident, &run->incident) &&
	       (incident->marks.causes & cause_bit(seen->cause)) != 0 &&
	       seen->time_ns <= incident->marks.cause_seen_ns[seen->cause % 64] + REPEAT_NS;
}

static void
mark_seen(struct journal_marks *marks, const struct run *run, unsigned int cause, uint64_t time_ns)
{
	marks->causes |= cause_bit(cause);
	marks->cause_seen_ns[cause % 64] = MAX(marks->cause_seen_ns[cause % 64], time_ns);
	marks->last_seen_ns = MAX(marks->last_seen_ns, time_ns);
	marks->last_run = run->incident.info.run;
}

static bool
is_unfinished(const struct incident *incident, const struct run *run, const void *arg UTIL_UNUSED)
{
	return incident->info.run == run->incident.info.run && !incident->marks.complete;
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

	run->excerpt = (struct journal_excerpt){.fd = -1};
	mark_seen(&run->excerpt.marks, run, record->diagnosis.cause, record->time_ns);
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
			recorder_notice(recorder, LOG_WARNING,
					"the incident is beside the journal, where it may not "
					"outlive a reboot: %s; state_dir= names another place",
					first.text);
	}
	if (ret == 0 && run == &recorder->run) {
		recorder_notice(recorder, LOG_NOTICE, "saved the evidence of %s as the incident %s",
				run->incident.cause, run->incident.path);
		journal_set_fact(recorder->journal, "incident", run->incident.path);
	}
	return ret;
}

int
run_end_incident(struct run *run)
{
	int ret;

	if (!is_open(run))
		return 0;
	ret = journal_excerpt_extend(&run->excerpt, run->journal);
	incident_make_room(&run->incident);
	run->excerpt.marks.complete = true;
	if (ret == 0)
		ret = journal_excerpt_end(&run->excerpt, run->journal);
	fdatasync(run->excerpt.fd);
	util_fd_close(run->excerpt.fd);
	run->excerpt.fd = -1;
	return ret;
}

bool
run_note_seen(const struct incident_recorder *recorder, struct run *run, unsigned int cause,
	      uint64_t time_ns, bool began)
{
	bool in_open = is_open(run) && (run->excerpt.marks.causes & cause_bit(cause)) != 0;
	struct journal_marks *marks = &run->excerpt.marks;
	struct incident known;

	if (!in_open) {
		if (!run_find_incident(recorder, run, covers, &(struct sighting){cause, time_ns},
				       &known))
			return false;
		marks = &known.marks;
	}
	marks->repeats += began && time_ns > marks->cause_seen_ns[cause % 64];
	mark_seen(marks, run, cause, time_ns);
	if (!in_open)
		journal_write_marks(known.path, marks);
	return true;
}

int
run_take_diagnosis(struct incident_recorder *recorder, struct run *run, const struct record *record,
		   bool began, struct util_error *error)
{
	const struct diagnosis *diagnosis = &record->diagnosis;

	run_set_origin(run);
	if (is_open(run) && record->monotonic_ns > run->excerpt.until_ns)
		run_end_incident(run);
	if (is_open(run) && diagnosis_compare(diagnosis, &run->gravest) < 0)
		name_after(run, diagnosis);
	if (run_note_seen(recorder, run, diagnosis->cause, record->time_ns, began))
		return 0;
	if (!is_open(run))
		return begin(recorder, run, record, error);
	mark_seen(&run->excerpt.marks, run, diagnosis->cause, record->time_ns);
	return 0;
}

int
recorder_check(struct incident_recorder *recorder, int ret, const struct util_error *error)
{
	if (ret < 0 && !recorder->failing) {
		recorder_notice(recorder, LOG_WARNING,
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
			ret = run_take_diagnosis(recorder, run, &record, true, error);
			continue;
		}
		record_observe(engine, &record, NULL);
		if (fault.seq == 0)
			fault = record;
	}
	diagnosis_finish(engine);
	if (ret == 0 && diagnosis_history(engine, &fault.diagnosis, 1) > 0 &&
	    fault.diagnosis.level <= LOG_ERR && !is_accounted_for(fault.diagnosis.cause, lasting))
		ret = run_take_diagnosis(recorder, run, &fault, true, error);
	diagnosis_engine_free(engine);
	return ret;
}

int
run_complete(struct incident_recorder *recorder, struct run *run, struct util_error *error)
{
	int ret = take_rest(recorder, run, error);
	int ended = run_end_incident(run);

	if (ret == 0 && ended < 0)
		ret = util_fail(error, -ended, "cannot extend %s: %s", run->incident.path,
				strerror(-ended));
	return recorder_check(recorder, ret, error);
}

void
run_resume_incident(const struct incident_recorder *recorder, struct run *run)
{
	struct util_error ignored;
	struct incident unfinished;

	if (!run_find_incident(recorder, run, is_unfinished, NULL, &unfinished))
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
