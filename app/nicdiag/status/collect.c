/* SPDX-License-Identifier: BSD-3-Clause */

/* Gathers one account of each port, though a daemon and several applications may watch it. */

#include <errno.h>

#include "status.h"

static void
add_watcher(json_t *port, const json_t *state)
{
	char watcher[LABEL_SIZE];

	if (!has_key(port, "watchers"))
		json_object_set_new(port, "watchers", json_array());
	json_array_append_new(json_object_get(port, "watchers"),
			      json_string(state_watcher(state, watcher)));
}

static void
merge(json_t *port, const json_t *state)
{
	json_t *counters = json_object_get(port, "counters");
	json_t *unseen = json_object_get(port, "unseen");
	const char *name;
	json_t *value;
	size_t index;
	void *next;

	json_array_foreach(json_object_get(state, "diagnoses"), index, value)
		status_add_diagnosis(port, value);
	json_object_foreach(json_object_get(state, "counters"), name, value) {
		if (!has_key(counters, name) ||
		    get_number(json_object_get(counters, name), "stale"))
			json_object_set(counters, name, value);
	}
	json_object_foreach_safe(unseen, next, name, value)
	{
		if (!has_key(json_object_get(state, "unseen"), name))
			json_object_del(unseen, name);
	}
	json_object_update_missing(json_object_get(port, "losses"),
				   json_object_get(state, "losses"));
	json_object_update_missing(json_object_get(info_of(port), "facts"),
				   json_object_get(info_of(state), "facts"));
}

static bool
has_stopped(const json_t *state)
{
	return get_number(info_of(state), "stopped") != 0;
}

/* A monitor that has stopped keeps an account of its own, so that it is seen. */
static void
add_state(json_t *ports, json_t *state)
{
	json_t *port;
	size_t index;

	json_array_foreach(ports, index, port) {
		if (state_same_port(port, state) && !has_stopped(port) && !has_stopped(state)) {
			merge(port, state);
			add_watcher(port, state);
			return;
		}
	}
	add_watcher(state, state);
	json_array_append(ports, state);
}

json_t *
status_collect(const struct selection *selection, const char *scenario)
{
	json_t *survey = survey_take(selection, SURVEY_FULL, NULL);
	struct util_error why = {""};
	json_t *ports = json_array();
	json_t *state;
	size_t index;

	json_array_foreach(json_object_get(survey, "devices"), index, state) {
		if (!state_is_foreign(state))
			add_state(ports, state);
	}
	if (!selection_names_process(selection))
		status_sample(selection, scenario, ports, &why);
	/* Another user's process can add to what is known of a port, but cannot vouch for it. */
	json_array_foreach(json_object_get(survey, "devices"), index, state) {
		if (state_is_foreign(state))
			add_state(ports, state);
	}
	json_object_set_new(survey, "devices", ports);
	if (json_array_size(ports) > 0) {
		json_object_del(survey, "error");
	} else if (why.text[0] != '\0') {
		util_fail(&why, ENODEV, "%s, and %s", why.text, get_text(survey, "error"));
		set_text(survey, "error", why.text);
	}
	return survey;
}
