/* SPDX-License-Identifier: BSD-3-Clause */

/* Seven argument words, then a section of strings. Its first few addresses are each printed. */

#include <endian.h>
#include <string.h>

#include "fwtrace_check.h"

#define WORDS 7
#define HEADS 4

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fwtrace_setup setup = {1, 0, 1, 1};
	struct fwtrace_block block = {0};
	struct fwtrace_decoder *decoder;
	uint32_t words[1 + WORDS];
	const size_t words_size = WORDS * sizeof(words[0]);

	if (size < words_size)
		return 0;
	memcpy(&words[1], data, words_size);
	setup.sections[0] =
		(struct fwtrace_section){1, size - words_size, (const char *)data + words_size};
	for (uint64_t head = 0; head < HEADS; head++) {
		words[0] = 1 + head;
		for (uint64_t tdsn = 0; tdsn <= WORDS; tdsn++)
			block.events[head * (1 + WORDS) + tdsn] =
				htobe64(head << 35 | tdsn << 32 | words[tdsn]);
	}
	decoder = check_create(&setup);
	fwtrace_decode(decoder, &block, &check_sink);
	check_finish(decoder);
	return 0;
}
