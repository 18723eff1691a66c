/* SPDX-License-Identifier: BSD-3-Clause */

/* When incidents begin, recur, end and are removed, on a clock that the test supplies. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "../journal/support.h"
#include "incident.h"

#define STATE "state/nicdiag"
#define HOUR 3600

static struct journal *journal;
static struct incident_recorder *recorder;
static struct incident *incidents;
static uint64_t second = 100000;
static unsigned int dropped;
static char notices[8192];

static void
on_notice(void *arg UTIL_UNUSED, int level UTIL_UNUSED, const char *text)
{
	size_t used = strlen(notices);

	snprintf(notices + used, sizeof(notices) - used, "%s\n", text);
}

static void
on_dropped(void *arg UTIL_UNUSED)
{
	dropped++;
}

static void
step(uint64_t seconds)
{
	second += seconds;
	journal_set_clock(journal,
			  &(struct journal_clock){0, second * NS_PER_SEC, second * NS_PER_SEC, 1});
	incident_recorder_step(recorder, second * NS_PER_SEC);
}

static void
start(void)
{
	notices[0] = '\0';
	journal = must_create();
	recorder = incident_recorder_new(journal, STATE,
					 &(struct incident_callbacks){on_notice, on_dropped});
	step(1);
}

static void
stop(void)
{
	incident_recorder_finish(recorder, true);
	incident_recorder_free(recorder);
	journal_close(journal);
}

static void
append(struct record record, unsigned int count)
{
	record.time_ns = record.monotonic_ns = second * NS_PER_SEC;
	while (count-- > 0)
		journal_append(journal, &record);
}

static void
diagnose(enum diagnosis_cause cause, int level, bool active)
{
	append(
		(struct record){
			.kind = RECORD_DIAGNOSIS,
			.diagnosis = {.id = 1, .cause = cause, .level = level, .active = active}},
		1);
}

static void
passing_fault(enum diagnosis_cause cause)
{
	diagnose(cause, LOG_ERR, true);
	diagnose(cause, LOG_ERR, false);
	step(1);
}

static int
list(const char *directory)
{
	struct util_error error;

	free(incidents);
	return incident_list(directory, &incidents, &error);
}

static unsigned int
count_kind(const char *path, enum record_kind kind)
{
	struct journal *saved = must_open(path);
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	unsigned int count = 0;
	struct record record;
	uint64_t seq = 0;

	while (journal_next(saved, &cursor, JOURNAL_ALL_LANES, &record, &loss)) {
		assert_true(record.seq > seq);
		seq = record.seq;
		count += record.kind == kind;
	}
	assert_int_equal(loss.damaged + loss.overwritten, 0);
	journal_close(saved);
	return count;
}

static void
it_is_saved_at_once_and_extended_for_a_while(void **state UTIL_UNUSED)
{
	start();
	append((struct record){.kind = RECORD_EVENT}, 1);
	append((struct record){.kind = RECORD_COUNTER}, 5);
	step(HOUR);
	append((struct record){.kind = RECORD_EVENT}, 2);
	diagnose(CAUSE_CONGESTION, LOG_WARNING, true);
	step(1);
	assert_int_equal(list(STATE), 0);

	diagnose(CAUSE_PEER_UNREACHABLE, LOG_ERR, true);
	step(0);
	assert_int_equal(list(STATE), 1);
	assert_int_equal(incidents[0].state, JOURNAL_LIVE);
	assert_string_equal(incidents[0].cause, "peer_unreachable");
	assert_non_null(strstr(notices, incidents[0].path));
	assert_int_equal(count_kind(incidents[0].path, RECORD_EVENT), 2);
	assert_int_equal(count_kind(incidents[0].path, RECORD_COUNTER), 5);

	diagnose(CAUSE_FIRMWARE_FAULT, LOG_CRIT, true);
	append((struct record){.kind = RECORD_FW}, 30000);
	step(100);
	append((struct record){.kind = RECORD_EVENT}, 1);
	second += 21;
	append((struct record){.kind = RECORD_EVENT}, 10);
	step(0);
	assert_int_equal(list(STATE), 1);
	assert_int_equal(incidents[0].state, JOURNAL_CLOSED);
	assert_string_equal(incidents[0].cause, "firmware_fault");
	assert_int_equal(count_kind(incidents[0].path, RECORD_EVENT), 3);
	assert_int_equal(count_kind(incidents[0].path, RECORD_FW), 2048);
	assert_int_equal(count_kind(incidents[0].path, RECORD_GAP), 1);
	stop();
}

static void
a_fault_that_repeats_is_one_incident(void **state UTIL_UNUSED)
{
	start();
	for (int i = 0; i < 10; i++) {
		passing_fault(CAUSE_LINK_DOWN);
		step(HOUR / 2);
	}
	assert_int_equal(list(STATE), 1);
	assert_int_equal(incidents[0].marks.repeats, 9);
	passing_fault(CAUSE_OVERHEATING);
	assert_int_equal(list(STATE), 2);
	step(HOUR);
	passing_fault(CAUSE_LINK_DOWN);
	stop();
	assert_int_equal(list(STATE), 3);
}

static void
a_lasting_fault_does_not_hide_the_return_of_another(void **state UTIL_UNUSED)
{
	start();
	diagnose(CAUSE_LINK_ERRORS, LOG_ERR, true);
	passing_fault(CAUSE_FIRMWARE_FAULT);
	for (int i = 0; i < 10; i++)
		step(HOUR / 2);
	assert_int_equal(list(STATE), 1);
	for (int i = 0; i < 3; i++) {
		passing_fault(CAUSE_FIRMWARE_FAULT);
		step(HOUR / 2);
	}
	stop();
	assert_int_equal(list(STATE), 2);
	assert_int_equal(incidents[0].marks.repeats, 0);
	assert_int_equal(incidents[1].marks.repeats, 2);
}

static int
crash_in_an_incident(uint64_t unused UTIL_UNUSED)
{
	start();
	diagnose(CAUSE_FIRMWARE_FAULT, LOG_CRIT, true);
	step(1);
	append((struct record){.kind = RECORD_FW}, 7);
	return 0;
}

static void
the_next_run_completes_it_and_tells_of_it_once(void **state UTIL_UNUSED)
{
	char value[JOURNAL_FACT_SIZE];

	for (int run = 0; run < 4; run++, second += 10)
		assert_int_equal(run_child(crash_in_an_incident, 0), 0);
	start();
	assert_int_equal(list(STATE), 1);
	assert_int_equal(incidents[0].marks.repeats, 3);
	assert_int_equal(incidents[0].state, JOURNAL_CRASHED);
	assert_int_equal(count_kind(incidents[0].path, RECORD_FW), 7);
	assert_int_equal(count_kind(incidents[0].path, RECORD_DIAGNOSIS), 1);
	assert_non_null(strstr(notices, "the last run had an incident, firmware_fault"));
	assert_true(journal_get_fact(journal, "last_run_had_incident", value));
	stop();

	start();
	assert_string_equal(notices, "");
	assert_false(journal_get_fact(journal, "last_run_had_incident", value));
	assert_true(journal_get_fact(journal, "last_incident", value));
	assert_string_equal(value, incidents[0].path);
	stop();
}

static int
report_then_abort(uint64_t status)
{
	start();
	if (status != IBV_WC_SUCCESS)
		report_wc(journal, 7, status);
	return 0;
}

static void
an_error_with_no_diagnosis_yet_becomes_one(void **state UTIL_UNUSED)
{
	assert_int_equal(run_child(report_then_abort, IBV_WC_SUCCESS), 0);
	assert_int_equal(run_child(report_then_abort, IBV_WC_RETRY_EXC_ERR), 0);
	assert_int_equal(list(STATE), 0);
	start();
	assert_int_equal(list(STATE), 1);
	assert_string_equal(incidents[0].cause, "peer_unreachable");
	assert_int_equal(count_kind(incidents[0].path, RECORD_QP_ERROR), 1);
	stop();

	/* One that the user has removed does not come back from the journal that is kept. */
	assert_int_equal(unlink(incidents[0].path), 0);
	start();
	stop();
	assert_int_equal(list(STATE), 0);
}

static void
the_number_is_bounded_and_the_first_of_each_cause_stays(void **state UTIL_UNUSED)
{
	uint64_t first_ns;

	start();
	first_ns = second * NS_PER_SEC;
	for (int i = 0; i < INCIDENT_MAX_COUNT + 6; i++) {
		passing_fault(i == 3 ? CAUSE_OVERHEATING : CAUSE_LINK_DOWN);
		step(2 * HOUR);
	}
	stop();
	assert_int_equal(list(STATE), INCIDENT_MAX_COUNT);
	assert_int_equal(incidents[0].time_ns, first_ns);
	assert_string_equal(incidents[1].cause, "overheating");
}

static void
the_size_is_bounded(void **state UTIL_UNUSED)
{
	struct record longest = {.kind = RECORD_FW, .fw.length = RECORD_TEXT_SIZE - 1};
	struct record saved = {.kind = RECORD_FW, .fw = {131, 0, RECORD_FW_SAVED_DUMP}};
	struct record error = {.kind = RECORD_QP_ERROR, .error.wqe_length = FAULT_RAW_SIZE};

	start();
	passing_fault(CAUSE_OVERHEATING);
	step(2 * HOUR);
	assert_int_equal(list(STATE), 1);
	assert_int_equal(truncate(incidents[0].path, INCIDENT_MAX_BYTES), 0);
	for (int round = 0; round < 3; round++) {
		append(longest, 1024);
		append(saved, 4096);
		append(error, 8192);
		append((struct record){.kind = RECORD_COUNTER}, 8192);
		passing_fault(CAUSE_LINK_DOWN);
	}
	assert_int_equal(list(STATE), 1);
	assert_in_range(incidents[0].bytes, 1 << 20, JOURNAL_EXCERPT_MAX_BYTES);
	assert_int_equal(count_kind(incidents[0].path, RECORD_COUNTER), 16384);
	stop();
}

static void
many_devices_that_fail_at_once_leave_older_incidents_alone(void **state UTIL_UNUSED)
{
	struct incident_recorder *recorders[20];
	struct journal *journals[UTIL_DIM(recorders)];

	start();
	passing_fault(CAUSE_OVERHEATING);
	stop();
	for (unsigned int i = 0; i < UTIL_DIM(recorders); i++) {
		struct journal_info info = {0};

		snprintf(info.name, sizeof(info.name), "port%u", i);
		assert_int_equal(journal_create("", &info, &journal, &(struct util_error){0}), 0);
		journals[i] = journal;
		recorders[i] = recorder = incident_recorder_new(
			journal, STATE, &(struct incident_callbacks){on_notice, on_dropped});
		passing_fault(CAUSE_LINK_DOWN);
	}
	for (unsigned int i = 0; i < UTIL_DIM(recorders); i++) {
		journal = journals[i];
		recorder = recorders[i];
		stop();
	}
	assert_int_equal(list(STATE), 1 + UTIL_DIM(recorders));
	assert_string_equal(incidents[0].cause, "overheating");
}

static void
one_that_has_grown_makes_room_when_it_ends(void **state UTIL_UNUSED)
{
	start();
	passing_fault(CAUSE_OVERHEATING);
	step(2 * HOUR);
	assert_int_equal(list(STATE), 1);
	assert_int_equal(truncate(incidents[0].path, INCIDENT_MAX_BYTES - (256 << 10)), 0);
	passing_fault(CAUSE_LINK_DOWN);
	assert_int_equal(list(STATE), 2);
	append((struct record){.kind = RECORD_COUNTER}, 8192);
	step(HOUR);
	assert_int_equal(list(STATE), 1);
	assert_string_equal(incidents[0].cause, "link_down");
	stop();
}

static void
it_goes_beside_the_journal_or_waits_for_a_place(void **state UTIL_UNUSED)
{
	close(creat("state", 0600));
	start();
	passing_fault(CAUSE_LINK_DOWN);
	assert_int_equal(list("."), 1);
	assert_non_null(strstr(notices, "beside the journal"));
	stop();

	assert_int_equal(
		journal_create("", &(struct journal_info){0}, &journal, &(struct util_error){0}),
		0);
	recorder = incident_recorder_new(journal, STATE,
					 &(struct incident_callbacks){on_notice, on_dropped});
	passing_fault(CAUSE_LINK_DOWN);
	step(20);
	assert_int_equal(dropped, 1);
	assert_non_null(strstr(notices, "could not be saved"));
	assert_int_equal(unlink("state"), 0);
	step(20);
	assert_int_equal(list(STATE), 1);
	stop();
}

static void
damage_costs_only_its_own_records(void **state UTIL_UNUSED)
{
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	unsigned int count = 0;
	struct record record;
	int fd;

	start();
	append((struct record){.kind = RECORD_EVENT}, 10);
	passing_fault(CAUSE_LINK_DOWN);
	stop();
	assert_int_equal(list(STATE), 1);
	fd = open(incidents[0].path, O_WRONLY);
	assert_int_equal(pwrite(fd, "!", 1, (off_t)incidents[0].bytes - 500), 1);
	close(fd);
	journal = must_open(incidents[0].path);
	while (journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss))
		count++;
	assert_int_equal(count, 11);
	assert_int_equal(loss.damaged, 1);
	journal_close(journal);

	assert_int_equal(truncate(incidents[0].path, 0), 0);
	assert_int_equal(list(STATE), 1);
	assert_string_equal(incidents[0].cause, "unknown");
}

static void
the_default_directory_follows_systemd(void **state UTIL_UNUSED)
{
	char path[PATH_MAX];

	setenv("STATE_DIRECTORY", "/var/lib/one:/var/lib/two", 1);
	incident_default_dir(path);
	assert_string_equal(path, "/var/lib/one");
	unsetenv("STATE_DIRECTORY");
	setenv("XDG_STATE_HOME", "/xdg", 1);
	incident_default_dir(path);
	assert_string_equal(path, geteuid() == 0 ? "/var/lib/nicdiag" : "/xdg/nicdiag");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(it_is_saved_at_once_and_extended_for_a_while),
		JOURNAL_TEST(a_fault_that_repeats_is_one_incident),
		JOURNAL_TEST(a_lasting_fault_does_not_hide_the_return_of_another),
		JOURNAL_TEST(the_next_run_completes_it_and_tells_of_it_once),
		JOURNAL_TEST(an_error_with_no_diagnosis_yet_becomes_one),
		JOURNAL_TEST(the_number_is_bounded_and_the_first_of_each_cause_stays),
		JOURNAL_TEST(the_size_is_bounded),
		JOURNAL_TEST(many_devices_that_fail_at_once_leave_older_incidents_alone),
		JOURNAL_TEST(one_that_has_grown_makes_room_when_it_ends),
		JOURNAL_TEST(it_goes_beside_the_journal_or_waits_for_a_place),
		JOURNAL_TEST(damage_costs_only_its_own_records),
		cmocka_unit_test(the_default_directory_follows_systemd),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
