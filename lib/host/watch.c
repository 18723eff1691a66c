/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The files that are made in a directory. Only fanotify says which process made one. It needs Linux
 * 5.9, or 5.13 without privilege, and many containers refuse it; there inotify takes its place.
 */

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

struct host_watch {
	int fd;
	bool fanotify;
	struct stat directory;
};

int
host_watch_open(struct host_watch **result, const char *directory, struct util_error *error)
{
	struct host_watch *watch = calloc(1, sizeof(*watch));

	*result = NULL;
	if (watch == NULL)
		return util_fail(error, ENOMEM, "no memory to watch %s", directory);
	stat(directory, &watch->directory);
	watch->fd = util_fd_own(
		fanotify_init(FAN_REPORT_DFID_NAME | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY));
	watch->fanotify = watch->fd >= 0 && fanotify_mark(watch->fd, FAN_MARK_ADD, FAN_CREATE,
							  AT_FDCWD, directory) == 0;
	if (!watch->fanotify) {
		util_fd_close(watch->fd);
		watch->fd = util_fd_own(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
		if (watch->fd < 0 || inotify_add_watch(watch->fd, directory, IN_CREATE) < 0) {
			int ret = util_fail(error, errno, "cannot watch %s for new files: %s",
					    directory, strerror(errno));

			host_watch_close(watch);
			return ret;
		}
	}
	*result = watch;
	return 0;
}

bool
host_watch_is_of(const struct host_watch *watch, const char *directory)
{
	struct stat now;

	return stat(directory, &now) == 0 && now.st_dev == watch->directory.st_dev &&
	       now.st_ino == watch->directory.st_ino;
}

bool
host_watch_is_ready(const struct host_watch *watch)
{
	return poll(&(struct pollfd){.fd = watch->fd, .events = POLLIN}, 1, 0) > 0;
}

/* Each of these takes one event, and returns its size. Only 4 bytes of alignment are promised. */
static size_t
take_fanotify(const char *at, bool *lost, host_watch_callback *callback, void *arg)
{
	struct fanotify_event_metadata event;
	const struct file_handle *handle;

	memcpy(&event, at, sizeof(event));
	if ((event.mask & FAN_Q_OVERFLOW) != 0) {
		*lost = true;
		return event.event_len;
	}
	/* The name follows the directory's handle. */
	handle = (const void *)(at + event.metadata_len + sizeof(struct fanotify_event_info_fid));
	callback(arg, (const char *)handle->f_handle + handle->handle_bytes, event.pid != getpid());
	return event.event_len;
}

static size_t
take_inotify(const char *at, bool *lost, host_watch_callback *callback, void *arg)
{
	const struct inotify_event *event = (const void *)at;

	*lost |= (event->mask & IN_Q_OVERFLOW) != 0;
	if (event->len != 0)
		callback(arg, event->name, false);
	return sizeof(*event) + event->len;
}

int
host_watch_read(struct host_watch *watch, host_watch_callback *callback, void *arg)
{
	alignas(uint64_t) char events[4096];
	ssize_t length = read(watch->fd, events, sizeof(events));
	bool lost = false;

	if (length <= 0)
		return 0;
	for (const char *at = events; at < events + length;)
		at += (watch->fanotify ? take_fanotify : take_inotify)(at, &lost, callback, arg);
	return lost ? -EOVERFLOW : 1;
}

void
host_watch_close(struct host_watch *watch)
{
	if (watch != NULL)
		util_fd_close(watch->fd);
	free(watch);
}
