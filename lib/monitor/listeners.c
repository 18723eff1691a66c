/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's callbacks. Each follows the journal, so a slow one delays no record. */

#include <errno.h>

#include "core.h"

#define RECORDS_PER_RUN 256

static bool
next_record(struct monitor *monitor, struct listener *listener, struct record *record,
	    struct journal_loss *loss)
{
	const struct journal *journal = monitor_journal_enter(monitor);
	bool found;

	if (journal == NULL)
		return false;
	found = journal_next(journal, &listener->cursor, JOURNAL_ALL_LANES, record, loss);
	monitor_journal_leave(monitor);
	return found;
}

/* Returns whether it stopped short. */
static bool
run_listener(struct monitor *monitor, struct listener *listener)
{
	for (int i = 0; i < RECORDS_PER_RUN; i++) {
		struct journal_loss loss = {0};
		struct record record;

		/* A callback may remove itself. */
		if (listener->call == NULL || !next_record(monitor, listener, &record, &loss))
			return false;
		listener->call(listener->arg, &record, loss.overwritten + loss.damaged);
	}
	return true;
}

bool
listeners_run(struct monitor *monitor)
{
	bool more = false;

	pthread_mutex_lock(&monitor->listener_lock);
	for (unsigned int i = 0; i < MAX_LISTENERS; i++)
		more |= run_listener(monitor, &monitor->listeners[i]);
	pthread_mutex_unlock(&monitor->listener_lock);
	return more;
}

static int
add_listener(struct monitor *monitor, monitor_listener *call, void *arg)
{
	const struct journal *journal = monitor_journal_enter(monitor);
	int ret = -ENOSPC;

	if (journal == NULL)
		return -ENODEV;
	for (unsigned int i = 0; i < MAX_LISTENERS && ret < 0; i++) {
		struct listener *listener = &monitor->listeners[i];

		if (listener->call != NULL)
			continue;
		*listener = (struct listener){call, arg};
		journal_end(journal, &listener->cursor);
		ret = 0;
	}
	monitor_journal_leave(monitor);
	return ret;
}

int
monitor_listen(struct monitor *monitor, monitor_listener *call, void *arg)
{
	int ret = 0;

	pthread_mutex_lock(&monitor->listener_lock);
	for (unsigned int i = 0; i < MAX_LISTENERS; i++) {
		if (monitor->listeners[i].arg == arg)
			monitor->listeners[i].call = NULL;
	}
	if (call != NULL)
		ret = add_listener(monitor, call, arg);
	pthread_mutex_unlock(&monitor->listener_lock);
	return ret;
}
