/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

static const struct subcommand {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} subcommands[] = {
	{"status", status_main, "show how each port stands, and what to do about it"},
	{"explain", explain_main, "say what the errors in a log or a paste mean"},
	{"decode", decode_main, "decode firmware trace blocks or a capture"},
	{"doctor", doctor_main, "check this host, and give the --vdev to use"},
	{"watch", watch_main, "follow the daemon and the running applications"},
	{"show", show_main, "print a journal, live or left by a crash, or an incident"},
	{"incidents", incidents_main, "list the incidents that were saved"},
	{"metrics", metrics_main, "export to Prometheus"},
	{"report", report_main, "write one HTML file for a colleague or a vendor"},
	{"set", set_main, "change the firmware trace's settings while it runs"},
	{"dump", dump_main, "take a firmware dump, and print it"},
	{"daemon", daemon_main, "watch every RDMA port of the host, with no application"},
};

static void
usage(FILE *out)
{
	fputs("Usage: dpdk-nicdiag SUBCOMMAND [OPTION]...\n\n", out);
	for (size_t i = 0; i < UTIL_DIM(subcommands); i++)
		fprintf(out, "  %-11s%s\n", subcommands[i].name, subcommands[i].summary);
	fputs("\nEach subcommand has --help. --version prints the version.\n"
	      "Exit status: 0; 1 if nothing was found or a check failed; 2 for bad use.\n\n"
	      "Examples:\n"
	      "  dpdk-nicdiag status\n"
	      "  dmesg | dpdk-nicdiag explain\n"
	      "  dpdk-nicdiag doctor\n"
	      "  dpdk-nicdiag watch\n",
	      out);
}

static int
dispatch(int argc, char **argv)
{
	static char title[32];

	if (argc < 2) {
		usage(stderr);
		return CLI_BAD_USE;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
		usage(stdout);
		return CLI_OK;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("dpdk-nicdiag " NICDIAG_VERSION);
		return CLI_OK;
	}
	for (size_t i = 0; i < UTIL_DIM(subcommands); i++) {
		if (strcmp(argv[1], subcommands[i].name) != 0)
			continue;
		snprintf(title, sizeof(title), "dpdk-nicdiag %s", subcommands[i].name);
		argv[1] = title;
		return subcommands[i].run(argc - 1, argv + 1);
	}
	return cli_fail(CLI_BAD_USE, "no subcommand '%s'; see dpdk-nicdiag --help", argv[1]);
}

int
main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	if (fflush(stdout) != 0 || ferror(stdout))
		return cli_fail(CLI_BAD_USE, "cannot write the output: %s", strerror(errno));
	return status;
}
