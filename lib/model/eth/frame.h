/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet frames, as the device parses and checksums them. Any bytes are valid input. */

#ifndef MODEL_ETH_FRAME_H
#define MODEL_ETH_FRAME_H

#include <net/ethernet.h>

#include "eth.h"
#include "prm.h"

#define FRAME_VLAN_BYTES 4
#define FRAME_PORT_BYTES 2

struct frame {
	size_t length;
	uint8_t bytes[ETH_LARGEST_MTU];
};

/* The positions are offsets into the frame. A header that is absent is empty. */
struct frame_headers {
	uint16_t vlan_type; /* of the first tag, or 0 */
	uint16_t vlan;
	uint16_t ethertype;
	enum prm_l3_type l3_type;
	enum prm_l4_type l4_type;
	uint8_t protocol;
	bool fragment;
	size_t l3;
	size_t l4;
	size_t payload;
	size_t end; /* of the IP packet, before any padding */
	size_t addresses; /* the source's, then the destination's */
	size_t address_size;
};

extern const uint8_t frame_own_mac[ETH_ALEN];

/* The frame must have at least ETH_HLEN bytes. */
void frame_parse(const struct frame *frame, struct frame_headers *headers);
enum eth_cast frame_cast(const struct frame *frame);

/* The ones' complement sum of the IP packet. */
uint16_t frame_sum(const struct frame *frame, const struct frame_headers *headers);
bool frame_l3_ok(const struct frame *frame, const struct frame_headers *headers);
bool frame_l4_ok(const struct frame *frame, const struct frame_headers *headers);
void frame_fill_l3_checksum(struct frame *frame, const struct frame_headers *headers);
void frame_fill_l4_checksum(struct frame *frame, const struct frame_headers *headers);

/* A UDP packet of @length bytes between two benchmarking addresses. Each @flow has its own port. */
void frame_make(struct frame *frame, const uint8_t to[ETH_ALEN], size_t length, unsigned int flow);

#endif /* MODEL_ETH_FRAME_H */
