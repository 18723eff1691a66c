/* SPDX-License-Identifier: BSD-3-Clause */

/* The parser of a module's memory, on the modules that the model does not have. */

#include <errno.h>

#include "collector.h"
#include "link_module.h"

static uint8_t low[0x12][256], high[256];
static struct module module;
static struct util_error error;

static int
read_span(struct module_memory *memory UTIL_UNUSED, struct module_span span, uint8_t *data,
	  struct util_error *problem UTIL_UNUSED)
{
	memcpy(data, (span.address == PRM_I2C_HIGH ? high : low[span.page]) + span.offset,
	       span.size);
	return 0;
}

static struct module_memory memory = {read_span};

static void
put_words(uint8_t *at, size_t count, const uint16_t *words)
{
	for (size_t i = 0; i < count; i++) {
		at[2 * i] = words[i] >> 8;
		at[2 * i + 1] = words[i] & 0xff;
	}
}

#define PUT(at, ...) \
	put_words(at, sizeof((uint16_t[]){__VA_ARGS__}) / sizeof(uint16_t), \
		  (uint16_t[]){__VA_ARGS__})

static int
erase(void **state UTIL_UNUSED)
{
	memset(low, 0, sizeof(low));
	memset(high, 0, sizeof(high));
	return 0;
}

static void
read_all(void)
{
	assert_int_equal(module_identify(&module, &memory, &error), 0);
	assert_int_equal(module_measure(&module, &memory, &error), 0);
}

static void
an_sfp_may_leave_calibration_to_the_reader(void **state UTIL_UNUSED)
{
	low[0][0] = 0x03;
	low[0][92] = 0x50;
	/* Received power is 2 * raw + 10; the other slopes are 1.5, 0.5 and 1. */
	PUT(high + 68, 0x4000, 0, 0x4120, 0, 0x180, 4, 0x80, 0, 0x100, (uint16_t)-2560);
	PUT(high + 32, 5000, 100, 4000, 200);
	PUT(high + 96, 5 * 256, 0, 1000, 8000, 3000);
	read_all();
	assert_int_equal(module.monitors[MODULE_TEMPERATURE].values[0], -5000);
	assert_int_equal(module.monitors[MODULE_BIAS].values[0], 3008);
	assert_int_equal(module.monitors[MODULE_TX_POWER].values[0], 400000);
	assert_int_equal(module.monitors[MODULE_RX_POWER].values[0], 601000);
	assert_int_equal(module.monitors[MODULE_RX_POWER].limits[MODULE_LOW_WARNING], 41000);

	PUT(high + 68, 0x7fc0); /* not a number */
	read_all();
	assert_int_equal(module.monitors[MODULE_RX_POWER].values[0], 0);
	assert_false(module.monitors[MODULE_RX_POWER].has_limits);
}

static void
limits_that_were_never_filled_in_are_left_out(void **state UTIL_UNUSED)
{
	low[0][0] = 0x11;
	PUT(low[3] + 128, 75 * 256, (uint16_t)(-5 * 256), 70 * 256, 0);
	PUT(low[3] + 184, 0xffff, 0xffff, 0xffff, 0xffff);
	read_all();
	assert_true(module.monitors[MODULE_TEMPERATURE].has_limits);
	assert_int_equal(module.monitors[MODULE_TEMPERATURE].limits[MODULE_LOW_ALARM], -5000);
	assert_false(module.monitors[MODULE_BIAS].has_limits);
	assert_false(module.monitors[MODULE_RX_POWER].has_limits);

	low[0][2] = 0x04; /* it has no page 3 */
	read_all();
	assert_false(module.monitors[MODULE_TEMPERATURE].has_limits);
}

static void
cmis_says_what_it_measures_and_when(void **state UTIL_UNUSED)
{
	low[0][0] = 0x19;
	low[0][3] = 1 << 1; /* in low power */
	low[0][210] = 0xf0;
	low[1][160] = 0x10 | 0x05; /* bias times four, and no Tx power */
	PUT(low[0x11] + 170, 0, 0, 0, 1000);
	read_all();
	assert_false(module.ready);
	assert_int_equal(module.monitors[MODULE_RX_POWER].lanes, 0);

	low[0][3] = 3 << 1;
	read_all();
	assert_string_equal(module.type, "OSFP optical (CMIS)");
	assert_int_equal(module.monitors[MODULE_RX_POWER].lanes, 0x0f);
	assert_int_equal(module.monitors[MODULE_TX_POWER].lanes, 0);
	assert_int_equal(module.monitors[MODULE_BIAS].values[3], 8000);
}

static void
active_copper_has_no_light(void **state UTIL_UNUSED)
{
	low[0][0] = 0x0d;
	low[0][147] = 0xd0;
	memcpy(low[0] + 148, "A\033[2J\0z        ", MODULE_FIELD_BYTES);
	read_all();
	assert_string_equal(module.type, "QSFP+ active copper (SFF-8636)");
	assert_string_equal(module.vendor, "A\\x1b[2J\\x00z");
	assert_int_equal(module.monitors[MODULE_TEMPERATURE].lanes, 1);
	assert_int_equal(module.monitors[MODULE_RX_POWER].lanes, 0);
}

static void
an_unknown_kind_is_named(void **state UTIL_UNUSED)
{
	low[0][0] = 0xff;
	assert_int_equal(module_identify(&module, &memory, &error), -EPROTO);
	assert_non_null(strstr(error.text, "0xff"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(an_sfp_may_leave_calibration_to_the_reader, erase),
		cmocka_unit_test_setup(limits_that_were_never_filled_in_are_left_out, erase),
		cmocka_unit_test_setup(cmis_says_what_it_measures_and_when, erase),
		cmocka_unit_test_setup(active_copper_has_no_light, erase),
		cmocka_unit_test_setup(an_unknown_kind_is_named, erase),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
