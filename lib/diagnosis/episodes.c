/* SPDX-License-Identifier: BSD-3-Clause */

/* Gathers findings into episodes, chains causes to their effects, and ranks what is left. */

#include <stdio.h>
#include <stdlib.h>

#include "engine.h"

/* A cause that comes back within this many holds is held twice as long, so that it stays one. */
#define RELAPSE_HOLDS 4
#define LONGEST_HOLDS 16
#define FLUSH_WITHIN_NS (60 * NS_PER_SEC)

static bool
comparable(uint8_t clock, uint8_t other)
{
	return clock == other && clock != DIAGNOSIS_CLOCK_NONE;
}

static int64_t
packets_lost(const struct diagnosis *diagnosis, unsigned int group)
{
	bool counted = diagnosis_signal_unit(diagnosis->evidence[0].name.signal) == UNIT_NONE;

	return group == GROUP_PACKETS && counted ? diagnosis->evidence[0].value : 0;
}

/* Among guesses, a symptom's suspects keep their order, ahead of what names no cause at all. */
static unsigned int
guess_rank(const struct diagnosis *diagnosis)
{
	if (diagnosis->confidence < CONFIDENCE_POSSIBLE)
		return 0;
	return diagnosis->suspect != 0 ? diagnosis->suspect : UINT8_MAX;
}

int
diagnosis_compare(const void *a, const void *b)
{
#define LESS_FIRST(left, right) \
	do { \
		if ((left) != (right)) \
			return (left) < (right) ? -1 : 1; \
	} while (0)

	const struct diagnosis *x = a, *y = b;
	unsigned int x_group = GROUP_COUNT, y_group = GROUP_COUNT;

	diagnosis_cause_row(x->cause, &x_group);
	diagnosis_cause_row(y->cause, &y_group);
	LESS_FIRST(x->level, y->level);
	LESS_FIRST(guess_rank(x), guess_rank(y));
	LESS_FIRST(x_group, y_group);
	LESS_FIRST(packets_lost(y, y_group), packets_lost(x, x_group));
	LESS_FIRST(x->confidence, y->confidence);
	LESS_FIRST(x->since_ns, y->since_ns);
	LESS_FIRST(x->position, y->position);
	LESS_FIRST(x->id, y->id);
	return 0;
#undef LESS_FIRST
}

static const struct episode *
root_of(const struct episode *episode)
{
	while (episode->parent != NULL)
		episode = episode->parent;
	return episode;
}

static void
add_effect(struct diagnosis *diagnosis, const struct diagnosis *effect)
{
	const struct diagnosis_evidence *first = &effect->evidence[0];
	enum observation_kind kind = diagnosis_signal_kind(first->name.signal);
	bool counted = (kind == OBSERVED_TOTAL || kind == OBSERVED_EVENT) &&
		       diagnosis_signal_unit(first->name.signal) == UNIT_NONE;
	uint64_t count = counted ? (uint64_t)first->value : 0;

	diagnosis->level = MIN(diagnosis->level, effect->level);
	diagnosis->flushes |= effect->flushes;
	for (unsigned int i = 0; i < DIAGNOSIS_MAX_EFFECTS; i++) {
		struct diagnosis_effect *slot = &diagnosis->effects[i];

		if (slot->cause != CAUSE_NONE && slot->cause != effect->cause)
			continue;
		slot->cause = effect->cause;
		slot->count = (uint32_t)MIN(capped_sum(slot->count, count), UINT32_MAX);
		return;
	}
}

/* Makes the diagnosis of an episode and its effects. Returns when the last of them ends. */
static uint64_t
compose(const struct diagnosis_engine *engine, const struct episode *episode, struct diagnosis *out)
{
	uint64_t until_ns = 0;

	*out = episode->diagnosis;
	out->subject = engine->subject;
	for (unsigned int i = 0; i < engine->episode_count; i++) {
		const struct episode *each = engine->episodes[i];

		if (each != episode &&
		    (root_of(each) != episode || each->alternative_to != CAUSE_NONE))
			continue;
		if (each != episode)
			add_effect(out, &each->diagnosis);
		until_ns =
			MAX(until_ns, each->diagnosis.clock == DIAGNOSIS_CLOCK_NONE
					      ? UINT64_MAX
					      : capped_sum(each->diagnosis.last_ns, each->hold_ns));
	}
	if (out->clock == DIAGNOSIS_CLOCK_BOOT && engine->has_wall_offset) {
		out->clock = DIAGNOSIS_CLOCK_WALL;
		out->since_ns += (uint64_t)engine->wall_offset_ns;
		out->last_ns += (uint64_t)engine->wall_offset_ns;
	}
	return until_ns;
}

static void
report(const struct diagnosis_engine *engine, enum diagnosis_change change,
       struct diagnosis *diagnosis)
{
	diagnosis->active = change != DIAGNOSIS_ENDED;
	if (engine->callback != NULL)
		engine->callback(engine->context, change, diagnosis);
}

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
	uint64_t hold_ns = base_ns, ns = finding->last_ns;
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
		.since_ns = finding->first.ns,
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

static void
add_evidence(struct episode *episode, const struct finding *finding, bool leads)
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
	add_evidence(episode, finding, leads);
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

static bool
explains(const struct chain *chain, const struct episode *cause, const struct episode *effect)
{
	const struct diagnosis *from = &cause->diagnosis, *to = &effect->diagnosis;
	uint64_t slack_ns = capped_sum(cause->uncertainty_ns, chain->early_s * NS_PER_SEC);

	/* Neither a guess nor a harmless state may hide a fault that is plain to see. */
	if (memchr(chain->effects, to->cause, sizeof(chain->effects)) == NULL ||
	    from->level > (chain->needs_error ? LOG_ERR : LOG_WARNING) ||
	    cause->alternative_to != CAUSE_NONE ||
	    (from->confidence == CONFIDENCE_POSSIBLE && to->confidence != CONFIDENCE_POSSIBLE))
		return false;
	/* Lines with no time have the text's order, but the rows of a listing have none. */
	if (!comparable(from->clock, to->clock))
		return chain->early_s != 0 || effect->kind != OBSERVED_EVENT ||
		       (cause->kind != OBSERVED_EVENT && cause->kind != OBSERVED_STATE) ||
		       (from->position != to->position ? from->position < to->position
						       : from->id < to->id);
	return from->since_ns <= capped_sum(to->since_ns, slack_ns) &&
	       to->last_ns <= capped_sum(from->last_ns, chain->within_s * NS_PER_SEC);
}

static void
adopt_effects(struct diagnosis_engine *engine, const struct chain *chain, struct episode *cause)
{
	for (unsigned int i = 0; i < engine->episode_count; i++) {
		struct episode *effect = engine->episodes[i];

		if (explains(chain, cause, effect) &&
		    (effect->parent == NULL ||
		     diagnosis_compare(&cause->diagnosis, &effect->parent->diagnosis) < 0))
			effect->parent = cause;
	}
}

/* A lesser suspect falls away once the first suspect is explained. */
static void
drop_if_settled(struct diagnosis_engine *engine, struct episode *suspect)
{
	for (unsigned int i = 0; i < engine->episode_count; i++) {
		struct episode *first = engine->episodes[i];

		if (first->diagnosis.cause == suspect->alternative_to &&
		    first->diagnosis.since_ns <= suspect->diagnosis.last_ns &&
		    first->diagnosis.last_ns >= suspect->diagnosis.since_ns &&
		    first->parent != NULL && first->alternative_to == CAUSE_NONE)
			suspect->parent = first;
	}
}

static void
link_episodes(struct diagnosis_engine *engine)
{
	for (unsigned int i = 0; i < engine->episode_count; i++)
		engine->episodes[i]->parent = NULL;
	for (unsigned int i = 0; i < engine->episode_count; i++)
		for (const struct chain *chain = diagnosis_chains; chain->cause != CAUSE_NONE;
		     chain++)
			if (chain->cause == engine->episodes[i]->diagnosis.cause)
				adopt_effects(engine, chain, engine->episodes[i]);
	for (unsigned int i = 0; i < engine->episode_count; i++)
		if (engine->episodes[i]->alternative_to != CAUSE_NONE)
			drop_if_settled(engine, engine->episodes[i]);
}

static void
announce(const struct diagnosis_engine *engine, struct episode *episode)
{
	struct diagnosis diagnosis;
	bool active;

	if (episode->parent != NULL && !episode->announced)
		return;
	episode->until_ns = compose(engine, episode, &diagnosis);
	active = engine->now_ns < episode->until_ns && episode->parent == NULL;
	if (episode->parent != NULL)
		diagnosis.explained_by = root_of(episode)->diagnosis.cause;
	/* Late evidence may begin and end a diagnosis at once. */
	if (!episode->announced && (active || !episode->ever_announced)) {
		episode->announced = episode->ever_announced = true;
		episode->announced_level = diagnosis.level;
		report(engine, DIAGNOSIS_BEGAN, &diagnosis);
	} else if (active && diagnosis.level < episode->announced_level) {
		episode->announced_level = diagnosis.level;
		report(engine, DIAGNOSIS_WORSENED, &diagnosis);
	}
	if (episode->announced && !active) {
		episode->announced = false;
		report(engine, DIAGNOSIS_ENDED, &diagnosis);
	}
}

void
episodes_update(struct diagnosis_engine *engine)
{
	link_episodes(engine);
	for (unsigned int i = 0; i < engine->episode_count; i++)
		announce(engine, engine->episodes[i]);
}

static size_t
list_ranked(const struct diagnosis_engine *engine, bool past, struct diagnosis *list, size_t max)
{
	size_t count = 0;

	for (unsigned int i = 0; i < engine->episode_count; i++) {
		const struct episode *episode = engine->episodes[i];
		struct diagnosis diagnosis;
		size_t place = count;

		if (episode->parent != NULL ||
		    !(past ? episode->ever_announced : episode->announced))
			continue;
		compose(engine, episode, &diagnosis);
		diagnosis.active = episode->announced;
		for (; place > 0 && diagnosis_compare(&diagnosis, &list[place - 1]) < 0; place--)
			if (place < max)
				list[place] = list[place - 1];
		if (place < max)
			list[place] = diagnosis;
		count = MIN(count + 1, max);
	}
	return count;
}

size_t
diagnosis_active(const struct diagnosis_engine *engine, struct diagnosis *list, size_t max)
{
	return list_ranked(engine, false, list, max);
}

size_t
diagnosis_history(const struct diagnosis_engine *engine, struct diagnosis *list, size_t max)
{
	return list_ranked(engine, true, list, max);
}
