/* SPDX-License-Identifier: BSD-3-Clause */

/* What a close leaves on the device. */

#include "support.h"

static void
the_tracer_is_stopped_before_its_buffer_goes(void **state UTIL_UNUSED)
{
	struct monitor *monitor =
		open_model("", "set release_on_exit off\ntrace forever rate=100000");

	WAIT_FOR(monitor, count(monitor, "fw_trace_messages") > 0);
	monitor_close(monitor);
	assert_int_equal(tally(monitor, "owned") + tally(monitor, "tracing"), 0);
	assert_int_equal(tally(monitor, "live_keys_destroyed") + tally(monitor, "dma_faults"), 0);
	assert_int_equal(tally(monitor, "objects"), 0);
	monitor_drop(monitor);
}

static void
what_is_pending_is_delivered(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("", "");

	run_line(monitor, "trace 2000");
	run_line(monitor, "qp_error 2 cqe=off");
	monitor_close(monitor);
	assert_int_equal(count(monitor, "fw_trace_messages"), 2000);
	assert_int_equal(count(monitor, "qp_errors"), 1);
	monitor_drop(monitor);
}

static void
a_message_that_never_ends_is_delivered_before_any_close(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("interval_ms=3600000", "");

	run_line(monitor, "trace 1 incomplete");
	WAIT_FOR(monitor, count(monitor, "fw_trace_incomplete") == 1);
	destroy(monitor);
}

static void
the_last_messages_are_not_decoded_against_old_strings(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("interval_ms=3600000", "");
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct util_error error;
	struct journal *journal;
	struct record record;

	run_line(monitor, "strings update event=off");
	run_line(monitor, "trace 1");
	destroy(monitor);
	assert_int_equal(journal_open("journal", &journal, &error), 0);
	assert_true(journal_next(journal, &cursor, JOURNAL_LANE(JOURNAL_TRACES), &record, &loss));
	assert_true((record.fw.flags & RECORD_FW_UNKNOWN_STRING) != 0);
	journal_close(journal);
}

static void
a_tracer_that_was_taken_is_not_touched(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("interval_ms=3600000", "");
	uint64_t writes = tally(monitor, "register_writes");

	run_line(monitor, "owner tool event=off");
	monitor_close(monitor);
	assert_int_equal(tally(monitor, "register_writes"), writes);
	assert_int_equal(tally(monitor, "foreign_writes"), 0);
	monitor_drop(monitor);
}

static void
the_mask_and_level_are_restored(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("trace_level=debug,trace_mask=0xff", "set silent on");

	assert_int_equal(tally(monitor, "mtim_mask"), 0xff);
	monitor_close(monitor);
	assert_int_equal(tally(monitor, "mtim_mask"), 0);
	assert_int_equal(tally(monitor, "mtim_level"), PRM_TRACE_WARNING);
	monitor_drop(monitor);
}

static void
an_abandoned_thread_keeps_its_memory_and_ends_when_it_can(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("interval_ms=10", "");

	run_line(monitor, "hang");
	monitor_close(monitor);
	assert_int_equal(monitor->references, 2);
	run_line(monitor, "trace 100");
	assert_int_equal(tally(monitor, "messages"), 100);
	run_line(monitor, "resume");
	WAIT_FOR(monitor, monitor->references == 1);
	assert_int_equal(tally(monitor, "dma_faults") + tally(monitor, "objects"), 0);
	monitor_drop(monitor);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tracer_is_stopped_before_its_buffer_goes),
		cmocka_unit_test(what_is_pending_is_delivered),
		cmocka_unit_test(a_message_that_never_ends_is_delivered_before_any_close),
		cmocka_unit_test(the_last_messages_are_not_decoded_against_old_strings),
		cmocka_unit_test(a_tracer_that_was_taken_is_not_touched),
		cmocka_unit_test(the_mask_and_level_are_restored),
		cmocka_unit_test(an_abandoned_thread_keeps_its_memory_and_ends_when_it_can),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
