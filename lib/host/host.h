/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What Linux tells about a device: sysfs, tracefs, devlink and RDMA netlink.
 * $SYSFS_PATH stands for /sys, as in libibverbs. Any thread may call, one at a time on each object.
 * Calls marked "firmware" make the kernel send commands or wait for the driver's lock, which no
 * time-out of ours can bound.
 */

#ifndef HOST_H
#define HOST_H

#include "fault.h"

#define HOST_NAME_SIZE 64
#define HOST_PCI_SIZE 20

/* Devices */

/* Text is printable, and empty where the device has no such thing. */
struct host_device {
	char rdma[HOST_NAME_SIZE]; /* empty under vfio-pci */
	char pci[HOST_PCI_SIZE]; /* 0000:03:00.0; for a subfunction, its parent's */
	char card[HOST_PCI_SIZE]; /* 0000:03:00, shared with the siblings; for a VF, its PF's */
	char subfunction[HOST_NAME_SIZE]; /* mlx5_core.sf.2 */
	char netdev[HOST_NAME_SIZE]; /* of @port */
	char driver[HOST_NAME_SIZE];
	char iommu_group[HOST_NAME_SIZE];
	char fw_version[HOST_NAME_SIZE];
	char board_id[HOST_NAME_SIZE];
	enum fault_vendor vendor; /* mlx5, mlx4 or other */
	unsigned int port_count; /* 0 under vfio-pci */
	unsigned int port; /* the named netdev's, else the first */
	bool ethernet; /* @port's link layer */
	bool vfio; /* bound to vfio-pci */
	bool virtual_function;
	bool model; /* our model, as a PCI function */
	uint64_t instance; /* differs after every bind */
};

/*
 * @name is an RDMA device, a PCI address, a subfunction (mlx5_core.sf.2) or a netdev. NULL or ""
 * means the only RDMA device.
 * Fails with -ENODEV, or with -ENOTUNIQ if there are several; the error lists what there is.
 * To wait for a device's return, look for its @pci if it has one: RDMA names are reassigned.
 */
int host_device_find(const char *name, struct host_device *device, struct util_error *error);
/* Changes @port, @netdev and @ethernet. Fails with -EINVAL if there is no such port. */
int host_device_select_port(struct host_device *device, unsigned int port,
			    struct util_error *error);
/* False once the driver has been unbound, even if it is bound again. One system call. */
bool host_device_is_current(const struct host_device *device);
/*
 * Every RDMA device, then every mlx4 or mlx5 PCI function that has none. Returns their number, and
 * an array to free().
 */
int host_device_list(struct host_device **devices, struct util_error *error);
/* Reads the running firmware's version, which a live patch changes. It costs no command. */
int host_device_version(const struct host_device *device, char version[HOST_NAME_SIZE]);
/* Firmware. Has the kernel query the port, and returns 0 if the firmware answered. */
int host_device_probe(const struct host_device *device);
/* Reads the card's serial number from its PCI vital product data, which only root may do. */
int host_device_serial(const struct host_device *device, char serial[HOST_NAME_SIZE]);
/* Writes @text as 0000:03:00.0, or returns false if it is no PCI address. */
bool host_pci_parse(const char *text, char pci[HOST_PCI_SIZE]);

/* hw_counters */

struct host_counter {
	char name[HOST_NAME_SIZE]; /* the kernel's; only letters, digits and underscores */
	bool per_port; /* else the device's */
	bool wraps; /* at 32 bits. Bound QPs' counts are added, so take differences modulo 2^32. */
	int status; /* 0 if the last sweep read @value, else a negative errno */
	uint64_t value;
	bool was_read; /* private */
	uint16_t backoff; /* private */
	uint16_t skip; /* private */
};

struct host_counters {
	struct host_counter *list; /* the port's and then the device's, each sorted by name */
	unsigned int count;
	char rdma[HOST_NAME_SIZE];
	unsigned int port;
	bool by_netlink; /* the port's; otherwise they are read from sysfs, as the device's are */
};

/* Firmware. Lists the names. A device with no counters gives an empty list. */
int host_counters_open(struct host_counters *counters, const struct host_device *device,
		       struct util_error *error);
/*
 * Firmware. Reads all in one sweep, and returns how many it read. A counter that fails is left out
 * of twice as many sweeps each time: up to 1,024, or up to 4 if it has ever been read.
 */
unsigned int host_counters_read(struct host_counters *counters);
void host_counters_close(struct host_counters *counters);

/* The kernel's firmware tracer */

/* Valid during the callback only. */
struct host_message {
	uint64_t ticks;
	uint64_t time_ns; /* wall clock when the kernel decoded it; 0 in a dump */
	const char *pci; /* the function that emitted it */
	const char *text; /* the firmware's bytes: not escaped, and maybe not terminated */
	size_t length;
	uint8_t event_id;
	bool lost;
};

struct host_sink {
	void (*message)(struct host_sink *sink, const struct host_message *message);
	/* The other two are for the tracepoint. @dropped is 0 if the kernel does not say. */
	void (*gap)(struct host_sink *sink, uint64_t dropped);
	/* Whether a batch would fit now. Until it does, the messages wait in the kernel. */
	bool (*has_room)(struct host_sink *sink);
};

struct host_trace;

/*
 * Checks, changing nothing, that host_trace_open() should work. Both fail with -ENOENT if tracefs
 * is not mounted, -EACCES or -EROFS if we may not use it, and -EOPNOTSUPP without the tracepoint.
 */
int host_trace_check(struct util_error *error);
/*
 * Follows mlx5:mlx5_fw for the device's card. All the traces of a process share one tracing
 * instance; the first makes it, and removes those that dead runs left. Open it anew when a device
 * returns, since the module may have been reloaded.
 */
int host_trace_open(struct host_trace **trace, const struct host_device *device,
		    struct host_sink *sink, struct util_error *error);
/*
 * Gives up to @limit messages, in order, to the sinks of all open traces, and never waits. Returns
 * how many, -EAGAIN if a sink is full or another thread is at work, or another negative errno.
 */
int host_trace_read(unsigned int limit);
/* The sink is not called once this has returned. Takes NULL. */
void host_trace_close(struct host_trace *trace);

/*
 * devlink health; all "firmware". They fail with -EACCES without CAP_NET_ADMIN, where that is
 * needed, and with -EOPNOTSUPP if the device has no such reporter or operation.
 */

#define HOST_MAX_REPORTERS 2

struct host_reporter {
	char name[HOST_NAME_SIZE];
	bool in_error;
	bool can_dump;
	bool has_dump;
	uint64_t errors;
	uint64_t recoveries;
	uint64_t dump_time_ns; /* wall clock; it tells one cached dump from the next */
};

/* Those of fw and fw_fatal that the device has. */
struct host_reporters {
	struct host_reporter list[HOST_MAX_REPORTERS];
	unsigned int count;
};

/* Needs no privilege and sends no command. */
int host_reporters_read(const struct host_device *device, struct host_reporters *reporters,
			struct util_error *error);
/* NULL if there is none of that name. */
const struct host_reporter *host_reporter_find(const struct host_reporters *reporters,
					       const char *name);

/* The next three add what they learn to @health, and leave the rest and the verdict alone. */

/* The states and error counts of fw and fw_fatal. */
void host_health_from_reporters(const struct host_reporters *reporters,
				struct fault_health *health);
/* The syndrome of this moment. Sends no command. */
int host_health_diagnose(const struct host_device *device, struct fault_health *health,
			 struct util_error *error);
/*
 * Reads the dump that fw has cached, or fails with -ENOENT: the health buffer and the stall as
 * they were then, if it holds them, and up to 8,191 messages. @sink may be NULL.
 */
int host_dump_read(const struct host_device *device, struct fault_health *health,
		   struct host_sink *sink, struct util_error *error);
/*
 * Makes the firmware dump: its lines come through the tracepoint, and the kernel caches a dump.
 * Fails with -EEXIST while one is cached, -EPERM if this function does not own the tracer, and
 * -ENOMSG if the command was sent but the kernel has no message to save yet.
 */
int host_dump_trigger(const struct host_device *device, struct util_error *error);
/* Discards fw's cached dump. */
int host_dump_clear(const struct host_device *device, struct util_error *error);

/* RDMA netlink */

struct host_qp {
	uint32_t qpn;
	uint32_t peer_qpn;
	uint32_t pid; /* 0 for the kernel's own */
	uint32_t port; /* 0 until it has one */
	uint8_t type; /* enum ibv_qp_type; 0 and 1 are QP0 and QP1 */
	uint8_t state; /* enum ibv_qp_state */
	bool has_peer;
	char owner[16]; /* the kernel module, or the process if it is in an error state */
};

/* What RDMA CM knows of a QP that was connected through it. */
struct host_connection {
	uint32_t qpn;
	bool closing; /* one end has disconnected */
	bool has_address;
	uint8_t address[16]; /* the peer's: IPv6, IPv4 mapped into it, or a GID */
};

typedef void host_connection_callback(void *arg, const struct host_connection *connection);

typedef void host_qp_callback(void *arg, const struct host_qp *qp);

/* Firmware, once for each QP. Shows the processes of our PID namespace, and no DevX object. */
int host_qp_list(const struct host_device *device, host_qp_callback *callback, void *arg,
		 struct util_error *error);

/* Sends no command. */
int host_connection_list(const struct host_device *device, host_connection_callback *callback,
			 void *arg, struct util_error *error);

/*
 * Linux turns on an Ethernet vport's local loopback while two user contexts are open. Returns 0 if
 * a context of ours, which we have already if @held, makes no difference to that. Sends no command.
 * @count, which may be NULL, gets the number of contexts in all processes.
 */
int host_context_check(const struct host_device *device, bool held, unsigned int *count,
		       struct util_error *error);

/* Firmware. The priorities that have flow control (PFC), as a mask. Returns 0 or a negative errno.
 */
int host_pfc_read(const char *netdev, uint8_t *priorities);

/* The files that are made in a directory */

struct host_watch;

/* @foreign is true only if the kernel says that another process made the file. */
typedef void host_watch_callback(void *arg, const char *name, bool foreign);

int host_watch_open(struct host_watch **result, const char *directory, struct util_error *error);
/* Whether that path still leads to the directory that is watched. */
bool host_watch_is_of(const struct host_watch *watch, const char *directory);
bool host_watch_is_ready(const struct host_watch *watch);
/* Never waits. Returns 1 after a batch, 0 if there was none, or -EOVERFLOW if some were lost. */
int host_watch_read(struct host_watch *watch, host_watch_callback *callback, void *arg);
/* Takes NULL. */
void host_watch_close(struct host_watch *watch);

/* Privileges */

struct host_privileges {
	bool net_admin;
	bool net_raw;
	bool ipc_lock; /* which lifts @memlock */
	uint64_t memlock; /* bytes, or UINT64_MAX */
};

void host_privileges_read(struct host_privileges *privileges);

#endif /* HOST_H */
