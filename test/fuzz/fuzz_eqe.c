/* SPDX-License-Identifier: BSD-3-Clause */

#include "printable.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t eqe[FAULT_RAW_SIZE];
	struct fault_error error;
	char line[LINE_SIZE];

	fill(eqe, sizeof(eqe), data, size);
	if (fault_from_eqe(&error, eqe))
		check_error(&error);
	fault_event_fields(eqe, CHECKED_FIELDS);
	fault_event_describe(eqe, line, sizeof(line));
	require_printable(line);
	return 0;
}
