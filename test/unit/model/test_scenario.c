/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading scenarios, and when their lines happen. */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "model.h"

#define PATIENCE_POLLS 60000

static int
create(void **state)
{
	*state = model_create(&(struct model_host){0});
	return *state == NULL;
}

static int
destroy(void **state)
{
	model_destroy(*state);
	return 0;
}

static void
load(struct model *model, const char *text)
{
	struct util_error error;

	if (model_load_text(model, text, strlen(text), &error) < 0)
		fail_msg("%s: %s", text, error.text);
}

static void
poll_until(struct model *model, const char *tally, uint64_t value)
{
	for (int i = 0; i < PATIENCE_POLLS && model_tally(model, tally) != value; i++) {
		model_poll(model);
		usleep(1000);
	}
	assert_int_equal(model_tally(model, tally), value);
}

static void
text_is_read_as_people_save_it(void **state)
{
	static const char *const texts[] = {
		"gaudi error 0x40\ngaudi error 64 count=2",
		"gaudi error 0x40\r\ngaudi error 64 count=2\r\n",
		"gaudi error 0x40\rgaudi error 64 count=2\r",
		"\xef\xbb\xbf# A title\n\n\tgaudi  error 0x40 # why\n\n  gaudi error 64 count=2 \n",
		"GAUDI Error 0X40\nGaudi ERROR 64 Count=\"2\"\n",
	};

	for (size_t i = 0; i < UTIL_DIM(texts); i++) {
		load(*state, texts[i]);
		assert_int_equal(model_tally(*state, "gaudi_errors"), 3 * (i + 1));
	}
}

static void
one_bad_line_refuses_the_file_with_its_number_and_cause(void **state)
{
	static const char *const cases[][2] = {
		{"explode", "explode"},
		{"set trc_ver 9", "'9'"},
		{"at 5 trace 1", "needs a time"},
		{"message \"open", "not closed"},
		{"resume now", "no use for 'now'"},
		{"wait for_nothing", "for_nothing"},
		{"\x1b[2J", "\\x1b[2J"},
	};

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		struct util_error error;
		char text[128] = "gaudi error 0x40\r\n\r\n";

		strncat(text, cases[i][0], sizeof(text) - strlen(text) - 1);
		assert_int_equal(model_load_text(*state, text, strlen(text), &error), -EINVAL);
		if (strstr(error.text, "line 3: ") == NULL ||
		    strstr(error.text, cases[i][1]) == NULL)
			fail_msg("%s: %s", cases[i][0], error.text);
		assert_int_equal(model_tally(*state, "gaudi_errors"), 0);
	}
}

static void
input_past_a_limit_is_refused(void **state)
{
	static const char line[] = "resume\n";
	const size_t most = 1 << 20, line_bytes = sizeof(line) - 1;
	char *text = memset(malloc(most + 1), '\n', most + 1);
	struct util_error error;

	assert_int_equal(model_load_text(*state, text, most, &error), 0);
	assert_int_equal(model_load_text(*state, text, most + 1, &error), -E2BIG);
	for (size_t i = 0; i < 4097 * line_bytes; i++)
		text[i] = line[i % line_bytes];
	assert_int_equal(model_load_text(*state, text, 4096 * line_bytes, &error), 0);
	assert_int_equal(model_load_text(*state, text, 4097 * line_bytes, &error), -E2BIG);
	assert_int_equal(model_load_text(*state, memset(text, 'x', most), 8193, &error), -E2BIG);
	free(text);
	assert_int_equal(model_load(*state, "/dev/zero", &error), -E2BIG);
}

static void
lines_wait_for_their_time_and_their_condition(void **state)
{
	load(*state, "at 60min gaudi error 0x40 count=500\n"
		     "when gaudi_errors>=3 gaudi error 0x40 count=10\n"
		     "every 1ms times 3 gaudi error 0x40\n"
		     "wait gaudi_errors=13\n"
		     "sleep 1ms\n"
		     "qp_error remote_access\n");
	assert_int_equal(model_tally(*state, "gaudi_errors"), 1);
	assert_int_equal(model_tally(*state, "lines_failed"), 0);
	/* There is no QP to fail. */
	poll_until(*state, "lines_failed", 1);
	assert_int_equal(model_tally(*state, "gaudi_errors"), 13);
	assert_int_equal(model_tally(*state, "lines_pending"), 1);
}

int
main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)
	const struct CMUnitTest tests[] = {
		TEST(text_is_read_as_people_save_it),
		TEST(one_bad_line_refuses_the_file_with_its_number_and_cause),
		TEST(input_past_a_limit_is_refused),
		TEST(lines_wait_for_their_time_and_their_condition),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
