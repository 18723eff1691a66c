/* SPDX-License-Identifier: BSD-3-Clause */

/* Device events: their names, their payloads and what they mean. */

#include <inttypes.h>
#include <syslog.h>

#include "fault_private.h"

enum {
	EQE_FAULT_WQE_INDEX = PRM_FIELD(0x24, 15, 0),
	EQE_FAULT_RDMA_KEY = PRM_FIELD(0x24, 31, 0),
	EQE_FAULT_RDMA_ADDRESS_64 = 0x30,
	EQE_FAULT_MEMORY_KEY = PRM_FIELD(0x30, 31, 0),
	EQE_FAULT_MEMORY_ADDRESS_64 = 0x34,
};

enum {
	MODULE_PLUGGED = 1,
	MODULE_UNPLUGGED,
	MODULE_ERROR,
	MODULE_DISABLED,
};

enum {
	PAGE_FAULT_WQE,
	PAGE_FAULT_RDMA,
	PAGE_FAULT_MEMORY,
};

#define NORMAL(words) \
	LOG_INFO, \
	{ \
		words, LOOK_NOWHERE, "nothing" \
	}
#define QUEUE_ERROR(words) \
	LOG_ERR, \
	{ \
		words, LOOK_HOST, "the queue error that goes with this event" \
	}

/* The first row that fits is taken, so a type's subtypes come before the type itself. */
static const struct event {
	uint8_t type;
	int16_t subtype;
	const char *name;
	int level;
	struct fault_meaning meaning;
} events[] = {
	{PRM_EVENT_COMPLETION, FAULT_ANY, "completion",
	 NORMAL("a completion queue has new entries")},
	{PRM_EVENT_PATH_MIGRATED,
	 FAULT_ANY,
	 "path_migrated",
	 LOG_NOTICE,
	 {"a QP moved to its alternate path", LOOK_FABRIC, "the links of its first path"}},
	{PRM_EVENT_ESTABLISHED, FAULT_ANY, "established", NORMAL("a QP received its first packet")},
	{PRM_EVENT_SQ_DRAINED, FAULT_ANY, "sq_drained", NORMAL("a send queue has drained")},
	{PRM_EVENT_CQ_ERROR, FAULT_ANY, "cq_error",
	 QUEUE_ERROR("a completion queue overran, or could not be written")},
	{PRM_EVENT_QUEUE_FATAL, FAULT_ANY, "queue_fatal",
	 QUEUE_ERROR("a queue has stopped on an error")},
	{PRM_EVENT_PATH_MIGRATION_FAILED, FAULT_ANY, "path_migration_failed",
	 QUEUE_ERROR("a QP could not move to its alternate path")},
	{PRM_EVENT_INTERNAL_ERROR,
	 FAULT_ANY,
	 "internal_error",
	 LOG_CRIT,
	 {"the device reported an internal error", LOOK_HOST,
	  "the firmware's health, and the kernel log"}},
	{PRM_EVENT_PORT_CHANGE,
	 PRM_PORT_DOWN,
	 "port_down",
	 LOG_WARNING,
	 {"the link went down", LOOK_FABRIC,
	  "the cable, the module, the switch port, and whether the port was shut down on purpose"}},
	{PRM_EVENT_PORT_CHANGE,
	 PRM_PORT_ACTIVE,
	 "port_active",
	 LOG_NOTICE,
	 {"the link is up", LOOK_NOWHERE, "nothing"}},
	{PRM_EVENT_PORT_CHANGE, 5, "port_initialized",
	 NORMAL("the link is up and awaits the subnet manager")},
	{PRM_EVENT_PORT_CHANGE, 6, "port_lid_change",
	 NORMAL("the subnet manager changed the port's LID")},
	{PRM_EVENT_PORT_CHANGE, 7, "port_pkey_change", NORMAL("the port's partition keys changed")},
	{PRM_EVENT_PORT_CHANGE, 8, "port_guid_change", NORMAL("the port's GUIDs changed")},
	{PRM_EVENT_PORT_CHANGE, 9, "port_reregister",
	 NORMAL("the subnet manager asks its clients to register again")},
	{PRM_EVENT_PORT_CHANGE, FAULT_ANY, "port_change", NORMAL("the port's state changed")},
	{PRM_EVENT_COMMAND, FAULT_ANY, "command", NORMAL("a firmware command has finished")},
	{PRM_EVENT_PAGE_REQUEST, FAULT_ANY, "page_request",
	 NORMAL("the firmware asks for host memory, or returns some")},
	{PRM_EVENT_PAGE_FAULT, FAULT_ANY, "page_fault", NORMAL("on-demand paging needs a page")},
	{PRM_EVENT_VPORT_CHANGE, FAULT_ANY, "vport_change",
	 NORMAL("a virtual port's settings changed")},
	{PRM_EVENT_FUNCTIONS_CHANGED, FAULT_ANY, "functions_changed",
	 NORMAL("the functions behind the embedded switch changed")},
	{PRM_EVENT_VHCA_STATE, FAULT_ANY, "vhca_state", NORMAL("a subfunction's state changed")},
	{PRM_EVENT_INVALID_REQUEST, FAULT_ANY, "invalid_request",
	 QUEUE_ERROR("a queue received an invalid request")},
	{PRM_EVENT_ACCESS_ERROR, FAULT_ANY, "access_error",
	 QUEUE_ERROR("a queue had a memory access refused")},
	{PRM_EVENT_SRQ_FATAL, FAULT_ANY, "srq_fatal",
	 QUEUE_ERROR("a shared receive queue has stopped on an error")},
	{PRM_EVENT_LAST_WQE, FAULT_ANY, "last_wqe",
	 NORMAL("a stopped QP will take no more from its shared receive queue")},
	{PRM_EVENT_SRQ_LIMIT,
	 FAULT_ANY,
	 "srq_limit",
	 LOG_NOTICE,
	 {"a receive queue has fallen below its limit", LOOK_HOST,
	  "that buffers are posted fast enough"}},
	{PRM_EVENT_GPIO, FAULT_ANY, "gpio", NORMAL("a general-purpose pin changed")},
	{PRM_EVENT_PORT_MODULE,
	 FAULT_ANY,
	 "port_module",
	 LOG_NOTICE,
	 {"a cable or module changed its state", LOOK_HOST,
	  "the module: ethtool -m shows its type, temperature and power"}},
	{PRM_EVENT_TEMPERATURE,
	 FAULT_ANY,
	 "temperature",
	 LOG_WARNING,
	 {"a sensor is above its temperature limit; bit 0 is the chip's", LOOK_HOST,
	  "the airflow over the card and its modules"}},
	{PRM_EVENT_XRQ_ERROR, FAULT_ANY, "xrq_error",
	 QUEUE_ERROR("an extended receive queue has an error")},
	{PRM_EVENT_REMOTE_CONFIG, FAULT_ANY, "remote_config",
	 NORMAL("the device was configured from outside")},
	{PRM_EVENT_DOORBELL_CONGESTION,
	 FAULT_ANY,
	 "doorbell_congestion",
	 LOG_WARNING,
	 {"doorbells arrive faster than the device takes them", LOOK_HOST,
	  "how many work requests each doorbell covers"}},
	{PRM_EVENT_STALL,
	 FAULT_ANY,
	 "stall",
	 LOG_WARNING,
	 {"a virtual lane has stalled", LOOK_FABRIC, "flow control at the other end of the link"}},
	{PRM_EVENT_DCT_DRAINED, FAULT_ANY, "dct_drained", NORMAL("a DC target has drained")},
	{PRM_EVENT_DCT_KEY_VIOLATION, FAULT_ANY, "dct_key_violation",
	 QUEUE_ERROR("an initiator used the wrong key for a DC target")},
	{PRM_EVENT_FPGA_ERROR,
	 FAULT_ANY,
	 "fpga_error",
	 LOG_ERR,
	 {"the card's FPGA reported an error", LOOK_HOST, "the kernel log"}},
	{PRM_EVENT_FPGA_QP_ERROR,
	 FAULT_ANY,
	 "fpga_qp_error",
	 LOG_ERR,
	 {"a QP of the card's FPGA failed", LOOK_HOST, "the kernel log"}},
	{PRM_EVENT_GENERAL,
	 PRM_GENERAL_DELAY_DROP,
	 "delay_drop_timeout",
	 LOG_WARNING,
	 {"a receive queue had no buffers for too long, and drops packets again", LOOK_HOST,
	  "whether the application has stopped reading that queue"}},
	{PRM_EVENT_GENERAL,
	 PRM_GENERAL_PCI_POWER,
	 "pci_power",
	 LOG_WARNING,
	 {"the power that the PCIe slot offers has changed", LOOK_HOST,
	  "the kernel log, which says whether it is enough, and the slot's rating"}},
	{PRM_EVENT_GENERAL,
	 PRM_GENERAL_LIVE_PATCH,
	 "live_patch",
	 LOG_NOTICE,
	 {"the firmware was patched while running", LOOK_NOWHERE, "nothing"}},
	{PRM_EVENT_GENERAL,
	 PRM_GENERAL_SYNC_RESET,
	 "sync_reset",
	 LOG_WARNING,
	 {"a reset of the device is being coordinated, usually for a firmware update", LOOK_HOST,
	  "who asked for it; all queues stop when it happens"}},
	{PRM_EVENT_GENERAL, FAULT_ANY, "general",
	 NORMAL("a general notification of an unknown subtype")},
	{PRM_EVENT_MONITOR_COUNTER,
	 FAULT_ANY,
	 "monitor_counter",
	 LOG_NOTICE,
	 {"a counter that the device was asked to monitor has moved", LOOK_HOST,
	  "the error counters"}},
	{PRM_EVENT_PPS, FAULT_ANY, "pps", NORMAL("a pulse on a timing pin")},
	{PRM_EVENT_TRACER, PRM_TRACER_OWNERSHIP, "tracer_ownership",
	 NORMAL("the firmware tracer's owner changed")},
	{PRM_EVENT_TRACER, PRM_TRACER_AVAILABLE, "tracer_available",
	 NORMAL("the firmware has written trace messages")},
	{PRM_EVENT_TRACER, PRM_TRACER_STRINGS, "tracer_strings",
	 NORMAL("the firmware tracer's strings changed")},
	{PRM_EVENT_TRACER, FAULT_ANY, "tracer", NORMAL("a tracer event of an unknown subtype")},
	{PRM_EVENT_OBJECT_CHANGE, FAULT_ANY, "object_change", NORMAL("a device object changed")},
};

static const struct event *
find(const void *eqe)
{
	static const struct event unknown = {
		0,
		FAULT_ANY,
		"unknown",
		LOG_NOTICE,
		{"an event of an unknown type", LOOK_UNKNOWN, "its raw bytes, with the vendor"}};
	uint8_t type = prm_get(eqe, PRM_EQE_TYPE);
	uint8_t subtype = prm_get(eqe, PRM_EQE_SUBTYPE);

	for (size_t i = 0; i < UTIL_DIM(events); i++)
		if (events[i].type == type &&
		    (events[i].subtype == FAULT_ANY || events[i].subtype == subtype))
			return &events[i];
	return &unknown;
}

const char *
fault_event_name(const void *eqe)
{
	return find(eqe)->name;
}

static bool
is_module_error(const void *eqe)
{
	return prm_get(eqe, PRM_EQE_TYPE) == PRM_EVENT_PORT_MODULE &&
	       prm_get(eqe, PRM_EQE_MODULE_STATUS) == MODULE_ERROR;
}

int
fault_event_level(const void *eqe)
{
	return is_module_error(eqe) ? LOG_ERR : find(eqe)->level;
}

#define ANOTHER_MODULE "the module against the card's list of supported ones"

static const struct module_error {
	const char *name;
	struct fault_meaning meaning;
} module_errors[16] = {
	[0x0] = {"power_budget",
		 {"the module needs more power than the port offers", LOOK_HOST, ANOTHER_MODULE}},
	[0x1] = {"long_range_third_party",
		 {"the firmware does not accept this third-party long-range module", LOOK_HOST,
		  ANOTHER_MODULE}},
	[0x2] = {"bus_stuck",
		 {"the module's management bus is stuck", LOOK_HOST,
		  "whether the module works after it is plugged in again, or in another port"}},
	[0x3] = {"no_eeprom",
		 {"the module's EEPROM does not answer", LOOK_HOST,
		  "that the module is pushed all the way in"}},
	[0x4] = {"part_not_allowed",
		 {"the module's part number is not among those allowed", LOOK_HOST,
		  ANOTHER_MODULE}},
	[0x5] = {"unknown_identifier",
		 {"the module is of an unknown type", LOOK_HOST, ANOTHER_MODULE}},
	[0x6] = {"too_hot", {"the module is too hot", LOOK_HOST, "the airflow over the module"}},
	[0x7] = {"bad_cable",
		 {"the cable or module is faulty or shorted", LOOK_HOST,
		  "whether another one works"}},
	[0xc] = {"slot_power",
		 {"the PCIe slot offers too little power for the module", LOOK_HOST,
		  "the slot's rating, and the card's auxiliary power"}},
};

const struct fault_meaning *
fault_event_meaning(const void *eqe)
{
	const struct module_error *error = &module_errors[prm_get(eqe, PRM_EQE_MODULE_ERROR)];

	return is_module_error(eqe) && error->name != NULL ? &error->meaning : &find(eqe)->meaning;
}

static void
send_module(const void *eqe, struct util_fields *fields)
{
	static const char *const statuses[] = {
		[MODULE_PLUGGED] = "plugged",
		[MODULE_UNPLUGGED] = "unplugged",
		[MODULE_ERROR] = "error",
		[MODULE_DISABLED] = "disabled",
	};
	const char *error = module_errors[prm_get(eqe, PRM_EQE_MODULE_ERROR)].name;
	uint32_t status = prm_get(eqe, PRM_EQE_MODULE_STATUS);

	fields->number(fields, "module", prm_get(eqe, PRM_EQE_MODULE));
	fields->text(fields, "module_status", NAME_OF(statuses, status));
	if (status == MODULE_ERROR)
		fields->text(fields, "module_error", error != NULL ? error : "unknown");
}

static void
send_page_fault(const void *eqe, struct util_fields *fields)
{
	switch (prm_get(eqe, PRM_EQE_SUBTYPE)) {
	case PAGE_FAULT_WQE:
		fields->number(fields, "qpn", prm_get(eqe, PRM_EQE_QUEUE));
		fields->number(fields, "wqe_counter", prm_get(eqe, EQE_FAULT_WQE_INDEX));
		break;
	case PAGE_FAULT_RDMA:
		fields->number(fields, "mkey", prm_get(eqe, EQE_FAULT_RDMA_KEY));
		fields->number(fields, "address", prm_get64(eqe, EQE_FAULT_RDMA_ADDRESS_64));
		break;
	case PAGE_FAULT_MEMORY:
		fields->number(fields, "mkey", prm_get(eqe, EQE_FAULT_MEMORY_KEY));
		fields->number(fields, "address", prm_get64(eqe, EQE_FAULT_MEMORY_ADDRESS_64));
		break;
	}
}

static void
send_queue(struct util_fields *fields, enum fault_queue type, uint32_t number)
{
	fields->text(fields, "queue_type", fault_queue_name(type));
	fields->number(fields, "qpn", number);
}

static void
send_payload(const void *eqe, struct util_fields *fields)
{
	static const char *const reset_states[] = {"request", "now", "abort", "unload"};
	uint32_t queue = prm_get(eqe, PRM_EQE_QUEUE);
	uint32_t reset_state = prm_get(eqe, PRM_EQE_SYNC_RESET_STATE);
	struct fault_error error;

	if (fault_from_eqe(&error, eqe)) {
		send_queue(fields, error.queue_type, error.qpn);
		return;
	}
	switch (prm_get(eqe, PRM_EQE_TYPE)) {
	case PRM_EVENT_COMPLETION:
		send_queue(fields, FAULT_QUEUE_CQ, queue);
		break;
	case PRM_EVENT_DCT_DRAINED:
		send_queue(fields, FAULT_QUEUE_DCT, queue);
		break;
	case PRM_EVENT_SRQ_LIMIT:
		send_queue(fields,
			   fault_eqe_queue(eqe) == FAULT_QUEUE_RQ ? FAULT_QUEUE_RQ
								  : FAULT_QUEUE_SRQ,
			   queue);
		break;
	case PRM_EVENT_PATH_MIGRATED:
	case PRM_EVENT_ESTABLISHED:
	case PRM_EVENT_SQ_DRAINED:
	case PRM_EVENT_LAST_WQE:
		send_queue(fields, fault_eqe_queue(eqe), queue);
		break;
	case PRM_EVENT_PORT_CHANGE:
		fields->number(fields, "port", prm_get(eqe, PRM_EQE_PORT));
		break;
	case PRM_EVENT_PORT_MODULE:
		send_module(eqe, fields);
		break;
	case PRM_EVENT_TEMPERATURE:
		fields->number(fields, "sensors_high", prm_get64(eqe, PRM_EQE_SENSORS_HIGH_64));
		fields->number(fields, "sensors_low", prm_get64(eqe, PRM_EQE_SENSORS_LOW_64));
		break;
	case PRM_EVENT_PAGE_FAULT:
		send_page_fault(eqe, fields);
		break;
	case PRM_EVENT_GENERAL:
		if (prm_get(eqe, PRM_EQE_SUBTYPE) == PRM_GENERAL_SYNC_RESET)
			fields->text(fields, "reset_state", NAME_OF(reset_states, reset_state));
		break;
	}
}

void
fault_event_fields(const void *eqe, struct util_fields *fields)
{
	fields->text(fields, "event", fault_event_name(eqe));
	fields->number(fields, "event_type", prm_get(eqe, PRM_EQE_TYPE));
	fields->number(fields, "event_subtype", prm_get(eqe, PRM_EQE_SUBTYPE));
	send_payload(eqe, fields);
	fault_send_hex(fields, "raw", eqe, PRM_EQE_BYTES);
	fault_send_meaning(fields, fault_event_meaning(eqe));
}

/* Writes the payload's fields into a line. */
struct line_fields {
	struct util_fields fields;
	struct fault_line line;
};

static void
add_number(struct util_fields *fields, const char *name, uint64_t value)
{
	fault_line_add(&UTIL_CONTAINER(fields, struct line_fields, fields)->line,
		       value < 10 ? ", %s %" PRIu64 : ", %s 0x%" PRIx64, name, value);
}

static void
add_text(struct util_fields *fields, const char *name, const char *value)
{
	fault_line_add(&UTIL_CONTAINER(fields, struct line_fields, fields)->line, ", %s %s", name,
		       value);
}

void
fault_event_describe(const void *eqe, char *text, size_t size)
{
	struct line_fields out = {{add_number, add_text}, fault_line_start(text, size)};

	fault_line_add(&out.line, "%s (type 0x%02x, subtype 0x%02x)", fault_event_name(eqe),
		       prm_get(eqe, PRM_EQE_TYPE), prm_get(eqe, PRM_EQE_SUBTYPE));
	send_payload(eqe, &out.fields);
	fault_line_add(&out.line, ": %s", fault_event_meaning(eqe)->meaning);
}
