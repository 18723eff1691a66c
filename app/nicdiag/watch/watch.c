/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag watch: follows the records of the daemon and the applications, across restarts. */

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <syslog.h>

#include "client/filter.h"
#include "client/survey.h"
#include "journal.h"

#define DEFAULT_INTERVAL_MS 200
#define MAX_INTERVAL_MS 3600000
/* Then the other devices get their turn. */
#define PAGES_PER_TURN 16
/* Enough for a whole journal, so that --once ends even during a flood. */
#define ONCE_TURNS 256
/* Longer than a device takes to close when its firmware does not answer. */
#define SETTLE_MS 6000
#define SETTLE_STEP_MS 50

static const char help[] =
	"Usage: dpdk-nicdiag watch [OPTION]...\n"
	"Prints what the journals of the daemon and the running applications hold, then follows\n"
	"them: diagnoses, errors, events, health, firmware messages and the counters that moved.\n"
	"It waits for an application to start, and to come back.\n\n" SELECTION_HELP FILTER_HELP
	"  --interval MS       how often to ask (200)\n"
	"  --count N           stop after N records\n"
	"  --once              stop when there is nothing more to print\n"
	"  --json              print a JSON object per line\n\n"
	"A ~ after a time marks it as approximate.\n"
	"Exit status: 0; 1 if --once finds no application or no record; 2 for bad use.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag watch\n"
	"  dpdk-nicdiag watch --since now --level warning\n"
	"  dpdk-nicdiag watch --file-prefix router --kind qp_error --count 1 --json\n";

struct watch {
	struct selection selection;
	struct filter filter;
	uint64_t interval_ms;
	uint64_t limit;
	bool once;
	bool json;

	json_t *devices; /* the state of each that we follow, with our "cursor" */
	json_t *survey; /* the last */
	uint64_t printed;
	bool several; /* devices, so that each line must name its own */
	bool several_processes;
};

static volatile sig_atomic_t interrupted;

static void
interrupt(int number UTIL_UNUSED)
{
	interrupted = true;
}

static bool
is_finished(const struct watch *watch)
{
	return interrupted || ferror(stdout) || watch->printed == watch->limit;
}

static void
print(const struct watch *watch, const json_t *device, json_t *entry)
{
	const json_t *info = info_of(device);
	char label[LABEL_SIZE];

	if (!watch->json) {
		if (watch->several_processes)
			snprintf(label, sizeof(label), "%.32s[%" PRIu64 "] %.64s",
				 state_fact(device, "application"), get_number(info, "pid"),
				 get_text(info, "name"));
		else
			snprintf(label, sizeof(label), "%.64s", get_text(info, "name"));
		entry_print(entry, device != NULL && watch->several ? label : NULL);
		return;
	}
	if (device != NULL) {
		json_object_set(entry, "vdev", json_object_get(info, "name"));
		json_object_set(entry, "file_prefix",
				json_object_get(json_object_get(device, "process"), "file_prefix"));
		cli_json_set(entry, "run", get_number(info, "run"));
		cli_json_set(entry, "model", get_number(info, "model"));
	}
	cli_json_print(json_incref(entry));
}

static void say(const struct watch *watch, const json_t *device, json_t *note, const char *format,
		...) UTIL_PRINTF(4);

/* Puts a line of our own on the timeline, and releases @note. No filter hides it. */
static void
say(const struct watch *watch, const json_t *device, json_t *note, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_object_set_new(note, "summary", json_vsprintf(format, args));
	va_end(args);
	print(watch, device, note);
	json_decref(note);
}

static json_t *
note(const char *event, int level)
{
	return json_pack("{ss ss si sI}", "kind", "watch", "event", event, "level", level,
			 "time_ns", (json_int_t)util_clock_ns(CLOCK_REALTIME));
}

static void
say_missed(const struct watch *watch, const json_t *device, uint64_t missed)
{
	bool at_start = !has_key(device, "cursor");
	json_t *missed_note;

	if (missed == 0 || (at_start && watch->filter.since.text != NULL))
		return;
	missed_note = note("missed", at_start ? LOG_NOTICE : LOG_WARNING);
	cli_json_set(missed_note, "missed", missed);
	say(watch, device, missed_note, "missed %" PRIu64 " record%s, overwritten before %s",
	    missed, plural(missed), at_start ? "watching began" : "they could be read");
}

static void
deliver(struct watch *watch, const json_t *device, json_t *entry)
{
	if (is_finished(watch) || !json_is_object(entry) || !filter_passes(&watch->filter, entry))
		return;
	print(watch, device, entry);
	watch->printed++;
}

/* Asking only for what the filter wants keeps a flood of another kind out of the way. */
static const char *
narrowest_command(const struct filter *filter, unsigned int *lanes)
{
	if (filter->kinds == 1u << RECORD_FW) {
		*lanes = JOURNAL_LANE(JOURNAL_TRACES);
		return "traces";
	}
	if (filter->kinds == 1u << RECORD_QP_ERROR) {
		*lanes = JOURNAL_LANE(JOURNAL_ERRORS) | JOURNAL_LANE(JOURNAL_FLUSHES);
		return "errors";
	}
	*lanes = JOURNAL_ALL_LANES;
	return "records";
}

/* A quick restart may already have moved the run's journal aside. */
static struct journal *
open_journal_of(const json_t *device)
{
	static const char *const suffixes[] = {"",
					       JOURNAL_KEPT_CRASH,
					       JOURNAL_KEPT_REPEAT,
					       JOURNAL_KEPT_UNCLOSED,
					       JOURNAL_KEPT_CLOSED,
					       JOURNAL_KEPT_FAULT};

	for (size_t i = 0; i < UTIL_DIM(suffixes); i++) {
		struct journal_info info;
		struct util_error error;
		struct journal *journal;
		char path[PATH_MAX], real[PATH_MAX];

		snprintf(path, sizeof(path), "%s%s", get_text(info_of(device), "journal"),
			 suffixes[i]);
		if (journal_open(real_path(path, real), &journal, &error) < 0)
			continue;
		journal_get_info(journal, &info);
		if (info.run == get_number(info_of(device), "run"))
			return journal;
		journal_close(journal);
	}
	return NULL;
}

/* A device stops answering a moment before its journal is closed, or its process has died. */
static struct journal *
open_last_state_of(const json_t *device, struct journal_status *status)
{
	for (unsigned int waited_ms = 0;; waited_ms += SETTLE_STEP_MS) {
		struct journal *journal = open_journal_of(device);

		if (journal == NULL)
			return NULL;
		journal_get_status(journal, status);
		if (status->state != JOURNAL_LIVE || waited_ms >= SETTLE_MS || interrupted)
			return journal;
		journal_close(journal);
		poll(NULL, 0, SETTLE_STEP_MS);
	}
}

/* The records of a run's last moments matter most, and only its journal still has them. */
static void
see_off(struct watch *watch, const json_t *device)
{
	struct journal_status status;
	struct journal *journal = open_last_state_of(device, &status);
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct record record;
	unsigned int lanes;

	if (journal == NULL) {
		say(watch, device, note("ended", LOG_WARNING),
		    "%s has gone; its last records may be missing, since %s cannot be read from "
		    "here",
		    get_text(info_of(device), "name"), get_text(info_of(device), "journal"));
		return;
	}
	narrowest_command(&watch->filter, &lanes);
	journal_cursor_parse(get_text(device, "cursor"), &cursor);
	for (size_t i = 0;
	     i < JOURNAL_MAX_RECORDS && journal_next(journal, &cursor, lanes, &record, &loss);
	     i++) {
		json_t *entry = entry_from_record(&record);

		deliver(watch, device, entry);
		json_decref(entry);
	}
	journal_close(journal);
	say_missed(watch, device, loss.overwritten + loss.damaged);
	if (status.state == JOURNAL_CRASHED)
		say(watch, device, note("ended", LOG_WARNING),
		    "%s has gone without being closed: its process crashed, was killed or just "
		    "left",
		    get_text(info_of(device), "name"));
	else
		say(watch, device, note("ended", LOG_NOTICE), "%s has %s",
		    get_text(info_of(device), "name"),
		    status.state == JOURNAL_CLOSED ? "been closed" : "gone");
}

static bool
is_same_run(const json_t *state, const json_t *other)
{
	return get_number(info_of(state), "run") == get_number(info_of(other), "run") &&
	       text_is(info_of(state), "name", get_text(info_of(other), "name"));
}

static json_t *
find_run(const json_t *states, const json_t *wanted)
{
	json_t *state;
	size_t index;

	json_array_foreach(states, index, state) {
		if (is_same_run(state, wanted))
			return state;
	}
	return NULL;
}

static const char *
socket_of(const json_t *device)
{
	return get_text(json_object_get(device, "process"), "socket");
}

/* What began before the period has no record in it, but still holds. */
static void
say_active(const struct watch *watch, const json_t *device)
{
	json_t *diagnosis;
	size_t index;

	json_array_foreach(json_object_get(device, "diagnoses"), index, diagnosis) {
		json_t *active = note("active", entry_level(diagnosis));

		json_object_set(active, "diagnosis", diagnosis);
		say(watch, device, active, "already active: %s: %s", get_text(diagnosis, "cause"),
		    get_text(diagnosis, "summary"));
	}
}

static void
introduce(const struct watch *watch, const json_t *device)
{
	json_t *info = info_of(device);
	json_t *title = device_title(info);
	json_t *first = note("connected", LOG_NOTICE);
	char zone[TIME_TEXT_SIZE];
	const char *source;
	json_t *state;

	json_object_set(first, "info", info);
	say(watch, device, first,
	    "following %s; %s, pid %" PRIu64 "; tracer %s; health %s; times in %s",
	    json_string_value(title), state_fact(device, "application"), get_number(info, "pid"),
	    get_text(info, "tracer"), get_text(json_object_get(device, "health"), "verdict"),
	    format_zone(util_clock_ns(CLOCK_REALTIME), zone));
	json_decref(title);
	json_object_foreach(json_object_get(info, "sources"), source, state) {
		if (json_is_string(state) && strcmp(json_string_value(state), "ok") != 0)
			say(watch, device, note("source", LOG_NOTICE), "nothing comes from %s: %s",
			    source, json_string_value(state));
	}
	if (watch->filter.since.text != NULL)
		say_active(watch, device);
}

/* Returns whether there is more. A process that fails here is seen to in the next survey. */
static bool
follow_page(struct watch *watch, json_t *device)
{
	struct util_error error;
	unsigned int lanes;
	const char *key;
	json_t *entry;
	json_t *page;
	bool more;

	if (state_ask(device, selection_timeout_ms(&watch->selection),
		      narrowest_command(&watch->filter, &lanes),
		      json_string_value(json_object_get(device, "cursor")), &page, &error) < 0)
		return false;
	more = get_number(page, "more") != 0;
	if (get_number(page, "run") == get_number(info_of(device), "run")) {
		say_missed(watch, device, get_number(page, "missed"));
		json_object_foreach(json_object_get(page, "records"), key, entry)
			deliver(watch, device, entry);
		json_object_set(device, "cursor", json_object_get(page, "cursor"));
	}
	json_decref(page);
	return more;
}

/* Takes a device as the survey found it. Returns whether it has more records. */
static bool
follow(struct watch *watch, json_t *state)
{
	json_t *device = find_run(watch->devices, state);
	uint64_t stopped = get_number(info_of(state), "stopped");
	struct util_error error;
	bool more = true;

	if (device == NULL) {
		if (state_complete(state, selection_timeout_ms(&watch->selection), &error) < 0)
			return false;
		device = state;
		json_array_append(watch->devices, device);
		introduce(watch, device);
	}
	if (stopped != get_number(device, "stopped"))
		say(watch, device, note(stopped ? "stopped" : "resumed", LOG_WARNING),
		    stopped ? "monitoring has stopped, so faults now go unseen"
			    : "monitoring has resumed");
	cli_json_set(device, "stopped", stopped);
	for (size_t i = 0; i < PAGES_PER_TURN && more && !is_finished(watch); i++)
		more = follow_page(watch, device);
	return more;
}

/* A silent process still has its devices. */
static void
note_changes(struct watch *watch, const json_t *survey)
{
	json_t *states = json_object_get(survey, "devices");
	json_t *item;
	size_t index;

	for (size_t i = 0; (item = json_array_get(watch->devices, i)) != NULL;) {
		bool silent = survey_is_silent(survey, socket_of(item));

		if (!silent && find_run(states, item) == NULL) {
			see_off(watch, item);
			json_array_remove(watch->devices, i);
			continue;
		}
		if (!silent && survey_is_silent(watch->survey, socket_of(item)))
			say(watch, item, note("resumed", LOG_NOTICE), "the process answers again");
		i++;
	}
	json_array_foreach(json_object_get(survey, "silent"), index, item) {
		if (!survey_is_silent(watch->survey, get_text(item, "socket")))
			say(watch, NULL, note("waiting", LOG_WARNING),
			    "waiting, and faults there may go unseen: %s", get_text(item, "error"));
	}
	json_array_foreach(states, index, item) {
		watch->several |= index > 0;
		watch->several_processes |=
			strcmp(socket_of(item), socket_of(json_array_get(states, 0))) != 0;
	}
	if (has_key(survey, "error") && json_array_size(json_object_get(survey, "silent")) == 0 &&
	    !watch->once && !text_is(watch->survey, "error", get_text(survey, "error")))
		say(watch, NULL, note("waiting", LOG_NOTICE), "waiting: %s",
		    get_text(survey, "error"));
}

/* Returns whether any device has more records. */
static bool
take_turn(struct watch *watch)
{
	json_t *survey = survey_take(&watch->selection, SURVEY_INFO, watch->survey);
	bool more = false;
	json_t *state;
	size_t index;

	note_changes(watch, survey);
	json_decref(watch->survey);
	watch->survey = survey;
	json_array_foreach(json_object_get(survey, "devices"), index, state)
		more |= !is_finished(watch) && follow(watch, state);
	fflush(stdout);
	return more;
}

static int
watch_forever(struct watch *watch)
{
	while (!is_finished(watch)) {
		bool late = filter_is_late(&watch->filter, util_clock_ns(CLOCK_REALTIME),
					   util_clock_ns(CLOCK_MONOTONIC));

		if (take_turn(watch))
			continue;
		if (late)
			break;
		if (!is_finished(watch))
			poll(NULL, 0, (int)watch->interval_ms);
	}
	return CLI_OK;
}

static int
watch_once(struct watch *watch)
{
	bool more = true;

	for (size_t i = 0; i < ONCE_TURNS && more && !is_finished(watch); i++)
		more = take_turn(watch);
	if (watch->printed > 0)
		return CLI_OK;
	return cli_fail(CLI_NOTHING, "%s",
			has_key(watch->survey, "error") ? get_text(watch->survey, "error")
							: "no record matches");
}

static int
take_option(struct watch *watch, int option)
{
	switch (option) {
	case 'i':
		return cli_positive("--interval", optarg, MAX_INTERVAL_MS, &watch->interval_ms);
	case 'c':
		return cli_positive("--count", optarg, UINT32_MAX, &watch->limit);
	case 'o':
		watch->once = true;
		return CLI_OK;
	case 'j':
		watch->json = true;
		return CLI_OK;
	default:
		if (is_selection_option(option))
			return selection_option(&watch->selection, option, optarg);
		return filter_option(&watch->filter, option, optarg);
	}
}

int
watch_main(int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_OPTIONS,
		FILTER_OPTIONS,
		{"interval", required_argument, NULL, 'i'},
		{"count", required_argument, NULL, 'c'},
		{"once", no_argument, NULL, 'o'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	/* A second signal ends a watch that is stuck writing to a full pipe. */
	const struct sigaction action = {.sa_handler = interrupt,
					 .sa_flags = SA_RESTART | SA_RESETHAND};
	struct watch watch = {.interval_ms = DEFAULT_INTERVAL_MS, .limit = UINT64_MAX};
	int option;
	int status;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		if (take_option(&watch, option) != CLI_OK)
			return CLI_BAD_USE;
	}
	if (optind < argc)
		return cli_fail(CLI_BAD_USE, "watch takes no '%s'; --device chooses a device",
				argv[optind]);
	if (filter_set_now(&watch.filter, util_clock_ns(CLOCK_REALTIME),
			   util_clock_ns(CLOCK_MONOTONIC)) != CLI_OK)
		return CLI_BAD_USE;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	watch.devices = json_array();
	status = watch.once ? watch_once(&watch) : watch_forever(&watch);
	json_decref(watch.devices);
	json_decref(watch.survey);
	return status;
}
