/* SPDX-License-Identifier: BSD-3-Clause */

/* The input is a CQE, a word of Gaudi's FIFO, and an error as a damaged journal could hold it. */

#include "printable.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t cqe[FAULT_RAW_SIZE];
	struct fault_error error;
	uint32_t word;

	fill(cqe, sizeof(cqe), data, size);
	if (fault_from_cqe(&error, cqe) && error.cause >= FAULT_CAUSE_COUNT)
		abort();
	check_error(&error);
	fill(&word, sizeof(word), data, size);
	fault_from_gaudi(&error, word);
	check_error(&error);
	fault_from_wc(&error, FAULT_VENDOR_MLX5, word, cqe[4], 1);
	check_error(&error);
	fill(&error, sizeof(error), data, size);
	check_error(&error);
	return 0;
}
