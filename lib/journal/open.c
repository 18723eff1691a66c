/* SPDX-License-Identifier: BSD-3-Clause */

/* Opens a journal to read, trusting nothing in it. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal_format.h"

/* Asks without taking the lock, so that a reader never keeps an application from starting. */
static bool
has_writer(int fd)
{
	struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* The position after the lane's newest whole record, or @known if none lies beyond that. */
static uint64_t
scan_lane(const struct journal *journal, unsigned int lane, uint64_t known)
{
	for (size_t i = 0; i < journal_geometry[lane].slots; i++) {
		const char *slot = journal->bytes + slot_offset(lane, i);
		uint64_t position = *(const journal_word *)slot >> TAG_LENGTH_BITS;
		struct record record;

		if (position >= known && journal_load_slot(journal, lane, position, &record))
			known = position + 1;
	}
	return known;
}

/*
 * Sets our copy's counts from its slots: the writer may have died between a record and its count,
 * and the header may be damaged. Returns whether any lane has ever had a record.
 */
static bool
recount(struct journal *journal)
{
	struct journal_progress *progress = &journal->header->progress;
	bool any = false;

	for (unsigned int lane = 0; lane < JOURNAL_LANES; lane++) {
		struct journal_head *head = &progress->heads[lane];

		head->count =
			scan_lane(journal, lane, head->count == ~head->inverse ? head->count : 0);
		any = any || head->count != 0;
	}
	progress->seq = UINT64_MAX;
	return any;
}

static int
copy_dead(struct journal *journal, const char *path, struct util_error *error)
{
	size_t used = 0;

	journal->bytes = calloc(1, JOURNAL_SIZE);
	if (journal->bytes == NULL)
		return util_fail(error, ENOMEM, "no memory to read %s", path);
	while (used < JOURNAL_SIZE) {
		ssize_t got =
			pread(journal->fd, journal->bytes + used, JOURNAL_SIZE - used, (off_t)used);

		if (got < 0)
			return util_fail(error, errno, "cannot read %s: %s", path, strerror(errno));
		if (got == 0)
			break;
		used += (size_t)got;
	}
	journal->status.missing_bytes = JOURNAL_SIZE - used;
	journal->status.closed_ns = journal->header->closed_ns;
	journal->status.state = journal->header->closed_ns != 0 ? JOURNAL_CLOSED : JOURNAL_CRASHED;
	return 0;
}

static int
examine(struct journal *journal, const char *path, struct util_error *error)
{
	struct journal_identity identity = {0};
	struct journal_info info;
	struct stat status;
	bool recognised;

	if (fstat(journal->fd, &status) != 0 || !S_ISREG(status.st_mode))
		return util_fail(error, EINVAL, "%s is not a regular file", path);
	if (status.st_size == 0)
		return util_fail(error, EINVAL, "%s is empty, and not a nicdiag journal", path);
	if (pread(journal->fd, &identity, sizeof(identity), 0) < 0)
		return util_fail(error, errno, "cannot read %s: %s", path, strerror(errno));
	recognised = memcmp(identity.magic, JOURNAL_MAGIC, sizeof(identity.magic)) == 0;
	if (recognised && identity.version > JOURNAL_VERSION)
		return util_fail(error, EPROTONOSUPPORT,
				 "%s has journal format version %" PRIu64
				 "; this nicdiag reads version %d, so use a newer one",
				 path, identity.version, JOURNAL_VERSION);
	if (!recognised || !has_writer(journal->fd)) {
		int ret = copy_dead(journal, path, error);

		if (ret < 0)
			return ret;
		if (!recount(journal) && !recognised)
			return util_fail(error, EINVAL, "%s is not a nicdiag journal", path);
	}
	journal->status.header_damaged = !journal_load_info(journal, &info);
	journal->run = info.run;
	return 0;
}

int
journal_open(const char *path, struct journal **result, struct util_error *error)
{
	struct journal *journal = calloc(1, sizeof(*journal));
	int ret;

	if (journal == NULL)
		return util_fail(error, ENOMEM, "no memory to read %s", path);
	journal->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (journal->fd < 0)
		ret = util_fail(error, errno, "cannot open %s: %s", path, strerror(errno));
	else
		ret = examine(journal, path, error);
	if (ret < 0) {
		journal_close(journal);
		return ret;
	}
	*result = journal;
	return 0;
}

void
journal_close(struct journal *journal)
{
	if (journal == NULL)
		return;
	if (journal->writer) {
		journal->header->closed_ns = util_clock_ns(CLOCK_REALTIME);
		munmap(journal->bytes, JOURNAL_SIZE);
	} else {
		free(journal->bytes);
	}
	if (journal->fd >= 0)
		close(journal->fd);
	free(journal);
}
