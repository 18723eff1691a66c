/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>

#include "observe.h"

/* Version 1 of the journal does not say how long a rise took. This was the default interval. */
#define USUAL_WINDOW_NS NS_PER_SEC

static void
observe_counter(struct diagnosis_engine *engine, const struct record *record,
		struct observation *seen)
{
	const struct record_counter *counter = &record->counter;
	char name[RECORD_NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)sizeof(name) - 1, counter->name);
	if (!diagnosis_signal_find(name, seen) || seen->kind == OBSERVED_EVENT)
		return;
	seen->value = (int64_t)counter->value;
	if (counter->flags & RECORD_READING_UNREADABLE) {
		seen->kind = OBSERVED_UNREADABLE;
	} else if (seen->kind == OBSERVED_TOTAL) {
		/* A baseline says that the counter was read, and did not move. */
		seen->kind = OBSERVED_RISE;
		seen->value = record->kind == RECORD_COUNTER ? (int64_t)counter->delta : 0;
		seen->uncertainty_ns =
			counter->window_ms != 0 ? counter->window_ms * NS_PER_MS : USUAL_WINDOW_NS;
	}
	diagnosis_observe(engine, seen);
}

void
record_observe(struct diagnosis_engine *engine, const struct record *record,
	       const struct observation *when)
{
	struct observation seen = {
		.clock = DIAGNOSIS_CLOCK_WALL,
		.origin = ORIGIN_JOURNAL,
		.time_ns = record->time_ns,
	};

	if (when != NULL)
		seen = *when;
	seen.position = record->seq;
	switch (record->kind) {
	case RECORD_QP_ERROR:
		diagnosis_observe_error(engine, &seen, &record->error);
		if (record->flushes == 0)
			break;
		/* fall through */
	case RECORD_FLUSHES:
		seen.name = (struct diagnosis_name){SIGNAL_FLUSHED};
		seen.kind = OBSERVED_EVENT;
		diagnosis_observe(engine, &seen);
		break;
	case RECORD_EVENT:
		diagnosis_observe_event(engine, &seen, record->eqe);
		break;
	case RECORD_HEALTH:
		diagnosis_observe_health(engine, &seen, &record->health);
		break;
	case RECORD_COUNTER:
	case RECORD_READING:
		observe_counter(engine, record, &seen);
		break;
	}
}
