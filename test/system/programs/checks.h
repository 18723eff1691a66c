/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks that need a DPDK application of their own. test_api.py runs each by its name. */

#ifndef CHECKS_H
#define CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* What follows the check's name on the command line, or NULL. */
extern const char *check_argument;

uint64_t xstat(uint16_t port, const char *name);

void plug_and_unplug(void **state);

#endif /* CHECKS_H */
