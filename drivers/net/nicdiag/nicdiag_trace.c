/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The tracepoints. RTE_TRACE_POINT() keeps only 31 characters of a string, so each is built from
 * the primitives under that macro: one list of fields gives its metadata and its layout.
 */

#include "nicdiag.h"
#include "prm.h"

RTE_DECLARE_PER_LCORE(volatile int, trace_point_sz);

#define WORD_SIZE 32

/* A signed field is -1 where the record has no such value. */
#define COMMON_FIELDS(NUMBER, TEXT) \
	TEXT(name, NICDIAG_NAME_SIZE) \
	NUMBER(int64_t, seq) \
	NUMBER(int64_t, time_ns) \
	NUMBER(int32_t, approximate) \
	NUMBER(int32_t, model)

#define fw_FIELDS(NUMBER, TEXT) \
	NUMBER(int64_t, timestamp) \
	NUMBER(int32_t, event_id) \
	NUMBER(int32_t, lost) \
	NUMBER(int32_t, incomplete) \
	NUMBER(int32_t, unknown_string) \
	NUMBER(int32_t, truncated) \
	NUMBER(int32_t, saved_dump) \
	TEXT(msg, 512)

#define qp_error_FIELDS(NUMBER, TEXT) \
	TEXT(cause, WORD_SIZE) \
	TEXT(side, WORD_SIZE) \
	TEXT(source, WORD_SIZE) \
	TEXT(queue_type, WORD_SIZE) \
	NUMBER(int32_t, qpn) \
	NUMBER(int32_t, syndrome) \
	NUMBER(int32_t, wc_status) \
	NUMBER(int32_t, hw_syndrome) \
	NUMBER(int64_t, vendor_syndrome) \
	NUMBER(int32_t, wqe_opcode) \
	NUMBER(int32_t, wqe_counter) \
	NUMBER(int32_t, event_type) \
	NUMBER(int32_t, port_id) \
	NUMBER(int32_t, queue_id) \
	NUMBER(int32_t, pid)

#define flushes_FIELDS(NUMBER, TEXT) \
	NUMBER(int64_t, first_seq) \
	NUMBER(int64_t, flushes) \
	NUMBER(int64_t, qpn)

#define recovery_FIELDS(NUMBER, TEXT) \
	NUMBER(int64_t, duration_ns) \
	NUMBER(int32_t, qpn) \
	NUMBER(int32_t, port_id) \
	NUMBER(int32_t, queue_id) \
	NUMBER(int32_t, packets_lost) \
	NUMBER(int32_t, attempt) \
	NUMBER(int32_t, failed)

/* "event" is a keyword of the trace's metadata, whose readers drop a leading underscore. */
#define event_FIELDS(NUMBER, TEXT) \
	TEXT(_event, WORD_SIZE) \
	NUMBER(int32_t, event_type) \
	NUMBER(int32_t, event_subtype) \
	TEXT(summary, 512)

#define health_FIELDS(NUMBER, TEXT) \
	TEXT(verdict, WORD_SIZE) \
	NUMBER(int64_t, synd) \
	TEXT(summary, 512)

#define gap_FIELDS(NUMBER, TEXT) \
	TEXT(cause, WORD_SIZE) \
	NUMBER(int64_t, dropped)

#define tracer_FIELDS(NUMBER, TEXT) \
	TEXT(from, WORD_SIZE) \
	TEXT(to, WORD_SIZE) \
	TEXT(reason, 512)

#define DECLARE_NUMBER(type, field) type field;
#define DECLARE_TEXT(field, size) char field[size];
#define DESCRIBE_NUMBER(type, field) __rte_trace_point_emit_field(sizeof(type), #field, #type);
#define DESCRIBE_TEXT(field, size) \
	__rte_trace_point_emit_field(size, #field "[" RTE_STR(size) "]", "string_bounded_t");

struct common_fields {
	COMMON_FIELDS(DECLARE_NUMBER, DECLARE_TEXT)
} __attribute__((packed));

#define TRACEPOINT(point) \
	struct point##_fields { \
		struct common_fields common; \
		point##_FIELDS(DECLARE_NUMBER, DECLARE_TEXT) \
	} __attribute__((packed)); \
	/* EAL aligns an event only after it has checked for room. */ \
	_Static_assert(sizeof(struct point##_fields) % 8 == 0, "it would overrun the buffer"); \
	static rte_trace_point_t point##_handle; \
	static void describe_##point(void) \
	{ \
		RTE_PER_LCORE(trace_point_sz) = __RTE_TRACE_EVENT_HEADER_SZ; \
		COMMON_FIELDS(DESCRIBE_NUMBER, DESCRIBE_TEXT) \
		point##_FIELDS(DESCRIBE_NUMBER, DESCRIBE_TEXT) \
	} \
	static void fill_##point(struct point##_fields *out, const struct record *record); \
	static void emit_##point(const char *name, const struct record *record, \
				 const struct record *end) \
	{ \
		do { \
			__rte_trace_point_emit_header_generic(&point##_handle); \
			prefetch_ahead(mem, sizeof(struct point##_fields)); \
			fill_common(mem, name, record); \
			fill_##point(mem, record); \
		} while (++record < end); \
	} \
	static void fill_##point(struct point##_fields *out, const struct record *record)

#define SET_TEXT(field, text) stpncpy(field, text, sizeof(field) - 1)[0] = '\0'
#define USED_LINES 4
#define PREFETCH_EVENTS 16

/* The buffer is larger than the core's cache, and an event mostly uses only its first lines. */
static inline void
prefetch_ahead(const char *fields, size_t size)
{
	const char *event = fields - __RTE_TRACE_EVENT_HEADER_SZ +
			    PREFETCH_EVENTS * (__RTE_TRACE_EVENT_HEADER_SZ + size);

#pragma GCC unroll 4
	for (int line = 0; line < USED_LINES; line++)
		__builtin_prefetch(event + line * RTE_CACHE_LINE_SIZE, 1);
}

static void
fill_common(struct common_fields *out, const char *name, const struct record *record)
{
	memcpy(out->name, name, sizeof(out->name));
	out->seq = (int64_t)record->seq;
	out->time_ns = (int64_t)record->time_ns;
	out->approximate = (record->flags & RECORD_APPROXIMATE) != 0;
	out->model = (record->flags & RECORD_MODEL) != 0;
}

TRACEPOINT(fw)
{
	const struct record_fw *fw = &record->fw;

	out->timestamp = (int64_t)record->ticks;
	out->event_id = fw->event_id;
	memset(&out->lost, 0, offsetof(struct fw_fields, msg) - offsetof(struct fw_fields, lost));
	if (unlikely(fw->flags != 0)) {
		out->lost = (fw->flags & RECORD_FW_LOST) != 0;
		out->incomplete = (fw->flags & RECORD_FW_INCOMPLETE) != 0;
		out->unknown_string = (fw->flags & RECORD_FW_UNKNOWN_STRING) != 0;
		out->truncated = (fw->flags & RECORD_FW_TRUNCATED) != 0;
		out->saved_dump = (fw->flags & RECORD_FW_SAVED_DUMP) != 0;
	}
	memcpy(out->msg, fw->msg, fw->length + 1u);
}

#define IF_PRESENT(flag, value) ((present & FAULT_HAS_##flag) != 0 ? (int64_t)(value) : -1)

/* Errors come in storms, and a word of a fixed size is copied without a call. */
static struct {
	char cause[WORD_SIZE], side[WORD_SIZE], source[WORD_SIZE], queue_type[WORD_SIZE];
} error_words[32];

_Static_assert(FAULT_CAUSE_COUNT <= RTE_DIM(error_words), "the causes are the longest list");

#define SET_WORD(field) \
	memcpy(out->field, error_words[error->field % RTE_DIM(error_words)].field, WORD_SIZE)

TRACEPOINT(qp_error)
{
	const struct fault_error *error = &record->error;
	uint32_t present = error->present;

	SET_WORD(cause);
	SET_WORD(side);
	SET_WORD(source);
	SET_WORD(queue_type);
	out->qpn = IF_PRESENT(QPN, error->qpn);
	out->syndrome = IF_PRESENT(SYNDROME, error->syndrome);
	out->wc_status = IF_PRESENT(WC_STATUS, error->wc_status);
	out->hw_syndrome = IF_PRESENT(HW_SYNDROME, error->hw_syndrome);
	out->vendor_syndrome = IF_PRESENT(VENDOR_SYNDROME, error->vendor_syndrome);
	out->wqe_opcode = IF_PRESENT(WQE_OPCODE, error->wqe_opcode);
	out->wqe_counter = IF_PRESENT(WQE_COUNTER, error->wqe_counter);
	out->event_type = IF_PRESENT(EVENT_TYPE, error->event_type);
	out->port_id = IF_PRESENT(PORT_ID, error->port_id);
	out->queue_id = IF_PRESENT(QUEUE_ID, error->queue_id);
	out->pid = IF_PRESENT(PID, error->pid);
}

TRACEPOINT(flushes)
{
	out->first_seq = (int64_t)record->folded.first_seq;
	out->flushes = (int64_t)record->folded.count;
	out->qpn = record->folded.qpn;
}

TRACEPOINT(recovery)
{
	const struct record_recovery *recovery = &record->recovery;

	out->duration_ns = (int64_t)recovery->duration_ns;
	out->qpn = recovery->qpn;
	out->port_id = recovery->port_id;
	out->queue_id = recovery->queue_id;
	out->packets_lost = recovery->packets_lost;
	out->attempt = recovery->attempt;
	out->failed = recovery->failed;
}

TRACEPOINT(event)
{
	SET_TEXT(out->_event, fault_event_name(record->eqe));
	out->event_type = prm_get(record->eqe, PRM_EQE_TYPE);
	out->event_subtype = prm_get(record->eqe, PRM_EQE_SUBTYPE);
	record_describe(record, out->summary, sizeof(out->summary));
}

TRACEPOINT(health)
{
	const struct fault_health *health = &record->health;
	bool known = (health->present & (FAULT_HEALTH_HAS_SYNDROME | FAULT_HEALTH_HAS_BUFFER)) != 0;

	SET_TEXT(out->verdict, fault_verdict_name(health->verdict));
	out->synd = known ? fault_health_syndrome(health) : -1;
	record_describe(record, out->summary, sizeof(out->summary));
}

TRACEPOINT(gap)
{
	SET_TEXT(out->cause, record_gap_name(record->gap.cause));
	out->dropped = record->gap.dropped != 0 ? (int64_t)record->gap.dropped : -1;
}

TRACEPOINT(tracer)
{
	SET_TEXT(out->from, record_tracer_name(record->tracer.from));
	SET_TEXT(out->to, record_tracer_name(record->tracer.to));
	SET_TEXT(out->reason, record->tracer.reason);
}

#define REGISTER(point) \
	__rte_trace_point_register(&point##_handle, "pmd.net.nicdiag." #point, describe_##point)

void
nicdiag_trace_register(void)
{
	for (unsigned int i = 0; i < RTE_DIM(error_words); i++) {
		SET_TEXT(error_words[i].cause, fault_cause_name(i));
		SET_TEXT(error_words[i].side, fault_side_name(i));
		SET_TEXT(error_words[i].source, fault_source_name(i));
		SET_TEXT(error_words[i].queue_type, fault_queue_name(i));
	}
	REGISTER(fw);
	REGISTER(qp_error);
	REGISTER(flushes);
	REGISTER(recovery);
	REGISTER(event);
	REGISTER(health);
	REGISTER(gap);
	REGISTER(tracer);
}

void
nicdiag_trace(const char name[NICDIAG_NAME_SIZE], const struct record *records, unsigned int count)
{
	static void (*const emitters[RECORD_KIND_END])(const char *, const struct record *,
						       const struct record *) = {
		[RECORD_FW] = emit_fw,
		[RECORD_GAP] = emit_gap,
		[RECORD_QP_ERROR] = emit_qp_error,
		[RECORD_FLUSHES] = emit_flushes,
		[RECORD_RECOVERY] = emit_recovery,
		[RECORD_EVENT] = emit_event,
		[RECORD_HEALTH] = emit_health,
		[RECORD_TRACER] = emit_tracer,
	};

	if (emitters[records->kind] != NULL)
		emitters[records->kind](name, records, records + count);
}
