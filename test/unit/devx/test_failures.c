/* SPDX-License-Identifier: BSD-3-Clause */

/* Each command fails in turn, and the device goes away. */

#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>

#include "support.h"

struct everything {
	struct devx_object counters;
	struct devx_memory buffer;
	struct devx_cq cq;
	struct devx_qp qp;
	struct devx_dct dct;
	struct devx_eq eq;
};

static int
build(struct everything *all)
{
	static const uint8_t events[] = {PRM_EVENT_PORT_CHANGE};
	int ret = devx_q_counters_alloc(devx, &all->counters, &error);

	if (ret == 0)
		ret = devx_memory_alloc(devx, &all->buffer, PRM_PAGE_BYTES, &error);
	if (ret == 0)
		ret = devx_memory_add_key(devx, &all->buffer, &error);
	if (ret == 0)
		ret = devx_cq_create(devx, &all->cq, 4, &error);
	if (ret == 0)
		ret = devx_qp_create(devx, &all->qp, &all->cq, all->counters.number, &error);
	if (ret == 0)
		ret = devx_dct_create(devx, &all->dct, &all->cq, 1, all->counters.number, &error);
	if (ret == 0 && devx_access(devx) == DEVX_VFIO)
		ret = devx_eq_create(devx, &all->eq, events, UTIL_DIM(events), &error);
	return ret;
}

/* Returns how many steps failed. */
static int
dismantle(struct everything *all)
{
	int failed = devx_eq_destroy(devx, &all->eq, &error) != 0;

	failed += devx_dct_destroy(devx, &all->dct, &error) != 0;
	failed += devx_qp_destroy(devx, &all->qp, &error) != 0;
	failed += devx_cq_destroy(devx, &all->cq, &error) != 0;
	failed += devx_memory_release(devx, &all->buffer, &error) != 0;
	return failed + (devx_object_destroy(devx, &all->counters, &error) != 0);
}

static void
fail_command(unsigned int nth)
{
	char line[32];

	snprintf(line, sizeof(line), "fail %u", nth);
	stand_do(line);
}

static void
each_step_of_building_fails(void **access)
{
	unsigned int nth = 0;

	do {
		struct everything all = {0};
		int ret;

		stand_renew(*access);
		fail_command(++nth);
		devx = NULL;
		ret = stand_open(&devx);
		if (ret == 0)
			ret = build(&all);
		stand_do("resume");
		/* Only the check of a new EQ for early events may fail unremarked. */
		if (stand_tally("commands_failed") != 0 && all.eq.ring == NULL) {
			assert_true(ret < 0);
			assert_non_null(strstr(error.text, "firmware refused "));
			assert_non_null(strchr(error.text, '_'));
		}
		if (devx != NULL) {
			assert_int_equal(dismantle(&all), 0);
			/* Before the close sweeps up: at most the context, its PD and its UAR. */
			assert_int_equal(count_objects() + stand_tally("eqs"), 0);
			assert_in_range(stand_tally("objects"), 0, 3);
		}
		devx_close(devx);
		assert_int_equal(stand_tally("objects"), 0);
	} while (stand_tally("commands_failed") != 0);
	assert_true(nth > 15);
}

static bool
is_mapped(void *address)
{
	return msync(address, 1, MS_ASYNC) == 0;
}

static void
memory_outlives_each_refused_destroy(void **access)
{
	unsigned int nth = 0;
	int failed;

	do {
		struct everything all = {0}, was;

		stand_renew(*access);
		assert_ok(stand_open(&devx));
		assert_ok(build(&all));
		was = all;
		fail_command(++nth);
		failed = dismantle(&all);
		stand_do("resume");
		assert_int_equal(failed != 0, stand_tally("commands_failed"));
		assert_int_equal(is_mapped(was.buffer.address) + is_mapped(was.cq.ring) +
					 is_mapped(was.qp.memory.address) +
					 is_mapped(was.dct.memory.address),
				 stand_tally("umems"));
		devx_close(devx);
		assert_int_equal(stand_tally("objects"), 0);
	} while (failed != 0);
	assert_true(nth > 10);
}

static void
the_device_goes_and_returns(void **access)
{
	struct everything all = {0}, fresh = {0};
	char version[DEVX_VERSION_SIZE];
	struct devx_counters counters;
	struct devx *old;
	void *buffer;

	stand_renew(*access);
	assert_ok(stand_open(&devx));
	assert_ok(build(&all));
	buffer = all.buffer.address;
	stand_do("device remove");
	assert_true(devx_gone(devx));
	assert_result(devx_vnic_query(devx, &counters, &error), -ENODEV,
		      "QUERY_VNIC_ENV failed: the device has gone");
	assert_result(devx_firmware_version(devx, version, &error), -ENODEV, "version");
	assert_result(stand_open(&old), -ENODEV, "gone");

	stand_do("device return");
	old = devx;
	assert_ok(stand_open(&devx));
	assert_ok(build(&fresh));
	assert_int_equal(dismantle(&fresh), 0);
	devx_close(devx);
	devx = old;
	assert_true(devx_gone(devx));
	assert_int_equal(dismantle(&all), 0);
	assert_false(is_mapped(buffer));
	devx_close(devx);
	assert_int_equal(stand_tally("objects"), 0);
}

static void
a_channel_tells_overflow_from_removal(void **state UTIL_UNUSED)
{
	struct devx_channel channel;
	struct devx_event event;

	stand_renew("");
	assert_ok(stand_open(&devx));
	assert_ok(devx_channel_open(devx, &channel, &error));
	assert_ok(devx_channel_subscribe(&channel, NULL, PRM_EVENT_PORT_CHANGE, 7, &error));
	assert_int_equal(devx_channel_read(&channel, &event), 0);
	stand_do("event port_change 1");
	stand_do("events overflow");
	stand_do("device reset");
	stand_do("event port_change 4");
	assert_int_equal(devx_channel_read(&channel, &event), -EOVERFLOW);
	assert_int_equal(devx_channel_read(&channel, &event), 1);
	assert_int_equal(devx_channel_read(&channel, &event), -ENODEV);
	assert_int_equal(poll(&(struct pollfd){.fd = channel.fd, .events = POLLIN}, 1, 0), 1);
	devx_channel_close(&channel);
	devx_close(devx);
}

#define BOTH_WAYS(name) \
	cmocka_unit_test_prestate(name, (void *)"set access kernel"), \
		cmocka_unit_test_prestate(name, (void *)"set access vfio")

int
main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(each_step_of_building_fails),
		BOTH_WAYS(memory_outlives_each_refused_destroy),
		BOTH_WAYS(the_device_goes_and_returns),
		cmocka_unit_test(a_channel_tells_overflow_from_removal),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	stand_renew(NULL);
	return failed != 0;
}
