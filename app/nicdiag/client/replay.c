/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "observe.h"
#include "replay.h"

/* Records this close together are one moment's readings. */
#define MOMENT_NS (5 * NS_PER_MS)
/* The monitor's own engine may not have judged the last seconds of a run that was cut short. */
#define UNJUDGED_NS (10 * NS_PER_SEC)

/* Its times are monotonic, so that a step of the wall clock cannot change the ranking. */
struct found {
	struct diagnosis diagnosis; /* first, for diagnosis_compare() */
	uint64_t wall_offset_ns;
	bool stored;
};

struct replay {
	struct diagnosis_engine *engine;
	struct journal_status status;
	uint64_t incident_ns; /* when the incident began, if the journal is one */
	uint64_t now_ns;
	uint64_t offsets[JOURNAL_MAX_RECORDS]; /* by the position of a record */
	size_t position;
	struct found *list;
	size_t count;
};

struct replay *
replay_start(const struct journal *journal)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	struct diagnosis_subject subject = {0};
	char fact[JOURNAL_FACT_SIZE];
	struct journal_info info;

	if (replay != NULL)
		replay->engine = diagnosis_engine_new(NULL);
	if (replay == NULL || replay->engine == NULL) {
		free(replay);
		return NULL;
	}
	journal_get_status(journal, &replay->status);
	journal_get_info(journal, &info);
	util_escape(subject.device, sizeof(subject.device), info.device, strlen(info.device));
	util_escape(subject.pci, sizeof(subject.pci), info.pci, strlen(info.pci));
	if (journal_get_fact(journal, "host", fact))
		util_escape(subject.host, sizeof(subject.host), fact, strlen(fact));
	if (journal_get_fact(journal, "netdev", fact))
		util_escape(subject.netdev, sizeof(subject.netdev), fact, strlen(fact));
	if (journal_get_fact(journal, "incident_monotonic_ns", fact))
		replay->incident_ns = strtoull(fact, NULL, 10);
	diagnosis_set_subject(replay->engine, &subject);
	return replay;
}

static void
append(struct replay *replay, const struct found *found)
{
	struct found *list = reallocarray(replay->list, replay->count + 1, sizeof(*list));

	if (list == NULL)
		abort();
	list[replay->count++] = *found;
	replay->list = list;
}

/* A diagnosis has a record when it begins, worsens and ends. The last says most. */
static void
store(struct replay *replay, const struct record *record)
{
	struct found found = {record->diagnosis, record->time_ns - record->monotonic_ns, true};

	found.diagnosis.since_ns -= found.wall_offset_ns;
	found.diagnosis.last_ns -= found.wall_offset_ns;
	for (size_t i = 0; i < replay->count; i++) {
		struct diagnosis *earlier = &replay->list[i].diagnosis;

		if (earlier->id == found.diagnosis.id) {
			found.diagnosis.since_ns = earlier->since_ns;
			*earlier = found.diagnosis;
			return;
		}
	}
	append(replay, &found);
}

void
replay_add(struct replay *replay, const struct record *record)
{
	struct observation when = {.clock = DIAGNOSIS_CLOCK_BOOT, .origin = ORIGIN_JOURNAL};
	struct record numbered;

	if (record->kind == RECORD_DIAGNOSIS)
		store(replay, record);
	if (record->kind == RECORD_DIAGNOSIS || record->kind == RECORD_FW)
		return;
	if (replay->now_ns != 0 && record->monotonic_ns > replay->now_ns + MOMENT_NS)
		diagnosis_advance(replay->engine, replay->now_ns);
	/* Version 1 has only the wall clock, which may step back. */
	replay->now_ns = MAX(replay->now_ns, record->monotonic_ns);
	when.time_ns = replay->status.version == 1 ? replay->now_ns : record->monotonic_ns;
	/* A diagnosis gives back the number of its first record, which then finds the wall time. */
	numbered = *record;
	numbered.seq = replay->position++ % JOURNAL_MAX_RECORDS;
	replay->offsets[numbered.seq] = record->time_ns - when.time_ns;
	record_observe(replay->engine, &numbered, &when);
}

static bool
overlaps(const struct diagnosis *stored, const struct diagnosis *replayed)
{
	return stored->since_ns <= replayed->last_ns + UNJUDGED_NS &&
	       (stored->active || replayed->since_ns <= stored->last_ns + UNJUDGED_NS);
}

static bool
has_effect(const struct diagnosis *diagnosis, unsigned int cause)
{
	for (size_t i = 0; i < DIAGNOSIS_MAX_EFFECTS; i++)
		if (diagnosis->effects[i].cause == cause)
			return true;
	return false;
}

/*
 * Where the monitor judged the readings, its word stands: it had all of them, and the site's
 * thresholds. An error or a health fault needs neither.
 */
static bool
was_judged(const struct replay *replay, const struct diagnosis *replayed)
{
	enum diagnosis_area area = diagnosis_signal_area(replayed->evidence[0].name.signal);

	return replay->status.version > 1 && !replay->status.header_damaged &&
	       replay->status.missing_bytes == 0 && area != AREA_HEALTH && area != AREA_QUEUES &&
	       (replay->status.state != JOURNAL_CRASHED ||
		replayed->since_ns + UNJUDGED_NS < replay->now_ns);
}

static void
merge(struct replay *replay, const struct diagnosis *replayed)
{
	for (size_t i = 0; i < replay->count && replay->list[i].stored; i++) {
		struct diagnosis *stored = &replay->list[i].diagnosis;
		struct diagnosis before = *stored;

		if (!overlaps(stored, replayed))
			continue;
		if (has_effect(stored, replayed->cause) ||
		    (stored->since_ns < replayed->since_ns && stored->level <= replayed->level &&
		     diagnosis_cause_explains(stored->cause, replayed->cause)))
			return;
		if (stored->cause != replayed->cause || stored->where != replayed->where)
			continue;
		/* Its record is from when it began, and the replay knows what followed. */
		if (stored->active && replayed->level <= stored->level &&
		    (replayed->explained_by == CAUSE_NONE ||
		     replay->status.state == JOURNAL_CRASHED)) {
			*stored = *replayed;
			stored->id = before.id;
			stored->since_ns = before.since_ns;
			stored->subject = before.subject;
			stored->active = true;
		}
		return;
	}
	if (was_judged(replay, replayed))
		return;
	append(replay, &(struct found){*replayed,
				       replay->offsets[replayed->position % JOURNAL_MAX_RECORDS]});
	replay->list[replay->count - 1].diagnosis.id = 0;
}

static bool
is_anothers_effect(const struct replay *replay, const struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < replay->count && diagnosis->explained_by != CAUSE_NONE; i++)
		if (replay->list[i].diagnosis.cause == diagnosis->explained_by &&
		    &replay->list[i].diagnosis != diagnosis)
			return true;
	return false;
}

static json_t *
describe(struct found found)
{
	struct cli_json json = cli_json_new();

	cli_json_set(json.object, "since_monotonic_ns", found.diagnosis.since_ns);
	cli_json_set(json.object, "last_monotonic_ns", found.diagnosis.last_ns);
	found.diagnosis.clock = DIAGNOSIS_CLOCK_WALL;
	found.diagnosis.since_ns += found.wall_offset_ns;
	found.diagnosis.last_ns += found.wall_offset_ns;
	diagnosis_fields(&found.diagnosis, &json.fields);
	cli_json_set(json.object, "last_ns", found.diagnosis.last_ns);
	return json.object;
}

static json_t *
describe_losses(const struct diagnosis_engine *engine)
{
	struct diagnosis_loss losses[STAGE_COUNT];
	json_t *stages = json_object();

	diagnosis_losses(engine, losses);
	for (unsigned int stage = 0; stage < STAGE_COUNT; stage++) {
		json_t *loss = losses[stage].seen ? json_object() : NULL;

		cli_json_set(loss, "packets", losses[stage].packets);
		cli_json_set(loss, "per_second",
			     (uint64_t)MIN(losses[stage].per_second + 0.5, 1e18));
		json_object_set_new(stages, diagnosis_stage_xstat(stage), loss);
	}
	return stages;
}

static json_t *
describe_unseen(const struct diagnosis_engine *engine)
{
	json_t *unseen = json_object();

	for (unsigned int area = 0; area < AREA_COUNT; area++)
		if (diagnosis_unseen(engine, area) != NULL)
			set_text(unseen, diagnosis_area_name(area), diagnosis_unseen(engine, area));
	return unseen;
}

/* An incident also holds the past, which must not take the lead from what it was saved for. */
static void
list_diagnoses(const struct replay *replay, bool past, json_t *diagnoses)
{
	for (size_t i = 0; i < replay->count; i++) {
		const struct diagnosis *diagnosis = &replay->list[i].diagnosis;
		bool is_past = !diagnosis->active &&
			       diagnosis->last_ns + UNJUDGED_NS < replay->incident_ns;

		if (is_past == past && !is_anothers_effect(replay, diagnosis))
			json_array_append_new(diagnoses, describe(replay->list[i]));
	}
}

void
replay_finish(struct replay *replay, json_t *evidence)
{
	struct diagnosis history[DIAGNOSIS_MAX_KEPT];
	json_t *diagnoses = json_array();
	size_t count;

	diagnosis_advance(replay->engine, replay->now_ns);
	if (replay->status.state != JOURNAL_LIVE)
		diagnosis_finish(replay->engine);
	diagnosis_advance(replay->engine, MAX(replay->now_ns, replay->status.alive_monotonic_ns));
	count = diagnosis_history(replay->engine, history, UTIL_DIM(history));
	for (size_t i = 0; i < count; i++)
		merge(replay, &history[i]);
	for (size_t i = 0; i < replay->count; i++)
		replay->list[i].diagnosis.clock = DIAGNOSIS_CLOCK_BOOT;
	if (replay->count > 0)
		qsort(replay->list, replay->count, sizeof(*replay->list), diagnosis_compare);
	list_diagnoses(replay, false, diagnoses);
	list_diagnoses(replay, true, diagnoses);
	json_object_set_new(evidence, "diagnoses", diagnoses);
	json_object_set_new(evidence, "unseen", describe_unseen(replay->engine));
	json_object_set_new(evidence, "losses", describe_losses(replay->engine));
	diagnosis_engine_free(replay->engine);
	free(replay->list);
	free(replay);
}
