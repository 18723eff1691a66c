/* SPDX-License-Identifier: BSD-3-Clause */

#include "support.h"

int
main(void)
{
	int failed;

	stand_renew("set access kernel");
	failed = run_contract("the model, as through the kernel");
	stand_renew("set access vfio");
	failed += run_contract("the model, as under VFIO");
	stand_renew(NULL);
	return failed != 0;
}
