/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef DAEMON_H
#define DAEMON_H

#include "host.h"
#include "monitor.h"

#define DAEMON_MAX_NAMED MONITOR_MAX_DEVICES

/* An RDMA port that the daemon watches. */
struct daemon_port {
	char name[RECORD_NAME_SIZE]; /* empty if the entry is free */
	struct host_device device;
	struct monitor *monitor; /* NULL if it could not be opened */
	uint64_t retry_ns;
	uint64_t next_notice_ns; /* for a line of the kernel's about the same signal */
	unsigned int noticed_signal;
	bool listed; /* at the last scan */
};

struct daemon {
	struct monitor_config config; /* what the monitors have in common */
	const char *named[DAEMON_MAX_NAMED]; /* by --dev; with none, every device is watched */
	unsigned int named_count;
	struct daemon_port ports[MONITOR_MAX_DEVICES];
	struct util_error log_problem; /* why the kernel's log is not read, or empty */
	bool said_full;
};

/* daemon.c */

void daemon_log(int level, const char *format, ...) UTIL_PRINTF(2);
/* Tells systemd that the daemon is alive, if all its monitors are. */
void daemon_feed_watchdog(const struct daemon *daemon);

/* ports.c */

/* Opens the devices of --dev. Any that does not exist is an error. */
int ports_open_named(struct daemon *daemon, struct util_error *error);
/* Starts to watch the ports that have come, and lets go of those that are no longer ours. */
void ports_scan(struct daemon *daemon);
void ports_close(struct daemon *daemon);

/* journals.c: removes the oldest journals that are not in use, until the rest fit the limit. */
void journals_prune(const struct daemon *daemon);

/* kernel_log.c */

struct kernel_log;

/* Returns NULL if the kernel's log cannot be read. */
struct kernel_log *kernel_log_open(struct daemon *daemon, struct util_error *error);
/* -1 for NULL. */
int kernel_log_fd(const struct kernel_log *log);
/* Gives the monitors what the new lines say of their devices. False if reading failed. */
bool kernel_log_read(struct kernel_log *log);
void kernel_log_close(struct kernel_log *log);

#endif /* DAEMON_H */
