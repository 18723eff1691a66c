/* SPDX-License-Identifier: BSD-3-Clause */

/* The readers on the model's registers: values, cost, refusals and resets. */

#include <stdio.h>

#include "collector.h"
#include "diagnosis.h"
#include "model.h"
#include "module.h"

#define BUDGET 11 /* commands a second */
#define WITHIN 4 /* seconds, which leaves one for the diagnosis */

static const struct host_device in_process;
static struct devx_module *module;
static struct devx *devx;
static struct util_error error;

static void
act(const char *line)
{
	if (module->ops->run(module, line, &error) < 0)
		fail_msg("%s: %s", line, error.text);
}

static uint64_t
tally(const char *name)
{
	return model_tally(model_of(module), name);
}

static void
arrive(bool was_reset)
{
	devx_close(devx);
	assert_int_equal(devx_module_open(module, &devx, &error), 0);
	collector_start(&in_process, was_reset);
	collector_run(devx, 1);
}

static void
after(const char *line)
{
	act(line);
	collector_run(devx, WITHIN);
}

static int
set_up(void **state UTIL_UNUSED)
{
	collector_create();
	if (devx_module_create("/dev/null", NULL, NULL, &module, &error) < 0)
		fail_msg("%s", error.text);
	return 0;
}

static int
tear_down(void **state UTIL_UNUSED)
{
	uint64_t forbidden = tally("latched_flag_reads") + tally("absent_module_reads") +
			     tally("register_writes") + tally("counter_clears");

	devx_close(devx);
	devx = NULL;
	devx_module_destroy(module);
	collector_destroy();
	return forbidden != 0;
}

static void
a_healthy_port_is_seen_whole(void **state UTIL_UNUSED)
{
	static const char *const subjects[] = {"link",	     "port",	    "module",
					       "slot_power", "pcie_stalls", "card_temperature"};

	act("counter set rx_crc_errors_phy 0x100000005");
	arrive(false);
	assert_int_equal(reading("link_up"), 1);
	assert_int_equal(reading("link_speed"), 100000);
	assert_int_equal(reading("link_autoneg"), 1);
	assert_int_equal(reading("rx_crc_errors_phy"), 0x100000005);
	assert_int_equal(reading("rx_global_pause_duration"), 0);
	assert_int_equal(reading("rx_prio0_pause_duration"), ABSENT);
	assert_int_equal(reading("card_temperature"), 55000);
	assert_int_equal(reading("card_temperature_limit"), 105000);
	assert_int_equal(reading("pcie_speed"), 16000);
	assert_int_equal(reading("pcie_width_capable"), 16);
	for (size_t i = 0; i < UTIL_DIM(subjects); i++)
		assert_string_equal(unseen(subjects[i]), "");
}

static void
the_costliest_healthy_port_keeps_to_the_budget(void **state UTIL_UNUSED)
{
	char line[64];
	uint64_t before;

	for (unsigned int priority = 0; priority < PRM_PRIORITIES; priority++) {
		snprintf(line, sizeof(line), "pause received 1 priority=%u", priority);
		act(line);
	}
	act("module plug cmis");
	arrive(false);
	assert_int_not_equal(reading("tx_prio7_pause_duration"), ABSENT);
	before = tally("commands");
	collector_run(devx, 600);
	assert_in_range(tally("commands") - before, 600, 600 * BUDGET);
}

static void
the_reason_comes_with_the_link_going_down(void **state UTIL_UNUSED)
{
	arrive(false);
	act("link down fec_mismatch");
	collector_run(devx, 1);
	assert_int_equal(reading("link_up"), 0);
	assert_int_equal(reading("link_admin_up"), 1);
	assert_int_equal(reading("link_down_reason"), 38);
	assert_string_equal(fact("link_reason"), diagnosis_link_reason(38));
	assert_int_equal(reading("link_speed"), ABSENT);
	act("link speed 25");
	act("link fec firecode");
	after("link up");
	assert_int_equal(reading("link_down_reason"), 0);
	assert_string_equal(fact("link_reason"), "");
	assert_int_equal(reading("link_speed"), 25000);
	assert_int_equal(reading("link_speed_capable"), 100000);
	assert_string_equal(fact("fec"), "Firecode");
}

static void
each_kind_of_module_is_read_and_an_absent_one_is_not(void **state UTIL_UNUSED)
{
	static const char *const kinds[][3] = {
		{"module plug sfp", "SFP (SFF-8472)", "module_rx_power_lane0"},
		{"module plug qsfp", "QSFP28 optical (SFF-8636)", "module_rx_power_lane3"},
		{"module plug cmis", "QSFP-DD optical (CMIS)", "module_rx_power_lane7"},
	};

	arrive(false);
	for (size_t i = 0; i < UTIL_DIM(kinds); i++) {
		after("module pull");
		assert_int_equal(reading("module_present"), 0);
		assert_int_equal(reading("module_temperature"), ABSENT);
		assert_string_equal(fact("module_part"), "");
		after(kinds[i][0]);
		act("module temperature 72");
		after("module light 123");
		assert_string_equal(fact("module_type"), kinds[i][1]);
		assert_int_equal(reading(kinds[i][2]), 123000);
		assert_int_equal(reading("module_rx_power_low_alarm"), 50000);
		assert_int_equal(reading("module_rx_power_low_warning"), 100000);
		assert_int_equal(reading("module_temperature"), 72000);
		assert_int_equal(reading("module_temperature_high_alarm"), 75000);
	}
	after("module light 0 lane=5");
	assert_int_equal(reading("module_rx_power_lane5"), ABSENT);
	after("link down no_signal");
	assert_int_equal(reading("module_rx_power_lane5"), 0);
	act("link up");
	after("module pull");
	after("module plug copper");
	assert_int_equal(reading("module_present"), 1);
	assert_int_equal(reading("module_temperature"), ABSENT);
}

static void
a_refused_register_loses_only_itself(void **state UTIL_UNUSED)
{
	static const struct {
		const char *name, *subject, *reading;
	} registers[] = {
		{"ptys", "link", "link_speed"},
		{"pplm", "link", "link_fec"},
		{"ppcnt", "port", "rx_discards_phy"},
		{"pfcc", "port", "rx_global_pause_duration"},
		{"mcia", "module", "module_temperature"},
		{"mtmp", "card_temperature", "card_temperature"},
		{"mpcnt", "pcie_stalls", "outbound_pci_stalled_wr"},
		{"mpein", "slot_power", "pcie_width"},
	};

	for (size_t i = 0; i < UTIL_DIM(registers); i++) {
		char line[64];

		snprintf(line, sizeof(line), "set register_%s refused", registers[i].name);
		act(line);
		collector_destroy();
		collector_create();
		arrive(false);
		assert_string_not_equal(unseen(registers[i].subject), "");
		for (size_t other = 0; other < UTIL_DIM(registers); other++) {
			bool lost = other == i || (i == 2 && other == 3);

			assert_int_equal(reading(registers[other].reading) == ABSENT, lost);
		}
		snprintf(line, sizeof(line), "set register_%s open", registers[i].name);
		act(line);
	}
}

static void
a_refusal_is_seldom_tried_again(void **state UTIL_UNUSED)
{
	act("set register_mtmp refused");
	arrive(false);
	collector_run(devx, 3600);
	assert_in_range(tally("commands_refused"), 2, 6);
}

static void
what_has_worked_is_read_again_within_a_minute(void **state UTIL_UNUSED)
{
	arrive(false);
	act("fail count=forever");
	collector_run(devx, 3600);
	assert_non_null(strstr(unseen("link"), "its state"));
	assert_in_range(tally("commands_failed"), 1, 3600 / 2);
	act("resume");
	act("counter set rx_discards_phy 7");
	collector_run(devx, 60 + WITHIN);
	assert_int_equal(reading("rx_discards_phy"), 7);
	assert_string_equal(unseen("link"), "");
	assert_string_equal(unseen("module"), "");
}

/* The model's counters run on the real clock, so it waits until they have an age. */
static void
a_reset_is_told_from_an_unbind(void **state UTIL_UNUSED)
{
	uint64_t begun = util_clock_ns(CLOCK_MONOTONIC);

	while (util_clock_ns(CLOCK_MONOTONIC) < begun + 300 * NS_PER_MS)
		nanosleep(&(struct timespec){.tv_nsec = 10 * NS_PER_MS}, NULL);
	arrive(false);
	arrive(true);
	assert_false(restarted("rx_crc_errors_phy"));
	act("device reset");
	arrive(false);
	assert_true(restarted("rx_crc_errors_phy"));
	collector_run(devx, 1);
	assert_false(restarted("rx_crc_errors_phy"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_healthy_port_is_seen_whole),
		TEST(the_costliest_healthy_port_keeps_to_the_budget),
		TEST(the_reason_comes_with_the_link_going_down),
		TEST(each_kind_of_module_is_read_and_an_absent_one_is_not),
		TEST(a_refused_register_loses_only_itself),
		TEST(a_refusal_is_seldom_tried_again),
		TEST(what_has_worked_is_read_again_within_a_minute),
		TEST(a_reset_is_told_from_an_unbind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
