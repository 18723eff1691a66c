/* SPDX-License-Identifier: BSD-3-Clause */

/* Some faults show only in the kernel's log: IOMMU faults, Tx timeouts and those of PCIe bridges.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "daemon.h"
#include "explain/kernel_line.h"

#define LINE_SIZE 8192 /* the most that the kernel gives in one read */
#define LINES_PER_READ 1000
#define NOTICE_PERIOD_NS (10 * NS_PER_SEC)

struct kernel_log {
	struct daemon *daemon;
	struct kernel_lines *lines;
	int fd;
	char line[LINE_SIZE];
};

static bool
is_behind_bridge(const struct host_device *device, const char *bridge)
{
	char path[PATH_MAX], real[PATH_MAX], part[HOST_PCI_SIZE + 2];

	snprintf(path, sizeof(path), "%s/bus/pci/devices/%s", getenv("SYSFS_PATH") ?: "/sys",
		 device->pci);
	snprintf(part, sizeof(part), "/%s/", bridge);
	return device->pci[0] != '\0' && realpath(path, real) != NULL && strstr(real, part) != NULL;
}

static bool
concerns(const struct host_device *device, const char *name, unsigned int signal)
{
	if (strcmp(name, device->pci) == 0 || strcmp(name, device->netdev) == 0 ||
	    strcmp(name, device->rdma) == 0)
		return true;
	return (signal == SIGNAL_DPC || diagnosis_signal_area(signal) == AREA_SLOT) &&
	       is_behind_bridge(device, name);
}

/* The monitor reads the link, the health and the device's presence for itself. */
static bool
is_wanted(const struct observation *seen)
{
	unsigned int signal = seen->name.signal, area = diagnosis_signal_area(signal);

	return (area == AREA_LOG || area == AREA_SLOT) && signal != SIGNAL_SYMPTOM &&
	       signal != SIGNAL_DEVICE_GONE;
}

static void
take_observation(void *arg, const char *name, const struct observation *seen)
{
	struct record record = {.kind = RECORD_NOTICE, .notice.level = LOG_INFO};
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);
	struct kernel_log *log = arg;
	const char *text = strchr(log->line, ';');

	snprintf(record.notice.text, sizeof(record.notice.text), "the kernel logged: %s",
		 text != NULL ? text + 1 : log->line);
	for (size_t i = 0; i < UTIL_DIM(log->daemon->ports) && is_wanted(seen); i++) {
		struct daemon_port *port = &log->daemon->ports[i];

		if (port->monitor == NULL || !concerns(&port->device, name, seen->name.signal))
			continue;
		monitor_observe(port->monitor, seen);
		/* The line itself is evidence, but a storm of them must not fill the journal. */
		if (now >= port->next_notice_ns || seen->name.signal != port->noticed_signal) {
			port->next_notice_ns = now + NOTICE_PERIOD_NS;
			port->noticed_signal = seen->name.signal;
			monitor_post(port->monitor, &record);
		}
	}
}

struct kernel_log *
kernel_log_open(struct daemon *daemon, struct util_error *error)
{
	struct kernel_log *log = calloc(1, sizeof(*log));

	if (log == NULL || (log->lines = kernel_lines_new(take_observation, log)) == NULL) {
		util_fail(error, ENOMEM, "cannot allocate the reader of the kernel's log");
		free(log);
		return NULL;
	}
	log->daemon = daemon;
	log->fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	/* Earlier lines tell of the past, and each restart would diagnose them again. */
	if (log->fd < 0 || lseek(log->fd, 0, SEEK_END) < 0) {
		util_fail(error, errno,
			  "cannot read /dev/kmsg, so IOMMU faults and Tx timeouts go unseen: %s",
			  strerror(errno));
		kernel_log_close(log);
		return NULL;
	}
	return log;
}

int
kernel_log_fd(const struct kernel_log *log)
{
	return log != NULL ? log->fd : -1;
}

bool
kernel_log_read(struct kernel_log *log)
{
	for (int i = 0; i < LINES_PER_READ; i++) {
		ssize_t length = read(log->fd, log->line, sizeof(log->line) - 1);

		if (length < 0 && errno == EPIPE) {
			daemon_log(LOG_INFO, "some of the kernel's lines were overwritten unread");
			continue;
		}
		if (length <= 0)
			return length < 0 && errno == EAGAIN;
		/* What follows the first line is the record's dictionary. */
		log->line[length] = '\0';
		log->line[strcspn(log->line, "\n")] = '\0';
		kernel_lines_add(log->lines, log->line);
	}
	return true;
}

void
kernel_log_close(struct kernel_log *log)
{
	if (log == NULL)
		return;
	util_fd_close(log->fd);
	kernel_lines_free(log->lines);
	free(log);
}
