/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag dump: takes a firmware dump through a running process, and prints it. */

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <poll.h>

#include "client/survey.h"
#include "journal.h"

#define DEFAULT_WAIT_S 30
#define MAX_WAIT_S 3600
#define STEP_MS 50

static const char help[] =
	"Usage: dpdk-nicdiag dump [OPTION]...\n"
	"Asks the firmware for a dump, waits, and prints its lines or the reason for the refusal.\n"
	"The lines are also kept in the journal.\n\n" SELECTION_HELP
	"  --wait SECONDS      how long the firmware may take (30)\n"
	"  --json              print one JSON object\n\n"
	"Exit status: 0; 1 if there is no dump; 2 for bad use.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag dump\n"
	"  dpdk-nicdiag dump --device mlx5_0 >dump.txt\n";

struct dump {
	struct selection selection;
	uint64_t wait_s;
	json_t *state;
	json_t *records;
	uint64_t missed;
	char cursor[JOURNAL_CURSOR_SIZE];
	struct util_error error;
};

static int
ask(struct dump *dump, const char *command, const char *argument, json_t **reply)
{
	return state_ask(dump->state, selection_timeout_ms(&dump->selection), command, argument,
			 reply, &dump->error);
}

/* Returns whether there are more, or a negative errno. */
static int
take_lines(struct dump *dump)
{
	const char *key;
	json_t *entry;
	json_t *page;
	int ret = ask(dump, "traces", dump->cursor, &page);

	if (ret < 0)
		return ret;
	json_object_foreach(json_object_get(page, "records"), key, entry)
		json_array_append(dump->records, entry);
	dump->missed += get_number(page, "missed");
	snprintf(dump->cursor, sizeof(dump->cursor), "%s", get_text(page, "cursor"));
	ret = get_number(page, "more") != 0;
	json_decref(page);
	return ret;
}

static int
wait_for_firmware(struct dump *dump, uint64_t number)
{
	uint64_t deadline_ns = util_clock_ns(CLOCK_MONOTONIC) + dump->wait_s * NS_PER_SEC;

	do {
		json_t *reply;
		bool finished;
		int ret = ask(dump, "dump", NULL, &reply);

		if (ret < 0)
			return ret;
		finished = get_number(reply, "finished") >= number;
		if (finished && has_key(reply, "refusal"))
			ret = util_fail(&dump->error, EIO, "%s", get_text(reply, "refusal"));
		json_decref(reply);
		if (finished)
			return ret;
		poll(NULL, 0, STEP_MS);
	} while (util_clock_ns(CLOCK_MONOTONIC) < deadline_ns);
	return util_fail(&dump->error, ETIMEDOUT,
			 "the firmware has not answered in %" PRIu64
			 " s; if it does, dpdk-nicdiag show will have the dump",
			 dump->wait_s);
}

static int
take_dump(struct dump *dump)
{
	json_t *reply;
	int ret = ask(dump, "trigger_dump", NULL, &reply);

	if (ret < 0)
		return ret;
	snprintf(dump->cursor, sizeof(dump->cursor), "%s", get_text(reply, "cursor"));
	ret = wait_for_firmware(dump, get_number(reply, "dump"));
	json_decref(reply);
	if (ret < 0)
		return ret;
	/* Firmware that never stops writing must not keep us. */
	do
		ret = take_lines(dump);
	while (ret > 0 && json_array_size(dump->records) < JOURNAL_MAX_RECORDS);
	if (ret >= 0 && json_array_size(dump->records) == 0)
		return util_fail(&dump->error, ENODATA,
				 "the firmware took the request, but no line has come");
	return ret;
}

static int
run(struct dump *dump, bool json)
{
	int ret = take_dump(dump);
	json_t *entry;
	size_t index;

	if (json) {
		cli_json_print(json_pack("{sO sO sI ss*}", "info", info_of(dump->state), "records",
					 dump->records, "missed", (json_int_t)dump->missed, "error",
					 ret < 0 ? dump->error.text : NULL));
	} else if (json_array_size(dump->records) > 0) {
		json_t *title = device_title(info_of(dump->state));

		printf("# %s; firmware %s\n", json_string_value(title),
		       get_text(info_of(dump->state), "fw_ver"));
		json_decref(title);
		json_array_foreach(dump->records, index, entry)
			entry_print(entry, NULL);
	}
	if (dump->missed != 0)
		cli_warn("%" PRIu64 " line%s had been overwritten", dump->missed,
			 plural(dump->missed));
	return ret < 0 ? cli_fail(CLI_NOTHING, "%s", dump->error.text) : CLI_OK;
}

int
dump_main(int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_OPTIONS,
		{"wait", required_argument, NULL, 'w'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct dump dump = {.wait_s = DEFAULT_WAIT_S};
	int status = CLI_OK;
	bool json = false;
	int option;

	while (status == CLI_OK && (option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		if (option == 'j')
			json = true;
		else if (option == 'w')
			status = cli_positive("--wait", optarg, MAX_WAIT_S, &dump.wait_s);
		else
			status = selection_option(&dump.selection, option, optarg);
	}
	if (status == CLI_OK && optind < argc)
		return cli_fail(CLI_BAD_USE, "dump takes no '%s'; --device chooses a device",
				argv[optind]);
	status = status ?: survey_choose_one(&dump.selection, &dump.state);
	if (status != CLI_OK)
		return status;
	dump.records = json_array();
	status = run(&dump, json);
	json_decref(dump.records);
	json_decref(dump.state);
	return status;
}
