/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The device fills the blocks in turn, and gives no index. We rely on it to write a block's last
 * event last, and to finish one block before it starts the next. Then a block is new when its last
 * event has changed, and a copy of it is whole if the block before it is still as we left it.
 * Time is used only to find the device after an overrun, so a clock that steps stalls nothing.
 */

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "trace_event.h"

/* The most blocks given up to get ahead of a device that keeps catching us. */
#define MAX_HEAD_START 32

/* Acquire: orders the block's other events, and every later check, after this load. */
static uint64_t
load_last(const struct fwtrace_ring *ring, uint32_t index)
{
	return __atomic_load_n(&ring->blocks[index & ring->mask].events[EVENT_LAST],
			       __ATOMIC_ACQUIRE);
}

static void
watch(struct fwtrace_ring *ring, uint32_t index)
{
	ring->next = index & ring->mask;
	ring->watched = &ring->blocks[ring->next].events[EVENT_LAST];
	ring->stale = ring->seen[ring->next];
}

static void
pass(struct fwtrace_ring *ring, uint32_t index, uint64_t last)
{
	ring->seen[index] = last;
	watch(ring, index + 1);
}

struct fwtrace_ring *
fwtrace_ring_create(void *buffer, size_t size)
{
	size_t count = size / sizeof(struct fwtrace_block);
	struct fwtrace_ring *ring = calloc(1, sizeof(*ring) + count * sizeof(ring->seen[0]));

	if (ring == NULL)
		return NULL;
	ring->blocks = memset(buffer, 0, size);
	ring->mask = count - 1;
	ring->since_overrun = UINT32_MAX;
	watch(ring, 0);
	return ring;
}

void
fwtrace_ring_destroy(struct fwtrace_ring *ring)
{
	free(ring);
}

static void
copy_block(struct fwtrace_block *copy, const struct fwtrace_block *block)
{
	/* Acquire: orders each load before the check for an overrun that follows the copy. */
#pragma GCC unroll 32
	for (size_t i = 0; i < EVENT_LAST; i++)
		copy->events[i] = __atomic_load_n(&block->events[i], __ATOMIC_ACQUIRE);
}

static bool
is_lapped(const struct fwtrace_ring *ring)
{
	uint32_t previous = (ring->next - 1) & ring->mask;

	return load_last(ring, previous) != ring->seen[previous];
}

static bool
is_older(uint64_t last, uint64_t than)
{
	uint64_t ahead = timestamp_ticks(be64toh(last)) - timestamp_ticks(be64toh(than));

	return !event_is_timestamp(be64toh(last)) ||
	       (ahead & FWTRACE_TICKS_MASK) > FWTRACE_TICKS_MASK / 2;
}

/*
 * Passes the oldest block, which the device may be halfway through. If the device moves during
 * the search, the event that we keep is already out of date, and is_lapped() says so.
 */
static void
pass_oldest(struct fwtrace_ring *ring)
{
	uint64_t first = load_last(ring, 0);
	uint64_t oldest_last = first;
	uint32_t oldest = ring->mask + 1;
	uint32_t newest = 0;

	while (oldest - newest > 1) {
		uint32_t middle = newest + (oldest - newest) / 2;
		uint64_t last = load_last(ring, middle);

		if (is_older(last, first)) {
			oldest = middle;
			oldest_last = last;
		} else {
			newest = middle;
		}
	}
	pass(ring, oldest & ring->mask, oldest_last);
}

static enum fwtrace_read
recover(struct fwtrace_ring *ring)
{
	uint32_t head_start = MIN((ring->mask + 1) / 4, MAX_HEAD_START);
	bool reported = ring->since_overrun == 0;

	/* Staying just ahead of the device in a flood would put a gap after every block. */
	ring->to_skip = ring->since_overrun <= head_start ? head_start : 0;
	ring->since_overrun = 0;
	pass_oldest(ring);
	return reported ? FWTRACE_NONE : FWTRACE_GAP;
}

enum fwtrace_read
fwtrace_ring_read(struct fwtrace_ring *ring, struct fwtrace_block *block)
{
	uint64_t last;

	for (; ring->to_skip > 0; ring->to_skip--) {
		last = load_last(ring, ring->next);
		if (is_lapped(ring))
			return recover(ring);
		pass(ring, ring->next, last);
	}

	last = load_last(ring, ring->next);
	if (last == ring->stale)
		return FWTRACE_NONE;
	copy_block(block, &ring->blocks[ring->next]);
	block->events[EVENT_LAST] = last;
	if (is_lapped(ring))
		return recover(ring);
	if (!event_is_timestamp(be64toh(last)))
		return FWTRACE_NONE;
	pass(ring, ring->next, last);
	if (ring->since_overrun < UINT32_MAX)
		ring->since_overrun++;
	return FWTRACE_BLOCK;
}
