/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The steps that ask the kernel through ethtool's netlink interface. Each request holds a lock for
 * the whole host while the kernel waits for firmware.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <net/if.h>

#include "host_netlink.h"
#include "link_private.h"

/* Every request has its header as attribute 1, but for the statistics. */
#define HEADER_ATTRIBUTE 1

/* mlx5 turns PDDR's opcode into a state and a substate. These rows turn them back. */
static const struct {
	uint8_t state;
	uint16_t opcodes[7]; /* by substate; 0 is none */
} reasons[] = {
	{ETHTOOL_LINK_EXT_STATE_AUTONEG, {0, 2, 3, 4, 36, 38, 39}},
	{ETHTOOL_LINK_EXT_STATE_LINK_TRAINING_FAILURE, {8, 5, 6, 7, 14}},
	{ETHTOOL_LINK_EXT_STATE_LINK_LOGICAL_MISMATCH, {0, 9, 10, 11, 12, 13}},
	{ETHTOOL_LINK_EXT_STATE_BAD_SIGNAL_INTEGRITY, {15, 17, 42}},
	{ETHTOOL_LINK_EXT_STATE_NO_CABLE, {1024}},
	{ETHTOOL_LINK_EXT_STATE_CABLE_ISSUE, {1031, 16}},
	{ETHTOOL_LINK_EXT_STATE_EEPROM_ISSUE, {1027}},
	{ETHTOOL_LINK_EXT_STATE_CALIBRATION_FAILURE, {23}},
	{ETHTOOL_LINK_EXT_STATE_POWER_BUDGET_EXCEEDED, {1032}},
	{ETHTOOL_LINK_EXT_STATE_OVERHEAT, {1030}},
};

static int
fail(struct link_reader *reader, const char *what, int ret, struct util_error *error)
{
	reader->netdev_checked = false;
	return util_fail(error, -ret, "%s %s: %s%s", what, reader->device.netdev, strerror(-ret),
			 ret == -EPERM ? " (it needs CAP_NET_ADMIN)" : "");
}

int
ethtool_ioctl(struct link_reader *reader, const char *what, void *request, struct util_error *error)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC), ret;
	struct ifreq interface = {.ifr_data = request};

	if (fd < 0)
		return fail(reader, what, -errno, error);
	snprintf(interface.ifr_name, sizeof(interface.ifr_name), "%s", reader->device.netdev);
	reader->sink->waiting(reader->sink, what);
	ret = ioctl(fd, SIOCETHTOOL, &interface) < 0 ? -errno : 0;
	reader->sink->waiting(reader->sink, NULL);
	close(fd);
	return ret < 0 ? fail(reader, what, ret, error) : 0;
}

static int
find_netdev(struct link_reader *reader, struct util_error *error)
{
	struct host_device *device = &reader->device;
	const char *bus = device->subfunction[0] != '\0' ? device->subfunction : device->pci;
	struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
	int ret;

	if (reader->netdev_checked)
		return 0;
	ret = link_refresh_netdev(reader, error);
	if (ret == 0)
		ret = ethtool_ioctl(reader, "ethtool -i", &driver, error);
	if (ret < 0)
		return ret;
	/* sysfs may show another network namespace, in which the name means another interface. */
	if (bus[0] != '\0' && strncmp(bus, driver.bus_info, sizeof(driver.bus_info)) != 0)
		return util_fail(error, ENODEV, "%s is in another network namespace",
				 device->netdev);
	reader->netdev_checked = true;
	return 0;
}

static int
begin(struct link_reader *reader, union netlink_request *request, uint8_t command,
      struct util_error *error)
{
	struct nlattr *nest;
	int ret = find_netdev(reader, error);

	if (ret < 0)
		return ret;
	if (reader->ethtool_family == 0) {
		ret = netlink_family(ETHTOOL_GENL_NAME, &reader->ethtool_family, error);
		if (ret < 0)
			return ret;
	}
	*request = (union netlink_request){0};
	netlink_start_generic(request, reader->ethtool_family, command);
	nest = mnl_attr_nest_start(&request->header, command == ETHTOOL_MSG_STATS_GET
							     ? ETHTOOL_A_STATS_HEADER
							     : HEADER_ATTRIBUTE);
	mnl_attr_put_strz(&request->header, ETHTOOL_A_HEADER_DEV_NAME, reader->device.netdev);
	mnl_attr_nest_end(&request->header, nest);
	return 0;
}

static int
ask(struct link_reader *reader, const char *what, union netlink_request *request, mnl_cb_t parse,
    void *arg, struct util_error *error)
{
	int ret;

	reader->sink->waiting(reader->sink, what);
	ret = netlink_ask(NETLINK_GENERIC, &request->header, parse, arg);
	reader->sink->waiting(reader->sink, NULL);
	return ret < 0 ? fail(reader, what, ret, error) : 0;
}

/* For a request that is only its header, and whose reply goes into the reader. */
static int
get(struct link_reader *reader, const char *what, uint8_t command, mnl_cb_t parse,
    struct util_error *error)
{
	union netlink_request request;
	int ret;

	if (reader->device.vfio)
		return LINK_UNUSED;
	ret = begin(reader, &request, command, error);
	return ret < 0 ? ret : ask(reader, what, &request, parse, reader, error);
}

static bool
number_of(const struct nlmsghdr *message, uint16_t type, uint64_t *value)
{
	return netlink_number(netlink_find(message, GENL_HDRLEN, type), value);
}

static int
parse_state(const struct nlmsghdr *message, void *arg)
{
	struct link_reader *reader = arg;
	uint64_t up, state, substate = 0;

	/* The driver turns the carrier off while it changes a setting, and this waited for that. */
	if (number_of(message, ETHTOOL_A_LINKSTATE_LINK, &up) && up != 0)
		link_set_state(reader, true, reader->link.drops);
	reader->link.reason = 0;
	if (!number_of(message, ETHTOOL_A_LINKSTATE_EXT_STATE, &state))
		return MNL_CB_OK;
	number_of(message, ETHTOOL_A_LINKSTATE_EXT_SUBSTATE, &substate);
	for (size_t i = 0; i < UTIL_DIM(reasons); i++)
		if (reasons[i].state == state && substate < UTIL_DIM(reasons[i].opcodes))
			reader->link.reason = reasons[i].opcodes[substate];
	return MNL_CB_OK;
}

int
ethtool_reason(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	       struct util_error *error)
{
	if (!reader->link.known || reader->link.up || link_is_infiniband(reader))
		return LINK_UNUSED;
	reader->link.reason = -1;
	/* The kernel does not ask firmware about an interface that is set down. */
	if (reader->link.admin_up == 0)
		return 0;
	return get(reader, "ethtool", ETHTOOL_MSG_LINKSTATE_GET, parse_state, error);
}

/* A mode's name begins with its speed, as in 100000baseCR4/Full. */
static uint64_t
fastest_advertised(const struct nlattr *bits)
{
	const struct nlattr *bit;
	uint64_t fastest = 0;

	if (bits == NULL)
		return 0;
	mnl_attr_for_each_nested(bit, bits) {
		char name[ETH_GSTRING_LEN];

		netlink_text(netlink_find_nested(bit, ETHTOOL_A_BITSET_BIT_NAME), name,
			     sizeof(name));
		if (netlink_find_nested(bit, ETHTOOL_A_BITSET_BIT_VALUE) != NULL)
			fastest = MAX(fastest, strtoul(name, NULL, 10));
	}
	return fastest;
}

static int
parse_modes(const struct nlmsghdr *message, void *arg)
{
	const struct nlattr *ours = netlink_find(message, GENL_HDRLEN, ETHTOOL_A_LINKMODES_OURS);
	uint64_t value = fastest_advertised(netlink_find_nested(ours, ETHTOOL_A_BITSET_BITS));
	struct link_reader *reader = arg;

	if (value != 0)
		link_put(reader, "link_speed_capable", value);
	if (number_of(message, ETHTOOL_A_LINKMODES_SPEED, &value) && value != 0 &&
	    value != (uint32_t)SPEED_UNKNOWN && reader->link.up)
		link_put(reader, "link_speed", value);
	if (number_of(message, ETHTOOL_A_LINKMODES_AUTONEG, &value))
		link_put(reader, "link_autoneg", value == AUTONEG_ENABLE);
	return MNL_CB_OK;
}

int
ethtool_speed(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	      struct util_error *error)
{
	if (link_is_infiniband(reader))
		return sysfs_ib_speed(reader, error);
	return get(reader, "ethtool", ETHTOOL_MSG_LINKMODES_GET, parse_modes, error);
}

static int
parse_fec(const struct nlmsghdr *message, void *reader)
{
	uint64_t mode;

	if (!number_of(message, ETHTOOL_A_FEC_ACTIVE, &mode))
		link_put_fec(reader, FEC_UNKNOWN);
	else if (mode == ETHTOOL_LINK_MODE_FEC_NONE_BIT)
		link_put_fec(reader, FEC_NONE);
	else
		link_put_fec(reader,
			     mode == ETHTOOL_LINK_MODE_FEC_BASER_BIT ? FEC_FIRECODE : FEC_RS);
	return MNL_CB_OK;
}

int
ethtool_fec(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	    struct util_error *error)
{
	if (link_is_infiniband(reader) || reader->device.vendor != FAULT_VENDOR_MLX5)
		return LINK_UNUSED;
	if (reader->link.up)
		return get(reader, "ethtool --show-fec", ETHTOOL_MSG_FEC_GET, parse_fec, error);
	link_put_fec(reader, FEC_UNKNOWN);
	return 0;
}

static int
parse_statistics(const struct nlmsghdr *message, void *found)
{
	const struct nlattr *group = netlink_find(message, GENL_HDRLEN, ETHTOOL_A_STATS_GRP);

	*(bool *)found = netlink_find_nested(group, ETHTOOL_A_STATS_GRP_STAT) != NULL;
	return MNL_CB_OK;
}

/* `ethtool -S` shows a refused counter as 0 or as it last was, but this reply leaves it out. */
int
ethtool_check_counters(struct link_reader *reader, struct util_error *error)
{
	union netlink_request request;
	struct nlmsghdr *message = &request.header;
	struct nlattr *groups;
	bool found = false;
	int ret = begin(reader, &request, ETHTOOL_MSG_STATS_GET, error);

	if (ret == 0) {
		groups = mnl_attr_nest_start(message, ETHTOOL_A_STATS_GROUPS);
		mnl_attr_put(message, ETHTOOL_A_BITSET_NOMASK, 0, "");
		mnl_attr_put_u32(message, ETHTOOL_A_BITSET_SIZE, ETHTOOL_STATS_ETH_MAC + 1);
		mnl_attr_put_u32(message, ETHTOOL_A_BITSET_VALUE, 1 << ETHTOOL_STATS_ETH_MAC);
		mnl_attr_nest_end(message, groups);
		ret = ask(reader, "ethtool -S", &request, parse_statistics, &found, error);
	}
	/* Before Linux 5.13 there is no such request, and the counters have to be taken on trust.
	 */
	if (ret == -EOPNOTSUPP)
		return 0;
	if (ret == 0 && !found)
		return util_fail(error, EREMOTEIO, "firmware refuses them to the kernel");
	return ret;
}

struct module_reply {
	uint8_t *data;
	size_t size;
	bool whole;
};

static int
parse_module(const struct nlmsghdr *message, void *arg)
{
	const struct nlattr *data =
		netlink_find(message, GENL_HDRLEN, ETHTOOL_A_MODULE_EEPROM_DATA);
	struct module_reply *reply = arg;

	reply->whole = data != NULL && mnl_attr_get_payload_len(data) == reply->size;
	if (reply->whole)
		memcpy(reply->data, mnl_attr_get_payload(data), reply->size);
	return MNL_CB_OK;
}

int
ethtool_module_read(struct link_reader *reader, struct module_span span, uint8_t *data,
		    struct util_error *error)
{
	struct module_reply reply = {.size = span.size};
	union netlink_request request;
	int ret = begin(reader, &request, ETHTOOL_MSG_MODULE_EEPROM_GET, error);

	if (ret < 0)
		return ret;
	reply.data = data;
	mnl_attr_put_u32(&request.header, ETHTOOL_A_MODULE_EEPROM_OFFSET, span.offset);
	mnl_attr_put_u32(&request.header, ETHTOOL_A_MODULE_EEPROM_LENGTH, span.size);
	mnl_attr_put_u8(&request.header, ETHTOOL_A_MODULE_EEPROM_PAGE, span.page);
	mnl_attr_put_u8(&request.header, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, span.address);
	ret = ask(reader, "ethtool -m", &request, parse_module, &reply, error);
	if (ret == 0 && !reply.whole)
		return util_fail(error, EIO, "ethtool -m %s: no data", reader->device.netdev);
	return ret;
}
