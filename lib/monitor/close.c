/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Closing. The caller may be a signal handler that has interrupted a holder of any lock, so it only
 * sets a flag and waits. The event thread then goes through the phases, each with a deadline.
 */

#include <unistd.h>

#include "core.h"

/* With what the driver waits besides, these keep close under five seconds. */
#define DEVICE_NS (3 * NS_PER_SEC)
#define READERS_NS (800 * NS_PER_MS)
#define JOURNAL_NS (500 * NS_PER_MS)
#define CLOSE_NS (DEVICE_NS + READERS_NS + JOURNAL_NS + 100 * NS_PER_MS)
#define WAIT_US 200

static void
close_journal(struct task *task)
{
	struct monitor *monitor = task->monitor;

	/* Else a model whose commands hang would go on writing to the application's packets. */
	if (monitor->device.model != NULL)
		monitor->device.model->ops->stop(monitor->device.model);
	monitor->finished = true;
	if (monitor->opened)
		journal_finish(monitor->journal);
	else
		journal_discard(monitor->journal);
}

/* The command thread closes the sources and the device, unless the firmware keeps it. */
static bool
device_is_closed(struct monitor *monitor, bool overdue)
{
	struct command_thread *command = &monitor->command;

	if (!command->started)
		return true;
	if (!command->running) {
		pthread_join(command->thread, NULL);
	} else if (overdue || command_wait_ns(monitor, NULL) >= STUCK_NS) {
		pthread_detach(command->thread);
		post_notice(monitor, LOG_WARNING,
			    "the firmware does not answer, so the command thread is left behind, "
			    "with all memory that the device may still write");
	} else {
		return false;
	}
	command->started = false;
	return true;
}

static void
queue_readers(struct monitor *monitor)
{
	monitor->close.finishing = true;
	for (unsigned int i = SOURCE_COUNT; i-- > 0;) {
		if (monitor->sources[i]->ops->finish != NULL)
			task_queue(&monitor->source_tasks[i].task);
	}
	task_queue(&monitor->log.task);
	task_queue(&monitor->listeners.task);
}

static bool
readers_are_done(const struct monitor *monitor)
{
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		if (!task_is_idle(&monitor->source_tasks[i].task))
			return false;
	}
	return task_is_idle(&monitor->log.task) && task_is_idle(&monitor->listeners.task);
}

static void
enter_phase(struct close_state *state, unsigned int phase, uint64_t deadline)
{
	state->phase = phase;
	state->deadline = deadline;
}

void
close_tick(struct monitor *monitor, uint64_t now)
{
	struct close_state *state = &monitor->close;
	bool overdue = now > state->deadline;

	switch (state->phase) {
	case CLOSE_NOT_BEGUN:
		enter_phase(state, CLOSE_DEVICE, now + DEVICE_NS);
		break;
	case CLOSE_DEVICE:
		/* The journal cannot be closed under a poll step, however long that takes. */
		if (!device_is_closed(monitor, overdue) || !poll_flush(monitor, false))
			break;
		if (monitor->opened)
			diagnose_finish(monitor);
		if (!poll_flush(monitor, true))
			break;
		queue_readers(monitor);
		enter_phase(state, CLOSE_READERS, now + READERS_NS);
		break;
	case CLOSE_READERS:
		if (!overdue && !readers_are_done(monitor))
			break;
		monitor->silenced = true;
		state->journal_task = (struct task){close_journal, monitor};
		task_queue(&state->journal_task);
		enter_phase(state, CLOSE_JOURNAL, now + JOURNAL_NS);
		break;
	case CLOSE_JOURNAL:
		if (overdue || task_is_idle(&state->journal_task))
			threads_remove(monitor);
	}
}

static void
ask_to_close(struct monitor *monitor)
{
	monitor->closed = true;
	command_thread_wake(monitor);
	threads_wake();
}

static void
wait_for_close(const struct monitor *monitor, uint64_t deadline)
{
	while (threads_are_busy_with(monitor) && now_ns() < deadline)
		usleep(WAIT_US);
}

void
monitor_close(struct monitor *monitor)
{
	if (monitor->forked)
		return;
	ask_to_close(monitor);
	/* If a signal has interrupted this thread's poll step, closing goes on once that resumes.
	 */
	if (!poll_is_held_by_caller(monitor))
		wait_for_close(monitor, now_ns() + CLOSE_NS);
	monitor->silenced = true;
}

/*
 * Many applications exit without rte_eal_cleanup(). They must not leave the tracer, its mask or a
 * tracing instance behind.
 */
void
close_all_at_exit(void)
{
	struct monitor *monitors[MONITOR_MAX_DEVICES];
	unsigned int count = threads_hold_at_exit(monitors);
	uint64_t deadline = now_ns() + CLOSE_NS;

	for (unsigned int i = 0; i < count; i++) {
		/* The poll step that exit() has interrupted will never resume. */
		if (poll_is_held_by_caller(monitors[i])) {
			monitors[i]->poll.stopped = true;
			poll_resume(monitors[i]);
		}
		ask_to_close(monitors[i]);
	}
	for (unsigned int i = 0; i < count; i++) {
		wait_for_close(monitors[i], deadline);
		monitors[i]->silenced = true;
	}
}
