/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "support.h"

#define TOTAL 150000

struct reader {
	pthread_t thread;
	const struct journal *journal;
	struct journal_loss loss;
	uint64_t delivered;
	uint64_t wrong;
};

static atomic_bool finished;

static bool
info_is_whole(const struct journal *journal)
{
	struct journal_info info;

	journal_get_info(journal, &info);
	return strcmp(info.fw_ver, "22.1.1") == 0 || strcmp(info.fw_ver, "28.39.1002 (next)") == 0;
}

static void *
follow(void *arg)
{
	struct journal_cursor cursor = {0};
	struct reader *reader = arg;
	struct record record;
	uint64_t last = 0;
	bool last_round;

	do {
		last_round = finished;
		while (journal_next(reader->journal, &cursor, JOURNAL_ALL_LANES, &record,
				    &reader->loss)) {
			reader->wrong += !is_whole(&record) || record.seq <= last ||
					 (record.flushes != 0 && record.flushes != record.seq);
			last = record.seq;
			reader->delivered++;
		}
		reader->wrong += !info_is_whole(reader->journal);
	} while (!last_round);
	return NULL;
}

static void
readers_see_whole_records_in_order_and_count_the_rest(void **state UTIL_UNUSED)
{
	struct journal *writer = must_create();
	struct reader readers[] = {{.journal = writer}, {.journal = writer}};

	for (size_t i = 0; i < UTIL_DIM(readers); i++)
		assert_int_equal(pthread_create(&readers[i].thread, NULL, follow, &readers[i]), 0);
	for (uint64_t seq = 1; seq <= TOTAL; seq++) {
		struct record record;

		make_record(seq, &record);
		journal_set_flushes(writer, journal_append(writer, &record), (uint32_t)seq);
		if (seq % 1000 == 0)
			journal_set_fw_ver(writer, seq % 2000 ? "22.1.1" : "28.39.1002 (next)");
	}
	finished = true;
	for (size_t i = 0; i < UTIL_DIM(readers); i++)
		pthread_join(readers[i].thread, NULL);
	for (size_t i = 0; i < UTIL_DIM(readers); i++) {
		assert_int_equal(readers[i].wrong, 0);
		assert_int_equal(readers[i].loss.damaged, 0);
		assert_int_equal(readers[i].delivered + readers[i].loss.overwritten, TOTAL);
	}
	journal_close(writer);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(readers_see_whole_records_in_order_and_count_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
