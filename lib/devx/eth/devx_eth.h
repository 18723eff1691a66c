/* SPDX-License-Identifier: BSD-3-Clause */

/* The objects of an Ethernet port: queues, packet memory, RSS and steering. A part of devx.h. */

#ifndef DEVX_ETH_H
#define DEVX_ETH_H

#include "prm.h"
#include "util.h"

#define DEVX_MAC_BYTES 6
#define DEVX_RSS_TABLE_SIZE 512

struct devx;
struct devx_object;
struct devx_eth;
struct devx_eth_queue;
struct devx_eth_region;

struct devx_eth_info {
	uint8_t mac[DEVX_MAC_BYTES];
	uint16_t max_mtu;
	bool checksums;
	enum prm_inline_mode inline_mode;
	unsigned int log_max_ring;
	unsigned int max_send_wqe_bytes;
	unsigned int max_recv_wqe_bytes;
	unsigned int rss_table_size; /* at most DEVX_RSS_TABLE_SIZE */
};

/* Changes nothing. Fails if the device cannot be an Ethernet port. */
int devx_eth_describe(struct devx *devx, struct devx_eth_info *info, struct util_error *error);

/* Creates what all queues share. Where no kernel drives the device, it also brings the link up. */
int devx_eth_open(struct devx *devx, struct devx_eth **result, struct util_error *error);
/*
 * Its steering, queues and regions must be gone. It frees @eth in any case, and fails with the
 * first refusal to destroy any of them. Such objects stay until the device is closed.
 */
int devx_eth_close(struct devx_eth *eth, struct util_error *error);

struct devx_eth_link {
	bool up;
	uint32_t mbps; /* 0 if it is not known */
};

int devx_eth_query_link(struct devx_eth *eth, struct devx_eth_link *link, struct util_error *error);
/* The MTU of a kernel-driven device is its netdev's, so there this only checks that @mtu fits. */
int devx_eth_set_mtu(struct devx_eth *eth, uint16_t mtu, struct util_error *error);

/* Lets queues read and write the caller's memory, at its own addresses, through *@lkey. */
int devx_eth_register(struct devx_eth *eth, void *start, size_t length,
		      struct devx_eth_region **result, uint32_t *lkey, struct util_error *error);
void devx_eth_deregister(struct devx_eth_region *region);

struct devx_eth_queue_spec {
	bool send;
	unsigned int log_size; /* of blocks to send, or of WQEs to receive into */
	unsigned int log_segments; /* in a receive WQE */
	uint8_t counter_set;
};

/* A queue and its CQ, which has an entry for each of the queue's. */
struct devx_eth_rings {
	struct devx_object *object;
	struct devx_object *cq_object;
	uint32_t number;
	uint32_t cqn;
	uint8_t *wqes;
	uint8_t *cqes;
	uint32_t *record; /* the word of the doorbell record that counts what is posted */
	uint32_t *cq_record;
	volatile uint64_t *doorbell; /* of an SQ */
};

/* The new queue is in reset. */
int devx_eth_queue_create(struct devx_eth *eth, const struct devx_eth_queue_spec *spec,
			  struct devx_eth_queue **result, struct devx_eth_rings *rings,
			  struct util_error *error);
/* After a failure the device may still use the queue's buffers. Its rings are never freed then. */
int devx_eth_queue_destroy(struct devx_eth_queue *queue);
/* Returns an enum prm_eth_queue_state. */
int devx_eth_queue_state(struct devx_eth_queue *queue, struct util_error *error);
/* From any state. The device then starts again at the first WQE, but the CQ keeps its place. */
int devx_eth_queue_reset(struct devx_eth_queue *queue, struct util_error *error);
/* It zeroes the doorbell record, as the device requires: post WQEs only afterwards. */
int devx_eth_queue_ready(struct devx_eth_queue *queue, struct util_error *error);

/* In the order of their priority. A packet whose kind is not hashed falls to a later one. */
enum devx_eth_kind {
	DEVX_ETH_IPV4_TCP,
	DEVX_ETH_IPV4_UDP,
	DEVX_ETH_IPV6_TCP,
	DEVX_ETH_IPV6_UDP,
	DEVX_ETH_IPV4,
	DEVX_ETH_IPV6,
	DEVX_ETH_OTHER,
	DEVX_ETH_KINDS,
};

/* Which packets the port takes, and how it spreads them. Those not hashed take the first entry. */
struct devx_eth_steering {
	uint8_t mac[DEVX_MAC_BYTES];
	bool promiscuous;
	bool all_multicast;
	bool hashed[DEVX_ETH_KINDS];
	uint8_t key[PRM_TIR_KEY_BYTES];
	unsigned int table_size;
	uint32_t rqs[DEVX_RSS_TABLE_SIZE];
};

/*
 * Makes the device follow @steering, changing only what differs. Packets are missed only while a
 * changed address or hash is put in place. A failure may leave a part of it undone.
 */
int devx_eth_steer(struct devx_eth *eth, const struct devx_eth_steering *steering,
		   struct util_error *error);
/* Gives the traffic back. */
void devx_eth_unsteer(struct devx_eth *eth);

#endif /* DEVX_ETH_H */
