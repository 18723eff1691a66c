/* SPDX-License-Identifier: BSD-3-Clause */

#include <syslog.h>

#include "collect.h"

static void
test_payloads(void **state UTIL_UNUSED)
{
	static const struct {
		uint8_t eqe[FAULT_RAW_SIZE];
		const char *name;
		int level;
		const char *fields;
	} cases[] = {
		{{[1] = 0x09, [3] = 1, [0x28] = 0x20}, "port_down", LOG_WARNING, " port=0x2 "},
		{{[1] = 0x09, [3] = 2}, "port_change", LOG_INFO, " event_subtype=0x2 "},
		{{[1] = 0x16, [0x21] = 3, [0x23] = 2},
		 "port_module",
		 LOG_NOTICE,
		 " module=0x3 module_status=unplugged raw="},
		{{[1] = 0x16, [0x23] = 3, [0x26] = 6},
		 "port_module",
		 LOG_ERR,
		 " module_error=too_hot "},
		{{[1] = 0x16, [0x23] = 3, [0x26] = 9},
		 "port_module",
		 LOG_ERR,
		 " module_error=unknown "},
		{{[1] = 0x17, [0x27] = 2, [0x2f] = 1},
		 "temperature",
		 LOG_WARNING,
		 " sensors_high=0x2 sensors_low=0x1 "},
		{{[1] = 0x22, [3] = 8, [0x23] = 2},
		 "sync_reset",
		 LOG_WARNING,
		 " reset_state=abort "},
		{{[1] = 0x22, [3] = 7}, "live_patch", LOG_NOTICE, " event_type=0x22 "},
		{{[1] = 0x0c, [0x27] = 5, [0x3b] = 9},
		 "page_fault",
		 LOG_INFO,
		 " qpn=0x9 wqe_counter=0x5 "},
		{{[1] = 0x0c, [3] = 1, [0x27] = 5, [0x37] = 9},
		 "page_fault",
		 LOG_INFO,
		 " mkey=0x5 address=0x9 "},
		{{[1] = 0x0c, [3] = 2, [0x33] = 5, [0x3b] = 9},
		 "page_fault",
		 LOG_INFO,
		 " mkey=0x5 address=0x9 "},
		{{[1] = 0x1c, [0x3b] = 9}, "dct_drained", LOG_INFO, " queue_type=dct qpn=0x9 "},
		{{[1] = 0xee, [0x20] = 0xab}, "unknown", LOG_NOTICE, "0000ab00"},
	};

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		struct collected out = collect();

		assert_string_equal(fault_event_name(cases[i].eqe), cases[i].name);
		assert_int_equal(fault_event_level(cases[i].eqe), cases[i].level);
		fault_event_fields(cases[i].eqe, &out.fields);
		assert_holds(out.text, cases[i].fields);
	}
}

static void
test_every_type_up_to_the_last_is_named(void **state UTIL_UNUSED)
{
	for (uint8_t type = 0; type <= 0x27; type++) {
		bool unassigned = type == 0x06 || type == 0x1e || type == 0x1f || type == 0x23;

		assert_int_equal(strcmp(fault_event_name((uint8_t[FAULT_RAW_SIZE]){[1] = type}),
					"unknown") == 0,
				 unassigned);
	}
}

static void
test_description(void **state UTIL_UNUSED)
{
	char line[256];

	fault_event_describe(
		(uint8_t[FAULT_RAW_SIZE]){[1] = 0x16, [0x21] = 12, [0x23] = 3, [0x26] = 6}, line,
		sizeof(line));
	assert_string_equal(line,
			    "port_module (type 0x16, subtype 0x00), module 0xc, module_status "
			    "error, module_error too_hot: the module is too hot");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_payloads),
		cmocka_unit_test(test_every_type_up_to_the_last_is_named),
		cmocka_unit_test(test_description),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
