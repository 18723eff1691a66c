/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "evidence.h"
#include "replay.h"

/* A writer shows about once a second that it runs. */
#define STOPPED_NS (5 * NS_PER_SEC)

/* The facts whose names begin with @prefix, without it. */
static json_t *
facts_of_sort(json_t *facts, const char *prefix)
{
	json_t *found = json_object();
	const char *name;
	json_t *value;

	json_object_foreach(facts, name, value) {
		if (strncmp(name, prefix, strlen(prefix)) == 0)
			json_object_set(found, name + strlen(prefix), value);
	}
	return found;
}

static json_t *
describe_journal(const struct journal *journal, const char *path)
{
	struct cli_json facts = cli_json_new();
	struct journal_info info;
	json_t *object;

	journal_get_info(journal, &info);
	journal_fact_fields(journal, &facts.fields);
	object = json_pack("{ss ss ss ss ss ss ss ss sO* so so}", "name", info.name, "device",
			   info.device, "pci", info.pci, "driver", info.driver, "fw_ver",
			   info.fw_ver, "nicdiag_version", info.nicdiag_version, "dpdk_version",
			   info.dpdk_version, "kernel_version", info.kernel_version, "netdev",
			   json_object_get(facts.object, "netdev"), "facts", facts.object,
			   "sources", facts_of_sort(facts.object, "source_"));
	set_text(object, "journal", path);
	cli_json_set(object, "model", info.model != 0);
	cli_json_set(object, "daemon", info.dpdk_version[0] == '\0');
	cli_json_set(object, "run", info.run);
	cli_json_set(object, "pid", info.pid);
	cli_json_set(object, "started_ns", info.started_ns);
	return object;
}

static void
set_end(json_t *evidence, uint64_t time_ns, uint64_t monotonic_ns)
{
	cli_json_set(evidence, "end_ns", time_ns);
	cli_json_set(evidence, "end_monotonic_ns", monotonic_ns);
}

/* The end is the present while the run goes on, and else the last moment that is known of it. */
static void
add_end(json_t *evidence, const struct journal_status *status)
{
	uint64_t started_ns = get_number(info_of(evidence), "started_ns");
	uint64_t monotonic_ns = util_clock_ns(CLOCK_MONOTONIC);
	uint64_t now_ns = util_clock_ns(CLOCK_REALTIME);
	json_t *entry;
	size_t index;

	if (text_is(evidence, "state", "live")) {
		set_end(evidence, now_ns, status->version > 1 ? monotonic_ns : now_ns);
		cli_json_set(info_of(evidence), "stopped",
			     status->alive_monotonic_ns != 0 &&
				     monotonic_ns > status->alive_monotonic_ns + STOPPED_NS);
		return;
	}
	if (status->version > 1)
		set_end(evidence, status->alive_ns ?: started_ns, status->alive_monotonic_ns);
	else
		set_end(evidence, status->closed_ns ?: started_ns, status->closed_ns ?: started_ns);
	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_monotonic_ns(entry) > get_number(evidence, "end_monotonic_ns"))
			set_end(evidence, get_number(entry, "time_ns"), entry_monotonic_ns(entry));
	}
}

static void
add_status(json_t *evidence, const struct journal *journal)
{
	static const char *const states[] = {
		[JOURNAL_LIVE] = "live",
		[JOURNAL_CLOSED] = "closed",
		[JOURNAL_CRASHED] = "crashed",
	};
	struct journal_status status;

	journal_get_status(journal, &status);
	set_text(evidence, "state", status.header_damaged ? "unknown" : states[status.state]);
	if (status.state == JOURNAL_CLOSED && !status.header_damaged)
		cli_json_set(evidence, "closed_ns", status.closed_ns);
	cli_json_set(evidence, "incident", status.incident);
	cli_json_set(evidence, "header_damaged", status.header_damaged);
	cli_json_set(evidence, "missing_bytes", status.missing_bytes);
	/* Nothing but the records can then say whether the device was the model. */
	if (status.header_damaged) {
		json_t *first = json_array_get(records_of(evidence), 0);

		json_object_set_new(evidence, "info",
				    json_pack("{sO si}", "journal",
					      json_object_get(info_of(evidence), "journal"),
					      "model", get_number(first, "model") != 0));
	}
	add_end(evidence, &status);
}

/* After a restart, the journal that the user is looking for is often one of these. */
static void
add_earlier_crashes(json_t *evidence)
{
	static const char *const suffixes[] = {JOURNAL_KEPT_CRASH, JOURNAL_KEPT_REPEAT,
					       JOURNAL_KEPT_OLDER, JOURNAL_KEPT_FAULT};
	json_t *found = json_array();

	for (size_t i = 0; i < UTIL_DIM(suffixes); i++) {
		char kept[PATH_MAX];
		char path[PATH_MAX];

		snprintf(kept, sizeof(kept), "%s%s", get_text(info_of(evidence), "journal"),
			 suffixes[i]);
		if (access(real_path(kept, path), F_OK) == 0)
			json_array_append_new(found, json_string(kept));
	}
	json_object_set_new(evidence, "earlier_crashes", found);
}

/* Gives a counter's last record the form in which a running process would give it. */
static json_t *
last_reading(const json_t *entry, uint64_t end_monotonic_ns)
{
	uint64_t window_ms = get_number(entry, "window_ms");
	bool gauge = get_number(entry, "gauge") != 0;
	json_t *counter = json_pack("{sO* ss si sO*}", "value", json_object_get(entry, "value"),
				    "type", gauge ? "gauge" : "counter", "stale",
				    get_number(entry, "unreadable") != 0, "unit",
				    json_object_get(entry, "unit"));

	/* With no later record, it has not moved since. */
	if (entry_monotonic_ns(entry) + (window_ms * 3 / 2 + 200) * NS_PER_MS >= end_monotonic_ns &&
	    window_ms != 0) {
		cli_json_set(counter, "delta", get_number(entry, "delta"));
		cli_json_set(counter, "window_ms", window_ms);
	} else if (!gauge) {
		json_object_update_new(counter, json_pack("{si si}", "delta", 0, "window_ms", 1));
	}
	return counter;
}

static void
add_last_values(json_t *evidence)
{
	json_t *counters = json_object();
	json_t *entry;
	size_t index;

	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_kind(entry) == RECORD_HEALTH)
			json_object_set(evidence, "health", entry);
		if (entry_kind(entry) == RECORD_COUNTER || entry_kind(entry) == RECORD_READING)
			json_object_set_new(
				counters, get_text(entry, "name"),
				last_reading(entry, get_number(evidence, "end_monotonic_ns")));
	}
	json_object_set_new(evidence, "counters", counters);
}

/* The monitor knew the reasons, which a replay cannot. */
static void
add_unseen(json_t *evidence)
{
	json_t *sources = json_object_get(info_of(evidence), "sources");
	json_t *unseen = json_object_get(evidence, "unseen");
	const char *name;
	json_t *value;

	json_object_foreach(sources, name, value) {
		if (!text_is(sources, name, "ok"))
			json_object_set(unseen, name, value);
	}
	json_object_update_new(
		unseen, facts_of_sort(json_object_get(info_of(evidence), "facts"), "unseen_"));
}

int
evidence_from_journal(const char *path, json_t **evidence, struct util_error *error)
{
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct journal *journal;
	struct replay *replay;
	struct record record;
	char real[PATH_MAX];
	int ret = journal_open(real_path(path, real), &journal, error);

	if (ret < 0)
		return ret;
	replay = replay_start(journal);
	if (replay == NULL) {
		journal_close(journal);
		return util_fail(error, ENOMEM, "out of memory");
	}
	*evidence = json_pack("{so s[]}", "info", describe_journal(journal, path), "records");
	while (json_array_size(records_of(*evidence)) < JOURNAL_MAX_RECORDS &&
	       journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss)) {
		json_array_append_new(records_of(*evidence), entry_from_record(&record));
		replay_add(replay, &record);
	}
	replay_finish(replay, *evidence);
	add_unseen(*evidence);
	add_status(*evidence, journal);
	add_earlier_crashes(*evidence);
	add_last_values(*evidence);
	cli_json_set(*evidence, "overwritten", loss.overwritten);
	cli_json_set(*evidence, "damaged", loss.damaged);
	journal_close(journal);
	return 0;
}

static json_t *
find_diagnosis(const json_t *diagnoses, const json_t *wanted)
{
	json_t *diagnosis;
	size_t index;

	json_array_foreach(diagnoses, index, diagnosis) {
		if (get_number(diagnosis, "id") == get_number(wanted, "id"))
			return diagnosis;
	}
	return NULL;
}

/* The process has its journal where we cannot read it, as in a container. */
static int
ask_for_records(const json_t *state, unsigned int timeout_ms, json_t *evidence,
		struct util_error *error)
{
	json_t *diagnoses = json_copy(json_object_get(state, "diagnoses")) ?: json_array();
	char cursor[JOURNAL_CURSOR_SIZE] = "0";
	uint64_t missed = 0;
	bool more = true;

	json_object_set_new(evidence, "diagnoses", diagnoses);
	for (size_t i = 0;
	     more && MAX(i, json_array_size(records_of(evidence))) < JOURNAL_MAX_RECORDS; i++) {
		const char *key;
		json_t *entry;
		json_t *page;
		int ret = state_ask(state, timeout_ms, "records", cursor, &page, error);

		if (ret < 0)
			return ret;
		json_object_foreach(json_object_get(page, "records"), key, entry) {
			json_array_append(records_of(evidence), entry);
			if (entry_kind(entry) == RECORD_DIAGNOSIS && !get_number(entry, "active") &&
			    !has_key(entry, "explained_by"))
				json_array_append(diagnoses, entry);
		}
		missed += get_number(page, "missed");
		more = get_number(page, "more") != 0;
		snprintf(cursor, sizeof(cursor), "%s", get_text(page, "cursor"));
		json_decref(page);
	}
	cli_json_set(evidence, "overwritten", missed);
	set_end(evidence, util_clock_ns(CLOCK_REALTIME), util_clock_ns(CLOCK_MONOTONIC));
	return 0;
}

int
evidence_from_state(json_t *state, unsigned int timeout_ms, json_t **evidence,
		    struct util_error *error)
{
	json_t *diagnoses;
	json_t *active;
	size_t index;

	if (evidence_from_journal(get_text(info_of(state), "journal"), evidence, error) < 0)
		*evidence = NULL;
	if (*evidence == NULL ||
	    get_number(info_of(*evidence), "run") != get_number(info_of(state), "run")) {
		int ret;

		json_decref(*evidence);
		*evidence = json_pack("{s[] ss si s[]}", "records", "state", "live", "damaged", 0,
				      "earlier_crashes");
		ret = ask_for_records(state, timeout_ms, *evidence, error);
		if (ret < 0) {
			json_decref(*evidence);
			return ret;
		}
	}
	/* The process has the newest evidence of what is still active. */
	diagnoses = json_incref(json_object_get(*evidence, "diagnoses"));
	json_array_foreach(json_object_get(state, "diagnoses"), index, active) {
		json_t *known = find_diagnosis(diagnoses, active);

		if (known != NULL)
			json_object_update(known, active);
		else if (get_number(active, "id") == 0)
			json_array_append(diagnoses, active);
	}
	json_object_update(*evidence, state);
	json_object_set_new(*evidence, "diagnoses", diagnoses);
	return 0;
}

const char *
evidence_state_words(const json_t *evidence)
{
	if (get_number(evidence, "incident") != 0)
		return "an incident that was saved from it";
	if (get_number(info_of(evidence), "stopped") != 0)
		return "monitoring has stopped, though the process is still there";
	if (text_is(evidence, "state", "live"))
		return "still running";
	if (text_is(evidence, "state", "closed"))
		return "closed cleanly";
	if (text_is(evidence, "state", "crashed"))
		return "never closed: the process crashed, was killed or left without closing the "
		       "device, or this is a copy of a live journal";
	return "not known";
}

json_t *
evidence_damage(const json_t *evidence)
{
	uint64_t missing = get_number(evidence, "missing_bytes");
	uint64_t damaged = get_number(evidence, "damaged");
	json_t *sentences = json_array();

	if (get_number(evidence, "header_damaged") != 0)
		json_array_append_new(sentences,
				      json_string("the journal's header is damaged, so the "
						  "device and the versions are not known"));
	if (missing != 0)
		json_array_append_new(sentences,
				      json_sprintf("the journal is cut short by %" PRIu64 " byte%s",
						   missing, plural(missing)));
	if (damaged != 0)
		json_array_append_new(sentences, json_sprintf("skipped %" PRIu64
							      " damaged or missing record%s",
							      damaged, plural(damaged)));
	return sentences;
}
