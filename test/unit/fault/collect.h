/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef COLLECT_H
#define COLLECT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "fault.h"

/* Fields as " name=value " text, with numbers in hex. A name that comes twice fails the test. */
struct collected {
	struct util_fields fields;
	char text[4096];
};

struct collected collect(void);

#define assert_holds(text, part) assert_non_null(strstr(text, part))
#define assert_lacks(text, part) assert_null(strstr(text, part))

#endif /* COLLECT_H */
