/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag report: writes one HTML file on a run, an incident or the whole host. */

#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "client/output.h"
#include "report.h"
#include "status/status.h"

#define DEFAULT_OUTPUT "nicdiag-report.html"
/* The rest of 1 MB is for the groups of errors, the counters and the verdict. */
#define RECORD_BYTES 600000

static const char help[] =
	"Usage: dpdk-nicdiag report [OPTION]... [JOURNAL]\n"
	"Writes one HTML file for a colleague or a vendor: the diagnosis and what led up to it, "
	"the\n"
	"card and its versions, decoded errors and the firmware's messages. JOURNAL may be an\n"
	"incident. Without it, the report is on the daemon and the applications, running or not;\n"
	"if there is none, on the newest incident.\n\n"
	"  -o, --output FILE   by default standard output, or " DEFAULT_OUTPUT " at a terminal\n"
	"  --host              also sample the ports that nobody watches\n" PERIOD_HELP
		SELECTION_HELP STATE_DIR_HELP
	"  --packet-bytes      keep the packet's bytes that a failed work request holds\n"
	"  --json              write the same findings and records as one JSON object\n\n"
	"Exit status: 0, whatever the verdict; 1 if there is nothing to report on; 2 for bad "
	"use.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag report -o ticket.html\n"
	"  dpdk-nicdiag report --host --since 1h -o host.html\n";

struct report {
	struct selection selection;
	struct filter filter;
	const char *journal;
	const char *output;
	bool host;
	bool json;
	bool packet_bytes;
};

static bool
is_same_file(const char *one, const char *other)
{
	struct stat first;
	struct stat second;

	return other != NULL && stat(one, &first) == 0 && stat(other, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* A sample has no records, and its monitor is gone. */
static void
add_samples(const struct report *report, const json_t *survey, json_t *all)
{
	json_t *states = json_copy(json_object_get(survey, "devices"));
	size_t watched = json_array_size(states);
	struct util_error error;

	status_sample(&report->selection, NULL, states, &error);
	for (size_t i = watched; i < json_array_size(states); i++) {
		json_t *sample = json_array_get(states, i);

		json_object_del(info_of(sample), "journal");
		json_object_update_new(sample, json_pack("{s[] ss}", "records", "state", "live"));
		cli_json_set(sample, "end_ns", util_clock_ns(CLOCK_REALTIME));
		cli_json_set(sample, "end_monotonic_ns", util_clock_ns(CLOCK_MONOTONIC));
		json_array_append(all, sample);
	}
	json_decref(states);
}

static int
gather(const struct report *report, json_t *all)
{
	int status = CLI_OK;
	json_t *survey;

	if (report->journal != NULL)
		return evidence_gather_file(&report->selection, report->journal, all);
	survey = survey_take(&report->selection, SURVEY_FULL, NULL);
	if (report->host)
		add_samples(report, survey, all);
	evidence_gather(&report->selection, survey, true, all);
	if (json_array_size(all) == 0)
		status = cli_fail(CLI_NOTHING, "%s; name a journal%s", get_text(survey, "error"),
				  report->host ? "" : ", or sample the ports with --host");
	json_decref(survey);
	return status;
}

void
report_prepare(json_t *evidence, size_t count)
{
	report_summarise(evidence);
	report_plot(evidence);
	report_thin(evidence, RECORD_BYTES / count);
	report_conclude(evidence);
}

/* Takes out what the user has not asked for. */
static int
narrow(struct report *report, json_t *evidence)
{
	char path[PATH_MAX];
	json_t *entry;
	size_t index;

	if (is_same_file(real_path(get_text(info_of(evidence), "journal"), path), report->output))
		return cli_fail(CLI_BAD_USE, "%s is the journal itself", report->output);
	if (filter_set_now(&report->filter, get_number(evidence, "end_ns"),
			   get_number(evidence, "end_monotonic_ns")) != CLI_OK)
		return CLI_BAD_USE;
	report_narrow(evidence, &report->filter);
	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_kind(entry) == RECORD_QP_ERROR && !report->packet_bytes)
			report_redact(entry);
	}
	return CLI_OK;
}

/* Lower is worse. */
static int
gravity(const json_t *evidence)
{
	const json_t *first = json_array_get(json_object_get(evidence, "diagnoses"), 0);

	if (text_is(verdict_of(evidence), "level", "fault"))
		return MIN(entry_level(first), LOG_ERR);
	return text_is(verdict_of(evidence), "level", "clear") ? LOG_DEBUG : LOG_WARNING;
}

static bool
ended_before(const json_t *evidence, const json_t *other)
{
	return !text_is(evidence, "state", "live") &&
	       get_number(evidence, "end_ns") < get_number(info_of(other), "started_ns");
}

/* A stopped daemon's journal stays for months, and must not take the lead from today's fault. */
static bool
goes_before(const json_t *one, const json_t *other)
{
	if (gravity(one) <= LOG_ERR && gravity(other) <= LOG_ERR &&
	    (ended_before(one, other) || ended_before(other, one)))
		return ended_before(other, one);
	return gravity(one) < gravity(other);
}

static void
sort_worst_first(json_t *all)
{
	for (size_t i = 1; i < json_array_size(all); i++) {
		json_t *evidence = json_array_get(all, i);
		size_t place = i;

		while (place > 0 && goes_before(evidence, json_array_get(all, place - 1)))
			place--;
		json_array_insert(all, place, evidence);
		json_array_remove(all, i + 1);
	}
}

static int
write_report(const struct report *report, json_t *all)
{
	json_t *worst = json_array_get(all, 0);
	struct output output;

	if (output_open(&output, report->output, OUTPUT_PRIVATE) != CLI_OK)
		return CLI_BAD_USE;
	if (report->json) {
		json_t *whole = json_array_size(all) == 1 && !report->host
					? json_incref(worst)
					: json_pack("{sO sO}", "verdict", verdict_of(worst),
						    "devices", all);

		json_dumpf(whole, output.file, 0);
		fputc('\n', output.file);
		json_decref(whole);
	} else {
		report_write_page(output.file, all);
	}
	if (output.file == stdout)
		return CLI_OK;
	if (output_finish(&output) != CLI_OK)
		return CLI_BAD_USE;
	cli_warn("wrote %s: %s", report->output, get_text(verdict_of(worst), "headline"));
	return CLI_OK;
}

static int
run(struct report *report)
{
	json_t *all = json_array();
	int status = gather(report, all);

	for (size_t i = 0; status == CLI_OK && i < json_array_size(all); i++)
		status = narrow(report, json_array_get(all, i));
	/* The user's times were local. The reader is elsewhere, and compares with other hosts'
	 * logs. */
	setenv("TZ", "UTC0", 1);
	tzset();
	if (status == CLI_OK) {
		for (size_t i = 0; i < json_array_size(all); i++) {
			report_prepare(json_array_get(all, i), json_array_size(all));
			if (report->json)
				json_object_del(json_array_get(all, i), "plot");
		}
		sort_worst_first(all);
		status = write_report(report, all);
	}
	json_decref(all);
	return status;
}

static int
take_option(struct report *report, int option)
{
	if (option == 'o')
		report->output = optarg;
	else if (option == 'H')
		report->host = true;
	else if (option == 'p')
		report->packet_bytes = true;
	else if (option == 'j')
		report->json = true;
	else if (is_selection_option(option))
		return selection_option(&report->selection, option, optarg);
	else
		return filter_option(&report->filter, option, optarg);
	return CLI_OK;
}

int
report_main(int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_OPTIONS,
		STATE_DIR_OPTION,
		PERIOD_OPTIONS,
		{"output", required_argument, NULL, 'o'},
		{"host", no_argument, NULL, 'H'},
		{"packet-bytes", no_argument, NULL, 'p'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct report report = {.filter.kinds = ~0u};
	int option;

	while ((option = getopt_long(argc, argv, "ho:", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		if (take_option(&report, option) != CLI_OK)
			return CLI_BAD_USE;
	}
	if (argc - optind + report.host > 1)
		return cli_fail(CLI_BAD_USE,
				"a report is on one journal or on the host; -o names the output");
	if (report.output == NULL && !report.json && isatty(STDOUT_FILENO))
		report.output = DEFAULT_OUTPUT;
	report.journal = argv[optind];
	return run(&report);
}
