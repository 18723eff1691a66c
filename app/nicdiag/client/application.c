/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "application.h"
#include "entry.h"

#define DEFAULT_TIMEOUT_MS 5000
#define MAX_TIMEOUT_MS 3600000
#define MAX_COUNTER_PAGES 256
#define REQUEST_SIZE 1024 /* all that DPDK reads */
/* DPDK appends ":1", ":2" and so on when applications share a prefix. */
#define SOCKET_PATTERN "dpdk_telemetry.v2*"

int
application_option(struct application *application, int option, const char *argument)
{
	if (option == OPTION_FILE_PREFIX)
		application->file_prefix = argument;
	else if (option == OPTION_SOCKET)
		application->socket = argument;
	else if (option == OPTION_DEVICE)
		application->device = argument;
	else
		return cli_positive("--timeout", argument, MAX_TIMEOUT_MS,
				    &application->timeout_ms);
	if (application->file_prefix != NULL && application->socket != NULL)
		return cli_fail(CLI_BAD_USE, "give --file-prefix or --socket, not both");
	return CLI_OK;
}

void
application_close(struct application *application)
{
	client_close(&application->client);
	for (size_t i = 0; i < UTIL_DIM(application->silent); i++)
		client_close(&application->silent[i]);
}

/* The same choice as DPDK's. */
static const char *
runtime_root(void)
{
	const char *root = getenv("RUNTIME_DIRECTORY");

	if (root == NULL)
		root = getuid() == 0 ? "/var/run" : getenv("XDG_RUNTIME_DIR");
	return root != NULL ? root : "/tmp";
}

static void
put_literal(FILE *pattern, const char *text)
{
	for (; *text != '\0'; text++)
		fprintf(pattern, strchr("*?[\\", *text) != NULL ? "\\%c" : "%c", *text);
}

int
runtime_glob(const char *prefix, const char *pattern, glob_t *found, struct util_error *error)
{
	char whole[PATH_MAX] = "";
	FILE *out = fmemopen(whole, sizeof(whole) - 1, "w");

	*found = (glob_t){0};
	if (out == NULL)
		return util_fail(error, ENOMEM, "out of memory");
	put_literal(out, runtime_root());
	fputs(prefix != NULL ? "/dpdk/" : "/dpdk/*", out);
	put_literal(out, prefix != NULL ? prefix : "");
	fprintf(out, "/%s", pattern);
	fclose(out);
	if (glob(whole, 0, NULL, found) == 0)
		return 0;
	globfree(found);
	return util_fail(error, ENOENT, "there is no %s%s", whole,
			 getuid() == 0 ? "" : " (another user's application needs sudo)");
}

static int
choose_devices(const struct application *application, const json_t *all, json_t **names,
	       struct util_error *error)
{
	char others[sizeof(error->text)] = "";
	json_t *name;
	size_t index;

	*names = json_array();
	json_array_foreach(all, index, name) {
		const char *text = json_string_value(name);
		size_t used = strlen(others);

		if (text == NULL)
			continue;
		if (application->device == NULL || strcmp(text, application->device) == 0)
			json_array_append(*names, name);
		snprintf(others + used, sizeof(others) - used, "%s%s", used > 0 ? ", " : "", text);
	}
	if (json_array_size(*names) > 0)
		return 0;
	json_decref(*names);
	*names = NULL;
	if (others[0] == '\0')
		return util_fail(error, ENODEV, "the application has no nicdiag device");
	return util_fail(error, ENXIO, "the application has no device %s, only %s",
			 application->device, others);
}

/* Lets go of an application that has nothing for us. */
static int
list_devices(const struct application *application, struct client *client, json_t **names,
	     struct util_error *error)
{
	json_t *all;
	int ret = client_ask(client, "/nicdiag/list", &all, error);

	if (ret == 0)
		ret = choose_devices(application, all, names, error);
	json_decref(all);
	if (ret < 0 && ret != -ETIMEDOUT)
		client_close(client);
	return ret;
}

/* The connection that is kept for @path, or else a free place, or else the last. */
static struct client *
silent_place(struct application *application, const char *path)
{
	struct client *place = &application->silent[APPLICATION_MAX_SILENT - 1];

	for (size_t i = 0; i < APPLICATION_MAX_SILENT; i++) {
		struct client *client = &application->silent[i];

		if (!client->connected)
			place = client;
		else if (strcmp(client->path, path) == 0)
			return client;
	}
	client_close(place);
	return place;
}

/* On success @client is connected. */
static int
try_socket(struct application *application, const char *path, struct client *client, json_t **names,
	   struct util_error *error)
{
	int timeout_ms = (int)application->timeout_ms ?: DEFAULT_TIMEOUT_MS;
	struct client *place = silent_place(application, path);
	int ret = place->connected ? 0 : client_connect(place, path, timeout_ms, error);

	if (ret == 0)
		ret = list_devices(application, place, names, error);
	if (ret == 0) {
		*client = *place;
		place->connected = false;
	}
	return ret;
}

/* Of several sockets that will not do, the user should hear about the likeliest. */
static int
relevance(int failure)
{
	if (failure == 0)
		return 0;
	if (failure == -ECONNREFUSED) /* left by an application that has gone */
		return 1;
	return failure == -ENOSYS || failure == -ENODEV ? 2 : 3;
}

static int
try_all(struct application *application, const glob_t *sockets, json_t **names,
	struct util_error *error)
{
	int failure = 0;

	for (size_t i = 0; i < sockets->gl_pathc; i++) {
		struct util_error why;
		struct client client;
		json_t *found = NULL;
		int ret = try_socket(application, sockets->gl_pathv[i], &client, &found, &why);

		if (ret == 0 && *names != NULL) {
			json_decref(found);
			json_decref(*names);
			*names = NULL;
			client_close(&client);
			client_close(&application->client);
			return util_fail(error, ENOTUNIQ,
					 "several applications run nicdiag, at %s and %s: choose "
					 "with --file-prefix or --socket",
					 application->client.path, client.path);
		}
		if (ret == 0) {
			application->client = client;
			*names = found;
		} else if (relevance(ret) > relevance(failure)) {
			failure = ret;
			*error = why;
		}
	}
	return *names != NULL ? 0 : failure;
}

static int
search(struct application *application, json_t **names, struct util_error *error)
{
	glob_t sockets;
	int ret;

	if (application->socket != NULL)
		return try_socket(application, application->socket, &application->client, names,
				  error);
	ret = runtime_glob(application->file_prefix, SOCKET_PATTERN, &sockets, error);
	if (ret < 0)
		return ret;
	ret = try_all(application, &sockets, names, error);
	globfree(&sockets);
	return ret;
}

int
application_devices(struct application *application, json_t **names, struct util_error *error)
{
	int ret;

	*names = NULL;
	if (application->client.connected) {
		ret = list_devices(application, &application->client, names, error);
		if (ret != -ECONNRESET)
			return ret;
	}
	ret = search(application, names, error);
	if (ret == -ENOENT || ret == -ECONNREFUSED)
		return util_fail(error, -ret, "no application is running: %s", error->text);
	return ret;
}

int
application_ask(struct application *application, const char *command, const char *name,
		const char *argument, json_t **value, struct util_error *error)
{
	char request[REQUEST_SIZE];
	int ret;

	snprintf(request, sizeof(request), "/nicdiag/%s,%s%s%s", command, name,
		 argument != NULL ? "," : "", argument != NULL ? argument : "");
	ret = client_ask(&application->client, request, value, error);
	if (ret < 0 || json_is_object(*value))
		return ret;
	json_decref(*value);
	*value = NULL;
	return util_fail(error, EPROTO, "the answer to %s is not an object", request);
}

static int
ask_counters(struct application *application, const char *name, json_t *counters,
	     struct util_error *error)
{
	char from[sizeof("18446744073709551615")] = "";

	for (unsigned int pages = 0; pages < MAX_COUNTER_PAGES; pages++) {
		json_t *page;
		bool more;
		int ret = application_ask(application, "counters", name, pages > 0 ? from : NULL,
					  &page, error);

		if (ret < 0)
			return ret;
		json_object_update(counters, json_object_get(page, "counters"));
		more = has_key(page, "next");
		snprintf(from, sizeof(from), "%" PRIu64, get_number(page, "next"));
		json_decref(page);
		if (!more)
			return 0;
	}
	return util_fail(error, EPROTO, "the counters of %s take more than %d replies", name,
			 MAX_COUNTER_PAGES);
}

int
application_state(struct application *application, const char *name, json_t **state,
		  struct util_error *error)
{
	json_t *counters = json_object();
	json_t *health = NULL;
	json_t *info;
	int ret = application_ask(application, "info", name, NULL, &info, error);

	if (ret == 0)
		ret = application_ask(application, "health", name, NULL, &health, error);
	if (ret == 0)
		ret = ask_counters(application, name, counters, error);
	*state = NULL;
	if (ret == 0)
		*state =
			json_pack("{sOsOsO}", "info", info, "health", health, "counters", counters);
	json_decref(info);
	json_decref(health);
	json_decref(counters);
	return ret;
}
