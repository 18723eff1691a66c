/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Both ends of the error FIFO. Whoever reports an error is in its packet path, so it only copies
 * what it has and reads a counter. The poll step decodes that, and works out the time.
 */

#include <errno.h>

#include <infiniband/verbs.h>

#include "core.h"

/* This bounds one step, so that other services can share the lcore. */
#define ERRORS_PER_POLL 64

struct journal_clock
errors_clock(const struct monitor *monitor)
{
	struct journal_clock clock = {.ns_per_cycle = monitor->callbacks.ns_per_cycle};

	/* In this order, a pause between the readings cannot date an error before it happened. */
	clock.cycles = monitor->callbacks.cycles();
	clock.time_ns = util_clock_ns(CLOCK_REALTIME);
	clock.monotonic_ns = now_ns();
	return clock;
}

int
errors_init(struct monitor *monitor)
{
	struct journal_clock clock = errors_clock(monitor);

	journal_attach_reports(monitor->journal, &monitor->inputs.errors);
	journal_set_clock(monitor->journal, &clock);
	return 0;
}

static inline struct journal_report *
claim(struct monitor *monitor, enum journal_report_form form, bool flush)
{
	struct fifo *fifo = &monitor->inputs.errors;
	struct journal_report *item;

	journal_prepare_thread();
	item = fifo_claim(fifo, fifo_limit(fifo, flush));
	if (item == NULL) {
		count_drop(&monitor->inputs.error_drops);
		return NULL;
	}
	item->form = form;
	return item;
}

static inline void
publish(struct monitor *monitor, struct journal_report *item)
{
	item->cycles = monitor->callbacks.cycles();
	fifo_publish(item);
}

bool
monitor_report(struct monitor *monitor, const struct fault_error *error)
{
	struct journal_report *item =
		claim(monitor, JOURNAL_REPORT_DECODED, error->cause == FAULT_CAUSE_FLUSHED);

	if (item == NULL)
		return false;
	fault_error_copy(&item->error, error);
	publish(monitor, item);
	return true;
}

static inline bool
is_closed(const struct monitor *monitor)
{
	return atomic_load_explicit(&monitor->closed, memory_order_relaxed);
}

int
monitor_report_wc(struct monitor *monitor, const struct ibv_wc *wc, enum fault_vendor vendor,
		  enum fault_side side)
{
	struct journal_report *item;

	if (wc->status == IBV_WC_SUCCESS)
		return 0;
	if (is_closed(monitor))
		return -ENODEV;
	item = claim(monitor, JOURNAL_REPORT_WC, wc->status == IBV_WC_WR_FLUSH_ERR);
	if (item == NULL)
		return -ENOBUFS;
	item->wc.wr_id = wc->wr_id;
	item->wc.status = wc->status;
	item->wc.vendor_err = wc->vendor_err;
	item->wc.qpn = wc->qp_num;
	item->wc.vendor = vendor;
	item->wc.side = side;
	publish(monitor, item);
	return 1;
}

int
monitor_report_cqe(struct monitor *monitor, const void *cqe, const void *wqe)
{
	uint32_t opcode = prm_get(cqe, PRM_CQE_OPCODE);
	struct journal_report *item;

	if (opcode != PRM_CQE_REQUESTER_ERROR && opcode != PRM_CQE_RESPONDER_ERROR)
		return 0;
	if (is_closed(monitor))
		return -ENODEV;
	item = claim(monitor, wqe != NULL ? JOURNAL_REPORT_CQE_AND_WQE : JOURNAL_REPORT_CQE,
		     prm_get(cqe, PRM_CQE_SYNDROME) == PRM_SYNDROME_FLUSHED);
	if (item == NULL)
		return -ENOBUFS;
	memcpy(item->cqe, cqe, sizeof(item->cqe));
	if (wqe != NULL)
		memcpy(item->wqe, wqe, sizeof(item->wqe));
	publish(monitor, item);
	return 1;
}

/* An item leaves the FIFO only once the journal has it elsewhere, so a crash cannot lose it. */
void
errors_drain(struct monitor *monitor)
{
	struct journal_clock clock = errors_clock(monitor);
	const struct journal_report *item;
	uint64_t now = coarse_now_ns();
	struct record record;

	for (int i = 0; i < ERRORS_PER_POLL && (item = fifo_peek(&monitor->inputs.errors)) != NULL;
	     i++) {
		if (journal_decode_report(item, &clock, &record))
			fold_error(monitor, &record, now);
		else
			count_drop(&monitor->inputs.error_drops);
		journal_pop_report(monitor->journal);
	}
}
