/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "entry.h"

json_t *
entry_from_record(const struct record *record)
{
	struct cli_json json = cli_json_new();

	record_fields(record, &json.fields);
	if (record->kind != RECORD_FW) {
		char summary[RECORD_LINE_SIZE];

		record_describe(record, summary, sizeof(summary));
		json.fields.text(&json.fields, "summary", summary);
		json.fields.number(&json.fields, "level", (uint64_t)record_level(record));
	}
	return json.object;
}

const char *
get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text != NULL ? text : "";
}

uint64_t
get_number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	/* A number past jansson's range is held as a string. */
	if (json_is_string(value))
		return strtoull(json_string_value(value), NULL, 10);
	return (uint64_t)json_integer_value(value);
}

bool
has_key(const json_t *object, const char *key)
{
	return json_object_get(object, key) != NULL;
}

bool
text_is(const json_t *object, const char *key, const char *value)
{
	return strcmp(get_text(object, key), value) == 0;
}

void
set_text(json_t *object, const char *key, const char *text)
{
	char printable[PATH_MAX];

	util_escape(printable, sizeof(printable), text, strlen(text));
	json_object_set_new(object, key, json_string(printable));
}

const char *
real_path(const char *printable, char path[PATH_MAX])
{
	const char *in = printable;
	size_t used = 0;

	if (access(printable, F_OK) == 0)
		return printable;
	while (*in != '\0' && used + 1 < PATH_MAX) {
		bool escaped = in[0] == '\\' && in[1] == 'x' && isxdigit((unsigned char)in[2]) &&
			       isxdigit((unsigned char)in[3]);

		path[used++] = (char)(escaped ? strtol((char[]){in[2], in[3], 0}, NULL, 16) : *in);
		in += escaped ? strlen("\\xNN") : 1;
	}
	path[used] = '\0';
	return path;
}

json_t *
values_of(json_t *object)
{
	json_t *values = json_array();
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		json_array_append(values, value);
	return values;
}

enum record_kind
entry_kind(const json_t *entry)
{
	const char *name = get_text(entry, "kind");

	for (unsigned int kind = RECORD_FW; kind < RECORD_KIND_END; kind++)
		if (strcmp(name, record_kind_name(kind)) == 0)
			return kind;
	return 0;
}

int
entry_level(const json_t *entry)
{
	uint64_t level = has_key(entry, "level") ? get_number(entry, "level") : LOG_INFO;

	return (int)MIN(level, LOG_DEBUG);
}

bool
entry_is_flush(const json_t *entry)
{
	return entry_kind(entry) == RECORD_QP_ERROR &&
	       text_is(entry, "cause", fault_cause_name(FAULT_CAUSE_FLUSHED));
}

static struct tm
local_time(uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SEC);
	struct tm parts = {0};

	localtime_r(&seconds, &parts);
	return parts;
}

const char *
format_time(uint64_t time_ns, char text[TIME_TEXT_SIZE])
{
	struct tm parts = local_time(time_ns);
	size_t used = strftime(text, TIME_TEXT_SIZE, "%F %T", &parts);

	snprintf(text + used, TIME_TEXT_SIZE - used, ".%06" PRIu64,
		 time_ns % NS_PER_SEC / NS_PER_US);
	return text;
}

const char *
format_zone(uint64_t time_ns, char text[TIME_TEXT_SIZE])
{
	struct tm parts = local_time(time_ns);

	strftime(text, TIME_TEXT_SIZE, "UTC%z", &parts);
	return text;
}

const char *
format_duration(uint64_t duration_ns, char text[TIME_TEXT_SIZE])
{
	static const struct {
		uint64_t seconds;
		const char *name;
	} units[] = {{86400, "days"}, {3600, "h"}, {60, "min"}, {1, "s"}};
	uint64_t seconds = duration_ns / NS_PER_SEC;
	size_t i = 0;

	while (units[i].seconds > 1 && seconds < 2 * units[i].seconds)
		i++;
	snprintf(text, TIME_TEXT_SIZE, "%" PRIu64 " %s", seconds / units[i].seconds, units[i].name);
	return text;
}

static const char *
mark(const json_t *entry, const char *flag, const char *words)
{
	return get_number(entry, flag) != 0 ? words : "";
}

const char *
entry_text(const json_t *entry, char text[ENTRY_TEXT_SIZE])
{
	if (entry_kind(entry) != RECORD_FW)
		return get_text(entry, "summary");
	snprintf(text, ENTRY_TEXT_SIZE, "[0x%" PRIx64 "] %s%s%s%s%s%s",
		 get_number(entry, "event_id"), get_text(entry, "msg"),
		 mark(entry, "lost", " (lost bit set)"), mark(entry, "incomplete", " (incomplete)"),
		 mark(entry, "unknown_string", " (unknown string)"),
		 mark(entry, "truncated", " (truncated)"),
		 mark(entry, "saved_dump", " (from a saved dump)"));
	return text;
}

static const char *
style_of(int level)
{
	if (level > LOG_WARNING)
		return "";
	return cli_style(level == LOG_WARNING ? CLI_WARNING : CLI_BAD);
}

void
entry_print(const json_t *entry, const char *device)
{
	const char *style = style_of(entry_level(entry));
	char text[ENTRY_TEXT_SIZE];
	char when[TIME_TEXT_SIZE];

	printf("%s%c", format_time(get_number(entry, "time_ns"), when),
	       get_number(entry, "approximate") ? '~' : ' ');
	if (has_key(entry, "seq"))
		printf(" %6" PRIu64, get_number(entry, "seq"));
	else
		printf(" %6s", "-");
	if (device != NULL)
		printf(" %s", device);
	printf(" %s%-8s %s%s\n", style, get_text(entry, "kind"), entry_text(entry, text),
	       *style != '\0' ? cli_style(CLI_PLAIN) : "");
}

json_t *
device_title(const json_t *info)
{
	const char *name = *get_text(info, "name") != '\0' ? get_text(info, "name") : "a device";
	const char *device = get_text(info, "device");
	const char *pci = get_text(info, "pci");

	if (get_number(info, "model") != 0)
		return json_sprintf("%s on the software model, not a real device", name);
	if (*device != '\0' && *pci != '\0' && strcmp(device, pci) != 0)
		return json_sprintf("%s on %s (%s)", name, device, pci);
	if (*device != '\0' || *pci != '\0')
		return json_sprintf("%s on %s", name, *device != '\0' ? device : pci);
	return json_string(name);
}
