/* SPDX-License-Identifier: BSD-3-Clause */

/* What one value means: a syndrome, a status or a counter's name. */

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cli.h"
#include "output.h"
#include "prm.h"
#include "scanner.h"

#define TITLE_SIZE 256

struct lookup {
	json_t *records; /* NULL for the text form */
	const char *reading; /* the base that the number is taken in, if it could be another */
	unsigned int answers;
};

/* Starts an answer. The fields that are returned go nowhere in the text form. */
static struct cli_json
answer(struct lookup *lookup, const char *sort, const char *title)
{
	struct cli_json json = cli_json_new();

	json.fields.text(&json.fields, "kind", "lookup");
	json.fields.text(&json.fields, "lookup", sort);
	if (lookup->reading != NULL)
		json.fields.text(&json.fields, "reading", lookup->reading);
	if (lookup->records == NULL)
		printf("%s%s%s%s%s%s\n", lookup->answers > 0 ? "\n" : "", cli_style(CLI_BOLD),
		       title, lookup->reading != NULL ? ", if read as " : "", lookup->reading ?: "",
		       cli_style(CLI_PLAIN));
	lookup->answers++;
	return json;
}

static void
add(const struct lookup *lookup, struct cli_json *json, const char *key, const char *label,
    const char *text)
{
	if (text == NULL)
		return;
	json->fields.text(&json->fields, key, text);
	if (lookup->records == NULL)
		print_item(stdout, label, "%s", text);
}

static void
finish(const struct lookup *lookup, struct cli_json *json, const struct fault_meaning *meaning)
{
	if (meaning != NULL) {
		add(lookup, json, "meaning", "Meaning", meaning->meaning);
		add(lookup, json, "look_at", "Look at", meaning->look_at);
		add(lookup, json, "check", "Check", meaning->check);
	}
	if (lookup->records != NULL)
		json_array_append(lookup->records, json->object);
	json_decref(json->object);
}

static void
answer_error(struct lookup *lookup, const char *sort, const char *title,
	     const struct fault_error *error)
{
	struct cli_json json = answer(lookup, sort, title);

	if (error->present & FAULT_HAS_SYNDROME)
		json.fields.number(&json.fields, "syndrome", error->syndrome);
	json.fields.number(&json.fields, "wc_status", error->wc_status);
	if (error->side != FAULT_SIDE_UNKNOWN)
		json.fields.text(&json.fields, "side", fault_side_name(error->side));
	add(lookup, &json, "cause", "Cause", fault_cause_name(error->cause));
	finish(lookup, &json, fault_error_meaning(error));
}

static void
as_syndrome(struct lookup *lookup, uint32_t value)
{
	struct fault_error error;
	char title[TITLE_SIZE];

	if (value > UINT8_MAX || !fault_from_syndrome(&error, FAULT_VENDOR_MLX5, value) ||
	    error.cause == FAULT_CAUSE_UNKNOWN)
		return;
	snprintf(title, sizeof(title), "CQE syndrome 0x%02x, which is status %u (%s)",
		 error.syndrome, error.wc_status, fault_wc_status_name(error.wc_status));
	answer_error(lookup, "syndrome", title, &error);
}

static void
as_status(struct lookup *lookup, uint32_t value)
{
	struct fault_error error;
	char title[TITLE_SIZE];
	int length;

	if (!fault_from_wc(&error, FAULT_VENDOR_MLX5, value, 0, 0) ||
	    strcmp(fault_wc_status_name(value), "unknown") == 0)
		return;
	length = snprintf(title, sizeof(title), "Verbs status %u (%s)", error.wc_status,
			  fault_wc_status_name(value));
	if (error.present & FAULT_HAS_SYNDROME)
		snprintf(title + length, sizeof(title) - length, ", which is CQE syndrome 0x%02x",
			 error.syndrome);
	answer_error(lookup, "status", title, &error);
}

static void
as_vendor_syndrome(struct lookup *lookup, uint32_t value)
{
	const struct fault_vendor_syndrome *row;

	for (size_t i = 0; (row = fault_vendor_syndrome_at(i)) != NULL; i++) {
		struct fault_error error;
		struct cli_json json;
		char title[TITLE_SIZE];
		int length;

		if (row->vendor_syndrome != value)
			continue;
		fault_from_syndrome(&error, row->vendor, row->syndrome);
		length = snprintf(title, sizeof(title),
				  "Vendor syndrome 0x%02x of %s, with status %u (%s)",
				  row->vendor_syndrome, fault_vendor_name(row->vendor),
				  error.wc_status, fault_cause_name(error.cause));
		if (row->hw_syndrome != FAULT_ANY)
			snprintf(title + length, sizeof(title) - length,
				 " and hardware syndrome 0x%02x", row->hw_syndrome);
		json = answer(lookup, "vendor", title);
		json.fields.number(&json.fields, "vendor_syndrome", value);
		json.fields.number(&json.fields, "with_wc_status", error.wc_status);
		if (row->hw_syndrome != FAULT_ANY)
			json.fields.number(&json.fields, "with_hw_syndrome", row->hw_syndrome);
		add(lookup, &json, "vendor_meaning", "Meaning", row->meaning);
		add(lookup, &json, "vendor_evidence", "Evidence", row->evidence);
		finish(lookup, &json, NULL);
	}
}

static void
as_health(struct lookup *lookup, uint32_t value)
{
	const char *name = value == UINT8_MAX ? fault_verdict_name(FAULT_HEALTH_ALL_ONES)
					      : fault_health_syndrome_name(value);
	struct cli_json json;
	char title[TITLE_SIZE];

	if (strcmp(name, "unknown") == 0)
		return;
	snprintf(title, sizeof(title), "Health syndrome 0x%02" PRIx32 " (%s)", value, name);
	json = answer(lookup, "health", title);
	json.fields.number(&json.fields, "synd", value);
	finish(lookup, &json, fault_health_syndrome_meaning(value));
}

static void
as_command(struct lookup *lookup, uint32_t value)
{
	const struct fault_command_syndrome *known = fault_command_syndrome_find(value);
	struct cli_json json;
	char title[TITLE_SIZE];

	if (known != NULL) {
		snprintf(title, sizeof(title), "Command syndrome 0x%" PRIx32, value);
		json = answer(lookup, "command", title);
		json.fields.number(&json.fields, "cmd_syndrome", value);
		add(lookup, &json, "vendor_meaning", "Meaning", known->meaning);
		add(lookup, &json, "vendor_evidence", "Evidence", known->evidence);
		finish(lookup, &json, NULL);
	} else if (value != PRM_STATUS_OK && prm_status_name(value) != NULL) {
		snprintf(title, sizeof(title), "Command status 0x%02" PRIx32 " (%s)", value,
			 prm_status_name(value));
		json = answer(lookup, "command", title);
		json.fields.number(&json.fields, "cmd_status", value);
		finish(lookup, &json, fault_command_status_meaning(value));
	}
}

static const struct {
	const char *name;
	void (*look_up)(struct lookup *lookup, uint32_t value);
} sorts[] = {
	{"syndrome", as_syndrome}, {"status", as_status},   {"vendor", as_vendor_syndrome},
	{"health", as_health},	   {"command", as_command}, {"counter", NULL},
};

static bool
wanted(const char *sort, const char *name)
{
	return sort == NULL || strcmp(sort, name) == 0;
}

static void
as_number(struct lookup *lookup, const char *sort, uint64_t value)
{
	for (size_t i = 0; value <= UINT32_MAX && i < UTIL_DIM(sorts); i++)
		if (sorts[i].look_up != NULL && wanted(sort, sorts[i].name))
			sorts[i].look_up(lookup, value);
}

/* By any program's name for it. Our xstats have a prefix, and a queue's has its number. */
static const struct fault_counter *
find_counter(const char *word)
{
	static const char *const prefixes[] = {"",	"rdma_port_", "rdma_dev_", "vnic_",
					       "port_", "cong_",      "queue_"};
	struct finding_counter counter = {0};
	char name[FINDING_TEXT_SIZE] = "";
	const char *rest;
	uint64_t queue;

	for (size_t i = 0; word[i] != '\0' && i < sizeof(name) - 1; i++)
		name[i] = (char)(word[i] == ' ' ? '_' : tolower((unsigned char)word[i]));
	if (match_shape(name, "Ax_q9") != NULL &&
	    (rest = read_digits(name + 4, 10, &queue)) != NULL) {
		rest += *rest == '_';
		snprintf(counter.name, sizeof(counter.name), "%cx_%s%s", name[0],
			 starts(rest, "err") ? "" : "good_", rest);
		listing_identify(&counter);
	}
	for (size_t i = 0; counter.known == NULL && i < UTIL_DIM(prefixes); i++) {
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) != 0)
			continue;
		COPY_TEXT(counter.name, name + strlen(prefixes[i]));
		listing_identify(&counter);
	}
	return counter.known;
}

static void
as_counter(struct lookup *lookup, const char *word, const struct fault_counter *counter)
{
	const struct fault_counter_group *group;
	struct cli_json json;
	char title[TITLE_SIZE], alias[FINDING_TEXT_SIZE] = "";

	if (strcasestr(word, counter->name) == NULL)
		util_escape(alias, sizeof(alias), word, strlen(word));
	for (size_t i = 0; (group = fault_counter_group_at(i)) != NULL; i++) {
		for (size_t j = 0; j < group->count; j++) {
			if (&group->counters[j] != counter)
				continue;
			snprintf(title, sizeof(title), "Counter %s%s%s, one of the %s", alias,
				 *alias != '\0' ? ": see " : "", counter->name, group->title);
			json = answer(lookup, "counter", title);
			json.fields.text(&json.fields, "name", counter->name);
			add(lookup, &json, "meaning", "Counts", counter->meaning);
			add(lookup, &json, "scope", "Covers", group->scope);
			add(lookup, &json, "mlx4", "On mlx4", counter->mlx4);
			add(lookup, &json, "check", "Check", counter->check);
			finish(lookup, &json, NULL);
		}
	}
}

/* A status by its words or its symbol, with or without the prefix, or by our name for its cause. */
static int
find_status(const char *word)
{
	struct fault_error error;

	for (int status = 1; status <= UINT8_MAX && strcasecmp(word, "unknown") != 0; status++) {
		fault_from_wc(&error, FAULT_VENDOR_MLX5, status, 0, 0);
		if (strcasecmp(word, fault_wc_status_name(status)) == 0 ||
		    strcasecmp(word, fault_cause_name(error.cause)) == 0)
			return status;
	}
	return words_wc_status(word);
}

static bool
read_number(const char *word, unsigned int base, uint64_t *value)
{
	const char *end = read_digits(word, base, value);

	return end != NULL && *end == '\0';
}

static bool
read_hex(const char *word, uint64_t *value)
{
	return read_number(strncasecmp(word, "0x", 2) == 0 ? word + 2 : word, 16, value);
}

static void
as_both_readings(struct lookup *lookup, const char *sort, uint64_t decimal, uint64_t hex)
{
	unsigned int before;

	if (lookup->records == NULL)
		printf("The base is ambiguous: this is 0x%" PRIx64
		       " if it was printed in decimal, and 0x%" PRIx64 " (%" PRIu64
		       " in decimal) if in hex.\n\n",
		       decimal, hex, hex);
	lookup->reading = "decimal";
	as_number(lookup, sort, decimal);
	before = lookup->answers;
	lookup->reading = "hex";
	as_number(lookup, sort, hex);
	if (lookup->records == NULL && lookup->answers > 0 &&
	    (before == 0 || before == lookup->answers))
		printf("\nRead as %s, it is unknown.\n", before == 0 ? "decimal" : "hex");
}

bool
lookup_is_sort(const char *word)
{
	for (size_t i = 0; i < UTIL_DIM(sorts); i++)
		if (strcmp(sorts[i].name, word) == 0)
			return true;
	return false;
}

bool
lookup_is_value(const char *word)
{
	uint64_t number;

	return strpbrk(word, "./") == NULL &&
	       (read_hex(word, &number) || find_counter(word) != NULL || find_status(word) >= 0);
}

int
lookup(const char *sort, const char *value, bool json)
{
	struct lookup state = {.records = json ? json_array() : NULL};
	const struct fault_counter *counter = find_counter(value);
	int status = find_status(value);
	uint64_t decimal, hex;

	if (json && state.records == NULL)
		return cli_fail(CLI_BAD_USE, "out of memory");
	if (counter != NULL && wanted(sort, "counter") && (status < 0 || sort != NULL))
		as_counter(&state, value, counter);
	else if (status >= 0 && (wanted(sort, "status") || wanted(sort, "syndrome")))
		as_status(&state, status);
	else if (read_hex(value, &hex) && read_number(value, 10, &decimal) && decimal != hex)
		as_both_readings(&state, sort, decimal, hex);
	else if (read_hex(value, &hex))
		as_number(&state, sort, hex);
	if (json)
		cli_json_print(json_pack("{so}", "records", state.records));
	return state.answers > 0 ? CLI_OK
				 : cli_fail(CLI_NOTHING, "the meaning of %s is unknown", value);
}
