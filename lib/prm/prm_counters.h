/* SPDX-License-Identifier: BSD-3-Clause */

/* Counters, and the commands that read them. A part of prm.h. */

#ifndef PRM_COUNTERS_H
#define PRM_COUNTERS_H

enum {
	PRM_Q_COUNTER_NUMBER = PRM_FIELD(0x08, 7, 0), /* in place of PRM_CMD_OBJECT */
	PRM_QUERY_Q_IN_BYTES = 0x20,
	PRM_QUERY_Q_CLEAR = PRM_FIELD(0x18, 31, 31),
	PRM_QUERY_Q_SET = PRM_FIELD(0x1c, 7, 0),
	PRM_QUERY_Q_OUT_BYTES = 0x100,
	PRM_QUERY_VNIC_OUT_BYTES = 0x210,
	PRM_QUERY_CONGESTION_CLEAR = PRM_FIELD(0x08, 31, 31),
	PRM_QUERY_CONGESTION_OUT_BYTES = 0x110,
};

struct prm_counter {
	const char *name; /* as Linux shows it, or else as its headers have it */
	uint16_t offset; /* in the command's output; in the register for PPCNT */
	uint8_t bits; /* 32 or 64 */
	uint8_t group; /* PPCNT only */
	/* The field that says it exists, or PRM_NO_FIELD: in PCAM for PPCNT, else a capability. */
	unsigned int gate;
	bool in_sysfs; /* Linux 6.12 lists it in hw_counters */
};

enum prm_counter_kind {
	PRM_COUNTERS_Q,
	PRM_COUNTERS_VNIC,
	PRM_COUNTERS_CONGESTION,
	PRM_COUNTERS_PPCNT, /* ordered by group */
	PRM_COUNTER_KINDS,
};

#define PRM_MAX_COUNTERS 40 /* of one kind */

struct prm_counter_table {
	const struct prm_counter *counters;
	unsigned int count;
};

extern const struct prm_counter_table prm_counter_tables[PRM_COUNTER_KINDS];

/* Every row of PPCNT that is not by priority, in no order. Their gates are in PCAM. */
extern const struct prm_counter_table prm_port_counters;
/*
 * The rows of PPCNT that PRM_PPCNT_PRIORITY selects; the N in a name stands for it. Global pause
 * is counted at priority 0, and ethtool then says "global" for "prio0". Durations are in us.
 */
extern const struct prm_counter_table prm_priority_counters;
/* The rows of MPCNT's performance group. Their gates are in MCAM. */
extern const struct prm_counter_table prm_pcie_counters;
/* The rows of QUERY_VPORT_COUNTER, which PRM_CAP_VPORT_COUNTERS offers. */
extern const struct prm_counter_table prm_vport_counters;

uint64_t prm_counter_get(const void *buffer, const struct prm_counter *counter);
/* A 32-bit counter takes the low bits of @value. */
void prm_counter_set(void *buffer, const struct prm_counter *counter, uint64_t value);

#endif /* PRM_COUNTERS_H */
