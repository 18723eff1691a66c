/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A vdev is one --vdev option. It has one device, or with attach=all one for each port. A device is
 * a monitor with its service and its xstats. It is attached to at most one port at a time, which is
 * another driver's or our own.
 */

#ifndef NICDIAG_H
#define NICDIAG_H

#include <stdatomic.h>
#include <sys/queue.h>

#include <bus_vdev_driver.h>
#include <rte_memzone.h>

#include "monitor.h"
#include "nicdiag_compat.h"
#include "nicdiag_log.h"
#include "trace_events.h"

#define NICDIAG_NAME_SIZE TRACE_NAME_SIZE /* also the size of a service's name and a memzone's */
#define NICDIAG_NO_PORT RTE_MAX_ETHPORTS

enum nicdiag_mode {
	NICDIAG_DIAG_PORT,
	NICDIAG_DATA_PORT,
	NICDIAG_NAMED_PORT, /* attach=NAME */
	NICDIAG_EVERY_PORT, /* attach=all */
	NICDIAG_SAME_DEVICE, /* neither port= nor attach=, in an application that has ports */
};

/* The part of a device that secondary processes see. It is in a memzone of the device's name. */
struct nicdiag_shared {
	char vdev[NICDIAG_NAME_SIZE];
	enum nicdiag_mode mode;
	_Atomic uint16_t port_id;
	_Atomic uint64_t refreshed_ns;
	_Atomic uint32_t xstats_count;
	struct nicdiag_xstat {
		struct rte_eth_xstat_name name;
		uint16_t counter; /* the monitor's index */
		bool gauge;
		_Atomic uint64_t value;
		_Atomic uint64_t at_reset;
	} xstats[MONITOR_MAX_XSTATS];
};

struct nicdiag_device {
	LIST_ENTRY(nicdiag_device) link;
	char name[NICDIAG_NAME_SIZE];
	enum nicdiag_mode mode;
	struct monitor *monitor; /* NULL in a secondary process */
	const struct rte_memzone *zone;
	struct nicdiag_shared *shared;
	_Atomic uint16_t port_id; /* or NICDIAG_NO_PORT */
	atomic_bool waited; /* for the monitor to open the device of the present port */
	atomic_bool pinned; /* a reader of the xstats never left, so the device is never freed */
	struct nicdiag_service *service;
};

static inline bool
nicdiag_is_primary(void)
{
	return rte_eal_process_type() == RTE_PROC_PRIMARY;
}

/* nicdiag_vdev.c: decides which port each device is attached to. */

/* True in a forked child, which has none of our threads and must leave all state alone. */
extern bool nicdiag_forked;

int nicdiag_probe(struct rte_vdev_device *bus_device);
int nicdiag_remove(struct rte_vdev_device *bus_device);
/* The dev_close of our own ports. */
int nicdiag_close_own_port(struct rte_eth_dev *dev);

/*
 * nicdiag_ports.c: the application's ports. It also works in a port's RTE_ETH_EVENT_NEW, when
 * ethdev does not know the port's driver yet.
 */

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared here. */
#define NICDIAG_FOR_EACH_PORT(dev) \
	for (struct rte_eth_dev *dev = rte_eth_devices; dev < rte_eth_devices + RTE_MAX_ETHPORTS; \
	     dev++) \
		if (dev->state != RTE_ETH_DEV_UNUSED)
/* NOLINTEND(bugprone-macro-parentheses) */

bool nicdiag_is_our_name(const char *name);
bool nicdiag_is_bond(const struct rte_eth_dev *dev);
/* @name is a port's own, or its device's name or PCI address. */
bool nicdiag_port_is_called(const struct rte_eth_dev *dev, const char *name);
struct rte_eth_dev *nicdiag_find_port(const char *name);
/* Whether a --vdev option that EAL has yet to probe makes the port @name, or with NULL any port. */
bool nicdiag_port_is_coming(const char *name);
/* Fails with the names of the ports that there are. */
int nicdiag_refuse_missing_port(const char *name, struct util_error *error);
void nicdiag_describe_port(const struct rte_eth_dev *dev, struct monitor_attached_port *port);

/* nicdiag_device.c */

/* @dev is the port that the device is about to be attached to, or NULL. */
int nicdiag_device_open(const char *name, const char *vdev, enum nicdiag_mode mode,
			const struct monitor_config *config, const struct rte_eth_dev *dev,
			struct nicdiag_device **result, struct util_error *error);
/* In a secondary process. Returns NULL if there is no memory. */
struct nicdiag_device *nicdiag_device_share(const struct rte_memzone *zone);
/* Attaches the device to @dev, or with NULL says that its port has gone. */
void nicdiag_device_set_port(struct nicdiag_device *device, struct rte_eth_dev *dev);
void nicdiag_device_close(struct nicdiag_device *device);

/* nicdiag_own_port.c: the ports of port=diag and port=data. */

int nicdiag_own_port_create(struct nicdiag_device *device, struct rte_vdev_device *bus_device,
			    struct util_error *error);
/* Our own port in this process, or NULL. */
struct rte_eth_dev *nicdiag_own_port(const struct rte_vdev_device *bus_device);

/* nicdiag_attach.c: adds a device's xstats to a port. */

/* With @read_stats, nicdiag_stats_read() may be used on the port. */
void nicdiag_attach(struct rte_eth_dev *dev, struct nicdiag_device *device, bool read_stats);
/* Has a bond show the sum of its members' diagnoses. */
void nicdiag_attach_bond(struct rte_eth_dev *dev);
/* Undoes either. */
void nicdiag_detach(uint16_t port_id);
/* Attaches again if the port's driver has replaced its callbacks. It never waits. */
void nicdiag_attach_renew(uint16_t port_id);
/* The port's device, or NULL. It stays valid until nicdiag_attach_leave(). */
struct nicdiag_device *nicdiag_attach_enter(uint16_t port_id);
void nicdiag_attach_leave(uint16_t port_id);
bool nicdiag_is_attached(uint16_t port_id);
/* The callbacks that the port's driver gave. */
const struct eth_dev_ops *nicdiag_driver_ops(const struct rte_eth_dev *dev);

/* nicdiag_stats.c: reads a port's own statistics, never beside the application. */

/* Replaces the callbacks in @ops that must not run beside our read. */
void nicdiag_stats_wrap(struct eth_dev_ops *ops);
/* Lets reads begin, or not. Returns whether none is under way. */
bool nicdiag_stats_allow(uint16_t port_id, bool allow);
/* A call into the driver goes between these two. With @frees, it waits for as long as it must. */
bool nicdiag_stats_enter(const struct rte_eth_dev *dev, bool frees);
void nicdiag_stats_leave(const struct rte_eth_dev *dev);
bool nicdiag_stats_read(uint16_t port_id, struct monitor_port_stats *port);
bool nicdiag_copy_queue(uint16_t port_id, bool tx, uint16_t queue, void *to, size_t size);

/* nicdiag_xstats.c */

/* Adds the counters that the monitor has gained. Only the port's control thread may call it. */
void nicdiag_xstats_declare(struct nicdiag_device *device);
void nicdiag_xstats_refresh(struct nicdiag_shared *shared, const struct monitor *monitor);
/* Gives the first @count values. */
void nicdiag_xstats_get(const struct nicdiag_device *device, uint64_t *values, unsigned int count);
void nicdiag_xstats_reset(struct nicdiag_device *device);

/* nicdiag_bond.c */

#define NICDIAG_BOND_XSTATS (1 + WHERE_COUNT)

void nicdiag_bond_init(const struct rte_eth_dev *dev);
void nicdiag_bond_xstat_name(unsigned int index, struct rte_eth_xstat_name *name);
/* Sums the members' values. Returns whether any member is monitored. */
bool nicdiag_bond_xstats(uint16_t port_id, uint64_t values[NICDIAG_BOND_XSTATS]);

/* nicdiag_service.c */

int nicdiag_service_start(struct nicdiag_device *device, struct util_error *error);
void nicdiag_service_stop(struct nicdiag_device *device);

/* nicdiag_thread.c */

/* Learns which CPUs EAL keeps for control. Call it before the first thread is started. */
void nicdiag_thread_init(void);
int nicdiag_thread_start(pthread_t *thread, void *(*run)(void *), void *arg);

/* nicdiag_telemetry.c */

void nicdiag_telemetry_register(void);

/* nicdiag_trace.c and nicdiag_trace_save.c */

void nicdiag_trace_register(void);
void nicdiag_trace(const char name[NICDIAG_NAME_SIZE], const struct record *records,
		   unsigned int count);
int nicdiag_trace_save(struct util_fields *reply, struct util_error *error);
/* Waits a bounded time for a save that is under way, since EAL may be about to free its buffers. */
void nicdiag_trace_wait_for_save(void);

#endif /* NICDIAG_H */
