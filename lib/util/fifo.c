/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fifo.h"

int
fifo_init(struct fifo *fifo, uint32_t capacity, size_t item_size)
{
	size_t stride = roundup(sizeof(struct fifo_slot) + item_size, UTIL_CACHE_LINE);

	*fifo = (struct fifo){.stride = (uint32_t)stride, .capacity = capacity};
	fifo->slots = aligned_alloc(UTIL_CACHE_LINE, stride * capacity);
	if (fifo->slots == NULL)
		return -ENOMEM;
	memset(fifo->slots, 0, stride * capacity);
	return 0;
}

void
fifo_free(struct fifo *fifo)
{
	free(fifo->slots);
	fifo->slots = NULL;
}
