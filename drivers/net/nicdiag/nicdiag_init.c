/* SPDX-License-Identifier: BSD-3-Clause */

/* All that happens when the plugin is loaded. Until a device is named, nothing else does. */

#include <rte_trace.h>

#include "nicdiag.h"

#define PARAMETERS \
	"dev=<rdma device|pci address|netdev|model> rdma_port=<int> attach=<port>|all wait=0|1 " \
	"port=diag|data trace=auto|kernel|own|off trace_size=<bytes> trace_mask=<int> " \
	"trace_level=debug|info|warning|error trace_rate=<int> capture=<path> " \
	"auto_dump=<seconds> interval_ms=<int> qp_scan=<ms> journal=<path> scenario=<path> " \
	"state_dir=<path> thresholds=<path>"

/* What dpdk-pmdinfo.py looks for. DPDK does not install the tool that generates it. */
static const char pmd_info[] __rte_used =
	"\0PMD_INFO_STRING= {\"name\": \"net_nicdiag\", \"params\": \"" PARAMETERS "\", "
	"\"dpdk\": \"" RTE_STR(RTE_VER_YEAR) "." RTE_STR(RTE_VER_MONTH) "\", \"pci_ids\": []}";

static struct rte_vdev_driver driver = {
	.driver.name = "net_nicdiag",
	.probe = nicdiag_probe,
	.remove = nicdiag_remove,
};

RTE_INIT(nicdiag_init)
{
	/* Drivers use DPDK's internal structures, which change even where the soname does not. */
	if (rte_version_year() != RTE_VER_YEAR || rte_version_month() != RTE_VER_MONTH) {
		NICDIAG_LOG(ERR,
			    "this plugin is built for DPDK %d.%02d and stays off in %s; "
			    "build it against the application's DPDK",
			    RTE_VER_YEAR, RTE_VER_MONTH, rte_version());
		return;
	}
	/* EAL loads an installed copy after those of -d, and dies of a repeated tracepoint. */
	if (rte_trace_point_lookup("pmd.net.nicdiag.fw") != NULL) {
		NICDIAG_LOG(INFO, "another copy of the plugin was loaded first, and is used");
		return;
	}
	nicdiag_trace_register();
	nicdiag_telemetry_register();
	rte_vdev_register(&driver);
}
