/* SPDX-License-Identifier: BSD-3-Clause */

/* The device as a whole: health, failed commands, events, firmware traces and counters. */

#include <string.h>

#include "patterns.h"
#include "prm.h"

#define MAX_COMMAND_OPCODE 0xfff

static const struct printer health = {"the driver", FINDING_HEALTH, FAULT_VENDOR_MLX5};
static const struct printer fw_reporter = {"devlink", FINDING_HEALTH, FAULT_VENDOR_MLX5};
static const struct printer other_reporter = {"devlink", FINDING_EVENT};
static const struct printer kernel_command = {"mlx5_core", FINDING_COMMAND, FAULT_VENDOR_MLX5};
static const struct printer vfio_command = {"libmlx5", FINDING_COMMAND, FAULT_VENDOR_MLX5};
static const struct printer ucx_command = {"UCX", FINDING_COMMAND, FAULT_VENDOR_MLX5};
static const struct printer dpdk_command = {"net_mlx5", FINDING_COMMAND, FAULT_VENDOR_MLX5};
static const struct printer event = {"mlx5_core", FINDING_EVENT, FAULT_VENDOR_MLX5};
static const struct printer tracepoint = {"mlx5_fw tracepoint", FINDING_TRACE, FAULT_VENDOR_MLX5};
static const struct printer devlink_trace = {"devlink", FINDING_TRACE, FAULT_VENDOR_MLX5};

static bool
remember_device(struct scanner *scanner, struct finding *draft)
{
	struct stream *stream = scanner_stream(scanner, draft);

	COPY_TEXT(stream->devlink_pci, draft->texts[T_pci]);
	return true;
}

static bool
has_errors(struct scanner *scanner, struct finding *draft)
{
	return draft->numbers[N_errors] > 0 && origin_from_devlink(scanner, draft);
}

/* A program that names the command fixes its opcode. */
static bool
find_opcode(UTIL_UNUSED struct scanner *scanner, struct finding *draft)
{
	static struct {
		char name[FINDING_TEXT_SIZE];
		unsigned int opcode;
	} last;
	const char *name = finding_text(draft, T_command);

	if (name == NULL)
		return true;
	if (strcasecmp(last.name, name) != 0) {
		snprintf(last.name, sizeof(last.name), "%s", name);
		for (last.opcode = MAX_COMMAND_OPCODE; last.opcode > 0; last.opcode--)
			if (prm_opcode_name(last.opcode) != NULL &&
			    strcasecmp(prm_opcode_name(last.opcode), name) == 0)
				break;
	}
	if (last.opcode != 0)
		finding_set(draft, N_opcode, last.opcode);
	return true;
}

static bool
finish_module_error(struct scanner *scanner, struct finding *draft)
{
	int error = words_module_error(scanner->cursor);

	if (error >= 0)
		finding_set(draft, N_module_error, error);
	return true;
}

_Static_assert(PRM_EVENT_PORT_MODULE == 22 && PRM_EVENT_TEMPERATURE == 23 &&
		       PRM_EVENT_GENERAL == 34 && PRM_GENERAL_PCI_POWER == 5,
	       "the patterns spell these values out");

#define ASSERT_VAR(n) \
	{ \
		&health, JOINS, "assert_var[" #n, "assert_var\\[" #n "\\] " HEX(assert_var##n) \
	}
#define HEALTH(role, keyword, name) \
	{ \
		&health, role, keyword, keyword IS NUM(name) \
	}
#define REPORTER(names) \
	"\"? :? \"?" TEXT(reporter, names) AND \
		"state" IS \
		"(?:healthy" SET(in_error, 0) "|error" SET(in_error, 1) ")" AND "error" IS \
		DEC(errors) AND "recover" IS \
		DEC(recoveries)
#define COMMAND_STATUS ", status [^(]{0,60}\\(" HEX(cmd_status) "\\)"
#define FAILED_COMMAND \
	"\\(" HEX(opcode) "\\),? op_mod\\(" HEX(op_mod) "\\) failed" OPT( \
		COMMAND_STATUS OPT(", syndrome \\(" HEX(cmd_syndrome) "\\)"))
#define TRACE_LINE "\\[" HEX_0X(timestamp) "\\] " DEC(lost) " \\[" HEX(event_id) "\\]"
#define TRACE_KEYS \
	"timestamp" IS DEC(timestamp) AND \
		"lost" IS "(?:false" SET(lost, 0) "|true" SET(lost, 1) ")" AND "event_id" IS \
		DEC(event_id) AND "msg"

/* clang-format off */
const struct pattern device_patterns[] = {
	{&health, STEERS, "pci/", "pci/" TEXT(pci, PCI), remember_device},

	{&health, OPENS, "device",
	 "device.{1,3}s health compromised" OPT(" - reached miss count") SET(stalled, 1)},
	{&health, OPENS, "fatal error", "Fatal error " DEC(fatal_sensor) " detected"},
	{&health, JOINS, "unavailable", "PCI slot is unavailable" SET(fatal_sensor, 1),
	 .words_before = 3},
	{&health, JOINS, "pci slot", "PCI slot \\d++ is unavailable" SET(fatal_sensor, 1)},
	{&health, JOINS, "health issue", "Health issue observed, [^,]{0,60}, severity\\("
	 DEC(severity)},
	{&health, OPENS, "syndrome",
	 "syndrome" IS DEC(synd) AND "fw_miss_counter" IS "(?:0\\b|\\d++" SET(stalled, 1) ")",
	 origin_from_devlink},
	{&health, OPENS, "syndrome",
	 "(?-i)Syndrome\"?: " DEC(synd) "(?:" AND "Description|(?<=[\\s:]0)\\h*+(?:[\\n\\r}]|$))",
	 origin_from_devlink},
	ASSERT_VAR(0), ASSERT_VAR(1), ASSERT_VAR(2), ASSERT_VAR(3), ASSERT_VAR(4), ASSERT_VAR(5),
	{&health, JOINS, "assert_var",
	 "assert_var\"?: \\[? " DEC(assert_var0) AND DEC(assert_var1) AND DEC(assert_var2)
	 AND DEC(assert_var3) AND DEC(assert_var4) OPT(AND DEC(assert_var5)), origin_from_devlink},
	HEALTH(JOINS, "assert_exit_ptr", assert_exit_ptr),
	HEALTH(JOINS, "assert_callra", assert_callra),
	HEALTH(FOLLOWS, "raw_fw_ver", raw_fw_ver),
	{&health, FOLLOWS, "fw_ver", "raw fw_ver " HEX(raw_fw_ver), .words_before = 1},
	{&health, FOLLOWS, "fw_ver", "fw_ver " TEXT(fw_ver, "\\d+\\.\\d+\\.\\d+")},
	{&health, FOLLOWS, "fw_ver", "fw_ver " HEX_0X(raw_fw_ver)},
	{&health, FOLLOWS, "time", "time" IS DEC(assert_time)
	 "(?![.:]\\d)(?=[\\s\\S]{0,200}?hw_id)"},
	HEALTH(FOLLOWS, "hw_id", hw_id),
	HEALTH(FOLLOWS, "rfr", rfr),
	HEALTH(FOLLOWS, "crr", crr),
	{&health, FOLLOWS, "severity", "severity" IS DEC(severity) "(?= \\(|" AND "irisc)"},
	HEALTH(JOINS, "irisc_index", irisc_index),
	{&health, JOINS, "synd", "synd " HEX_0X(synd) ":"},
	{&health, FOLLOWS, "synd", "synd" IS NUM(synd) "\\b"},
	/* The first kernels misspelt it. */
	{&health, JOINS, "ext_syn", "ext_syn[cd]" IS NUM(ext_synd)},

	{&fw_reporter, OPENS, "reporter", "reporter" REPORTER("fw(?:_fatal)?"),
	 origin_from_devlink},
	{&fw_reporter, OPENS, "name", "name" REPORTER("fw(?:_fatal)?"), origin_from_devlink},
	{&other_reporter, OPENS, "reporter", "reporter" REPORTER("tx|rx|vnic"), has_errors},
	{&other_reporter, OPENS, "name", "name" REPORTER("tx|rx"), has_errors},

	{&vfio_command, OPENS, "mlx5_vfio_op_code", "mlx5_vfio_op_code" FAILED_COMMAND},
	{&kernel_command, OPENS, "op_mod(",
	 "(?:opcode|\\S*?" TEXT(command, "\\w++") ")" FAILED_COMMAND, .words_before = 1},
	/* Before 2016 the line had no opcode. */
	{&kernel_command, OPENS, "command failed",
	 "command failed" COMMAND_STATUS ", syndrome " HEX(cmd_syndrome)},
	{&kernel_command, OPENS, "timeout",
	 TEXT(command, "\\w++") "\\(" HEX_0X(opcode) "\\) timeout(?:\\. Will cause| while waiting)"
	 SET(timed_out, 1), .words_before = 1},
	{&kernel_command, OPENS, "done completion",
	 TEXT(command, "\\w++") "\\(" HEX_0X(opcode) "\\) No done completion" SET(timed_out, 1),
	 .words_before = 2},
	{&ucx_command, OPENS, "mlx5dv_devx_", "\\w++" OPT("\\((?:(?<=modify\\()(?=\\d\\w\\w\\))"
	 HEX(opcode) "|" TEXT(command, "\\w++") ")"
		     "[^)\\n]{0,60}\\)") "[^\\n]{0,60}? failed"
	 OPT(" on " TEXT(ibdev, NAME)) "[^\\n]{0,60}? syndrome:? " HEX(cmd_syndrome) "\\b",
	 find_opcode},
	{&dpdk_command, OPENS, "devx",
	 "DevX " TEXT(operation, "[^=]{1,60}?") OPT("\\s \\w++=\\w++") " failed errno=" DEC(errnum)
	 "(?: status=" HEX(cmd_status) "|[^=\\n]{0,8}?) syndrome=" HEX(cmd_syndrome)},
	{&dpdk_command, OPENS, "status", "status " HEX(cmd_status) ", syndrome = "
	 HEX(cmd_syndrome)},
	{&dpdk_command, OPENS, "failed to",
	 "Failed to " TEXT(operation, "[\\w\\s]{1,60}?") " \\(syndrome: " HEX(cmd_syndrome) "\\)"},

	{&event, OPENS, "module event", "module event\\[error\\]: module " DEC(module)
	 ", [^,]{0,30}, " SET(event_type, 22), finish_module_error},
	{&event, OPENS, "temperature on", "temperature on sensors" SET(event_type, 23)},
	{&event, OPENS, "insufficient",
	 "insufficient power on the PCIe slot" SET(event_type, 34) SET(event_subtype, 5),
	 MEANS(POWER_SHORT), .value = 1},
	{&event, OPENS, "timeout",
	 "TX timeout on queue: \\d+, SQ: " HEX(qn) ", CQ: " HEX(cqn) SET(timed_out, 1),
	 .words_before = 1, MEANS(TX_TIMEOUT)},

	{&tracepoint, OPENS, "[0x", TRACE_LINE, trace_read_line, .words_before = 2},
	{&devlink_trace, OPENS, "timestamp", TRACE_KEYS "\" : \"", trace_read_json},
	{&devlink_trace, OPENS, "timestamp", TRACE_KEYS ":", trace_read_line},
	{NULL},
};
/* clang-format on */
