/* SPDX-License-Identifier: BSD-3-Clause */

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

static char directory[] = "/tmp/nicdiag-monitor-XXXXXX";

static int
remove_entry(const char *path, const struct stat *status UTIL_UNUSED, int type UTIL_UNUSED,
	     struct FTW *place UTIL_UNUSED)
{
	return remove(path);
}

static void
remove_directory(void)
{
	nftw(directory, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

__attribute__((constructor)) static void
make_directory(void)
{
	if (mkdtemp(directory) == NULL || chdir(directory) != 0 || atexit(remove_directory) != 0)
		abort();
}

static int
start_thread(pthread_t *thread, void *(*run)(void *), void *arg)
{
	return -pthread_create(thread, NULL, run, arg);
}

static uint64_t
half_nanoseconds(void)
{
	return 2 * util_clock_ns(CLOCK_MONOTONIC);
}

static void
ignore_records(void *arg UTIL_UNUSED, const struct record *records UTIL_UNUSED,
	       unsigned int count UTIL_UNUSED)
{
}

static bool
ignore_line(void *arg UTIL_UNUSED, int level UTIL_UNUSED, const char *text UTIL_UNUSED)
{
	return true;
}

int
try_open(const char *arguments, const char *scenario, struct monitor **monitor,
	 struct util_error *error)
{
	static const struct monitor_callbacks callbacks = {
		.name = "test",
		.dpdk_version = "none",
		.polls = true,
		.cycles = half_nanoseconds,
		.ns_per_cycle = 0.5,
		.start_thread = start_thread,
		.trace = ignore_records,
		.log = ignore_line,
	};
	FILE *file = fopen("scenario", "w");
	struct monitor_config config;
	char all[256], *rest = all, *value;

	assert_non_null(file);
	fprintf(file, "# A test's.\n%s\n", scenario);
	fclose(file);
	snprintf(all, sizeof(all), "dev=model,scenario=scenario,journal=journal,%s", arguments);
	monitor_config_init(&config);
	while ((value = strsep(&rest, ",")) != NULL && *value != '\0') {
		const char *key = strsep(&value, "=");

		assert_int_equal(monitor_config_set(&config, key, value, error), 0);
	}
	return monitor_open(&config, &callbacks, NULL, monitor, error);
}

struct monitor *
open_model(const char *arguments, const char *scenario)
{
	struct monitor *monitor = NULL;
	struct util_error error;

	if (try_open(arguments, scenario, &monitor, &error) < 0)
		fail_msg("%s", error.text);
	return monitor;
}

void
destroy(struct monitor *monitor)
{
	monitor_close(monitor);
	monitor_drop(monitor);
}

void
run_line(struct monitor *monitor, const char *line)
{
	struct util_error error;

	if (monitor_model(monitor, line, NULL, &error) < 0)
		fail_msg("%s: %s", line, error.text);
}

uint64_t
tally(struct monitor *monitor, const char *name)
{
	return model_tally(model_of(monitor->device.model), name);
}

uint64_t
count(struct monitor *monitor, const char *name)
{
	int index = counters_find(monitor, "", name);
	uint64_t values[MONITOR_MAX_COUNTERS];

	assert_true(index >= 0);
	monitor_counter_values(monitor, values);
	return values[MAX(index, 0)];
}

size_t
read_records(struct monitor *monitor, enum record_kind kind, struct record *records, size_t size)
{
	const struct journal *journal = monitor_journal(monitor);
	struct journal_cursor cursor = {0};
	struct journal_loss loss = {0};
	struct record record;
	size_t found = 0;

	while (journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, &loss)) {
		if (record.kind == kind && found++ < size)
			records[found - 1] = record;
	}
	return found;
}
