/* SPDX-License-Identifier: BSD-3-Clause */

/* Both ends of the query socket, and each against a peer that misbehaves. */

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cmocka.h>

#include "query.h"

#define PATIENCE_MS 60000

static char directory[] = "/tmp/nicdiag-query-XXXXXX";
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static struct query_server *server;
static pthread_t thread;
static char seen[256];
static unsigned int objects;

#define NOTE(...) snprintf(seen + strlen(seen), sizeof(seen) - strlen(seen), __VA_ARGS__)

static void
note_number(struct util_fields *fields UTIL_UNUSED, const char *name, uint64_t value)
{
	NOTE("%s=%" PRIu64 " ", name, value);
}

static void
note_text(struct util_fields *fields UTIL_UNUSED, const char *name, const char *value)
{
	NOTE("%s='%s' ", name, value);
}

static void
note_integer(struct util_fields *fields UTIL_UNUSED, const char *name, int64_t value)
{
	NOTE("%s=%" PRId64 " ", name, value);
}

static struct util_fields *
note_begin(struct util_fields *fields)
{
	NOTE("{ ");
	return fields;
}

static bool
note_end(struct util_fields *fields UTIL_UNUSED, const char *name,
	 struct util_fields *child UTIL_UNUSED)
{
	NOTE("}%s ", name);
	objects++;
	return true;
}

static int
ask(const char *path, const char *request, unsigned int timeout_ms)
{
	struct util_fields fields = {note_number, note_text, note_integer, note_begin, note_end};
	struct util_error error;

	seen[0] = '\0';
	objects = 0;
	return query_ask(path, request, timeout_ms, &fields, &error);
}

static void
answer(const char *command, const char *params, struct util_fields *reply)
{
	struct util_fields *inner = reply->begin(reply);
	bool room = strcmp(command, "endless") == 0;

	while (room) {
		struct util_fields *entry = inner->begin(inner);

		entry->text(entry, "padding", "................................................");
		room = inner->end(inner, "entry", entry);
	}
	inner->integer(inner, "least", INT64_MIN);
	reply->end(reply, "inner", inner);
	reply->number(reply, "most", UINT64_MAX);
	reply->text(reply, command, params ?: "none\n\t");
}

static void *
serve(void *arg UTIL_UNUSED)
{
	query_server_run(server, answer);
	return NULL;
}

static size_t
find_sockets(void)
{
	glob_t found = {0};
	size_t count;

	glob(QUERY_SOCKET_GLOB, 0, NULL, &found);
	count = found.gl_pathc;
	if (count > 0)
		snprintf(address.sun_path, sizeof(address.sun_path), "%s", found.gl_pathv[0]);
	globfree(&found);
	return count;
}

static int
start(void **state UTIL_UNUSED)
{
	struct util_error error;

	assert_int_equal(query_server_open(directory, &server, &error), 0);
	assert_int_equal(find_sockets(), 1);
	return pthread_create(&thread, NULL, serve, NULL);
}

static int
stop(void **state UTIL_UNUSED)
{
	query_server_stop(server);
	pthread_join(thread, NULL);
	query_server_free(server);
	return (int)find_sockets();
}

static int
listen_at(const char *path)
{
	struct sockaddr_un ours = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(ours.sun_path, sizeof(ours.sun_path), "%s", path);
	assert_int_equal(bind(fd, (struct sockaddr *)&ours, sizeof(ours)), 0);
	assert_int_equal(listen(fd, 1) | chmod(path, 0600), 0);
	return fd;
}

static void
values_arrive_whole_and_text_stays_text(void **state UTIL_UNUSED)
{
	struct stat status;

	assert_int_equal(ask(address.sun_path, "say,a,b", PATIENCE_MS), 0);
	assert_string_equal(seen, "{ least=-9223372036854775808 }inner most=18446744073709551615 "
				  "say='a,b' ");
	assert_int_equal(ask(address.sun_path, "say", PATIENCE_MS), 0);
	assert_non_null(strstr(seen, "say='none\\x0a\\x09'"));
	assert_int_equal(stat(address.sun_path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
}

static void
a_page_ends(void **state UTIL_UNUSED)
{
	assert_int_equal(ask(address.sun_path, "endless", PATIENCE_MS), 0);
	assert_in_range(objects, QUERY_PAGE_BYTES / 100, QUERY_PAGE_BYTES / 50);
}

static void
clients_that_neither_ask_nor_read_keep_nobody_out(void **state UTIL_UNUSED)
{
	int fds[100];

	for (size_t i = 0; i < UTIL_DIM(fds); i++) {
		fds[i] = socket(AF_UNIX, SOCK_STREAM, 0);
		assert_int_equal(connect(fds[i], (struct sockaddr *)&address, sizeof(address)), 0);
		if (i % 2 == 0)
			send(fds[i], "endless\n", 8, MSG_NOSIGNAL);
	}
	assert_int_equal(ask(address.sun_path, "say", PATIENCE_MS), 0);
	for (size_t i = 0; i < UTIL_DIM(fds); i++)
		close(fds[i]);
}

static void
a_dead_socket_is_removed_and_a_live_one_is_not(void **state UTIL_UNUSED)
{
	struct query_server *second;
	struct util_error error;

	close(listen_at("nicdiag.1.0.sock"));
	assert_int_equal(ask("nicdiag.1.0.sock", "say", PATIENCE_MS), -ECONNREFUSED);
	assert_int_equal(query_server_open(directory, &second, &error), 0);
	assert_int_equal(ask("nicdiag.1.0.sock", "say", PATIENCE_MS), -ENOENT);
	assert_int_equal(find_sockets(), 2);
	query_server_free(second);
}

static int impostor;

static void *
reply_with(void *text)
{
	int fd = accept(impostor, NULL, NULL);
	char request[QUERY_REQUEST_SIZE];

	recv(fd, request, sizeof(request), 0);
	send(fd, text, strlen(text), MSG_NOSIGNAL);
	close(fd);
	return NULL;
}

static void
a_bad_reply_is_refused(void **state UTIL_UNUSED)
{
	static char replies[][40] = {"n\ta\t1\n",
				     "t\ta\t\033[2J\n.\n",
				     "n\ta\t-1\n.\n",
				     "{\n.\n",
				     "}\ta\n.\n",
				     "t\ta\tb\tc\n.\n",
				     "{\n{\n{\n{\n{\n{\n{\n{\n{\n",
				     ""};
	pthread_t peer;

	impostor = listen_at("impostor");
	for (size_t i = 0; i < UTIL_DIM(replies); i++) {
		assert_int_equal(pthread_create(&peer, NULL, reply_with, replies[i]), 0);
		assert_int_equal(ask("impostor", "say", PATIENCE_MS), -EPROTO);
		pthread_join(peer, NULL);
	}
	assert_int_equal(ask("impostor", "say", 1), -ETIMEDOUT);
	close(impostor);
	unlink("impostor");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(values_arrive_whole_and_text_stays_text, start,
						stop),
		cmocka_unit_test_setup_teardown(a_page_ends, start, stop),
		cmocka_unit_test_setup_teardown(clients_that_neither_ask_nor_read_keep_nobody_out,
						start, stop),
		cmocka_unit_test_setup_teardown(a_dead_socket_is_removed_and_a_live_one_is_not,
						start, stop),
		cmocka_unit_test(a_bad_reply_is_refused),
	};
	int failed;

	if (mkdtemp(directory) == NULL || chdir(directory) != 0)
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rmdir(directory);
	return failed;
}
