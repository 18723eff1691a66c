/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The private socket on which a process answers for its monitors, with or without DPDK's telemetry.
 * A connection carries one request and its reply. The request is a line, COMMAND[,PARAMETERS].
 * The reply is a line for each field, with tabs between the parts:
 *
 *   n NAME NUMBER    i NAME SIGNED    t NAME TEXT    {    } NAME
 *
 * The braces enclose a nested object, and a line with a dot ends the reply. It is not JSON, since a
 * JSON library's symbols would clash with an application's own, such as Open vSwitch's.
 */

#ifndef QUERY_H
#define QUERY_H

#include "util.h"

/* The sockets' names, in DPDK's runtime directory or the daemon's. */
#define QUERY_SOCKET_GLOB "nicdiag.*.sock"
#define QUERY_REQUEST_SIZE 1024
/* A page of records or counters ends at about this size. The reply then says that there is more. */
#define QUERY_PAGE_BYTES (256 << 10)

/*
 * Asks, and fills @reply, in which a failed command has an `error` text. Any thread. Fails with
 * -ENOENT or -ECONNREFUSED if nobody listens, -ETIMEDOUT if the whole reply has not come in
 * @timeout_ms, and -EPROTO if it is malformed or cut short.
 */
int query_ask(const char *path, const char *request, unsigned int timeout_ms,
	      struct util_fields *reply, struct util_error *error);

struct query_server;

/* @params is NULL if the request has none. */
typedef void query_handler(const char *command, const char *params, struct util_fields *reply);

/* Listens on a new socket in @directory, and removes those that dead processes left there. */
int query_server_open(const char *directory, struct query_server **result,
		      struct util_error *error);
/* Serves until query_server_stop(), and never waits for one client. A socket that is removed is
 * made again. */
void query_server_run(struct query_server *server, query_handler *handler);
/* Has query_server_run() return. Any thread. */
void query_server_stop(struct query_server *server);
/* Removes the socket. */
void query_server_free(struct query_server *server);

#endif /* QUERY_H */
