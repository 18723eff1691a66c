/* SPDX-License-Identifier: BSD-3-Clause */

/* What the rest of the monitor calls in device.c. Sources use source.h. */

#ifndef MONITOR_DEVICE_H
#define MONITOR_DEVICE_H

#include "source.h"

struct device_state {
	const char *access;
	bool known; /* there is a device to look for */
	bool found_again;
	bool shared; /* the context is the application's */
	bool contexts_changed; /* at the last look */
	unsigned int contexts; /* of all processes */
	uint64_t timer_ticks; /* the device's timer, and when it was read; or 0 */
	uint64_t timer_ns;
	bool was_reset;
	/* From monitor_attach(), for the command thread to apply. */
	_Atomic unsigned int changes_asked;
	_Atomic unsigned int changes_applied;
	bool has_next_port;
	struct monitor_attached_port next_port;
};

/* At probe: finds the device, or makes the model. It sends no command. */
int device_find(struct monitor *monitor, struct util_error *error);
/* The rest are for the command thread. This monitor_job opens it at probe; @arg is the monitor. */
int device_open_first(struct devx *devx, void *arg, struct util_error *error);
void device_close(struct monitor *monitor);
/* Applies monitor_attach(). */
void device_follow_port(struct monitor *monitor);
/* Follows removal and return, and the firmware's version. Returns when to call it again. */
uint64_t device_follow(struct monitor *monitor, uint64_t now);

/* context.c: for device.c, on the command thread. */

int context_open(struct monitor *monitor, struct devx **devx, struct util_error *error);
/* Closes the context that there was. @status is "ok", or why there is none, or NULL to keep it. */
void context_set(struct monitor *monitor, struct devx *devx, const char *status);
/* Takes or gives up a context as the application and other programs open and close theirs. */
void context_follow(struct monitor *monitor);

#endif /* MONITOR_DEVICE_H */
