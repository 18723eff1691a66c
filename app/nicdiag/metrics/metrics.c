/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag metrics: exports to Prometheus. */

#include <getopt.h>
#include <signal.h>

#include "client/output.h"
#include "metrics.h"

static const char help[] =
	"Usage: dpdk-nicdiag metrics [OPTION]...\n"
	"Prints the diagnoses and readings of the daemon and the applications in Prometheus's "
	"text\n"
	"format, or serves them. A scrape copies their last readings, and sends no firmware\n"
	"command.\n\n" SELECTION_HELP
	"  -o, --output FILE   replace FILE in one step, as the textfile collector needs\n"
	"  --world-readable    let other users, such as node_exporter's, read that file\n"
	"  --serve             serve http://" METRICS_DEFAULT_ADDRESS "/metrics until interrupted\n"
	"  --listen [IP:]PORT  serve there instead; on loopback unless IP is given\n"
	"  --json              print one JSON object\n\n"
	"With no application to ask, the only metric is nicdiag_up 0.\n"
	"Exit status: 0; 1 if no application answered; 2 for bad use.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag metrics\n"
	"  dpdk-nicdiag metrics --world-readable -o "
	"/var/lib/prometheus/node-exporter/nicdiag.prom\n"
	"  dpdk-nicdiag metrics --file-prefix router --listen 0.0.0.0:9847\n";

struct metrics {
	struct selection selection;
	const char *output;
	const char *address;
	mode_t mode;
	bool json;
};

json_t *
metrics_collect(const struct selection *selection, const json_t *previous)
{
	json_t *scrape = survey_take(selection, SURVEY_FULL, previous);

	cli_json_set(scrape, "up", !has_key(scrape, "error"));
	return scrape;
}

static int
write_scrape(const struct metrics *metrics, const json_t *scrape)
{
	struct output output;

	if (output_open(&output, metrics->output, metrics->mode) != CLI_OK)
		return CLI_BAD_USE;
	if (metrics->json) {
		json_dumpf(scrape, output.file, 0);
		fputc('\n', output.file);
	} else {
		metrics_write(output.file, scrape, metrics->selection.file_prefix);
	}
	return output_finish(&output);
}

/* A failure is written too, or the textfile collector would go on showing the last good values. */
static int
export_once(struct metrics *metrics)
{
	json_t *scrape = metrics_collect(&metrics->selection, NULL);
	int status = write_scrape(metrics, scrape);

	if (status == CLI_OK && has_key(scrape, "error"))
		status = cli_fail(CLI_NOTHING, "%s", get_text(scrape, "error"));
	json_decref(scrape);
	return status;
}

static int
serve(const struct metrics *metrics)
{
	struct metrics_server *server;
	sigset_t endings;
	int ending;

	/* Blocked before the server's thread starts, which inherits that. */
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	server = metrics_server_start(&metrics->selection, metrics->address);
	if (server == NULL)
		return CLI_BAD_USE;
	sigwait(&endings, &ending);
	metrics_server_stop(server);
	return CLI_OK;
}

static int
take_option(struct metrics *metrics, int option)
{
	switch (option) {
	case 'o':
		metrics->output = optarg;
		return CLI_OK;
	case 'w':
		metrics->mode = OUTPUT_PUBLIC;
		return CLI_OK;
	case 's':
		if (metrics->address == NULL)
			metrics->address = METRICS_DEFAULT_ADDRESS;
		return CLI_OK;
	case 'l':
		metrics->address = optarg;
		return CLI_OK;
	case 'j':
		metrics->json = true;
		return CLI_OK;
	default:
		return selection_option(&metrics->selection, option, optarg);
	}
}

int
metrics_main(int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_OPTIONS,
		{"output", required_argument, NULL, 'o'},
		{"world-readable", no_argument, NULL, 'w'},
		{"serve", no_argument, NULL, 's'},
		{"listen", required_argument, NULL, 'l'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct metrics metrics = {.mode = OUTPUT_PRIVATE};
	int option;

	while ((option = getopt_long(argc, argv, "ho:", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		if (take_option(&metrics, option) != CLI_OK)
			return CLI_BAD_USE;
	}
	if (optind < argc)
		return cli_fail(CLI_BAD_USE, "metrics takes no '%s'; see --help", argv[optind]);
	if (metrics.address != NULL && (metrics.output != NULL || metrics.json))
		return cli_fail(CLI_BAD_USE, "--output and --json do not go with serving");
	return metrics.address != NULL ? serve(&metrics) : export_once(&metrics);
}
