/* SPDX-License-Identifier: BSD-3-Clause */

/* The writer outlives whatever happens to its file, and leaves other signals as they were. */

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "support.h"

#define HANDLED 42
#define NO_NAMESPACE 77

static void
repair(struct journal *journal)
{
	struct util_error error;

	assert_int_equal(journal_check(journal, &error), 1);
	assert_int_equal(journal_repair(journal, &error), 0);
}

static uint64_t
records_in(const char *path)
{
	struct journal *journal = must_open(path);
	struct journal_loss loss;
	uint64_t count = read_all(journal, &loss);
	char value[JOURNAL_FACT_SIZE];

	assert_int_equal(loss.damaged, 0);
	assert_int_equal(journal->status.state, JOURNAL_LIVE);
	assert_true(journal_get_fact(journal, "application", value));
	journal_close(journal);
	return count;
}

static void
records_reach_a_file_again_after_each_truncation(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();
	struct util_error error;

	for (uint64_t first = 1; first < 400; first += 100) {
		append_records(journal, first, first + 49);
		assert_int_equal(truncate(PATH, 0), 0);
		append_records(journal, first + 50, first + 79);
		repair(journal);
		append_records(journal, first + 80, first + 99);
		assert_int_equal(records_in(PATH), 50);
		assert_int_equal(journal_check(journal, &error), 0);
	}
	journal_close(journal);
}

static void
a_half_made_file_is_not_read_as_an_empty_journal(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create(), *reader;
	struct util_error error;

	append_records(journal, 1, 10);
	assert_int_equal(unlink(PATH), 0);
	assert_int_equal(journal_check(journal, &error), 1);
	assert_int_equal(journal_open(PATH, &reader, &error), -EAGAIN);
	assert_int_equal(journal_repair(journal, &error), 0);
	assert_int_equal(records_in(PATH), 10);
	journal_close(journal);
}

static void
a_removed_or_renamed_file_is_made_again_whole(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();

	append_records(journal, 1, 100);
	assert_int_equal(unlink(PATH), 0);
	repair(journal);
	assert_int_equal(rename(PATH, "rotated"), 0);
	close(creat(PATH, 0644));
	repair(journal);
	append_records(journal, 101, 110);
	assert_int_equal(records_in(PATH), 110);
	journal_close(journal);
}

static void
reports_that_went_with_the_file_block_no_later_one(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();
	struct journal_clock clock = {0};
	struct util_error error;
	struct record record;

	report_wc(journal, 1, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(truncate(PATH, 0), 0);
	report_wc(journal, 2, IBV_WC_RETRY_EXC_ERR);
	repair(journal);
	assert_int_equal(journal_check(journal, &error), 0);
	assert_false(journal_decode_report(fifo_peek(journal->reports), &clock, &record));
	journal_pop_report(journal);
	assert_true(journal_decode_report(fifo_peek(journal->reports), &clock, &record));
	assert_int_equal(record.error.qpn, 2);
	journal_close(journal);
}

/* A hole in a file on a full disk raises SIGBUS, as any page can on a copy-on-write file system. */
static int
fill_the_disk(uint64_t unused UTIL_UNUSED)
{
	struct journal *journal;
	int filler;

	if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
	    mount("small", "small", "tmpfs", 0, "size=12m") != 0 || chdir("small") != 0)
		return NO_NAMESPACE;
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	journal = must_create();
	append_records(journal, 1, 20);
	assert_int_equal(fallocate(journal->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				   (off_t)journal->rings[RING_READINGS].offset, 1 << 21),
			 0);
	filler = creat("filler", 0600);
	while (write(filler, journal->facts, sizeof(journal->facts)) > 0)
		;
	journal->bytes[journal->rings[RING_MINUTES].offset] = 0;
	append_records(journal, 21, 30);
	repair(journal);
	assert_int_equal(strncmp(journal_path(journal), "/proc/", 6), 0);
	assert_int_equal(records_in(journal_path(journal)), 30);
	assert_int_equal(ftruncate(filler, 0), 0);
	repair(journal);
	assert_int_equal(records_in(PATH), 30);
	return 0;
}

static void
a_full_disk_moves_it_to_memory_until_there_is_room(void **state UTIL_UNUSED)
{
	int status;

	assert_int_equal(mkdir("small", 0700), 0);
	status = run_child(fill_the_disk, 0);
	if (WEXITSTATUS(status) == NO_NAMESPACE)
		skip();
	assert_int_equal(status, 0);
}

static struct sigaction before_application;

static void
exit_handled(int number UTIL_UNUSED)
{
	_exit(HANDLED);
}

static void
hand_back(int number, siginfo_t *info, void *context)
{
	before_application.sa_sigaction(number, info, context);
}

enum application {
	NO_HANDLER,
	HANDLER_BEFORE,
	HANDLER_AFTER,
	CHAINING_HANDLER_AFTER,
	BLOCKS_SIGNALS,
	IS_SENT_THE_SIGNAL,
};

static int
truncate_then_fault(uint64_t application)
{
	struct sigaction chaining = {.sa_sigaction = hand_back, .sa_flags = SA_SIGINFO};
	struct journal *journal;
	struct util_error error;
	volatile char *other;
	sigset_t all;

	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	signal(SIGBUS, application == HANDLER_BEFORE ? exit_handled : SIG_DFL);
	sigfillset(&all);
	if (application == BLOCKS_SIGNALS)
		sigprocmask(SIG_BLOCK, &all, NULL);
	journal = must_create();
	if (application == HANDLER_AFTER)
		signal(SIGBUS, exit_handled);
	if (application == CHAINING_HANDLER_AFTER)
		sigaction(SIGBUS, &chaining, &before_application);
	if (journal_check(journal, &error) != 0 || truncate(PATH, 0) != 0)
		return 1;
	append_records(journal, 1, 10);
	close(creat("survived", 0600));
	if (application == IS_SENT_THE_SIGNAL)
		return kill(getpid(), SIGBUS);
	other = mmap(NULL, 1, PROT_READ, MAP_SHARED, open("survived", O_RDONLY), 0);
	return *other;
}

static void
every_other_sigbus_is_passed_on(void **state UTIL_UNUSED)
{
	for (uint64_t application = NO_HANDLER; application <= IS_SENT_THE_SIGNAL; application++) {
		int status = run_child(truncate_then_fault, application);

		assert_int_equal(unlink("survived"), 0);
		if (application == HANDLER_BEFORE || application == HANDLER_AFTER)
			assert_int_equal(WEXITSTATUS(status), HANDLED);
		else
			assert_int_equal(WTERMSIG(status), SIGBUS);
	}
}

static bool
maps_the_file(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	bool found = false;
	char line[512];

	while (fgets(line, sizeof(line), maps) != NULL)
		found |= strstr(line, PATH) != NULL;
	fclose(maps);
	return found;
}

/* The helper stays until the test closes the pipe, and tells what it found through the other. */
static int to_helper[2], from_helper[2];

static int
leave_a_helper(uint64_t unused UTIL_UNUSED)
{
	struct journal *journal = must_create();
	char mapped;

	if (fork() != 0)
		return 0;
	close(to_helper[1]);
	report_wc(journal, 1, IBV_WC_RETRY_EXC_ERR);
	mapped = maps_the_file();
	return write(from_helper[1], &mapped, 1) + read(to_helper[0], &mapped, 1);
}

static void
a_forked_child_holds_neither_the_lock_nor_the_mapping(void **state UTIL_UNUSED)
{
	char mapped = true;

	assert_int_equal(pipe(to_helper) | pipe(from_helper), 0);
	assert_int_equal(run_child(leave_a_helper, 0), 0);
	close(from_helper[1]);
	assert_int_equal(read(from_helper[0], &mapped, 1), 1);
	assert_false(mapped);
	journal_close(must_create());
	assert_int_equal(access(PATH JOURNAL_KEPT_UNCLOSED, F_OK), 0);
	close(to_helper[1]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		/* First, so that its children have never had a journal. */
		JOURNAL_TEST(every_other_sigbus_is_passed_on),
		JOURNAL_TEST(records_reach_a_file_again_after_each_truncation),
		JOURNAL_TEST(a_half_made_file_is_not_read_as_an_empty_journal),
		JOURNAL_TEST(a_removed_or_renamed_file_is_made_again_whole),
		JOURNAL_TEST(reports_that_went_with_the_file_block_no_later_one),
		JOURNAL_TEST(a_full_disk_moves_it_to_memory_until_there_is_room),
		JOURNAL_TEST(a_forked_child_holds_neither_the_lock_nor_the_mapping),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
