/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps that read the port's state, InfiniBand's counters and the temperature from sysfs. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <net/if.h>

#include "host_sysfs.h"
#include "link_private.h"

#define PORT SYSFS_RDMA "/%s/ports/%u"

enum {
	IB_STATE_INIT = 2,
	IB_PHYS_DISABLED = 3,
	IB_PHYS_LINK_UP = 5,
};

static const char *const ib_counters[] = {
	"symbol_error",
	"link_error_recovery",
	"link_downed",
	"port_rcv_errors",
	"port_xmit_discards",
	"local_link_integrity_errors",
	"excessive_buffer_overrun_errors",
	"port_xmit_wait",
	"port_rcv_packets",
	"port_xmit_packets",
};

int
link_refresh_netdev(struct link_reader *reader, struct util_error *error)
{
	struct host_device *device = &reader->device;

	if (device->rdma[0] != '\0')
		host_device_select_port(device, device->port, error);
	if (device->netdev[0] == '\0')
		return util_fail(error, ENODEV,
				 "the device has no netdev in this network namespace");
	return 0;
}

/* The kernel asks firmware for each of these files. Each holds a number, and maybe more text. */
static int
read_port_file(struct link_reader *reader, const char *name, uint64_t unit, uint64_t *value,
	       struct util_error *error)
{
	char text[HOST_NAME_SIZE], *end;
	int ret;

	reader->sink->waiting(reader->sink, "a read of the InfiniBand port");
	ret = sysfs_text(text, PORT "/%s", reader->device.rdma, reader->device.port, name);
	reader->sink->waiting(reader->sink, NULL);
	*value = strtoull(text, &end, 10) * unit;
	if (ret == 0 && end == text)
		ret = -ENODATA;
	if (ret < 0)
		return util_fail(error, -ret, "%s of %s: %s", name, reader->device.rdma,
				 strerror(-ret));
	if (strncmp(end, ".5", 2) == 0)
		*value += unit / 2;
	return 0;
}

/* Each file costs five commands, so they are read at every other interval. */
static int
read_ib_state(struct link_reader *reader, struct util_error *error)
{
	struct link_state *link = &reader->link;
	uint64_t state, physical = IB_PHYS_LINK_UP;
	int ret;

	if (link->known && reader->now < link->ib_due)
		return 0;
	link->ib_due = reader->now + MIN(reader->interval_ns, NS_PER_SEC) * 3 / 2;
	ret = read_port_file(reader, "state", 1, &state, error);
	if (ret == 0 && state < IB_STATE_INIT)
		ret = read_port_file(reader, "phys_state", 1, &physical, error);
	if (ret < 0)
		return ret;
	link_set_state(reader, physical == IB_PHYS_LINK_UP, link->drops);
	link->ib_state = state;
	link->ib_phys_state = physical;
	link->admin_up = physical != IB_PHYS_DISABLED;
	return 0;
}

static int
read_netdev_file(struct link_reader *reader, const char *name, uint64_t *value,
		 struct util_error *error)
{
	const char *netdev = reader->device.netdev;
	int ret =
		netdev[0] != '\0' ? sysfs_number(value, SYSFS_NET "/%s/%s", netdev, name) : -ENOENT;

	if (ret == -ENOENT) {
		ret = link_refresh_netdev(reader, error);
		if (ret < 0)
			return ret;
		ret = sysfs_number(value, SYSFS_NET "/%s/%s", netdev, name);
	}
	return ret < 0 ? util_fail(error, -ret, "%s of %s: %s", name, netdev, strerror(-ret)) : 0;
}

/* A netdev's files cost no command. */
int
sysfs_state(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	    struct util_error *error)
{
	uint64_t carrier = 0, drops = 0;
	int ret;

	if (reader->device.vfio)
		return LINK_UNUSED;
	if (link_is_infiniband(reader))
		return read_ib_state(reader, error);
	ret = read_netdev_file(reader, "carrier", &carrier, error);
	/* That is the kernel's answer for an interface that is set down. */
	if (ret < 0 && ret != -EINVAL)
		return ret;
	sysfs_number(&drops, SYSFS_NET "/%s/carrier_down_count", reader->device.netdev);
	link_set_state(reader, ret == 0 && carrier != 0, drops);
	return 0;
}

int
sysfs_admin(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	    struct util_error *error)
{
	uint64_t flags = 0;
	int ret;

	if (!reader->link.known || reader->link.up || reader->device.vfio ||
	    link_is_infiniband(reader))
		return LINK_UNUSED;
	ret = read_netdev_file(reader, "flags", &flags, error);
	if (ret == 0)
		reader->link.admin_up = (flags & IFF_UP) != 0;
	return ret;
}

/* The file says, for example, "2.5 Gb/sec (1X SDR)". */
int
sysfs_ib_speed(struct link_reader *reader, struct util_error *error)
{
	uint64_t mbps = 0;
	int ret = reader->link.up ? read_port_file(reader, "rate", 1000, &mbps, error) : 0;

	if (mbps != 0)
		link_put(reader, "link_speed", mbps);
	return ret;
}

/* The kernel logs each refusal, so a file that has never worked is left out while others do. */
int
sysfs_ib_counters(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
		  struct util_error *error)
{
	uint32_t refused = 0;
	int result = 0;

	if (!link_is_infiniband(reader))
		return LINK_UNUSED;
	for (size_t i = 0; i < UTIL_DIM(ib_counters); i++) {
		char name[HOST_NAME_SIZE];
		uint64_t value;
		int ret;

		if ((reader->ib_counters_refused >> i & 1) != 0)
			continue;
		snprintf(name, sizeof(name), "counters/%s", ib_counters[i]);
		ret = read_port_file(reader, name, 1, &value, error);
		if (ret == 0) {
			link_put(reader, ib_counters[i], value);
			reader->ib_counters_read |= 1U << i;
		} else if ((reader->ib_counters_read >> i & 1) != 0) {
			return ret;
		} else {
			refused |= 1U << i;
			result = ret;
		}
	}
	if (reader->batch.count == 0)
		return result;
	reader->ib_counters_refused |= refused;
	if (refused != 0)
		reader->ib_refusal = *error;
	*error = reader->ib_refusal;
	return reader->ib_counters_refused != 0 ? LINK_PARTIAL : 0;
}

static int
read_sensor(struct link_reader *reader, const char *name, uint64_t *value)
{
	int ret;

	reader->sink->waiting(reader->sink, "a read of the card's temperature");
	ret = sysfs_number(value, SYSFS_PCI "/%s/hwmon/%s/%s", reader->device.pci, reader->sensor,
			   name);
	reader->sink->waiting(reader->sink, NULL);
	return ret;
}

/* The first channel is the chip's. */
int
sysfs_temperature(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
		  struct util_error *error)
{
	struct sysfs_list sensors;
	uint64_t temperature;
	int ret;

	if (reader->device.vfio || reader->device.vendor != FAULT_VENDOR_MLX5)
		return LINK_UNUSED;
	if (reader->sensor[0] == '\0') {
		sysfs_list(&sensors, SYSFS_PCI "/%s/hwmon", reader->device.pci);
		if (sensors.count > 0)
			snprintf(reader->sensor, sizeof(reader->sensor), "%s",
				 sensors.entries[0]->d_name);
		sysfs_list_free(&sensors);
		if (reader->sensor[0] == '\0')
			return util_fail(error, ENOENT, "the kernel has no hwmon sensor for it");
		read_sensor(reader, "temp1_crit", &reader->temperature_limit);
	}
	ret = read_sensor(reader, "temp1_input", &temperature);
	if (ret < 0) {
		reader->sensor[0] = '\0';
		return util_fail(error, -ret, "hwmon: %s", strerror(-ret));
	}
	if (reader->temperature_limit != 0)
		link_put(reader, "card_temperature_limit", reader->temperature_limit);
	link_put(reader, "card_temperature", temperature);
	return 0;
}
