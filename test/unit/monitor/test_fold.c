/* SPDX-License-Identifier: BSD-3-Clause */

/* One failure is one error, in whatever order its reports come. The tests set the time. */

#include <string.h>

#include <infiniband/verbs.h>

#include "support.h"

#define QPN 0x1234

static struct monitor *monitor;
static uint64_t now;

static int
set_up(void **state UTIL_UNUSED)
{
	monitor = open_model("trace=off", "");
	poll_pause(monitor);
	now = 1000 * NS_PER_SEC;
	return 0;
}

static int
tear_down(void **state UTIL_UNUSED)
{
	poll_resume(monitor);
	destroy(monitor);
	return 0;
}

static struct fault_error
make(char letter, uint32_t qpn)
{
	struct fault_error error;

	if (letter == 'C' || letter == 'F')
		fault_from_wc(&error, FAULT_VENDOR_MLX5,
			      letter == 'C' ? IBV_WC_REM_OP_ERR : IBV_WC_WR_FLUSH_ERR, 0, qpn);
	else
		fault_from_async_event(&error, FAULT_VENDOR_MLX5, IBV_EVENT_QP_FATAL, qpn);
	if (letter == 'S') {
		error.source = FAULT_SOURCE_QP_SCAN;
		error.cause = FAULT_CAUSE_UNKNOWN;
	}
	return error;
}

static void
pass(uint64_t ns)
{
	now += ns;
	for (int i = 0; i < 1000 && fold_tick(monitor, now); i++)
		;
}

/* Completion, Flush, Event and Scan; a dot is a second, and an underscore two minutes. */
static void
play(const char *story, uint32_t qpn)
{
	for (; *story != '\0'; story++) {
		if (*story == '.' || *story == '_')
			pass(*story == '.' ? NS_PER_SEC : 120 * NS_PER_SEC);
		else
			fold_error(monitor,
				   &(struct record){.kind = RECORD_QP_ERROR,
						    .error = make(*story, qpn)},
				   now);
	}
}

static char
letter_of(const struct fault_error *error)
{
	if (error->source == FAULT_SOURCE_WC)
		return error->cause == FAULT_CAUSE_FLUSHED ? 'F' : 'C';
	return error->source == FAULT_SOURCE_QP_SCAN ? 'S' : 'E';
}

static void
stories_give_the_right_errors(void **state UTIL_UNUSED)
{
	/* Each error is its letter and the flushes under it. */
	static const char *const cases[][2] = {
		{"CFFF", "C3"},	     {"CE", "C0"},	{"EC", "C0"},	   {"EFF", "E2"},
		{"FFEC", "C2"},	     {"FCE", "C1"},	{"C.E.F", "C1"},   {"C...E", "C0E0"},
		{"CCEE", "C0C0"},    {"CECE", "C0C0"},	{"EE", "E0E0"},	   {"E.C", "E0C0"},
		{"FFF", "F2"},	     {"CF_FF", "C1F1"}, {"CFCFF", "C1C2"}, {"CE....S", "C0"},
		{"SCE", "C0"},	     {"SE", "E0"},	{"ES", "E0"},	   {"S.S", "S0S0"},
		{"C_S", "C0S0"},     {"FS", "S1"},	{"F.C", "F0C0"},   {"EECFCFF", "C1C2"},
		{"EEECF", "C1E0E0"},
	};
	static struct record records[128];
	size_t seen = 0;
	uint64_t reports = 0;

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		char outcome[16] = "", *end = outcome;
		size_t number;

		play(cases[i][0], QPN + i);
		pass(NS_PER_SEC);
		number = read_records(monitor, RECORD_QP_ERROR, records, UTIL_DIM(records));
		for (; seen < number; seen++) {
			*end++ = letter_of(&records[seen].error);
			*end++ = (char)('0' + records[seen].flushes);
		}
		if (strcmp(outcome, cases[i][1]) != 0)
			fail_msg("%s gave %s, not %s", cases[i][0], outcome, cases[i][1]);
		for (const char *letter = cases[i][0]; *letter != '\0'; letter++)
			reports += strchr("CFES", *letter) != NULL;
	}
	assert_int_equal(count(monitor, "qp_errors") + count(monitor, "qp_errors_flushed") +
				 count(monitor, "qp_error_events_merged"),
			 reports);
}

static void
flushes_on_many_queues_leave_the_first_error_in_the_journal(void **state UTIL_UNUSED)
{
	struct record first;

	play("C", QPN);
	for (uint32_t qpn = QPN + 1; qpn <= QPN + 50000; qpn++)
		play("FF", qpn);
	pass(NS_PER_SEC);
	assert_true(read_records(monitor, RECORD_QP_ERROR, &first, 1) > 1);
	assert_true(first.error.qpn == QPN && first.error.cause == FAULT_CAUSE_REMOTE_OP);
	assert_int_equal(count(monitor, "qp_errors_flushed"), 100000);
}

static void
events_on_more_queues_than_can_be_held_are_all_delivered(void **state UTIL_UNUSED)
{
	for (uint32_t qpn = 0; qpn < 20000; qpn++)
		play("E", qpn);
	pass(NS_PER_SEC);
	assert_int_equal(count(monitor, "qp_errors"), 20000);
}

static void
flushes_leave_room_in_the_fifo_for_an_error(void **state UTIL_UNUSED)
{
	struct fault_error flush = make('F', QPN), error = make('C', QPN + 1);
	uint64_t dropped = 0;
	struct record gap;

	for (int i = 0; i < 10000; i++)
		dropped += !monitor_report(monitor, &flush);
	assert_true(dropped > 0 && monitor_report(monitor, &error));
	poll_resume(monitor);
	WAIT_FOR(monitor, count(monitor, "qp_errors") == 1);
	poll_pause(monitor);
	assert_int_equal(count(monitor, "qp_error_fifo_dropped"), dropped);
	assert_int_equal(read_records(monitor, RECORD_GAP, &gap, 1), 1);
	assert_int_equal(gap.gap.dropped, dropped);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(stories_give_the_right_errors),
		TEST(flushes_on_many_queues_leave_the_first_error_in_the_journal),
		TEST(events_on_more_queues_than_can_be_held_are_all_delivered),
		TEST(flushes_leave_room_in_the_fifo_for_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
