/* SPDX-License-Identifier: BSD-3-Clause */

/* A thread that may be stuck for ever, and so is only ever waited for with a deadline. */

#ifndef MONITOR_WORKER_H
#define MONITOR_WORKER_H

#include <stdatomic.h>

#include "monitor.h"

struct worker {
	struct monitor *monitor;
	void (*run)(struct worker *worker);
	const char *name;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t wakeup;
	bool woken;
	atomic_bool started;
	atomic_bool stopping;
	atomic_bool finished;
};

static inline uint64_t
now_ns(void)
{
	return util_clock_ns(CLOCK_MONOTONIC);
}

/* Waits on @cond until it is signalled or the monotonic time @deadline; false after that. */
bool wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, uint64_t deadline);
bool lock_until(pthread_mutex_t *lock, uint64_t deadline);

/* The thread holds a reference to @monitor, and takes none of the application's signals. */
int worker_start(struct worker *worker, struct monitor *monitor, const char *name,
		 void (*run)(struct worker *worker), struct util_error *error);
/* For the worker itself. Returns false once it should stop. */
bool worker_sleep(struct worker *worker, uint64_t deadline);
void worker_wake(struct worker *worker);
void worker_ask_to_stop(struct worker *worker);
bool worker_is_running(struct worker *worker);
/* Asks, waits until @deadline, then abandons the thread. Returns whether it has ended. */
bool worker_stop(struct worker *worker, uint64_t deadline);

#endif /* MONITOR_WORKER_H */
