/* SPDX-License-Identifier: BSD-3-Clause */

/* Saves incidents on a worker thread, so that a slow disk delays nothing else. */

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "incident.h"
#include "source.h"

struct incidents {
	struct source source;
	struct incident_recorder *recorder; /* NULL if no incidents are wanted */
	struct journal_cursor cursor; /* the event step's */
	atomic_bool opened;
	int dropped_index;
};

static void
on_notice(void *arg, int level, const char *text)
{
	struct incidents *state = arg;

	post_notice(state->source.monitor, level, "%s", text);
}

static void
on_dropped(void *arg)
{
	struct incidents *state = arg;

	counters_add(state->source.monitor, state->dropped_index, 1);
}

static int
prepare(struct source *source, struct util_error *error)
{
	const struct monitor_config *config = source->device->config;
	struct incidents *state = (struct incidents *)source;
	struct journal *journal = journal_of(source->monitor);
	char directory[PATH_MAX] = "", current[PATH_MAX];

	if (config->no_incidents)
		return 0;
	/* The application may change its working directory later. */
	if (config->state_dir[0] != '\0' && config->state_dir[0] != '/' &&
	    getcwd(current, sizeof(current)) != NULL)
		snprintf(directory, sizeof(directory), "%s/%s", current, config->state_dir);
	else if (config->state_dir[0] != '\0')
		snprintf(directory, sizeof(directory), "%s", config->state_dir);
	else if (source->device->model == NULL)
		incident_default_dir(directory);
	state->recorder = incident_recorder_new(
		journal, directory, &(struct incident_callbacks){on_notice, on_dropped, state});
	if (state->recorder == NULL)
		return util_fail(error, ENOMEM, "no memory to record incidents");
	state->dropped_index = counters_declare(
		source->monitor,
		&(struct counter_info){.name = "incidents_dropped",
				       .meaning =
					       "Incidents that could not be saved when they began",
				       .xstat = true});
	return 0;
}

static int
open_incidents(struct source *source, struct util_error *error UTIL_UNUSED)
{
	struct incidents *state = (struct incidents *)source;

	state->opened = true;
	return state->recorder != NULL ? 0 : SOURCE_UNUSED;
}

/* The fault may be about to end the process, so the worker does not wait for its next second. */
static bool
wake_at_fault(struct source *source, uint64_t now UTIL_UNUSED)
{
	struct incidents *state = (struct incidents *)source;
	struct journal_loss loss = {0};
	struct record record;

	while (journal_next(journal_of(source->monitor), &state->cursor,
			    JOURNAL_LANE(JOURNAL_STATUS), &record, &loss))
		if (record.kind == RECORD_DIAGNOSIS && record_is_fault(&record))
			source_wake(source);
	return false;
}

static uint64_t
record_incidents(struct source *source, uint64_t now)
{
	struct incidents *state = (struct incidents *)source;

	if (state->recorder == NULL)
		return SOURCE_NEVER;
	incident_recorder_step(state->recorder, now);
	/* On the whole second, so that all devices share one wake-up. */
	return roundup(now + 1, NS_PER_SEC);
}

static void
finish(struct source *source)
{
	struct incidents *state = (struct incidents *)source;

	if (state->recorder != NULL)
		incident_recorder_finish(state->recorder, state->opened);
}

static void
release(struct source *source)
{
	incident_recorder_free(((struct incidents *)source)->recorder);
}

const struct source_ops incidents_source = {
	.name = "incidents",
	.size = sizeof(struct incidents),
	.prepare = prepare,
	.open = open_incidents,
	.worker = record_incidents,
	.event = wake_at_fault,
	.finish = finish,
	.release = release,
};
