/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "encoder.h"
#include "rig.h"

#define MESSAGES 50000
#define WRITERS 6
#define SEVEN_WORDS "%8x%8x%8x%8x%8x%8x%8x"

struct round_trip {
	struct fwtrace_sink sink;
	struct model_message sent[MESSAGES]; /* in the order of their last events */
	size_t sent_count;
	size_t received;
};

static void
compare(struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	struct round_trip *trip = UTIL_CONTAINER(sink, struct round_trip, sink);
	const struct model_message *sent = &trip->sent[trip->received++];
	const uint32_t *word = sent->arguments;
	char expected[FWTRACE_TEXT_SIZE];
	char text[FWTRACE_TEXT_SIZE];

	snprintf(expected, 8 * sent->argument_count + 1, SEVEN_WORDS, word[0], word[1], word[2],
		 word[3], word[4], word[5], word[6]);
	fwtrace_message_text(message, text);
	assert_string_equal(text, expected);
	assert_int_equal(message->ticks, sent->ticks & FWTRACE_TICKS_MASK);
	assert_int_equal(message->event_id, sent->event_id);
	assert_int_equal(message->flags, sent->lost ? FWTRACE_LOST : 0);
}

static void
write_block(void *file, const void *block)
{
	assert_int_equal(fwrite(block, MODEL_BLOCK_SIZE, 1, file), 1);
}

static void
invent(struct model_message *message, uint64_t now, unsigned int writer)
{
	static unsigned int serial;

	message->ticks = now + (rig_random(10) == 0 ? rig_random(1000) : rig_random(20));
	message->event_id = RIG_ID + writer % RIG_IDS;
	message->tmsn = serial++ % 8192;
	message->lost = rig_random(20) == 0;
	message->argument_count = rig_random(MODEL_MAX_ARGUMENTS + 1);
	message->address = RIG_BASE + 3 * (MODEL_MAX_ARGUMENTS - message->argument_count);
	for (size_t i = 0; i < MODEL_MAX_ARGUMENTS; i++)
		message->arguments[i] = rig_random_word();
}

/* Messages interleave, within an event id too, and the clock wraps on the way. */
static void
test_the_models_encoder_against_the_decoder(UTIL_UNUSED void **state)
{
	static struct round_trip trip = {.sink = {compare}};
	FILE *file = tmpfile();
	struct model_encoder encoder = {write_block, file, 1};
	struct fwtrace_block block;
	struct model_message open[WRITERS];
	unsigned int next[WRITERS] = {0};
	uint64_t now = FWTRACE_TICKS_MASK - MESSAGES;
	unsigned int writer = 0;

	rig_start(SEVEN_WORDS);
	while (trip.sent_count < MESSAGES) {
		/* Some messages come in one piece, and some do not. */
		if (rig_random(3) == 0 || next[writer] == 0)
			writer = rig_random(WRITERS);
		if (next[writer] == 0) {
			invent(&open[writer], now, writer);
			now = open[writer].ticks = model_encode_event(&encoder, &open[writer], 0);
		} else {
			model_encode_event(&encoder, &open[writer], next[writer]);
		}
		if (next[writer]++ == open[writer].argument_count) {
			trip.sent[trip.sent_count++] = open[writer];
			next[writer] = 0;
		}
	}
	model_encode_flush(&encoder);
	rewind(file);
	while (fread(&block, sizeof(block), 1, file) == 1)
		fwtrace_decode(rig.decoder, &block, &trip.sink);
	fclose(file);
	assert_int_equal(trip.received, MESSAGES);
	assert_true(now > FWTRACE_TICKS_MASK);
}

static void
test_heads_without_arguments_never_exhaust_the_table(UTIL_UNUSED void **state)
{
	static const unsigned int id_counts[] = {1, 12, 255};

	for (size_t i = 0; i < UTIL_DIM(id_counts); i++) {
		rig_start_setup(&(struct fwtrace_setup){1, 0, 255, 1, {{RIG_BASE, 3, "%d"}}});
		for (unsigned int id = 0; id < 255; id++)
			rig_put(rig_event(id, 8191, 0, RIG_BASE));
		for (unsigned int head = 0; head < 5000; head++)
			rig_put(rig_event(head % id_counts[i], head, 0, RIG_BASE));
		rig_flush();
		assert_int_equal(rig.count, 255 + 5000);
		rig_expect(rig.count - 1, "<missing>", FWTRACE_INCOMPLETE);
	}
}

static void
test_a_surplus_or_repeated_argument_is_kept(UTIL_UNUSED void **state)
{
	const unsigned int orphan = FWTRACE_INCOMPLETE | FWTRACE_UNKNOWN_STRING;

	rig_start("%d %d");
	rig_put_message(RIG_BASE + 3, (uint32_t[]){1, 2}, 2);
	rig_flush();
	rig_expect(0, "1", 0);
	rig_expect(1, "<missing string> <missing> 0x00000002", orphan);

	rig_put(rig_event(RIG_ID, 0, 0, RIG_BASE));
	rig_put(rig_event(RIG_ID, 0, 1, 3));
	rig_put(rig_event(RIG_ID, 0, 1, 4));
	rig_flush();
	rig_expect(2, "3 <missing>", FWTRACE_INCOMPLETE);
	rig_expect(3, "<missing string> 0x00000004", orphan);
}

static void
test_an_unfinished_block_has_approximate_times(UTIL_UNUSED void **state)
{
	struct fwtrace_block block = {
		{htobe64(rig_event(RIG_ID, 0, 0, RIG_BASE) | rig_low_ticks(9))}};

	rig_start("text");
	rig_close_block();
	fwtrace_decode(rig.decoder, &block, &rig.sink);
	rig_expect(0, "text", FWTRACE_APPROXIMATE);
	assert_int_equal(rig.messages[0].message.ticks, rig.ticks + 9);
	assert_int_equal(fwtrace_counts(rig.decoder)->unfinished_blocks, 1);
}

static void
test_sections_may_be_empty_or_lie_at_either_end(UTIL_UNUSED void **state)
{
	struct fwtrace_setup setup = {1, 0, 1, FWTRACE_MAX_SECTIONS};

	setup.sections[3] = (struct fwtrace_section){0xfffffffc, 9, "top\0past"};
	setup.sections[7] = (struct fwtrace_section){0, 7, "bottom"};
	rig_start_setup(&setup);
	rig_put(rig_event(0, 0, 0, 0));
	rig_put(rig_event(0, 1, 0, 0xfffffffc));
	rig_close_block();
	rig_expect(0, "bottom", 0);
	rig_expect(1, "top", 0);
}

static void
test_strings_past_the_limits_are_refused(UTIL_UNUSED void **state)
{
	struct fwtrace_setup setup = {.section_count = FWTRACE_MAX_SECTIONS + 1};
	struct fwtrace_decoder *decoder;
	struct util_error error;

	assert_int_equal(fwtrace_decoder_create(&setup, &decoder, &error), -E2BIG);
	setup.section_count = 1;
	setup.sections[0].size = FWTRACE_MAX_SECTION_SIZE + 1;
	assert_int_equal(fwtrace_decoder_create(&setup, &decoder, &error), -EFBIG);
	assert_non_null(strstr(error.text, "16 MiB"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_the_models_encoder_against_the_decoder),
		RIG_TEST(test_heads_without_arguments_never_exhaust_the_table),
		RIG_TEST(test_a_surplus_or_repeated_argument_is_kept),
		RIG_TEST(test_an_unfinished_block_has_approximate_times),
		RIG_TEST(test_sections_may_be_empty_or_lie_at_either_end),
		RIG_TEST(test_strings_past_the_limits_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
