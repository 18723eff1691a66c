/* SPDX-License-Identifier: BSD-3-Clause */

/* What the host allows this user, whichever device is meant. */

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "doctor.h"

#define KIB UINT64_C(1024)
/* The default trace buffer, and the queues and doorbells of a context, with room to spare. */
#define MEMLOCK_WANTED (1024 * KIB)

static void
check_memlock(struct checks *checks, const struct host_privileges *held)
{
	if (held->ipc_lock || held->memlock == UINT64_MAX)
		checks_add(checks, CHECK_OK, "memlock", NULL, "no limit on locked memory applies");
	else if (held->memlock >= MEMLOCK_WANTED)
		checks_add(checks, CHECK_OK, "memlock", NULL,
			   "%" PRIu64 " KiB may be locked; port=data needs room for its mbufs too",
			   held->memlock / KIB);
	else
		checks_add(checks, CHECK_WARNING, "memlock",
			   "ulimit -l unlimited, or LimitMEMLOCK=infinity in a systemd unit",
			   "only %" PRIu64
			   " KiB may be locked, which trace=own and port=data exceed",
			   held->memlock / KIB);
}

static void
check_capabilities(struct checks *checks, const struct host_privileges *held)
{
	if (held->net_admin)
		checks_add(checks, CHECK_OK, "net_admin", NULL, "CAP_NET_ADMIN is held");
	else
		checks_add(checks, CHECK_WARNING, "net_admin",
			   "run as root, or grant the application CAP_NET_ADMIN",
			   "without CAP_NET_ADMIN, health has no syndrome and there are no dumps");
	if (held->net_raw)
		checks_add(checks, CHECK_OK, "net_raw", NULL, "CAP_NET_RAW is held");
	else
		checks_add(checks, CHECK_NOTE, "net_raw", NULL,
			   "CAP_NET_RAW is not held; of the plugin, only port=data needs it");
}

static const char *
tracefs_remedy(int ret)
{
	switch (-ret) {
	case ENOENT:
		return "mount -t tracefs tracefs /sys/kernel/tracing; in a container, pass that "
		       "directory in";
	case EROFS:
		return "mount /sys/kernel/tracing writable";
	case EOPNOTSUPP:
		return "modprobe mlx5_core";
	default:
		return "run as root, or give your group write access to /sys/kernel/tracing";
	}
}

static void
check_tracefs(struct checks *checks)
{
	struct util_error error;
	int ret = host_trace_check(&error);

	if (ret == 0)
		checks_add(checks, CHECK_OK, "tracefs", NULL,
			   "the tracepoint mlx5:mlx5_fw can be followed");
	else
		checks_add(checks, CHECK_WARNING, "tracefs", tracefs_remedy(ret),
			   "no firmware messages from the kernel: %s", error.text);
}

void
check_host(struct checks *checks, const struct host_device *devices, int count)
{
	bool any_mlx5 = false, any_kernel_mlx5 = false;
	struct host_privileges held;
	struct utsname system;

	for (int i = 0; i < count; i++) {
		any_mlx5 |= devices[i].vendor == FAULT_VENDOR_MLX5;
		any_kernel_mlx5 |= devices[i].vendor == FAULT_VENDOR_MLX5 && !devices[i].vfio;
	}
	if (uname(&system) == 0)
		checks_add(checks, CHECK_NOTE, "kernel", NULL, "Linux %s on %s", system.release,
			   system.machine);
	host_privileges_read(&held);
	if (any_mlx5)
		check_memlock(checks, &held);
	if (any_kernel_mlx5) {
		check_capabilities(checks, &held);
		check_tracefs(checks);
	}
}
