/* SPDX-License-Identifier: BSD-3-Clause */

/* The verdict on the firmware's health, and what it means. */

#include <inttypes.h>
#include <stdio.h>

#include "fault_private.h"

#define SYNDROME_ALL_ONES 0xff
#define VERSION_SIZE sizeof("65535.4095.65535")
#define FIRST_MAJOR 10

#define TELL_VENDOR \
	"save the health buffer and a firmware dump for the vendor, then reset the device; a " \
	"newer firmware may have the fix"
#define CHECK_PCI \
	"the kernel log for PCIe (AER) and IOMMU errors, the card's seating, and the host's " \
	"memory"

static const struct syndrome {
	const char *name;
	struct fault_meaning meaning;
} syndromes[] = {
	[0x00] = {"healthy", {"the firmware reports no fault", LOOK_NOWHERE, "nothing"}},
	[0x01] = {"fw_internal_error",
		  {"the firmware failed one of its own checks", LOOK_HOST, TELL_VENDOR}},
	[0x07] = {"processor_not_responding",
		  {"one of the firmware's processors has stopped responding", LOOK_HOST,
		   TELL_VENDOR}},
	[0x08] = {"hw_fatal_error",
		  {"the hardware had an error from which it cannot recover", LOOK_HOST,
		   "save the health buffer for the vendor, and power the host off and on; if it "
		   "returns, the card may be faulty"}},
	[0x09] = {"fw_crc_error",
		  {"the firmware's image failed its checksum", LOOK_HOST,
		   "whether an update was cut short; write the firmware again"}},
	[0x0a] = {"icm_fetch_pci_error",
		  {"the device could not read its context memory over PCIe", LOOK_HOST, CHECK_PCI}},
	[0x0b] = {"icm_page_error",
		  {"the device found a page of its context memory missing or bad", LOOK_HOST,
		   "whether the host ran out of memory, and the kernel log for IOMMU errors"}},
	[0x0c] = {"async_eq_overrun",
		  {"the queue of asynchronous events overflowed", LOOK_HOST,
		   "whether the driver's interrupt was held up, and what made so many events"}},
	[0x0d] = {"eq_error", {"an event queue is in the error state", LOOK_HOST, CHECK_PCI}},
	[0x0e] = {"invalid_eq",
		  {"an event was meant for an event queue that does not exist", LOOK_HOST,
		   "queues that outlived their event queue, and the driver's version"}},
	[0x0f] = {"ffser_error",
		  {"the hardware raised an internal (FFSER) error", LOOK_HOST, TELL_VENDOR}},
	[0x10] = {"high_temperature",
		  {"the device is too hot", LOOK_HOST, "the fans, and the airflow over the card"}},
	[0x12] = {"icm_pci_poisoned",
		  {"the device was given poisoned data when it read its context memory", LOOK_HOST,
		   "the host's memory for uncorrected errors, and the kernel log for PCIe (AER) "
		   "errors"}},
	[0x13] = {"trust_lockdown",
		  {"the firmware has locked this function down", LOOK_HOST,
		   "the device's trust and security settings"}},
};

static const struct fault_meaning verdicts[] = {
	[FAULT_HEALTH_UNKNOWN] =
		{"the firmware's health could not be read", LOOK_UNKNOWN,
		 "that the device has devlink health reporters, and the privileges to read them"},
	[FAULT_HEALTH_OK] = {"the firmware reports no fault", LOOK_NOWHERE, "nothing"},
	[FAULT_HEALTH_SYNDROME] = {"the firmware reports a fault with an unknown syndrome",
				   LOOK_HOST, TELL_VENDOR},
	[FAULT_HEALTH_STALLED] = {"the firmware's heartbeat counter has stopped", LOOK_HOST,
				  "whether it resumes, a syndrome on the card's other functions, "
				  "and commands that time out"},
	[FAULT_HEALTH_DISABLED] =
		{"the device's interface is disabled or being reset", LOOK_HOST,
		 "the kernel log of all the card's functions for what caused the reset"},
	[FAULT_HEALTH_ALL_ONES] = {"the device reads as all ones, so it cannot be reached over "
				   "PCIe; the values are no firmware syndrome",
				   LOOK_HOST,
				   "the kernel log for PCIe (AER) errors or a removal, the slot's "
				   "power, and the card's seating and temperature"},
	[FAULT_HEALTH_FATAL] =
		{"the kernel reported a fatal fault of the device; its cause is unknown", LOOK_HOST,
		 "the kernel log, and whether the driver has recovered"},
	[FAULT_HEALTH_REPORTED] =
		{"the kernel reported a firmware error, whose syndrome is not known here",
		 LOOK_HOST,
		 "the kernel log, or devlink health diagnose and dump show, with CAP_NET_ADMIN"},
	[FAULT_HEALTH_REMOVED] = {"the device was removed or reset", LOOK_HOST,
				  "the kernel log for an unbind, a reset or a PCIe error"},
	[FAULT_HEALTH_UNRESPONSIVE] =
		{"the firmware has not answered a command for seconds", LOOK_HOST,
		 "the kernel log for commands that time out, and for a health syndrome"},
	[FAULT_HEALTH_FAILING] =
		{"every command to the firmware has failed for seconds", LOOK_HOST,
		 "the kernel log for failed commands and for a health syndrome; then " TELL_VENDOR},
	[FAULT_HEALTH_STALE] =
		{"the firmware's health has not been read lately, so it is not known", LOOK_UNKNOWN,
		 "whether nicdiag's threads still run, and whether devlink health answers"},
};

const char *
fault_health_syndrome_name(unsigned int syndrome)
{
	return syndrome < UTIL_DIM(syndromes) && syndromes[syndrome].name != NULL
		       ? syndromes[syndrome].name
		       : "unknown";
}

const struct fault_meaning *
fault_health_syndrome_meaning(unsigned int syndrome)
{
	if (syndrome < UTIL_DIM(syndromes) && syndromes[syndrome].name != NULL)
		return &syndromes[syndrome].meaning;
	return &verdicts[syndrome == SYNDROME_ALL_ONES ? FAULT_HEALTH_ALL_ONES
						       : FAULT_HEALTH_SYNDROME];
}

const struct fault_meaning *
fault_health_meaning(const struct fault_health *health)
{
	if (health->verdict == FAULT_HEALTH_SYNDROME && fault_health_syndrome(health) != 0)
		return fault_health_syndrome_meaning(fault_health_syndrome(health));
	return &verdicts[health->verdict < UTIL_DIM(verdicts) ? health->verdict
							      : FAULT_HEALTH_UNKNOWN];
}

static bool
has(const struct fault_health *health, unsigned int fields)
{
	return (health->present & fields) != 0;
}

static bool
has_syndrome(const struct fault_health *health)
{
	return has(health, FAULT_HEALTH_HAS_SYNDROME | FAULT_HEALTH_HAS_BUFFER);
}

static bool
has_version(const struct fault_health *health)
{
	return has(health, FAULT_HEALTH_HAS_BUFFER) && !has(health, FAULT_HEALTH_NO_FW_VERSION);
}

uint8_t
fault_health_syndrome(const struct fault_health *health)
{
	return has_syndrome(health) ? prm_get(health->buffer, PRM_HEALTH_SYNDROME) : 0;
}

enum fault_verdict
fault_health_judge(const struct fault_health *health)
{
	uint8_t syndrome = fault_health_syndrome(health);
	bool disabled = health->interface_state == PRM_INTERFACE_DISABLED ||
			health->interface_state == PRM_INTERFACE_RESET;

	if (has_version(health) ? prm_get(health->buffer, PRM_HEALTH_FW_VERSION) == UINT32_MAX
				: syndrome == SYNDROME_ALL_ONES)
		return FAULT_HEALTH_ALL_ONES;
	if (syndrome != 0)
		return FAULT_HEALTH_SYNDROME;
	if (has(health, FAULT_HEALTH_HAS_INTERFACE) && disabled)
		return FAULT_HEALTH_DISABLED;
	if (has(health, FAULT_HEALTH_HAS_FATAL_REPORTER) && health->fatal_in_error)
		return FAULT_HEALTH_FATAL;
	if (has(health, FAULT_HEALTH_HAS_STALL) && health->stalled)
		return FAULT_HEALTH_STALLED;
	/* This reporter never leaves its error state, so what the device says now outranks it. */
	if (has(health, FAULT_HEALTH_HAS_FW_REPORTER) && health->fw_in_error &&
	    !(has_syndrome(health) && has(health, FAULT_HEALTH_HAS_STALL)))
		return FAULT_HEALTH_REPORTED;
	return has(health, ~FAULT_HEALTH_NO_FW_VERSION) ? FAULT_HEALTH_OK : FAULT_HEALTH_UNKNOWN;
}

/* Firmware fills the buffer only with a syndrome. */
static bool
has_details(const struct fault_health *health)
{
	return has(health, FAULT_HEALTH_HAS_BUFFER) && fault_health_syndrome(health) != 0 &&
	       fault_health_judge(health) != FAULT_HEALTH_ALL_ONES;
}

static void
format_version(const struct fault_health *health, char *text)
{
	uint32_t version = prm_get(health->buffer, PRM_HEALTH_FW_VERSION);
	/* Up to ConnectX-4 Lx (majors 10 to 14) the major has 4 bits. Later ones have 8. */
	unsigned int minor_bits = version >> 28 >= FIRST_MAJOR ? 12 : 8;

	snprintf(text, VERSION_SIZE, "%u.%u.%u", version >> (16 + minor_bits),
		 version >> 16 & ((1U << minor_bits) - 1), version & 0xffff);
}

static void
send_details(const struct fault_health *health, struct util_fields *fields)
{
	static const char *const assert_names[PRM_HEALTH_ASSERT_WORDS] = {
		"assert_var0", "assert_var1", "assert_var2",
		"assert_var3", "assert_var4", "assert_var5"};
	const uint8_t *buffer = health->buffer;
	const char *chip = fault_chip_name(prm_get(buffer, PRM_HEALTH_HW_ID));
	char version[VERSION_SIZE];

	fields->number(fields, "ext_synd", prm_get(buffer, PRM_HEALTH_EXT_SYNDROME));
	if (prm_get(buffer, PRM_HEALTH_SEVERITY_VALID))
		fields->number(fields, "severity", prm_get(buffer, PRM_HEALTH_SEVERITY));
	fields->number(fields, "rfr", prm_get(buffer, PRM_HEALTH_RFR));
	if (prm_get(buffer, PRM_HEALTH_CRR))
		fields->number(fields, "crr", 1);
	if (has_version(health)) {
		format_version(health, version);
		fields->text(fields, "fw_ver", version);
	}
	fields->number(fields, "hw_id", prm_get(buffer, PRM_HEALTH_HW_ID));
	if (chip != NULL)
		fields->text(fields, "chip", chip);
	fields->number(fields, "irisc_index", prm_get(buffer, PRM_HEALTH_PROCESSOR));
	for (unsigned int i = 0; i < PRM_HEALTH_ASSERT_WORDS; i++)
		fields->number(fields, assert_names[i],
			       prm_get(buffer, PRM_FIELD(PRM_HEALTH_ASSERT_AT + 4 * i, 31, 0)));
	fields->number(fields, "assert_exit_ptr", prm_get(buffer, PRM_HEALTH_EXIT_POINTER));
	fields->number(fields, "assert_callra", prm_get(buffer, PRM_HEALTH_CALLER));
	if (prm_get(buffer, PRM_HEALTH_TIME) != 0)
		fields->number(fields, "assert_time", prm_get(buffer, PRM_HEALTH_TIME));
}

void
fault_health_fields(const struct fault_health *health, struct util_fields *fields)
{
	fields->text(fields, "verdict", fault_verdict_name(health->verdict));
	if (has_syndrome(health)) {
		fields->number(fields, "synd", fault_health_syndrome(health));
		fields->text(fields, "synd_name",
			     fault_health_syndrome_name(fault_health_syndrome(health)));
	}
	if (has_details(health))
		send_details(health, fields);
	if (has(health, FAULT_HEALTH_HAS_INTERFACE))
		fields->number(fields, "interface_state", health->interface_state);
	if (has(health, FAULT_HEALTH_HAS_STALL))
		fields->number(fields, "stalled", health->stalled);
	if (has(health, FAULT_HEALTH_HAS_FW_REPORTER)) {
		fields->number(fields, "fw_in_error", health->fw_in_error);
		fields->number(fields, "fw_errors", health->fw_errors);
	}
	if (has(health, FAULT_HEALTH_HAS_FATAL_REPORTER)) {
		fields->number(fields, "fatal_in_error", health->fatal_in_error);
		fields->number(fields, "fatal_errors", health->fatal_errors);
	}
	if (has(health, FAULT_HEALTH_HAS_BUFFER))
		fault_send_hex(fields, "raw", health->buffer, PRM_HEALTH_BYTES);
	fault_send_meaning(fields, fault_health_meaning(health));
}

static void
describe_details(const struct fault_health *health, struct fault_line *line)
{
	const uint8_t *buffer = health->buffer;
	char version[VERSION_SIZE];

	fault_line_add(line, ", ext_synd 0x%04x", prm_get(buffer, PRM_HEALTH_EXT_SYNDROME));
	if (prm_get(buffer, PRM_HEALTH_SEVERITY_VALID))
		fault_line_add(line, ", severity %u", prm_get(buffer, PRM_HEALTH_SEVERITY));
	if (has_version(health)) {
		format_version(health, version);
		fault_line_add(line, ", firmware %s", version);
	}
	if (prm_get(buffer, PRM_HEALTH_RFR))
		fault_line_add(line, ", reset requested");
	if (prm_get(buffer, PRM_HEALTH_CRR))
		fault_line_add(line, ", only a cold reset (power off and on) recovers it");
}

void
fault_health_describe(const struct fault_health *health, char *text, size_t size)
{
	struct fault_line line = fault_line_start(text, size);
	uint8_t syndrome = fault_health_syndrome(health);

	fault_line_add(&line, "%s: %s", fault_verdict_name(health->verdict),
		       fault_health_meaning(health)->meaning);
	if (syndrome != 0)
		fault_line_add(&line, ", synd 0x%02x", syndrome);
	if (has_details(health))
		describe_details(health, &line);
	if (has(health, FAULT_HEALTH_HAS_STALL) && health->stalled &&
	    health->verdict != FAULT_HEALTH_STALLED)
		fault_line_add(&line, ", heartbeat stopped");
	if (has(health, FAULT_HEALTH_HAS_INTERFACE) &&
	    health->interface_state != PRM_INTERFACE_FULL)
		fault_line_add(&line, ", interface state 0x%x", health->interface_state);
	if (has(health, FAULT_HEALTH_HAS_FW_REPORTER) && health->fw_errors != 0)
		fault_line_add(&line, ", fw reporter errors %" PRIu64, health->fw_errors);
	if (has(health, FAULT_HEALTH_HAS_FATAL_REPORTER) && health->fatal_errors != 0)
		fault_line_add(&line, ", fw_fatal reporter errors %" PRIu64, health->fatal_errors);
}
