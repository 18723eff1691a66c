/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Both ends of the error FIFO. Whoever reports an error is in its packet path, so it only copies
 * what it has and reads a counter. The poll step decodes that, and works out the time.
 */

#include <errno.h>

#include <infiniband/verbs.h>

#include "core.h"

#define FIFO_ITEMS 4096
#define BATCH 16
#define BATCHES_PER_POLL 4 /* this bounds one step, so that other services can share the lcore */
#define PREFETCH_ITEMS 4

enum form {
	FORM_DECODED,
	FORM_WC,
	FORM_CQE,
	FORM_CQE_AND_WQE,
};

struct item {
	uint64_t cycles;
	enum form form;
	union {
		struct fault_error error;
		struct {
			uint64_t wr_id;
			uint32_t status;
			uint32_t vendor_err;
			uint32_t qpn;
			uint8_t vendor;
			uint8_t side;
		} wc;
		struct {
			uint8_t cqe[FAULT_RAW_SIZE];
			uint8_t wqe[FAULT_RAW_SIZE];
		};
	};
};

/* A point that the host's cycles and the wall clock have in common. */
struct moment {
	uint64_t cycles;
	uint64_t time_ns;
};

int
errors_init(struct monitor *monitor)
{
	return fifo_init(&monitor->inputs.errors, FIFO_ITEMS, sizeof(struct item));
}

static inline struct item *
claim(struct monitor *monitor, enum form form, bool flush)
{
	struct fifo *fifo = &monitor->inputs.errors;
	struct item *item = fifo_claim(fifo, fifo_limit(fifo, flush));

	if (item == NULL) {
		count_drop(&monitor->inputs.error_drops);
		return NULL;
	}
	fifo_prefetch(fifo, item, PREFETCH_ITEMS);
	item->form = form;
	return item;
}

static inline void
publish(struct monitor *monitor, struct item *item)
{
	item->cycles = monitor->callbacks.cycles();
	fifo_publish(item);
}

bool
monitor_report(struct monitor *monitor, const struct fault_error *error)
{
	struct item *item = claim(monitor, FORM_DECODED, error->cause == FAULT_CAUSE_FLUSHED);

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
	struct item *item;

	if (wc->status == IBV_WC_SUCCESS)
		return 0;
	if (is_closed(monitor))
		return -ENODEV;
	item = claim(monitor, FORM_WC, wc->status == IBV_WC_WR_FLUSH_ERR);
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
	struct item *item;

	if (opcode != PRM_CQE_REQUESTER_ERROR && opcode != PRM_CQE_RESPONDER_ERROR)
		return 0;
	if (is_closed(monitor))
		return -ENODEV;
	item = claim(monitor, wqe != NULL ? FORM_CQE_AND_WQE : FORM_CQE,
		     prm_get(cqe, PRM_CQE_SYNDROME) == PRM_SYNDROME_FLUSHED);
	if (item == NULL)
		return -ENOBUFS;
	memcpy(item->cqe, cqe, sizeof(item->cqe));
	if (wqe != NULL)
		memcpy(item->wqe, wqe, sizeof(item->wqe));
	publish(monitor, item);
	return 1;
}

static struct moment
this_moment(const struct monitor *monitor)
{
	/* In this order, a pause between the two cannot date an error before it happened. */
	uint64_t cycles = monitor->callbacks.cycles();

	return (struct moment){cycles, util_clock_ns(CLOCK_REALTIME)};
}

static uint64_t
wall_time(const struct monitor *monitor, struct moment *latest, uint64_t cycles)
{
	int64_t age;

	if (cycles > latest->cycles)
		*latest = this_moment(monitor);
	/* Another core's counter may be a little ahead. */
	age = MAX((int64_t)(latest->cycles - cycles), 0);
	return latest->time_ns - (int64_t)((double)age * monitor->callbacks.ns_per_cycle);
}

static void
decode(struct fault_error *error, const struct item *item)
{
	if (item->form == FORM_DECODED) {
		fault_error_copy(error, &item->error);
	} else if (item->form == FORM_WC) {
		fault_from_wc(error, item->wc.vendor, item->wc.status, item->wc.vendor_err,
			      item->wc.qpn);
		if (item->wc.side != FAULT_SIDE_UNKNOWN)
			error->side = item->wc.side;
		error->wr_id = item->wc.wr_id;
		error->present |= FAULT_HAS_WR_ID;
	} else {
		fault_from_cqe(error, item->cqe);
		if (item->form == FORM_CQE)
			return;
		memcpy(error->wqe, item->wqe, sizeof(error->wqe));
		error->wqe_length = sizeof(error->wqe);
	}
}

/* While the rest of a batch is decoded, what folding will need comes into the cache. */
static unsigned int
take_batch(struct monitor *monitor, struct moment *latest, struct error_report *reports)
{
	const struct item *item;
	unsigned int count = 0;

	for (; count < BATCH && (item = fifo_peek(&monitor->inputs.errors)) != NULL; count++) {
		fifo_prefetch(&monitor->inputs.errors, item, BATCH);
		reports[count].time_ns = wall_time(monitor, latest, item->cycles);
		decode(&reports[count].error, item);
		fifo_pop(&monitor->inputs.errors);
		fold_prefetch(monitor->poll.fold, reports[count].error.qpn);
	}
	return count;
}

void
errors_drain(struct monitor *monitor)
{
	struct error_report reports[BATCH];
	struct moment latest = {0};
	uint64_t now = coarse_now_ns();
	unsigned int count = BATCH;

	for (int batch = 0; batch < BATCHES_PER_POLL && count == BATCH; batch++) {
		count = take_batch(monitor, &latest, reports);
		for (unsigned int i = 0; i < count; i++)
			fold_error(monitor, &reports[i], now);
	}
}
