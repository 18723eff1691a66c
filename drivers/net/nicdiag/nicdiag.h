/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parts of the driver share. */

#ifndef NICDIAG_H
#define NICDIAG_H

#include <stdatomic.h>

#include <bus_vdev_driver.h>
#include <rte_memzone.h>

#include "monitor.h"
#include "nicdiag_compat.h"
#include "nicdiag_log.h"

#define NICDIAG_NAME_SIZE 32 /* as a service's or a memzone's */
#define NICDIAG_MAX_DEVICES 32
/* With a driver's own, they still fit the 256 entries of /ethdev/xstats. */
#define NICDIAG_MAX_XSTATS MONITOR_MAX_XSTATS

/* In a memzone, for secondary processes. */
struct nicdiag_shared {
	bool attached;
	bool data_port;
	uint16_t port_id;
	uint32_t xstats_count;
	struct {
		struct rte_eth_xstat_name name;
		bool gauge;
		_Atomic uint64_t value;
		_Atomic uint64_t at_reset;
	} xstats[NICDIAG_MAX_XSTATS];
};

struct nicdiag {
	char name[NICDIAG_NAME_SIZE];
	const char *port_mode; /* "diag", "data" or "attach" */
	struct monitor *monitor; /* NULL in a secondary process */
	const struct rte_memzone *zone;
	struct nicdiag_shared *shared;
	_Atomic uint16_t port_id; /* the event thread reads it from before our port exists */
	bool reads_statistics; /* of the attached port, which is net_mlx5's */
	bool has_data_port;
	bool has_service;
	uint32_t service_id;
};

/* nicdiag_vdev.c */

int nicdiag_probe(struct rte_vdev_device *vdev);
int nicdiag_remove(struct rte_vdev_device *vdev);

/* nicdiag_registry.c: the devices of this process. */

/* A device as other threads may see it. The holder calls monitor_drop(). */
struct nicdiag_ref {
	char name[NICDIAG_NAME_SIZE];
	const char *port_mode;
	uint16_t port_id;
	struct monitor *monitor;
};

int nicdiag_registry_add(struct nicdiag *device, struct util_error *error);
/* Returns the device, which is then the caller's alone, or NULL. */
struct nicdiag *nicdiag_registry_take(const char *name);
/* Returns how many there are. */
unsigned int nicdiag_registry_hold_all(struct nicdiag_ref refs[NICDIAG_MAX_DEVICES]);
/* With no @name, the only device. */
int nicdiag_registry_hold(const char *name, struct nicdiag_ref *ref, struct util_error *error);

/* nicdiag_service.c */

int nicdiag_service_start(struct nicdiag *device, struct util_error *error);
void nicdiag_service_stop(struct nicdiag *device);

/* nicdiag_diag.c: the port of port=diag. */

int nicdiag_diag_init(struct rte_eth_dev *dev, struct eth_dev_ops *ops, struct util_error *error);
/* All that a secondary process may do with either kind of port. */
void nicdiag_diag_init_secondary(struct rte_eth_dev *dev, struct eth_dev_ops *ops);

/* nicdiag_xstats.c */

void nicdiag_xstats_declare(struct nicdiag *device);
void nicdiag_xstats_refresh(struct nicdiag_shared *shared, const struct monitor *monitor);
/* @first_id is the id of the first of @xstats. */
void nicdiag_xstats_get(struct nicdiag *device, struct rte_eth_xstat *xstats, uint64_t first_id);
void nicdiag_xstats_reset(struct nicdiag *device);

/* nicdiag_attach.c: adds a device's xstats to a port, another driver's or our own. */

void nicdiag_attach_init(void);
/* Returns the id of the port of that name or PCI address. */
int nicdiag_attach_find(const char *name, struct util_error *error);
int nicdiag_attach(struct nicdiag *device, struct util_error *error);
void nicdiag_detach(struct nicdiag *device);
/* Attaches again if the port's driver has replaced its callbacks since. */
void nicdiag_attach_renew(struct nicdiag *device);
bool nicdiag_attach_read(uint16_t port_id, struct monitor_port_stats *port);

/* nicdiag_telemetry.c and nicdiag_trace.c */

void nicdiag_telemetry_register(void);
void nicdiag_trace_register(void);
void nicdiag_trace(const char name[NICDIAG_NAME_SIZE], const struct record *records,
		   unsigned int count);

#endif /* NICDIAG_H */
