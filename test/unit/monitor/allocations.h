/* SPDX-License-Identifier: BSD-3-Clause */

/* Starting a thread and mapping memory count as allocations. */

#ifndef ALLOCATIONS_H
#define ALLOCATIONS_H

#include <stdbool.h>

/* Makes the @nth from now fail, and follows the others. With 0, none fails. */
void fail_allocation(unsigned int nth);
bool allocation_failed(void);
/* Of those that were followed. */
unsigned int allocations_live(void);

#endif /* ALLOCATIONS_H */
