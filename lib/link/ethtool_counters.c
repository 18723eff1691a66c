/* SPDX-License-Identifier: BSD-3-Clause */

/* The step that reads the list of `ethtool -S`. No other request has the port's discards. */

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/ethtool.h>

#include "link_private.h"

#define WHAT "ethtool -S"
#define MAX_LENGTH 200000
/* A pause time that rose by less than this is believed without checking the names. */
#define SMALL_PAUSE_US 10000

void
ethtool_listing_free(struct ethtool_listing *listing)
{
	if (listing->buffer != NULL)
		munmap(listing->buffer, listing->size + getpagesize());
	listing->buffer = NULL;
	listing->size = 0;
}

/*
 * Most kernels write as many entries as the list has by now, whatever room there is. So the buffer
 * ends at a page that cannot be written, and a list that has grown too far only fails the request.
 */
static int
make_room(struct ethtool_listing *listing, size_t size, struct util_error *error)
{
	size_t page = getpagesize();
	void *buffer;

	if (listing->buffer != NULL && size <= listing->size)
		return 0;
	ethtool_listing_free(listing);
	size = roundup(size, page);
	buffer = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffer != MAP_FAILED) {
		listing->buffer = buffer;
		listing->size = size;
		if (mprotect(buffer, size, PROT_READ | PROT_WRITE) == 0)
			return 0;
		ethtool_listing_free(listing);
	}
	util_fail(error, ENOMEM, "no memory for the list of %s", WHAT);
	return -ENOMEM;
}

/* The vport counts unicast, multicast and broadcast apart. Returns the name of their sum. */
static const char *
vport_sum(const char *name)
{
	for (unsigned int i = 0; i < prm_vport_counters.count; i++)
		if (strstr(name, "_packets") != NULL &&
		    strcmp(name, prm_vport_counters.counters[i].name) == 0)
			return name[0] == 'r' ? "vport_rx_packets" : "vport_tx_packets";
	return NULL;
}

static int
read_names(struct link_reader *reader, struct util_error *error)
{
	struct ethtool_listing *listing = &reader->listing;
	union {
		struct ethtool_sset_info info;
		uint8_t room[sizeof(struct ethtool_sset_info) + sizeof(uint32_t)];
	} sets = {{.cmd = ETHTOOL_GSSET_INFO, .sset_mask = 1 << ETH_SS_STATS}};
	struct ethtool_gstrings *names;
	uint32_t length;
	int ret = ethtool_ioctl(reader, WHAT, &sets, error);

	listing->length = listing->count = 0;
	if (ret < 0)
		return ret;
	length = sets.info.sset_mask != 0 ? sets.info.data[0] : 0;
	if (length == 0 || length > MAX_LENGTH)
		return util_fail(error, EOPNOTSUPP, "%s lists %u counters", WHAT, length);
	ret = make_room(listing, sizeof(*names) + (size_t)length * ETH_GSTRING_LEN, error);
	if (ret < 0)
		return ret;
	names = listing->buffer;
	*names = (struct ethtool_gstrings){ETHTOOL_GSTRINGS, ETH_SS_STATS, length};
	ret = ethtool_ioctl(reader, WHAT, names, error);
	if (ret < 0 || names->len != length)
		return ret;
	listing->length = length;
	for (uint32_t i = 0; i < length && listing->count < LINK_MAX_VALUES; i++) {
		char *name = listing->wanted[listing->count].name;

		snprintf(name, LINK_NAME_SIZE, "%.*s", ETH_GSTRING_LEN,
			 (const char *)names->data + (size_t)i * ETH_GSTRING_LEN);
		if (link_reading_find(name) != NULL || vport_sum(name) != NULL)
			listing->wanted[listing->count++].index = i;
	}
	return 0;
}

/*
 * The list follows the pause settings and the number of channels. When pause moves from one
 * priority to another its length stays the same, and only a jump in a pause time shows it.
 */
static bool
names_may_have_changed(const struct ethtool_listing *listing, const struct ethtool_stats *values)
{
	for (unsigned int i = 0; i < listing->count; i++)
		if (strstr(listing->wanted[i].name, "_pause_duration") != NULL &&
		    values->data[listing->wanted[i].index] - listing->wanted[i].last >
			    SMALL_PAUSE_US)
			return true;
	return false;
}

/* Leaves the listing's length 0 if the list is no longer the one that was named. */
static int
read_values(struct link_reader *reader, struct util_error *error)
{
	struct ethtool_listing *listing = &reader->listing;
	struct ethtool_stats *values = listing->buffer;
	int ret;

	*values = (struct ethtool_stats){ETHTOOL_GSTATS, listing->length};
	ret = ethtool_ioctl(reader, WHAT, values, error);
	if (ret < 0 || values->n_stats != listing->length)
		listing->length = 0;
	return ret == -EFAULT ? 0 : ret;
}

static void
put_values(struct link_reader *reader)
{
	struct ethtool_listing *listing = &reader->listing;
	const struct ethtool_stats *values = listing->buffer;
	uint64_t received = 0, sent = 0;

	for (unsigned int i = 0; i < listing->count; i++) {
		const char *name = listing->wanted[i].name;
		uint64_t value = values->data[listing->wanted[i].index];

		listing->wanted[i].last = value;
		if (vport_sum(name) != NULL)
			*(name[0] == 'r' ? &received : &sent) += value;
		else
			link_put(reader, name, value);
	}
	link_put(reader, "vport_rx_packets", received);
	link_put(reader, "vport_tx_packets", sent);
}

int
ethtool_counters(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
		 struct util_error *error)
{
	struct ethtool_listing *listing = &reader->listing;
	int ret;

	reader->uses_ethtool = false;
	if (reader->counters_by_register || reader->device.vfio || link_is_infiniband(reader) ||
	    reader->device.vendor != FAULT_VENDOR_MLX5)
		return LINK_UNUSED;
	if (reader->device.virtual_function) {
		util_fail(error, 0, "a virtual function does not see the physical port");
		return LINK_PARTIAL;
	}
	/* What the registers last said of the counters' age will be out of date. */
	reader->uptime.read_ns = 0;
	ret = ethtool_check_counters(reader, error);
	if (ret == 0 && listing->length != 0)
		ret = read_values(reader, error);
	if (ret == 0 &&
	    (listing->length == 0 || names_may_have_changed(listing, listing->buffer))) {
		ret = read_names(reader, error);
		if (ret == 0 && listing->length != 0)
			ret = read_values(reader, error);
	}
	if (ret < 0)
		return ret;
	if (listing->length == 0)
		return LINK_NO_NEWS;
	put_values(reader);
	reader->uses_ethtool = true;
	return 0;
}
