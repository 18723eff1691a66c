/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes the sources through their life. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

#define SOURCE_OPS(name) &name##_source,

int
sources_create(struct monitor *monitor, struct util_error *error)
{
	static const struct source_ops *const all[] = {FOR_EACH_SOURCE(SOURCE_OPS)};

	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		struct source *source = calloc(1, all[i]->size);
		int ret;

		if (source == NULL)
			return util_fail(error, ENOMEM, "cannot allocate the source %s",
					 all[i]->name);
		source->ops = all[i];
		source->monitor = monitor;
		monitor->sources[i] = source;
		ret = source->ops->prepare != NULL ? source->ops->prepare(source, error) : 0;
		if (ret < 0)
			return ret;
	}
	return 0;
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
	if (changed && problem != NULL)
		post_notice(monitor, LOG_NOTICE, "%s: %s", source->ops->name, problem);
}

void
monitor_source_fields(struct monitor *monitor, struct util_fields *fields)
{
	pthread_mutex_lock(&monitor->status_lock);
	if (monitor->devx_status.text[0] != '\0')
		fields->text(fields, "devx", monitor->devx_status.text);
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		const struct source *source = monitor->sources[i];

		if (source->status.text[0] != '\0')
			fields->text(fields, source->ops->name, source->status.text);
	}
	pthread_mutex_unlock(&monitor->status_lock);
}

static void
set_active(struct source *source, bool active)
{
	struct monitor *monitor = source->monitor;

	pthread_mutex_lock(&monitor->event_lock);
	poll_pause(monitor);
	source->active = active;
	monitor->poller_count = 0;
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		if (monitor->sources[i]->active && monitor->sources[i]->ops->poll != NULL)
			monitor->pollers[monitor->poller_count++] = monitor->sources[i];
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
	pthread_mutex_unlock(&source->monitor->status_lock);
}

void
sources_open(struct monitor *monitor)
{
	for (unsigned int i = 0; i < SOURCE_COUNT && !monitor->closed; i++)
		open_source(monitor->sources[i]);
}

void
sources_close(struct monitor *monitor)
{
	for (unsigned int i = SOURCE_COUNT; i-- > 0;) {
		struct source *source = monitor->sources[i];

		if (!source->active)
			continue;
		if (source->ops->quiesce != NULL)
			source->ops->quiesce(source);
		set_active(source, false);
		if (source->ops->close != NULL)
			source->ops->close(source);
	}
}

void
sources_finish(struct monitor *monitor)
{
	for (unsigned int i = SOURCE_COUNT; i-- > 0;) {
		struct source *source = monitor->sources[i];

		if (source != NULL && source->ops->finish != NULL)
			source->ops->finish(source);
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
