/* SPDX-License-Identifier: BSD-3-Clause */

/* Claims a journal's path, and keeps what an earlier run left there. */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal_format.h"

/* A crash this soon after the last restart belongs to the same crash loop. */
#define CRASH_LOOP_SECONDS 600

/* Comes before util_open_private(), which would change the mode of a stranger's file. */
static int
refuse_other_files(const char *path, size_t size, struct util_error *error)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct journal_identity identity = {0};
	bool never_written;
	ssize_t got;

	if (fd < 0)
		return 0;
	got = pread(fd, &identity, sizeof(identity), 0);
	/* A power cut leaves a new journal on a disk like this, and must not stop the next start.
	 */
	never_written = identity.magic[0] == '\0' && identity.version == 0 &&
			lseek(fd, 0, SEEK_END) == (off_t)size;
	close(fd);
	if (got > 0 && !never_written &&
	    memcmp(identity.magic, JOURNAL_MAGIC, sizeof(identity.magic)) != 0)
		return util_fail(error, EEXIST,
				 "%s exists and is not a nicdiag journal; move it or name another",
				 path);
	return 0;
}

bool
journal_is_at(int fd, const char *path)
{
	struct stat opened;
	struct stat named;

	return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* The lock belongs to the open file and not to the process, so it also parts two of our devices. */
static int
open_locked(const char *path, struct util_error *error)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
	int fd = util_fd_own(util_open_private(path, O_RDWR | O_CREAT, error));
	int failure = 0;

	if (fd < 0)
		return fd;
	if (fcntl(fd, F_OFD_SETLK, &lock) != 0)
		failure = errno;
	else if (journal_is_at(fd, path)) /* or a rival moved it between our open and our lock */
		return fd;
	util_fd_close(fd);
	if (failure != 0 && failure != EAGAIN && failure != EACCES)
		return util_fail(error, failure, "cannot lock %s: %s", path, strerror(failure));
	return util_fail(error, EBUSY, "%s is in use: another process or device is writing it",
			 path);
}

static const char *
kept_path(char kept[PATH_MAX], const char *path, const char *suffix)
{
	snprintf(kept, PATH_MAX, "%s%s", path, suffix);
	return kept;
}

static bool
kept_lately(const char *path, const char *suffix)
{
	char kept[PATH_MAX];
	struct stat status;

	return lstat(kept_path(kept, path, suffix), &status) == 0 &&
	       llabs((long long)time(NULL) - status.st_mtime) < CRASH_LOOP_SECONDS;
}

/* The first crash of a loop usually holds the cause, so the later ones replace only each other. */
static const char *
make_room_for_crash(const char *path)
{
	char from[PATH_MAX];
	char to[PATH_MAX];

	if (access(kept_path(from, path, JOURNAL_KEPT_CRASH), F_OK) == 0 &&
	    (kept_lately(path, JOURNAL_KEPT_CRASH) || kept_lately(path, JOURNAL_KEPT_REPEAT)))
		return JOURNAL_KEPT_REPEAT;
	rename(from, kept_path(to, path, JOURNAL_KEPT_OLDER));
	unlink(kept_path(to, path, JOURNAL_KEPT_REPEAT));
	return JOURNAL_KEPT_CRASH;
}

/* A journal that cannot be read may hold anything, so it is treated as one with a fault. */
static bool
may_have_fault(int fd)
{
	struct journal *journal = NULL;
	struct util_error error;
	bool has_fault = journal_read_file(fd, "", false, &journal, &error) < 0 ||
			 journal_has_fault(journal);

	journal_close(journal);
	return has_fault;
}

static const char *
make_room_for_closed(const char *path)
{
	char from[PATH_MAX];
	char to[PATH_MAX];
	int fd = open(kept_path(from, path, JOURNAL_KEPT_CLOSED),
		      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return JOURNAL_KEPT_CLOSED;
	if (may_have_fault(fd))
		rename(from, kept_path(to, path, JOURNAL_KEPT_FAULT));
	close(fd);
	return JOURNAL_KEPT_CLOSED;
}

static int
keep_earlier_run(int fd, const char *path, struct util_error *error)
{
	char kept[PATH_MAX];
	uint64_t closed_ns = 0;
	const char *suffix;

	/* From now on its modification time says when it was moved aside. */
	if (pread(fd, &closed_ns, sizeof(closed_ns), offsetof(struct journal_header, closed_ns)) <
		    0 ||
	    futimens(fd, NULL) != 0)
		return util_fail(error, errno, "cannot read %s: %s", path, strerror(errno));
	if (closed_ns != 0)
		suffix = make_room_for_closed(path);
	else
		suffix = may_have_fault(fd) ? make_room_for_crash(path) : JOURNAL_KEPT_UNCLOSED;
	if (rename(path, kept_path(kept, path, suffix)) != 0)
		return util_fail(error, errno, "cannot keep the earlier journal as %s: %s", kept,
				 strerror(errno));
	return 0;
}

static bool
is_empty(int fd)
{
	return lseek(fd, 0, SEEK_END) == 0;
}

int
journal_claim(const char *path, size_t size, struct util_error *error)
{
	int ret, fd;

	if (strlen(path) + sizeof(JOURNAL_KEPT_REPEAT) > PATH_MAX)
		return util_fail(error, ENAMETOOLONG, "the journal's path is too long");
	ret = refuse_other_files(path, size, error);
	fd = ret < 0 ? ret : open_locked(path, error);
	if (fd < 0 || is_empty(fd))
		return fd;
	ret = keep_earlier_run(fd, path, error);
	util_fd_close(fd);
	fd = ret < 0 ? ret : open_locked(path, error);
	if (fd < 0 || is_empty(fd))
		return fd;
	util_fd_close(fd);
	return util_fail(error, EBUSY, "%s is in use: another process has just written it", path);
}
