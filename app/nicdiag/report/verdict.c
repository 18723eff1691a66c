/* SPDX-License-Identifier: BSD-3-Clause */

/* Puts the diagnoses into the report's words, and says what the evidence cannot show. */

#include <inttypes.h>
#include <syslog.h>

#include "client/readings.h"
#include "report.h"

#define MAX_FINDINGS 12

static json_t *
when_words(const json_t *diagnosis, const json_t *evidence)
{
	char since[TIME_TEXT_SIZE], last[TIME_TEXT_SIZE];

	if (!has_key(diagnosis, "since_ns"))
		return json_string("Seen in the totals since the host started.");
	format_time(get_number(diagnosis, "since_ns"), since);
	if (get_number(diagnosis, "active") != 0)
		return json_sprintf("Since %s, and still active%s.", since,
				    text_is(evidence, "state", "live") ? "" : " at the end");
	return json_sprintf(
		"From %s to %s; it has ended.", since,
		format_time(get_number(diagnosis, "last_ns") ?: get_number(diagnosis, "time_ns"),
			    last));
}

static json_t *
finding_of(const json_t *diagnosis, const json_t *evidence)
{
	json_t *finding = json_pack(
		"{ss so so ss ss ss ss ss ss}", "level",
		entry_level(diagnosis) <= LOG_ERR ? "fault" : "warning", "title",
		json_sprintf("%s: %s", get_text(diagnosis, "cause"),
			     get_text(diagnosis, "summary")),
		"detail", when_words(diagnosis, evidence), "cause", get_text(diagnosis, "cause"),
		"confidence", get_text(diagnosis, "confidence"), "meaning",
		get_text(diagnosis, "evidence"), "effects", get_text(diagnosis, "effects"),
		"look_at", get_text(diagnosis, "where"), "check", get_text(diagnosis, "action"));

	cli_json_set(finding, "time_ns", get_number(diagnosis, "since_ns"));
	cli_json_set(finding, "count", 1);
	return finding;
}

/* A fault that comes and goes is one finding, and leaves room for the others. */
static void
add_finding(json_t *findings, json_t *finding)
{
	json_t *known;
	size_t index;

	json_array_foreach(findings, index, known) {
		if (text_is(known, "cause", get_text(finding, "cause")) &&
		    text_is(known, "look_at", get_text(finding, "look_at"))) {
			cli_json_set(known, "count", get_number(known, "count") + 1);
			json_decref(finding);
			return;
		}
	}
	json_array_append_new(findings, finding);
}

/* After a crash and a restart, this is what the reader has come for. */
static void
add_last_incident(json_t *findings, const json_t *evidence)
{
	const json_t *facts = json_object_get(info_of(evidence), "facts");
	uint64_t time_ns = get_number(facts, "last_incident_time_ns");
	char when[TIME_TEXT_SIZE];
	size_t place = 0;
	json_t *finding;

	if (!has_key(facts, "last_run_had_incident"))
		return;
	finding = json_pack(
		"{ss so so so}", "level", "fault", "title",
		json_sprintf("The last run had an incident: %s: %s",
			     get_text(facts, "last_incident_cause"),
			     get_text(facts, "last_incident_summary")),
		"detail", json_sprintf("At %s.", format_time(time_ns, when)), "check",
		json_sprintf("Its evidence is not in this report. Run: dpdk-nicdiag report %s",
			     get_text(facts, "last_incident")));
	cli_json_set(finding, "time_ns", time_ns);
	while (text_is(json_array_get(findings, place), "level", "fault"))
		place++;
	json_array_insert_new(findings, place, finding);
}

static void
note_count(json_t *limits, const char *before, uint64_t count, const char *noun, const char *after)
{
	if (count != 0)
		json_array_append_new(limits, json_sprintf("%s%" PRIu64 " %s%s%s", before, count,
							   noun, plural(count), after));
}

static void
note_losses(json_t *limits, const json_t *evidence)
{
	json_t *path;
	size_t index;

	json_array_foreach(json_object_get(evidence, "earlier_crashes"), index, path)
		json_array_append_new(
			limits,
			json_sprintf("an earlier run had a fault, and is not covered here: see %s",
				     json_string_value(path)));
	if (*state_fact(evidence, "last_incident") != '\0' &&
	    *state_fact(evidence, "last_run_had_incident") == '\0')
		json_array_append_new(limits, json_sprintf("an earlier run had an incident: see %s",
							   state_fact(evidence, "last_incident")));
	if (has_key(evidence, "period"))
		json_array_append_new(limits, json_sprintf("only a part of the run is covered: %s",
							   get_text(evidence, "period")));
	note_count(limits, "", get_number(evidence, "overwritten"), "older record",
		   " had been overwritten");
	note_count(limits, "the timeline has ",
		   get_number(json_object_get(evidence, "record_counts"), "gap"), "gap",
		   ", where something was dropped");
	note_count(limits, "to stay small, the report counts but does not list ",
		   get_number(evidence, "records_left_out"), "record",
		   "; --since and --until choose others, and dpdk-nicdiag show prints all");
}

static void
note_blind_spots(json_t *limits, const json_t *evidence)
{
	json_t *unseen = unseen_by_reason(evidence);
	const json_t *tracer = NULL;
	const char *name;
	json_t *value;
	size_t index;

	json_array_foreach(records_of(evidence), index, value) {
		if (entry_kind(value) == RECORD_TRACER)
			tracer = value;
	}
	if (tracer != NULL && entry_level(tracer) <= LOG_NOTICE)
		json_array_append_new(limits,
				      json_sprintf("firmware messages were not being received: %s",
						   get_text(tracer, "summary")));
	json_object_foreach(unseen, name, value)
		json_array_append_new(
			limits, json_sprintf("not seen (%s): %s", json_string_value(value), name));
	json_decref(unseen);
}

/* Returns NULL if having no diagnosis can be taken for good news. */
static const char *
doubt(const json_t *evidence, bool damaged)
{
	if (damaged)
		return "No fault is in what remains of a damaged journal";
	if (get_number(info_of(evidence), "stopped") != 0)
		return "Monitoring has stopped; no fault was recorded before that";
	return has_key(evidence, "error") ? "The device could not be read" : NULL;
}

void
report_conclude(json_t *evidence)
{
	const char *health = get_text(json_object_get(evidence, "health"), "verdict");
	json_t *diagnoses = json_object_get(evidence, "diagnoses");
	json_t *limits = evidence_damage(evidence);
	const char *headline = doubt(evidence, json_array_size(limits) > 0);
	const char *level = headline != NULL ? "unknown" : "clear";
	json_t *findings = json_array();
	size_t left_out = 0;
	json_t *diagnosis;
	size_t index;

	json_array_foreach(diagnoses, index, diagnosis)
		add_finding(findings, finding_of(diagnosis, evidence));
	add_last_incident(findings, evidence);
	while (json_array_remove(findings, MAX_FINDINGS) == 0)
		left_out++;
	while (json_array_remove(diagnoses, (size_t)2 * MAX_FINDINGS) == 0)
		continue;
	if (has_key(evidence, "error"))
		json_array_append(limits, json_object_get(evidence, "error"));
	note_count(limits, "the timeline holds ", left_out, "lesser finding", " too");
	note_losses(limits, evidence);
	note_blind_spots(limits, evidence);
	if (json_array_size(findings) > 0) {
		headline = get_text(json_array_get(findings, 0), "title");
		level = get_text(json_array_get(findings, 0), "level");
	}
	json_object_set_new(evidence, "verdict",
			    json_pack("{ss ss ss so so}", "level", level, "headline",
				      headline ?: "No fault was recorded", "last_health",
				      *health != '\0' ? health : "unknown", "findings", findings,
				      "limits", limits));
}
