/* SPDX-License-Identifier: BSD-3-Clause */

/* Tells an engine what a text shows of one device. */

#include "evidence.h"
#include "symptoms.h"

/* Ports are brought up this soon after the boot, or after their driver has started. */
#define BOOT_NS (120 * (int64_t)NS_PER_SEC)
#define START_NS (300 * NS_PER_SEC)

struct feed {
	struct diagnosis_engine *engine;
	bool starting; /* the driver has started, and the link has not come up since */
	enum {
		LINK_UNKNOWN,
		LINK_UP,
		LINK_DOWN
	} link;
	uint64_t started_ns;
	bool was_up;
};

void
feed_link_states(struct evidence *const *list, size_t count, bool *up, bool *down)
{
	for (; count > 0; count--, list++) {
		const struct evidence *evidence = *list;

		if (evidence->signal == SIGNAL_LINK_UP)
			*(evidence->value != 0 ? up : down) = true;
		for (unsigned int i = 0;
		     evidence->form == EVIDENCE_LISTING && i < evidence->reading_count; i++)
			if (evidence->readings[i].name.signal == SIGNAL_LINK_UP)
				*(evidence->readings[i].value != 0 ? up : down) = true;
	}
}

static void
observe_as(struct feed *feed, struct observation observation, enum diagnosis_signal signal,
	   enum observation_kind kind, int64_t value)
{
	observation.name.signal = signal;
	observation.kind = kind;
	observation.value = value;
	diagnosis_observe(feed->engine, &observation);
}

/* A log says when such a state began, and not when it ended. */
static void
observe_briefly(struct feed *feed, struct observation observation, enum diagnosis_signal signal)
{
	diagnosis_advance(feed->engine, observation.time_ns);
	observation.text = NULL;
	observe_as(feed, observation, signal, OBSERVED_UNREADABLE, 0);
}

/*
 * The driver logs a link as down and a cable as unplugged when it starts. At any other time these
 * lines mean that the link had been up, even if the text does not go back that far.
 */
static void
feed_link(struct feed *feed, const struct evidence *evidence, struct observation observation)
{
	bool booting = !feed->was_up && evidence->driver == DRIVER_MELLANOX &&
		       evidence->first.boot_ns != 0 && evidence->first.boot_ns < BOOT_NS;
	bool starting =
		booting || (feed->starting && evidence->first_ns <= feed->started_ns + START_NS);

	if (evidence->signal == SIGNAL_LINK_UP && evidence->value != 0) {
		feed->starting = false;
		feed->was_up = true;
		feed->link = LINK_UP;
	}
	if (evidence->value != 0 || (starting && !feed->was_up)) {
		diagnosis_observe(feed->engine, &observation);
	} else if (!starting && evidence->signal == SIGNAL_MODULE_PRESENT) {
		if (feed->link == LINK_UNKNOWN)
			observe_as(feed, observation, SIGNAL_LINK_UP, OBSERVED_STATE, 1);
		diagnosis_observe(feed->engine, &observation);
	} else if (!starting && feed->link != LINK_DOWN) {
		observe_as(feed, observation, SIGNAL_LINK_DROPS, OBSERVED_EVENT, 1);
	}
	if (evidence->signal == SIGNAL_LINK_UP && evidence->value == 0)
		feed->link = LINK_DOWN;
}

/* Two readings of a total give its rise, unless it was reset between them. */
static void
feed_listing(struct feed *feed, const struct evidence *evidence, struct observation observation)
{
	for (unsigned int i = 0; i < evidence->reading_count; i++) {
		const struct evidence_reading *reading = &evidence->readings[i];
		bool rose = reading->has_earlier && reading->value >= reading->earlier;

		observation.name = reading->name;
		observation.kind = reading->kind;
		observation.value = reading->value;
		observation.uncertainty_ns = 0;
		if (reading->kind == OBSERVED_TOTAL)
			observation.kind = rose ? OBSERVED_RISE : OBSERVED_LISTED;
		if (observation.kind == OBSERVED_RISE) {
			observation.value -= reading->earlier;
			observation.uncertainty_ns = evidence->last_ns - evidence->first_ns;
		}
		diagnosis_observe(feed->engine, &observation);
	}
}

static void
feed_events(struct feed *feed, const struct evidence *evidence, struct observation observation)
{
	enum diagnosis_symptom_id symptom = diagnosis_further_causes(
		evidence->signal, evidence->form == EVIDENCE_ERROR ? &evidence->error : NULL);

	if (evidence->form == EVIDENCE_ERROR)
		diagnosis_observe_error(feed->engine, &observation, &evidence->error);
	else if (evidence->form == EVIDENCE_EQE)
		diagnosis_observe_event(feed->engine, &observation, evidence->eqe);
	else
		diagnosis_observe(feed->engine, &observation);
	observation.detail = symptom;
	if (symptom != SYMPTOM_COUNT)
		observe_as(feed, observation, SIGNAL_SYMPTOM, OBSERVED_EVENT, observation.value);
}

static void
feed_one(struct feed *feed, const struct evidence *evidence)
{
	struct observation observation = {
		.origin = ORIGIN_TEXT, .value = 1, .position = evidence->order};

	if (evidence->form == EVIDENCE_SIGNAL)
		observation = evidence_observation(evidence);
	observation.clock = evidence->clock;
	observation.time_ns =
		evidence->form == EVIDENCE_LISTING ? evidence->last_ns : evidence->first_ns;
	observation.peer = evidence->peer[0] != '\0' ? evidence->peer : NULL;
	if (observation.time_ns != 0)
		diagnosis_advance(feed->engine, observation.time_ns);
	if (evidence->form == EVIDENCE_LISTING) {
		feed_listing(feed, evidence, observation);
	} else if (evidence->form == EVIDENCE_HEALTH) {
		diagnosis_observe_health(feed->engine, &observation, &evidence->health);
		observe_briefly(feed, observation, SIGNAL_FW_HEALTH);
	} else if (evidence->signal == SIGNAL_POWER_SHORT) {
		diagnosis_observe(feed->engine, &observation);
		observe_briefly(feed, observation, SIGNAL_POWER_SHORT);
	} else if (evidence->signal == SIGNAL_STARTED) {
		feed->starting = true;
		feed->started_ns = evidence->first_ns;
		feed->link = LINK_UNKNOWN;
	} else if (evidence->signal == SIGNAL_LINK_UP ||
		   evidence->signal == SIGNAL_MODULE_PRESENT) {
		feed_link(feed, evidence, observation);
	} else {
		struct observation rest = observation;

		feed_events(feed, evidence, observation);
		/* The repeats had no long gap, so the engine must take them for one episode. */
		rest.value = (int64_t)evidence->count - 1;
		if (rest.value > 0)
			feed_events(feed, evidence, rest);
	}
	diagnosis_advance(feed->engine, observation.time_ns);
}

void
feed_engine(struct diagnosis_engine *engine, struct evidence *const *list, size_t count)
{
	struct feed feed = {engine};

	for (size_t i = 0; i < count; i++)
		feed_one(&feed, list[i]);
	diagnosis_finish(engine);
}
