/* SPDX-License-Identifier: BSD-3-Clause */

/* What the DevX tests stand on: the model in this process, or behind stock Linux in the guest. */

#ifndef TEST_DEVX_SUPPORT_H
#define TEST_DEVX_SUPPORT_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "devx.h"

extern struct devx *devx;
extern struct util_error error;

/* Each of the two stands has these. */
int stand_open(struct devx **opened);
void stand_do(const char *line);
uint64_t stand_tally(const char *name);

/* Replaces the model in this process with one that has run @scenario. NULL only destroys it. */
void stand_renew(const char *scenario);

/* Runs the tests that every backend must pass. Returns how many failed. */
int run_contract(const char *title);

#define assert_ok(call) assert_result(call, 0, "")
#define assert_result(call, result, words) check_result(call, result, words, __FILE__, __LINE__)
void check_result(int got, int expected, const char *words, const char *file, int line);

/* Evaluates @condition until it holds. */
#define eventually(condition) \
	for (uint64_t since = util_clock_ns(CLOCK_MONOTONIC); !(condition);) \
	be_patient(since, #condition)
void be_patient(uint64_t since_ns, const char *what);

/* The device's objects of the kinds that the tests make. */
uint64_t count_objects(void);

#endif /* TEST_DEVX_SUPPORT_H */
