/* SPDX-License-Identifier: BSD-3-Clause */

/* Says what the evidence shows, worst and earliest first, and what it cannot show. */

#include <inttypes.h>
#include <stdlib.h>
#include <syslog.h>

#include "report.h"

#define MAX_FINDINGS 8

struct judgement {
	const json_t *evidence;
	json_t *findings;
	json_t *limits;
	size_t left_out;
};

static bool
comes_before(const json_t *finding, const json_t *other)
{
	bool fault = text_is(finding, "level", "fault");

	if (fault != text_is(other, "level", "fault"))
		return fault;
	return get_number(finding, "time_ns") < get_number(other, "time_ns");
}

/* Takes over @title and @detail. @source gives the advice, if it has any. */
static void
add_finding(struct judgement *judgement, bool fault, uint64_t time_ns, json_t *title,
	    json_t *detail, const json_t *source)
{
	json_t *finding = json_pack(
		"{ss so so sO* sO* sO*}", "level", fault ? "fault" : "warning", "title", title,
		"detail", detail, "meaning", json_object_get(source, "meaning"), "look_at",
		json_object_get(source, "look_at"), "check", json_object_get(source, "check"));
	size_t place = json_array_size(judgement->findings);

	cli_json_set(finding, "time_ns", time_ns);
	while (place > 0 && comes_before(finding, json_array_get(judgement->findings, place - 1)))
		place--;
	json_array_insert_new(judgement->findings, place, finding);
	if (json_array_remove(judgement->findings, MAX_FINDINGS) == 0)
		judgement->left_out++;
}

static json_t *
when_words(const json_t *group)
{
	uint64_t count = get_number(group, "count");
	char first[TIME_TEXT_SIZE];
	char last[TIME_TEXT_SIZE];

	format_time(get_number(json_object_get(group, "first"), "time_ns"), first);
	if (count == 1)
		return json_sprintf("At %s.", first);
	return json_sprintf("%" PRIu64 " records, from %s to %s.", count, first,
			    format_time(get_number(group, "last_ns"), last));
}

static json_t *
error_title(const json_t *error)
{
	const char *type = has_key(error, "queue_type") ? get_text(error, "queue_type") : "queue";
	char queue[RECORD_NAME_SIZE] = "";

	if (has_key(error, "qpn"))
		snprintf(queue, sizeof(queue), " on %.16s 0x%" PRIx64, type,
			 get_number(error, "qpn"));
	if (entry_is_flush(error))
		return json_sprintf("Work was flushed%s, with no cause seen", queue);
	return json_sprintf("Queue error %s%s", get_text(error, "cause"), queue);
}

static json_t *
health_title(const json_t *health)
{
	if (text_is(health, "verdict", fault_verdict_name(FAULT_HEALTH_SYNDROME)))
		return json_sprintf("Firmware fault %s (syndrome 0x%02" PRIx64 ")",
				    get_text(health, "synd_name"), get_number(health, "synd"));
	return json_sprintf("Firmware health: %s", get_text(health, "verdict"));
}

static json_t *
warning_title(const json_t *entry)
{
	if (entry_kind(entry) == RECORD_EVENT)
		return json_sprintf("Device event %s", get_text(entry, "event"));
	return json_string(get_text(entry, "summary"));
}

static void
judge_groups(struct judgement *judgement, const char *name, json_t *(*title)(const json_t *first))
{
	json_t *group;
	size_t index;

	json_array_foreach(json_object_get(judgement->evidence, name), index, group) {
		const json_t *first = json_object_get(group, "first");
		/* The present health has no level, and a notice is about nicdiag itself. */
		bool fault = !has_key(first, "kind") ||
			     (entry_level(first) <= LOG_ERR && entry_kind(first) != RECORD_NOTICE);

		add_finding(judgement, fault, get_number(first, "time_ns"), title(first),
			    when_words(group), first);
	}
}

/* One error moves several counters, so the first to rise stands for all. */
static void
judge_counters(struct judgement *judgement)
{
	json_t *totals = json_object_get(judgement->evidence, "counter_totals");
	const char *earliest = NULL;
	char when[TIME_TEXT_SIZE];
	size_t others = 0;
	const char *name;
	json_t *total;

	json_object_foreach(totals, name, total) {
		if (has_key(total, "check") && earliest == NULL)
			earliest = name;
		else if (has_key(total, "check"))
			others++;
	}
	if (earliest == NULL)
		return;
	total = json_object_get(totals, earliest);
	format_time(get_number(total, "first_ns"), when);
	add_finding(
		judgement, false, get_number(total, "first_ns"),
		json_sprintf("Counter %s rose by %" PRIu64, earliest, get_number(total, "rise")),
		others == 0 ? json_sprintf("From %s.", when)
			    : json_sprintf("From %s; then %zu more error counter%s.", when, others,
					   plural(others)),
		total);
}

static const json_t *
last_of_kind(const json_t *evidence, enum record_kind kind)
{
	for (size_t i = json_array_size(records_of(evidence)); i > 0; i--)
		if (entry_kind(json_array_get(records_of(evidence), i - 1)) == kind)
			return json_array_get(records_of(evidence), i - 1);
	return NULL;
}

static void
add_limit(struct judgement *judgement, json_t *sentence)
{
	json_array_append_new(judgement->limits, sentence);
}

static void
note_losses(struct judgement *judgement)
{
	const json_t *evidence = judgement->evidence;
	uint64_t gaps = get_number(json_object_get(evidence, "record_counts"), "gap");
	uint64_t overwritten = get_number(evidence, "overwritten");
	json_t *path;
	size_t index;

	json_array_foreach(json_object_get(evidence, "earlier_crashes"), index, path)
		add_limit(
			judgement,
			json_sprintf("an earlier run never closed, and is not covered here: see %s",
				     json_string_value(path)));
	if (overwritten != 0)
		add_limit(judgement,
			  json_sprintf("%" PRIu64 " older record%s had been overwritten, so the "
				       "earliest shown of a kind may not be its first",
				       overwritten, plural(overwritten)));
	if (gaps != 0)
		add_limit(judgement, json_sprintf("the timeline has %" PRIu64
						  " gap%s, where something was dropped",
						  gaps, plural(gaps)));
	if (judgement->left_out != 0)
		add_limit(judgement,
			  json_sprintf("the sections below hold %zu more finding%s",
				       judgement->left_out, plural(judgement->left_out)));
}

static void
note_blind_spots(struct judgement *judgement, const json_t *health)
{
	json_t *sources = json_object_get(json_object_get(judgement->evidence, "info"), "sources");
	const json_t *tracer = last_of_kind(judgement->evidence, RECORD_TRACER);
	const char *name;
	json_t *state;

	if (health == NULL || text_is(health, "verdict", fault_verdict_name(FAULT_HEALTH_UNKNOWN)))
		add_limit(judgement, json_string("the firmware's health is not known"));
	if (tracer != NULL && entry_level(tracer) <= LOG_NOTICE)
		add_limit(judgement, json_sprintf("firmware messages were not being received: %s",
						  get_text(tracer, "summary")));
	json_object_foreach(sources, name, state) {
		if (!text_is(sources, name, "ok"))
			add_limit(judgement, json_sprintf("nothing comes from %s: %s", name,
							  get_text(sources, name)));
	}
}

void
report_judge(json_t *evidence)
{
	struct judgement judgement = {evidence, json_array(), evidence_damage(evidence)};
	bool damaged = json_array_size(judgement.limits) > 0;
	const json_t *health = json_object_get(evidence, "health");
	const char *headline = "No fault was recorded";
	const char *level = "clear";

	if (health == NULL)
		health = last_of_kind(evidence, RECORD_HEALTH);
	judge_groups(&judgement, "health_groups", health_title);
	judge_groups(&judgement, "error_groups", error_title);
	judge_groups(&judgement, "warning_groups", warning_title);
	judge_counters(&judgement);
	note_losses(&judgement);
	note_blind_spots(&judgement, health);
	if (json_array_size(judgement.findings) > 0) {
		headline = get_text(json_array_get(judgement.findings, 0), "title");
		level = get_text(json_array_get(judgement.findings, 0), "level");
	} else if (damaged) {
		headline = "No fault is in what remains of a damaged journal";
		level = "unknown";
	}
	json_object_set_new(evidence, "verdict",
			    json_pack("{ss ss ss so so}", "level", level, "headline", headline,
				      "last_health",
				      health != NULL ? get_text(health, "verdict") : "unknown",
				      "findings", judgement.findings, "limits", judgement.limits));
}
