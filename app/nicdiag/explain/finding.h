/* SPDX-License-Identifier: BSD-3-Clause */

/* One piece of evidence in a log, with only the values that the log shows. */

#ifndef EXPLAIN_FINDING_H
#define EXPLAIN_FINDING_H

#include <stdio.h>

#include "diagnosis.h"

#define FINDING_TEXT_SIZE 64
#define FINDING_MESSAGE_SIZE 512
#define FINDING_MAX_COUNTERS 256
#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%s", text)
#define MAX_QUEUE 0xffffff
#define STANDARD_INPUT "standard input" /* in the place of a file's name */

/* Each number's name, in patterns and in JSON, and its largest value. */
#define FINDING_NUMBERS(X) \
	/* These are shown through a struct fault_error, or not at all. */ \
	X(side, FAULT_SIDE_RESPONDER) \
	X(queue_type, FAULT_QUEUE_XRQ) \
	X(syndrome, UINT8_MAX) \
	X(wc_status, UINT8_MAX) \
	X(vendor_syndrome, UINT32_MAX) \
	X(hw_syndrome, UINT8_MAX) \
	X(hw_syndrome_type, UINT8_MAX) \
	X(qpn, UINT32_MAX) \
	X(wqe_counter, UINT32_MAX) \
	X(wqe_opcode, UINT8_MAX) \
	X(wr_id, UINT64_MAX) \
	X(peer_qpn, MAX_QUEUE) \
	X(async_event, UINT8_MAX) \
	X(cqe_opcode, UINT8_MAX) \
	X(dump_size, UINT32_MAX) \
	X(lane, 8) \
	/* The rest are shown as they are. */ \
	X(pid, UINT32_MAX) \
	X(port, UINT16_MAX) \
	X(errnum, 4095) \
	X(qn, MAX_QUEUE) \
	X(cqn, MAX_QUEUE) \
	X(cq_size, UINT32_MAX) \
	X(cq_ci, UINT32_MAX) \
	X(wq_ci, UINT32_MAX) \
	X(cq_syndrome, UINT8_MAX) \
	X(vendor_syndrome_if_decimal, UINT32_MAX) \
	X(vendor_syndrome_if_hex, UINT32_MAX) \
	X(synd, UINT8_MAX) \
	X(ext_synd, UINT16_MAX) \
	X(severity, 7) \
	X(rfr, 1) \
	X(crr, 1) \
	X(hw_id, UINT32_MAX) \
	X(irisc_index, UINT8_MAX) \
	X(assert_var0, UINT32_MAX) \
	X(assert_var1, UINT32_MAX) \
	X(assert_var2, UINT32_MAX) \
	X(assert_var3, UINT32_MAX) \
	X(assert_var4, UINT32_MAX) \
	X(assert_var5, UINT32_MAX) \
	X(assert_exit_ptr, UINT32_MAX) \
	X(assert_callra, UINT32_MAX) \
	X(assert_time, UINT32_MAX) \
	X(raw_fw_ver, UINT32_MAX) \
	X(stalled, 1) \
	X(fatal_sensor, UINT8_MAX) \
	X(in_error, 1) \
	X(errors, UINT64_MAX) \
	X(recoveries, UINT64_MAX) \
	X(opcode, UINT16_MAX) \
	X(op_mod, UINT16_MAX) \
	X(cmd_status, UINT8_MAX) \
	X(cmd_syndrome, UINT32_MAX) \
	X(timed_out, 1) \
	X(timestamp, UINT64_MAX) \
	X(lost, 1) \
	X(event_id, UINT8_MAX) \
	X(counter_id, UINT32_MAX) \
	X(event_type, UINT8_MAX) \
	X(event_subtype, UINT8_MAX) \
	X(module, UINT8_MAX) \
	X(module_error, 15)

/* clang-format off */
#define FINDING_TEXTS(X) \
	X(host) X(log_host) X(ibdev) X(pci) X(netdev) X(interface) X(address) X(peer) \
	X(peer_address) X(qp_type) X(operation) X(fw_ver) X(reporter) X(command)
/* clang-format on */

#define NUMBER_CONSTANT(name, max) N_##name,
enum finding_number {
	FINDING_NUMBERS(NUMBER_CONSTANT) NUMBER_COUNT
};
#define FIRST_PLAIN_NUMBER N_pid
_Static_assert(NUMBER_COUNT <= 64, "one word says which numbers are present");

#define TEXT_CONSTANT(name) T_##name,
enum finding_text {
	FINDING_TEXTS(TEXT_CONSTANT) TEXT_COUNT
};

extern const struct finding_number_info {
	const char *name;
	uint64_t max;
} finding_numbers[NUMBER_COUNT];
extern const char *const finding_texts[TEXT_COUNT];

enum finding_kind {
	FINDING_ERROR,
	FINDING_HEALTH,
	FINDING_COMMAND,
	FINDING_TRACE,
	FINDING_COUNTERS,
	FINDING_EVENT, /* any other statement, which may be no failure by itself */
};

enum {
	PRINTER_DRIVER = 1 << 0, /* the application may go on to print the same error */
	PRINTER_ECHOES = 1 << 1, /* what a driver has just printed */
	PRINTER_DUMPS_CQE = 1 << 2,
	PRINTER_UNIDENTIFIED = 1 << 3, /* it may not be about an mlx5 device's kind of error */
	PRINTER_EITHER_SIDE = 1 << 4, /* whatever the syndrome */
	PRINTER_NAMES_PROCESS =
		1 << 5, /* before every statement, so on an earlier line if wrapped */
	PRINTER_NAMES_DRIVER = 1 << 6, /* other drivers print the same words */
	PRINTER_ANY_DEVICE = 1 << 7, /* it may be about a device that is no NIC */
};

/* The program whose print statements a finding comes from. */
struct printer {
	const char *name;
	enum finding_kind kind;
	enum fault_vendor vendor;
	enum fault_source source;
	unsigned int flags;
};

enum wall_clock {
	WALL_NONE,
	WALL_NO_YEAR, /* local time, read as if in YEARLESS */
	WALL_LOCAL,
	WALL_UTC,
};
#define MAX_BOOT_NS (NS_PER_SEC * 1000000000) /* so that it can be added to any wall time */
#define YEARLESS 1972 /* a leap year */

/* When a line was written, as far as it says. */
struct moment {
	int64_t wall_ns;
	int64_t boot_ns; /* or 0 */
	enum wall_clock clock;
};

/* The driver that the kernel named before a statement. */
enum finding_driver {
	DRIVER_NONE,
	DRIVER_MELLANOX,
	DRIVER_BRIDGE,
	DRIVER_OTHER,
};

/* A counter of a listing, or a reading of the state of a link, a module or a slot. */
struct finding_counter {
	const struct fault_counter *known; /* or NULL */
	struct diagnosis_name signal; /* SIGNAL_NONE if the engine has no use for it */
	uint8_t kind; /* enum observation_kind */
	bool is_reading; /* its value is signed, and in the signal's unit */
	bool has_earlier;
	bool removed; /* on the old side of a diff, and not yet seen on the new side */
	char name[FINDING_TEXT_SIZE];
	uint64_t value;
	uint64_t earlier;
};

struct finding {
	const struct printer *printer;
	const char *note; /* a trap in how the printer writes its values, or NULL */
	const char *function; /* that prints it, where its pattern says so */
	const char *file;
	struct host *host; /* of its line, which may be a stand-in */
	uint64_t stream; /* tells apart the hosts and processes that prefixes name; 0 for none */
	uint64_t process;
	uint32_t turn; /* how often the stream had changed before its line */
	uint64_t section; /* a listing takes only the counters under its own heading */
	struct moment moment;
	enum diagnosis_signal signal; /* what it is observed as, or SIGNAL_NONE to go by its kind */
	uint32_t detail;
	int64_t value;
	enum finding_driver driver;
	uint64_t line;
	uint64_t last_line;
	uint64_t parts; /* which of the printer's patterns have contributed */
	uint64_t has_number;
	uint32_t has_text;
	uint8_t vendor;
	bool absorbed; /* by an earlier finding of the same error */
	bool repeated; /* under NCCL's "Last error:" */
	bool per_second; /* a listing of rates */
	bool names_own_port; /* a listing whose lines say which device they are of */
	bool has_cqe_tail; /* the last row, which holds all that is decoded */
	bool has_whole_cqe;
	uint8_t wqe_length;
	uint16_t counter_count;
	struct finding_counter *counters; /* freed once the sink has taken the finding */

	/* What follows is valid only as far as the members above say. */
	uint64_t numbers[NUMBER_COUNT];
	char texts[TEXT_COUNT][FINDING_TEXT_SIZE];
	uint8_t cqe[FAULT_RAW_SIZE];
	uint8_t wqe[FAULT_RAW_SIZE];
	char message[FINDING_MESSAGE_SIZE]; /* a trace message, or the words of an event */
};

/* Takes each finding once it is complete, in the order of the input. */
struct finding_sink {
	void (*take)(struct finding_sink *sink, const struct finding *finding);
};

static inline bool
finding_has(const struct finding *finding, enum finding_number number)
{
	return finding->has_number >> number & 1;
}

static inline uint64_t
finding_get(const struct finding *finding, enum finding_number number)
{
	return finding_has(finding, number) ? finding->numbers[number] : 0;
}

static inline void
finding_set(struct finding *finding, enum finding_number number, uint64_t value)
{
	finding->has_number |= UINT64_C(1) << number;
	finding->numbers[number] = value;
}

static inline void
finding_unset(struct finding *finding, enum finding_number number)
{
	finding->has_number &= ~(UINT64_C(1) << number);
}

/* Printable text, or NULL. */
static inline const char *
finding_text(const struct finding *finding, enum finding_text text)
{
	return finding->has_text >> text & 1 ? finding->texts[text] : NULL;
}

void finding_start(struct finding *finding, const struct printer *printer, uint64_t line);
void finding_set_text(struct finding *finding, enum finding_text text, const char *value,
		      size_t length);
/* Takes the values of an error CQE, of which only the last row need be valid unless @whole. */
void finding_set_cqe(struct finding *finding, const uint8_t *cqe, bool whole);

/* Whether nothing that both show tells their hosts, processes or devices apart. */
bool finding_same_origin(const struct finding *a, const struct finding *b);
/* Whether every number that both show is equal. */
bool finding_agrees(const struct finding *a, const struct finding *b);
/* Adds to @finding what only @other shows. */
void finding_merge(struct finding *finding, const struct finding *other);

/* For a finding of each kind, its form in lib/fault. */
void finding_error(const struct finding *finding, struct fault_error *error);
void finding_health(const struct finding *finding, struct fault_health *health);
void finding_eqe(const struct finding *finding, uint8_t *eqe);

/* What the vendor syndrome would mean if a device of unknown make were an mlx5, or NULL. */
const struct fault_vendor_syndrome *finding_if_mlx5(const struct fault_error *error);
/* For any kind but traces, listings, and events that have a function. */
const struct fault_meaning *finding_meaning(const struct finding *finding);
/* The command's name, or NULL. */
const char *finding_command(const struct finding *finding);
void finding_event_name(const struct finding *finding, char name[FINDING_TEXT_SIZE]);
/* How many of a listing's entries are counters, as against readings. */
unsigned int finding_count_counters(const struct finding *finding);
/* Whether it is an error, a health block, a failed command, a trace message or a counter listing.
 */
bool finding_is_record(const struct finding *finding);
/* Whether the counter shows trouble: it has risen or, if that is not known, is not 0. */
bool finding_counter_matters(const struct finding_counter *counter);

#endif /* EXPLAIN_FINDING_H */
