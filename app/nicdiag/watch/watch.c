/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag watch: follows a running application's records, across its restarts. */

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <syslog.h>

#include "client/application.h"
#include "client/filter.h"
#include "journal.h"

#define DEFAULT_INTERVAL_MS 200
#define MAX_INTERVAL_MS 3600000
/* Then the other devices get their turn. */
#define PAGES_PER_TURN 16
/* Enough for a whole journal, so that --once ends even during a flood. */
#define ONCE_TURNS 256
/* Longer than a device takes to close when its firmware does not answer. */
#define SETTLE_MS 6000
#define SETTLE_STEP_MS 20

static const char help[] =
	"Usage: dpdk-nicdiag watch [OPTION]...\n"
	"Prints what a running application's journal holds, then follows it: firmware messages,\n"
	"errors, events, health and the counters that moved. It waits for the application to "
	"start,\n"
	"and to come back.\n\n" APPLICATION_HELP FILTER_HELP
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
	struct application application;
	struct filter filter;
	uint64_t interval_ms;
	uint64_t limit;
	bool once;
	bool json;

	json_t *devices; /* by name: the info of each that we follow, with our cursor */
	uint64_t printed;
	bool followed_any;
	bool several; /* devices, so that each line must name its own */
	struct util_error trouble; /* what we last complained of, or "" */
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
	if (!watch->json) {
		entry_print(entry,
			    device != NULL && watch->several ? get_text(device, "name") : NULL);
		return;
	}
	if (device != NULL) {
		json_object_set(entry, "vdev", json_object_get(device, "name"));
		cli_json_set(entry, "run", get_number(device, "run"));
		cli_json_set(entry, "model", get_number(device, "model"));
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

	if (missed == 0)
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
	static const char *const suffixes[] = {"", JOURNAL_KEPT_CRASH, JOURNAL_KEPT_REPEAT,
					       JOURNAL_KEPT_CLOSED};

	for (size_t i = 0; i < UTIL_DIM(suffixes); i++) {
		struct journal_info info;
		struct util_error error;
		struct journal *journal;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s%s", get_text(device, "journal"), suffixes[i]);
		if (journal_open(path, &journal, &error) < 0)
			continue;
		journal_get_info(journal, &info);
		if (info.run == get_number(device, "run"))
			return journal;
		journal_close(journal);
	}
	return NULL;
}

/* A device leaves telemetry a moment before its journal is closed, or its process has died. */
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
		    get_text(device, "name"), get_text(device, "journal"));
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
		    get_text(device, "name"));
	else
		say(watch, device, note("ended", LOG_NOTICE), "%s has %s", get_text(device, "name"),
		    status.state == JOURNAL_CLOSED ? "been closed" : "gone");
}

static bool
contains(const json_t *names, const char *wanted)
{
	json_t *name;
	size_t index;

	json_array_foreach(names, index, name) {
		if (strcmp(json_string_value(name), wanted) == 0)
			return true;
	}
	return false;
}

/* @names is NULL when no device is left. */
static void
drop_others(struct watch *watch, const json_t *names)
{
	const char *name;
	json_t *device;
	void *next;

	json_object_foreach_safe(watch->devices, next, name, device)
	{
		if (contains(names, name))
			continue;
		see_off(watch, device);
		json_object_del(watch->devices, name);
	}
}

static void
introduce(const struct watch *watch, json_t *device, const json_t *health)
{
	json_t *title = device_title(device);
	json_t *first = note("connected", LOG_NOTICE);
	char zone[TIME_TEXT_SIZE];
	const char *source;
	json_t *state;

	json_object_set(first, "info", device);
	say(watch, device, first,
	    "following %s; pid %" PRIu64 "; tracer %s; health %s; times in %s",
	    json_string_value(title), get_number(device, "pid"), get_text(device, "tracer"),
	    get_text(health, "verdict"), format_zone(util_clock_ns(CLOCK_REALTIME), zone));
	json_decref(title);
	json_object_foreach(json_object_get(device, "sources"), source, state) {
		if (json_is_string(state) && strcmp(json_string_value(state), "ok") != 0)
			say(watch, device, note("source", LOG_NOTICE), "nothing comes from %s: %s",
			    source, json_string_value(state));
	}
}

static int
adopt(struct watch *watch, const char *name, struct util_error *error)
{
	json_t *health = NULL;
	json_t *device;
	int ret = application_ask(&watch->application, "info", name, NULL, &device, error);

	if (ret == 0)
		ret = application_ask(&watch->application, "health", name, NULL, &health, error);
	if (ret == 0) {
		json_object_set(watch->devices, name, device);
		watch->followed_any = true;
		introduce(watch, device, health);
	}
	json_decref(device);
	json_decref(health);
	return ret;
}

/* Returns whether there is more, or a negative errno. */
static int
follow_page(struct watch *watch, const char *name, struct util_error *error)
{
	json_t *device = json_object_get(watch->devices, name);
	unsigned int lanes;
	const char *key;
	json_t *entry;
	json_t *page;
	int ret = application_ask(&watch->application, narrowest_command(&watch->filter, &lanes),
				  name, json_string_value(json_object_get(device, "cursor")), &page,
				  error);

	if (ret < 0)
		return ret;
	ret = get_number(page, "more") != 0;
	if (get_number(page, "run") != get_number(device, "run")) {
		see_off(watch, device);
		json_object_del(watch->devices, name);
	} else {
		say_missed(watch, device, get_number(page, "missed"));
		json_object_foreach(json_object_get(page, "records"), key, entry)
			deliver(watch, device, entry);
		json_object_set(device, "cursor", json_object_get(page, "cursor"));
	}
	json_decref(page);
	return ret;
}

static int
follow(struct watch *watch, const char *name, struct util_error *error)
{
	int more = 1;

	for (size_t i = 0; i < PAGES_PER_TURN && more > 0 && !is_finished(watch); i++) {
		int ret = has_key(watch->devices, name) ? 0 : adopt(watch, name, error);

		more = ret < 0 ? ret : follow_page(watch, name, error);
	}
	return more;
}

/* Returns whether there is more, or a negative errno. */
static int
take_turn(struct watch *watch, struct util_error *error)
{
	bool more = false;
	json_t *names;
	int ret = application_devices(&watch->application, &names, error);

	watch->several = watch->several || json_array_size(names) > 1;
	/* A silent application still has its devices. */
	if (ret == 0 || !watch->application.client.connected)
		drop_others(watch, names);
	if (ret == 0 && watch->trouble.text[0] != '\0' && json_object_size(watch->devices) > 0)
		say(watch, NULL, note("resumed", LOG_NOTICE), "the application answers again");
	for (size_t i = 0; ret >= 0 && i < json_array_size(names); i++) {
		ret = follow(watch, json_string_value(json_array_get(names, i)), error);
		more = more || ret > 0;
	}
	json_decref(names);
	return ret < 0 ? ret : more;
}

static int
watch_forever(struct watch *watch)
{
	while (!is_finished(watch)) {
		bool past_until = util_clock_ns(CLOCK_REALTIME) > watch->filter.until_ns;
		struct util_error error = {""};
		int ret = take_turn(watch, &error);

		if (ret == -ENOTUNIQ && !watch->followed_any)
			return cli_fail(CLI_BAD_USE, "%s", error.text);
		if (ret <= 0 && past_until)
			break;
		if (ret >= 0)
			error.text[0] = '\0';
		else if (ret != -ECONNRESET && !is_finished(watch) &&
			 strcmp(error.text, watch->trouble.text) != 0)
			say(watch, NULL, note("waiting", LOG_NOTICE), "waiting: %s", error.text);
		watch->trouble = error;
		fflush(stdout);
		if (ret <= 0 && !is_finished(watch))
			poll(NULL, 0, (int)watch->interval_ms);
	}
	return CLI_OK;
}

static int
watch_once(struct watch *watch)
{
	struct util_error error;
	int more = 1;

	for (size_t i = 0; i < ONCE_TURNS && more > 0 && !is_finished(watch); i++)
		more = take_turn(watch, &error);
	if (more < 0)
		return cli_fail(more == -ENOTUNIQ ? CLI_BAD_USE : CLI_NOTHING, "%s", error.text);
	return watch->printed > 0 ? CLI_OK : cli_fail(CLI_NOTHING, "no record matches");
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
		if (is_application_option(option))
			return application_option(&watch->application, option, optarg);
		return filter_option(&watch->filter, option, optarg);
	}
}

int
watch_main(int argc, char **argv)
{
	static const struct option options[] = {
		APPLICATION_OPTIONS,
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
	if (filter_set_now(&watch.filter, util_clock_ns(CLOCK_REALTIME)) != CLI_OK)
		return CLI_BAD_USE;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	watch.devices = json_object();
	status = watch.once ? watch_once(&watch) : watch_forever(&watch);
	json_decref(watch.devices);
	application_close(&watch.application);
	return status;
}
