/* SPDX-License-Identifier: BSD-3-Clause */

/* Chains episodes to their causes, and ranks and announces those that nothing explains. */

#include "engine.h"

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

/* Returns the effect's place in the chain, which is before whatever it explains in turn. */
static struct diagnosis_effect *
effect_place(struct diagnosis *diagnosis, unsigned int cause)
{
	struct diagnosis_effect *effects = diagnosis->effects;
	unsigned int count = 0, place = 0;

	for (; count < DIAGNOSIS_MAX_EFFECTS && effects[count].cause != CAUSE_NONE; count++)
		if (effects[count].cause == cause)
			return &effects[count];
	if (count == DIAGNOSIS_MAX_EFFECTS)
		return NULL;
	while (place < count && !diagnosis_cause_explains(cause, effects[place].cause))
		place++;
	memmove(&effects[place + 1], &effects[place], (count - place) * sizeof(*effects));
	effects[place] = (struct diagnosis_effect){.cause = (uint8_t)cause};
	return &effects[place];
}

static void
add_effect(struct diagnosis *diagnosis, const struct diagnosis *effect)
{
	const struct diagnosis_evidence *first = &effect->evidence[0];
	enum observation_kind kind = diagnosis_signal_kind(first->name.signal);
	bool counted = (kind == OBSERVED_TOTAL || kind == OBSERVED_EVENT) &&
		       diagnosis_signal_unit(first->name.signal) == UNIT_NONE;
	uint64_t count = counted ? (uint64_t)first->value : 0;
	struct diagnosis_effect *slot = effect_place(diagnosis, effect->cause);

	diagnosis->level = MIN(diagnosis->level, effect->level);
	diagnosis->flushes |= effect->flushes;
	if (slot != NULL)
		slot->count = (uint32_t)MIN(capped_sum(slot->count, count), UINT32_MAX);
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

/* Of two episodes of one cause, the later is nearer to the effect. */
static bool
is_better_cause(const struct diagnosis *cause, const struct diagnosis *other)
{
	if (cause->cause == other->cause)
		return cause->last_ns > other->last_ns;
	return diagnosis_compare(cause, other) < 0;
}

static void
adopt_effects(struct diagnosis_engine *engine, const struct chain *chain, struct episode *cause)
{
	for (unsigned int i = 0; i < engine->episode_count; i++) {
		struct episode *effect = engine->episodes[i];

		if (explains(chain, cause, effect) &&
		    (effect->parent == NULL ||
		     is_better_cause(&cause->diagnosis, &effect->parent->diagnosis)))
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

/* When a cause comes back, the effects that go on from then belong to its new episode. */
static void
follow_return(struct diagnosis_engine *engine, struct episode *effect)
{
	for (unsigned int i = 0; i < engine->episode_count && effect->parent != NULL; i++) {
		const struct diagnosis *old = &root_of(effect)->diagnosis;
		struct episode *each = engine->episodes[i];

		if (each->parent == NULL && each->diagnosis.cause == old->cause &&
		    each->diagnosis.last_ns > old->last_ns &&
		    each->diagnosis.since_ns <=
			    capped_sum(effect->diagnosis.last_ns, each->uncertainty_ns))
			effect->parent = each;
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
		follow_return(engine, engine->episodes[i]);
	for (unsigned int i = 0; i < engine->episode_count; i++)
		if (engine->episodes[i]->alternative_to != CAUSE_NONE)
			drop_if_settled(engine, engine->episodes[i]);
}

/* Its effects may keep an old episode going, but no cause is active twice. */
static bool
has_returned(const struct diagnosis_engine *engine, const struct diagnosis *old)
{
	for (unsigned int i = 0; i < engine->episode_count; i++) {
		const struct episode *each = engine->episodes[i];

		if (each->parent == NULL && each->diagnosis.cause == old->cause &&
		    each->diagnosis.last_ns > old->last_ns)
			return true;
	}
	return false;
}

/*
 * A queue's error arrives at once, but the port's counters only at their next reading. The peer is
 * not blamed until those, and any loss of the link, have been judged.
 */
static bool
awaits_local_evidence(const struct diagnosis_engine *engine, const struct diagnosis *diagnosis)
{
	const struct series *damaged = series_newest(engine, SIGNAL_CRC_ERRORS);

	if (diagnosis->cause != CAUSE_PEER_UNREACHABLE || diagnosis->origin != ORIGIN_DEVICE ||
	    engine->finishing ||
	    engine->now_ns >=
		    capped_sum(diagnosis->since_ns, engine_limit_ns(engine, LIMIT_SETTLE)))
		return false;
	for (const struct series *drops = engine->series[SIGNAL_LINK_DROPS]; drops != NULL;
	     drops = drops->next)
		if (drops->fresh)
			return true;
	return damaged != NULL && damaged->read.ns < diagnosis->since_ns;
}

static void
announce(const struct diagnosis_engine *engine, struct episode *episode)
{
	struct diagnosis diagnosis;
	bool active;

	if (!episode->announced &&
	    (episode->parent != NULL || awaits_local_evidence(engine, &episode->diagnosis)))
		return;
	episode->until_ns = compose(engine, episode, &diagnosis);
	active = engine->now_ns < episode->until_ns && episode->parent == NULL &&
		 !has_returned(engine, &episode->diagnosis);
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
ranking_update(struct diagnosis_engine *engine)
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
