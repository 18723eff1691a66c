/* SPDX-License-Identifier: BSD-3-Clause */

/* What the fuzz targets of lib/fault check: whatever the bytes, the output is printable text. */

#ifndef FUZZ_PRINTABLE_H
#define FUZZ_PRINTABLE_H

#include <stdlib.h>
#include <string.h>

#include "fault.h"

#define LINE_SIZE 1024

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void
require_printable(const char *text)
{
	for (; *text != '\0'; text++)
		if (*text < ' ' || *text > '~')
			abort();
}

static inline void
check_number(struct util_fields *fields UTIL_UNUSED, const char *name, uint64_t value UTIL_UNUSED)
{
	require_printable(name);
}

static inline void
check_text(struct util_fields *fields UTIL_UNUSED, const char *name, const char *value)
{
	require_printable(name);
	require_printable(value);
}

#define CHECKED_FIELDS (&(struct util_fields){check_number, check_text})

static inline void
check_error(const struct fault_error *error)
{
	char line[LINE_SIZE];

	fault_error_fields(error, CHECKED_FIELDS);
	fault_error_describe(error, line, sizeof(line));
	require_printable(line);
}

/* A short input is padded with zeros. */
static inline void
fill(void *object, size_t object_size, const uint8_t *data, size_t size)
{
	memset(object, 0, object_size);
	memcpy(object, data, MIN(size, object_size));
}

#endif /* FUZZ_PRINTABLE_H */
