/* SPDX-License-Identifier: BSD-3-Clause */

/* Findings as JSON. A log can hold millions of them, so each is printed as soon as it is complete.
 */

#include <inttypes.h>

#include "cli.h"
#include "output.h"
#include "prm.h"

static void
add_text(struct cli_json *json, const char *name, const char *value)
{
	if (value != NULL)
		json->fields.text(&json->fields, name, value);
}

static void
add_meaning(struct cli_json *json, const struct fault_meaning *meaning)
{
	add_text(json, "meaning", meaning->meaning);
	add_text(json, "look_at", meaning->look_at);
	add_text(json, "check", meaning->check);
}

static void
add_error(struct cli_json *json, const struct finding *finding)
{
	const struct fault_vendor_syndrome *supposed;
	struct fault_error error;

	finding_error(finding, &error);
	fault_error_fields(&error, &json->fields);
	supposed = finding_if_mlx5(&error);
	if (supposed != NULL && strcmp(supposed->meaning, "unknown") != 0)
		add_text(json, "vendor_meaning_if_mlx5", supposed->meaning);
}

static void
add_health(struct cli_json *json, const struct finding *finding)
{
	struct fault_health health;

	finding_health(finding, &health);
	add_text(json, "verdict", fault_verdict_name(health.verdict));
	if (health.verdict != FAULT_HEALTH_ALL_ONES && finding_has(finding, N_synd))
		add_text(json, "synd_name", fault_health_syndrome_name(finding->numbers[N_synd]));
	add_text(json, "chip", fault_chip_name(finding_get(finding, N_hw_id)));
	add_meaning(json, fault_health_meaning(&health));
}

static void
add_command(struct cli_json *json, const struct finding *finding)
{
	const struct fault_command_syndrome *known =
		fault_command_syndrome_find(finding_get(finding, N_cmd_syndrome));

	add_text(json, "command", finding_command(finding));
	if (finding_has(finding, N_cmd_status))
		add_text(json, "cmd_status_name", prm_status_name(finding->numbers[N_cmd_status]));
	add_meaning(json, finding_meaning(finding));
	if (finding_has(finding, N_cmd_syndrome))
		add_text(json, "vendor_meaning", known != NULL ? known->meaning : "unknown");
	add_text(json, "vendor_evidence", known != NULL ? known->evidence : NULL);
}

static void
add_counters(struct cli_json *json, const struct finding *finding)
{
	json_t *counters = json_object(), *attention = json_object();

	if (finding_has(finding, N_qpn))
		cli_json_set(json->object, "qpn", finding->numbers[N_qpn]);
	for (unsigned int i = 0; i < finding->counter_count; i++) {
		const struct finding_counter *counter = &finding->counters[i];
		struct cli_json entry;

		if (counter->is_reading)
			continue;
		cli_json_set(counters, counter->name, counter->value);
		if (!finding_counter_matters(counter))
			continue;
		entry = cli_json_new();
		cli_json_set(entry.object, "value", counter->value);
		if (counter->has_earlier)
			cli_json_set(entry.object, "earlier", counter->earlier);
		add_text(&entry, "meaning", counter->known->meaning);
		add_text(&entry, "check", counter->known->check);
		json_object_set_new(attention, counter->name, entry.object);
	}
	json_object_set_new(json->object, "counters", counters);
	json_object_set_new(json->object, "attention", attention);
}

static void
add_trace(struct cli_json *json, const struct finding *finding)
{
	add_text(json, "msg", finding->message);
}

static void
add_event(struct cli_json *json, const struct finding *finding)
{
	char name[FINDING_TEXT_SIZE];

	finding_event_name(finding, name);
	add_text(json, "event", name);
	add_text(json, "text", finding->message);
	if (finding->function == NULL)
		add_meaning(json, finding_meaning(finding));
}

static void
add_readings(struct cli_json *json, const struct finding *finding)
{
	json_t *readings = json_object();

	for (unsigned int i = 0; i < finding->counter_count; i++)
		json_object_set_new(readings, finding->counters[i].name,
				    json_integer((json_int_t)finding->counters[i].value));
	json_object_set_new(json->object, "readings", readings);
}

/* The time is given as the line has it: ISO 8601 leaves out a year or a zone that is not known. */
static void
add_moment(struct cli_json *json, const struct moment *moment)
{
	time_t seconds = moment->wall_ns / (int64_t)NS_PER_SEC;
	char text[sizeof("2025-03-04T10:00:01")];
	struct tm date;

	if (moment->clock != WALL_NONE &&
	    strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &date)) > 0)
		json_object_set_new(
			json->object, "time",
			json_sprintf("%s%s.%06d%s", moment->clock == WALL_NO_YEAR ? "-" : "",
				     text + (moment->clock == WALL_NO_YEAR ? strlen("1972") : 0),
				     (int)(moment->wall_ns % NS_PER_SEC / NS_PER_US),
				     moment->clock == WALL_UTC ? "Z" : ""));
	if (moment->boot_ns != 0)
		cli_json_set(json->object, "boot_ns", moment->boot_ns);
}

static json_t *
finding_json(const struct finding *finding)
{
	static const struct {
		const char *name;
		void (*add)(struct cli_json *json, const struct finding *finding);
	} kinds[] = {
		[FINDING_ERROR] = {"qp_error", add_error},
		[FINDING_HEALTH] = {"health", add_health},
		[FINDING_COMMAND] = {"command", add_command},
		[FINDING_TRACE] = {"fw", add_trace},
		[FINDING_COUNTERS] = {"counters", add_counters},
		[FINDING_EVENT] = {"event", add_event},
	};
	bool is_state = finding->printer->kind == FINDING_COUNTERS && !finding_is_record(finding);
	struct cli_json json = cli_json_new();

	add_text(&json, "kind", is_state ? "state" : kinds[finding->printer->kind].name);
	add_text(&json, "file", strcmp(finding->file, STANDARD_INPUT) != 0 ? finding->file : NULL);
	cli_json_set(json.object, "line", finding->line);
	add_moment(&json, &finding->moment);
	add_text(&json, "printed_by", finding->printer->name);
	for (enum finding_text text = 0; text < TEXT_COUNT; text++)
		add_text(&json, finding_texts[text], finding_text(finding, text));
	for (enum finding_number number = FIRST_PLAIN_NUMBER; number < NUMBER_COUNT; number++)
		if (finding_has(finding, number))
			cli_json_set(json.object, finding_numbers[number].name,
				     finding->numbers[number]);
	(is_state ? add_readings : kinds[finding->printer->kind].add)(&json, finding);
	add_text(&json, "printed_in", finding->function);
	add_text(&json, "note", finding->note);
	return json.object;
}

/* Prints one element of a list on a line of its own, and releases it. */
static void
print_element(FILE *out, json_t *element, bool first)
{
	fputs(first ? "\n" : ",\n", out);
	json_dumpf(element, out, 0);
	json_decref(element);
}

void
json_print_record(struct answer *answer, const struct finding *finding)
{
	fputs(answer->records == 0 ? "{\"records\": [" : "", answer->out);
	print_element(answer->out, finding_json(finding), answer->records++ == 0);
}

static void
print_events(FILE *out, const struct summary *summary)
{
	unsigned int count = summary->group_count + summary->state_count;

	fputs(count > 0 ? "\n], \"events\": [" : "", out);
	for (unsigned int i = 0; i < count; i++) {
		bool folded = i < summary->group_count;
		json_t *event =
			finding_json(folded ? &summary->groups[i].first
					    : &summary->states[i - summary->group_count].finding);

		cli_json_set(event, "count", folded ? summary->groups[i].count : 1);
		print_element(out, event, i == 0);
	}
}

static void
add_name(struct cli_json *json, const char *key, const char *name)
{
	add_text(json, key, *name != '\0' ? name : NULL);
}

static json_t *
diagnosis_json(const struct diagnoses *diagnoses, size_t rank)
{
	const struct culprit_case *inquiry = &diagnoses->inquiry;
	const struct culprit_entry *entry = &inquiry->entries[rank];
	const struct evidence *source = diagnoses_source(diagnoses, &entry->diagnosis);
	struct cli_json json = cli_json_new();

	diagnosis_fields(&entry->diagnosis, &json.fields);
	if (rank == 0 && inquiry->culprit != CULPRIT_NOBODY) {
		add_name(&json, "host", inquiry->hosts[inquiry->culprit].name);
		add_name(&json, "device", diagnoses_culprit_device(diagnoses));
	}
	if (source != NULL) {
		add_name(&json, "interface", source->label);
		add_text(&json, "file",
			 strcmp(source->file, STANDARD_INPUT) != 0 ? source->file : NULL);
		cli_json_set(json.object, "line", source->line);
	}
	if (entry->unrelated)
		cli_json_set(json.object, "unrelated", 1);
	return json.object;
}

static json_t *
cluster_json(const struct diagnoses *diagnoses)
{
	const struct culprit_case *inquiry = &diagnoses->inquiry;
	json_t *bystanders = json_array(), *culprit = json_null();

	for (size_t i = 0; i < inquiry->host_count; i++)
		if (inquiry->hosts[i].bystander && inquiry->hosts[i].name[0] != '\0')
			json_array_append_new(bystanders, json_string(inquiry->hosts[i].name));
	if (inquiry->culprit != CULPRIT_NOBODY) {
		struct cli_json json = cli_json_new();

		add_name(&json, "host", inquiry->hosts[inquiry->culprit].name);
		add_name(&json, "device", diagnoses_culprit_device(diagnoses));
		add_text(&json, "cause", diagnosis_cause_name(inquiry->entries[0].diagnosis.cause));
		culprit = json.object;
	}
	return json_pack("{so ss so}", "culprit", culprit, "reason", inquiry->reason, "bystanders",
			 bystanders);
}

void
json_print_end(const struct answer *answer)
{
	const struct diagnoses *diagnoses = &answer->diagnoses;
	FILE *out = answer->out;

	fputs(answer->records == 0 ? "{\"records\": [" : "", out);
	print_events(out, &answer->summary);
	fputs("\n], \"diagnoses\": [", out);
	for (size_t i = 0; i < diagnoses->inquiry.entry_count; i++)
		print_element(out, diagnosis_json(diagnoses, i), i == 0);
	fputs("\n]", out);
	if (diagnoses->inquiry.many_hosts) {
		fputs(", \"cluster\":", out);
		print_element(out, cluster_json(diagnoses), true);
	}
	if (answer->summary.ungrouped > 0)
		fprintf(out, ", \"events_not_shown\": %" PRIu64, answer->summary.ungrouped);
	if (diagnoses->left_out > 0)
		fprintf(out, ", \"observations_not_judged\": %" PRIu64, diagnoses->left_out);
	fputs("}\n", out);
}
