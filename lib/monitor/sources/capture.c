/* SPDX-License-Identifier: BSD-3-Clause */

/* capture=: raw blocks and their strings go through a FIFO, and only a worker touches the file. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture.h"
#include "fifo.h"
#include "trace_pipe.h"

#define MAX_BYTES (UINT64_C(256) << 20)
#define FIFO_BLOCKS 8192
#define BLOCKS_PER_WRITE 256
#define MAX_WAITING_STRINGS 16 /* the FIFO keeps room for these */

struct strings {
	struct capture_device device;
	struct fwtrace_setup setup;
	char data[];
};

/* Strings are queued in the form of a gap, so that they stay in order with the blocks. */
union item {
	struct fwtrace_block block;
	struct {
		uint64_t gap_cause;
		struct strings *strings;
	};
};

struct capture {
	struct source source;
	struct fifo blocks; /* has no slots without capture= */
	bool behind; /* the poll step's: blocks were dropped, and their gap has not been queued */
	int dropped_index;
	_Atomic uint64_t missing; /* what the file did not take, which the poll step counts */
	uint64_t missing_counted;
	_Atomic unsigned int waiting_strings;
	bool strings_lost; /* later blocks would be decoded wrongly, so they are dropped */
	struct capture_writer *writer;
	struct fwtrace_block batch[BLOCKS_PER_WRITE];
};

static struct capture *
capture_of(struct monitor *monitor)
{
	return (struct capture *)source_of(monitor, SOURCE_capture);
}

static bool
push(struct capture *state, const union item *item, uint32_t limit)
{
	union item *place = state->strings_lost ? NULL : fifo_claim(&state->blocks, limit);

	if (place == NULL)
		return false;
	*place = *item;
	fifo_publish(place);
	source_wake(&state->source);
	return true;
}

void
capture_add(struct monitor *monitor, const struct fwtrace_block *block)
{
	static const union item backlog = {.gap_cause = CAPTURE_GAP_BACKLOG};
	const uint32_t limit = FIFO_BLOCKS - MAX_WAITING_STRINGS;
	struct capture *state = capture_of(monitor);
	union item item;

	if (state->blocks.slots == NULL)
		return;
	item.block = *block;
	if (block_is_gap(block))
		item.strings = NULL;
	state->behind =
		(state->behind && !push(state, &backlog, limit)) || !push(state, &item, limit);
	if (state->behind)
		counters_add(monitor, state->dropped_index, 1);
}

static struct strings *
copy_strings(struct monitor *monitor, const struct fwtrace_setup *setup)
{
	const struct monitor_device *device = device_of(monitor);
	struct strings *copy;
	size_t size = 0;

	for (unsigned int i = 0; i < setup->section_count; i++)
		size += setup->sections[i].size;
	copy = malloc(sizeof(*copy) + size);
	if (copy == NULL)
		return NULL;
	copy->device.frequency_khz = devx_clock_khz(device->devx);
	copy->device.model = monitor_is_model(monitor);
	snprintf(copy->device.name, CAPTURE_NAME_SIZE, "%s", device_name(&device->host));
	snprintf(copy->device.fw_version, CAPTURE_NAME_SIZE, "%s", device->host.fw_version);
	copy->setup = *setup;
	for (unsigned int i = 0; i < setup->section_count; i++) {
		struct fwtrace_section *section = &copy->setup.sections[i];

		size -= section->size;
		if (section->size > 0)
			section->data = memcpy(copy->data + size, section->data, section->size);
	}
	return copy;
}

void
capture_set_strings(struct monitor *monitor, const struct fwtrace_setup *setup)
{
	struct capture *state = capture_of(monitor);
	union item item = {0};

	if (state->blocks.slots == NULL || state->strings_lost)
		return;
	if (state->waiting_strings++ < MAX_WAITING_STRINGS)
		item.strings = copy_strings(monitor, setup);
	if (item.strings != NULL && push(state, &item, FIFO_BLOCKS))
		return;
	free(item.strings);
	state->strings_lost = true;
	source_status(&state->source, "it has ended: there was no room for the firmware's strings");
}

static bool
count_missing(struct source *source)
{
	struct capture *state = (struct capture *)source;
	uint64_t missing = atomic_load_explicit(&state->missing, memory_order_relaxed);

	if (missing != state->missing_counted)
		counters_add(source->monitor, state->dropped_index,
			     missing - state->missing_counted);
	state->missing_counted = missing;
	return false;
}

static void
check(struct capture *state, int ret, const struct util_error *error)
{
	if (ret < 0)
		source_status(&state->source, error->text);
}

static void
write_gap_or_strings(struct capture *state, const union item *item)
{
	struct strings *strings = item->strings;
	struct util_error error;
	int ret = 0;

	if (state->writer != NULL && strings != NULL)
		ret = capture_write_setup(state->writer, &strings->device, &strings->setup, &error);
	else if (state->writer != NULL)
		ret = capture_write_gap(state->writer, item->gap_cause, &error);
	check(state, ret, &error);
	state->waiting_strings -= strings != NULL;
	free(strings);
}

/* Returns whether there may be more. Once the file is closed, it only empties the FIFO. */
static bool
write_some(struct capture *state)
{
	const union item *item = NULL;
	struct util_error error;
	size_t count = 0;

	while (count < BLOCKS_PER_WRITE && (item = fifo_peek(&state->blocks)) != NULL &&
	       !block_is_gap(&item->block)) {
		state->batch[count++] = item->block;
		fifo_pop(&state->blocks);
	}
	if (count > 0 && state->writer != NULL) {
		check(state, capture_write_blocks(state->writer, state->batch, count, &error),
		      &error);
		state->missing = capture_missing_blocks(state->writer);
	} else if (count == 0 && item != NULL) {
		write_gap_or_strings(state, item);
		fifo_pop(&state->blocks);
	}
	return item != NULL;
}

static uint64_t
write_all(struct source *source, uint64_t now)
{
	struct capture *state = (struct capture *)source;

	for (int i = 0; state->writer != NULL && write_some(state); i++) {
		if (i == FIFO_BLOCKS / BLOCKS_PER_WRITE)
			return now;
	}
	return SOURCE_NEVER;
}

static int
create_file(struct source *source, struct util_error *error)
{
	struct capture *state = (struct capture *)source;
	const char *path = source->device->config->capture;

	if (path[0] == '\0')
		return 0;
	if (tracer_choice(source->monitor) != MONITOR_TRACE_OWN)
		return util_fail(
			error, EINVAL,
			"capture= needs trace=own here: the kernel has this device's tracer, "
			"and shows no raw blocks");
	if (fifo_init(&state->blocks, FIFO_BLOCKS, sizeof(union item)) < 0)
		return util_fail(error, ENOMEM, "cannot allocate the capture's FIFO");
	state->dropped_index = counters_declare(
		source->monitor,
		&(struct counter_info){.name = "capture_blocks_dropped",
				       .meaning = "Trace blocks that are missing from the capture",
				       .xstat = true});
	return capture_create(path, MAX_BYTES, &state->writer, error);
}

static int
open_capture(struct source *source, struct util_error *error UTIL_UNUSED)
{
	return source->device->config->capture[0] != '\0' ? 0 : SOURCE_UNUSED;
}

static void
close_file(struct source *source)
{
	struct capture *state = (struct capture *)source;
	struct util_error error;

	while (state->blocks.slots != NULL && write_some(state))
		;
	if (state->writer != NULL)
		check(state, capture_close(state->writer, &error), &error);
	state->writer = NULL;
}

static void
release(struct source *source)
{
	close_file(source);
	fifo_free(&((struct capture *)source)->blocks);
}

const struct source_ops capture_source = {
	.name = "capture",
	.size = sizeof(struct capture),
	.prepare = create_file,
	.open = open_capture,
	.worker = write_all,
	.poll = count_missing,
	.finish = close_file,
	.release = release,
};
