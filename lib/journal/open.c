/* SPDX-License-Identifier: BSD-3-Clause */

/* Opens a journal to read, trusting nothing in it. */

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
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

/*
 * Sets a ring's count from its slots. The writer may have died between a record and its count, and
 * the header may be damaged.
 */
static void
recount(struct journal *journal, unsigned int ring)
{
	const struct journal_head *head = &journal->header->heads[ring];
	uint64_t count = head->count == ~head->inverse ? head->count : 0;

	if (journal->rings[ring].slots == 0)
		return;
	for (size_t i = 0; i < journal->rings[ring].slots; i++) {
		uint64_t position =
			*(const journal_word *)slot_at(journal, ring, i) >> TAG_LENGTH_BITS;
		struct record record;

		if (position + 1 >= count && journal_load_slot(journal, ring, position, &record)) {
			count = position + 1;
			journal->seq = MAX(journal->seq, record.seq);
		}
	}
	journal->counts[ring] = count;
	/* A live writer may have overwritten any slot while we copied it. */
	journal->lost_before[ring] =
		journal->status.state == JOURNAL_LIVE ? count : journal->header->lost_before[ring];
}

/* The file is read and not mapped, since a mapping would fault if it were cut short. */
static int
copy_file(struct journal *journal, int fd)
{
	size_t size = journal->status.incident ? REPORTS_AT : journal->size;
	void *bytes = mmap(NULL, journal->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	ssize_t got;

	if (bytes == MAP_FAILED)
		return -1;
	journal->bytes = bytes;
	got = pread(fd, bytes, size, 0);
	if (got < 0)
		return -1;
	journal->status.missing_bytes = size - (size_t)got;
	return 0;
}

static int
load(struct journal *journal, int fd, bool header_only)
{
	struct journal_status *status = &journal->status;
	bool live = has_writer(fd);

	if (copy_file(journal, fd) < 0)
		return -1;
	if (status->version == 1)
		version1_read_header(journal);
	journal_read_header(journal);
	status->closed_ns = journal->header->closed_ns;
	if (status->closed_ns != 0)
		status->state = JOURNAL_CLOSED;
	else
		status->state = live ? JOURNAL_LIVE : JOURNAL_CRASHED;
	if (header_only)
		return 0;
	if (status->incident) {
		journal_load_excerpt(journal, fd);
		return 0;
	}
	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++)
		recount(journal, ring);
	if (status->state == JOURNAL_LIVE || status->version == 1)
		return 0;
	return journal_recover_reports(journal);
}

int
journal_read_file(int fd, const char *path, bool header_only, struct journal **result,
		  struct util_error *error)
{
	enum journal_layout layout = LAYOUT_VERSION_2;
	struct journal_header header = {0};
	struct stat status;
	bool recognised;

	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return util_fail(error, EINVAL, "%s is not a regular file", path);
	if (status.st_size == 0)
		return util_fail(error, EINVAL, "%s is empty, and not a nicdiag journal", path);
	if (pread(fd, &header, sizeof(header), 0) < 0)
		return util_fail(error, errno, "cannot read %s: %s", path, strerror(errno));
	recognised = memcmp(header.identity.magic, JOURNAL_MAGIC, strlen(JOURNAL_MAGIC)) == 0;
	if (recognised && header.identity.version > JOURNAL_VERSION)
		return util_fail(error, EPROTONOSUPPORT,
				 "%s has journal format version %" PRIu64
				 "; this nicdiag reads version %d, so use a newer one",
				 path, header.identity.version, JOURNAL_VERSION);
	if (recognised && header.identity.version > 1 && header.infos[1].checksum == 0 &&
	    has_writer(fd))
		return util_fail(error, EAGAIN, "%s is still being made; try again", path);
	if (recognised ? header.identity.version == 1 : status.st_size == VERSION_1_SIZE)
		layout = LAYOUT_VERSION_1;
	else if (header.excerpt == JOURNAL_EXCERPT_MARK)
		layout = LAYOUT_EXCERPT;
	*result = journal_new(header_only ? LAYOUT_HEADER : layout);
	if (*result == NULL)
		return util_fail(error, ENOMEM, "no memory to read %s", path);
	(*result)->status.version = layout == LAYOUT_VERSION_1 ? 1 : JOURNAL_VERSION;
	(*result)->status.incident = layout == LAYOUT_EXCERPT;
	if (load(*result, fd, header_only) < 0)
		return util_fail(error, errno, "cannot read %s: %s", path, strerror(errno));
	if (!recognised && (*result)->seq == 0)
		return util_fail(error, EINVAL, "%s is not a nicdiag journal", path);
	return 0;
}

static int
open_path(const char *path, bool header_only, struct journal **result, struct util_error *error)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct journal *journal = NULL;
	int ret;

	if (fd < 0)
		return util_fail(error, errno, "cannot open %s: %s", path, strerror(errno));
	ret = journal_read_file(fd, path, header_only, &journal, error);
	close(fd);
	if (ret < 0) {
		journal_close(journal);
		return ret;
	}
	snprintf(journal->path, sizeof(journal->path), "%s", path);
	*result = journal;
	return 0;
}

int
journal_open(const char *path, struct journal **result, struct util_error *error)
{
	return open_path(path, false, result, error);
}

int
journal_open_header(const char *path, struct journal **result, struct util_error *error)
{
	return open_path(path, true, result, error);
}
