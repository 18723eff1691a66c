/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * trace_mask= and trace_level=: set in MTIM only when asked for, and restored at close. A crash
 * cannot restore them, so a note in the state directory tells the next run how. The note is locked
 * for as long as the run that wrote it lives.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "incident.h"
#include "source.h"

#define NOTE_FORMAT "%08x %02x %08x %02x\n" /* the mask and level before, then ours */
#define NOTE_SIZE sizeof("00000000 00 00000000 00\n")

struct trace_mask {
	struct source source;
	struct devx_tracer_filter before;
	struct devx_tracer_filter ours;
	bool changed;
	char path[PATH_MAX + HOST_NAME_SIZE]; /* of the note, while we hold it */
	int note;
};

static bool
is_same(const struct devx_tracer_filter *a, const struct devx_tracer_filter *b)
{
	return a->mask == b->mask && a->level == b->level;
}

/* Fails if there is none, or another run holds it. The model in this process needs none. */
static bool
hold_note(struct trace_mask *state, bool create)
{
	const struct monitor_device *device = state->source.device;
	char directory[PATH_MAX];
	struct util_error ignored;

	snprintf(directory, sizeof(directory), "%s", device->config->state_dir);
	if (directory[0] == '\0')
		incident_default_dir(directory);
	if (create && device->model == NULL)
		mkdir(directory, 0700);
	if (eaccess(directory, W_OK) != 0)
		snprintf(directory, sizeof(directory), "%s", device->config->runtime_dir);
	if (device->model != NULL || directory[0] == '\0')
		return false;
	snprintf(state->path, sizeof(state->path), "%s/trace-filter-%s", directory,
		 device->host.card);
	state->note = util_fd_own(
		util_open_private(state->path, O_RDWR | (create ? O_CREAT : 0), &ignored));
	if (state->note >= 0 && flock(state->note, LOCK_EX | LOCK_NB) == 0)
		return true;
	util_fd_close(state->note);
	state->path[0] = '\0';
	return false;
}

static void
write_note(struct trace_mask *state, const struct devx_tracer_filter *ours)
{
	if ((state->path[0] == '\0' && !hold_note(state, true)) ||
	    lseek(state->note, 0, SEEK_SET) != 0 ||
	    dprintf(state->note, NOTE_FORMAT, state->before.mask, state->before.level, ours->mask,
		    ours->level) < 0)
		post_notice(
			state->source.monitor, LOG_INFO,
			"MTIM had the mask 0x%x and the level 0x%x; a crash would not restore them",
			state->before.mask, state->before.level);
}

static void
read_note(struct trace_mask *state)
{
	char text[NOTE_SIZE] = "", *at = text;

	state->changed = read(state->note, text, sizeof(text) - 1) == sizeof(text) - 1;
	state->before.mask = strtoul(at, &at, 16);
	state->before.level = strtoul(at, &at, 16);
	state->ours.mask = strtoul(at, &at, 16);
	state->ours.level = strtoul(at, &at, 16);
}

/* Returns whether it wrote the former values. The note stays if the firmware could not be asked. */
static bool
restore(struct trace_mask *state)
{
	struct monitor *monitor = state->source.monitor;
	struct devx *devx = state->source.device->devx;
	struct devx_tracer_filter now;
	struct util_error error;
	bool changed = state->changed;
	int ret = changed ? devx_tracer_get_filter(devx, &now, &error) : 0;

	if (changed && ret == 0 && !is_same(&now, &state->ours)) {
		if (!is_same(&now, &state->before))
			post_notice(
				monitor, LOG_NOTICE,
				"someone else has changed the trace mask or level, so it is left "
				"as it is");
		changed = false;
	}
	if (changed && ret != -ENODEV &&
	    (ret = devx_tracer_set_filter(devx, &state->before, &error)) < 0)
		post_notice(monitor, LOG_WARNING, "cannot restore the trace mask: %s", error.text);
	if (state->path[0] != '\0') {
		if (ret == 0)
			unlink(state->path);
		util_fd_close(state->note);
	}
	state->path[0] = '\0';
	state->changed = false;
	return changed && ret == 0;
}

int
trace_mask_apply(struct devx *devx, void *monitor, struct util_error *error)
{
	struct trace_mask *state = (struct trace_mask *)source_of(monitor, SOURCE_trace_mask);
	struct trace_filter wanted = tracer_filter(monitor);
	struct devx_tracer_filter filter;
	int ret;

	if (devx == NULL)
		return util_fail(error, EOPNOTSUPP, "the mask and level need a DevX context: %s",
				 device_is_present(monitor) ? device_of(monitor)->devx_status.text
							    : "there is no device");
	ret = state->changed ? 0 : devx_tracer_get_filter(devx, &state->before, error);
	if (ret < 0)
		return ret;
	filter.mask = wanted.has_mask ? wanted.mask : state->before.mask;
	filter.level = wanted.has_level ? wanted.level : state->before.level;
	write_note(state, &filter);
	ret = devx_tracer_set_filter(devx, &filter, error);
	if (ret == 0) {
		state->ours = filter;
		state->changed = true;
	} else if (state->changed) {
		write_note(state, &state->ours);
	}
	return ret;
}

static int
open_filter(struct source *source, struct util_error *error)
{
	struct trace_mask *state = (struct trace_mask *)source;
	struct trace_filter wanted = tracer_filter(source->monitor);

	if (source->device->devx != NULL && hold_note(state, false)) {
		read_note(state);
		if (restore(state))
			post_notice(source->monitor, LOG_NOTICE,
				    "restored the trace mask 0x%x and level 0x%x, which an earlier "
				    "run had left changed",
				    state->before.mask, state->before.level);
	}
	/* It stays open after a refusal, so that it restores what a later request changes. */
	if ((wanted.has_mask || wanted.has_level) &&
	    trace_mask_apply(source->device->devx, source->monitor, error) < 0)
		source_status(source, error->text);
	return 0;
}

static void
close_filter(struct source *source)
{
	restore((struct trace_mask *)source);
}

const struct source_ops trace_mask_source = {
	.name = "trace_mask",
	.size = sizeof(struct trace_mask),
	.follows_devx = true,
	.open = open_filter,
	.close = close_filter,
};
