/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The baseline: the least decoder that prints the benchmark's stream, with one snprintf for the
 * text of each message. It trusts its input, and relies on integers being passed in 64-bit slots.
 */

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define MAX_WORDS 7
#define MAX_WAITING 64

struct message {
	uint64_t head;
	const char *format;
	uint32_t words[MAX_WORDS];
};

/* Joins the words of each value, and returns how many words the format takes. */
static unsigned int
collect(const struct message *message, uint64_t values[MAX_WORDS])
{
	unsigned int used = 0;

	for (const char *at = strchr(message->format, '%'); at != NULL; at = strchr(at + 1, '%')) {
		*values = message->words[used++];
		if (at[1] == 'l')
			*values = *values << 32 | message->words[used++];
		values++;
	}
	return used;
}

static void
print(const struct message *message, uint64_t ticks)
{
	uint64_t v[MAX_WORDS] = {0};
	char text[512];

	collect(message, v);
	snprintf(text, sizeof(text), message->format, v[0], v[1], v[2], v[3], v[4], v[5], v[6]);
	printf("[0x%" PRIx64 "] %d [0x%x] %s\n", ticks, (int)(message->head >> 63),
	       (uint8_t)(message->head >> 48), text);
}

int
main(int argc, char **argv)
{
	static struct message waiting[MAX_WAITING];
	static uint64_t times[MAX_WAITING];
	unsigned int count = 0, timed = 0, awaited = 0;
	uint64_t unused[MAX_WORDS];
	const uint64_t *events;
	const char *strings;
	size_t size;

	if (argc != 3)
		errx(2, "usage: decode_plain STRINGS BLOCKS");
	strings = workload_map(argv[1], &size);
	events = workload_map(argv[2], &size);
	for (size_t i = 0; i < size / sizeof(*events); i++) {
		uint64_t event = be64toh(events[i]);
		unsigned int tdsn = event >> 32 & 7;

		if ((uint8_t)(event >> 48) == 0xff) {
			uint64_t now = (event << 8 | event >> 56) & ((UINT64_C(1) << 53) - 1);
			unsigned int whole = count - (awaited > 0);

			for (; timed < count; timed++)
				times[timed] = now - ((now - (waiting[timed].head >> 56)) & 0x7f);
			for (unsigned int j = 0; j < whole; j++)
				print(&waiting[j], times[j]);
			waiting[0] = waiting[whole];
			times[0] = times[whole];
			count = timed = count - whole;
		} else if (tdsn == 0) {
			waiting[count].head = event;
			waiting[count].format = strings + ((uint32_t)event - WORKLOAD_BASE);
			awaited = collect(&waiting[count++], unused);
		} else if (awaited > 0) {
			waiting[count - 1].words[tdsn - 1] = (uint32_t)event;
			awaited--;
		}
	}
	return 0;
}
