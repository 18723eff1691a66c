/* SPDX-License-Identifier: BSD-3-Clause */

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host.h"

static bool
is_held(const struct __user_cap_data_struct *sets, unsigned int capability)
{
	return (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

void
host_privileges_read(struct host_privileges *privileges)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
	struct rlimit limit = {0};

	/* Should a sandbox refuse either call, nothing counts as held. */
	syscall(SYS_capget, &header, sets);
	getrlimit(RLIMIT_MEMLOCK, &limit);
	*privileges = (struct host_privileges){
		.net_admin = is_held(sets, CAP_NET_ADMIN),
		.net_raw = is_held(sets, CAP_NET_RAW),
		.ipc_lock = is_held(sets, CAP_IPC_LOCK),
		.memlock = limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX : limit.rlim_cur,
	};
}
