/* SPDX-License-Identifier: BSD-3-Clause */

/* Decides which runs the user means, and reads their evidence. */

#include <stdlib.h>
#include <syslog.h>

#include "evidence.h"
#include "incident.h"

#define JOURNAL_GLOB "nicdiag_*.journal"

int
evidence_gather_file(const struct selection *selection, const char *path, json_t *all)
{
	struct util_error error;
	const json_t *info;
	json_t *evidence;

	if (selection_names_process(selection))
		return cli_fail(CLI_BAD_USE, "name one journal or one application, not both");
	if (evidence_from_journal(path, &evidence, &error) < 0)
		return cli_fail(CLI_BAD_USE, "%s", error.text);
	json_array_append_new(all, evidence);
	info = info_of(evidence);
	if (selection_has_device(selection, info))
		return CLI_OK;
	return cli_fail(CLI_NOTHING, "%s is about %s on %s, not %s", path, get_text(info, "name"),
			get_text(info, "device"), selection->device);
}

static bool
has_run(const json_t *all, const json_t *evidence)
{
	json_t *other;
	size_t index;

	json_array_foreach(all, index, other) {
		if (get_number(info_of(other), "run") == get_number(info_of(evidence), "run"))
			return true;
	}
	return false;
}

static bool
had_fault(const json_t *evidence)
{
	json_t *first = json_array_get(json_object_get(evidence, "diagnoses"), 0);

	return entry_level(first) <= LOG_ERR;
}

static void
add_file(const struct selection *selection, const char *path, bool quiet_too, json_t *all)
{
	struct util_error error;
	json_t *evidence;

	if (evidence_from_journal(path, &evidence, &error) < 0) {
		cli_warn("%s", error.text);
		return;
	}
	if (selection_has_device(selection, info_of(evidence)) && !has_run(all, evidence) &&
	    (quiet_too || had_fault(evidence) || text_is(evidence, "state", "live")))
		json_array_append(all, evidence);
	json_decref(evidence);
}

static void
add_newest_incident(const struct selection *selection, const char *directory, json_t *all)
{
	struct incident *incidents = NULL;
	struct util_error error;
	int count = incident_list(directory, &incidents, &error);

	if (count < 0)
		cli_warn("%s", error.text);
	while (count > 0 && json_array_size(all) == 0)
		add_file(selection, incidents[--count].path, true, all);
	if (json_array_size(all) > 0 && incidents != NULL)
		cli_warn("there is no journal, so this is the newest incident, %s",
			 incidents[count].path);
	free(incidents);
}

static bool
is_live_journal(const json_t *all, const char *path)
{
	json_t *evidence;
	size_t index;

	json_array_foreach(all, index, evidence) {
		if (text_is(info_of(evidence), "journal", path))
			return true;
	}
	return false;
}

void
evidence_gather(const struct selection *selection, const json_t *survey, bool or_incident,
		json_t *all)
{
	const char *state_dir = selection->state_dir;
	char default_dir[PATH_MAX] = "";
	json_t *paths = json_array();
	bool nothing_runs;
	json_t *item;
	size_t index;

	json_array_foreach(json_object_get(survey, "silent"), index, item)
		cli_warn("%s", get_text(item, "error"));
	json_array_foreach(json_object_get(survey, "devices"), index, item) {
		struct util_error error;
		json_t *evidence;

		if (evidence_from_state(item, selection_timeout_ms(selection), &evidence, &error) <
		    0)
			cli_warn("%s", error.text);
		else
			json_array_append_new(all, evidence);
	}
	nothing_runs = json_array_size(all) == 0;
	if (state_dir == NULL) {
		incident_default_dir(default_dir);
		state_dir = default_dir;
	}
	if (selection->socket == NULL)
		find_runtime_files(selection, JOURNAL_GLOB, paths);
	if (!selection_names_process(selection))
		find_files(state_dir, JOURNAL_GLOB, paths);
	json_array_foreach(paths, index, item) {
		if (!is_live_journal(all, json_string_value(item)))
			add_file(selection, json_string_value(item), nothing_runs, all);
	}
	json_decref(paths);
	if (or_incident && !selection_names_process(selection) && json_array_size(all) == 0)
		add_newest_incident(selection, state_dir, all);
}
