/* SPDX-License-Identifier: BSD-3-Clause */

/* One list of fields gives each event both its layout and its description. */

#include <string.h>

#include "prm.h"
#include "trace_events.h"

#define WORD_SIZE 32

#define COMMON_FIELDS(NUMBER, TEXT, of) \
	TEXT(of, name, TRACE_NAME_SIZE) \
	NUMBER(of, seq, 64) \
	NUMBER(of, time_ns, 64) \
	NUMBER(of, approximate, 32) \
	NUMBER(of, model, 32)

#define fw_FIELDS(NUMBER, TEXT, of) \
	NUMBER(of, timestamp, 64) \
	NUMBER(of, event_id, 32) \
	NUMBER(of, lost, 32) \
	NUMBER(of, incomplete, 32) \
	NUMBER(of, unknown_string, 32) \
	NUMBER(of, truncated, 32) \
	NUMBER(of, saved_dump, 32) \
	TEXT(of, msg, RECORD_TEXT_SIZE)

#define qp_error_FIELDS(NUMBER, TEXT, of) \
	TEXT(of, cause, WORD_SIZE) \
	TEXT(of, side, WORD_SIZE) \
	TEXT(of, source, WORD_SIZE) \
	TEXT(of, queue_type, WORD_SIZE) \
	NUMBER(of, qpn, 32) \
	NUMBER(of, syndrome, 32) \
	NUMBER(of, wc_status, 32) \
	NUMBER(of, hw_syndrome, 32) \
	NUMBER(of, vendor_syndrome, 64) \
	NUMBER(of, wqe_opcode, 32) \
	NUMBER(of, wqe_counter, 32) \
	NUMBER(of, event_type, 32) \
	NUMBER(of, port_id, 32) \
	NUMBER(of, queue_id, 32) \
	NUMBER(of, pid, 32)

#define flushes_FIELDS(NUMBER, TEXT, of) \
	NUMBER(of, first_seq, 64) \
	NUMBER(of, flushes, 64) \
	NUMBER(of, qpn, 64)

#define recovery_FIELDS(NUMBER, TEXT, of) \
	NUMBER(of, duration_ns, 64) \
	NUMBER(of, qpn, 32) \
	NUMBER(of, port_id, 32) \
	NUMBER(of, queue_id, 32) \
	NUMBER(of, packets_lost, 32) \
	NUMBER(of, attempt, 32) \
	NUMBER(of, failed, 32)

#define event_FIELDS(NUMBER, TEXT, of) \
	TEXT(of, event, WORD_SIZE) \
	NUMBER(of, event_type, 32) \
	NUMBER(of, event_subtype, 32) \
	TEXT(of, summary, RECORD_TEXT_SIZE)

#define health_FIELDS(NUMBER, TEXT, of) \
	TEXT(of, verdict, WORD_SIZE) \
	NUMBER(of, synd, 64) \
	TEXT(of, summary, RECORD_TEXT_SIZE)

#define gap_FIELDS(NUMBER, TEXT, of) \
	TEXT(of, cause, WORD_SIZE) \
	NUMBER(of, dropped, 64)

#define tracer_FIELDS(NUMBER, TEXT, of) \
	TEXT(of, from, WORD_SIZE) \
	TEXT(of, to, WORD_SIZE) \
	TEXT(of, reason, RECORD_TEXT_SIZE)

#define counter_FIELDS(NUMBER, TEXT, of) \
	TEXT(of, counter, RECORD_NAME_SIZE) \
	NUMBER(of, value, 64) \
	NUMBER(of, delta, 64)

#define diagnosis_FIELDS(NUMBER, TEXT, of) \
	TEXT(of, cause, WORD_SIZE) \
	TEXT(of, where, WORD_SIZE) \
	TEXT(of, confidence, WORD_SIZE) \
	NUMBER(of, level, 32) \
	NUMBER(of, active, 32) \
	NUMBER(of, id, 64) \
	NUMBER(of, since_ns, 64)

#define DECLARE_NUMBER(of, field, bits) int##bits##_t field;
#define DECLARE_TEXT(of, field, size) char field[size];
#define DESCRIBE_NUMBER(of, field, bits) {#field, TRACE_INT##bits, (bits) / 8, offsetof(of, field)},
#define DESCRIBE_TEXT(of, field, size) {#field, TRACE_TEXT, size, offsetof(of, field)},
#define ALL_FIELDS(event, NUMBER, TEXT) \
	COMMON_FIELDS(NUMBER, TEXT, struct event##_layout) \
	event##_FIELDS(NUMBER, TEXT, struct event##_layout)

/* Defines EVENT_event. The block that follows fills the event's own fields. */
#define EVENT(event) \
	struct event##_layout { \
		ALL_FIELDS(event, DECLARE_NUMBER, DECLARE_TEXT) \
	} __attribute__((packed)); \
	_Static_assert(sizeof(struct event##_layout) % 8 == 0 && \
			       sizeof(struct event##_layout) <= TRACE_MAX_EVENT_SIZE, \
		       "the header promises both"); \
	static void fill_own_##event(struct event##_layout *out, const struct record *record); \
	static void fill_##event(const char name[TRACE_NAME_SIZE], const struct record *record, \
				 void *to) \
	{ \
		struct event##_layout *out = to; \
\
		memcpy(out->name, name, sizeof(out->name)); \
		out->seq = (int64_t)record->seq; \
		out->time_ns = (int64_t)record->time_ns; \
		out->approximate = (record->flags & RECORD_APPROXIMATE) != 0; \
		out->model = (record->flags & RECORD_MODEL) != 0; \
		fill_own_##event(out, record); \
	} \
	static const struct trace_field event##_list[] = { \
		ALL_FIELDS(event, DESCRIBE_NUMBER, DESCRIBE_TEXT)}; \
	static const struct trace_event event##_event = { \
		"pmd.net.nicdiag." #event, event##_list, UTIL_DIM(event##_list), \
		sizeof(struct event##_layout), fill_##event}; \
	static void fill_own_##event(struct event##_layout *out, const struct record *record)

#define SET_TEXT(field, text) stpncpy(field, text, sizeof(field) - 1)[0] = '\0'
#define IF_PRESENT(flag, value) ((error->present & FAULT_HAS_##flag) != 0 ? (int64_t)(value) : -1)

EVENT(fw)
{
	const struct record_fw *fw = &record->fw;
	size_t length = record_fw_length(fw);

	out->timestamp = (int64_t)record->ticks;
	out->event_id = fw->event_id;
	out->lost = (fw->flags & RECORD_FW_LOST) != 0;
	out->incomplete = (fw->flags & RECORD_FW_INCOMPLETE) != 0;
	out->unknown_string = (fw->flags & RECORD_FW_UNKNOWN_STRING) != 0;
	out->truncated = (fw->flags & RECORD_FW_TRUNCATED) != 0;
	out->saved_dump = (fw->flags & RECORD_FW_SAVED_DUMP) != 0;
	memcpy(out->msg, fw->msg, length);
	out->msg[length] = '\0';
}

EVENT(qp_error)
{
	const struct fault_error *error = &record->error;

	SET_TEXT(out->cause, fault_cause_name(error->cause));
	SET_TEXT(out->side, fault_side_name(error->side));
	SET_TEXT(out->source, fault_source_name(error->source));
	SET_TEXT(out->queue_type, fault_queue_name(error->queue_type));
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

EVENT(flushes)
{
	out->first_seq = (int64_t)record->folded.first_seq;
	out->flushes = (int64_t)record->folded.count;
	out->qpn = record->folded.qpn;
}

EVENT(recovery)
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

EVENT(event)
{
	SET_TEXT(out->event, fault_event_name(record->eqe));
	out->event_type = prm_get(record->eqe, PRM_EQE_TYPE);
	out->event_subtype = prm_get(record->eqe, PRM_EQE_SUBTYPE);
	record_describe(record, out->summary, sizeof(out->summary));
}

EVENT(health)
{
	const struct fault_health *health = &record->health;
	bool known = (health->present & (FAULT_HEALTH_HAS_SYNDROME | FAULT_HEALTH_HAS_BUFFER)) != 0;

	SET_TEXT(out->verdict, fault_verdict_name(health->verdict));
	out->synd = known ? fault_health_syndrome(health) : -1;
	record_describe(record, out->summary, sizeof(out->summary));
}

EVENT(gap)
{
	SET_TEXT(out->cause, record_gap_name(record->gap.cause));
	out->dropped = record->gap.dropped != 0 ? (int64_t)record->gap.dropped : -1;
}

EVENT(tracer)
{
	SET_TEXT(out->from, record_tracer_name(record->tracer.from));
	SET_TEXT(out->to, record_tracer_name(record->tracer.to));
	SET_TEXT(out->reason, record->tracer.reason);
}

EVENT(counter)
{
	SET_TEXT(out->counter, record->counter.name);
	out->value = (int64_t)record->counter.value;
	out->delta = (int64_t)record->counter.delta;
}

EVENT(diagnosis)
{
	const struct diagnosis *diagnosis = &record->diagnosis;

	SET_TEXT(out->cause, diagnosis_cause_name(diagnosis->cause));
	SET_TEXT(out->where, diagnosis_where_name(diagnosis->where));
	SET_TEXT(out->confidence, diagnosis_confidence_name(diagnosis->confidence));
	out->level = record_level(record);
	out->active = diagnosis->active != 0;
	out->id = diagnosis->id;
	out->since_ns = diagnosis->since_ns != 0 ? (int64_t)diagnosis->since_ns : -1;
}

const struct trace_event *
trace_event_of(unsigned int kind)
{
	static const struct trace_event *const events[RECORD_KIND_END] = {
		[RECORD_FW] = &fw_event,
		[RECORD_GAP] = &gap_event,
		[RECORD_QP_ERROR] = &qp_error_event,
		[RECORD_FLUSHES] = &flushes_event,
		[RECORD_RECOVERY] = &recovery_event,
		[RECORD_EVENT] = &event_event,
		[RECORD_HEALTH] = &health_event,
		[RECORD_TRACER] = &tracer_event,
		[RECORD_COUNTER] = &counter_event,
		[RECORD_DIAGNOSIS] = &diagnosis_event,
	};

	return kind < RECORD_KIND_END ? events[kind] : NULL;
}

static bool
shows_trouble(const char *name)
{
	struct observation signal;

	if (diagnosis_signal_find(name, &signal) &&
	    diagnosis_signal_cause(signal.name.signal) != CAUSE_NONE)
		return true;
	/* The table of counters has them without our prefixes, such as rdma_port_. */
	for (; name != NULL; name = strchr(name + 1, '_')) {
		const struct fault_counter *counter = fault_counter_find(name + (name[0] == '_'));

		if (counter != NULL)
			return counter->check != NULL;
	}
	return false;
}

bool
trace_event_wanted(const struct record *record)
{
	char name[RECORD_NAME_SIZE];

	if (record->kind != RECORD_COUNTER)
		return trace_event_of(record->kind) != NULL;
	SET_TEXT(name, record->counter.name);
	return name[0] != '\0' && shows_trouble(name);
}
