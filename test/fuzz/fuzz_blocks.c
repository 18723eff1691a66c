/* SPDX-License-Identifier: BSD-3-Clause */

/* Any bytes as tracer blocks, through a ring that is read at moments which the input chooses. */

#include <stdlib.h>
#include <string.h>

#include "fwtrace_check.h"

#define RING_BLOCKS 4

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char strings[] =
		"none\0%d\0%llx %s\0%*.*u %c\0%x%x%x%x%x%x%x\0%d%llu%llu%llu%d";
	const struct fwtrace_setup setup = {1, 0, 200, 1, {{1, sizeof(strings), strings}}};
	struct fwtrace_decoder *decoder = check_create(&setup);
	struct fwtrace_block buffer[RING_BLOCKS];
	struct fwtrace_ring *ring = fwtrace_ring_create(buffer, sizeof(buffer));
	struct fwtrace_block block;

	if (ring == NULL)
		abort();
	for (size_t i = 0; i < size / sizeof(block); i++) {
		const uint8_t *bytes = data + i * sizeof(block);

		/* A file's blocks do not pass through a ring, which refuses some. */
		memcpy(&block, bytes, sizeof(block));
		fwtrace_decode(decoder, &block, &check_sink);
		buffer[i % RING_BLOCKS] = block;
		for (unsigned int reads = bytes[0] % 3; reads > 0; reads--) {
			enum fwtrace_read result = fwtrace_ring_read(ring, &block);

			if (result == FWTRACE_BLOCK)
				fwtrace_decode(decoder, &block, &check_sink);
			else if (result == FWTRACE_GAP)
				fwtrace_flush(decoder, &check_sink);
		}
	}
	fwtrace_ring_destroy(ring);
	check_finish(decoder);
	return 0;
}
