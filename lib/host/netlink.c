/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "host_netlink.h"

#define REPLY_SIZE 32768 /* the most that the kernel puts in one datagram of a dump */
#define REPLY_TIMEOUT_SEC 5
#define MAX_ERRNO 4095

/* Both kinds of last message start with an error code; libmnl would ignore NLMSG_DONE's. */
static int
parse_end(const struct nlmsghdr *message, void *arg UTIL_UNUSED)
{
	int code = 0;

	if (mnl_nlmsg_get_payload_len(message) >= sizeof(code))
		memcpy(&code, mnl_nlmsg_get_payload(message), sizeof(code));
	if (code >= 0)
		return MNL_CB_STOP;
	errno = code >= -MAX_ERRNO ? -code : EBADMSG;
	return MNL_CB_ERROR;
}

/* libmnl skips what does not fit in silence, and takes a length over INT_MAX for a short one. */
static bool
is_framed(const char *datagram, size_t length)
{
	while (length >= sizeof(struct nlmsghdr)) {
		size_t size = ((const struct nlmsghdr *)(const void *)datagram)->nlmsg_len;

		if (size < sizeof(struct nlmsghdr) || size > length || size != MNL_ALIGN(size))
			return false;
		datagram += size;
		length -= size;
	}
	return length == 0;
}

int
netlink_parse(const void *datagram, size_t length, mnl_cb_t parse, void *arg)
{
	mnl_cb_t ends[] = {[NLMSG_ERROR] = parse_end, [NLMSG_DONE] = parse_end};
	int ret;

	if (!is_framed(datagram, length))
		return -EBADMSG;
	ret = mnl_cb_run2(datagram, length, 0, 0, parse, arg, ends, UTIL_DIM(ends));
	if (ret != MNL_CB_ERROR)
		return ret;
	/* libmnl's word for a dump during which the list changed. */
	return errno == EINTR ? -EAGAIN : -errno;
}

static int
receive_all(struct mnl_socket *channel, mnl_cb_t parse, void *arg)
{
	void *reply = malloc(REPLY_SIZE);
	int ret = reply != NULL ? 1 : -ENOMEM;

	while (ret > 0) {
		ssize_t length = mnl_socket_recvfrom(channel, reply, REPLY_SIZE);

		if (length >= 0)
			ret = netlink_parse(reply, length, parse, arg);
		else if (errno != EINTR)
			ret = errno == EAGAIN ? -ETIMEDOUT : -errno;
	}
	free(reply);
	return ret;
}

int
netlink_ask(int protocol, struct nlmsghdr *request, mnl_cb_t parse, void *arg)
{
	const struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_SEC};
	struct mnl_socket *channel = mnl_socket_open2(protocol, SOCK_CLOEXEC);
	int ret;

	if (channel == NULL)
		return -errno;
	/* Hung firmware can keep a request waiting for a minute. */
	util_fd_own(mnl_socket_get_fd(channel));
	request->nlmsg_flags |= NLM_F_REQUEST | NLM_F_ACK;
	if (setsockopt(mnl_socket_get_fd(channel), SOL_SOCKET, SO_RCVTIMEO, &timeout,
		       sizeof(timeout)) != 0 ||
	    mnl_socket_sendto(channel, request, request->nlmsg_len) < 0)
		ret = -errno;
	else
		ret = receive_all(channel, parse, arg);
	util_fd_disown(mnl_socket_get_fd(channel));
	mnl_socket_close(channel);
	return ret;
}

struct nlmsghdr *
netlink_start_generic(union netlink_request *request, uint16_t family, uint8_t command)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(request);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = family;
	header->cmd = command;
	header->version = 1;
	return message;
}

static int
parse_family(const struct nlmsghdr *message, void *id)
{
	netlink_number(netlink_find(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID), id);
	return MNL_CB_OK;
}

int
netlink_family(const char *name, uint16_t *id, struct util_error *error)
{
	union netlink_request request = {0};
	struct nlmsghdr *message =
		netlink_start_generic(&request, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	uint64_t found = 0;
	int ret;

	mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, name);
	ret = netlink_ask(NETLINK_GENERIC, message, parse_family, &found);
	if (ret < 0 && ret != -ENOENT)
		return util_fail(error, -ret, "cannot reach %s through netlink: %s", name,
				 strerror(-ret));
	*id = (uint16_t)found;
	return found != 0 ? 0 : util_fail(error, EOPNOTSUPP, "the kernel has no %s netlink", name);
}

const struct nlattr *
netlink_find(const struct nlmsghdr *message, size_t header_size, uint16_t type)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, header_size)
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	return NULL;
}

const struct nlattr *
netlink_find_nested(const struct nlattr *nest, uint16_t type)
{
	const struct nlattr *attribute;

	if (nest == NULL)
		return NULL;
	mnl_attr_for_each_nested(attribute, nest)
		if (mnl_attr_get_type(attribute) == type)
			return attribute;
	return NULL;
}

bool
netlink_number(const struct nlattr *attribute, uint64_t *value)
{
	switch (attribute != NULL ? mnl_attr_get_payload_len(attribute) : 0) {
	case sizeof(uint8_t):
		*value = mnl_attr_get_u8(attribute);
		return true;
	case sizeof(uint16_t):
		*value = mnl_attr_get_u16(attribute);
		return true;
	case sizeof(uint32_t):
		*value = mnl_attr_get_u32(attribute);
		return true;
	case sizeof(uint64_t):
		*value = mnl_attr_get_u64(attribute);
		return true;
	default:
		return false;
	}
}

bool
netlink_text(const struct nlattr *attribute, char *text, size_t size)
{
	const char *value;

	text[0] = '\0';
	if (attribute == NULL || mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) < 0)
		return false;
	value = mnl_attr_get_str(attribute);
	util_escape(text, size, value, strlen(value));
	return true;
}
