/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds the running application that has nicdiag devices, and asks it about them. */

#ifndef APPLICATION_H
#define APPLICATION_H

#include <glob.h>

#include "client.h"

enum {
	OPTION_FILE_PREFIX = 0x100,
	OPTION_SOCKET,
	OPTION_DEVICE,
	OPTION_TIMEOUT,
	APPLICATION_OPTIONS_END,
};

/* clang-format off */
#define APPLICATION_OPTIONS \
	{"file-prefix", required_argument, NULL, OPTION_FILE_PREFIX}, \
	{"socket", required_argument, NULL, OPTION_SOCKET}, \
	{"device", required_argument, NULL, OPTION_DEVICE}, \
	{"timeout", required_argument, NULL, OPTION_TIMEOUT}
/* clang-format on */

#define APPLICATION_HELP \
	"  --file-prefix NAME  the application's EAL --file-prefix, if several are running\n" \
	"  --socket PATH       its telemetry socket, if it is not in DPDK's runtime directory\n" \
	"  --device NAME       only this virtual device, such as net_nicdiag0\n" \
	"  --timeout MS        how long to wait for each answer (5000)\n"

#define APPLICATION_MAX_SILENT 8

/* Starts as all zeros. */
struct application {
	const char *file_prefix;
	const char *socket;
	const char *device;
	uint64_t timeout_ms;
	struct client client;
	/*
	 * Connections to applications that are stopped or busy. DPDK never gets back the place of a
	 * client that leaves before its greeting, so these are kept and tried again.
	 */
	struct client silent[APPLICATION_MAX_SILENT];
};

static inline bool
is_application_option(int option)
{
	return option >= OPTION_FILE_PREFIX && option < APPLICATION_OPTIONS_END;
}

/* Returns an exit status. */
int application_option(struct application *application, int option, const char *argument);
void application_close(struct application *application);

/* Lists what matches @pattern under DPDK's runtime directory; @prefix may be NULL for any. */
int runtime_glob(const char *prefix, const char *pattern, glob_t *found, struct util_error *error);

/*
 * Connects if need be, and gives the names of the wanted devices, at least one.
 * -ENOTUNIQ means that several applications have some.
 */
int application_devices(struct application *application, json_t **names, struct util_error *error);

/* Asks /nicdiag/@command,@name[,@argument]. The value is an object. */
int application_ask(struct application *application, const char *command, const char *name,
		    const char *argument, json_t **value, struct util_error *error);

/* Gives {"info", "health", "counters"}. */
int application_state(struct application *application, const char *name, json_t **state,
		      struct util_error *error);

#endif /* APPLICATION_H */
