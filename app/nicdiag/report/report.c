/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag report: writes one HTML file from a journal or a running application. */

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/output.h"
#include "report.h"

#define DEFAULT_OUTPUT "nicdiag-report.html"

static const char help[] =
	"Usage: dpdk-nicdiag report [OPTION]... [JOURNAL]\n"
	"Writes one HTML file for a colleague or a vendor: the verdict, versions, a timeline, "
	"decoded\n"
	"errors with their raw bytes, and the firmware's messages. Without JOURNAL, it asks the\n"
	"running application or, if there is none, reads the journal that the last one left.\n\n"
	"  -o, --output FILE   by default standard output, or " DEFAULT_OUTPUT
	" at a terminal\n" APPLICATION_HELP
	"  --packet-bytes      keep the packet's bytes that a failed work request holds\n"
	"  --json              write the same findings and records as one JSON object\n\n"
	"Exit status: 0, whatever the verdict; 1 if there is nothing to report on; 2 for bad "
	"use.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag report -o ticket.html\n"
	"  dpdk-nicdiag report -o crash.html "
	"/var/run/dpdk/rte/nicdiag_net_nicdiag0.journal.crash\n";

struct report {
	struct application application;
	const char *journal;
	const char *output;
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

static int
gather_journal(const char *path, json_t **evidence)
{
	struct util_error error;

	if (evidence_from_journal(path, evidence, &error) < 0)
		return cli_fail(CLI_BAD_USE, "%s", error.text);
	return CLI_OK;
}

static int
gather_remains(const struct application *application, const char *why, json_t **evidence)
{
	struct util_error error;
	glob_t found;
	int status;

	if (application->socket != NULL ||
	    find_journals(application->file_prefix, application->device, &found, &error) < 0)
		return cli_fail(CLI_NOTHING, "%s; name a journal to report on", why);
	cli_warn("%s", why);
	status = only_journal(&found);
	if (status == CLI_OK) {
		cli_warn("reading %s instead", found.gl_pathv[0]);
		status = gather_journal(found.gl_pathv[0], evidence);
	}
	globfree(&found);
	return status;
}

static int
gather_application(struct application *application, json_t **evidence)
{
	struct util_error error;
	int status = CLI_OK;
	const char *name;
	json_t *names;
	int ret = application_devices(application, &names, &error);

	if (ret == -ENOTUNIQ || ret == -ENXIO)
		return cli_fail(CLI_BAD_USE, "%s", error.text);
	if (ret < 0)
		return gather_remains(application, error.text, evidence);
	name = json_string_value(json_array_get(names, 0));
	if (json_array_size(names) > 1)
		status = cli_fail(CLI_BAD_USE,
				  "the application has %zu devices; choose one, as in --device %s",
				  json_array_size(names), name);
	else if (evidence_from_application(application, name, evidence, &error) < 0)
		status = cli_fail(CLI_NOTHING, "%s", error.text);
	json_decref(names);
	return status;
}

static int
write_report(const struct report *report, json_t *evidence)
{
	const char *journal = report->journal;
	struct output output;
	json_t *entry;
	size_t index;

	if (journal == NULL)
		journal = get_text(json_object_get(evidence, "info"), "journal");
	if (is_same_file(journal, report->output))
		return cli_fail(CLI_BAD_USE, "%s is the journal itself", report->output);
	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_kind(entry) == RECORD_QP_ERROR && !report->packet_bytes)
			report_redact(entry);
	}
	report_summarise(evidence);
	report_judge(evidence);
	if (output_open(&output, report->output, OUTPUT_PRIVATE) != CLI_OK)
		return CLI_BAD_USE;
	if (report->json) {
		json_dumpf(evidence, output.file, 0);
		fputc('\n', output.file);
	} else {
		report_write_page(output.file, evidence);
	}
	if (output.file == stdout)
		return CLI_OK;
	if (output_finish(&output) != CLI_OK)
		return CLI_BAD_USE;
	cli_warn("wrote %s: %s", report->output,
		 get_text(json_object_get(evidence, "verdict"), "headline"));
	return CLI_OK;
}

static int
run(struct report *report)
{
	json_t *evidence = NULL;
	int status;

	/* The reader is elsewhere, and compares with other hosts' logs. */
	setenv("TZ", "UTC0", 1);
	tzset();
	if (report->output == NULL && !report->json && isatty(STDOUT_FILENO))
		report->output = DEFAULT_OUTPUT;
	if (report->journal != NULL)
		status = gather_journal(report->journal, &evidence);
	else
		status = gather_application(&report->application, &evidence);
	application_close(&report->application);
	if (status != CLI_OK)
		return status;
	status = write_report(report, evidence);
	json_decref(evidence);
	return status;
}

int
report_main(int argc, char **argv)
{
	static const struct option options[] = {
		APPLICATION_OPTIONS,
		{"output", required_argument, NULL, 'o'},
		{"packet-bytes", no_argument, NULL, 'p'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct report report = {0};
	bool names_application = false;
	int option;

	while ((option = getopt_long(argc, argv, "ho:", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		names_application = names_application || is_application_option(option);
		if (option == 'o')
			report.output = optarg;
		else if (option == 'p')
			report.packet_bytes = true;
		else if (option == 'j')
			report.json = true;
		else if (!is_application_option(option) ||
			 application_option(&report.application, option, optarg) != CLI_OK)
			return CLI_BAD_USE;
	}
	if (argc - optind + names_application > 1)
		return cli_fail(
			CLI_BAD_USE,
			"a report is on one journal or one application; -o names the output");
	report.journal = argv[optind];
	return run(&report);
}
