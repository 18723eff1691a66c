/* SPDX-License-Identifier: BSD-3-Clause */

/* Fails each allocation, thread start and command in turn, through probe, run and close. */

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

#define ARGUMENTS "trace_mask=1,capture=capture,interval_ms=3600000"
/* The model's firmware has "no resources" when its own allocation fails. */
#define NO_MEMORY "*@(alloc|memory|thread|no resources)*"

/* Every one in the full run, and otherwise a sample, since each takes a probe and a close. */
static unsigned int
next_to_fail(unsigned int nth)
{
	unlink("capture");
	return nth + (getenv("NICDIAG_FULL") != NULL || nth < 30 ? 1 : 7);
}

static size_t
count_descriptors(void)
{
	glob_t found;
	size_t number;

	assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &found), 0);
	number = found.gl_pathc;
	globfree(&found);
	return number;
}

static bool
says(const char *text, const char *words)
{
	return fnmatch(words, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Some notice has the words, or a gap stands for an event that found no memory. */
static bool
was_told(struct monitor *monitor, const char *words)
{
	static struct record notices[64];
	size_t number = read_records(monitor, RECORD_NOTICE, notices, UTIL_DIM(notices));

	for (size_t i = 0; i < MIN(number, UTIL_DIM(notices)); i++) {
		if (says(notices[i].notice.text, words))
			return true;
	}
	return count(monitor, "device_event_gaps") > 0;
}

static bool
try_line(struct monitor *monitor, const char *line)
{
	struct util_error error;

	return monitor_model(monitor, line, NULL, &error) == 0;
}

/* Messages, new strings and a key violation: all that allocates or sends commands as it runs. */
static void
exercise(struct monitor *monitor, const char *words, bool *told)
{
	if (tracer_state(monitor) == RECORD_TRACER_OWNER && try_line(monitor, "trace 5")) {
		WAIT_FOR(monitor,
			 count(monitor, "fw_trace_messages") == 5 || was_told(monitor, words));
		if (try_line(monitor, "strings update"))
			WAIT_FOR(monitor,
				 count(monitor, "fw_trace_gaps") == 1 || was_told(monitor, words));
	}
	if (tally(monitor, "armed_dcts") == 1 && try_line(monitor, "key_violation"))
		WAIT_FOR(monitor, count(monitor, "qp_errors") == 1 || was_told(monitor, words));
	while (monitor_poll(monitor))
		;
	*told = was_told(monitor, words);
}

static void
assert_device_unharmed(struct monitor *monitor)
{
	assert_int_equal(tally(monitor, "dma_faults"), 0);
	assert_int_equal(tally(monitor, "foreign_writes"), 0);
}

static void
each_allocation_fails(void **state)
{
	size_t descriptors = count_descriptors();
	unsigned int nth = 0, refused = 0;

	do {
		unsigned int live = allocations_live();
		bool told, fails_in_close = false;
		struct monitor *monitor;
		struct util_error error;

		nth = next_to_fail(nth);
		fail_allocation(nth);
		if (try_open(ARGUMENTS, *state, &monitor, &error) < 0) {
			if (!says(error.text, NO_MEMORY))
				fail_msg("allocation %u: %s", nth, error.text);
			refused++;
		} else {
			exercise(monitor, NO_MEMORY, &told);
			fails_in_close = !allocation_failed();
			monitor_close(monitor);
			fails_in_close &= allocation_failed();
			assert_device_unharmed(monitor);
			assert_true(fails_in_close ||
				    tally(monitor, "objects") + tally(monitor, "owned") == 0);
			monitor_drop(monitor);
		}
		/* An object that could not be destroyed keeps its memory on purpose. */
		if ((!fails_in_close && allocations_live() != live) ||
		    count_descriptors() != descriptors)
			fail_msg("allocation %u leaks", nth);
	} while (allocation_failed());
	assert_in_range(refused, 10, nth - 10);
}

static void
each_command_fails(void **state)
{
	size_t descriptors = count_descriptors();
	unsigned int nth = 0;
	bool reached = true;

	fail_allocation(0);
	while (reached) {
		unsigned int live = allocations_live();
		struct monitor *monitor;
		struct util_error error;
		bool told, before_close;
		char scenario[128];

		nth = next_to_fail(nth);
		snprintf(scenario, sizeof(scenario), "%s\nfail %u syndrome=0xbad", (char *)*state,
			 nth);
		if (try_open(ARGUMENTS, scenario, &monitor, &error) < 0) {
			if (strstr(error.text, "syndrome 0xbad") == NULL)
				fail_msg("command %u: %s", nth, error.text);
			assert_int_equal(allocations_live(), live);
			continue;
		}
		before_close = tally(monitor, "commands_failed") > 0;
		exercise(monitor, "*syndrome 0x*", &told);
		if (before_close && !told)
			fail_msg("nothing tells of command %u", nth);
		before_close = tally(monitor, "commands_failed") > 0;
		monitor_close(monitor);
		reached = tally(monitor, "commands_failed") > 0;
		assert_device_unharmed(monitor);
		/* What the device refuses to let go of is leaked on purpose. */
		if (before_close || !reached)
			assert_int_equal(tally(monitor, "objects") + tally(monitor, "owned"), 0);
		monitor_drop(monitor);
		if ((before_close || !reached) && allocations_live() != live)
			fail_msg("command %u leaks", nth);
		assert_int_equal(count_descriptors(), descriptors);
	}
	assert_true(nth > 50);
}

int
main(void)
{
	static char kernel[] = "set access kernel", vfio[] = "set access vfio";
	const struct CMUnitTest tests[] = {
		{"each_allocation_fails", each_allocation_fails, .initial_state = kernel},
		{"each_allocation_fails_under_vfio", each_allocation_fails, .initial_state = vfio},
		{"each_command_fails", each_command_fails, .initial_state = kernel},
		{"each_command_fails_under_vfio", each_command_fails, .initial_state = vfio},
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
