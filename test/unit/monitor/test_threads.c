/* SPDX-License-Identifier: BSD-3-Clause */

/* Every kind of thread at once, through all that can happen to a device, and through close. */

#include <infiniband/verbs.h>

#include "support.h"

#define REPORTERS 2
#define ROUNDS 3

static struct monitor *monitor;
static atomic_bool quiet, done;
static _Atomic uint64_t reported, heard;

static void
ignore_number(struct util_fields *fields UTIL_UNUSED, const char *name UTIL_UNUSED,
	      uint64_t value UTIL_UNUSED)
{
}

static void
check_text(struct util_fields *fields UTIL_UNUSED, const char *name UTIL_UNUSED, const char *value)
{
	for (; *value != '\0'; value++)
		assert_in_range(*value, ' ', '~');
}

static void
ignore_integer(struct util_fields *fields UTIL_UNUSED, const char *name UTIL_UNUSED,
	       int64_t value UTIL_UNUSED)
{
}

static struct util_fields *
begin(struct util_fields *fields)
{
	return fields;
}

static bool
end(struct util_fields *fields UTIL_UNUSED, const char *name UTIL_UNUSED,
    struct util_fields *child UTIL_UNUSED)
{
	return true;
}

static void
hear(void *arg UTIL_UNUSED, const struct record *record UTIL_UNUSED, uint64_t missed UTIL_UNUSED)
{
	heard++;
}

static void *
poll_as_service(void *arg UTIL_UNUSED)
{
	while (!done) {
		if (!monitor_poll(monitor))
			usleep(50);
	}
	return NULL;
}

static void *
report_errors(void *arg UTIL_UNUSED)
{
	for (uint32_t i = 0; !quiet; i++) {
		struct fault_error error;

		fault_from_wc(&error, FAULT_VENDOR_MLX5,
			      i % 4 == 0 ? IBV_WC_REM_OP_ERR : IBV_WC_WR_FLUSH_ERR, 0, i / 4 % 100);
		monitor_report(monitor, &error);
		reported++;
		if (i % 64 == 0)
			usleep(500);
	}
	return NULL;
}

static void *
read_everything(void *arg UTIL_UNUSED)
{
	struct util_fields fields = {ignore_number, check_text, ignore_integer, begin, end};
	struct journal_cursor cursor = {0};

	while (!done) {
		const struct journal *journal = monitor_journal(monitor);
		struct journal_loss loss = {0};
		struct monitor_counter counter;
		struct record record;

		for (int i = 0; journal != NULL && i < 50 &&
				journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss);
		     i++)
			record_fields(&record, &fields);
		assert_int_equal(loss.damaged, 0);
		for (size_t i = 0; monitor_command_at(i) != NULL; i++) {
			if (strstr(monitor_command_at(i)->help, "SINCE") == NULL)
				monitor_query(monitor_command_at(i)->name, NULL, &fields);
		}
		monitor_counter_describe(monitor, monitor_counter_count(monitor) - 1, &counter);
		monitor_listen(monitor, hear, &cursor);
		usleep(15000);
	}
	monitor_listen(monitor, NULL, &cursor);
	return NULL;
}

static void
wait_for_tracer(enum record_tracer_state state)
{
	WAIT_FOR(monitor, tracer_state(monitor) == state);
}

static void
go_through_a_life(void)
{
	uint64_t starts = tally(monitor, "trace_starts");

	run_line(monitor, "trace 2000");
	run_line(monitor, "live_patch");
	WAIT_FOR(monitor, tally(monitor, "trace_starts") > starts);
	run_line(monitor, "health syndrome 1");
	run_line(monitor, "counter add cq_overrun 1");
	run_line(monitor, "owner tool");
	wait_for_tracer(RECORD_TRACER_WAITING);
	run_line(monitor, "owner none");
	wait_for_tracer(RECORD_TRACER_OWNER);
	run_line(monitor, "event port_change 1");
	run_line(monitor, "device remove");
	wait_for_tracer(RECORD_TRACER_NO_DEVICE);
	run_line(monitor, "device return");
	wait_for_tracer(RECORD_TRACER_OWNER);
}

static void
nothing_races_and_every_report_is_counted(void **state)
{
	void *(*const roles[])(void *) = {report_errors, report_errors, poll_as_service,
					  poll_as_service, read_everything};
	pthread_t threads[UTIL_DIM(roles)];

	monitor = open_model("interval_ms=10,capture=capture,auto_dump=1", *state);
	quiet = done = false;
	reported = heard = 0;
	for (size_t i = 0; i < UTIL_DIM(roles); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, roles[i], NULL), 0);
	for (int i = 0; i < ROUNDS; i++)
		go_through_a_life();
	quiet = true;
	for (size_t i = 0; i < REPORTERS; i++)
		pthread_join(threads[i], NULL);
	monitor_close(monitor);
	done = true;
	for (size_t i = REPORTERS; i < UTIL_DIM(roles); i++)
		pthread_join(threads[i], NULL);

	assert_int_equal(count(monitor, "qp_errors") + count(monitor, "qp_errors_flushed") +
				 count(monitor, "qp_error_fifo_dropped"),
			 reported);
	assert_true(heard > 0 && count(monitor, "fw_trace_messages") > 0);
	monitor_drop(monitor);
}

int
main(void)
{
	static char kernel[] = "set access kernel", vfio[] = "set access vfio";
	const struct CMUnitTest tests[] = {
		{"through_the_kernel", nothing_races_and_every_report_is_counted,
		 .initial_state = kernel},
		{"under_vfio", nothing_races_and_every_report_is_counted, .initial_state = vfio},
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
