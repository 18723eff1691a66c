/* SPDX-License-Identifier: BSD-3-Clause */

/* Prometheus's text format. It wants a family's samples together, and they come a device at a time.
 */

#ifndef EXPOSITION_H
#define EXPOSITION_H

#include "client/entry.h"

struct family {
	const char *name; /* without "nicdiag_", and without a counter's "_total" */
	const char *help;
	bool counter;
};

struct exposition {
	json_t *families; /* by name: {type, help, samples: {their labels as text: value}} */
	json_t *labels; /* those of the device at hand */
};

/*
 * Takes over @labels, which may be NULL, and @value, which is a number or its digits. A repeat
 * would spoil the whole scrape, so it is left out, and false is returned.
 */
bool exposition_add(struct exposition *exposition, const struct family *family, json_t *labels,
		    json_t *value);
void exposition_write(FILE *out, const struct exposition *exposition);

#endif /* EXPOSITION_H */
