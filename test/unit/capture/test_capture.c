/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture.h"

#include <cmocka.h>

/* The sizes that doc/capture-format.md gives. */
#define HEADER 24
#define RECORD 8
#define SETUP (RECORD + 204 + 10)
#define END (RECORD + 4)
#define BLOCK sizeof(struct fwtrace_block)

static const struct capture_device device = {"mlx5_0", "22.1.\033", 156250, true};
static const struct fwtrace_setup setup = {0, 3, 2, 3, {{16, 4, "one"}, {}, {64, 6, "other"}}};
static const struct fwtrace_block blocks[] = {{{1}}, {{2}}, {{3}}};

static char folder[32];
static char path[64];
static struct util_error error;
static struct capture_writer *writer;
static char contents[4096];

static int
start(UTIL_UNUSED void **state)
{
	snprintf(folder, sizeof(folder), "/tmp/nicdiag-capture-XXXXXX");
	snprintf(path, sizeof(path), "%s/capture", mkdtemp(folder));
	return close(creat(path, 0600));
}

static int
stop(UTIL_UNUSED void **state)
{
	char pattern[sizeof(path)];
	glob_t files;

	snprintf(pattern, sizeof(pattern), "%s/*", folder);
	if (glob(pattern, 0, NULL, &files) == 0)
		for (size_t i = 0; i < files.gl_pathc; i++)
			unlink(files.gl_pathv[i]);
	globfree(&files);
	return rmdir(folder);
}

static size_t
load(void)
{
	FILE *file = fopen(path, "r");
	size_t size = fread(contents, 1, sizeof(contents), file);

	fclose(file);
	return size;
}

/* A letter for each item, or the number of each block; '!' for an error. */
static const char *
outline(size_t size)
{
	static char letters[32];
	FILE *file = fmemopen(contents, size, "r");
	struct capture_item item = {CAPTURE_SETUP};
	struct capture_reader *reader = NULL;
	int ret = capture_reader_create(file, &reader, &error);
	char *next = letters;

	while (ret == 0 && item.kind < CAPTURE_CLOSED) {
		ret = capture_read(reader, &item, &error);
		if (ret == 0 && item.kind == CAPTURE_BLOCK)
			*next++ = (char)('0' + item.block->events[0]);
		else if (ret == 0)
			*next++ = "S?GCFUT"[item.kind];
	}
	memcpy(next, ret < 0 ? "!" : "\0", 2);
	capture_reader_destroy(reader);
	fclose(file);
	return letters;
}

static void
begin(uint64_t max_size)
{
	assert_int_equal(capture_create(path, max_size, &writer, &error), 0);
	assert_int_equal(capture_write_setup(writer, &device, &setup, &error), 0);
}

static size_t
write_sample(void)
{
	begin(UINT64_MAX);
	assert_int_equal(capture_write_blocks(writer, blocks, 2, &error), 0);
	assert_int_equal(capture_write_gap(writer, CAPTURE_GAP_RESTART, &error), 0);
	assert_int_equal(capture_write_setup(writer, &device, &setup, &error), 0);
	assert_int_equal(capture_write_blocks(writer, &blocks[2], 1, &error), 0);
	assert_int_equal(capture_close(writer, &error), 0);
	return load();
}

static void
test_what_is_written_is_read(UTIL_UNUSED void **state)
{
	struct capture_reader *reader;
	struct capture_item item;
	FILE *file;

	assert_string_equal(outline(write_sample()), "S12GS3C");
	assert_true(capture_recognise(contents, HEADER));
	file = fopen(path, "r");
	assert_int_equal(capture_reader_create(file, &reader, &error), 0);
	assert_int_equal(capture_read(reader, &item, &error), 0);
	assert_string_equal(item.device->name, "mlx5_0");
	assert_string_equal(item.device->fw_version, "22.1.\\x1b");
	assert_int_equal(item.device->frequency_khz, 156250);
	assert_true(item.device->model);
	assert_memory_equal(item.setup, &setup, 4);
	assert_int_equal(item.setup->sections[1].size, 0);
	assert_int_equal(item.setup->sections[2].base, 64);
	assert_string_equal(item.setup->sections[2].data, "other");
	for (int i = 0; i < 3; i++)
		assert_int_equal(capture_read(reader, &item, &error), 0);
	assert_int_equal(item.gap_cause, CAPTURE_GAP_RESTART);
	capture_reader_destroy(reader);
	fclose(file);
}

static void
test_a_file_cut_anywhere_gives_its_whole_blocks(UTIL_UNUSED void **state)
{
	const size_t first = HEADER + SETUP + RECORD;
	size_t size = write_sample();

	for (size_t cut = 1; cut < size; cut++) {
		const char *letters = outline(cut);

		assert_non_null(strchr(cut < HEADER ? "!" : "UT", letters[strlen(letters) - 1]));
		assert_int_equal(strchr(letters, '1') != NULL, cut >= first + BLOCK);
		assert_int_equal(strchr(letters, '2') != NULL, cut >= first + 2 * BLOCK);
	}
	assert_string_equal(outline(first + BLOCK), "S1T");
	assert_string_equal(outline(first + 2 * BLOCK), "S12U");
}

static void
test_blocks_outlive_a_killed_writer(UTIL_UNUSED void **state)
{
	pid_t child = fork();

	if (child == 0) {
		begin(UINT64_MAX);
		capture_write_blocks(writer, blocks, 3, &error);
		raise(SIGKILL);
	}
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_string_equal(outline(load()), "S123U");
}

static void
test_the_size_limit_is_kept_and_reported_once(UTIL_UNUSED void **state)
{
	const size_t two_blocks = HEADER + SETUP + RECORD + 2 * BLOCK + END;

	for (size_t limit = two_blocks - 1; limit <= two_blocks; limit++) {
		begin(limit);
		assert_int_equal(capture_write_blocks(writer, blocks, 3, &error), -EFBIG);
		assert_non_null(strstr(error.text, "reached its limit"));
		assert_int_equal(capture_write_gap(writer, CAPTURE_GAP_OVERRUN, &error), 0);
		assert_int_equal(capture_write_blocks(writer, blocks, 3, &error), 0);
		assert_int_equal(capture_missing_blocks(writer), limit == two_blocks ? 4 : 5);
		assert_int_equal(capture_close(writer, &error), 0);
		assert_true(load() <= limit);
		assert_string_equal(outline(load()), limit == two_blocks ? "S12F" : "S1F");
	}
	assert_int_equal(capture_create(path, HEADER, &writer, &error), -EFBIG);
}

static void
test_the_process_limit_on_file_size_raises_no_signal(UTIL_UNUSED void **state)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){600, 600});
		begin(UINT64_MAX);
		_exit(-capture_write_blocks(writer, blocks, 3, &error));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_string_equal(outline(load()), "S1F");
}

static void
test_the_file_is_private_and_has_one_writer(UTIL_UNUSED void **state)
{
	struct capture_writer *second;
	struct stat status;

	assert_int_equal(chmod(path, 0644), 0);
	begin(UINT64_MAX);
	assert_int_equal(capture_create(path, UINT64_MAX, &second, &error), -EWOULDBLOCK);
	assert_non_null(strstr(error.text, "in use"));
	assert_int_equal(capture_close(writer, &error), 0);
	assert_string_equal(outline(load()), "SC");
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);

	assert_int_equal(unlink(path), 0);
	assert_int_equal(symlink("nicdiag-planted", path), 0);
	assert_int_equal(capture_create(path, UINT64_MAX, &second, &error), -ELOOP);
}

static void
test_earlier_captures_are_kept_and_other_files_refused(UTIL_UNUSED void **state)
{
	struct stat status;
	FILE *notes;

	for (size_t count = 1; count <= 3; count++) {
		begin(UINT64_MAX);
		capture_write_blocks(writer, blocks, count, &error);
		capture_close(writer, &error);
	}
	assert_string_equal(outline(load()), "S123C");
	snprintf(path, sizeof(path), "%s/capture.1", folder);
	assert_string_equal(outline(load()), "S1C");
	snprintf(path, sizeof(path), "%s/capture.2", folder);
	assert_string_equal(outline(load()), "S12C");

	notes = fopen(path, "w");
	fputs("notes", notes);
	fclose(notes);
	assert_int_equal(chmod(path, 0644), 0);
	assert_int_equal(capture_create(path, UINT64_MAX, &writer, &error), -EEXIST);
	assert_non_null(strstr(error.text, "not a nicdiag capture"));
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_size, 5);
	assert_int_equal(status.st_mode & 0777, 0644);
}

static void
test_damage_is_named(UTIL_UNUSED void **state)
{
	static const struct {
		size_t offset;
		char byte;
		const char *cause;
	} cases[] = {
		{0, 'N', "not a capture"},
		{16, 2, "version 2 is newer"},
		{16, 0, "version is 0"},
		{HEADER, 9, "at byte 24: a record of no known type"},
		{HEADER, 2, "before any strings"},
		{HEADER + 4, 1, "too short"},
		{HEADER + 7, 1, "do not fill"},
		{HEADER + RECORD + 139, 9, "more string sections"},
		{HEADER + RECORD + 147, 2, "larger than"},
		{HEADER + SETUP + 4, 1, "whole blocks"},
		{HEADER + SETUP + RECORD + 2 * BLOCK + 4, 5, "wrong length"},
		{HEADER + SETUP + RECORD + 2 * BLOCK, 4, "after its end"},
	};

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		size_t size = write_sample();

		contents[cases[i].offset] = cases[i].byte;
		assert_non_null(strchr(outline(size), '!'));
		if (strstr(error.text, cases[i].cause) == NULL)
			fail_msg("\"%s\" lacks \"%s\"", error.text, cases[i].cause);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_what_is_written_is_read, start, stop),
		cmocka_unit_test_setup_teardown(test_a_file_cut_anywhere_gives_its_whole_blocks,
						start, stop),
		cmocka_unit_test_setup_teardown(test_blocks_outlive_a_killed_writer, start, stop),
		cmocka_unit_test_setup_teardown(test_the_size_limit_is_kept_and_reported_once,
						start, stop),
		cmocka_unit_test_setup_teardown(
			test_the_process_limit_on_file_size_raises_no_signal, start, stop),
		cmocka_unit_test_setup_teardown(test_the_file_is_private_and_has_one_writer, start,
						stop),
		cmocka_unit_test_setup_teardown(
			test_earlier_captures_are_kept_and_other_files_refused, start, stop),
		cmocka_unit_test_setup_teardown(test_damage_is_named, start, stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
