/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Logs the journal's records. Each kind has a budget, so that a storm does not fill the log. The
 * first line of each cause is exempt, so that a storm does not hide another fault either.
 */

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "core.h"

#define BURST_LINES 10
#define NS_PER_LINE (5 * NS_PER_SEC)
#define NEW_AGAIN_S 600 /* a cause that has had no line for this long counts as new */
#define RECORDS_PER_RUN 512
#define NOTICE_KEY_LENGTH 24

static bool
spend(struct log_budget *budget, uint64_t now)
{
	if (budget->spent_until_ns > now + (BURST_LINES - 1) * NS_PER_LINE)
		return false;
	budget->spent_until_ns = MAX(budget->spent_until_ns, now) + NS_PER_LINE;
	return true;
}

/* Notices have no cause, so their first words stand for one. */
static uint8_t
notice_key(const char *text)
{
	unsigned int hash = 0;

	for (int i = 0; i < NOTICE_KEY_LENGTH && text[i] != '\0' && !isdigit((uint8_t)text[i]); i++)
		hash = hash * 31 + (uint8_t)text[i];
	return (uint8_t)hash;
}

static uint8_t
cause_of(const struct record *record)
{
	switch (record->kind) {
	case RECORD_QP_ERROR:
		return record->error.cause;
	case RECORD_EVENT:
		/* A link or a module that goes is graver than one that comes, under the same type.
		 */
		return prm_get(record->eqe, PRM_EQE_TYPE) ^ record_level(record) << 6;
	case RECORD_HEALTH:
		return record->health.verdict << 4 ^ fault_health_syndrome(&record->health);
	case RECORD_DIAGNOSIS:
		return record->diagnosis.cause << 1 | record->diagnosis.active;
	case RECORD_GAP:
		return record->gap.cause;
	case RECORD_TRACER:
		return record->tracer.to;
	case RECORD_NOTICE:
		return notice_key(record->notice.text);
	default:
		return 0;
	}
}

static void
log_line(struct monitor *monitor, int level, const char *line)
{
	char marked[RECORD_LINE_SIZE + sizeof("[model] ")];

	if (monitor->callbacks.log == NULL || monitor->silenced)
		return;
	snprintf(marked, sizeof(marked), "%s%s", monitor_is_model(monitor) ? "[model] " : "", line);
	if (!monitor->callbacks.log(monitor->callbacks.arg, level, marked))
		counters_add(monitor, COUNT_LOG_DROPPED, 1);
}

static void
log_record(struct monitor *monitor, const struct record *record, uint64_t now)
{
	int level = record_level(record);
	/* What is not shown by default has its own budget, under the kind that no record has. */
	unsigned int kind = level > LOG_NOTICE ? 0 : record->kind;
	uint32_t *logged_s = &monitor->log.logged_s[kind][cause_of(record)];
	uint32_t now_s = (uint32_t)(now / NS_PER_SEC) + NEW_AGAIN_S;
	char line[RECORD_LINE_SIZE];

	if (!spend(&monitor->log.budgets[kind], now) && now_s - *logged_s < NEW_AGAIN_S) {
		monitor->log.budgets[kind].suppressed++;
		return;
	}
	*logged_s = now_s;
	record_describe(record, line, sizeof(line));
	log_line(monitor, level, line);
}

static void
log_suppressed(struct monitor *monitor, unsigned int kind)
{
	struct log_budget *budget = &monitor->log.budgets[kind];
	char line[RECORD_LINE_SIZE];

	snprintf(line, sizeof(line),
		 "at least %" PRIu64 " more %s records were not logged; see the xstats, and "
		 "dpdk-nicdiag show",
		 budget->suppressed, kind != 0 ? record_kind_name(kind) : "minor");
	budget->suppressed = 0;
	log_line(monitor, kind != 0 ? LOG_NOTICE : LOG_INFO, line);
}

/* Returns whether some counts have yet to be logged. */
static bool
log_counts(struct monitor *monitor, uint64_t now, bool regardless)
{
	bool left = false;

	for (unsigned int kind = 0; kind < RECORD_KIND_END; kind++) {
		struct log_budget *budget = &monitor->log.budgets[kind];

		if (budget->suppressed != 0 && (regardless || spend(budget, now)))
			log_suppressed(monitor, kind);
		left |= budget->suppressed != 0;
	}
	return left;
}

void
log_run(struct task *task)
{
	struct monitor *monitor = task->monitor;
	struct journal_loss loss = {0};
	uint64_t now = now_ns();
	struct record record;
	int count = 0;

	monitor->log.count_due = SOURCE_NEVER;
	log_counts(monitor, now, false);
	for (; count < RECORDS_PER_RUN &&
	       monitor_next_record(monitor, &monitor->log.cursor, LOGGED_LANES, &record, &loss);
	     count++)
		log_record(monitor, &record, now);
	if (count == RECORDS_PER_RUN)
		task_queue(task);
	else if (log_counts(monitor, now, monitor->close.finishing))
		monitor->log.count_due = now + NS_PER_SEC;
}
