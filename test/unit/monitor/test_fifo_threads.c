/* SPDX-License-Identifier: BSD-3-Clause */

#include <sched.h>
#include <stdlib.h>

#include "support.h"

#define CAPACITY 16
#define PRODUCERS 4
#define ITEMS_EACH 50000

static struct fifo fifo;

static void
it_behaves_as_a_plain_queue(void **state UTIL_UNUSED)
{
	unsigned int seed = 1;
	uint64_t pushed = 0, popped = 0;

	assert_int_equal(fifo_init(&fifo, CAPACITY, sizeof(uint64_t)), 0);
	for (int i = 0; i < 100000; i++) {
		uint32_t limit = 1 + rand_r(&seed) % CAPACITY;
		uint64_t *item;

		if (rand_r(&seed) % 3 != 0) {
			item = fifo_claim(&fifo, limit);
			assert_int_equal(item != NULL, pushed - popped < limit);
			if (item != NULL) {
				*item = pushed++;
				fifo_publish(item);
			}
		} else {
			item = fifo_peek(&fifo);
			assert_int_equal(item != NULL, pushed > popped);
			if (item != NULL) {
				assert_int_equal(*item, popped++);
				fifo_pop(&fifo);
			}
		}
		assert_int_equal(fifo_used(&fifo), pushed - popped);
	}
	fifo_free(&fifo);
}

static void *
produce(void *arg)
{
	for (uint64_t number = 0; number < ITEMS_EACH; number++) {
		uint64_t *item;

		while ((item = fifo_claim(&fifo, fifo.capacity)) == NULL)
			sched_yield();
		item[0] = (uintptr_t)arg;
		item[1] = number;
		fifo_publish(item);
	}
	return NULL;
}

static void
each_producers_items_come_once_and_in_order(void **state UTIL_UNUSED)
{
	uint64_t next[PRODUCERS] = {0};
	pthread_t threads[PRODUCERS];

	assert_int_equal(fifo_init(&fifo, CAPACITY * 64, 2 * sizeof(uint64_t)), 0);
	for (uintptr_t i = 0; i < PRODUCERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, produce, (void *)i), 0);
	for (int i = 0; i < PRODUCERS * ITEMS_EACH; i++) {
		const uint64_t *item;

		while ((item = fifo_peek(&fifo)) == NULL)
			sched_yield();
		assert_int_equal(item[1], next[item[0]]++);
		fifo_pop(&fifo);
	}
	for (int i = 0; i < PRODUCERS; i++)
		pthread_join(threads[i], NULL);
	assert_null(fifo_peek(&fifo));
	fifo_free(&fifo);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_behaves_as_a_plain_queue),
		cmocka_unit_test(each_producers_items_come_once_and_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
