/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Finds the processes that have monitors, which are applications and the daemon, and asks them.
 * A process is {"socket", "file_prefix"}, with "user" if it is another user's.
 */

#ifndef PROCESS_H
#define PROCESS_H

#include "entry.h"

enum {
	OPTION_FILE_PREFIX = 0x100,
	OPTION_SOCKET,
	OPTION_DEVICE,
	OPTION_TIMEOUT,
	OPTION_STATE_DIR,
	SELECTION_OPTIONS_END,
};

/* clang-format off */
#define SELECTION_OPTIONS \
	{"file-prefix", required_argument, NULL, OPTION_FILE_PREFIX}, \
	{"socket", required_argument, NULL, OPTION_SOCKET}, \
	{"device", required_argument, NULL, OPTION_DEVICE}, \
	{"timeout", required_argument, NULL, OPTION_TIMEOUT}
#define STATE_DIR_OPTION {"state-dir", required_argument, NULL, OPTION_STATE_DIR}
/* clang-format on */

#define SELECTION_HELP \
	"  --device NAME       only this device: mlx5_0, a PCI address, a netdev, a DPDK port " \
	"or\n" \
	"                      net_nicdiag0\n" \
	"  --file-prefix NAME  only the application with this EAL --file-prefix\n" \
	"  --socket PATH       only the process with this socket, or with one in this directory\n" \
	"  --timeout MS        how long to wait for each answer\n"
#define STATE_DIR_HELP \
	"  --state-dir DIR     where incidents and the daemon's journals are, if not the " \
	"default\n"

/* What the user has chosen. All zeros is everything on the host. */
struct selection {
	const char *file_prefix;
	const char *socket;
	const char *device;
	const char *state_dir;
	uint64_t timeout_ms;
};

static inline bool
is_selection_option(int option)
{
	return option >= OPTION_FILE_PREFIX && option < SELECTION_OPTIONS_END;
}

static inline bool
selection_names_process(const struct selection *selection)
{
	return selection->file_prefix != NULL || selection->socket != NULL;
}

/* Returns an exit status. An option that is not the selection's is bad use. */
int selection_option(struct selection *selection, int option, const char *argument);
/* Whether the device that @info describes is wanted. */
bool selection_has_device(const struct selection *selection, const json_t *info);
unsigned int selection_timeout_ms(const struct selection *selection);

/* The directory in which DPDK puts dpdk/PREFIX for this user. */
const char *runtime_root(void);
/* Adds to the array @paths what matches @pattern in @directory, made printable. */
void find_files(const char *directory, const char *pattern, json_t *paths);
/* The same in each runtime directory of DPDK's that the selection allows. */
void find_runtime_files(const struct selection *selection, const char *pattern, json_t *paths);

/* An array of processes, some of which may have ended. If it is empty, @why says where we looked.
 */
json_t *processes_find(const struct selection *selection, struct util_error *why);

/*
 * Asks /nicdiag/@command, with @params unless that is NULL, and gives the reply as an object. A
 * NULL
 * @process is our own. Fails with -EREMOTEIO if the reply is an error, and else as query_ask().
 */
int process_ask(const json_t *process, unsigned int timeout_ms, const char *command,
		const char *params, json_t **reply, struct util_error *error);

#endif /* PROCESS_H */
