/* SPDX-License-Identifier: BSD-3-Clause */

#include <unistd.h>

#include "support.h"

#define PATIENCE_NS (30 * NS_PER_SEC)

struct devx *devx;
struct util_error error;

void
check_result(int got, int expected, const char *words, const char *file, int line)
{
	if (got == expected && strstr(error.text, words) != NULL)
		return;
	print_error("got %d \"%s\", not %d \"%s\"\n", got, error.text, expected, words);
	_fail(file, line);
}

void
be_patient(uint64_t since_ns, const char *what)
{
	if (util_clock_ns(CLOCK_MONOTONIC) - since_ns > PATIENCE_NS)
		fail_msg("it never came true that %s", what);
	usleep(1000);
}

uint64_t
count_objects(void)
{
	return stand_tally("umems") + stand_tally("mkeys") + stand_tally("cqs") +
	       stand_tally("qps") + stand_tally("dcts");
}
