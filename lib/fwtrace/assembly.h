/* SPDX-License-Identifier: BSD-3-Clause */

/* A message as the decoder gathers it, and as render.c reads it. */

#ifndef ASSEMBLY_H
#define ASSEMBLY_H

#include "catalog.h"

#define ASSEMBLY_HEAD 1

struct assembly {
	struct fwtrace_message message;
	struct assembly *next;
	struct catalog *catalog;
	uint32_t words[1 + FORMAT_MAX_WORDS]; /* by tdsn */
	uint32_t last_block; /* the one that held its latest event */
	uint16_t tmsn;
	/* Both have a bit for each tdsn. */
	uint8_t present;
	uint8_t awaited;
};

#endif /* ASSEMBLY_H */
