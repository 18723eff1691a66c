/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag show: prints journals and incidents. */

#include <getopt.h>
#include <inttypes.h>

#include "client/evidence.h"
#include "client/filter.h"
#include "ctf/ctf.h"

/* Journals can be read without their process, so a frozen one is not waited for long. */
#define TIMEOUT_MS 1000

static const char help[] =
	"Usage: dpdk-nicdiag show [OPTION]... [JOURNAL]\n"
	"Prints a journal or an incident, a line per record. Without JOURNAL, those of the daemon\n"
	"and the applications, running or not; if there is none, the newest "
	"incident.\n\n" FILTER_HELP SELECTION_HELP STATE_DIR_HELP
	"  --ctf DIR           write a CTF trace there instead, for babeltrace2 or Trace Compass\n"
	"  --json              print one JSON object\n\n"
	"In a journal whose run has ended, ages and times of day count from that end.\n"
	"A ~ after a time marks it as approximate. Readings and traffic need --kind.\n"
	"Exit status: 0; 1 if there is no record to print; 2 for bad use or an unreadable file.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag show\n"
	"  dpdk-nicdiag show --since 10s /var/run/dpdk/rte/nicdiag_net_nicdiag0.journal.crash\n"
	"  dpdk-nicdiag show --kind qp_error,health --qpn 0x1c4 --json saved.journal\n";

struct show {
	struct filter filter;
	struct selection selection;
	const char *ctf;
	bool json;
};

static void
print_heading(const json_t *evidence)
{
	const json_t *info = json_object_get(evidence, "info");
	uint64_t overwritten = get_number(evidence, "overwritten");
	uint64_t started_ns = get_number(info, "started_ns");
	const char *application = state_fact(evidence, "application");
	json_t *title = device_title(info);
	char when[TIME_TEXT_SIZE];
	char zone[TIME_TEXT_SIZE];
	json_t *path;
	size_t index;

	printf("# %s", json_string_value(title));
	json_decref(title);
	if (*get_text(info, "fw_ver") != '\0')
		printf("; firmware %s", get_text(info, "fw_ver"));
	if (has_key(info, "pid"))
		printf("\n# %s%spid %" PRIu64 ", started %s %s; %s", application,
		       *application != '\0' ? ", " : "", get_number(info, "pid"),
		       format_time(started_ns, when), format_zone(started_ns, zone),
		       evidence_state_words(evidence));
	if (has_key(evidence, "closed_ns"))
		printf(" at %s", format_time(get_number(evidence, "closed_ns"), when));
	putchar('\n');
	if (overwritten != 0)
		printf("# %" PRIu64 " older record%s had been overwritten\n", overwritten,
		       plural(overwritten));
	json_array_foreach(json_object_get(evidence, "earlier_crashes"), index, path)
		printf("# an earlier run that had a fault is in %s\n", json_string_value(path));
	if (*state_fact(evidence, "last_run_had_incident") != '\0')
		printf("# the last run had an incident: %s\n",
		       state_fact(evidence, "last_incident"));
}

static json_t *
select_records(const struct filter *filter, const json_t *records)
{
	json_t *selected = json_array();
	json_t *entry;
	size_t index;

	json_array_foreach(records, index, entry) {
		if (filter_passes(filter, entry))
			json_array_append(selected, entry);
	}
	return selected;
}

static int
set_now(struct show *show, const json_t *evidence)
{
	return filter_set_now(&show->filter, get_number(evidence, "end_ns"),
			      get_number(evidence, "end_monotonic_ns"));
}

/* Leaves only the records that pass, and returns how many they are. */
static size_t
print_evidence(const struct show *show, json_t *evidence)
{
	static const char *const conclusions[] = {"diagnoses", "unseen", "counters", "health",
						  "losses"};
	json_t *records = select_records(&show->filter, records_of(evidence));
	json_t *damage = evidence_damage(evidence);
	json_t *item;
	size_t index;

	json_object_set_new(evidence, "records", records);
	for (size_t i = 0; i < UTIL_DIM(conclusions); i++)
		json_object_del(evidence, conclusions[i]);
	if (!show->json) {
		print_heading(evidence);
		json_array_foreach(records, index, item)
			entry_print(item, NULL);
	}
	json_array_foreach(damage, index, item)
		cli_warn("%s: %s", get_text(info_of(evidence), "journal"), json_string_value(item));
	json_decref(damage);
	return json_array_size(records);
}

static int
print_all(struct show *show, json_t *all)
{
	size_t total = 0, printed = 0;
	json_t *evidence;
	size_t index;

	json_array_foreach(all, index, evidence) {
		if (set_now(show, evidence) != CLI_OK)
			return CLI_BAD_USE;
		if (index > 0 && !show->json)
			putchar('\n');
		total += json_array_size(records_of(evidence));
		printed += print_evidence(show, evidence);
	}
	if (show->json)
		cli_json_print(json_array_size(all) == 1 ? json_incref(json_array_get(all, 0))
							 : json_pack("{sO}", "devices", all));
	if (printed > 0)
		return CLI_OK;
	if (total == 0)
		return cli_fail(CLI_NOTHING, "there is no record");
	return cli_fail(CLI_NOTHING, "none of the %zu records matches", total);
}

static bool
is_wanted(void *filter, const struct record *record)
{
	json_t *entry = entry_from_record(record);
	bool wanted = filter_passes(filter, entry);

	json_decref(entry);
	return wanted;
}

static int
write_trace(struct show *show, const json_t *all)
{
	json_t *evidence = json_array_get(all, 0);
	struct util_error error;
	struct journal *journal;
	char path[PATH_MAX];
	size_t index;
	int ret;

	if (json_array_size(all) > 1) {
		cli_warn("a trace is of one journal; choose with --device, or name one of these:");
		json_array_foreach(all, index, evidence)
			cli_warn("  %s", get_text(info_of(evidence), "journal"));
		return CLI_BAD_USE;
	}
	if (set_now(show, evidence) != CLI_OK)
		return CLI_BAD_USE;
	/* A trace viewer plots the readings, which would only clutter a listing. */
	show->filter.kinds = show->filter.kinds ?: ~0u;
	ret = journal_open(real_path(get_text(info_of(evidence), "journal"), path), &journal,
			   &error);
	if (ret == 0) {
		ret = ctf_write(show->ctf, journal, is_wanted, &show->filter, &error);
		journal_close(journal);
	}
	if (ret < 0)
		return cli_fail(CLI_BAD_USE, "%s", error.text);
	cli_warn("wrote %d event%s to %s", ret, plural((uint64_t)ret), show->ctf);
	return ret > 0 ? CLI_OK : CLI_NOTHING;
}

static int
run(struct show *show, const char *path)
{
	json_t *all = json_array();
	int status = CLI_OK;

	if (path != NULL) {
		status = evidence_gather_file(&show->selection, path, all);
	} else {
		json_t *survey = survey_take(&show->selection, SURVEY_INFO, NULL);

		evidence_gather(&show->selection, survey, true, all);
		if (json_array_size(all) == 0)
			status = cli_fail(CLI_NOTHING, "%s; name a journal",
					  get_text(survey, "error"));
		json_decref(survey);
	}
	if (status == CLI_OK)
		status = show->ctf != NULL ? write_trace(show, all) : print_all(show, all);
	json_decref(all);
	return status;
}

int
show_main(int argc, char **argv)
{
	static const struct option options[] = {
		FILTER_OPTIONS,
		SELECTION_OPTIONS,
		STATE_DIR_OPTION,
		{"ctf", required_argument, NULL, 'c'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct show show = {.selection.timeout_ms = TIMEOUT_MS};
	int status = CLI_OK;
	int option;

	while (status == CLI_OK && (option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		if (option == 'j')
			show.json = true;
		else if (option == 'c')
			show.ctf = optarg;
		else if (is_selection_option(option))
			status = selection_option(&show.selection, option, optarg);
		else
			status = filter_option(&show.filter, option, optarg);
	}
	if (status != CLI_OK)
		return status;
	if (argc - optind > 1)
		return cli_fail(CLI_BAD_USE, "show takes one journal, and was given %d",
				argc - optind);
	if (show.ctf != NULL && show.json)
		return cli_fail(CLI_BAD_USE, "give --ctf or --json, not both");
	return run(&show, argv[optind]);
}
