/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define NO_NAMESPACE 77
#define JOURNAL_SIZE 10143744

static int
try_create(const char *path, struct util_error *error)
{
	struct journal *journal;
	int ret = journal_create(path, &(struct journal_info){0}, &journal, error);

	if (ret == 0)
		journal_close(journal);
	return ret;
}

static void
assert_refused(const char *path, int errnum, const char *words)
{
	struct util_error error;

	assert_int_equal(try_create(path, &error), -errnum);
	if (strstr(error.text, words) == NULL)
		fail_msg("'%s' lacks '%s'", error.text, words);
}

static int
in_child(int (*body)(uint64_t), uint64_t argument)
{
	int status = run_child(body, argument);

	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

/* A run is known by how many records it wrote. */
static struct journal *
run_with(enum record_kind kind, uint64_t records)
{
	struct journal *journal = must_create();

	for (uint64_t i = 0; i < records; i++)
		journal_append(journal, &(struct record){.kind = kind});
	return journal;
}

static int
crash_after(uint64_t errors)
{
	return run_with(RECORD_QP_ERROR, errors) == NULL;
}

static int
exit_unclosed_after(uint64_t messages)
{
	return run_with(RECORD_FW, messages) == NULL;
}

static uint64_t
records_in(const char *path)
{
	struct journal *journal = must_open(path);
	uint64_t count = journal->seq;

	journal_close(journal);
	return count;
}

static enum journal_state
state_of(const char *path)
{
	struct journal *journal = must_open(path);
	struct journal_status status;

	journal_get_status(journal, &status);
	journal_close(journal);
	return status.state;
}

static void
it_is_private_and_allocated_in_full(void **state UTIL_UNUSED)
{
	mode_t mask = umask(0);
	struct stat status;

	journal_close(must_create());
	umask(mask);
	assert_int_equal(stat(PATH, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_int_equal(status.st_size, JOURNAL_SIZE);
	assert_true(status.st_blocks * 512 >= JOURNAL_SIZE);
}

static void
live_closed_and_crashed_can_be_told_apart(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();

	assert_int_equal(state_of(PATH), JOURNAL_LIVE);
	journal_close(journal);
	assert_int_equal(state_of(PATH), JOURNAL_CLOSED);
	in_child(crash_after, 1);
	assert_int_equal(state_of(PATH), JOURNAL_CRASHED);
}

static void
the_info_is_current_and_printable(void **state UTIL_UNUSED)
{
	struct journal *writer = must_create();
	struct journal_info info;
	struct journal *reader;

	journal_set_fw_ver(writer, "1\033[2J");
	reader = must_open(PATH);
	journal_get_info(reader, &info);
	assert_string_equal(info.fw_ver, "1\\x1b[2J");
	assert_int_equal(info.pid, getpid());
	assert_int_equal(info.model, 1);
	journal_close(reader);
	journal_close(writer);
}

static int
second_writer(uint64_t unused UTIL_UNUSED)
{
	struct util_error error;

	return -try_create(PATH, &error);
}

static void
there_is_only_one_writer(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();

	append_records(journal, 1, 5);
	assert_refused(PATH, EBUSY, "is in use");
	assert_int_equal(in_child(second_writer, 0), EBUSY);
	assert_int_equal(records_in(PATH), 5);
	journal_close(journal);
}

static void
restarts_and_failed_probes_keep_each_fault(void **state UTIL_UNUSED)
{
	in_child(crash_after, 9);
	journal_close(run_with(RECORD_QP_ERROR, 8));
	for (uint64_t run = 1; run <= 4; run++) {
		in_child(exit_unclosed_after, 10 + run);
		journal_close(run_with(RECORD_FW, run));
	}
	for (int probe = 0; probe < 3; probe++) {
		struct journal *journal = must_create();

		journal_discard(journal);
		journal_close(journal);
	}
	assert_int_equal(records_in(PATH JOURNAL_KEPT_CRASH), 9);
	assert_int_equal(records_in(PATH JOURNAL_KEPT_FAULT), 8);
	assert_int_equal(records_in(PATH JOURNAL_KEPT_UNCLOSED), 14);
	assert_int_equal(records_in(PATH JOURNAL_KEPT_CLOSED), 4);
	assert_int_equal(access(PATH JOURNAL_KEPT_REPEAT, F_OK), -1);
}

static void
one_that_a_power_cut_left_as_zeros_is_moved_aside(void **state UTIL_UNUSED)
{
	close(creat(PATH, 0600));
	assert_int_equal(truncate(PATH, JOURNAL_SIZE - 1), 0);
	assert_refused(PATH, EEXIST, "is not a nicdiag journal");
	assert_int_equal(truncate(PATH, JOURNAL_SIZE), 0);
	journal_close(must_create());
	assert_int_equal(access(PATH JOURNAL_KEPT_CRASH, F_OK), 0);
}

static void
a_default_path_gives_way_to_a_sibling_or_to_memory(void **state UTIL_UNUSED)
{
	static const char *const no_file[] = {"", "missing/" PATH};
	struct journal *first = must_create(), *second;
	struct journal_info info = {0};
	struct util_error error;

	assert_int_equal(journal_create_default(PATH, &info, &second, &error), 0);
	assert_string_equal(basename(journal_path(second)), "test.2.journal");
	journal_close(second);
	journal_close(first);
	for (size_t i = 0; i < UTIL_DIM(no_file); i++) {
		assert_int_equal(journal_create_default(no_file[i], &info, &second, &error), 1);
		assert_non_null(strstr(error.text, "kept in memory"));
		append_records(second, 1, 7);
		assert_int_equal(truncate(journal_path(second), 0), -1);
		assert_int_equal(records_in(journal_path(second)), 7);
		assert_int_equal(state_of(journal_path(second)), JOURNAL_LIVE);
		journal_close(second);
	}
}

static void
a_crash_loop_keeps_its_first_and_last(void **state UTIL_UNUSED)
{
	const struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
	glob_t files;

	for (uint64_t run = 1; run <= 6; run++)
		in_child(crash_after, run);
	assert_int_equal(records_in(PATH JOURNAL_KEPT_CRASH), 1);
	assert_int_equal(records_in(PATH JOURNAL_KEPT_REPEAT), 5);

	assert_int_equal(utimensat(AT_FDCWD, PATH JOURNAL_KEPT_CRASH, long_ago, 0), 0);
	assert_int_equal(utimensat(AT_FDCWD, PATH JOURNAL_KEPT_REPEAT, long_ago, 0), 0);
	journal_close(must_create());
	assert_int_equal(records_in(PATH JOURNAL_KEPT_OLDER), 1);
	assert_int_equal(records_in(PATH JOURNAL_KEPT_CRASH), 6);
	assert_int_equal(glob("*", 0, NULL, &files), 0);
	assert_int_equal(files.gl_pathc, 3);
	globfree(&files);
}

static void
other_files_and_links_are_left_alone(void **state UTIL_UNUSED)
{
	int fd = open("notes", O_WRONLY | O_CREAT, 0644);
	struct stat status;

	assert_int_equal(fchmod(fd, 0644), 0);
	assert_int_equal(write(fd, "notes\n", 6), 6);
	close(fd);
	assert_refused("notes", EEXIST, "not a nicdiag journal");
	assert_int_equal(symlink("notes", "link"), 0);
	assert_refused("link", ELOOP, "symbolic link");
	close(open("empty", O_WRONLY | O_CREAT, 0600));
	assert_int_equal(link("empty", "alias"), 0);
	assert_refused("alias", EMLINK, "hard link");
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_refused("fifo", EINVAL, "not a regular file");
	assert_refused("missing/journal", ENOENT, "missing/journal");

	assert_int_equal(symlink("notes", PATH JOURNAL_KEPT_CLOSED), 0);
	journal_close(must_create());
	journal_close(must_create());
	assert_int_equal(stat("notes", &status), 0);
	assert_int_equal(status.st_size, 6);
	assert_int_equal(status.st_mode & 0777, 0644);
}

static int
create_under_limit(uint64_t bytes)
{
	struct util_error error;

	setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
	return -try_create(PATH, &error);
}

static void
a_file_size_limit_is_an_error_and_no_signal(void **state UTIL_UNUSED)
{
	assert_int_equal(in_child(create_under_limit, JOURNAL_SIZE - 1), EFBIG);
	assert_int_equal(in_child(create_under_limit, JOURNAL_SIZE), 0);
}

static int
create_on_small_disk(uint64_t unused UTIL_UNUSED)
{
	struct util_error error;
	int ret;

	if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
	    mount("small", "small", "tmpfs", 0, "size=1m") != 0)
		return NO_NAMESPACE;
	ret = try_create("small/" PATH, &error);
	return access("small/" PATH, F_OK) == 0 ? EEXIST : -ret;
}

static void
a_full_disk_is_an_error_and_leaves_nothing(void **state UTIL_UNUSED)
{
	int result;

	assert_int_equal(mkdir("small", 0700), 0);
	result = in_child(create_on_small_disk, 0);
	if (result == NO_NAMESPACE)
		skip();
	assert_int_equal(result, ENOSPC);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(it_is_private_and_allocated_in_full),
		JOURNAL_TEST(live_closed_and_crashed_can_be_told_apart),
		JOURNAL_TEST(the_info_is_current_and_printable),
		JOURNAL_TEST(there_is_only_one_writer),
		JOURNAL_TEST(restarts_and_failed_probes_keep_each_fault),
		JOURNAL_TEST(one_that_a_power_cut_left_as_zeros_is_moved_aside),
		JOURNAL_TEST(a_default_path_gives_way_to_a_sibling_or_to_memory),
		JOURNAL_TEST(a_crash_loop_keeps_its_first_and_last),
		JOURNAL_TEST(other_files_and_links_are_left_alone),
		JOURNAL_TEST(a_file_size_limit_is_an_error_and_no_signal),
		JOURNAL_TEST(a_full_disk_is_an_error_and_leaves_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
