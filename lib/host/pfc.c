/* SPDX-License-Identifier: BSD-3-Clause */

/* Priority flow control, as DCB netlink shows it. */

#include <errno.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "host_netlink.h"

int
pfc_parse(const struct nlmsghdr *message, void *int_priorities)
{
	const struct nlattr *pfc = netlink_find_nested(
		netlink_find(message, sizeof(struct dcbmsg), DCB_ATTR_IEEE), DCB_ATTR_IEEE_PFC);
	const size_t at = offsetof(struct ieee_pfc, pfc_en);

	if (pfc != NULL && mnl_attr_get_payload_len(pfc) > at)
		*(int *)int_priorities = ((const uint8_t *)mnl_attr_get_payload(pfc))[at];
	return MNL_CB_OK;
}

int
host_pfc_read(const char *netdev, uint8_t *priorities)
{
	union netlink_request request = {0};
	struct nlmsghdr *message = mnl_nlmsg_put_header(&request);
	struct dcbmsg *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	int found = -1, ret;

	message->nlmsg_type = RTM_GETDCB;
	header->cmd = DCB_CMD_IEEE_GET;
	mnl_attr_put_strz(message, DCB_ATTR_IFNAME, netdev);
	ret = netlink_ask(NETLINK_ROUTE, message, pfc_parse, &found);
	*priorities = (uint8_t)MAX(found, 0);
	return ret == 0 && found < 0 ? -EOPNOTSUPP : ret;
}
