/* SPDX-License-Identifier: BSD-3-Clause */

/* Executes send WQEs, checking each as a device would, and puts their frames on the wire. */

#include "private.h"

#define MAX_WQE_BYTES 1024
#define ETH_SEGMENT_AT PRM_WQE_SEGMENT_BYTES

/* Vendor syndromes are those seen with each kind of failure; the true table is not published. */
static const struct eth_failure malformed = {ETH_REPORT_CQE, PRM_SYNDROME_LOCAL_QP_OP, 0x68};
static const struct eth_failure bad_length = {ETH_REPORT_CQE, PRM_SYNDROME_LOCAL_LENGTH, 0x68};
static const struct eth_failure not_inlined = {ETH_REPORT_CQE, PRM_SYNDROME_LOCAL_LENGTH, 0x68,
					       0x60};
static const struct eth_failure bad_key = {ETH_REPORT_CQE, PRM_SYNDROME_LOCAL_PROTECTION, 0x51};
static const struct eth_failure flushed = {ETH_REPORT_CQE, PRM_SYNDROME_FLUSHED, 0xf9};

struct wqe {
	uint8_t bytes[MAX_WQE_BYTES];
	size_t size;
	unsigned int blocks;
	uint8_t opcode;
};

static bool
read_block(struct model *model, const struct eth_queue *sq, unsigned int block, struct wqe *wqe)
{
	uint64_t slot = (sq->consumer + block) & ((1U << sq->log_size) - 1);

	return model_area_read(model, &sq->ring, slot * PRM_WQE_BLOCK_BYTES,
			       wqe->bytes + (size_t)block * PRM_WQE_BLOCK_BYTES,
			       PRM_WQE_BLOCK_BYTES);
}

/* Returns whether the WQE is whole and is the one that belongs here. It has a length either way. */
static bool
fetch(struct model *model, const struct eth_queue *sq, unsigned int pending, struct wqe *wqe)
{
	wqe->blocks = 1;
	wqe->opcode = PRM_WQE_NOP;
	if (!read_block(model, sq, 0, wqe))
		return false;
	wqe->opcode = prm_get(wqe->bytes, PRM_WQE_OPCODE);
	wqe->size = (size_t)prm_get(wqe->bytes, PRM_WQE_SEGMENTS) * PRM_WQE_SEGMENT_BYTES;
	if (wqe->size == 0 || howmany(wqe->size, PRM_WQE_BLOCK_BYTES) > pending)
		return false;
	wqe->blocks = howmany(wqe->size, PRM_WQE_BLOCK_BYTES);
	for (unsigned int block = 1; block < wqe->blocks; block++)
		if (!read_block(model, sq, block, wqe))
			return false;
	return pending <= 1U << sq->log_size &&
	       prm_get(wqe->bytes, PRM_WQE_INDEX) == sq->consumer &&
	       prm_get(wqe->bytes, PRM_WQE_QUEUE) == sq->object.id;
}

/* Appends bytes that lie in the WQE from *@at on, and moves that to the next segment. */
static const struct eth_failure *
gather_inline(const struct wqe *wqe, size_t *at, size_t length, struct frame *frame)
{
	if (*at + length > wqe->size)
		return &malformed;
	if (length > sizeof(frame->bytes) - frame->length)
		return &bad_length;
	memcpy(frame->bytes + frame->length, wqe->bytes + *at, length);
	frame->length += length;
	*at = roundup(*at + length, PRM_WQE_SEGMENT_BYTES);
	return NULL;
}

static const struct eth_failure *
gather_segment(struct model *model, const struct eth_queue *sq, const struct wqe *wqe, size_t *at,
	       struct frame *frame)
{
	const uint8_t *segment = wqe->bytes + *at;
	size_t length = prm_get(segment, PRM_DATA_BYTE_COUNT);

	if (prm_get(segment, PRM_DATA_INLINE)) {
		*at += PRM_DATA_INLINE_AT;
		return gather_inline(wqe, at, length, frame);
	}
	/* A count of 0 stands for 2 GiB. */
	if (length == 0 || length > sizeof(frame->bytes) - frame->length)
		return &bad_length;
	if (!model_key_read(model, prm_get(segment, PRM_DATA_LKEY), sq->pd,
			    prm_get64(segment, PRM_DATA_ADDRESS_64), frame->bytes + frame->length,
			    length))
		return &bad_key;
	frame->length += length;
	*at += PRM_WQE_SEGMENT_BYTES;
	return NULL;
}

static size_t
least_inlined(const struct model *model, const struct frame_headers *headers)
{
	switch (model->eth.inline_mode) {
	case PRM_INLINE_L2:
		return MIN(headers->l3, ETH_HLEN + FRAME_VLAN_BYTES);
	case PRM_INLINE_IP:
		return headers->l4;
	case PRM_INLINE_TCP_UDP:
		return headers->payload;
	default:
		return 0;
	}
}

static const struct eth_failure *
build_frame(struct model *model, const struct eth_queue *sq, const struct wqe *wqe,
	    struct frame *frame)
{
	const uint8_t *ethernet = wqe->bytes + ETH_SEGMENT_AT;
	size_t at = ETH_SEGMENT_AT + PRM_ETH_INLINE_AT;
	size_t inlined = prm_get(ethernet, PRM_ETH_INLINE_SIZE);
	const struct eth_failure *failure;
	struct frame_headers headers;

	frame->length = 0;
	failure = gather_inline(wqe, &at, inlined, frame);
	while (failure == NULL && at < wqe->size)
		failure = gather_segment(model, sq, wqe, &at, frame);
	if (failure != NULL)
		return failure;
	if (frame->length < ETH_HLEN || !eth_fits_mtu(model, frame->length))
		return &bad_length;
	frame_parse(frame, &headers);
	if (inlined < least_inlined(model, &headers))
		return &not_inlined;
	if (prm_get(ethernet, PRM_ETH_L3_CHECKSUM))
		frame_fill_l3_checksum(frame, &headers);
	if (prm_get(ethernet, PRM_ETH_L4_CHECKSUM))
		frame_fill_l4_checksum(frame, &headers);
	return NULL;
}

static void
transmit(struct model *model, struct frame *frame)
{
	if (!model->link.up) {
		model->eth.dropped++;
		model_count(model, "tx_discards_phy", 0, 1);
		return;
	}
	if (frame->length < ETH_ZLEN) {
		memset(frame->bytes + frame->length, 0, ETH_ZLEN - frame->length);
		frame->length = ETH_ZLEN;
	}
	eth_add(&model->eth.tx.all, frame);
	eth_count(model, true, frame);
	if (model->eth.wire == ETH_WIRE_LOOPBACK)
		eth_arrive(model, frame);
}

static void
complete(struct model *model, struct eth_queue *sq, const struct wqe *wqe)
{
	uint8_t cqe[PRM_CQE_BYTES] = {0};

	if (prm_get(wqe->bytes, PRM_WQE_COMPLETION) < PRM_WQE_COMPLETE_ALWAYS)
		return;
	prm_set(cqe, PRM_CQE_OPCODE, PRM_CQE_REQUESTER);
	prm_set(cqe, PRM_CQE_WQE_OPCODE, wqe->opcode);
	prm_set(cqe, PRM_CQE_QUEUE, sq->object.id);
	eth_queue_complete(model, sq, cqe);
}

static const struct eth_failure *
execute(struct model *model, struct eth_queue *sq, const struct wqe *wqe)
{
	const struct eth_failure *failure;
	struct frame frame;

	if (wqe->opcode == PRM_WQE_NOP) {
		complete(model, sq, wqe);
		return NULL;
	}
	if (wqe->opcode != PRM_WQE_SEND || prm_get(sq->context, PRM_SQ_TIS_COUNT) == 0)
		return &malformed;
	failure = build_frame(model, sq, wqe, &frame);
	if (failure == NULL)
		failure = eth_injected(&model->eth.tx, sq);
	if (failure != NULL)
		return failure;
	complete(model, sq, wqe);
	transmit(model, &frame);
	return NULL;
}

static bool
may_take(struct model *model, const struct eth_queue *sq)
{
	if (sq->state != PRM_ETH_QUEUE_READY)
		return sq->flushing && model_cq_has_room(model, sq->cq);
	/* An SQ with no TIS sends nothing to the wire, so pause does not hold it up. */
	if (prm_get(sq->context, PRM_SQ_TIS_COUNT) != 0 && model_is_paused(model))
		return false;
	return !(model->eth.stalled && sq->in_umem);
}

bool
eth_send(struct model *model, struct eth_queue *sq, unsigned int budget)
{
	unsigned int pending = may_take(model, sq) ? eth_queue_pending(model, sq) : 0, taken;

	for (taken = 0; taken < budget && pending > 0 && may_take(model, sq); taken++) {
		const struct eth_failure *failure;
		struct wqe wqe;
		bool sound = fetch(model, sq, pending, &wqe);

		if (sq->flushing) {
			eth_queue_complete_in_error(model, sq, &flushed, wqe.opcode);
		} else {
			failure = sound ? execute(model, sq, &wqe) : &malformed;
			if (failure != NULL)
				eth_queue_fail(model, sq, failure, wqe.opcode);
		}
		sq->consumer += wqe.blocks;
		pending -= wqe.blocks;
	}
	return taken > 0;
}

void
model_eth_resume(struct model *model)
{
	for (struct eth_queue *sq = model_object_first(model, MODEL_SQ); sq != NULL;
	     sq = model_object_next(sq))
		eth_send(model, sq, 1U << sq->log_size);
}
