/* SPDX-License-Identifier: BSD-3-Clause */

/* The telemetry commands. They run on the clients' threads, and only copy. */

#include "nicdiag.h"
#include "nicdiag_reply.h"

#define ECHO_SIZE 255 /* above a name and a cursor, yet it fits beside a full page */

/* It always succeeds, since for a failure the library sends null and no reason. */
static int
handle_command(const char *name, const char *params, struct rte_tel_data *data)
{
	struct nicdiag_reply reply;
	char echo[ECHO_SIZE];

	params = params != NULL ? params : "";
	util_escape(echo, sizeof(echo), params, strlen(params));
	nicdiag_reply_start(&reply, data);
	monitor_query(name, params, &reply.fields);
	/*
	 * Before 26.07 the library splits requests with strtok(), so one can arrive with another
	 * client's parameters, or none. This lets its client see that. It comes last, since a full
	 * page is taken only as a reply's first entry.
	 */
	nicdiag_reply_text(&reply, "params", echo);
	return 0;
}

static int
handle_list(const char *name __rte_unused, const char *params __rte_unused,
	    struct rte_tel_data *data)
{
	struct nicdiag_ref refs[NICDIAG_MAX_DEVICES];
	unsigned int count = nicdiag_registry_hold_all(refs);

	rte_tel_data_start_array(data, RTE_TEL_STRING_VAL);
	for (unsigned int i = 0; i < count; i++) {
		rte_tel_data_add_array_string(data, refs[i].name);
		monitor_drop(refs[i].monitor);
	}
	return 0;
}

void
nicdiag_telemetry_register(void)
{
	rte_telemetry_register_cmd("/nicdiag/list", handle_list,
				   "The names of the nicdiag devices. Takes no parameters");
	for (size_t i = 0; monitor_command_at(i) != NULL; i++)
		rte_telemetry_register_cmd(monitor_command_at(i)->name, handle_command,
					   monitor_command_at(i)->help);
}
