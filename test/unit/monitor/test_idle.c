/* SPDX-License-Identifier: BSD-3-Clause */

/* An idle poll looks only at its wires, so every kind of work must trip one. */

#include <infiniband/verbs.h>

#include "support.h"

static struct monitor *monitor;

/* Polls until the wires are laid, and then keeps all polls out, so that only a source trips one. */
static void
come_to_rest(void)
{
	for (uint64_t deadline = now_ns() + PATIENCE_NS;; usleep(200)) {
		monitor_poll(monitor);
		poll_pause(monitor);
		if (tripwires_are_still(&monitor->wires))
			break;
		poll_resume(monitor);
		assert_true(now_ns() < deadline);
	}
}

/* The threads post notices of their own, so the wire of that FIFO does not count. */
static bool
has_tripped(void)
{
	for (const struct tripwire *wire = monitor->wires.list; wire < monitor->wires.end; wire++) {
		if (__atomic_load_n(wire->word, __ATOMIC_RELAXED) != wire->value &&
		    wire->word != (const void *)fifo_watched(&monitor->records))
			return true;
	}
	return false;
}

static void
expect_a_trip(void)
{
	for (uint64_t deadline = now_ns() + PATIENCE_NS; !has_tripped(); usleep(200))
		assert_true(now_ns() < deadline);
	poll_resume(monitor);
}

static int
set_up(void **state)
{
	monitor = open_model("interval_ms=60000", *state != NULL ? *state : "");
	WAIT_FOR(monitor, monitor->tracer_state == RECORD_TRACER_OWNER);
	return 0;
}

static int
tear_down(void **state UTIL_UNUSED)
{
	destroy(monitor);
	return 0;
}

static void
act(const char *line)
{
	come_to_rest();
	run_line(monitor, line);
	expect_a_trip();
}

static void
what_is_queued_or_dropped(void **state UTIL_UNUSED)
{
	come_to_rest();
	monitor_report_wc(monitor, &(struct ibv_wc){.status = IBV_WC_REM_OP_ERR}, FAULT_VENDOR_MLX5,
			  FAULT_SIDE_UNKNOWN);
	expect_a_trip();
	come_to_rest();
	post_notice(monitor, LOG_INFO, "a notice");
	assert_false(tripwires_are_still(&monitor->wires));
	poll_resume(monitor);
	come_to_rest();
	post_message(monitor, &(struct host_message){.text = "text", .length = 4}, 0);
	expect_a_trip();
	come_to_rest();
	count_drop(&monitor->error_drops);
	expect_a_trip();
	come_to_rest();
	count_drop(&monitor->record_drops);
	expect_a_trip();
}

static void
what_the_device_writes(void **state UTIL_UNUSED)
{
	act("trace 1");
	WAIT_FOR(monitor, count(monitor, "fw_trace_messages") == 1);
	act("gaudi error 0x22 qpn=1 port=9");
	act("event port_change 1");
	act("qp_error remote_access eqe=off");
}

static void
a_message_that_never_ends_is_still_delivered(void **state UTIL_UNUSED)
{
	run_line(monitor, "trace 1 incomplete");
	WAIT_FOR(monitor, count(monitor, "fw_trace_incomplete") == 1);
}

int
main(void)
{
	static char vfio[] = "set access vfio";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(what_is_queued_or_dropped, set_up, tear_down),
		cmocka_unit_test_prestate_setup_teardown(what_the_device_writes, set_up, tear_down,
							 vfio),
		cmocka_unit_test_setup_teardown(a_message_that_never_ends_is_still_delivered,
						set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
