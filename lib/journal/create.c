/* SPDX-License-Identifier: BSD-3-Clause */

/* The life of the writer's file: it is allocated, replaced if it gets lost, and closed. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal_format.h"

#define MAX_SIBLINGS 64
#define PATH_ENDING ".journal"

/* The identity goes first, so that a crash from here on leaves a file that we recognise. */
static int
allocate(int fd, size_t size, const char *name, struct util_error *error)
{
	struct journal_identity identity = {.version = JOURNAL_VERSION};
	struct rlimit limit;
	int failure;

	/* Writing past this limit would kill the process with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
		return util_fail(error, EFBIG,
				 "%s needs %zu bytes, more than the file size limit (ulimit -f)",
				 name, size);
	memcpy(identity.magic, JOURNAL_MAGIC, sizeof(identity.magic));
	if (pwrite(fd, &identity, sizeof(identity), 0) < 0)
		failure = errno;
	else
		failure = posix_fallocate(fd, 0, (off_t)size);
	if (failure != 0)
		return util_fail(error, failure, "cannot allocate %zu bytes for %s: %s", size, name,
				 strerror(failure));
	return 0;
}

static int
make_file(const char *path, size_t size, struct util_error *error)
{
	int fd = journal_claim(path, size, error);
	int ret = fd < 0 ? fd : allocate(fd, size, path, error);

	if (ret == 0 || fd < 0)
		return fd;
	unlink(path);
	util_fd_close(fd);
	return ret;
}

/* The tool can open such a file through /proc, and the seal keeps anyone from truncating it. */
static int
make_memory_file(size_t size, struct util_error *error)
{
	int fd = util_fd_own(memfd_create("nicdiag-journal", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
	int ret;

	if (fd < 0)
		return util_fail(error, errno, "cannot make a journal in memory: %s",
				 strerror(errno));
	ret = allocate(fd, size, "a journal in memory", error);
	if (ret < 0) {
		util_fd_close(fd);
		return ret;
	}
	fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK);
	fcntl(fd, F_OFD_SETLK, &lock);
	return fd;
}

static void
set_identity(struct journal *journal, const struct journal_info *info)
{
	char host[HOST_NAME_MAX + 1] = "";

	journal->pid = getpid();
	journal->clock.time_ns = util_clock_ns(CLOCK_REALTIME);
	journal->clock.monotonic_ns = util_clock_ns(CLOCK_MONOTONIC);
	/* Microseconds stay exact in the JSON readers that make every number a double. */
	journal->run = journal->clock.time_ns / NS_PER_US;
	journal->info = *info;
	journal->info.started_ns = journal->clock.time_ns;
	journal->info.run = journal->run;
	journal->info.pid = (uint32_t)journal->pid;
	gethostname(host, sizeof(host) - 1);
	journal_set_fact(journal, "application", program_invocation_short_name);
	journal_set_fact(journal, "host", host);
}

static int
start(struct journal *journal, const char *path, const struct journal_info *info,
      struct util_error *error)
{
	journal->thinning = thinning_create();
	if (journal->thinning == NULL)
		return util_fail(error, ENOMEM, "no memory for the journal");
	set_identity(journal, info);
	journal->in_memory = path[0] == '\0';
	journal->fd = journal->in_memory ? make_memory_file(journal->size, error)
					 : make_file(path, journal->size, error);
	if (journal->fd < 0)
		return journal->fd;
	/* The application may change its working directory later. */
	if (!journal->in_memory && realpath(path, journal->path) == NULL)
		snprintf(journal->path, sizeof(journal->path), "%s", path);
	snprintf(journal->memory_path, sizeof(journal->memory_path), "/proc/%d/fd/%d",
		 (int)journal->pid, journal->fd);
	journal->guard = guard_map(journal->fd, journal->size, &journal->bytes);
	if (journal->guard == NULL) {
		int ret = util_fail(error, errno, "cannot map the journal: %s", strerror(errno));

		unlink(path);
		return ret;
	}
	journal_write_header(journal, journal->bytes);
	journal->writer = true;
	return 0;
}

int
journal_create(const char *path, const struct journal_info *info, struct journal **result,
	       struct util_error *error)
{
	struct journal *journal = journal_new(LAYOUT_VERSION_2);
	int ret;

	if (journal == NULL)
		return util_fail(error, ENOMEM, "no memory for the journal");
	ret = start(journal, path, info, error);
	if (ret < 0) {
		journal_close(journal);
		return ret;
	}
	*result = journal;
	return 0;
}

int
journal_create_default(const char *path, const struct journal_info *info, struct journal **result,
		       struct util_error *error)
{
	const char *ending = strrchr(path, '.');
	int stem =
		(int)(ending != NULL && strcmp(ending, PATH_ENDING) == 0 ? (size_t)(ending - path)
									 : strlen(path));
	struct util_error reason;
	int ret;

	if (path[0] == '\0')
		ret = util_fail(&reason, ENOENT, "there is no runtime directory");
	else
		ret = journal_create(path, info, result, &reason);
	for (int sibling = 2; ret == -EBUSY && sibling <= MAX_SIBLINGS; sibling++) {
		char other[PATH_MAX];

		snprintf(other, sizeof(other), "%.*s.%d%s", stem, path, sibling, path + stem);
		ret = journal_create(other, info, result, &reason);
	}
	if (ret == 0)
		return 0;
	ret = journal_create("", info, result, error);
	if (ret < 0)
		return ret;
	util_fail(error, ENOENT,
		  "the journal is kept in memory and will not outlive a crash, since %s; journal= "
		  "names a file for it",
		  reason.text);
	return 1;
}

const char *
journal_path(const struct journal *journal)
{
	return journal->in_memory ? journal->memory_path : journal->path;
}

bool
journal_is_in_memory(const struct journal *journal)
{
	return journal->in_memory;
}

static void
suspect_reports(struct journal *journal)
{
	if (journal->reports != NULL)
		journal->suspect_reports = journal->reports->head;
}

/* A report whose slot was emptied would never be published, and would block those behind it. */
static void
give_up_lost_reports(struct journal *journal)
{
	struct fifo *fifo = journal->reports;

	for (uint64_t position = fifo->tail; position < journal->suspect_reports; position++) {
		struct fifo_slot *slot = fifo_slot(fifo, position);

		if (slot->published != position + 1 && fifo->tail <= position) {
			((struct journal_report *)slot->item)->form = JOURNAL_REPORT_LOST;
			slot->published = position + 1;
		}
	}
}

static bool
is_intact(const struct journal *journal)
{
	struct stat status;

	return fstat(journal->fd, &status) == 0 && (size_t)status.st_size >= journal->size &&
	       memcmp(journal->bytes, JOURNAL_MAGIC, strlen(JOURNAL_MAGIC)) == 0 &&
	       journal->header->infos[0].info.run == journal->run &&
	       !guard_is_detached(journal->guard);
}

int
journal_check(struct journal *journal, struct util_error *error)
{
	struct util_error ignored;
	bool intact, at_path;
	int ret;

	guard_renew();
	if (journal->suspect_reports != 0)
		give_up_lost_reports(journal);
	if (journal->path[0] == '\0' || journal->finished)
		return 0;
	pthread_mutex_lock(&journal->lock);
	intact = is_intact(journal);
	pthread_mutex_unlock(&journal->lock);
	at_path = journal_is_at(journal->fd, journal->path);
	if (intact && at_path)
		return 0;
	if (!intact) {
		guard_detach(journal->guard);
		suspect_reports(journal);
	}
	if (at_path)
		unlink(journal->path);
	ret = journal->next_fd = make_file(journal->path, journal->size, error);
	journal->next_in_memory = ret < 0;
	if (ret < 0 && !intact)
		journal->next_fd = make_memory_file(journal->size, &ignored);
	else if (ret < 0)
		journal->in_memory = true;
	return journal->next_fd >= 0 ? 1 : ret;
}

static int
copy_to(struct journal *journal, int fd)
{
	/* The FIFO's writers are still running, so it goes late. Readers await the header. */
	const size_t parts[][2] = {{RINGS_AT, journal->size},
				   {JOURNAL_HEADER_SIZE, RINGS_AT},
				   {0, JOURNAL_HEADER_SIZE}};

	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++)
		journal->lost_before[ring] = journal->counts[ring];
	journal_write_header(journal, journal->bytes);
	for (size_t i = 0; i < UTIL_DIM(parts); i++) {
		size_t at = parts[i][0], size = parts[i][1] - at;
		ssize_t written = pwrite(fd, journal->bytes + at, size, (off_t)at);

		if (written != (ssize_t)size)
			return written < 0 ? -errno : -ENOSPC;
	}
	return guard_attach(journal->guard, fd);
}

int
journal_repair(struct journal *journal, struct util_error *error)
{
	int ret;

	pthread_mutex_lock(&journal->lock);
	ret = copy_to(journal, journal->next_fd);
	pthread_mutex_unlock(&journal->lock);
	suspect_reports(journal);
	/* The descriptor keeps its number, which the guard and the path under /proc hold. */
	if (ret == 0) {
		dup3(journal->next_fd, journal->fd, O_CLOEXEC);
		journal->in_memory = journal->next_in_memory;
	} else if (!journal->next_in_memory) {
		unlink(journal->path);
	}
	util_fd_close(journal->next_fd);
	journal->next_fd = -1;
	if (ret < 0)
		return util_fail(error, -ret, "cannot write a new journal: %s", strerror(-ret));
	return 0;
}

/* In a forked child the descriptors have been closed, and the file is the parent's. */
static bool
is_ours(const struct journal *journal)
{
	return journal->pid == getpid();
}

void
journal_finish(struct journal *journal)
{
	struct flock unlock = {.l_type = F_UNLCK, .l_whence = SEEK_SET};

	if (!journal->writer || !is_ours(journal) || atomic_exchange(&journal->finished, true))
		return;
	journal_prepare_thread();
	journal->header->closed_ns = util_clock_ns(CLOCK_REALTIME);
	fcntl(journal->fd, F_OFD_SETLK, &unlock);
}

void
journal_discard(struct journal *journal)
{
	if (is_ours(journal) && journal_is_at(journal->fd, journal->path) &&
	    !journal_has_fault(journal))
		unlink(journal->path);
	journal_finish(journal);
}

void
journal_close(struct journal *journal)
{
	if (journal == NULL)
		return;
	journal_finish(journal);
	if (journal->guard != NULL)
		guard_unmap(journal->guard);
	else if (journal->bytes != NULL)
		munmap(journal->bytes, journal->size);
	if (is_ours(journal)) {
		util_fd_close(journal->fd);
		util_fd_close(journal->next_fd);
	}
	free(journal->thinning);
	free(journal);
}
