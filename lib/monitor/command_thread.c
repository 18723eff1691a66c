/* SPDX-License-Identifier: BSD-3-Clause */

/* The command thread does everything that can wait for the firmware. */

#include <errno.h>
#include <stdio.h>

#include "core.h"

#define JOB_PATIENCE_NS (30 * NS_PER_SEC) /* for a job that is slow, but not stuck */

void
command_wait_begin(struct monitor *monitor, const char *what)
{
	monitor->command.kernel_wait_for = what;
	monitor->command.kernel_wait_ns = now_ns();
}

void
command_wait_end(struct monitor *monitor)
{
	monitor->command.kernel_wait_ns = 0;
}

uint64_t
command_wait_ns(struct monitor *monitor, struct devx_wait *result)
{
	struct devx_wait wait = {monitor->command.kernel_wait_ns};

	pthread_mutex_lock(&monitor->status_lock);
	if (wait.since_ns != 0)
		snprintf(wait.command, sizeof(wait.command), "%s",
			 monitor->command.kernel_wait_for);
	else if (monitor->device.devx == NULL || !devx_waiting(monitor->device.devx, &wait))
		wait.since_ns = 0;
	pthread_mutex_unlock(&monitor->status_lock);
	if (result != NULL)
		*result = wait;
	return wait.since_ns != 0 ? now_ns() - wait.since_ns : 0;
}

/* Waits, with the job's lock, for the job to reach @state. */
static bool
await_job(struct monitor *monitor, unsigned int state, uint64_t deadline, struct devx_wait *wait)
{
	struct job *job = &monitor->command.job;

	while (job->state != state) {
		struct timespec until = util_timespec(now_ns() + TICK_NS);

		if (command_wait_ns(monitor, wait) > STUCK_NS || now_ns() > deadline ||
		    !monitor->command.running)
			return false;
		pthread_cond_clockwait(&job->changed, &job->lock, CLOCK_MONOTONIC, &until);
	}
	return true;
}

static int
give_up(int errnum, const struct devx_wait *wait, struct util_error *error)
{
	if (wait->since_ns == 0)
		return util_fail(error, errnum, "the command thread is busy, or has ended");
	return util_fail(error, errnum, "the firmware does not answer %s", wait->command);
}

int
command_call(struct monitor *monitor, monitor_job *run, void *arg, uint64_t patience_ns,
	     struct util_error *error)
{
	uint64_t deadline = now_ns() + patience_ns;
	struct job *job = &monitor->command.job;
	struct devx_wait wait;
	int ret;

	pthread_mutex_lock(&job->lock);
	if (!await_job(monitor, JOB_NONE, deadline, &wait)) {
		pthread_mutex_unlock(&job->lock);
		return give_up(EBUSY, &wait, error);
	}
	job->state = JOB_POSTED;
	job->run = run;
	job->arg = arg;
	job->error.text[0] = '\0';
	command_thread_wake(monitor);
	if (await_job(monitor, JOB_DONE, deadline, &wait)) {
		ret = job->result;
		*error = job->error;
	} else {
		ret = give_up(job->state == JOB_POSTED ? EBUSY : ETIMEDOUT, &wait, error);
	}
	job->state = job->state == JOB_RUNNING ? JOB_ABANDONED : JOB_NONE;
	pthread_cond_broadcast(&job->changed);
	pthread_mutex_unlock(&job->lock);
	return ret;
}

int
monitor_call(struct monitor *monitor, monitor_job *run, void *arg, struct util_error *error)
{
	return command_call(monitor, run, arg, JOB_PATIENCE_NS, error);
}

static void
run_job(struct monitor *monitor)
{
	struct job *job = &monitor->command.job;

	pthread_mutex_lock(&job->lock);
	if (job->state == JOB_POSTED) {
		job->state = JOB_RUNNING;
		pthread_mutex_unlock(&job->lock);
		job->result = job->run(monitor->device.devx, job->arg, &job->error);
		pthread_mutex_lock(&job->lock);
		job->state = job->state == JOB_ABANDONED ? JOB_NONE : JOB_DONE;
		/* A job of the port's may have left it something to follow up. */
		monitor->command.port_woken = true;
		pthread_cond_broadcast(&job->changed);
	}
	pthread_mutex_unlock(&job->lock);
}

void
monitor_set_port(struct monitor *monitor, struct monitor_port *port)
{
	poll_pause(monitor);
	monitor->poll.port = port;
	poll_resume(monitor);
}

/* Returns when the next one is due. */
static uint64_t
run_sources(struct monitor *monitor)
{
	uint64_t next = SOURCE_NEVER;

	for (unsigned int i = 0; i < SOURCE_COUNT && !monitor->closed; i++) {
		struct source *source = monitor->sources[i];
		uint64_t now;

		if (!source->active || source->ops->command == NULL)
			continue;
		now = now_ns();
		if (atomic_exchange(&source->woken, false) || now >= source->due)
			source->due = source->ops->command(source, now);
		next = MIN(next, source->due);
	}
	return next;
}

void
monitor_wake_port(struct monitor *monitor)
{
	monitor->command.port_woken = true;
	monitor->event.wake_wanted = true;
}

/* Returns when it is due again. */
static uint64_t
run_port(struct monitor *monitor)
{
	struct monitor_port *port = monitor->poll.port;
	uint64_t now = now_ns();

	if (port == NULL || monitor->device.devx == NULL)
		return SOURCE_NEVER;
	if (atomic_exchange(&monitor->command.port_woken, false) || now >= port->due_ns) {
		port->due_ns = now + FAST_TICK_NS;
		port->task(port, monitor->device.devx);
	}
	return monitor->poll.port != NULL ? port->due_ns : SOURCE_NEVER;
}

static void *
command_main(void *arg)
{
	struct monitor *monitor = arg;
	uint64_t follow_due = 0;

	pthread_setname_np(pthread_self(), "nicdiag-command");
	while (!monitor->closed) {
		uint64_t sources_due, port_due;

		run_job(monitor);
		device_follow_port(monitor);
		if (now_ns() >= follow_due)
			follow_due = device_follow(monitor, now_ns());
		sources_due = run_sources(monitor);
		port_due = run_port(monitor);
		thread_sleep(&monitor->command.wakeup, MIN(follow_due, MIN(sources_due, port_due)));
	}
	device_close(monitor);
	tracer_enter(monitor, RECORD_TRACER_OFF, "closed");
	monitor->command.running = false;
	monitor_drop(monitor);
	return NULL;
}

int
command_thread_start(struct monitor *monitor, struct util_error *error)
{
	struct command_thread *command = &monitor->command;
	int ret;

	monitor_hold(monitor);
	command->running = true;
	ret = thread_start(&monitor->callbacks, &command->thread, command_main, monitor, error);
	command->started = ret == 0;
	if (ret < 0) {
		command->running = false;
		monitor_drop(monitor);
	}
	return ret;
}

void
command_thread_wake(struct monitor *monitor)
{
	sem_post(&monitor->command.wakeup);
}
