/* SPDX-License-Identifier: BSD-3-Clause */

/* A bond's xstats: the sum of its members' diagnosed_* gauges. */

#include <dlfcn.h>

#include "nicdiag.h"

typedef int members_get_t(uint16_t bond, uint16_t members[], uint16_t size);

/* Linking with the bonding driver would load it into applications that have no bond. */
extern members_get_t NICDIAG_BOND_MEMBERS_GET __attribute__((weak));

static members_get_t *_Atomic members_get = NICDIAG_BOND_MEMBERS_GET;

/* A driver that EAL has loaded keeps its symbols to itself, so we ask the file that holds it. */
void
nicdiag_bond_init(const struct rte_eth_dev *dev)
{
	Dl_info file;
	void *driver;

	if (members_get != NULL || dladdr(dev->dev_ops->dev_infos_get, &file) == 0)
		return;
	driver = dlopen(file.dli_fname, RTLD_NOW | RTLD_NOLOAD);
	if (driver != NULL)
		members_get = dlsym(driver, RTE_STR(NICDIAG_BOND_MEMBERS_GET));
}

void
nicdiag_bond_xstat_name(unsigned int index, struct rte_eth_xstat_name *name)
{
	if (index == 0)
		snprintf(name->name, sizeof(name->name), "diagnosed_errors");
	else
		snprintf(name->name, sizeof(name->name), "diagnosed_%s_errors",
			 diagnosis_where_name(index - 1));
}

static void
add_member(const struct nicdiag_device *device, uint64_t sums[NICDIAG_BOND_XSTATS])
{
	unsigned int count = device->shared->xstats_count;
	uint64_t values[MONITOR_MAX_XSTATS];

	nicdiag_xstats_get(device, values, count);
	for (unsigned int sum = 0; sum < NICDIAG_BOND_XSTATS; sum++) {
		struct rte_eth_xstat_name name;

		nicdiag_bond_xstat_name(sum, &name);
		for (unsigned int i = 0; i < count; i++) {
			if (strcmp(device->shared->xstats[i].name.name, name.name) == 0)
				sums[sum] += values[i];
		}
	}
}

bool
nicdiag_bond_xstats(uint16_t port_id, uint64_t values[NICDIAG_BOND_XSTATS])
{
	uint16_t members[RTE_MAX_ETHPORTS];
	int count = members_get != NULL ? members_get(port_id, members, RTE_DIM(members)) : 0;
	bool monitored = false;

	memset(values, 0, NICDIAG_BOND_XSTATS * sizeof(*values));
	for (int i = 0; i < count; i++) {
		const struct nicdiag_device *device = nicdiag_attach_enter(members[i]);

		if (device == NULL)
			continue;
		add_member(device, values);
		nicdiag_attach_leave(members[i]);
		monitored = true;
	}
	return monitored;
}
