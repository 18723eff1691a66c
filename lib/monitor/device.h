/* SPDX-License-Identifier: BSD-3-Clause */

/* What the rest of the monitor calls in device.c. Sources use source.h. */

#ifndef MONITOR_DEVICE_H
#define MONITOR_DEVICE_H

#include "source.h"

struct device_state {
	const char *access;
	bool known; /* there is a device to look for */
	bool found_again;
	/* From monitor_attach(), for the command thread to apply. */
	_Atomic unsigned int changes_asked;
	_Atomic unsigned int changes_applied;
	bool has_next_port;
	struct monitor_attached_port next_port;
};

/* At probe: finds the device, or makes the model. It sends no command. */
int device_find(struct monitor *monitor, struct util_error *error);
/* The rest are for the command thread. This one is a monitor_job, which opens it at probe. */
int device_open_first(struct devx *devx, void *monitor, struct util_error *error);
void device_close(struct monitor *monitor);
/* Applies monitor_attach(). */
void device_follow_port(struct monitor *monitor);
/* Follows removal and return, and the firmware's version. Returns when to call it again. */
uint64_t device_follow(struct monitor *monitor, uint64_t now);

#endif /* MONITOR_DEVICE_H */
