/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include <cmocka.h>

#include "record.h"

static char listed[16384];

static void
assert_printable(const char *text)
{
	for (; *text != '\0'; text++)
		assert_in_range(*text, ' ', '~');
}

static void
list_text(struct util_fields *fields UTIL_UNUSED, const char *name, const char *value)
{
	size_t used = strlen(listed);
	char key[64];

	snprintf(key, sizeof(key), "|%s=", name);
	if (strstr(listed, key) != NULL)
		fail_msg("%s comes twice in %s", name, listed);
	snprintf(listed + used, sizeof(listed) - used, "%s%s", key, value);
}

static void
list_number(struct util_fields *fields, const char *name, uint64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	list_text(fields, name, text);
}

static void
list_integer(struct util_fields *fields, const char *name, int64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRId64, value);
	list_text(fields, name, text);
}

static const char *
list(const struct record *record)
{
	listed[0] = '\0';
	record_fields(record, &(struct util_fields){list_number, list_text, list_integer});
	return listed;
}

static void
each_kind_has_its_fields_line_and_level(void **state UTIL_UNUSED)
{
	static const struct {
		struct record record;
		const char *fields;
		const char *line;
		int level;
	} cases[] = {
		{{.kind = RECORD_FW,
		  .fw = {4, 0xb8, RECORD_FW_LOST | RECORD_FW_TRUNCATED, "a\0\033b"}},
		 "|event_id=184|lost=1|incomplete=0|unknown_string=0|truncated=1|saved_dump=0"
		 "|msg=a\\x00\\x1bb",
		 "a\\x00\\x1bb",
		 LOG_INFO},
		{{.kind = RECORD_GAP, .gap = {12, RECORD_GAP_ERROR_FIFO}},
		 "|cause=error_fifo|dropped=12",
		 "the QP error FIFO was full: 12 dropped",
		 LOG_WARNING},
		{{.kind = RECORD_GAP, .gap = {0, RECORD_GAP_TRACE_OVERRUN}},
		 "|cause=trace_overrun",
		 "the device overran the trace buffer: an unknown number dropped",
		 LOG_WARNING},
		{{.kind = RECORD_FLUSHES, .folded = {7, 63, 0x1c, FAULT_QUEUE_QP}},
		 "|first_seq=7|flushes=63|qpn=28|queue_type=qp",
		 "qp 0x1c: 63 flushes since record 7",
		 LOG_INFO},
		{{.kind = RECORD_RECOVERY,
		  .recovery = {5000, 0x1c, FAULT_QUEUE_SQ, 1, 2, 1, 3, 40, 1}},
		 "|duration_ns=5000|qpn=28|queue_type=sq|port_id=1|queue_id=2|packets_lost=1"
		 "|attempt=3|backoff_us=40|failed=1",
		 "port 1 queue 2 (sq 0x1c) failed to recover after 5 us, 1 packet lost; attempt 3, "
		 "after a wait of 40 us",
		 LOG_ERR},
		{{.kind = RECORD_TRACER,
		  .tracer = {RECORD_TRACER_STARTING, RECORD_TRACER_REFUSED, "no"}},
		 "|from=starting|to=refused|reason=no",
		 "tracer starting -> refused: no",
		 LOG_WARNING},
		{{.kind = RECORD_COUNTER, .counter = {10, 4, "vnic_x", 990}},
		 "|name=vnic_x|value=10|delta=4|window_ms=990",
		 "vnic_x +4, now 10",
		 LOG_DEBUG},
		{{.kind = RECORD_READING,
		  .counter = {-5, 0, "heat", 0, RECORD_READING_GAUGE, "mC"}},
		 "|name=heat|value=-5|unit=mC|gauge=1|unreadable=0",
		 "heat is -5 mC",
		 LOG_DEBUG},
		{{.kind = RECORD_READING, .counter = {7, 0, "x", 0, RECORD_READING_UNREADABLE}},
		 "|name=x|value=7|gauge=0|unreadable=1",
		 "x cannot be read, and was 7",
		 LOG_DEBUG},
		{{.kind = RECORD_NOTICE, .notice = {LOG_ERR, "a\nb"}},
		 "|level=3|text=a\\x0ab",
		 "a\\x0ab",
		 LOG_ERR},
	};

	for (size_t i = 0; i < UTIL_DIM(cases); i++) {
		char line[RECORD_LINE_SIZE];

		assert_string_equal(strstr(list(&cases[i].record), "|model=0") + 8,
				    cases[i].fields);
		record_describe(&cases[i].record, line, sizeof(line));
		assert_string_equal(line, cases[i].line);
		assert_int_equal(record_level(&cases[i].record), cases[i].level);
	}
}

static void
ticks_are_given_only_when_known(void **state UTIL_UNUSED)
{
	struct record record = {1, 2, 4, {3}, RECORD_GAP, RECORD_MODEL | RECORD_APPROXIMATE};

	assert_string_equal(list(&record), "|seq=1|kind=gap|time_ns=2|monotonic_ns=4|approximate=1|"
					   "model=1|cause=trace_overrun");
	record.flags = RECORD_HAS_TICKS;
	assert_non_null(strstr(list(&record), "|approximate=0|ticks=3|model=0"));
	record.kind = RECORD_FW;
	assert_non_null(strstr(list(&record), "|approximate=0|timestamp=3|model=0"));
}

static void
an_error_shows_its_flushes_and_a_flush_is_no_error(void **state UTIL_UNUSED)
{
	struct record record = {.kind = RECORD_QP_ERROR, .flushes = 63};
	char line[RECORD_LINE_SIZE];

	record.error.cause = FAULT_CAUSE_RETRY_EXCEEDED;
	assert_non_null(strstr(list(&record), "|cause=retry_exceeded"));
	assert_non_null(strstr(listed, "|flushes=63"));
	record_describe(&record, line, sizeof(line));
	assert_non_null(strstr(line, "; then 63 flushes"));
	assert_int_equal(record_level(&record), LOG_ERR);
	record.error.cause = FAULT_CAUSE_FLUSHED;
	assert_int_equal(record_level(&record), LOG_NOTICE);
}

static void
the_longest_message_arrives_whole(void **state UTIL_UNUSED)
{
	struct record record = {.kind = RECORD_FW, .fw.length = RECORD_TEXT_SIZE - 1};

	memset(record.fw.msg, 0xff, record.fw.length);
	assert_int_equal(strlen(strstr(list(&record), "|msg=") + 5), 4 * record.fw.length);
	assert_int_equal(record_size(&record), sizeof(record));
	record.fw.length = 3;
	assert_int_equal(record_size(&record), 48);
}

static void
any_bytes_give_printable_text(void **state UTIL_UNUSED)
{
	unsigned int seed = 1;

	for (size_t round = 0; round < 3000; round++) {
		size_t size = 1 + round % 200;
		char *line = test_malloc(size);
		struct record record;

		for (size_t i = 0; i < sizeof(record); i++)
			((char *)&record)[i] = (char)(rand_r(&seed) | round % 2);
		record.kind = round / 2 % (RECORD_KIND_END + 1);
		assert_printable(list(&record));
		record_describe(&record, line, size);
		assert_printable(line);
		assert_in_range(record_size(&record), 40, sizeof(record));
		assert_in_range(record_level(&record), LOG_EMERG, LOG_DEBUG);
		test_free(line);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_has_its_fields_line_and_level),
		cmocka_unit_test(ticks_are_given_only_when_known),
		cmocka_unit_test(an_error_shows_its_flushes_and_a_flush_is_no_error),
		cmocka_unit_test(the_longest_message_arrives_whole),
		cmocka_unit_test(any_bytes_give_printable_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
