/* SPDX-License-Identifier: BSD-3-Clause */

/* A source of evidence. To add one, write a file in sources/ and name it in the list below. */

#ifndef MONITOR_SOURCE_H
#define MONITOR_SOURCE_H

#include <stdatomic.h>

#include "monitor.h"
#include "tripwires.h"

/* In the order of opening, which is also the order of their counters. */
#define FOR_EACH_SOURCE(X) \
	X(clock) \
	X(events) \
	X(bar_health) \
	X(devlink) \
	X(hw_counters) \
	X(device_counters) \
	X(trace_mask) \
	X(capture) \
	X(kernel_trace) \
	X(own_trace) \
	X(watch) \
	X(gaudi) \
	X(model_queues) \
	X(qp_scan) \
	X(net_mlx5)

#define SOURCE_INDEX(name) SOURCE_##name,
enum source_index {
	FOR_EACH_SOURCE(SOURCE_INDEX) SOURCE_COUNT
};

#define SOURCE_UNUSED 1 /* from open(): it does not apply to this device or these arguments */
#define SOURCE_NEVER UINT64_MAX

/* The first member of each source's state, which starts as zeros and lasts with the monitor. */
struct source {
	const struct source_ops *ops;
	struct monitor *monitor;
	bool active;
	uint64_t due; /* of the command step; open() may put off the first */
	atomic_bool woken;
	struct util_error status; /* empty while unused */
};

/* Any may be NULL. The three steps run only between a successful open() and close(). */
struct source_ops {
	const char *name;
	size_t size;
	/* At probe, before any thread. This is the one failure that fails the probe. */
	int (*prepare)(struct source *source, struct util_error *error);

	/* Command thread; these may block. Each time that the device arrives: */
	int (*open)(struct source *source, struct util_error *error);
	/* Returns when it wants to run again. */
	uint64_t (*command)(struct source *source, uint64_t now);
	/* The device or the monitor is going, and the other two steps still run. */
	void (*quiesce)(struct source *source);
	void (*close)(struct source *source);

	/* Event thread; no command and no waiting. Returns true to run again at once. */
	bool (*event)(struct source *source, uint64_t now);
	/* Poll step; memory only, and bounded. Returns whether there was work. */
	bool (*poll)(struct source *source);
	/* Goes with it: lays wires that any new work will trip. False if it cannot rest yet. */
	bool (*rest)(struct source *source, struct tripwires *wires);

	/* In monitor_close(), even if the command thread is stuck: undo what others could see. */
	void (*finish)(struct source *source);
	/* With the last reference. */
	void (*release)(struct source *source);
};

#define SOURCE_DECLARE(name) extern const struct source_ops name##_source;
FOR_EACH_SOURCE(SOURCE_DECLARE)

/* Sets what /nicdiag/info shows for a source: @problem, which is also logged, or "ok" for NULL. */
void source_status(struct source *source, const char *problem);

/* Has its command step run within one tick. Any thread; no system call. */
static inline void
source_wake(struct source *source)
{
	source->woken = true;
}

/* Doubles the wait after each failure, so that a refusal does not fill the kernel's log. */
static inline uint64_t
source_backoff(uint64_t *wait_ns, uint64_t first_ns)
{
	*wait_ns = *wait_ns == 0 ? first_ns : MIN(*wait_ns * 2, MAX(first_ns, 3600 * NS_PER_SEC));
	return *wait_ns;
}

int sources_create(struct monitor *monitor, struct util_error *error);
void sources_open(struct monitor *monitor);
void sources_close(struct monitor *monitor);
void sources_finish(struct monitor *monitor);
void sources_release(struct monitor *monitor);

#endif /* MONITOR_SOURCE_H */
