/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "query.h"
#include "survey.h"

#define SILENT_TIMEOUT_MS 500
#define MAX_COUNTER_PAGES 16

/* Each process is asked on a thread of its own, so that a frozen one does not delay the others. */
struct visit {
	const struct selection *selection;
	enum survey_depth depth;
	unsigned int timeout_ms;
	json_t *process;
	json_t *states;
	pthread_t thread;
	bool started;
	int result;
	struct util_error error;
};

int
state_ask(const json_t *state, unsigned int timeout_ms, const char *command, const char *argument,
	  json_t **reply, struct util_error *error)
{
	char params[QUERY_REQUEST_SIZE];

	snprintf(params, sizeof(params), "%s%s%s", get_text(info_of(state), "name"),
		 argument != NULL ? "," : "", argument ?: "");
	return process_ask(json_object_get(state, "process"), timeout_ms, command, params, reply,
			   error);
}

static int
add_counters(json_t *state, unsigned int timeout_ms, struct util_error *error)
{
	char from[sizeof("18446744073709551615")] = "0";
	json_t *counters = json_object();

	json_object_set_new(state, "counters", counters);
	for (unsigned int pages = 0; pages < MAX_COUNTER_PAGES; pages++) {
		json_t *page;
		bool more;
		int ret = state_ask(state, timeout_ms, "counters", from, &page, error);

		if (ret < 0)
			return ret;
		json_object_update(counters, json_object_get(page, "counters"));
		more = has_key(page, "next");
		snprintf(from, sizeof(from), "%" PRIu64, get_number(page, "next"));
		json_decref(page);
		if (!more)
			return 0;
	}
	return util_fail(error, EPROTO, "the counters take more than %d replies",
			 MAX_COUNTER_PAGES);
}

int
state_complete(json_t *state, unsigned int timeout_ms, struct util_error *error)
{
	json_t *reply;
	int ret = state_ask(state, timeout_ms, "health", NULL, &reply, error);

	if (ret < 0)
		return ret;
	json_object_set_new(state, "health", reply);
	ret = state_ask(state, timeout_ms, "diagnose", NULL, &reply, error);
	if (ret < 0)
		return ret;
	json_object_set_new(state, "diagnoses", values_of(json_object_get(reply, "diagnoses")));
	json_object_set_new(state, "unseen",
			    json_copy(json_object_get(reply, "unseen")) ?: json_object());
	json_decref(reply);
	ret = state_ask(state, timeout_ms, "link", NULL, &reply, error);
	if (ret < 0)
		return ret;
	json_object_set_new(state, "losses",
			    json_copy(json_object_get(reply, "losses")) ?: json_object());
	json_decref(reply);
	return add_counters(state, timeout_ms, error);
}

static int
visit_device(struct visit *visit, const char *name)
{
	json_t *state;
	json_t *info;
	int ret =
		process_ask(visit->process, visit->timeout_ms, "info", name, &info, &visit->error);

	if (ret < 0)
		return ret;
	state = json_pack("{sO so}", "process", visit->process, "info", info);
	if (visit->depth == SURVEY_FULL && selection_has_device(visit->selection, info))
		ret = state_complete(state, visit->timeout_ms, &visit->error);
	if (ret == 0)
		json_array_append(visit->states, state);
	json_decref(state);
	return ret;
}

static void *
visit_process(void *arg)
{
	struct visit *visit = arg;
	uint64_t deadline_ns = util_clock_ns(CLOCK_MONOTONIC) + 2 * NS_PER_MS * visit->timeout_ms;
	const char *key;
	json_t *names;
	json_t *name;
	int ret =
		process_ask(visit->process, visit->timeout_ms, "list", NULL, &names, &visit->error);

	json_object_foreach(names, key, name) {
		if (ret == 0 && util_clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			ret = util_fail(&visit->error, ETIMEDOUT, "%s answers too slowly",
					get_text(visit->process, "socket"));
		/* A device that was removed a moment ago must not take the others with it. */
		if (ret == 0 || ret == -EREMOTEIO)
			ret = visit_device(visit, get_text(names, key));
	}
	visit->result = ret == -EREMOTEIO && names != NULL ? 0 : ret;
	json_decref(names);
	return NULL;
}

bool
survey_is_silent(const json_t *survey, const char *socket)
{
	json_t *process;
	size_t index;

	json_array_foreach(json_object_get(survey, "silent"), index, process) {
		if (text_is(process, "socket", socket))
			return true;
	}
	return false;
}

/* The daemon outlasts applications, so what comes first stays the same as they come and go. */
static bool
comes_before(const json_t *state, const json_t *other)
{
	if (state_is_foreign(state) != state_is_foreign(other))
		return !state_is_foreign(state);
	return state_is_daemons(state) && !state_is_daemons(other);
}

static void
add_visit(json_t *survey, const struct visit *visit, struct util_error *unwanted)
{
	json_t *devices = json_object_get(survey, "devices");
	json_t *state;
	size_t index;

	if (visit->result == -ENOENT || visit->result == -ECONNREFUSED)
		return;
	if (visit->result < 0) {
		set_text(visit->process, "error", visit->error.text);
		json_array_append(json_object_get(survey, "silent"), visit->process);
		return;
	}
	json_array_foreach(visit->states, index, state) {
		size_t place = json_array_size(devices);

		while (place > 0 && comes_before(state, json_array_get(devices, place - 1)))
			place--;
		if (selection_has_device(visit->selection, info_of(state)))
			json_array_insert(devices, place, state);
		else
			util_fail(unwanted, ENXIO, "%s%s%s on %s", unwanted->text,
				  unwanted->text[0] != '\0' ? ", " : "",
				  get_text(info_of(state), "name"),
				  get_text(info_of(state), "device"));
	}
}

json_t *
survey_take(const struct selection *selection, enum survey_depth depth, const json_t *previous)
{
	json_t *survey = json_pack("{s[] s[]}", "devices", "silent");
	struct util_error why, unwanted = {""};
	json_t *processes = processes_find(selection, &why);
	struct visit *visits = calloc(json_array_size(processes) + 1, sizeof(*visits));
	size_t count = visits != NULL ? json_array_size(processes) : 0;
	const json_t *silent;

	for (size_t i = 0; i < count; i++) {
		struct visit *visit = &visits[i];

		*visit = (struct visit){selection, depth, selection_timeout_ms(selection),
					json_array_get(processes, i), json_array()};
		if (survey_is_silent(previous, get_text(visit->process, "socket")))
			visit->timeout_ms = MIN(visit->timeout_ms, SILENT_TIMEOUT_MS);
		visit->started = pthread_create(&visit->thread, NULL, visit_process, visit) == 0;
	}
	for (size_t i = 0; i < count; i++) {
		if (visits[i].started)
			pthread_join(visits[i].thread, NULL);
		else
			visit_process(&visits[i]);
		add_visit(survey, &visits[i], &unwanted);
		json_decref(visits[i].states);
	}
	free(visits);
	json_decref(processes);

	silent = json_array_get(json_object_get(survey, "silent"), 0);
	if (unwanted.text[0] != '\0')
		util_fail(&why, ENXIO, "there is no device %s, only %s", selection->device,
			  unwanted.text);
	if (json_array_size(json_object_get(survey, "devices")) == 0)
		set_text(survey, "error", silent != NULL ? get_text(silent, "error") : why.text);
	return survey;
}

int
survey_choose_one(const struct selection *selection, json_t **state)
{
	json_t *survey = survey_take(selection, SURVEY_INFO, NULL);
	json_t *devices = json_object_get(survey, "devices");
	const json_t *silent = json_array_get(json_object_get(survey, "silent"), 0);
	char watcher[LABEL_SIZE];
	int status = CLI_OK;
	json_t *other;
	size_t index;

	/* The daemon leaves the tracer to a plugin on the same port. */
	if (json_array_size(devices) == 2 && state_is_daemons(json_array_get(devices, 0)) &&
	    state_same_port(json_array_get(devices, 0), json_array_get(devices, 1)))
		json_array_remove(devices, 0);
	if (has_key(survey, "error")) {
		status = cli_fail(CLI_NOTHING, "%s", get_text(survey, "error"));
	} else if (silent != NULL && selection->device == NULL) {
		status = cli_fail(CLI_BAD_USE, "%s; choose a device with --device",
				  get_text(silent, "error"));
	} else if (json_array_size(devices) > 1) {
		status = cli_fail(CLI_BAD_USE, "choose one of these with --device or --socket:");
		json_array_foreach(devices, index, other)
			cli_warn("  %s: %s, at %s", get_text(info_of(other), "device"),
				 state_watcher(other, watcher),
				 get_text(json_object_get(other, "process"), "socket"));
	}
	*state = status == CLI_OK ? json_incref(json_array_get(devices, 0)) : NULL;
	json_decref(survey);
	return status;
}

const char *
state_fact(const json_t *state, const char *name)
{
	return get_text(json_object_get(info_of(state), "facts"), name);
}

bool
state_is_daemons(const json_t *state)
{
	return get_number(info_of(state), "daemon") != 0;
}

bool
state_is_foreign(const json_t *state)
{
	return has_key(json_object_get(state, "process"), "user");
}

bool
state_same_port(const json_t *state, const json_t *other)
{
	const json_t *info = info_of(state), *other_info = info_of(other);
	const char *device = get_text(info, "device");

	/* A model in the process has no PCI address. One that a guest sees as a card has. */
	return *device != '\0' && text_is(other_info, "device", device) &&
	       get_number(info, "rdma_port") == get_number(other_info, "rdma_port") &&
	       (get_number(info, "model") == 0 || *get_text(info, "pci") != '\0');
}

const char *
state_watcher(const json_t *state, char text[LABEL_SIZE])
{
	const json_t *info = info_of(state);

	if (state_is_daemons(state))
		snprintf(text, LABEL_SIZE, "the daemon, pid %" PRIu64, get_number(info, "pid"));
	else
		snprintf(text, LABEL_SIZE, "%.64s in %.64s, pid %" PRIu64, get_text(info, "name"),
			 *state_fact(state, "application") != '\0'
				 ? state_fact(state, "application")
				 : "an application",
			 get_number(info, "pid"));
	return text;
}
