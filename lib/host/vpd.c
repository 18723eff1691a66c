/* SPDX-License-Identifier: BSD-3-Clause */

/* The card's vital product data, in the layout of the PCI specification. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host_sysfs.h"

/* The card serves four bytes at a time, and the fields that matter come first. */
#define VPD_BYTES 512
#define HEADER_BYTES 3 /* of a resource (tag and length), and of a field (keyword and length) */
#define TAG_LARGE 0x80
#define TAG_READ_ONLY 0x90

static int
find_serial(const uint8_t *vpd, size_t size, char serial[HOST_NAME_SIZE])
{
	size_t at = 0, end;

	while (at + HEADER_BYTES <= size && (vpd[at] & TAG_LARGE) != 0 && vpd[at] != TAG_READ_ONLY)
		at += HEADER_BYTES + (vpd[at + 1] | vpd[at + 2] << 8);
	if (at + HEADER_BYTES > size || vpd[at] != TAG_READ_ONLY)
		return -ENODATA;
	end = MIN(size, at + HEADER_BYTES + (vpd[at + 1] | vpd[at + 2] << 8));
	for (at += HEADER_BYTES; at + HEADER_BYTES <= end; at += HEADER_BYTES + vpd[at + 2]) {
		const char *text = (const char *)vpd + at + HEADER_BYTES;
		size_t length = vpd[at + 2];

		if (memcmp(vpd + at, "SN", 2) != 0 || at + HEADER_BYTES + length > end)
			continue;
		while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\0'))
			length--;
		return util_escape(serial, HOST_NAME_SIZE, text, length) > 0 ? 0 : -ENODATA;
	}
	return -ENODATA;
}

int
host_device_serial(const struct host_device *device, char serial[HOST_NAME_SIZE])
{
	uint8_t vpd[VPD_BYTES];
	char path[PATH_MAX];
	ssize_t size;
	int fd;

	serial[0] = '\0';
	sysfs_path(path, SYSFS_PCI "/%s/%svpd", device->pci,
		   device->virtual_function ? "physfn/" : "");
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	size = read(fd, vpd, sizeof(vpd));
	close(fd);
	return size < 0 ? -EIO : find_serial(vpd, size, serial);
}
