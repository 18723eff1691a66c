/* SPDX-License-Identifier: BSD-3-Clause */

/* A monitor's life, from probe to its last reference. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "core.h"
#include "model.h"

#define MESSAGE_FIFO_ITEMS 1024
#define RECORD_FIFO_ITEMS 1024
#define VIOLATION_FIFO_ITEMS 64

/* With what the sources and the driver wait besides, these keep close under five seconds. */
#define COMMAND_STOP_NS (3 * NS_PER_SEC)
#define EVENT_STOP_NS (500 * NS_PER_MS)
#define STOP_POLL_US 200

static void
init_locks(struct monitor *monitor)
{
	const pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	monitor->job_lock = mutex;
	monitor->event_lock = mutex;
	monitor->callback_lock = mutex;
	monitor->status_lock = mutex;
	monitor->listener_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	monitor->job_changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	monitor->journal_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static int
allocate_fifos(struct monitor *monitor, struct util_error *error)
{
	monitor->fold = fold_create();
	if (monitor->fold == NULL || errors_init(monitor) < 0 ||
	    fifo_init(&monitor->messages, MESSAGE_FIFO_ITEMS, sizeof(struct record)) < 0 ||
	    fifo_init(&monitor->records, RECORD_FIFO_ITEMS, sizeof(struct record)) < 0 ||
	    fifo_init(&monitor->violations, VIOLATION_FIFO_ITEMS, sizeof(struct fault_error)) < 0)
		return util_fail(error, ENOMEM, "cannot allocate the FIFOs");
	return 0;
}

#define SET_TEXT(member, text) snprintf(member, sizeof(member), "%s", text)

static int
create_journal(struct monitor *monitor, struct util_error *error)
{
	struct journal_info info = {.model = monitor->device.model};
	struct utsname system;

	SET_TEXT(info.name, monitor->callbacks.name);
	SET_TEXT(info.device, device_name(&monitor->device));
	SET_TEXT(info.pci, monitor->device.pci);
	SET_TEXT(info.driver, monitor->device.driver);
	SET_TEXT(info.fw_ver, monitor->device.fw_version);
	SET_TEXT(info.nicdiag_version, NICDIAG_VERSION);
	SET_TEXT(info.dpdk_version, monitor->callbacks.dpdk_version);
	if (uname(&system) == 0)
		SET_TEXT(info.kernel_version, system.release);
	return journal_create(monitor->config.journal, &info, &monitor->journal, error);
}

static int
start(struct monitor *monitor, struct util_error *error)
{
	int ret = allocate_fifos(monitor, error);

	if (ret == 0)
		ret = device_find(monitor, error);
	if (ret == 0)
		ret = create_journal(monitor, error);
	if (ret == 0)
		ret = sources_create(monitor, error);
	if (ret == 0)
		ret = worker_start(&monitor->command_thread, monitor, "nicdiag-command",
				   command_thread_run, error);
	if (ret == 0)
		ret = command_open_device(monitor, error);
	if (ret == 0)
		ret = worker_start(&monitor->event_thread, monitor, "nicdiag-event",
				   event_thread_run, error);
	return ret;
}

int
monitor_open(const struct monitor_config *config, const struct monitor_callbacks *callbacks,
	     struct monitor **result, struct util_error *error)
{
	struct monitor *monitor = aligned_alloc(alignof(struct monitor), sizeof(*monitor));
	int ret;

	if (monitor == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the monitor");
	memset(monitor, 0, sizeof(*monitor));
	monitor->references = 1;
	monitor->config = *config;
	monitor->callbacks = *callbacks;
	init_locks(monitor);
	counters_init(&monitor->counters);
	ret = start(monitor, error);
	if (ret < 0) {
		monitor_close(monitor);
		monitor_drop(monitor);
		return ret;
	}
	*result = monitor;
	return 0;
}

/* The command thread closes the sources and the device, unless the firmware keeps it. */
static void
stop_command_thread(struct monitor *monitor)
{
	struct worker *thread = &monitor->command_thread;
	uint64_t deadline = now_ns() + COMMAND_STOP_NS;

	if (!thread->started)
		return;
	worker_ask_to_stop(thread);
	while (worker_is_running(thread) && now_ns() < deadline &&
	       command_wait_ns(monitor, NULL) < STUCK_NS) {
		if (!poll_step(monitor))
			usleep(STOP_POLL_US);
	}
	if (!worker_stop(thread, 0))
		post_notice(monitor, LOG_WARNING,
			    "the firmware does not answer, so the command thread is left behind, "
			    "with all memory that the device may still write");
}

static void
close_journal(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->callback_lock);
	while (log_records(monitor, true))
		;
	pthread_mutex_unlock(&monitor->callback_lock);
	pthread_rwlock_wrlock(&monitor->journal_lock);
	journal_close(monitor->journal);
	monitor->journal = NULL;
	pthread_rwlock_unlock(&monitor->journal_lock);
}

void
monitor_close(struct monitor *monitor)
{
	if (atomic_exchange(&monitor->closed, true))
		return;
	/* Else a model whose commands hang would go on writing to the application's packets. */
	if (monitor->model != NULL)
		model_stop(devx_model_device(monitor->model));
	stop_command_thread(monitor);
	if (monitor->journal == NULL)
		return;
	poll_stop(monitor);
	sources_finish(monitor);
	worker_stop(&monitor->event_thread, now_ns() + EVENT_STOP_NS);
	close_journal(monitor);
}

void
monitor_hold(struct monitor *monitor)
{
	monitor->references++;
}

void
monitor_drop(struct monitor *monitor)
{
	if (--monitor->references != 0)
		return;
	sources_release(monitor);
	devx_model_destroy(monitor->model);
	fifo_free(&monitor->errors);
	fifo_free(&monitor->messages);
	fifo_free(&monitor->records);
	fifo_free(&monitor->violations);
	free(monitor->fold);
	free(monitor);
}

bool
monitor_is_closed(const struct monitor *monitor)
{
	return atomic_load_explicit(&monitor->closed, memory_order_relaxed);
}

const struct journal *
monitor_journal_enter(struct monitor *monitor)
{
	pthread_rwlock_rdlock(&monitor->journal_lock);
	if (monitor->journal != NULL)
		return monitor->journal;
	pthread_rwlock_unlock(&monitor->journal_lock);
	return NULL;
}

void
monitor_journal_leave(struct monitor *monitor)
{
	pthread_rwlock_unlock(&monitor->journal_lock);
}
