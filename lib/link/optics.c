/* SPDX-License-Identifier: BSD-3-Clause */

/* The step that reads the module: whether to ask at all, and which of its values to deliver. */

#include <errno.h>
#include <stdio.h>

#include "link_private.h"

/* Two of PDDR's opcodes. */
#define CLOSED_BY_COMMAND 1
#define NO_CABLE 1024
/* -30 dBm. No link works with so little light. */
#define DARK_NW 1000

static const char *const quantity_names[] = {"temperature", "rx_power", "tx_power", "bias"};
static const char *const limit_names[] = {"high_alarm", "low_alarm", "high_warning", "low_warning"};

struct memory {
	struct module_memory memory;
	struct link_reader *reader;
	int (*read)(struct link_reader *reader, struct module_span span, uint8_t *data,
		    struct util_error *error);
};

static int
read_span(struct module_memory *memory, struct module_span span, uint8_t *data,
	  struct util_error *error)
{
	struct memory *ours = UTIL_CONTAINER(memory, struct memory, memory);

	return ours->read(ours->reader, span, data, error);
}

static void
put_identity(struct link_reader *reader)
{
	link_fact(reader, "module_type", "%s", reader->module.type);
	link_fact(reader, "module_vendor", "%s", reader->module.vendor);
	link_fact(reader, "module_part", "%s", reader->module.part);
	link_fact(reader, "module_serial", "%s", reader->module.serial);
}

/*
 * A port may use only some of a module's lanes, and a module may leave a monitor out without
 * saying so. Neither is a fault, so a lane that is dark while the link is up is not delivered, nor
 * is a monitor of the transmitter that reads 0.
 */
static bool
is_in_use(const struct link_reader *reader, enum module_quantity quantity, unsigned int lane)
{
	const struct module *module = &reader->module;
	bool dark = (module->monitors[MODULE_RX_POWER].lanes >> lane & 1) != 0 &&
		    module->monitors[MODULE_RX_POWER].values[lane] <= DARK_NW;

	if ((module->monitors[quantity].lanes >> lane & 1) == 0)
		return false;
	if (quantity != MODULE_RX_POWER && module->monitors[quantity].values[lane] == 0)
		return false;
	return quantity == MODULE_TEMPERATURE || !dark || !reader->link.up;
}

static void
put_monitor(struct link_reader *reader, enum module_quantity quantity)
{
	const char *stem = quantity_names[quantity];
	char name[LINK_NAME_SIZE];

	for (size_t i = 0; i < MODULE_LIMITS && reader->module.monitors[quantity].has_limits; i++) {
		snprintf(name, sizeof(name), "module_%s_%s", stem, limit_names[i]);
		link_put(reader, name, reader->module.monitors[quantity].limits[i]);
	}
	for (unsigned int lane = 0; lane < MODULE_MAX_LANES; lane++) {
		if (!is_in_use(reader, quantity, lane))
			continue;
		if (quantity == MODULE_TEMPERATURE)
			snprintf(name, sizeof(name), "module_%s", stem);
		else
			snprintf(name, sizeof(name), "module_%s_lane%u", stem, lane);
		link_put(reader, name, reader->module.monitors[quantity].values[lane]);
	}
}

/* A link that is up with no module is a backplane or a built-in BASE-T port. */
static int
put_missing(struct link_reader *reader)
{
	reader->module_state = MODULE_MISSING;
	reader->module = (struct module){0};
	put_identity(reader);
	if (!reader->link.up)
		link_put(reader, "module_present", 0);
	return 0;
}

/* The kernel logs an error each time that it is asked for a module that is not there. */
static int
read_module(struct link_reader *reader, struct memory *memory, struct util_error *error)
{
	const struct link_state *link = &reader->link;
	int ret = 0;

	if (!link->known)
		return LINK_NO_NEWS;
	if (!link->up && link->reason == NO_CABLE) {
		put_missing(reader);
		reader->module_state = MODULE_UNKNOWN;
		return 0;
	}
	if (!link->up &&
	    (link->admin_up == 0 || link->reason < 0 || link->reason == CLOSED_BY_COMMAND)) {
		util_fail(error, 0, "the port is down, and does not say whether it has one");
		return LINK_PARTIAL;
	}
	if (reader->module_state == MODULE_MISSING)
		return put_missing(reader);
	if (reader->module_state == MODULE_UNKNOWN || !reader->module.ready)
		ret = module_identify(&reader->module, &memory->memory, error);
	if (ret == 0)
		ret = module_measure(&reader->module, &memory->memory, error);
	if (ret == -ENOMEDIUM)
		return put_missing(reader);
	reader->module_state = ret == 0 ? MODULE_IDENTIFIED : MODULE_UNKNOWN;
	if (ret < 0)
		return ret;
	put_identity(reader);
	link_put(reader, "module_present", 1);
	for (unsigned int quantity = 0; quantity < MODULE_QUANTITIES; quantity++)
		put_monitor(reader, quantity);
	return 0;
}

int
register_module(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
		struct util_error *error)
{
	reader->uses_ethtool = false;
	return read_module(reader, &(struct memory){{read_span}, reader, register_module_read},
			   error);
}

int
ethtool_module(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	       struct util_error *error)
{
	if (reader->device.vfio)
		return LINK_UNUSED;
	if (reader->device.virtual_function) {
		util_fail(error, 0, "a virtual function does not see the physical port");
		return LINK_PARTIAL;
	}
	reader->uses_ethtool = reader->netdev_checked;
	return read_module(reader, &(struct memory){{read_span}, reader, ethtool_module_read},
			   error);
}
