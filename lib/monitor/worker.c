/* SPDX-License-Identifier: BSD-3-Clause */

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "core.h"

#define STOP_POLL_US 200

static struct timespec
to_timespec(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / NS_PER_SEC), (long)(ns % NS_PER_SEC)};
}

bool
wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, uint64_t deadline)
{
	struct timespec until = to_timespec(deadline);

	return pthread_cond_clockwait(cond, lock, CLOCK_MONOTONIC, &until) == 0;
}

bool
lock_until(pthread_mutex_t *lock, uint64_t deadline)
{
	/* By the wall clock, since ThreadSanitizer cannot follow pthread_mutex_clocklock(). */
	struct timespec until = to_timespec(deadline - now_ns() + util_clock_ns(CLOCK_REALTIME));

	return pthread_mutex_timedlock(lock, &until) == 0;
}

static void *
worker_main(void *arg)
{
	struct worker *worker = arg;

	pthread_setname_np(pthread_self(), worker->name);
	worker->run(worker);
	worker->finished = true;
	monitor_drop(worker->monitor);
	return NULL;
}

int
worker_start(struct worker *worker, struct monitor *monitor, const char *name,
	     void (*run)(struct worker *worker), struct util_error *error)
{
	sigset_t all, before;
	int ret;

	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->wakeup, NULL);
	worker->monitor = monitor;
	worker->name = name;
	worker->run = run;
	monitor_hold(monitor);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ret = monitor->callbacks.start_thread(&worker->thread, worker_main, worker);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (ret < 0) {
		monitor_drop(monitor);
		return util_fail(error, -ret, "cannot start the thread %s: %s", name,
				 strerror(-ret));
	}
	worker->started = true;
	return 0;
}

bool
worker_sleep(struct worker *worker, uint64_t deadline)
{
	pthread_mutex_lock(&worker->lock);
	while (!worker->woken && !worker->stopping &&
	       wait_until(&worker->wakeup, &worker->lock, deadline))
		;
	worker->woken = false;
	pthread_mutex_unlock(&worker->lock);
	return !worker->stopping;
}

void
worker_wake(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	worker->woken = true;
	pthread_cond_signal(&worker->wakeup);
	pthread_mutex_unlock(&worker->lock);
}

void
worker_ask_to_stop(struct worker *worker)
{
	worker->stopping = true;
	worker_wake(worker);
}

bool
worker_is_running(struct worker *worker)
{
	return worker->started && !worker->finished;
}

bool
worker_stop(struct worker *worker, uint64_t deadline)
{
	bool ended;

	if (!worker->started)
		return true;
	worker_ask_to_stop(worker);
	while (!worker->finished && now_ns() < deadline)
		usleep(STOP_POLL_US);
	ended = worker->finished;
	if (ended)
		pthread_join(worker->thread, NULL);
	else
		pthread_detach(worker->thread);
	worker->started = false;
	return ended;
}
