/* SPDX-License-Identifier: BSD-3-Clause */

/* What the guest's ethtool cannot check of the model's link: exact rates, resets and refusals. */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "model.h"
#include "module.h"

#define CRC_ERRORS_64 0x18
#define HOUR_MS 3600000

static struct util_error error;
static struct devx_module *card;
static uint8_t data[PRM_PPCNT_BYTES];

static int
set_up(void **state UTIL_UNUSED)
{
	return devx_module_create("/dev/null", NULL, NULL, &card, &error);
}

static int
tear_down(void **state UTIL_UNUSED)
{
	devx_module_destroy(card);
	return 0;
}

static void
run(const char *line)
{
	if (card->ops->run(card, line, &error) < 0)
		fail_msg("%s: %s", line, error.text);
}

static uint64_t
tally(const char *name)
{
	return model_tally(model_of(card), name);
}

/* Reads a register into @data, as the driver, with these first words. Returns the status. */
static unsigned int
read_register(enum prm_register id, uint32_t first, uint32_t second, uint32_t third)
{
	uint8_t in[PRM_REG_DATA_AT + sizeof(data)] = {0}, out[sizeof(in)];
	const uint32_t words[] = {htobe32(first), htobe32(second), htobe32(third)};

	prm_set(in, PRM_CMD_OPCODE, PRM_OP_ACCESS_REG);
	prm_set(in, PRM_CMD_OP_MOD, PRM_REG_OP_MOD_READ);
	prm_set(in, PRM_REG_ID, id);
	memcpy(in + PRM_REG_DATA_AT, words, sizeof(words));
	assert_int_equal(model_command(model_of(card), in, sizeof(in), out, sizeof(out)), 0);
	memcpy(data, out + PRM_REG_DATA_AT, sizeof(data));
	return prm_get(out, PRM_CMD_STATUS);
}

static uint64_t
port_counter(unsigned int group, size_t offset)
{
	assert_int_equal(read_register(PRM_REG_PPCNT, group, 0, 0), PRM_STATUS_OK);
	return prm_get64(data, offset);
}

static unsigned int
read_module(unsigned int offset, unsigned int size)
{
	assert_int_equal(read_register(PRM_REG_MCIA, 0,
				       prm_place(PRM_MCIA_I2C_ADDRESS, PRM_I2C_LOW) | offset, size),
			 PRM_STATUS_OK);
	return prm_get(data, PRM_MCIA_STATUS);
}

static void
a_rate_is_kept_however_often_it_is_read(void **state UTIL_UNUSED)
{
	uint64_t began = util_clock_ns(CLOCK_MONOTONIC), total;

	run("link errors 1000");
	while (port_counter(PRM_PPCNT_IEEE_802_3, CRC_ERRORS_64) < 20)
		assert_true(util_clock_ns(CLOCK_MONOTONIC) - began < 60 * NS_PER_SEC);
	run("link down");
	total = port_counter(PRM_PPCNT_IEEE_802_3, CRC_ERRORS_64);
	assert_true(total <= (util_clock_ns(CLOCK_MONOTONIC) - began) / NS_PER_MS + 1);
	usleep(3000);
	assert_int_equal(port_counter(PRM_PPCNT_IEEE_802_3, CRC_ERRORS_64), total);
}

static void
a_reset_restarts_the_counters_but_mends_no_cable(void **state UTIL_UNUSED)
{
	run("counter set rx_crc_errors_phy 100");
	run("link down fec_mismatch");
	assert_true(port_counter(PRM_PPCNT_PHY, PRM_PPCNT_MS_SINCE_CLEAR_64) >= HOUR_MS);
	run("device reset");
	assert_true(port_counter(PRM_PPCNT_PHY, PRM_PPCNT_MS_SINCE_CLEAR_64) < HOUR_MS);
	assert_int_equal(port_counter(PRM_PPCNT_IEEE_802_3, CRC_ERRORS_64), 0);
	assert_int_equal(read_register(PRM_REG_PDDR, 0, PRM_PDDR_PAGE_TROUBLESHOOTING, 0), 0);
	assert_int_equal(prm_get(data, PRM_PDDR_OPCODE), 38);
}

static void
a_flap_ends_with_the_link_up(void **state UTIL_UNUSED)
{
	run("link flap 3 down=1ms up=1ms");
	while (model_poll(model_of(card)) != UINT64_MAX)
		usleep(500);
	assert_true(tally("link_downs") == 3 && tally("link_up") == 1 && tally("events") == 6);
}

static void
only_a_read_of_its_flags_clears_them(void **state UTIL_UNUSED)
{
	run("module light 20 lane=1");
	run("module light 800");
	assert_int_equal(read_module(22, 48), PRM_MCIA_GOOD);
	assert_int_equal(tally("latched_flag_reads"), 0);
	read_module(9, 1);
	assert_int_equal(data[PRM_MCIA_DATA_AT], 0x05);
	read_module(9, 1);
	assert_int_equal(data[PRM_MCIA_DATA_AT], 0);
	assert_int_equal(tally("latched_flag_reads"), 2);
	assert_int_equal(read_module(250, 48), PRM_MCIA_I2C_ERROR);
	run("module pull");
	assert_int_equal(read_module(0, 1), PRM_MCIA_NOT_CONNECTED);
	assert_int_equal(tally("absent_module_reads"), 1);
	assert_int_equal(card->ops->run(card, "module light 20", &error), -ENOENT);
}

static void
an_absent_register_is_neither_listed_nor_answered(void **state UTIL_UNUSED)
{
	read_register(PRM_REG_PCAM, 0, 0, 0);
	assert_true(prm_get(data, prm_cam_field(PRM_REG_PPLM)));
	run("set register_pplm absent");
	read_register(PRM_REG_PCAM, 0, 0, 0);
	assert_false(prm_get(data, prm_cam_field(PRM_REG_PPLM)));
	assert_int_equal(read_register(PRM_REG_PPLM, 0, 0, 0), PRM_STATUS_BAD_PARAM);
}

static void
a_forked_child_leaves_a_busy_model_alone(void **state UTIL_UNUSED)
{
	int status;
	pid_t child;

	assert_int_equal(card->ops->start(card, &error), 0);
	run("rx stream 100000000");
	child = fork();
	if (child == 0) {
		alarm(60);
		status = card->ops->run(card, "link down", &error);
		card->ops->stop(card);
		devx_module_destroy(card);
		_exit(status != -ENODEV);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_rate_is_kept_however_often_it_is_read),
		TEST(a_reset_restarts_the_counters_but_mends_no_cable),
		TEST(a_flap_ends_with_the_link_up),
		TEST(only_a_read_of_its_flags_clears_them),
		TEST(an_absent_register_is_neither_listed_nor_answered),
		TEST(a_forked_child_leaves_a_busy_model_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
