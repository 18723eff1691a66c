/* SPDX-License-Identifier: BSD-3-Clause */

/* The registers that describe the link, its module and the PCIe slot. A part of prm.h. */

#ifndef PRM_LINK_H
#define PRM_LINK_H

/* The gates, in the general capability page, the debug page, PCAM and MCAM. */
enum {
	PRM_CAP_BUFFER_COUNTERS = PRM_FIELD(0x2c, 18, 18), /* PPCNT's two groups by traffic class */
	PRM_DEBUG_CAP_STALL_DETECT = PRM_FIELD(0x04, 29, 29),
	PRM_PCAM_PHY_STATISTICS = PRM_FIELD(0x34, 0, 0),
	PRM_PCAM_BUFFER_FULLNESS = PRM_FIELD(0x34, 4, 4),
	PRM_PCAM_LANE_COUNTERS = PRM_FIELD(0x34, 5, 5),
	PRM_PCAM_PFCC_MASK = PRM_FIELD(0x34, 9, 9),
	PRM_PCAM_EXTENDED_PTYS = PRM_FIELD(0x34, 13, 13),
	PRM_PCAM_ICRC_COUNTER = PRM_FIELD(0x34, 18, 18),
	PRM_MCAM_PCIE_COUNTERS = PRM_FIELD(0x34, 0, 0),
	PRM_MCAM_PCIE_OVERFLOW = PRM_FIELD(0x34, 3, 3),
	PRM_MCAM_PCIE_STALLS = PRM_FIELD(0x34, 4, 4),
	PRM_MCAM_PCIE_POWER = PRM_FIELD(0x34, 17, 17),
};

/* Every port register names its port here. A function has one port, which firmware calls 1. */
enum {
	PRM_PORT_NUMBER = PRM_FIELD(0x00, 23, 16),
	PRM_LOCAL_PORT = 1,
	PRM_PRIORITIES = 8,
};

enum {
	PRM_PMTU_BYTES = 0x10,
	PRM_PMTU_MAX = PRM_FIELD(0x04, 31, 16),
	PRM_PMTU_ADMIN = PRM_FIELD(0x08, 31, 16),
	PRM_PMTU_OPERATIONAL = PRM_FIELD(0x0c, 31, 16),
	PRM_MTU_OVERHEAD = 22, /* the device's MTUs include the header, a VLAN tag and the FCS */
};

enum {
	PRM_PAOS_BYTES = 0x10,
	PRM_PAOS_ADMIN = PRM_FIELD(0x00, 11, 8),
	PRM_PAOS_OPERATIONAL = PRM_FIELD(0x00, 3, 0),
	PRM_PAOS_SET_ADMIN = PRM_FIELD(0x04, 31, 31),
	PRM_PAOS_UP = 1,
	PRM_PAOS_DOWN = 2,
};

/* Speeds. With PRM_PCAM_EXTENDED_PTYS, the extended masks take the place of the others. */
enum {
	PRM_PTYS_BYTES = 0x40,
	PRM_PTYS_AUTONEG_OFF = PRM_FIELD(0x00, 30, 30),
	PRM_PTYS_PROTOCOLS = PRM_FIELD(0x00, 2, 0),
	PRM_PTYS_AUTONEG_STATUS = PRM_FIELD(0x04, 31, 28),
	PRM_PTYS_RATE = PRM_FIELD(0x04, 15, 0),
	PRM_PTYS_EXTENDED_SUPPORTED = PRM_FIELD(0x08, 31, 0),
	PRM_PTYS_SUPPORTED = PRM_FIELD(0x0c, 31, 0),
	PRM_PTYS_EXTENDED_ADMIN = PRM_FIELD(0x14, 31, 0),
	PRM_PTYS_ADMIN = PRM_FIELD(0x18, 31, 0),
	PRM_PTYS_EXTENDED_OPERATIONAL = PRM_FIELD(0x20, 31, 0),
	PRM_PTYS_OPERATIONAL = PRM_FIELD(0x24, 31, 0),
	PRM_PTYS_PARTNER = PRM_FIELD(0x30, 31, 0),
	PRM_PTYS_ETHERNET = 1 << 2,
	PRM_PTYS_RATE_MBPS = 100,
	PRM_PTYS_AUTONEG_COMPLETE = 1,
	PRM_PTYS_100G_CR4 = 1 << 20,
};

/* The speed of the fastest mode in a mask of PTYS, or 0 if it has none that is known. */
uint32_t prm_ptys_mbps(uint32_t modes, bool extended);

/* Pause settings. "Tx" is sending pause frames, and "Rx" is obeying them. */
enum {
	PRM_PFCC_BYTES = 0x20,
	PRM_PFCC_SET_PRIORITIES_TX = PRM_FIELD(0x04, 23, 16),
	PRM_PFCC_SET_PRIORITIES_RX = PRM_FIELD(0x04, 7, 0),
	PRM_PFCC_GLOBAL_TX = PRM_FIELD(0x08, 31, 31),
	PRM_PFCC_KEEP_GLOBAL_TX = PRM_FIELD(0x08, 29, 29),
	PRM_PFCC_PRIORITIES_TX = PRM_FIELD(0x08, 23, 16),
	PRM_PFCC_GLOBAL_RX = PRM_FIELD(0x0c, 31, 31),
	PRM_PFCC_KEEP_GLOBAL_RX = PRM_FIELD(0x0c, 29, 29),
	PRM_PFCC_PRIORITIES_RX = PRM_FIELD(0x0c, 23, 16),
};

/* Forward error correction. PCAM lists the register if it exists. */
enum {
	PRM_PPLM_BYTES = 0x50,
	PRM_PPLM_FEC_ACTIVE = PRM_FIELD(0x0c, 23, 0),
	/* Four bits for each of 10 and 40, 25, 50, 100 and 56 Gb/s, lowest first. */
	PRM_PPLM_FEC_SUPPORTED = PRM_FIELD(0x10, 19, 0),
	PRM_PPLM_FEC_ADMIN = PRM_FIELD(0x14, 19, 0), /* 0 is automatic */
	PRM_FEC_NONE = 1 << 0,
	PRM_FEC_FIRECODE = 1 << 1,
	PRM_FEC_RS_528 = 1 << 2,
	PRM_FEC_RS_544 = 1 << 7,
	PRM_FEC_LOW_LATENCY_RS = 1 << 9,
};

/* Why the link is down. An opcode of 0 means that firmware sees no problem. */
enum {
	PRM_PDDR_BYTES = 0x100,
	PRM_PDDR_PAGE = PRM_FIELD(0x04, 7, 0),
	PRM_PDDR_GROUP = PRM_FIELD(0x08, 15, 0), /* 0 asks for the opcode below */
	PRM_PDDR_OPCODE = PRM_FIELD(0x0c, 15, 0),
	PRM_PDDR_PAGE_TROUBLESHOOTING = 1,
};

/* Which module the port's lanes lead to. */
enum {
	PRM_PMLP_BYTES = 0x40,
	PRM_PMLP_WIDTH = PRM_FIELD(0x00, 7, 0),
	PRM_PMLP_MODULE = PRM_FIELD(0x04, 7, 0),
};

/* A module's memory. Offsets from 128 on are in the page that is named. */
enum {
	PRM_MCIA_BYTES = 0x90,
	PRM_MCIA_MODULE = PRM_FIELD(0x00, 23, 16),
	PRM_MCIA_STATUS = PRM_FIELD(0x00, 7, 0),
	PRM_MCIA_I2C_ADDRESS = PRM_FIELD(0x04, 31, 24),
	PRM_MCIA_PAGE = PRM_FIELD(0x04, 23, 16),
	PRM_MCIA_OFFSET = PRM_FIELD(0x04, 15, 0),
	PRM_MCIA_SIZE = PRM_FIELD(0x08, 15, 0),
	PRM_MCIA_DATA_AT = 0x10,
	PRM_MCIA_MAX_SIZE = 48, /* what every device can read at once */
	PRM_MCIA_GOOD = 0,
	PRM_MCIA_NOT_CONNECTED = 3,
	PRM_MCIA_I2C_ERROR = 9,
	PRM_I2C_LOW = 0x50,
	PRM_I2C_HIGH = 0x51, /* SFF-8472's monitors */
};

/* Temperatures are signed, in eighths of a degree Celsius. Sensor 0 is the chip's own. */
enum {
	PRM_MTCAP_BYTES = 0x10,
	PRM_MTCAP_SENSORS = PRM_FIELD(0x00, 6, 0),
	PRM_MTCAP_SENSOR_MAP_64 = 0x08,
	PRM_MTMP_BYTES = 0x20,
	PRM_MTMP_SENSOR = PRM_FIELD(0x00, 11, 0),
	PRM_MTMP_TEMPERATURE = PRM_FIELD(0x04, 15, 0),
	PRM_MTMP_RESET_HIGHEST = PRM_FIELD(0x08, 30, 30),
	PRM_MTMP_HIGHEST = PRM_FIELD(0x08, 15, 0),
	PRM_MTMP_THRESHOLD = PRM_FIELD(0x0c, 15, 0),
	PRM_MTMP_NAME_AT = 0x18,
	PRM_MTMP_PER_DEGREE = 8,
	PRM_MTMP_FIRST_MODULE = 64,
};

/* The PCIe link and the slot's power. */
enum {
	PRM_MPEIN_BYTES = 0x30,
	PRM_MPEIN_WIDTH_ENABLED = PRM_FIELD(0x08, 23, 16),
	PRM_MPEIN_SPEED_ENABLED = PRM_FIELD(0x08, 15, 0),
	PRM_MPEIN_WIDTH_ACTIVE = PRM_FIELD(0x0c, 23, 16),
	PRM_MPEIN_SPEED_ACTIVE = PRM_FIELD(0x0c, 15, 0),
	PRM_MPEIN_POWER_STATUS = PRM_FIELD(0x18, 18, 16),
	PRM_MPEIN_WATTS = PRM_FIELD(0x1c, 11, 0),
	PRM_POWER_NOT_ADVERTISED = 0,
	PRM_POWER_SUFFICIENT = 1,
	PRM_POWER_INSUFFICIENT = 2,
};

/* The bit of MPEIN's speeds for a PCIe generation. As mlxlink has them, they skip bit 3. */
static inline uint32_t
prm_mpein_speed(unsigned int generation)
{
	return 1U << (generation < 4 ? generation - 1 : generation);
}

/* The counters of the port, and of PCIe. prm_counters.h has the tables of their rows. */
enum {
	PRM_PPCNT_BYTES = 0x100,
	PRM_PPCNT_PORT = PRM_PORT_NUMBER,
	PRM_PPCNT_GROUP = PRM_FIELD(0x00, 5, 0),
	PRM_PPCNT_CLEAR = PRM_FIELD(0x04, 31, 31),
	PRM_PPCNT_PRIORITY = PRM_FIELD(0x04, 4, 0),
	PRM_PPCNT_DATA_AT = 0x08,
	/* In the two physical groups. It falls when the counters are cleared or the card resets. */
	PRM_PPCNT_MS_SINCE_CLEAR_64 = 0x08,

	PRM_MPCNT_BYTES = 0x100,
	PRM_MPCNT_GROUP = PRM_FIELD(0x00, 5, 0),
	PRM_MPCNT_PERFORMANCE = 0,
};

enum {
	PRM_PPCNT_IEEE_802_3 = 0x00,
	PRM_PPCNT_RFC_2863 = 0x01,
	PRM_PPCNT_RFC_2819 = 0x02,
	PRM_PPCNT_EXTENDED = 0x05,
	PRM_PPCNT_PER_PRIORITY = 0x10,
	PRM_PPCNT_PER_CLASS = 0x11,
	PRM_PPCNT_PHY = 0x12,
	PRM_PPCNT_PER_CLASS_CONGESTION = 0x13,
	PRM_PPCNT_PHY_STATISTICS = 0x16,
};

#endif /* PRM_LINK_H */
