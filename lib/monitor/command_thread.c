/* SPDX-License-Identifier: BSD-3-Clause */

/* The command thread does everything that can wait for the firmware. */

#include <errno.h>
#include <stdio.h>

#include "core.h"
#include "model.h"

#define FOLLOW_NS (250 * NS_PER_MS)
#define JOB_PATIENCE_NS (30 * NS_PER_SEC) /* for a job that is slow, but not stuck */

uint64_t
command_wait_ns(struct monitor *monitor, struct devx_wait *result)
{
	struct devx_wait wait = {monitor->kernel_wait_ns, "a query by the kernel"};

	pthread_mutex_lock(&monitor->event_lock);
	if (wait.since_ns == 0 && (monitor->devx == NULL || !devx_waiting(monitor->devx, &wait)))
		wait.since_ns = 0;
	pthread_mutex_unlock(&monitor->event_lock);
	if (result != NULL)
		*result = wait;
	return wait.since_ns != 0 ? now_ns() - wait.since_ns : 0;
}

/* Waits, with job_lock, for the job to reach @state. */
static bool
await_job(struct monitor *monitor, unsigned int state, uint64_t deadline, struct devx_wait *wait)
{
	while (monitor->job.state != state) {
		if (command_wait_ns(monitor, wait) > STUCK_NS || now_ns() > deadline ||
		    !worker_is_running(&monitor->command_thread))
			return false;
		wait_until(&monitor->job_changed, &monitor->job_lock, now_ns() + TICK_NS);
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
monitor_call(struct monitor *monitor, monitor_job *run, void *arg, struct util_error *error)
{
	uint64_t deadline = now_ns() + JOB_PATIENCE_NS;
	struct job *job = &monitor->job;
	struct devx_wait wait;
	int ret;

	pthread_mutex_lock(&monitor->job_lock);
	if (!await_job(monitor, JOB_NONE, deadline, &wait)) {
		pthread_mutex_unlock(&monitor->job_lock);
		return give_up(EBUSY, &wait, error);
	}
	*job = (struct job){.state = JOB_POSTED, .run = run, .arg = arg};
	worker_wake(&monitor->command_thread);
	if (await_job(monitor, JOB_DONE, deadline, &wait)) {
		ret = job->result;
		*error = job->error;
	} else {
		ret = give_up(job->state == JOB_POSTED ? EBUSY : ETIMEDOUT, &wait, error);
	}
	job->state = job->state == JOB_RUNNING ? JOB_FORSAKEN : JOB_NONE;
	pthread_cond_broadcast(&monitor->job_changed);
	pthread_mutex_unlock(&monitor->job_lock);
	return ret;
}

static void
run_job(struct monitor *monitor)
{
	struct job *job = &monitor->job;

	pthread_mutex_lock(&monitor->job_lock);
	if (job->state == JOB_POSTED) {
		job->state = JOB_RUNNING;
		pthread_mutex_unlock(&monitor->job_lock);
		job->result = job->run(monitor->devx, job->arg, &job->error);
		pthread_mutex_lock(&monitor->job_lock);
		job->state = job->state == JOB_FORSAKEN ? JOB_NONE : JOB_DONE;
		pthread_cond_broadcast(&monitor->job_changed);
	}
	pthread_mutex_unlock(&monitor->job_lock);
}

static int
open_first(struct devx *devx UTIL_UNUSED, void *arg, struct util_error *error)
{
	struct monitor *monitor = arg;
	int ret = device_open(monitor, error);

	/* From here, its thread shares this one's CPUs and its blocked signals. */
	if (ret == 0 && monitor->model != NULL && !monitor->closed)
		ret = model_start(devx_model_device(monitor->model), error);
	return ret;
}

int
command_open_device(struct monitor *monitor, struct util_error *error)
{
	return monitor_call(monitor, open_first, monitor, error);
}

void
monitor_set_port(struct monitor *monitor, struct monitor_port *port)
{
	poll_pause(monitor);
	monitor->port = port;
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
command_thread_run(struct worker *worker)
{
	struct monitor *monitor = worker->monitor;
	uint64_t next = 0, follow = 0, serve = 0;
	struct util_error ignored;

	while (worker_sleep(worker, next)) {
		uint64_t now = now_ns();

		run_job(monitor);
		if (monitor->generation > 0 && now >= follow) {
			device_follow(monitor);
			follow = now + FOLLOW_NS;
		}
		if (monitor->devx != NULL && now >= serve) {
			devx_serve(monitor->devx, &ignored);
			serve = now + TICK_NS;
		}
		next = run_sources(monitor);
		if (monitor->port != NULL && monitor->devx != NULL)
			monitor->port->task(monitor->port, monitor->devx);
		next = MIN(next, now + (monitor->port != NULL ? FAST_TICK_NS : TICK_NS));
	}
	device_close(monitor);
	tracer_enter(monitor, RECORD_TRACER_OFF, "closed");
}
