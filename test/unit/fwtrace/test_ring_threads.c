/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>
#include <sched.h>

#include "rig.h"

#define BLOCKS 8
#define WRITTEN 200000

static struct fwtrace_block buffer[BLOCKS];

/* Bursts of any length, so that the reader both keeps up and is lapped in mid-copy. */
static void *
device(UTIL_UNUSED void *arg)
{
	for (uint64_t number = 0; number < WRITTEN; number++) {
		rig_write_block(&buffer[number % BLOCKS], number);
		if (rig_random(200) == 0)
			sched_yield();
	}
	return NULL;
}

static void
test_no_block_is_torn_or_lost_without_a_gap(UTIL_UNUSED void **state)
{
	struct fwtrace_ring *ring = fwtrace_ring_create(buffer, sizeof(buffer));
	uint64_t deadline = util_clock_ns(CLOCK_MONOTONIC) + 60 * NS_PER_SEC;
	struct fwtrace_block block;
	uint64_t next = 0;
	bool gap = false;
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, device, NULL), 0);
	while (next < WRITTEN) {
		enum fwtrace_read result = fwtrace_ring_read(ring, &block);

		if (result == FWTRACE_BLOCK) {
			uint64_t number = rig_check_block(&block);

			assert_true(gap ? number > next : number == next);
			next = number + 1;
			gap = false;
		} else if (result == FWTRACE_GAP) {
			assert_false(gap);
			gap = true;
		} else {
			assert_true(util_clock_ns(CLOCK_MONOTONIC) < deadline);
		}
	}
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_true(fwtrace_ring_idle(ring));
	fwtrace_ring_destroy(ring);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_block_is_torn_or_lost_without_a_gap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
