/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An application that reports a failed completion and ends at once, for test_incidents.py. It
 * aborts, or calls exit(2) if its last argument is "exit".
 */

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rte_eal.h>
#include <rte_pmd_nicdiag.h>

int
main(int argc, char **argv)
{
	struct ibv_wc wc = {.status = IBV_WC_RETRY_EXC_ERR, .qp_num = 0x77, .vendor_err = 0x81};
	struct ibv_wc flush = {.status = IBV_WC_WR_FLUSH_ERR, .qp_num = 0x76};
	const char *ending = argv[argc - 1];
	struct rte_pmd_nicdiag *diag;

	if (rte_eal_init(argc, argv) < 0)
		return EXIT_FAILURE;
	diag = rte_pmd_nicdiag_open("net_nicdiag0");
	prctl(PR_SET_DUMPABLE, 0);
	if (diag == NULL ||
	    rte_pmd_nicdiag_report_wc(diag, &flush, RTE_PMD_NICDIAG_SIDE_UNKNOWN) < 0)
		return EXIT_FAILURE;
	/* After this the flush has most likely been polled, and is held for its cause. */
	usleep(100 * 1000);
	if (rte_pmd_nicdiag_report_wc(diag, &wc, RTE_PMD_NICDIAG_SIDE_REQUESTER) < 0)
		return EXIT_FAILURE;
	if (strcmp(ending, "exit") == 0)
		exit(2);
	abort();
}
