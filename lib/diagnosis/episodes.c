/* SPDX-License-Identifier: BSD-3-Clause */

/* Gathers findings into episodes, each with its evidence. */

#include <stdio.h>
#include <stdlib.h>

#include "engine.h"

/* A cause that comes back within this many holds is held twice as long, so that it stays one. */
#define RELAPSE_HOLDS 4
#define LONGEST_HOLDS 16
#define FLUSH_WITHIN_NS (60 * NS_PER_SEC)

static bool
has_earlier_twin(const struct diagnosis_engine *engine, unsigned int index)
{
	for (unsigned int i = 0; i < index; i++)
		if (engine->episodes[i]->diagnosis.cause ==
		    engine->episodes[index]->diagnosis.cause)
			return true;
	return false;
}

/*
 * Forgets the least grave of the episodes that repeat an earlier one's cause. There are fewer
 * causes than places, so the first of each cause stays, and so does whatever is active.
 */
static bool
make_room(struct diagnosis_engine *engine)
{
	struct episode *least = NULL;
	unsigned int place = 0;

	for (unsigned int i = 0; i < engine->episode_count; i++) {
		struct episode *each = engine->episodes[i];

		if (each->announced || !has_earlier_twin(engine, i) ||
		    (least != NULL && each->diagnosis.level <= least->diagnosis.level))
			continue;
		least = each;
		place = i;
	}
	/* Each cause may also have a later episode that is active. */
	for (unsigned int i = 0; least == NULL && i < engine->episode_count; i++) {
		if (!engine->episodes[i]->announced) {
			least = engine->episodes[i];
			place = i;
		}
	}
	engine->forgotten++;
	if (least == NULL)
		return false;
	engine->episode_count--;
	for (unsigned int i = place; i < engine->episode_count; i++)
		engine->episodes[i] = engine->episodes[i + 1];
	for (unsigned int i = 0; i < engine->episode_count; i++)
		if (engine->episodes[i]->parent == least)
			engine->episodes[i]->parent = NULL;
	free(least);
	return true;
}

static struct episode *
find_or_open(struct diagnosis_engine *engine, const struct finding *finding)
{
	uint64_t base_ns = engine_limit_ns(engine, LIMIT_HOLD);
	uint64_t hold_ns = base_ns, ns = finding->last_ns, since_ns = finding->first.ns;
	struct episode *episode;

	for (unsigned int i = engine->episode_count; i-- > 0;) {
		const struct diagnosis *known = &engine->episodes[i]->diagnosis;

		episode = engine->episodes[i];
		if (known->cause != finding->cause->id)
			continue;
		if (!comparable(known->clock, finding->first.clock))
			return episode;
		if (capped_sum(ns, episode->hold_ns) < known->since_ns)
			continue;
		if (ns <= MAX(episode->until_ns, capped_sum(known->last_ns, episode->hold_ns)))
			return episode;
		/* A state that held at the last advance has held since, however long ago that was.
		 */
		if (!series_is_counter(finding->series) && finding->event == NULL &&
		    known->last_ns >= engine->before_ns)
			return episode;
		/* The window reaches back to rises that the earlier episode has reported. */
		if (since_ns <= known->last_ns)
			since_ns = ns;
		if ((ns - known->last_ns) / RELAPSE_HOLDS < episode->hold_ns)
			hold_ns = MAX(hold_ns,
				      2 * MIN(episode->hold_ns, base_ns * (LONGEST_HOLDS / 2)));
	}
	if (engine->episode_count == DIAGNOSIS_MAX_KEPT && !make_room(engine))
		return NULL;
	episode = calloc(1, sizeof(*episode));
	if (episode == NULL) {
		engine->forgotten++;
		return NULL;
	}
	/* A counter that is read rarely must be read again before its evidence is absent. */
	episode->hold_ns = hold_ns;
	if (finding->series->kind == OBSERVED_TOTAL && finding->first.uncertainty_ns > hold_ns / 2)
		episode->hold_ns = capped_sum(hold_ns, finding->first.uncertainty_ns);
	episode->uncertainty_ns = finding->first.uncertainty_ns;
	episode->alternative_to = finding->alternative_to;
	episode->kind = finding->series->kind;
	episode->diagnosis = (struct diagnosis){
		.since_ns = since_ns,
		.position = finding->first.position,
		.id = ++engine->last_id,
		.cause = finding->cause->id,
		.where = finding->cause->where,
		.level = UINT8_MAX,
		.clock = finding->first.clock,
		.origin = finding->series->origin,
	};
	engine->episodes[engine->episode_count++] = episode;
	return episode;
}

/* Returns the series' place in the evidence. The last place gives way to what must be shown. */
static unsigned int
evidence_place(struct episode *episode, const struct series *series, bool *is_new)
{
	struct diagnosis_evidence *evidence = episode->diagnosis.evidence;
	unsigned int i = 0;

	while (i < DIAGNOSIS_MAX_EVIDENCE - 1 && evidence[i].name.signal != SIGNAL_NONE &&
	       memcmp(&evidence[i].name, &series->name, sizeof(series->name)) != 0)
		i++;
	*is_new = memcmp(&evidence[i].name, &series->name, sizeof(series->name)) != 0;
	evidence[i].name = series->name;
	return i;
}

static uint32_t
to_ms(uint64_t ns)
{
	return (uint32_t)MIN(ns / NS_PER_MS, UINT32_MAX);
}

static void
add_context(struct episode *episode, const struct series *series)
{
	struct diagnosis_evidence *evidence = episode->diagnosis.evidence;
	unsigned int place;
	bool is_new;

	if (series == NULL || evidence[DIAGNOSIS_MAX_EVIDENCE - 1].name.signal != SIGNAL_NONE ||
	    (series->name.signal == SIGNAL_LINK_REASON && series->value == 0))
		return;
	place = evidence_place(episode, series, &is_new);
	evidence[place].value =
		series_is_counter(series) ? (int64_t)MIN(series->rise, INT64_MAX) : series->value;
	evidence[place].span_ms =
		series_is_counter(series) ? to_ms(series->read.uncertainty_ns) : 0;
}

/* The counter's total up to which earlier episodes of the same cause have shown its rises. */
static uint64_t
already_shown(const struct diagnosis_engine *engine, const struct episode *episode,
	      const struct series *series)
{
	uint64_t total = 0;

	for (struct episode *const *each = engine->episodes; *each != episode; each++) {
		const struct diagnosis *known = &(*each)->diagnosis;

		for (unsigned int i = 0; i < DIAGNOSIS_MAX_EVIDENCE; i++)
			if (known->cause == episode->diagnosis.cause &&
			    memcmp(&known->evidence[i].name, &series->name, sizeof(series->name)) ==
				    0)
				total = MAX(total, capped_sum((*each)->bases[i],
							      (uint64_t)known->evidence[i].value));
	}
	return total;
}

static void
add_evidence(const struct diagnosis_engine *engine, struct episode *episode,
	     const struct finding *finding, bool leads)
{
	struct diagnosis *diagnosis = &episode->diagnosis;
	const struct series *series = finding->series;
	bool is_new;
	unsigned int place = evidence_place(episode, series, &is_new);
	struct diagnosis_evidence evidence = {series->name, 0, series->value};
	uint64_t base = episode->bases[place];

	if (series_is_counter(series)) {
		if (is_new || series->kind == OBSERVED_LISTED)
			base = series->total - MIN(finding->amount, series->total);
		if (is_new && (series->kind == OBSERVED_TOTAL || series->kind == OBSERVED_RISE))
			base = MAX(base, already_shown(engine, episode, series));
		evidence.value = (int64_t)MIN(series->total - MIN(base, series->total), INT64_MAX);
	}
	/* Events come in any order, so the total may hold those of other episodes. */
	if (series->kind == OBSERVED_EVENT && !is_new && series->name.signal != SIGNAL_LINK_DROPS)
		evidence.value = (int64_t)MIN(
			capped_sum((uint64_t)diagnosis->evidence[place].value, series->rise),
			INT64_MAX);
	if (series->kind == OBSERVED_TOTAL || series->kind == OBSERVED_RISE)
		evidence.span_ms = to_ms(capped_sum(diagnosis->last_ns - diagnosis->since_ns,
						    episode->uncertainty_ns));
	for (; leads && place > 0; place--) {
		diagnosis->evidence[place] = diagnosis->evidence[place - 1];
		episode->bases[place] = episode->bases[place - 1];
	}
	diagnosis->evidence[place] = evidence;
	episode->bases[place] = base;
}

static bool
outranks(const struct finding *finding, const struct diagnosis *diagnosis)
{
	if (finding->level != diagnosis->level)
		return finding->level < diagnosis->level;
	if (finding->confidence != diagnosis->confidence)
		return finding->confidence < diagnosis->confidence;
	if (finding->rule != diagnosis->rule)
		return finding->rule < diagnosis->rule;
	return finding->suspect < diagnosis->suspect;
}

static void
copy_text(char *to, size_t size, const char *from)
{
	snprintf(to, size, "%s", from != NULL ? from : "");
}

void
episodes_add(struct diagnosis_engine *engine, const struct finding *finding)
{
	struct episode *episode = find_or_open(engine, finding);
	const struct observation *event = finding->event;
	struct diagnosis *diagnosis;
	bool leads;

	if (episode == NULL)
		return;
	diagnosis = &episode->diagnosis;
	if (comparable(diagnosis->clock, finding->first.clock)) {
		if (finding->last_ns < diagnosis->since_ns) {
			diagnosis->since_ns = finding->last_ns;
			diagnosis->position = finding->first.position;
		}
		diagnosis->last_ns = MAX(diagnosis->last_ns, finding->last_ns);
	}
	if (finding->alternative_to == CAUSE_NONE)
		episode->alternative_to = CAUSE_NONE;
	leads = outranks(finding, diagnosis);
	if (leads) {
		diagnosis->rule = finding->rule;
		diagnosis->level = finding->level;
		diagnosis->confidence = finding->confidence;
		diagnosis->suspect = finding->suspect;
		diagnosis->detail = finding->series->detail;
		copy_text(diagnosis->note, sizeof(diagnosis->note),
			  event != NULL ? event->text : NULL);
	}
	if (event != NULL && event->has_queue && !diagnosis->has_queue) {
		diagnosis->has_queue = true;
		diagnosis->queue = event->queue;
	}
	if (event != NULL && event->peer != NULL && diagnosis->peer[0] == '\0')
		copy_text(diagnosis->peer, sizeof(diagnosis->peer), event->peer);
	add_evidence(engine, episode, finding, leads);
	for (unsigned int i = 0; i < UTIL_DIM(finding->show); i++)
		add_context(episode, series_newest(engine, finding->show[i]));
}

void
episodes_add_flush(struct diagnosis_engine *engine, const struct moment *moment)
{
	for (unsigned int i = engine->episode_count; i-- > 0;) {
		struct diagnosis *known = &engine->episodes[i]->diagnosis;

		if (engine->episodes[i]->alternative_to != CAUSE_NONE || known->level > LOG_ERR ||
		    (known->cause != CAUSE_QUEUE_FAILED &&
		     !diagnosis_cause_explains(known->cause, CAUSE_QUEUE_FAILED)))
			continue;
		if (!comparable(known->clock, moment->clock) ||
		    (moment->ns >= known->since_ns &&
		     moment->ns <= capped_sum(known->last_ns, FLUSH_WITHIN_NS))) {
			known->flushes = true;
			return;
		}
	}
}
