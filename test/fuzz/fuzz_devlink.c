/* SPDX-License-Identifier: BSD-3-Clause */

/* The input goes to each parser of netlink replies: as a datagram, and as one message's body. */

#include <stdlib.h>
#include <string.h>

#include "host_netlink.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void
check_printable(const char *text, size_t size)
{
	size_t length = strnlen(text, size);

	if (length == size)
		abort();
	for (size_t i = 0; i < length; i++)
		if (text[i] < ' ' || text[i] > '~')
			abort();
}

static void
take_message(struct host_sink *sink UTIL_UNUSED, const struct host_message *message)
{
	if (memchr(message->text, '\0', message->length) != NULL)
		abort();
}

static void
take_qp(void *arg UTIL_UNUSED, const struct host_qp *qp)
{
	check_printable(qp->owner, sizeof(qp->owner));
}

static void
take_connection(void *arg UTIL_UNUSED, const struct host_connection *connection UTIL_UNUSED)
{
}

static void
parse_all(const void *datagram, size_t size)
{
	struct host_sink sink = {.message = take_message};
	struct host_reporter reporter = {0};
	struct fault_health health = {0};

	netlink_parse(datagram, size, devlink_parse_reporter, &reporter);
	check_printable(reporter.name, sizeof(reporter.name));
	netlink_parse(datagram, size, devlink_parse_fmsg,
		      &(struct fmsg_parser){.health = &health, .sink = &sink});
	netlink_parse(datagram, size, rdma_parse_connections,
		      &(struct connection_parser){.callback = take_connection});
	netlink_parse(datagram, size, rdma_parse_qps, &(struct qp_parser){.callback = take_qp});
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t length = MNL_NLMSG_HDRLEN + MNL_ALIGN(size);
	struct nlmsghdr *message = calloc(1, length);

	if (message == NULL)
		return 0;
	*message = (struct nlmsghdr){.nlmsg_len = length, .nlmsg_type = NLMSG_MIN_TYPE};
	memcpy(mnl_nlmsg_get_payload(message), data, size);
	parse_all(message, length);
	parse_all(mnl_nlmsg_get_payload(message), size);
	free(message);
	return 0;
}
