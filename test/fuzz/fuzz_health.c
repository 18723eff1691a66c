/* SPDX-License-Identifier: BSD-3-Clause */

#include "printable.h"

static void
check_health(const struct fault_health *health)
{
	char line[LINE_SIZE];

	fault_health_fields(health, CHECKED_FIELDS);
	fault_health_describe(health, line, sizeof(line));
	require_printable(line);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fault_health health;

	fill(&health, sizeof(health), data, size);
	check_health(&health);
	health.verdict = fault_health_judge(&health);
	if (health.verdict == FAULT_HEALTH_OK && fault_health_syndrome(&health) != 0)
		abort();
	check_health(&health);
	return 0;
}
