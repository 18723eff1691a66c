/* SPDX-License-Identifier: BSD-3-Clause */

/* The reply is untrusted: root's daemon asks the processes of other users. */

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "query.h"

#define MAX_REPLY_BYTES (2 * QUERY_PAGE_BYTES)
#define MAX_DEPTH 8

static int
send_request(int fd, const char *path, const char *request, unsigned int timeout_ms)
{
	struct timeval limit = {timeout_ms / 1000, (suseconds_t)(timeout_ms % 1000) * 1000};
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	char line[QUERY_REQUEST_SIZE];
	size_t length = (size_t)snprintf(line, sizeof(line), "%s\n", request);

	if (length >= sizeof(line) || strchr(request, '\n') != NULL)
		return -EINVAL;
	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s", path) >=
	    sizeof(address.sun_path))
		return -ENAMETOOLONG;
	/* This also bounds the wait for room in the listener's backlog. */
	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) != 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    send(fd, line, length, MSG_NOSIGNAL) < 0)
		return errno == EAGAIN ? -ETIMEDOUT : -errno;
	return 0;
}

static int
read_reply(int fd, char *text, uint64_t deadline)
{
	size_t length = 0;
	ssize_t count = 1;

	while (count != 0) {
		int64_t left = (int64_t)(deadline - util_clock_ns(CLOCK_MONOTONIC));

		if (left < 0 || poll(&(struct pollfd){fd, POLLIN}, 1, (int)(left / NS_PER_MS)) == 0)
			return -ETIMEDOUT;
		count = recv(fd, text + length, MAX_REPLY_BYTES - length, MSG_DONTWAIT);
		if (count < 0 && errno != EAGAIN)
			return -errno;
		length += (size_t)MAX(count, 0);
	}
	text[length] = '\0';
	for (size_t i = 0; i < length; i++) {
		if ((text[i] < ' ' || text[i] > '~') && text[i] != '\t' && text[i] != '\n')
			return -EPROTO;
	}
	return 0;
}

static bool
take_field(struct util_fields *fields, const char *type, const char *name, const char *value)
{
	bool negative = value[0] == '-';
	uint64_t number;

	if (strcmp(type, "t") == 0 && strchr(value, '\t') == NULL)
		fields->text(fields, name, value);
	else if (strcmp(type, "n") == 0 && util_parse_number(value, UINT64_MAX, &number) == 0)
		fields->number(fields, name, number);
	else if (strcmp(type, "i") == 0 &&
		 util_parse_number(value + negative, (uint64_t)INT64_MAX + negative, &number) == 0)
		fields->integer(fields, name, (int64_t)(negative ? -number : number));
	else
		return false;
	return true;
}

static int
parse_reply(char *text, struct util_fields *reply)
{
	struct util_fields *open[MAX_DEPTH] = {reply};
	unsigned int depth = 0;
	int ret = -EPROTO;
	char *line;

	while ((line = strsep(&text, "\n")) != NULL) {
		const char *type = strsep(&line, "\t"), *name = strsep(&line, "\t");

		if (strcmp(type, "{") == 0 && depth + 1 < MAX_DEPTH) {
			open[depth + 1] = open[depth]->begin(open[depth]);
			if (open[depth + 1] == NULL)
				break;
			depth++;
		} else if (strcmp(type, "}") == 0 && depth > 0 && name != NULL) {
			depth--;
			open[depth]->end(open[depth], name, open[depth + 1]);
		} else if (line == NULL || !take_field(open[depth], type, name, line)) {
			ret = strcmp(type, ".") == 0 && depth == 0 ? 0 : -EPROTO;
			break;
		}
	}
	for (; depth > 0; depth--)
		open[depth - 1]->end(open[depth - 1], "incomplete", open[depth]);
	return ret;
}

int
query_ask(const char *path, const char *request, unsigned int timeout_ms, struct util_fields *reply,
	  struct util_error *error)
{
	uint64_t deadline = util_clock_ns(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS;
	char *text = malloc(MAX_REPLY_BYTES + 1);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int ret = text == NULL || fd < 0 ? -errno : send_request(fd, path, request, timeout_ms);

	if (ret == 0 && text != NULL)
		ret = read_reply(fd, text, deadline);
	if (ret == 0)
		ret = parse_reply(text, reply);
	util_fd_close(fd);
	free(text);
	if (ret == -ETIMEDOUT)
		return util_fail(error, ETIMEDOUT, "%s gave no answer in %u ms", path, timeout_ms);
	return ret < 0 ? util_fail(error, -ret, "cannot ask %s: %s", path, strerror(-ret)) : 0;
}
