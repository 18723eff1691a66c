/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The tracepoints. EAL gives each thread one buffer, and empties it when it is full. We write to
 * buffers of our own instead, one for each class of record, so that a flood erases only its own
 * class and never the application's events. A full buffer keeps its first half, and has a gap
 * event that counts what is missing.
 */

#include <rte_string_fns.h>

#include "nicdiag.h"

enum class {
	OTHERS,
	MESSAGES,
	ERRORS,
	VERDICTS,
	CLASSES,
};

static const char *const class_names[CLASSES] = {"nicdiag-others", "nicdiag-messages",
						 "nicdiag-errors", "nicdiag-verdicts"};

static const enum class classes[RECORD_KIND_END] = {
	[RECORD_FW] = MESSAGES,	    [RECORD_QP_ERROR] = ERRORS, [RECORD_FLUSHES] = ERRORS,
	[RECORD_RECOVERY] = ERRORS, [RECORD_HEALTH] = VERDICTS, [RECORD_DIAGNOSIS] = VERDICTS,
};

struct stream {
	nicdiag_trace_buffer *buffer;
	uint32_t half; /* where the second half begins, or 0 until an event has reached it */
	uint32_t last_gap; /* in discard mode, where the gap that ends a full buffer is; else 0 */
	uint64_t in_second_half;
	uint64_t missing;
};

/* A poll step takes the first that is free, so it never waits, and one is usually all there is. */
static struct writer {
	atomic_flag in_use;
	struct stream streams[CLASSES];
} writers[MONITOR_MAX_DEVICES];

static rte_trace_point_t handles[RECORD_KIND_END];
static const struct trace_event *registering;

static void
describe_fields(void)
{
	static const char *const types[] = {[TRACE_INT32] = "int32_t",
					    [TRACE_INT64] = "int64_t",
					    [TRACE_TEXT] = "string_bounded_t"};

	nicdiag_trace_begin_fields();
	for (unsigned int i = 0; i < registering->field_count; i++) {
		const struct trace_field *field = &registering->fields[i];
		char array[RECORD_NAME_SIZE];

		/* "event" is a keyword of the metadata, whose readers drop a leading underscore. */
		snprintf(array, sizeof(array), "%s%s[%u]",
			 strcmp(field->name, "event") == 0 ? "_" : "", field->name, field->size);
		nicdiag_trace_add_field(field->size,
					field->type == TRACE_TEXT ? array : field->name,
					types[field->type]);
	}
}

void
nicdiag_trace_register(void)
{
	for (unsigned int kind = 0; kind < RECORD_KIND_END; kind++) {
		registering = trace_event_of(kind);
		if (registering != NULL)
			nicdiag_trace_point_register(&handles[kind], registering->name,
						     describe_fields);
	}
}

/* Release: rte_trace_save() on another thread finds whole events before this offset. */
static void
set_end(nicdiag_trace_buffer *buffer, uint32_t offset)
{
	__atomic_store_n(&buffer->offset, offset, __ATOMIC_RELEASE);
}

static bool
has_room(const nicdiag_trace_buffer *buffer, const struct trace_event *event, uint32_t spare)
{
	return buffer->offset + NICDIAG_TRACE_EVENT_HEADER + event->size + spare <= buffer->len;
}

static void
append(nicdiag_trace_buffer *buffer, const struct trace_event *event, const char *name,
       const struct record *record)
{
	uint64_t handle = __atomic_load_n(&handles[record->kind], __ATOMIC_RELAXED);

	event->fill(name, record, nicdiag_trace_write_header(buffer->mem + buffer->offset, handle));
	set_end(buffer, buffer->offset + NICDIAG_TRACE_EVENT_HEADER + event->size);
}

/* Erases all from @offset on, and says there how many records are missing. */
static void
append_gap(struct stream *stream, uint32_t offset, const char *name, const struct record *cause)
{
	const struct trace_event *event = trace_event_of(RECORD_GAP);
	struct record gap;

	gap.seq = UINT64_MAX;
	gap.time_ns = cause->time_ns;
	gap.kind = RECORD_GAP;
	gap.flags = cause->flags & (RECORD_MODEL | RECORD_APPROXIMATE);
	gap.gap = (struct record_gap){stream->missing, RECORD_GAP_TRACE_BUFFER};
	set_end(stream->buffer, offset);
	if (has_room(stream->buffer, event, 0))
		append(stream->buffer, event, name, &gap);
}

static void
emit(struct stream *stream, const struct trace_event *event, bool discard, const char *name,
     const struct record *record)
{
	const uint32_t gap_bytes = NICDIAG_TRACE_EVENT_HEADER + trace_event_of(RECORD_GAP)->size;
	nicdiag_trace_buffer *buffer = stream->buffer;

	if (!discard && !has_room(buffer, event, gap_bytes)) {
		stream->missing += stream->in_second_half;
		stream->in_second_half = 0;
		stream->half = stream->half ?: buffer->offset;
		stream->last_gap = 0;
		append_gap(stream, stream->half, name, record);
	}
	if (stream->last_gap != 0 || !has_room(buffer, event, gap_bytes)) {
		stream->missing++;
		stream->last_gap = stream->last_gap ?: buffer->offset;
		append_gap(stream, stream->last_gap, name, record);
		return;
	}
	if (stream->half == 0 && buffer->offset >= buffer->len / 2)
		stream->half = buffer->offset;
	stream->in_second_half += stream->half != 0;
	append(buffer, event, name, record);
}

static bool
open_stream(struct stream *stream, enum class class)
{
	if (stream->buffer == NULL && (stream->buffer = nicdiag_trace_buffer_new()) != NULL)
		rte_strlcpy(stream->buffer->stream_header.thread_name, class_names[class],
			    sizeof(stream->buffer->stream_header.thread_name));
	return stream->buffer != NULL;
}

void
nicdiag_trace(const char name[NICDIAG_NAME_SIZE], const struct record *records, unsigned int count)
{
	uint64_t handle = __atomic_load_n(&handles[records->kind], __ATOMIC_ACQUIRE);
	const struct trace_event *event = trace_event_of(records->kind);
	enum class class = classes[records->kind];
	struct writer *writer = writers;

	if ((handle & NICDIAG_TRACE_ENABLED) == 0)
		return;
	while (atomic_flag_test_and_set_explicit(&writer->in_use, memory_order_acquire))
		writer = &writers[(writer - writers + 1) % RTE_DIM(writers)];
	for (const struct record *record = records; record < records + count; record++) {
		if (trace_event_wanted(record) && open_stream(&writer->streams[class], class))
			emit(&writer->streams[class], event, (handle & NICDIAG_TRACE_DISCARDS) != 0,
			     name, record);
	}
	atomic_flag_clear_explicit(&writer->in_use, memory_order_release);
}
