/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

#define CASES 40000
#define BATCH 1000
#define PICK(array) (array)[rig_random(UTIL_DIM(array))]
#define SAMPLE "a\tsample string"
#define WORK_SIZE 8192

struct sample {
	char format[256];
	uint32_t words[7];
	unsigned int count;
	char expected[FWTRACE_TEXT_SIZE];
	unsigned int flags;
};

/* Adds a width or a precision to @ours, and the number that it stands for to @plain. */
static void
add_amount(struct sample *sample, FILE *ours, FILE *plain, const char *dot)
{
	int amount = (int)(rig_random(50) == 0 ? rig_random(700) : rig_random(20));

	if (rig_random(8) > 0 || sample->count > 3) {
		fprintf(ours, "%s%.0d", dot, amount);
	} else {
		amount = rig_random(3) == 0 ? -amount : amount;
		fprintf(ours, "%s*", dot);
		sample->words[sample->count++] = amount;
	}
	/* A negative precision is none. A negative width brings its own flag. */
	if (amount >= 0 || *dot == '\0')
		fprintf(plain, "%s%.0d", dot, amount);
}

static void
add_conversion(struct sample *sample, FILE *ours, FILE *expected)
{
	static const char *const lengths[] = {"",  "",	"",   "l",  "h", "hh",
					      "z", "t", "ll", "ll", "j"};
	char letter = "diuoxXxxcs"[rig_random(10)];
	bool integer = letter != 'c' && letter != 's';
	const char *length = integer ? PICK(lengths) : "";
	bool wide = strcmp(length, "ll") == 0 || *length == 'j';
	char plain_text[64] = "";
	FILE *plain = fmemopen(plain_text, sizeof(plain_text), "w");
	uint32_t high = rig_random(4) == 0 ? 0 : rig_random_word();
	uint32_t low = letter == 's' ? RIG_BASE + rig_random(sizeof(SAMPLE)) : rig_random_word();

	for (char flag = '%'; flag != 'e';
	     flag = (integer ? "-+ #00eeeeeeee" : "-e")[rig_random(integer ? 14 : 2)]) {
		fputc(flag, ours);
		fputc(flag, plain);
	}
	if (rig_random(2) == 0)
		add_amount(sample, ours, plain, "");
	if (rig_random(3) == 0 && letter != 'c')
		add_amount(sample, ours, plain, ".");
	fprintf(ours, "%s%c", length, letter);
	fprintf(plain, "%s%c", wide || *length == 'h' ? length : "", letter);
	fclose(plain);

	if (wide)
		sample->words[sample->count++] = high;
	sample->words[sample->count++] = low;
	if (wide)
		fprintf(expected, plain_text, (uint64_t)high << 32 | low);
	else if (letter == 's')
		fprintf(expected, plain_text, &SAMPLE[low - RIG_BASE]);
	else
		fprintf(expected, plain_text, low);
}

static void
make_sample(struct sample *sample)
{
	static const char *const literals[] = {"", " ", "qpn=0x", "%%", "100%% of ", ", next: "};
	static char raw[WORK_SIZE];
	static char whole[4 * WORK_SIZE];
	FILE *ours = fmemopen(sample->format, sizeof(sample->format), "w");
	FILE *expected = fmemopen(raw, sizeof(raw), "w");
	size_t length;

	sample->count = 0;
	do {
		const char *literal = PICK(literals);

		fputs(literal, ours);
		fprintf(expected, literal, 0);
		add_conversion(sample, ours, expected);
	} while (sample->count <= 5 && rig_random(4) > 0);
	length = ftell(expected);
	fclose(ours);
	fclose(expected);
	sample->flags = util_escape(whole, sizeof(whole), raw, length) >= FWTRACE_TEXT_SIZE
				? FWTRACE_TRUNCATED
				: 0;
	util_escape(sample->expected, sizeof(sample->expected), raw, length);
}

static void
test_random_formats_print_as_snprintf_does(UTIL_UNUSED void **state)
{
	static struct {
		char string[sizeof(SAMPLE)];
		struct sample samples[BATCH];
	} section = {SAMPLE};

	for (unsigned int done = 0; done < CASES; done += BATCH) {
		for (size_t i = 0; i < BATCH; i++)
			make_sample(&section.samples[i]);
		rig_start_section((char *)&section, sizeof(section));
		for (size_t i = 0; i < BATCH; i++) {
			const struct sample *sample = &section.samples[i];

			rig_put_message(RIG_BASE + (sample->format - (char *)&section),
					sample->words, sample->count);
			rig_close_block();
			if (strcmp(rig.messages[i % RIG_KEPT].text, sample->expected) != 0)
				print_error("the format is \"%s\"\n", sample->format);
			rig_expect(i, sample->expected, sample->flags);
		}
	}
}

static void
check_number(uint64_t value)
{
	uint32_t high = value >> 32;
	uint32_t low = value;
	char expected[FWTRACE_TEXT_SIZE];

	snprintf(expected, sizeof(expected), "%d %u %x %llu %lld", (int)low, low, low,
		 (unsigned long long)value, (long long)value);
	rig_put_message(RIG_BASE, (uint32_t[]){low, low, low, high, low, high, low}, 7);
	rig_close_block();
	rig_expect(rig.count - 1, expected, 0);
}

static void
test_numbers_at_each_change_of_length(UTIL_UNUSED void **state)
{
	uint64_t ten = 1;

	rig_start("%d %u %x %llu %lld");
	for (unsigned int bit = 0; bit < 64; bit++, ten *= 10) {
		for (int step = -1; step <= 1; step++) {
			check_number((UINT64_C(1) << bit) + step);
			check_number(ten + step);
			check_number(-ten + step);
		}
	}
	/* Every value of both halves of the eight digits that are made at once. */
	for (uint64_t half = 0; half < 10000; half++)
		check_number(half * 10001);
}

static void
expect_text(const char *format, unsigned int count, uint32_t word, const char *text,
	    unsigned int flags)
{
	rig_start_section(format, strlen(format) + 1);
	rig_put_message(RIG_BASE, (uint32_t[]){word, word, word, word, word, word, word}, count);
	rig_close_block();
	assert_int_equal(rig.count, 1);
	rig_expect(0, text, flags);
}

static void
test_what_c_leaves_open(UTIL_UNUSED void **state)
{
	expect_text("", 0, 0, "", 0);
	expect_text("50%", 0, 0, "50%", 0);
	expect_text("%08l", 0, 0, "%08l", 0);
	expect_text("%y %1$d %5% %d", 1, 7, "%y %1$d % 7", 0);
	expect_text("%f %p %'d", 3, 1000, "0x000003e8 0x3e8 1000", 0);
	expect_text("%p", 1, 0, "(nil)", 0);
	expect_text("%llx%llx%llx%llx %d", 7, 1, "100000001100000001100000001<missing> <missing>",
		    FWTRACE_INCOMPLETE);
}

static void
test_text_is_printable(UTIL_UNUSED void **state)
{
	expect_text("one\ntwo\n\n", 0, 0, "one\\x0atwo\\x0a", 0);
	expect_text("\033[2J\377 %d\n", 1, 1, "\\x1b[2J\\xff 1", 0);
	expect_text("%c|", 1, 0, "\\x00|", 0);
	expect_text("%s\177", 1, RIG_BASE, "%s\\x7f\\x7f", 0);
}

static void
test_long_text_is_cut_between_characters(UTIL_UNUSED void **state)
{
	char text[FWTRACE_TEXT_SIZE];

	snprintf(text, sizeof(text), "%511d", 1);
	expect_text("%511d", 1, 1, text, 0);
	expect_text("%511d.", 1, 1, text, FWTRACE_TRUNCATED);
	snprintf(text, sizeof(text), "%508d", 1);
	expect_text("%508d\t", 1, 1, text, FWTRACE_TRUNCATED);
	snprintf(text, sizeof(text), "%511s", "");
	expect_text("%99999999999999999999d", 1, 1, text, FWTRACE_TRUNCATED);
	expect_text("%*.*d", 3, 0x3fffffff, memset(text, '0', sizeof(text) - 1), FWTRACE_TRUNCATED);
}

static void
test_a_long_format_still_takes_its_arguments(UTIL_UNUSED void **state)
{
	static char format[4000];
	char text[FWTRACE_TEXT_SIZE] = {0};

	memset(format, 'x', sizeof(format));
	memcpy(format + sizeof(format) - sizeof("%d %d"), "%d %d", sizeof("%d %d"));
	expect_text(format, 2, 1, memset(text, 'x', sizeof(text) - 1), FWTRACE_TRUNCATED);
}

/* Each address is another format, so the parsed ones are thrown away while a message waits. */
static void
test_heads_may_point_anywhere_in_an_endless_string(UTIL_UNUSED void **state)
{
	static char strings[32768] = "waiting %d";
	char text[FWTRACE_TEXT_SIZE] = {0};

	memset(text, 'x', sizeof(text) - 1);
	memset(strings + 16, 'x', sizeof(strings) - 17);
	rig_start(strings);
	rig_put(rig_event(RIG_ID + 1, 0, 0, RIG_BASE));
	for (unsigned int i = 0; i < 2000; i++)
		rig_put_message(RIG_BASE + 16 + i, NULL, 0);
	rig_put(rig_event(RIG_ID + 1, 0, 1, 42));
	rig_close_block();
	rig_expect(1999, text, FWTRACE_TRUNCATED);
	rig_expect(2000, "waiting 42", 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_random_formats_print_as_snprintf_does),
		RIG_TEST(test_numbers_at_each_change_of_length),
		RIG_TEST(test_what_c_leaves_open),
		RIG_TEST(test_text_is_printable),
		RIG_TEST(test_long_text_is_cut_between_characters),
		RIG_TEST(test_a_long_format_still_takes_its_arguments),
		RIG_TEST(test_heads_may_point_anywhere_in_an_endless_string),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
