/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"

#define TOTAL 300

static void
write_closed(uint64_t count)
{
	struct journal *journal = must_create();

	append_records(journal, 1, count);
	journal_close(journal);
}

static void
overwrite(size_t offset, const void *bytes, size_t size)
{
	int fd = open(PATH, O_WRONLY);

	assert_int_equal(pwrite(fd, bytes, size, (off_t)offset), size);
	close(fd);
}

/* Where the file has this record of the ring of messages. */
static size_t
message_offset(uint64_t position)
{
	return RINGS_AT + position * SHORT_TEXT_SLOT;
}

static uint64_t
read_file(struct journal_loss *loss, struct journal_status *status)
{
	struct journal *journal = must_open(PATH);
	uint64_t count = read_all(journal, loss);

	journal_get_status(journal, status);
	journal_close(journal);
	return count;
}

static void
a_bad_bit_costs_one_record(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();
	struct journal_loss loss;
	struct record record;

	append_records(journal, 1, TOTAL);
	assert_true(journal_load_slot(journal, RING_TRACES, 5, &record));
	for (size_t i = 0; i < SLOT_OVERHEAD + record_size(&record); i++) {
		journal->bytes[message_offset(5) + i] ^= 0x10;
		assert_int_equal(read_all(journal, &loss), TOTAL - 1);
		assert_int_equal(loss.damaged, 1);
		journal->bytes[message_offset(5) + i] ^= 0x10;
	}
	journal_close(journal);
}

static void
a_damaged_count_hides_nothing(void **state UTIL_UNUSED)
{
	static const uint64_t wrong[] = {0, 7, 100000, UINT64_MAX};
	struct journal_status status;
	struct journal_loss loss;

	write_closed(TOTAL);
	for (size_t i = 0; i < UTIL_DIM(wrong); i++) {
		overwrite(offsetof(struct journal_header, heads[0].count), &wrong[i], 8);
		assert_int_equal(read_file(&loss, &status), TOTAL);
		assert_int_equal(loss.damaged + loss.overwritten, 0);
	}
}

static void
the_info_has_a_spare_copy(void **state UTIL_UNUSED)
{
	struct journal_info info;
	struct journal *journal;

	write_closed(1);
	overwrite(offsetof(struct journal_header, infos[0].info.name), "X", 1);
	journal = must_open(PATH);
	journal_get_info(journal, &info);
	assert_string_equal(info.name, "net_nicdiag0");
	journal_close(journal);
}

static void
a_lost_header_loses_no_record(void **state UTIL_UNUSED)
{
	static const char zeros[JOURNAL_HEADER_SIZE];
	struct journal_status status;
	struct journal_loss loss;

	write_closed(TOTAL);
	overwrite(0, zeros, sizeof(zeros));
	assert_int_equal(read_file(&loss, &status), TOTAL);
	assert_true(status.header_damaged);
}

static void
a_short_file_gives_what_it_has(void **state UTIL_UNUSED)
{
	size_t size = message_offset(10) + SLOT_OVERHEAD;
	struct journal_status status;
	struct journal_loss loss;
	struct stat whole;

	write_closed(TOTAL);
	assert_int_equal(stat(PATH, &whole), 0);
	assert_int_equal(truncate(PATH, (off_t)size), 0);
	assert_int_equal(read_file(&loss, &status), 10);
	assert_int_equal(loss.damaged, TOTAL - 10);
	assert_int_equal(status.missing_bytes, whole.st_size - size);
}

static void
assert_refused(const char *path, int errnum, const char *words)
{
	struct journal *journal;
	struct util_error error;

	assert_int_equal(journal_open(path, &journal, &error), -errnum);
	if (strstr(error.text, words) == NULL)
		fail_msg("'%s' lacks '%s'", error.text, words);
}

static void
other_files_are_refused_with_the_reason(void **state UTIL_UNUSED)
{
	uint64_t version = JOURNAL_VERSION + 1;

	assert_refused(PATH, ENOENT, "No such file");
	assert_refused(".", EINVAL, "not a regular file");
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_refused("fifo", EINVAL, "not a regular file");
	write_closed(TOTAL);
	overwrite(offsetof(struct journal_identity, version), &version, sizeof(version));
	assert_refused(PATH, EPROTONOSUPPORT, "format version 3; this nicdiag reads version 2");
	assert_int_equal(truncate(PATH, 0), 0);
	assert_refused(PATH, EINVAL, "is empty");
	overwrite(0, "some text\n", 10);
	assert_refused(PATH, EINVAL, "not a nicdiag journal");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(a_bad_bit_costs_one_record),
		JOURNAL_TEST(a_damaged_count_hides_nothing),
		JOURNAL_TEST(the_info_has_a_spare_copy),
		JOURNAL_TEST(a_lost_header_loses_no_record),
		JOURNAL_TEST(a_short_file_gives_what_it_has),
		JOURNAL_TEST(other_files_are_refused_with_the_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
