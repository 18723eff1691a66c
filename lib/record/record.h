/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The one layout in which every finding travels from its source to the outputs.
 * Journals store it, so only ever append to these structures and enumerations.
 */

#ifndef RECORD_H
#define RECORD_H

#include "diagnosis.h"
#include "fault.h"

#define RECORD_TEXT_SIZE 512
#define RECORD_NAME_SIZE 64
#define RECORD_LINE_SIZE 1024
#define RECORD_ESCAPED_SIZE (4 * RECORD_TEXT_SIZE) /* any record's text, made printable */

enum record_kind {
	RECORD_FW = 1,
	RECORD_GAP,
	RECORD_QP_ERROR,
	RECORD_FLUSHES,
	RECORD_RECOVERY,
	RECORD_EVENT,
	RECORD_HEALTH,
	RECORD_TRACER,
	RECORD_COUNTER,
	RECORD_NOTICE,
	RECORD_DIAGNOSIS,
	RECORD_READING,
	RECORD_KIND_END,
};

enum {
	RECORD_MODEL = 1 << 0, /* the device is the model */
	RECORD_HAS_TICKS = 1 << 1,
	RECORD_APPROXIMATE = 1 << 2, /* the time is that of arrival, or from unreliable ticks */
};

enum {
	RECORD_FW_LOST = 1 << 0,
	RECORD_FW_INCOMPLETE = 1 << 1,
	RECORD_FW_UNKNOWN_STRING = 1 << 2,
	RECORD_FW_TRUNCATED = 1 << 3,
	RECORD_FW_SAVED_DUMP = 1 << 4, /* from the dump that the kernel had cached */
};

struct record_fw {
	uint16_t length;
	uint8_t event_id;
	uint8_t flags;
	char msg[RECORD_TEXT_SIZE];
};

enum record_gap_cause {
	RECORD_GAP_TRACE_OVERRUN, /* the device lapped our trace buffer */
	RECORD_GAP_TRACE_RATE, /* trace_rate= */
	RECORD_GAP_TRACE_RESTART, /* blocks that may belong to other strings were not decoded */
	RECORD_GAP_KERNEL_TRACE, /* the kernel's ring overflowed */
	RECORD_GAP_ERROR_FIFO,
	RECORD_GAP_EVENT_CHANNEL,
	RECORD_GAP_RECORD_FIFO,
	RECORD_GAP_TRACE_BUFFER, /* rte_trace's buffer had no room for them */
	RECORD_GAP_INCIDENT, /* an incident had no room for them */
};

struct record_gap {
	uint64_t dropped; /* 0 if the number is not known */
	uint32_t cause;
	uint32_t reserved;
};

/* A run of flushes has ended, or has gone on for long. */
struct record_flushes {
	uint64_t first_seq; /* the error that they are folded under */
	uint64_t count; /* all of them so far */
	uint32_t qpn;
	uint32_t queue_type;
};

struct record_recovery {
	uint64_t duration_ns;
	uint32_t qpn;
	uint32_t queue_type;
	uint16_t port_id;
	uint16_t queue_id;
	uint32_t packets_lost;
	uint32_t attempt; /* 1, or more while the queue keeps failing */
	uint32_t backoff_us; /* the wait before this attempt */
	uint32_t failed;
	uint32_t reserved;
};

enum record_tracer_state {
	RECORD_TRACER_OFF, /* trace=off, or closed */
	RECORD_TRACER_STARTING,
	RECORD_TRACER_KERNEL, /* following the kernel's tracepoint */
	RECORD_TRACER_OWNER, /* polling our own buffer */
	RECORD_TRACER_WAITING, /* someone else holds it */
	RECORD_TRACER_RELOADING, /* reading new strings */
	RECORD_TRACER_REFUSED,
	RECORD_TRACER_NO_DEVICE,
};

struct record_tracer {
	uint8_t from;
	uint8_t to;
	char reason[RECORD_TEXT_SIZE];
};

enum {
	RECORD_READING_GAUGE = 1 << 0, /* the value is an int64_t, and may fall */
	RECORD_READING_UNREADABLE = 1 << 1, /* the value is the last that was read */
};

/* A reading with no record for this long gets one, so that a journal always holds its value. */
#define RECORD_BASELINE_NS (12 * NS_PER_SEC * 3600)

/*
 * A RECORD_COUNTER says that a counter has risen. A RECORD_READING gives a counter's first value,
 * a gauge's new value, or says that either can no longer be read. Between two records of one name,
 * it was read and did not move, unless the earlier one says that it was unreadable.
 */
struct record_counter {
	uint64_t value;
	uint64_t delta;
	char name[RECORD_NAME_SIZE];
	uint32_t window_ms; /* the time in which it rose by @delta, or 0 if that is not known */
	uint8_t flags;
	char unit[11]; /* empty for a plain count */
};

struct record_notice {
	uint8_t level; /* syslog's */
	char text[RECORD_TEXT_SIZE];
};

struct record {
	uint64_t seq; /* from 1, over all kinds in one run */
	uint64_t time_ns; /* wall clock, since the epoch */
	uint64_t monotonic_ns; /* the same moment on CLOCK_MONOTONIC: use it for order and ages */
	union {
		uint64_t ticks; /* the device's, with RECORD_HAS_TICKS */
		uint64_t report_id; /* a QP error's place in the error FIFO, from 1 */
	};
	uint16_t kind;
	uint16_t flags;
	uint32_t flushes; /* folded under a QP error so far; it saturates */
	union {
		struct record_fw fw;
		struct record_gap gap;
		struct fault_error error;
		struct record_flushes folded;
		struct record_recovery recovery;
		uint8_t eqe[FAULT_RAW_SIZE];
		struct fault_health health;
		struct record_tracer tracer;
		struct record_counter counter;
		struct record_notice notice;
		struct diagnosis diagnosis;
	};
};

/* Sets both of the record's times to now. */
static inline void
record_stamp(struct record *record)
{
	record->time_ns = util_clock_ns(CLOCK_REALTIME);
	record->monotonic_ns = util_clock_ns(CLOCK_MONOTONIC);
}

/* How many of the record's first bytes hold anything. A multiple of 8. */
size_t record_size(const struct record *record);

const char *record_kind_name(unsigned int kind);
const char *record_gap_name(unsigned int cause);
const char *record_tracer_name(unsigned int state);

/* A firmware message's length, whatever an untrusted record claims. */
static inline size_t
record_fw_length(const struct record_fw *fw)
{
	return MIN(fw->length, sizeof(fw->msg) - 1);
}

/* record_size() of a firmware message. */
static inline size_t
record_fw_size(const struct record *record)
{
	return roundup(offsetof(struct record, fw.msg) + record_fw_length(&record->fw) + 1,
		       sizeof(uint64_t));
}

/* A syslog level: how much an operator should care. */
int record_level(const struct record *record);
/* Whether it shows a fault of the device or of a queue, at level error or worse. */
bool record_is_fault(const struct record *record);

/* Both take untrusted records, and give printable text. The line has no time in it. */
void record_fields(const struct record *record, struct util_fields *fields);
void record_describe(const struct record *record, char *text, size_t size);

#endif /* RECORD_H */
