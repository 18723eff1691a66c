/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "evidence.h"
#include "journal.h"

int
find_journals(const char *prefix, const char *device, glob_t *found, struct util_error *error)
{
	char pattern[NAME_MAX];

	snprintf(pattern, sizeof(pattern), "nicdiag_%s.journal", device != NULL ? device : "*");
	return runtime_glob(prefix, pattern, found, error);
}

int
only_journal(const glob_t *found)
{
	if (found->gl_pathc == 1)
		return CLI_OK;
	cli_warn("there are several journals; name one of these:");
	for (size_t i = 0; i < found->gl_pathc; i++)
		cli_warn("  %s", found->gl_pathv[i]);
	return CLI_BAD_USE;
}

static json_t *
describe_journal(const struct journal *journal, const char *path)
{
	char printable[RECORD_ESCAPED_SIZE];
	struct journal_info info;
	json_t *object;

	journal_get_info(journal, &info);
	util_escape(printable, sizeof(printable), path, strlen(path));
	object = json_pack("{ss ss ss ss ss ss ss ss ss}", "name", info.name, "device", info.device,
			   "pci", info.pci, "driver", info.driver, "fw_ver", info.fw_ver,
			   "nicdiag_version", info.nicdiag_version, "dpdk_version",
			   info.dpdk_version, "kernel_version", info.kernel_version, "journal",
			   printable);
	cli_json_set(object, "model", info.model != 0);
	cli_json_set(object, "run", info.run);
	cli_json_set(object, "pid", info.pid);
	cli_json_set(object, "started_ns", info.started_ns);
	return object;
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
	json_object_set_new(evidence, "state",
			    json_string(status.header_damaged ? "unknown" : states[status.state]));
	if (status.state == JOURNAL_CLOSED && !status.header_damaged)
		cli_json_set(evidence, "closed_ns", status.closed_ns);
	cli_json_set(evidence, "header_damaged", status.header_damaged);
	cli_json_set(evidence, "missing_bytes", status.missing_bytes);
	/* Nothing but the records can then say whether the device was the model. */
	if (status.header_damaged) {
		json_t *info = json_object_get(evidence, "info");
		json_t *first = json_array_get(json_object_get(evidence, "records"), 0);

		json_object_set_new(evidence, "info",
				    json_pack("{sO si}", "journal",
					      json_object_get(info, "journal"), "model",
					      get_number(first, "model") != 0));
	}
}

/* After a restart, the journal that the user is looking for is often one of these. */
static void
add_earlier_crashes(json_t *evidence, const char *path)
{
	static const char *const suffixes[] = {JOURNAL_KEPT_CRASH, JOURNAL_KEPT_REPEAT,
					       JOURNAL_KEPT_OLDER};
	json_t *found = json_array();

	for (size_t i = 0; i < UTIL_DIM(suffixes); i++) {
		char kept[PATH_MAX];
		char printable[PATH_MAX];

		snprintf(kept, sizeof(kept), "%s%s", path, suffixes[i]);
		util_escape(printable, sizeof(printable), kept, strlen(kept));
		if (access(kept, F_OK) == 0)
			json_array_append_new(found, json_string(printable));
	}
	json_object_set_new(evidence, "earlier_crashes", found);
}

int
evidence_from_journal(const char *path, json_t **evidence, struct util_error *error)
{
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct journal *journal;
	struct record record;
	json_t *records;
	int ret = journal_open(path, &journal, error);

	if (ret < 0)
		return ret;
	records = json_array();
	while (json_array_size(records) < JOURNAL_MAX_RECORDS &&
	       journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss))
		json_array_append_new(records, entry_from_record(&record));
	*evidence =
		json_pack("{so so}", "info", describe_journal(journal, path), "records", records);
	add_status(*evidence, journal);
	add_earlier_crashes(*evidence, path);
	cli_json_set(*evidence, "overwritten", loss.overwritten);
	cli_json_set(*evidence, "damaged", loss.damaged);
	journal_close(journal);
	return 0;
}

static int
add_records(struct application *application, const char *name, json_t *evidence,
	    struct util_error *error)
{
	char cursor[JOURNAL_CURSOR_SIZE] = "0";
	json_t *records = json_array();
	uint64_t missed = 0;
	bool more = true;

	json_object_set_new(evidence, "records", records);
	for (size_t i = 0;
	     more && i < JOURNAL_MAX_RECORDS && json_array_size(records) < JOURNAL_MAX_RECORDS;
	     i++) {
		const char *key;
		json_t *entry;
		json_t *page;
		int ret = application_ask(application, "records", name, cursor, &page, error);

		if (ret < 0)
			return ret;
		json_object_foreach(json_object_get(page, "records"), key, entry)
			json_array_append(records, entry);
		missed += get_number(page, "missed");
		more = get_number(page, "more") != 0;
		snprintf(cursor, sizeof(cursor), "%s", get_text(page, "cursor"));
		json_decref(page);
	}
	json_object_set_new(evidence, "state", json_string("live"));
	cli_json_set(evidence, "overwritten", missed);
	cli_json_set(evidence, "damaged", 0);
	return 0;
}

int
evidence_from_application(struct application *application, const char *name, json_t **evidence,
			  struct util_error *error)
{
	int ret = application_state(application, name, evidence, error);

	if (ret == 0)
		ret = add_records(application, name, *evidence, error);
	if (ret == 0)
		add_earlier_crashes(*evidence,
				    get_text(json_object_get(*evidence, "info"), "journal"));
	else
		json_decref(*evidence);
	return ret;
}

uint64_t
evidence_end_ns(const json_t *evidence)
{
	uint64_t end_ns = get_number(json_object_get(evidence, "info"), "started_ns");
	json_t *entry;
	size_t index;

	if (text_is(evidence, "state", "live"))
		return util_clock_ns(CLOCK_REALTIME);
	if (has_key(evidence, "closed_ns"))
		return get_number(evidence, "closed_ns");
	json_array_foreach(json_object_get(evidence, "records"), index, entry) {
		uint64_t time_ns = get_number(entry, "time_ns");

		end_ns = MAX(end_ns, time_ns);
	}
	return end_ns;
}

const char *
evidence_state_words(const json_t *evidence)
{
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
