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

struct diagnosis_listener {
	rte_pmd_nicdiag_diagnosis_callback callback;
	void *arg;
};

struct rte_pmd_nicdiag {
	struct monitor *monitor;
	rte_pmd_nicdiag_callback callback;
	void *arg;
	uint64_t missed; /* since the callback's last record */
	struct diagnosis_listener diagnoses;
};

/* Takes over the caller's reference. */
static struct rte_pmd_nicdiag *
new_handle(struct monitor *monitor)
{
	struct rte_pmd_nicdiag *handle = calloc(1, sizeof(*handle));

	if (handle == NULL) {
		monitor_drop(monitor);
		rte_errno = ENOMEM;
		return NULL;
	}
	handle->monitor = monitor;
	return handle;
}

struct rte_pmd_nicdiag *
rte_pmd_nicdiag_open(const char *name)
{
	struct util_error error;
	struct monitor *monitor;
	int ret = monitor_find(name, &monitor, &error);

	if (ret < 0) {
		rte_errno = -ret;
		return NULL;
	}
	return new_handle(monitor);
}

struct rte_pmd_nicdiag *
rte_pmd_nicdiag_open_context(const struct ibv_context *context)
{
	struct monitor *monitors[MONITOR_MAX_DEVICES], *found = NULL;
	unsigned int count = monitor_hold_all(monitors);

	for (unsigned int i = 0; i < count; i++) {
		if (found == NULL && context != NULL && monitor_has_context(monitors[i], context))
			found = monitors[i];
		else
			monitor_drop(monitors[i]);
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
	if (monitor_unwatch(handle->monitor, handle, NULL) == -ETIMEDOUT)
		return -ETIMEDOUT;
	monitor_listen(handle->monitor, NULL, handle);
	monitor_listen(handle->monitor, NULL, &handle->diagnoses);
	monitor_drop(handle->monitor);
	free(handle);
	return 0;
}

int
rte_pmd_nicdiag_report_wc(struct rte_pmd_nicdiag *handle, const struct ibv_wc *wc,
			  enum rte_pmd_nicdiag_side side)
{
	if (handle == NULL || wc == NULL || (unsigned int)side > RTE_PMD_NICDIAG_SIDE_RESPONDER)
		return -EINVAL;
	return monitor_report_wc(handle->monitor, wc, monitor_vendor(handle->monitor),
				 (enum fault_side)side);
}

int
rte_pmd_nicdiag_report_cqe(struct rte_pmd_nicdiag *handle, const void *cqe, const void *wqe)
{
	if (handle == NULL || cqe == NULL)
		return -EINVAL;
	return monitor_report_cqe(handle->monitor, cqe, wqe);
}

int
rte_pmd_nicdiag_report_async_event(struct rte_pmd_nicdiag *handle,
				   const struct ibv_async_event *event)
{
	struct fault_error error;

	if (handle == NULL || event == NULL)
		return -EINVAL;
	if (!fault_from_async_event(&error, monitor_vendor(handle->monitor), event->event_type, 0))
		return 0;
	/* Verbs shows no number for a CQ or an SRQ. */
	if (error.queue_type == FAULT_QUEUE_QP)
		error.qpn = event->element.qp->qp_num;
	else if (event->event_type == IBV_EVENT_WQ_FATAL)
		error.qpn = event->element.wq->wq_num;
	else
		error.present &= ~FAULT_HAS_QPN;
	if (monitor_is_closed(handle->monitor))
		return -ENODEV;
	return monitor_report(handle->monitor, &error) ? 1 : -ENOBUFS;
}

static int
logged(const struct rte_pmd_nicdiag *handle, int ret, const struct util_error *error)
{
	if (ret < 0)
		NICDIAG_LOG(ERR, "%s: %s", monitor_name(handle->monitor), error->text);
	return ret;
}

int
rte_pmd_nicdiag_watch_qp(struct rte_pmd_nicdiag *handle, struct ibv_qp *qp)
{
	struct util_error error;

	if (handle == NULL || qp == NULL)
		return -EINVAL;
	return logged(handle, monitor_watch_qp(handle->monitor, handle, qp, &error), &error);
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
	ret = monitor_watch_devx(handle->monitor, handle, context, object, (enum fault_queue)type,
				 number, &error);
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
	ret = monitor_watch_gaudi(handle->monitor, handle, port, entries, producer, consumer,
				  &error);
	return logged(handle, ret, &error);
}

int
rte_pmd_nicdiag_unwatch(struct rte_pmd_nicdiag *handle, const volatile void *object)
{
	if (handle == NULL || object == NULL)
		return -EINVAL;
	return monitor_unwatch(handle->monitor, handle, (const void *)(uintptr_t)object);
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
	if (error->present & FAULT_HAS_PORT_ID)
		out->port_id = error->port_id;
	if (error->present & FAULT_HAS_QUEUE_ID)
		out->queue_id = error->queue_id;
	out->has_wr_id = (error->present & FAULT_HAS_WR_ID) != 0;
	out->wr_id = out->has_wr_id ? error->wr_id : 0;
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
		.level = (uint8_t)record_level(record),
		.port_id = -1,
		.queue_id = -1,
	};
	if (record->kind == RECORD_DIAGNOSIS)
		out->cause = diagnosis_cause_name(record->diagnosis.cause);
	if (record->kind == RECORD_RECOVERY) {
		out->qpn = (int32_t)record->recovery.qpn;
		out->port_id = record->recovery.port_id;
		out->queue_id = record->recovery.queue_id;
	}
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

/* Readings are left out: they are no findings, and each counter has one at start. */
int
rte_pmd_nicdiag_read(struct rte_pmd_nicdiag *handle, struct rte_pmd_nicdiag_cursor *cursor,
		     struct rte_pmd_nicdiag_record *records, uint16_t count)
{
	struct journal_loss loss = {0};
	struct journal_cursor place;
	struct record record;
	int copied = 0;

	if (handle == NULL || cursor == NULL || records == NULL)
		return -EINVAL;
	if (monitor_is_closed(handle->monitor))
		return -ENODEV;
	memcpy(&place, cursor, sizeof(place));
	while (copied < count &&
	       monitor_next_record(handle->monitor, &place, JOURNAL_ALL_LANES, &record, &loss)) {
		if (record.kind != RECORD_READING) {
			convert(&record, loss.overwritten + loss.damaged, &records[copied++]);
			loss = (struct journal_loss){0};
		}
		/* The cursor passes a loss only together with the record that reports it. */
		if (loss.overwritten + loss.damaged == 0)
			memcpy(cursor, &place, sizeof(place));
	}
	return copied;
}

static void
call_back(void *arg, const struct record *record, uint64_t missed)
{
	struct rte_pmd_nicdiag *handle = arg;
	struct rte_pmd_nicdiag_record out;

	handle->missed += missed;
	if (record->kind == RECORD_READING)
		return;
	convert(record, handle->missed, &out);
	handle->missed = 0;
	handle->callback(&out, handle->arg);
}

int
rte_pmd_nicdiag_set_callback(struct rte_pmd_nicdiag *handle, rte_pmd_nicdiag_callback callback,
			     void *arg)
{
	if (handle == NULL)
		return -EINVAL;
	monitor_listen(handle->monitor, NULL, handle);
	handle->callback = callback;
	handle->arg = arg;
	return callback != NULL ? monitor_listen(handle->monitor, call_back, handle) : 0;
}

struct texts {
	struct util_fields fields;
	struct rte_pmd_nicdiag_diagnosis *out;
};

static void
ignore_number(struct util_fields *fields __rte_unused, const char *name __rte_unused,
	      uint64_t value __rte_unused)
{
}

static void
copy_text(struct util_fields *fields, const char *name, const char *value)
{
	struct rte_pmd_nicdiag_diagnosis *out = UTIL_CONTAINER(fields, struct texts, fields)->out;

#define COPY(member) \
	if (strcmp(name, #member) == 0) \
	snprintf(out->member, sizeof(out->member), "%s", value)
	COPY(host);
	COPY(device);
	COPY(summary);
	COPY(evidence);
	COPY(effects);
	COPY(action);
}

static void
convert_diagnosis(const struct diagnosis *diagnosis, struct rte_pmd_nicdiag_diagnosis *out)
{
	struct texts texts = {{.number = ignore_number, .text = copy_text}, out};

	*out = (struct rte_pmd_nicdiag_diagnosis){
		.cause = diagnosis_cause_name(diagnosis->cause),
		.where = diagnosis_where_name(diagnosis->where),
		.confidence = diagnosis_confidence_name(diagnosis->confidence),
		.since_ns = diagnosis->since_ns,
		.qpn = diagnosis->has_queue ? (int64_t)diagnosis->queue : -1,
		.id = diagnosis->id,
		.level = diagnosis->level,
		.active = diagnosis->active,
	};
	diagnosis_fields(diagnosis, &texts.fields);
}

int
rte_pmd_nicdiag_diagnoses(struct rte_pmd_nicdiag *handle,
			  struct rte_pmd_nicdiag_diagnosis *diagnoses, uint16_t count)
{
	struct diagnosis active[DIAGNOSIS_MAX_KEPT];
	size_t total;

	if (handle == NULL || (diagnoses == NULL && count != 0))
		return -EINVAL;
	if (monitor_is_closed(handle->monitor))
		return -ENODEV;
	total = monitor_diagnoses(handle->monitor, active, RTE_DIM(active));
	for (size_t i = 0; i < total && i < count; i++)
		convert_diagnosis(&active[i], &diagnoses[i]);
	return (int)total;
}

static void
call_back_diagnosis(void *arg, const struct record *record, uint64_t missed __rte_unused)
{
	const struct diagnosis_listener *listener = arg;
	struct rte_pmd_nicdiag_diagnosis out;

	if (record->kind != RECORD_DIAGNOSIS)
		return;
	convert_diagnosis(&record->diagnosis, &out);
	listener->callback(&out, listener->arg);
}

int
rte_pmd_nicdiag_set_diagnosis_callback(struct rte_pmd_nicdiag *handle,
				       rte_pmd_nicdiag_diagnosis_callback callback, void *arg)
{
	if (handle == NULL)
		return -EINVAL;
	monitor_listen(handle->monitor, NULL, &handle->diagnoses);
	handle->diagnoses = (struct diagnosis_listener){callback, arg};
	if (callback == NULL)
		return 0;
	return monitor_listen(handle->monitor, call_back_diagnosis, &handle->diagnoses);
}
