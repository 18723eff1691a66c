/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include "support.h"

#define TOTAL 120000

/* The plain queue: every record's ring, and how far the reader has come. */
struct queue {
	uint8_t rings[TOTAL + 1];
	uint64_t positions[TOTAL + 1];
	uint64_t counts[JOURNAL_RINGS];
	uint64_t written;
	uint64_t read;
};

static uint64_t
queue_pop(struct queue *queue, const struct ring *rings, unsigned int lanes)
{
	while (queue->read < queue->written) {
		uint64_t seq = ++queue->read;
		unsigned int ring = queue->rings[seq];

		if ((lanes & JOURNAL_LANE(rings[ring].lane)) != 0 &&
		    queue->counts[ring] - queue->positions[seq] <= rings[ring].slots)
			return seq;
	}
	return 0;
}

static void
push(struct queue *queue, struct journal *journal)
{
	uint64_t seq = ++queue->written;
	struct record record;

	queue->rings[seq] = make_record(seq, &record);
	if (queue->rings[seq] == RING_ERRORS && queue->counts[RING_FIRST_ERRORS] < 4)
		queue->rings[seq] = RING_FIRST_ERRORS;
	queue->positions[seq] = queue->counts[queue->rings[seq]]++;
	record.seq = 0;
	journal_append(journal, &record);
	assert_int_equal(record.seq, seq);
}

static void
compare_with_queue(unsigned int lanes, uint64_t seed)
{
	static struct queue queue;
	struct journal *writer = must_create();
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	uint64_t delivered = 0;
	uint64_t wanted = 0;

	memset(&queue, 0, sizeof(queue));
	while (queue.read < TOTAL) {
		uint64_t burst = (seed = mix(seed)) % 8 == 0 ? seed % 30000 : seed % 50;

		while (burst-- > 0 && queue.written < TOTAL)
			push(&queue, writer);
		for (uint64_t reads = (seed = mix(seed)) % 600; reads > 0; reads--) {
			uint64_t expected = queue_pop(&queue, writer->rings, lanes);
			struct record record;

			assert_int_equal(journal_next(writer, &cursor, lanes, &record, &loss),
					 expected != 0);
			if (expected == 0)
				break;
			assert_int_equal(record.seq, expected);
			assert_true(is_whole(&record));
			delivered++;
		}
	}
	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++)
		if ((lanes & JOURNAL_LANE(writer->rings[ring].lane)) != 0)
			wanted += queue.counts[ring];
	assert_true(loss.overwritten > 0);
	assert_int_equal(delivered + loss.overwritten, wanted);
	assert_int_equal(loss.damaged, 0);
	journal_close(writer);
}

static void
behaves_as_a_plain_queue(void **state UTIL_UNUSED)
{
	compare_with_queue(JOURNAL_ALL_LANES, 1);
	compare_with_queue(JOURNAL_LANE(JOURNAL_TRACES), 2);
	compare_with_queue(JOURNAL_LANE(JOURNAL_ERRORS) | JOURNAL_LANE(JOURNAL_FLUSHES), 3);
}

static void
floods_leave_the_errors_and_8192_messages(void **state UTIL_UNUSED)
{
	struct record error = {.kind = RECORD_QP_ERROR};
	struct record flush = {.kind = RECORD_QP_ERROR, .error.cause = FAULT_CAUSE_FLUSHED};
	struct record fw = {.kind = RECORD_FW};
	struct journal *journal = must_create();
	uint64_t counts[RECORD_KIND_END] = {0};
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct record record;

	for (int i = 0; i < 8192; i++)
		journal_append(journal, &error);
	for (int i = 0; i < 20000; i++) {
		journal_append(journal, &fw);
		journal_append(journal, &flush);
	}
	while (journal_next(journal, &cursor, JOURNAL_ALL_LANES & ~JOURNAL_LANE(JOURNAL_FLUSHES),
			    &record, &loss))
		counts[record.kind]++;
	assert_int_equal(counts[RECORD_QP_ERROR], 8192);
	assert_int_equal(counts[RECORD_FW], 8192);
	assert_true(journal->size < 10 << 20);
	journal_close(journal);
}

static void
gaps_travel_with_what_they_interrupt(void **state UTIL_UNUSED)
{
	static const enum journal_lane lanes[] = {
		[RECORD_GAP_TRACE_OVERRUN] = JOURNAL_TRACES,
		[RECORD_GAP_TRACE_RATE] = JOURNAL_TRACES,
		[RECORD_GAP_TRACE_RESTART] = JOURNAL_TRACES,
		[RECORD_GAP_KERNEL_TRACE] = JOURNAL_TRACES,
		[RECORD_GAP_ERROR_FIFO] = JOURNAL_ERRORS,
		[RECORD_GAP_EVENT_CHANNEL] = JOURNAL_EVENTS,
		[RECORD_GAP_RECORD_FIFO] = JOURNAL_EVENTS,
	};
	struct journal *journal = must_create();

	for (uint32_t cause = 0; cause < UTIL_DIM(lanes); cause++) {
		struct record record = {.kind = RECORD_GAP, .gap.cause = cause};
		struct journal_loss loss = {0};
		struct journal_cursor cursor;

		journal_end(journal, &cursor);
		journal_append(journal, &record);
		assert_true(
			journal_next(journal, &cursor, JOURNAL_LANE(lanes[cause]), &record, &loss));
		assert_int_equal(record.gap.cause, cause);
	}
	journal_close(journal);
}

static uint32_t
oldest_flushes(const struct journal *journal)
{
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct record record;

	assert_true(journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss));
	assert_int_equal(loss.damaged, 0);
	return record.flushes;
}

static void
flushes_are_counted_in_place_until_the_slot_is_reused(void **state UTIL_UNUSED)
{
	struct record error = {.kind = RECORD_QP_ERROR, .flushes = 2};
	struct journal *journal = must_create();
	uint64_t place = journal_put(journal, RING_ERRORS, &error, record_size(&error));
	struct journal_loss loss = {0};
	struct journal_cursor cursor;

	assert_int_equal(oldest_flushes(journal), 2);
	journal_set_flushes(journal, place, 77);
	assert_int_equal(oldest_flushes(journal), 77);

	while (journal->counts[RING_ERRORS] < journal->rings[RING_ERRORS].slots)
		journal_append(journal, &error);
	journal_end(journal, &cursor);
	journal_append(journal, &error);
	journal_set_flushes(journal, place, 78);
	assert_true(journal_next(journal, &cursor, JOURNAL_ALL_LANES, &error, &loss));
	assert_int_equal(error.flushes, 2);
	journal_close(journal);
}

static void
a_cursor_of_another_run_starts_again(void **state UTIL_UNUSED)
{
	struct journal *journal = must_create();
	struct journal_loss loss = {0};
	struct journal_cursor cursor;
	struct record record;

	append_records(journal, 1, 10);
	journal_end(journal, &cursor);
	assert_false(journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss));
	journal_close(journal);

	journal = must_create();
	append_records(journal, 1, 20);
	assert_true(journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss));
	assert_int_equal(record.seq, 1);

	memset(cursor.next, 0xff, sizeof(cursor.next));
	assert_false(journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss));
	assert_int_equal(loss.overwritten + loss.damaged, 0);
	journal_close(journal);
}

static void
cursors_survive_as_text(void **state UTIL_UNUSED)
{
	static const char *const bad[] = {"",
					  "1",
					  "1-2-3-4-5-6-7-8-9-a-b",
					  "1-2-3-4-5-6-7-8-9-a-b-c-d",
					  "1-2-3-4-5-6-7-8-9-a-b-",
					  "1-2-3-4-5-6-7-8-9-a-b-c ",
					  "0x1-2-3-4-5-6-7-8-9-a-b-c",
					  "1--3-4-5-6-7-8-9-a-b-c",
					  "10000000000000000-2-3-4-5-6-7-8-9-a-b-c"};
	struct journal_cursor cursor;
	struct journal_cursor parsed;
	char text[JOURNAL_CURSOR_SIZE];

	memset(&cursor, 0xfe, sizeof(cursor));
	journal_cursor_format(&cursor, text);
	assert_int_equal(journal_cursor_parse(text, &parsed), 0);
	assert_memory_equal(&parsed, &cursor, offsetof(struct journal_cursor, next[LIVE_RINGS]));
	assert_int_equal(journal_cursor_parse("0", &parsed), 0);
	assert_memory_equal(&parsed, &(struct journal_cursor){0}, sizeof(parsed));
	for (size_t i = 0; i < UTIL_DIM(bad); i++)
		assert_int_equal(journal_cursor_parse(bad[i], &parsed), -EINVAL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		JOURNAL_TEST(behaves_as_a_plain_queue),
		JOURNAL_TEST(floods_leave_the_errors_and_8192_messages),
		JOURNAL_TEST(gaps_travel_with_what_they_interrupt),
		JOURNAL_TEST(flushes_are_counted_in_place_until_the_slot_is_reused),
		JOURNAL_TEST(a_cursor_of_another_run_starts_again),
		cmocka_unit_test(cursors_survive_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
