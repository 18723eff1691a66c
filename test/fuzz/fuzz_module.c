/* SPDX-License-Identifier: BSD-3-Clause */

/* The input is the module's replies, one after another. The module fails once it is used up. */

#include <errno.h>

#include "link_module.h"
#include "printable.h"

struct replies {
	struct module_memory memory;
	const uint8_t *data;
	size_t size;
	uint8_t id;
};

static bool
overlaps(struct module_span span, uint8_t page, unsigned int first, unsigned int last)
{
	return span.page == page && span.offset <= last && span.offset + span.size > first;
}

static bool
clears_flags(uint8_t id, struct module_span span)
{
	if (id == 0x03)
		return false;
	if (id <= 0x11)
		return overlaps(span, 0, 3, 21);
	return overlaps(span, 0, 8, 11) || overlaps(span, 0x11, 134, 153);
}

static int
reply(struct module_memory *memory, struct module_span span, uint8_t *data,
      struct util_error *error)
{
	struct replies *replies = UTIL_CONTAINER(memory, struct replies, memory);

	if (span.size == 0 || span.size > PRM_MCIA_MAX_SIZE ||
	    span.offset / 128 != (span.offset + span.size - 1) / 128 ||
	    (span.page != 0 && span.offset < 128) || clears_flags(replies->id, span))
		abort();
	if (replies->size < span.size)
		return util_fail(error, EIO, "no reply");
	memcpy(data, replies->data, span.size);
	replies->data += span.size;
	replies->size -= span.size;
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct replies replies = {{reply}, data, size, size > 0 ? data[0] : 0};
	struct util_error error;
	struct module module;

	if (module_identify(&module, &replies.memory, &error) < 0 ||
	    module_measure(&module, &replies.memory, &error) < 0) {
		require_printable(error.text);
		return 0;
	}
	require_printable(module.type);
	require_printable(module.vendor);
	require_printable(module.part);
	require_printable(module.serial);
	for (size_t lane = 0; lane < MODULE_MAX_LANES; lane++)
		if ((uint64_t)module.monitors[MODULE_RX_POWER].values[lane] > UINT16_MAX * 100)
			abort();
	return 0;
}
