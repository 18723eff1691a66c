/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag explain: says what the errors in a log mean. */

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"
#include "scanner.h"

static const char usage[] =
	"Usage: dpdk-nicdiag explain [--json] [FILE]\n"
	"       dpdk-nicdiag explain [--json] [--SORT] VALUE\n"
	"\n"
	"Finds the errors in a log or a pasted bug report, and says which came first, what it\n"
	"means, which host to look at and what to check. With no FILE, or -, it reads standard\n"
	"input. A line over 4 MiB is skipped with a warning. Or it looks up one value.\n"
	"\n"
	"  --json              print every record, in order and not folded\n"
	"  --syndrome VALUE    look up the syndrome of an error CQE\n"
	"  --status VALUE      ... a verbs completion status, by number or by name\n"
	"  --vendor VALUE      ... a vendor syndrome (vendor_err)\n"
	"  --health VALUE      ... a firmware health syndrome\n"
	"  --command VALUE     ... a failed command's status or syndrome\n"
	"  --counter NAME      ... a counter\n"
	"  --reference PAGE    print the manual's page on \"errors\" or on \"counters\"\n"
	"  -h, --help          show this help\n"
	"\n"
	"Exit status: 0 if anything was found, 1 if nothing was, 2 for bad use.\n"
	"\n"
	"Examples:\n"
	"  dmesg | dpdk-nicdiag explain\n"
	"  dpdk-nicdiag explain --json job.log\n"
	"  rdma statistic show | dpdk-nicdiag explain\n"
	"  dpdk-nicdiag explain --vendor 81\n"
	"  dpdk-nicdiag explain out_of_buffer\n";

struct answer {
	struct finding_sink sink;
	FILE *out;
	bool json;
	uint64_t findings;
	uint64_t records;
	struct summary summary;
	struct diagnoses diagnoses;
};

static void
take(struct finding_sink *sink, const struct finding *finding)
{
	struct answer *answer = UTIL_CONTAINER(sink, struct answer, sink);

	answer->findings++;
	diagnoses_observe(&answer->diagnoses, finding);
	if (answer->json && finding->printer->kind != FINDING_EVENT)
		json_print_record(answer->out, finding, answer->records++ == 0);
	else
		summary_add(&answer->summary, finding);
}

int
explain_stream(struct scanner *scanner, FILE *file, const char *name, FILE *out, bool json)
{
	struct answer *answer = calloc(1, sizeof(*answer));
	struct util_error error;
	int status = CLI_OK;

	if (answer == NULL)
		return cli_fail(CLI_BAD_USE, "out of memory");
	answer->sink.take = take;
	answer->out = out;
	answer->json = json;
	if (json)
		json_print_start(out);
	if (scan_file(scanner, file, &answer->sink, &error) < 0)
		status = cli_fail(CLI_BAD_USE, "cannot read %s: %s", name, error.text);
	diagnoses_finish(&answer->diagnoses);
	if (json) {
		json_print_end(out, &answer->summary, &answer->diagnoses);
	} else {
		print_diagnoses(&answer->diagnoses, out);
		print_summary(&answer->summary, out);
	}
	if (status == CLI_OK && answer->findings == 0)
		status = cli_fail(CLI_NOTHING, "recognised nothing in %s, which is no all-clear",
				  name);
	free(answer);
	return status;
}

static int
explain_argument(const char *argument, bool json)
{
	bool piped = strcmp(argument, "-") == 0;
	struct scanner *scanner;
	struct util_error error;
	FILE *file;
	int status;

	if (!piped && access(argument, F_OK) != 0 && lookup_is_value(argument))
		return lookup(NULL, argument, json);
	file = piped ? stdin : fopen(argument, "re");
	if (file == NULL)
		return cli_fail(CLI_BAD_USE, "cannot open %s: %s", argument, strerror(errno));
	scanner = scanner_new(&error);
	status = scanner == NULL
			 ? cli_fail(CLI_BAD_USE, "%s", error.text)
			 : explain_stream(scanner, file, piped ? "standard input" : argument,
					  stdout, json);
	scanner_free(scanner);
	fclose(file);
	return status;
}

static int
print_reference(const char *page)
{
	if (strcmp(page, "errors") == 0)
		print_error_reference();
	else if (strcmp(page, "counters") == 0)
		print_counter_reference();
	else
		return cli_fail(CLI_BAD_USE, "--reference takes errors or counters, not %s", page);
	return CLI_OK;
}

int
explain_main(int argc, char **argv)
{
	static const struct option options[] = {
		{"json", no_argument, NULL, 'j'},
		{"syndrome", required_argument, NULL, 'l'},
		{"status", required_argument, NULL, 'l'},
		{"vendor", required_argument, NULL, 'l'},
		{"health", required_argument, NULL, 'l'},
		{"command", required_argument, NULL, 'l'},
		{"counter", required_argument, NULL, 'l'},
		{"reference", required_argument, NULL, 'r'},
		{"help", no_argument, NULL, 'h'},
		{NULL},
	};
	const char *sort = NULL, *value = NULL;
	bool json = false;
	int option, index;

	while ((option = getopt_long(argc, argv, "h", options, &index)) != -1) {
		switch (option) {
		case 'j':
			json = true;
			break;
		case 'l':
			if (sort != NULL)
				return cli_fail(CLI_BAD_USE,
						"explain looks up one value at a time");
			sort = options[index].name;
			value = optarg;
			break;
		case 'r':
			return print_reference(optarg);
		case 'h':
			fputs(usage, stdout);
			return CLI_OK;
		default:
			return cli_fail(CLI_BAD_USE, "see dpdk-nicdiag explain --help");
		}
	}
	if (sort == NULL && argc - optind == 2 && lookup_is_sort(argv[optind]))
		return lookup(argv[optind], argv[optind + 1], json);
	if (argc - optind > (sort == NULL ? 1 : 0))
		return cli_fail(CLI_BAD_USE,
				"explain takes one file or one value; join several files with cat");
	if (sort != NULL)
		return lookup(sort, value, json);
	if (optind == argc && isatty(STDIN_FILENO))
		cli_warn("paste the log, then press Ctrl-D on an empty line");
	return explain_argument(optind < argc ? argv[optind] : "-", json);
}
