/* SPDX-License-Identifier: BSD-3-Clause */

#include "collect.h"

#define SYNDROME FAULT_HEALTH_HAS_SYNDROME
#define BUFFER FAULT_HEALTH_HAS_BUFFER
#define REPORTERS (FAULT_HEALTH_HAS_FW_REPORTER | FAULT_HEALTH_HAS_FATAL_REPORTER)

static void
test_verdicts(void **state UTIL_UNUSED)
{
	static const struct {
		struct fault_health health;
		const char *verdict;
	} cases[] = {
		{{.present = 0, .buffer[0x3d] = 1}, "unknown"},
		{{.present = BUFFER}, "ok"},
		{{.present = REPORTERS, .fw_errors = 1}, "ok"},
		{{.present = SYNDROME, .buffer[0x3d] = 0x10}, "syndrome"},
		{{.present = SYNDROME, .buffer[0x3d] = 0xff}, "all_ones"},
		{{.present = BUFFER, .buffer = {[0x30] = 0xff, 0xff, 0xff, 0xff}}, "all_ones"},
		{{.present = FAULT_HEALTH_HAS_STALL, .stalled = 1}, "stalled"},
		{{.present = FAULT_HEALTH_HAS_INTERFACE, .interface_state = 7}, "disabled"},
		{{.present = FAULT_HEALTH_HAS_INTERFACE, .interface_state = 2}, "ok"},
		{{.present = REPORTERS | SYNDROME, .fatal_in_error = 1}, "fatal"},
		{{.present = REPORTERS, .fw_in_error = 1}, "reported"},
		{{.present = REPORTERS | SYNDROME | FAULT_HEALTH_HAS_STALL, .fw_in_error = 1},
		 "ok"},
	};

	for (size_t i = 0; i < UTIL_DIM(cases); i++)
		assert_string_equal(fault_verdict_name(fault_health_judge(&cases[i].health)),
				    cases[i].verdict);
}

static struct collected
fields_of(struct fault_health *health)
{
	struct collected out = collect();

	health->verdict = fault_health_judge(health);
	fault_health_fields(health, &out.fields);
	return out;
}

static void
test_both_layouts(void **state UTIL_UNUSED)
{
	struct fault_health health = {
		.present = BUFFER,
		.buffer = {[0x03] = 0x11,
			   [0x17] = 0x66,
			   [0x30] = 22,
			   39,
			   0x03,
			   0xea,
			   [0x36] = 0x02,
			   0x12,
			   [0x38] = 0x8a,
			   [0x3c] = 4,
			   0x01,
			   0x12,
			   0x34},
	};
	char line[256];

	assert_holds(fields_of(&health).text,
		     " synd=0x1 synd_name=fw_internal_error ext_synd=0x1234 severity=0x2 rfr=0x1 "
		     "fw_ver=22.39.1002 hw_id=0x212 chip=ConnectX-6 Dx irisc_index=0x4 "
		     "assert_var0=0x11 ");
	assert_holds(fields_of(&health).text, " assert_var5=0x66 ");
	fault_health_describe(&health, line, sizeof(line));
	assert_holds(
		line,
		"synd 0x01, ext_synd 0x1234, severity 2, firmware 22.39.1002, reset requested");

	health.buffer[0x38] = 0;
	health.present |= FAULT_HEALTH_NO_FW_VERSION;
	assert_lacks(fields_of(&health).text, " severity=");
	assert_lacks(fields_of(&health).text, " fw_ver=");
}

static void
test_an_old_chips_version_and_a_cold_reset(void **state UTIL_UNUSED)
{
	struct fault_health health = {
		.present = BUFFER,
		.buffer = {[0x30] = 0xe0, 0x1a, 0x00, 0xe2, [0x38] = 0x40, [0x3d] = 1},
	};
	char line[256];

	assert_holds(fields_of(&health).text, " rfr=0x0 crr=0x1 fw_ver=14.26.226 ");
	fault_health_describe(&health, line, sizeof(line));
	assert_holds(line, "only a cold reset");
}

static void
test_all_ones_gives_no_details(void **state UTIL_UNUSED)
{
	struct fault_health health = {.present = BUFFER};

	memset(health.buffer, 0xff, sizeof(health.buffer));
	assert_holds(fields_of(&health).text, " verdict=all_ones ");
	assert_lacks(fields_of(&health).text, " rfr=");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_verdicts),
		cmocka_unit_test(test_both_layouts),
		cmocka_unit_test(test_an_old_chips_version_and_a_cold_reset),
		cmocka_unit_test(test_all_ones_gives_no_details),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
