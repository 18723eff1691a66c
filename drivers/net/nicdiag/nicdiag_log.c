/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "nicdiag_log.h"

/* Our lines stop when this share of a pipe is unread. The rest is for the application's own. */
#define PIPE_SHARE 4

RTE_LOG_REGISTER(nicdiag_logtype, pmd.net.nicdiag, NOTICE);

static bool
log_has_room(void)
{
	/* EAL's own stream has no descriptor, and writes to standard error. */
	int fd = fileno_unlocked(rte_log_get_stream());
	struct pollfd output = {fd >= 0 ? fd : STDERR_FILENO, POLLOUT};
	int capacity = fcntl(output.fd, F_GETPIPE_SZ);
	int unread;

	if (capacity > 0 && ioctl(output.fd, FIONREAD, &unread) == 0 &&
	    unread > capacity / PIPE_SHARE)
		return false;
	/* A socket stops being writable while most of its buffer is still free. */
	return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) == 0;
}

bool
nicdiag_log(uint32_t level, const char *format, ...)
{
	va_list arguments;

	if (!rte_log_can_log(nicdiag_logtype, level))
		return true;
	if (!log_has_room())
		return false;
	va_start(arguments, format);
	rte_vlog(level, nicdiag_logtype, format, arguments);
	va_end(arguments);
	return true;
}
