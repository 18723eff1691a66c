/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's callbacks. Each follows the journal, so a slow one delays no record. */

#include <errno.h>

#include "core.h"

#define RECORDS_PER_RUN 256

/* Returns whether it stopped short. */
static bool
run_listener(struct monitor *monitor, struct listener *listener)
{
	for (int i = 0; i < RECORDS_PER_RUN; i++) {
		struct journal_loss loss = {0};
		struct record record;

		/* A callback may remove itself. */
		if (listener->call == NULL || monitor->silenced ||
		    !monitor_next_record(monitor, &listener->cursor, JOURNAL_ALL_LANES, &record,
					 &loss))
			return false;
		listener->call(listener->arg, &record, loss.overwritten + loss.damaged);
	}
	return true;
}

void
listeners_run(struct task *task)
{
	struct listeners *listeners = &task->monitor->listeners;
	bool more = false;

	pthread_mutex_lock(&listeners->lock);
	for (unsigned int i = 0; i < MAX_LISTENERS; i++)
		more |= run_listener(task->monitor, &listeners->list[i]);
	pthread_mutex_unlock(&listeners->lock);
	if (more)
		task_queue(task);
}

static int
add_listener(struct monitor *monitor, monitor_listener *call, void *arg)
{
	const struct journal *journal = monitor_journal(monitor);
	int ret = -ENOSPC;

	if (journal == NULL)
		return -ENODEV;
	for (unsigned int i = 0; i < MAX_LISTENERS && ret < 0; i++) {
		struct listener *listener = &monitor->listeners.list[i];

		if (listener->call != NULL)
			continue;
		*listener = (struct listener){call, arg};
		monitor->listeners.count++;
		journal_end(journal, &listener->cursor);
		ret = 0;
	}
	return ret;
}

int
monitor_listen(struct monitor *monitor, monitor_listener *call, void *arg)
{
	int ret = 0;

	pthread_mutex_lock(&monitor->listeners.lock);
	for (unsigned int i = 0; i < MAX_LISTENERS; i++) {
		struct listener *listener = &monitor->listeners.list[i];

		if (listener->call != NULL && listener->arg == arg) {
			listener->call = NULL;
			monitor->listeners.count--;
		}
	}
	if (call != NULL)
		ret = add_listener(monitor, call, arg);
	pthread_mutex_unlock(&monitor->listeners.lock);
	return ret;
}
