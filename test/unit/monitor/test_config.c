/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include "support.h"

static void
values_are_read_as_people_write_them(void **state UTIL_UNUSED)
{
	static const struct {
		const char *key, *value;
		size_t offset;
		uint32_t expected;
	} cases[] = {
#define CASE(key, value, expected) {#key, value, offsetof(struct monitor_config, key), expected}
		CASE(trace_size, "4096", 4096),
		CASE(trace_size, "64k", 65536),
		CASE(trace_size, "256M", 1u << 28),
		CASE(trace_size, "0x2000", 8192),
		CASE(trace_mask, "0XFFFFFFFF", UINT32_MAX),
		CASE(trace_mask, "010", 10),
		CASE(trace, "OWN", MONITOR_TRACE_OWN),
		CASE(trace_level, "warning", PRM_TRACE_WARNING),
		CASE(port, "data", MONITOR_PORT_DATA),
		CASE(qp_scan, "0", 0),
		CASE(qp_scan, "100", 100),
	};

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		struct monitor_config config;
		struct util_error error;

		monitor_config_init(&config);
		assert_int_equal(monitor_config_set(&config, cases[i].key, cases[i].value, &error),
				 0);
		assert_int_equal(*(uint32_t *)((char *)&config + cases[i].offset),
				 cases[i].expected);
	}
}

static void
a_refusal_names_the_argument(void **state UTIL_UNUSED)
{
	static char long_name[RECORD_NAME_SIZE + 1];
	const char *const cases[][2] = {
		{"trace_size", "0"},
		{"trace_size", "K"},
		{"trace_size", "2K"},
		{"trace_size", "512M"},
		{"trace_size", "4194304K"},
		{"trace_size", "1G"},
		{"trace_mask", "0x"},
		{"trace_mask", "-1"},
		{"trace_mask", "0x100000000"},
		{"trace_level", "0"},
		{"rdma_port", "0"},
		{"interval_ms", "0"},
		{"interval_ms", "1e3"},
		{"interval_ms", "100ms"},
		{"qp_scan", "99"},
		{"auto_dump", "86401"},
		{"journal", ""},
		{"dev", long_name},
	};

	memset(long_name, 'x', RECORD_NAME_SIZE);
	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		struct monitor_config config;
		struct util_error error;

		monitor_config_init(&config);
		assert_int_equal(monitor_config_set(&config, cases[i][0], cases[i][1], &error),
				 -EINVAL);
		assert_memory_equal(error.text, cases[i][0], strlen(cases[i][0]));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_are_read_as_people_write_them),
		cmocka_unit_test(a_refusal_names_the_argument),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
