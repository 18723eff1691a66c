/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag metrics: exports to Prometheus. */

#include <errno.h>
#include <getopt.h>

#include "client/entry.h"
#include "client/output.h"
#include "metrics.h"

#define DEFAULT_ADDRESS "127.0.0.1:9847"

static const char help[] =
	"Usage: dpdk-nicdiag metrics [OPTION]...\n"
	"Prints a running application's counters and health in Prometheus's text format, or "
	"serves\n"
	"them. A scrape copies the plugin's last readings, and sends no firmware "
	"command.\n\n" APPLICATION_HELP
	"  -o, --output FILE   replace FILE in one step, as the textfile collector needs\n"
	"  --world-readable    let other users, such as node_exporter's, read that file\n"
	"  --serve             serve http://" DEFAULT_ADDRESS "/metrics until interrupted\n"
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
	struct application application;
	const char *output;
	const char *address;
	mode_t mode;
	bool json;
};

int
metrics_collect(struct application *application, json_t **scrape)
{
	json_t *devices = json_array();
	struct util_error error;
	json_t *names;
	int ret = application_devices(application, &names, &error);

	for (size_t i = 0; ret == 0 && i < json_array_size(names); i++) {
		json_t *state;

		ret = application_state(application, json_string_value(json_array_get(names, i)),
					&state, &error);
		if (ret == 0)
			json_array_append_new(devices, state);
		/* One that was removed a moment ago must not take the others with it. */
		if (ret == -EREMOTEIO &&
		    (json_array_size(devices) > 0 || i + 1 < json_array_size(names)))
			ret = 0;
	}
	json_decref(names);
	*scrape = json_pack("{si so ss*}", "up", ret == 0, "devices", devices, "error",
			    ret < 0 ? error.text : NULL);
	return ret;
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
		metrics_write(output.file, scrape, metrics->application.file_prefix);
	}
	return output_finish(&output);
}

/* A failure is written too, or the textfile collector would go on showing the last good values. */
static int
export_once(struct metrics *metrics)
{
	json_t *scrape;
	int ret = metrics_collect(&metrics->application, &scrape);
	int status = write_scrape(metrics, scrape);

	if (status == CLI_OK && ret < 0)
		status = cli_fail(ret == -ENOTUNIQ ? CLI_BAD_USE : CLI_NOTHING, "%s",
				  get_text(scrape, "error"));
	json_decref(scrape);
	return status;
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
			metrics->address = DEFAULT_ADDRESS;
		return CLI_OK;
	case 'l':
		metrics->address = optarg;
		return CLI_OK;
	case 'j':
		metrics->json = true;
		return CLI_OK;
	default:
		if (!is_application_option(option))
			return CLI_BAD_USE;
		return application_option(&metrics->application, option, optarg);
	}
}

int
metrics_main(int argc, char **argv)
{
	static const struct option options[] = {
		APPLICATION_OPTIONS,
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
	int status;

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
	if (metrics.address != NULL)
		status = metrics_serve(&metrics.application, metrics.address);
	else
		status = export_once(&metrics);
	application_close(&metrics.application);
	return status;
}
