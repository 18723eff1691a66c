/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

#define PRIVATE_MODE 0600
#define PRIVATE_DIRECTORY_MODE 0700

static int
make_private(int fd, const char *path, int flags, struct util_error *error)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return util_fail(error, errno, "cannot examine %s: %s", path, strerror(errno));
	if (!S_ISREG(status.st_mode))
		return util_fail(error, EINVAL, "%s is not a regular file", path);
	if (status.st_uid != geteuid())
		return util_fail(error, EPERM, "%s belongs to another user", path);
	if (status.st_nlink > 1)
		return util_fail(error, EMLINK, "%s is a hard link to another file", path);
	if (fchmod(fd, PRIVATE_MODE) != 0 || ((flags & O_TRUNC) != 0 && ftruncate(fd, 0) != 0))
		return util_fail(error, errno, "cannot prepare %s: %s", path, strerror(errno));
	return 0;
}

int
util_open_private(const char *path, int flags, struct util_error *error)
{
	int fd = open(path, (flags & ~O_TRUNC) | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, PRIVATE_MODE);
	int ret;

	if (fd < 0 && errno == ELOOP)
		return util_fail(error, ELOOP, "%s is a symbolic link, which is not followed",
				 path);
	if (fd < 0)
		return util_fail(error, errno, "cannot open %s: %s", path, strerror(errno));
	ret = make_private(fd, path, flags, error);
	if (ret < 0) {
		close(fd);
		return ret;
	}
	return fd;
}

int
util_read_file(const char *path, size_t max, char **text, size_t *length, struct util_error *error)
{
	FILE *file = fopen(path, "re");
	int errnum = errno;

	*text = file != NULL ? malloc(max + 1) : NULL;
	if (*text != NULL) {
		*length = fread(*text, 1, max + 1, file);
		errnum = ferror(file) ? errno : *length > max ? EFBIG : 0;
	} else if (file != NULL) {
		errnum = ENOMEM;
	}
	if (file != NULL)
		fclose(file);
	if (*text != NULL && errnum == 0) {
		(*text)[*length] = '\0';
		return 0;
	}
	free(*text);
	if (errnum == EFBIG)
		return util_fail(error, EFBIG, "%s is larger than %zu KiB", path, max >> 10);
	return util_fail(error, errnum, "cannot read %s: %s", path, strerror(errnum));
}

int
util_make_directories(const char *path, struct util_error *error)
{
	char part[PATH_MAX];

	snprintf(part, sizeof(part), "%s", path);
	for (char *slash = part; *slash != '\0' && (slash = strchr(slash + 1, '/')) != NULL;) {
		*slash = '\0';
		mkdir(part, PRIVATE_DIRECTORY_MODE);
		*slash = '/';
	}
	if (mkdir(path, PRIVATE_DIRECTORY_MODE) != 0 && errno != EEXIST)
		return util_fail(error, errno, "cannot create %s: %s", path, strerror(errno));
	return 0;
}
