/* SPDX-License-Identifier: BSD-3-Clause */

/* A monitor's life, from probe to its last reference. close.c has the closing. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "core.h"

#define MESSAGE_FIFO_ITEMS (4 * POST_MESSAGE_BATCH)
#define RECORD_FIFO_ITEMS 512
/* The event thread runs twenty times a second, unless the process is stopped or starved. */
#define SILENCE_NS (3 * NS_PER_SEC)

static void
init_locks(struct monitor *monitor)
{
	const pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	monitor->command.job.lock = mutex;
	monitor->command.job.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	monitor->counters.lock = mutex;
	monitor->event_lock = mutex;
	monitor->status_lock = mutex;
	monitor->listeners.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	monitor->diagnose.lock = mutex;
	sem_init(&monitor->command.wakeup, 0, 0);
}

static int
allocate_fifos(struct monitor *monitor, struct util_error *error)
{
	struct inputs *inputs = &monitor->inputs;

	monitor->poll.fold = fold_create();
	if (monitor->poll.fold == NULL ||
	    fifo_init(&inputs->messages, MESSAGE_FIFO_ITEMS, sizeof(struct record)) < 0 ||
	    fifo_init(&inputs->records, RECORD_FIFO_ITEMS, sizeof(struct record)) < 0)
		return util_fail(error, ENOMEM, "cannot allocate the FIFOs");
	return 0;
}

#define SET_TEXT(member, text) snprintf(member, sizeof(member), "%s", text)

static int
create_journal(struct monitor *monitor, struct util_error *error)
{
	const struct host_device *device = &monitor->device.host;
	struct journal_info info = {.model = device->model};
	const struct monitor_config *config = &monitor->config;
	struct utsname system;
	char path[PATH_MAX] = "";
	int ret;

	SET_TEXT(info.name, monitor->name);
	SET_TEXT(info.device, device_name(device));
	SET_TEXT(info.pci, device->pci);
	SET_TEXT(info.driver, device->driver);
	SET_TEXT(info.fw_ver, device->fw_version);
	SET_TEXT(info.nicdiag_version, NICDIAG_VERSION);
	SET_TEXT(info.dpdk_version, monitor->callbacks.dpdk_version ?: "");
	if (uname(&system) == 0)
		SET_TEXT(info.kernel_version, system.release);
	if (config->runtime_dir[0] != '\0')
		snprintf(path, sizeof(path), "%s/nicdiag_%s.journal", config->runtime_dir,
			 monitor->name);
	if (config->journal[0] != '\0')
		ret = journal_create(config->journal, &info, &monitor->journal, error);
	else
		ret = journal_create_default(path, &info, &monitor->journal, error);
	if (ret < 0)
		return ret;
	if (ret > 0)
		post_notice(monitor, LOG_NOTICE, "%s", error->text);
	monitor_set_fact(monitor, "device_arguments", config->arguments);
	return 0;
}

static void
initialize(struct monitor *monitor, const struct monitor_config *config,
	   const struct monitor_callbacks *callbacks)
{
	memset(monitor, 0, sizeof(*monitor));
	monitor->references = 1;
	monitor->config = *config;
	monitor->callbacks = *callbacks;
	SET_TEXT(monitor->name, callbacks->name);
	monitor->callbacks.name = monitor->name;
	if (callbacks->cycles == NULL) {
		monitor->callbacks.cycles = now_ns;
		monitor->callbacks.ns_per_cycle = 1;
	}
	monitor->device.config = &monitor->config;
	monitor->poll.rate.limit = config->trace_rate;
	monitor->tracer.filter = (struct trace_filter){
		monitor_config_given(config, "trace_mask"),
		monitor_config_given(config, "trace_level"),
		config->trace_mask,
		(uint8_t)config->trace_level,
	};
	monitor->log.task = (struct task){log_run, monitor};
	monitor->listeners.task = (struct task){listeners_run, monitor};
	init_locks(monitor);
	counters_init(monitor);
}

/* All that can fail before any thread knows of the monitor. */
static int
prepare(struct monitor *monitor, struct util_error *error)
{
	int ret = allocate_fifos(monitor, error);

	if (ret == 0)
		ret = diagnose_init(monitor, error);
	if (ret == 0)
		ret = device_find(monitor, error);
	if (ret == 0)
		ret = create_journal(monitor, error);
	if (ret == 0 && errors_init(monitor) < 0)
		ret = util_fail(error, ENOMEM, "cannot allocate the error FIFO");
	if (ret == 0)
		ret = sources_create(monitor, error);
	return ret < 0 ? ret : threads_add(monitor, error);
}

int
monitor_open(const struct monitor_config *config, const struct monitor_callbacks *callbacks,
	     const struct monitor_attached_port *port, struct monitor **result,
	     struct util_error *error)
{
	struct monitor *monitor = aligned_alloc(alignof(struct monitor), sizeof(*monitor));
	int ret;

	if (monitor == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the monitor");
	initialize(monitor, config, callbacks);
	monitor->device.has_port = port != NULL;
	if (port != NULL)
		monitor->device.port = *port;
	ret = prepare(monitor, error);
	if (ret < 0) {
		if (monitor->journal != NULL)
			journal_discard(monitor->journal);
		monitor_drop(monitor);
		return ret;
	}
	ret = command_thread_start(monitor, error);
	if (ret == 0 && monitor->device_state.known)
		ret = monitor_call(monitor, device_open_first, monitor, error);
	if (ret < 0 && !(ret == -ETIMEDOUT && config->opens_while_hung)) {
		monitor_close(monitor);
		monitor_drop(monitor);
		return ret;
	}
	monitor->event.ran_ns = now_ns();
	monitor->opened = true;
	threads_wake();
	*result = monitor;
	return 0;
}

void
monitor_hold(struct monitor *monitor)
{
	monitor->references++;
}

void
monitor_drop(struct monitor *monitor)
{
	if (--monitor->references == 0)
		monitor_free(monitor);
}

void
monitor_free(struct monitor *monitor)
{
	sources_release(monitor);
	devx_module_destroy(monitor->device.model);
	if (monitor->journal != NULL)
		journal_close(monitor->journal);
	fifo_free(&monitor->inputs.messages);
	fifo_free(&monitor->inputs.records);
	free(monitor->poll.fold);
	if (monitor->diagnose.engine != NULL)
		diagnosis_engine_free(monitor->diagnose.engine);
	if (monitor->opened && monitor->callbacks.release != NULL)
		monitor->callbacks.release(monitor->callbacks.arg);
	free(monitor);
}

/*
 * The child has no thread, descriptor or mapping of ours, and any lock may have been held at the
 * fork. The reference that the list held is never dropped, so nothing of the parent's is released.
 */
void
monitor_disable_in_child(struct monitor *monitor)
{
	monitor->forked = true;
	monitor->closed = true;
	monitor->silenced = true;
	monitor->finished = true;
	monitor->command.running = false;
	monitor->command.job.state = JOB_ABANDONED;
	monitor->device.devx = NULL;
	monitor->device.model = NULL;
	monitor->poll.stopped = true;
	monitor->poll.holder = 0;
	init_locks(monitor);
}

bool
monitor_is_closed(const struct monitor *monitor)
{
	return atomic_load_explicit(&monitor->closed, memory_order_relaxed);
}

bool
monitor_is_forked(const struct monitor *monitor)
{
	return monitor->forked;
}

bool
monitor_is_running(const struct monitor *monitor)
{
	return !monitor->closed && monitor->event.ran_ns + SILENCE_NS > now_ns();
}

const char *
monitor_name(const struct monitor *monitor)
{
	return monitor->name;
}

const struct journal *
monitor_journal(const struct monitor *monitor)
{
	return monitor->finished ? NULL : monitor->journal;
}

bool
monitor_next_record(struct monitor *monitor, struct journal_cursor *cursor, unsigned int lanes,
		    struct record *record, struct journal_loss *loss)
{
	return !monitor->finished && journal_next(monitor->journal, cursor, lanes, record, loss);
}
