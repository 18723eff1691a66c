/* SPDX-License-Identifier: BSD-3-Clause */

/* Private: a reader's state, and the functions that its steps are made of. */

#ifndef LINK_PRIVATE_H
#define LINK_PRIVATE_H

#include "diagnosis.h"
#include "link.h"
#include "link_module.h"

#define LINK_MAX_BRIDGES 16 /* the function, and the bridges above it */

enum aer_kind {
	AER_CORRECTABLE,
	AER_NONFATAL,
	AER_FATAL,
	AER_KINDS,
};

/* Besides 0 and a negative errno, a step's function may return: */
enum {
	LINK_UNUSED = 1, /* it does not apply, so the other way is tried */
	LINK_NO_NEWS, /* the last readings stand, and grow old */
	LINK_PARTIAL, /* the batch holds all that can be had now, and the error says why */
};

struct link_step;
typedef int link_step_function(struct link_reader *reader, const struct link_step *step,
			       struct util_error *error);

enum link_way {
	LINK_BY_REGISTER,
	LINK_BY_KERNEL,
	LINK_WAYS,
};

struct link_step {
	const char *subject; /* under which a failure is listed; NULL if it is not */
	const char *what; /* completes "cannot read" */
	unsigned int period; /* in intervals */
	link_step_function *ways[LINK_WAYS];
	uint8_t group; /* of PPCNT */
	bool follows_link; /* it also runs when the link changes */
};

struct link_step_state {
	uint64_t due;
	uint64_t ran;
	bool delivered; /* its last batch had values */
	struct link_attempts {
		uint64_t retry_at; /* 0 unless the last one failed */
		uint64_t wait_ns;
		bool has_worked;
	} ways[LINK_WAYS];
	struct util_error problem;
};

/* Where the wanted counters are in the list of `ethtool -S`. */
struct ethtool_listing {
	void *buffer;
	size_t size;
	uint32_t length;
	unsigned int count;
	struct {
		char name[LINK_NAME_SIZE];
		uint32_t index;
		uint64_t last;
	} wanted[LINK_MAX_VALUES];
};

struct link_reader {
	const struct link_step *steps;
	unsigned int step_count;
	uint64_t interval_ns;
	struct link_sink *sink;
	struct devx *devx; /* during a poll */
	uint64_t now;
	struct link_batch batch;

	/* When PPCNT last said how long it had been counting. It outlasts the device. */
	struct {
		uint64_t counted_ms;
		uint64_t read_ns;
	} uptime;
	struct ethtool_listing listing;

	/* The rest starts as zeros each time that the device arrives. */
	struct host_device device;
	struct link_step_state states[LINK_MAX_STEPS];
	struct link_state {
		bool known;
		bool up;
		int admin_up; /* -1 if it is not known */
		int reason; /* likewise */
		uint64_t drops; /* any count that moves when the link drops */
		unsigned int ib_state;
		unsigned int ib_phys_state;
		uint64_t ib_due;
	} link;
	bool changed; /* a step has seen the link change */

	bool first_poll;
	bool restarted; /* during the first poll: the counters began again from 0 */

	bool has_gates;
	bool counters_by_register;
	uint8_t pcam[PRM_PCAM_BYTES];
	uint8_t mcam[PRM_MCAM_BYTES];
	uint64_t discards;
	bool global_pause;
	uint8_t paused_priorities;

	bool uses_ethtool; /* for the counters or the module */
	bool netdev_checked;
	uint16_t ethtool_family;
	uint32_t ib_counters_read;
	uint32_t ib_counters_refused;
	struct util_error ib_refusal;
	char sensor[HOST_NAME_SIZE];
	uint64_t temperature_limit;

	enum {
		MODULE_UNKNOWN,
		MODULE_IDENTIFIED,
		MODULE_MISSING,
	} module_state;
	bool has_module_number;
	uint8_t module_number;
	struct module module;

	/* From the function upwards. */
	char path[LINK_MAX_BRIDGES][HOST_PCI_SIZE];
	unsigned int path_length;
	uint64_t aer[LINK_MAX_BRIDGES][AER_KINDS];
	bool slot_in_sysfs;
};

/* readings.c */

/* NULL if that is nothing that we deliver. */
const struct link_reading *link_reading_find(const char *name);
/* Adds a value to the batch, if the name is a reading's. */
void link_put(struct link_reader *reader, const char *name, uint64_t value);
/* The same for a counter that wraps at @bits. */
void link_put_counter(struct link_reader *reader, const char *name, uint64_t value,
		      unsigned int bits);
/* The value of that name in the batch, or 0. */
uint64_t link_value(const struct link_reader *reader, const char *name);
void link_fact(struct link_reader *reader, const char *name, const char *format, ...)
	UTIL_PRINTF(3);
void link_put_fec(struct link_reader *reader, enum diagnosis_fec fec);

/* reader.c */

void link_set_state(struct link_reader *reader, bool up, uint64_t drops);
/* Makes the step that has this function due at once. */
void link_hurry_step(struct link_reader *reader, link_step_function *by_register);

/* registers.c and register_counters.c */

link_step_function register_state, register_admin, register_reason, register_speed, register_fec,
	register_slot, register_temperature;
link_step_function register_basic_counters, register_counters, register_discards,
	register_physical_counters, register_pause_settings, register_pause, register_vport,
	register_pcie_counters;
int register_read_port(struct link_reader *reader, enum prm_register id, void *data, size_t size,
		       struct util_error *error);
int register_module_read(struct link_reader *reader, struct module_span span, uint8_t *data,
			 struct util_error *error);

/* ethtool.c and ethtool_counters.c */

link_step_function ethtool_reason, ethtool_speed, ethtool_fec, ethtool_counters;
/* @what is a string constant that names the request. */
int ethtool_ioctl(struct link_reader *reader, const char *what, void *request,
		  struct util_error *error);
/* Fails if firmware refuses the kernel the port's counters. */
int ethtool_check_counters(struct link_reader *reader, struct util_error *error);
int ethtool_module_read(struct link_reader *reader, struct module_span span, uint8_t *data,
			struct util_error *error);
void ethtool_listing_free(struct ethtool_listing *listing);

/* sysfs.c */

link_step_function sysfs_state, sysfs_admin, sysfs_ib_counters, sysfs_temperature;
/* Looks for the interface again, since it may come late or be renamed. */
int link_refresh_netdev(struct link_reader *reader, struct util_error *error);
int sysfs_ib_speed(struct link_reader *reader, struct util_error *error);

static inline bool
link_is_infiniband(const struct link_reader *reader)
{
	return reader->device.rdma[0] != '\0' && !reader->device.ethernet;
}

/* One `ethtool -S` has every group, so while that is in use none is read a second time. */
static inline bool
ethtool_has_counters(const struct link_reader *reader)
{
	return !reader->counters_by_register && reader->device.netdev[0] != '\0' &&
	       !link_is_infiniband(reader);
}

/* optics.c */

link_step_function register_module, ethtool_module;

/* slot.c */

link_step_function slot_links, slot_errors, slot_numa_node;
/* Finds the bridges above the device, and whether sysfs shows their links. */
void slot_find_path(struct link_reader *reader);

#endif /* LINK_PRIVATE_H */
