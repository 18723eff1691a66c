/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>
#include <syslog.h>

#include "record.h"

#define END_OF(member) (offsetof(struct record, member) + sizeof(((struct record *)NULL)->member))
#define NAME_IN(names, value) \
	((value) < UTIL_DIM(names) && (names)[value] != NULL ? (names)[value] : "unknown")

static size_t
text_size(const char text[RECORD_TEXT_SIZE])
{
	return strnlen(text, RECORD_TEXT_SIZE - 1) + 1;
}

static size_t
bytes_used(const struct record *record)
{
	switch (record->kind) {
	case RECORD_FW:
		return record_fw_size(record);
	case RECORD_GAP:
		return END_OF(gap);
	case RECORD_QP_ERROR:
		return offsetof(struct record, error) + fault_error_size(&record->error);
	case RECORD_FLUSHES:
		return END_OF(folded);
	case RECORD_RECOVERY:
		return END_OF(recovery);
	case RECORD_EVENT:
		return END_OF(eqe);
	case RECORD_HEALTH:
		return END_OF(health);
	case RECORD_TRACER:
		return offsetof(struct record, tracer.reason) + text_size(record->tracer.reason);
	case RECORD_DIAGNOSIS:
		return END_OF(diagnosis);
	case RECORD_COUNTER:
	case RECORD_READING:
		return END_OF(counter);
	case RECORD_NOTICE:
		return offsetof(struct record, notice.text) + text_size(record->notice.text);
	default:
		return END_OF(flushes);
	}
}

size_t
record_size(const struct record *record)
{
	return roundup(bytes_used(record), sizeof(uint64_t));
}

const char *
record_kind_name(unsigned int kind)
{
	static const char *const names[] = {
		[RECORD_FW] = "fw",
		[RECORD_GAP] = "gap",
		[RECORD_QP_ERROR] = "qp_error",
		[RECORD_FLUSHES] = "flushes",
		[RECORD_RECOVERY] = "recovery",
		[RECORD_EVENT] = "event",
		[RECORD_HEALTH] = "health",
		[RECORD_TRACER] = "tracer",
		[RECORD_COUNTER] = "counter",
		[RECORD_NOTICE] = "notice",
		[RECORD_DIAGNOSIS] = "diagnosis",
		[RECORD_READING] = "reading",
	};

	return NAME_IN(names, kind);
}

const char *
record_gap_name(unsigned int cause)
{
	static const char *const names[] = {
		[RECORD_GAP_TRACE_OVERRUN] = "trace_overrun",
		[RECORD_GAP_TRACE_RATE] = "trace_rate",
		[RECORD_GAP_TRACE_RESTART] = "trace_restart",
		[RECORD_GAP_KERNEL_TRACE] = "kernel_trace",
		[RECORD_GAP_ERROR_FIFO] = "error_fifo",
		[RECORD_GAP_EVENT_CHANNEL] = "event_channel",
		[RECORD_GAP_RECORD_FIFO] = "record_fifo",
		[RECORD_GAP_TRACE_BUFFER] = "trace_buffer",
		[RECORD_GAP_INCIDENT] = "incident",
	};

	return NAME_IN(names, cause);
}

const char *
record_tracer_name(unsigned int state)
{
	static const char *const names[] = {
		[RECORD_TRACER_OFF] = "off",	     [RECORD_TRACER_STARTING] = "starting",
		[RECORD_TRACER_KERNEL] = "kernel",   [RECORD_TRACER_OWNER] = "owner",
		[RECORD_TRACER_WAITING] = "waiting", [RECORD_TRACER_RELOADING] = "reloading",
		[RECORD_TRACER_REFUSED] = "refused", [RECORD_TRACER_NO_DEVICE] = "no_device",
	};

	return NAME_IN(names, state);
}

static int
health_level(const struct fault_health *health)
{
	switch (health->verdict) {
	case FAULT_HEALTH_OK:
		return LOG_INFO;
	case FAULT_HEALTH_UNKNOWN:
		return LOG_NOTICE;
	default:
		return LOG_ERR;
	}
}

static int
tracer_level(const struct record_tracer *tracer)
{
	switch (tracer->to) {
	case RECORD_TRACER_REFUSED:
	case RECORD_TRACER_NO_DEVICE:
		return LOG_WARNING;
	case RECORD_TRACER_WAITING:
		return LOG_NOTICE;
	default:
		return LOG_INFO;
	}
}

int
record_level(const struct record *record)
{
	switch (record->kind) {
	case RECORD_GAP:
		/* The user asked for what the rate limit drops. */
		return record->gap.cause == RECORD_GAP_TRACE_RATE ? LOG_INFO : LOG_WARNING;
	case RECORD_QP_ERROR:
		/* A flush is never the fault, and a clean teardown makes them too. */
		return record->error.cause == FAULT_CAUSE_FLUSHED ? LOG_NOTICE : LOG_ERR;
	case RECORD_RECOVERY:
		return record->recovery.failed ? LOG_ERR : LOG_NOTICE;
	case RECORD_EVENT:
		return fault_event_level(record->eqe);
	case RECORD_HEALTH:
		return health_level(&record->health);
	case RECORD_TRACER:
		return tracer_level(&record->tracer);
	case RECORD_COUNTER:
	case RECORD_READING:
		return LOG_DEBUG;
	case RECORD_DIAGNOSIS:
		return record->diagnosis.active ? MIN(record->diagnosis.level, LOG_DEBUG)
						: LOG_NOTICE;
	case RECORD_NOTICE:
		return MIN(record->notice.level, LOG_DEBUG);
	default:
		return LOG_INFO;
	}
}

bool
record_is_fault(const struct record *record)
{
	return record->kind != RECORD_NOTICE && record_level(record) <= LOG_ERR;
}
