/* SPDX-License-Identifier: BSD-3-Clause */

/* A DPDK application that checks the data port. Each check has a device of its own, as port 0. */

#ifndef PORT_RIG_H
#define PORT_RIG_H

#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "nicdiag.h"

#define PORT 0
#define BURST 32
#define POOL_MBUFS 4095
#define MAX_FRAME 10000
#define MAX_RECORDS 12000
#define PATIENCE_NS (60 * NS_PER_SEC)

#define WAIT_FOR(condition) \
	for (uint64_t deadline = now() + PATIENCE_NS; !(condition); usleep(100)) \
	assert_true(now() < deadline)

/* Returns the number of checks that failed. */
int check_control(void);
int check_errors(void);
int check_failures(void);
int check_memory(void);
int check_traffic(void);

/* rig.c */

#define CHECK(name) cmocka_unit_test_setup_teardown(name, plug, unplug)
/* The model gets this scenario line before the driver starts. */
#define CHECK_AFTER(name, line) \
	{ \
#name ": " line, name, plug, unplug, (void *)(line) \
	}

struct records {
	atomic_uint count;
	struct record list[MAX_RECORDS];
};

extern struct rig {
	const char *arguments; /* of the device */
	const char *scenario; /* NULL unless the device is the model in this process */
	struct rte_mempool *pool;
	struct monitor *monitor;
	struct records errors, recoveries;
} rig;

/* How the port is set up. What is left 0 gets a default: one queue of 64, from the rig's pool. */
struct shape {
	uint16_t queues;
	uint16_t descriptors;
	uint16_t mtu;
	uint64_t rx_offloads;
	bool deferred;
	struct rte_mempool *pool;
};

void rig_init(const char *arguments, const char *scenario);
int try_plug(const char *line);
int plug(void **state);
/* Closes the port, and checks that the rig's pool is whole. */
int unplug(void **state);

int try_configure(struct shape shape);
#define configure(...) assert_int_equal(try_configure((struct shape){__VA_ARGS__}), 0)
#define start(...) (configure(__VA_ARGS__), assert_int_equal(rte_eth_dev_start(PORT), 0))
#define stop() assert_int_equal(rte_eth_dev_stop(PORT), 0)

struct rte_mempool *make_pool(const char *name, unsigned int mbufs, uint16_t room);
/* Checks that each of its mbufs is there exactly once. */
void assert_whole(struct rte_mempool *pool);

uint64_t now(void);
void model(const char *format, ...) __rte_format_printf(1, 2);
uint64_t tally(const char *name);
uint64_t xstat(const char *name);
struct rte_eth_stats stats(void);
bool link_is_up(void);

/* Whether the log has had this text since the device was plugged in, or the last forget_log(). */
bool logged(const char *text);
void forget_log(void);

/* frames.c: numbered frames of TCP and UDP over IPv4 and IPv6, each with bytes of its own. */

/* What is left 0 gets a default: frames of 60 to 1,514 bytes, in one mbuf from the rig's pool. */
struct traffic {
	uint32_t count;
	uint16_t shortest, longest;
	uint16_t segments; /* at most */
	bool offload_checksums;
	struct rte_mempool *pool;
};

void make_frame(uint8_t *frame, uint32_t number, uint32_t length);
struct rte_mbuf *make_packet(const struct traffic *traffic, uint32_t number);
/* Checks all that is said of a packet, and its bytes. Frees it, and returns its number. */
uint32_t check_packet(struct rte_mbuf *packet, uint16_t queue);

/* Each waits until it is done. */
void send_one(uint16_t queue, struct rte_mbuf *packet);
struct rte_mbuf *receive_one(uint16_t queue);
/* Frees what has arrived on any queue, and returns how many. */
unsigned int discard_arrivals(void);

/* Sends on every queue, and checks that each frame comes back once. Returns their bytes. */
uint64_t exchange_traffic(struct traffic traffic);
#define exchange(...) exchange_traffic((struct traffic){__VA_ARGS__})

#endif /* PORT_RIG_H */
