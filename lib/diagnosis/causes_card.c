/* SPDX-License-Identifier: BSD-3-Clause */

/* The card, its firmware and its slot. */

#include "conditions.h"

#define SYNDROME_TOO_HOT 0x10

static bool
is_hot(const struct series *health)
{
	return (health->detail & HEALTH_SYNDROME_MASK) == SYNDROME_TOO_HOT;
}

CONDITION(hot_syndrome, "the syndrome is high_temperature")
{
	return is_hot(series);
}

CONDITION(fatal_syndrome, "it is critical, a hardware error, or asks for a reset")
{
	return !is_hot(series) && (series->detail & HEALTH_FATAL);
}

CONDITION(grave_syndrome, "the firmware does not rate it below an error")
{
	return !is_hot(series) && !(series->detail & HEALTH_MILD);
}

CONDITION(other_syndrome, "the syndrome is not high_temperature")
{
	return !is_hot(series);
}

CONDITION(hot_module, "the error is high temperature")
{
	return series->detail == MODULE_TOO_HOT;
}

CONDITION(starved_module, "the error is about the slot's power")
{
	return series->detail == MODULE_SLOT_POWER;
}

CONDITION(reason_heat, "that reason points to this cause")
{
	return link_reason_shows(engine, series, CAUSE_OVERHEATING);
}

CONDITION(reason_power, "that reason points to this cause")
{
	return link_reason_shows(engine, series, CAUSE_SLOT_POWER);
}

CONDITION(narrower_than_expected, "it is under the width that the site expects")
{
	return series->value > 0 && series->value < engine->expected.pcie_width;
}

/* What PCIe has to spare at the port's rate, in Mb/s, or 0 if that is not known. */
static int64_t
pcie_spare(const struct diagnosis_engine *engine)
{
	const struct series *speed = engine->series[SIGNAL_LINK_SPEED];
	int64_t needed = series_value(engine, SIGNAL_PCIE_NEEDED, 0);
	int64_t available = diagnosis_pcie_bandwidth(series_value(engine, SIGNAL_PCIE_SPEED, 0),
						     series_value(engine, SIGNAL_PCIE_WIDTH, 0));

	if (needed <= 0 && speed != NULL)
		needed = speed->peak;
	if (needed <= 0)
		needed = series_value(engine, SIGNAL_LINK_SPEED_CAPABLE, 0);
	return needed > 0 && available > 0 ? available - needed : 0;
}

CONDITION(too_little, "the port's rate needs more")
{
	return series->value > 0 && pcie_spare(engine) < 0;
}

CONDITION(need_unknown, "the port's rate is not known")
{
	return series->value > 0 && pcie_spare(engine) == 0;
}

CONDITION(enough, "it is enough for the port's rate")
{
	return series->value > 0 && pcie_spare(engine) > 0;
}

#define WIDTH .against = SIGNAL_PCIE_WIDTH_CAPABLE, .show = {SIGNAL_PCIE_SPEED, SIGNAL_LINK_SPEED}
#define SPEED .against = SIGNAL_PCIE_SPEED_CAPABLE, .show = {SIGNAL_PCIE_WIDTH, SIGNAL_LINK_SPEED}
#define SAVE_DUMP \
	"Save the evidence before any reset: `dpdk-nicdiag report` and `devlink health dump show " \
	"pci/$PCI reporter fw`. "
#define COOL_MODULE \
	"Read its temperature with `ethtool -m $NETDEV`. Raise the fan speed and clear the " \
	"airflow " \
	"over the cage, or use a module that needs less power, such as passive copper."

/* clang-format off */
const struct cause diagnosis_card_causes[] = {
	{CAUSE_FIRMWARE_FAULT, "firmware_fault", WHERE_NIC,
	 "The card's firmware or hardware has reported a fault",
	 SAVE_DUMP "Send both to the vendor with `devlink dev info pci/$PCI`; a newer firmware may "
	 "have the fix.",
	 RULES({SIGNAL_FW_HEALTH, IS, LOG_CRIT, CERTAIN, "The firmware has reported a fatal fault",
		.value = FAULT_HEALTH_SYNDROME, .when = &fatal_syndrome,
		.action = SAVE_DUMP "For this syndrome: $CHECK."},
	       {SIGNAL_FW_HEALTH, IS, LOG_CRIT, CERTAIN,
		"The kernel has reported a fatal fault of the device", .value = FAULT_HEALTH_FATAL},
	       {SIGNAL_FW_HEALTH, IS, LOG_ERR, CERTAIN, "The firmware has reported a fault",
		.value = FAULT_HEALTH_SYNDROME, .when = &grave_syndrome,
		.action = SAVE_DUMP "For this syndrome: $CHECK."},
	       {SIGNAL_FW_ERROR, RISES, LOG_ERR, CERTAIN, "The device has reported an internal error"},
	       {SIGNAL_FW_HEALTH, IS, LOG_ERR, LIKELY, "The firmware fails every command",
		.value = FAULT_HEALTH_FAILING},
	       {SIGNAL_FW_HEALTH, IS, LOG_WARNING, CERTAIN, "The firmware has reported a minor fault",
		.value = FAULT_HEALTH_SYNDROME, .when = &other_syndrome})},

	{CAUSE_FIRMWARE_HUNG, "firmware_hung", WHERE_NIC,
	 "The firmware has stopped answering",
	 SAVE_DUMP "If it does not recover, move the work away and reset the card: "
	 "`devlink dev reload pci/$PCI action fw_activate`, or power the host off and on.",
	 RULES({SIGNAL_FW_HEALTH, IS, LOG_ERR, CERTAIN, "The firmware's heartbeat has stopped",
		.value = FAULT_HEALTH_STALLED},
	       {SIGNAL_FW_INIT_TIMEOUT, RISES, LOG_ERR, CERTAIN, "The firmware never finished starting",
		.action = "Save `dmesg`, then power the host off and on; a reboot is not enough. If "
			  "it happens again, write the firmware anew. On a BlueField, check that "
			  "the Arm side has booted."},
	       {SIGNAL_FW_HEALTH, IS, LOG_ERR, LIKELY, "The firmware does not answer commands",
		.value = FAULT_HEALTH_UNRESPONSIVE},
	       {SIGNAL_FW_TIMEOUT, RISES, LOG_ERR, LIKELY, "A firmware command timed out"})},

	{CAUSE_DEVICE_LOST, "device_lost", WHERE_NIC,
	 "The device has been removed or reset, or cannot be reached over PCIe",
	 "See whether it is still there with `lspci -vv -s $PCI`, and why it went with "
	 "`journalctl -k | grep -E '$PCI|AER|DPC'`. If nobody reset or unbound it, check the card's "
	 "seating, power and cooling.",
	 RULES({SIGNAL_FW_HEALTH, IS, LOG_CRIT, CERTAIN, "The device does not answer on PCIe",
		.value = FAULT_HEALTH_ALL_ONES},
	       {SIGNAL_FW_HEALTH, IS, LOG_ERR, CERTAIN, "The device was removed or reset",
		.value = FAULT_HEALTH_REMOVED},
	       {SIGNAL_FW_HEALTH, IS, LOG_ERR, CERTAIN, "The device is disabled, or being reset",
		.value = FAULT_HEALTH_DISABLED},
	       {SIGNAL_DEVICE_GONE, RISES, LOG_ERR, CERTAIN, "The device is gone"})},

	{CAUSE_OVERHEATING, "overheating", WHERE_HOST,
	 "The card or its module is too hot",
	 "Read the temperatures with `sensors 'mlx5-*'` and `ethtool -m $NETDEV`. Raise the fan "
	 "speed, and clear the airflow over the card.",
	 RULES({SIGNAL_FW_HEALTH, IS, LOG_CRIT, CERTAIN, "The card is too hot to work",
		.value = FAULT_HEALTH_SYNDROME, .when = &hot_syndrome},
	       {SIGNAL_MODULE_ERROR, RISES, LOG_ERR, CERTAIN, "The module was shut down for its heat",
		.when = &hot_module, .action = COOL_MODULE},
	       {SIGNAL_LINK_REASON, HOLDS, LOG_ERR, CERTAIN, "The module was shut down for its heat",
		.when = &reason_heat, .action = COOL_MODULE},
	       {SIGNAL_TEMPERATURE, REACHES, LOG_ERR, CERTAIN, "The module is too hot",
		.against = SIGNAL_TEMPERATURE_ALARM, .action = COOL_MODULE},
	       {SIGNAL_CARD_TEMPERATURE, REACHES, LOG_ERR, CERTAIN, "The card is too hot",
		.against = SIGNAL_CARD_TEMPERATURE_LIMIT},
	       {SIGNAL_TEMPERATURE, REACHES, LOG_WARNING, CERTAIN,
		"The module is close to its highest temperature",
		.against = SIGNAL_TEMPERATURE_WARNING, .action = COOL_MODULE},
	       {SIGNAL_TOO_HOT, RISES, LOG_WARNING, CERTAIN,
		"A sensor of the card is over its temperature limit"})},

	{CAUSE_PCIE_ERRORS, "pcie_errors", WHERE_HOST,
	 "The PCIe link to the card has errors",
	 "`dpdk-nicdiag status` names the hop. Save `lspci -vv -s $PCI` and `journalctl -k | grep "
	 "-E 'AER|DPC'`. Then reseat the card and its riser, or try another slot.",
	 RULES({SIGNAL_DPC, RISES, LOG_CRIT, CERTAIN,
		"The PCIe link was shut down after an uncorrected error"},
	       {SIGNAL_AER_FATAL, RISES, LOG_CRIT, CERTAIN, "The PCIe link had a fatal error"},
	       {SIGNAL_AER_NONFATAL, RISES, LOG_ERR, CERTAIN,
		"The PCIe link had an error that could not be corrected"},
	       {SIGNAL_AER_CORRECTABLE, RISES, LOG_WARNING, CERTAIN,
		"The PCIe link has many corrected errors", .limit = LIMIT_PCIE_CORRECTED},
	       {SIGNAL_PCIE_RECOVERIES, RISES, LOG_WARNING, LIKELY,
		"The PCIe link keeps having to recover", .limit = LIMIT_PCIE_CORRECTED})},

	{CAUSE_PCIE_DEGRADED, "pcie_degraded", WHERE_HOST,
	 "A PCIe link on the way to the card is narrower or slower than the card can do",
	 "`dpdk-nicdiag status` names the hop, as does LnkSta in `lspci -vv -s $PCI` and the "
	 "bridges above it. Reseat the card, check the slot's speed and bifurcation in the BIOS, "
	 "or move it to a better slot.",
	 RULES({SIGNAL_PCIE_WIDTH, HOLDS, LOG_ERR, CERTAIN,
		"The PCIe link is narrower than this site expects",
		.when = &narrower_than_expected, .show = {SIGNAL_PCIE_WIDTH_CAPABLE}},
	       {SIGNAL_PCIE_WIDTH, FALLS_BELOW, LOG_WARNING, CERTAIN,
		"The PCIe link is too narrow for the port's rate", WIDTH, .when = &too_little},
	       {SIGNAL_PCIE_SPEED, FALLS_BELOW, LOG_WARNING, CERTAIN,
		"The PCIe link is too slow for the port's rate", SPEED, .when = &too_little},
	       {SIGNAL_PCIE_WIDTH, FALLS_BELOW, LOG_WARNING, CERTAIN,
		"The PCIe link is narrower than the card can do", WIDTH, .when = &need_unknown},
	       {SIGNAL_PCIE_SPEED, FALLS_BELOW, LOG_WARNING, CERTAIN,
		"The PCIe link is slower than the card can do", SPEED, .when = &need_unknown},
	       {SIGNAL_PCIE_WIDTH, FALLS_BELOW, LOG_NOTICE, CERTAIN,
		"The PCIe link is narrower than the card can do, but enough for the port's rate",
		WIDTH, .when = &enough},
	       {SIGNAL_PCIE_SPEED, FALLS_BELOW, LOG_NOTICE, CERTAIN,
		"The PCIe link is slower than the card can do, but enough for the port's rate",
		SPEED, .when = &enough})},

	{CAUSE_PCIE_BACKPRESSURE, "pcie_backpressure", WHERE_HOST,
	 "The host does not take data from the card as fast as it arrives",
	 "Keep the packets' memory and cores on the card's NUMA node (`cat "
	 "/sys/bus/pci/devices/$PCI/numa_node`). Check the link and relaxed ordering in `lspci -vv "
	 "-s $PCI`, and boot with iommu=pt if the IOMMU translates.",
	 RULES({SIGNAL_PCIE_OVERFLOW, RISES, LOG_WARNING, CERTAIN,
		"Packets are lost because PCIe cannot keep up",
		.limit = LIMIT_DROPS, .share = LIMIT_DROP_SHARE, .loses_packets = true,
		.show = {SIGNAL_DEVICE_NODE, SIGNAL_MEMPOOL_NODE}},
	       {SIGNAL_PCIE_STALLED, REACHES, LOG_WARNING, LIKELY,
		"The card spends much of its time waiting for PCIe", .limit = LIMIT_PCIE_STALL,
		.show = {SIGNAL_DEVICE_NODE, SIGNAL_MEMPOOL_NODE}},
	       {SIGNAL_PCIE_STALL_SECONDS, RISES, LOG_WARNING, LIKELY,
		"The card spends much of its time waiting for PCIe",
		.limit = LIMIT_PCIE_STALL_SECONDS})},

	{CAUSE_SLOT_POWER, "slot_power", WHERE_HOST,
	 "The slot offers less power than the card needs",
	 "Read SlotPowerLimit in `lspci -vv -s $PCI`. Move the card to a 75 W slot, or connect its "
	 "auxiliary power. Some BIOSes state the limit wrongly, so look for an update.",
	 RULES({SIGNAL_MODULE_ERROR, RISES, LOG_ERR, CERTAIN,
		"The slot has too little power for the module", .when = &starved_module},
	       {SIGNAL_LINK_REASON, HOLDS, LOG_ERR, CERTAIN,
		"The slot has too little power for the module", .when = &reason_power},
	       {SIGNAL_POWER_SHORT, IS, LOG_WARNING, CERTAIN,
		"The slot offers less power than the card needs",
		.value = 1, .show = {SIGNAL_SLOT_POWER}})},

	{CAUSE_IOMMU_FAULT, "iommu_fault", WHERE_HOST,
	 "The IOMMU refused the card an access to memory",
	 "See the addresses with `journalctl -k | grep -E 'DMAR|AMD-Vi|smmu'`. Look for memory that "
	 "was freed or unmapped while a queue still used it. With GPU memory, boot with iommu=pt "
	 "and turn ACS off.",
	 RULES({SIGNAL_IOMMU_FAULT, RISES, LOG_ERR, CERTAIN,
		"The IOMMU refused the card an access to memory"})},
	{CAUSE_NONE},
};
/* clang-format on */
