/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes frames from the wire, and scatters them into the buffers of an RQ. */

#include "private.h"

#define FLUSH_BUDGET 64
#define VLAN_AT (2 * (size_t)ETH_ALEN)

static const struct eth_failure too_long = {ETH_REPORT_CQE, PRM_SYNDROME_LOCAL_LENGTH};
static const struct eth_failure unreadable = {ETH_REPORT_CQE, PRM_SYNDROME_LOCAL_QP_OP};
static const struct eth_failure bad_key = {ETH_REPORT_CQE, PRM_SYNDROME_LOCAL_PROTECTION, 0x32};
static const struct eth_failure flushed = {ETH_REPORT_CQE, PRM_SYNDROME_FLUSHED, 0xf9};

void
eth_arrive(struct model *model, const struct frame *frame)
{
	struct eth_arrival arrival = {.frame = frame};

	if (!model->link.up || !eth_fits_mtu(model, frame->length)) {
		model->eth.dropped++;
		model_count(model, "rx_oversize_pkts_phy", 0, model->link.up);
		return;
	}
	if (!eth_is_for_us(model, frame)) {
		model->eth.dropped++;
		eth_add(&model->eth.rx.uncounted, frame);
		return;
	}
	eth_count(model, false, frame);
	frame_parse(frame, &arrival.headers);
	if (!eth_steer(model, &arrival)) {
		model->eth.unsteered++;
		model_count(model, "nic_receive_steering_discard", 0, 1);
	}
}

static const struct eth_failure *
scatter(struct model *model, const struct eth_queue *rq, const struct frame *frame)
{
	uint8_t wqe[1 << ETH_LOG_MAX_RECV_STRIDE];
	uint64_t slot = rq->consumer & ((1U << rq->log_size) - 1);
	size_t stride = (size_t)1 << rq->log_stride, done = 0;

	if (!model_area_read(model, &rq->ring, slot * stride, wqe, stride))
		return &unreadable;
	for (size_t at = 0; at < stride && done < frame->length; at += PRM_WQE_SEGMENT_BYTES) {
		uint32_t key = prm_get(wqe + at, PRM_DATA_LKEY);
		size_t room = prm_get(wqe + at, PRM_DATA_BYTE_COUNT), length = frame->length - done;

		if (key == PRM_END_OF_SCATTER_LKEY)
			break;
		/* A count of 0 stands for 2 GiB. */
		if (room != 0)
			length = MIN(length, room);
		if (!model_key_write(model, key, rq->pd, prm_get64(wqe + at, PRM_DATA_ADDRESS_64),
				     frame->bytes + done, length))
			return &bad_key;
		done += length;
	}
	return done < frame->length ? &too_long : NULL;
}

static void
describe(const struct eth_arrival *arrival, uint8_t *cqe)
{
	const struct frame_headers *headers = &arrival->headers;

	prm_set(cqe, PRM_CQE_OPCODE, PRM_CQE_RESPONDER_SEND);
	prm_set(cqe, PRM_CQE_FLOW_TAG, arrival->flow_tag);
	prm_set(cqe, PRM_CQE_HASH, arrival->hash);
	if (arrival->hashed_ip)
		prm_set(cqe, PRM_CQE_HASHED_IP, headers->l3_type == PRM_L3_IPV4 ? 1 : 2);
	if (arrival->hashed_l4)
		prm_set(cqe, PRM_CQE_HASHED_L4, headers->l4_type == PRM_L4_UDP ? 2 : 1);
	prm_set(cqe, PRM_CQE_CHECKSUM, frame_sum(arrival->frame, headers));
	prm_set(cqe, PRM_CQE_L2_OK, 1);
	prm_set(cqe, PRM_CQE_L3_OK, frame_l3_ok(arrival->frame, headers));
	prm_set(cqe, PRM_CQE_L4_OK, frame_l4_ok(arrival->frame, headers));
	prm_set(cqe, PRM_CQE_L3_TYPE, headers->l3_type);
	prm_set(cqe, PRM_CQE_L4_TYPE, headers->l4_type);
	prm_set(cqe, PRM_CQE_FRAGMENT, headers->fragment);
}

static void
strip_vlan(const struct eth_arrival *arrival, struct frame *stripped, uint8_t *cqe)
{
	const struct frame *frame = arrival->frame;

	stripped->length = frame->length - FRAME_VLAN_BYTES;
	memcpy(stripped->bytes, frame->bytes, VLAN_AT);
	memcpy(stripped->bytes + VLAN_AT, frame->bytes + VLAN_AT + FRAME_VLAN_BYTES,
	       stripped->length - VLAN_AT);
	prm_set(cqe, PRM_CQE_VLAN_STRIPPED, 1);
	prm_set(cqe, PRM_CQE_VLAN, arrival->headers.vlan);
}

static const struct eth_failure *
deliver(struct model *model, struct eth_queue *rq, const struct eth_arrival *arrival)
{
	const struct frame *frame = arrival->frame;
	const struct eth_failure *failure;
	uint8_t cqe[PRM_CQE_BYTES] = {0};
	struct frame stripped;

	if (arrival->headers.vlan_type == ETH_P_8021Q && !prm_get(rq->context, PRM_RQ_VLAN_KEEP)) {
		strip_vlan(arrival, &stripped, cqe);
		frame = &stripped;
	}
	failure = scatter(model, rq, frame);
	if (failure != NULL)
		return failure;
	describe(arrival, cqe);
	prm_set(cqe, PRM_CQE_BYTE_COUNT, frame->length);
	eth_add(&model->eth.rx.all, arrival->frame);
	eth_queue_complete(model, rq, cqe);
	return NULL;
}

void
eth_receive(struct model *model, uint32_t rqn, const struct eth_arrival *arrival)
{
	struct eth_queue *rq = model_object_find(model, MODEL_RQ, rqn);
	const struct eth_failure *failure;

	if (rq == NULL || rq->state != PRM_ETH_QUEUE_READY) {
		model->eth.dropped++;
		return;
	}
	if (eth_queue_pending(model, rq) == 0) {
		model->eth.out_of_buffer++;
		model_count(model, "out_of_buffer", prm_get(rq->context, PRM_RQ_COUNTER_SET), 1);
		return;
	}
	failure = eth_injected(&model->eth.rx, rq);
	if (failure == NULL)
		failure = deliver(model, rq, arrival);
	if (failure != NULL)
		eth_queue_fail(model, rq, failure, 0);
	rq->consumer++;
}

bool
eth_flush_rq(struct model *model, struct eth_queue *rq)
{
	unsigned int count = MIN(eth_queue_pending(model, rq), FLUSH_BUDGET), done;

	for (done = 0; done < count && model_cq_has_room(model, rq->cq); done++) {
		eth_queue_complete_in_error(model, rq, &flushed, 0);
		rq->consumer++;
	}
	return done > 0;
}
