/* SPDX-License-Identifier: BSD-3-Clause */

/* Folds thousands of records into the few things that they are repeats of. */

#include <inttypes.h>
#include <string.h>
#include <syslog.h>

#include "report.h"

#define MAX_GROUPS 24

static void
increase(json_t *object, const char *key, uint64_t amount)
{
	cli_json_set(object, key, get_number(object, key) + amount);
}

/* The member @key of @groups, which is empty when it is new. */
static json_t *
group_of(json_t *groups, const char *key)
{
	if (!has_key(groups, key))
		json_object_set_new(groups, key, json_object());
	return json_object_get(groups, key);
}

static void
count_in(json_t *groups, const char *key, json_t *entry)
{
	json_t *group = group_of(groups, key);

	if (!has_key(group, "first"))
		json_object_set(group, "first", entry);
	increase(group, "count", 1);
	cli_json_set(group, "last_ns", get_number(entry, "time_ns"));
}

static void
add_error(json_t *groups, json_t *entry)
{
	char key[RECORD_LINE_SIZE];

	snprintf(key, sizeof(key), "%s %s %s %" PRIu64 " %" PRIu64 " %" PRIu64,
		 get_text(entry, "cause"), get_text(entry, "side"), get_text(entry, "source"),
		 get_number(entry, "syndrome"), get_number(entry, "vendor_syndrome"),
		 get_number(entry, "hw_syndrome"));
	count_in(groups, key, entry);
	increase(group_of(groups, key), "flushes", get_number(entry, "flushes"));
}

/* Our names are the kernel's or the device's, after a prefix of one or two words. */
static const struct fault_counter *
find_counter(const char *name)
{
	const struct fault_counter *known = NULL;

	for (int words = 0; words < 2 && known == NULL && strchr(name, '_') != NULL; words++) {
		name = strchr(name, '_') + 1;
		known = fault_counter_find(name);
	}
	return known;
}

static void
add_counter(json_t *totals, const json_t *entry)
{
	json_t *total = group_of(totals, get_text(entry, "name"));

	if (!has_key(total, "first_ns")) {
		const struct fault_counter *known = find_counter(get_text(entry, "name"));

		cli_json_set(total, "first_ns", get_number(entry, "time_ns"));
		if (known != NULL)
			json_object_update_new(total,
					       json_pack("{ss ss*}", "meaning", known->meaning,
							 "check", known->check));
	}
	increase(total, "rise", get_number(entry, "delta"));
	cli_json_set(total, "value", get_number(entry, "value"));
}

/* Releases @groups, which are in the order of their first records. */
static void
set_list(json_t *evidence, const char *name, json_t *groups)
{
	json_t *list = json_array();
	const char *key;
	json_t *group;

	json_object_foreach(groups, key, group) {
		if (json_array_size(list) < MAX_GROUPS)
			json_array_append(list, group);
	}
	json_decref(groups);
	json_object_set_new(evidence, name, list);
}

static void
add_health(json_t *groups, json_t *health)
{
	char key[RECORD_LINE_SIZE];

	if (!has_key(health, "verdict") ||
	    text_is(health, "verdict", fault_verdict_name(FAULT_HEALTH_OK)) ||
	    text_is(health, "verdict", fault_verdict_name(FAULT_HEALTH_UNKNOWN)))
		return;
	snprintf(key, sizeof(key), "%s %" PRIu64 " %" PRIu64, get_text(health, "verdict"),
		 get_number(health, "synd"), get_number(health, "ext_synd"));
	count_in(groups, key, health);
}

void
report_summarise(json_t *evidence)
{
	json_t *counters = json_object();
	json_t *warnings = json_object();
	json_t *errors = json_object();
	json_t *health = json_object();
	json_t *counts = json_object();
	json_t *entry;
	size_t index;

	json_array_foreach(records_of(evidence), index, entry) {
		enum record_kind kind = entry_kind(entry);

		increase(counts, entry_is_flush(entry) ? "flush_only" : record_kind_name(kind), 1);
		if (kind == RECORD_QP_ERROR)
			add_error(errors, entry);
		else if (kind == RECORD_HEALTH)
			add_health(health, entry);
		else if (kind == RECORD_COUNTER)
			add_counter(counters, entry);
		else if (kind == RECORD_EVENT && entry_level(entry) <= LOG_WARNING)
			count_in(warnings, get_text(entry, "event"), entry);
		else if (kind == RECORD_RECOVERY && entry_level(entry) <= LOG_WARNING)
			count_in(warnings, record_kind_name(kind), entry);
		else if (kind == RECORD_NOTICE && entry_level(entry) <= LOG_WARNING)
			count_in(warnings, get_text(entry, "summary"), entry);
	}
	if (json_object_size(health) == 0 && !has_key(evidence, "period"))
		add_health(health, json_object_get(evidence, "health"));
	json_object_set_new(evidence, "record_counts", counts);
	json_object_set_new(evidence, "counter_totals", counters);
	set_list(evidence, "error_groups", errors);
	set_list(evidence, "health_groups", health);
	set_list(evidence, "warning_groups", warnings);
}
