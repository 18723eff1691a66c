/* SPDX-License-Identifier: BSD-3-Clause */

/* A queue error as named fields, and as a line. */

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#include "fault_private.h"

#define OWNER_TEXT_SIZE (4 * sizeof(((struct fault_error *)NULL)->owner) + 1)

static bool
has(const struct fault_error *error, uint32_t field)
{
	return (error->present & field) != 0;
}

/* A process chooses its own name, and a journal may not have terminated it. */
static bool
owner_text(const struct fault_error *error, char *text)
{
	return util_escape(text, OWNER_TEXT_SIZE, error->owner,
			   strnlen(error->owner, sizeof(error->owner))) > 0;
}

void
fault_error_peer(const struct fault_error *error, char text[FAULT_PEER_SIZE])
{
	struct in6_addr address;

	text[0] = '\0';
	if (has(error, FAULT_HAS_PEER)) {
		memcpy(&address, error->peer, sizeof(address));
		if (IN6_IS_ADDR_V4MAPPED(&address))
			inet_ntop(AF_INET, &address.s6_addr32[3], text, FAULT_PEER_SIZE);
		else
			inet_ntop(AF_INET6, &address, text, FAULT_PEER_SIZE);
	} else if (has(error, FAULT_HAS_PEER_LID)) {
		snprintf(text, FAULT_PEER_SIZE, "lid:%" PRIu32, error->peer_lid);
	}
}

static const char *
event_type_name(uint8_t type)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	prm_set(eqe, PRM_EQE_TYPE, type);
	return fault_event_name(eqe);
}

static void
send_numbers(const struct fault_error *error, struct util_fields *fields)
{
#define NUMBER(flag, member) \
	do { \
		if (has(error, FAULT_HAS_##flag)) \
			fields->number(fields, #member, error->member); \
	} while (0)

	NUMBER(QPN, qpn);
	NUMBER(SYNDROME, syndrome);
	NUMBER(WC_STATUS, wc_status);
	NUMBER(VENDOR_SYNDROME, vendor_syndrome);
	NUMBER(HW_SYNDROME, hw_syndrome);
	NUMBER(HW_SYNDROME, hw_syndrome_type);
	NUMBER(WQE_OPCODE, wqe_opcode);
	NUMBER(WQE_COUNTER, wqe_counter);
	NUMBER(EVENT_TYPE, event_type);
	NUMBER(WR_ID, wr_id);
	NUMBER(PORT_ID, port_id);
	NUMBER(QUEUE_ID, queue_id);
	NUMBER(PACKET, packet_length);
	NUMBER(PACKET, packet_segments);
	NUMBER(PACKET, packet_registered);
	NUMBER(PID, pid);
	NUMBER(PEER_QPN, peer_qpn);
	NUMBER(PEER_LID, peer_lid);
	NUMBER(VIOLATIONS, violations);
#undef NUMBER
}

static void
send_names(const struct fault_error *error, struct util_fields *fields)
{
	char owner[OWNER_TEXT_SIZE];
	char peer[FAULT_PEER_SIZE];

	if (has(error, FAULT_HAS_WC_STATUS))
		fields->text(fields, "wc_status_name", fault_wc_status_name(error->wc_status));
	if (has(error, FAULT_HAS_WQE_OPCODE))
		fields->text(fields, "wqe_opcode_name", fault_wqe_opcode_name(error->wqe_opcode));
	if (has(error, FAULT_HAS_EVENT_TYPE))
		fields->text(fields, "event", event_type_name(error->event_type));
	if (has(error, FAULT_HAS_QP_TYPE))
		fields->text(fields, "qp_type", fault_qp_type_name(error->qp_type));
	if (has(error, FAULT_HAS_QP_STATE))
		fields->text(fields, "qp_state", fault_qp_state_name(error->qp_state));
	if (owner_text(error, owner))
		fields->text(fields, "owner", owner);
	fault_error_peer(error, peer);
	if (has(error, FAULT_HAS_PEER))
		fields->text(fields, "peer", peer);
}

void
fault_error_fields(const struct fault_error *error, struct util_fields *fields)
{
	const struct fault_vendor_syndrome *known = fault_vendor_syndrome_find(error);

	fields->text(fields, "source", fault_source_name(error->source));
	fields->text(fields, "cause", fault_cause_name(error->cause));
	if (error->side != FAULT_SIDE_UNKNOWN)
		fields->text(fields, "side", fault_side_name(error->side));
	if (error->vendor != FAULT_VENDOR_UNKNOWN)
		fields->text(fields, "vendor", fault_vendor_name(error->vendor));
	if (error->queue_type != FAULT_QUEUE_UNKNOWN)
		fields->text(fields, "queue_type", fault_queue_name(error->queue_type));
	send_numbers(error, fields);
	send_names(error, fields);
	fault_send_hex(fields, "raw", error->raw, error->raw_length);
	fault_send_hex(fields, "wqe", error->wqe, error->wqe_length);
	fault_send_meaning(fields, fault_error_meaning(error));
	if (has(error, FAULT_HAS_VENDOR_SYNDROME))
		fields->text(fields, "vendor_meaning", known != NULL ? known->meaning : "unknown");
	if (known != NULL)
		fields->text(fields, "vendor_evidence", known->evidence);
}

static void
describe_queue(const struct fault_error *error, struct fault_line *line)
{
	char owner[OWNER_TEXT_SIZE];
	char peer[FAULT_PEER_SIZE];

	if (has(error, FAULT_HAS_QPN))
		fault_line_add(line, " on %s 0x%" PRIx32,
			       error->queue_type == FAULT_QUEUE_UNKNOWN
				       ? "queue"
				       : fault_queue_name(error->queue_type),
			       error->qpn);
	if (error->side != FAULT_SIDE_UNKNOWN)
		fault_line_add(line, " (%s)", fault_side_name(error->side));
	if (has(error, FAULT_HAS_PORT_ID))
		fault_line_add(line, ", port %u", error->port_id);
	if (has(error, FAULT_HAS_QUEUE_ID))
		fault_line_add(line, ", queue %u", error->queue_id);
	if (has(error, FAULT_HAS_QP_TYPE))
		fault_line_add(line, ", type %s", fault_qp_type_name(error->qp_type));
	if (has(error, FAULT_HAS_QP_STATE))
		fault_line_add(line, ", state %s", fault_qp_state_name(error->qp_state));
	if (owner_text(error, owner))
		fault_line_add(line, ", owner %s", owner);
	if (has(error, FAULT_HAS_PID))
		fault_line_add(line, ", pid %" PRIu32, error->pid);
	fault_error_peer(error, peer);
	if (peer[0] != '\0')
		fault_line_add(line, ", peer %s", peer);
	if (has(error, FAULT_HAS_PEER_QPN))
		fault_line_add(line, ", peer qp 0x%" PRIx32, error->peer_qpn);
}

static void
describe_evidence(const struct fault_error *error, struct fault_line *line)
{
	if (has(error, FAULT_HAS_EVENT_TYPE))
		fault_line_add(line, ", event %s", event_type_name(error->event_type));
	if (has(error, FAULT_HAS_SYNDROME))
		fault_line_add(line, ", syndrome 0x%02x", error->syndrome);
	if (has(error, FAULT_HAS_WC_STATUS))
		fault_line_add(line, ", status %u (%s)", error->wc_status,
			       fault_wc_status_name(error->wc_status));
	if (has(error, FAULT_HAS_VENDOR_SYNDROME))
		fault_line_add(line, ", vendor 0x%02" PRIx32, error->vendor_syndrome);
	if (has(error, FAULT_HAS_HW_SYNDROME))
		fault_line_add(line, ", hw 0x%02x", error->hw_syndrome);
	if (has(error, FAULT_HAS_WQE_COUNTER))
		fault_line_add(line, ", wqe 0x%x", error->wqe_counter);
	if (has(error, FAULT_HAS_WQE_OPCODE))
		fault_line_add(line, ", opcode 0x%02x (%s)", error->wqe_opcode,
			       fault_wqe_opcode_name(error->wqe_opcode));
	if (has(error, FAULT_HAS_WR_ID))
		fault_line_add(line, ", wr_id 0x%" PRIx64, error->wr_id);
	if (has(error, FAULT_HAS_PACKET))
		fault_line_add(line, ", packet of %" PRIu32 " bytes in %u segment%s%s",
			       error->packet_length, error->packet_segments,
			       error->packet_segments == 1 ? "" : "s",
			       error->packet_registered ? "" : ", not all in registered memory");
	if (has(error, FAULT_HAS_VIOLATIONS))
		fault_line_add(line, ", %" PRIu32 " violation%s", error->violations,
			       error->violations == 1 ? "" : "s");
}

void
fault_error_describe(const struct fault_error *error, char *text, size_t size)
{
	const struct fault_meaning *meaning = fault_error_meaning(error);
	struct fault_line line = fault_line_start(text, size);

	fault_line_add(&line, "%s", fault_cause_name(error->cause));
	describe_queue(error, &line);
	describe_evidence(error, &line);
	fault_line_add(&line, ": %s; look at: %s", meaning->meaning, meaning->look_at);
	/* This line follows a diagnosis of the link in the log, and must not contradict it. */
	if (error->cause == FAULT_CAUSE_RETRY_EXCEEDED)
		fault_line_add(&line, ", unless this host's own link or card has a fault");
}
