/* SPDX-License-Identifier: BSD-3-Clause */

/* Devices that lack things. */

#include "support.h"

static void
open_with(const char *scenario)
{
	stand_renew(scenario);
	assert_ok(stand_open(&devx));
}

static int
close_device(void **state UTIL_UNUSED)
{
	devx_close(devx);
	devx = NULL;
	stand_renew(NULL);
	return 0;
}

static void
no_devx(void **state UTIL_UNUSED)
{
	stand_renew("set devx off");
	assert_result(stand_open(&devx), -EOPNOTSUPP, "DevX context");
}

static void
what_is_not_offered_is_not_sent(void **state UTIL_UNUSED)
{
	struct devx_counters counters;
	struct devx_tracer_caps caps;
	struct devx_cq cq = {0};
	struct devx_dct dct;

	open_with("set access_register_user off\nset dct off\nset core_dump off\n"
		  "set vnic_counters off\nset congestion_counters off\n");
	assert_result(devx_tracer_query(devx, &caps, &error), -EOPNOTSUPP, "access_register_user");
	assert_result(devx_dct_create(devx, &dct, &cq, 1, 0, &error), -EOPNOTSUPP, "DCTs");
	assert_result(devx_core_dump(devx, &error), -EOPNOTSUPP, "core_dump_general");
	assert_result(devx_vnic_query(devx, &counters, &error), -EOPNOTSUPP, "QUERY_VNIC_ENV");
	assert_result(devx_congestion_query(devx, &counters, &error), -EOPNOTSUPP, "QUERY_CONG");
	assert_result(devx_cq_create(devx, &cq, 64, &error), -EINVAL, "not 2^64");
	assert_int_equal(stand_tally("commands_refused"), 0);
}

static void
registers_missing_from_mcam(void **state UTIL_UNUSED)
{
	struct devx_tracer_filter filter;

	open_with("set tracer off\nset mtim off");
	assert_result(devx_register_listed(devx, PRM_REG_MTRC_CAP, &error), -EOPNOTSUPP,
		      "MTRC_CAP");
	assert_result(devx_tracer_get_filter(devx, &filter, &error), -EOPNOTSUPP, "MTIM");
}

static void
an_old_device_has_fewer_events(void **state UTIL_UNUSED)
{
	open_with("set event_cap off");
	assert_true(devx_event_offered(devx, PRM_EVENT_PORT_CHANGE, false));
	assert_true(devx_event_offered(devx, PRM_EVENT_DCT_KEY_VIOLATION, true));
	assert_false(devx_event_offered(devx, PRM_EVENT_TRACER, false));
	assert_false(devx_event_offered(devx, PRM_EVENT_TYPES + PRM_EVENT_PORT_CHANGE, false));
}

static void
an_old_device_has_fewer_counters(void **state UTIL_UNUSED)
{
	struct devx_counters counters;
	struct devx_object set;

	open_with("set extended_q_counters off");
	assert_ok(devx_q_counters_alloc(devx, &set, &error));
	assert_ok(devx_q_counters_query(devx, &set, &counters, &error));
	assert_int_equal(__builtin_popcountll(counters.present), 5);
	assert_int_equal(stand_tally("commands_refused"), 0);
}

static void
an_eq_leaves_libmlx5_its_events(void **state UTIL_UNUSED)
{
	struct devx_eq eq;

	open_with("set access vfio");
	assert_result(devx_eq_create(devx, &eq, &(uint8_t){PRM_EVENT_PAGE_REQUEST}, 1, &error),
		      -EINVAL, "libmlx5's");
}

#define TEST(name) cmocka_unit_test_teardown(name, close_device)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(no_devx),
		TEST(what_is_not_offered_is_not_sent),
		TEST(registers_missing_from_mcam),
		TEST(an_old_device_has_fewer_events),
		TEST(an_old_device_has_fewer_counters),
		TEST(an_eq_leaves_libmlx5_its_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
