/* SPDX-License-Identifier: BSD-3-Clause */

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

/* NICDIAG_KILLS asks for another number of rounds. */
#define DEFAULT_KILLS 100
#define LONGEST_RUN_US 4000

/* The kernel's timer sends the signal, so that it can arrive between any two instructions. */
static void
write_until_killed(volatile uint64_t *finished, uint64_t delay_us)
{
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
	struct itimerspec delay = {.it_value.tv_nsec = (long)(delay_us * NS_PER_US)};
	struct journal *journal = must_create();
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
	    timer_settime(timer, 0, &delay, NULL) != 0)
		_exit(1);
	for (uint64_t seq = 1;; seq++) {
		append_records(journal, seq, seq);
		*finished = seq;
	}
}

/* The rings hold the newest records of all that were written, each without a hole. */
static void
check_survivors(uint64_t finished)
{
	struct journal *journal = must_open(PATH);
	struct journal_status status;
	struct journal_cursor end;
	struct journal_loss loss;
	uint64_t count = read_all(journal, &loss);
	uint64_t written = 0;
	uint64_t held = 0;

	journal_get_status(journal, &status);
	assert_int_equal(status.state, JOURNAL_CRASHED);
	journal_end(journal, &end);
	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++) {
		written += end.next[ring];
		held += MIN(end.next[ring], journal->rings[ring].slots);
	}
	assert_in_range(written, finished, finished + 1);
	/* The record in progress may have taken the slot of its ring's oldest. */
	assert_in_range(held - count, 0, written == finished);
	assert_int_equal(count + loss.overwritten, written);
	assert_int_equal(loss.damaged, 0);
	journal_close(journal);
}

static void
sigkill_loses_no_finished_record_and_tears_none(void **state UTIL_UNUSED)
{
	uint64_t *finished = mmap(NULL, sizeof(*finished), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const char *asked = getenv("NICDIAG_KILLS");
	uint64_t kills = DEFAULT_KILLS;

	assert_ptr_not_equal(finished, MAP_FAILED);
	if (asked != NULL)
		assert_int_equal(util_parse_number(asked, UINT32_MAX, &kills), 0);
	for (uint64_t round = 0; round < kills; round++) {
		pid_t child;
		int status;

		*finished = 0;
		child = fork();
		assert_true(child >= 0);
		if (child == 0)
			write_until_killed(finished, 1 + mix(round) % LONGEST_RUN_US);
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
		check_survivors(*finished);
	}
	munmap(finished, sizeof(*finished));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(sigkill_loses_no_finished_record_and_tears_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
