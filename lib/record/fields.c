/* SPDX-License-Identifier: BSD-3-Clause */

/* A record as named values, for telemetry and JSON. */

#include <string.h>

#include "record.h"

static void
add_flag(struct util_fields *fields, const char *name, unsigned int bit)
{
	fields->number(fields, name, bit != 0);
}

static void
add_bytes(struct util_fields *fields, const char *name, const char *bytes, size_t length)
{
	char printable[RECORD_ESCAPED_SIZE];

	util_escape(printable, sizeof(printable), bytes, length);
	fields->text(fields, name, printable);
}

/* An untrusted record's text need not be terminated. */
#define ADD_TEXT(fields, name, array) \
	add_bytes(fields, name, array, strnlen(array, sizeof(array) - 1))

static void
fw_fields(const struct record_fw *fw, struct util_fields *fields)
{
	fields->number(fields, "event_id", fw->event_id);
	add_flag(fields, "lost", fw->flags & RECORD_FW_LOST);
	add_flag(fields, "incomplete", fw->flags & RECORD_FW_INCOMPLETE);
	add_flag(fields, "unknown_string", fw->flags & RECORD_FW_UNKNOWN_STRING);
	add_flag(fields, "truncated", fw->flags & RECORD_FW_TRUNCATED);
	add_flag(fields, "saved_dump", fw->flags & RECORD_FW_SAVED_DUMP);
	add_bytes(fields, "msg", fw->msg, record_fw_length(fw));
}

static void
gap_fields(const struct record_gap *gap, struct util_fields *fields)
{
	fields->text(fields, "cause", record_gap_name(gap->cause));
	if (gap->dropped != 0)
		fields->number(fields, "dropped", gap->dropped);
}

static void
flushes_fields(const struct record_flushes *folded, struct util_fields *fields)
{
	fields->number(fields, "first_seq", folded->first_seq);
	fields->number(fields, "flushes", folded->count);
	fields->number(fields, "qpn", folded->qpn);
	fields->text(fields, "queue_type", fault_queue_name(folded->queue_type));
}

static void
recovery_fields(const struct record_recovery *recovery, struct util_fields *fields)
{
	fields->number(fields, "duration_ns", recovery->duration_ns);
	fields->number(fields, "qpn", recovery->qpn);
	fields->text(fields, "queue_type", fault_queue_name(recovery->queue_type));
	fields->number(fields, "port_id", recovery->port_id);
	fields->number(fields, "queue_id", recovery->queue_id);
	fields->number(fields, "packets_lost", recovery->packets_lost);
	fields->number(fields, "attempt", recovery->attempt);
	fields->number(fields, "backoff_us", recovery->backoff_us);
	add_flag(fields, "failed", recovery->failed);
}

static void
reading_fields(const struct record *record, struct util_fields *fields)
{
	const struct record_counter *counter = &record->counter;

	ADD_TEXT(fields, "name", counter->name);
	if ((counter->flags & RECORD_READING_GAUGE) != 0 && (int64_t)counter->value < 0)
		fields->integer(fields, "value", (int64_t)counter->value);
	else
		fields->number(fields, "value", counter->value);
	if (counter->unit[0] != '\0')
		ADD_TEXT(fields, "unit", counter->unit);
	if (record->kind == RECORD_READING) {
		add_flag(fields, "gauge", counter->flags & RECORD_READING_GAUGE);
		add_flag(fields, "unreadable", counter->flags & RECORD_READING_UNREADABLE);
		return;
	}
	fields->number(fields, "delta", counter->delta);
	if (counter->window_ms != 0)
		fields->number(fields, "window_ms", counter->window_ms);
}

static void
common_fields(const struct record *record, struct util_fields *fields)
{
	fields->number(fields, "seq", record->seq);
	fields->text(fields, "kind", record_kind_name(record->kind));
	fields->number(fields, "time_ns", record->time_ns);
	fields->number(fields, "monotonic_ns", record->monotonic_ns);
	add_flag(fields, "approximate", record->flags & RECORD_APPROXIMATE);
	if (record->flags & RECORD_HAS_TICKS)
		fields->number(fields, record->kind == RECORD_FW ? "timestamp" : "ticks",
			       record->ticks);
	add_flag(fields, "model", record->flags & RECORD_MODEL);
}

void
record_fields(const struct record *record, struct util_fields *fields)
{
	common_fields(record, fields);
	switch (record->kind) {
	case RECORD_FW:
		fw_fields(&record->fw, fields);
		break;
	case RECORD_GAP:
		gap_fields(&record->gap, fields);
		break;
	case RECORD_QP_ERROR:
		fault_error_fields(&record->error, fields);
		fields->number(fields, "flushes", record->flushes);
		break;
	case RECORD_FLUSHES:
		flushes_fields(&record->folded, fields);
		break;
	case RECORD_RECOVERY:
		recovery_fields(&record->recovery, fields);
		break;
	case RECORD_EVENT:
		fault_event_fields(record->eqe, fields);
		break;
	case RECORD_HEALTH:
		fault_health_fields(&record->health, fields);
		break;
	case RECORD_TRACER:
		fields->text(fields, "from", record_tracer_name(record->tracer.from));
		fields->text(fields, "to", record_tracer_name(record->tracer.to));
		ADD_TEXT(fields, "reason", record->tracer.reason);
		break;
	case RECORD_COUNTER:
	case RECORD_READING:
		reading_fields(record, fields);
		break;
	case RECORD_DIAGNOSIS:
		diagnosis_record_fields(&record->diagnosis, fields);
		break;
	case RECORD_NOTICE:
		fields->number(fields, "level", (uint64_t)record_level(record));
		ADD_TEXT(fields, "text", record->notice.text);
		break;
	default:
		break;
	}
}
