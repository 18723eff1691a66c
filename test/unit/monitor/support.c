/* SPDX-License-Identifier: BSD-3-Clause */

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

static char directory[] = "/tmp/nicdiag-monitor-XXXXXX";
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char log_text[1 << 16];
static const char *_Atomic blocked_name;
static atomic_bool blocked;

_Atomic uint64_t cycles_ahead_ns;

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
test_cycles(void)
{
	return 2 * (util_clock_ns(CLOCK_MONOTONIC) + cycles_ahead_ns);
}

static bool
keep_line(void *name, int level UTIL_UNUSED, const char *text)
{
	while (blocked_name != NULL && strcmp(name, blocked_name) == 0) {
		blocked = true;
		usleep(1000);
	}
	pthread_mutex_lock(&log_lock);
	snprintf(log_text + strlen(log_text), sizeof(log_text) - strlen(log_text), "%.100s\n",
		 text);
	pthread_mutex_unlock(&log_lock);
	return true;
}

size_t
lines_logged(const char *words)
{
	size_t lines = 0;

	pthread_mutex_lock(&log_lock);
	for (const char *at = log_text; (at = strstr(at, words)) != NULL; at++)
		lines++;
	pthread_mutex_unlock(&log_lock);
	return lines;
}

void
block_log_of(const char *name)
{
	blocked_name = name;
	blocked = false;
}

bool
log_is_blocked(void)
{
	return blocked;
}

static int
open_as(char *name, const char *runtime_dir, const char *arguments, const char *scenario,
	struct monitor **monitor, struct util_error *error)
{
	const struct monitor_callbacks callbacks = {
		.name = name,
		.dpdk_version = "none",
		.polls = true,
		.cycles = test_cycles,
		.ns_per_cycle = 0.5,
		.start_thread = start_thread,
		.log = keep_line,
		.arg = name,
	};
	FILE *file = fopen("scenario", "w");
	struct monitor_config config;
	char all[256], *rest = all, *value;

	assert_non_null(file);
	fprintf(file, "# A test's.\n%s\n", scenario);
	fclose(file);
	pthread_mutex_lock(&log_lock);
	log_text[0] = '\0';
	pthread_mutex_unlock(&log_lock);
	snprintf(all, sizeof(all), "dev=model,scenario=scenario,journal=%s,%s", name, arguments);
	monitor_config_init(&config);
	snprintf(config.runtime_dir, sizeof(config.runtime_dir), "%s", runtime_dir);
	while ((value = strsep(&rest, ",")) != NULL && *value != '\0') {
		const char *key = strsep(&value, "=");

		assert_int_equal(monitor_config_set(&config, key, value, error), 0);
	}
	return monitor_open(&config, &callbacks, NULL, monitor, error);
}

int
try_open(const char *arguments, const char *scenario, struct monitor **monitor,
	 struct util_error *error)
{
	static char name[] = "journal";

	return open_as(name, "", arguments, scenario, monitor, error);
}

struct monitor *
open_named(size_t number, const char *arguments, const char *scenario)
{
	static char names[MONITOR_MAX_DEVICES][16];
	struct monitor *monitor = NULL;
	struct util_error error;

	snprintf(names[number], sizeof(names[number]), "device%zu", number);
	if (open_as(names[number], directory, arguments, scenario, &monitor, &error) < 0)
		fail_msg("%s", error.text);
	return monitor;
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
