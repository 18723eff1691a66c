/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag show: prints a journal. */

#include <getopt.h>
#include <inttypes.h>

#include "client/evidence.h"
#include "client/filter.h"

static const char help[] =
	"Usage: dpdk-nicdiag show [OPTION]... [JOURNAL]\n"
	"Prints a journal, live or left by a crash, a line per record. Without JOURNAL, the one "
	"in\n"
	"DPDK's runtime directory.\n\n" FILTER_HELP
	"  --file-prefix NAME  look only in the directory of this EAL --file-prefix\n"
	"  --json              print one JSON object\n\n"
	"In a journal whose run has ended, ages and times of day count from that end.\n"
	"A ~ after a time marks it as approximate.\n"
	"Exit status: 0; 1 if there is no record to print; 2 for bad use or an unreadable file.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag show\n"
	"  dpdk-nicdiag show --since 10s /var/run/dpdk/rte/nicdiag_net_nicdiag0.journal.crash\n"
	"  dpdk-nicdiag show --kind qp_error,health --qpn 0x1c4 --json saved.journal\n";

struct show {
	struct filter filter;
	const char *file_prefix;
	bool json;
};

static void
print_heading(const json_t *evidence)
{
	const json_t *info = json_object_get(evidence, "info");
	uint64_t overwritten = get_number(evidence, "overwritten");
	uint64_t started_ns = get_number(info, "started_ns");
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
		printf("\n# pid %" PRIu64 ", started %s %s; %s", get_number(info, "pid"),
		       format_time(started_ns, when), format_zone(started_ns, zone),
		       evidence_state_words(evidence));
	if (has_key(evidence, "closed_ns"))
		printf(" at %s", format_time(get_number(evidence, "closed_ns"), when));
	putchar('\n');
	if (overwritten != 0)
		printf("# %" PRIu64 " older record%s had been overwritten\n", overwritten,
		       plural(overwritten));
	json_array_foreach(json_object_get(evidence, "earlier_crashes"), index, path)
		printf("# an earlier run that never closed is in %s\n", json_string_value(path));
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
print_evidence(const struct show *show, json_t *evidence, const char *path)
{
	size_t total = json_array_size(json_object_get(evidence, "records"));
	json_t *records = select_records(&show->filter, json_object_get(evidence, "records"));
	json_t *damage = evidence_damage(evidence);
	json_t *item;
	size_t index;

	json_object_set_new(evidence, "records", records);
	if (show->json) {
		cli_json_print(json_incref(evidence));
	} else {
		print_heading(evidence);
		json_array_foreach(records, index, item)
			entry_print(item, NULL);
	}
	json_array_foreach(damage, index, item)
		cli_warn("%s: %s", path, json_string_value(item));
	json_decref(damage);
	if (json_array_size(records) > 0)
		return CLI_OK;
	if (total == 0)
		return cli_fail(CLI_NOTHING, "%s holds no record", path);
	return cli_fail(CLI_NOTHING, "none of the %zu records matches", total);
}

static int
show_file(struct show *show, const char *path)
{
	struct util_error error;
	json_t *evidence;
	int status;

	if (evidence_from_journal(path, &evidence, &error) < 0)
		return cli_fail(CLI_BAD_USE, "%s", error.text);
	status = filter_set_now(&show->filter, evidence_end_ns(evidence));
	if (status == CLI_OK)
		status = print_evidence(show, evidence, path);
	json_decref(evidence);
	return status;
}

static int
show_default(struct show *show)
{
	struct util_error error;
	glob_t found;
	int status;

	if (find_journals(show->file_prefix, NULL, &found, &error) < 0)
		return cli_fail(CLI_NOTHING, "%s; name a journal", error.text);
	status = only_journal(&found);
	if (status == CLI_OK)
		status = show_file(show, found.gl_pathv[0]);
	globfree(&found);
	return status;
}

int
show_main(int argc, char **argv)
{
	static const struct option options[] = {
		FILTER_OPTIONS,
		{"file-prefix", required_argument, NULL, OPTION_FILE_PREFIX},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct show show = {0};
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return CLI_OK;
		}
		if (option == 'j')
			show.json = true;
		else if (option == OPTION_FILE_PREFIX)
			show.file_prefix = optarg;
		else if (filter_option(&show.filter, option, optarg) != CLI_OK)
			return CLI_BAD_USE;
	}
	if (argc - optind > 1)
		return cli_fail(CLI_BAD_USE, "show takes one journal, and was given %d",
				argc - optind);
	return optind < argc ? show_file(&show, argv[optind]) : show_default(&show);
}
