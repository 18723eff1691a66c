/* SPDX-License-Identifier: BSD-3-Clause */

/* What the monitors of a process share: no one of them can hold up another. */

#include <glob.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "support.h"

#define DEVICES 16

static sem_t release_callback;
static atomic_bool in_callback;

/* All threads but the model's and the main one must be named as ours. */
static size_t
count_our_threads(void)
{
	size_t ours = 0;
	glob_t found;

	assert_int_equal(glob("/proc/self/task/*/comm", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");
		char name[32];

		if (file != NULL && fgets(name, sizeof(name), file) != NULL)
			ours += strncmp(name, "nicdiag", 7) == 0 && strstr(name, "model") == NULL;
		if (file != NULL)
			fclose(file);
	}
	globfree(&found);
	return ours;
}

static bool
has_diagnosis(struct monitor *monitor, enum diagnosis_cause cause)
{
	struct diagnosis list[DIAGNOSIS_MAX_KEPT];

	for (size_t i = monitor_diagnoses(monitor, list, UTIL_DIM(list)); i-- > 0;) {
		if (list[i].cause == cause)
			return true;
	}
	return false;
}

static void
report(struct monitor *monitor, enum ibv_wc_status status, uint32_t qpn)
{
	struct ibv_wc wc = {.status = status, .qp_num = qpn};

	assert_int_equal(monitor_report_wc(monitor, &wc, FAULT_VENDOR_MLX5, FAULT_SIDE_REQUESTER),
			 1);
}

static void
sixteen_devices_take_a_thread_each_and_three_more(void **state UTIL_UNUSED)
{
	struct monitor *monitors[DEVICES];

	for (size_t i = 0; i < DEVICES; i++)
		monitors[i] = open_named(i, "", "");
	WAIT_FOR(monitors[0], count_our_threads() == DEVICES + 3);
	for (size_t i = 0; i < DEVICES; i++)
		destroy(monitors[i]);
	for (uint64_t deadline = now_ns() + PATIENCE_NS; count_our_threads() > 0; usleep(200))
		assert_true(now_ns() < deadline);
}

static void
block(void *arg UTIL_UNUSED, const struct record *record UTIL_UNUSED, uint64_t missed UTIL_UNUSED)
{
	if (!atomic_exchange(&in_callback, true))
		sem_wait(&release_callback);
}

static void
a_hung_device_callback_and_log_hold_up_no_other_device(void **state UTIL_UNUSED)
{
	struct monitor *sick = open_named(0, "interval_ms=10", ""), *other = open_named(1, "", "");

	block_log_of(monitor_name(sick));
	assert_int_equal(monitor_listen(sick, block, &in_callback), 0);
	run_line(sick, "hang");
	report(sick, IBV_WC_REM_OP_ERR, 1);
	WAIT_FOR(sick, in_callback && log_is_blocked());
	report(other, IBV_WC_RETRY_EXC_ERR, 1);
	WAIT_FOR(other, has_diagnosis(other, CAUSE_PEER_UNREACHABLE) &&
				lines_logged("peer_unreachable") > 0);
	WAIT_FOR(sick, has_diagnosis(sick, CAUSE_FIRMWARE_HUNG));
	assert_int_equal(count(sick, "fw_health_ok"), 0);

	/* Close does not wait for any of the three, and the threads that took over end again. */
	monitor_close(sick);
	assert_true(log_is_blocked());
	block_log_of(NULL);
	sem_post(&release_callback);
	run_line(sick, "resume");
	WAIT_FOR(other, sick->references == 1 && count_our_threads() == 1 + 3);
	monitor_drop(sick);
	destroy(other);
}

static void
the_first_line_of_a_cause_is_logged_after_a_storm(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("trace=off", "");

	for (uint32_t qpn = 1; qpn <= 3000; qpn++)
		report(monitor, IBV_WC_REM_ACCESS_ERR, qpn);
	report(monitor, IBV_WC_LOC_PROT_ERR, 4000);
	destroy(monitor);
	assert_int_equal(lines_logged("local_protection on qp"), 1);
	assert_in_range(lines_logged("remote_access on qp"), 10, 100);
	assert_true(lines_logged("more qp_error records were not logged") > 0);
}

static void *
close_monitor(void *monitor)
{
	monitor_close(monitor);
	return monitor_journal(monitor) == NULL ? monitor : NULL;
}

static void
a_second_caller_of_close_waits_for_the_first(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("", "trace forever rate=100000");
	pthread_t threads[2];
	void *closed;

	for (size_t i = 0; i < UTIL_DIM(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, close_monitor, monitor), 0);
	for (size_t i = 0; i < UTIL_DIM(threads); i++) {
		pthread_join(threads[i], &closed);
		assert_non_null(closed);
	}
	monitor_drop(monitor);
}

/* Nothing runs while the event thread is held, so only the reader can notice. */
static void
a_reader_sees_that_monitoring_has_stopped(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("interval_ms=10", "");

	WAIT_FOR(monitor, count(monitor, "fw_health_ok") == 1);
	assert_int_equal(count(monitor, "monitor_running"), 1);
	pthread_mutex_lock(&monitor->status_lock);
	for (uint64_t deadline = now_ns() + PATIENCE_NS; count(monitor, "monitor_running") != 0;
	     usleep(1000))
		assert_true(now_ns() < deadline);
	assert_int_equal(count(monitor, "fw_health_ok"), 0);
	assert_true(count(monitor, "counters_stale") > 0);
	pthread_mutex_unlock(&monitor->status_lock);
	WAIT_FOR(monitor, count(monitor, "fw_health_ok") == 1);
	destroy(monitor);
}

static void
a_poll_step_that_is_stuck_is_no_all_clear(void **state UTIL_UNUSED)
{
	struct monitor *monitor = open_model("trace=off", "");

	WAIT_FOR(monitor, count(monitor, "fw_health_ok") == 1);
	poll_pause(monitor);
	run_line(monitor, "health syndrome 8");
	WAIT_FOR(monitor, count(monitor, "fw_health_ok") == 0);
	assert_int_equal(count(monitor, "monitor_running"), 0);
	poll_resume(monitor);
	WAIT_FOR(monitor,
		 monitor_is_running(monitor) && has_diagnosis(monitor, CAUSE_FIRMWARE_FAULT));
	destroy(monitor);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sixteen_devices_take_a_thread_each_and_three_more),
		cmocka_unit_test(a_hung_device_callback_and_log_hold_up_no_other_device),
		cmocka_unit_test(the_first_line_of_a_cause_is_logged_after_a_storm),
		cmocka_unit_test(a_second_caller_of_close_waits_for_the_first),
		cmocka_unit_test(a_reader_sees_that_monitoring_has_stopped),
		cmocka_unit_test(a_poll_step_that_is_stuck_is_no_all_clear),
	};

	sem_init(&release_callback, 0, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
