/* SPDX-License-Identifier: BSD-3-Clause */

/* The state of what surrounds the firmware: the link, its traffic, the module and the slot. */

#ifndef MODEL_LINK_H
#define MODEL_LINK_H

#include "firmware.h"

#define MODEL_MAX_LANES 8

/* The opcodes with which PDDR explains a link that is down. */
enum model_link_reason {
	MODEL_LINK_CLOSED = 1,
	MODEL_LINK_NO_PARTNER = 2,
	MODEL_LINK_TRAINING = 5,
	MODEL_LINK_REMOTE_FAULT = 14,
	MODEL_LINK_BAD_SIGNAL = 15,
	MODEL_LINK_UNSUPPORTED_CABLE = 16,
	MODEL_LINK_FEC_MISMATCH = 38,
	MODEL_LINK_SPEED_MISMATCH = 39,
	MODEL_LINK_NO_SIGNAL = 57,
	MODEL_LINK_NO_CABLE = 1024,
	MODEL_LINK_BUS_STUCK = 1026,
	MODEL_LINK_OVERHEAT = 1030,
	MODEL_LINK_SHORTED_CABLE = 1031,
	MODEL_LINK_POWER_BUDGET = 1032,
};

enum model_pause_way {
	MODEL_PAUSE_RECEIVED,
	MODEL_PAUSE_SENT,
};

struct model_link {
	/* What keeps the link down: the driver, and a reason from the module or from the wire. */
	bool admin_down;
	uint16_t module_reason;
	uint16_t wire_reason;
	uint32_t mode; /* a bit of PTYS */
	uint32_t fec;
	struct {
		uint64_t left, down_ns, up_ns, due;
		uint16_t reason;
	} flap;
	/* PFCC's settings, for each enum model_pause_way. */
	bool global_pause[2];
	uint8_t priority_pause[2];

	uint64_t up;
	uint64_t downs;
};

enum model_drop {
	MODEL_DROP_BUFFER,
	MODEL_DROP_OVERSIZE,
	MODEL_DROP_STEERING,
	MODEL_DROP_RING,
	MODEL_DROP_SMALL_BUFFER,
	MODEL_DROPS,
};

/* Traffic and faults that exist only in the counters. Unless noted, each is a rate per second. */
struct model_traffic {
	uint64_t rx, tx, frame_bytes;
	uint64_t crc, symbol, corrected, bad_lane;
	uint64_t drops[MODEL_DROPS], drop_priority;
	uint64_t congestion;
	uint64_t pause_percent[2][PRM_PRIORITIES];
};

enum model_sensor {
	MODEL_SENSOR_TEMPERATURE,
	MODEL_SENSOR_VOLTAGE,
	MODEL_SENSOR_BIAS,
	MODEL_SENSOR_TX_POWER,
	MODEL_SENSOR_RX_POWER,
	MODEL_SENSORS,
};

struct model_optics {
	unsigned int kind;
	/* In the module's own units. */
	uint16_t values[MODEL_SENSORS][MODEL_MAX_LANES];
	/* The thresholds that each value has passed since its flags were last read. */
	uint8_t latched[MODEL_SENSORS][MODEL_MAX_LANES];

	uint64_t reads;
	uint64_t absent_reads;
	uint64_t flag_reads;
};

struct model_card {
	uint16_t celsius, highest_celsius;
	uint8_t width, generation;
	uint16_t watts;
	bool underpowered;
	uint64_t stall_percent, overflow_rate, error_rate;
};

extern const struct model_part model_card_part, model_link_part, model_optics_part,
	model_traffic_part;

/* link.c */
/* Call it after changing what keeps the link down. */
void model_link_update(struct model *model);
uint32_t model_link_mbps(const struct model *model);

/* traffic.c */
/* Whether the peer's pause frames leave no time to send. */
bool model_is_paused(const struct model *model);

/* optics.c: in degrees Celsius, or 0 if the module has no sensor. */
unsigned int model_module_celsius(const struct model *model);

#endif /* MODEL_LINK_H */
