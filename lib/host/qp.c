/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host_netlink.h"

/* As in enum ibv_qp_state. */
#define QP_STATE_SQ_ERROR 5
#define QP_STATE_ERROR 6

struct index_search {
	const char *name;
	uint64_t index;
	bool found;
};

static struct nlmsghdr *
start_dump(union netlink_request *request, uint16_t command)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(request);

	message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	message->nlmsg_flags = NLM_F_DUMP;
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

static void
name_process(struct host_qp *qp)
{
	char path[sizeof("/proc/4294967295/comm")];
	char name[sizeof(qp->owner)];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/comm", qp->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	length = read(fd, name, sizeof(name));
	close(fd);
	/* Without its newline. */
	if (length > 0)
		util_escape(qp->owner, sizeof(qp->owner), name, length - 1);
}

static bool
parse_entry(const struct nlattr *entry, struct host_qp *qp)
{
	uint64_t qpn, type, state, value;

	if (!netlink_number(netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_LQPN), &qpn) ||
	    !netlink_number(netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_TYPE), &type) ||
	    !netlink_number(netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_STATE), &state))
		return false;
	*qp = (struct host_qp){.qpn = qpn, .type = type, .state = state};
	if (netlink_number(netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_RQPN), &value)) {
		qp->peer_qpn = value;
		/* QP0 is nobody's peer: this one was never connected. */
		qp->has_peer = value != 0;
	}
	if (netlink_number(netlink_find_nested(entry, RDMA_NLDEV_ATTR_PORT_INDEX), &value))
		qp->port = value;
	if (netlink_number(netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_PID), &value))
		qp->pid = value;
	netlink_text(netlink_find_nested(entry, RDMA_NLDEV_ATTR_RES_KERN_NAME), qp->owner,
		     sizeof(qp->owner));
	return true;
}

int
qp_parse(const struct nlmsghdr *message, void *qp_parser)
{
	const struct nlattr *table = netlink_find(message, 0, RDMA_NLDEV_ATTR_RES_QP);
	const struct qp_parser *parser = qp_parser;
	const struct nlattr *entry;
	struct host_qp qp;

	if (table == NULL)
		return MNL_CB_OK;
	mnl_attr_for_each_nested(entry, table)
		if (mnl_attr_get_type(entry) == RDMA_NLDEV_ATTR_RES_QP_ENTRY &&
		    parse_entry(entry, &qp))
			parser->callback(parser->arg, &qp);
	return MNL_CB_OK;
}

/* There may be a great many healthy QPs, and nobody asks whose they are. */
static void
deliver_named(void *arg, const struct host_qp *qp)
{
	const struct qp_parser *caller = arg;
	struct host_qp named = *qp;

	if (qp->pid != 0 && (qp->state == QP_STATE_ERROR || qp->state == QP_STATE_SQ_ERROR))
		name_process(&named);
	caller->callback(caller->arg, &named);
}

int
host_qp_list(const struct host_device *device, host_qp_callback *callback, void *arg,
	     struct util_error *error)
{
	struct qp_parser caller = {.callback = callback, .arg = arg};
	struct qp_parser parser = {.callback = deliver_named, .arg = &caller};
	struct index_search search = {.name = device->rdma};
	union netlink_request request = {0};
	struct nlmsghdr *message = start_dump(&request, RDMA_NLDEV_CMD_GET);
	int ret;

	if (device->rdma[0] == '\0')
		return util_fail(error, EOPNOTSUPP, "the kernel has no QPs on %s", device->pci);
	ret = netlink_ask(NETLINK_RDMA, message, parse_device, &search);
	if (ret == 0 && !search.found)
		ret = -ENODEV;
	if (ret == 0) {
		message = start_dump(&request, RDMA_NLDEV_CMD_RES_QP_GET);
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, search.index);
		ret = netlink_ask(NETLINK_RDMA, message, qp_parse, &parser);
	}
	if (ret < 0)
		return util_fail(error, -ret, "RDMA netlink cannot list the QPs of %s: %s",
				 device->rdma, strerror(-ret));
	return 0;
}
