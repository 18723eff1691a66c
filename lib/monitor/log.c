/* SPDX-License-Identifier: BSD-3-Clause */

/* Logs the journal's records. Each kind has a budget, so that a storm neither fills nor hides. */

#include <inttypes.h>
#include <stdio.h>

#include "core.h"

#define BURST_LINES 10
#define NS_PER_LINE (5 * NS_PER_SEC)
#define RECORDS_PER_RUN 512
#define LOGGED_LANES \
	(JOURNAL_ALL_LANES & ~JOURNAL_LANE(JOURNAL_TRACES) & ~JOURNAL_LANE(JOURNAL_ROUTINE))

static bool
spend(struct log_budget *budget, uint64_t now)
{
	if (budget->spent_until_ns > now + (BURST_LINES - 1) * NS_PER_LINE)
		return false;
	budget->spent_until_ns = MAX(budget->spent_until_ns, now) + NS_PER_LINE;
	return true;
}

static void
log_line(struct monitor *monitor, int level, const char *line)
{
	char marked[RECORD_LINE_SIZE + sizeof("[model] ")];

	snprintf(marked, sizeof(marked), "%s%s", monitor_is_model(monitor) ? "[model] " : "", line);
	monitor->callbacks.log(monitor->callbacks.arg, level, marked);
}

static void
log_record(struct monitor *monitor, const struct record *record, uint64_t now)
{
	int level = record_level(record);
	/* What is not shown by default has its own budget, under the kind that no record has. */
	struct log_budget *budget = &monitor->log_budgets[level > LOG_NOTICE ? 0 : record->kind];
	char line[RECORD_LINE_SIZE];

	if (!spend(budget, now)) {
		budget->suppressed++;
		return;
	}
	record_describe(record, line, sizeof(line));
	log_line(monitor, level, line);
}

static void
log_suppressed(struct monitor *monitor, unsigned int kind)
{
	char line[RECORD_LINE_SIZE];

	snprintf(line, sizeof(line),
		 "at least %" PRIu64 " more %s records were not logged; see the xstats, and "
		 "dpdk-nicdiag show",
		 monitor->log_budgets[kind].suppressed,
		 kind != 0 ? record_kind_name(kind) : "minor");
	monitor->log_budgets[kind].suppressed = 0;
	log_line(monitor, kind != 0 ? LOG_NOTICE : LOG_INFO, line);
}

bool
log_records(struct monitor *monitor, bool last)
{
	const struct journal *journal = monitor_journal_enter(monitor);
	struct journal_loss loss = {0};
	uint64_t now = now_ns();
	struct record record;
	int count = 0;

	if (journal == NULL)
		return false;
	for (unsigned int kind = 0; kind < RECORD_KIND_END; kind++) {
		struct log_budget *budget = &monitor->log_budgets[kind];

		if (budget->suppressed != 0 && (last || spend(budget, now)))
			log_suppressed(monitor, kind);
	}
	while (count < RECORDS_PER_RUN &&
	       journal_next(journal, &monitor->log_cursor, LOGGED_LANES, &record, &loss)) {
		log_record(monitor, &record, now);
		count++;
	}
	monitor_journal_leave(monitor);
	return count > 0;
}
