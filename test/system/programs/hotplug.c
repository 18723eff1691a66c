/* SPDX-License-Identifier: BSD-3-Clause */

/* Plugs and unplugs a device on port 0, while another thread reads that port's xstats. */

#include <glob.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_service.h>

#include "checks.h"

#define MAX_XSTATS 256
#define WARM_UP 10
#define BYTES_A_TURN 2048 /* EAL keeps a little of each hot-plug for itself */

static atomic_bool done;
static atomic_uint readings_with_ours;

static void *
read_xstats(void *arg)
{
	struct rte_eth_xstat_name names[MAX_XSTATS];
	struct rte_eth_xstat xstats[MAX_XSTATS];

	while (!done) {
		rte_eth_xstats_get_names(0, names, MAX_XSTATS);
		readings_with_ours += rte_eth_xstats_get(0, xstats, MAX_XSTATS) > *(int *)arg;
		usleep(100);
	}
	return NULL;
}

static size_t
count_paths(const char *pattern)
{
	glob_t found;
	size_t count;

	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

static size_t
heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void
cycle(long turns)
{
	for (long i = 0; i < turns; i++) {
		assert_int_equal(rte_dev_probe("net_nicdiag0,dev=model,attach=net_null0"), 0);
		assert_int_equal(xstat(0, "device_is_model"), 1);
		assert_int_equal(rte_eal_hotplug_remove("vdev", "net_nicdiag0"), 0);
	}
}

/* The telemetry clients connect before the first line of input, and go idle before the second. */
void
plug_and_unplug(void **state __rte_unused)
{
	long turns = strtol(check_argument, NULL, 10);
	int bare = rte_eth_xstats_get(0, NULL, 0);
	size_t descriptors, threads, heap;
	pthread_t reader;

	assert_int_equal(pthread_create(&reader, NULL, read_xstats, &bare), 0);
	cycle(WARM_UP);
	puts("warm");
	getchar();
	descriptors = count_paths("/proc/self/fd/*");
	threads = count_paths("/proc/self/task/*");
	heap = heap_bytes();
	cycle(turns);
	puts("cycled");
	getchar();
	assert_int_equal(count_paths("/proc/self/fd/*"), descriptors);
	assert_int_equal(count_paths("/proc/self/task/*"), threads);
	assert_in_range(heap_bytes(), 0, heap + (size_t)turns * BYTES_A_TURN);
	assert_int_equal(rte_service_get_count(), 0);
	done = true;
	pthread_join(reader, NULL);
	assert_true(readings_with_ours > 0);
}
