/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Queue errors, device events and firmware health: their records, decoding and meanings.
 * Nothing here does I/O or allocates, and any bytes are valid input.
 * Journals store these structures and enumerations, so only ever append to them.
 */

#ifndef FAULT_H
#define FAULT_H

#include <string.h>

#include "util.h"

#define FAULT_RAW_SIZE 64 /* a CQE, an EQE, a WQE's first block or a health buffer */

enum fault_cause {
	FAULT_CAUSE_UNKNOWN,
	FAULT_CAUSE_LOCAL_LENGTH,
	FAULT_CAUSE_LOCAL_QP_OP,
	FAULT_CAUSE_LOCAL_PROTECTION,
	FAULT_CAUSE_LOCAL_ACCESS,
	FAULT_CAUSE_FLUSHED,
	FAULT_CAUSE_MW_BIND,
	FAULT_CAUSE_BAD_RESPONSE,
	FAULT_CAUSE_REMOTE_INVALID_REQUEST,
	FAULT_CAUSE_REMOTE_ACCESS,
	FAULT_CAUSE_REMOTE_OP,
	FAULT_CAUSE_REMOTE_ABORT,
	FAULT_CAUSE_RETRY_EXCEEDED,
	FAULT_CAUSE_RNR_RETRY_EXCEEDED,
	FAULT_CAUSE_INVALID_QP,
	FAULT_CAUSE_KEY_VIOLATION,
	FAULT_CAUSE_CQ_OVERRUN,
	FAULT_CAUSE_QUEUE_FATAL,
	FAULT_CAUSE_COUNT,
};

enum fault_side {
	FAULT_SIDE_UNKNOWN,
	FAULT_SIDE_REQUESTER,
	FAULT_SIDE_RESPONDER,
};

enum fault_source {
	FAULT_SOURCE_UNKNOWN,
	FAULT_SOURCE_CQE,
	FAULT_SOURCE_EQE,
	FAULT_SOURCE_WC,
	FAULT_SOURCE_ASYNC_EVENT,
	FAULT_SOURCE_NET_MLX5,
	FAULT_SOURCE_QP_SCAN,
	FAULT_SOURCE_GAUDI,
	FAULT_SOURCE_DRIVER, /* our own port refused a packet that the device would have failed */
};

enum fault_queue {
	FAULT_QUEUE_UNKNOWN,
	FAULT_QUEUE_QP,
	FAULT_QUEUE_SQ,
	FAULT_QUEUE_RQ,
	FAULT_QUEUE_DCT,
	FAULT_QUEUE_CQ,
	FAULT_QUEUE_SRQ,
	FAULT_QUEUE_XRQ,
};

/* Whose number space the syndromes are in. Only mlx5's get an mlx5 meaning. */
enum fault_vendor {
	FAULT_VENDOR_UNKNOWN,
	FAULT_VENDOR_MLX5,
	FAULT_VENDOR_MLX4,
	FAULT_VENDOR_GAUDI,
	FAULT_VENDOR_OTHER,
};

/* Which fields of struct fault_error hold a value. */
enum {
	FAULT_HAS_QPN = 1 << 0,
	FAULT_HAS_SYNDROME = 1 << 1,
	FAULT_HAS_WC_STATUS = 1 << 2,
	FAULT_HAS_VENDOR_SYNDROME = 1 << 3,
	FAULT_HAS_HW_SYNDROME = 1 << 4, /* with its type */
	FAULT_HAS_WQE_OPCODE = 1 << 5,
	FAULT_HAS_WQE_COUNTER = 1 << 6,
	FAULT_HAS_EVENT_TYPE = 1 << 7,
	FAULT_HAS_QP_TYPE = 1 << 8,
	FAULT_HAS_QP_STATE = 1 << 9,
	FAULT_HAS_WR_ID = 1 << 10,
	FAULT_HAS_PORT_ID = 1 << 11,
	FAULT_HAS_QUEUE_ID = 1 << 12,
	FAULT_HAS_PACKET = 1 << 13,
	FAULT_HAS_PID = 1 << 14,
	FAULT_HAS_PEER_QPN = 1 << 15,
	FAULT_HAS_VIOLATIONS = 1 << 16,
	FAULT_HAS_PEER = 1 << 17,
	FAULT_HAS_PEER_LID = 1 << 18,
};

/* One failure of one queue, from any source. */
struct fault_error {
	uint32_t present;
	uint32_t qpn; /* the number of the queue, of whatever type */
	uint8_t source;
	uint8_t cause;
	uint8_t side;
	uint8_t queue_type;
	uint8_t vendor;
	uint8_t syndrome;
	uint8_t wc_status;
	uint8_t hw_syndrome;
	uint8_t hw_syndrome_type;
	uint8_t wqe_opcode;
	uint8_t event_type; /* of the EQE */
	uint8_t qp_type; /* mlx5's service type */
	uint8_t qp_state; /* in mlx5's numbering */
	uint8_t packet_registered; /* every segment lay in registered memory */
	uint8_t raw_length;
	uint8_t wqe_length;
	uint32_t vendor_syndrome;
	uint16_t wqe_counter;
	uint16_t port_id; /* DPDK's port, or Gaudi's */
	uint16_t queue_id; /* DPDK's queue */
	uint16_t packet_segments;
	uint32_t packet_length;
	uint32_t pid;
	uint32_t peer_qpn;
	uint32_t violations; /* a DCT's count of key violations */
	uint32_t peer_lid;
	uint64_t wr_id;
	char owner[16]; /* the process or kernel module that owns the queue, if known */
	uint8_t raw[FAULT_RAW_SIZE]; /* the CQE, the EQE or Gaudi's word */
	uint8_t wqe[FAULT_RAW_SIZE];
	uint8_t peer[16]; /* its GID, or its IP address as IPv6 */
};

/* How many of its first bytes hold anything: most errors come without a WQE, or any raw bytes. */
static inline size_t
fault_error_size(const struct fault_error *error)
{
	if (error->present & FAULT_HAS_PEER)
		return sizeof(*error);
	if (error->wqe_length != 0)
		return offsetof(struct fault_error, peer);
	return error->raw_length != 0 ? offsetof(struct fault_error, wqe)
				      : offsetof(struct fault_error, raw);
}

/* Copies only those. */
static inline void
fault_error_copy(struct fault_error *to, const struct fault_error *from)
{
	memcpy(to, from, fault_error_size(from));
}

/* Each of these overwrites all of @error, and returns false if its input is no error. */
bool fault_from_cqe(struct fault_error *error, const void *cqe);
bool fault_from_eqe(struct fault_error *error, const void *eqe);
bool fault_from_gaudi(struct fault_error *error, uint32_t word);
/* @status is an enum ibv_wc_status; @event_type is an enum ibv_event_type. */
bool fault_from_wc(struct fault_error *error, enum fault_vendor vendor, uint32_t status,
		   uint32_t vendor_syndrome, uint32_t qpn);
bool fault_from_async_event(struct fault_error *error, enum fault_vendor vendor,
			    uint32_t event_type, uint32_t number);

/* As fault_from_wc(), for a source that gives only the CQE's syndrome. */
bool fault_from_syndrome(struct fault_error *error, enum fault_vendor vendor, uint8_t syndrome);

/*
 * Set the QP's type and state from an enum ibv_qp_type and an enum ibv_qp_state, which RDMA netlink
 * uses too. A value with no equivalent in mlx5's numbering stays absent.
 */
void fault_set_verbs_type(struct fault_error *error, unsigned int type);
void fault_set_verbs_state(struct fault_error *error, unsigned int state);

/*
 * Reads one of net_mlx5's error dump files, which may be half written. Returns 0, -EINVAL if @text
 * is something else, or -EAGAIN if more of the file would add to @error. Even then @error holds
 * what is known, once error->present is not 0. The port and the queue are only in the file's name.
 */
int fault_from_dump(struct fault_error *error, const char *text, size_t length);

#define FAULT_DUMP_ROW_SIZE 16

enum fault_dump_ring {
	FAULT_DUMP_CQ,
	FAULT_DUMP_WQ,
};

/* The same search through a dump's rings, for a caller that has its own way to read the rows. */
struct fault_dump {
	struct fault_error error;
	bool done; /* no further row can add to the error */
	uint8_t ring;
	bool unpadded; /* CQEs are known to lie 64 bytes apart, not 128 */
	uint32_t cq_ci;
	uint32_t ring_size;
	uint32_t next_offset;
	uint32_t filled;
	uint8_t block[FAULT_RAW_SIZE];
	struct fault_dump_candidate {
		bool found;
		uint32_t age;
		uint8_t cqe[FAULT_RAW_SIZE];
	} best[2]; /* for each of those two distances */
};

/* The numbers are those of the dump's first line. */
void fault_dump_start(struct fault_dump *dump, enum fault_queue queue_type, uint32_t queue,
		      uint8_t syndrome, uint16_t wqe_counter, uint32_t cq_ci);
void fault_dump_ring(struct fault_dump *dump, enum fault_dump_ring ring, uint32_t size);
void fault_dump_row(struct fault_dump *dump, uint32_t offset, const uint8_t *row);

enum fault_verdict {
	FAULT_HEALTH_UNKNOWN, /* nothing could be read */
	FAULT_HEALTH_OK,
	FAULT_HEALTH_SYNDROME,
	FAULT_HEALTH_STALLED,
	FAULT_HEALTH_DISABLED,
	FAULT_HEALTH_ALL_ONES,
	FAULT_HEALTH_FATAL, /* and the source does not show why */
	FAULT_HEALTH_REPORTED, /* the kernel reported an error whose syndrome we may not read */
	FAULT_HEALTH_REMOVED,
	FAULT_HEALTH_UNRESPONSIVE, /* a command has had no answer for seconds */
	FAULT_HEALTH_FAILING, /* every command has been answered with a failure for seconds */
	FAULT_HEALTH_STALE, /* health has not been read lately, so the last reading no longer counts
			     */
};

/* Which fields of struct fault_health hold a value. */
enum {
	FAULT_HEALTH_HAS_SYNDROME = 1 << 0, /* only that byte of the buffer */
	FAULT_HEALTH_HAS_BUFFER = 1 << 1,
	FAULT_HEALTH_HAS_INTERFACE = 1 << 2,
	FAULT_HEALTH_HAS_STALL = 1 << 3,
	FAULT_HEALTH_HAS_FW_REPORTER = 1 << 4,
	FAULT_HEALTH_HAS_FATAL_REPORTER = 1 << 5,
	FAULT_HEALTH_NO_FW_VERSION = 1 << 6, /* devlink's copy of the buffer leaves it out */
};

/* What was seen of the firmware's health, and the verdict on it. */
struct fault_health {
	uint8_t verdict;
	uint8_t present;
	uint8_t interface_state;
	uint8_t stalled;
	uint8_t fw_in_error; /* the states and error counts of devlink's two reporters */
	uint8_t fatal_in_error;
	uint8_t reserved[2];
	uint64_t fw_errors;
	uint64_t fatal_errors;
	uint8_t buffer[FAULT_RAW_SIZE]; /* in the device's layout */
};

enum fault_verdict fault_health_judge(const struct fault_health *health);
uint8_t fault_health_syndrome(const struct fault_health *health);

/* Names are lower case with underscores, and "unknown" for a value that has none. */
const char *fault_cause_name(unsigned int cause);
const char *fault_side_name(unsigned int side);
const char *fault_source_name(unsigned int source);
const char *fault_queue_name(unsigned int queue_type);
const char *fault_verdict_name(unsigned int verdict);
const char *fault_event_name(const void *eqe);
const char *fault_vendor_name(unsigned int vendor);
const char *fault_wc_status_name(unsigned int status);
const char *fault_wqe_opcode_name(unsigned int opcode);
const char *fault_qp_type_name(unsigned int type);
const char *fault_qp_state_name(unsigned int state);
const char *fault_health_syndrome_name(unsigned int syndrome);
/* The product that a health buffer's hardware id stands for, or NULL. */
const char *fault_chip_name(uint32_t hw_id);
/* A syslog level: how much an operator should care. */
int fault_event_level(const void *eqe);

/* What a finding means. No member is NULL. */
struct fault_meaning {
	const char *meaning;
	const char *look_at;
	const char *check;
};

const struct fault_meaning *fault_error_meaning(const struct fault_error *error);
const struct fault_meaning *fault_cause_meaning(unsigned int cause, unsigned int side);
const struct fault_meaning *fault_event_meaning(const void *eqe);
const struct fault_meaning *fault_health_meaning(const struct fault_health *health);
const struct fault_meaning *fault_health_syndrome_meaning(unsigned int syndrome);
const struct fault_meaning *fault_command_status_meaning(unsigned int status);

#define FAULT_ANY (-1)

/* What is known of a vendor syndrome. No table is published, so each row names its evidence. */
struct fault_vendor_syndrome {
	uint8_t vendor;
	uint8_t syndrome;
	uint8_t vendor_syndrome;
	int16_t hw_syndrome; /* or FAULT_ANY */
	const char *meaning; /* "unknown" for a value that has only been observed */
	const char *evidence;
};

/* The rows in turn, then NULL. */
const struct fault_vendor_syndrome *fault_vendor_syndrome_at(size_t index);
/* NULL if no row fits all that @error shows. */
const struct fault_vendor_syndrome *fault_vendor_syndrome_find(const struct fault_error *error);

/* A failed firmware command's syndrome, which is a number space of its own. */
struct fault_command_syndrome {
	uint32_t syndrome;
	const char *meaning;
	const char *evidence;
};

const struct fault_command_syndrome *fault_command_syndrome_at(size_t index);
const struct fault_command_syndrome *fault_command_syndrome_find(uint32_t syndrome);

#define FAULT_PEER_SIZE 48

/* The peer's address or LID as text, which is empty if neither is known. */
void fault_error_peer(const struct fault_error *error, char text[FAULT_PEER_SIZE]);

/* Every value that is present, then what it means. */
void fault_error_fields(const struct fault_error *error, struct util_fields *fields);
void fault_event_fields(const void *eqe, struct util_fields *fields);
void fault_health_fields(const struct fault_health *health, struct util_fields *fields);

/* One printable line, in which every number shows its base. */
void fault_error_describe(const struct fault_error *error, char *text, size_t size);
void fault_event_describe(const void *eqe, char *text, size_t size);
void fault_health_describe(const struct fault_health *health, char *text, size_t size);

struct fault_counter {
	const char *name;
	const char *meaning;
	const char *mlx4; /* the equivalent there, or NULL */
	const char *check; /* what to look at when it rises, or NULL if that is normal */
	bool gauge;
	bool may_fall; /* the device shows how many there are now, so a fall is no reset */
};

/* By the kernel's or the device's name, with no prefix of ours. NULL if it is not known. */
const struct fault_counter *fault_counter_find(const char *name);

/* The counters that one source offers. */
struct fault_counter_group {
	const char *title;
	const char *scope; /* whose traffic they count */
	const struct fault_counter *counters;
	size_t count;
};

/* The groups in turn, then NULL. */
const struct fault_counter_group *fault_counter_group_at(size_t index);

#endif /* FAULT_H */
