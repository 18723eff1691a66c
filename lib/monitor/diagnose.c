/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Runs the diagnosis engine on the event thread. It is given the readings and the journal's new
 * records, and each beginning and end goes back through the record FIFO.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core.h"
#include "observe.h"

#define RECORDS_PER_TICK 1024
#define BUSY_PERIOD_NS (20 * NS_PER_MS)
#define IDLE_PERIOD_NS NS_PER_SEC
#define MAX_THRESHOLDS_BYTES (64 << 10)
#define SETTLE_WAIT_US 1000

static void
post_change(void *monitor, enum diagnosis_change change UTIL_UNUSED,
	    const struct diagnosis *diagnosis)
{
	monitor_post(monitor, &(struct record){.kind = RECORD_DIAGNOSIS, .diagnosis = *diagnosis});
}

int
monitor_read_thresholds(const char *path, struct diagnosis_thresholds *thresholds,
			struct util_error *error)
{
	size_t length;
	char *text;
	int ret;

	diagnosis_thresholds_init(thresholds);
	if (path[0] == '\0')
		return 0;
	ret = util_read_file(path, MAX_THRESHOLDS_BYTES, &text, &length, error);
	if (ret < 0)
		return ret;
	ret = diagnosis_thresholds_parse(thresholds, text, length, error);
	free(text);
	return ret < 0 ? util_fail(error, -ret, "%s: %s", path, error->text) : 0;
}

int
diagnose_init(struct monitor *monitor, struct util_error *error)
{
	struct diagnose_state *state = &monitor->diagnose;
	int ret = monitor_read_thresholds(monitor->config.thresholds, &state->thresholds, error);

	if (ret < 0)
		return util_fail(error, -ret, "thresholds=: %s", error->text);
	state->engine = diagnosis_engine_new(&state->thresholds);
	if (state->engine == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the diagnosis engine");
	diagnosis_set_callback(state->engine, post_change, monitor);
	diagnosis_set_expected(state->engine, &monitor->config.expected);
	return 0;
}

static void
set_subject(struct monitor *monitor)
{
	struct diagnosis_subject subject = {""};
	struct host_device device;

	device_copy(monitor, &device);
	gethostname(subject.host, sizeof(subject.host) - 1);
	snprintf(subject.device, sizeof(subject.device), "%s", device.rdma);
	snprintf(subject.netdev, sizeof(subject.netdev), "%s", device.netdev);
	snprintf(subject.pci, sizeof(subject.pci), "%s", device.pci);
	diagnosis_set_subject(monitor->diagnose.engine, &subject);
}

static void
observe_readings(struct monitor *monitor)
{
	struct counters *counters = &monitor->counters;

	pthread_mutex_lock(&counters->lock);
	for (unsigned int i = COUNT_OWN; i < counters->count; i++) {
		struct counter *counter = &counters->list[i];
		struct observation seen = {
			.name = counter->signal,
			.kind = counter->unreadable ? OBSERVED_UNREADABLE : counter->signal_kind,
			.clock = DIAGNOSIS_CLOCK_BOOT,
			.value = (int64_t)counter_get(counters, i),
			.time_ns = counter->read_ns,
		};

		if (counter->unreadable && !counter->absent)
			seen.text = "it has not been read lately";
		if (counter->is_news && seen.name.signal != SIGNAL_NONE)
			diagnosis_observe(monitor->diagnose.engine, &seen);
		counter->is_news = false;
	}
	pthread_mutex_unlock(&counters->lock);
}

/* Returns how many records it has read. */
static int
observe_records(struct monitor *monitor)
{
	struct diagnose_state *state = &monitor->diagnose;
	struct journal_loss loss = {0};
	struct record record;
	int count = 0;

	while (count < RECORDS_PER_TICK &&
	       journal_next(monitor->journal, &state->cursor,
			    JOURNAL_ALL_LANES & ~JOURNAL_LANE(JOURNAL_TRACES), &record, &loss)) {
		count++;
		/* The readings come from their table, where no full FIFO can lose one. */
		if (record.kind == RECORD_COUNTER || record.kind == RECORD_READING)
			continue;
		record_observe(state->engine, &record,
			       &(struct observation){.clock = DIAGNOSIS_CLOCK_BOOT,
						     .time_ns = record.monotonic_ns});
		state->has_news = true;
	}
	return count;
}

static void
set_counts(struct monitor *monitor)
{
	struct diagnosis active[DIAGNOSIS_MAX_KEPT];
	size_t count = diagnosis_active(monitor->diagnose.engine, active, UTIL_DIM(active));
	struct counters *counters = &monitor->counters;
	struct diagnosis_loss losses[STAGE_COUNT];
	uint64_t by_where[WHERE_COUNT] = {0};

	for (size_t i = 0; i < count; i++)
		by_where[active[i].where]++;
	for (unsigned int where = 0; where < WHERE_COUNT; where++)
		counter_set(counters, COUNT_DIAGNOSED_WHERE + where, by_where[where]);
	counter_set(counters, COUNT_DIAGNOSED, count);
	diagnosis_losses(monitor->diagnose.engine, losses);
	for (unsigned int stage = 0; stage < STAGE_COUNT; stage++) {
		struct counter *counter = &counters->list[COUNT_LOSSES + stage];

		counter_set(counters, COUNT_LOSSES + stage, losses[stage].packets);
		counter->rise = (uint64_t)(losses[stage].per_second + 0.5);
		counter->window_ns = NS_PER_SEC;
		counter->absent = !losses[stage].seen;
	}
}

/* Called with the engine's lock. Returns whether the journal has more. */
static bool
judge(struct monitor *monitor, uint64_t now, bool at_once)
{
	struct diagnose_state *state = &monitor->diagnose;
	bool more = observe_records(monitor) == RECORDS_PER_TICK;

	state->has_news |= atomic_exchange(&monitor->counters.have_news, false);
	if (!at_once &&
	    now < state->judged_ns + (state->has_news ? BUSY_PERIOD_NS : IDLE_PERIOD_NS))
		return more;
	if (state->generation != monitor->device.generation) {
		state->generation = monitor->device.generation;
		set_subject(monitor);
	}
	observe_readings(monitor);
	state->has_news = false;
	state->judged_ns = now_ns();
	diagnosis_set_wall_offset(state->engine,
				  (int64_t)(util_clock_ns(CLOCK_REALTIME) - state->judged_ns));
	diagnosis_advance(state->engine, state->judged_ns);
	set_counts(monitor);
	return more;
}

bool
diagnose_tick(struct monitor *monitor, uint64_t now)
{
	bool more;

	if (pthread_mutex_trylock(&monitor->diagnose.lock) != 0)
		return false;
	more = judge(monitor, now, false);
	pthread_mutex_unlock(&monitor->diagnose.lock);
	return more;
}

void
diagnose_finish(struct monitor *monitor)
{
	if (!lock_until(&monitor->diagnose.lock, now_ns() + TICK_NS))
		return;
	for (int i = 0; i < JOURNAL_MAX_RECORDS && judge(monitor, now_ns(), true);)
		i += RECORDS_PER_TICK;
	diagnosis_finish(monitor->diagnose.engine);
	set_counts(monitor);
	pthread_mutex_unlock(&monitor->diagnose.lock);
}

void
monitor_observe(struct monitor *monitor, const struct observation *observation)
{
	struct observation seen = *observation;

	for (unsigned int i = COUNT_OWN; i < monitor->counters.count; i++) {
		const struct counter *counter = &monitor->counters.list[i];

		if (counter->signal.signal == seen.name.signal && !counter->absent)
			return;
	}
	seen.clock = DIAGNOSIS_CLOCK_BOOT;
	seen.time_ns = now_ns();
	pthread_mutex_lock(&monitor->diagnose.lock);
	diagnosis_observe(monitor->diagnose.engine, &seen);
	monitor->diagnose.has_news = true;
	pthread_mutex_unlock(&monitor->diagnose.lock);
}

void
monitor_set_unseen(struct monitor *monitor, enum diagnosis_area area, const char *reason)
{
	pthread_mutex_lock(&monitor->diagnose.lock);
	diagnosis_set_unseen(monitor->diagnose.engine, area, reason);
	pthread_mutex_unlock(&monitor->diagnose.lock);
}

static int
do_nothing(struct devx *devx UTIL_UNUSED, void *arg UTIL_UNUSED,
	   struct util_error *error UTIL_UNUSED)
{
	return 0;
}

static bool
workers_have_run(const struct monitor *monitor)
{
	for (unsigned int i = 0; i < SOURCE_COUNT; i++) {
		const struct source_task *task = &monitor->source_tasks[i];

		if (task->source->ops->worker != NULL &&
		    (task->woken || !task_is_idle(&task->task)))
			return false;
	}
	return true;
}

bool
monitor_settle(struct monitor *monitor, uint64_t timeout_ns)
{
	uint64_t deadline = now_ns() + timeout_ns;
	struct util_error ignored;
	/* The command thread runs every source that is due between two jobs. */
	bool settled = command_call(monitor, do_nothing, NULL, timeout_ns, &ignored) == 0;

	while (now_ns() < deadline && (!workers_have_run(monitor) || !poll_flush(monitor, false)))
		usleep(SETTLE_WAIT_US);
	diagnose_finish(monitor);
	return settled && now_ns() < deadline;
}

size_t
monitor_diagnoses(struct monitor *monitor, struct diagnosis *list, size_t max)
{
	size_t count;

	if (monitor->forked)
		return 0;
	pthread_mutex_lock(&monitor->diagnose.lock);
	count = diagnosis_active(monitor->diagnose.engine, list, max);
	pthread_mutex_unlock(&monitor->diagnose.lock);
	return count;
}

void
diagnose_unseen_fields(struct monitor *monitor, struct util_fields *fields)
{
	if (!monitor_is_running(monitor))
		fields->text(fields, "monitor", "monitoring has stopped");
	sources_fields(monitor, true, fields);
	pthread_mutex_lock(&monitor->diagnose.lock);
	for (unsigned int area = 0; area < AREA_COUNT; area++) {
		const char *name = diagnosis_area_name(area);
		const char *reason = diagnosis_unseen(monitor->diagnose.engine, area);

		/* A source's own reason says more, and a program without DPDK has no port to see.
		 */
		if (reason != NULL && !sources_have_problem(monitor, name) &&
		    (area != AREA_APPLICATION || monitor->callbacks.dpdk_version != NULL))
			fields->text(fields, name, reason);
	}
	pthread_mutex_unlock(&monitor->diagnose.lock);
}

void
diagnose_loss_fields(struct monitor *monitor, struct util_fields *fields)
{
	struct diagnosis_loss losses[STAGE_COUNT];

	pthread_mutex_lock(&monitor->diagnose.lock);
	diagnosis_losses(monitor->diagnose.engine, losses);
	pthread_mutex_unlock(&monitor->diagnose.lock);
	for (unsigned int stage = 0; stage < STAGE_COUNT; stage++) {
		struct util_fields *entry = losses[stage].seen ? fields->begin(fields) : NULL;

		if (entry == NULL)
			continue;
		entry->number(entry, "packets", losses[stage].packets);
		entry->number(entry, "per_second", (uint64_t)(losses[stage].per_second + 0.5));
		fields->end(fields, diagnosis_stage_xstat(stage), entry);
	}
}
