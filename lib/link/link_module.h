/* SPDX-License-Identifier: BSD-3-Clause */

/* Private: understands a module's memory. It does no I/O itself, and trusts no byte. */

#ifndef LINK_MODULE_H
#define LINK_MODULE_H

#include "prm.h"
#include "util.h"

#define MODULE_MAX_LANES 8
#define MODULE_FIELD_BYTES 16
#define MODULE_TEXT_SIZE (4 * MODULE_FIELD_BYTES + 1) /* every byte may need an escape */

/* A run of at most PRM_MCIA_MAX_SIZE bytes, within one half of a page. */
struct module_span {
	uint8_t address; /* on the I2C bus */
	uint8_t page;
	uint8_t offset;
	uint8_t size;
};

struct module_memory {
	/* Returns 0, -ENOMEDIUM if there is no module, or another negative errno. */
	int (*read)(struct module_memory *memory, struct module_span span, uint8_t *data,
		    struct util_error *error);
};

/* In millidegrees Celsius, nanowatts and microamperes. */
enum module_quantity {
	MODULE_TEMPERATURE,
	MODULE_RX_POWER,
	MODULE_TX_POWER,
	MODULE_BIAS,
	MODULE_QUANTITIES,
};

/* In the order in which every standard stores them. */
enum module_limit {
	MODULE_HIGH_ALARM,
	MODULE_LOW_ALARM,
	MODULE_HIGH_WARNING,
	MODULE_LOW_WARNING,
	MODULE_LIMITS,
};

struct module {
	char type[MODULE_TEXT_SIZE];
	char vendor[MODULE_TEXT_SIZE];
	char part[MODULE_TEXT_SIZE];
	char serial[MODULE_TEXT_SIZE];
	bool ready; /* until it is, it measures nothing and must be identified again */
	struct {
		uint8_t lanes; /* a bit for each that is measured; temperature has one */
		bool has_limits;
		int64_t limits[MODULE_LIMITS];
		int64_t values[MODULE_MAX_LANES];
	} monitors[MODULE_QUANTITIES];

	/* Private. */
	const struct module_layout *layout;
	unsigned int bias_shift;
	bool calibrated;
	uint8_t calibration[32];
};

/* Reads all but the values. Neither function touches a byte that reading would clear. */
int module_identify(struct module *module, struct module_memory *memory, struct util_error *error);
int module_measure(struct module *module, struct module_memory *memory, struct util_error *error);

#endif /* LINK_MODULE_H */
