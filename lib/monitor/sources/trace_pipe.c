/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture.h"
#include "trace_pipe.h"

/* Copying is far cheaper than decoding, and the device does not wait. */
#define COPIES_PER_POLL 64
#define DECODES_PER_POLL 8
#define PREFETCH_BLOCKS 2
#define WAIT_US 50
/* The decoder counts its patience in blocks, and a tracer can be silent for days. */
#define SILENCE_NS NS_PER_SEC

_Static_assert((int)FWTRACE_TRUNCATED == RECORD_FW_TRUNCATED, "the low flags are the record's");

static void
deliver_batch(struct trace_pipe *pipe)
{
	if (pipe->batch_end != pipe->batch)
		messages_deliver(pipe->monitor, pipe->batch, pipe->batch_end - pipe->batch);
	pipe->batch_end = pipe->batch;
}

static void
take_message(struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	struct trace_pipe *pipe = UTIL_CONTAINER(sink, struct trace_pipe, sink);
	struct record *record = pipe->batch_end++;

	record->fw.length = (uint16_t)fwtrace_message_text(message, record->fw.msg);
	record->fw.event_id = message->event_id;
	record->fw.flags = message->flags & ~FWTRACE_APPROXIMATE;
	record->flags = RECORD_HAS_TICKS |
			((message->flags & FWTRACE_APPROXIMATE) != 0 ? RECORD_APPROXIMATE : 0);
	record->ticks = message->ticks;
	record->time_ns = pipe->arrival_ns;
	if (record == &pipe->batch[BATCH_MESSAGES - 1])
		deliver_batch(pipe);
}

/* One at a time, since the limit's gaps must keep their place among the messages. */
static void
take_limited(struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	struct trace_pipe *pipe = UTIL_CONTAINER(sink, struct trace_pipe, sink);

	if (!messages_admit(pipe->monitor))
		return;
	take_message(sink, message);
	deliver_batch(pipe);
}

static void
flush(struct trace_pipe *pipe)
{
	fwtrace_flush(pipe->decoder, &pipe->sink);
	deliver_batch(pipe);
}

static void
set_gap(struct fwtrace_block *block, enum capture_gap cause)
{
	*block = (struct fwtrace_block){.events = {cause}};
}

/* The stage is larger than the core's cache. */
static inline void
prefetch_block(const struct trace_pipe *pipe, uint64_t position)
{
	const char *block = (const char *)&pipe->stage[position % STAGE_BLOCKS];

#pragma GCC unroll 4
	for (size_t done = 0; done < sizeof(*pipe->stage); done += UTIL_CACHE_LINE)
		__builtin_prefetch(block + done);
}

/* The last place in the stage is kept for trace_pipe_disconnect()'s gap. */
static bool
copy_blocks(struct trace_pipe *pipe)
{
	uint64_t first = atomic_load_explicit(&pipe->staged, memory_order_relaxed), next = first;
	uint64_t end =
		atomic_load_explicit(&pipe->decoded, memory_order_relaxed) + STAGE_BLOCKS - 1;

	for (end = MIN(end, first + COPIES_PER_POLL); next < end; next++) {
		struct fwtrace_block *block = &pipe->stage[next % STAGE_BLOCKS];
		enum fwtrace_read result = fwtrace_ring_read(pipe->ring, block);

		prefetch_block(pipe, next + PREFETCH_BLOCKS);
		if (result == FWTRACE_NONE)
			break;
		if (result == FWTRACE_GAP)
			set_gap(block, CAPTURE_GAP_OVERRUN);
	}
	/* Release: these blocks were read before the check that will come to trust them. */
	atomic_store_explicit(&pipe->staged, next, memory_order_release);
	return next != first;
}

static void
add_counts(struct trace_pipe *pipe)
{
	const struct fwtrace_counts *counts = fwtrace_counts(pipe->decoder);

	counters_add(pipe->monitor, COUNT_OTHER_EVENTS,
		     counts->other_events - pipe->counted.other_events);
	counters_add(pipe->monitor, COUNT_LOST, counts->lost_bits - pipe->counted.lost_bits);
	pipe->counted = *counts;
}

static void
decode_blocks(struct trace_pipe *pipe, uint64_t next, uint64_t end)
{
	pipe->sink = (struct fwtrace_sink){messages_are_limited(pipe->monitor) ? take_limited
									       : take_message};
	pipe->arrival_ns = util_clock_ns(CLOCK_REALTIME);
	for (end = MIN(end, next + DECODES_PER_POLL); next < end; next++) {
		const struct fwtrace_block *block = &pipe->stage[next % STAGE_BLOCKS];

		prefetch_block(pipe, next + 1);
		capture_add(pipe->monitor, block);
		if (!block_is_gap(block)) {
			fwtrace_decode(pipe->decoder, block, &pipe->sink);
			continue;
		}
		flush(pipe);
		deliver_gap(pipe->monitor,
			    block->events[0] == CAPTURE_GAP_OVERRUN ? RECORD_GAP_TRACE_OVERRUN
								    : RECORD_GAP_TRACE_RESTART,
			    0);
	}
	deliver_batch(pipe);
	add_counts(pipe);
	pipe->flush_ns = coarse_now_ns() + SILENCE_NS;
	atomic_store_explicit(&pipe->decoded, next, memory_order_relaxed);
}

static void
flush_after_silence(struct trace_pipe *pipe)
{
	if (pipe->flush_ns == 0 || coarse_now_ns() < pipe->flush_ns)
		return;
	pipe->flush_ns = 0;
	flush(pipe);
}

bool
trace_pipe_poll(struct trace_pipe *pipe)
{
	bool copied = pipe->ring != NULL && !fwtrace_ring_idle(pipe->ring) && copy_blocks(pipe);
	/* Relaxed: positions alone. The blocks themselves never leave the poll step. */
	uint64_t next = atomic_load_explicit(&pipe->decoded, memory_order_relaxed);
	uint64_t staged = atomic_load_explicit(&pipe->staged, memory_order_relaxed);
	uint64_t end = MIN(atomic_load_explicit(&pipe->trusted, memory_order_relaxed), staged);

	if (next == staged)
		flush_after_silence(pipe);
	if (next >= end)
		return copied;
	decode_blocks(pipe, next, end);
	return true;
}

int
trace_pipe_init(struct trace_pipe *pipe, struct monitor *monitor, struct util_error *error)
{
	*pipe = (struct trace_pipe){
		.monitor = monitor,
		.stage = aligned_alloc(UTIL_CACHE_LINE, STAGE_BLOCKS * sizeof(*pipe->stage)),
		.sink = {take_message},
		.batch_end = pipe->batch,
	};
	for (unsigned int i = 0; i < BATCH_MESSAGES; i++)
		pipe->batch[i].kind = RECORD_FW;
	return pipe->stage == NULL ? util_fail(error, ENOMEM, "cannot allocate the trace stage")
				   : 0;
}

void
trace_pipe_free(struct trace_pipe *pipe)
{
	fwtrace_ring_destroy(pipe->ring);
	fwtrace_decoder_destroy(pipe->decoder);
	free(pipe->stage);
	*pipe = (struct trace_pipe){0};
}

int
trace_pipe_connect(struct trace_pipe *pipe, void *buffer, size_t size, struct util_error *error)
{
	struct fwtrace_ring *ring = fwtrace_ring_create(buffer, size);

	if (ring == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the trace buffer's reader");
	poll_pause(pipe->monitor);
	pipe->ring = ring;
	pipe->ring_blocks = size / sizeof(struct fwtrace_block);
	poll_resume(pipe->monitor);
	return 0;
}

void
trace_pipe_disconnect(struct trace_pipe *pipe, bool gap)
{
	struct fwtrace_ring *ring = pipe->ring;

	if (ring == NULL)
		return;
	poll_pause(pipe->monitor);
	/* Once round at most: under a new owner, the device may not have stopped. */
	for (size_t i = 0; i <= pipe->ring_blocks && copy_blocks(pipe); i += COPIES_PER_POLL)
		;
	if ((gap || !fwtrace_ring_idle(ring)) && pipe->staged - pipe->decoded < STAGE_BLOCKS)
		set_gap(&pipe->stage[pipe->staged++ % STAGE_BLOCKS], CAPTURE_GAP_RESTART);
	pipe->ring = NULL;
	poll_resume(pipe->monitor);
	fwtrace_ring_destroy(ring);
}

void
trace_pipe_finish(struct trace_pipe *pipe, uint64_t position)
{
	struct monitor *monitor = pipe->monitor;
	bool done = pipe->decoder == NULL;

	pipe->trusted = position;
	while (!done) {
		if (pipe->decoded < position && !poll_step(monitor))
			usleep(WAIT_US);
		poll_pause(monitor);
		done = poll_has_stopped(monitor) || pipe->decoded >= position;
		if (done && !poll_has_stopped(monitor))
			flush(pipe);
		poll_resume(monitor);
	}
}

int
trace_pipe_set_strings(struct trace_pipe *pipe, const struct fwtrace_setup *setup,
		       struct util_error *error)
{
	struct fwtrace_decoder *decoder, *before = pipe->decoder;
	int ret = fwtrace_decoder_create(setup, &decoder, error);

	if (ret < 0)
		return ret;
	trace_pipe_finish(pipe, pipe->trusted);
	capture_set_strings(pipe->monitor, setup);
	poll_pause(pipe->monitor);
	pipe->decoder = decoder;
	pipe->counted = (struct fwtrace_counts){0};
	poll_resume(pipe->monitor);
	fwtrace_decoder_destroy(before);
	return 0;
}
