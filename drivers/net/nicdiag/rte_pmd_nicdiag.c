/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's interface. */

#include <errno.h>
#include <stdlib.h>

#include <infiniband/verbs.h>
#include <rte_errno.h>

#include "nicdiag.h"
#include "rte_pmd_nicdiag.h"

/* The public values are those of the records. */
_Static_assert((int)RTE_PMD_NICDIAG_SIDE_RESPONDER == FAULT_SIDE_RESPONDER, "");
_Static_assert((int)RTE_PMD_NICDIAG_OBJECT_XRQ == FAULT_QUEUE_XRQ, "");
_Static_assert(sizeof(struct rte_pmd_nicdiag_cursor) >= sizeof(struct journal_cursor), "");

struct rte_pmd_nicdiag {
	struct nicdiag_ref device;
	enum fault_vendor vendor;
	rte_pmd_nicdiag_callback callback;
	void *arg;
};

static struct rte_pmd_nicdiag *
new_handle(const struct nicdiag_ref *device)
{
	struct rte_pmd_nicdiag *handle = calloc(1, sizeof(*handle));

	if (handle == NULL) {
		monitor_drop(device->monitor);
		rte_errno = ENOMEM;
		return NULL;
	}
	handle->device = *device;
	handle->vendor = monitor_vendor(device->monitor);
	return handle;
}

struct rte_pmd_nicdiag *
rte_pmd_nicdiag_open(const char *name)
{
	struct nicdiag_ref device;
	struct util_error error;
	int ret = nicdiag_registry_hold(name, &device, &error);

	if (ret < 0) {
		rte_errno = -ret;
		return NULL;
	}
	return new_handle(&device);
}

struct rte_pmd_nicdiag *
rte_pmd_nicdiag_open_context(const struct ibv_context *context)
{
	struct nicdiag_ref devices[NICDIAG_MAX_DEVICES];
	unsigned int count = nicdiag_registry_hold_all(devices);
	const struct nicdiag_ref *found = NULL;

	for (unsigned int i = 0; i < count; i++) {
		if (found == NULL && context != NULL &&
		    monitor_has_context(devices[i].monitor, context))
			found = &devices[i];
		else
			monitor_drop(devices[i].monitor);
	}
	if (found == NULL) {
		rte_errno = ENODEV;
		return NULL;
	}
	return new_handle(found);
}

int
rte_pmd_nicdiag_close(struct rte_pmd_nicdiag *handle)
{
	if (handle == NULL)
		return 0;
	if (monitor_unwatch(handle->device.monitor, handle, NULL) == -ETIMEDOUT)
		return -ETIMEDOUT;
	monitor_listen(handle->device.monitor, NULL, handle);
	monitor_drop(handle->device.monitor);
	free(handle);
	return 0;
}

int
rte_pmd_nicdiag_report_wc(struct rte_pmd_nicdiag *handle, const struct ibv_wc *wc,
			  enum rte_pmd_nicdiag_side side)
{
	if (handle == NULL || wc == NULL || (unsigned int)side > RTE_PMD_NICDIAG_SIDE_RESPONDER)
		return -EINVAL;
	return monitor_report_wc(handle->device.monitor, wc, handle->vendor, (enum fault_side)side);
}

int
rte_pmd_nicdiag_report_cqe(struct rte_pmd_nicdiag *handle, const void *cqe, const void *wqe)
{
	if (handle == NULL || cqe == NULL)
		return -EINVAL;
	return monitor_report_cqe(handle->device.monitor, cqe, wqe);
}

int
rte_pmd_nicdiag_report_async_event(struct rte_pmd_nicdiag *handle,
				   const struct ibv_async_event *event)
{
	struct fault_error error;

	if (handle == NULL || event == NULL)
		return -EINVAL;
	if (!fault_from_async_event(&error, handle->vendor, event->event_type, 0))
		return 0;
	/* Verbs shows no number for a CQ or an SRQ. */
	if (error.queue_type == FAULT_QUEUE_QP)
		error.qpn = event->element.qp->qp_num;
	else if (event->event_type == IBV_EVENT_WQ_FATAL)
		error.qpn = event->element.wq->wq_num;
	else
		error.present &= ~FAULT_HAS_QPN;
	if (monitor_is_closed(handle->device.monitor))
		return -ENODEV;
	return monitor_report(handle->device.monitor, &error) ? 1 : -ENOBUFS;
}

static int
logged(const struct rte_pmd_nicdiag *handle, int ret, const struct util_error *error)
{
	if (ret < 0)
		NICDIAG_LOG(ERR, "%s: %s", handle->device.name, error->text);
	return ret;
}

int
rte_pmd_nicdiag_watch_qp(struct rte_pmd_nicdiag *handle, struct ibv_qp *qp)
{
	struct util_error error;

	if (handle == NULL || qp == NULL)
		return -EINVAL;
	return logged(handle, monitor_watch_qp(handle->device.monitor, handle, qp, &error), &error);
}

int
rte_pmd_nicdiag_watch_devx(struct rte_pmd_nicdiag *handle, struct ibv_context *context,
			   struct mlx5dv_devx_obj *object, enum rte_pmd_nicdiag_object type,
			   uint32_t number)
{
	struct util_error error;
	int ret;

	if (handle == NULL || context == NULL || object == NULL ||
	    type < RTE_PMD_NICDIAG_OBJECT_QP || type > RTE_PMD_NICDIAG_OBJECT_XRQ)
		return -EINVAL;
	ret = monitor_watch_devx(handle->device.monitor, handle, context, object,
				 (enum fault_queue)type, number, &error);
	return logged(handle, ret, &error);
}

int
rte_pmd_nicdiag_watch_gaudi(struct rte_pmd_nicdiag *handle, uint16_t port,
			    const volatile uint32_t *entries, const volatile uint32_t *producer,
			    volatile uint32_t *consumer)
{
	struct util_error error;
	int ret;

	if (handle == NULL || entries == NULL || producer == NULL || consumer == NULL)
		return -EINVAL;
	ret = monitor_watch_gaudi(handle->device.monitor, handle, port, entries, producer, consumer,
				  &error);
	return logged(handle, ret, &error);
}

int
rte_pmd_nicdiag_unwatch(struct rte_pmd_nicdiag *handle, const volatile void *object)
{
	if (handle == NULL || object == NULL)
		return -EINVAL;
	return monitor_unwatch(handle->device.monitor, handle, (const void *)(uintptr_t)object);
}

static void
convert_error(const struct record *record, struct rte_pmd_nicdiag_record *out)
{
	const struct fault_error *error = &record->error;

	out->cause = fault_cause_name(error->cause);
	out->side = fault_side_name(error->side);
	out->source = fault_source_name(error->source);
	out->flushes = record->flushes;
	if (error->present & FAULT_HAS_QPN)
		out->qpn = (int32_t)error->qpn;
	if (error->present & FAULT_HAS_SYNDROME)
		out->syndrome = error->syndrome;
	if (error->present & FAULT_HAS_WC_STATUS)
		out->wc_status = error->wc_status;
	if (error->present & FAULT_HAS_VENDOR_SYNDROME)
		out->vendor_syndrome = error->vendor_syndrome;
}

static void
convert(const struct record *record, uint64_t missed, struct rte_pmd_nicdiag_record *out)
{
	*out = (struct rte_pmd_nicdiag_record){
		.seq = record->seq,
		.missed = missed,
		.time_ns = record->time_ns,
		.ticks = (record->flags & RECORD_HAS_TICKS) != 0 ? (int64_t)record->ticks : -1,
		.kind = record_kind_name(record->kind),
		.cause = record->kind == RECORD_GAP ? record_gap_name(record->gap.cause) : "",
		.side = "",
		.source = "",
		.vendor_syndrome = -1,
		.qpn = -1,
		.syndrome = -1,
		.wc_status = -1,
		.approximate = (record->flags & RECORD_APPROXIMATE) != 0,
		.model = (record->flags & RECORD_MODEL) != 0,
	};
	if (record->kind == RECORD_QP_ERROR)
		convert_error(record, out);
	if (record->kind == RECORD_FLUSHES) {
		out->qpn = (int32_t)record->folded.qpn;
		out->flushes = (uint32_t)RTE_MIN(record->folded.count, (uint64_t)UINT32_MAX);
	}
	if (record->kind == RECORD_FW)
		util_escape(out->text, sizeof(out->text), record->fw.msg, record->fw.length);
	else
		record_describe(record, out->text, sizeof(out->text));
}

int
rte_pmd_nicdiag_read(struct rte_pmd_nicdiag *handle, struct rte_pmd_nicdiag_cursor *cursor,
		     struct rte_pmd_nicdiag_record *records, uint16_t count)
{
	const struct journal *journal;
	struct journal_cursor place;
	int copied = 0;

	if (handle == NULL || cursor == NULL || records == NULL)
		return -EINVAL;
	journal = monitor_journal_enter(handle->device.monitor);
	if (journal == NULL)
		return -ENODEV;
	memcpy(&place, cursor, sizeof(place));
	while (copied < count) {
		struct journal_loss loss = {0};
		struct record record;

		if (!journal_next(journal, &place, JOURNAL_ALL_LANES, &record, &loss))
			break;
		convert(&record, loss.overwritten + loss.damaged, &records[copied++]);
		memcpy(cursor, &place, sizeof(place));
	}
	monitor_journal_leave(handle->device.monitor);
	return copied;
}

static void
call_back(void *arg, const struct record *record, uint64_t missed)
{
	struct rte_pmd_nicdiag *handle = arg;
	struct rte_pmd_nicdiag_record out;

	convert(record, missed, &out);
	handle->callback(&out, handle->arg);
}

int
rte_pmd_nicdiag_set_callback(struct rte_pmd_nicdiag *handle, rte_pmd_nicdiag_callback callback,
			     void *arg)
{
	if (handle == NULL)
		return -EINVAL;
	monitor_listen(handle->device.monitor, NULL, handle);
	handle->callback = callback;
	handle->arg = arg;
	return callback != NULL ? monitor_listen(handle->device.monitor, call_back, handle) : 0;
}
