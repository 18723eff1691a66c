/* SPDX-License-Identifier: BSD-3-Clause */

/* The module in the port's cage, and its memory as SFF-8472, SFF-8636 and CMIS lay it out. */

#include <errno.h>

#include "state.h"

/* A module's memory is drawn into one image: its lower half page, then each upper one in turn. */
#define HALF 128
#define PAGE(page, offset) (HALF * ((page) == 0x11 ? 4 : (page)) + (offset))
#define SECOND_ADDRESS(offset) (2 * HALF + (offset))
#define IMAGE_BYTES PAGE(0x11, 2 * HALF)
#define TEXT_BYTES 16
#define PER_DEGREE 256
#define PER_MICROWATT 10

enum kind {
	QSFP,
	SFP,
	CMIS,
	COPPER,
	ABSENT,
};

/* The order in which every standard lists its thresholds. */
enum {
	HIGH_ALARM,
	LOW_ALARM,
	HIGH_WARNING,
	LOW_WARNING,
	THRESHOLDS,
};

enum {
	PLUGGED = 1,
	UNPLUGGED = 2,
	FAILED = 3,
};

/* In 1/256 of a degree, 100 uV, 2 uA and 0.1 uW. */
static const struct {
	uint16_t usual;
	uint16_t thresholds[THRESHOLDS];
} sensors[MODEL_SENSORS] = {
	[MODEL_SENSOR_TEMPERATURE] = {40 * PER_DEGREE,
				      {75 * PER_DEGREE, (uint16_t)(-5 * PER_DEGREE),
				       70 * PER_DEGREE, 0}},
	[MODEL_SENSOR_VOLTAGE] = {33000, {36300, 29700, 34650, 31350}},
	[MODEL_SENSOR_BIAS] = {3500, {6000, 1000, 5500, 1500}},
	[MODEL_SENSOR_TX_POWER] = {8000, {34000, 700, 17000, 1400}},
	[MODEL_SENSOR_RX_POWER] = {8000, {34000, 500, 17000, 1000}},
};

/* clang-format off */
static const struct layout {
	const char *part;
	unsigned int lanes; /* that have sensors */
	uint16_t vendor_at, part_at, serial_at;
	uint16_t values_at[MODEL_SENSORS];
	uint16_t thresholds_at[MODEL_SENSORS];
	/* The module's flags, then the lanes', which a read clears: a first byte and an end. */
	uint16_t latched[2][2];
	/* What identifies the module, and says which sensors and pages it has. */
	uint8_t fixed[IMAGE_BYTES];
} layouts[] = {
	[SFP] = {
		"MODEL-SFP28-SR", 1, 20, 40, 68,
		{SECOND_ADDRESS(96), SECOND_ADDRESS(98), SECOND_ADDRESS(100), SECOND_ADDRESS(102),
		 SECOND_ADDRESS(104)},
		{SECOND_ADDRESS(0), SECOND_ADDRESS(8), SECOND_ADDRESS(16), SECOND_ADDRESS(24),
		 SECOND_ADDRESS(32)},
		.fixed = {0x03, 0x04, 0x07, [36] = 0x02, [92] = 0x68, 0x80, 0x08},
	},
	[QSFP] = {
		"MODEL-QSFP28-SR4", 4, 148, 168, 196,
		{22, 26, 42, 50, 34},
		{PAGE(3, 128), PAGE(3, 144), PAGE(3, 184), PAGE(3, 192), PAGE(3, 176)},
		{{3, 9}, {9, 22}},
		{0x11, 0x07, [128] = 0x11, [130] = 0x0c, 0x80, [192] = 0x02, [220] = 0x3c},
	},
	[CMIS] = {
		"MODEL-QSFPDD-SR8", 8, 129, 148, 166,
		{14, 16, PAGE(0x11, 170), PAGE(0x11, 154), PAGE(0x11, 186)},
		{PAGE(2, 128), PAGE(2, 136), PAGE(2, 184), PAGE(2, 176), PAGE(2, 192)},
		{{8, 12}, {PAGE(0x11, 134), PAGE(0x11, 154)}},
		{0x18, 0x40, 0x00, 0x06, [85] = 0x01, 0x11, 0x10, 0x88, 0x01, 0xff, [128] = 0x18,
		 [203] = 0x0c, [PAGE(1, 151)] = 0x10, [PAGE(1, 159)] = 0x03, 0x07},
	},
	[COPPER] = {
		"MODEL-QSFP28-CR4", 0, 148, 168, 196,
		.fixed = {0x11, 0x07, 0x04, [128] = 0x11, [130] = 0x23, 0x80, [146] = 2, 0xa0,
			  [192] = 0x0b},
	},
};
/* clang-format on */

static unsigned int
lanes_of(const struct layout *layout, enum model_sensor sensor)
{
	return sensor < MODEL_SENSOR_BIAS ? MIN(layout->lanes, 1) : layout->lanes;
}

/* A bit for each threshold that a value is beyond. No scenario can make a temperature negative. */
static uint8_t
passed(enum model_sensor sensor, uint16_t value)
{
	const uint16_t *limits = sensors[sensor].thresholds;
	bool low_counts = sensor != MODEL_SENSOR_TEMPERATURE;

	return (value > limits[HIGH_ALARM]) << HIGH_ALARM |
	       (value > limits[HIGH_WARNING]) << HIGH_WARNING |
	       (low_counts && value < limits[LOW_ALARM]) << LOW_ALARM |
	       (low_counts && value < limits[LOW_WARNING]) << LOW_WARNING;
}

static void
draw_flag(uint8_t *image, enum kind kind, unsigned int sensor, unsigned int lane,
	  unsigned int threshold)
{
	static const uint8_t qsfp_at[] = {6, 7, 11, 13, 9}, cmis_at[] = {0, 0, 143, 139, 149};

	if (kind == SFP)
		image[SECOND_ADDRESS(112 + threshold / 2 * 4 + sensor / 4)] |=
			0x80 >> (sensor % 4 * 2 + threshold % 2);
	else if (kind == QSFP)
		image[qsfp_at[sensor] + lane / 2] |= 0x80 >> (lane % 2 * 4 + threshold);
	else if (sensor < MODEL_SENSOR_BIAS)
		image[9] |= 1 << (sensor * 4 + threshold);
	else
		image[PAGE(0x11, cmis_at[sensor] + threshold)] |= 1 << lane;
}

static void
draw_word(uint8_t *image, size_t at, size_t index, uint16_t value)
{
	image[at + 2 * index] = value >> 8;
	image[at + 2 * index + 1] = value & 0xff;
}

static void
draw_text(uint8_t *image, size_t at, const char *text)
{
	for (size_t i = 0; i < TEXT_BYTES; i++)
		image[at + i] = *text != '\0' ? *text++ : ' ';
}

static void
draw(const struct model_optics *optics, uint8_t image[IMAGE_BYTES])
{
	const struct layout *layout = &layouts[optics->kind];

	memcpy(image, layout->fixed, IMAGE_BYTES);
	draw_text(image, layout->vendor_at, "NICDIAG");
	draw_text(image, layout->part_at, layout->part);
	draw_text(image, layout->serial_at, "MODEL0001");
	for (unsigned int sensor = 0; sensor < MODEL_SENSORS; sensor++)
		for (unsigned int lane = 0; lane < lanes_of(layout, sensor); lane++) {
			uint16_t value = optics->values[sensor][lane];
			uint8_t flags = passed(sensor, value) | optics->latched[sensor][lane];

			draw_word(image, layout->values_at[sensor], lane, value);
			for (unsigned int i = 0; i < THRESHOLDS; i++) {
				draw_word(image, layout->thresholds_at[sensor], i,
					  sensors[sensor].thresholds[i]);
				if (flags & 1 << i)
					draw_flag(image, optics->kind, sensor, lane, i);
			}
		}
}

/* Returns where a read begins in the image, or -1 if the module has no such place. */
static int
locate(enum kind kind, const void *mcia)
{
	unsigned int address = prm_get(mcia, PRM_MCIA_I2C_ADDRESS);
	unsigned int offset = prm_get(mcia, PRM_MCIA_OFFSET);
	unsigned int page = offset < HALF ? 0 : prm_get(mcia, PRM_MCIA_PAGE);
	unsigned int last_page = kind == QSFP ? 3 : kind == CMIS ? 2 : 0;

	if (offset + prm_get(mcia, PRM_MCIA_SIZE) > 2 * HALF)
		return -1;
	if (kind == SFP && address == PRM_I2C_HIGH && page == 0)
		return SECOND_ADDRESS((int)offset);
	if (address != PRM_I2C_LOW || (page > last_page && !(kind == CMIS && page == 0x11)))
		return -1;
	return (int)PAGE(page, offset);
}

static void
clear_flags(struct model_optics *optics, unsigned int first, unsigned int end)
{
	const struct layout *layout = &layouts[optics->kind];
	bool touched = false;

	for (unsigned int sensor = 0; sensor < MODEL_SENSORS; sensor++) {
		const uint16_t *range = layout->latched[sensor >= MODEL_SENSOR_BIAS];

		if (first < range[1] && end > range[0]) {
			touched = true;
			memset(optics->latched[sensor], 0, sizeof(optics->latched[sensor]));
		}
	}
	optics->flag_reads += touched;
}

static int
access_mcia(struct model *model, struct model_access *access)
{
	struct model_optics *optics = &model->optics;
	unsigned int size = prm_get(access->data, PRM_MCIA_SIZE), status = PRM_MCIA_GOOD;
	int at = locate(optics->kind, access->data);
	uint8_t image[IMAGE_BYTES];

	if (size > PRM_MCIA_MAX_SIZE || prm_get(access->data, PRM_MCIA_MODULE) != 0)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM, "bad size or module");
	optics->reads++;
	if (optics->kind == ABSENT) {
		optics->absent_reads++;
		status = PRM_MCIA_NOT_CONNECTED;
	} else if (at < 0 || model->link.module_reason == MODEL_LINK_BUS_STUCK) {
		status = PRM_MCIA_I2C_ERROR;
	} else {
		draw(optics, image);
		memcpy((uint8_t *)access->data + PRM_MCIA_DATA_AT, image + at, size);
		clear_flags(optics, at, at + size);
	}
	prm_set(access->data, PRM_MCIA_STATUS, status);
	return 0;
}

static unsigned int
monitored_lanes(const struct model_optics *optics)
{
	return optics->kind == ABSENT ? 0 : layouts[optics->kind].lanes;
}

unsigned int
model_module_celsius(const struct model *model)
{
	if (monitored_lanes(&model->optics) == 0)
		return 0;
	return model->optics.values[MODEL_SENSOR_TEMPERATURE][0] / PER_DEGREE;
}

static void
announce(struct model *model, unsigned int status, unsigned int error_type, uint16_t reason)
{
	uint8_t eqe[PRM_EQE_BYTES] = {0};

	prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_PORT_MODULE);
	prm_set(eqe, PRM_EQE_MODULE_STATUS, status);
	prm_set(eqe, PRM_EQE_MODULE_ERROR, error_type);
	model_raise(model, eqe);
	model->link.module_reason = reason;
	model_link_update(model);
}

static void
insert(struct model_optics *optics, enum kind kind)
{
	optics->kind = kind;
	memset(optics->latched, 0, sizeof(optics->latched));
	for (unsigned int sensor = 0; sensor < MODEL_SENSORS; sensor++)
		for (unsigned int lane = 0; lane < MODEL_MAX_LANES; lane++)
			optics->values[sensor][lane] = sensors[sensor].usual;
}

static int
plug(struct model *model, const struct model_arguments *arguments)
{
	insert(&model->optics, arguments->values[0]);
	announce(model, PLUGGED, 0, 0);
	return 0;
}

static int
pull(struct model *model, const struct model_arguments *arguments UTIL_UNUSED)
{
	model->optics.kind = ABSENT;
	announce(model, UNPLUGGED, 0, MODEL_LINK_NO_CABLE);
	return 0;
}

/* A choice's value is the event's error type, above the reason for the link being down. */
#define FAILURE(error_type, reason) ((error_type) << 16 | (reason))

static int
fail(struct model *model, const struct model_arguments *arguments)
{
	announce(model, FAILED, arguments->values[0] >> 16, arguments->values[0] & UINT16_MAX);
	return 0;
}

static void
set_value(struct model_optics *optics, enum model_sensor sensor, unsigned int lane, uint16_t value)
{
	optics->values[sensor][lane] = value;
	if (optics->kind != SFP)
		optics->latched[sensor][lane] |= passed(sensor, value);
}

static int
set_temperature(struct model *model, const struct model_arguments *arguments)
{
	if (monitored_lanes(&model->optics) == 0)
		return util_fail(arguments->error, ENOENT, "no module with sensors is plugged");
	set_value(&model->optics, MODEL_SENSOR_TEMPERATURE, 0, arguments->values[0] * PER_DEGREE);
	return 0;
}

enum {
	LIGHT_RX,
	LIGHT_TX,
	LIGHT_LANE,
};

static int
set_light(struct model *model, const struct model_arguments *arguments)
{
	struct model_optics *optics = &model->optics;
	const uint64_t *values = arguments->values;
	unsigned int end = arguments->given[LIGHT_LANE] ? values[LIGHT_LANE] + 1 : MODEL_MAX_LANES;

	if (values[LIGHT_LANE] >= monitored_lanes(optics))
		return util_fail(arguments->error, ENOENT, "no module with such a lane is plugged");
	for (unsigned int lane = values[LIGHT_LANE]; lane < end; lane++) {
		if (arguments->given[LIGHT_RX])
			set_value(optics, MODEL_SENSOR_RX_POWER, lane,
				  values[LIGHT_RX] * PER_MICROWATT);
		if (arguments->given[LIGHT_TX])
			set_value(optics, MODEL_SENSOR_TX_POWER, lane,
				  values[LIGHT_TX] * PER_MICROWATT);
	}
	return 0;
}

/* The module stays as it is through a reset of the card. */
static void
power_on(struct model *model)
{
	if (model->optics.values[MODEL_SENSOR_VOLTAGE][0] == 0)
		insert(&model->optics, QSFP);
}

static const struct model_register registers[] = {
	{PRM_REG_MCIA, PRM_MCIA_BYTES, access_mcia, MODEL_READ_ONLY},
	{0},
};

static const struct model_choice kinds[] = {
	{"sfp", SFP}, {"qsfp", QSFP}, {"cmis", CMIS}, {"copper", COPPER}, {NULL},
};

static const struct model_choice failures[] = {
	{"power_budget", FAILURE(0, MODEL_LINK_POWER_BUDGET)},
	{"bus_stuck", FAILURE(2, MODEL_LINK_BUS_STUCK)},
	{"unsupported", FAILURE(5, MODEL_LINK_UNSUPPORTED_CABLE)},
	{"high_temperature", FAILURE(6, MODEL_LINK_OVERHEAT)},
	{"bad_cable", FAILURE(7, MODEL_LINK_SHORTED_CABLE)},
	{NULL},
};

static const struct model_action actions[] = {
	{"module plug", plug, 0, {{"kind", MODEL_CHOICE, 0, QSFP, kinds}}},
	{"module pull", pull},
	{"module error", fail, 1, {{"cause", MODEL_CHOICE, 0, 0, failures}}},
	{"module temperature", set_temperature, 1, {{"celsius", MODEL_NUMBER, INT8_MAX}}},
	{"module light",
	 set_light,
	 0,
	 {
		 [LIGHT_RX] = {"rx", MODEL_NUMBER, UINT16_MAX / PER_MICROWATT},
		 [LIGHT_TX] = {"tx", MODEL_NUMBER, UINT16_MAX / PER_MICROWATT},
		 [LIGHT_LANE] = {"lane", MODEL_NUMBER, MODEL_MAX_LANES - 1},
	 }},
	{NULL},
};

static const struct model_tally tallies[] = {
	{"module_reads", MODEL_AT(optics.reads)},
	{"absent_module_reads", MODEL_AT(optics.absent_reads)},
	{"latched_flag_reads", MODEL_AT(optics.flag_reads)},
	{NULL},
};

const struct model_part model_optics_part = {
	.registers = registers,
	.actions = actions,
	.tallies = tallies,
	.reset = power_on,
};
