/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * From our trace buffer to messages. The firmware can change its strings at any time and without a
 * word, so the poll step first copies blocks to a stage, and decodes them only once the command
 * thread has seen that the strings were still the same after they were written.
 */

#ifndef MONITOR_TRACE_PIPE_H
#define MONITOR_TRACE_PIPE_H

#include "fwtrace.h"
#include "source.h"

#define STAGE_BLOCKS 8192u
#define BATCH_MESSAGES 16

struct trace_pipe {
	struct monitor *monitor;
	struct fwtrace_ring *ring; /* NULL while the tracer is not ours */
	size_t ring_blocks;
	struct fwtrace_decoder *decoder;
	struct fwtrace_block *stage;
	/* Positions in the stage: decoded <= staged, and it stops at trusted. */
	_Atomic uint64_t staged;
	_Atomic uint64_t decoded;
	_Atomic uint64_t trusted;
	struct fwtrace_sink sink;
	struct fwtrace_counts counted;
	uint64_t arrival_ns;
	uint64_t flush_ns; /* when to give up on the open messages, or 0 */
	/* Each output takes a batch in one short loop, which the core runs faster than a long one.
	 */
	struct record *batch_end;
	struct record batch[BATCH_MESSAGES];
};

/* Poll step. */
bool trace_pipe_poll(struct trace_pipe *pipe);

/* The rest are for the command thread. */

int trace_pipe_init(struct trace_pipe *pipe, struct monitor *monitor, struct util_error *error);
/* Once the poll step no longer runs it. */
void trace_pipe_free(struct trace_pipe *pipe);

/* Zeroes @buffer, which the device must not be writing, and reads it from then on. */
int trace_pipe_connect(struct trace_pipe *pipe, void *buffer, size_t size,
		       struct util_error *error);
/* Stages what is left in the buffer, and stops reading it. With @gap, marks what will be missed. */
void trace_pipe_disconnect(struct trace_pipe *pipe, bool gap);
/* Decodes all before @position with the present strings, and waits for that. */
void trace_pipe_finish(struct trace_pipe *pipe, uint64_t position);
/* What is staged and not yet trusted will be decoded with @setup. */
int trace_pipe_set_strings(struct trace_pipe *pipe, const struct fwtrace_setup *setup,
			   struct util_error *error);

/* sources/capture.c. A block whose last event is 0 stands for a gap, and has its cause first. */

/* Poll step. */
void capture_add(struct monitor *monitor, const struct fwtrace_block *block);
/* Command thread, while no block is being added. */
void capture_set_strings(struct monitor *monitor, const struct fwtrace_setup *setup);

static inline bool
block_is_gap(const struct fwtrace_block *block)
{
	return block->events[FWTRACE_BLOCK_EVENTS - 1] == 0;
}

#endif /* MONITOR_TRACE_PIPE_H */
