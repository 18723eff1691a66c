/* SPDX-License-Identifier: BSD-3-Clause */

/* Serves the metrics over HTTP, from one thread. */

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "metrics.h"

#define LOOPBACK "127.0.0.1"
#define MAX_CLIENTS 256
#define IDLE_SECONDS 10

struct metrics_server {
	struct selection selection;
	struct MHD_Daemon *daemon;
	json_t *last_scrape;
	struct MHD_Connection *clients[MAX_CLIENTS]; /* the oldest first */
	size_t client_count;
};

static void
forget_client(struct metrics_server *server, const struct MHD_Connection *connection)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->client_count; i++)
		if (server->clients[i] != connection)
			server->clients[kept++] = server->clients[i];
	server->client_count = kept;
}

/* A new client takes the oldest one's place, so that silent clients cannot keep a scrape out. */
static void
track_client(void *arg, struct MHD_Connection *connection, void **context UTIL_UNUSED,
	     enum MHD_ConnectionNotificationCode change)
{
	struct metrics_server *server = arg;

	if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
		forget_client(server, connection);
		return;
	}
	if (server->client_count == MAX_CLIENTS) {
		struct MHD_Connection *oldest = server->clients[0];

		shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)
				 ->connect_fd,
			 SHUT_RDWR);
		forget_client(server, oldest);
	}
	server->clients[server->client_count++] = connection;
}

/* Takes over @response. */
static enum MHD_Result
respond(struct MHD_Connection *connection, unsigned int status, struct MHD_Response *response)
{
	enum MHD_Result result;

	if (response == NULL)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static struct MHD_Response *
hint(void)
{
	static char text[] = "nicdiag answers GET /metrics\n";

	return MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_PERSISTENT);
}

static struct MHD_Response *
scrape_now(struct metrics_server *server)
{
	struct MHD_Response *response = NULL;
	char *body = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&body, &size);
	json_t *scrape;

	if (out == NULL)
		return NULL;
	scrape = metrics_collect(&server->selection, server->last_scrape);
	metrics_write(out, scrape, server->selection.file_prefix);
	json_decref(server->last_scrape);
	server->last_scrape = scrape;
	if (fclose(out) == 0)
		response = MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_COPY);
	free(body);
	return response;
}

static enum MHD_Result
answer(void *server, struct MHD_Connection *connection, const char *url, const char *method,
       const char *version UTIL_UNUSED, const char *upload UTIL_UNUSED,
       size_t *upload_size UTIL_UNUSED, void **request UTIL_UNUSED)
{
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, hint());
	if (strcmp(url, "/metrics") != 0)
		return respond(connection, MHD_HTTP_NOT_FOUND, hint());
	return respond(connection, MHD_HTTP_OK, scrape_now(server));
}

/* Takes PORT, :PORT, HOST:PORT and [IPV6]:PORT. */
static struct addrinfo *
resolve(const char *address)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
	const char *colon = strrchr(address, ':');
	const char *port = colon != NULL ? colon + 1 : address;
	char host[NI_MAXHOST] = LOOPBACK;
	struct addrinfo *found;
	uint64_t number;
	int failure;

	if (util_parse_number(port, UINT16_MAX, &number) < 0) {
		cli_warn("--listen: '%s' does not end in a port from 0 to 65535", address);
		return NULL;
	}
	if (colon != NULL && colon > address) {
		int bracket = address[0] == '[' && colon[-1] == ']';

		snprintf(host, sizeof(host), "%.*s", (int)(colon - address) - 2 * bracket,
			 address + bracket);
	}
	failure = getaddrinfo(host, port, &hints, &found);
	if (failure == 0)
		return found;
	cli_warn("--listen: %s: %s", address, gai_strerror(failure));
	return NULL;
}

static int
listen_on(const char *address)
{
	struct addrinfo *found = resolve(address);
	const int on = 1;
	int fd;

	if (found == NULL)
		return -1;
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
	    bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
		cli_warn("cannot listen on %s: %s", address, strerror(errno));
		if (fd >= 0)
			close(fd);
		fd = -1;
	}
	freeaddrinfo(found);
	return fd;
}

/* With port 0, only the socket knows. */
static void
announce(int fd)
{
	struct sockaddr_storage bound = {0};
	socklen_t length = sizeof(bound);
	char host[NI_MAXHOST];
	char port[NI_MAXSERV];

	if (getsockname(fd, (struct sockaddr *)&bound, &length) != 0 ||
	    getnameinfo((struct sockaddr *)&bound, length, host, sizeof(host), port, sizeof(port),
			NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		return;
	printf(bound.ss_family == AF_INET6 ? "serving http://[%s]:%s/metrics\n"
					   : "serving http://%s:%s/metrics\n",
	       host, port);
	fflush(stdout);
}

struct metrics_server *
metrics_server_start(const struct selection *selection, const char *address)
{
	int fd = listen_on(address);
	struct metrics_server *server;

	if (fd < 0)
		return NULL;
	server = calloc(1, sizeof(*server));
	if (server != NULL) {
		server->selection = *selection;
		/* The library's limit leaves room for displaced clients that it has yet to close.
		 */
		server->daemon = MHD_start_daemon(
			MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
			MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, 2 * MAX_CLIENTS,
			MHD_OPTION_NOTIFY_CONNECTION, track_client, server,
			MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	}
	if (server == NULL || server->daemon == NULL) {
		cli_warn("cannot start the HTTP server");
		free(server);
		return NULL;
	}
	announce(fd);
	return server;
}

void
metrics_server_stop(struct metrics_server *server)
{
	MHD_stop_daemon(server->daemon);
	json_decref(server->last_scrape);
	free(server);
}
