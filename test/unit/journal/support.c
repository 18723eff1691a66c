/* SPDX-License-Identifier: BSD-3-Clause */

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static char scratch[64];
static struct fifo reports;

int
enter_scratch(void **state UTIL_UNUSED)
{
	snprintf(scratch, sizeof(scratch), "/dev/shm/nicdiag-journal-XXXXXX");
	return mkdtemp(scratch) == NULL ? -1 : chdir(scratch);
}

static int
remove_entry(const char *path, const struct stat *status UTIL_UNUSED, int type UTIL_UNUSED,
	     struct FTW *place UTIL_UNUSED)
{
	return remove(path);
}

int
leave_scratch(void **state UTIL_UNUSED)
{
	return chdir("/") != 0 ? -1 : nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

struct journal *
must_create(void)
{
	struct journal_info info = {.model = 1, .name = "net_nicdiag0", .fw_ver = "22.1.1"};
	struct journal *journal = NULL;
	struct util_error error;

	if (journal_create(PATH, &info, &journal, &error) != 0)
		fail_msg("%s", error.text);
	else
		journal_attach_reports(journal, &reports);
	return journal;
}

struct journal *
must_open(const char *path)
{
	struct journal *journal = NULL;
	struct util_error error;

	if (journal_open(path, &journal, &error) != 0)
		fail_msg("%s", error.text);
	return journal;
}

int
run_child(int (*body)(uint64_t), uint64_t argument)
{
	pid_t child = fork();
	int status;

	assert_true(child >= 0);
	if (child == 0)
		_exit(body(argument));
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

void
report_wc(struct journal *journal, uint32_t qpn, uint32_t status)
{
	struct journal_report *report = fifo_claim(journal->reports, JOURNAL_REPORTS);

	assert_non_null(report);
	*report = (struct journal_report){.form = JOURNAL_REPORT_WC,
					  .wc = {.status = status, .qpn = qpn}};
	fifo_publish(report);
}

uint64_t
mix(uint64_t value)
{
	return XXH3_64bits(&value, sizeof(value));
}

enum ring_index
make_record(uint64_t seq, struct record *record)
{
	uint64_t random = mix(seq);
	char letter = (char)('a' + seq % 26);

	memset(record, 0, sizeof(*record));
	record->seq = seq;
	record->time_ns = random;
	record->monotonic_ns = seq;
	switch (random % 10) {
	case 0:
	case 1:
		record->kind = RECORD_QP_ERROR;
		record->report_id = seq;
		record->error.cause = FAULT_CAUSE_RETRY_EXCEEDED;
		record->error.raw_length = (random >> 8) % 2 * FAULT_RAW_SIZE;
		record->error.wqe_length = (random >> 9) % 2 * FAULT_RAW_SIZE;
		memset(record->error.raw, letter, record->error.raw_length);
		memset(record->error.wqe, letter, record->error.wqe_length);
		return RING_ERRORS;
	case 2:
		record->kind = RECORD_QP_ERROR;
		record->report_id = seq;
		record->error.cause = FAULT_CAUSE_FLUSHED;
		return RING_FLUSHES;
	case 3:
		record->kind = RECORD_EVENT;
		memset(record->eqe, letter, sizeof(record->eqe));
		return RING_EVENTS;
	case 4:
		record->kind = RECORD_NOTICE;
		memset(record->notice.text, letter, (random >> 8) % RECORD_TEXT_SIZE);
		return RING_STATUS;
	case 5:
		record->kind = RECORD_RECOVERY;
		record->recovery.duration_ns = ~seq;
		return RING_ROUTINE;
	default:
		record->kind = RECORD_FW;
		record->fw.length = (random >> 8) % RECORD_TEXT_SIZE;
		memset(record->fw.msg, letter, record->fw.length);
		return SLOT_OVERHEAD + record_size(record) > SHORT_TEXT_SLOT ? RING_LONG_TRACES
									     : RING_TRACES;
	}
}

void
make_rise(struct record *record, const char *name, uint64_t second, uint64_t value, uint64_t delta)
{
	*record = (struct record){
		.kind = RECORD_COUNTER,
		.monotonic_ns = second * NS_PER_SEC,
		.counter = {.value = value, .delta = delta, .window_ms = 1000},
	};
	snprintf(record->counter.name, sizeof(record->counter.name), "%s", name);
}

void
append_records(struct journal *journal, uint64_t first, uint64_t last)
{
	for (uint64_t seq = first; seq <= last; seq++) {
		struct record record;

		make_record(seq, &record);
		journal_append(journal, &record);
	}
}

bool
is_whole(const struct record *record)
{
	struct record expected;

	make_record(record->seq, &expected);
	if (record->kind == RECORD_QP_ERROR)
		expected.flushes = record->flushes;
	return memcmp((const char *)record, (const char *)&expected, sizeof(expected)) == 0;
}

uint64_t
read_all(const struct journal *journal, struct journal_loss *loss)
{
	struct journal_cursor cursor = {0};
	struct record record;
	uint64_t count = 0;
	uint64_t last = 0;

	*loss = (struct journal_loss){0};
	for (; journal_next(journal, &cursor, JOURNAL_ALL_LANES, &record, loss); count++) {
		assert_true(is_whole(&record));
		assert_true(record.seq > last);
		last = record.seq;
	}
	return count;
}
