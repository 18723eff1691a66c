/* SPDX-License-Identifier: BSD-3-Clause */

/* An error that has been reported is in a dead journal exactly once, wherever its writer died. */

#include <infiniband/verbs.h>

#include "support.h"

/* The steps by which an error leaves the FIFO, is held, and is then recorded. */
enum step {
	REPORTED,
	HELD,
	POPPED,
	APPENDED,
	RELEASED,
	STEPS,
};

static int
die_after(uint64_t step)
{
	struct journal_clock clock = {
		.cycles = 2000, .time_ns = 9000, .monotonic_ns = 5000, .ns_per_cycle = 0.5};
	struct journal *journal = must_create();
	struct record record;

	journal_set_clock(journal, &clock);
	report_wc(journal, 7, IBV_WC_RETRY_EXC_ERR);
	/* This call never returns, and the next is behind it. */
	fifo_claim(journal->reports, JOURNAL_REPORTS);
	report_wc(journal, 8, IBV_WC_LOC_PROT_ERR);
	for (int i = 0; i < 3000; i++)
		report_wc(journal, 7, IBV_WC_WR_FLUSH_ERR);
	journal_decode_report(fifo_peek(journal->reports), &clock, &record);
	if (step >= HELD)
		journal_hold(journal, 3, &record);
	if (step >= POPPED)
		journal_pop_report(journal);
	if (step >= APPENDED)
		journal_append(journal, &record);
	if (step >= RELEASED)
		journal_release(journal, 3);
	return 0;
}

static void
a_reported_error_is_read_once(void **state UTIL_UNUSED)
{
	for (uint64_t step = 0; step < STEPS; step++) {
		struct journal_cursor cursor = {0};
		struct journal_loss loss = {0};
		struct journal *journal;
		struct record record;

		assert_int_equal(run_child(die_after, step), 0);
		journal = must_open(PATH);
		assert_true(journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss));
		assert_int_equal(record.seq, 1);
		assert_int_equal(record.error.cause, FAULT_CAUSE_RETRY_EXCEEDED);
		assert_int_equal(record.flushes, 3000);
		assert_int_equal(record.time_ns, 8000);
		assert_int_equal(record.monotonic_ns, 4000);
		assert_true(journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss));
		assert_int_equal(record.error.qpn, 8);
		assert_int_equal(record.flags, RECORD_MODEL);
		assert_false(journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss));
		assert_int_equal(loss.damaged + loss.overwritten, 0);
		journal_close(journal);
	}
}

static void
an_unpolled_error_makes_a_crash_of_its_run(void **state UTIL_UNUSED)
{
	assert_int_equal(run_child(die_after, REPORTED), 0);
	journal_close(must_create());
	journal_close(must_open(PATH JOURNAL_KEPT_CRASH));
}

static void
a_live_writer_is_left_to_record_its_own(void **state UTIL_UNUSED)
{
	struct journal *writer = must_create(), *journal;

	report_wc(writer, 7, IBV_WC_RETRY_EXC_ERR);
	journal = must_open(PATH);
	assert_false(journal_has_fault(journal));
	journal_close(journal);
	journal_close(writer);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(a_reported_error_is_read_once),
		JOURNAL_TEST(an_unpolled_error_makes_a_crash_of_its_run),
		JOURNAL_TEST(a_live_writer_is_left_to_record_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
