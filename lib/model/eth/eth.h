/* SPDX-License-Identifier: BSD-3-Clause */

/* The state of the model's Ethernet port. */

#ifndef MODEL_ETH_H
#define MODEL_ETH_H

#include <linux/if_ether.h>

#include "firmware.h"

#define ETH_LARGEST_MTU 10000
#define ETH_LOG_L2_ENTRIES 2

enum eth_wire {
	ETH_WIRE_LOOPBACK,
	ETH_WIRE_SINK,
};

enum eth_report {
	ETH_REPORT_CQE = 1 << 0,
	ETH_REPORT_EQE = 1 << 1,
};

/* How a queue fails. */
struct eth_failure {
	unsigned int report;
	uint8_t syndrome;
	uint8_t vendor_syndrome;
	uint8_t hw_syndrome;
};

/* Failures that a scenario has asked for, and that packets have yet to meet. */
struct eth_injection {
	struct eth_failure failure;
	uint64_t remaining;
	uint64_t every;
	uint64_t packets;
	uint32_t queue; /* 0 is any queue that lies in a umem, as DevX queues do */
};

enum eth_cast {
	ETH_BROADCAST,
	ETH_UNICAST,
	ETH_MULTICAST,
	ETH_CASTS,
};

struct eth_traffic {
	uint64_t packets;
	uint64_t bytes;
};

struct eth_direction {
	struct eth_injection injection;
	struct eth_traffic all;
	struct eth_traffic uncounted; /* on the wire, and not yet in the port's counters */
	uint64_t errors;
	uint64_t injected;
};

struct model_eth {
	uint64_t wire;
	uint64_t inline_mode;
	uint64_t has_l2_table;

	bool stalled;
	struct {
		uint64_t rate, size, sent, since;
	} stream;
	uint8_t l2_table[1 << ETH_LOG_L2_ENTRIES][ETH_ALEN];
	bool unicast_loopback;
	bool multicast_loopback;
	bool roce;
	bool promiscuous;
	bool all_multicast;
	uint64_t port_mtu;
	uint16_t vport_mtu;
	uint32_t root_table; /* 0 if there is none */
	uint64_t last_busy;

	struct eth_direction tx;
	struct eth_direction rx;
	uint64_t out_of_buffer;
	uint64_t unsteered;
	uint64_t dropped;
	uint64_t flow_entries;
	uint64_t loopback;
	uint64_t loopback_enables;
};

/* Sends what the SQs hold, after something that stopped them has ended. */
void model_eth_resume(struct model *model);

#endif /* MODEL_ETH_H */
