/* SPDX-License-Identifier: BSD-3-Clause */

/* Attaching, with real EAL and ethdev, while other threads read. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>
#include <rte_flow.h>
#include <rte_string_fns.h>

#include "mock_mlx5.h"
#include "nicdiag.h"

#define PORT "mlx5_mock0"
#define DEVICE "dev=model,scenario=/dev/null,trace=off,interval_ms=10,"
#define MBUFS 255
#define ROUNDS 20

#define WAIT_FOR(condition) \
	for (int waited = 0; !(condition); usleep(1000)) \
	assert_true(waited++ < 60000)

static struct rte_mempool *pool;
static atomic_bool done;

static bool
has_our_xstats(void)
{
	uint64_t id;

	return rte_eth_xstats_get_id_by_name(0, "qp_errors", &id) == 0;
}

static void
start_port(void)
{
	assert_int_equal(rte_eth_dev_configure(0, 1, 0, &(struct rte_eth_conf){0}), 0);
	assert_int_equal(rte_eth_rx_queue_setup(0, 0, 512, SOCKET_ID_ANY, NULL, pool), 0);
	assert_int_equal(rte_eth_dev_start(0), 0);
}

/* It reads far more often than the monitor does, to meet every interleaving. */
static void *
read_as_nicdiag(void *arg __rte_unused)
{
	struct monitor_port_stats stats;

	while (!done) {
		nicdiag_stats_read(0, &stats);
		usleep(50);
	}
	return NULL;
}

static void *
read_as_application(void *arg)
{
	struct rte_eth_xstat xstats[256];

	is_application = true;
	while (!done) {
		*(atomic_uint *)arg += rte_eth_xstats_get(0, xstats, RTE_DIM(xstats)) > 20;
		usleep(200);
	}
	return NULL;
}

static pthread_t
spawn(void *(*run)(void *), void *arg)
{
	pthread_t thread;

	done = false;
	assert_int_equal(pthread_create(&thread, NULL, run, arg), 0);
	return thread;
}

static void
finish(pthread_t thread)
{
	done = true;
	pthread_join(thread, NULL);
}

static void
no_read_of_ours_runs_beside_the_application(void **state __rte_unused)
{
	pthread_t ours = spawn(read_as_nicdiag, NULL);
	struct rte_eth_stats stats;

	assert_int_equal(rte_vdev_init("net_nicdiag0", DEVICE "wait=1,attach=" PORT), 0);
	for (int round = 0; round < ROUNDS; round++) {
		unsigned int reads = mock.our_reads;

		assert_int_equal(rte_vdev_init(PORT, ""), 0);
		assert_true(has_our_xstats());
		assert_int_equal(rte_flow_isolate(0, 1, NULL), 0);
		assert_true(has_our_xstats());
		start_port();
		WAIT_FOR(rte_eth_stats_get(0, &stats) <= 0 && rte_eth_stats_reset(0) == 0 &&
			 mock.our_reads > reads + 3);
		assert_int_equal(rte_eth_dev_reset(0), 0);
		assert_true(has_our_xstats());
		start_port();
		assert_int_equal(rte_vdev_uninit(PORT), 0);
	}
	finish(ours);
	assert_int_equal(mock.overlaps, 0);
}

static void
devices_come_and_go_under_a_reader(void **state __rte_unused)
{
	atomic_uint readings_with_ours = 0;
	pthread_t reader;

	assert_int_equal(rte_vdev_init(PORT, ""), 0);
	start_port();
	reader = spawn(read_as_application, &readings_with_ours);
	for (int round = 0; round < ROUNDS; round++) {
		unsigned int before = readings_with_ours;

		assert_int_equal(rte_vdev_init("net_nicdiag0", DEVICE "attach=all"), 0);
		WAIT_FOR(atomic_load(&readings_with_ours) > before + 1);
		assert_int_equal(rte_vdev_uninit("net_nicdiag0"), 0);
	}
	finish(reader);
	assert_false(has_our_xstats());
}

static void
attach_to_a_running_port(void)
{
	assert_int_equal(rte_vdev_init(PORT, ""), 0);
	start_port();
	assert_int_equal(rte_vdev_init("net_nicdiag0", DEVICE "attach=" PORT), 0);
}

static void
a_slow_read_of_ours_holds_up_no_call_of_the_application(void **state __rte_unused)
{
	struct rte_eth_stats stats;
	pthread_t ours;

	attach_to_a_running_port();
	mock.packets = 42;
	WAIT_FOR(rte_eth_stats_get(0, &stats) == 0 && stats.ipackets == 42);
	ours = spawn(read_as_nicdiag, NULL);
	mock.firmware_hangs = true;
	WAIT_FOR(mock.hanging);

	assert_int_equal(rte_eth_stats_get(0, &stats), 0);
	assert_int_equal(stats.ipackets, 42);
	assert_int_equal(rte_eth_stats_reset(0), 0);
	assert_int_equal(rte_eth_stats_get(0, &stats), 0);
	assert_int_equal(stats.ipackets, 0);
	assert_int_equal(rte_eth_dev_stop(0), 0);
	assert_int_equal(mock.resets, 0);

	mock.firmware_hangs = false;
	WAIT_FOR(mock.resets == 1);
	finish(ours);
	assert_int_equal(mock.overlaps, 0);
}

static void
the_port_and_its_mempool_are_described(void **state __rte_unused)
{
	struct rte_mbuf *taken[100];
	struct monitor_port_stats stats;
	uint32_t epoch;

	attach_to_a_running_port();
	assert_int_equal(rte_pktmbuf_alloc_bulk(pool, taken, RTE_DIM(taken)), 0);
	mock.packets = 7;
	WAIT_FOR(nicdiag_stats_read(0, &stats));
	rte_pktmbuf_free_bulk(taken, RTE_DIM(taken));
	assert_string_equal(stats.mempool, "rx");
	assert_int_equal(stats.mempool_size, MBUFS);
	assert_int_equal(stats.mempool_free, MBUFS - RTE_DIM(taken));
	assert_true(stats.rx_packets == 7 && stats.rx_queues == 1 && stats.rx_descriptors == 512);

	epoch = stats.epoch;
	WAIT_FOR(nicdiag_stats_read(0, &stats));
	assert_int_equal(stats.epoch, epoch);
	assert_int_equal(rte_eth_stats_reset(0), 0);
	WAIT_FOR(nicdiag_stats_read(0, &stats));
	assert_true(stats.epoch != epoch && stats.rx_packets == 0);

	epoch = stats.epoch;
	assert_int_equal(rte_eth_dev_stop(0), 0);
	assert_false(nicdiag_stats_read(0, &stats));
	assert_int_equal(rte_eth_dev_start(0), 0);
	WAIT_FOR(nicdiag_stats_read(0, &stats));
	assert_int_not_equal(stats.epoch, epoch);
}

static int
unplug(void **state __rte_unused)
{
	rte_vdev_uninit("net_nicdiag0");
	rte_vdev_uninit(PORT);
	mock.overlaps = mock.resets = 0;
	return 0;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(no_read_of_ours_runs_beside_the_application, unplug),
		cmocka_unit_test_teardown(devices_come_and_go_under_a_reader, unplug),
		cmocka_unit_test_teardown(a_slow_read_of_ours_holds_up_no_call_of_the_application,
					  unplug),
		cmocka_unit_test_teardown(the_port_and_its_mempool_are_described, unplug),
	};
	char directory[] = "/tmp/nicdiag-XXXXXX", command[128], *arguments[16];
	int failed;

	/* With --no-shconf, nothing is kept in a runtime directory that does not exist. */
	if (mkdtemp(directory) == NULL || rmdir(directory) != 0)
		return EXIT_FAILURE;
	setenv("RUNTIME_DIRECTORY", directory, 1);
	snprintf(command, sizeof(command),
		 "test --no-huge -m 64 --no-pci --no-shconf --no-telemetry --lcores=0@%d",
		 sched_getcpu());
	is_application = true;
	if (rte_eal_init(rte_strsplit(command, sizeof(command), arguments, RTE_DIM(arguments), ' '),
			 arguments) < 0)
		return EXIT_FAILURE;
	pool = rte_pktmbuf_pool_create("rx", MBUFS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rte_mempool_free(pool);
	return rte_eal_cleanup() != 0 || failed != 0;
}
