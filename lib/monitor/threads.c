/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core.h"
#include "query.h"

#define IDLE_TICK_NS (50 * NS_PER_MS)
#define UNHURRIED_TICK_NS (200 * NS_PER_MS)
/* When every worker has been in its task for this long, another is started. */
#define WORKER_STUCK_NS (250 * NS_PER_MS)
#define LOCK_RETRY_US 100
#define STACK_BYTES (512 << 10)

static struct shared_threads {
	pthread_mutex_t lock;
	struct monitor *_Atomic monitors[MONITOR_MAX_DEVICES];
	_Atomic unsigned int monitor_count;
	_Atomic unsigned int idle_threads; /* all but the workers that are in a task */
	struct monitor_callbacks callbacks; /* for start_thread() alone */
	bool has_event_thread;
	sem_t event_wakeup;
	struct query_server *server;
	TAILQ_HEAD(, task) tasks;
	pthread_cond_t task_queued;
	unsigned int idle_workers;
	uint64_t task_started_ns;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int
start_plain_thread(pthread_t *thread, void *(*run)(void *), void *arg)
{
	pthread_attr_t attributes;
	int ret;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	ret = pthread_create(thread, &attributes, run, arg);
	pthread_attr_destroy(&attributes);
	return -ret;
}

int
thread_start(const struct monitor_callbacks *callbacks, pthread_t *thread, void *(*run)(void *),
	     void *arg, struct util_error *error)
{
	sigset_t blocked, before;
	int ret;

	/* A fault that is blocked kills the process, whatever handler it has. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	ret = (callbacks->start_thread ?: start_plain_thread)(thread, run, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ret < 0 ? util_fail(error, -ret, "cannot start a thread: %s", strerror(-ret)) : 0;
}

void
thread_sleep(sem_t *wakeup, uint64_t deadline)
{
	struct timespec until = util_timespec(deadline);

	sem_clockwait(wakeup, CLOCK_MONOTONIC, &until);
	while (sem_trywait(wakeup) == 0)
		;
}

bool
lock_until(pthread_mutex_t *lock, uint64_t deadline)
{
	/* ThreadSanitizer cannot follow pthread_mutex_clocklock(), and the wall clock can step. */
	while (pthread_mutex_trylock(lock) != 0) {
		if (now_ns() > deadline)
			return false;
		usleep(LOCK_RETRY_US);
	}
	return true;
}

static int
start_shared_thread(void *(*run)(void *), void *arg, struct util_error *error)
{
	pthread_t thread;
	int ret = thread_start(&shared.callbacks, &thread, run, arg, error);

	if (ret == 0) {
		pthread_detach(thread);
		shared.idle_threads++;
	}
	return ret;
}

/* Every shared thread ends with this, holding the lock. */
static void *
end_shared_thread(void)
{
	shared.idle_threads--;
	pthread_mutex_unlock(&shared.lock);
	return NULL;
}

/* Whoever waits for the lock's state must find the reference gone too, but freeing can be slow. */
static void
drop_with_lock(struct monitor *monitor)
{
	if (--monitor->references != 0)
		return;
	pthread_mutex_unlock(&shared.lock);
	monitor_free(monitor);
	pthread_mutex_lock(&shared.lock);
}

static struct task *
next_task(void)
{
	struct task *task;

	TAILQ_FOREACH(task, &shared.tasks, link) {
		if (!task->running)
			break;
	}
	return task;
}

static void
run_task(struct task *task)
{
	TAILQ_REMOVE(&shared.tasks, task, link);
	task->queued = false;
	task->running = true;
	shared.task_started_ns = now_ns();
	shared.idle_workers--;
	shared.idle_threads--;
	pthread_mutex_unlock(&shared.lock);
	task->run(task);
	pthread_mutex_lock(&shared.lock);
	shared.idle_workers++;
	shared.idle_threads++;
	task->running = false;
	drop_with_lock(task->monitor);
}

static void *
worker_main(void *arg UTIL_UNUSED)
{
	pthread_setname_np(pthread_self(), "nicdiag-worker");
	pthread_mutex_lock(&shared.lock);
	for (;;) {
		struct task *task = next_task();

		if (task != NULL)
			run_task(task);
		else if (shared.idle_workers > 1 || !shared.has_event_thread)
			break;
		else
			pthread_cond_wait(&shared.task_queued, &shared.lock);
	}
	shared.idle_workers--;
	return end_shared_thread();
}

static int
start_worker(struct util_error *error)
{
	int ret = start_shared_thread(worker_main, NULL, error);

	shared.idle_workers += ret == 0;
	return ret;
}

void
task_queue(struct task *task)
{
	pthread_mutex_lock(&shared.lock);
	if (!task->queued) {
		task->queued = true;
		monitor_hold(task->monitor);
		TAILQ_INSERT_TAIL(&shared.tasks, task, link);
		pthread_cond_signal(&shared.task_queued);
	}
	pthread_mutex_unlock(&shared.lock);
}

bool
task_is_idle(const struct task *task)
{
	bool idle;

	pthread_mutex_lock(&shared.lock);
	idle = !task->queued && !task->running;
	pthread_mutex_unlock(&shared.lock);
	return idle;
}

static void *
query_main(void *server)
{
	pthread_setname_np(pthread_self(), "nicdiag-query");
	query_server_run(server, monitor_query);
	pthread_mutex_lock(&shared.lock);
	query_server_free(server);
	return end_shared_thread();
}

/* Monitoring goes on without the socket. */
static void
start_server(struct monitor *monitor)
{
	struct query_server *server;
	struct util_error error;

	if (query_server_open(monitor->config.runtime_dir, &server, &error) == 0) {
		if (start_shared_thread(query_main, server, &error) == 0) {
			shared.server = server;
			return;
		}
		query_server_free(server);
	}
	post_notice(monitor, LOG_NOTICE, "dpdk-nicdiag cannot query this process: %s", error.text);
}

static void *
event_main(void *arg UTIL_UNUSED)
{
	struct util_error ignored;

	pthread_setname_np(pthread_self(), "nicdiag-event");
	pthread_mutex_lock(&shared.lock);
	while (shared.monitor_count > 0) {
		uint64_t now = now_ns(), next = now + UNHURRIED_TICK_NS;

		if (shared.idle_workers == 0 && next_task() != NULL &&
		    now - shared.task_started_ns > WORKER_STUCK_NS)
			start_worker(&ignored);
		pthread_mutex_unlock(&shared.lock);
		for (unsigned int i = 0; i < MONITOR_MAX_DEVICES; i++) {
			struct monitor *monitor = shared.monitors[i];
			uint64_t due;

			if (monitor == NULL)
				continue;
			if (!monitor->config.unhurried)
				next = MIN(next, now + IDLE_TICK_NS);
			due = event_tick(monitor, now_ns());
			next = MIN(next, due);
		}
		if (shared.monitor_count > 0)
			thread_sleep(&shared.event_wakeup, next);
		pthread_mutex_lock(&shared.lock);
	}
	shared.has_event_thread = false;
	pthread_cond_broadcast(&shared.task_queued);
	if (shared.server != NULL)
		query_server_stop(shared.server);
	shared.server = NULL;
	return end_shared_thread();
}

static void
reset_state(void)
{
	shared = (struct shared_threads){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.task_queued = PTHREAD_COND_INITIALIZER,
	};
	TAILQ_INIT(&shared.tasks);
	sem_init(&shared.event_wakeup, 0, 0);
}

/* A forked child has none of the threads. It may open monitors of its own. */
static void
forget_in_child(void)
{
	for (unsigned int i = 0; i < MONITOR_MAX_DEVICES; i++) {
		if (shared.monitors[i] != NULL)
			monitor_disable_in_child(shared.monitors[i]);
	}
	reset_state();
}

static void
initialize(void)
{
	reset_state();
	pthread_atfork(NULL, NULL, forget_in_child);
	atexit(close_all_at_exit);
}

static int
add_monitor(struct monitor *monitor, struct util_error *error)
{
	unsigned int slot = 0;
	int ret = 0;

	if (shared.monitor_count == MONITOR_MAX_DEVICES)
		return util_fail(error, ENOSPC, "a process can monitor at most %d devices",
				 MONITOR_MAX_DEVICES);
	shared.callbacks = monitor->callbacks;
	if (!shared.has_event_thread)
		ret = start_shared_thread(event_main, NULL, error);
	shared.has_event_thread = ret == 0;
	if (ret == 0 && shared.idle_workers == 0 && shared.monitor_count == 0)
		ret = start_worker(error);
	if (ret < 0)
		return ret;
	if (shared.server == NULL && monitor->config.runtime_dir[0] != '\0')
		start_server(monitor);
	while (shared.monitors[slot] != NULL)
		slot++;
	monitor_hold(monitor);
	shared.monitors[slot] = monitor;
	shared.monitor_count++;
	return 0;
}

int
threads_add(struct monitor *monitor, struct util_error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int ret;

	pthread_once(&once, initialize);
	pthread_mutex_lock(&shared.lock);
	ret = add_monitor(monitor, error);
	pthread_mutex_unlock(&shared.lock);
	return ret;
}

void
threads_remove(struct monitor *monitor)
{
	unsigned int slot = 0;
	bool last;

	pthread_mutex_lock(&shared.lock);
	while (shared.monitors[slot] != monitor)
		slot++;
	last = --monitor->references == 0;
	shared.monitor_count--;
	shared.monitors[slot] = NULL;
	pthread_mutex_unlock(&shared.lock);
	if (last)
		monitor_free(monitor);
}

bool
threads_are_busy_with(const struct monitor *monitor)
{
	for (unsigned int i = 0; i < MONITOR_MAX_DEVICES; i++) {
		if (shared.monitors[i] == monitor)
			return true;
	}
	return shared.monitor_count == 0 && shared.idle_threads > 0;
}

void
threads_wake(void)
{
	sem_post(&shared.event_wakeup);
}

static unsigned int
hold_and_unlock(struct monitor *monitors[MONITOR_MAX_DEVICES], bool open_only)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < MONITOR_MAX_DEVICES; i++) {
		struct monitor *monitor = shared.monitors[i];

		if (monitor != NULL && (!open_only || (monitor->opened && !monitor->closed))) {
			monitor_hold(monitor);
			monitors[count++] = monitor;
		}
	}
	pthread_mutex_unlock(&shared.lock);
	return count;
}

unsigned int
threads_hold_at_exit(struct monitor *monitors[MONITOR_MAX_DEVICES])
{
	return lock_until(&shared.lock, now_ns() + NS_PER_SEC) ? hold_and_unlock(monitors, false)
							       : 0;
}

unsigned int
monitor_hold_all(struct monitor *monitors[MONITOR_MAX_DEVICES])
{
	pthread_mutex_lock(&shared.lock);
	return hold_and_unlock(monitors, true);
}
