/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"

#define BLOCKS 16
#define HEAD_START (BLOCKS / 4)

static struct fwtrace_block buffer[BLOCKS];
static struct fwtrace_block block;
static struct fwtrace_ring *ring;
static uint64_t written;

static int
start(UTIL_UNUSED void **state)
{
	written = 0;
	ring = fwtrace_ring_create(buffer, sizeof(buffer));
	return ring == NULL;
}

static int
stop(UTIL_UNUSED void **state)
{
	fwtrace_ring_destroy(ring);
	return 0;
}

static void
write_next(uint64_t ticks)
{
	rig_write_block(&buffer[written++ % BLOCKS], ticks);
}

static void
expect_block(uint64_t ticks)
{
	assert_false(fwtrace_ring_idle(ring));
	assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_BLOCK);
	assert_int_equal(rig_check_block(&block), ticks);
}

/* The queue is the numbers from `head` to `written`. The clock wraps halfway. */
static void
test_the_ring_against_a_plain_queue(UTIL_UNUSED void **state)
{
	const uint64_t rounds = 20000;
	const uint64_t epoch = FWTRACE_TICKS_MASK - 5 * rounds;
	uint64_t since_gap = UINT32_MAX;
	uint64_t head = 0;
	uint64_t gaps = 0;

	for (uint64_t round = 0; round < rounds; round++) {
		for (uint32_t n = rig_random(rig_random(4) == 0 ? 3 * BLOCKS : 5); n > 0; n--)
			write_next(epoch + written);
		/* The device has begun its next block. */
		buffer[written % BLOCKS].events[0] = 0;
		if (written - head >= BLOCKS) {
			assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_GAP);
			head = written - (BLOCKS - 1) + (since_gap <= HEAD_START ? HEAD_START : 0);
			since_gap = 0;
			gaps++;
		}
		for (uint32_t n = 1 + rig_random(BLOCKS); n > 0 && head < written; n--, since_gap++)
			expect_block(epoch + head++);
		assert_int_equal(fwtrace_ring_idle(ring), head == written);
	}
	assert_true(gaps > 1000 && epoch + written > FWTRACE_TICKS_MASK);
}

static void
test_overruns_with_no_block_between_are_one_gap(UTIL_UNUSED void **state)
{
	for (unsigned int lap = 0; lap < 3; lap++) {
		for (unsigned int i = 0; i < BLOCKS + 3; i++)
			write_next(written);
		assert_int_equal(fwtrace_ring_read(ring, &block),
				 lap == 0 ? FWTRACE_GAP : FWTRACE_NONE);
	}
	expect_block(written - (BLOCKS - 1) + HEAD_START);
}

static void
test_a_clock_that_stops_or_steps_back_loses_nothing(UTIL_UNUSED void **state)
{
	for (uint64_t i = 0; i < UINT64_C(3) * BLOCKS; i++) {
		uint64_t ticks = i < BLOCKS + 2 ? 5000 + i : i / 2;

		write_next(ticks);
		expect_block(ticks);
		assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_NONE);
	}
}

static void
test_a_block_is_not_read_until_its_timestamp_is_written(UTIL_UNUSED void **state)
{
	buffer[0].events[0] = 1;
	assert_true(fwtrace_ring_idle(ring));
	buffer[0].events[FWTRACE_BLOCK_EVENTS - 1] = 1;
	assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_NONE);
	write_next(7);
	expect_block(7);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_the_ring_against_a_plain_queue, start, stop),
		cmocka_unit_test_setup_teardown(test_overruns_with_no_block_between_are_one_gap,
						start, stop),
		cmocka_unit_test_setup_teardown(test_a_clock_that_stops_or_steps_back_loses_nothing,
						start, stop),
		cmocka_unit_test_setup_teardown(
			test_a_block_is_not_read_until_its_timestamp_is_written, start, stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
