/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag set: changes the firmware trace's settings in a running application. */

#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "client/survey.h"
#include "monitor.h"

#define SETTINGS_SIZE 512

static const char help[] =
	"Usage: dpdk-nicdiag set [OPTION]... KEY=VALUE...\n"
	"Changes the firmware trace's settings while the application runs. The card gets its own\n"
	"settings back when the device is closed. The keys are those of the device arguments:\n\n"
	"  trace_level=LEVEL   debug, info, warning or error\n"
	"  trace_mask=MASK     the firmware's units that write messages\n"
	"  trace_rate=N        the most messages delivered a second; 0 for no "
	"limit\n\n" SELECTION_HELP "  --json              print the settings as one JSON object\n\n"
	"Exit status: 0; 1 if nothing answers or the change is refused; 2 for bad use.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag set trace_level=debug\n"
	"  dpdk-nicdiag set --device mlx5_0 trace_mask=0x3 trace_rate=1000\n";

/* The plugin's own parser refuses a bad value, and so tells bad use from a refusal. */
static int
join_settings(char **words, char list[SETTINGS_SIZE])
{
	struct monitor_config config;
	char copy[SETTINGS_SIZE];
	char *rest = copy;
	size_t used = 0;
	char *value;

	for (; *words != NULL && used < SETTINGS_SIZE; words++)
		used += (size_t)snprintf(list + used, SETTINGS_SIZE - used, "%s%s",
					 used > 0 ? "," : "", *words);
	if (used == 0 || used >= SETTINGS_SIZE)
		return cli_fail(CLI_BAD_USE, "give one or more settings, as in trace_level=debug");
	monitor_config_init(&config);
	memcpy(copy, list, sizeof(copy));
	while ((value = strsep(&rest, ",")) != NULL) {
		const char *key = strsep(&value, "=");
		struct util_error error;

		if (monitor_config_set(&config, key, value, &error) < 0)
			return cli_fail(CLI_BAD_USE, "%s", error.text);
	}
	return CLI_OK;
}

static void
print_settings(const json_t *state, const json_t *reply)
{
	json_t *title = device_title(info_of(state));

	printf("%s:", json_string_value(title));
	json_decref(title);
	if (has_key(reply, "trace_level"))
		printf(" trace_level=%s", get_text(reply, "trace_level"));
	if (has_key(reply, "trace_mask"))
		printf(" trace_mask=0x%" PRIx64, get_number(reply, "trace_mask"));
	printf(" trace_rate=%" PRIu64 "\n", get_number(reply, "trace_rate"));
}

int
set_main(int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_OPTIONS,
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct selection selection = {0};
	char list[SETTINGS_SIZE] = "";
	struct util_error error;
	json_t *state, *reply;
	bool json = false;
	int option;
	int status;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		if (option == 'j')
			json = true;
		else if (selection_option(&selection, option, optarg) != CLI_OK)
			return CLI_BAD_USE;
	}
	status = join_settings(argv + optind, list) ?: survey_choose_one(&selection, &state);
	if (status != CLI_OK)
		return status;
	if (state_ask(state, selection_timeout_ms(&selection), "set", list, &reply, &error) < 0)
		status = cli_fail(CLI_NOTHING, "%s", error.text);
	else if (json)
		cli_json_print(json_incref(reply));
	else
		print_settings(state, reply);
	json_decref(reply);
	json_decref(state);
	return status;
}
