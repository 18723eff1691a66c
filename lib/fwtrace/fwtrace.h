/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The firmware tracer's output: blocks in, messages out. Only the create functions allocate, and
 * nothing does I/O. A ring or a decoder is for one thread at a time.
 */

#ifndef FWTRACE_H
#define FWTRACE_H

#include "util.h"

#define FWTRACE_BLOCK_EVENTS 32
#define FWTRACE_TICKS_MASK ((UINT64_C(1) << 53) - 1)
#define FWTRACE_TEXT_SIZE 512
#define FWTRACE_LINE_SIZE (FWTRACE_TEXT_SIZE + 32)

/* All that the device's registers can describe. */
#define FWTRACE_MAX_SECTIONS 8
#define FWTRACE_MAX_SECTION_SIZE (UINT32_C(1) << 24)

/* As the device wrote it: big-endian events, the last of them a timestamp. */
struct fwtrace_block {
	uint64_t events[FWTRACE_BLOCK_EVENTS];
};

/* Reads a buffer that the device overwrites without waiting. The fields are private. */
struct fwtrace_ring {
	const uint64_t *watched; /* the last event of the next block */
	uint64_t stale; /* what it holds until the device completes that block */
	const struct fwtrace_block *blocks;
	uint32_t mask;
	uint32_t next;
	uint32_t since_overrun; /* blocks delivered; it saturates */
	uint32_t to_skip;
	uint64_t seen[]; /* the last event of each block, when we passed it */
};

enum fwtrace_read {
	FWTRACE_NONE,
	FWTRACE_BLOCK,
	FWTRACE_GAP, /* blocks were overwritten: flush the decoder, and read on */
};

/*
 * Zeroes @buffer, so call it before each start of the tracer, while the device is not writing.
 * @size is a power of two, of at least four blocks. Returns NULL if memory is short.
 */
struct fwtrace_ring *fwtrace_ring_create(void *buffer, size_t size);
void fwtrace_ring_destroy(struct fwtrace_ring *ring);

/* An idle ring stays so until this changes. */
static inline const uint64_t *
fwtrace_ring_watched(const struct fwtrace_ring *ring)
{
	return ring->watched;
}

/* True if fwtrace_ring_read() would find nothing. */
static inline bool
fwtrace_ring_idle(const struct fwtrace_ring *ring)
{
	/* Relaxed: nothing is read on the strength of this load. */
	return __atomic_load_n(ring->watched, __ATOMIC_RELAXED) == ring->stale;
}

/*
 * Copies the next block, and returns FWTRACE_BLOCK only if the copy cannot be torn. After an
 * overrun it resumes at the oldest block that the device cannot have begun to overwrite. Two gaps
 * always have a block between them. A call reads one block and at most 100 other words.
 */
enum fwtrace_read fwtrace_ring_read(struct fwtrace_ring *ring, struct fwtrace_block *block);

struct fwtrace_section {
	uint32_t base;
	uint32_t size; /* may be 0 */
	const char *data;
};

/* What it takes to decode a stream: MTRC_CAP's fields, and the strings from MTRC_STDB. */
struct fwtrace_setup {
	uint8_t trc_ver;
	uint8_t first_string_event;
	uint8_t string_event_count;
	uint8_t section_count;
	struct fwtrace_section sections[FWTRACE_MAX_SECTIONS];
};

enum {
	FWTRACE_LOST = 1 << 0, /* one of its events had the lost bit */
	FWTRACE_INCOMPLETE = 1 << 1, /* the text has <missing> for what never came */
	FWTRACE_UNKNOWN_STRING = 1 << 2, /* the text is the raw words */
	FWTRACE_TRUNCATED = 1 << 3,
	FWTRACE_APPROXIMATE = 1 << 7, /* the ticks are from an unreliable timestamp */
};

struct fwtrace_message {
	uint64_t ticks;
	uint32_t address; /* of its format; 0 if its head never came */
	uint8_t event_id;
	uint8_t flags;
};

/* Receives each message, which lasts until it returns. */
struct fwtrace_sink {
	void (*message)(struct fwtrace_sink *sink, struct fwtrace_message *message);
};

/*
 * For a sink that wants the text; one that drops the message saves the work. Writes terminated,
 * printable ASCII, and may overwrite the rest of @text. Adds FWTRACE_TRUNCATED to the flags where
 * it applies. Returns the length.
 */
size_t fwtrace_message_text(struct fwtrace_message *message, char out[FWTRACE_TEXT_SIZE]);

/* The same, after "[0x<ticks>] <lost> [0x<event id>] ", as Linux prints it. */
size_t fwtrace_message_line(struct fwtrace_message *message, char line[FWTRACE_LINE_SIZE]);

/* What the stream held besides messages. */
struct fwtrace_counts {
	uint64_t other_events; /* neither strings nor timestamps */
	uint64_t lost_bits; /* on events of any kind */
	uint64_t unfinished_blocks; /* not ending in a timestamp; a ring gives none */
};

struct fwtrace_decoder;

/*
 * Copies @setup and its strings. Parsed formats take up to 4.25 MiB more, as they are first used.
 * New strings need a new decoder.
 */
int fwtrace_decoder_create(const struct fwtrace_setup *setup, struct fwtrace_decoder **result,
			   struct util_error *error);
void fwtrace_decoder_destroy(struct fwtrace_decoder *decoder);

/* Delivers the messages that @block completes, in that order, and any that have waited too long. */
void fwtrace_decode(struct fwtrace_decoder *decoder, const struct fwtrace_block *block,
		    struct fwtrace_sink *sink);

/* Delivers the messages that still wait for arguments. For a gap, a restart and the end. */
void fwtrace_flush(struct fwtrace_decoder *decoder, struct fwtrace_sink *sink);

/* Whether there are any such messages. */
bool fwtrace_is_waiting(const struct fwtrace_decoder *decoder);

/* Since the decoder was created. */
const struct fwtrace_counts *fwtrace_counts(const struct fwtrace_decoder *decoder);

#endif /* FWTRACE_H */
