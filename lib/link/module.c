/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The three layouts of a module's memory: SFF-8472 (SFP), SFF-8636 (QSFP) and CMIS.
 *
 * Reading a latched flag clears it, which would take it from firmware and from ethtool. So only the
 * spans named here are read, and none holds bytes 3 to 21 of SFF-8636, or bytes 8 to 11 of CMIS and
 * 134 to 153 of its page 0x11.
 */

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "link_module.h"

#define LOW(page, offset, size) ((struct module_span){PRM_I2C_LOW, page, offset, size})
#define HIGH(offset, size) ((struct module_span){PRM_I2C_HIGH, 0, offset, size})

/* Bytes 0 to 2 are the identifier, the revision and the status. */
#define HEADER_BYTES 3
#define STATUS 2
/* In the high nibble of SFF-8636's technology byte, and the whole of CMIS's. */
#define FIRST_COPPER 0xa
#define LAST_PASSIVE_COPPER 0xb
#define LAST_COPPER 0xf

/* Where each quantity's values and limits are. Each is a big-endian 16-bit number. */
struct module_layout {
	const char *standard;
	/* Learns what the module measures. It sets *@limits if the module has those. */
	int (*describe)(struct module *module, struct module_memory *memory, const uint8_t *header,
			const char **medium, bool *limits, struct util_error *error);
	uint8_t vendor_at, part_at, serial_at;
	uint8_t address; /* of the values and the limits */
	uint8_t limits_page;
	uint8_t limits_at[MODULE_QUANTITIES];
	uint8_t values_at[MODULE_QUANTITIES];
	struct module_span
		spans[2]; /* which hold the values; only the first if there is no light */
};

static void
measures(struct module *module, uint8_t lanes)
{
	module->monitors[MODULE_TEMPERATURE].lanes = 1;
	module->monitors[MODULE_RX_POWER].lanes = lanes;
	module->monitors[MODULE_TX_POWER].lanes = lanes;
	module->monitors[MODULE_BIAS].lanes = lanes;
}

static const char *
medium_of(unsigned int technology)
{
	if (technology < FIRST_COPPER || technology > LAST_COPPER)
		return "optical";
	return technology <= LAST_PASSIVE_COPPER ? "passive copper" : "active copper";
}

static int
describe_sff8472(struct module *module, struct module_memory *memory,
		 const uint8_t *header UTIL_UNUSED, const char **medium, bool *limits,
		 struct util_error *error)
{
	enum {
		CABLE_AT = 8,
		PASSIVE = 1 << 2,
		MONITORING_AT = 92,
		MONITORS = 1 << 6,
		EXTERNAL_CALIBRATION = 1 << 4,
		NEEDS_ADDRESS_CHANGE = 1 << 2,
		CALIBRATION_AT = 56,
		STATUS_AT = 110,
		NOT_READY = 1 << 0,
	};
	uint8_t cable = 0, monitoring = 0, status = 0;
	int ret = memory->read(memory, LOW(0, CABLE_AT, 1), &cable, error);

	if (ret == 0)
		ret = memory->read(memory, LOW(0, MONITORING_AT, 1), &monitoring, error);
	if (ret < 0)
		return ret;
	/* Nothing here tells light from BASE-T for certain, so only a passive cable is named. */
	*medium = (cable & PASSIVE) != 0 ? "passive copper" : NULL;
	if ((cable & PASSIVE) != 0 || (monitoring & (MONITORS | NEEDS_ADDRESS_CHANGE)) != MONITORS)
		return 0;
	ret = memory->read(memory, HIGH(STATUS_AT, 1), &status, error);
	if (ret < 0)
		return ret;
	module->ready = (status & NOT_READY) == 0;
	measures(module, 1);
	*limits = true;
	module->calibrated = (monitoring & EXTERNAL_CALIBRATION) != 0;
	if (!module->calibrated)
		return 0;
	return memory->read(memory, HIGH(CALIBRATION_AT, sizeof(module->calibration)),
			    module->calibration, error);
}

static int
describe_sff8636(struct module *module, struct module_memory *memory, const uint8_t *header,
		 const char **medium, bool *limits, struct util_error *error)
{
	enum {
		NOT_READY = 1 << 0,
		FLAT_MEMORY = 1 << 2,
		TECHNOLOGY_AT = 147,
	};
	uint8_t technology;
	int ret = memory->read(memory, LOW(0, TECHNOLOGY_AT, 1), &technology, error);

	if (ret < 0)
		return ret;
	technology >>= 4;
	*medium = medium_of(technology);
	if (technology >= FIRST_COPPER && technology <= LAST_PASSIVE_COPPER)
		return 0;
	module->ready = (header[STATUS] & NOT_READY) == 0;
	measures(module, technology < FIRST_COPPER ? 0xf : 0);
	*limits = (header[STATUS] & FLAT_MEMORY) == 0;
	return 0;
}

static int
describe_cmis(struct module *module, struct module_memory *memory, const uint8_t *header,
	      const char **medium, bool *limits, struct util_error *error)
{
	enum {
		FLAT_MEMORY = 1 << 7,
		STATE_AT = 3,
		STATE_READY = 3,
		MEDIA_AT = 210, /* the lanes that it lacks, the far end, and the technology */
		MONITORS_AT = 160,
		HAS_BIAS = 1 << 0,
		HAS_TX_POWER = 1 << 1,
		HAS_RX_POWER = 1 << 2,
	};
	uint8_t media[3], state = 0, monitors = 0, lanes;
	int ret = memory->read(memory, LOW(0, MEDIA_AT, sizeof(media)), media, error);

	if (ret < 0)
		return ret;
	*medium = medium_of(media[2]);
	if ((header[STATUS] & FLAT_MEMORY) != 0)
		return 0;
	ret = memory->read(memory, LOW(0, STATE_AT, 1), &state, error);
	if (ret == 0)
		ret = memory->read(memory, LOW(1, MONITORS_AT, 1), &monitors, error);
	if (ret < 0)
		return ret;
	lanes = (uint8_t)~media[0];
	module->ready = (state >> 1 & 7) == STATE_READY;
	module->monitors[MODULE_TEMPERATURE].lanes = 1;
	module->monitors[MODULE_RX_POWER].lanes = (monitors & HAS_RX_POWER) != 0 ? lanes : 0;
	module->monitors[MODULE_TX_POWER].lanes = (monitors & HAS_TX_POWER) != 0 ? lanes : 0;
	module->monitors[MODULE_BIAS].lanes = (monitors & HAS_BIAS) != 0 ? lanes : 0;
	module->bias_shift = monitors >> 3 & 3;
	*limits = true;
	return 0;
}

static const struct module_layout sff8472 = {
	"SFF-8472",
	describe_sff8472,
	.vendor_at = 20,
	.part_at = 40,
	.serial_at = 68,
	.address = PRM_I2C_HIGH,
	.limits_at = {0, 32, 24, 16},
	.values_at = {96, 104, 102, 100},
	.spans = {{PRM_I2C_HIGH, 0, 96, 10}},
};

static const struct module_layout sff8636 = {
	"SFF-8636",
	describe_sff8636,
	.vendor_at = 148,
	.part_at = 168,
	.serial_at = 196,
	.address = PRM_I2C_LOW,
	.limits_page = 3,
	.limits_at = {128, 176, 192, 184},
	.values_at = {22, 34, 50, 42},
	.spans = {{PRM_I2C_LOW, 0, 22, 36}},
};

static const struct module_layout cmis = {
	"CMIS",
	describe_cmis,
	.vendor_at = 129,
	.part_at = 148,
	.serial_at = 166,
	.address = PRM_I2C_LOW,
	.limits_page = 2,
	.limits_at = {128, 192, 176, 184},
	.values_at = {14, 186, 154, 170},
	.spans = {{PRM_I2C_LOW, 0, 14, 2}, {PRM_I2C_LOW, 0x11, 154, 48}},
};

/* By the identifiers of SFF-8024. */
static const struct {
	uint8_t id;
	const char *name;
	const struct module_layout *layout;
} kinds[] = {
	{0x03, "SFP", &sff8472},    {0x0c, "QSFP", &sff8636}, {0x0d, "QSFP+", &sff8636},
	{0x11, "QSFP28", &sff8636}, {0x18, "QSFP-DD", &cmis}, {0x19, "OSFP", &cmis},
	{0x1b, "DSFP", &cmis},	    {0x1e, "QSFP", &cmis},    {0x1f, "SFP-DD", &cmis},
	{0x20, "SFP", &cmis},
};

static uint16_t
word_at(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

/*
 * Some SFP modules leave the calibration to the reader. Received power is then a polynomial with
 * five 32-bit floats, highest power first, and each other quantity has a slope and an offset.
 */
static double
calibrate(const struct module *module, enum module_quantity quantity, double raw)
{
	static const uint8_t slope_at[] = {
		[MODULE_BIAS] = 20, [MODULE_TX_POWER] = 24, [MODULE_TEMPERATURE] = 28};
	const uint8_t *constants = module->calibration + slope_at[quantity];
	double sum = 0;

	if (quantity != MODULE_RX_POWER)
		return raw * word_at(constants) / 256 + (int16_t)word_at(constants + 2);
	for (size_t i = 0; i < 5; i++) {
		uint32_t bits = prm_get(module->calibration + 4 * i, PRM_FIELD(0, 31, 0));
		float coefficient;

		memcpy(&coefficient, &bits, sizeof(coefficient));
		sum = sum * raw + coefficient;
	}
	return sum;
}

static int64_t
convert(const struct module *module, enum module_quantity quantity, const uint8_t *bytes)
{
	static const double units[] = {1000.0 / 256, 100, 100, 2};
	bool is_signed = quantity == MODULE_TEMPERATURE;
	double raw = is_signed ? (int16_t)word_at(bytes) : word_at(bytes);

	if (module->calibrated)
		raw = calibrate(module, quantity, raw);
	/* A calibrated value still has 16 bits. fmax() also gets rid of a NaN. */
	raw = fmin(fmax(raw, is_signed ? INT16_MIN : 0), is_signed ? INT16_MAX : UINT16_MAX);
	return llround(raw * units[quantity]) *
	       (quantity == MODULE_BIAS ? 1 << module->bias_shift : 1);
}

static int
read_limits(struct module *module, struct module_memory *memory, enum module_quantity quantity,
	    struct util_error *error)
{
	const struct module_layout *layout = module->layout;
	int64_t *limits = module->monitors[quantity].limits;
	uint8_t bytes[2 * MODULE_LIMITS];
	struct module_span span = {layout->address, layout->limits_page,
				   layout->limits_at[quantity], sizeof(bytes)};
	int ret = memory->read(memory, span, bytes, error);

	if (ret < 0)
		return ret;
	for (size_t i = 0; i < MODULE_LIMITS; i++)
		limits[i] = convert(module, quantity, bytes + 2 * i);
	/* Limits that were never filled in would put every value out of range. */
	module->monitors[quantity].has_limits =
		limits[MODULE_HIGH_ALARM] >= limits[MODULE_HIGH_WARNING] &&
		limits[MODULE_HIGH_WARNING] > limits[MODULE_LOW_WARNING] &&
		limits[MODULE_LOW_WARNING] >= limits[MODULE_LOW_ALARM];
	return 0;
}

static int
read_text(struct module_memory *memory, uint8_t offset, char text[MODULE_TEXT_SIZE],
	  struct util_error *error)
{
	uint8_t bytes[MODULE_FIELD_BYTES];
	size_t length = sizeof(bytes);
	int ret = memory->read(memory, LOW(0, offset, sizeof(bytes)), bytes, error);

	if (ret < 0)
		return ret;
	while (length > 0 && (bytes[length - 1] == ' ' || bytes[length - 1] == '\0'))
		length--;
	util_escape(text, MODULE_TEXT_SIZE, (const char *)bytes, length);
	return 0;
}

int
module_identify(struct module *module, struct module_memory *memory, struct util_error *error)
{
	const struct module_layout *layout;
	const char *medium = NULL;
	uint8_t header[HEADER_BYTES];
	bool limits = false;
	size_t kind = 0;
	int ret;

	*module = (struct module){.ready = true};
	ret = memory->read(memory, LOW(0, 0, sizeof(header)), header, error);
	if (ret < 0)
		return ret;
	while (kind < UTIL_DIM(kinds) && kinds[kind].id != header[0])
		kind++;
	if (kind == UTIL_DIM(kinds))
		return util_fail(error, EPROTO, "the module's identifier, 0x%02x, is not known",
				 header[0]);
	layout = module->layout = kinds[kind].layout;
	if ((ret = layout->describe(module, memory, header, &medium, &limits, error)) < 0 ||
	    (ret = read_text(memory, layout->vendor_at, module->vendor, error)) < 0 ||
	    (ret = read_text(memory, layout->part_at, module->part, error)) < 0 ||
	    (ret = read_text(memory, layout->serial_at, module->serial, error)) < 0)
		return ret;
	snprintf(module->type, sizeof(module->type), "%s%s%s (%s)", kinds[kind].name,
		 medium != NULL ? " " : "", medium != NULL ? medium : "", layout->standard);
	for (unsigned int i = 0; i < MODULE_QUANTITIES && ret == 0; i++) {
		if (!module->ready)
			module->monitors[i].lanes = 0;
		if (limits && module->monitors[i].lanes != 0)
			ret = read_limits(module, memory, i, error);
	}
	return ret;
}

int
module_measure(struct module *module, struct module_memory *memory, struct util_error *error)
{
	const struct module_layout *layout = module->layout;
	unsigned int light = module->monitors[MODULE_RX_POWER].lanes |
			     module->monitors[MODULE_TX_POWER].lanes |
			     module->monitors[MODULE_BIAS].lanes;
	/* The spans do not overlap, so each can lie at its own offset. */
	uint8_t bytes[UINT8_MAX + 1] = {0};
	int ret;

	if (module->monitors[MODULE_TEMPERATURE].lanes == 0)
		return 0;
	ret = memory->read(memory, layout->spans[0], bytes + layout->spans[0].offset, error);
	if (ret == 0 && light != 0 && layout->spans[1].size != 0)
		ret = memory->read(memory, layout->spans[1], bytes + layout->spans[1].offset,
				   error);
	if (ret < 0)
		return ret;
	for (unsigned int i = 0; i < MODULE_QUANTITIES; i++) {
		for (size_t lane = 0; lane < MODULE_MAX_LANES; lane++) {
			if ((module->monitors[i].lanes >> lane & 1) != 0)
				module->monitors[i].values[lane] =
					convert(module, i, bytes + layout->values_at[i] + 2 * lane);
		}
	}
	return 0;
}
