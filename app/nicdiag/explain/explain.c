/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag explain: says what the errors in a log mean. */

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"
#include "reference_diagnoses.h"
#include "scanner.h"

static const char usage[] =
	"Usage: dpdk-nicdiag explain [--json] [PATH...]\n"
	"       dpdk-nicdiag explain [--json] [--SORT] VALUE\n"
	"\n"
	"Reads logs, counter listings and the output of tools, and gives the likely causes in\n"
	"rank order, each with its evidence and what to try. Among many hosts it names the\n"
	"culprit. A PATH is a file, a folder or an archive, compressed or not. With no PATH, or\n"
	"-, it reads standard input. A line over 4 MiB is skipped with a warning. Or it looks up\n"
	"one value.\n"
	"\n"
	"  --json              print the diagnoses, and every record in order\n"
	"  --syndrome VALUE    look up the syndrome of an error CQE\n"
	"  --status VALUE      ... a verbs completion status, by number or by name\n"
	"  --vendor VALUE      ... a vendor syndrome (vendor_err)\n"
	"  --health VALUE      ... a firmware health syndrome\n"
	"  --command VALUE     ... a failed command's status or syndrome\n"
	"  --counter NAME      ... a counter\n"
	"  --reference PAGE    print a page of the manual: diagnoses, statements, errors\n"
	"                      or counters\n"
	"  -h, --help          show this help\n"
	"\n"
	"Exit status: 0 if anything was found, 1 if nothing was, 2 for bad use or input that\n"
	"could not all be read.\n"
	"\n"
	"Examples:\n"
	"  dmesg | dpdk-nicdiag explain\n"
	"  dpdk-nicdiag explain --json job.log\n"
	"  dpdk-nicdiag explain logs-of-all-hosts.tar.gz\n"
	"  rdma statistic show | dpdk-nicdiag explain\n"
	"  dpdk-nicdiag explain --vendor 81\n"
	"  dpdk-nicdiag explain out_of_buffer\n";

static int
explain_paths(char **paths, int count, bool json)
{
	const char *name = count > 1		      ? "the input"
			   : strcmp(*paths, "-") == 0 ? STANDARD_INPUT
						      : *paths;
	struct util_error error = {"out of memory"};
	struct scanner *scanner = NULL;
	struct answer *answer;
	bool whole = true;
	int status;

	for (int i = 0; i < count; i++)
		if (strcmp(paths[i], "-") != 0 && access(paths[i], R_OK) != 0)
			return cli_fail(CLI_BAD_USE, "cannot open %s: %s", paths[i],
					strerror(errno));
	answer = answer_new(stdout, json);
	if (answer == NULL ||
	    (scanner = scanner_new(&answer->hosts, &answer->sink, &error)) == NULL) {
		answer_free(answer);
		return cli_fail(CLI_BAD_USE, "%s", error.text);
	}
	for (int i = 0; i < count; i++)
		whole &= scan_path(scanner, paths[i]);
	scanner_free(scanner);
	status = answer_print(answer);
	if (status == CLI_NOTHING && answer->routine > 0)
		cli_warn("recognised only routine lines in %s, such as a link coming up", name);
	else if (status == CLI_NOTHING && whole)
		cli_warn("recognised nothing in %s, so it cannot say whether anything is wrong",
			 name);
	answer_free(answer);
	return whole ? status : CLI_BAD_USE;
}

static int
print_reference(const char *page)
{
	if (strcmp(page, "errors") == 0)
		print_error_reference();
	else if (strcmp(page, "counters") == 0)
		print_counter_reference();
	else if (strcmp(page, "diagnoses") == 0)
		print_diagnosis_reference();
	else if (strcmp(page, "statements") == 0)
		print_statement_reference();
	else
		return cli_fail(
			CLI_BAD_USE,
			"--reference takes diagnoses, statements, errors or counters, not %s",
			page);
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
	argc -= optind;
	argv += optind;
	if (sort != NULL && argc > 0)
		return cli_fail(CLI_BAD_USE, "explain looks up one value or reads files, not both");
	if (sort != NULL)
		return lookup(sort, value, json);
	if (argc == 2 && access(argv[0], F_OK) != 0 && lookup_is_sort(argv[0]))
		return lookup(argv[0], argv[1], json);
	if (argc == 1 && access(argv[0], F_OK) != 0 && lookup_is_value(argv[0]))
		return lookup(NULL, argv[0], json);
	if (argc > 0)
		return explain_paths(argv, argc, json);
	if (isatty(STDIN_FILENO))
		cli_warn("paste the log, then press Ctrl-D on an empty line");
	return explain_paths((char *[]){(char[]){"-"}}, 1, json);
}
