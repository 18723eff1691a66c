/* SPDX-License-Identifier: BSD-3-Clause */

/* With dev=model: one QP and one DCT for a scenario to fail, made and watched as on any device. */

#include "source.h"

#define LOG_CQ_SIZE 12
#define CQES_PER_POLL 64
#define DC_KEY 0x6e696364

struct model_queues {
	struct source source;
	struct devx_cq cq;
	struct devx_qp qp;
	struct devx_dct dct;
};

static void
destroy_queues(struct source *source)
{
	struct model_queues *state = (struct model_queues *)source;
	struct devx *devx = source->device->devx;

	watch_own_dct(source->monitor, NULL);
	devx_dct_destroy(devx, &state->dct, NULL);
	devx_qp_destroy(devx, &state->qp, NULL);
	devx_cq_destroy(devx, &state->cq, NULL);
}

static void
subscribe(struct source *source, struct devx_object *object, enum fault_queue queue_type)
{
	struct util_error error;

	/* Error CQEs come all the same. */
	if (monitor_subscribe(source->monitor, object, queue_type, &error) < 0)
		source_status(source, error.text);
}

static int
create_queues(struct source *source, struct util_error *error)
{
	struct model_queues *state = (struct model_queues *)source;
	struct monitor *monitor = source->monitor;
	uint8_t counter_set = monitor_q_counter(monitor);
	int ret;

	if (device_of(monitor)->model == NULL)
		return SOURCE_UNUSED;
	ret = devx_cq_create(device_of(monitor)->devx, &state->cq, LOG_CQ_SIZE, error);
	if (ret == 0)
		ret = devx_qp_create(device_of(monitor)->devx, &state->qp, &state->cq, counter_set,
				     error);
	if (ret == 0)
		ret = devx_dct_create(device_of(monitor)->devx, &state->dct, &state->cq, DC_KEY,
				      counter_set, error);
	if (ret == 0) {
		subscribe(source, &state->cq.object, FAULT_QUEUE_CQ);
		subscribe(source, &state->qp.object, FAULT_QUEUE_QP);
		subscribe(source, &state->dct.object, FAULT_QUEUE_DCT);
		subscribe(source, &state->dct.srq, FAULT_QUEUE_SRQ);
		watch_own_dct(monitor, &state->dct.object);
		ret = devx_dct_arm(device_of(monitor)->devx, &state->dct.object, error);
	}
	if (ret < 0)
		destroy_queues(source);
	return ret;
}

static bool
poll_cq(struct source *source)
{
	struct devx_cq *cq = &((struct model_queues *)source)->cq;
	const uint8_t *cqe;
	int count = 0;

	while (count < CQES_PER_POLL && (cqe = devx_cq_next(cq)) != NULL) {
		struct fault_error error;

		if (fault_from_cqe(&error, cqe)) {
			error.queue_type = FAULT_QUEUE_QP;
			monitor_report(source->monitor, &error);
		}
		count++;
	}
	if (count > 0)
		devx_cq_ring(cq);
	return count > 0;
}

const struct source_ops model_queues_source = {
	.name = "model_queues",
	.size = sizeof(struct model_queues),
	.open = create_queues,
	.close = destroy_queues,
	.poll = poll_cq,
};
