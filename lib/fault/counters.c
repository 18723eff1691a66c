/* SPDX-License-Identifier: BSD-3-Clause */

/* What each counter counts, and what to check when it rises. */

#include "fault_private.h"

#define CHECK_POSTING "that this host posts receive buffers fast enough, and enough of them"
#define CHECK_PEER_POSTING "that the peer posts receive buffers fast enough"
#define CHECK_LOSS \
	"the fabric for lost or reordered packets: switch drops, flow control and link errors"
#define CHECK_ACKS \
	"the fabric for lost acknowledgements, and whether the peer's timeout is too short"
#define CHECK_SILENT_PEER "whether the peer was still running; then the fabric for loss"
#define CHECK_SIZES "this host's receive buffers and QP settings against what the peer sends"
#define CHECK_REQUESTS "the work requests that this host posts"
#define CHECK_LOCAL_KEYS "how this host registers its memory, and for how long"
#define CHECK_REMOTE_KEYS \
	"the remote keys and addresses in use, and the regions' access flags and lifetimes"
#define CHECK_FIRST_ERROR "the first error completion, which gives the cause"
#define CHECK_FLUSHES \
	"the first error on those queues; flushes alone are normal when connections close"
#define CHECK_PEER_LOG "the peer's log and counters at the same time"
#define CHECK_CQ_SIZE "the size of completion queues, and that they are polled"
#define CHECK_VPORT "the virtual port's state, on the host that manages the embedded switch"
#define CHECK_INTERRUPTS "whether the device's interrupts are held up"
#define CHECK_STEERING "steering rules that lead nowhere, or in a circle"
#define CHECK_CONGESTION "the fabric for congestion, if it rises fast; some is normal under load"
#define CHECK_CABLE "the cable, the modules, and the error correction mode at both ends"
#define CHECK_BACKPRESSURE "whether this host keeps up: PCIe width and speed, and memory bandwidth"

static const struct fault_counter queue_counters[] = {
	{"rx_write_requests", "RDMA write requests received"},
	{"rx_read_requests", "RDMA read requests received"},
	{"rx_atomic_requests", "atomic requests received"},
	{"rx_dct_connect", "connection requests received by DC targets"},
	{"out_of_buffer",
	 "packets dropped because a queue had no receive buffer; net_mlx5's queues are not in the "
	 "kernel's count",
	 NULL, CHECK_POSTING},
	{"out_of_sequence", "packets received out of sequence", "rq_num_oos", CHECK_LOSS},
	{"duplicate_request", "requests received a second time", "rq_num_dup", CHECK_ACKS},
	{"rnr_nak_retry_err",
	 "receiver-not-ready NAKs received while retries remained; near to mlx4's sq_num_rnr", NULL,
	 CHECK_PEER_POSTING},
	{"packet_seq_err",
	 "sequence-error NAKs received while retries remained; near to mlx4's sq_num_oos", NULL,
	 CHECK_LOSS},
	{"implied_nak_seq_err",
	 "responses to reads or atomics that showed an earlier response to be lost", NULL,
	 CHECK_LOSS},
	{"local_ack_timeout_err",
	 "acknowledgement timeouts while retries remained; near to mlx4's sq_num_to", NULL,
	 CHECK_SILENT_PEER},
	{"req_rnr_retries_exceeded", "sends that used up their receiver-not-ready retries",
	 "sq_num_rree", CHECK_PEER_POSTING},
	{"req_transport_retries_exceeded",
	 "requests that used up their retries with no acknowledgement", "sq_num_tree",
	 CHECK_SILENT_PEER},
	{"resp_local_length_error", "messages too long for their receive buffer", "rq_num_lle",
	 CHECK_SIZES},
	{"req_local_length_error", "send requests with a bad length", "sq_num_lle", CHECK_REQUESTS},
	{"resp_local_qp_error", "malformed receive requests", "rq_num_lqpoe", CHECK_REQUESTS},
	{"local_operation_error", "malformed send requests", "sq_num_lqpoe", CHECK_REQUESTS},
	{"resp_local_protection", "receive buffers that their key did not cover", "rq_num_lpe",
	 CHECK_LOCAL_KEYS},
	{"req_local_protection", "send buffers that their key did not cover", "sq_num_lpe",
	 CHECK_LOCAL_KEYS},
	{"resp_cqe_error", "receive completions with an error", "rq_num_wrfe", CHECK_FIRST_ERROR},
	{"req_cqe_error", "send completions with an error", "sq_num_wrfe", CHECK_FIRST_ERROR},
	{"resp_cqe_flush_error", "receive requests flushed from a stopped queue", NULL,
	 CHECK_FLUSHES},
	{"req_cqe_flush_error", "send requests flushed from a stopped queue", NULL, CHECK_FLUSHES},
	{"req_mw_binding", "failed bindings of memory windows", "sq_num_mwbe", CHECK_LOCAL_KEYS},
	{"req_bad_response", "responses that did not fit their request", "sq_num_bre",
	 CHECK_PEER_LOG},
	{"req_remote_invalid_request", "requests that the peer rejected as invalid", "sq_num_rire",
	 CHECK_PEER_LOG},
	{"resp_remote_invalid_request", "requests from the peer that were rejected as invalid",
	 "rq_num_rire", CHECK_SIZES},
	{"req_remote_access_errors", "requests for which the peer refused access to its memory",
	 "sq_num_rae", CHECK_REMOTE_KEYS},
	{"resp_remote_access_errors", "requests from the peer that were refused access to memory",
	 "rq_num_rae", CHECK_REMOTE_KEYS},
	{"req_remote_operation_errors", "requests that the peer failed to carry out", "sq_num_roe",
	 CHECK_PEER_LOG},
	{"cq_overflow", "completion queue overruns; whose they are is not documented", NULL,
	 CHECK_CQ_SIZE},
	{"roce_adp_retrans", "adaptive retransmissions", NULL, CHECK_LOSS},
	{"roce_adp_retrans_to", "timeouts reached in adaptive retransmission", NULL,
	 CHECK_SILENT_PEER},
	{"roce_slow_restart", "times that slow restart was used", NULL, CHECK_LOSS},
	{"roce_slow_restart_cnps", "congestion notifications made by slow restart", NULL,
	 CHECK_LOSS},
	{"roce_slow_restart_trans", "changes of state into slow restart", NULL, CHECK_LOSS},
};

static const struct fault_counter vnic_counters[] = {
	{"total_error_queues", "queues that an asynchronous error or a failed command has stopped",
	 NULL, CHECK_FIRST_ERROR, .may_fall = true},
	{"send_queue_priority_update_flow", "changes of a send queue's priority or service level"},
	{"nic_receive_steering_discard", "received packets that matched no steering rule", NULL,
	 "the steering rules, if these packets were wanted"},
	{"receive_discard_vport_down", "received packets dropped while the virtual port was down",
	 NULL, CHECK_VPORT},
	{"transmit_discard_vport_down", "sent packets dropped while the virtual port was down",
	 NULL, CHECK_VPORT},
	{"async_eq_overrun", "overruns of a queue of asynchronous events", NULL, CHECK_INTERRUPTS},
	{"comp_eq_overrun", "overruns of a queue of completion events", NULL, CHECK_INTERRUPTS},
	{"invalid_command", "commands that the firmware refused as invalid", NULL,
	 "the kernel log for failed commands; probes for optional features count too"},
	{"quota_exceeded_command", "commands refused because the function was over its quota", NULL,
	 "leaked objects, and the function's limits"},
	{"internal_rq_out_of_buffer",
	 "packets dropped because a queue inside the device, such as a hairpin queue, was full",
	 NULL, "the size of the hairpin queues"},
	{"cq_overrun", "completion queue overruns", "num_cqovf", CHECK_CQ_SIZE},
	{"eth_wqe_too_small",
	 "received packets dropped because they were larger than the receive buffer", NULL,
	 "the MTU against the size of receive buffers"},
	{"generated_pkt_steering_fail", "packets from this function on which steering failed", NULL,
	 CHECK_STEERING},
	{"handled_pkt_steering_fail", "packets for this function on which steering failed", NULL,
	 CHECK_STEERING},
	{"icm_consumption",
	 "the device's context memory that the function holds, in units of 4 KiB", NULL, NULL,
	 true},
	{"bar_uar_access", "reads and writes of the function's doorbell pages"},
	{"odp_local_triggered_page_fault",
	 "on-demand paging faults caused by this host's requests"},
	{"odp_remote_triggered_page_fault", "on-demand paging faults caused by a peer's requests"},
};

static const struct fault_counter congestion_counters[] = {
	{"rp_cnp_ignored", "congestion notifications received and ignored", NULL,
	 "that congestion control is enabled for this priority"},
	{"rp_cnp_handled", "congestion notifications received, on which this host slowed down",
	 NULL, CHECK_CONGESTION},
	{"np_ecn_marked_roce_packets", "RoCE packets received with a congestion mark", NULL,
	 CHECK_CONGESTION},
	{"np_cnp_sent", "congestion notifications sent", NULL, CHECK_CONGESTION},
	{"cc_rx_ce_pkts", "packets received with a congestion mark; an optional counter", NULL,
	 CHECK_CONGESTION},
	{"cc_rx_cnp_pkts", "congestion notifications received; an optional counter", NULL,
	 CHECK_CONGESTION},
	{"cc_tx_cnp_pkts", "congestion notifications sent; an optional counter", NULL,
	 CHECK_CONGESTION},
};

static const struct fault_counter port_counters[] = {
	{"rx_crc_errors_phy", "frames received with a bad checksum", NULL, CHECK_CABLE},
	{"rx_oversize_pkts_phy", "frames received that were longer than the port allows", NULL,
	 "the MTU at both ends of the link"},
	{"rx_symbol_err_phy", "frames dropped for symbol errors", NULL, CHECK_CABLE},
	{"rx_pause_ctrl_phy", "pause frames received", NULL,
	 "congestion at the other end of the link"},
	{"tx_pause_ctrl_phy", "pause frames sent", NULL, CHECK_BACKPRESSURE},
	{"rx_discards_phy", "frames dropped because the port's buffer was full", NULL,
	 CHECK_BACKPRESSURE},
	{"tx_discards_phy", "frames dropped before they were sent", NULL,
	 "whether the link was down, or paused for long"},
	{"rx_buffer_passed_thres_phy", "times that the port's receive buffer was nearly full", NULL,
	 CHECK_BACKPRESSURE},
	{"rx_icrc_encapsulated", "RoCE packets received with a bad invariant checksum", NULL,
	 "devices on the path that rewrite or corrupt packets"},
	{"link_down_events_phy", "times that the link went down", NULL, CHECK_CABLE},
	{"rx_bits_phy", "bits received, from which error rates are worked out"},
	{"rx_pcs_symbol_err_phy", "symbol errors that forward error correction did not mend", NULL,
	 CHECK_CABLE},
	{"rx_corrected_bits_phy",
	 "bits mended by forward error correction, of which some are normal"},
	{"rx_err_lane_0_phy", "bit errors on one lane before correction; each lane has one"},
	{"rx_packets_phy", "frames received with a good checksum"},
	{"tx_packets_phy", "frames sent"},
	{"rx_bytes_phy", "bytes received"},
	{"tx_bytes_phy", "bytes sent"},
	{"rx_in_range_len_errors_phy", "frames dropped because their length field was wrong", NULL,
	 CHECK_CABLE},
	{"tx_errors_phy", "frames not sent because they were longer than the port allows", NULL,
	 "the port's MTU against what the application sends"},
	{"rx_prio0_buf_discard",
	 "frames dropped because this host's buffer was full; each priority has one", NULL,
	 CHECK_BACKPRESSURE},
	{"rx_global_pause_duration", "microseconds for which the far end paused this port", NULL,
	 "congestion at the other end of the link"},
	{"tx_global_pause_duration", "microseconds for which this port paused the far end", NULL,
	 CHECK_BACKPRESSURE},
	{"tx_pause_storm_error_events",
	 "times that this host stopped receiving for so long that the port gave up pausing", NULL,
	 CHECK_BACKPRESSURE},
};

static const struct fault_counter pcie_counters[] = {
	{"rx_pci_signal_integrity", "recoveries of the PCIe link that the card began", NULL,
	 "the slot, the riser and the card's seating"},
	{"outbound_pci_stalled_wr",
	 "the percentage of the last second in which the card could not write to the host", NULL,
	 NULL, true},
	{"outbound_pci_stalled_wr_events", "seconds in which that was over 30%", NULL,
	 CHECK_BACKPRESSURE},
	{"outbound_pci_buffer_overflow", "packets dropped because the PCIe buffer was full", NULL,
	 CHECK_BACKPRESSURE},
};

static const struct fault_counter dpdk_counters[] = {
	{"rx_good_packets", "packets that the application received; ipackets"},
	{"tx_good_packets", "packets that the application posted, sent or not; opackets"},
	{"rx_good_bytes", "bytes that the application received"},
	{"tx_good_bytes", "bytes that the application posted"},
	{"rx_missed_errors",
	 "packets dropped because an Rx ring had no free descriptor; imissed, and net_mlx5's "
	 "rx_out_of_buffer",
	 NULL, "whether the polling cores keep up, and rx_mbuf_allocation_errors"},
	{"rx_mbuf_allocation_errors",
	 "times that an Rx ring could not be refilled from its mempool, not packets; rx_nombuf",
	 NULL, "the mempool's size, and whether the application leaks mbufs"},
	{"rx_errors", "receive completions with an error; ierrors", NULL, CHECK_FIRST_ERROR},
	{"tx_errors", "packets lost when a Tx queue failed; oerrors", NULL, CHECK_FIRST_ERROR},
	{"rx_wqe_errors", "receive errors on the kernel's queues, not on the application's", NULL,
	 "the kernel log"},
	{"hairpin_out_of_buffer", "packets dropped because a hairpin queue was full", NULL,
	 "the size of the hairpin queues"},
};

static const struct fault_counter ethtool_counters[] = {
	{"rx_out_of_buffer",
	 "packets dropped because one of the interface's queues had no receive buffer", NULL,
	 "whether the host keeps up: ring sizes, and the load on the receiving cores"},
	{"rx_wqe_err", "receive completions with an error", NULL, CHECK_FIRST_ERROR},
	{"tx_cqe_err", "send completions with an error", NULL, CHECK_FIRST_ERROR},
	{"rx_recover", "times that a failed receive queue was restarted", NULL, CHECK_FIRST_ERROR},
	{"tx_recover", "times that a failed send queue was restarted", NULL, CHECK_FIRST_ERROR},
	{"rx_steer_missed_packets", "received packets that matched no steering rule", NULL,
	 "the steering rules, if these packets were wanted"},
	{"rx_oversize_pkts_buffer",
	 "received packets dropped because they were larger than the receive buffer", NULL,
	 "the MTU against the size of receive buffers"},
};

static const struct fault_counter mlx4_counters[] = {
	{"rq_num_lle", "messages too long for their receive buffer", NULL, CHECK_SIZES},
	{"sq_num_lle", "send requests with a bad length", NULL, CHECK_REQUESTS},
	{"rq_num_lqpoe", "malformed receive requests", NULL, CHECK_REQUESTS},
	{"sq_num_lqpoe", "malformed send requests", NULL, CHECK_REQUESTS},
	{"rq_num_lpe", "receive buffers that their key did not cover", NULL, CHECK_LOCAL_KEYS},
	{"sq_num_lpe", "send buffers that their key did not cover", NULL, CHECK_LOCAL_KEYS},
	{"rq_num_wrfe", "receive completions with an error, flushes included", NULL,
	 CHECK_FIRST_ERROR},
	{"sq_num_wrfe", "send completions with an error", NULL, CHECK_FIRST_ERROR},
	{"sq_num_mwbe", "failed bindings of memory windows", NULL, CHECK_LOCAL_KEYS},
	{"sq_num_bre", "responses that did not fit their request", NULL, CHECK_PEER_LOG},
	{"sq_num_rire", "requests that the peer rejected as invalid", NULL, CHECK_PEER_LOG},
	{"rq_num_rire", "requests from the peer that were rejected as invalid", NULL, CHECK_SIZES},
	{"sq_num_rae", "requests for which the peer refused access to its memory", NULL,
	 CHECK_REMOTE_KEYS},
	{"rq_num_rae", "requests from the peer that were refused access to memory", NULL,
	 CHECK_REMOTE_KEYS},
	{"sq_num_roe", "requests that the peer failed to carry out", NULL, CHECK_PEER_LOG},
	{"sq_num_tree", "requests that used up their retries with no acknowledgement", NULL,
	 CHECK_SILENT_PEER},
	{"sq_num_rree", "sends that used up their receiver-not-ready retries", NULL,
	 CHECK_PEER_POSTING},
	{"rq_num_rnr", "receiver-not-ready NAKs sent", NULL, CHECK_POSTING},
	{"sq_num_rnr", "receiver-not-ready NAKs received", NULL, CHECK_PEER_POSTING},
	{"rq_num_oos", "requests received out of sequence", NULL, CHECK_LOSS},
	{"sq_num_oos", "sequence-error NAKs received", NULL, CHECK_LOSS},
	{"rq_num_udsdprd", "datagrams dropped for want of a receive buffer; per device only", NULL,
	 CHECK_POSTING},
	{"rq_num_dup", "requests received a second time", NULL, CHECK_ACKS},
	{"sq_num_to", "acknowledgement timeouts", NULL, CHECK_SILENT_PEER},
	{"num_cqovf", "completion queue overruns; per device only", NULL, CHECK_CQ_SIZE},
};

static const struct fault_counter rxe_counters[] = {
	{"sent_pkts", "packets sent"},
	{"rcvd_pkts", "packets received"},
	{"sent_bytes", "bytes sent"},
	{"rcvd_bytes", "bytes received"},
	{"out_of_seq_request", "gaps in the sequence of received requests", NULL, CHECK_LOSS},
	{"rcvd_rnr_err", "receiver-not-ready NAKs received", "sq_num_rnr", CHECK_PEER_POSTING},
	{"send_rnr_err", "receiver-not-ready NAKs sent", "rq_num_rnr", CHECK_POSTING},
	{"rcvd_seq_err", "sequence-error NAKs received that moved the sequence on", NULL,
	 CHECK_LOSS},
	{"ack_deferred", "responses whose handling was put off until later"},
	{"retry_exceeded_err", "requests that used up their retries with no acknowledgement",
	 "sq_num_tree", CHECK_SILENT_PEER},
	{"retry_rnr_exceeded_err", "sends that used up their receiver-not-ready retries",
	 "sq_num_rree", CHECK_PEER_POSTING},
	{"completer_retry_err", "retries, of any cause", NULL, CHECK_LOSS},
	{"send_err", "packets that the network stack failed to send", NULL,
	 "the route to the peer, and the state of the network device"},
	{"link_downed", "times that the link went down", NULL, "the network device under it"},
	{"rdma_sends", "send requests completed"},
	{"rdma_recvs", "send messages received"},
};

#define GROUP(title, scope, counters) \
	{ \
		title, scope, counters, UTIL_DIM(counters) \
	}

static const struct fault_counter_group groups[] = {
	GROUP("mlx5 queue counters",
	      "the queues attached to one counter set; in hw_counters, the port's verbs queues",
	      queue_counters),
	GROUP("mlx5 vNIC counters", "the whole PCI function", vnic_counters),
	GROUP("mlx5 congestion counters", "the device's RoCE traffic", congestion_counters),
	GROUP("mlx5 port counters (PPCNT)", "the physical port, for all its functions",
	      port_counters),
	GROUP("mlx5 PCIe counters (MPCNT)", "the card's PCIe link", pcie_counters),
	GROUP("DPDK port counters", "one DPDK port", dpdk_counters),
	GROUP("mlx5e counters (ethtool)", "the kernel's network interface", ethtool_counters),
	GROUP("mlx4 counters", "the device, or one of its ports", mlx4_counters),
	GROUP("Soft-RoCE counters", "one Soft-RoCE device, which also has duplicate_request",
	      rxe_counters),
};

const struct fault_counter_group *
fault_counter_group_at(size_t index)
{
	return index < UTIL_DIM(groups) ? &groups[index] : NULL;
}

const struct fault_counter *
fault_counter_find(const char *name)
{
	for (size_t i = 0; i < UTIL_DIM(groups); i++)
		for (size_t j = 0; j < groups[i].count; j++)
			if (strcmp(groups[i].counters[j].name, name) == 0)
				return &groups[i].counters[j];
	return NULL;
}
