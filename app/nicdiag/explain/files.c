/* SPDX-License-Identifier: BSD-3-Clause */

/* Files, folders and archives, as streams of text. Nothing is unpacked to disk. */

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"
#include "scanner.h"

#define BLOCK_SIZE (64U << 10)
#define MAX_NESTING 3 /* archives within archives */
/* Logs shrink about twentyfold, and only a file that is one line over and over much more. */
#define FREE_UNPACKING (UINT64_C(256) << 20)
#define MAX_EXPANSION 200
#define MAX_UNPACKED (UINT64_C(32) << 30)
#define TAR_MAGIC_AT 257

/* One file of the command line or of a folder. */
struct job {
	struct scanner *scanner;
	uint64_t packed; /* bytes read from it */
	uint64_t unpacked[2 * (MAX_NESTING + 1)]; /* bytes that came out of each layer */
	bool stopped;
	struct util_error error;
};

/* A layer of that file: the file itself, what a decompressor gives, or a member of an archive. */
struct source {
	struct job *job;
	unsigned int layer; /* 0 for the file */
	int fd;
	struct archive *archive;
	size_t peeked; /* bytes in the block that have yet to be given */
	char *next;
	char block[BLOCK_SIZE];
};

static int
stop(struct job *job, const char *reason)
{
	if (!job->stopped)
		util_fail(&job->error, EIO, "%s", reason ?: "the archive is damaged");
	job->stopped = true;
	return -1;
}

static ssize_t
read_bytes(void *arg, char *buffer, size_t size)
{
	struct source *source = arg;
	struct job *job = source->job;
	ssize_t length = (ssize_t)MIN(source->peeked, size);
	uint64_t total;

	if (length > 0) {
		memmove(buffer, source->next, length);
		source->next += length;
		source->peeked -= length;
		return length;
	}
	if (source->layer == 0) {
		length = read(source->fd, buffer, size);
		job->packed += MAX(length, 0);
		return length < 0 ? stop(job, strerror(errno)) : length;
	}
	length = archive_read_data(source->archive, buffer, size);
	if (length < 0)
		return stop(job, archive_error_string(source->archive));
	total = job->unpacked[source->layer - 1] += length;
	if (total > job->packed &&
	    total > MIN(FREE_UNPACKING + MAX_EXPANSION * job->packed, MAX_UNPACKED))
		return stop(
			job,
			"it unpacks to more than the limit, which is 256 MiB plus 200 times its "
			"size, and 32 GiB at most; to go on, unpack it into a pipe");
	return length;
}

static la_ssize_t
read_block(UTIL_UNUSED struct archive *reader, void *arg, const void **block)
{
	struct source *source = arg;

	*block = source->block;
	return read_bytes(source, source->block, sizeof(source->block));
}

static void
read_text(struct source *source, const char *path)
{
	FILE *text = fopencookie(source, "r", (cookie_io_functions_t){read_bytes});
	struct util_error error = {"out of memory"};

	if (text == NULL || scan_file(source->job->scanner, text, path, &error) < 0)
		stop(source->job, error.text);
	if (text != NULL)
		fclose(text);
}

typedef void member_reader(struct source *member, const char *path, struct archive_entry *entry);

/* Reads each member of @outer with @reader, and then frees that. */
static void
read_members(struct source *outer, struct archive *reader, const char *path, member_reader *each)
{
	struct source *member = malloc(sizeof(*member));
	struct archive_entry *entry;
	int result = archive_read_open(reader, outer, NULL, read_block, NULL);

	while (member != NULL && result >= ARCHIVE_WARN && !outer->job->stopped &&
	       (result = archive_read_next_header(reader, &entry)) >= ARCHIVE_WARN &&
	       result != ARCHIVE_EOF) {
		member->job = outer->job;
		member->layer = outer->layer + 1;
		member->archive = reader;
		member->peeked = 0;
		each(member, path, entry);
	}
	if (member == NULL || result < ARCHIVE_WARN)
		stop(outer->job, member == NULL ? "out of memory" : archive_error_string(reader));
	archive_read_free(reader);
	free(member);
}

static void decompress(struct source *source, const char *path);

static void
read_archive_member(struct source *member, const char *path, struct archive_entry *entry)
{
	const char *name = archive_entry_pathname(entry) ?: "?";
	char inner[PATH_MAX];

	snprintf(inner, sizeof(inner), "%s/%s", path, name + (starts(name, "./") ? 2 : 0));
	if (archive_entry_filetype(entry) == AE_IFREG)
		decompress(member, inner);
}

/* Left to itself, libarchive would take a log that starts with a hole for an empty tar file. */
static void
read_decompressed(struct source *source, const char *path, UTIL_UNUSED struct archive_entry *entry)
{
	ssize_t length = read_bytes(source, source->block, sizeof(source->block));
	struct archive *reader;

	source->next = source->block;
	source->peeked = MAX(length, 0);
	if (!(length > TAR_MAGIC_AT + 5 && memcmp(source->block + TAR_MAGIC_AT, "ustar", 5) == 0) &&
	    !(length > 4 && memcmp(source->block, "PK\3\4", 4) == 0)) {
		read_text(source, path);
	} else if (source->layer > 2 * MAX_NESTING) {
		stop(source->job, "it has archives nested more than 3 deep");
	} else if ((reader = archive_read_new()) == NULL) {
		stop(source->job, "out of memory");
	} else {
		archive_read_support_format_tar(reader);
		archive_read_support_format_zip_streamable(reader);
		read_members(source, reader, path, read_archive_member);
	}
}

/* What is not compressed passes through. */
static void
decompress(struct source *source, const char *path)
{
	struct archive *reader = archive_read_new();

	if (reader == NULL) {
		stop(source->job, "out of memory");
		return;
	}
	archive_read_support_filter_bzip2(reader);
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_format_empty(reader);
	archive_read_support_format_raw(reader);
	read_members(source, reader, path, read_decompressed);
}

static bool
read_file(struct scanner *scanner, const char *path)
{
	bool piped = strcmp(path, "-") == 0;
	struct job job = {scanner};
	struct source source = {&job, 0, piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC)};

	if (source.fd < 0) {
		cli_warn("cannot open %s: %s", path, strerror(errno));
		return false;
	}
	decompress(&source, piped ? STANDARD_INPUT : path);
	if (job.stopped)
		cli_warn("cannot read all of %s: %s", piped ? STANDARD_INPUT : path,
			 job.error.text);
	if (!piped)
		close(source.fd);
	return !job.stopped;
}

static int
by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* Links to files are followed. Links to folders are not, nor are pipes and devices opened. */
static bool
read_folder(struct scanner *scanner, char *path)
{
	FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     by_name);
	bool whole = walk != NULL;
	struct stat target;

	for (FTSENT *entry; walk != NULL && (entry = fts_read(walk)) != NULL;) {
		if (scanner->hosts->hosts.count == MAX_HOSTS) {
			cli_warn("stopped at %s: there are more than %u files and hosts",
				 entry->fts_path, MAX_HOSTS);
			whole = false;
			break;
		}
		if (entry->fts_info == FTS_F ||
		    (entry->fts_info == FTS_SL && stat(entry->fts_path, &target) == 0 &&
		     S_ISREG(target.st_mode))) {
			whole &= read_file(scanner, entry->fts_path);
		} else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
			   entry->fts_info == FTS_NS) {
			cli_warn("cannot open %s: %s", entry->fts_path, strerror(entry->fts_errno));
			whole = false;
		}
	}
	if (walk != NULL)
		fts_close(walk);
	return whole;
}

bool
scan_path(struct scanner *scanner, char *path)
{
	struct stat status;

	if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return read_folder(scanner, path);
	return read_file(scanner, path);
}
