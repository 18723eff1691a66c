/* SPDX-License-Identifier: BSD-3-Clause */

/* Feeds a decoder one event at a time, and keeps what it delivers. There is one rig a program. */

#ifndef RIG_H
#define RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fwtrace.h"

#define RIG_BASE 0x800000
#define RIG_ID 0xb8
#define RIG_IDS 4
#define RIG_KEPT 64
#define RIG_LOST (UINT64_C(1) << 63)

struct rig_message {
	struct fwtrace_message message;
	char text[FWTRACE_TEXT_SIZE];
};

extern struct rig {
	struct fwtrace_decoder *decoder;
	struct fwtrace_sink sink;
	struct fwtrace_block block;
	unsigned int used;
	uint64_t ticks; /* of the timestamps that close blocks */
	size_t count;
	struct rig_message messages[RIG_KEPT]; /* the latest, at their number modulo RIG_KEPT */
} rig;

void rig_start_setup(const struct fwtrace_setup *setup);
void rig_start_section(const char *strings, size_t size);
#define rig_start(literal) rig_start_section(literal, sizeof(literal))
int rig_teardown(void **state);
#define RIG_TEST(test) cmocka_unit_test_teardown(test, rig_teardown)

uint64_t rig_event(unsigned int id, unsigned int tmsn, unsigned int tdsn, uint32_t word);
uint64_t rig_low_ticks(uint64_t ticks);
uint64_t rig_timestamp(uint64_t ticks);

void rig_put(uint64_t event);
void rig_put_message(uint32_t address, const uint32_t *words, unsigned int count);
/* Fills the block with timestamps, and decodes it. */
void rig_close_block(void);
void rig_flush(void);
void rig_expect(size_t number, const char *text, unsigned int flags);

/* Writes a block as the device does. Every event depends on @ticks, so a torn copy shows. */
void rig_write_block(struct fwtrace_block *block, uint64_t ticks);
/* Returns the ticks that a whole copy was written with. */
uint64_t rig_check_block(const struct fwtrace_block *block);

/* The same sequence in every run. */
uint32_t rig_random(uint32_t below);
/* Any length is as likely as any other, and so is either sign. */
uint32_t rig_random_word(void);

#endif /* RIG_H */
