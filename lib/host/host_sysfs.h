/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads sysfs. Each format gives a path below its root. */

#ifndef HOST_SYSFS_H
#define HOST_SYSFS_H

#include <dirent.h>
#include <limits.h>

#include "host.h"

#define SYSFS_RDMA "class/infiniband"
#define SYSFS_NET "class/net"
#define SYSFS_PCI "bus/pci/devices"

/* The entries of a directory in natural order, without dot files and overlong names. */
struct sysfs_list {
	struct dirent **entries;
	int count;
};

void sysfs_path(char path[PATH_MAX], const char *format, ...) UTIL_PRINTF(2);

/* Each returns 0 or a negative errno, and leaves empty text or an empty list if it fails. */
int sysfs_text(char text[HOST_NAME_SIZE], const char *format, ...) UTIL_PRINTF(2);
int sysfs_number(uint64_t *value, const char *format, ...) UTIL_PRINTF(2);
/* The last component of the path, once every link in it is resolved. */
int sysfs_real_name(char name[HOST_NAME_SIZE], const char *format, ...) UTIL_PRINTF(2);
int sysfs_list(struct sysfs_list *list, const char *format, ...) UTIL_PRINTF(2);
void sysfs_list_free(struct sysfs_list *list);

#endif /* HOST_SYSFS_H */
