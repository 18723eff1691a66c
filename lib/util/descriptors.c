/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * O_CLOEXEC does nothing for a child that never calls exec. Such a child would keep our locks, our
 * sockets and the device's context alive after the application has ended.
 */

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "util.h"

#define MAX_DESCRIPTORS 4096

/* Each entry is a descriptor plus one, or 0. No lock guards them, since fork() can come any time.
 */
static _Atomic int owned[MAX_DESCRIPTORS];

static void
close_in_child(void)
{
	for (size_t i = 0; i < UTIL_DIM(owned); i++) {
		int fd = atomic_exchange(&owned[i], 0) - 1;

		if (fd >= 0)
			close(fd);
	}
}

static void
register_handler(void)
{
	pthread_atfork(NULL, NULL, close_in_child);
}

static void
replace(int before, int after)
{
	for (size_t i = 0; i < UTIL_DIM(owned); i++) {
		int expected = before;

		if (owned[i] == before &&
		    atomic_compare_exchange_strong(&owned[i], &expected, after))
			return;
	}
}

int
util_fd_own(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (fd >= 0) {
		pthread_once(&once, register_handler);
		replace(0, fd + 1);
	}
	return fd;
}

void
util_fd_disown(int fd)
{
	if (fd >= 0)
		replace(fd + 1, 0);
}

void
util_fd_close(int fd)
{
	util_fd_disown(fd);
	if (fd >= 0)
		close(fd);
}

bool
util_fd_is_own(int fd)
{
	for (size_t i = 0; i < UTIL_DIM(owned); i++) {
		if (fd >= 0 && owned[i] == fd + 1)
			return true;
	}
	return false;
}
