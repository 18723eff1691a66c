/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Completion queues, QPs and DCTs. Each has one umem: its ring, then its doorbell record.
 * The kernel sets the umem-valid bits itself, but the VFIO provider does not.
 */

#include <errno.h>
#include <netinet/ip.h>
#include <unistd.h>

#include "devx_private.h"

#define PORT 1
/* The QP and the DCT's receive queue never get work; their rings are one page of 64-byte slots. */
#define IDLE_LOG_SIZE (PRM_LOG_PAGE_BYTES - PRM_WQE_LOG_BLOCK_BYTES)
#define DRAIN_POLLS 100
#define DRAIN_POLL_US 10000

static int
alloc_ring(struct devx *devx, struct devx_memory *memory, size_t ring_bytes,
	   struct util_error *error)
{
	return devx_memory_alloc(devx, memory, ring_bytes + PRM_DOORBELL_BYTES, error);
}

static size_t
doorbell_offset(const struct devx_memory *memory)
{
	return memory->size - PRM_DOORBELL_BYTES;
}

static int
create_cq(struct devx *devx, struct devx_cq *cq, struct util_error *error)
{
	uint8_t in[PRM_CREATE_BYTES] = {0}, *context = in + PRM_CREATE_CQ_CONTEXT_AT;
	struct devx_uar uar;
	uint32_t eqn = 0;
	int ret = devx_uar(devx, &uar, error);

	if (ret != 0)
		return ret;
	/* The kernel creates its completion EQs on demand. */
	devx_begin(devx, PRM_OP_CREATE_EQ);
	ret = devx_end(devx, devx->ops->completion_eq(devx, &eqn), NULL, error);
	if (ret != 0)
		return ret;
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_CQ);
	prm_set(in, PRM_CREATE_CQ_UMEM_VALID, 1);
	prm_set(in, PRM_CREATE_CQ_UMEM_ID, cq->memory.umem);
	prm_set(context, PRM_CQ_LOG_SIZE, cq->log_size);
	prm_set(context, PRM_CQ_UAR, uar.number);
	prm_set(context, PRM_CQ_EQN, eqn);
	prm_set(context, PRM_CQ_DOORBELL_UMEM_VALID, 1);
	prm_set(context, PRM_CQ_DOORBELL_UMEM_ID, cq->memory.umem);
	prm_set64(context, PRM_CQ_DOORBELL_64, doorbell_offset(&cq->memory));
	return devx_object_create(devx, &cq->object, in, sizeof(in), error);
}

int
devx_cq_create(struct devx *devx, struct devx_cq *cq, unsigned int log_size,
	       struct util_error *error)
{
	unsigned int log_max =
		MIN(devx_cap(devx, PRM_CAP_LOG_MAX_CQ_SIZE), prm_max(PRM_CQ_LOG_SIZE));
	size_t ring_bytes;
	int ret;

	*cq = (struct devx_cq){0};
	if (log_size > log_max)
		return util_fail(error, EINVAL, "a CQ has at most 2^%u entries, not 2^%u", log_max,
				 log_size);
	ring_bytes = (size_t)PRM_CQE_BYTES << log_size;
	ret = alloc_ring(devx, &cq->memory, ring_bytes, error);
	if (ret != 0)
		return ret;
	cq->log_size = log_size;
	cq->ring = cq->memory.address;
	cq->doorbell = (uint32_t *)(void *)(cq->ring + ring_bytes);
	for (size_t at = 0; at < ring_bytes; at += PRM_CQE_BYTES) {
		prm_set(cq->ring + at, PRM_CQE_OPCODE, PRM_CQE_INVALID);
		prm_set(cq->ring + at, PRM_CQE_OWNER, 1);
	}
	ret = create_cq(devx, cq, error);
	if (ret != 0)
		devx_cq_destroy(devx, cq, NULL);
	return ret;
}

int
devx_cq_destroy(struct devx *devx, struct devx_cq *cq, struct util_error *error)
{
	int ret = devx_queue_destroy(devx, &cq->object, &cq->memory, error);

	*cq = (struct devx_cq){0};
	return ret;
}

/* A device that has real-time timestamps may refuse the free-running format, which is 0. */
static int
choose_timestamps(struct devx *devx, uint8_t *context, struct util_error *error)
{
	uint8_t roce[PRM_CAP_BYTES];
	int ret;

	if (!devx_cap(devx, PRM_CAP_ROCE))
		return 0;
	ret = devx_query_caps(devx, PRM_CAP_PAGE_ROCE, roce, error);
	if (ret == 0 && prm_get(roce, PRM_ROCE_CAP_QP_TS_FORMAT) != 0)
		prm_set(context, PRM_QP_TS_FORMAT, PRM_TS_FORMAT_DEFAULT);
	return ret;
}

static int
create_qp(struct devx *devx, struct devx_qp *qp, uint32_t cqn, struct util_error *error)
{
	uint8_t in[PRM_QP_COMMAND_BYTES] = {0}, *context = in + PRM_QP_CONTEXT_AT;
	struct devx_uar uar;
	uint32_t pd;
	int ret = devx_pd(devx, &pd, error);

	if (ret == 0)
		ret = devx_uar(devx, &uar, error);
	if (ret == 0)
		ret = choose_timestamps(devx, context, error);
	if (ret != 0)
		return ret;
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_QP);
	prm_set(in, PRM_CREATE_QP_UMEM_VALID, 1);
	prm_set(in, PRM_CREATE_QP_UMEM_ID, qp->memory.umem);
	prm_set(context, PRM_QP_SERVICE, PRM_SERVICE_RC);
	prm_set(context, PRM_QP_MIGRATION, PRM_QP_MIGRATED);
	prm_set(context, PRM_QP_PD, pd);
	prm_set(context, PRM_QP_UAR, uar.number);
	prm_set(context, PRM_QP_LOG_SQ_SIZE, IDLE_LOG_SIZE);
	prm_set(context, PRM_QP_RQ_TYPE, PRM_QP_RQ_NONE);
	prm_set(context, PRM_QP_SEND_CQN, cqn);
	prm_set(context, PRM_QP_RECV_CQN, cqn);
	prm_set(context, PRM_QP_DOORBELL_UMEM_VALID, 1);
	prm_set(context, PRM_QP_DOORBELL_UMEM_ID, qp->memory.umem);
	prm_set64(context, PRM_QP_DOORBELL_64, doorbell_offset(&qp->memory));
	return devx_object_create(devx, &qp->object, in, sizeof(in), error);
}

static int
init_qp(struct devx *devx, const struct devx_qp *qp, uint8_t counter_set, struct util_error *error)
{
	uint8_t in[PRM_QP_COMMAND_BYTES] = {0}, *context = in + PRM_QP_CONTEXT_AT;

	devx_header(in, PRM_OP_RST2INIT_QP, qp->object.number);
	prm_set(context, PRM_QP_MIGRATION, PRM_QP_MIGRATED);
	prm_set(context, PRM_QP_PORT, PORT);
	prm_set(context, PRM_QP_COUNTER_SET, counter_set);
	return devx_object_modify(devx, &qp->object, in, sizeof(in), error);
}

int
devx_qp_create(struct devx *devx, struct devx_qp *qp, const struct devx_cq *cq, uint8_t counter_set,
	       struct util_error *error)
{
	int ret;

	*qp = (struct devx_qp){0};
	ret = alloc_ring(devx, &qp->memory, PRM_PAGE_BYTES, error);
	if (ret == 0)
		ret = create_qp(devx, qp, cq->object.number, error);
	if (ret == 0)
		ret = init_qp(devx, qp, counter_set, error);
	if (ret != 0)
		devx_qp_destroy(devx, qp, NULL);
	return ret;
}

int
devx_qp_destroy(struct devx *devx, struct devx_qp *qp, struct util_error *error)
{
	return devx_queue_destroy(devx, &qp->object, &qp->memory, error);
}

static int
create_srq(struct devx *devx, struct devx_dct *dct, uint32_t pd, struct util_error *error)
{
	uint8_t in[PRM_CREATE_BYTES] = {0}, *context = in + PRM_CREATE_RMP_CONTEXT_AT;
	uint8_t *wq = context + PRM_RMP_WQ_AT;

	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_RMP);
	prm_set(context, PRM_RMP_STATE, PRM_RMP_READY);
	prm_set(wq, PRM_WQ_TYPE, PRM_WQ_LINKED_LIST);
	prm_set(wq, PRM_WQ_PD, pd);
	prm_set(wq, PRM_WQ_LOG_STRIDE, PRM_WQE_LOG_BLOCK_BYTES);
	prm_set(wq, PRM_WQ_LOG_SIZE, IDLE_LOG_SIZE);
	prm_set(wq, PRM_WQ_UMEM_VALID, 1);
	prm_set(wq, PRM_WQ_UMEM_ID, dct->memory.umem);
	prm_set(wq, PRM_WQ_DOORBELL_UMEM_VALID, 1);
	prm_set(wq, PRM_WQ_DOORBELL_UMEM_ID, dct->memory.umem);
	prm_set64(wq, PRM_WQ_DOORBELL_64, doorbell_offset(&dct->memory));
	return devx_object_create(devx, &dct->srq, in, sizeof(in), error);
}

int
devx_dct_create(struct devx *devx, struct devx_dct *dct, const struct devx_cq *cq, uint64_t key,
		uint8_t counter_set, struct util_error *error)
{
	uint8_t in[PRM_DCT_COMMAND_BYTES] = {0}, *context = in + PRM_DCT_CONTEXT_AT;
	uint32_t pd;
	int ret;

	*dct = (struct devx_dct){0};
	if (!devx_cap(devx, PRM_CAP_DCT))
		return util_fail(error, EOPNOTSUPP, "DCTs are not enabled on the device%s",
				 devx->access == DEVX_VFIO
					 ? "; libmlx5's VFIO provider does not turn them on"
					 : "");
	ret = devx_pd(devx, &pd, error);
	if (ret == 0)
		ret = alloc_ring(devx, &dct->memory, PRM_PAGE_BYTES, error);
	if (ret == 0)
		ret = create_srq(devx, dct, pd, error);
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_DCT);
	prm_set(context, PRM_DCT_PD, pd);
	prm_set(context, PRM_DCT_CQN, cq->object.number);
	prm_set(context, PRM_DCT_SRQN, dct->srq.number);
	prm_set(context, PRM_DCT_COUNTER_SET, counter_set);
	prm_set(context, PRM_DCT_PORT, PORT);
	prm_set(context, PRM_DCT_MTU, PRM_MTU_1024);
	prm_set(context, PRM_DCT_HOP_LIMIT, IPDEFTTL);
	prm_set64(context, PRM_DCT_KEY_64, key);
	if (ret == 0)
		ret = devx_object_create(devx, &dct->object, in, sizeof(in), error);
	if (ret != 0)
		devx_dct_destroy(devx, dct, NULL);
	return ret;
}

int
devx_dct_query(struct devx *devx, const struct devx_object *dct, struct devx_dct_status *status,
	       struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_DCT_COMMAND_BYTES];
	const uint8_t *context = out + PRM_DCT_CONTEXT_AT;
	int ret;

	devx_header(in, PRM_OP_QUERY_DCT, dct->number);
	ret = devx_object_query(devx, dct, in, sizeof(in), out, sizeof(out), error);
	if (ret == 0)
		*status = (struct devx_dct_status){prm_get(context, PRM_DCT_STATE),
						   prm_get(context, PRM_DCT_KEY_VIOLATIONS)};
	return ret;
}

int
devx_dct_arm(struct devx *devx, const struct devx_object *dct, struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0};

	devx_header(in, PRM_OP_ARM_DCT_FOR_KEY_VIOLATION, dct->number);
	return devx_object_modify(devx, dct, in, sizeof(in), error);
}

/* Asks for the state, since the event that says the same goes to whoever polls the EQ. */
static int
drain_dct(struct devx *devx, const struct devx_object *dct, struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES];
	struct devx_dct_status status;
	int ret;

	devx_header(in, PRM_OP_DRAIN_DCT, dct->number);
	ret = devx_command(devx, in, sizeof(in), out, sizeof(out), error);
	for (int polls = 0; ret == 0 && polls < DRAIN_POLLS; polls++) {
		ret = devx_dct_query(devx, dct, &status, error);
		if (ret != 0 || status.state == PRM_DCT_DRAINED)
			return ret;
		usleep(DRAIN_POLL_US);
	}
	return ret != 0 ? ret : util_fail(error, EIO, "DCT %#x did not drain", dct->number);
}

int
devx_dct_destroy(struct devx *devx, struct devx_dct *dct, struct util_error *error)
{
	struct util_error why;
	int ret = 0;

	if (devx->access == DEVX_VFIO && devx_object_exists(&dct->object))
		ret = drain_dct(devx, &dct->object, &why);
	if (ret == 0 || devx_gone(devx))
		ret = devx_object_destroy(devx, &dct->object, &why);
	if (ret == 0)
		ret = devx_queue_destroy(devx, &dct->srq, &dct->memory, &why);
	if (ret != 0 && error != NULL)
		*error = why;
	*dct = (struct devx_dct){0};
	return ret;
}
