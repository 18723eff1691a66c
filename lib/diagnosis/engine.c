/* SPDX-License-Identifier: BSD-3-Clause */

/* An engine's life and settings, and what it could not see. */

#include <stdlib.h>

#include "engine.h"

struct diagnosis_engine *
diagnosis_engine_new(const struct diagnosis_thresholds *thresholds)
{
	struct diagnosis_engine *engine = calloc(1, sizeof(*engine));

	if (engine != NULL)
		engine->thresholds = thresholds;
	return engine;
}

void
diagnosis_engine_free(struct diagnosis_engine *engine)
{
	if (engine == NULL)
		return;
	for (unsigned int i = 0; i < SIGNAL_COUNT; i++) {
		for (struct series *series = engine->series[i], *next; series != NULL;
		     series = next) {
			next = series->next;
			free(series);
		}
	}
	for (unsigned int i = 0; i < engine->episode_count; i++)
		free(engine->episodes[i]);
	for (unsigned int i = 0; i < AREA_COUNT; i++)
		free(engine->unseen[i]);
	free(engine);
}

void
diagnosis_set_subject(struct diagnosis_engine *engine, const struct diagnosis_subject *subject)
{
	engine->subject = *subject;
}

void
diagnosis_set_expected(struct diagnosis_engine *engine, const struct diagnosis_expected *expected)
{
	engine->expected = *expected;
}

void
diagnosis_set_callback(struct diagnosis_engine *engine, diagnosis_callback *callback, void *context)
{
	engine->callback = callback;
	engine->context = context;
}

void
diagnosis_set_wall_offset(struct diagnosis_engine *engine, int64_t offset_ns)
{
	engine->has_wall_offset = true;
	engine->wall_offset_ns = offset_ns;
}

void
diagnosis_advance(struct diagnosis_engine *engine, uint64_t now_ns)
{
	engine->before_ns = engine->now_ns;
	engine->now_ns = now_ns;
	judge_readings(engine);
	losses_update(engine);
	ranking_update(engine);
}

void
diagnosis_finish(struct diagnosis_engine *engine)
{
	engine->finishing = true;
	diagnosis_advance(engine, engine->now_ns);
	engine->finishing = false;
}

uint64_t
diagnosis_forgotten(const struct diagnosis_engine *engine)
{
	return engine->forgotten;
}

void
diagnosis_set_unseen(struct diagnosis_engine *engine, enum diagnosis_area area, const char *reason)
{
	if (area >= AREA_COUNT)
		return;
	free(engine->unseen[area]);
	engine->unseen[area] = reason != NULL ? malloc(REASON_SIZE) : NULL;
	engine->unseen_signal[area] = SIGNAL_NONE;
	engine->seen[area] = reason == NULL;
	if (engine->unseen[area] != NULL)
		util_escape(engine->unseen[area], REASON_SIZE, reason, strlen(reason));
}

const char *
diagnosis_unseen(const struct diagnosis_engine *engine, enum diagnosis_area area)
{
	if (area >= AREA_COUNT)
		return NULL;
	if (engine->unseen[area] != NULL)
		return engine->unseen[area];
	/* These two only ever give events, so their silence says nothing. */
	if (engine->seen[area] || area == AREA_QUEUES || area == AREA_LOG)
		return NULL;
	return area == AREA_APPLICATION
		       ? "no DPDK port's statistics were read; attach= names the port"
		       : "nothing was read";
}
