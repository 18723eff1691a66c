/* SPDX-License-Identifier: BSD-3-Clause */

/* Any bytes as a capture, replayed through the decoder. */

#include "capture.h"
#include "fwtrace_check.h"

static void
replay(struct capture_reader *reader)
{
	struct fwtrace_decoder *decoder = NULL;
	struct capture_item item;
	struct util_error error;

	while (capture_read(reader, &item, &error) == 0 && item.kind < CAPTURE_CLOSED) {
		if (item.kind == CAPTURE_SETUP) {
			check_finish(decoder);
			decoder = check_create(item.setup);
		} else if (item.kind == CAPTURE_BLOCK) {
			fwtrace_decode(decoder, item.block, &check_sink);
		}
	}
	check_finish(decoder);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	struct capture_reader *reader;
	struct util_error error;

	if (file == NULL)
		abort();
	if (capture_reader_create(file, &reader, &error) == 0) {
		replay(reader);
		capture_reader_destroy(reader);
	}
	fclose(file);
	return 0;
}
