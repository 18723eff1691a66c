/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes the sources through their life, and keeps what each says of itself. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

#define SOURCE_OPS(name) &name##_source,

static void
run_task(struct task *task)
{
	struct source_task *state = UTIL_CONTAINER(task, struct source_task, task);
	struct source *source = state->source;

	if (!task->monitor->close.finishing) {
		if (!atomic_exchange(&state->woken, false) && now_ns() < state->due)
			return;
		state->due = SOURCE_NEVER;
		state->due = source->ops->worker(source, now_ns());
	} else if (!state->finished && source->ops->finish != NULL) {
		state->finished = true;
		source->ops->finish(source);
	}
}

int
sources_create(struct monitor *monitor, struct util_error *error)
{
	static const struct source_ops *const all[] = {FOR_EACH_SOURCE(SOURCE_OPS)};

	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		const struct source_ops *ops = all[i];
		struct source *source = calloc(1, ops->size);
		int ret;

		if (source == NULL)
			return util_fail(error, ENOMEM, "cannot allocate the source %s", ops->name);
		source->ops = ops;
		source->monitor = monitor;
		source->device = &monitor->device;
		monitor->sources[i] = source;
		monitor->source_tasks[i] = (struct source_task){{run_task, monitor}, source};
		ret = source->ops->prepare != NULL ? source->ops->prepare(source, error) : 0;
		if (ret < 0)
			return ret;
	}
	return 0;
}

/* So that a reader of the journal also knows what could not be seen. */
static void
set_fact(struct monitor *monitor, const char *prefix, const char *name, const char *value)
{
	char key[JOURNAL_FACT_NAME_SIZE];

	snprintf(key, sizeof(key), "%s%s", prefix, name);
	monitor_set_fact(monitor, key, value);
}

void
source_status(struct source *source, const char *problem)
{
	struct monitor *monitor = source->monitor;
	const char *text = problem != NULL ? problem : "ok";
	bool changed;

	pthread_mutex_lock(&monitor->status_lock);
	changed = strncmp(source->status.text, text, sizeof(source->status.text) - 1) != 0;
	snprintf(source->status.text, sizeof(source->status.text), "%s", text);
	pthread_mutex_unlock(&monitor->status_lock);
	if (changed)
		set_fact(monitor, "source_", source->ops->name, text);
	if (changed && problem != NULL)
		post_notice(monitor, LOG_NOTICE, "%s: %s", source->ops->name, problem);
}

void
source_unseen(struct source *source, const char *what, const char *problem)
{
	struct monitor *monitor = source->monitor;
	struct unseen *entry = NULL;
	bool changed = false;

	pthread_mutex_lock(&monitor->status_lock);
	for (struct unseen *other = monitor->unseen; other < monitor->unseen + MAX_UNSEEN;
	     other++) {
		if (other->source != NULL ? strcmp(other->what, what) == 0 : entry == NULL)
			entry = other;
	}
	if (entry != NULL && problem != NULL) {
		changed = entry->source == NULL;
		entry->source = source;
		entry->what = what;
		util_fail(&entry->problem, 0, "%s", problem);
	} else if (entry != NULL) {
		changed = entry->source != NULL;
		entry->source = NULL;
	}
	pthread_mutex_unlock(&monitor->status_lock);
	if (changed)
		set_fact(monitor, "unseen_", what, problem);
	if (changed && problem != NULL)
		post_notice(monitor, LOG_INFO, "cannot see %s: %s", what, problem);
}

static void
add_status(struct util_fields *fields, const char *name, const char *status, bool problems_only)
{
	if (status[0] != '\0' && !(problems_only && strcmp(status, "ok") == 0))
		fields->text(fields, name, status);
}

void
sources_fields(struct monitor *monitor, bool unseen, struct util_fields *fields)
{
	pthread_mutex_lock(&monitor->status_lock);
	if (monitor->config.attach[0] != '\0' && !monitor->device.has_port)
		fields->text(fields, "port", "no port is attached");
	add_status(fields, "devx", monitor->device.devx_status.text, unseen);
	for (unsigned int i = 0; i < SOURCE_COUNT; i++)
		add_status(fields, monitor->sources[i]->ops->name, monitor->sources[i]->status.text,
			   unseen);
	for (unsigned int i = 0; i < MAX_UNSEEN && unseen; i++) {
		if (monitor->unseen[i].source != NULL)
			fields->text(fields, monitor->unseen[i].what,
				     monitor->unseen[i].problem.text);
	}
	pthread_mutex_unlock(&monitor->status_lock);
}

bool
sources_have_problem(struct monitor *monitor, const char *name)
{
	bool found = false;

	pthread_mutex_lock(&monitor->status_lock);
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		const struct source *source = monitor->sources[i];

		found |= strcmp(source->ops->name, name) == 0 && source->status.text[0] != '\0' &&
			 strcmp(source->status.text, "ok") != 0;
	}
	for (unsigned int i = 0; i < MAX_UNSEEN; i++)
		found |= monitor->unseen[i].source != NULL &&
			 strcmp(monitor->unseen[i].what, name) == 0;
	pthread_mutex_unlock(&monitor->status_lock);
	return found;
}

struct journal *
journal_of(const struct monitor *monitor)
{
	return monitor->journal;
}

struct source *
source_of(struct monitor *monitor, enum source_index index)
{
	return monitor->sources[index];
}

void
source_wake(struct source *source)
{
	struct monitor *monitor = source->monitor;

	for (unsigned int i = 0; i < SOURCE_COUNT && source->ops->worker != NULL; i++) {
		if (monitor->sources[i] == source)
			monitor->source_tasks[i].woken = true;
	}
	if (source->ops->command != NULL) {
		source->woken = true;
		monitor->event.wake_wanted = true;
	}
}

void
source_request(struct monitor *monitor, enum source_request request)
{
	monitor->requests |= request;
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		if ((monitor->sources[i]->ops->requests & request) != 0)
			source_wake(monitor->sources[i]);
	}
}

bool
source_request_pending(const struct monitor *monitor, enum source_request request)
{
	return (monitor->requests & request) != 0;
}

bool
source_request_take(struct monitor *monitor, enum source_request request)
{
	return (atomic_fetch_and(&monitor->requests, ~request) & request) != 0;
}

void
source_lock_events(struct monitor *monitor)
{
	pthread_mutex_lock(&monitor->event_lock);
}

void
source_unlock_events(struct monitor *monitor)
{
	pthread_mutex_unlock(&monitor->event_lock);
}

bool
source_read_port(struct source *source, struct monitor_port_stats *stats)
{
	struct monitor *monitor = source->monitor;
	bool running;

	if (!source->device->has_port || monitor->callbacks.read_port == NULL || monitor->closed)
		return false;
	command_wait_begin(monitor, "the attached port's statistics");
	running = monitor->callbacks.read_port(monitor->callbacks.arg, stats);
	command_wait_end(monitor);
	return running;
}

bool
source_copy_queue(struct source *source, bool tx, uint16_t queue, void *to, size_t size)
{
	const struct monitor_callbacks *callbacks = &source->monitor->callbacks;

	return source->device->has_port && callbacks->copy_queue != NULL &&
	       !source->monitor->closed &&
	       callbacks->copy_queue(callbacks->arg, tx, queue, to, size);
}

static void
set_active(struct source *source, bool active)
{
	struct monitor *monitor = source->monitor;

	pthread_mutex_lock(&monitor->event_lock);
	poll_pause(monitor);
	source->active = active;
	monitor->poll.source_count = 0;
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		if (monitor->sources[i]->active && monitor->sources[i]->ops->poll != NULL)
			monitor->poll.sources[monitor->poll.source_count++] = monitor->sources[i];
	}
	poll_resume(monitor);
	pthread_mutex_unlock(&monitor->event_lock);
}

static void
open_source(struct source *source)
{
	struct util_error error;
	int ret;

	pthread_mutex_lock(&source->monitor->status_lock);
	source->status.text[0] = '\0';
	for (unsigned int i = 0; i < MAX_UNSEEN; i++) {
		if (source->monitor->unseen[i].source != source)
			continue;
		source->monitor->unseen[i].source = NULL;
		set_fact(source->monitor, "unseen_", source->monitor->unseen[i].what, NULL);
	}
	pthread_mutex_unlock(&source->monitor->status_lock);
	source->due = 0;
	ret = source->ops->open != NULL ? source->ops->open(source, &error) : 0;
	if (ret < 0)
		source_status(source, error.text);
	if (ret != 0)
		return;
	set_active(source, true);
	pthread_mutex_lock(&source->monitor->status_lock);
	if (source->status.text[0] == '\0')
		snprintf(source->status.text, sizeof(source->status.text), "ok");
	set_fact(source->monitor, "source_", source->ops->name, source->status.text);
	pthread_mutex_unlock(&source->monitor->status_lock);
}

static bool
is_in(const struct source *source, enum source_set set)
{
	return set == SOURCES_ALL ||
	       (set == SOURCES_OF_PORT ? source->ops->follows_port : source->ops->follows_devx);
}

void
sources_open(struct monitor *monitor, enum source_set set)
{
	for (unsigned int i = 0; i < SOURCE_COUNT && !monitor->closed; i++) {
		if (!is_in(monitor->sources[i], set))
			continue;
		open_source(monitor->sources[i]);
		monitor->source_tasks[i].woken = true;
		/* Each first reading is a record, and during the probe nobody else takes them. */
		while (!post_has_room(monitor, POST_RECORDS) && poll_step(monitor))
			;
	}
	counters_fix_xstats(monitor);
}

void
sources_close(struct monitor *monitor, enum source_set set)
{
	for (unsigned int i = SOURCE_COUNT; i-- > 0;) {
		struct source *source = monitor->sources[i];

		if (!source->active || !is_in(source, set))
			continue;
		if (source->ops->quiesce != NULL)
			source->ops->quiesce(source);
		set_active(source, false);
		if (source->ops->close != NULL)
			source->ops->close(source);
	}
}

void
sources_release(struct monitor *monitor)
{
	for (unsigned int i = SOURCE_COUNT; i-- > 0;) {
		struct source *source = monitor->sources[i];

		if (source != NULL && source->ops->release != NULL)
			source->ops->release(source);
		free(source);
	}
}
