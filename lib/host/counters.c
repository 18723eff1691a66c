/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The kernel's hw_counters. RDMA netlink gives all of a port's from one query, also in a network
 * namespace that hides the files. It lacks those of the device as a whole, and so do old kernels.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host_netlink.h"
#include "host_sysfs.h"

#define PORT_COUNTERS SYSFS_RDMA "/%s/ports/%u/hw_counters"
#define DEVICE_COUNTERS SYSFS_RDMA "/%s/hw_counters"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define MAX_COUNTERS 256
#define MAX_BACKOFF 1024
#define MAX_BACKOFF_ONCE_READ 4
/*
 * This is mlx5_ib's first counter, and only reading that one fills the kernel's cache. Until then,
 * each file costs three firmware commands.
 */
#define CACHE_FILLER "rx_write_requests"

struct listing {
	struct host_counters *counters;
	const struct host_device *device;
	bool per_port;
};

/*
 * In switchdev mode each port of mlx5_ib stands for a vport. The first and the last stand for the
 * function itself and for the uplink, whose counters the kernel leaves at 0.
 */
static bool
is_counter(const struct host_device *device, const char *name)
{
	if (strncmp(name, "vport_", strlen("vport_")) == 0 &&
	    (device->port == 1 || device->port == device->port_count))
		return false;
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
add_counter(void *arg, const char *name, uint64_t value UTIL_UNUSED)
{
	const struct listing *listing = arg;
	struct host_counters *counters = listing->counters;
	struct host_counter *counter = &counters->list[counters->count];

	if (counters->count == MAX_COUNTERS || !is_counter(listing->device, name))
		return;
	snprintf(counter->name, sizeof(counter->name), "%s", name);
	counter->per_port = listing->per_port;
	counter->wraps = wraps(listing->device->vendor, name);
	counter->status = -ENODATA;
	counters->count++;
}

static void
add_files(struct listing *listing)
{
	const struct host_device *device = listing->device;
	struct sysfs_list files;

	if (listing->per_port)
		sysfs_list(&files, PORT_COUNTERS, device->rdma, device->port);
	else
		sysfs_list(&files, DEVICE_COUNTERS, device->rdma);
	for (int i = 0; i < files.count; i++)
		add_counter(listing, files.entries[i]->d_name, 0);
	sysfs_list_free(&files);
}

static int
compare_names(const void *a, const void *b)
{
	return strverscmp(((const struct host_counter *)a)->name,
			  ((const struct host_counter *)b)->name);
}

int
host_counters_open(struct host_counters *counters, const struct host_device *device,
		   struct util_error *error)
{
	struct listing listing = {counters, device, true};

	*counters = (struct host_counters){.port = device->port};
	if (device->rdma[0] == '\0')
		return 0;
	memcpy(counters->rdma, device->rdma, sizeof(counters->rdma));
	counters->list = calloc(MAX_COUNTERS, sizeof(*counters->list));
	if (counters->list == NULL)
		return util_fail(error, ENOMEM, "no memory for the counters of %s", device->rdma);
	rdma_read_counters(device->rdma, device->port, add_counter, &listing);
	counters->by_netlink = counters->count > 0;
	qsort(counters->list, counters->count, sizeof(*counters->list), compare_names);
	if (!counters->by_netlink)
		add_files(&listing);
	listing.per_port = false;
	add_files(&listing);
	return 0;
}

/* Each query that the firmware refuses leaves a line in the kernel's log, so retries are spaced. */
static bool
is_due(struct host_counter *counter)
{
	if (counter->skip == 0)
		return true;
	counter->skip--;
	return false;
}

static void
take_result(struct host_counter *counter, int status)
{
	int limit = counter->was_read ? MAX_BACKOFF_ONCE_READ : MAX_BACKOFF;

	counter->status = status;
	counter->was_read |= status == 0;
	counter->skip = status == 0 ? 0 : counter->backoff;
	counter->backoff = status == 0 ? 0 : MIN(MAX(2 * counter->backoff, 1), limit);
}

static void
take_value(void *arg, const char *name, uint64_t value)
{
	struct host_counters *counters = arg;

	for (unsigned int i = 0; i < counters->count && counters->list[i].per_port; i++) {
		if (strcmp(counters->list[i].name, name) == 0) {
			counters->list[i].value = value;
			take_result(&counters->list[i], 0);
		}
	}
}

/* The first counter's backoff stands for the whole request's. */
static void
read_by_netlink(struct host_counters *counters)
{
	int ret;

	if (!is_due(&counters->list[0]))
		return;
	for (unsigned int i = 0; i < counters->count && counters->list[i].per_port; i++)
		counters->list[i].status = -ENODATA;
	ret = rdma_read_counters(counters->rdma, counters->port, take_value, counters);
	for (unsigned int i = 0; ret < 0 && i < counters->count && counters->list[i].per_port; i++)
		take_result(&counters->list[i], ret);
}

static void
read_files(struct host_counters *counters, bool fillers)
{
	for (struct host_counter *counter = counters->list;
	     counter < counters->list + counters->count; counter++) {
		if ((counter->per_port && counters->by_netlink) ||
		    (strstr(counter->name, CACHE_FILLER) != NULL) != fillers || !is_due(counter))
			continue;
		take_result(counter,
			    counter->per_port
				    ? sysfs_number(&counter->value, PORT_COUNTERS "/%s",
						   counters->rdma, counters->port, counter->name)
				    : sysfs_number(&counter->value, DEVICE_COUNTERS "/%s",
						   counters->rdma, counter->name));
	}
}

unsigned int
host_counters_read(struct host_counters *counters)
{
	unsigned int good = 0;

	if (counters->count == 0)
		return 0;
	if (counters->by_netlink)
		read_by_netlink(counters);
	read_files(counters, true);
	read_files(counters, false);
	for (unsigned int i = 0; i < counters->count; i++)
		good += counters->list[i].status == 0;
	return good;
}

void
host_counters_close(struct host_counters *counters)
{
	free(counters->list);
	*counters = (struct host_counters){0};
}
