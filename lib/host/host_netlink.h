/* SPDX-License-Identifier: BSD-3-Clause */

/* Netlink requests, and the parsers of their replies, which do no I/O. */

#ifndef HOST_NETLINK_H
#define HOST_NETLINK_H

#include <libmnl/libmnl.h>

#include "host.h"

#define NETLINK_REQUEST_SIZE 256

union netlink_request {
	struct nlmsghdr header;
	char bytes[NETLINK_REQUEST_SIZE];
};

/*
 * Sends @request and gives each reply to @parse. Every request has a socket of its own, so that
 * no late reply can be taken for another's. Returns 0 or a negative errno.
 */
int netlink_ask(int protocol, struct nlmsghdr *request, mnl_cb_t parse, void *arg);
/* Finds the id of a generic netlink family. Fails with -EOPNOTSUPP if the kernel has none such. */
int netlink_family(const char *name, uint16_t *id, struct util_error *error);
/* Starts a generic netlink request in @request, which must be zeroed. */
struct nlmsghdr *netlink_start_generic(union netlink_request *request, uint16_t family,
				       uint8_t command);
/* One datagram of a reply. Returns 1 if more are to come, 0 at the end, or a negative errno. */
int netlink_parse(const void *datagram, size_t length, mnl_cb_t parse, void *arg);

/* The attribute of that type, or NULL. The others take NULL, and return false for a bad value. */
const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t header_size,
				  uint16_t type);
const struct nlattr *netlink_find_nested(const struct nlattr *nest, uint16_t type);
bool netlink_number(const struct nlattr *attribute, uint64_t *value);
bool netlink_text(const struct nlattr *attribute, char *text, size_t size);

/* A diagnosis or a dump is a flat run of names, values and brackets, cut anywhere into replies. */
struct fmsg_parser {
	struct fault_health *health;
	struct host_sink *sink;
	struct host_message message;
	char name[HOST_NAME_SIZE]; /* the latest */
	unsigned int index; /* how many values have followed it */
	bool in_buffer;
};

struct qp_parser {
	host_qp_callback *callback;
	void *arg;
};

struct connection_parser {
	host_connection_callback *callback;
	void *arg;
};

typedef void rdma_counter_callback(void *arg, const char *name, uint64_t value);

/* Firmware. The hw_counters of a port, from one query. Returns 0 or a negative errno. */
int rdma_read_counters(const char *rdma, unsigned int port, rdma_counter_callback *callback,
		       void *arg);

int devlink_parse_reporter(const struct nlmsghdr *message, void *host_reporter);
int devlink_parse_fmsg(const struct nlmsghdr *message, void *fmsg_parser);
int pfc_parse(const struct nlmsghdr *message, void *int_priorities);
int rdma_parse_connections(const struct nlmsghdr *message, void *connection_parser);
int rdma_parse_qps(const struct nlmsghdr *message, void *qp_parser);

#endif /* HOST_NETLINK_H */
