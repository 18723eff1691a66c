/* SPDX-License-Identifier: BSD-3-Clause */

/* Claims a journal's path, keeps what an earlier run left there, and allocates the new file. */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal_format.h"

/* A crash this soon after the last restart belongs to the same crash loop. */
#define CRASH_LOOP_SECONDS 600

/* Comes before util_open_private(), which would change the mode of a stranger's file. */
static int
refuse_other_files(const char *path, struct util_error *error)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct journal_identity identity = {0};
	ssize_t got;

	if (fd < 0)
		return 0;
	got = pread(fd, &identity, sizeof(identity), 0);
	close(fd);
	if (got > 0 && memcmp(identity.magic, JOURNAL_MAGIC, sizeof(identity.magic)) != 0)
		return util_fail(error, EEXIST,
				 "%s exists and is not a nicdiag journal; move it or name another",
				 path);
	return 0;
}

static bool
is_at(int fd, const char *path)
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
	int fd = util_open_private(path, O_RDWR | O_CREAT, error);
	int failure = 0;

	if (fd < 0)
		return fd;
	if (fcntl(fd, F_OFD_SETLK, &lock) != 0)
		failure = errno;
	else if (is_at(fd, path)) /* or a rival moved it aside between our open and our lock */
		return fd;
	close(fd);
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

static int
keep_earlier_run(int fd, const char *path, struct util_error *error)
{
	uint64_t closed_ns = 0;
	char kept[PATH_MAX];

	if (pread(fd, &closed_ns, sizeof(closed_ns), offsetof(struct journal_header, closed_ns)) <
	    0)
		return util_fail(error, errno, "cannot read %s: %s", path, strerror(errno));
	kept_path(kept, path, closed_ns != 0 ? JOURNAL_KEPT_CLOSED : make_room_for_crash(path));
	/* From now on its modification time says when it was moved aside. */
	if (futimens(fd, NULL) != 0 || rename(path, kept) != 0)
		return util_fail(error, errno, "cannot keep the earlier journal as %s: %s", kept,
				 strerror(errno));
	return 0;
}

static bool
is_empty(int fd)
{
	return lseek(fd, 0, SEEK_END) == 0;
}

/* Returns a locked, empty file at @path. */
static int
claim(const char *path, struct util_error *error)
{
	int ret = refuse_other_files(path, error);
	int fd = ret < 0 ? ret : open_locked(path, error);

	if (fd < 0 || is_empty(fd))
		return fd;
	ret = keep_earlier_run(fd, path, error);
	close(fd);
	fd = ret < 0 ? ret : open_locked(path, error);
	if (fd < 0 || is_empty(fd))
		return fd;
	close(fd);
	return util_fail(error, EBUSY, "%s is in use: another process has just written it", path);
}

static void
fill_header(struct journal_header *header, const struct journal_info *info)
{
	struct journal_sealed_info sealed = {.info = *info};

	sealed.info.started_ns = util_clock_ns(CLOCK_REALTIME);
	/* Microseconds stay exact in the JSON readers that make every number a double. */
	sealed.info.run = sealed.info.started_ns / NS_PER_US;
	sealed.info.pid = (uint32_t)getpid();
	sealed.checksum = info_checksum(&sealed.info);

	*header = (struct journal_header){.identity.version = JOURNAL_VERSION,
					  .copies = {sealed, sealed}};
	memcpy(header->identity.magic, JOURNAL_MAGIC, sizeof(header->identity.magic));
	for (size_t lane = 0; lane < JOURNAL_LANES; lane++)
		header->progress.heads[lane].inverse = UINT64_MAX;
}

static int
allocate(struct journal *journal, const char *path, const struct journal_info *info,
	 struct util_error *error)
{
	struct journal_header header;
	ssize_t written;
	int failure;

	/* The header goes first, so that a crash from here on leaves a file that we recognise. */
	fill_header(&header, info);
	written = pwrite(journal->fd, &header, sizeof(header), 0);
	if (written == (ssize_t)sizeof(header))
		failure = posix_fallocate(journal->fd, 0, JOURNAL_SIZE);
	else
		failure = written < 0 ? errno : ENOSPC;
	if (failure != 0)
		return util_fail(error, failure, "cannot allocate %d bytes for %s: %s",
				 JOURNAL_SIZE, path, strerror(failure));
	journal->bytes = mmap(NULL, JOURNAL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
			      journal->fd, 0);
	if (journal->bytes == MAP_FAILED)
		return util_fail(error, errno, "cannot map %s: %s", path, strerror(errno));
	journal->run = header.copies[0].info.run;
	journal->writer = true;
	return 0;
}

static int
check_limits(const char *path, struct util_error *error)
{
	struct rlimit limit;

	if (strlen(path) + sizeof(JOURNAL_KEPT_REPEAT) > PATH_MAX)
		return util_fail(error, ENAMETOOLONG, "the journal's path is too long");
	/* Writing past this limit would kill the process with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < JOURNAL_SIZE)
		return util_fail(error, EFBIG,
				 "%s needs %d bytes, more than the file size limit (ulimit -f)",
				 path, JOURNAL_SIZE);
	return 0;
}

int
journal_create(const char *path, const struct journal_info *info, struct journal **result,
	       struct util_error *error)
{
	struct journal *journal;
	int ret = check_limits(path, error);

	if (ret < 0)
		return ret;
	journal = calloc(1, sizeof(*journal));
	if (journal == NULL)
		return util_fail(error, ENOMEM, "no memory for the journal");
	journal->fd = claim(path, error);
	ret = journal->fd < 0 ? journal->fd : allocate(journal, path, info, error);
	if (ret == 0) {
		*result = journal;
		return 0;
	}
	if (journal->fd >= 0) {
		unlink(path);
		close(journal->fd);
	}
	free(journal);
	return ret;
}
