/* SPDX-License-Identifier: BSD-3-Clause */

#include "prm.h"
#include "util.h"

static const struct prm_counter q_counters[] = {
	{"rx_write_requests", 0x10, 32, .in_sysfs = true},
	{"rx_read_requests", 0x18, 32, .in_sysfs = true},
	{"rx_atomic_requests", 0x20, 32, .in_sysfs = true},
	{"rx_dct_connect", 0x28, 32, .in_sysfs = true},
	{"out_of_buffer", 0x30, 32, .in_sysfs = true},
	{"out_of_sequence", 0x38, 32, .gate = PRM_CAP_Q_OUT_OF_SEQUENCE, .in_sysfs = true},
	{"duplicate_request", 0x40, 32, .gate = PRM_CAP_Q_RETRANSMISSION, .in_sysfs = true},
	{"rnr_nak_retry_err", 0x48, 32, .gate = PRM_CAP_Q_RETRANSMISSION, .in_sysfs = true},
	{"packet_seq_err", 0x50, 32, .gate = PRM_CAP_Q_RETRANSMISSION, .in_sysfs = true},
	{"implied_nak_seq_err", 0x58, 32, .gate = PRM_CAP_Q_RETRANSMISSION, .in_sysfs = true},
	{"local_ack_timeout_err", 0x60, 32, .gate = PRM_CAP_Q_RETRANSMISSION, .in_sysfs = true},
	{"req_rnr_retries_exceeded", 0x70, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"resp_local_length_error", 0x78, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"req_local_length_error", 0x7c, 32, .gate = PRM_CAP_Q_ERRORS},
	{"resp_local_qp_error", 0x80, 32, .gate = PRM_CAP_Q_ERRORS},
	{"local_operation_error", 0x84, 32, .gate = PRM_CAP_Q_ERRORS},
	{"resp_local_protection", 0x88, 32, .gate = PRM_CAP_Q_ERRORS},
	{"req_local_protection", 0x8c, 32, .gate = PRM_CAP_Q_ERRORS},
	{"resp_cqe_error", 0x90, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"req_cqe_error", 0x94, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"req_mw_binding", 0x98, 32, .gate = PRM_CAP_Q_ERRORS},
	{"req_bad_response", 0x9c, 32, .gate = PRM_CAP_Q_ERRORS},
	{"req_remote_invalid_request", 0xa0, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"resp_remote_invalid_request", 0xa4, 32, .gate = PRM_CAP_Q_ERRORS},
	{"req_remote_access_errors", 0xa8, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"resp_remote_access_errors", 0xac, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"req_remote_operation_errors", 0xb0, 32, .gate = PRM_CAP_Q_ERRORS},
	{"req_transport_retries_exceeded", 0xb4, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"cq_overflow", 0xb8, 32, .gate = PRM_CAP_Q_ERRORS},
	{"resp_cqe_flush_error", 0xbc, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"req_cqe_flush_error", 0xc0, 32, .gate = PRM_CAP_Q_ERRORS, .in_sysfs = true},
	{"roce_adp_retrans", 0xc8, 32, .gate = PRM_CAP_Q_ROCE_ACCL, .in_sysfs = true},
	{"roce_adp_retrans_to", 0xcc, 32, .gate = PRM_CAP_Q_ROCE_ACCL, .in_sysfs = true},
	{"roce_slow_restart", 0xd0, 32, .gate = PRM_CAP_Q_ROCE_ACCL, .in_sysfs = true},
	{"roce_slow_restart_cnps", 0xd4, 32, .gate = PRM_CAP_Q_ROCE_ACCL, .in_sysfs = true},
	{"roce_slow_restart_trans", 0xd8, 32, .gate = PRM_CAP_Q_ROCE_ACCL, .in_sysfs = true},
};

static const struct prm_counter vnic_counters[] = {
	{"total_error_queues", 0x14, 32, .gate = PRM_CAP_VNIC_QUEUES},
	{"send_queue_priority_update_flow", 0x18, 32, .gate = PRM_CAP_VNIC_QUEUES},
	{"nic_receive_steering_discard", 0x20, 64, .gate = PRM_CAP_VNIC_STEERING_DISCARD},
	{"receive_discard_vport_down", 0x28, 64, .gate = PRM_CAP_VNIC_RX_VPORT_DOWN},
	{"transmit_discard_vport_down", 0x30, 64, .gate = PRM_CAP_VNIC_TX_VPORT_DOWN},
	{"async_eq_overrun", 0x38, 32, .gate = PRM_CAP_VNIC_EQ_OVERRUN},
	{"comp_eq_overrun", 0x3c, 32, .gate = PRM_CAP_VNIC_EQ_OVERRUN},
	{"invalid_command", 0x44, 32, .gate = PRM_CAP_VNIC_INVALID_COMMAND},
	{"quota_exceeded_command", 0x48, 32, .gate = PRM_CAP_VNIC_QUOTA_EXCEEDED},
	{"internal_rq_out_of_buffer", 0x4c, 32, .gate = PRM_CAP_VNIC_INTERNAL_RQ},
	{"cq_overrun", 0x50, 32, .gate = PRM_CAP_VNIC_CQ_OVERRUN},
	{"eth_wqe_too_small", 0x54, 32, .gate = PRM_CAP_VNIC_WQE_TOO_SMALL},
	{"generated_pkt_steering_fail", 0x70, 64, .gate = PRM_CAP_VNIC_STEERING_FAIL},
	{"handled_pkt_steering_fail", 0x78, 64, .gate = PRM_CAP_VNIC_STEERING_FAIL},
};

static const struct prm_counter congestion_counters[] = {
	{"rp_cnp_ignored", 0x18, 64, .gate = PRM_CAP_CONGESTION_QUERY, .in_sysfs = true},
	{"rp_cnp_handled", 0x20, 64, .gate = PRM_CAP_CONGESTION_QUERY, .in_sysfs = true},
	{"np_ecn_marked_roce_packets", 0x54, 64, .gate = PRM_CAP_CONGESTION_QUERY,
	 .in_sysfs = true},
	{"np_cnp_sent", 0x5c, 64, .gate = PRM_CAP_CONGESTION_QUERY, .in_sysfs = true},
};

/* From here on, the names are ethtool's. The first rows are also PRM_COUNTERS_PPCNT. */
#define PPCNT_COUNTERS 13
static const struct prm_counter port_counters[] = {
	{"rx_crc_errors_phy", 0x18, 64, PRM_PPCNT_IEEE_802_3},
	{"rx_oversize_pkts_phy", 0x68, 64, PRM_PPCNT_IEEE_802_3},
	{"rx_symbol_err_phy", 0x70, 64, PRM_PPCNT_IEEE_802_3},
	{"rx_pause_ctrl_phy", 0x90, 64, PRM_PPCNT_IEEE_802_3},
	{"tx_pause_ctrl_phy", 0x98, 64, PRM_PPCNT_IEEE_802_3},
	{"rx_discards_phy", 0x18, 64, PRM_PPCNT_RFC_2863},
	{"tx_discards_phy", 0x40, 64, PRM_PPCNT_RFC_2863},
	{"rx_buffer_passed_thres_phy", 0x30, 64, PRM_PPCNT_EXTENDED, PRM_PCAM_BUFFER_FULLNESS},
	{"rx_icrc_encapsulated", 0x40, 64, PRM_PPCNT_EXTENDED, PRM_PCAM_ICRC_COUNTER,
	 .in_sysfs = true},
	{"link_down_events_phy", 0xc8, 32, PRM_PPCNT_PHY},
	{"rx_bits_phy", 0x10, 64, PRM_PPCNT_PHY_STATISTICS, PRM_PCAM_PHY_STATISTICS},
	{"rx_pcs_symbol_err_phy", 0x18, 64, PRM_PPCNT_PHY_STATISTICS, PRM_PCAM_PHY_STATISTICS},
	{"rx_corrected_bits_phy", 0x20, 64, PRM_PPCNT_PHY_STATISTICS, PRM_PCAM_PHY_STATISTICS},

	{"tx_packets_phy", 0x08, 64, PRM_PPCNT_IEEE_802_3},
	{"rx_packets_phy", 0x10, 64, PRM_PPCNT_IEEE_802_3},
	{"tx_bytes_phy", 0x28, 64, PRM_PPCNT_IEEE_802_3},
	{"rx_bytes_phy", 0x30, 64, PRM_PPCNT_IEEE_802_3},
	{"rx_in_range_len_errors_phy", 0x58, 64, PRM_PPCNT_IEEE_802_3},
	{"rx_out_of_range_len_phy", 0x60, 64, PRM_PPCNT_IEEE_802_3},
	{"tx_errors_phy", 0x48, 64, PRM_PPCNT_RFC_2863},
	{"rx_undersize_pkts_phy", 0x38, 64, PRM_PPCNT_RFC_2819},
	{"rx_fragments_phy", 0x48, 64, PRM_PPCNT_RFC_2819},
	{"rx_jabbers_phy", 0x50, 64, PRM_PPCNT_RFC_2819},
	/* These two are read at priority 0, and need PRM_DEBUG_CAP_STALL_DETECT as well. */
	{"tx_pause_storm_warning_events", 0x88, 64, PRM_PPCNT_PER_PRIORITY, PRM_PCAM_PFCC_MASK},
	{"tx_pause_storm_error_events", 0x90, 64, PRM_PPCNT_PER_PRIORITY, PRM_PCAM_PFCC_MASK},
	/* ethtool shows these two only among its FEC statistics. */
	{"rs_fec_corrected_blocks", 0x80, 64, PRM_PPCNT_PHY},
	{"rs_fec_uncorrectable_blocks", 0x88, 64, PRM_PPCNT_PHY},
	{"rx_err_lane_0_phy", 0x28, 64, PRM_PPCNT_PHY_STATISTICS, PRM_PCAM_LANE_COUNTERS},
	{"rx_err_lane_1_phy", 0x30, 64, PRM_PPCNT_PHY_STATISTICS, PRM_PCAM_LANE_COUNTERS},
	{"rx_err_lane_2_phy", 0x38, 64, PRM_PPCNT_PHY_STATISTICS, PRM_PCAM_LANE_COUNTERS},
	{"rx_err_lane_3_phy", 0x40, 64, PRM_PPCNT_PHY_STATISTICS, PRM_PCAM_LANE_COUNTERS},
};

static const struct prm_counter priority_counters[] = {
	{"rx_prioN_bytes", 0x08, 64, PRM_PPCNT_PER_PRIORITY},
	{"rx_prioN_packets", 0x28, 64, PRM_PPCNT_PER_PRIORITY},
	{"tx_prioN_bytes", 0x30, 64, PRM_PPCNT_PER_PRIORITY},
	{"tx_prioN_packets", 0x50, 64, PRM_PPCNT_PER_PRIORITY},
	{"rx_prioN_pause", 0x58, 64, PRM_PPCNT_PER_PRIORITY},
	{"rx_prioN_pause_duration", 0x60, 64, PRM_PPCNT_PER_PRIORITY},
	{"tx_prioN_pause", 0x68, 64, PRM_PPCNT_PER_PRIORITY},
	{"tx_prioN_pause_duration", 0x70, 64, PRM_PPCNT_PER_PRIORITY},
	{"rx_prioN_pause_transition", 0x78, 64, PRM_PPCNT_PER_PRIORITY},
	{"rx_prioN_discards", 0x80, 64, PRM_PPCNT_PER_PRIORITY},
	/* These need PRM_CAP_BUFFER_COUNTERS. */
	{"rx_prioN_buf_discard", 0x10, 64, PRM_PPCNT_PER_CLASS},
	{"rx_prioN_cong_discard", 0x08, 64, PRM_PPCNT_PER_CLASS_CONGESTION},
	{"rx_prioN_marked", 0x10, 64, PRM_PPCNT_PER_CLASS_CONGESTION},
};

static const struct prm_counter pcie_counters[] = {
	{"rx_pci_signal_integrity", 0x10, 32, .gate = PRM_MCAM_PCIE_COUNTERS},
	{"tx_pci_signal_integrity", 0x14, 32, .gate = PRM_MCAM_PCIE_COUNTERS},
	{"outbound_pci_buffer_overflow", 0x30, 64, .gate = PRM_MCAM_PCIE_OVERFLOW},
	/* These two are gauges: the percentage of the last second. */
	{"outbound_pci_stalled_rd", 0x38, 32, .gate = PRM_MCAM_PCIE_STALLS},
	{"outbound_pci_stalled_wr", 0x3c, 32, .gate = PRM_MCAM_PCIE_STALLS},
	{"outbound_pci_stalled_rd_events", 0x40, 32, .gate = PRM_MCAM_PCIE_STALLS},
	{"outbound_pci_stalled_wr_events", 0x44, 32, .gate = PRM_MCAM_PCIE_STALLS},
};

static const struct prm_counter vport_counters[] = {
	{"rx_vport_broadcast_packets", 0x70, 64}, {"rx_vport_broadcast_bytes", 0x78, 64},
	{"tx_vport_broadcast_packets", 0x80, 64}, {"tx_vport_broadcast_bytes", 0x88, 64},
	{"rx_vport_unicast_packets", 0x90, 64},	  {"rx_vport_unicast_bytes", 0x98, 64},
	{"tx_vport_unicast_packets", 0xa0, 64},	  {"tx_vport_unicast_bytes", 0xa8, 64},
	{"rx_vport_multicast_packets", 0xb0, 64}, {"rx_vport_multicast_bytes", 0xb8, 64},
	{"tx_vport_multicast_packets", 0xc0, 64}, {"tx_vport_multicast_bytes", 0xc8, 64},
};

_Static_assert(MAX(UTIL_DIM(q_counters), UTIL_DIM(port_counters)) <= PRM_MAX_COUNTERS,
	       "the longest tables fit");

const struct prm_counter_table prm_counter_tables[PRM_COUNTER_KINDS] = {
	[PRM_COUNTERS_Q] = {q_counters, UTIL_DIM(q_counters)},
	[PRM_COUNTERS_VNIC] = {vnic_counters, UTIL_DIM(vnic_counters)},
	[PRM_COUNTERS_CONGESTION] = {congestion_counters, UTIL_DIM(congestion_counters)},
	[PRM_COUNTERS_PPCNT] = {port_counters, PPCNT_COUNTERS},
};

const struct prm_counter_table prm_port_counters = {port_counters, UTIL_DIM(port_counters)};
const struct prm_counter_table prm_priority_counters = {priority_counters,
							UTIL_DIM(priority_counters)};
const struct prm_counter_table prm_pcie_counters = {pcie_counters, UTIL_DIM(pcie_counters)};
const struct prm_counter_table prm_vport_counters = {vport_counters, UTIL_DIM(vport_counters)};

uint64_t
prm_counter_get(const void *buffer, const struct prm_counter *counter)
{
	if (counter->bits == 64)
		return prm_get64(buffer, counter->offset);
	return prm_get(buffer, PRM_FIELD(counter->offset, 31, 0));
}

void
prm_counter_set(void *buffer, const struct prm_counter *counter, uint64_t value)
{
	if (counter->bits == 64)
		prm_set64(buffer, counter->offset, value);
	else
		prm_set(buffer, PRM_FIELD(counter->offset, 31, 0), (uint32_t)value);
}
