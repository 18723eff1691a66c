/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue errors, health and device events, as observations. */

#include <stdio.h>

#include "prm.h"
#include "tables.h"

#define SYNDROME_HW_FATAL 0x08

enum {
	MODULE_PLUGGED = 1,
	MODULE_UNPLUGGED,
	MODULE_FAILED,
};

static const uint16_t error_signals[FAULT_CAUSE_COUNT] = {
	[FAULT_CAUSE_UNKNOWN] = SIGNAL_QUEUE_FAILED,
	[FAULT_CAUSE_LOCAL_LENGTH] = SIGNAL_BAD_LENGTH,
	[FAULT_CAUSE_LOCAL_QP_OP] = SIGNAL_BAD_WQE,
	[FAULT_CAUSE_LOCAL_PROTECTION] = SIGNAL_LOCAL_PROTECTION,
	[FAULT_CAUSE_LOCAL_ACCESS] = SIGNAL_ACCESS_REFUSED_HERE,
	[FAULT_CAUSE_FLUSHED] = SIGNAL_FLUSHED,
	[FAULT_CAUSE_MW_BIND] = SIGNAL_BIND_FAILED,
	[FAULT_CAUSE_BAD_RESPONSE] = SIGNAL_BAD_RESPONSE,
	[FAULT_CAUSE_REMOTE_INVALID_REQUEST] = SIGNAL_INVALID_REQUEST,
	[FAULT_CAUSE_REMOTE_ACCESS] = SIGNAL_ACCESS_REFUSED_THERE,
	[FAULT_CAUSE_REMOTE_OP] = SIGNAL_PEER_FAILED,
	[FAULT_CAUSE_REMOTE_ABORT] = SIGNAL_PEER_FAILED,
	[FAULT_CAUSE_RETRY_EXCEEDED] = SIGNAL_RETRY_EXCEEDED,
	[FAULT_CAUSE_RNR_RETRY_EXCEEDED] = SIGNAL_RNR_EXCEEDED,
	[FAULT_CAUSE_INVALID_QP] = SIGNAL_WRONG_QUEUE,
	[FAULT_CAUSE_KEY_VIOLATION] = SIGNAL_WRONG_QUEUE,
	[FAULT_CAUSE_CQ_OVERRUN] = SIGNAL_CQ_OVERRUN,
	[FAULT_CAUSE_QUEUE_FATAL] = SIGNAL_QUEUE_FAILED,
};

static struct observation
observation_at(const struct observation *when, enum diagnosis_signal signal,
	       enum observation_kind kind)
{
	struct observation observation = *when;

	observation.name = (struct diagnosis_name){signal};
	observation.kind = kind;
	return observation;
}

static enum diagnosis_signal
error_signal(const struct fault_error *error)
{
	enum diagnosis_signal signal =
		error_signals[error->cause < FAULT_CAUSE_COUNT ? error->cause
							       : FAULT_CAUSE_UNKNOWN];

	/* Programs put a QP in the error state on purpose when they disconnect. */
	if (signal == SIGNAL_QUEUE_FAILED && error->source == FAULT_SOURCE_QP_SCAN)
		return SIGNAL_NONE;
	if (signal == SIGNAL_QUEUE_FAILED && error->queue_type == FAULT_QUEUE_SQ)
		return SIGNAL_TX_QUEUE_FAILED;
	if (signal == SIGNAL_BAD_LENGTH && error->queue_type == FAULT_QUEUE_RQ)
		return SIGNAL_FRAME_TOO_LONG;
	if (signal == SIGNAL_ACCESS_REFUSED_THERE && error->side == FAULT_SIDE_RESPONDER)
		return SIGNAL_ACCESS_REFUSED_HERE;
	return signal;
}

void
diagnosis_observe_error(struct diagnosis_engine *engine, const struct observation *when,
			const struct fault_error *error)
{
	struct observation event = observation_at(when, error_signal(error), OBSERVED_EVENT);
	const struct fault_vendor_syndrome *known = fault_vendor_syndrome_find(error);
	char peer[FAULT_PEER_SIZE];

	fault_error_peer(error, peer);
	if (peer[0] != '\0')
		event.peer = peer;
	if (error->present & FAULT_HAS_QPN) {
		event.has_queue = true;
		event.queue = error->qpn;
	}
	if (event.text == NULL && known != NULL && strcmp(known->meaning, "unknown") != 0)
		event.text = known->meaning;
	event.detail = error->cause | error->side << 8;
	diagnosis_observe(engine, &event);
}

static uint32_t
health_detail(const struct fault_health *health)
{
	uint32_t syndrome = fault_health_syndrome(health);
	bool has_buffer = health->present & FAULT_HEALTH_HAS_BUFFER;
	bool rated = has_buffer && prm_get(health->buffer, PRM_HEALTH_SEVERITY_VALID);
	uint32_t severity = rated ? prm_get(health->buffer, PRM_HEALTH_SEVERITY) : LOG_ERR;

	if (syndrome == SYNDROME_HW_FATAL || severity <= LOG_CRIT ||
	    (has_buffer && prm_get(health->buffer, PRM_HEALTH_RFR)) ||
	    ((health->present & FAULT_HEALTH_HAS_FATAL_REPORTER) && health->fatal_in_error))
		return syndrome | HEALTH_FATAL;
	return severity >= LOG_WARNING ? syndrome | HEALTH_MILD : syndrome;
}

void
diagnosis_observe_health(struct diagnosis_engine *engine, const struct observation *when,
			 const struct fault_health *health)
{
	struct observation state = observation_at(when, SIGNAL_FW_HEALTH, OBSERVED_STATE);
	uint8_t syndrome = fault_health_syndrome(health);
	char text[sizeof(((struct diagnosis *)NULL)->note)];

	state.value = health->verdict;
	state.detail = health_detail(health);
	state.text = fault_health_meaning(health)->meaning;
	if (health->verdict == FAULT_HEALTH_UNKNOWN || health->verdict == FAULT_HEALTH_STALE) {
		state.kind = OBSERVED_UNREADABLE;
	} else if (health->verdict == FAULT_HEALTH_SYNDROME) {
		snprintf(text, sizeof(text), "%s (0x%02x): %s",
			 fault_health_syndrome_name(syndrome), syndrome, state.text);
		state.text = text;
	} else if (health->verdict == FAULT_HEALTH_REPORTED) {
		/* The kernel's reporter never leaves its error state, so only its entering counts.
		 */
		struct observation event = observation_at(when, SIGNAL_FW_ERROR, OBSERVED_EVENT);

		event.text = state.text;
		diagnosis_observe(engine, &event);
	}
	diagnosis_observe(engine, &state);
}

static struct observation
module_event(const struct observation *when, const void *eqe)
{
	uint32_t status = prm_get(eqe, PRM_EQE_MODULE_STATUS);
	struct observation seen = observation_at(when, SIGNAL_MODULE_PRESENT, OBSERVED_STATE);

	seen.value = status != MODULE_UNPLUGGED;
	if (status != MODULE_FAILED)
		return seen;
	seen = observation_at(when, SIGNAL_MODULE_ERROR, OBSERVED_EVENT);
	seen.detail = prm_get(eqe, PRM_EQE_MODULE_ERROR);
	seen.text = fault_event_meaning(eqe)->meaning;
	return seen;
}

void
diagnosis_observe_event(struct diagnosis_engine *engine, const struct observation *when,
			const void *eqe)
{
	struct observation seen = observation_at(when, SIGNAL_NONE, OBSERVED_EVENT);
	uint32_t subtype = prm_get(eqe, PRM_EQE_SUBTYPE);
	struct fault_error error;

	if (fault_from_eqe(&error, eqe)) {
		diagnosis_observe_error(engine, when, &error);
		return;
	}
	switch (prm_get(eqe, PRM_EQE_TYPE)) {
	case PRM_EVENT_PORT_CHANGE:
		if (subtype == PRM_PORT_DOWN)
			seen.name.signal = SIGNAL_LINK_DROPS;
		if (subtype == PRM_PORT_ACTIVE) {
			seen = observation_at(when, SIGNAL_LINK_UP, OBSERVED_STATE);
			seen.value = 1;
		}
		break;
	case PRM_EVENT_PORT_MODULE:
		seen = module_event(when, eqe);
		break;
	case PRM_EVENT_TEMPERATURE:
		seen.name.signal = SIGNAL_TOO_HOT;
		break;
	case PRM_EVENT_INTERNAL_ERROR:
	case PRM_EVENT_FPGA_ERROR:
		seen.name.signal = SIGNAL_FW_ERROR;
		seen.text = fault_event_meaning(eqe)->meaning;
		break;
	case PRM_EVENT_GENERAL:
		if (subtype == PRM_GENERAL_DELAY_DROP)
			seen.name.signal = SIGNAL_RX_QUEUE_EMPTY;
		break;
	}
	diagnosis_observe(engine, &seen);
}
