/* SPDX-License-Identifier: BSD-3-Clause */

/* Loops over packets. callgrind counts the instructions inside the functions named counted_*. */

#include <unistd.h>

#include <rte_dev.h>

#include "bench.h"
#include "core.h"
#include "model.h"

#define PORT 0
#define BURST 32
#define FRAME_BYTES 64
#define DESCRIPTORS 512
#define MBUFS 2047
#define MBUF_CACHE 256
#define BURSTS 2000
#define FORWARDED_BURSTS 100000

void counted_forwarding(void);
uint16_t counted_rx(struct rte_mbuf **packets);
uint16_t counted_tx(struct rte_mbuf **packets);

static struct rte_mempool *
start_port(void)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"bench", MBUFS, MBUF_CACHE, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);

	if (pool == NULL || rte_eth_dev_configure(PORT, 1, 1, &(struct rte_eth_conf){0}) < 0 ||
	    rte_eth_rx_queue_setup(PORT, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL, pool) < 0 ||
	    rte_eth_tx_queue_setup(PORT, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL) < 0 ||
	    rte_eth_dev_start(PORT) < 0)
		errx(1, "cannot start the port");
	return pool;
}

static void
plug_null(void)
{
	if (rte_dev_probe("net_null0") < 0)
		errx(1, "cannot plug in net_null0");
}

__rte_noinline void
counted_forwarding(void)
{
	struct rte_mbuf *packets[BURST];

	for (int i = 0; i < FORWARDED_BURSTS; i++)
		rte_eth_tx_burst(PORT, 0, packets, rte_eth_rx_burst(PORT, 0, packets, BURST));
}

void
measure_forwarding(unsigned long attached)
{
	struct monitor *monitor = NULL;
	struct rte_eth_stats stats;
	uint64_t before = 0;

	plug_null();
	start_port();
	if (attached) {
		monitor = plug(0, "attach=net_null0");
		model(monitor, "trace forever rate=100000");
		model(monitor, "every 1ms qp_error retry_exceeded flushes=20");
		while ((before = count_of(monitor, "fw_trace_messages")) == 0)
			usleep(1000);
	}
	mark();
	counted_forwarding();
	mark();
	rte_eth_stats_get(PORT, &stats);
	print_figure("items", (double)stats.opackets);
	if (attached)
		print_figure("messages", (double)(count_of(monitor, "fw_trace_messages") - before));
}

__rte_noinline uint16_t
counted_rx(struct rte_mbuf **packets)
{
	return rte_eth_rx_burst(PORT, 0, packets, BURST);
}

__rte_noinline uint16_t
counted_tx(struct rte_mbuf **packets)
{
	return rte_eth_tx_burst(PORT, 0, packets, BURST);
}

static void
make_frames(struct rte_mempool *pool, struct rte_mbuf **packets)
{
	if (rte_pktmbuf_alloc_bulk(pool, packets, BURST) < 0)
		errx(1, "the pool is empty");
	for (int i = 0; i < BURST; i++) {
		struct rte_ether_hdr *header = (void *)rte_pktmbuf_append(packets[i], FRAME_BYTES);

		memset(header, 0, FRAME_BYTES);
		rte_eth_macaddr_get(PORT, &header->dst_addr);
	}
}

/* The model is driven from here, so that every burst is full. */
void
measure_bursts(unsigned long ours)
{
	struct model *device = ours ? model_of(plug(0, "port=data")->device.model) : NULL;
	struct rte_mbuf *packets[BURST];
	struct rte_mempool *pool;

	if (!ours)
		plug_null();
	pool = start_port();
	for (uint64_t turn = 1; turn <= BURSTS; turn++) {
		make_frames(pool, packets);
		if (counted_tx(packets) != BURST)
			errx(1, "a burst was not sent whole");
		while (ours && model_tally(device, "rx_packets") < turn * BURST)
			model_poll(device);
		if (counted_rx(packets) != BURST)
			errx(1, "a burst was not received whole");
		rte_pktmbuf_free_bulk(packets, BURST);
	}
	print_figure("items", BURSTS * BURST);
}
