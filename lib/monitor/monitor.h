/* SPDX-License-Identifier: BSD-3-Clause */

/* Watches one device: its sources, the command and event threads, and the poll step. */

#ifndef MONITOR_H
#define MONITOR_H

#include "journal.h"

struct devx;
struct devx_object;
struct monitor;

/* Queues an error for the poll step. Any thread; no lock, wait, allocation or system call. */
bool monitor_report(struct monitor *monitor, const struct fault_error *error);
/* The same for any other record. The time is set here if it is 0. */
void monitor_post(struct monitor *monitor, const struct record *record);

/* @devx is NULL while the device is away. */
typedef int monitor_job(struct devx *devx, void *arg, struct util_error *error);

/*
 * Runs @job on the command thread, and returns its result. After -ETIMEDOUT the job may still be
 * running, so nothing that it uses may ever be freed. After -EBUSY it has not run, and will not.
 */
int monitor_call(struct monitor *monitor, monitor_job *job, void *arg, struct util_error *error);

/* An owner of queues on the monitor's device. */
struct monitor_port {
	/* Command thread, about every millisecond. */
	void (*task)(struct monitor_port *port, struct devx *devx);
	/* Command thread: the device has gone, and every object on it must be let go now. */
	void (*device_lost)(struct monitor_port *port, struct devx *devx);
	/*
	 * Poll step, for each error event; memory only. Returns true if the queue is the port's.
	 * The port then reports the error itself, unless it has seen that failure's CQE: only it
	 * knows whether an event that comes late is about a queue that has since been healed.
	 */
	bool (*claim)(struct monitor_port *port, const struct fault_error *error);
};

/* The next three are for the command thread only. */

/* With NULL, no callback of the former port runs once this has returned. */
void monitor_set_port(struct monitor *monitor, struct monitor_port *port);
/* Asks for the error events of an object, until it is destroyed. */
int monitor_subscribe(struct monitor *monitor, struct devx_object *object,
		      enum fault_queue queue_type, struct util_error *error);
/* The Q counter set for our own queues, or 0 if there is none. */
uint8_t monitor_q_counter(const struct monitor *monitor);

/* That set's out_of_buffer as last read, extended to 64 bits and never reset. Any thread. */
uint64_t monitor_out_of_buffer(struct monitor *monitor);

#endif /* MONITOR_H */
