/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue errors as programs and kernel protocols print them, mostly from a work completion. */

#include <infiniband/verbs.h>

#include "patterns.h"
#include "prm.h"

#define APPLICATION(name) \
	{ \
		name, FINDING_ERROR, FAULT_VENDOR_UNKNOWN, FAULT_SOURCE_WC, PRINTER_ECHOES \
	}

static const struct printer ucx = {"UCX", FINDING_ERROR, FAULT_VENDOR_MLX5, FAULT_SOURCE_CQE,
				   PRINTER_NAMES_PROCESS};
static const struct printer ucx_verbs = APPLICATION("UCX");
static const struct printer nccl = {"NCCL", FINDING_ERROR, FAULT_VENDOR_UNKNOWN, FAULT_SOURCE_WC,
				    PRINTER_ECHOES | PRINTER_NAMES_PROCESS};
static const struct printer open_mpi = APPLICATION("Open MPI");
static const struct printer mvapich = APPLICATION("MVAPICH");
static const struct printer perftest = APPLICATION("perftest");
static const struct printer spdk = APPLICATION("SPDK");
static const struct printer libfabric = APPLICATION("libfabric");
static const struct printer krping = APPLICATION("krping");
static const struct printer kernel = APPLICATION("a kernel protocol");
static const struct printer anyone = {"an application", FINDING_ERROR, FAULT_VENDOR_UNKNOWN,
				      FAULT_SOURCE_WC, PRINTER_ECHOES | PRINTER_UNIDENTIFIED};
static const struct printer async_error = {"an application", FINDING_ERROR, FAULT_VENDOR_UNKNOWN,
					   FAULT_SOURCE_ASYNC_EVENT, PRINTER_NAMES_PROCESS};
static const struct printer async_event = {"an application", FINDING_EVENT,
					   .flags = PRINTER_NAMES_PROCESS};

/* The dump of a send WQE starts with its opcode's name. */
static bool
finish_ucx_wqe(struct scanner *scanner, struct finding *draft)
{
	int opcode = words_wqe_opcode(scanner->cursor);

	if (opcode >= 0 && !finding_has(draft, N_side)) {
		finding_set(draft, N_wqe_opcode, opcode);
		finding_set(draft, N_side, FAULT_SIDE_REQUESTER);
	}
	return true;
}

static bool
finish_async(struct scanner *scanner, struct finding *draft)
{
	int event = words_async_event(scanner->cursor);

	if (event == IBV_EVENT_PORT_ERR) {
		draft->printer = &async_event;
		finding_set(draft, N_event_type, PRM_EVENT_PORT_CHANGE);
		finding_set(draft, N_event_subtype, PRM_PORT_DOWN);
		draft->signal = SIGNAL_LINK_UP;
	} else if (event == IBV_EVENT_PORT_ACTIVE || event == IBV_EVENT_GID_CHANGE) {
		draft->printer = &async_event;
		draft->function = "ibv_event_type_str";
		draft->signal = event == IBV_EVENT_PORT_ACTIVE ? SIGNAL_LINK_UP : SIGNAL_SYMPTOM;
		draft->detail = event == IBV_EVENT_PORT_ACTIVE ? 0 : SYMPTOM_GID_CHANGED;
		draft->value = 1;
	} else if (event == IBV_EVENT_DEVICE_FATAL) {
		draft->printer = &async_event;
		finding_set(draft, N_event_type, PRM_EVENT_INTERNAL_ERROR);
	} else if (event >= 0) {
		finding_set(draft, N_async_event, event);
	}
	return event >= 0;
}

static bool
is_status(UTIL_UNUSED struct scanner *scanner, struct finding *draft)
{
	uint64_t status = finding_get(draft, N_wc_status);

	return status != IBV_WC_SUCCESS && status <= IBV_WC_TM_RNDV_INCOMPLETE;
}

static bool
expect_repeat(struct scanner *scanner, struct finding *draft)
{
	scanner_stream(scanner, draft)->repeats_due++;
	return true;
}

/* A name in source code, or one that an earlier pattern has taken in this statement, is no error.
 */
static bool
is_bare_status(struct scanner *scanner, struct finding *draft)
{
	const struct finding *last =
		pending_recent(&scanner->pending, draft, &(struct pending_search){0});
	const char *before = scanner->start, *after = skip_spaces(scanner->cursor);

	while (before[-1] == ' ')
		before--;
	if (last != NULL && (last->last_line == draft->line ||
			     (last->function == NULL && last->last_line + 2 >= draft->line &&
			      finding_get(last, N_wc_status) == draft->numbers[N_wc_status])))
		return false;
	return !starts(before - 2, "==") && !starts(before - 2, "!=") &&
	       !starts(before - 4, "case") && *after != ';' && *after != '=';
}

/*
 * Further on in the statement: in this line before any other status, or in the next two if they
 * have no prefix of their own. @regex starts with q or v.
 */
#define IN_THIS_LINE "(?:[^\\nqsv]*+(?!status)[qsv])*?[^\\nqsv]*+"
#define IN_NEXT_LINE "\\n++(?![^\\n]*?status)[^\\n\\f\\x01:\\[]{0,70}?"
#define LATER(regex) "(?=" IN_THIS_LINE "(?:" IN_NEXT_LINE "){0,2}?" regex ")"
#define MAYBE_LATER(regex) OPT(LATER(regex))

/* With no 0x and no letter, only a single digit reads the same in both bases. */
#define ANY_BASE \
	"(?:(?=0x|\\d*+[a-f]|\\d\\b)" HEX(vendor_syndrome) "|(?=" DEC( \
		vendor_syndrome_if_decimal) ")" HEX(vendor_syndrome_if_hex) ")\\b"
#define VENDOR \
	"(?:vend[_\\s]err" IS HEX(vendor_syndrome) "\\b|vend[oe]r[_\\s]?(?:err(?:or)?|syndrome?|" \
						   "code)(?:[_\\s](?:code|synd))?" IS ANY_BASE ")"
#define QP_NUMBER MAYBE_LATER("qp_?n(?:um)?" IS HEX_0X(qpn))
#define DETAILS MAYBE_LATER(VENDOR) QP_NUMBER
/* Not the few that any program could print about anything. */
#define TELLING_WORDS "(?!fatal|general|aborted|operation|response|invalid)" STATUS_WORDS(wc_status)
#define STATUS_IS "status[\\s:=\"'(]{1,6}+"

#define NCCL_PEER OPT("from peer " TEXT(peer, "[^\\s<]++") "\\S*+ ")
#define NCCL_DECIMAL \
	"NCCL prints the vendor syndrome in decimal; its opcode, length and (Send) or (Recv) say " \
	"nothing about a failed completion"
#define OPEN_MPI \
	"status number " DEC(wc_status) " for wr_id \\w++" OPT(" opcode -?\\d++") \
		OPT(" vendor error " DEC(vendor_syndrome))
#define OPEN_MPI_DECIMAL "Open MPI prints the vendor syndrome in decimal"
#define NCCL_GIDS \
	OPT("(?=[^\\n\\f\\x01]{0,80}?\\s localGid " TEXT(address, ADDRESS) " remoteGids? " TEXT( \
		peer_address, ADDRESS) ")")
#define UCX_PEER \
	OPT("(?=(?:(?!synd|wqe|completion)[^\\x01]){0,240}?\\[rqpn " HEX(peer_qpn) OPT( \
		"(?:[^]]{0,80}?dgid[=\\s]++" TEXT(peer_address, ADDRESS) "| [rd]lid[=\\s]++" TEXT( \
			peer_address, "[1-9]\\d*+") ")") ")")
#define UCX_SYNDROMES \
	"\\(synd " HEX(syndrome) "\\s vend " HEX(vendor_syndrome) \
		OPT("\\s hw_synd " DEC(hw_syndrome_type) "/" DEC(hw_syndrome))

/* clang-format off */
const struct pattern application_patterns[] = {
	/* One line until UCX 1.5, and two since. */
	{&ucx, OPENS, "error on",
	 "Error on " OPT(TEXT(ibdev, NAME) ":" DEC(port) "\\S*+ ") "QP " HEX(qpn) " wqe\\["
	 DEC(wqe_counter) "\\]: [^(]{0,80}" UCX_SYNDROMES "\\)"
	 OPT(" opcode (?:RECV" RESPONDER "|" TEXT(operation, "\\w++") REQUESTER ")")},
	{&ucx, OPENS, "(synd", OPT(TEXT(ibdev, NAME) ":" DEC(port)) "\\S*+ " UCX_SYNDROMES,
	 .words_before = 1},
	{&ucx, JOINS, "wqe[",
	 OPT("SRQ" RESPONDER "|" TEXT(qp_type, "\\w++")) " QP " HEX(qpn) " wqe\\[" DEC(wqe_counter)
	 "\\]:\\h*+" OPT(" opcode (?:RECV" RESPONDER "|" TEXT(operation, "\\w++") REQUESTER ")")
	 OPT("\\n++(?=[A-Z_]+\\s)") UCX_PEER, finish_ucx_wqe, .words_before = 3},
	{&ucx_verbs, OPENS, "completion",
	 "(?:send" REQUESTER "|receive" RESPONDER ") completion\\S*+ (?:with error|failed)"
	 OPT(" on qp " HEX(qpn)) ": " STATUS_WORDS(wc_status) "[a-z\\s]*?"
	 "(?:\\[?qpn " HEX(qpn) " wrid " HEX(wr_id) " vendor_err " HEX(vendor_syndrome)
	 "|syndrome " HEX(vendor_syndrome) ")" UCX_PEER, .words_before = 1},
	{&ucx_verbs, OPENS, "completion",
	 "(?:send" REQUESTER "|receive" RESPONDER ") completion\\S*+ with error: "
	 STATUS_WORDS(wc_status) DETAILS, .words_before = 1},

	{&nccl, JOINS, "completion",
	 "Got completion " NCCL_PEER "with (?:error |status=)"
	 "(?:" DEC(wc_status) "|\\w++\\(" DEC(wc_status) "\\))"
	 "[\\w\\s,=()-]{0,140}?vendor(?: |_)err=? " DEC(vendor_syndrome) "\\b" NCCL_GIDS
	 OPT("(?:[^\\n\\x01]|\\n++(?![^\\n]*(?:NCCL|NET/IB))){0,200}?\\shca " TEXT(ibdev, NAME)),
	 .note = NCCL_DECIMAL, .words_before = 1},
	{&nccl, OPENS, "completion from",
	 "Got completion from peer " TEXT(peer, "[^\\s<]++") "\\S*+ with (?:error |status=)"
	 "(?:" DEC(wc_status) "|\\w++\\(" DEC(wc_status) "\\))", .words_before = 1},
	{&nccl, JOINS, "(devindex",
	 "CQE with error \\(devIndex=[\\w\\s,=()]{0,140}?wr_id=" NUM(wr_id) ", qp_num=" DEC(qpn),
	 .words_before = 3},

	{&open_mpi, OPENS, "from",
	 "from " TEXT(host, NAME) " to: " TEXT(peer, NAME) " error[\\w\\s]{0,120}?" OPEN_MPI,
	 is_status, OPEN_MPI_DECIMAL},
	{&open_mpi, OPENS, "polling", "polling [\\w\\s]{0,100}?" OPEN_MPI, is_status,
	 OPEN_MPI_DECIMAL},
	{&open_mpi, OPENS, "number", OPEN_MPI, is_status, OPEN_MPI_DECIMAL, 1},
	{&mvapich, OPENS, "completion with",
	 "completion with error " DEC(wc_status) ", vendor code=" HEX(vendor_syndrome), is_status},

	{&perftest, OPENS, "completion",
	 "Completion (?:with error at (?:client" REQUESTER "|server" RESPONDER ")|wth error at)"},
	{&perftest, JOINS, "failed status",
	 "Failed status " DEC(wc_status) ": wr_id -?\\d++" OPT(" syndrom " HEX(vendor_syndrome)),
	 .note = "perftest's \"syndrom\" is the vendor syndrome"},

	{&spdk, OPENS, "error",
	 "(?:CQ error on|Error on CQ|WC error,|WC error on)[^:]{0,200}?"
	 OPT("type (?:RECV" RESPONDER "|(?:SEND|DATA)" REQUESTER ")[^:]{0,30}?") OPT("status: ")
	 "\\(" DEC(wc_status) "\\): " STATUS_WORDS(wc_status), .words_before = 1},
	{&spdk, OPENS, "error on cq",
	 "Error on CQ[^:]{0,200}?"
	 OPT("type (?:RECV" RESPONDER "|(?:SEND|DATA)" REQUESTER ")[^:]{0,30}?")
	 "status: \\(" DEC(wc_status) "\\): " STATUS_WORDS(wc_status)},
	{&libfabric, OPENS, "prov_err", "prov_err[:=] " TELLING_WORDS},
	{&krping, OPENS, "completion failed",
	 "completion failed with wr_id \\w++ status " DEC(wc_status) " opcode -?\\d++ vender_err "
	 HEX(vendor_syndrome), is_status, "krping prints the vendor syndrome in hex"},

	/* NVMe over fabrics, SRP and its target, iSER, and NFS. */
	{&kernel, OPENS, "for cqe",
	 "(?:RECV" RESPONDER "|\\w++" REQUESTER ") for CQE \\S++ failed with status "
	 STATUS_WORDS(wc_status), .words_before = 1},
	{&kernel, OPENS, "failed rec",
	 "failed (?:receive|RECV)" RESPONDER " status " STATUS_WORDS(wc_status)},
	{&kernel, OPENS, "failed for", "(?:receiving" RESPONDER "|sending response" REQUESTER
	 "|response" REQUESTER ") failed for " "(?:idx|ioctx) \\w++ with status " DEC(wc_status),
	 is_status, .words_before = 1},
	{&kernel, OPENS, "failed",
	 "failed " OPT("cm ") "(?:send" REQUESTER "|recv" RESPONDER ") event \\(status="
	 DEC(wc_status) LATER(VENDOR), is_status},
	{&kernel, OPENS, "failure:",
	 "(?:(?:recv|\\w++_rsp)" RESPONDER "|\\S++) failure: " TELLING_WORDS DETAILS,
	 .words_before = 1},
	{&kernel, OPENS, "rpcrdma:",
	 "rpcrdma: [\\w\\s]{1,20}: " STATUS_WORDS(wc_status) "[a-z\\s]++\\(" DEC(wc_status) "/"
	 HEX(vendor_syndrome)},
	{&kernel, OPENS, "svcrdma:",
	 "svcrdma: [\\w\\s]{1,20}: " STATUS_WORDS(wc_status) "[a-z\\s]++\\(" DEC(wc_status) "/"
	 HEX(vendor_syndrome)},

	/* Any program: a status with its words, or with a vendor syndrome. */
	{&anyone, OPENS, "status", STATUS_IS "(?=0x|(?:[1-9]|[12]\\d)\\b)" NUM(wc_status)
	 "[\\s:,()\\[\"'-]{1,6}+" STATUS_WORDS(wc_status) "(?!fatal|general)" DETAILS},
	{&anyone, OPENS, "status", STATUS_IS "(?=[blmrtwi])" TELLING_WORDS
	 "(?=(?:ibv?_wc|loc|rem|work|wr\\s|mem|bad|tra|rnr|ret|rec))" DETAILS},
	{&anyone, OPENS, "status", STATUS_IS "(?=0x|(?:[1-9]|[12]\\d)\\b)" NUM(wc_status) "\\b"
	 LATER(VENDOR) QP_NUMBER, is_status},
	{&anyone, OPENS, "completion",
	 "completion(?: with| failed| error| status){1,3}[\\s:]++" TELLING_WORDS DETAILS},
	{&anyone, OPENS, "completion",
	 "completion with error:? " DEC(wc_status) "\\b" LATER(VENDOR), is_status},
	{&anyone, OPENS, "completion", "got completion with error:? " DEC(wc_status) "\\b",
	 is_status, .words_before = 1},
	{&anyone, OPENS, "slice", "failed for slice \\([^)]{0,400}\\): " TELLING_WORDS,
	 .words_before = 2},

	{&anyone, OPENS, "ibv_wc_", "(?-i)" STATUS_WORDS(wc_status) "IBV_WC_\\w+_ERR\\b" DETAILS,
	 is_bare_status, FROM("any", "send failed: IBV_WC_RNR_RETRY_EXC_ERR")},
	{&anyone, OPENS, "transport retry count", "(?<=[:,-]\\x20|[=(\"'\\n\\f\\0])"
	 STATUS_WORDS(wc_status) "\\w++ \\w++ \\w++ exceeded(?! on \\S++ \\(synd)", is_bare_status,
	 FROM("ibv_wc_status_str", "write failed: transport retry counter exceeded")},
	{&anyone, OPENS, "ibv_poll_cq failed, status", "ibv_poll_cq failed, status: "
	 DEC(wc_status), is_status,
	 FROM("progress_send", "ibrc.cpp:900: non-zero status: 12 ibv_poll_cq failed, status: 12")},
	{&nccl, STEERS, "last error:", NULL, expect_repeat},

	/* UCX, then NCCL, then SPDK and others. */
	{&async_error, OPENS, "async",
	 "Async event on " TEXT(ibdev, NAME) ": "
	 OPT("(?=[a-z\\s]{0,80}?on (?:QPN|DCTN" ON_DCT ") " HEX(qpn) ")"), finish_async},
	{&async_error, OPENS, "async",
	 TEXT(ibdev, NAME) ":" DEC(port) " async fatal event" OPT(" on \\w++[^:]{0,200}") ": ",
	 finish_async, .words_before = 1},
	{&async_error, OPENS, "async", "async " OPT("error ") "event : ", finish_async},
	{&async_error, OPENS, "error number:", "Error number: \\d++ \\((?=IBV_EVENT)",
	 finish_async},
	{NULL},
};
/* clang-format on */
