/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Observations in, ranked diagnoses out. One engine judges one device.
 *
 * Nothing here does I/O, reads a clock or takes a lock, so one thread at a time may use an engine.
 * An engine starts at 2 KiB, and allocates as it meets signals and faults, up to 160 KiB.
 *
 * Give it the observations of one moment, then call diagnosis_advance(). Journals store
 * struct diagnosis and the enumerations in it, so only ever append to them.
 */

#ifndef DIAGNOSIS_H
#define DIAGNOSIS_H

#include "fault.h"

#define DIAGNOSIS_MAX_EVIDENCE 8
#define DIAGNOSIS_MAX_EFFECTS 6
#define DIAGNOSIS_MAX_KEPT 48 /* active and past together; the least grave is forgotten first */
#define DIAGNOSIS_TEXT_SIZE 1000 /* any text of a diagnosis */

enum diagnosis_signal {
	SIGNAL_NONE,
#define SIGNAL(id, area, kind, unit, names) SIGNAL_##id,
#include "signals.def"
#undef SIGNAL
	SIGNAL_COUNT,
};

/* A part of the device that can be seen, or not, as a whole. */
enum diagnosis_area {
	AREA_HEALTH,
	AREA_LINK,
	AREA_PORT,
	AREA_FUNCTION,
	AREA_MODULE,
	AREA_SLOT,
	AREA_APPLICATION,
	AREA_RDMA,
	AREA_QUEUES,
	AREA_LOG,
	AREA_COUNT,
};

enum diagnosis_unit {
	UNIT_NONE,
	UNIT_MICROSECONDS,
	UNIT_MBPS,
	UNIT_MTPS, /* PCIe's 8 GT/s is 8000 */
	UNIT_LANES,
	UNIT_PERCENT,
	UNIT_MILLICELSIUS,
	UNIT_NANOWATTS,
	UNIT_MICROAMPS,
	UNIT_WATTS,
	UNIT_BER, /* errors in 10^18 bits */
};

enum diagnosis_fec {
	FEC_UNKNOWN,
	FEC_NONE,
	FEC_FIRECODE,
	FEC_RS_528,
	FEC_RS_544,
	FEC_RS, /* the source does not say which */
};

enum observation_kind {
	OBSERVED_TOTAL, /* a running counter, whose first reading is only a baseline */
	OBSERVED_RISE, /* by how much it rose, in the uncertainty_ns before time_ns */
	OBSERVED_LISTED, /* a pasted total: one window of unknown length */
	OBSERVED_GAUGE, /* a gauge or a state holds until its next reading */
	OBSERVED_STATE,
	OBSERVED_EVENT, /* the value is how many, and 0 means 1 */
	OBSERVED_UNREADABLE, /* the text says why; with none, a gauge just has no value now */
};

/* Times on different clocks, or on none, are ordered only by their arrival. */
enum diagnosis_clock {
	DIAGNOSIS_CLOCK_NONE,
	DIAGNOSIS_CLOCK_WALL,
	DIAGNOSIS_CLOCK_BOOT, /* monotonic, as in dmesg */
};

enum diagnosis_origin {
	ORIGIN_DEVICE,
	ORIGIN_JOURNAL,
	ORIGIN_TEXT,
};

/* A signal, under one of its names. {SIGNAL_X} alone is its first name. */
struct diagnosis_name {
	uint16_t signal;
	uint8_t alias;
	uint8_t index; /* the lane or the priority */
};

/* One fact about the engine's device. The engine keeps no pointer. */
struct observation {
	struct diagnosis_name name;
	uint8_t kind;
	uint8_t clock;
	uint8_t origin;
	bool has_queue;
	uint32_t queue;
	uint32_t detail; /* a code, for the signals that say so */
	int64_t value; /* in the signal's unit */
	uint64_t time_ns;
	uint64_t uncertainty_ns; /* it may have happened this much earlier */
	uint64_t position; /* the input's line, or the record's sequence number */
	const char *peer; /* its address or name, or NULL */
	const char *text; /* a few words that the evidence should quote, or NULL */
};

/*
 * Looks up a counter or a reading by any of its names, with or without the monitor's prefix.
 * Sets the observation's name and its usual kind. Returns false if the engine has no use for it.
 */
bool diagnosis_signal_find(const char *name, struct observation *observation);
void diagnosis_signal_name(struct diagnosis_name name, char *text, size_t size);
enum diagnosis_unit diagnosis_signal_unit(unsigned int signal);
enum diagnosis_area diagnosis_signal_area(unsigned int signal);
const char *diagnosis_area_name(unsigned int area);
/* Such as "71.5 C", "-3.2 dBm" or "1,295". */
void diagnosis_format_value(enum diagnosis_unit unit, int64_t value, char *text, size_t size);
/* Firmware's reason for a link being down, in words, or NULL for an unknown opcode. */
const char *diagnosis_link_reason(unsigned int opcode);
/* What a PCIe link carries after its encoding, in Mb/s. */
int64_t diagnosis_pcie_bandwidth(int64_t speed_mtps, int64_t width);

enum diagnosis_cause {
	CAUSE_NONE,
	CAUSE_RX_RING_FULL,
	CAUSE_RX_NO_MBUF,
	CAUSE_RX_PORT_BUFFER_FULL,
	CAUSE_MTU_MISMATCH,
	CAUSE_TX_STUCK,
	CAUSE_PAUSED_BY_PEER,
	CAUSE_PAUSING_PEER,
	CAUSE_CONGESTION,
	CAUSE_LINK_DOWN,
	CAUSE_LINK_FLAPPING,
	CAUSE_LINK_ERRORS,
	CAUSE_LINK_NEGOTIATION,
	CAUSE_MODULE_ABSENT,
	CAUSE_MODULE_FAULT,
	CAUSE_MODULE_SIGNAL,
	CAUSE_OVERHEATING,
	CAUSE_PCIE_DEGRADED,
	CAUSE_PCIE_ERRORS,
	CAUSE_PCIE_BACKPRESSURE,
	CAUSE_SLOT_POWER,
	CAUSE_IOMMU_FAULT,
	CAUSE_DEVICE_LOST,
	CAUSE_FIRMWARE_FAULT,
	CAUSE_FIRMWARE_HUNG,
	CAUSE_PEER_UNREACHABLE,
	CAUSE_PEER_NOT_RECEIVING,
	CAUSE_BAD_MEMORY_ACCESS,
	CAUSE_BAD_REQUEST,
	CAUSE_MEMLOCK_LIMIT,
	CAUSE_MISSING_CAPABILITY,
	CAUSE_DRIVER_MISSING,
	CAUSE_WRONG_LINK_LAYER,
	CAUSE_BAD_ADDRESS,
	CAUSE_NO_HUGEPAGES,
	CAUSE_GPU_MEMORY,
	CAUSE_RESOURCES_EXHAUSTED,
	CAUSE_NOT_SUPPORTED,
	CAUSE_QUEUE_FAILED,
	CAUSE_TX_RING_FULL,
	CAUSE_COUNT,
};

/* Who must act. */
enum diagnosis_where {
	WHERE_APPLICATION,
	WHERE_HOST,
	WHERE_NIC,
	WHERE_LINK,
	WHERE_FABRIC,
	WHERE_PEER,
	WHERE_COUNT,
};

enum diagnosis_confidence {
	CONFIDENCE_CERTAIN,
	CONFIDENCE_LIKELY,
	CONFIDENCE_POSSIBLE,
};

/* Each gives "unknown" for a value that has no name. */
const char *diagnosis_cause_name(unsigned int cause);
const char *diagnosis_where_name(unsigned int where);
const char *diagnosis_confidence_name(unsigned int confidence);
const char *diagnosis_level_name(unsigned int level);
/* CAUSE_NONE if there is no such cause. */
enum diagnosis_cause diagnosis_cause_find(const char *name);
/* The cause that a rise of this signal points to, or CAUSE_NONE if rising is normal. */
enum diagnosis_cause diagnosis_signal_cause(unsigned int signal);
/* Whether the table of chains leads from @cause to @effect, directly or not. */
bool diagnosis_cause_explains(unsigned int cause, unsigned int effect);

/* The device that an engine judges. Any name may be empty. */
struct diagnosis_subject {
	char host[64];
	char device[32]; /* the RDMA device */
	char netdev[16];
	char pci[16];
};

struct diagnosis_evidence {
	struct diagnosis_name name;
	uint32_t span_ms; /* over which a counter rose by the value; 0 if unknown, or for a gauge */
	int64_t value;
};

struct diagnosis_effect {
	uint32_t cause;
	uint32_t count; /* of events or packets; 0 for a state. It saturates. */
};

/* Plain data. Every function that takes one accepts any bytes. */
struct diagnosis {
	uint64_t since_ns;
	uint64_t last_ns; /* its newest evidence */
	uint64_t position; /* of its first evidence */
	uint32_t id; /* from 1, in one engine: the same when it begins and when it ends */
	uint8_t cause;
	uint8_t rule; /* which of that cause's rules gave the summary and the action */
	uint8_t where;
	uint8_t confidence;
	uint8_t level; /* syslog's */
	uint8_t active;
	uint8_t clock; /* of since_ns and last_ns, which are 0 with no clock */
	uint8_t explained_by; /* it ended because this cause turned out to be behind it */
	uint8_t flushes; /* work requests were flushed after it */
	uint8_t has_queue;
	uint8_t suspect; /* from 1, its place among the usual causes of the symptom in detail */
	uint8_t origin; /* of its first evidence */
	uint32_t queue; /* the first that failed */
	uint32_t detail;
	struct diagnosis_evidence evidence[DIAGNOSIS_MAX_EVIDENCE]; /* up to SIGNAL_NONE */
	struct diagnosis_effect effects[DIAGNOSIS_MAX_EFFECTS]; /* up to CAUSE_NONE */
	struct diagnosis_subject subject; /* where it was seen */
	char peer[48];
	char note[112];
};

_Static_assert(sizeof(struct diagnosis) == 512, "journals store this layout");

enum diagnosis_text {
	DIAGNOSIS_SUMMARY,
	DIAGNOSIS_EVIDENCE,
	DIAGNOSIS_EFFECTS, /* empty if it explains nothing else */
	DIAGNOSIS_ACTION,
};

/* One line of printable text. */
void diagnosis_text(const struct diagnosis *diagnosis, enum diagnosis_text which, char *text,
		    size_t size);
/* One line for a log: the cause, its confidence, the summary, the evidence and the action. */
void diagnosis_describe(const struct diagnosis *diagnosis, char *text, size_t size);
/*
 * Sends cause, where, confidence, evidence, effects, action, active and id, and those of since_ns,
 * host, device, seen_on and explained_by that are known. A record adds its own level and summary.
 */
void diagnosis_record_fields(const struct diagnosis *diagnosis, struct util_fields *fields);
/* The same, with level and summary. */
void diagnosis_fields(const struct diagnosis *diagnosis, struct util_fields *fields);
/* For qsort(): the graver first. It also ranks the diagnoses of different engines. */
int diagnosis_compare(const void *a, const void *b);

#define DIAGNOSIS_MAX_THRESHOLDS 48

/* Engines keep a pointer to these, and any number may share them. */
struct diagnosis_thresholds {
	double values[DIAGNOSIS_MAX_THRESHOLDS];
};

void diagnosis_thresholds_init(struct diagnosis_thresholds *thresholds);
/* Applies lines of "NAME VALUE", where # starts a comment. Returns 0, or -EINVAL and applies none.
 */
int diagnosis_thresholds_parse(struct diagnosis_thresholds *thresholds, const char *text,
			       size_t length, struct util_error *error);

/* What the site expects of a port. Without this, a port that was never up is not at fault. */
struct diagnosis_expected {
	bool up;
	uint32_t speed_mbps; /* at least; 0 for any */
	uint32_t pcie_width;
};

enum diagnosis_change {
	DIAGNOSIS_BEGAN,
	DIAGNOSIS_WORSENED, /* the same id, at a graver level */
	DIAGNOSIS_ENDED,
};

typedef void diagnosis_callback(void *context, enum diagnosis_change change,
				const struct diagnosis *diagnosis);

struct diagnosis_engine;

/* NULL @thresholds are the defaults. Returns NULL if there is no memory. */
struct diagnosis_engine *diagnosis_engine_new(const struct diagnosis_thresholds *thresholds);
void diagnosis_engine_free(struct diagnosis_engine *engine);
/* Names may be learnt late: they apply to all that the engine returns from then on. */
void diagnosis_set_subject(struct diagnosis_engine *engine,
			   const struct diagnosis_subject *subject);
void diagnosis_set_expected(struct diagnosis_engine *engine,
			    const struct diagnosis_expected *expected);
/* It is called only from diagnosis_advance() and diagnosis_finish(). */
void diagnosis_set_callback(struct diagnosis_engine *engine, diagnosis_callback *callback,
			    void *context);
/* Wall time less boot time. Once it is set, diagnoses on the boot clock show wall time. */
void diagnosis_set_wall_offset(struct diagnosis_engine *engine, int64_t offset_ns);

/* Events may come in any order. A reading that is older than its signal's last is ignored. */
void diagnosis_observe(struct diagnosis_engine *engine, const struct observation *observation);
/* These take the time, origin, position and peer from @when. */
void diagnosis_observe_error(struct diagnosis_engine *engine, const struct observation *when,
			     const struct fault_error *error);
void diagnosis_observe_health(struct diagnosis_engine *engine, const struct observation *when,
			      const struct fault_health *health);
void diagnosis_observe_event(struct diagnosis_engine *engine, const struct observation *when,
			     const void *eqe);
/* Says why an area cannot be seen. NULL says that it can, though it may have nothing to report. */
void diagnosis_set_unseen(struct diagnosis_engine *engine, enum diagnosis_area area,
			  const char *reason);

/* Judges the readings so far, and begins and ends diagnoses. @now_ns is 0 if there is no time. */
void diagnosis_advance(struct diagnosis_engine *engine, uint64_t now_ns);
/* At the end of a text or of a brief sample: judges what was waiting for later evidence. */
void diagnosis_finish(struct diagnosis_engine *engine);

/* Both copy the first @max in rank order, as of the last advance, and return how many they copied.
 */
size_t diagnosis_active(const struct diagnosis_engine *engine, struct diagnosis *list, size_t max);
size_t diagnosis_history(const struct diagnosis_engine *engine, struct diagnosis *list, size_t max);
/* How many diagnoses and observations were dropped for want of room. */
uint64_t diagnosis_forgotten(const struct diagnosis_engine *engine);

/* Why @area could not be seen, as printable text, or NULL if it could. */
const char *diagnosis_unseen(const struct diagnosis_engine *engine, enum diagnosis_area area);
/* A gauge's last value, or a counter's rise a second. Returns false if there is none. */
bool diagnosis_reading(const struct diagnosis_engine *engine, unsigned int signal, double *value);

/* The account of lost packets, from the wire to the application and back. */
enum diagnosis_stage {
	STAGE_DAMAGED,
	STAGE_TOO_LONG,
	STAGE_PORT_BUFFER,
	STAGE_STEERING,
	STAGE_RING,
	STAGE_NO_MBUF,
	STAGE_RX_ERROR,
	STAGE_TX_ERROR,
	STAGE_TX_PORT,
	STAGE_COUNT,
};

struct diagnosis_loss {
	bool seen; /* false if no counter of this stage could be read */
	uint64_t packets; /* since the engine began; it never falls */
	double per_second; /* over the last interval */
};

/* Such as "rx_ring_dropped". */
const char *diagnosis_stage_xstat(unsigned int stage);
const char *diagnosis_stage_meaning(unsigned int stage);
void diagnosis_losses(const struct diagnosis_engine *engine,
		      struct diagnosis_loss losses[STAGE_COUNT]);

#endif /* DIAGNOSIS_H */
