/* SPDX-License-Identifier: BSD-3-Clause */

/* RDMA netlink, which needs no privilege and works in every network namespace. */

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host_netlink.h"

/* As in enum ibv_qp_state. */
#define QP_STATE_SQ_ERROR 5
#define QP_STATE_ERROR 6
/* As in the kernel's enum rdma_cm_state. */
#define CM_STATE_DISCONNECT 6
#define CM_STATE_DESTROYING 10
/* In struct sockaddr_ib. */
#define SOCKADDR_IB_GID_AT 8

struct index_search {
	const char *name;
	uint64_t index;
	bool found;
};

/* A reply is a table of entries, each a nest of attributes. */
struct table_parser {
	uint16_t table;
	void (*entry)(const struct nlattr *entry, void *arg);
	void *arg;
};

struct counter_parser {
	rdma_counter_callback *callback;
	void *arg;
};

static struct nlmsghdr *
start_request(union netlink_request *request, uint16_t command, uint16_t flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(request);

	message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	message->nlmsg_flags = flags;
	return message;
}

static int
parse_device(const struct nlmsghdr *message, void *arg)
{
	struct index_search *search = arg;
	char name[HOST_NAME_SIZE];

	if (netlink_text(netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_NAME), name, sizeof(name)) &&
	    strcmp(name, search->name) == 0)
		search->found = netlink_number(netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_INDEX),
					       &search->index);
	return MNL_CB_OK;
}

static int
parse_table(const struct nlmsghdr *message, void *table_parser)
{
	const struct table_parser *parser = table_parser;
	const struct nlattr *table = netlink_find(message, 0, parser->table), *entry;

	if (table != NULL)
		mnl_attr_for_each_nested(entry, table)
			parser->entry(entry, parser->arg);
	return MNL_CB_OK;
}

/* Asks about a device, or about one of its ports if @port is not 0. */
static int
ask(const char *rdma, unsigned int port, uint16_t command, uint16_t flags,
    struct table_parser *parser)
{
	struct index_search search = {.name = rdma};
	union netlink_request request = {0};
	struct nlmsghdr *message = start_request(&request, RDMA_NLDEV_CMD_GET, NLM_F_DUMP);
	int ret = netlink_ask(NETLINK_RDMA, message, parse_device, &search);

	if (ret < 0 || !search.found)
		return ret < 0 ? ret : -ENODEV;
	message = start_request(&request, command, flags);
	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, search.index);
	if (port != 0)
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	return netlink_ask(NETLINK_RDMA, message, parse_table, parser);
}

static int
conclude(const struct host_device *device, const char *what, int ret, struct util_error *error)
{
	if (ret == 0)
		return 0;
	return util_fail(error, -ret, "RDMA netlink cannot list the %s of %s: %s", what,
			 device->rdma[0] != '\0' ? device->rdma : device->pci, strerror(-ret));
}

static bool
number_in(const struct nlattr *entry, uint16_t type, uint64_t *value)
{
	return netlink_number(netlink_find_nested(entry, type), value);
}

/* The kernel names a resource's owner by the thread that made it. */
static void
name_thread(uint32_t id, char name[16])
{
	char path[sizeof("/proc/4294967295/comm")], raw[16];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/comm", id);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	length = read(fd, raw, sizeof(raw));
	close(fd);
	/* The last byte is a newline. */
	if (length > 0)
		util_escape(name, sizeof(raw), raw, length - 1);
}

static void
take_qp(const struct nlattr *entry, void *qp_parser)
{
	const struct qp_parser *parser = qp_parser;
	uint64_t qpn, type, state, value;
	struct host_qp qp;

	if (!number_in(entry, RDMA_NLDEV_ATTR_RES_LQPN, &qpn) ||
	    !number_in(entry, RDMA_NLDEV_ATTR_RES_TYPE, &type) ||
	    !number_in(entry, RDMA_NLDEV_ATTR_RES_STATE, &state))
		return;
	qp = (struct host_qp){.qpn = qpn, .type = type, .state = state};
	if (number_in(entry, RDMA_NLDEV_ATTR_RES_RQPN, &value)) {
		qp.peer_qpn = value;
		/* QP0 is nobody's peer, so this one was never connected. */
		qp.has_peer = value != 0;
	}
	if (number_in(entry, RDMA_NLDEV_ATTR_PORT_INDEX, &value))
		qp.port = value;
	if (number_in(entry, RDMA_NLDEV_ATTR_RES_PID, &value))
		qp.pid = value;
	netlink_text(netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_KERN_NAME), qp.owner,
		     sizeof(qp.owner));
	/* There may be a great many healthy QPs, and nobody asks whose they are. */
	if (qp.pid != 0 && (state == QP_STATE_ERROR || state == QP_STATE_SQ_ERROR))
		name_thread(qp.pid, qp.owner);
	parser->callback(parser->arg, &qp);
}

int
rdma_parse_qps(const struct nlmsghdr *message, void *qp_parser)
{
	return parse_table(message,
			   &(struct table_parser){RDMA_NLDEV_ATTR_RES_QP, take_qp, qp_parser});
}

int
host_qp_list(const struct host_device *device, host_qp_callback *callback, void *arg,
	     struct util_error *error)
{
	struct table_parser parser = {RDMA_NLDEV_ATTR_RES_QP, take_qp,
				      &(struct qp_parser){callback, arg}};

	return conclude(device, "QPs",
			ask(device->rdma, 0, RDMA_NLDEV_CMD_RES_QP_GET, NLM_F_DUMP, &parser),
			error);
}

static bool
read_address(const struct nlattr *attribute, uint8_t address[16])
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		uint8_t bytes[SOCKADDR_IB_GID_AT + 16];
	} peer;

	if (attribute == NULL || mnl_attr_get_payload_len(attribute) < sizeof(peer))
		return false;
	memcpy(&peer, mnl_attr_get_payload(attribute), sizeof(peer));
	switch (peer.v4.sin_family) {
	case AF_INET:
		address[10] = address[11] = 0xff;
		memcpy(address + 12, &peer.v4.sin_addr, sizeof(peer.v4.sin_addr));
		return true;
	case AF_INET6:
		memcpy(address, &peer.v6.sin6_addr, sizeof(peer.v6.sin6_addr));
		return true;
	case AF_IB:
		memcpy(address, peer.bytes + SOCKADDR_IB_GID_AT, 16);
		return true;
	default:
		return false;
	}
}

static void
take_connection(const struct nlattr *entry, void *connection_parser)
{
	const struct connection_parser *parser = connection_parser;
	struct host_connection connection = {0};
	uint64_t qpn, state;

	if (!number_in(entry, RDMA_NLDEV_ATTR_RES_LQPN, &qpn) ||
	    !number_in(entry, RDMA_NLDEV_ATTR_RES_STATE, &state))
		return;
	connection.qpn = qpn;
	connection.closing = state == CM_STATE_DISCONNECT || state == CM_STATE_DESTROYING;
	connection.has_address = read_address(
		netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_DST_ADDR), connection.address);
	parser->callback(parser->arg, &connection);
}

int
rdma_parse_connections(const struct nlmsghdr *message, void *connection_parser)
{
	return parse_table(message, &(struct table_parser){RDMA_NLDEV_ATTR_RES_CM_ID,
							   take_connection, connection_parser});
}

int
host_connection_list(const struct host_device *device, host_connection_callback *callback,
		     void *arg, struct util_error *error)
{
	struct table_parser parser = {RDMA_NLDEV_ATTR_RES_CM_ID, take_connection,
				      &(struct connection_parser){callback, arg}};

	return conclude(device, "connections",
			ask(device->rdma, 0, RDMA_NLDEV_CMD_RES_CM_ID_GET, NLM_F_DUMP, &parser),
			error);
}

static void
take_total(const struct nlattr *entry, void *count)
{
	char name[HOST_NAME_SIZE];

	netlink_text(netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME), name,
		     sizeof(name));
	if (strcmp(name, "ctx") == 0)
		number_in(entry, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, count);
}

static void
count_if_nicdiags(const struct nlattr *entry, void *count)
{
	char name[16] = "";
	uint64_t thread;

	if (number_in(entry, RDMA_NLDEV_ATTR_RES_PID, &thread))
		name_thread(thread, name);
	*(uint64_t *)count += strstr(name, "nicdiag") != NULL;
}

int
host_context_check(const struct host_device *device, bool held, unsigned int *count,
		   struct util_error *error)
{
	uint64_t all = UINT64_MAX, nicdiags = 0;
	int ret = ask(device->rdma, 0, RDMA_NLDEV_CMD_RES_GET, 0,
		      &(struct table_parser){RDMA_NLDEV_ATTR_RES_SUMMARY, take_total, &all});

	if (ret == 0 && all == UINT64_MAX)
		ret = -EOPNOTSUPP;
	if (count != NULL)
		*count = ret == 0 ? all : 0;
	if (!device->ethernet || (ret == 0 && all <= held))
		return 0;
	if (ret < 0)
		return conclude(device, "user contexts", ret, error);
	/* Two runs of nicdiag must not take each other for the reason that loopback is on. */
	if (all >= 2U + held)
		ask(device->rdma, 0, RDMA_NLDEV_CMD_RES_CTX_GET, NLM_F_DUMP,
		    &(struct table_parser){RDMA_NLDEV_ATTR_RES_CTX, count_if_nicdiags, &nicdiags});
	if (all >= 2 + MAX(nicdiags, held))
		return 0;
	return util_fail(error, EBUSY,
			 "another program has a context on %s, and one of ours beside it would "
			 "make Linux turn on the vport's loopback",
			 device->rdma);
}

static void
take_counter(const struct nlattr *entry, void *counter_parser)
{
	const struct counter_parser *parser = counter_parser;
	char name[HOST_NAME_SIZE];
	uint64_t value;

	if (netlink_text(netlink_find_nested(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME),
			 name, sizeof(name)) &&
	    number_in(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, &value))
		parser->callback(parser->arg, name, value);
}

int
rdma_read_counters(const char *rdma, unsigned int port, rdma_counter_callback *callback, void *arg)
{
	return ask(rdma, port, RDMA_NLDEV_CMD_STAT_GET, 0,
		   &(struct table_parser){RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, take_counter,
					  &(struct counter_parser){callback, arg}});
}
