/* SPDX-License-Identifier: BSD-3-Clause */

/* The parameters of the benchmark's stream, which `run` also gives to the tool. */

#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define WORKLOAD_BASE 0x800000
#define WORKLOAD_FIRST_EVENT 0xb8
#define WORKLOAD_EVENTS 2

static inline const void *
workload_map(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY);
	struct stat status;
	void *data;

	if (fd < 0 || fstat(fd, &status) != 0)
		err(1, "%s", path);
	*size = status.st_size;
	data = mmap(NULL, *size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (data == MAP_FAILED)
		err(1, "%s", path);
	return data;
}

#endif /* WORKLOAD_H */
