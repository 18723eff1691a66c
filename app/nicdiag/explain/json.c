/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Findings as JSON. A log can hold millions of them, so they are written straight into a buffer
 * rather than built as objects. All text is printable ASCII by now.
 */

#include <string.h>

#include "output.h"
#include "prm.h"

#define MAX_DIGITS 20
#define MAX_KEY_SIZE (FINDING_TEXT_SIZE + sizeof(", \"\": "))

static void
flush(struct json_output *json)
{
	fwrite(json->buffer, 1, json->length, json->out);
	json->length = 0;
}

/* Returns room for @length more bytes. No name or text comes near the buffer's size. */
static inline char *
reserve(struct json_output *json, size_t length)
{
	if (json->length + length > sizeof(json->buffer))
		flush(json);
	return json->buffer + json->length;
}

static inline void
put_text(struct json_output *json, const char *text)
{
	json->length = stpcpy(reserve(json, strlen(text) + 1), text) - json->buffer;
}

/* Returns where the value goes, with room for @length bytes. */
static inline char *
put_key(struct json_output *json, const char *name, size_t length)
{
	char *out = reserve(json, MAX_KEY_SIZE + length);

	if (json->needs_comma)
		out = stpcpy(out, ", ");
	*out++ = '"';
	out = stpcpy(stpcpy(out, name), "\": ");
	json->needs_comma = true;
	json->length = out - json->buffer;
	return out;
}

static void
add_number(struct util_fields *fields, const char *name, uint64_t value)
{
	struct json_output *json = UTIL_CONTAINER(fields, struct json_output, fields);
	char *out = put_key(json, name, MAX_DIGITS);
	size_t length = 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		length++;
	json->length += length;
	for (; length > 0; value /= 10)
		out[--length] = (char)('0' + value % 10);
}

static void
add_text(struct util_fields *fields, const char *name, const char *value)
{
	struct json_output *json = UTIL_CONTAINER(fields, struct json_output, fields);
	size_t length = strchrnul(value, '"') - value;
	bool plain = value[length] == '\0' && memchr(value, '\\', length) == NULL;
	char *out = put_key(json, name, strlen("\"\"") + (plain ? length : 2 * strlen(value)));

	*out++ = '"';
	if (plain)
		out = mempcpy(out, value, length);
	for (; !plain && *value != '\0'; *out++ = *value++)
		if (*value == '"' || *value == '\\')
			*out++ = '\\';
	*out++ = '"';
	json->length = out - json->buffer;
}

static void
add_optional(struct util_fields *fields, const char *name, const char *value)
{
	if (value != NULL)
		add_text(fields, name, value);
}

static void
open_object(struct json_output *json)
{
	put_text(json, "{");
	json->needs_comma = false;
}

static void
close_object(struct json_output *json)
{
	put_text(json, "}");
	json->needs_comma = true;
}

static void
add_meaning(struct util_fields *fields, const struct fault_meaning *meaning)
{
	add_text(fields, "meaning", meaning->meaning);
	add_text(fields, "look_at", meaning->look_at);
	add_text(fields, "check", meaning->check);
}

static void
add_error(struct util_fields *fields, const struct finding *finding)
{
	const struct fault_vendor_syndrome *supposed;
	struct fault_error error;

	finding_error(finding, &error);
	fault_error_fields(&error, fields);
	supposed = finding_if_mlx5(&error);
	if (supposed != NULL && strcmp(supposed->meaning, "unknown") != 0)
		add_text(fields, "vendor_meaning_if_mlx5", supposed->meaning);
}

static void
add_health(struct util_fields *fields, const struct finding *finding)
{
	struct fault_health health;

	finding_health(finding, &health);
	add_text(fields, "verdict", fault_verdict_name(health.verdict));
	if (health.verdict != FAULT_HEALTH_ALL_ONES && finding_has(finding, N_synd))
		add_text(fields, "synd_name", fault_health_syndrome_name(finding->numbers[N_synd]));
	add_optional(fields, "chip", fault_chip_name(finding_get(finding, N_hw_id)));
	add_meaning(fields, fault_health_meaning(&health));
}

static void
add_command(struct util_fields *fields, const struct finding *finding)
{
	const struct fault_command_syndrome *known =
		fault_command_syndrome_find(finding_get(finding, N_cmd_syndrome));

	if (finding_text(finding, T_command) == NULL)
		add_optional(fields, "command", finding_command(finding));
	if (finding_has(finding, N_cmd_status))
		add_optional(fields, "cmd_status_name",
			     prm_status_name(finding->numbers[N_cmd_status]));
	add_meaning(fields, finding_meaning(finding));
	if (finding_has(finding, N_cmd_syndrome))
		add_text(fields, "vendor_meaning", known != NULL ? known->meaning : "unknown");
	if (known != NULL)
		add_text(fields, "vendor_evidence", known->evidence);
}

static void
add_counters(struct json_output *json, const struct finding *finding)
{
	const struct finding_counter *end = finding->counters + finding->counter_count;
	const struct finding_counter *counter;

	if (finding_has(finding, N_qpn))
		add_number(&json->fields, "qpn", finding->numbers[N_qpn]);
	put_key(json, "counters", 0);
	open_object(json);
	for (counter = finding->counters; counter < end; counter++)
		add_number(&json->fields, counter->name, counter->value);
	close_object(json);
	put_key(json, "attention", 0);
	open_object(json);
	for (counter = finding->counters; counter < end; counter++) {
		if (!finding_counter_matters(counter))
			continue;
		put_key(json, counter->name, 0);
		open_object(json);
		add_number(&json->fields, "value", counter->value);
		if (counter->has_earlier)
			add_number(&json->fields, "earlier", counter->earlier);
		add_text(&json->fields, "meaning", counter->known->meaning);
		add_text(&json->fields, "check", counter->known->check);
		close_object(json);
	}
	close_object(json);
}

static void
add_finding(struct json_output *json, const struct finding *finding)
{
	static const char *const kinds[] = {
		[FINDING_ERROR] = "qp_error",	 [FINDING_HEALTH] = "health",
		[FINDING_COMMAND] = "command",	 [FINDING_TRACE] = "fw",
		[FINDING_COUNTERS] = "counters", [FINDING_EVENT] = "event",
	};
	struct util_fields *fields = &json->fields;
	uint64_t plain = finding->has_number >> FIRST_PLAIN_NUMBER << FIRST_PLAIN_NUMBER;

	add_text(fields, "kind", kinds[finding->printer->kind]);
	add_number(fields, "line", finding->line);
	add_text(fields, "printed_by", finding->printer->name);
	for (uint32_t left = finding->has_text; left != 0; left &= left - 1)
		add_text(fields, finding_texts[__builtin_ctz(left)],
			 finding->texts[__builtin_ctz(left)]);
	for (; plain != 0; plain &= plain - 1)
		add_number(fields, finding_numbers[__builtin_ctzll(plain)].name,
			   finding->numbers[__builtin_ctzll(plain)]);
	switch (finding->printer->kind) {
	case FINDING_ERROR:
		add_error(fields, finding);
		break;
	case FINDING_HEALTH:
		add_health(fields, finding);
		break;
	case FINDING_COMMAND:
		add_command(fields, finding);
		break;
	case FINDING_TRACE:
		add_text(fields, "msg", finding->message);
		break;
	case FINDING_COUNTERS:
		add_counters(json, finding);
		break;
	case FINDING_EVENT:
		add_text(fields, "event", finding_event_name(finding));
		add_meaning(fields, finding_meaning(finding));
		break;
	}
	add_optional(fields, "note", finding->note);
}

static void
take(struct finding_sink *sink, const struct finding *finding)
{
	struct json_output *json = UTIL_CONTAINER(sink, struct json_output, sink);

	if (finding->printer->kind == FINDING_EVENT) {
		json->events->sink.take(&json->events->sink, finding);
		return;
	}
	put_text(json, json->records++ > 0 ? ",\n" : "\n");
	open_object(json);
	add_finding(json, finding);
	close_object(json);
}

void
json_output_start(struct json_output *json, FILE *out, struct summary *events)
{
	*json = (struct json_output){{take}, {add_number, add_text}, out, events};
	put_text(json, "{\"records\": [");
}

void
json_output_finish(struct json_output *json)
{
	const struct summary *events = json->events;

	put_text(json, json->records > 0 ? "\n]" : "]");
	for (unsigned int i = 0; i < events->group_count; i++) {
		put_text(json, i == 0 ? ", \"events\": [\n" : ",\n");
		open_object(json);
		add_finding(json, &events->groups[i].first);
		add_number(&json->fields, "count", events->groups[i].count);
		close_object(json);
	}
	if (events->group_count > 0)
		put_text(json, "\n]");
	if (events->ungrouped > 0)
		add_number(&json->fields, "events_not_shown", events->ungrouped);
	put_text(json, "}\n");
	flush(json);
}
