/* SPDX-License-Identifier: BSD-3-Clause */

/* The names of enumerated values. They are public: never change one. */

#include <infiniband/verbs.h>

#include "fault_private.h"

const char *
fault_cause_name(unsigned int cause)
{
	static const char *const names[] = {
		[FAULT_CAUSE_LOCAL_LENGTH] = "local_length",
		[FAULT_CAUSE_LOCAL_QP_OP] = "local_qp_op",
		[FAULT_CAUSE_LOCAL_PROTECTION] = "local_protection",
		[FAULT_CAUSE_LOCAL_ACCESS] = "local_access",
		[FAULT_CAUSE_FLUSHED] = "flushed",
		[FAULT_CAUSE_MW_BIND] = "mw_bind",
		[FAULT_CAUSE_BAD_RESPONSE] = "bad_response",
		[FAULT_CAUSE_REMOTE_INVALID_REQUEST] = "remote_invalid_request",
		[FAULT_CAUSE_REMOTE_ACCESS] = "remote_access",
		[FAULT_CAUSE_REMOTE_OP] = "remote_op",
		[FAULT_CAUSE_REMOTE_ABORT] = "remote_abort",
		[FAULT_CAUSE_RETRY_EXCEEDED] = "retry_exceeded",
		[FAULT_CAUSE_RNR_RETRY_EXCEEDED] = "rnr_retry_exceeded",
		[FAULT_CAUSE_INVALID_QP] = "invalid_qp",
		[FAULT_CAUSE_KEY_VIOLATION] = "key_violation",
		[FAULT_CAUSE_CQ_OVERRUN] = "cq_overrun",
		[FAULT_CAUSE_QUEUE_FATAL] = "queue_fatal",
	};

	return NAME_OF(names, cause);
}

const char *
fault_side_name(unsigned int side)
{
	static const char *const names[] = {
		[FAULT_SIDE_REQUESTER] = "requester",
		[FAULT_SIDE_RESPONDER] = "responder",
	};

	return NAME_OF(names, side);
}

const char *
fault_source_name(unsigned int source)
{
	static const char *const names[] = {
		[FAULT_SOURCE_CQE] = "cqe",
		[FAULT_SOURCE_EQE] = "eqe",
		[FAULT_SOURCE_WC] = "wc",
		[FAULT_SOURCE_ASYNC_EVENT] = "async_event",
		[FAULT_SOURCE_NET_MLX5] = "net_mlx5",
		[FAULT_SOURCE_QP_SCAN] = "qp_scan",
		[FAULT_SOURCE_GAUDI] = "gaudi",
		[FAULT_SOURCE_DRIVER] = "driver",
	};

	return NAME_OF(names, source);
}

const char *
fault_queue_name(unsigned int queue_type)
{
	static const char *const names[] = {
		[FAULT_QUEUE_QP] = "qp",   [FAULT_QUEUE_SQ] = "sq", [FAULT_QUEUE_RQ] = "rq",
		[FAULT_QUEUE_DCT] = "dct", [FAULT_QUEUE_CQ] = "cq", [FAULT_QUEUE_SRQ] = "srq",
		[FAULT_QUEUE_XRQ] = "xrq",
	};

	return NAME_OF(names, queue_type);
}

const char *
fault_vendor_name(unsigned int vendor)
{
	static const char *const names[] = {
		[FAULT_VENDOR_MLX5] = "mlx5",
		[FAULT_VENDOR_MLX4] = "mlx4",
		[FAULT_VENDOR_GAUDI] = "gaudi",
		[FAULT_VENDOR_OTHER] = "other",
	};

	return NAME_OF(names, vendor);
}

const char *
fault_verdict_name(unsigned int verdict)
{
	static const char *const names[] = {
		[FAULT_HEALTH_OK] = "ok",
		[FAULT_HEALTH_SYNDROME] = "syndrome",
		[FAULT_HEALTH_STALLED] = "stalled",
		[FAULT_HEALTH_DISABLED] = "disabled",
		[FAULT_HEALTH_ALL_ONES] = "all_ones",
		[FAULT_HEALTH_FATAL] = "fatal",
		[FAULT_HEALTH_REPORTED] = "reported",
		[FAULT_HEALTH_REMOVED] = "removed",
		[FAULT_HEALTH_UNRESPONSIVE] = "unresponsive",
		[FAULT_HEALTH_FAILING] = "failing",
		[FAULT_HEALTH_STALE] = "stale",
	};

	return NAME_OF(names, verdict);
}

const char *
fault_wc_status_name(unsigned int status)
{
	static const char *const names[] = {
		[IBV_WC_SUCCESS] = "success",
		[IBV_WC_LOC_LEN_ERR] = "loc_len_err",
		[IBV_WC_LOC_QP_OP_ERR] = "loc_qp_op_err",
		[IBV_WC_LOC_EEC_OP_ERR] = "loc_eec_op_err",
		[IBV_WC_LOC_PROT_ERR] = "loc_prot_err",
		[IBV_WC_WR_FLUSH_ERR] = "wr_flush_err",
		[IBV_WC_MW_BIND_ERR] = "mw_bind_err",
		[IBV_WC_BAD_RESP_ERR] = "bad_resp_err",
		[IBV_WC_LOC_ACCESS_ERR] = "loc_access_err",
		[IBV_WC_REM_INV_REQ_ERR] = "rem_inv_req_err",
		[IBV_WC_REM_ACCESS_ERR] = "rem_access_err",
		[IBV_WC_REM_OP_ERR] = "rem_op_err",
		[IBV_WC_RETRY_EXC_ERR] = "retry_exc_err",
		[IBV_WC_RNR_RETRY_EXC_ERR] = "rnr_retry_exc_err",
		[IBV_WC_LOC_RDD_VIOL_ERR] = "loc_rdd_viol_err",
		[IBV_WC_REM_INV_RD_REQ_ERR] = "rem_inv_rd_req_err",
		[IBV_WC_REM_ABORT_ERR] = "rem_abort_err",
		[IBV_WC_INV_EECN_ERR] = "inv_eecn_err",
		[IBV_WC_INV_EEC_STATE_ERR] = "inv_eec_state_err",
		[IBV_WC_FATAL_ERR] = "fatal_err",
		[IBV_WC_RESP_TIMEOUT_ERR] = "resp_timeout_err",
		[IBV_WC_GENERAL_ERR] = "general_err",
		[IBV_WC_TM_ERR] = "tm_err",
		[IBV_WC_TM_RNDV_INCOMPLETE] = "tm_rndv_incomplete",
	};

	return NAME_OF(names, status);
}

const char *
fault_wqe_opcode_name(unsigned int opcode)
{
	static const char *const names[] = {
		[0x00] = "nop",
		[0x01] = "send_inval",
		[0x08] = "rdma_write",
		[0x09] = "rdma_write_imm",
		[0x0a] = "send",
		[0x0b] = "send_imm",
		[0x0e] = "lso",
		[0x0f] = "wait",
		[0x10] = "rdma_read",
		[0x11] = "atomic_cs",
		[0x12] = "atomic_fa",
		[0x14] = "atomic_masked_cs",
		[0x15] = "atomic_masked_fa",
		[0x18] = "bind_mw",
		[0x19] = "fmr",
		[0x1b] = "local_inval",
		[0x1f] = "config_cmd",
		[0x20] = "set_psv",
		[0x21] = "get_psv",
		[0x22] = "check_psv",
		[0x23] = "dump",
		[0x25] = "umr",
		[0x26] = "rget_psv",
		[0x27] = "rcheck_psv",
		[0x28] = "tag_matching",
		[0x29] = "enhanced_mpsw",
		[0x2c] = "flow_tbl_access",
		[0x2d] = "access_aso",
		[0x2f] = "mmo",
	};

	return NAME_OF(names, opcode);
}

const char *
fault_qp_type_name(unsigned int type)
{
	static const char *const names[] = {
		[PRM_SERVICE_RC] = "rc",
		[PRM_SERVICE_UC] = "uc",
		[PRM_SERVICE_UD] = "ud",
		[PRM_SERVICE_XRC] = "xrc",
		[PRM_SERVICE_MLX] = "mlx",
		[PRM_SERVICE_DCI] = "dci",
		[PRM_SERVICE_DCT] = "dct",
		[PRM_SERVICE_QP0] = "qp0",
		[PRM_SERVICE_QP1] = "qp1",
		[PRM_SERVICE_RAW_ETHERTYPE] = "raw_ethertype",
		[PRM_SERVICE_RAW_IPV6] = "raw_ipv6",
		[PRM_SERVICE_SNIFFER] = "sniffer",
		[PRM_SERVICE_REG_UMR] = "reg_umr",
		[PRM_SERVICE_PTP_1588] = "ptp_1588",
		[PRM_SERVICE_SYNC_UMR] = "sync_umr",
		[PRM_SERVICE_DC_CNAK] = "dc_cnak",
	};

	return NAME_OF(names, type);
}

const char *
fault_qp_state_name(unsigned int state)
{
	static const char *const names[] = {
		[QP_STATE_RESET] = "reset",
		[QP_STATE_INIT] = "init",
		[QP_STATE_RTR] = "rtr",
		[QP_STATE_RTS] = "rts",
		[QP_STATE_SQ_ERROR] = "sq_error",
		[QP_STATE_SQ_DRAINED] = "sq_drained",
		[QP_STATE_ERROR] = "error",
		[QP_STATE_SQ_DRAINING] = "sq_draining",
		[QP_STATE_SUSPENDED] = "suspended",
	};

	return NAME_OF(names, state);
}

const char *
fault_chip_name(uint32_t hw_id)
{
	static const struct {
		uint16_t id;
		const char *name;
	} chips[] = {
		{0x1ff, "Connect-IB"},	  {0x209, "ConnectX-4"},  {0x20b, "ConnectX-4 Lx"},
		{0x20d, "ConnectX-5"},	  {0x20f, "ConnectX-6"},  {0x211, "BlueField"},
		{0x212, "ConnectX-6 Dx"}, {0x214, "BlueField-2"}, {0x216, "ConnectX-6 Lx"},
		{0x218, "ConnectX-7"},	  {0x21c, "BlueField-3"}, {0x21e, "ConnectX-8"},
		{0x220, "BlueField-4"},	  {0x224, "ConnectX-9"},
	};

	/* The upper half is the revision. */
	for (size_t i = 0; i < UTIL_DIM(chips); i++)
		if (chips[i].id == (uint16_t)hw_id)
			return chips[i].name;
	return NULL;
}
