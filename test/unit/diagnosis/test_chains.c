/* SPDX-License-Identifier: BSD-3-Clause */

/* Which fault explains which, whatever the order in which the evidence arrives. */

#include <stdio.h>

#include "observe.h"
#include "port.h"
#include "prm.h"
#include "symptoms.h"

#define UNTIMED 0

static int
setup(void **state)
{
	*state = diagnosis_engine_new(NULL);
	return *state == NULL;
}

static int
teardown(void **state)
{
	diagnosis_engine_free(*state);
	return 0;
}

static struct observation
line_at(unsigned int second, enum diagnosis_signal signal)
{
	return (struct observation){{signal},
				    OBSERVED_EVENT,
				    second != UNTIMED ? DIAGNOSIS_CLOCK_WALL : DIAGNOSIS_CLOCK_NONE,
				    ORIGIN_TEXT,
				    .time_ns = second * NS_PER_SEC};
}

static void
log_line(struct diagnosis_engine *engine, unsigned int second, enum diagnosis_signal signal)
{
	struct observation seen = line_at(second, signal);

	diagnosis_observe(engine, &seen);
}

static const char *
finished(struct diagnosis_engine *engine)
{
	diagnosis_finish(engine);
	return past_causes(engine);
}

static void
a_bad_cable_is_blamed_and_not_the_peer(void **state UTIL_UNUSED)
{
	struct port *port = port_open(1, NULL);

	port_inject(port, fault_named("bad_cable"), 0, 20);
	port_run(port, 20);
	assert_string_equal(active_causes(port->engine), "link_errors");
	assert_int_equal(first_diagnosis(port->engine).where, WHERE_LINK);
	assert_string_equal(
		text_of(port->engine, DIAGNOSIS_EFFECTS),
		"link_flapping (2), link_down (2), peer_unreachable (2), flushed work requests");
	assert_int_equal(port->began, 1);
	port_close(port);
}

static void
observe_at(struct diagnosis_engine *engine, unsigned int ms, enum diagnosis_signal signal,
	   enum observation_kind kind, int64_t value)
{
	struct observation seen = {{signal}, kind, DIAGNOSIS_CLOCK_BOOT, ORIGIN_DEVICE};

	seen.value = value;
	seen.time_ns = ms * NS_PER_MS;
	diagnosis_observe(engine, &seen);
	diagnosis_advance(engine, seen.time_ns);
}

static void
the_peer_is_not_blamed_before_the_port_is_read(void **state UTIL_UNUSED)
{
	static const struct {
		unsigned int ms;
		enum diagnosis_signal signal;
		int64_t total;
		const char *cause;
	} next[] = {
		{2000, SIGNAL_CRC_ERRORS, 1295, "link_errors"},
		{2000, SIGNAL_CRC_ERRORS, 0, "peer_unreachable"},
		{3500, SIGNAL_RX_WIRE_PACKETS, 0, "peer_unreachable"},
	};

	for (size_t i = 0; i < UTIL_DIM(next); i++) {
		struct diagnosis_engine *engine = diagnosis_engine_new(NULL);

		observe_at(engine, 1000, SIGNAL_CRC_ERRORS, OBSERVED_TOTAL, 0);
		observe_at(engine, 1500, SIGNAL_RETRY_EXCEEDED, OBSERVED_EVENT, 1);
		assert_string_equal(active_causes(engine), "");
		observe_at(engine, next[i].ms, next[i].signal, OBSERVED_TOTAL, next[i].total);
		assert_string_equal(active_causes(engine), next[i].cause);
		diagnosis_engine_free(engine);
	}
}

static void
the_peer_is_not_blamed_while_a_loss_of_the_link_settles(void **state)
{
	observe_at(*state, 1000, SIGNAL_LINK_ENABLED, OBSERVED_STATE, 1);
	observe_at(*state, 1000, SIGNAL_LINK_UP, OBSERVED_STATE, 1);
	observe_at(*state, 5000, SIGNAL_LINK_DROPS, OBSERVED_EVENT, 1);
	observe_at(*state, 5200, SIGNAL_LINK_UP, OBSERVED_STATE, 1);
	observe_at(*state, 5500, SIGNAL_RETRY_EXCEEDED, OBSERVED_EVENT, 1);
	assert_string_equal(active_causes(*state), "");
	diagnosis_advance(*state, 7 * NS_PER_SEC);
	assert_string_equal(active_causes(*state), "link_down");
	assert_string_equal(text_of(*state, DIAGNOSIS_EFFECTS), "peer_unreachable");
}

static void
an_effect_that_was_seen_first_gives_way(void **state UTIL_UNUSED)
{
	struct port *port = port_open(1, NULL);

	port_error(port, FAULT_CAUSE_QUEUE_FATAL, FAULT_QUEUE_QP);
	port_run(port, 1);
	assert_string_equal(active_causes(port->engine), "queue_failed");
	port_inject(port, fault_named("assertion"), 0, 1);
	port_run(port, 1);
	assert_string_equal(active_causes(port->engine), "firmware_fault");
	assert_int_equal(port->last_ended.cause, CAUSE_QUEUE_FAILED);
	assert_int_equal(port->last_ended.explained_by, CAUSE_FIRMWARE_FAULT);
	port_close(port);
}

static void
an_effect_that_outlasts_its_cause_stands_alone(void **state UTIL_UNUSED)
{
	struct port *port = port_open(1, NULL);

	port_inject(port, fault_named("bad_cable"), 0, 3);
	port_inject(port, fault_named("far_end_off"), 3, 500);
	for (unsigned int i = 0; i < 200; i++) {
		port_run(port, 1);
		assert_string_not_equal(active_causes(port->engine), "");
	}
	assert_string_equal(active_causes(port->engine), "link_down");
	port_close(port);
}

static void
a_cause_that_returns_takes_the_new_effects(void **state UTIL_UNUSED)
{
	struct port *port = port_open(1, NULL);

	port_inject(port, fault_named("bad_cable"), 0, 2);
	port_inject(port, fault_named("bad_cable"), 42, 2);
	port_inject(port, fault_named("dead_peer"), 44, 1);
	port_run(port, 50);
	assert_string_equal(active_causes(port->engine), "link_errors");
	assert_int_equal(port->began, 2);
	port_close(port);
}

static void
warm_and_noisy(struct port *port, unsigned int age UTIL_UNUSED)
{
	port_set(port, "module_temperature", 71000);
	port_set(port, "pcie_aer_correctable", 500);
	port_set(port, "port_rx_corrected_bits_phy", 3e7);
}

/* The flaps of the first failure are still within their window at the second. */
static void
a_cable_that_fails_again_is_one_diagnosis_again(void **state UTIL_UNUSED)
{
	for (unsigned int hold = 3; hold <= 30; hold += 27) {
		struct diagnosis_thresholds thresholds;
		struct util_error error;
		struct port *port;
		struct diagnosis active;
		char text[DIAGNOSIS_TEXT_SIZE];

		diagnosis_thresholds_init(&thresholds);
		snprintf(text, sizeof(text), "hold_seconds=%u", hold);
		assert_int_equal(
			diagnosis_thresholds_parse(&thresholds, text, strlen(text), &error), 0);
		port = port_open(1, &thresholds);
		port_inject(port, fault_named("bad_cable"), 0, 20);
		port_run(port, 20 + 2 * hold);
		assert_string_equal(active_causes(port->engine), "");
		port_inject(port, fault_named("bad_cable"), 0, 20);
		port_run(port, 20);
		assert_string_equal(active_causes(port->engine), "link_errors");
		diagnosis_active(port->engine, &active, 1);
		diagnosis_text(&active, DIAGNOSIS_EFFECTS, text, sizeof(text));
		assert_holds(text, "link_flapping");
		assert_holds(text, "peer_unreachable");
		port_close(port);
	}
}

static void
a_fault_that_returns_counts_only_its_new_errors(void **state UTIL_UNUSED)
{
	static const char brief[] = "hold_seconds=3";
	struct diagnosis_thresholds thresholds;
	struct diagnosis_engine *engine;
	char text[DIAGNOSIS_TEXT_SIZE];
	struct diagnosis active;
	struct util_error error;

	diagnosis_thresholds_init(&thresholds);
	assert_int_equal(diagnosis_thresholds_parse(&thresholds, brief, strlen(brief), &error), 0);
	engine = diagnosis_engine_new(&thresholds);
	observe_at(engine, 1000, SIGNAL_CRC_ERRORS, OBSERVED_TOTAL, 0);
	observe_at(engine, 2000, SIGNAL_CRC_ERRORS, OBSERVED_TOTAL, 1295);
	for (unsigned int second = 3; second < 10; second++)
		observe_at(engine, second * 1000, SIGNAL_CRC_ERRORS, OBSERVED_TOTAL, 1295);
	observe_at(engine, 10000, SIGNAL_CRC_ERRORS, OBSERVED_TOTAL, 1595);
	assert_int_equal(diagnosis_active(engine, &active, 1), 1);
	diagnosis_text(&active, DIAGNOSIS_EVIDENCE, text, sizeof(text));
	assert_holds(text, " +300 in 1 s");
	diagnosis_engine_free(engine);
}

static void
a_standing_warning_takes_no_blame_for_a_fault(void **state UTIL_UNUSED)
{
	struct port *port = port_open(1, NULL);

	port_inject(port, &(struct fault){.apply = warm_and_noisy}, 0, 100);
	port_inject(port, fault_named("dead_peer"), 50, 1);
	port_inject(port, fault_named("no_heartbeat"), 60, 10);
	port_run(port, 65);
	assert_string_equal(active_causes(port->engine),
			    "firmware_hung peer_unreachable overheating pcie_errors link_errors");
	port_close(port);
}

static void
a_later_fault_explains_nothing_before_it(void **state)
{
	struct record error = {.kind = RECORD_QP_ERROR, .time_ns = 100 * NS_PER_SEC};
	struct record health = {.kind = RECORD_HEALTH, .time_ns = error.time_ns + NS_PER_MS};

	error.error.cause = FAULT_CAUSE_RETRY_EXCEEDED;
	health.health = (struct fault_health){FAULT_HEALTH_SYNDROME, FAULT_HEALTH_HAS_SYNDROME};
	prm_set(health.health.buffer, PRM_HEALTH_SYNDROME, 0x08);
	record_observe(*state, &error, NULL);
	record_observe(*state, &health, NULL);
	assert_string_equal(finished(*state), "firmware_fault peer_unreachable");
	assert_int_equal(first_diagnosis(*state).level, LOG_CRIT);
	assert_holds(text_of(*state, DIAGNOSIS_EVIDENCE), "hw_fatal_error (0x08)");
}

static void
a_journal_of_version_1_is_judged_by_its_rises(void **state)
{
	struct record record = {.kind = RECORD_COUNTER, .time_ns = 100 * NS_PER_SEC};

	record.counter = (struct record_counter){900000, 1, "port_rx_crc_errors_phy"};
	record_observe(*state, &record, NULL);
	diagnosis_advance(*state, record.time_ns);
	assert_string_equal(past_causes(*state), "");
	record.time_ns += NS_PER_SEC;
	record.counter.delta = 1294;
	record_observe(*state, &record, NULL);
	diagnosis_advance(*state, record.time_ns);
	diagnosis_advance(*state, record.time_ns + 3600 * NS_PER_SEC);
	assert_string_equal(active_causes(*state), "");
	assert_string_equal(past_causes(*state), "link_errors");
	assert_holds(text_of(*state, DIAGNOSIS_EVIDENCE), "+1,295 in 2 s");
}

static void
a_state_holds_across_a_gap_in_the_journal(void **state)
{
	struct record health = {.kind = RECORD_HEALTH, .time_ns = NS_PER_SEC};

	health.health.verdict = FAULT_HEALTH_STALLED;
	record_observe(*state, &health, NULL);
	for (unsigned int hour = 0; hour < 3; hour++)
		diagnosis_advance(*state, health.time_ns + hour * 3600 * NS_PER_SEC);
	assert_string_equal(active_causes(*state), "firmware_hung");
	assert_string_equal(past_causes(*state), "firmware_hung");
}

static void
late_evidence_finds_its_place(void **state)
{
	log_line(*state, 5000, SIGNAL_RETRY_EXCEEDED);
	log_line(*state, 1020, SIGNAL_RETRY_EXCEEDED);
	log_line(*state, 1002, SIGNAL_DEVICE_GONE);
	log_line(*state, 1000, SIGNAL_DPC);
	assert_string_equal(finished(*state), "pcie_errors peer_unreachable");
	assert_string_equal(text_of(*state, DIAGNOSIS_EFFECTS), "device_lost, peer_unreachable");
}

static void
lines_with_no_time_keep_their_order(void **state)
{
	log_line(*state, UNTIMED, SIGNAL_RETRY_EXCEEDED);
	log_line(*state, UNTIMED, SIGNAL_LINK_DROPS);
	assert_string_equal(finished(*state), "link_down peer_unreachable");
	log_line(*state, UNTIMED, SIGNAL_TX_TIMEOUT);
	assert_string_equal(finished(*state), "link_down peer_unreachable");
}

static void
one_loss_that_many_report_is_no_flapping(void **state)
{
	for (unsigned int i = 0; i < 8; i++)
		log_line(*state, 100, SIGNAL_LINK_DROPS);
	assert_string_equal(finished(*state), "link_down");
}

static void
lesser_suspects_go_when_the_first_is_explained(void **state)
{
	struct observation seen = line_at(100, SIGNAL_SYMPTOM);

	seen.detail = SYMPTOM_RETRY_EXCEEDED;
	diagnosis_observe(*state, &seen);
	assert_string_equal(finished(*state), "peer_unreachable bad_address mtu_mismatch");
	log_line(*state, 90, SIGNAL_LINK_DROPS);
	assert_string_equal(finished(*state), "link_down");
	assert_string_equal(text_of(*state, DIAGNOSIS_EFFECTS), "peer_unreachable");
}

static void
a_flood_pushes_out_neither_the_first_nor_the_gravest(void **state)
{
	struct diagnosis list[DIAGNOSIS_MAX_KEPT];
	size_t count;

	for (unsigned int i = 1; i <= 1000; i++) {
		log_line(*state, i * 3600, i == 500 ? SIGNAL_DPC : SIGNAL_BAD_WQE);
		diagnosis_advance(*state, i * 3600 * NS_PER_SEC);
	}
	count = diagnosis_history(*state, list, UTIL_DIM(list));
	assert_int_equal(count + diagnosis_forgotten(*state), 1000);
	assert_int_equal(list[0].cause, CAUSE_PCIE_ERRORS);
	assert_int_equal(list[1].since_ns, 3600 * NS_PER_SEC);
	assert_true(list[count - 1].active);
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)
	const struct CMUnitTest tests[] = {
		TEST(a_bad_cable_is_blamed_and_not_the_peer),
		TEST(the_peer_is_not_blamed_before_the_port_is_read),
		TEST(the_peer_is_not_blamed_while_a_loss_of_the_link_settles),
		TEST(an_effect_that_was_seen_first_gives_way),
		TEST(an_effect_that_outlasts_its_cause_stands_alone),
		TEST(a_cause_that_returns_takes_the_new_effects),
		TEST(a_cable_that_fails_again_is_one_diagnosis_again),
		TEST(a_fault_that_returns_counts_only_its_new_errors),
		TEST(a_standing_warning_takes_no_blame_for_a_fault),
		TEST(a_later_fault_explains_nothing_before_it),
		TEST(a_journal_of_version_1_is_judged_by_its_rises),
		TEST(a_state_holds_across_a_gap_in_the_journal),
		TEST(late_evidence_finds_its_place),
		TEST(lines_with_no_time_keep_their_order),
		TEST(one_loss_that_many_report_is_no_flapping),
		TEST(lesser_suspects_go_when_the_first_is_explained),
		TEST(a_flood_pushes_out_neither_the_first_nor_the_gravest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
