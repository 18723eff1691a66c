/* SPDX-License-Identifier: BSD-3-Clause */

/* The telemetry commands. They run on the clients' threads, and only copy. */

#include <ctype.h>
#include <errno.h>

#include "nicdiag.h"
#include "nicdiag_reply.h"

#define PARAMS_SIZE 1024 /* all that the library reads */
#define ECHO_SIZE 255 /* above a name and a cursor, yet it fits beside a full page */
#define KEY_SIZE 16

#define ERROR_LANES (JOURNAL_LANE(JOURNAL_ERRORS) | JOURNAL_LANE(JOURNAL_FLUSHES))
#define EVENT_LANES (JOURNAL_ALL_LANES & ~ERROR_LANES & ~JOURNAL_LANE(JOURNAL_TRACES))

struct request {
	const struct command *command;
	struct nicdiag_ref device;
	const char *argument; /* what follows NAME, or NULL */
	struct nicdiag_reply reply;
	struct util_error error;
};

struct command {
	const char *name;
	int (*answer)(struct request *request);
	bool takes_argument;
	unsigned int lanes;
	const char *help;
};

static int
answer_info(struct request *request)
{
	struct nicdiag_reply sources;
	int ret = nicdiag_reply_new(&sources, &request->error);

	if (ret < 0)
		return ret;
	monitor_info_fields(request->device.monitor, &request->reply.fields);
	nicdiag_reply_text(&request->reply, "port", request->device.port_mode);
	nicdiag_reply_number(&request->reply, "port_id", request->device.port_id);
	monitor_source_fields(request->device.monitor, &sources.fields);
	nicdiag_reply_nest(&request->reply, "sources", &sources);
	return 0;
}

static int
answer_health(struct request *request)
{
	monitor_health_fields(request->device.monitor, &request->reply.fields);
	return 0;
}

static bool
add_counter(struct request *request, struct nicdiag_reply *page, unsigned int index, uint64_t value)
{
	struct monitor_counter counter;
	struct nicdiag_reply entry;

	if (nicdiag_reply_new(&entry, &request->error) < 0)
		return false;
	monitor_counter_describe(request->device.monitor, index, &counter);
	nicdiag_reply_number(&entry, "value", value);
	nicdiag_reply_text(&entry, "type", counter.gauge ? "gauge" : "counter");
	nicdiag_reply_number(&entry, "stale", counter.stale);
	nicdiag_reply_number(&entry, "xstat", index < NICDIAG_MAX_XSTATS);
	nicdiag_reply_text(&entry, "meaning", counter.meaning);
	nicdiag_reply_text(&entry, "scope", counter.scope);
	if (counter.mlx4 != NULL)
		nicdiag_reply_text(&entry, "mlx4", counter.mlx4);
	return nicdiag_reply_nest(page, counter.name, &entry);
}

static int
answer_counters(struct request *request)
{
	unsigned int count = monitor_counter_count(request->device.monitor);
	uint64_t values[MONITOR_MAX_COUNTERS];
	struct nicdiag_reply page;
	uint64_t next = 0;

	if (request->argument != NULL && util_parse_number(request->argument, count, &next) < 0)
		return util_fail(&request->error, EINVAL,
				 "'%.40s' is not the 'next' of an earlier reply",
				 request->argument);
	if (nicdiag_reply_new(&page, &request->error) < 0)
		return -ENOMEM;
	monitor_counter_values(request->device.monitor, values);
	while (next < count && add_counter(request, &page, next, values[next]))
		next++;
	nicdiag_reply_nest(&request->reply, "counters", &page);
	if (next < count)
		nicdiag_reply_number(&request->reply, "next", next);
	return 0;
}

static bool
add_record(struct request *request, struct nicdiag_reply *page, const struct record *record)
{
	char key[KEY_SIZE], summary[RECORD_LINE_SIZE];
	struct nicdiag_reply entry;

	if (nicdiag_reply_new(&entry, &request->error) < 0)
		return false;
	record_fields(record, &entry.fields);
	if (record->kind != RECORD_FW) {
		record_describe(record, summary, sizeof(summary));
		nicdiag_reply_text(&entry, "summary", summary);
	}
	/* A notice has it among its own fields. */
	if (record->kind != RECORD_FW && record->kind != RECORD_NOTICE)
		nicdiag_reply_number(&entry, "level", (uint64_t)record_level(record));
	snprintf(key, sizeof(key), "%u", page->entries);
	return nicdiag_reply_nest(page, key, &entry);
}

static void
add_cursor(struct request *request, const struct journal_cursor *cursor)
{
	char text[JOURNAL_CURSOR_SIZE];

	journal_cursor_format(cursor, text);
	nicdiag_reply_text(&request->reply, "cursor", text);
}

static int
add_records(struct request *request, const struct journal *journal, struct journal_cursor cursor)
{
	struct journal_cursor ahead = cursor;
	struct journal_loss loss = {0}, loss_ahead = {0};
	uint64_t asked_run = cursor.run;
	struct nicdiag_reply page;
	struct record record;
	bool more;

	if (nicdiag_reply_new(&page, &request->error) < 0)
		return -ENOMEM;
	/* The cursor passes a record only once that is in the reply. */
	do {
		more = journal_next(journal, &ahead, request->command->lanes, &record, &loss_ahead);
		if (more && !add_record(request, &page, &record))
			break;
		cursor = ahead;
		loss = loss_ahead;
	} while (more);

	nicdiag_reply_nest(&request->reply, "records", &page);
	nicdiag_reply_number(&request->reply, "count", page.entries);
	nicdiag_reply_number(&request->reply, "more", more);
	nicdiag_reply_number(&request->reply, "missed", loss.overwritten + loss.damaged);
	nicdiag_reply_number(&request->reply, "run", ahead.run);
	nicdiag_reply_number(&request->reply, "restarted",
			     asked_run != 0 && asked_run != ahead.run);
	add_cursor(request, &cursor);
	return 0;
}

static int
answer_records(struct request *request)
{
	struct journal_cursor cursor = {0};
	const struct journal *journal;
	int ret;

	if (request->argument != NULL && journal_cursor_parse(request->argument, &cursor) < 0)
		return util_fail(&request->error, EINVAL,
				 "'%.60s' is not the cursor of an earlier reply",
				 request->argument);
	journal = monitor_journal_enter(request->device.monitor);
	if (journal == NULL)
		return util_fail(&request->error, ENODEV, "the device is being removed");
	ret = add_records(request, journal, cursor);
	monitor_journal_leave(request->device.monitor);
	return ret;
}

static int
answer_trigger_dump(struct request *request)
{
	struct journal_cursor cursor;
	int ret = monitor_trigger_dump(request->device.monitor, &cursor, &request->error);

	if (ret == 0)
		add_cursor(request, &cursor);
	return ret;
}

static int
answer_model(struct request *request)
{
	return monitor_model(request->device.monitor, request->argument, &request->reply.fields,
			     &request->error);
}

static const struct command commands[] = {
	{"/nicdiag/info", answer_info, .help = "The device and its sources. Parameters: NAME"},
	{"/nicdiag/health", answer_health, .help = "The firmware's health. Parameters: NAME"},
	{"/nicdiag/counters", answer_counters, true,
	 .help = "Every counter, with its meaning. Parameters: NAME[,FROM]"},
	{"/nicdiag/traces", answer_records, true, JOURNAL_LANE(JOURNAL_TRACES),
	 "Firmware messages. Parameters: NAME[,SINCE]"},
	{"/nicdiag/errors", answer_records, true, ERROR_LANES,
	 "Queue errors. Parameters: NAME[,SINCE]"},
	{"/nicdiag/events", answer_records, true, EVENT_LANES,
	 "Device events, health and all other records. Parameters: NAME[,SINCE]"},
	{"/nicdiag/records", answer_records, true, JOURNAL_ALL_LANES,
	 "Records of every kind, in order. Parameters: NAME[,SINCE]"},
	{"/nicdiag/trigger_dump", answer_trigger_dump,
	 .help = "Asks the firmware for a core dump. Parameters: NAME"},
	{"/nicdiag/model", answer_model, true,
	 .help = "Runs a scenario line on the model, or lists its tallies. Parameters: "
		 "NAME[,LINE]"},
};

static char *
trim(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

static int
answer(struct request *request, char *params)
{
	const char *name = trim(strsep(&params, ","));
	int ret = nicdiag_registry_hold(name, &request->device, &request->error);

	if (ret < 0)
		return ret;
	if (params != NULL && *trim(params) != '\0')
		request->argument = trim(params);
	if (request->argument != NULL && !request->command->takes_argument)
		ret = util_fail(&request->error, EINVAL, "%s takes only a device's name",
				request->command->name);
	else
		ret = request->command->answer(request);
	nicdiag_reply_number(&request->reply, "model", monitor_is_model(request->device.monitor));
	monitor_drop(request->device.monitor);
	return ret;
}

/* It always succeeds, since for a failure the library sends null and no reason. */
static int
handle_command(const char *name, const char *params, struct rte_tel_data *data)
{
	struct request request = {.command = commands};
	char copy[PARAMS_SIZE], echo[ECHO_SIZE];

	while (strcmp(request.command->name, name) != 0)
		request.command++;
	snprintf(copy, sizeof(copy), "%s", params != NULL ? params : "");
	util_escape(echo, sizeof(echo), copy, strlen(copy));
	nicdiag_reply_start(&request.reply, data);
	if (answer(&request, copy) < 0)
		nicdiag_reply_text(&request.reply, "error", request.error.text);
	/*
	 * Before 26.07 the library splits requests with strtok(), so one can arrive with another
	 * client's parameters, or none. This lets its client see that. It comes last, since a full
	 * page is taken only as a reply's first entry.
	 */
	nicdiag_reply_text(&request.reply, "params", echo);
	return 0;
}

static int
handle_list(const char *name __rte_unused, const char *params __rte_unused,
	    struct rte_tel_data *data)
{
	struct nicdiag_ref refs[NICDIAG_MAX_DEVICES];
	unsigned int count = nicdiag_registry_hold_all(refs);

	rte_tel_data_start_array(data, RTE_TEL_STRING_VAL);
	for (unsigned int i = 0; i < count; i++) {
		rte_tel_data_add_array_string(data, refs[i].name);
		monitor_drop(refs[i].monitor);
	}
	return 0;
}

void
nicdiag_telemetry_register(void)
{
	rte_telemetry_register_cmd("/nicdiag/list", handle_list,
				   "The names of the nicdiag devices. Takes no parameters");
	for (unsigned int i = 0; i < RTE_DIM(commands); i++)
		rte_telemetry_register_cmd(commands[i].name, handle_command, commands[i].help);
}
