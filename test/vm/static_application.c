/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs port 0, and prints the xstat that each line of its input names. The test links it. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ethdev.h>
#include <rte_pmd_nicdiag.h>

#define DESCRIPTORS 256

/* The plugin has functions of these names too, which must stay its own. */
int journal_open, monitor_open, util_fail;

int
main(int argc, char **argv)
{
	char name[RTE_ETH_XSTATS_NAME_SIZE];
	struct rte_pmd_nicdiag *diag;
	struct rte_mempool *pool;

	if (rte_eal_init(argc, argv) < 0)
		return EXIT_FAILURE;
	pool = rte_pktmbuf_pool_create("rx", 1023, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
	if (rte_eth_dev_configure(0, 1, 1, &(struct rte_eth_conf){0}) < 0 ||
	    rte_eth_rx_queue_setup(0, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL, pool) < 0 ||
	    rte_eth_tx_queue_setup(0, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL) < 0 ||
	    rte_eth_dev_start(0) < 0 || (diag = rte_pmd_nicdiag_open("0")) == NULL)
		return EXIT_FAILURE;
	puts("started");
	while (fgets(name, sizeof(name), stdin) != NULL) {
		uint64_t id, value;

		name[strcspn(name, "\n")] = '\0';
		if (rte_eth_xstats_get_id_by_name(0, name, &id) != 0 ||
		    rte_eth_xstats_get_by_id(0, &id, &value, 1) != 1)
			return EXIT_FAILURE;
		printf("%s is %" PRIu64 ".\n", name, value);
	}
	rte_pmd_nicdiag_close(diag);
	return rte_eth_dev_stop(0) != 0 || rte_eal_cleanup() != 0;
}
