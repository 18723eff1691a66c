/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag status: how each port stands now, and whether the host is fit for work. */

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "client/evidence.h"
#include "client/readings.h"
#include "status.h"

/* node-problem-detector keeps 80 bytes, and this includes the line's end. */
#define LINE_SIZE 80
/* A silent process and a sample together must fit in that program's 5 s. */
#define TIMEOUT_MS 2000
#define MAX_EXPECTED 100000

static const char help[] =
	"Usage: dpdk-nicdiag status [OPTION]... [JOURNAL]\n"
	"Shows each port's diagnoses, link, module, slot, traffic and lost packets. It asks the\n"
	"daemon and the applications, and samples the ports that none of them watches. With\n"
	"JOURNAL, it shows how that run ended.\n\n" SELECTION_HELP
	"  --dev NAME          the same as --device; 'model' can be sampled too\n"
	"  --scenario FILE     what that model does\n"
	"  --expect-ports N    at least N ports must be up, at this rate and width:\n"
	"  --expect-rate GBPS  the least link speed, such as 100 or 2.5\n"
	"  --expect-width N    the least number of PCIe lanes\n"
	"  --line              print one line of at most 80 bytes, for a health check\n"
	"  --json              print one JSON object\n\n"
	"Exit status: 0; 1 if a diagnosis of level error or worse is active; 2 if it cannot be "
	"told,\n"
	"or for bad use.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag status\n"
	"  dpdk-nicdiag status --line --expect-ports 8 --expect-rate 400 --expect-width 16\n";

struct status {
	struct selection selection;
	struct status_expectations expected;
	const char *scenario;
	bool line;
	bool json;
};

/* A port's account, as of the end of its journal. */
static void
keep_the_present(json_t *evidence)
{
	json_t *diagnoses = json_object_get(evidence, "diagnoses");
	char watcher[LABEL_SIZE];

	for (size_t i = json_array_size(diagnoses); i > 0; i--)
		if (get_number(json_array_get(diagnoses, i - 1), "active") == 0)
			json_array_remove(diagnoses, i - 1);
	json_object_del(evidence, "records");
	json_object_set_new(evidence, "watchers",
			    json_pack("[s]", state_watcher(evidence, watcher)));
}

/* Returns NULL if what the port shows can be believed. */
static const char *
doubt(const json_t *port)
{
	const char *verdict = get_text(json_object_get(port, "health"), "verdict");
	struct readings readings;
	int64_t up;

	readings_index(&readings, port);
	if (get_number(info_of(port), "stopped") != 0)
		return "monitoring has stopped, so these readings are old";
	if (get_number(port, "header_damaged") || get_number(port, "missing_bytes") ||
	    get_number(port, "damaged"))
		return "the journal is damaged";
	if ((*verdict == '\0' || strcmp(verdict, fault_verdict_name(FAULT_HEALTH_UNKNOWN)) == 0) &&
	    !readings_get(&readings, SIGNAL_LINK_UP, &up))
		return "neither the firmware's health nor the link can be read";
	return NULL;
}

static void
finish_port(json_t *port)
{
	const char *device = get_text(info_of(port), "device");

	set_text(port, "device", *device != '\0' ? device : get_text(info_of(port), "name"));
	if (!has_key(port, "error") && doubt(port) != NULL)
		set_text(port, "error", doubt(port));
}

static void
set_verdict(json_t *result, const char *verdict, json_t *summary)
{
	if (!has_key(result, "verdict")) {
		set_text(result, "verdict", verdict);
		json_object_set(result, "summary", summary);
	}
	json_decref(summary);
}

/* The gravest diagnosis of all the ports, if it is at @level or worse. */
static void
take_diagnosis(json_t *result, const char *verdict, int level)
{
	const json_t *worst = NULL, *its_port = NULL;
	json_t *port;
	size_t index;

	json_array_foreach(json_object_get(result, "devices"), index, port) {
		const json_t *first = json_array_get(json_object_get(port, "diagnoses"), 0);

		if (first != NULL && (worst == NULL || entry_level(first) < entry_level(worst))) {
			worst = first;
			its_port = port;
		}
	}
	if (worst != NULL && entry_level(worst) <= level)
		set_verdict(result, verdict,
			    json_sprintf("%s %s: %s", get_text(its_port, "device"),
					 get_text(worst, "cause"), get_text(worst, "summary")));
}

/* A missing card shows no error of its own. */
static void
add_missing_ports(json_t *result, uint64_t expected, size_t found)
{
	struct diagnosis_engine *engine = diagnosis_engine_new(NULL);
	struct cli_json json = cli_json_new();
	struct diagnosis diagnosis = {0};
	char text[LABEL_SIZE];

	if (engine == NULL)
		abort();
	snprintf(text, sizeof(text), "%" PRIu64 " port%s expected, %zu found", expected,
		 plural(expected), found);
	diagnosis_observe(engine, &(struct observation){.name = {SIGNAL_DEVICE_GONE},
							.kind = OBSERVED_EVENT,
							.text = text});
	diagnosis_finish(engine);
	diagnosis_history(engine, &diagnosis, 1);
	diagnosis_engine_free(engine);
	diagnosis_fields(&diagnosis, &json.fields);
	json_object_set_new(result, "diagnoses", json_pack("[o]", json.object));
	set_verdict(result, "fault", json_sprintf("%s: %s", get_text(json.object, "cause"), text));
}

/* The first verdict that is set stands. */
static void
sum_up(const struct status *status, json_t *result)
{
	const struct status_expectations *expected = &status->expected;
	const json_t *silent = json_array_get(json_object_get(result, "silent"), 0);
	json_t *ports = json_object_get(result, "devices");
	size_t count = json_array_size(ports), meeting = count, partly_seen = 0;
	json_t *port;
	size_t index;

	json_array_foreach(ports, index, port)
		finish_port(port);
	if (expected->ports != 0 || expected->speed_mbps != 0 || expected->pcie_width != 0)
		meeting = status_judge_expectations(ports, expected);
	if (count < expected->ports && silent == NULL)
		add_missing_ports(result, expected->ports, count);
	take_diagnosis(result, "fault", LOG_ERR);
	if (silent != NULL)
		set_verdict(
			result, "unknown",
			json_sprintf("a process does not answer: %s", get_text(silent, "error")));
	json_array_foreach(ports, index, port) {
		partly_seen += json_object_size(json_object_get(port, "unseen")) > 0;
		if (has_key(port, "error"))
			set_verdict(result, "unknown",
				    json_sprintf("%s: %s", get_text(port, "device"),
						 get_text(port, "error")));
	}
	if (count == 0)
		set_verdict(result, "unknown", json_string(get_text(result, "error")));
	if (meeting < MAX(expected->ports, 1))
		set_verdict(result, "unknown",
			    json_sprintf("only %zu port%s could be seen to be as expected", meeting,
					 plural(meeting)));
	take_diagnosis(result, "warning", LOG_WARNING);
	set_verdict(result, "ok",
		    json_sprintf("no fault on %zu port%s%s", count, plural(count),
				 partly_seen > 0 ? ", as far as can be seen" : ""));
}

static void
print_line(const json_t *result, size_t size)
{
	char line[RECORD_LINE_SIZE];
	size_t length = (size_t)snprintf(line, size, "%s: %s", get_text(result, "verdict"),
					 get_text(result, "summary"));

	for (char *at = line; *at != ':'; at++)
		*at &= ~0x20;
	if (length >= size)
		memcpy(line + size - sizeof("..."), "...", sizeof("..."));
	puts(line);
}

static void
print_screens(const json_t *result)
{
	const json_t *ports = json_object_get(result, "devices");
	const json_t *missing = json_array_get(json_object_get(result, "diagnoses"), 0);
	json_t *item;
	size_t index;

	json_array_foreach(ports, index, item) {
		fputs(index > 0 ? "\n" : "", stdout);
		status_print_port(item);
	}
	/* The last line is the one that stays on the screen. */
	if (json_array_size(ports) != 1 || missing != NULL ||
	    text_is(result, "verdict", "unknown")) {
		fputs(json_array_size(ports) > 0 ? "\n" : "", stdout);
		print_line(result, RECORD_LINE_SIZE);
	}
	if (missing != NULL)
		puts(get_text(missing, "action"));
}

/* With nothing to ask or to sample, as under VFIO after a crash, the journals are all that is left.
 */
static void
add_ended_runs(const struct selection *selection, json_t *result)
{
	json_t *all = json_array();
	json_t *evidence;
	size_t index;

	evidence_gather(selection, NULL, false, all);
	json_array_foreach(all, index, evidence) {
		keep_the_present(evidence);
		set_text(evidence, "error",
			 "nothing watches it now; this is how its last run ended");
		json_array_append(json_object_get(result, "devices"), evidence);
	}
	json_decref(all);
}

static int
run(const struct status *status, const char *journal)
{
	json_t *result;
	int code;

	if (journal != NULL) {
		result = json_pack("{s[] s[]}", "devices", "silent");
		if (evidence_gather_file(&status->selection, journal,
					 json_object_get(result, "devices")) != CLI_OK) {
			json_decref(result);
			return CLI_BAD_USE;
		}
		keep_the_present(json_array_get(json_object_get(result, "devices"), 0));
	} else {
		result = status_collect(&status->selection, status->scenario);
		if (has_key(result, "error") && status->expected.ports == 0 &&
		    json_array_size(json_object_get(result, "silent")) == 0)
			add_ended_runs(&status->selection, result);
	}
	sum_up(status, result);
	if (status->json)
		cli_json_print(json_incref(result));
	else if (status->line)
		print_line(result, LINE_SIZE);
	else
		print_screens(result);
	fflush(stdout);
	code = text_is(result, "verdict", "unknown") ? CLI_BAD_USE : CLI_OK;
	code = text_is(result, "verdict", "fault") ? CLI_NOTHING : code;
	json_decref(result);
	return code;
}

static int
parse_rate(const char *text, uint64_t *mbps)
{
	char *end;
	double gbps = strtod(text, &end);

	if (!(gbps >= 0.01 && gbps <= 10000) || (*end != '\0' && strcasecmp(end, "G") != 0))
		return cli_fail(CLI_BAD_USE,
				"--expect-rate: '%s' is not a rate in Gb/s, such as 100", text);
	*mbps = (uint64_t)(gbps * 1000 + 0.5);
	return CLI_OK;
}

static int
take_option(struct status *status, int option)
{
	switch (option) {
	case 'p':
		return cli_positive("--expect-ports", optarg, MAX_EXPECTED,
				    &status->expected.ports);
	case 'r':
		return parse_rate(optarg, &status->expected.speed_mbps);
	case 'w':
		return cli_positive("--expect-width", optarg + (optarg[0] == 'x'), 32,
				    &status->expected.pcie_width);
	case 's':
		status->scenario = optarg;
		return CLI_OK;
	case 'l':
		status->line = true;
		return CLI_OK;
	case 'j':
		status->json = true;
		return CLI_OK;
	default:
		return selection_option(&status->selection, option, optarg);
	}
}

int
status_main(int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_OPTIONS,
		{"dev", required_argument, NULL, OPTION_DEVICE},
		{"scenario", required_argument, NULL, 's'},
		{"expect-ports", required_argument, NULL, 'p'},
		{"expect-rate", required_argument, NULL, 'r'},
		{"expect-width", required_argument, NULL, 'w'},
		{"line", no_argument, NULL, 'l'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct status status = {.selection.timeout_ms = TIMEOUT_MS};
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		if (take_option(&status, option) != CLI_OK)
			return CLI_BAD_USE;
	}
	if (argc - optind > 1)
		return cli_fail(CLI_BAD_USE, "status takes one journal, and was given %d",
				argc - optind);
	if (status.scenario != NULL && strcmp(status.selection.device ?: "", "model") != 0)
		return cli_fail(CLI_BAD_USE, "--scenario needs --dev model");
	return run(&status, argv[optind]);
}
