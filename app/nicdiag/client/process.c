/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"
#include "monitor.h"
#include "process.h"
#include "query.h"

#define DEFAULT_TIMEOUT_MS 5000
#define MAX_TIMEOUT_MS 3600000
#define TELEMETRY_SOCKET "dpdk_telemetry.v2"

int
selection_option(struct selection *selection, int option, const char *argument)
{
	if (option == OPTION_FILE_PREFIX)
		selection->file_prefix = argument;
	else if (option == OPTION_SOCKET)
		selection->socket = argument;
	else if (option == OPTION_DEVICE)
		selection->device = argument;
	else if (option == OPTION_STATE_DIR)
		selection->state_dir = argument;
	else if (option == OPTION_TIMEOUT)
		return cli_positive("--timeout", argument, MAX_TIMEOUT_MS, &selection->timeout_ms);
	else
		return CLI_BAD_USE;
	if (selection->file_prefix != NULL && selection->socket != NULL)
		return cli_fail(CLI_BAD_USE, "give --file-prefix or --socket, not both");
	return CLI_OK;
}

bool
selection_has_device(const struct selection *selection, const json_t *info)
{
	static const char *const keys[] = {"name", "device", "netdev", "port_name"};
	char pci[HOST_PCI_SIZE];

	if (selection->device == NULL)
		return true;
	for (size_t i = 0; i < UTIL_DIM(keys); i++)
		if (has_key(info, keys[i]) && text_is(info, keys[i], selection->device))
			return true;
	return host_pci_parse(selection->device, pci) && text_is(info, "pci", pci);
}

unsigned int
selection_timeout_ms(const struct selection *selection)
{
	return (unsigned int)selection->timeout_ms ?: DEFAULT_TIMEOUT_MS;
}

/* Makes @text match only itself in a pattern. */
static const char *
literal(const char *text, char quoted[PATH_MAX])
{
	size_t used = 0;

	for (; *text != '\0' && used + 2 < PATH_MAX; text++) {
		if (strchr("*?[\\", *text) != NULL)
			quoted[used++] = '\\';
		quoted[used++] = *text;
	}
	quoted[used] = '\0';
	return quoted;
}

static void
add_path(json_t *paths, const char *path)
{
	char printable[PATH_MAX];

	util_escape(printable, sizeof(printable), path, strlen(path));
	json_array_append_new(paths, json_string(printable));
}

static void
add_matches(const char *directories, const char *pattern, json_t *paths)
{
	char whole[2 * PATH_MAX];
	glob_t found = {0};

	snprintf(whole, sizeof(whole), "%.4096s/%s", directories, pattern);
	glob(whole, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_path(paths, found.gl_pathv[i]);
	globfree(&found);
}

void
find_files(const char *directory, const char *pattern, json_t *paths)
{
	char quoted[PATH_MAX];

	add_matches(literal(directory, quoted), pattern, paths);
}

const char *
runtime_root(void)
{
	const char *root = getenv("RUNTIME_DIRECTORY");

	if (root == NULL)
		root = getuid() == 0 ? "/var/run" : getenv("XDG_RUNTIME_DIR");
	return root != NULL ? root : "/tmp";
}

void
find_runtime_files(const struct selection *selection, const char *pattern, json_t *paths)
{
	/* DPDK's choices for systemd's services, for users with a session, and for other users. */
	static const char *const others[] = {"/run/*", "/run/user/*", "/tmp"};
	char tail[2 * PATH_MAX];
	char prefix[PATH_MAX];

	snprintf(tail, sizeof(tail), "dpdk/%s/%s",
		 selection->file_prefix != NULL ? literal(selection->file_prefix, prefix) : "*",
		 pattern);
	find_files(runtime_root(), tail, paths);
	if (getuid() != 0 || getenv("RUNTIME_DIRECTORY") != NULL)
		return;
	for (size_t i = 0; i < UTIL_DIM(others); i++)
		add_matches(others[i], tail, paths);
}

/* Scripts may name DPDK's telemetry socket, and ours is beside it. */
static void
find_named_sockets(const char *path, json_t *paths)
{
	char copy[PATH_MAX];
	struct stat status;

	snprintf(copy, sizeof(copy), "%s", path);
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		find_files(path, QUERY_SOCKET_GLOB, paths);
	else if (strncmp(basename(copy), TELEMETRY_SOCKET, strlen(TELEMETRY_SOCKET)) == 0)
		find_files(dirname(copy), QUERY_SOCKET_GLOB, paths);
	else
		add_path(paths, path);
}

static json_t *
describe_process(json_t *path)
{
	json_t *process = json_pack("{sO}", "socket", path);
	char copy[PATH_MAX];
	struct stat status;

	snprintf(copy, sizeof(copy), "%s", json_string_value(path));
	set_text(process, "file_prefix", basename(dirname(copy)));
	if (stat(real_path(json_string_value(path), copy), &status) == 0 &&
	    status.st_uid != geteuid()) {
		const struct passwd *user = getpwuid(status.st_uid);

		snprintf(copy, sizeof(copy), "%u", status.st_uid);
		set_text(process, "user", user != NULL ? user->pw_name : copy);
	}
	return process;
}

json_t *
processes_find(const struct selection *selection, struct util_error *why)
{
	json_t *processes = json_array();
	json_t *paths = json_array();
	json_t *path;
	size_t index;

	if (selection->socket != NULL) {
		find_named_sockets(selection->socket, paths);
		util_fail(why, ENOENT, "nothing with nicdiag is running at %s", selection->socket);
	} else {
		find_runtime_files(selection, QUERY_SOCKET_GLOB, paths);
		util_fail(why, ENOENT, "no application with nicdiag is running under %s/dpdk/%s%s",
			  runtime_root(), selection->file_prefix ?: "",
			  getuid() == 0 ? "" : " (the daemon, or another user's, needs sudo)");
	}
	json_array_foreach(paths, index, path)
		json_array_append_new(processes, describe_process(path));
	json_decref(paths);
	return processes;
}

int
process_ask(const json_t *process, unsigned int timeout_ms, const char *command, const char *params,
	    json_t **reply, struct util_error *error)
{
	struct cli_json json = cli_json_new();
	char request[QUERY_REQUEST_SIZE];
	char path[PATH_MAX];
	int ret = 0;

	snprintf(request, sizeof(request), "/nicdiag/%s%s%s", command,
		 process != NULL && params != NULL ? "," : "", process != NULL ? params ?: "" : "");
	if (process != NULL)
		ret = query_ask(real_path(get_text(process, "socket"), path), request, timeout_ms,
				&json.fields, error);
	else
		monitor_query(request, params, &json.fields);
	if (ret == 0 && has_key(json.object, "error"))
		ret = util_fail(error, EREMOTEIO, "%s", get_text(json.object, "error"));
	*reply = ret == 0 ? json.object : NULL;
	if (ret < 0)
		json_decref(json.object);
	return ret;
}
