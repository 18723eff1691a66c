/* SPDX-License-Identifier: BSD-3-Clause */

#include "printable.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fault_error error, early;
	int result = fault_from_dump(&error, (const char *)data, size);

	check_error(&error);
	/* An answer that is given as final never changes as the file grows. */
	if (fault_from_dump(&early, (const char *)data, size - size / 8) == 0 &&
	    (result != 0 || memcmp(&early, &error, sizeof(error)) != 0))
		abort();
	return 0;
}
