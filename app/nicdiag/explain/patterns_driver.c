/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue errors as the drivers print them: rdma-core, Linux, FreeBSD and DPDK. */

#include "patterns.h"

#define MLX4_CQE_IS_SEND 0x40
#define CQE_AND_ECHO (PRINTER_DUMPS_CQE | PRINTER_DRIVER)

static const struct printer libmlx5 = {"libmlx5", FINDING_ERROR, FAULT_VENDOR_MLX5,
				       FAULT_SOURCE_CQE, CQE_AND_ECHO};
static const struct printer mlx5_ib = {"mlx5_ib", FINDING_ERROR, FAULT_VENDOR_MLX5,
				       FAULT_SOURCE_CQE, CQE_AND_ECHO};
static const struct printer mlx5_ib_debug = {"mlx5_ib", FINDING_ERROR, FAULT_VENDOR_MLX5,
					     FAULT_SOURCE_CQE, PRINTER_DRIVER | PRINTER_ECHOES};
static const struct printer mlx5_ib_event = {"mlx5_ib", FINDING_ERROR, FAULT_VENDOR_MLX5,
					     FAULT_SOURCE_EQE, PRINTER_EITHER_SIDE};
static const struct printer mlx5_core = {"mlx5_core", FINDING_ERROR, FAULT_VENDOR_MLX5,
					 FAULT_SOURCE_EQE};
static const struct printer mlx5_steering = {"mlx5_core", FINDING_ERROR, FAULT_VENDOR_MLX5,
					     FAULT_SOURCE_CQE, PRINTER_DUMPS_CQE};
static const struct printer mlx5e = {"mlx5e", FINDING_ERROR, FAULT_VENDOR_MLX5, FAULT_SOURCE_CQE,
				     PRINTER_DUMPS_CQE};
static const struct printer devlink = {"devlink", FINDING_ERROR, FAULT_VENDOR_MLX5,
				       FAULT_SOURCE_QP_SCAN};
static const struct printer net_mlx5 = {"net_mlx5", FINDING_ERROR, FAULT_VENDOR_MLX5,
					FAULT_SOURCE_NET_MLX5, PRINTER_DUMPS_CQE};
static const struct printer mlx4 = {"mlx4", FINDING_ERROR, FAULT_VENDOR_MLX4, FAULT_SOURCE_CQE,
				    PRINTER_DRIVER};
static const struct printer mlx4_core = {"mlx4", FINDING_ERROR, FAULT_VENDOR_MLX4,
					 FAULT_SOURCE_EQE};
static const struct printer gaudi = {"habanalabs", FINDING_ERROR, FAULT_VENDOR_GAUDI,
				     FAULT_SOURCE_GAUDI};
static const struct printer nobody = {""};

/* libmlx4 swaps the 16-bit index as if it had 32 bits. The kernel prints it as it is. */
static bool
finish_mlx4(UTIL_UNUSED struct scanner *scanner, struct finding *draft)
{
	uint64_t index = draft->numbers[N_wqe_counter];
	uint64_t opcode = draft->numbers[N_cqe_opcode];

	if (index > UINT16_MAX) {
		finding_set(draft, N_wqe_counter, index >> 16);
		draft->note = "libmlx4 prints the WQE index shifted left by 16 bits";
	}
	finding_set(draft, N_qpn, draft->numbers[N_qpn] & MAX_QUEUE);
	finding_set(draft, N_side,
		    opcode & MLX4_CQE_IS_SEND ? FAULT_SIDE_REQUESTER : FAULT_SIDE_RESPONDER);
	return true;
}

static bool
saw_mellanox(struct scanner *scanner, UTIL_UNUSED struct finding *draft)
{
	scanner->pending.saw_mellanox = true;
	return false;
}

/* Every line of the kernel's driver ties a PCI address to it, and many a netdev too. */
static bool
learn_device(struct scanner *scanner, struct finding *draft)
{
	draft->driver = DRIVER_MELLANOX;
	hosts_learn(scanner->hosts, draft);
	return false;
}

static bool
saw_other_vendor(struct scanner *scanner, UTIL_UNUSED struct finding *draft)
{
	scanner->pending.saw_other_vendor = true;
	return false;
}

/* clang-format off */
const struct pattern driver_patterns[] = {
	{&nobody, STEERS, "0000", NULL, rows_read},
	{&nobody, STEERS, "[0] ", "\\[0\\]", rows_read_bracketed},
	{&nobody, STEERS, "[0x", "\\[(?=0x[0-3])" HEX(dump_size) "\\]", rows_read_bracketed},

	{&libmlx5, OPENS, "completion with error:",
	 "got completion with error:(?!\\h*+(?:[g-z]|\\d\\d?\\b))", rows_expect_cqe,
	 .words_before = 1},

	{&mlx5_ib, OPENS, "dump error", "dump error cqe", rows_expect_cqe},
	{&mlx5_ib, OPENS, "error:", "WC error: " DEC(wc_status) ", Message:", rows_expect_cqe,
	 .words_before = 1},
	{&mlx5_ib_debug, OPENS, "requestor", "Requestor error cqe on cqn " HEX(cqn) REQUESTER},
	{&mlx5_ib_debug, OPENS, "responder", "Responder error cqe on cqn " HEX(cqn) RESPONDER},
	{&mlx5_ib_debug, JOINS, "syndrome 0x",
	 "syndrome " HEX_0X(syndrome) ", vendor syndrome " HEX(vendor_syndrome)},
	{&mlx5_ib_event, OPENS, "error:",
	 TEXT(ibdev, NAME) "/" DEC(port) ": QP " DEC(qpn) " error: "
	 "(?:unrecognized status|success|" STATUS_WORDS(syndrome) "[a-z\\s]++) "
	 "\\(" HEX(vendor_syndrome) " " HEX(hw_syndrome_type) " " HEX(hw_syndrome) "\\)",
	 .note = "the kernel words this syndrome from the table of verbs statuses, which is the "
		 "wrong one, and prints the QP's number in decimal",
	 .words_before = 3},

	{&mlx5_core, OPENS, "error on cqn", "CQ error on CQN " HEX(cqn) ", syndrome? "
	 HEX(cq_syndrome), .words_before = 1},
	{&mlx5_steering, OPENS, "cqe:", "(?:ASOSQ|SQ) CQE: " HEX(cqe_opcode) "\\b"
	 "(?=[\\s\\S]{0,160}vendor_err_synd)", rows_expect_cqe, .words_before = 1},
	{&mlx5_steering, JOINS, "vendor_err_synd", "vendor_err_synd=" HEX(vendor_syndrome)},
	{&mlx5_steering, FOLLOWS, "syndrome=", "syndrome=" HEX(syndrome)},

	/* Linux and FreeBSD. Until 2020 only send queues were reported, at first with no opcode. */
	{&mlx5e, OPENS, "error cqe",
	 "Error cqe on cqn " HEX_0X(cqn) OPT(", ci " HEX_0X(cq_ci))
	 OPT(", (?:s" REQUESTER ")?qn " HEX_0X(qn)) OPT(", opcode " HEX_0X(cqe_opcode))
	 OPT(", syndrome " HEX_0X(syndrome)) OPT(", vendor syndrome " HEX_0X(vendor_syndrome)),
	 rows_expect_cqe},
	{&mlx5e, JOINS, "opcode 0x",
	 "opcode (?=0x[de],)" HEX(cqe_opcode) ", syndrome " HEX_0X(syndrome) ", vendor syndrome "
	 HEX_0X(vendor_syndrome), rows_expect_cqe},
	{&mlx5e, STEERS, "dump:", "WQE DUMP:", rows_expect_wqe, .words_before = 1},
	{&mlx5e, JOINS, "icosq:", "ERR CQE on ICOSQ: " HEX(qn) REQUESTER, .words_before = 3},
	{&mlx5e, JOINS, "err cqe", "ERR CQE on (?:SQ" REQUESTER "|RQ" RESPONDER "): " HEX(qn)},
	{&devlink, OPENS, "state", "\"?(?:sqn" ON_SQ "|rqn" ON_RQ ")" IS DEC(qn) AND "HW state" IS
	 "3\\b", origin_from_devlink, .words_before = 3},

	{&net_mlx5, OPENS, "unexpected",
	 "Unexpected CQE error syndrome " HEX(syndrome) " CQN = " DEC(cq_size) " SQN = " DEC(qn)
	 REQUESTER OPT(" wqe_counter = " DEC(wqe_counter)) OPT(" wq_ci = " DEC(wq_ci))
	 OPT(" cq_ci = " DEC(cq_ci)), rows_start_dump,
	 "net_mlx5 prints these numbers in decimal, and its \"CQN\" here is the CQ's size"},
	{&net_mlx5, OPENS, "unexpected",
	 "Unexpected CQE error syndrome " HEX(syndrome) " CQN = " DEC(cqn) " RQN = " DEC(qn)
	 RESPONDER OPT(" wqe_counter = " DEC(wqe_counter)) OPT(" rq_ci = " DEC(wq_ci))
	 OPT(" cq_ci = " DEC(cq_ci)), rows_start_dump, "net_mlx5 prints these numbers in decimal"},
	{&net_mlx5, OPENS, "unexpected",
	 "unexpected CQE error " DEC(cqe_opcode) " \\(\\w+\\) syndrome " HEX(syndrome),
	 rows_expect_cqe},
	{&net_mlx5, JOINS, "mlx5 error", "MLX5 Error CQE: at", rows_expect_cqe},
	{&net_mlx5, STEERS, "mlx5 error",
	 "MLX5 Error (?:CQ" ON_CQ "|[SR]Q): at \\S+ len=" DEC(dump_size), rows_expect_ring},
	{&net_mlx5, STEERS, "mlx5 txq", "MLX5 TXQ: at", rows_expect_other},
	{&net_mlx5, STEERS, "mlx5 cqe", "MLX5 CQE: at", rows_expect_other},
	{&net_mlx5, OPENS, "error cqe:", "(?-i)Error cqe:", rows_expect_swapped_cqe},

	{&mlx4, OPENS, "local qp",
	 "local QP operation err \\(QPN " HEX(qpn) ", WQE index " HEX(wqe_counter) ", vendor "
	 "syndrome " HEX(vendor_syndrome) ", opcode = " HEX(cqe_opcode) SET(syndrome, 2),
	 finish_mlx4},
	{&mlx4, STEERS, "contents", "contents(?: [0-9a-f]{8}){8}"},
	{&mlx4, OPENS, "error -",
	 "CQE error - " OPT("cqn " HEX(cqn) ", ci " HEX(cq_ci) ", ") "vendor syndrome: "
	 HEX(vendor_syndrome) "\\s syndrome: " HEX(syndrome) REQUESTER, .words_before = 1},
	{&mlx4, OPENS, "completed in error",
	 "completed in error - vendor syndrome?:" DEC(vendor_syndrome) " syndrome?:" DEC(syndrome)
	 RESPONDER, .note = "mlx4_en prints these syndromes in decimal"},
	{&mlx4_core, OPENS, "overrun", "CQ overrun on CQN " HEX(cqn) SET(cq_syndrome, 1),
	 .words_before = 1},
	{&mlx4_core, OPENS, "violation", "CQ access violation on CQN " HEX(cqn) SET(cq_syndrome, 2),
	 .words_before = 2},

	{&gaudi, OPENS, "port:",
	 "NIC QP error port: " DEC(port) ", type: \\d+, qpn: " DEC(qpn) ", syndrome: [^(]{0,60}\\("
	 HEX(syndrome) "\\)", .words_before = 3},

	{&nobody, STEERS, "mlx5_core", "mlx5_core " TEXT(pci, PCI) OPT("\\h(?:"
	 TEXT(ibdev, "mlx5_\\w++") "|" TEXT(netdev, NAME) "):"), learn_device},

	/* Applications seldom say whose device failed, but the rest of the log may. */
	{&nobody, STEERS, "mlx5", NULL, saw_mellanox},
	{&nobody, STEERS, "operational info", NULL, saw_mellanox},
	{&nobody, STEERS, "mlx4", NULL, saw_mellanox},
	{&nobody, STEERS, "bnxt_re", NULL, saw_other_vendor},
	{&nobody, STEERS, "broadcom", NULL, saw_other_vendor},
	{&nobody, STEERS, "cxgb4", NULL, saw_other_vendor},
	{&nobody, STEERS, "erdma", NULL, saw_other_vendor},
	{&nobody, STEERS, "hfi1", NULL, saw_other_vendor},
	{&nobody, STEERS, "hns_", NULL, saw_other_vendor},
	{&nobody, STEERS, "i40iw", NULL, saw_other_vendor},
	{&nobody, STEERS, "ionic_", NULL, saw_other_vendor},
	{&nobody, STEERS, "irdma", NULL, saw_other_vendor},
	{&nobody, STEERS, "qedr", NULL, saw_other_vendor},
	{&nobody, STEERS, "qelr_", NULL, saw_other_vendor},
	{&nobody, STEERS, "rdma_rxe", NULL, saw_other_vendor},
	{&nobody, STEERS, "rxe0", NULL, saw_other_vendor},
	{&nobody, STEERS, "siw0", NULL, saw_other_vendor},
	{NULL},
};
/* clang-format on */
