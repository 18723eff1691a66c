/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host_sysfs.h"

#define PORT_COUNTERS SYSFS_RDMA "/%s/ports/%u/hw_counters"
#define DEVICE_COUNTERS SYSFS_RDMA "/%s/hw_counters"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define MAX_BACKOFF 1024

static bool
is_counter(const char *name)
{
	return strcmp(name, "lifespan") != 0 && name[strspn(name, NAME_CHARACTERS)] == '\0';
}

/* mlx5_ib reads all but these from the Q counters, whose fields have 32 bits. */
static bool
wraps(enum fault_vendor vendor, const char *name)
{
	static const char *const wide[] = {"rp_", "np_", "cc_", "rdma_", "rx_icrc_"};

	if (vendor != FAULT_VENDOR_MLX5)
		return vendor == FAULT_VENDOR_MLX4;
	for (size_t i = 0; i < UTIL_DIM(wide); i++)
		if (strncmp(name, wide[i], strlen(wide[i])) == 0)
			return false;
	return true;
}

static void
add_counters(struct host_counters *counters, const struct sysfs_list *files, bool per_port,
	     enum fault_vendor vendor)
{
	for (int i = 0; i < files->count; i++) {
		const char *name = files->entries[i]->d_name;
		struct host_counter *counter = &counters->list[counters->count];

		if (!is_counter(name))
			continue;
		snprintf(counter->name, sizeof(counter->name), "%s", name);
		counter->per_port = per_port;
		counter->wraps = wraps(vendor, name);
		counter->status = -ENODATA;
		counters->count++;
	}
}

int
host_counters_open(struct host_counters *counters, const struct host_device *device,
		   struct util_error *error)
{
	struct sysfs_list port_files, device_files;

	*counters = (struct host_counters){.port = device->port};
	if (device->rdma[0] == '\0')
		return 0;
	memcpy(counters->rdma, device->rdma, sizeof(counters->rdma));
	sysfs_list(&port_files, PORT_COUNTERS, device->rdma, device->port);
	sysfs_list(&device_files, DEVICE_COUNTERS, device->rdma);
	counters->list = calloc(port_files.count + device_files.count + 1, sizeof(*counters->list));
	if (counters->list != NULL) {
		add_counters(counters, &port_files, true, device->vendor);
		add_counters(counters, &device_files, false, device->vendor);
	}
	sysfs_list_free(&port_files);
	sysfs_list_free(&device_files);
	if (counters->list == NULL)
		return util_fail(error, ENOMEM, "no memory for the counters of %s", device->rdma);
	return 0;
}

static int
read_counter(const struct host_counters *counters, struct host_counter *counter)
{
	if (counter->per_port)
		return sysfs_number(&counter->value, PORT_COUNTERS "/%s", counters->rdma,
				    counters->port, counter->name);
	return sysfs_number(&counter->value, DEVICE_COUNTERS "/%s", counters->rdma, counter->name);
}

unsigned int
host_counters_read(struct host_counters *counters)
{
	unsigned int good = 0;

	for (unsigned int i = 0; i < counters->count; i++) {
		struct host_counter *counter = &counters->list[i];

		/* Each query that the firmware refuses leaves a line in the kernel's log. */
		if (counter->skip > 0) {
			counter->skip--;
			continue;
		}
		counter->status = read_counter(counters, counter);
		if (counter->status == 0) {
			counter->backoff = 0;
			good++;
		} else {
			counter->skip = counter->backoff;
			counter->backoff = MIN(MAX(2 * counter->backoff, 1), MAX_BACKOFF);
		}
	}
	return good;
}

void
host_counters_close(struct host_counters *counters)
{
	free(counters->list);
	*counters = (struct host_counters){0};
}
