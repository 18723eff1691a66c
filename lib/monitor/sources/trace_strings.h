/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads the firmware's strings, and tells when they have changed. Command thread. */

#ifndef MONITOR_TRACE_STRINGS_H
#define MONITOR_TRACE_STRINGS_H

#include "fwtrace.h"
#include "source.h"

/* Enough of one set of strings to recognise it. */
struct strings_print {
	struct devx_tracer_caps caps; /* without the owner */
	char fw_version[HOST_NAME_SIZE];
	uint64_t *hashes; /* of each piece, section after section */
	size_t pieces;
	size_t next_sample;
};

struct strings {
	struct fwtrace_setup setup;
	char *data;
	struct strings_print print;
};

int strings_read(struct monitor *monitor, struct strings *strings, struct util_error *error);
void strings_free(struct strings *strings);

/* Whether @setup has every string of @print, unchanged and in its place. */
bool strings_include(const struct fwtrace_setup *setup, const struct strings_print *print);

/*
 * Returns 1 if the device's strings differ from @print, 0 if they seem not to, or an error. It
 * compares @caps, the firmware's version and a sample, or with @whole every piece.
 */
int strings_changed(struct monitor *monitor, struct strings_print *print,
		    const struct devx_tracer_caps *caps, bool whole, struct util_error *error);

#endif /* MONITOR_TRACE_STRINGS_H */
