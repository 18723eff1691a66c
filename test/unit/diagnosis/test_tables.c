/* SPDX-License-Identifier: BSD-3-Clause */

/* What must hold of every row of the tables, and of any input. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine.h"
#include "port.h"

static void
every_name_leads_back_to_its_signal(void **state UTIL_UNUSED)
{
	for (unsigned int signal = SIGNAL_NONE + 1; signal < SIGNAL_COUNT; signal++) {
		char *names = strdup(diagnosis_signal_names(signal)), *rest;

		for (char *name = strtok_r(names, " ", &rest); name != NULL;
		     name = strtok_r(NULL, " ", &rest)) {
			struct observation seen;
			char again[64];

			if (strchr(name, '#') != NULL)
				*strchr(name, '#') = '3';
			assert_true(diagnosis_signal_find(name, &seen));
			assert_int_equal(seen.name.signal, signal);
			diagnosis_signal_name(seen.name, again, sizeof(again));
			assert_string_equal(again, name);
		}
		free(names);
	}
}

static void
every_cause_has_a_row_and_a_command(void **state UTIL_UNUSED)
{
	assert_true(CAUSE_COUNT <= DIAGNOSIS_MAX_KEPT);
	for (unsigned int id = CAUSE_NONE + 1; id < CAUSE_COUNT; id++) {
		const struct cause *cause = diagnosis_cause_row(id, NULL);

		assert_non_null(cause);
		assert_int_equal(diagnosis_cause_find(cause->name), id);
		assert_holds(cause->action, "`");
		assert_false(diagnosis_cause_explains(id, id));
		FOREACH_RULE(cause, rule) {
			bool counts = diagnosis_signal_kind(rule->signal) == OBSERVED_TOTAL ||
				      diagnosis_signal_kind(rule->signal) == OBSERVED_EVENT;

			assert_int_equal(rule->test == RISES || rule->test == RISES_FAST, counts);
			assert_true(rule->test != HOLDS || rule->when != NULL);
		}
	}
}

/* Journals store these numbers. If this fails, move the new row to the end of its table. */
static void
stored_numbers_stay(void **state UTIL_UNUSED)
{
	assert_int_equal(SIGNAL_CRC_ERRORS, 5);
	assert_int_equal(SIGNAL_CONGESTION_NOTICES, 125);
	assert_int_equal(CAUSE_TX_RING_FULL, 39);
}

static int
parse(struct diagnosis_thresholds *thresholds, const char *text, struct util_error *error)
{
	return diagnosis_thresholds_parse(thresholds, text, strlen(text), error);
}

static void
thresholds_can_be_overridden(void **state UTIL_UNUSED)
{
	struct diagnosis_thresholds thresholds;
	struct util_error error;
	struct port *port;

	diagnosis_thresholds_init(&thresholds);
	assert_int_equal(
		parse(&thresholds,
		      "\xef\xbb\xbf# ours\r\n\r\n  Drop_Share = 0.5 # lossy\rhold_seconds\t\"5\"",
		      &error),
		0);
	port = port_open(1, &thresholds);
	port_inject(port, fault_named("slow_polling"), 0, 10);
	port_inject(port, fault_named("garbled_wqe"), 0, 1);
	port_run(port, 10);
	assert_string_equal(past_causes(port->engine), "bad_request");
	assert_string_equal(active_causes(port->engine), "");
	port_close(port);
}

static void
a_bad_threshold_changes_none(void **state UTIL_UNUSED)
{
	static const char *const cases[][2] = {
		{"drop_count 1\r\nflaps 3", "line 2: there is no threshold 'flaps'"},
		{"drop_count 1,000", "line 1: drop_count needs one number"},
		{"drop_count 1 000", "needs one number"},
		{"drop_share 1%", "needs one number"},
		{"drop_count", "needs one number"},
		{"drop_count -1", "needs one number"},
		{"drop_count nan", "needs one number"},
		{"hold_seconds 1e30", "needs one number"},
	};
	struct diagnosis_thresholds thresholds, defaults;
	struct util_error error;

	diagnosis_thresholds_init(&defaults);
	thresholds = defaults;
	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		assert_int_equal(parse(&thresholds, cases[i][0], &error), -EINVAL);
		assert_holds(error.text, cases[i][1]);
		assert_memory_equal(&thresholds, &defaults, sizeof(defaults));
	}
}

static void
assert_printable(struct util_fields *fields UTIL_UNUSED, const char *name UTIL_UNUSED,
		 const char *text)
{
	for (; *text != '\0'; text++)
		assert_in_range(*text, ' ', '~');
}

static void
ignore_number(struct util_fields *fields UTIL_UNUSED, const char *name UTIL_UNUSED,
	      uint64_t value UTIL_UNUSED)
{
}

static void
render(const struct diagnosis *diagnosis, size_t size)
{
	struct util_fields fields = {ignore_number, assert_printable};
	char *text = malloc(size);

	diagnosis_fields(diagnosis, &fields);
	diagnosis_describe(diagnosis, text, size);
	assert_printable(NULL, NULL, text);
	free(text);
}

static void
any_bytes_give_printable_text(void **state UTIL_UNUSED)
{
	unsigned int seed = 1;

	for (unsigned int i = 0; i < 5000; i++) {
		struct diagnosis diagnosis;

		for (size_t j = 0; j < sizeof(diagnosis); j++)
			((uint8_t *)&diagnosis)[j] = (uint8_t)rand_r(&seed);
		diagnosis.cause %= CAUSE_COUNT + 1;
		diagnosis.rule = (uint8_t)(diagnosis.rule % 8 - 1);
		diagnosis.suspect %= 6;
		diagnosis.detail >>= i % 32;
		for (size_t j = 0; j < DIAGNOSIS_MAX_EVIDENCE; j++)
			diagnosis.evidence[j].name.signal %= SIGNAL_COUNT + 1;
		render(&diagnosis, 1 + i % 1500);
	}
}

static uint64_t
any_number(unsigned int *seed)
{
	return (uint64_t)(rand_r(seed) % 2001 - 500)
	       << (rand_r(seed) % 3 == 0 ? rand_r(seed) % 64 : 0);
}

static void
any_observations_are_taken_within_bounds(void **state UTIL_UNUSED)
{
	struct diagnosis list[DIAGNOSIS_MAX_KEPT];
	unsigned int seed = 1;

	for (unsigned int round = 0; round < 40; round++) {
		struct diagnosis_engine *engine = diagnosis_engine_new(NULL);

		for (unsigned int i = 0; i < 2000; i++) {
			struct observation seen = {.text = "\033[2J", .peer = "$(reboot)"};

			seen.name.signal = rand_r(&seed) % (SIGNAL_COUNT + 1);
			seen.name.index = rand_r(&seed) % 4;
			seen.kind = rand_r(&seed) % 8;
			seen.clock = round % 2 ? rand_r(&seed) % 3 : DIAGNOSIS_CLOCK_WALL;
			seen.origin = rand_r(&seed) % 3;
			seen.detail = rand_r(&seed) % 100;
			seen.value = (int64_t)any_number(&seed);
			seen.time_ns = any_number(&seed) * NS_PER_SEC;
			seen.uncertainty_ns = any_number(&seed);
			diagnosis_observe(engine, &seen);
			if (i % 50 == 0)
				diagnosis_advance(engine, seen.time_ns);
		}
		diagnosis_finish(engine);
		assert_true(engine->series_count <= MAX_SERIES);
		assert_true(diagnosis_forgotten(engine) > 0);
		for (size_t i = diagnosis_history(engine, list, UTIL_DIM(list)); i-- > 0;) {
			char action[DIAGNOSIS_TEXT_SIZE];

			render(&list[i], DIAGNOSIS_TEXT_SIZE);
			diagnosis_text(&list[i], DIAGNOSIS_ACTION, action, sizeof(action));
			assert_null(strstr(action, "$(reboot)"));
			assert_true(i == 0 || diagnosis_compare(&list[i - 1], &list[i]) < 0);
		}
		diagnosis_engine_free(engine);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_name_leads_back_to_its_signal),
		cmocka_unit_test(every_cause_has_a_row_and_a_command),
		cmocka_unit_test(stored_numbers_stay),
		cmocka_unit_test(thresholds_can_be_overridden),
		cmocka_unit_test(a_bad_threshold_changes_none),
		cmocka_unit_test(any_bytes_give_printable_text),
		cmocka_unit_test(any_observations_are_taken_within_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
