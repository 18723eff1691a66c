/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "query.h"

#define MAX_CLIENTS 32
#define BACKLOG 128
#define CHECK_MS 2000
#define TEXT_SIZE 4096
#define ACCEPT_RETRY_US 100000

/* An object's lines, as they are collected. */
struct object {
	struct util_fields fields;
	FILE *stream;
	char *text;
	size_t length;
	bool failed;
};

struct client {
	int fd; /* -1 if the entry is free */
	uint64_t number; /* in the order of arrival */
	char request[QUERY_REQUEST_SIZE];
	size_t done; /* bytes read of the request, and then bytes sent of the reply */
	char *reply;
	size_t reply_length;
};

struct query_server {
	struct sockaddr_un address;
	char directory[PATH_MAX];
	bool bound; /* the file at that address is ours */
	int listener;
	int stop;
	uint64_t arrivals;
	struct client clients[MAX_CLIENTS];
};

static struct object *
object_of(struct util_fields *fields)
{
	return UTIL_CONTAINER(fields, struct object, fields);
}

static void
add_number(struct util_fields *fields, const char *name, uint64_t value)
{
	fprintf(object_of(fields)->stream, "n\t%s\t%" PRIu64 "\n", name, value);
}

static void
add_integer(struct util_fields *fields, const char *name, int64_t value)
{
	fprintf(object_of(fields)->stream, "i\t%s\t%" PRId64 "\n", name, value);
}

static void
add_text(struct util_fields *fields, const char *name, const char *value)
{
	char printable[TEXT_SIZE];

	util_escape(printable, sizeof(printable), value, strlen(value));
	fprintf(object_of(fields)->stream, "t\t%s\t%s\n", name, printable);
}

/* Returns the object's text, which the caller frees, or NULL if any of it found no memory. */
static char *
finish_object(struct util_fields *fields, size_t *length)
{
	struct object *object = object_of(fields);
	bool failed = object->failed || ferror(object->stream);
	char *text;

	failed |= fclose(object->stream) != 0;
	text = object->text;
	*length = object->length;
	free(object);
	if (!failed)
		return text;
	free(text);
	return NULL;
}

static bool
end_object(struct util_fields *fields, const char *name, struct util_fields *child)
{
	struct object *parent = object_of(fields);
	size_t length, used = (size_t)ftell(parent->stream);
	char *text = finish_object(child, &length);
	bool fits = used == 0 || used + length <= QUERY_PAGE_BYTES;

	parent->failed |= text == NULL;
	if (text != NULL && fits)
		fprintf(parent->stream, "{\n%s}\t%s\n", text, name);
	free(text);
	return fits;
}

static struct util_fields *
begin_object(struct util_fields *parent UTIL_UNUSED)
{
	struct object *object = calloc(1, sizeof(*object));

	if (object == NULL)
		return NULL;
	object->fields =
		(struct util_fields){add_number, add_text, add_integer, begin_object, end_object};
	object->stream = open_memstream(&object->text, &object->length);
	if (object->stream != NULL)
		return &object->fields;
	free(object);
	return NULL;
}

static void
disconnect(struct client *client)
{
	util_fd_close(client->fd);
	free(client->reply);
	*client = (struct client){.fd = -1};
}

static void
answer(struct client *client, query_handler *handler)
{
	struct util_fields *reply = begin_object(NULL);
	char *params = client->request;
	const char *command = strsep(&params, ",");

	if (reply == NULL)
		return;
	handler(command, params, reply);
	fputs(".\n", object_of(reply)->stream);
	client->reply = finish_object(reply, &client->reply_length);
	client->done = 0;
}

/* Returns whether the connection has more to do. */
static bool
serve(struct client *client, query_handler *handler)
{
	ssize_t count;

	if (client->reply == NULL) {
		char *end;

		count = recv(client->fd, client->request + client->done,
			     sizeof(client->request) - client->done, 0);
		if (count <= 0)
			return count < 0 && errno == EAGAIN;
		client->done += (size_t)count;
		end = memchr(client->request, '\n', client->done);
		if (end == NULL)
			return client->done < sizeof(client->request);
		*end = '\0';
		answer(client, handler);
		if (client->reply == NULL)
			return false;
	}
	count = send(client->fd, client->reply + client->done, client->reply_length - client->done,
		     MSG_NOSIGNAL);
	if (count < 0)
		return errno == EAGAIN;
	client->done += (size_t)count;
	return client->done < client->reply_length;
}

/* When all entries are taken the oldest client goes, so silent ones cannot keep others out. */
static void
accept_client(struct query_server *server)
{
	int fd = util_fd_own(accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
	struct client *oldest = server->clients;

	if (fd < 0) {
		/* With no descriptor to spare the listener stays readable, and we would spin. */
		if (errno != EAGAIN)
			usleep(ACCEPT_RETRY_US);
		return;
	}
	for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
		if (server->clients[i].number < oldest->number)
			oldest = &server->clients[i];
	}
	disconnect(oldest);
	oldest->fd = fd;
	oldest->number = ++server->arrivals;
}

static void
remove_dead_sockets(const char *directory)
{
	char pattern[PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/" QUERY_SOCKET_GLOB, directory);
	if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct sockaddr_un address = {.sun_family = AF_UNIX};
		int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		struct stat status;

		snprintf(address.sun_path, sizeof(address.sun_path), "%s", found.gl_pathv[i]);
		/* A socket gets its mode once it listens, so one that is being made is left alone.
		 */
		if (stat(address.sun_path, &status) == 0 && status.st_mode == (S_IFSOCK | 0600) &&
		    connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 &&
		    errno == ECONNREFUSED)
			unlink(address.sun_path);
		util_fd_close(fd);
	}
	globfree(&found);
}

/* Containers that share a directory can have the same pid, so a number follows it. */
static int
bind_socket(struct query_server *server)
{
	struct sockaddr_un *address = &server->address;

	for (unsigned int number = 0;; number++) {
		if ((size_t)snprintf(address->sun_path, sizeof(address->sun_path),
				     "%s/nicdiag.%d.%u.sock", server->directory, getpid(),
				     number) >= sizeof(address->sun_path))
			return -ENAMETOOLONG;
		if (bind(server->listener, (struct sockaddr *)address, sizeof(*address)) == 0)
			return 0;
		if (errno != EADDRINUSE)
			return -errno;
	}
}

static int
start_listening(struct query_server *server)
{
	int ret;

	server->listener =
		util_fd_own(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	/* The file takes this mode, so nobody else can connect even for a moment. */
	if (server->listener < 0 || fchmod(server->listener, 0) != 0)
		return -errno;
	ret = bind_socket(server);
	if (ret == 0 && (listen(server->listener, BACKLOG) != 0 ||
			 chmod(server->address.sun_path, 0600) != 0)) {
		ret = -errno;
		unlink(server->address.sun_path);
	}
	server->bound = ret == 0;
	return ret;
}

/* People clear DPDK's runtime directory between runs, which must not hide a process for good. */
static void
listen_again_if_removed(struct query_server *server)
{
	struct util_error ignored;

	if (server->bound && access(server->address.sun_path, F_OK) == 0)
		return;
	util_fd_close(server->listener);
	server->bound = false;
	util_make_directories(server->directory, &ignored);
	start_listening(server);
}

void
query_server_run(struct query_server *server, query_handler *handler)
{
	struct pollfd fds[MAX_CLIENTS + 2] = {[MAX_CLIENTS + 1] = {server->stop, POLLIN}};

	while (fds[MAX_CLIENTS + 1].revents == 0) {
		listen_again_if_removed(server);
		fds[MAX_CLIENTS] = (struct pollfd){server->bound ? server->listener : -1, POLLIN};
		for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
			fds[i].fd = server->clients[i].fd;
			fds[i].events = server->clients[i].reply == NULL ? POLLIN : POLLOUT;
		}
		if (poll(fds, UTIL_DIM(fds), CHECK_MS) < 0) {
			usleep(ACCEPT_RETRY_US);
			continue;
		}
		for (unsigned int i = 0; i < MAX_CLIENTS; i++) {
			if (fds[i].revents != 0 && !serve(&server->clients[i], handler))
				disconnect(&server->clients[i]);
		}
		if (fds[MAX_CLIENTS].revents != 0)
			accept_client(server);
	}
}

int
query_server_open(const char *directory, struct query_server **result, struct util_error *error)
{
	struct query_server *server = calloc(1, sizeof(*server));
	int ret;

	if (server == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the query server");
	server->address.sun_family = AF_UNIX;
	for (unsigned int i = 0; i < MAX_CLIENTS; i++)
		server->clients[i].fd = -1;
	remove_dead_sockets(directory);
	snprintf(server->directory, sizeof(server->directory), "%s", directory);
	server->listener = -1;
	server->stop = util_fd_own(eventfd(0, EFD_CLOEXEC));
	ret = server->stop < 0 ? -errno : start_listening(server);
	if (ret < 0) {
		query_server_free(server);
		return util_fail(error, -ret, "cannot make a socket in %s: %s", directory,
				 strerror(-ret));
	}
	*result = server;
	return 0;
}

void
query_server_stop(struct query_server *server)
{
	eventfd_write(server->stop, 1);
}

void
query_server_free(struct query_server *server)
{
	for (unsigned int i = 0; i < MAX_CLIENTS; i++)
		disconnect(&server->clients[i]);
	if (server->bound)
		unlink(server->address.sun_path);
	util_fd_close(server->listener);
	util_fd_close(server->stop);
	free(server);
}
