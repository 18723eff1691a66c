/* SPDX-License-Identifier: BSD-3-Clause */

/* Completion queues, QPs and DCTs. A part of devx.h. */

#ifndef DEVX_QUEUES_H
#define DEVX_QUEUES_H

#include "devx_barriers.h"

/* Of 64-byte entries. It is never armed. Any one thread may poll it, with no system call. */
struct devx_cq {
	uint8_t *ring;
	uint32_t *doorbell;
	uint32_t consumer;
	uint32_t log_size;
	struct devx_object object;
	struct devx_memory memory;
};

int devx_cq_create(struct devx *devx, struct devx_cq *cq, unsigned int log_size,
		   struct util_error *error);
int devx_cq_destroy(struct devx *devx, struct devx_cq *cq, struct util_error *error);

/* Where the next CQE is, or will be. */
static inline const uint8_t *
devx_cq_entry(const struct devx_cq *cq)
{
	return cq->ring + (size_t)(cq->consumer & ((1U << cq->log_size) - 1)) * PRM_CQE_BYTES;
}

static inline bool
devx_cq_is_empty(const struct devx_cq *cq)
{
	uint32_t word = devx_load_owner_word(devx_cq_entry(cq), PRM_CQE_OWNER);

	return prm_extract(word, PRM_CQE_OWNER) != (cq->consumer >> cq->log_size & 1) ||
	       prm_extract(word, PRM_CQE_OPCODE) == PRM_CQE_INVALID;
}

/* Takes the next CQE, or returns NULL. It stays valid until devx_cq_ring(). */
static inline const uint8_t *
devx_cq_next(struct devx_cq *cq)
{
	const uint8_t *cqe = devx_cq_entry(cq);

	if (devx_cq_is_empty(cq))
		return NULL;
	cq->consumer++;
	return cqe;
}

/* Gives the CQEs taken so far back to the device. */
static inline void
devx_cq_ring(const struct devx_cq *cq)
{
	devx_store_consumer(cq->doorbell, prm_place(PRM_DOORBELL_CQ_CONSUMER, cq->consumer));
}

/* Takes a copy of the next CQE, if there is one. */
static inline bool
devx_cq_poll(struct devx_cq *cq, uint8_t cqe[PRM_CQE_BYTES])
{
	const uint8_t *next = devx_cq_next(cq);

	if (next == NULL)
		return false;
	memcpy(cqe, next, PRM_CQE_BYTES);
	devx_cq_ring(cq);
	return true;
}

/* An RC QP that is connected to nothing, and left in the init state. */
struct devx_qp {
	struct devx_object object;
	struct devx_memory memory;
};

/* Both of its sides complete on @cq. @counter_set is a Q counter set's number, or 0. */
int devx_qp_create(struct devx *devx, struct devx_qp *qp, const struct devx_cq *cq,
		   uint8_t counter_set, struct util_error *error);
int devx_qp_destroy(struct devx *devx, struct devx_qp *qp, struct util_error *error);

/* A DC target, with an empty shared receive queue of its own. */
struct devx_dct {
	struct devx_object object;
	struct devx_object srq;
	struct devx_memory memory;
};

struct devx_dct_status {
	uint8_t state; /* enum prm_dct_state */
	uint32_t key_violations;
};

int devx_dct_create(struct devx *devx, struct devx_dct *dct, const struct devx_cq *cq, uint64_t key,
		    uint8_t counter_set, struct util_error *error);
/* These two also take an application's DCT. Arming asks for one PRM_EVENT_DCT_KEY_VIOLATION. */
int devx_dct_query(struct devx *devx, const struct devx_object *dct, struct devx_dct_status *status,
		   struct util_error *error);
int devx_dct_arm(struct devx *devx, const struct devx_object *dct, struct util_error *error);
/* Under VFIO it drains the DCT first, for up to a second; the kernel does that itself. */
int devx_dct_destroy(struct devx *devx, struct devx_dct *dct, struct util_error *error);

#endif /* DEVX_QUEUES_H */
