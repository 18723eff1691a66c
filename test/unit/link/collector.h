/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs lib/link's three readers on a clock of the test's own, and keeps what they deliver. */

#ifndef TEST_LINK_COLLECTOR_H
#define TEST_LINK_COLLECTOR_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "link.h"

#define ABSENT INT64_MIN

void collector_create(void);
void collector_destroy(void);
void collector_start(const struct host_device *device, bool was_reset);
/* Polls whenever a reader asks to be, until that many seconds have passed. */
void collector_run(struct devx *devx, unsigned int seconds);

/* The last value, or ABSENT. */
int64_t reading(const char *name);
/* Whether its last batch said that the device had restarted. */
bool restarted(const char *name);
/* Both give "" if there is none. */
const char *fact(const char *name);
const char *unseen(const char *subject);
/* How often a reader has made the kernel ask firmware. */
extern unsigned int kernel_waits;

#endif /* TEST_LINK_COLLECTOR_H */
