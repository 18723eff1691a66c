/* SPDX-License-Identifier: BSD-3-Clause */

/* What the files of the model's Ethernet port share. */

#ifndef MODEL_ETH_PRIVATE_H
#define MODEL_ETH_PRIVATE_H

#include "frame.h"
#include "state.h"

#define ETH_LOG_MAX_OBJECTS 16
#define ETH_LOG_MAX_QUEUE_SIZE 15
#define ETH_LOG_MAX_RQT_SIZE 11
#define ETH_LOG_MAX_TABLE_SIZE 16
#define ETH_LOG_MAX_DESTINATIONS 3
#define ETH_LOG_MAX_RECV_STRIDE 9

/* An SQ or an RQ. */
struct eth_queue {
	struct model_object object;
	uint8_t context[PRM_ETH_CONTEXT_BYTES];
	enum prm_eth_queue_state state;
	struct model_cq *cq;
	struct model_area ring;
	struct model_area doorbell;
	uint32_t pd;
	unsigned int log_size;
	unsigned int log_stride;
	bool in_umem;
	bool flushing;
	uint16_t consumer;
};

/* A received frame on its way through steering. */
struct eth_arrival {
	const struct frame *frame;
	struct frame_headers headers;
	uint32_t flow_tag;
	uint32_t hash;
	bool hashed_ip;
	bool hashed_l4;
};

static inline void
eth_add(struct eth_traffic *traffic, const struct frame *frame)
{
	traffic->packets++;
	traffic->bytes += frame->length;
}

typedef int eth_handler(struct model *model, struct model_request *request);

/* queues.c */
eth_handler eth_create_sq, eth_create_rq, eth_modify_queue, eth_query_queue, eth_create_tis;
/* How many of the ring's entries software has posted and the device has not yet taken. */
uint16_t eth_queue_pending(struct model *model, const struct eth_queue *queue);
/* Fills in what every CQE of the WQE at the consumer index has, and posts it. */
void eth_queue_complete(struct model *model, struct eth_queue *queue, uint8_t *cqe);
void eth_queue_complete_in_error(struct model *model, struct eth_queue *queue,
				 const struct eth_failure *failure, uint8_t wqe_opcode);
/* Fails the WQE at the consumer index, and the queue with it unless it can go on. */
void eth_queue_fail(struct model *model, struct eth_queue *queue, const struct eth_failure *failure,
		    uint8_t wqe_opcode);
/* Keeps an object from being destroyed while a list that can change names it. */
void eth_hold(struct model *model, enum model_kind kind, uint32_t id);
void eth_let_go(struct model *model, enum model_kind kind, uint32_t id);

/* send.c */
/* Executes or flushes up to @budget WQEs. Returns whether there were any. */
bool eth_send(struct model *model, struct eth_queue *sq, unsigned int budget);

/* receive.c */
void eth_arrive(struct model *model, const struct frame *frame);
void eth_receive(struct model *model, uint32_t rqn, const struct eth_arrival *arrival);
bool eth_flush_rq(struct model *model, struct eth_queue *rq);

/* rss.c */
eth_handler eth_create_tir, eth_modify_tir, eth_create_rqt, eth_modify_rqt;
void eth_spread(struct model *model, uint32_t tirn, struct eth_arrival *arrival);

/* flow.c */
eth_handler eth_create_table, eth_modify_table, eth_destroy_table, eth_set_root, eth_create_group,
	eth_destroy_group, eth_set_entry, eth_delete_entry;
/* Returns whether the frame reached a TIR. */
bool eth_steer(struct model *model, struct eth_arrival *arrival);

/* vport.c */
eth_handler eth_query_vport_state, eth_query_vport, eth_modify_vport, eth_change_l2_table;
int eth_access_pmtu(struct model *model, struct model_access *access);
bool eth_fits_mtu(const struct model *model, size_t length);
/* Whether the port hands the frame to this function. */
bool eth_is_for_us(const struct model *model, const struct frame *frame);
/* Counts a frame that passes the wire and the vport. */
void eth_count(struct model *model, bool sent, const struct frame *frame);

/* actions.c */
extern const struct model_action eth_actions[];
/* Lets the frames of `rx stream` arrive, and returns when the next are due. */
uint64_t eth_stream(struct model *model, uint64_t now);
/* Counts a packet of @queue, and returns how it is to fail, if it is. */
const struct eth_failure *eth_injected(struct eth_direction *direction,
				       const struct eth_queue *queue);

#endif /* MODEL_ETH_PRIVATE_H */
