/* SPDX-License-Identifier: BSD-3-Clause */

/* capture=: the poll step hands each raw block on, and a worker writes it to the file. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "capture.h"
#include "fifo.h"
#include "trace_pipe.h"

#define MAX_BYTES (UINT64_C(256) << 20)
#define FIFO_BLOCKS 8192
#define BLOCKS_PER_WRITE 256

struct capture {
	struct source source;
	struct fifo blocks; /* has no slots without capture= */
	bool behind; /* the poll step's: blocks were dropped, and their gap has not been queued */
	int dropped_index;
	_Atomic uint64_t missing; /* what the file did not take, which the poll step counts */
	uint64_t missing_counted;
	pthread_mutex_t lock; /* for the writer, and for reading the FIFO */
	struct capture_writer *writer;
	struct fwtrace_block batch[BLOCKS_PER_WRITE];
};

static struct capture *
capture_of(struct monitor *monitor)
{
	return (struct capture *)source_of(monitor, SOURCE_capture);
}

static bool
push(struct capture *state, const struct fwtrace_block *block)
{
	struct fwtrace_block *item = fifo_claim(&state->blocks, FIFO_BLOCKS);

	if (item == NULL)
		return false;
	*item = *block;
	fifo_publish(item);
	return true;
}

void
capture_add(struct monitor *monitor, const struct fwtrace_block *block)
{
	static const struct fwtrace_block backlog = {.events = {CAPTURE_GAP_BACKLOG}};
	struct capture *state = capture_of(monitor);

	if (state->blocks.slots == NULL)
		return;
	state->behind = (state->behind && !push(state, &backlog)) || !push(state, block);
	if (fifo_used(&state->blocks) % BLOCKS_PER_WRITE == 1)
		source_wake(&state->source);
	if (state->behind)
		counters_add(monitor, state->dropped_index, 1);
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

static bool
write_blocks(struct capture *state)
{
	const struct fwtrace_block *block = NULL;
	struct util_error error;
	size_t count = 0;

	if (state->writer == NULL)
		return false;
	while (count < BLOCKS_PER_WRITE && (block = fifo_peek(&state->blocks)) != NULL &&
	       !block_is_gap(block)) {
		state->batch[count++] = *block;
		fifo_pop(&state->blocks);
	}
	if (count > 0) {
		check(state, capture_write_blocks(state->writer, state->batch, count, &error),
		      &error);
		state->missing = capture_missing_blocks(state->writer);
	} else if (block != NULL) {
		check(state, capture_write_gap(state->writer, block->events[0], &error), &error);
		fifo_pop(&state->blocks);
	}
	return block != NULL;
}

static uint64_t
write_all(struct source *source, uint64_t now)
{
	struct capture *state = (struct capture *)source;
	bool more = true;

	pthread_mutex_lock(&state->lock);
	for (int i = 0; i < FIFO_BLOCKS / BLOCKS_PER_WRITE && more; i++)
		more = write_blocks(state);
	pthread_mutex_unlock(&state->lock);
	return more || fifo_used(&state->blocks) > 0 ? now : SOURCE_NEVER;
}

void
capture_set_strings(struct monitor *monitor, const struct fwtrace_setup *setup)
{
	struct capture_device device = {
		.frequency_khz = devx_clock_khz(device_of(monitor)->devx),
		.model = monitor_is_model(monitor),
	};
	struct capture *state = capture_of(monitor);
	struct util_error error;

	snprintf(device.name, sizeof(device.name), "%s", device_name(&device_of(monitor)->host));
	snprintf(device.fw_version, sizeof(device.fw_version), "%s",
		 device_of(monitor)->host.fw_version);
	pthread_mutex_lock(&state->lock);
	while (write_blocks(state))
		;
	if (state->writer != NULL)
		check(state, capture_write_setup(state->writer, &device, setup, &error), &error);
	pthread_mutex_unlock(&state->lock);
}

static int
create_file(struct source *source, struct util_error *error)
{
	struct capture *state = (struct capture *)source;
	const char *path = source->device->config->capture;

	pthread_mutex_init(&state->lock, NULL);
	if (path[0] == '\0')
		return 0;
	if (tracer_choice(source->monitor) != MONITOR_TRACE_OWN)
		return util_fail(
			error, EINVAL,
			"capture= needs trace=own here: the kernel has this device's tracer, "
			"and shows no raw blocks");
	if (fifo_init(&state->blocks, FIFO_BLOCKS, sizeof(struct fwtrace_block)) < 0)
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

	pthread_mutex_lock(&state->lock);
	while (write_blocks(state))
		;
	if (state->writer != NULL)
		check(state, capture_close(state->writer, &error), &error);
	state->writer = NULL;
	pthread_mutex_unlock(&state->lock);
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
