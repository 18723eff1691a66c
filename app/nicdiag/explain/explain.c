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

static int
scan_into(struct scanner *scanner, FILE *file, const char *name, struct summary *summary, bool json)
{
	static struct json_output output;
	struct util_error error;
	int result;

	if (json)
		json_output_start(&output, stdout, summary);
	result = scan_file(scanner, file, json ? &output.sink : &summary->sink, &error);
	if (json)
		json_output_finish(&output);
	else
		print_summary(summary, stdout);
	if (result < 0)
		return cli_fail(CLI_BAD_USE, "cannot read %s: %s", name, error.text);
	if (summary->findings + output.records == 0)
		return cli_fail(CLI_NOTHING,
				"found no error, health report, firmware trace or counter in %s",
				name);
	return CLI_OK;
}

static int
explain_stream(FILE *file, const char *name, bool json)
{
	struct util_error error = {"out of memory"};
	struct summary *summary = summary_new();
	struct scanner *scanner = summary != NULL ? scanner_new(&error) : NULL;
	int status = scanner != NULL ? scan_into(scanner, file, name, summary, json)
				     : cli_fail(CLI_BAD_USE, "%s", error.text);

	scanner_free(scanner);
	free(summary);
	return status;
}

static int
explain_argument(const char *argument, bool json)
{
	FILE *file;
	int status;

	if (strcmp(argument, "-") == 0)
		return explain_stream(stdin, "standard input", json);
	if (access(argument, F_OK) != 0 && lookup_is_value(argument))
		return lookup(NULL, argument, json);
	file = fopen(argument, "re");
	if (file == NULL)
		return cli_fail(CLI_BAD_USE, "cannot open %s: %s", argument, strerror(errno));
	status = explain_stream(file, argument, json);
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
