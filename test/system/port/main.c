/* SPDX-License-Identifier: BSD-3-Clause */

/* usage: checks EAL-OPTION... -- GROUP DEVICE-ARGUMENTS [SCENARIO-LINE] */

#include <stdlib.h>

#include "rig.h"

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} groups[] = {
		{"control", check_control},   {"errors", check_errors},
		{"failures", check_failures}, {"memory", check_memory},
		{"traffic", check_traffic},
	};
	int used = rte_eal_init(argc, argv), failed = 1;

	if (used < 0 || argc - used < 3)
		return EXIT_FAILURE;
	rig_init(argv[used + 2], argv[used + 3]);
	for (size_t i = 0; i < RTE_DIM(groups); i++)
		if (strcmp(groups[i].name, argv[used + 1]) == 0)
			failed = groups[i].run();
	return rte_eal_cleanup() != 0 || failed != 0;
}
