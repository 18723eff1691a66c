/* SPDX-License-Identifier: BSD-3-Clause */

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <babeltrace/ctf-writer/clock.h>
#include <babeltrace/ctf-writer/event-fields.h>
#include <babeltrace/ctf-writer/event-types.h>
#include <babeltrace/ctf-writer/event.h>
#include <babeltrace/ctf-writer/stream.h>
#include <babeltrace/ctf-writer/writer.h>

#include "ctf.h"
#include "trace_events.h"

#define EVENTS_PER_PACKET 1024

struct trace {
	struct bt_ctf_writer *writer;
	struct bt_ctf_clock *clock;
	struct bt_ctf_stream_class *stream_class;
	struct bt_ctf_stream *stream;
	struct bt_ctf_event_class *classes[RECORD_KIND_END];
	char name[TRACE_NAME_SIZE];
	int64_t wall_offset_ns; /* the first record's wall time, less its monotonic time */
	int64_t time_ns;
	int count;
};

/* "event" is a keyword of CTF's metadata, whose readers drop a leading underscore. */
static const char *
field_name(const struct trace_field *field)
{
	return strcmp(field->name, "event") == 0 ? "_event" : field->name;
}

static int
declare_field(struct bt_ctf_event_class *class, const struct trace_field *field)
{
	struct bt_ctf_field_type *type =
		field->type == TRACE_TEXT ? bt_ctf_field_type_string_create()
					  : bt_ctf_field_type_integer_create(8 * field->size);
	int ret = field->type == TRACE_TEXT ? 0 : bt_ctf_field_type_integer_set_signed(type, 1);

	ret |= bt_ctf_event_class_add_field(class, type, field_name(field));
	bt_ctf_field_type_put(type);
	return ret;
}

/* The library's functions all fail if they are given NULL, so one check at the end will do. */
static int
begin(struct trace *trace, const char *directory)
{
	int ret;

	trace->writer = bt_ctf_writer_create(directory);
	trace->clock = bt_ctf_clock_create("wall");
	trace->stream_class = bt_ctf_stream_class_create("nicdiag");
	ret = bt_ctf_clock_set_is_absolute(trace->clock, 1);
	ret |= bt_ctf_writer_add_clock(trace->writer, trace->clock);
	ret |= bt_ctf_stream_class_set_clock(trace->stream_class, trace->clock);
	for (unsigned int kind = 0; kind < RECORD_KIND_END; kind++) {
		const struct trace_event *event = trace_event_of(kind);

		if (event == NULL)
			continue;
		trace->classes[kind] = bt_ctf_event_class_create(event->name);
		for (unsigned int i = 0; i < event->field_count; i++)
			ret |= declare_field(trace->classes[kind], &event->fields[i]);
		ret |= bt_ctf_stream_class_add_event_class(trace->stream_class,
							   trace->classes[kind]);
	}
	trace->stream = bt_ctf_writer_create_stream(trace->writer, trace->stream_class);
	return trace->stream != NULL ? ret : -1;
}

static int
set_field(struct bt_ctf_event *event, const struct trace_field *field, const char *bytes)
{
	struct bt_ctf_field *payload = bt_ctf_event_get_payload(event, field_name(field));
	char text[RECORD_ESCAPED_SIZE];
	int32_t narrow;
	int64_t wide;
	int ret;

	if (field->type == TRACE_TEXT) {
		util_escape(text, sizeof(text), bytes, strnlen(bytes, field->size));
		ret = bt_ctf_field_string_set_value(payload, text);
	} else if (field->type == TRACE_INT32) {
		memcpy(&narrow, bytes, sizeof(narrow));
		ret = bt_ctf_field_signed_integer_set_value(payload, narrow);
	} else {
		memcpy(&wide, bytes, sizeof(wide));
		ret = bt_ctf_field_signed_integer_set_value(payload, wide);
	}
	bt_ctf_field_put(payload);
	return ret;
}

/*
 * A stream's time may never go back. So it follows the monotonic clock, and a record that was held
 * back takes the time of the one before it. The field time_ns has the record's own.
 */
static int
set_time(struct trace *trace, const struct record *record)
{
	const uint64_t latest = UINT64_C(1) << 62;
	int64_t monotonic_ns = (int64_t)MIN(record->monotonic_ns, latest - 1);

	if (trace->count == 0)
		trace->wall_offset_ns = (int64_t)MIN(record->time_ns, latest) - monotonic_ns;
	trace->time_ns = MAX(trace->time_ns, monotonic_ns + trace->wall_offset_ns);
	return bt_ctf_clock_set_time(trace->clock, trace->time_ns);
}

static int
append(struct trace *trace, const struct record *record)
{
	const struct trace_event *layout = trace_event_of(record->kind);
	struct bt_ctf_event *event = bt_ctf_event_create(trace->classes[record->kind]);
	char bytes[TRACE_MAX_EVENT_SIZE];
	int ret = set_time(trace, record);

	layout->fill(trace->name, record, bytes);
	for (unsigned int i = 0; i < layout->field_count; i++)
		ret |= set_field(event, &layout->fields[i], bytes + layout->fields[i].offset);
	ret |= bt_ctf_stream_append_event(trace->stream, event);
	bt_ctf_event_put(event);
	if (++trace->count % EVENTS_PER_PACKET == 0)
		ret |= bt_ctf_stream_flush(trace->stream);
	return ret;
}

/* The last reference to the writer writes the metadata. */
static int
end(struct trace *trace)
{
	int ret = bt_ctf_stream_flush(trace->stream);

	for (unsigned int kind = 0; kind < RECORD_KIND_END; kind++)
		bt_ctf_event_class_put(trace->classes[kind]);
	bt_ctf_stream_put(trace->stream);
	bt_ctf_stream_class_put(trace->stream_class);
	bt_ctf_clock_put(trace->clock);
	bt_ctf_writer_put(trace->writer);
	return ret;
}

static int
is_not_dots(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Readers take every file in it for a stream, and the library would overwrite an earlier trace. */
static int
claim(const char *directory, struct util_error *error)
{
	struct dirent **entries;
	int count;

	if (mkdir(directory, 0700) == 0)
		return 0;
	count = errno == EEXIST ? scandir(directory, &entries, is_not_dots, NULL) : -1;
	if (count < 0)
		return util_fail(error, errno, "cannot make the directory %s: %s", directory,
				 strerror(errno));
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	if (count > 0)
		return util_fail(error, ENOTEMPTY, "%s is not empty; name a new directory",
				 directory);
	return 0;
}

int
ctf_write(const char *directory, const struct journal *journal,
	  bool (*wanted)(void *arg, const struct record *record), void *arg,
	  struct util_error *error)
{
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct trace trace = {0};
	struct journal_info info;
	struct record record;
	int ret = claim(directory, error);

	if (ret < 0)
		return ret;
	journal_get_info(journal, &info);
	snprintf(trace.name, sizeof(trace.name), "%s", info.name);
	ret = begin(&trace, directory);
	while (ret == 0 && journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss))
		if (trace_event_wanted(&record) && wanted(arg, &record))
			ret = append(&trace, &record);
	if ((ret | end(&trace)) != 0)
		return util_fail(error, EIO, "babeltrace could not write the trace in %s",
				 directory);
	return trace.count;
}
