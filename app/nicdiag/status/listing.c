/* SPDX-License-Identifier: BSD-3-Clause */

/* Has an engine judge a port's present readings alone, as it would a pasted listing. */

#include <stdlib.h>

#include "client/readings.h"
#include "status.h"

void
status_add_diagnosis(json_t *port, json_t *diagnosis)
{
	json_t *list = json_object_get(port, "diagnoses");
	size_t place = 0;

	for (size_t i = json_array_size(list); i > 0; i--) {
		const json_t *known = json_array_get(list, i - 1);

		if (!text_is(known, "cause", get_text(diagnosis, "cause")))
			continue;
		if (entry_level(known) <= entry_level(diagnosis))
			return;
		json_array_remove(list, i - 1);
	}
	while (place < json_array_size(list) &&
	       entry_level(json_array_get(list, place)) <= entry_level(diagnosis))
		place++;
	json_array_insert(list, place, diagnosis);
}

/*
 * Damaged frames wear on whoever uses the port next. Drops and queue errors since boot belong to
 * jobs that are over, so those count only when they rise.
 */
static bool
total_counts(unsigned int signal)
{
	return signal == SIGNAL_RX_WIRE_PACKETS || signal == SIGNAL_TX_WIRE_PACKETS ||
	       diagnosis_signal_cause(signal) == CAUSE_LINK_ERRORS;
}

static void
observe_readings(struct diagnosis_engine *engine, const json_t *port, bool totals)
{
	const char *name;
	json_t *counter;

	json_object_foreach(json_object_get(port, "counters"), name, counter) {
		struct observation reading = {0};

		if (get_number(counter, "stale") != 0 || !diagnosis_signal_find(name, &reading))
			continue;
		reading.origin = ORIGIN_DEVICE;
		reading.value = (int64_t)get_number(counter, "value");
		if (reading.kind == OBSERVED_TOTAL && totals && total_counts(reading.name.signal))
			reading.kind = OBSERVED_LISTED;
		if (reading.kind != OBSERVED_TOTAL && reading.kind != OBSERVED_EVENT)
			diagnosis_observe(engine, &reading);
	}
}

static void
set_subject(struct diagnosis_engine *engine, const json_t *port)
{
	struct diagnosis_subject subject;

	snprintf(subject.host, sizeof(subject.host), "%s", state_fact(port, "host"));
	snprintf(subject.device, sizeof(subject.device), "%s", get_text(info_of(port), "device"));
	snprintf(subject.netdev, sizeof(subject.netdev), "%s", get_text(info_of(port), "netdev"));
	snprintf(subject.pci, sizeof(subject.pci), "%s", get_text(info_of(port), "pci"));
	diagnosis_set_subject(engine, &subject);
}

/* Without expectations, it judges the totals. */
static void
judge(json_t *port, const struct diagnosis_expected *expected)
{
	struct diagnosis_engine *engine = diagnosis_engine_new(NULL);
	struct diagnosis list[DIAGNOSIS_MAX_KEPT];
	size_t count;

	if (engine == NULL)
		abort();
	set_subject(engine, port);
	if (expected != NULL)
		diagnosis_set_expected(engine, expected);
	observe_readings(engine, port, expected == NULL);
	diagnosis_advance(engine, 0);
	diagnosis_finish(engine);
	count = diagnosis_active(engine, list, UTIL_DIM(list));
	for (size_t i = 0; i < count; i++) {
		struct cli_json json = cli_json_new();

		diagnosis_fields(&list[i], &json.fields);
		cli_json_set(json.object, "id", 0);
		status_add_diagnosis(port, json.object);
		json_decref(json.object);
	}
	diagnosis_engine_free(engine);
}

void
status_judge_totals(json_t *port)
{
	judge(port, NULL);
}

static bool
reaches(const struct readings *readings, enum diagnosis_signal signal, uint64_t least)
{
	int64_t value;

	return least == 0 || (readings_get(readings, signal, &value) && value >= (int64_t)least);
}

static bool
meets(const json_t *port, const struct status_expectations *expected)
{
	struct readings readings;

	readings_index(&readings, port);
	return reaches(&readings, SIGNAL_LINK_UP, 1) &&
	       reaches(&readings, SIGNAL_LINK_SPEED, expected->speed_mbps) &&
	       reaches(&readings, SIGNAL_PCIE_WIDTH, expected->pcie_width);
}

size_t
status_judge_expectations(json_t *ports, const struct status_expectations *expected)
{
	const struct diagnosis_expected each = {expected->ports != 0,
						(uint32_t)expected->speed_mbps,
						(uint32_t)expected->pcie_width};
	size_t meeting = 0;
	json_t *port;
	size_t index;

	json_array_foreach(ports, index, port)
		meeting += meets(port, expected);
	/* With enough ports as expected, the others are for something else, such as management. */
	if (expected->ports != 0 && meeting >= expected->ports)
		return meeting;
	json_array_foreach(ports, index, port) {
		if (!meets(port, expected))
			judge(port, &each);
	}
	return meeting;
}
