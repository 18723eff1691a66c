/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The library's share of a poll, without the outputs: ring, decoder and text. Prints the CPU
 * nanoseconds of a message and of an idle check.
 */

#include <stdio.h>
#include <string.h>

#include "fwtrace.h"
#include "workload.h"

#define RING_BLOCKS 1024
#define IDLE_CHECKS 100000000

static uint64_t messages;

static void
take(UTIL_UNUSED struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	static char text[FWTRACE_TEXT_SIZE];

	messages += fwtrace_message_text(message, text) > 0;
}

static uint64_t
cpu_ns(void)
{
	return util_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t
drain(struct fwtrace_ring *ring, struct fwtrace_decoder *decoder)
{
	struct fwtrace_sink sink = {take};
	struct fwtrace_block block;
	uint64_t start = cpu_ns();

	while (fwtrace_ring_read(ring, &block) == FWTRACE_BLOCK)
		fwtrace_decode(decoder, &block, &sink);
	return cpu_ns() - start;
}

int
main(int argc, char **argv)
{
	static struct fwtrace_block buffer[RING_BLOCKS];
	struct fwtrace_setup setup = {1, WORKLOAD_FIRST_EVENT, WORKLOAD_EVENTS, 1};
	struct fwtrace_ring *ring = fwtrace_ring_create(buffer, sizeof(buffer));
	const struct fwtrace_block *blocks;
	struct fwtrace_decoder *decoder;
	struct util_error error;
	uint64_t spent = 0;
	size_t size;

	if (argc != 3 || ring == NULL)
		errx(2, "usage: decode_ring STRINGS BLOCKS");
	setup.sections[0].data = workload_map(argv[1], &size);
	setup.sections[0].base = WORKLOAD_BASE;
	setup.sections[0].size = size;
	blocks = workload_map(argv[2], &size);
	if (fwtrace_decoder_create(&setup, &decoder, &error) < 0)
		errx(1, "%s", error.text);

	for (size_t i = 0; i < size / sizeof(*blocks); i++) {
		buffer[i % RING_BLOCKS] = blocks[i];
		if (i % (RING_BLOCKS / 2) == 0)
			spent += drain(ring, decoder);
	}
	spent += drain(ring, decoder);
	printf("%.1f ", (double)spent / (double)messages);

	spent = cpu_ns();
	for (size_t i = 0; i < IDLE_CHECKS; i++)
		if (!fwtrace_ring_idle(ring))
			errx(1, "the drained ring is not idle");
	printf("%.2f\n", (double)(cpu_ns() - spent) / IDLE_CHECKS);
	fwtrace_decoder_destroy(decoder);
	fwtrace_ring_destroy(ring);
	return 0;
}
