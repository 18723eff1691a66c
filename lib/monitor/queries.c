/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that telemetry and our own socket answer. They run on the asker's thread. */

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "query.h"

#define KEY_SIZE 16
#define MAX_NEWEST 32
#define MAX_DIAGNOSES 16 /* in one reply */

#define ERROR_LANES (JOURNAL_LANE(JOURNAL_ERRORS) | JOURNAL_LANE(JOURNAL_FLUSHES))
#define EVENT_LANES (JOURNAL_ALL_LANES & ~ERROR_LANES & ~JOURNAL_LANE(JOURNAL_TRACES))

struct request {
	const struct command *command;
	struct monitor *monitor;
	char *argument; /* what follows NAME, or NULL */
	struct util_fields *reply;
	struct util_error error;
};

struct command {
	struct monitor_command public;
	int (*answer)(struct request *request);
	bool takes_argument;
	unsigned int lanes;
};

static int
no_memory(struct request *request)
{
	return util_fail(&request->error, ENOMEM, "cannot allocate the reply");
}

/* Adds an object under @name, which @fill writes. */
static int
add_object(struct request *request, const char *name,
	   void (*fill)(struct monitor *monitor, struct util_fields *fields))
{
	struct util_fields *reply = request->reply, *object = reply->begin(reply);

	if (object == NULL)
		return no_memory(request);
	fill(request->monitor, object);
	reply->end(reply, name, object);
	return 0;
}

static void
fill_sources(struct monitor *monitor, struct util_fields *fields)
{
	sources_fields(monitor, false, fields);
}

static void
fill_facts(struct monitor *monitor, struct util_fields *fields)
{
	if (monitor_journal(monitor) != NULL)
		journal_fact_fields(monitor->journal, fields);
}

static int
answer_info(struct request *request)
{
	info_fields(request->monitor, request->reply);
	return add_object(request, "sources", fill_sources)
		       ?: add_object(request, "facts", fill_facts);
}

/* If they do not all fit, the least grave are left out. `count` has them all. */
static int
answer_diagnose(struct request *request)
{
	struct diagnosis list[DIAGNOSIS_MAX_KEPT];
	size_t count = monitor_diagnoses(request->monitor, list, UTIL_DIM(list));
	struct util_fields *reply = request->reply, *page = reply->begin(reply), *entry;
	char key[KEY_SIZE];

	if (page == NULL)
		return no_memory(request);
	for (size_t i = 0; i < MIN(count, MAX_DIAGNOSES) && (entry = page->begin(page)) != NULL;
	     i++) {
		snprintf(key, sizeof(key), "%zu", i);
		diagnosis_fields(&list[i], entry);
		if (!page->end(page, key, entry))
			break;
	}
	reply->end(reply, "diagnoses", page);
	reply->number(reply, "count", count);
	return add_object(request, "unseen", diagnose_unseen_fields);
}

static void
add_value(struct util_fields *fields, const char *name, const struct monitor_counter *counter,
	  uint64_t value)
{
	if (counter->gauge && (int64_t)value < 0)
		fields->integer(fields, name, (int64_t)value);
	else
		fields->number(fields, name, value);
}

/* A reading that is stale is left out, as is one that the device lacks. */
static int
answer_link(struct request *request)
{
	static const char *const names[] = {NULL, "link", "module", "pcie", "traffic"};
	struct util_fields *reply = request->reply;
	uint64_t values[MONITOR_MAX_COUNTERS];

	monitor_counter_values(request->monitor, values);
	for (unsigned int group = COUNTER_LINK; group < UTIL_DIM(names); group++) {
		struct util_fields *object = reply->begin(reply);
		struct monitor_counter counter;

		if (object == NULL)
			return no_memory(request);
		for (unsigned int i = 0; i < monitor_counter_count(request->monitor); i++) {
			monitor_counter_describe(request->monitor, i, &counter);
			if (counter.group == group && !counter.absent && !counter.stale)
				add_value(object, counter.name, &counter, values[i]);
		}
		reply->end(reply, names[group], object);
	}
	return add_object(request, "losses", diagnose_loss_fields)
		       ?: add_object(request, "unseen", diagnose_unseen_fields)
				  ?: add_object(request, "facts", fill_facts);
}

static int
answer_health(struct request *request)
{
	health_fields(request->monitor, request->reply);
	return 0;
}

/* Returns false if the page is full. */
static bool
add_counter(struct util_fields *page, const struct monitor_counter *counter, uint64_t value)
{
	struct util_fields *entry = page->begin(page);

	if (entry == NULL)
		return false;
	add_value(entry, "value", counter, value);
	entry->text(entry, "type", counter->gauge ? "gauge" : "counter");
	entry->number(entry, "stale", counter->stale || counter->absent);
	entry->number(entry, "xstat", counter->xstat);
	entry->text(entry, "meaning", counter->meaning);
	entry->text(entry, "scope", counter->scope);
	if (counter->mlx4 != NULL)
		entry->text(entry, "mlx4", counter->mlx4);
	if (counter->unit != NULL)
		entry->text(entry, "unit", counter->unit);
	if (counter->age_ns != 0)
		entry->number(entry, "age_ms", counter->age_ns / NS_PER_MS);
	if (counter->window_ns != 0) {
		entry->number(entry, "delta", counter->rise);
		entry->number(entry, "window_ms", howmany(counter->window_ns, NS_PER_MS));
	}
	return page->end(page, counter->name, entry);
}

static int
answer_counters(struct request *request)
{
	unsigned int count = monitor_counter_count(request->monitor);
	struct util_fields *reply = request->reply, *page;
	uint64_t values[MONITOR_MAX_COUNTERS], next = 0;

	if (request->argument != NULL && util_parse_number(request->argument, count, &next) < 0)
		return util_fail(&request->error, EINVAL,
				 "'%.40s' is not the 'next' of an earlier reply",
				 request->argument);
	page = reply->begin(reply);
	if (page == NULL)
		return no_memory(request);
	monitor_counter_values(request->monitor, values);
	for (; next < count; next++) {
		struct monitor_counter counter;

		monitor_counter_describe(request->monitor, next, &counter);
		if ((!counter.absent || counter.xstat) &&
		    !add_counter(page, &counter, values[next]))
			break;
	}
	reply->end(reply, "counters", page);
	if (next < count)
		reply->number(reply, "next", next);
	return 0;
}

static bool
add_record(struct util_fields *page, unsigned int position, const struct record *record)
{
	struct util_fields *entry = page->begin(page);
	char key[KEY_SIZE], summary[RECORD_LINE_SIZE];

	if (entry == NULL)
		return false;
	record_fields(record, entry);
	if (record->kind != RECORD_FW) {
		record_describe(record, summary, sizeof(summary));
		entry->text(entry, "summary", summary);
	}
	/* A notice has it among its own fields. */
	if (record->kind != RECORD_FW && record->kind != RECORD_NOTICE)
		entry->number(entry, "level", (uint64_t)record_level(record));
	snprintf(key, sizeof(key), "%u", position);
	return page->end(page, key, entry);
}

/* The newest come first, so that a page that fills up leaves out the oldest. */
static int
answer_newest(struct request *request)
{
	const struct journal *journal = request->monitor->journal;
	struct util_fields *reply = request->reply, *page = reply->begin(reply);
	unsigned int lanes = request->command->lanes, found = 0, count = 0;
	struct record records[MAX_NEWEST];
	struct journal_loss loss = {0};
	char text[JOURNAL_CURSOR_SIZE];
	struct journal_cursor cursor;

	if (page == NULL)
		return no_memory(request);
	journal_newest(journal, lanes, MAX_NEWEST, &cursor);
	while (found < MAX_NEWEST && journal_next(journal, &cursor, lanes, &records[found], &loss))
		found++;
	while (count < found && add_record(page, count, &records[found - 1 - count]))
		count++;
	reply->end(reply, "records", page);
	reply->number(reply, "count", count);
	reply->number(reply, "run", cursor.run);
	journal_cursor_format(&cursor, text);
	reply->text(reply, "cursor", text);
	return 0;
}

static int
answer_records(struct request *request)
{
	struct util_fields *reply = request->reply, *page;
	struct journal_loss loss = {0}, loss_ahead = {0};
	struct journal_cursor cursor = {0}, ahead;
	char text[JOURNAL_CURSOR_SIZE];
	unsigned int count = 0;
	struct record record;
	uint64_t asked_run;
	bool more;

	if (request->argument != NULL && strcmp(request->argument, "newest") == 0)
		return answer_newest(request);
	if (request->argument != NULL && journal_cursor_parse(request->argument, &cursor) < 0)
		return util_fail(&request->error, EINVAL,
				 "'%.60s' is not the cursor of an earlier reply",
				 request->argument);
	page = reply->begin(reply);
	if (page == NULL)
		return no_memory(request);
	asked_run = cursor.run;
	ahead = cursor;
	/* The cursor passes a record only once that is in the reply. */
	do {
		more = monitor_next_record(request->monitor, &ahead, request->command->lanes,
					   &record, &loss_ahead);
		if (more && !add_record(page, count, &record))
			break;
		count += more;
		cursor = ahead;
		loss = loss_ahead;
	} while (more);

	reply->end(reply, "records", page);
	reply->number(reply, "count", count);
	reply->number(reply, "more", more);
	reply->number(reply, "missed", loss.overwritten + loss.damaged);
	reply->number(reply, "run", ahead.run);
	reply->number(reply, "restarted", asked_run != 0 && asked_run != ahead.run);
	journal_cursor_format(&cursor, text);
	reply->text(reply, "cursor", text);
	return 0;
}

static int
answer_trigger_dump(struct request *request)
{
	return tracer_trigger_dump(request->monitor, request->reply, &request->error);
}

static int
answer_dump(struct request *request)
{
	tracer_dump_fields(request->monitor, request->reply);
	return 0;
}

static int
parse_settings(char *list, struct monitor_config *settings, struct util_error *error)
{
	char *value;

	monitor_config_init(settings);
	while ((value = strsep(&list, ",")) != NULL) {
		const char *key = strsep(&value, "=");
		int ret;

		if (strcmp(key, "trace_level") != 0 && strcmp(key, "trace_mask") != 0 &&
		    strcmp(key, "trace_rate") != 0)
			return util_fail(error, EINVAL,
					 "'%.40s' cannot be set while running; trace_level, "
					 "trace_mask and trace_rate can",
					 key);
		ret = monitor_config_set(settings, key, value, error);
		if (ret < 0)
			return ret;
	}
	return 0;
}

static int
answer_set(struct request *request)
{
	struct monitor_config settings;
	int ret;

	if (request->argument == NULL)
		return util_fail(&request->error, EINVAL, "give NAME,KEY=VALUE,...");
	ret = parse_settings(request->argument, &settings, &request->error);
	if (ret == 0)
		ret = tracer_set(request->monitor, &settings, &request->error);
	if (ret < 0)
		return ret;
	post_notice(request->monitor, LOG_NOTICE, "set %s", settings.arguments);
	tracer_fields(request->monitor, request->reply);
	return 0;
}

static int
answer_model(struct request *request)
{
	return monitor_model(request->monitor, request->argument, request->reply, &request->error);
}

static const struct command commands[] = {
	{{"/nicdiag/info", "The device and its sources. Parameters: NAME"}, answer_info},
	{{"/nicdiag/diagnose", "What is wrong, and what to do. Parameters: NAME"}, answer_diagnose},
	{{"/nicdiag/link", "Link, module, PCIe and lost packets. Parameters: NAME"}, answer_link},
	{{"/nicdiag/health", "The firmware's health. Parameters: NAME"}, answer_health},
	{{"/nicdiag/counters", "Every counter, with its meaning. Parameters: NAME[,FROM]"},
	 answer_counters,
	 true},
	{{"/nicdiag/traces", "Firmware messages. Parameters: NAME[,SINCE|newest]"},
	 answer_records,
	 true,
	 JOURNAL_LANE(JOURNAL_TRACES)},
	{{"/nicdiag/errors", "Queue errors. Parameters: NAME[,SINCE|newest]"},
	 answer_records,
	 true,
	 ERROR_LANES},
	{{"/nicdiag/events",
	  "Device events and all other records. Parameters: NAME[,SINCE|newest]"},
	 answer_records,
	 true,
	 EVENT_LANES},
	{{"/nicdiag/records", "Records of every kind, in order. Parameters: NAME[,SINCE|newest]"},
	 answer_records,
	 true,
	 JOURNAL_ALL_LANES},
	{{"/nicdiag/trigger_dump", "Asks the firmware for a core dump. Parameters: NAME"},
	 answer_trigger_dump},
	{{"/nicdiag/dump", "How the last dump ended. Parameters: NAME"}, answer_dump},
	{{"/nicdiag/set", "Changes the trace's settings. Parameters: NAME,KEY=VALUE,..."},
	 answer_set,
	 true},
	{{"/nicdiag/model",
	  "Runs a scenario line on the model, or lists its tallies. Parameters: NAME[,LINE]"},
	 answer_model,
	 true},
};

const struct monitor_command *
monitor_command_at(size_t index)
{
	return index < UTIL_DIM(commands) ? &commands[index].public : NULL;
}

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
	int ret = monitor_find(trim(strsep(&params, ",")), &request->monitor, &request->error);

	if (ret < 0)
		return ret;
	if (params != NULL && *trim(params) != '\0')
		request->argument = trim(params);
	if (request->argument != NULL && !request->command->takes_argument)
		ret = util_fail(&request->error, EINVAL, "%s takes only a device's name",
				request->command->public.name);
	else
		ret = request->command->answer(request);
	request->reply->number(request->reply, "model", monitor_is_model(request->monitor));
	monitor_drop(request->monitor);
	return ret;
}

/* Our own socket has no arrays, so there the names are keyed "0", "1" and so on. */
static void
answer_list(struct util_fields *reply)
{
	struct monitor *monitors[MONITOR_MAX_DEVICES];
	unsigned int count = monitor_hold_all(monitors);
	char key[KEY_SIZE];

	for (unsigned int i = 0; i < count; i++) {
		snprintf(key, sizeof(key), "%u", i);
		reply->text(reply, key, monitors[i]->name);
		monitor_drop(monitors[i]);
	}
}

void
monitor_query(const char *command, const char *params, struct util_fields *reply)
{
	struct request request = {.reply = reply};
	char copy[QUERY_REQUEST_SIZE];

	for (size_t i = 0; i < UTIL_DIM(commands); i++) {
		if (strcmp(command, commands[i].public.name) == 0)
			request.command = &commands[i];
	}
	snprintf(copy, sizeof(copy), "%s", params ?: "");
	if (strcmp(command, "/nicdiag/list") == 0)
		answer_list(reply);
	else if (request.command == NULL)
		reply->text(reply, "error", "there is no such command");
	else if (answer(&request, copy) < 0)
		reply->text(reply, "error", request.error.text);
}
