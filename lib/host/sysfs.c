/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host_sysfs.h"

#define FORMAT_PATH(path, format) \
	do { \
		va_list arguments; \
		va_start(arguments, format); \
		format_path(path, format, arguments); \
		va_end(arguments); \
	} while (0)

__attribute__((format(printf, 2, 0))) static void
format_path(char path[PATH_MAX], const char *format, va_list arguments)
{
	const char *root = secure_getenv("SYSFS_PATH");
	int length = snprintf(path, PATH_MAX, "%s/", root != NULL ? root : "/sys");

	if (length < PATH_MAX)
		vsnprintf(path + length, PATH_MAX - length, format, arguments);
}

void
sysfs_path(char path[PATH_MAX], const char *format, ...)
{
	FORMAT_PATH(path, format);
}

static int
read_text(char text[HOST_NAME_SIZE], const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char raw[HOST_NAME_SIZE];
	ssize_t length;

	text[0] = '\0';
	if (fd < 0)
		return -errno;
	length = read(fd, raw, sizeof(raw));
	if (length < 0)
		length = -errno;
	close(fd);
	if (length < 0)
		return (int)length;
	while (length > 0 && isspace((unsigned char)raw[length - 1]))
		length--;
	util_escape(text, HOST_NAME_SIZE, raw, length);
	return 0;
}

int
sysfs_text(char text[HOST_NAME_SIZE], const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return read_text(text, path);
}

int
sysfs_number(uint64_t *value, const char *format, ...)
{
	char text[HOST_NAME_SIZE];
	char path[PATH_MAX];
	int ret;

	FORMAT_PATH(path, format);
	ret = read_text(text, path);
	return ret < 0 ? ret : util_parse_number(text, UINT64_MAX, value);
}

int
sysfs_real_name(char name[HOST_NAME_SIZE], const char *format, ...)
{
	char path[PATH_MAX];
	char real[PATH_MAX];
	const char *last;

	name[0] = '\0';
	FORMAT_PATH(path, format);
	if (realpath(path, real) == NULL)
		return -errno;
	last = basename(real);
	util_escape(name, HOST_NAME_SIZE, last, strlen(last));
	return 0;
}

static int
is_listed(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strlen(entry->d_name) < HOST_NAME_SIZE;
}

int
sysfs_list(struct sysfs_list *list, const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	list->count = scandir(path, &list->entries, is_listed, versionsort);
	if (list->count >= 0)
		return 0;
	*list = (struct sysfs_list){0};
	return -errno;
}

void
sysfs_list_free(struct sysfs_list *list)
{
	for (int i = 0; i < list->count; i++)
		free(list->entries[i]);
	free(list->entries);
}
