/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The present state of every device that a process on this host is watching.
 *
 * A state is {"process", "info"}. A full one adds "health", "counters", "diagnoses" (an array in
 * rank order), "unseen" and "losses" (by stage, {"packets", "per_second"}).
 */

#ifndef SURVEY_H
#define SURVEY_H

#include "process.h"

enum survey_depth {
	SURVEY_INFO,
	SURVEY_FULL,
};

/*
 * Gives {"devices", "silent"}: the selected devices' states, the daemon's first, and the processes
 * that exist but gave no answer, each with its "error". With no device there is an "error" too.
 * Those that were silent in the @previous survey, which may be NULL, are not waited for as long.
 */
json_t *survey_take(const struct selection *selection, enum survey_depth depth,
		    const json_t *previous);
/* Whether the process with this socket is among the survey's silent ones. */
bool survey_is_silent(const json_t *survey, const char *socket);
/* For a command that changes a device: gives the one that is meant. Returns an exit status. */
int survey_choose_one(const struct selection *selection, json_t **state);

/* Makes a state full. Returns 0 or a negative errno. */
int state_complete(json_t *state, unsigned int timeout_ms, struct util_error *error);
/* Asks /nicdiag/@command,NAME[,@argument] of a state's process. */
int state_ask(const json_t *state, unsigned int timeout_ms, const char *command,
	      const char *argument, json_t **reply, struct util_error *error);

static inline json_t *
info_of(const json_t *state)
{
	return json_object_get(state, "info");
}

/* One of the texts that a monitor keeps of its device and its process, or "". */
const char *state_fact(const json_t *state, const char *name);
bool state_is_daemons(const json_t *state);
/* Whether it comes from another user's process. */
bool state_is_foreign(const json_t *state);
/* Whether two monitors are watching one port. Each model is a device of its own. */
bool state_same_port(const json_t *state, const json_t *other);
/* Who watches it, as in "net_nicdiag0 in dpdk-testpmd, pid 1234". */
const char *state_watcher(const json_t *state, char text[LABEL_SIZE]);

#endif /* SURVEY_H */
