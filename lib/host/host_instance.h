/* SPDX-License-Identifier: BSD-3-Clause */

/* Private: a tracing instance of our own, in which the firmware's tracepoint is enabled. */

#ifndef HOST_INSTANCE_H
#define HOST_INSTANCE_H

#include <tracefs.h>

#include "host.h"

#define TRACE_SYSTEM "mlx5"
#define TRACE_EVENT "mlx5_fw"

struct instance {
	struct tracefs_instance *tracefs;
	int hold; /* a descriptor that keeps others from removing it */
};

/* Events are stamped with CLOCK_MONOTONIC. A failure leaves nothing behind. */
int instance_create(struct instance *instance, struct util_error *error);
/* Records the events that pass @filter, an expression of the kernel's. */
int instance_follow(struct instance *instance, const char *filter, struct util_error *error);
/* Every other descriptor of its files must be closed first. */
void instance_remove(struct instance *instance);

#endif /* HOST_INSTANCE_H */
