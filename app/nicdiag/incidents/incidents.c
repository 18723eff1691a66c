/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-nicdiag incidents: lists the incidents that have been saved on this host. */

#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/process.h"
#include "incident.h"

static const char help[] =
	"Usage: dpdk-nicdiag incidents [OPTION]...\n"
	"Lists the saved incidents, oldest first. Each is a file that show and report open.\n"
	"By default it looks in the state directory and beside the applications' journals.\n\n"
	"  --state-dir DIR     look only here\n"
	"  --device NAME       only this device: mlx5_0, a PCI address or net_nicdiag0\n"
	"  --file-prefix NAME  look only beside the journals of this EAL --file-prefix\n"
	"  --json              print one JSON object\n\n"
	"Exit status: 0; 1 if there is none; 2 for bad use or a directory that cannot be read.\n\n"
	"Examples:\n"
	"  dpdk-nicdiag incidents\n"
	"  dpdk-nicdiag incidents --state-dir /var/lib/nicdiag --json\n";

static json_t *
to_json(const struct incident *incident)
{
	json_t *entry = json_object();

	set_text(entry, "path", incident->path);
	cli_json_set(entry, "time_ns", incident->time_ns);
	set_text(entry, "cause", incident->cause);
	set_text(entry, "summary", incident->summary);
	set_text(entry, "name", incident->info.name);
	set_text(entry, "device", incident->info.device);
	set_text(entry, "pci", incident->info.pci);
	set_text(entry, "application", incident->application);
	cli_json_set(entry, "pid", incident->info.pid);
	cli_json_set(entry, "run", incident->info.run);
	cli_json_set(entry, "model", incident->info.model);
	cli_json_set(entry, "repeats", incident->marks.repeats);
	cli_json_set(entry, "last_seen_ns", incident->marks.last_seen_ns);
	cli_json_set(entry, "bytes", incident->bytes);
	cli_json_set(entry, "recording", incident->state == JOURNAL_LIVE);
	cli_json_set(entry, "crashed", incident->state == JOURNAL_CRASHED);
	return entry;
}

/* Each directory is in order already, so this only merges them. */
static void
insert_by_time(json_t *all, json_t *entry, size_t *place)
{
	while (*place < json_array_size(all) &&
	       get_number(json_array_get(all, *place), "time_ns") <= get_number(entry, "time_ns"))
		++*place;
	json_array_insert(all, (*place)++, entry);
}

/* @seen has the directories so far. One can have several names, as /run is also /var/run. */
static int
add_directory(const struct selection *selection, const char *directory, json_t *seen, json_t *all)
{
	char identity[sizeof("18446744073709551615:18446744073709551615")];
	struct incident *incidents;
	struct util_error error;
	struct stat status;
	size_t place = 0;
	int count;

	if (stat(directory, &status) == 0) {
		snprintf(identity, sizeof(identity), "%ju:%ju", (uintmax_t)status.st_dev,
			 (uintmax_t)status.st_ino);
		if (has_key(seen, identity))
			return CLI_OK;
		json_object_set_new(seen, identity, json_true());
	}
	count = incident_list(directory, &incidents, &error);
	if (count < 0)
		return cli_fail(CLI_BAD_USE, "%s", error.text);
	for (int i = 0; i < count; i++) {
		json_t *entry = to_json(&incidents[i]);

		if (selection_has_device(selection, entry))
			insert_by_time(all, entry, &place);
		json_decref(entry);
	}
	free(incidents);
	return CLI_OK;
}

static int
gather(const struct selection *selection, const char *state_dir, json_t *all)
{
	json_t *seen = json_object(), *paths = json_array(), *path;
	int status = CLI_OK;
	char real[PATH_MAX], copy[PATH_MAX];
	size_t index;

	if (state_dir[0] != '\0')
		status = add_directory(selection, state_dir, seen, all);
	if (selection->state_dir == NULL)
		find_runtime_files(selection, "*" INCIDENT_ENDING, paths);
	json_array_foreach(paths, index, path) {
		snprintf(copy, sizeof(copy), "%s", real_path(json_string_value(path), real));
		if (add_directory(selection, dirname(copy), seen, all) != CLI_OK)
			status = CLI_BAD_USE;
	}
	json_decref(paths);
	json_decref(seen);
	return status;
}

static void
print_incident(const json_t *entry)
{
	uint64_t time_ns = get_number(entry, "time_ns"), repeats = get_number(entry, "repeats");
	char when[TIME_TEXT_SIZE], zone[TIME_TEXT_SIZE];
	json_t *title = device_title(entry);

	printf("%s %s  %s%s%s: %s\n", format_time(time_ns, when), format_zone(time_ns, zone),
	       cli_style(CLI_BAD), get_text(entry, "cause"), cli_style(CLI_PLAIN),
	       get_text(entry, "summary"));
	printf("  %s, in %s, pid %" PRIu64, json_string_value(title),
	       get_text(entry, "application"), get_number(entry, "pid"));
	if (get_number(entry, "crashed") != 0)
		printf("; that run never closed");
	if (get_number(entry, "recording") != 0)
		printf("; still recording");
	if (repeats != 0)
		printf("\n  It came back %" PRIu64 " time%s, and was last seen at %s", repeats,
		       plural(repeats), format_time(get_number(entry, "last_seen_ns"), when));
	printf("\n  %s\n", get_text(entry, "path"));
	json_decref(title);
}

static int
list(const struct selection *selection, bool json)
{
	char state_dir[PATH_MAX] = "";
	json_t *all = json_array(), *entry;
	size_t index;
	int status;

	if (selection->state_dir != NULL)
		snprintf(state_dir, sizeof(state_dir), "%s", selection->state_dir);
	else if (selection->file_prefix == NULL)
		incident_default_dir(state_dir);
	status = gather(selection, state_dir, all);
	if (json)
		cli_json_print(json_pack("{sO}", "incidents", all));
	else
		json_array_foreach(all, index, entry)
			print_incident(entry);
	if (status == CLI_OK && json_array_size(all) == 0)
		status = cli_fail(CLI_NOTHING, "no incident has been saved%s%s",
				  state_dir[0] != '\0' ? " in " : "", state_dir);
	json_decref(all);
	return status;
}

int
incidents_main(int argc, char **argv)
{
	static const struct option options[] = {
		STATE_DIR_OPTION,
		{"device", required_argument, NULL, OPTION_DEVICE},
		{"file-prefix", required_argument, NULL, OPTION_FILE_PREFIX},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct selection selection = {0};
	bool json = false;
	int option;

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
	if (optind < argc)
		return cli_fail(CLI_BAD_USE, "unexpected '%s'; name a directory with --state-dir",
				argv[optind]);
	return list(&selection, json);
}
