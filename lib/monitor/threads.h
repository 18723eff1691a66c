/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The list of monitors, and the threads that they share: the event thread, the query thread and the
 * workers. Those start with the first monitor and end with the last.
 */

#ifndef MONITOR_THREADS_H
#define MONITOR_THREADS_H

#include <semaphore.h>
#include <sys/queue.h>

#include "monitor.h"

/* Work that may block. A task never runs on two workers at once. */
struct task {
	void (*run)(struct task *task);
	struct monitor *monitor; /* held while the task is queued or running */
	/* Private. */
	TAILQ_ENTRY(task) link;
	bool queued;
	bool running;
};

void task_queue(struct task *task);
bool task_is_idle(const struct task *task);

/* Lists the monitor, which holds it, and starts the shared threads that are not running. */
int threads_add(struct monitor *monitor, struct util_error *error);
/* Event thread. The monitor may be freed by this. */
void threads_remove(struct monitor *monitor);
/* Whether the monitor is still listed, or was the last and the idle threads have yet to end. */
bool threads_are_busy_with(const struct monitor *monitor);
/* Holds all that are listed, closing ones too. It gives up if exit() has interrupted the lock. */
unsigned int threads_hold_at_exit(struct monitor *monitors[MONITOR_MAX_DEVICES]);
/* Wakes the event thread. Safe in a signal handler. */
void threads_wake(void);

/* Starts a thread that takes none of the application's signals. */
int thread_start(const struct monitor_callbacks *callbacks, pthread_t *thread, void *(*run)(void *),
		 void *arg, struct util_error *error);
/* Sleeps until @wakeup is posted, or until the monotonic time @deadline. */
void thread_sleep(sem_t *wakeup, uint64_t deadline);

#endif /* MONITOR_THREADS_H */
