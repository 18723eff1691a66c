/* SPDX-License-Identifier: BSD-3-Clause */

/* What floods and routine must not push out. */

#include <errno.h>
#include <stdio.h>
#include <syslog.h>

#include "support.h"

#define DAY_SECONDS (24 * 3600)

static void
append_error(struct journal *journal, enum fault_cause cause, uint32_t qpn, uint64_t second)
{
	journal_append(journal, &(struct record){.kind = RECORD_QP_ERROR,
						 .monotonic_ns = second * NS_PER_SEC,
						 .report_id = 1,
						 .error = {.cause = cause, .qpn = qpn}});
}

static bool
next_of(const struct journal *journal, struct journal_cursor *cursor, struct record *record)
{
	struct journal_loss loss = {0};
	bool found = journal_next(journal, cursor, JOURNAL_ALL_LANES, record, &loss);

	assert_int_equal(loss.damaged, 0);
	return found;
}

static void
the_first_errors_of_each_cause_and_episode_outlive_a_storm(void **state UTIL_UNUSED)
{
	static const uint32_t expected[] = {1, 100, 101, 102, 103, 2, 200, 201, 202, 203};
	struct journal *journal = must_create();
	struct journal_cursor cursor = {0};
	struct record record;

	for (uint32_t episode = 1; episode <= 2; episode++) {
		append_error(journal, FAULT_CAUSE_LOCAL_PROTECTION, episode, episode * 1000);
		for (uint32_t i = 0; i < 9000; i++)
			append_error(journal, FAULT_CAUSE_RETRY_EXCEEDED, episode * 100 + i,
				     episode * 1000);
	}
	for (size_t i = 0; i < UTIL_DIM(expected); i++) {
		assert_true(next_of(journal, &cursor, &record));
		assert_int_equal(record.error.qpn, expected[i]);
	}
	journal_close(journal);
}

static void
append_messages(struct journal *journal, const char *text, unsigned int count)
{
	struct record record = {.kind = RECORD_FW};

	record.fw.length = snprintf(record.fw.msg, sizeof(record.fw.msg), "%s", text);
	while (count-- > 0)
		journal_append_messages(journal, &record, 1);
}

static void
a_dump_outlives_a_flood(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();
	struct journal_cursor cursor = {0};
	unsigned int asked = 0, unasked = 0;
	struct record record;

	append_messages(journal, "flood", 10);
	journal_expect_dump(journal);
	append_messages(journal, "asked", 300);
	append_messages(journal, "flood", 20000);
	journal_append(journal, &(struct record){.kind = RECORD_HEALTH,
						 .health.verdict = FAULT_HEALTH_SYNDROME});
	append_messages(journal, "unasked", 200);
	append_messages(journal, "flood", 20000);
	while (next_of(journal, &cursor, &record)) {
		asked += strcmp(record.fw.msg, "asked") == 0;
		unasked += strcmp(record.fw.msg, "unasked") == 0;
	}
	assert_int_equal(asked, 300);
	assert_int_equal(unasked, 200);
	journal_close(journal);
}

static void
a_day_of_routine_keeps_every_rise_once(void **state UTIL_UNUSED)
{
	struct journal *writer = must_create(), *journal;
	uint64_t crc_errors = 0, seq = 0, last_second = 0, widest = 0;
	struct journal_cursor cursor = {0};
	struct record record;

	for (uint64_t second = 1; second <= DAY_SECONDS; second += 5) {
		for (int counter = 0; counter < 40; counter++) {
			make_rise(&record, (char[]){'c', (char)('0' + counter), 0}, second, second,
				  5);
			journal_append(writer, &record);
		}
		if (second > 40 && second <= 90) {
			make_rise(&record, "crc", second, crc_errors += 500, 500);
			journal_append(writer, &record);
		}
	}
	journal = must_open(PATH);
	while (next_of(journal, &cursor, &record)) {
		assert_true(record.seq > seq);
		seq = record.seq;
		if (strcmp(record.counter.name, "crc") == 0) {
			crc_errors -= record.counter.delta;
			assert_int_equal(record.counter.window_ms, 46000);
		} else if (strcmp(record.counter.name, "c0") == 0) {
			widest = MAX(widest, record.counter.value - last_second);
			last_second = record.counter.value;
		}
	}
	assert_int_equal(crc_errors, 0);
	assert_int_equal(widest, 3600);
	assert_int_equal(last_second, DAY_SECONDS - 4);
	journal_close(journal);
	journal_close(writer);
}

static void
warnings_never_push_out_a_fault(void **state UTIL_UNUSED)
{
	struct record record = {.kind = RECORD_DIAGNOSIS,
				.diagnosis = {.level = LOG_ERR, .active = 1}};
	struct journal *journal = must_create();

	journal_append(journal, &record);
	record.diagnosis.level = LOG_WARNING;
	for (int i = 0; i < 5000; i++)
		journal_append(journal, &record);
	assert_true(journal_has_fault(journal));
	journal_close(journal);
}

static void
the_newest_records_come_in_order(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();
	struct journal_cursor cursor;
	struct record record;

	append_records(journal, 1, 3000);
	journal_newest(journal, JOURNAL_ALL_LANES, 50, &cursor);
	for (uint64_t seq = 2951; seq <= 3000; seq++) {
		assert_true(next_of(journal, &cursor, &record));
		assert_int_equal(record.seq, seq);
	}
	journal_newest(journal, JOURNAL_ALL_LANES, 5000, &cursor);
	assert_true(next_of(journal, &cursor, &record));
	assert_int_equal(record.seq, 1);
	journal_close(journal);
}

static void
facts_are_replaced_removed_and_printable(void **state UTIL_UNUSED)
{
	struct journal *writer = must_create(), *journal;
	char value[JOURNAL_FACT_SIZE];
	int ret = 0;

	journal_set_fact(writer, "psid", "old");
	journal_set_fact(writer, "fec", "rs");
	journal_set_fact(writer, "psid", "MT\033");
	for (int i = 0; i < JOURNAL_MAX_FACTS && ret == 0; i++) {
		snprintf(value, sizeof(value), "fact_%d", i);
		ret = journal_set_fact(writer, value, "1");
	}
	assert_int_equal(ret, -ENOSPC);
	journal_set_fact(writer, "fec", "");
	journal = must_open(PATH);
	assert_true(journal_get_fact(journal, "psid", value));
	assert_string_equal(value, "MT\\x1b");
	assert_false(journal_get_fact(journal, "fec", value));
	assert_true(journal_get_fact(journal, "application", value));
	assert_string_equal(value, "journal_keep");
	journal_close(journal);
	journal_close(writer);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(the_first_errors_of_each_cause_and_episode_outlive_a_storm),
		JOURNAL_TEST(a_dump_outlives_a_flood),
		JOURNAL_TEST(a_day_of_routine_keeps_every_rise_once),
		JOURNAL_TEST(warnings_never_push_out_a_fault),
		JOURNAL_TEST(the_newest_records_come_in_order),
		JOURNAL_TEST(facts_are_replaced_removed_and_printable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
