/* SPDX-License-Identifier: BSD-3-Clause */

/* The file's layout, which doc/capture-format.md describes. Numbers are little-endian. */

#ifndef CAPTURE_LAYOUT_H
#define CAPTURE_LAYOUT_H

#include <assert.h>

#include "capture.h"

#define LAYOUT_MAGIC "nicdiag capture\n"
#define LAYOUT_MAGIC_SIZE 16
#define LAYOUT_VERSION 1

struct layout_header {
	char magic[LAYOUT_MAGIC_SIZE];
	uint32_t version;
	uint32_t reserved;
};

enum layout_type {
	LAYOUT_SETUP = 1,
	LAYOUT_BLOCKS,
	LAYOUT_GAP,
	LAYOUT_END,
};

struct layout_record {
	uint32_t type;
	uint32_t length; /* of what follows */
};

#define LAYOUT_MODEL 1

/* The strings of each section follow. */
struct layout_setup {
	char name[CAPTURE_NAME_SIZE];
	char fw_version[CAPTURE_NAME_SIZE];
	uint32_t frequency_khz;
	uint32_t flags;
	uint8_t trc_ver;
	uint8_t first_string_event;
	uint8_t string_event_count;
	uint8_t section_count;
	struct {
		uint32_t base;
		uint32_t size;
	} sections[FWTRACE_MAX_SECTIONS];
};

static_assert(sizeof(struct layout_setup) == 204, "the setup has no padding");

enum layout_end {
	LAYOUT_CLOSED,
	LAYOUT_FULL,
};

#endif /* CAPTURE_LAYOUT_H */
