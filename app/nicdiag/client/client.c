/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client.h"

#define MAX_REPLY 65536 /* DPDK's own limit is 16 KiB */
#define MAX_DEPTH 8
#define MAX_ASKS 8
#define PIECE_LENGTH 127 /* the longest text that telemetry carries in one value */
#define KEY_SIZE 256
#define ESCAPE_GROWTH 4

int
client_connect(struct client *client, const char *path, int timeout_ms, struct util_error *error)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct timeval patience = {timeout_ms / 1000, timeout_ms % 1000 * 1000L};
	int fd;

	if (strlen(path) >= sizeof(address.sun_path))
		return util_fail(error, ENAMETOOLONG, "%s is too long for a socket's path", path);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	/* DPDK's backlog is one, so clients that come together have to wait their turn. */
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) != 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
		int ret = util_fail(error, errno, "cannot connect to %s: %s", path,
				    errno == EAGAIN ? "the application is not accepting clients"
						    : strerror(errno));

		if (fd >= 0)
			close(fd);
		return ret;
	}
	/* The first message is a greeting. */
	*client =
		(struct client){.connected = true, .fd = fd, .timeout_ms = timeout_ms, .unread = 1};
	snprintf(client->path, sizeof(client->path), "%s", path);
	return 0;
}

void
client_close(struct client *client)
{
	if (client->connected)
		close(client->fd);
	client->connected = false;
}

static int
hung_up(struct client *client, struct util_error *error)
{
	client_close(client);
	if (!client->greeted)
		return util_fail(error, EBUSY, "%s hung up at once; DPDK serves only 10 clients",
				 client->path);
	return util_fail(error, ECONNRESET, "the application has closed %s", client->path);
}

static int
receive(struct client *client, char reply[MAX_REPLY], struct util_error *error)
{
	struct pollfd readable = {.fd = client->fd, .events = POLLIN};
	ssize_t length;

	if (poll(&readable, 1, client->timeout_ms) <= 0)
		return util_fail(error, ETIMEDOUT, "%s has not answered within %d ms", client->path,
				 client->timeout_ms);
	length = recv(client->fd, reply, MAX_REPLY - 1, MSG_DONTWAIT);
	if (length <= 0)
		return hung_up(client, error);
	reply[length] = '\0';
	client->greeted = true;
	client->unread--;
	return 0;
}

static int
exchange(struct client *client, const char *request, char reply[MAX_REPLY],
	 struct util_error *error)
{
	while (client->unread > 0) {
		int ret = receive(client, reply, error);

		if (ret < 0)
			return ret;
	}
	if (send(client->fd, request, strlen(request), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return hung_up(client, error);
	client->unread++;
	return receive(client, reply, error);
}

/* jansson refuses a whole reply for one integer of 64 bits, such as a wr_id; so quote those. */
static void
quote_large_numbers(const char *in, char *out)
{
	bool in_text = false;

	while (*in != '\0') {
		size_t length = in[0] == '\\' && in[1] != '\0' ? 2 : 1;
		bool large = false;

		if (!in_text && isdigit((unsigned char)*in)) {
			length = strspn(in, "0123456789");
			large = strtoull(in, NULL, 10) > INT64_MAX;
		}
		in_text ^= *in == '"';
		if (large)
			*out++ = '"';
		out = mempcpy(out, in, length);
		if (large)
			*out++ = '"';
		in += length;
	}
	*out = '\0';
}

static json_t *
printable_text(const json_t *value)
{
	static char text[ESCAPE_GROWTH * MAX_REPLY];

	util_escape(text, sizeof(text), json_string_value(value), json_string_length(value));
	return json_string(text);
}

static bool
is_full_piece(const json_t *value)
{
	return json_string_length(value) == PIECE_LENGTH;
}

/* A long text comes as KEY, KEY_2, KEY_3 and so on. Takes the later pieces out of @object. */
static void
join_pieces(json_t *object, const char *key, json_t *text)
{
	bool more = is_full_piece(text);

	for (unsigned int number = 2; more; number++) {
		char piece_key[KEY_SIZE];
		json_t *joined;
		json_t *piece;

		snprintf(piece_key, sizeof(piece_key), "%.200s_%u", key, number);
		piece = json_object_get(object, piece_key);
		if (!json_is_string(piece))
			return;
		more = is_full_piece(piece);
		joined = json_sprintf("%s%s", json_string_value(text), json_string_value(piece));
		json_string_set(text, json_string_value(joined));
		json_decref(joined);
		json_object_del(object, piece_key);
	}
}

/* NOLINTBEGIN(misc-no-recursion): the depth is bounded. */
static json_t *
tidy(json_t *value, unsigned int depth)
{
	const char *key;
	json_t *member;
	json_t *copy;
	size_t index;

	if (depth > MAX_DEPTH)
		return json_null();
	switch (json_typeof(value)) {
	case JSON_STRING:
		return printable_text(value);
	case JSON_ARRAY:
		copy = json_array();
		json_array_foreach(value, index, member)
			json_array_append_new(copy, tidy(member, depth + 1));
		return copy;
	case JSON_OBJECT:
		copy = json_object();
		json_object_foreach(value, key, member) {
			char printable_key[KEY_SIZE];

			join_pieces(value, key, member);
			util_escape(printable_key, sizeof(printable_key), key, strlen(key));
			json_object_set_new(copy, printable_key, tidy(member, depth + 1));
		}
		return copy;
	default:
		return json_incref(value);
	}
}
/* NOLINTEND(misc-no-recursion) */

/* The reply is an object whose one key is the command. */
static json_t *
parse(const char *request, const char *reply)
{
	static char quoted[2 * MAX_REPLY];
	json_t *value;
	json_t *whole;

	quote_large_numbers(reply, quoted);
	whole = json_loads(quoted, 0, NULL);
	value = json_object_getn(whole, request, strcspn(request, ","));
	if (value != NULL)
		value = tidy(value, 0);
	json_decref(whole);
	return value;
}

/* DPDK before 26.07 can give a request the parameters of another client's, or none. */
static bool
answers_another(const json_t *value, const char *request)
{
	const char *answered = json_string_value(json_object_get(value, "params"));
	const char *comma = strchr(request, ',');

	return answered != NULL && strcmp(answered, comma != NULL ? comma + 1 : "") != 0;
}

static int
ask_until_answered(struct client *client, const char *request, json_t **value,
		   struct util_error *error)
{
	static char reply[MAX_REPLY];

	for (int i = 0; i < MAX_ASKS; i++) {
		int ret = exchange(client, request, reply, error);

		if (ret < 0)
			return ret;
		*value = parse(request, reply);
		if (!answers_another(*value, request)) {
			json_object_del(*value, "params");
			return 0;
		}
		json_decref(*value);
		*value = NULL;
	}
	client_close(client);
	return util_fail(error, EPROTO, "%s answered %s with other parameters, %d times",
			 client->path, request, MAX_ASKS);
}

int
client_ask(struct client *client, const char *request, json_t **value, struct util_error *error)
{
	const char *refusal;
	int ret;

	*value = NULL;
	if (!client->connected)
		return hung_up(client, error);
	ret = ask_until_answered(client, request, value, error);
	if (ret < 0)
		return ret;
	if (*value == NULL) {
		client_close(client);
		return util_fail(error, EPROTO, "%s answered %s with something that is no reply",
				 client->path, request);
	}
	refusal = json_string_value(json_object_get(*value, "error"));
	if (refusal != NULL)
		ret = util_fail(error, EREMOTEIO, "%s: %s", request, refusal);
	else if (json_is_null(*value))
		ret = util_fail(error, ENOSYS, "the application at %s has not loaded nicdiag",
				client->path);
	if (ret < 0) {
		json_decref(*value);
		*value = NULL;
	}
	return ret;
}
