/* SPDX-License-Identifier: BSD-3-Clause */

/* Every reading that this library delivers. Both ways of reading pick by these names. */

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "link_private.h"

#define PORT_SCOPE "the physical port, for all functions"
#define CARD_SCOPE "the whole card"
#define FUNCTION_SCOPE "this PCI function, for all processes"

#define LINK(name, meaning, unit) "", name, meaning, unit, PORT_SCOPE, LINK_TOPIC_PORT, true
#define PORT(name, meaning) "port_", name, meaning, NULL, PORT_SCOPE, LINK_TOPIC_PORT, false
#define IB(name, meaning) "", name, meaning, NULL, PORT_SCOPE, LINK_TOPIC_PORT, false
#define FUNCTION(name, meaning) "", name, meaning, NULL, FUNCTION_SCOPE, LINK_TOPIC_PORT, false
#define MODULE(name, meaning, unit) \
	"", "module_" name, meaning, unit, "this port's module", LINK_TOPIC_MODULE, true
#define SLOT(name, meaning, unit) "", name, meaning, unit, CARD_SCOPE, LINK_TOPIC_SLOT, true
#define SLOT_COUNT(name, meaning) "", name, meaning, NULL, CARD_SCOPE, LINK_TOPIC_SLOT, false
#define XSTAT .xstat = true

static const struct link_reading readings[] = {
	{LINK("link_up", "1 while the link is up", NULL), XSTAT},
	{LINK("link_admin_up", "0 while the port is set down on purpose", NULL)},
	{LINK("link_down_reason", "firmware's opcode for why the link is down, or 0", NULL)},
	{LINK("link_speed", "the link's speed", "Mb/s"), XSTAT},
	{LINK("link_speed_capable", "the highest speed that this end offers", "Mb/s")},
	{LINK("link_autoneg", "1 if the speed is negotiated, 0 if it is forced", NULL)},
	{LINK("link_fec", "error correction: 1 none, 2 Firecode, 3 RS(528), 4 RS(544), 5 RS",
	      NULL)},
	{LINK("ib_state", "InfiniBand's port state: 1 Down, 2 Init, 3 Armed, 4 Active", NULL)},
	{LINK("ib_phys_state", "its physical state: 2 Polling, 3 Disabled, 5 LinkUp", NULL)},

	{PORT("rx_crc_errors_phy", NULL), XSTAT},
	{PORT("rx_oversize_pkts_phy", NULL), XSTAT},
	{PORT("rx_symbol_err_phy", NULL), XSTAT},
	{PORT("rx_pause_ctrl_phy", NULL), XSTAT},
	{PORT("tx_pause_ctrl_phy", NULL), XSTAT},
	{PORT("rx_discards_phy", NULL), XSTAT},
	{PORT("tx_discards_phy", NULL), XSTAT},
	{PORT("rx_buffer_passed_thres_phy", NULL), XSTAT},
	{PORT("rx_icrc_encapsulated", NULL), XSTAT},
	{PORT("link_down_events_phy", NULL), XSTAT},
	{PORT("rx_bits_phy", NULL), XSTAT},
	{PORT("rx_pcs_symbol_err_phy", NULL), XSTAT},
	{PORT("rx_corrected_bits_phy", NULL), XSTAT},
	{PORT("rx_err_lane_#_phy", "bits that error correction mended on this lane")},
	{PORT("rx_packets_phy", "good frames received from the wire")},
	{PORT("tx_packets_phy", "frames sent on the wire")},
	{PORT("rx_bytes_phy", "bytes received from the wire")},
	{PORT("tx_bytes_phy", "bytes sent on the wire")},
	{PORT("rx_in_range_len_errors_phy", "frames received whose length field was wrong")},
	{PORT("tx_errors_phy", "frames not sent because they were longer than the port allows")},
	{PORT("rx_global_pause_duration", "microseconds for which the peer paused this port"),
	 XSTAT},
	{PORT("tx_global_pause_duration", "microseconds for which this port paused the peer"),
	 XSTAT},
	{PORT("rx_prio#_pause_duration", "microseconds for which the peer paused this priority")},
	{PORT("tx_prio#_pause_duration", "microseconds for which we paused the peer's priority")},
	{PORT("tx_pause_storm_warning_events", "times that this host stopped receiving for long")},
	{PORT("tx_pause_storm_error_events",
	      "times that it did so until the port gave up pausing")},

	{PORT("symbol_error", "minor errors on the link's lanes"), XSTAT},
	{PORT("link_error_recovery", "times that the link was trained again"), XSTAT},
	{PORT("link_downed", "times that training failed and the link went down"), XSTAT},
	{PORT("local_link_integrity_errors", "times that the link's errors passed its limit")},
	{PORT("excessive_buffer_overrun_errors", "times that the buffer overran repeatedly")},
	{IB("port_rcv_errors", "packets received with an error"), XSTAT},
	{IB("port_xmit_discards", "packets dropped because the port was down or congested"), XSTAT},
	{IB("port_xmit_wait", "ticks for which the port had data but no credit")},
	{IB("port_rcv_packets", "packets received")},
	{IB("port_xmit_packets", "packets sent")},

	{FUNCTION("vport_rx_packets", "Ethernet packets that reached the function")},
	{FUNCTION("vport_tx_packets", "Ethernet packets that left the function")},
	{FUNCTION("rx_steer_missed_packets", "packets dropped because no rule matched them")},
	{FUNCTION("rx_oversize_pkts_buffer", "packets dropped because the buffer was too small")},

	{MODULE("present", "1 while a module or cable is plugged in", NULL)},
	{MODULE("temperature", "the module's temperature", "mC")},
	{MODULE("temperature_high_warning", "its own limit for a warning", "mC")},
	{MODULE("temperature_high_alarm", "its own limit for an alarm", "mC")},
	{MODULE("rx_power_lane#", "the light that this lane receives", "nW")},
	{MODULE("rx_power_low_warning", "the module's own lower limit for a warning", "nW")},
	{MODULE("rx_power_low_alarm", "the module's own lower limit for an alarm", "nW")},
	{MODULE("rx_power_high_warning", "the module's own upper limit for a warning", "nW")},
	{MODULE("rx_power_high_alarm", "the module's own upper limit for an alarm", "nW")},
	{MODULE("tx_power_lane#", "the light that this lane sends", "nW")},
	{MODULE("tx_power_low_warning", "the module's own lower limit for a warning", "nW")},
	{MODULE("tx_power_low_alarm", "the module's own lower limit for an alarm", "nW")},
	{MODULE("bias_lane#", "the current through this lane's laser, which grows with age", "uA")},
	{MODULE("bias_high_warning", "the module's own limit for a warning", "uA")},
	{MODULE("bias_high_alarm", "the module's own limit for an alarm", "uA")},

	{SLOT("card_temperature", "the chip's temperature", "mC")},
	{SLOT("card_temperature_limit", "the temperature at which firmware warns", "mC")},
	{SLOT("pcie_width", "the lanes of the slowest PCIe link above the card", "lanes")},
	{SLOT("pcie_speed", "the speed of that link", "MT/s")},
	{SLOT("pcie_width_capable", "the PCIe lanes that the card has", "lanes")},
	{SLOT("pcie_speed_capable", "the card's highest PCIe speed", "MT/s")},
	{SLOT("pcie_numa_node", "the NUMA node of the slot, or -1", NULL)},
	{SLOT("pcie_slot_power", "the power that the slot offers", "W")},
	{SLOT("pcie_power_insufficient", "1 if the card needs more than that", NULL)},
	{SLOT("outbound_pci_stalled_rd", "the share of a second for which reads waited", "%")},
	{SLOT("outbound_pci_stalled_wr", "the share of a second for which writes waited", "%")},
	{SLOT_COUNT("outbound_pci_stalled_rd_events", "seconds in which reads waited over 30%")},
	{SLOT_COUNT("outbound_pci_stalled_wr_events", "seconds in which writes waited over 30%")},
	{SLOT_COUNT("outbound_pci_buffer_overflow", "packets dropped because PCIe was too slow")},
	{SLOT_COUNT("rx_pci_signal_integrity", "PCIe link recoveries that the card began")},
	{SLOT_COUNT("tx_pci_signal_integrity", "PCIe link recoveries that the other end began")},
	{SLOT_COUNT("pcie_aer_correctable", "corrected PCIe errors, at the card and above it")},
	{SLOT_COUNT("pcie_aer_nonfatal", "PCIe errors that lost a transaction, likewise")},
	{SLOT_COUNT("pcie_aer_fatal", "PCIe errors that broke the link, likewise")},
};

static bool
matches(const char *pattern, const char *name)
{
	while (*pattern != '\0' &&
	       (*pattern == '#' ? isdigit((unsigned char)*name) != 0 : *pattern == *name)) {
		pattern++;
		name++;
	}
	return *pattern == '\0' && *name == '\0';
}

const struct link_reading *
link_reading_find(const char *name)
{
	for (size_t i = 0; i < UTIL_DIM(readings); i++)
		if (matches(readings[i].name, name))
			return &readings[i];
	return NULL;
}

void
link_put_counter(struct link_reader *reader, const char *name, uint64_t value, unsigned int bits)
{
	const struct link_reading *reading = link_reading_find(name);
	struct link_value *entry = &reader->batch.values[reader->batch.count];

	if (reading == NULL || reader->batch.count == LINK_MAX_VALUES)
		return;
	*entry = (struct link_value){reading, .value = value, .wraps = bits == 32};
	snprintf(entry->name, sizeof(entry->name), "%s", name);
	reader->batch.count++;
}

void
link_put(struct link_reader *reader, const char *name, uint64_t value)
{
	link_put_counter(reader, name, value, 64);
}

uint64_t
link_value(const struct link_reader *reader, const char *name)
{
	for (unsigned int i = 0; i < reader->batch.count; i++)
		if (strcmp(reader->batch.values[i].name, name) == 0)
			return reader->batch.values[i].value;
	return 0;
}

void
link_fact(struct link_reader *reader, const char *name, const char *format, ...)
{
	struct util_error text;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text.text, sizeof(text.text), format, arguments);
	va_end(arguments);
	reader->sink->fact(reader->sink, name, text.text);
}

void
link_put_fec(struct link_reader *reader, enum diagnosis_fec fec)
{
	static const char *const names[] = {
		[FEC_UNKNOWN] = "",	  [FEC_NONE] = "none",	    [FEC_FIRECODE] = "Firecode",
		[FEC_RS_528] = "RS(528)", [FEC_RS_544] = "RS(544)", [FEC_RS] = "RS",
	};

	if (fec != FEC_UNKNOWN)
		link_put(reader, "link_fec", fec);
	link_fact(reader, "fec", "%s", names[fec]);
}
