/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Writes the benchmark's input: formats of 0 to 7 argument words with the integer conversions seen
 * in real firmware, and messages that pick among them at random, with values of every length.
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "encoder.h"
#include "workload.h"

#define PICK(array) (array)[lrand48() % (sizeof(array) / sizeof((array)[0]))]

static void
write_format(FILE *file, unsigned int words)
{
	static const char *const verbs[] = {"handle", "alloc", "query", "modify", "release"};
	static const char *const nouns[] = {"qp_context", "icm_page", "flow_table", "vport",
					    "mkey"};
	static const char *const names[] = {"gvmi", "qpn", "index", "status", "addr", "size"};
	static const char *const conversions[] = {"0x%x", "0x%.4x", "0x%.8x", "%d"};

	fprintf(file, "%s_%s: step %ld done", PICK(verbs), PICK(nouns), lrand48() % 100);
	while (words > 0) {
		bool wide = words >= 2 && lrand48() % 8 == 0;

		fprintf(file, ", %s=%s", PICK(names), wide ? "0x%llx" : PICK(conversions));
		words -= wide ? 2 : 1;
	}
	fputc('\0', file);
}

static void
write_block(void *file, const void *block)
{
	fwrite(block, MODEL_BLOCK_SIZE, 1, file);
}

static void
write_messages(FILE *file, const uint32_t *addresses, size_t formats, size_t count)
{
	struct model_encoder encoder = {.emit = write_block, .context = file, .trc_ver = 1};
	struct model_message message = {.ticks = UINT64_C(0x1234567890a)};

	for (size_t i = 0; i < count; i++) {
		size_t format = lrand48() % formats;

		message.ticks += 1 + lrand48() % 24;
		message.event_id = WORKLOAD_FIRST_EVENT + lrand48() % WORKLOAD_EVENTS;
		message.tmsn = i % 8192;
		message.address = addresses[format];
		message.argument_count = format % (MODEL_MAX_ARGUMENTS + 1);
		for (unsigned int j = 0; j < message.argument_count; j++)
			message.arguments[j] = (uint32_t)mrand48() >> lrand48() % 32;
		model_encode_message(&encoder, &message);
	}
	model_encode_flush(&encoder);
}

int
main(int argc, char **argv)
{
	size_t formats = argc == 5 ? strtoul(argv[1], NULL, 10) : 0;
	uint32_t *addresses;
	FILE *strings;
	FILE *blocks;

	if (formats == 0)
		errx(2, "usage: decode_generate FORMATS MESSAGES STRINGS BLOCKS");
	addresses = calloc(formats, sizeof(*addresses));
	strings = fopen(argv[3], "w");
	blocks = fopen(argv[4], "w");
	if (addresses == NULL || strings == NULL || blocks == NULL)
		err(1, "cannot start");
	srand48(1);
	/* Linux cannot print a string that lies at the base. */
	fputc('\0', strings);
	for (size_t i = 0; i < formats; i++) {
		addresses[i] = WORKLOAD_BASE + ftell(strings);
		write_format(strings, i % (MODEL_MAX_ARGUMENTS + 1));
	}
	write_messages(blocks, addresses, formats, strtoul(argv[2], NULL, 10));
	if (fclose(strings) != 0 || fclose(blocks) != 0)
		err(1, "cannot write");
	free(addresses);
	return 0;
}
