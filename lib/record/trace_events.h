/* SPDX-License-Identifier: BSD-3-Clause */

/* The events of a CTF trace. The plugin's tracepoints and the tool's traces share this table. */

#ifndef TRACE_EVENTS_H
#define TRACE_EVENTS_H

#include "record.h"

#define TRACE_NAME_SIZE 32
#define TRACE_MAX_EVENT_SIZE 1024

enum trace_type {
	TRACE_INT32,
	TRACE_INT64,
	TRACE_TEXT, /* terminated; the bytes after that have no meaning */
};

/* Fields are packed, so a number may be unaligned. It is -1 where the record has no such value. */
struct trace_field {
	const char *name;
	enum trace_type type;
	uint16_t size;
	uint16_t offset;
};

struct trace_event {
	const char *name; /* such as "pmd.net.nicdiag.fw" */
	const struct trace_field *fields;
	unsigned int field_count;
	unsigned int size; /* a multiple of 8 */
	/* Writes the fields of a record of this kind. @name is the device's. */
	void (*fill)(const char name[TRACE_NAME_SIZE], const struct record *record, void *out);
};

/* Returns NULL for a kind of record that is never traced. */
const struct trace_event *trace_event_of(unsigned int kind);
/* Whether the record belongs in a trace. A counter does only if its rise shows trouble. */
bool trace_event_wanted(const struct record *record);

#endif /* TRACE_EVENTS_H */
