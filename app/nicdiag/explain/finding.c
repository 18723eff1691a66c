/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "finding.h"
#include "prm.h"
#include "symptoms.h"

/* Why Linux found a device's fault fatal. */
enum {
	SENSOR_ALL_ONES = 1,
	SENSOR_DISABLED = 3,
	SENSOR_RESET = 4,
};

#define MODULE_STATUS_ERROR 3

#define NUMBER_INFO(name, max) {#name, max},
const struct finding_number_info finding_numbers[NUMBER_COUNT] = {FINDING_NUMBERS(NUMBER_INFO)};

#define TEXT_NAME(name) #name,
const char *const finding_texts[TEXT_COUNT] = {FINDING_TEXTS(TEXT_NAME)};

void
finding_start(struct finding *finding, const struct printer *printer, uint64_t line)
{
	memset(finding, 0, offsetof(struct finding, numbers));
	finding->printer = printer;
	finding->vendor = printer->vendor;
	finding->line = line;
	finding->last_line = line;
	finding->message[0] = '\0';
}

void
finding_set_text(struct finding *finding, enum finding_text text, const char *value, size_t length)
{
	if (util_escape(finding->texts[text], FINDING_TEXT_SIZE, value, length) > 0)
		finding->has_text |= 1U << text;
}

void
finding_set_cqe(struct finding *finding, const uint8_t *cqe, bool whole)
{
	struct fault_error error;

	fault_from_cqe(&error, cqe);
	finding->vendor = error.vendor;
	finding_set(finding, N_side, error.side);
	finding_set(finding, N_syndrome, error.syndrome);
	finding_set(finding, N_vendor_syndrome, error.vendor_syndrome);
	finding_set(finding, N_hw_syndrome, error.hw_syndrome);
	finding_set(finding, N_hw_syndrome_type, error.hw_syndrome_type);
	finding_set(finding, N_qpn, error.qpn);
	finding_set(finding, N_wqe_counter, error.wqe_counter);
	if (error.present & FAULT_HAS_WQE_OPCODE)
		finding_set(finding, N_wqe_opcode, error.wqe_opcode);
	finding->has_cqe_tail = true;
	finding->has_whole_cqe = whole;
	memcpy(finding->cqe, cqe, sizeof(finding->cqe));
}

static bool
same_number(const struct finding *a, const struct finding *b, enum finding_number number)
{
	return !finding_has(a, number) || !finding_has(b, number) ||
	       a->numbers[number] == b->numbers[number];
}

bool
finding_same_origin(const struct finding *a, const struct finding *b)
{
	for (enum finding_text text = T_host; text <= T_pci; text++)
		if ((a->has_text & b->has_text) >> text & 1 &&
		    strcmp(a->texts[text], b->texts[text]) != 0)
			return false;
	return same_number(a, b, N_pid) && same_number(a, b, N_port);
}

bool
finding_agrees(const struct finding *a, const struct finding *b)
{
	for (uint64_t both = a->has_number & b->has_number; both != 0; both &= both - 1)
		if (a->numbers[__builtin_ctzll(both)] != b->numbers[__builtin_ctzll(both)])
			return false;
	return true;
}

void
finding_merge(struct finding *finding, const struct finding *other)
{
	for (uint64_t new = other->has_number & ~finding->has_number; new != 0; new &= new - 1)
		finding->numbers[__builtin_ctzll(new)] = other->numbers[__builtin_ctzll(new)];
	for (uint32_t new = other->has_text & ~finding->has_text; new != 0; new &= new - 1)
		memcpy(finding->texts[__builtin_ctz(new)], other->texts[__builtin_ctz(new)],
		       FINDING_TEXT_SIZE);
	finding->has_number |= other->has_number;
	finding->has_text |= other->has_text;
	finding->driver = finding->driver ?: other->driver;
	if (finding->moment.clock == WALL_NONE && finding->moment.boot_ns == 0)
		finding->moment = other->moment;
	finding->last_line = MAX(finding->last_line, other->last_line);
}

const struct fault_vendor_syndrome *
finding_if_mlx5(const struct fault_error *error)
{
	struct fault_error supposed;

	if (error->vendor != FAULT_VENDOR_UNKNOWN)
		return NULL;
	supposed = *error;
	supposed.vendor = FAULT_VENDOR_MLX5;
	return fault_vendor_syndrome_find(&supposed);
}

/* A device of unknown make is given a syndrome unless its vendor syndrome speaks against mlx5. */
static void
error_from_status(const struct finding *finding, struct fault_error *error)
{
	bool has_vendor_syndrome = finding_has(finding, N_vendor_syndrome);
	uint32_t vendor_syndrome = finding_get(finding, N_vendor_syndrome);
	uint32_t status = finding->numbers[N_wc_status];

	fault_from_wc(error,
		      finding->vendor == FAULT_VENDOR_UNKNOWN ? FAULT_VENDOR_MLX5 : finding->vendor,
		      status, vendor_syndrome, 0);
	if (finding->vendor == FAULT_VENDOR_UNKNOWN && has_vendor_syndrome &&
	    finding->printer->flags & PRINTER_UNIDENTIFIED &&
	    fault_vendor_syndrome_find(error) == NULL)
		fault_from_wc(error, FAULT_VENDOR_UNKNOWN, status, vendor_syndrome, 0);
	error->present &= ~(FAULT_HAS_QPN | FAULT_HAS_VENDOR_SYNDROME);
	error->queue_type = FAULT_QUEUE_UNKNOWN;
}

static void
error_from_cq_syndrome(const struct finding *finding, struct fault_error *error)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_CQ_ERROR);
	prm_set(eqe, PRM_EQE_CQ_ERROR_SYNDROME, finding->numbers[N_cq_syndrome]);
	fault_from_eqe(error, eqe);
	error->present &= ~FAULT_HAS_QPN;
	error->raw_length = 0;
}

static void
decode_cause(const struct finding *finding, struct fault_error *error)
{
	if (finding_has(finding, N_syndrome)) {
		fault_from_syndrome(error, finding->vendor, finding->numbers[N_syndrome]);
	} else if (finding_has(finding, N_wc_status)) {
		error_from_status(finding, error);
	} else if (finding_has(finding, N_cq_syndrome)) {
		error_from_cq_syndrome(finding, error);
	} else if (finding_has(finding, N_async_event)) {
		fault_from_async_event(error, finding->vendor, finding->numbers[N_async_event], 0);
		error->present &= ~FAULT_HAS_QPN;
	} else {
		*error = (struct fault_error){0};
	}
}

void
finding_error(const struct finding *finding, struct fault_error *error)
{
#define COPY(name, flag) \
	do { \
		if (finding_has(finding, N_##name)) { \
			error->name = finding->numbers[N_##name]; \
			error->present |= (flag); \
		} \
	} while (0)

	decode_cause(finding, error);
	error->vendor = finding->vendor;
	error->source = finding->printer->source;
	if (finding->printer->flags & PRINTER_EITHER_SIDE)
		error->side = FAULT_SIDE_UNKNOWN;
	/* What an application takes for a receive can fail in a way that only a send can. */
	if (error->side == FAULT_SIDE_UNKNOWN || error->source != FAULT_SOURCE_WC)
		COPY(side, 0);
	COPY(qpn, FAULT_HAS_QPN);
	COPY(vendor_syndrome, FAULT_HAS_VENDOR_SYNDROME);
	COPY(hw_syndrome, FAULT_HAS_HW_SYNDROME);
	COPY(hw_syndrome_type, 0);
	COPY(wqe_counter, FAULT_HAS_WQE_COUNTER);
	COPY(wqe_opcode, FAULT_HAS_WQE_OPCODE);
	COPY(wr_id, FAULT_HAS_WR_ID);
	COPY(peer_qpn, FAULT_HAS_PEER_QPN);
	COPY(queue_type, 0);
#undef COPY
	if (error->queue_type == FAULT_QUEUE_UNKNOWN && finding_has(finding, N_qn) &&
	    error->side != FAULT_SIDE_UNKNOWN)
		error->queue_type =
			error->side == FAULT_SIDE_REQUESTER ? FAULT_QUEUE_SQ : FAULT_QUEUE_RQ;
	if (error->queue_type == FAULT_QUEUE_UNKNOWN && finding_has(finding, N_qpn))
		error->queue_type = FAULT_QUEUE_QP;
	if (finding->has_whole_cqe) {
		error->raw_length = sizeof(finding->cqe);
		memcpy(error->raw, finding->cqe, sizeof(finding->cqe));
	}
	error->wqe_length = finding->wqe_length;
	memcpy(error->wqe, finding->wqe, finding->wqe_length);
}

static enum fault_verdict
judge(const struct finding *finding, const struct fault_health *health)
{
	enum fault_verdict verdict = fault_health_judge(health);
	const char *reporter = finding_text(finding, T_reporter);

	if (finding_get(finding, N_fatal_sensor) == SENSOR_ALL_ONES ||
	    finding_get(finding, N_raw_fw_ver) == UINT32_MAX ||
	    finding_get(finding, N_hw_id) == UINT32_MAX)
		return FAULT_HEALTH_ALL_ONES;
	if (reporter != NULL && !finding_get(finding, N_in_error) &&
	    finding_get(finding, N_errors) == 0)
		return FAULT_HEALTH_OK;
	if (reporter != NULL)
		return strcasecmp(reporter, "fw_fatal") == 0 ? FAULT_HEALTH_FATAL
							     : FAULT_HEALTH_REPORTED;
	/* Linux prints the buffer only when it holds a syndrome. */
	return verdict == FAULT_HEALTH_UNKNOWN ? FAULT_HEALTH_REPORTED : verdict;
}

void
finding_health(const struct finding *finding, struct fault_health *health)
{
	uint64_t sensor = finding_get(finding, N_fatal_sensor);

	*health = (struct fault_health){0};
	if (finding_has(finding, N_synd)) {
		health->present |= FAULT_HEALTH_HAS_SYNDROME;
		prm_set(health->buffer, PRM_HEALTH_SYNDROME, finding->numbers[N_synd]);
	}
	if (finding_has(finding, N_stalled)) {
		health->present |= FAULT_HEALTH_HAS_STALL;
		health->stalled = finding->numbers[N_stalled];
	}
	if (sensor == SENSOR_DISABLED || sensor == SENSOR_RESET) {
		health->present |= FAULT_HEALTH_HAS_INTERFACE;
		health->interface_state =
			sensor == SENSOR_DISABLED ? PRM_INTERFACE_DISABLED : PRM_INTERFACE_RESET;
	} else if (sensor != 0) {
		health->present |= FAULT_HEALTH_HAS_FATAL_REPORTER;
		health->fatal_in_error = true;
	}
	health->verdict = judge(finding, health);
}

void
finding_eqe(const struct finding *finding, uint8_t *eqe)
{
	memset(eqe, 0, PRM_EQE_BYTES);
	prm_set(eqe, PRM_EQE_TYPE, finding_get(finding, N_event_type));
	prm_set(eqe, PRM_EQE_SUBTYPE, finding_get(finding, N_event_subtype));
	if (finding_has(finding, N_module_error)) {
		prm_set(eqe, PRM_EQE_MODULE_STATUS, MODULE_STATUS_ERROR);
		prm_set(eqe, PRM_EQE_MODULE_ERROR, finding->numbers[N_module_error]);
	}
}

void
finding_event_name(const struct finding *finding, char name[FINDING_TEXT_SIZE])
{
	uint8_t eqe[PRM_EQE_BYTES];
	const char *text;

	finding_eqe(finding, eqe);
	if (finding->signal == SIGNAL_SYMPTOM)
		text = diagnosis_symptoms[finding->detail].name;
	else if (finding->signal == SIGNAL_LINK_UP && finding->function != NULL)
		text = finding->value != 0 ? "link_up" : "link_down";
	else if (finding->signal == SIGNAL_MODULE_PRESENT)
		text = finding->value != 0 ? "module_plugged" : "module_unplugged";
	else if (finding->signal == SIGNAL_STARTED)
		text = "driver_started";
	else if (finding->signal != SIGNAL_NONE && !finding_has(finding, N_event_type))
		text = NULL;
	else
		text = finding_text(finding, T_reporter) ? "reporter_errors"
							 : fault_event_name(eqe);
	if (text == NULL)
		diagnosis_signal_name((struct diagnosis_name){finding->signal}, name,
				      FINDING_TEXT_SIZE);
	else
		snprintf(name, FINDING_TEXT_SIZE, "%s", text);
	for (; *name != '\0'; name++)
		*name = (char)tolower(*name);
}

unsigned int
finding_count_counters(const struct finding *finding)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < finding->counter_count; i++)
		count += !finding->counters[i].is_reading;
	return count;
}

bool
finding_is_record(const struct finding *finding)
{
	return finding->printer->kind == FINDING_COUNTERS ? finding_count_counters(finding) > 0
							  : finding->printer->kind != FINDING_EVENT;
}

static const struct fault_meaning *
event_meaning(const struct finding *finding)
{
	static const struct fault_meaning tx_timeout = {
		"a send queue made no progress for seconds", "this host",
		"an error on that queue or in the firmware's health just before, lost interrupts, "
		"and pause frames from the switch"};
	static const struct fault_meaning reporter = {
		"the driver has reported errors to this devlink health reporter", "this host",
		"the kernel log, and devlink health diagnose and dump show for the reporter"};
	uint8_t eqe[PRM_EQE_BYTES];

	if (finding_has(finding, N_timed_out))
		return &tx_timeout;
	if (finding_text(finding, T_reporter) != NULL)
		return &reporter;
	finding_eqe(finding, eqe);
	return fault_event_meaning(eqe);
}

const struct fault_meaning *
finding_meaning(const struct finding *finding)
{
	struct fault_health health = {.verdict = FAULT_HEALTH_UNRESPONSIVE};
	struct fault_error error;

	switch (finding->printer->kind) {
	case FINDING_ERROR:
		finding_error(finding, &error);
		return fault_error_meaning(&error);
	case FINDING_HEALTH:
		finding_health(finding, &health);
		return fault_health_meaning(&health);
	case FINDING_COMMAND:
		return finding_has(finding, N_timed_out)
			       ? fault_health_meaning(&health)
			       : fault_command_status_meaning(finding_get(finding, N_cmd_status));
	default:
		return event_meaning(finding);
	}
}

const char *
finding_command(const struct finding *finding)
{
	const char *name = finding_text(finding, T_command);

	return name == NULL && finding_has(finding, N_opcode)
		       ? prm_opcode_name(finding->numbers[N_opcode])
		       : name;
}

bool
finding_counter_matters(const struct finding_counter *counter)
{
	return counter->known != NULL && counter->known->check != NULL &&
	       counter->value != (counter->has_earlier ? counter->earlier : 0);
}
