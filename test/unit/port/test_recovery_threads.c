/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Queues fail in every way while one thread sends and receives, another reads the statistics, and
 * the monitor's threads recover them. ThreadSanitizer checks how each queue changes hands.
 */

#include <ftw.h>
#include <stdlib.h>

#include <rte_string_fns.h>

#include "rig.h"

#define ROUNDS 3

static atomic_bool done;

static void *
read_statistics(void *arg __rte_unused)
{
	struct rte_eth_stats ignored;

	for (; !done; usleep(1000))
		rte_eth_stats_get(PORT, &ignored);
	return NULL;
}

/* Forwards until the condition holds. */
#define FORWARD_UNTIL(condition) WAIT_FOR((forward(), (condition)))

static void
forward(void)
{
	static uint32_t number;

	for (uint16_t queue = 0; queue < 2; queue++) {
		struct rte_mbuf *packet = make_packet(&(struct traffic){.longest = 80}, number++);

		if (rte_eth_tx_burst(PORT, queue, &packet, 1) == 0)
			rte_pktmbuf_free(packet);
	}
	discard_arrivals();
}

static void
queues_are_recovered_under_traffic(void **state __rte_unused)
{
	static const char *const failures[] = {
		"tx error", "tx error report=eqe", "tx error report=both", "tx fatal",
		"rx error", "rx error report=eqe", "rx error report=both", "rx fatal",
	};
	uint64_t received;
	pthread_t reader;

	start(.queues = 2);
	done = false;
	assert_int_equal(pthread_create(&reader, NULL, read_statistics, NULL), 0);
	for (unsigned int made = 0; made < ROUNDS * RTE_DIM(failures); made++) {
		model("%s", failures[made % RTE_DIM(failures)]);
		FORWARD_UNTIL(rig.recoveries.count > made && rig.errors.count > made);
	}
	assert_int_equal(xstat("qp_errors"), ROUNDS * RTE_DIM(failures));

	model("device reset");
	FORWARD_UNTIL(tally("flow_entries") > 0);
	received = stats().ipackets;
	FORWARD_UNTIL(stats().ipackets > received + 100);
	done = true;
	pthread_join(reader, NULL);
}

static int
remove_entry(const char *path, const struct stat *status __rte_unused, int type __rte_unused,
	     struct FTW *place __rte_unused)
{
	return remove(path);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CHECK_AFTER(queues_are_recovered_under_traffic, "set access kernel"),
		CHECK_AFTER(queues_are_recovered_under_traffic, "set access vfio"),
	};
	char directory[] = "/tmp/nicdiag-XXXXXX";
	char options[] = "test --no-huge --no-pci --no-shconf --no-telemetry -m 64", *argv[8];
	int argc = rte_strsplit(options, sizeof(options), argv, RTE_DIM(argv), ' '), failed;

	if (mkdtemp(directory) == NULL || chdir(directory) != 0 ||
	    setenv("RUNTIME_DIRECTORY", directory, 1) != 0 || rte_eal_init(argc, argv) < 0)
		return EXIT_FAILURE;
	rig_init("dev=model,interval_ms=20", "");
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0 || failed != 0;
}
