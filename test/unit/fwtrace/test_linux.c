/* SPDX-License-Identifier: BSD-3-Clause */

/* One test for each difference from Linux's decoder, numbered as in doc/decode.md. */

#include <stdio.h>
#include <string.h>

#include "rig.h"

#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, UTIL_DIM(((const uint32_t[]){__VA_ARGS__}))

static void
test_01_ll_joins_two_words(UTIL_UNUSED void **state)
{
	rig_start("%llx %016llx %llu\0%lld");
	rig_put_message(RIG_BASE, WORDS(1, 2, 3, 4, 1, 0));
	rig_put_message(RIG_BASE + 18, WORDS(0xffffffff, 0xfffffffe));
	rig_close_block();
	rig_expect(0, "100000002 0000000300000004 4294967296", 0);
	rig_expect(1, "-2", 0);
}

static void
test_02_strings_start_at_the_base_and_need_a_terminator(UTIL_UNUSED void **state)
{
	rig_start_section("first\0open", 10);
	rig_put_message(RIG_BASE, NULL, 0);
	rig_put_message(RIG_BASE - 1, NULL, 0);
	rig_put_message(RIG_BASE + 6, NULL, 0);
	rig_put_message(RIG_BASE + 10, NULL, 0);
	rig_flush();
	rig_expect(0, "first", 0);
	rig_expect(1, "<unknown string 0x007fffff>", FWTRACE_UNKNOWN_STRING);
	rig_expect(2, "<unknown string 0x00800006>", FWTRACE_UNKNOWN_STRING);
	rig_expect(3, "<unknown string 0x0080000a>", FWTRACE_UNKNOWN_STRING);
}

static void
test_03_string_events_are_a_count(UTIL_UNUSED void **state)
{
	rig_start("text");
	for (unsigned int id = RIG_ID - 1; id <= RIG_ID + RIG_IDS; id++)
		rig_put(rig_event(id, 0, 0, RIG_BASE));
	rig_flush();
	assert_int_equal(rig.count, RIG_IDS);
	assert_int_equal(rig.messages[0].message.event_id, RIG_ID);
	assert_int_equal(rig.messages[RIG_IDS - 1].message.event_id, RIG_ID + RIG_IDS - 1);
}

static void
test_04_time_is_exact_for_every_phase_and_delay(UTIL_UNUSED void **state)
{
	static const uint64_t starts[] = {0x123456780, FWTRACE_TICKS_MASK - 127};

	rig_start("text");
	for (size_t i = 0; i < UTIL_DIM(starts) * 128 * 128; i++) {
		uint64_t ticks = starts[i / 128 / 128] + i / 128 % 128;

		rig.ticks = ticks + i % 128;
		rig_put(rig_event(RIG_ID, 0, 0, RIG_BASE) | rig_low_ticks(ticks));
		rig_close_block();
		assert_int_equal(rig.messages[i % RIG_KEPT].message.ticks, ticks);
	}
}

static void
test_05_a_message_that_lacks_an_argument_is_printed(UTIL_UNUSED void **state)
{
	rig_start("a=%d b=%d");
	/* Its number is used again. */
	rig_put(rig_event(RIG_ID, 7, 0, RIG_BASE));
	rig_put(rig_event(RIG_ID, 7, 1, 1));
	rig_put(rig_event(RIG_ID, 7, 0, RIG_BASE));
	rig_close_block();
	rig_expect(0, "a=1 b=<missing>", FWTRACE_INCOMPLETE);

	/* A newer message has overtaken it. */
	rig_put(rig_event(RIG_ID, 8, 0, RIG_BASE));
	rig_put(rig_event(RIG_ID, 8, 1, 2));
	for (unsigned int i = 0; i < 24; i++)
		rig_close_block();
	assert_int_equal(rig.count, 2);
	rig_expect(1, "a=<missing> b=<missing>", FWTRACE_INCOMPLETE);

	/* It has grown old. */
	for (unsigned int i = 0; i < 1024; i++)
		rig_close_block();
	rig_expect(2, "a=2 b=<missing>", FWTRACE_INCOMPLETE);
}

static void
test_06_arguments_are_placed_by_their_number(UTIL_UNUSED void **state)
{
	rig_start("%d %d %d");
	rig_put(rig_event(RIG_ID, 1, 0, RIG_BASE));
	rig_put(rig_event(RIG_ID, 1, 3, 30));
	rig_put(rig_event(RIG_ID, 1, 1, 10));
	rig_flush();
	rig_expect(0, "10 <missing> 30", FWTRACE_INCOMPLETE);
}

static void
test_07_time_comes_from_the_timestamp_after_the_head(UTIL_UNUSED void **state)
{
	rig_start("%d");
	rig_put(rig_event(RIG_ID, 1, 0, RIG_BASE) | rig_low_ticks(0x1005));
	rig_put(rig_timestamp(0x1010));
	rig_put(rig_event(RIG_ID, 1, 1, 5) | rig_low_ticks(0x5000));
	rig.ticks = 0x5010;
	rig_close_block();
	rig_expect(0, "5", 0);
	assert_int_equal(rig.messages[0].message.ticks, 0x1005);
}

static void
test_08_an_unreliable_timestamp_is_marked(UTIL_UNUSED void **state)
{
	for (uint8_t version = 0; version < 2; version++) {
		rig_start_setup(
			&(struct fwtrace_setup){version, RIG_ID, 1, 1, {{RIG_BASE, 2, "x"}}});
		for (unsigned int bit = 45; bit <= 47; bit++) {
			rig_put(rig_event(RIG_ID, 0, 0, RIG_BASE) | rig_low_ticks(0x801));
			rig_put(rig_timestamp(0x802) | UINT64_C(1) << bit);
		}
		rig_close_block();
		rig_expect(0, "x", version == 1 ? FWTRACE_APPROXIMATE : 0);
		rig_expect(1, "x", 0);
		rig_expect(2, "x", version == 0 ? FWTRACE_APPROXIMATE : 0);
		assert_int_equal(rig.messages[0].message.ticks, 0x801);
	}
}

static void
test_09_an_overrun_is_a_gap_and_keeps_the_intact_blocks(UTIL_UNUSED void **state)
{
	struct fwtrace_block buffer[8];
	struct fwtrace_block block;
	struct fwtrace_ring *ring = fwtrace_ring_create(buffer, sizeof(buffer));

	for (uint64_t i = 0; i < 11; i++)
		rig_write_block(&buffer[i % 8], 100 + i);
	assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_GAP);
	/* The device may be writing over 103. */
	for (uint64_t ticks = 104; ticks <= 110; ticks++) {
		assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_BLOCK);
		assert_int_equal(rig_check_block(&block), ticks);
	}
	assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_NONE);
	fwtrace_ring_destroy(ring);

	/* An argument from after the gap does not join a head from before it. */
	rig_start("%d");
	rig_put(rig_event(RIG_ID, 1, 0, RIG_BASE));
	rig_flush();
	rig_put(rig_event(RIG_ID, 1, 1, 9));
	rig_flush();
	rig_expect(0, "<missing>", FWTRACE_INCOMPLETE);
	rig_expect(1, "<missing string> 0x00000009", FWTRACE_INCOMPLETE | FWTRACE_UNKNOWN_STRING);
}

static void
test_10_every_lost_bit_counts(UTIL_UNUSED void **state)
{
	rig_start("%d %d");
	for (unsigned int lost = 0; lost < 4; lost++)
		for (unsigned int tdsn = 0; tdsn < 3; tdsn++)
			rig_put(rig_event(RIG_ID, lost, tdsn, tdsn == 0 ? RIG_BASE : tdsn) |
				(tdsn == lost ? RIG_LOST : 0));
	rig_put(rig_event(1, 0, 0, 0) | RIG_LOST);
	/* In a timestamp, that bit is part of the time. */
	rig.ticks = 0x1080;
	rig_close_block();
	for (size_t i = 0; i < 4; i++)
		rig_expect(i, "1 2", i < 3 ? FWTRACE_LOST : 0);
	assert_int_equal(fwtrace_counts(rig.decoder)->lost_bits, 4);
}

static void
test_11_the_newest_message_is_kept_and_whole(UTIL_UNUSED void **state)
{
	char longest[FWTRACE_TEXT_SIZE] = {0};

	memset(longest, 'x', sizeof(longest) - 1);
	rig_start(longest);
	for (unsigned int i = 0; i < FWTRACE_BLOCK_EVENTS - 1; i++)
		rig_put_message(RIG_BASE, NULL, 0);
	rig_expect(FWTRACE_BLOCK_EVENTS - 2, longest, 0);
}

static void
test_12_other_events_are_counted(UTIL_UNUSED void **state)
{
	rig_start("text");
	rig_put(rig_event(0, 0, 0, 1));
	rig_put(rig_event(0xfe, 0, 0, 0));
	/* An unwritten slot is no event. */
	rig_put(0);
	rig_flush();
	assert_int_equal(rig.count, 0);
	assert_int_equal(fwtrace_counts(rig.decoder)->other_events, 2);
}

static void
test_13_an_unknown_string_keeps_its_words_together(UTIL_UNUSED void **state)
{
	rig_start("known");
	rig_put(rig_event(RIG_ID, 1, 0, 0x111));
	rig_put(rig_event(RIG_ID + 1, 1, 2, 0xc));
	rig_put(rig_event(RIG_ID, 2, 0, 0x222));
	rig_put(rig_event(RIG_ID, 1, 1, 0xa));
	rig_put(rig_event(RIG_ID + 1, 1, 3, 0xd));
	rig_put(rig_event(RIG_ID, 1, 2, 0xb));
	rig_put(rig_event(RIG_ID, 3, 0, RIG_BASE));
	rig_flush();
	rig_expect(0, "<unknown string 0x00000222>", FWTRACE_UNKNOWN_STRING);
	rig_expect(1, "<unknown string 0x00000111> 0x0000000a 0x0000000b", FWTRACE_UNKNOWN_STRING);
	rig_expect(2, "known", 0);
	rig_expect(3, "<missing string> <missing> 0x0000000c 0x0000000d",
		   FWTRACE_UNKNOWN_STRING | FWTRACE_INCOMPLETE);
}

static void
test_14_any_format_is_safe_and_printed(UTIL_UNUSED void **state)
{
	rig_start("qp\0%-3d|%+d|% d|%hx|%s|%s|%n");
	rig_put_message(RIG_BASE + 3, WORDS(1, 2, 3, 0x12345, RIG_BASE, 0x1234, 0x10));
	rig_close_block();
	rig_expect(0, "1  |+2| 3|2345|qp|0x00001234|0x00000010", 0);
}

static void
test_15_a_restart_replays_nothing(UTIL_UNUSED void **state)
{
	struct fwtrace_block buffer[4];
	struct fwtrace_block block;
	struct fwtrace_ring *ring;

	for (size_t i = 0; i < UTIL_DIM(buffer); i++)
		rig_write_block(&buffer[i], 1000 + i);
	ring = fwtrace_ring_create(buffer, sizeof(buffer));
	assert_true(fwtrace_ring_idle(ring));
	rig_write_block(&buffer[0], 5);
	assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_BLOCK);
	assert_int_equal(fwtrace_ring_read(ring, &block), FWTRACE_NONE);
	fwtrace_ring_destroy(ring);
}

static void
test_16_arguments_past_the_seventh_are_kept_raw(UTIL_UNUSED void **state)
{
	rig_start("%d %d %d %d %d %d %d %d %d end");
	for (unsigned int i = 0; i <= 9; i++)
		rig_put(rig_event(RIG_ID, 1, i % 8, i == 0 ? RIG_BASE : i));
	rig_flush();
	rig_expect(0, "1 2 3 4 5 6 7 <missing> <missing> end", FWTRACE_INCOMPLETE);
	rig_expect(1, "<unknown string 0x00000008> 0x00000009", FWTRACE_UNKNOWN_STRING);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_01_ll_joins_two_words),
		RIG_TEST(test_02_strings_start_at_the_base_and_need_a_terminator),
		RIG_TEST(test_03_string_events_are_a_count),
		RIG_TEST(test_04_time_is_exact_for_every_phase_and_delay),
		RIG_TEST(test_05_a_message_that_lacks_an_argument_is_printed),
		RIG_TEST(test_06_arguments_are_placed_by_their_number),
		RIG_TEST(test_07_time_comes_from_the_timestamp_after_the_head),
		RIG_TEST(test_08_an_unreliable_timestamp_is_marked),
		RIG_TEST(test_09_an_overrun_is_a_gap_and_keeps_the_intact_blocks),
		RIG_TEST(test_10_every_lost_bit_counts),
		RIG_TEST(test_11_the_newest_message_is_kept_and_whole),
		RIG_TEST(test_12_other_events_are_counted),
		RIG_TEST(test_13_an_unknown_string_keeps_its_words_together),
		RIG_TEST(test_14_any_format_is_safe_and_printed),
		RIG_TEST(test_15_a_restart_replays_nothing),
		RIG_TEST(test_16_arguments_past_the_seventh_are_kept_raw),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
