/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

#define LAST (FWTRACE_BLOCK_EVENTS - 1)

struct rig rig;

static void
keep(UTIL_UNUSED struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	struct rig_message *kept = &rig.messages[rig.count++ % RIG_KEPT];
	size_t length = fwtrace_message_text(message, kept->text);

	assert_int_equal(length, strnlen(kept->text, sizeof(kept->text) - 1));
	kept->message = *message;
}

void
rig_start_setup(const struct fwtrace_setup *setup)
{
	struct util_error error;

	rig_teardown(NULL);
	rig.sink.message = keep;
	rig.used = 0;
	rig.count = 0;
	rig.ticks = 0x1000;
	assert_int_equal(fwtrace_decoder_create(setup, &rig.decoder, &error), 0);
}

void
rig_start_section(const char *strings, size_t size)
{
	rig_start_setup(
		&(struct fwtrace_setup){1, RIG_ID, RIG_IDS, 1, {{RIG_BASE, size, strings}}});
}

int
rig_teardown(UTIL_UNUSED void **state)
{
	fwtrace_decoder_destroy(rig.decoder);
	rig.decoder = NULL;
	return 0;
}

uint64_t
rig_event(unsigned int id, unsigned int tmsn, unsigned int tdsn, uint32_t word)
{
	return (uint64_t)id << 48 | (uint64_t)(tmsn % 8192) << 35 | (uint64_t)tdsn << 32 | word;
}

uint64_t
rig_low_ticks(uint64_t ticks)
{
	return ticks % 128 << 56;
}

uint64_t
rig_timestamp(uint64_t ticks)
{
	return ticks % 256 << 56 | UINT64_C(0xff) << 48 | (ticks & FWTRACE_TICKS_MASK) >> 8;
}

void
rig_put(uint64_t event)
{
	rig.block.events[rig.used++] = htobe64(event);
	if (rig.used == LAST) {
		rig.block.events[LAST] = htobe64(rig_timestamp(rig.ticks));
		fwtrace_decode(rig.decoder, &rig.block, &rig.sink);
		rig.used = 0;
	}
}

void
rig_put_message(uint32_t address, const uint32_t *words, unsigned int count)
{
	static unsigned int tmsn;

	rig_put(rig_event(RIG_ID, ++tmsn, 0, address));
	for (unsigned int i = 0; i < count; i++)
		rig_put(rig_event(RIG_ID, tmsn, i + 1, words[i]));
}

void
rig_close_block(void)
{
	do
		rig_put(rig_timestamp(rig.ticks));
	while (rig.used != 0);
}

void
rig_flush(void)
{
	rig_close_block();
	fwtrace_flush(rig.decoder, &rig.sink);
}

void
rig_expect(size_t number, const char *text, unsigned int flags)
{
	assert_true(number < rig.count && rig.count - number <= RIG_KEPT);
	assert_string_equal(rig.messages[number % RIG_KEPT].text, text);
	assert_int_equal(rig.messages[number % RIG_KEPT].message.flags, flags);
}

void
rig_write_block(struct fwtrace_block *block, uint64_t ticks)
{
	/* Release: the reader sees the events in the order written. */
	for (unsigned int i = 0; i < LAST; i++)
		__atomic_store_n(&block->events[i], ticks + i, __ATOMIC_RELEASE);
	__atomic_store_n(&block->events[LAST], htobe64(rig_timestamp(ticks)), __ATOMIC_RELEASE);
}

uint64_t
rig_check_block(const struct fwtrace_block *block)
{
	struct fwtrace_block whole;

	rig_write_block(&whole, block->events[0]);
	assert_memory_equal(block, &whole, sizeof(whole));
	return block->events[0];
}

uint32_t
rig_random(uint32_t below)
{
	static unsigned short seed[3] = {1, 2, 3};

	return (uint32_t)nrand48(seed) % below;
}

uint32_t
rig_random_word(void)
{
	uint32_t word = (rig_random(1 << 16) << 16 | rig_random(1 << 16)) >> rig_random(32);

	return rig_random(4) == 0 ? ~word : word;
}
