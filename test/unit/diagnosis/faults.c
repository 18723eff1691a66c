/* SPDX-License-Identifier: BSD-3-Clause */

/* Each fault, with all that it would do to the port's readings. */

#include "port.h"
#include "prm.h"

#define FAULT(name) static void name(struct port *port, unsigned int age UTIL_UNUSED)

static void
lose_link(struct port *port, unsigned int reason, unsigned int age)
{
	port_set(port, "link_up", 0);
	port_set(port, "link_down_reason", reason);
	if (age == 4) {
		port_error(port, FAULT_CAUSE_RETRY_EXCEEDED, FAULT_QUEUE_QP);
		port_error(port, FAULT_CAUSE_FLUSHED, FAULT_QUEUE_QP);
	}
}

static void
stop_tx(struct port *port)
{
	port_set(port, "dpdk_opackets", 0);
	port_set(port, "port_tx_packets_phy", 0);
	port_set(port, "dpdk_tx_pending", 512);
}

static void
overflow_port(struct port *port)
{
	port_set(port, "port_rx_discards_phy", 200000 + port_random(port, 100000));
	port_set(port, "port_tx_prio3_pause_duration", 300000);
}

FAULT(slow_polling)
{
	port_set(port, "dpdk_imissed", 100000 + port_random(port, 900000));
}

FAULT(empty_pool)
{
	port_set(port, "dpdk_mempool_free", 0);
	port_set(port, "dpdk_rx_nombuf", 4e6);
	port_set(port, "dpdk_imissed", 3e6);
}

FAULT(full_port)
{
	overflow_port(port);
}

FAULT(long_frames)
{
	port_set(port, "port_rx_oversize_pkts_phy", 20000);
}

FAULT(stalled_tx)
{
	stop_tx(port);
}

FAULT(pause_storm)
{
	port_set(port, "port_rx_prio3_pause_duration", 999000);
	stop_tx(port);
}

FAULT(sent_pause)
{
	port_set(port, "port_tx_prio3_pause_duration", 400000);
}

FAULT(incast)
{
	port_set(port, "cong_rp_cnp_handled", 200000);
	port_set(port, "rdma_port_out_of_sequence", 3000);
}

FAULT(far_end_off)
{
	lose_link(port, 2, age);
}

FAULT(flapping)
{
	if (age % 2 == 0)
		lose_link(port, 2, age);
}

FAULT(bad_cable)
{
	port_set(port, "port_rx_crc_errors_phy", 50 + port_random(port, 2000));
	port_set(port, "port_rx_symbol_err_phy", 50);
	port_set(port, "port_rx_corrected_bits_phy", 3e7);
	if (age % 8 == 7)
		lose_link(port, 15, 4);
}

FAULT(wrong_fec)
{
	lose_link(port, 38, age);
}

FAULT(pulled_module)
{
	port_set(port, "module_present", 0);
	lose_link(port, 1024, age);
}

FAULT(dead_laser)
{
	port_set(port, "module_tx_power_lane0", 1000);
	lose_link(port, 14, age);
}

FAULT(dirty_fibre)
{
	port_set(port, "module_rx_power_lane2", age < 6 ? 90000 : 30000);
	if (age >= 6)
		port_set(port, "port_rx_crc_errors_phy", 300);
}

FAULT(hot_module)
{
	port_set(port, "module_temperature", 71000 + 1000 * MIN(age, 10));
	if (age >= 8)
		lose_link(port, 1030, age - 8);
}

FAULT(narrow_slot)
{
	port_set(port, "pcie_width", 4);
	port_set(port, "outbound_pci_stalled_wr", 60);
	overflow_port(port);
}

FAULT(bad_riser)
{
	port_set(port, "pcie_aer_correctable", 200);
	port_set(port, "pcie_aer_nonfatal", age == 9);
}

FAULT(slow_memory)
{
	port_set(port, "outbound_pci_stalled_wr", 70);
	overflow_port(port);
}

FAULT(weak_slot)
{
	port_set(port, "pcie_power_insufficient", 1);
}

FAULT(unmapped_memory)
{
	struct observation seen = {{SIGNAL_IOMMU_FAULT},
				   OBSERVED_EVENT,
				   DIAGNOSIS_CLOCK_BOOT,
				   .time_ns = port->second * NS_PER_SEC};

	diagnosis_observe(port->engine, &seen);
	port_error(port, FAULT_CAUSE_LOCAL_PROTECTION, FAULT_QUEUE_QP);
}

FAULT(off_the_bus)
{
	port->health.verdict = FAULT_HEALTH_ALL_ONES;
	lose_link(port, 0, age);
}

FAULT(assertion)
{
	port->health.verdict = FAULT_HEALTH_SYNDROME;
	port->health.present = FAULT_HEALTH_HAS_SYNDROME;
	prm_set(port->health.buffer, PRM_HEALTH_SYNDROME, 0x08);
	stop_tx(port);
	if (age == 1)
		port_error(port, FAULT_CAUSE_QUEUE_FATAL, FAULT_QUEUE_QP);
}

FAULT(no_heartbeat)
{
	port->health.verdict = FAULT_HEALTH_STALLED;
}

FAULT(dead_peer)
{
	port_error(port, FAULT_CAUSE_RETRY_EXCEEDED, FAULT_QUEUE_QP);
	port_error(port, FAULT_CAUSE_FLUSHED, FAULT_QUEUE_QP);
}

FAULT(idle_peer)
{
	port_set(port, "rdma_port_rnr_nak_retry_err", 5000);
	if (age == 6)
		port_error(port, FAULT_CAUSE_RNR_RETRY_EXCEEDED, FAULT_QUEUE_QP);
}

FAULT(stale_key)
{
	port_error(port, FAULT_CAUSE_LOCAL_PROTECTION, FAULT_QUEUE_SQ);
}

FAULT(garbled_wqe)
{
	port_error(port, FAULT_CAUSE_LOCAL_QP_OP, FAULT_QUEUE_QP);
}

#define ROW(name, cause, ...) \
	{ \
#name, cause, name, __VA_ARGS__ \
	}

const struct fault faults[] = {
	ROW(slow_polling, CAUSE_RX_RING_FULL, .needs_link = true),
	ROW(empty_pool, CAUSE_RX_NO_MBUF, .needs_link = true),
	ROW(full_port, CAUSE_RX_PORT_BUFFER_FULL, {CAUSE_PAUSING_PEER}, true),
	ROW(long_frames, CAUSE_MTU_MISMATCH, .needs_link = true),
	ROW(stalled_tx, CAUSE_TX_STUCK),
	ROW(pause_storm, CAUSE_PAUSED_BY_PEER, .needs_link = true),
	ROW(sent_pause, CAUSE_PAUSING_PEER, .needs_link = true),
	ROW(incast, CAUSE_CONGESTION, .needs_link = true),
	ROW(far_end_off, CAUSE_LINK_DOWN, {CAUSE_LINK_FLAPPING}),
	ROW(flapping, CAUSE_LINK_FLAPPING, {CAUSE_LINK_DOWN}),
	ROW(bad_cable, CAUSE_LINK_ERRORS, {CAUSE_LINK_DOWN, CAUSE_LINK_FLAPPING}),
	ROW(wrong_fec, CAUSE_LINK_NEGOTIATION, {CAUSE_LINK_DOWN, CAUSE_LINK_FLAPPING}),
	ROW(pulled_module, CAUSE_MODULE_ABSENT, {CAUSE_LINK_DOWN, CAUSE_LINK_FLAPPING}),
	ROW(dead_laser, CAUSE_MODULE_FAULT, {CAUSE_LINK_DOWN, CAUSE_LINK_FLAPPING}),
	ROW(dirty_fibre, CAUSE_MODULE_SIGNAL, {CAUSE_LINK_ERRORS}),
	ROW(hot_module, CAUSE_OVERHEATING, {CAUSE_LINK_DOWN, CAUSE_LINK_FLAPPING}),
	ROW(narrow_slot, CAUSE_PCIE_DEGRADED, {CAUSE_RX_PORT_BUFFER_FULL}, true),
	ROW(bad_riser, CAUSE_PCIE_ERRORS),
	ROW(slow_memory, CAUSE_PCIE_BACKPRESSURE, {CAUSE_RX_PORT_BUFFER_FULL}, true),
	ROW(weak_slot, CAUSE_SLOT_POWER),
	ROW(unmapped_memory, CAUSE_IOMMU_FAULT),
	ROW(off_the_bus, CAUSE_DEVICE_LOST, {CAUSE_LINK_DOWN, CAUSE_LINK_FLAPPING}),
	ROW(assertion, CAUSE_FIRMWARE_FAULT),
	ROW(no_heartbeat, CAUSE_FIRMWARE_HUNG),
	ROW(dead_peer, CAUSE_PEER_UNREACHABLE),
	ROW(idle_peer, CAUSE_PEER_NOT_RECEIVING, .needs_link = true),
	ROW(stale_key, CAUSE_BAD_MEMORY_ACCESS),
	ROW(garbled_wqe, CAUSE_BAD_REQUEST),
	{NULL},
};
