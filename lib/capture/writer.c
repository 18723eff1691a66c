/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "capture_layout.h"

#define END_SIZE (sizeof(struct layout_record) + sizeof(uint32_t))
#define FRAME_SIZE (sizeof(struct layout_header) + END_SIZE)
#define MAX_KEPT 999
#define MAX_RECORD_BLOCKS (UINT32_MAX / sizeof(struct fwtrace_block))

struct capture_writer {
	int fd;
	bool ended;
	uint64_t max_size;
	uint64_t room; /* what is left, apart from the end record */
	uint64_t written; /* in bytes */
	uint64_t missing_blocks;
	char path[];
};

static int
write_parts(struct capture_writer *writer, struct iovec *parts, int count, struct util_error *error)
{
	while (count > 0) {
		ssize_t done = TEMP_FAILURE_RETRY(writev(writer->fd, parts, count));

		if (done < 0) {
			writer->ended = true;
			return util_fail(error, errno, "cannot write the capture %s: %s",
					 writer->path, strerror(errno));
		}
		writer->written += (uint64_t)done;
		/* After a short write, the next one names the cause. */
		for (; count > 0 && (size_t)done >= parts->iov_len; parts++, count--)
			done -= (ssize_t)parts->iov_len;
		if (count > 0)
			*parts = (struct iovec){(char *)parts->iov_base + done,
						parts->iov_len - done};
	}
	return 0;
}

static int
write_end(struct capture_writer *writer, enum layout_end reason, struct util_error *error)
{
	struct layout_record record = {htole32(LAYOUT_END), htole32(sizeof(uint32_t))};
	uint32_t word = htole32(reason);
	struct iovec parts[] = {{&record, sizeof(record)}, {&word, sizeof(word)}};

	writer->ended = true;
	return write_parts(writer, parts, UTIL_DIM(parts), error);
}

static int
end_full(struct capture_writer *writer, struct util_error *error)
{
	int ret = write_end(writer, LAYOUT_FULL, error);

	if (ret < 0)
		return ret;
	return util_fail(error, EFBIG, "the capture %s has reached its limit of %" PRIu64 " bytes",
			 writer->path, writer->max_size);
}

static int
write_record(struct capture_writer *writer, enum layout_type type, const struct iovec *body,
	     int count, struct util_error *error)
{
	struct layout_record record = {.type = htole32(type)};
	struct iovec parts[2 + FWTRACE_MAX_SECTIONS] = {{&record, sizeof(record)}};
	size_t length = 0;

	if (writer->ended)
		return 0;
	for (int i = 0; i < count; i++) {
		parts[1 + i] = body[i];
		length += body[i].iov_len;
	}
	if (sizeof(record) + length > writer->room)
		return end_full(writer, error);
	writer->room -= sizeof(record) + length;
	record.length = htole32(length);
	return write_parts(writer, parts, 1 + count, error);
}

/* Comes before util_open_private(), which would change the mode of a stranger's file. */
static int
refuse_other_files(const char *path, struct util_error *error)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char magic[LAYOUT_MAGIC_SIZE];
	ssize_t got;

	if (fd < 0)
		return 0;
	got = pread(fd, magic, sizeof(magic), 0);
	close(fd);
	if (got > 0 && !capture_recognise(magic, (size_t)got))
		return util_fail(error, EEXIST,
				 "%s exists and is not a nicdiag capture; move it or name another",
				 path);
	return 0;
}

static int
open_locked(const char *path, struct util_error *error)
{
	int fd = util_fd_own(util_open_private(path, O_WRONLY | O_CREAT, error));
	int ret;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0)
		return fd;
	ret = util_fail(error, errno, "cannot lock the capture %s: %s", path,
			errno == EWOULDBLOCK ? "it is in use" : strerror(errno));
	util_fd_close(fd);
	return ret;
}

/* The first free number is taken, so a loop of restarts replaces nothing. */
static int
keep_earlier(const char *path, struct util_error *error)
{
	for (int number = 1; number <= MAX_KEPT; number++) {
		char kept[PATH_MAX + sizeof(".999")];
		struct stat status;

		snprintf(kept, sizeof(kept), "%s.%d", path, number);
		if (lstat(kept, &status) == 0)
			continue;
		if (rename(path, kept) == 0)
			return 0;
		return util_fail(error, errno, "cannot keep the earlier capture as %s: %s", kept,
				 strerror(errno));
	}
	return util_fail(error, EEXIST,
			 "%d earlier captures are kept beside %s; remove some or name another",
			 MAX_KEPT, path);
}

static int
start_file(struct capture_writer *writer, struct util_error *error)
{
	struct layout_header header = {LAYOUT_MAGIC, htole32(LAYOUT_VERSION)};
	struct iovec part = {&header, sizeof(header)};
	int ret = refuse_other_files(writer->path, error);
	struct stat status;

	writer->fd = ret < 0 ? ret : open_locked(writer->path, error);
	if (writer->fd < 0)
		return writer->fd;
	/* A capture with nothing but its header and its end is not worth keeping. */
	if (fstat(writer->fd, &status) != 0 || status.st_size > (off_t)FRAME_SIZE) {
		ret = keep_earlier(writer->path, error);
		util_fd_close(writer->fd);
		writer->fd = ret < 0 ? ret : open_locked(writer->path, error);
		if (writer->fd < 0)
			return writer->fd;
	}
	if (ftruncate(writer->fd, 0) != 0)
		return util_fail(error, errno, "cannot empty %s: %s", writer->path,
				 strerror(errno));
	return write_parts(writer, &part, 1, error);
}

int
capture_create(const char *path, uint64_t max_size, struct capture_writer **result,
	       struct util_error *error)
{
	struct capture_writer *writer;
	struct rlimit limit;
	int ret;

	/* A write past this limit would kill the application with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
		max_size = MIN(max_size, limit.rlim_cur);
	if (max_size < FRAME_SIZE)
		return util_fail(error, EFBIG, "no capture fits in a limit of %" PRIu64 " bytes",
				 max_size);
	writer = malloc(sizeof(*writer) + strlen(path) + 1);
	if (writer == NULL)
		return util_fail(error, ENOMEM, "no memory for the capture");
	*writer = (struct capture_writer){.max_size = max_size, .room = max_size - FRAME_SIZE};
	memcpy(writer->path, path, strlen(path) + 1);

	ret = start_file(writer, error);
	if (ret < 0) {
		util_fd_close(writer->fd);
		free(writer);
		return ret;
	}
	*result = writer;
	return 0;
}

int
capture_write_setup(struct capture_writer *writer, const struct capture_device *device,
		    const struct fwtrace_setup *setup, struct util_error *error)
{
	struct layout_setup layout = {
		.frequency_khz = htole32(device->frequency_khz),
		.flags = htole32(device->model ? LAYOUT_MODEL : 0),
		.trc_ver = setup->trc_ver,
		.first_string_event = setup->first_string_event,
		.string_event_count = setup->string_event_count,
		.section_count = MIN(setup->section_count, FWTRACE_MAX_SECTIONS),
	};
	struct iovec body[1 + FWTRACE_MAX_SECTIONS] = {{&layout, sizeof(layout)}};

	/* Only the text: the file goes to others, and the rest of the field may be anything. */
	snprintf(layout.name, sizeof(layout.name), "%s", device->name);
	snprintf(layout.fw_version, sizeof(layout.fw_version), "%s", device->fw_version);
	for (unsigned int i = 0; i < layout.section_count; i++) {
		const struct fwtrace_section *section = &setup->sections[i];

		layout.sections[i].base = htole32(section->base);
		layout.sections[i].size = htole32(section->size);
		body[1 + i] = (struct iovec){(void *)section->data, section->size};
	}
	return write_record(writer, LAYOUT_SETUP, body, 1 + layout.section_count, error);
}

int
capture_write_blocks(struct capture_writer *writer, const struct fwtrace_block *blocks,
		     size_t count, struct util_error *error)
{
	int ret = 0;

	writer->missing_blocks += count;
	while (count > 0 && ret == 0 && !writer->ended) {
		uint64_t room = writer->room - MIN(writer->room, sizeof(struct layout_record));
		size_t taken = MIN(MIN(count, MAX_RECORD_BLOCKS), room / sizeof(*blocks));
		struct iovec body = {(void *)blocks, taken * sizeof(*blocks)};
		uint64_t start = writer->written + sizeof(struct layout_record);

		if (taken == 0)
			return end_full(writer, error);
		ret = write_record(writer, LAYOUT_BLOCKS, &body, 1, error);
		/* A reader takes the whole blocks of a record that was cut short. */
		writer->missing_blocks -= (MAX(writer->written, start) - start) / sizeof(*blocks);
		blocks += taken;
		count -= taken;
	}
	return ret;
}

uint64_t
capture_missing_blocks(const struct capture_writer *writer)
{
	return writer->missing_blocks;
}

int
capture_write_gap(struct capture_writer *writer, enum capture_gap cause, struct util_error *error)
{
	uint32_t word = htole32(cause);
	struct iovec body = {&word, sizeof(word)};

	return write_record(writer, LAYOUT_GAP, &body, 1, error);
}

int
capture_close(struct capture_writer *writer, struct util_error *error)
{
	int ret = writer->ended ? 0 : write_end(writer, LAYOUT_CLOSED, error);

	util_fd_disown(writer->fd);
	if (close(writer->fd) != 0 && ret == 0)
		ret = util_fail(error, errno, "cannot finish the capture %s: %s", writer->path,
				strerror(errno));
	free(writer);
	return ret;
}
