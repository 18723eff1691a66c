/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns items of the error FIFO into records: for the poll step, and for a dead journal's reader.
 */

#include <stdlib.h>

#include "journal_format.h"

#define FOLD_NS (60 * NS_PER_SEC) /* after such a silence, the number may be another queue's */
#define RECENT_ERRORS 512 /* of each ring: more than can have been held */

void
journal_attach_reports(struct journal *journal, struct fifo *fifo)
{
	*fifo = (struct fifo){journal->bytes + REPORTS_AT, REPORT_SLOT, JOURNAL_REPORTS};
	/* Each page is written once here, so that no reporter takes its first fault. */
	memset(fifo->slots, 0, RINGS_AT - REPORTS_AT);
	journal->reports = fifo;
}

static bool
decode_error(const struct journal_report *report, struct fault_error *error)
{
	switch (report->form) {
	case JOURNAL_REPORT_DECODED:
		fault_error_copy(error, &report->error);
		return error->cause < FAULT_CAUSE_COUNT;
	case JOURNAL_REPORT_WC:
		if (!fault_from_wc(error, report->wc.vendor, report->wc.status,
				   report->wc.vendor_err, report->wc.qpn))
			return false;
		if (report->wc.side != FAULT_SIDE_UNKNOWN)
			error->side = report->wc.side;
		error->wr_id = report->wc.wr_id;
		error->present |= FAULT_HAS_WR_ID;
		return true;
	case JOURNAL_REPORT_CQE:
		return fault_from_cqe(error, report->cqe);
	case JOURNAL_REPORT_CQE_AND_WQE:
		if (!fault_from_cqe(error, report->cqe))
			return false;
		memcpy(error->wqe, report->wqe, sizeof(error->wqe));
		error->wqe_length = sizeof(error->wqe);
		return true;
	default:
		return false;
	}
}

bool
journal_decode_report(const struct journal_report *report, const struct journal_clock *clock,
		      struct record *record)
{
	const struct fifo_slot *slot = UTIL_CONTAINER(report, const struct fifo_slot, item);
	double since_ns = (double)(int64_t)(report->cycles - clock->cycles) * clock->ns_per_cycle;
	/* The test also fails for a NaN, which a file can hold. */
	int64_t offset_ns = since_ns > -1e18 && since_ns < 1e18 ? (int64_t)since_ns : 0;

	if (!decode_error(report, &record->error))
		return false;
	record->seq = 0;
	record->time_ns = clock->time_ns + offset_ns;
	record->monotonic_ns = clock->monotonic_ns + offset_ns;
	record->report_id = slot->position + 1;
	record->kind = RECORD_QP_ERROR;
	record->flushes = 0;
	/* These two sources see an error only at their next look. */
	record->flags = record->error.source == FAULT_SOURCE_QP_SCAN ||
					record->error.source == FAULT_SOURCE_NET_MLX5
				? RECORD_APPROXIMATE
				: 0;
	return true;
}

/* An error that has a record. */
struct known_error {
	uint64_t report_id;
	uint64_t monotonic_ns;
	uint64_t place;
	uint32_t qpn;
	uint32_t flushes;
	bool has_qpn;
};

struct recovery {
	struct journal *journal;
	size_t count;
	struct known_error errors[3 * RECENT_ERRORS + JOURNAL_MAX_HELD + JOURNAL_REPORTS];
	struct record held[JOURNAL_MAX_HELD];
};

static void
remember(struct recovery *recovery, const struct record *record, uint64_t place)
{
	recovery->errors[recovery->count++] = (struct known_error){
		.report_id = record->report_id,
		.monotonic_ns = record->monotonic_ns,
		.place = place,
		.qpn = record->error.qpn,
		.flushes = record->flushes,
		.has_qpn = (record->error.present & FAULT_HAS_QPN) != 0,
	};
}

static void
remember_recent(struct recovery *recovery, unsigned int ring)
{
	uint64_t count = recovery->journal->counts[ring];
	struct record record;

	for (uint64_t position = count - MIN(count, RECENT_ERRORS); position < count; position++)
		if (journal_load_slot(recovery->journal, ring, position, &record) &&
		    record.kind == RECORD_QP_ERROR)
			remember(recovery, &record, position * RING_COUNT + ring);
}

/* Appends an error unless the writer had done so. A flush is counted under its queue's error. */
static void
recover(struct recovery *recovery, struct record *record)
{
	struct journal *journal = recovery->journal;
	struct known_error *first = NULL;

	for (struct known_error *known = recovery->errors;
	     known < recovery->errors + recovery->count; known++) {
		if (known->report_id == record->report_id)
			return;
		if (known->has_qpn && known->qpn == record->error.qpn &&
		    record->monotonic_ns < known->monotonic_ns + FOLD_NS &&
		    (first == NULL || known->report_id > first->report_id))
			first = known;
	}
	if (first != NULL && record->error.cause == FAULT_CAUSE_FLUSHED) {
		first->flushes += 1 + record->flushes;
		journal_set_flushes(journal, first->place, first->flushes);
		return;
	}
	record->flags |= journal->info.model != 0 ? RECORD_MODEL : 0;
	remember(recovery, record, journal_append(journal, record));
}

static int
by_report_id(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return (a->report_id > b->report_id) - (a->report_id < b->report_id);
}

static void
recover_held(struct recovery *recovery)
{
	size_t count = 0;

	for (unsigned int i = 0; i < JOURNAL_MAX_HELD; i++)
		count += journal_load_slot(recovery->journal, RING_HELD, i,
					   &recovery->held[count]) &&
			 recovery->held[count].kind == RECORD_QP_ERROR;
	qsort(recovery->held, count, sizeof(recovery->held[0]), by_report_id);
	for (size_t i = 0; i < count; i++)
		recover(recovery, &recovery->held[i]);
}

/* A slot that is not published belonged to a call that had not returned. Later ones still count. */
static void
recover_unpolled(struct recovery *recovery)
{
	struct journal *journal = recovery->journal;
	uint64_t done = journal->header->reports_done;

	for (uint64_t position = done; position - done < JOURNAL_REPORTS; position++) {
		const struct fifo_slot *slot =
			(const void *)(journal->bytes + REPORTS_AT +
				       position % JOURNAL_REPORTS * REPORT_SLOT);
		struct record record;

		if (slot->published == position + 1 &&
		    journal_decode_report((const void *)slot->item, &journal->clock, &record))
			recover(recovery, &record);
	}
}

int
journal_recover_reports(struct journal *journal)
{
	struct recovery *recovery = calloc(1, sizeof(*recovery));

	if (recovery == NULL)
		return -1;
	recovery->journal = journal;
	remember_recent(recovery, RING_FIRST_ERRORS);
	remember_recent(recovery, RING_ERRORS);
	remember_recent(recovery, RING_FLUSHES);
	recover_held(recovery);
	recover_unpolled(recovery);
	free(recovery);
	return 0;
}
