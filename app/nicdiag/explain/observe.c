/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns findings into observations for lib/diagnosis, which has an engine for each device. */

#include <stdlib.h>

#include "output.h"
#include "prm.h"

static struct diagnosis_engine *
engine_for(struct diagnoses *diagnoses, const struct finding *finding)
{
	struct diagnosis_subject subject = {0};
	size_t i = 0;

	snprintf(subject.host, sizeof(subject.host), "%s",
		 finding_text(finding, T_host) ?: finding_text(finding, T_log_host) ?: "");
	snprintf(subject.device, sizeof(subject.device), "%s",
		 finding_text(finding, T_ibdev) ?: "");
	snprintf(subject.pci, sizeof(subject.pci), "%s", finding_text(finding, T_pci) ?: "");
	while (i < MAX_DEVICES - 1 && diagnoses->engines[i] != NULL &&
	       memcmp(&diagnoses->subjects[i], &subject, sizeof(subject)) != 0)
		i++;
	if (diagnoses->engines[i] == NULL && (diagnoses->engines[i] = diagnosis_engine_new(NULL))) {
		diagnoses->subjects[i] = subject;
		/* The last engine takes all further devices, and so names none. */
		if (i < MAX_DEVICES - 1)
			diagnosis_set_subject(diagnoses->engines[i], &subject);
	}
	return diagnoses->engines[i];
}

static void
observe_listing(struct diagnosis_engine *engine, struct observation observation,
		const struct finding *listing)
{
	for (unsigned int i = 0; i < listing->counter_count; i++) {
		const struct finding_counter *counter = &listing->counters[i];

		if (!diagnosis_signal_find(counter->name, &observation))
			continue;
		if (observation.kind == OBSERVED_TOTAL)
			observation.kind = OBSERVED_LISTED;
		observation.value =
			(int64_t)(counter->value - MIN(counter->earlier, counter->value));
		diagnosis_observe(engine, &observation);
	}
}

void
diagnoses_observe(struct diagnoses *diagnoses, const struct finding *finding)
{
	struct diagnosis_engine *engine = engine_for(diagnoses, finding);
	const struct moment *moment = &finding->moment;
	struct observation observation = {
		.name = {finding->signal},
		.kind = OBSERVED_EVENT,
		.origin = ORIGIN_TEXT,
		.clock = moment->clock != WALL_NONE ? DIAGNOSIS_CLOCK_WALL
			 : moment->boot_ns != 0	    ? DIAGNOSIS_CLOCK_BOOT
						    : DIAGNOSIS_CLOCK_NONE,
		.time_ns = moment->clock != WALL_NONE ? moment->wall_ns : moment->boot_ns,
		.position = finding->line,
		.peer = finding_text(finding, T_peer),
	};
	enum finding_kind kind = finding->printer->kind;
	struct fault_health health;
	struct fault_error error;
	uint8_t eqe[PRM_EQE_BYTES];

	if (engine == NULL)
		return;
	if (kind == FINDING_COMMAND && finding_has(finding, N_timed_out))
		observation.name.signal = SIGNAL_FW_TIMEOUT;
	if (observation.name.signal != SIGNAL_NONE) {
		diagnosis_observe(engine, &observation);
	} else if (kind == FINDING_ERROR) {
		finding_error(finding, &error);
		diagnosis_observe_error(engine, &observation, &error);
	} else if (kind == FINDING_HEALTH) {
		finding_health(finding, &health);
		diagnosis_observe_health(engine, &observation, &health);
	} else if (kind == FINDING_COUNTERS) {
		observe_listing(engine, observation, finding);
	} else if (finding_has(finding, N_event_type)) {
		finding_eqe(finding, eqe);
		diagnosis_observe_event(engine, &observation, eqe);
	}
	diagnosis_advance(engine, observation.time_ns);
}

void
diagnoses_finish(struct diagnoses *diagnoses)
{
	for (size_t i = 0; i < MAX_DEVICES && diagnoses->engines[i] != NULL; i++) {
		diagnosis_finish(diagnoses->engines[i]);
		diagnoses->count +=
			diagnosis_history(diagnoses->engines[i], diagnoses->list + diagnoses->count,
					  DIAGNOSIS_MAX_KEPT);
		diagnosis_engine_free(diagnoses->engines[i]);
	}
	qsort(diagnoses->list, diagnoses->count, sizeof(*diagnoses->list), diagnosis_compare);
}
