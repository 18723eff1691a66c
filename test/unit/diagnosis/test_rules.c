/* SPDX-License-Identifier: BSD-3-Clause */

/* Each fault alone, the account of lost packets, and listings. */

#include <stdio.h>
#include <stdlib.h>

#include "port.h"

static void
each_fault_is_one_diagnosis_in_5_s_and_ends(void **state UTIL_UNUSED)
{
	for (const struct fault *fault = faults; fault->name != NULL; fault++) {
		struct port *port = port_open(3, NULL);
		const char *cause = diagnosis_cause_name(fault->cause);
		unsigned int began;

		port_inject(port, fault, 0, 25);
		port_run(port, 5);
		assert_string_equal(active_causes(port->engine), cause);
		began = port->began;
		port_run(port, 20);
		assert_string_equal(active_causes(port->engine), cause);
		assert_int_equal(port->began, began);
		port_run(port, 70);
		assert_string_equal(active_causes(port->engine), "");
		assert_string_equal(past_causes(port->engine), cause);
		assert_null(strchr(text_of(port->engine, DIAGNOSIS_ACTION), '$'));
		port_close(port);
	}
}

static void
a_lasting_fault_stays_one_diagnosis(void **state UTIL_UNUSED)
{
	struct port *port = port_open(4, NULL);

	port_inject(port, fault_named("slow_polling"), 0, 3600);
	port_run(port, 3600 + 29);
	assert_int_equal(port->began, 1);
	assert_int_equal(port->ended, 0);
	port_run(port, 1);
	assert_int_equal(port->ended, 1);
	port_close(port);
}

static void
a_fault_that_keeps_returning_settles_into_one(void **state UTIL_UNUSED)
{
	struct port *port = port_open(5, NULL);

	for (unsigned int i = 0; i < 100; i++) {
		port_inject(port, fault_named("slow_polling"), 0, 1);
		port_run(port, 100);
	}
	assert_int_equal(port->began, 3);
	port_close(port);
}

static void
a_reading_just_after_the_last_gives_no_wild_rate(void **state UTIL_UNUSED)
{
	struct port *port = port_open(5, NULL);

	for (struct reading *each = port->readings; each->name != NULL; each++) {
		each->observation.time_ns += NS_PER_MS;
		if (each->observation.name.signal == SIGNAL_RX_PAUSE_TIME)
			each->observation.value += 1000;
		diagnosis_observe(port->engine, &each->observation);
	}
	diagnosis_advance(port->engine, port->readings[0].observation.time_ns);
	assert_string_equal(past_causes(port->engine), "");
	port_close(port);
}

static void
a_warning_comes_before_the_link_fails(void **state UTIL_UNUSED)
{
	struct port *port = port_open(6, NULL);

	port_inject(port, fault_named("dirty_fibre"), 0, 20);
	port_run(port, 2);
	assert_int_equal(first_diagnosis(port->engine).level, LOG_WARNING);
	assert_string_equal(
		text_of(port->engine, DIAGNOSIS_EVIDENCE),
		"module_rx_power_lane2 -10.5 dBm; module_rx_power_low_warning -10.0 dBm");
	port_run(port, 10);
	assert_int_equal(first_diagnosis(port->engine).level, LOG_ERR);
	assert_int_equal(port->began, 1);
	assert_int_equal(port->worsened, 1);
	port_close(port);
}

static void
steady_losses(struct port *port, unsigned int age)
{
	port_set(port, "port_rx_crc_errors_phy", 100);
	port_set(port, "port_rx_symbol_err_phy", 90);
	port_set(port, "port_rx_discards_phy", 7000);
	port_set(port, "dpdk_imissed", 50000);
	port_set(port, "dpdk_rx_nombuf", age >= 6 ? 999999 : 0);
}

static void
no_packet_is_counted_twice(void **state UTIL_UNUSED)
{
	struct diagnosis_loss before[STAGE_COUNT], after[STAGE_COUNT];
	struct port *port = port_open(7, NULL);

	diagnosis_losses(port->engine, before);
	port_inject(port, &(struct fault){.apply = steady_losses}, 0, 10);
	port_run(port, 10);
	diagnosis_losses(port->engine, after);
	assert_int_equal(after[STAGE_DAMAGED].packets - before[STAGE_DAMAGED].packets, 1000);
	assert_int_equal(after[STAGE_PORT_BUFFER].packets - before[STAGE_PORT_BUFFER].packets,
			 70000);
	assert_int_equal(after[STAGE_RING].packets - before[STAGE_RING].packets, 300000);
	assert_int_equal(after[STAGE_NO_MBUF].packets, 200000);
	assert_int_equal(after[STAGE_NO_MBUF].per_second, 50000);
	assert_int_equal(after[STAGE_RING].per_second, 0);
	assert_true(after[STAGE_STEERING].seen);
	assert_false(after[STAGE_TX_PORT].seen);
	assert_holds(text_of(port->engine, DIAGNOSIS_EVIDENCE),
		     "port_rx_crc_errors_phy +1,000 in 10 s (100/s)");
	assert_holds(text_of(port->engine, DIAGNOSIS_ACTION), "`ethtool -m ens1f0`");
	assert_null(strstr(text_of(port->engine, DIAGNOSIS_ACTION), "no netdev"));
	diagnosis_set_subject(port->engine, &(struct diagnosis_subject){.pci = "0000:3b:00.0"});
	assert_holds(text_of(port->engine, DIAGNOSIS_ACTION), "no netdev");
	port_close(port);
}

/* Judges "name=value ..." as one pasted listing. */
static struct diagnosis_engine *
listing(const char *text)
{
	struct diagnosis_engine *engine = diagnosis_engine_new(NULL);
	char *copy = strdup(text), *rest;

	for (char *name = strtok_r(copy, "= ", &rest); name != NULL;
	     name = strtok_r(NULL, "= ", &rest)) {
		struct observation seen = {.origin = ORIGIN_TEXT};

		assert_true(diagnosis_signal_find(name, &seen));
		if (seen.kind == OBSERVED_TOTAL)
			seen.kind = OBSERVED_LISTED;
		seen.value = (int64_t)strtod(strtok_r(NULL, " ", &rest), NULL);
		diagnosis_observe(engine, &seen);
	}
	free(copy);
	diagnosis_finish(engine);
	return engine;
}

static void
a_sample_forgives_a_few_old_errors(void **state UTIL_UNUSED)
{
	static const struct {
		int64_t packets, damaged;
		int level; /* 0 for no diagnosis */
	} cases[] = {
		{0, 12, 0},
		{0, 5000, 0},
		{0, 900000, LOG_ERR},
		{1000000, 900, 0},
		{1000000, 5000, LOG_ERR},
		{1000000000, 5000, LOG_WARNING},
		{1000000000000, 5000, 0},
	};

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		struct diagnosis_engine *engine = diagnosis_engine_new(NULL);
		struct observation seen = {.kind = OBSERVED_LISTED, .origin = ORIGIN_DEVICE};
		struct diagnosis found = {0};

		seen.name.signal = SIGNAL_RX_WIRE_PACKETS;
		seen.value = cases[i].packets;
		diagnosis_observe(engine, &seen);
		seen.name.signal = SIGNAL_CRC_ERRORS;
		seen.value = cases[i].damaged;
		diagnosis_observe(engine, &seen);
		diagnosis_finish(engine);
		diagnosis_active(engine, &found, 1);
		assert_int_equal(found.level, cases[i].level);
		diagnosis_engine_free(engine);
	}
}

/* Reads a counter that starts from 0, and has risen by @rise a second later. */
static void
observe_rise(struct diagnosis_engine *engine, enum diagnosis_signal signal, int64_t rise)
{
	struct observation seen = {{signal}, OBSERVED_TOTAL, DIAGNOSIS_CLOCK_BOOT, ORIGIN_DEVICE};

	seen.time_ns = NS_PER_SEC;
	diagnosis_observe(engine, &seen);
	seen.time_ns = 2 * NS_PER_SEC;
	seen.value = rise;
	diagnosis_observe(engine, &seen);
}

static void
pause_frames_count_only_when_their_time_is_not_counted(void **state UTIL_UNUSED)
{
	for (int64_t paused_us = 0; paused_us <= 500; paused_us += 500) {
		struct diagnosis_engine *engine = diagnosis_engine_new(NULL);

		observe_rise(engine, SIGNAL_RX_PAUSE_TIME, paused_us);
		observe_rise(engine, SIGNAL_RX_PAUSE_FRAMES, 50000);
		diagnosis_advance(engine, 2 * NS_PER_SEC);
		assert_string_equal(active_causes(engine), paused_us == 0 ? "paused_by_peer" : "");
		diagnosis_engine_free(engine);
	}
}

static void
a_queue_that_fails_unreported_is_one_diagnosis(void **state UTIL_UNUSED)
{
	static const struct {
		enum diagnosis_signal signal;
		enum observation_kind kind;
		int64_t value;
		const char *cause, *summary;
	} then[] = {
		{SIGNAL_TX_PENDING, OBSERVED_GAUGE, 0, "queue_failed", "cannot be seen"},
		{SIGNAL_TX_PENDING, OBSERVED_GAUGE, 512, "tx_stuck", "counts a failed queue"},
		{SIGNAL_TX_QUEUE_FAILED, OBSERVED_EVENT, 1, "tx_stuck", "A Tx queue has failed"},
		{SIGNAL_BAD_WQE, OBSERVED_EVENT, 1, "bad_request", "malformed"},
	};

	for (size_t i = 0; i < UTIL_DIM(then); i++) {
		struct diagnosis_engine *engine = diagnosis_engine_new(NULL);
		struct observation seen = {{then[i].signal}, then[i].kind, DIAGNOSIS_CLOCK_BOOT};

		observe_rise(engine, SIGNAL_ERROR_QUEUES, 1);
		diagnosis_advance(engine, 4 * NS_PER_SEC);
		assert_string_equal(active_causes(engine), "");
		seen.time_ns = 5 * NS_PER_SEC;
		seen.value = then[i].value;
		diagnosis_observe(engine, &seen);
		for (unsigned int second = 5; second < 9; second++)
			diagnosis_advance(engine, second * NS_PER_SEC);
		assert_string_equal(past_causes(engine), then[i].cause);
		assert_holds(text_of(engine, DIAGNOSIS_SUMMARY), then[i].summary);
		assert_string_equal(text_of(engine, DIAGNOSIS_EFFECTS), "");
		diagnosis_engine_free(engine);
	}
}

static void
a_single_error_has_no_rate(void **state UTIL_UNUSED)
{
	struct diagnosis_engine *engine = diagnosis_engine_new(NULL);

	observe_rise(engine, SIGNAL_RNR_EXCEEDED, 1);
	diagnosis_advance(engine, 2 * NS_PER_SEC);
	assert_string_equal(text_of(engine, DIAGNOSIS_EVIDENCE), "rnr_retry_exceeded +1 in 1 s");
	diagnosis_engine_free(engine);
}

static void
listings_are_judged_by_ratios(void **state UTIL_UNUSED)
{
	static const char *const cases[][2] = {
		{"rx_packets_phy=9e10 rx_crc_errors_phy=212 rx_discards_phy=48000 "
		 "rx_out_of_buffer=9100 "
		 "rx_pause_ctrl_phy=80000 tx_packets_phy=9e10 rx_corrected_bits_phy=7e9 "
		 "link_down_events_phy=3 rx_steer_missed_packets=8e8 rx_global_pause_duration=9e8",
		 ""},
		{"rp_cnp_handled=9e6 np_cnp_sent=8e6 out_of_sequence=900 "
		 "req_remote_access_errors=2",
		 ""},
		{"rx_packets_phy=9e8 rx_crc_errors_phy=900000", "link_errors"},
		{"rx_out_of_buffer=35", "rx_ring_full"},
		{"out_of_sequence=91234", "congestion"},
		{"rx_phy_packets=1e9 rx_missed_errors=2e7 rx_phy_discard_packets=4e8",
		 "rx_port_buffer_full rx_ring_full"},
		{"RX-packets=1e6 RX-missed=9e5 RX-nombuf=4e7", "rx_no_mbuf"},
		{"link_down_events_phy=412", "link_flapping"},
		{"link_up=0 link_down_reason=1024 module_present=0", ""},
		{"link_up=0 link_down_reason=38", "link_negotiation"},
		{"link_up=1 link_down_reason=25", "link_negotiation"},
		{"link_up=0 link_down_reason=2 rx_packets_phy=5", "link_down"},
		{"ib_state=2 ib_phys_state=5", "link_down"},
		{"ib_state=1 ib_phys_state=2", ""},
		{"link_raw_ber=3e11 link_effective_ber=0", ""},
		{"link_raw_ber=3e14", "link_errors"},
		{"pcie_width=16 pcie_width_capable=16 pcie_speed=8000 pcie_speed_capable=16000",
		 "pcie_degraded"},
		{"module_rx_power_lane1=0", ""},
		{"module_rx_power_lane0=800000 module_rx_power_lane1=100", "module_signal"},
		{"module_rx_power_lane0=800000 module_rx_power_lane1=20000", ""},
		{"module_rx_power_lane1=0 module_rx_power_low_alarm=40000", "module_signal"},
	};

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		struct diagnosis_engine *engine = listing(cases[i][0]);

		assert_string_equal(past_causes(engine), cases[i][1]);
		if (cases[i][1][0] != '\0')
			assert_int_not_equal(first_diagnosis(engine).confidence,
					     CONFIDENCE_CERTAIN);
		diagnosis_engine_free(engine);
	}
}

static void
priorities_add_up_and_names_do_not(void **state UTIL_UNUSED)
{
	struct diagnosis_engine *engine =
		listing("rx_prio0_discards=60 rx_prio3_discards=40 rx_discards_phy=90 imissed=7 "
			"rx_missed_errors=7 rx_out_of_buffer=7");
	struct diagnosis_loss losses[STAGE_COUNT];

	diagnosis_losses(engine, losses);
	assert_int_equal(losses[STAGE_PORT_BUFFER].packets, 100);
	assert_int_equal(losses[STAGE_RING].packets, 7);
	diagnosis_engine_free(engine);
}

static void
pcie_is_judged_against_the_ports_rate(void **state UTIL_UNUSED)
{
	static const struct {
		unsigned int speed, expected_width, level;
	} cases[] = {{25000, 0, LOG_NOTICE}, {100000, 0, LOG_WARNING}, {25000, 16, LOG_ERR}};
	char text[160];

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		struct diagnosis_engine *engine;

		snprintf(text, sizeof(text),
			 "pcie_width=8 pcie_width_capable=16 pcie_speed=8000 link_speed=%u",
			 cases[i].speed);
		engine = listing(text);
		diagnosis_set_expected(engine, &(struct diagnosis_expected){
						       .pcie_width = cases[i].expected_width});
		diagnosis_finish(engine);
		assert_string_equal(past_causes(engine), "pcie_degraded");
		assert_int_equal(first_diagnosis(engine).level, cases[i].level);
		diagnosis_engine_free(engine);
	}
}

static void
an_unused_port_is_a_fault_only_if_expected(void **state UTIL_UNUSED)
{
	struct diagnosis_engine *engine = listing("link_up=0 link_admin_up=0");

	assert_string_equal(past_causes(engine), "");
	diagnosis_set_expected(engine, &(struct diagnosis_expected){.up = true});
	diagnosis_finish(engine);
	assert_string_equal(past_causes(engine), "link_down");
	diagnosis_engine_free(engine);
}

static void
what_was_not_read_is_unseen(void **state UTIL_UNUSED)
{
	struct diagnosis_engine *engine = listing("link_up=1");
	struct observation seen = {{SIGNAL_LINK_SPEED}, OBSERVED_UNREADABLE};

	assert_string_equal(diagnosis_unseen(engine, AREA_MODULE), "nothing was read");
	diagnosis_observe(engine, &seen);
	assert_null(diagnosis_unseen(engine, AREA_LINK));
	seen.text = "refused\033";
	diagnosis_observe(engine, &seen);
	assert_string_equal(diagnosis_unseen(engine, AREA_LINK), "refused\\x1b");
	seen.kind = OBSERVED_GAUGE;
	diagnosis_observe(engine, &seen);
	assert_null(diagnosis_unseen(engine, AREA_LINK));
	diagnosis_engine_free(engine);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_fault_is_one_diagnosis_in_5_s_and_ends),
		cmocka_unit_test(a_lasting_fault_stays_one_diagnosis),
		cmocka_unit_test(a_fault_that_keeps_returning_settles_into_one),
		cmocka_unit_test(a_reading_just_after_the_last_gives_no_wild_rate),
		cmocka_unit_test(a_warning_comes_before_the_link_fails),
		cmocka_unit_test(no_packet_is_counted_twice),
		cmocka_unit_test(a_sample_forgives_a_few_old_errors),
		cmocka_unit_test(pause_frames_count_only_when_their_time_is_not_counted),
		cmocka_unit_test(a_queue_that_fails_unreported_is_one_diagnosis),
		cmocka_unit_test(a_single_error_has_no_rate),
		cmocka_unit_test(listings_are_judged_by_ratios),
		cmocka_unit_test(priorities_add_up_and_names_do_not),
		cmocka_unit_test(pcie_is_judged_against_the_ports_rate),
		cmocka_unit_test(an_unused_port_is_a_fault_only_if_expected),
		cmocka_unit_test(what_was_not_read_is_unseen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
