/* SPDX-License-Identifier: BSD-3-Clause */

/* Findings as JSON. A log can hold millions of them, so each is printed as soon as it is complete.
 */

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
	add_text(json, "event", finding_event_name(finding));
	add_meaning(json, finding_meaning(finding));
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
	struct cli_json json = cli_json_new();

	add_text(&json, "kind", kinds[finding->printer->kind].name);
	cli_json_set(json.object, "line", finding->line);
	add_text(&json, "printed_by", finding->printer->name);
	for (enum finding_text text = 0; text < TEXT_COUNT; text++)
		add_text(&json, finding_texts[text], finding_text(finding, text));
	for (enum finding_number number = FIRST_PLAIN_NUMBER; number < NUMBER_COUNT; number++)
		if (finding_has(finding, number))
			cli_json_set(json.object, finding_numbers[number].name,
				     finding->numbers[number]);
	kinds[finding->printer->kind].add(&json, finding);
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
json_print_start(FILE *out)
{
	fputs("{\"records\": [", out);
}

void
json_print_record(FILE *out, const struct finding *finding, bool first)
{
	print_element(out, finding_json(finding), first);
}

void
json_print_end(FILE *out, const struct summary *summary, const struct diagnoses *diagnoses)
{
	for (unsigned int i = 0; i < summary->group_count; i++) {
		json_t *event = finding_json(&summary->groups[i].first);

		cli_json_set(event, "count", summary->groups[i].count);
		fputs(i == 0 ? "\n], \"events\": [" : "", out);
		print_element(out, event, i == 0);
	}
	fputs("\n], \"diagnoses\": [", out);
	for (size_t i = 0; i < diagnoses->count; i++) {
		struct cli_json json = cli_json_new();

		diagnosis_fields(&diagnoses->list[i], &json.fields);
		cli_json_set(json.object, "line", diagnoses->list[i].position);
		print_element(out, json.object, i == 0);
	}
	fputs("\n]", out);
	if (summary->ungrouped > 0)
		fprintf(out, ", \"events_not_shown\": %ju", (uintmax_t)summary->ungrouped);
	fputs("}\n", out);
}
