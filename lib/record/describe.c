/* SPDX-License-Identifier: BSD-3-Clause */

/* A record as one line, for logs and terminals. */

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "record.h"

struct line {
	char *text;
	size_t size;
};

static void add(struct line *line, const char *format, ...) UTIL_PRINTF(2);

static void
add(struct line *line, const char *format, ...)
{
	size_t used = strlen(line->text);
	va_list args;

	va_start(args, format);
	vsnprintf(line->text + used, line->size - used, format, args);
	va_end(args);
}

static void
add_bytes(struct line *line, const char *bytes, size_t length)
{
	size_t used = strlen(line->text);

	util_escape(line->text + used, line->size - used, bytes, length);
}

/* An untrusted record's text need not be terminated. */
#define ADD_TEXT(line, array) add_bytes(line, array, strnlen(array, sizeof(array) - 1))

static const char *
plural(uint64_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

static void
describe_gap(struct line *line, const struct record_gap *gap)
{
	static const char *const reasons[] = {
		[RECORD_GAP_TRACE_OVERRUN] = "the device overran the trace buffer",
		[RECORD_GAP_TRACE_RATE] = "firmware messages came faster than trace_rate allows",
		[RECORD_GAP_TRACE_RESTART] = "the tracer restarted before its buffer had been read",
		[RECORD_GAP_KERNEL_TRACE] = "the kernel's trace ring overflowed",
		[RECORD_GAP_ERROR_FIFO] = "the QP error FIFO was full",
		[RECORD_GAP_EVENT_CHANNEL] = "the device's event channel overflowed",
		[RECORD_GAP_RECORD_FIFO] = "the record FIFO was full",
		[RECORD_GAP_TRACE_BUFFER] = "rte_trace's buffer had no room for them",
		[RECORD_GAP_INCIDENT] = "the incident had no room for more records of one kind",
	};

	add(line, "%s: ", gap->cause < UTIL_DIM(reasons) ? reasons[gap->cause] : "unknown cause");
	if (gap->dropped != 0)
		add(line, "%" PRIu64 " dropped", gap->dropped);
	else
		add(line, "an unknown number dropped");
}

static void
describe_error(struct line *line, const struct record *record)
{
	fault_error_describe(&record->error, line->text, line->size);
	if (record->flushes != 0)
		add(line, "; then %s%" PRIu32 " flush%s",
		    record->flushes == UINT32_MAX ? "at least " : "", record->flushes,
		    plural(record->flushes, "es"));
}

static void
describe_flushes(struct line *line, const struct record_flushes *folded)
{
	add(line, "%s 0x%" PRIx32 ": %" PRIu64 " flush%s since record %" PRIu64,
	    fault_queue_name(folded->queue_type), folded->qpn, folded->count,
	    plural(folded->count, "es"), folded->first_seq);
}

static void
describe_recovery(struct line *line, const struct record_recovery *recovery)
{
	add(line,
	    "port %u queue %u (%s 0x%" PRIx32 ") %s %" PRIu64 " us, %" PRIu32 " packet%s lost",
	    recovery->port_id, recovery->queue_id, fault_queue_name(recovery->queue_type),
	    recovery->qpn, recovery->failed ? "failed to recover after" : "recovered in",
	    recovery->duration_ns / NS_PER_US, recovery->packets_lost,
	    plural(recovery->packets_lost, "s"));
	if (recovery->attempt > 1)
		add(line, "; attempt %" PRIu32 ", after a wait of %" PRIu32 " us",
		    recovery->attempt, recovery->backoff_us);
}

static void
describe_tracer(struct line *line, const struct record_tracer *tracer)
{
	add(line, "tracer %s -> %s%s", record_tracer_name(tracer->from),
	    record_tracer_name(tracer->to), tracer->reason[0] != '\0' ? ": " : "");
	ADD_TEXT(line, tracer->reason);
}

static void
describe_counter(struct line *line, const struct record_counter *counter)
{
	ADD_TEXT(line, counter->name);
	add(line, " +%" PRIu64 ", now %" PRIu64, counter->delta, counter->value);
}

static void
describe_reading(struct line *line, const struct record_counter *reading)
{
	ADD_TEXT(line, reading->name);
	add(line, (reading->flags & RECORD_READING_UNREADABLE) != 0 ? " cannot be read, and was "
								    : " is ");
	if ((reading->flags & RECORD_READING_GAUGE) != 0)
		add(line, "%" PRId64, (int64_t)reading->value);
	else
		add(line, "%" PRIu64, reading->value);
	add(line, "%s", reading->unit[0] != '\0' ? " " : "");
	ADD_TEXT(line, reading->unit);
}

void
record_describe(const struct record *record, char *text, size_t size)
{
	struct line line = {text, size};

	if (size == 0)
		return;
	text[0] = '\0';
	switch (record->kind) {
	case RECORD_FW:
		add_bytes(&line, record->fw.msg, record_fw_length(&record->fw));
		break;
	case RECORD_GAP:
		describe_gap(&line, &record->gap);
		break;
	case RECORD_QP_ERROR:
		describe_error(&line, record);
		break;
	case RECORD_FLUSHES:
		describe_flushes(&line, &record->folded);
		break;
	case RECORD_RECOVERY:
		describe_recovery(&line, &record->recovery);
		break;
	case RECORD_EVENT:
		fault_event_describe(record->eqe, text, size);
		break;
	case RECORD_HEALTH:
		fault_health_describe(&record->health, text, size);
		break;
	case RECORD_TRACER:
		describe_tracer(&line, &record->tracer);
		break;
	case RECORD_COUNTER:
		describe_counter(&line, &record->counter);
		break;
	case RECORD_READING:
		describe_reading(&line, &record->counter);
		break;
	case RECORD_DIAGNOSIS:
		diagnosis_describe(&record->diagnosis, text, size);
		break;
	case RECORD_NOTICE:
		ADD_TEXT(&line, record->notice.text);
		break;
	default:
		add(&line, "a record of kind %u, which this version does not know", record->kind);
		break;
	}
}
