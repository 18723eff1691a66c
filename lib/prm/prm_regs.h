/* SPDX-License-Identifier: BSD-3-Clause */

/* Registers, and the command that reads and writes them. A part of prm.h. */

#ifndef PRM_REGS_H
#define PRM_REGS_H

/* ACCESS_REG and ACCESS_REG_USER. The register travels whole, in both directions. */
enum {
	PRM_REG_ID = PRM_FIELD(0x08, 15, 0),
	PRM_REG_DATA_AT = 0x10,
	PRM_REG_OP_MOD_WRITE = 0,
	PRM_REG_OP_MOD_READ = 1,
};

#define PRM_REGISTERS(X) \
	X(CORE_DUMP, 0x402e) \
	X(PMLP, 0x5002) \
	X(PMTU, 0x5003) \
	X(PTYS, 0x5004) \
	X(PAOS, 0x5006) \
	X(PFCC, 0x5007) \
	X(PPCNT, 0x5008) \
	X(PPLM, 0x5023) \
	X(PDDR, 0x5031) \
	X(PCAM, 0x507f) \
	X(HOST_ENDIANNESS, 0x7004) \
	X(MTCAP, 0x9009) \
	X(MTMP, 0x900a) \
	X(MCIA, 0x9014) \
	X(MTRC_CAP, 0x9040) \
	X(MTRC_CONF, 0x9041) \
	X(MTRC_STDB, 0x9042) \
	X(MTRC_CTRL, 0x9043) \
	X(MPEIN, 0x9050) \
	X(MPCNT, 0x9051) \
	X(MCAM, 0x907f) \
	X(MTIM, 0x911c)

#define PRM_REGISTER(name, id) PRM_REG_##name = (id),
enum prm_register {
	PRM_REGISTERS(PRM_REGISTER)
};

/* Such as "MTRC_CAP". NULL for a register that has no name here. */
const char *prm_register_name(unsigned int id);

/* MCAM and PCAM say which management and port registers exist, 128 to a group. */
enum {
	PRM_MCAM_BYTES = 0x48,
	PRM_PCAM_BYTES = 0x50,
	PRM_CAM_GROUP = PRM_FIELD(0x00, 7, 0),
	PRM_CAM_REGISTERS_AT = 0x08,
	PRM_CAM_GROUP_REGISTERS = 128,
	PRM_MCAM_FIRST_REGISTER = 0x9000,
	PRM_PCAM_FIRST_REGISTER = 0x5000,
};

static inline unsigned int
prm_mcam_group(unsigned int id)
{
	return (id - PRM_MCAM_FIRST_REGISTER) / PRM_CAM_GROUP_REGISTERS;
}

/* The field of MCAM or PCAM, read for the right group, that stands for register @id. */
static inline unsigned int
prm_cam_field(unsigned int id)
{
	unsigned int bit = id % PRM_CAM_GROUP_REGISTERS;

	return PRM_FIELD(PRM_CAM_REGISTERS_AT + 4 * (3 - bit / 32), bit % 32, bit % 32);
}

enum {
	PRM_MTRC_CAP_BYTES = 0x80,
	PRM_MTRC_CAP_OWNER = PRM_FIELD(0x00, 31, 31),
	PRM_MTRC_CAP_TO_MEMORY = PRM_FIELD(0x00, 30, 30),
	PRM_MTRC_CAP_VERSION = PRM_FIELD(0x00, 25, 24),
	PRM_MTRC_CAP_NUM_SECTIONS = PRM_FIELD(0x00, 3, 0),
	PRM_MTRC_CAP_FIRST_STRING_EVENT = PRM_FIELD(0x04, 31, 24),
	PRM_MTRC_CAP_NUM_STRING_EVENTS = PRM_FIELD(0x04, 23, 16),
	PRM_MTRC_CAP_LOG_MAX_PAGES = PRM_FIELD(0x08, 7, 0),
	PRM_MTRC_CAP_SECTIONS_AT = 0x10,
	PRM_MTRC_MAX_SECTIONS = 8,
	PRM_MTRC_SECTION_BYTES = 8,
	PRM_MTRC_SECTION_BASE = PRM_FIELD(0x00, 31, 0),
	PRM_MTRC_SECTION_SIZE = PRM_FIELD(0x04, 23, 0),
};

enum {
	PRM_MTRC_CONF_BYTES = 0x80,
	PRM_MTRC_CONF_MODE = PRM_FIELD(0x00, 3, 0),
	PRM_MTRC_CONF_LOG_PAGES = PRM_FIELD(0x04, 7, 0),
	PRM_MTRC_CONF_MKEY = PRM_FIELD(0x08, 31, 0),
	PRM_MTRC_MODE_MEMORY = 1,
};

enum {
	PRM_MTRC_STDB_SECTION = PRM_FIELD(0x00, 31, 28),
	PRM_MTRC_STDB_SIZE = PRM_FIELD(0x00, 23, 0),
	PRM_MTRC_STDB_OFFSET = PRM_FIELD(0x04, 31, 0),
	PRM_MTRC_STDB_DATA_AT = 0x08,
	PRM_MTRC_STDB_UNIT = 64, /* of both size and offset */
};

enum {
	PRM_MTRC_CTRL_BYTES = 0x40,
	PRM_MTRC_CTRL_STATUS = PRM_FIELD(0x00, 31, 30),
	PRM_MTRC_CTRL_ARM = PRM_FIELD(0x00, 27, 27),
	PRM_MTRC_CTRL_SELECT_STATUS = PRM_FIELD(0x00, 0, 0), /* a write applies the status */
	PRM_MTRC_CTRL_TIME_HIGH = PRM_FIELD(0x08, 20, 0),
	PRM_MTRC_CTRL_TIME_LOW = PRM_FIELD(0x0c, 31, 0),
};

enum {
	PRM_MTIM_BYTES = 0x10,
	PRM_MTIM_LEVEL = PRM_FIELD(0x00, 3, 0),
	PRM_MTIM_MASK = PRM_FIELD(0x04, 31, 0),
};

enum prm_trace_level {
	PRM_TRACE_DEBUG = 0,
	PRM_TRACE_INFO = 1,
	PRM_TRACE_WARNING = 2,
	PRM_TRACE_ERROR = 3,
};

enum {
	PRM_CORE_DUMP_BYTES = 0x40,
	PRM_CORE_DUMP_TYPE = PRM_FIELD(0x00, 7, 0),
	PRM_CORE_DUMP_GENERAL = 0,
};

#endif /* PRM_REGS_H */
