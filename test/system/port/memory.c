/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets in each kind of memory. The guest runs these too, with hugepages and without. */

#include <stdlib.h>
#include <sys/mman.h>

#include <rte_malloc.h>

#include "rig.h"

#define FRAME_BYTES 300
#define SMALL_POOL 255
#define AREA_BYTES ((size_t)(SMALL_POOL + 1) * 4096)

static void
keep_buffer(void *address __rte_unused, void *arg __rte_unused)
{
}

static struct rte_mbuf *
packet_at(void *buffer, uint32_t number)
{
	static struct rte_mbuf_ext_shared_info info = {.free_cb = keep_buffer};
	struct rte_mbuf *packet = rte_pktmbuf_alloc(rig.pool);

	rte_mbuf_ext_refcnt_update(&info, 1);
	rte_pktmbuf_attach_extbuf(packet, buffer, RTE_BAD_IOVA, FRAME_BYTES, &info);
	make_frame((uint8_t *)rte_pktmbuf_append(packet, FRAME_BYTES), number, FRAME_BYTES);
	return packet;
}

static void
travels_from(void *buffer, uint32_t number)
{
	send_one(0, packet_at(buffer, number));
	assert_int_equal(check_packet(receive_one(0), 0), number);
	assert_int_equal(stats().oerrors, 0);
}

static void *
map_area(void)
{
	void *area =
		mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(area != MAP_FAILED);
	assert_int_equal(rte_extmem_register(area, AREA_BYTES, NULL, 0, getpagesize()), 0);
	return area;
}

static void
unmap_area(void *area)
{
	assert_int_equal(rte_extmem_unregister(area, AREA_BYTES), 0);
	munmap(area, AREA_BYTES);
}

static void
let_go_of(struct rte_mempool *pool)
{
	WAIT_FOR(rte_eth_tx_done_cleanup(PORT, 0, 0) >= 0 && rte_mempool_full(pool));
	assert_whole(pool);
	rte_mempool_free(pool);
}

/* Each lies where the last did, and with hugepages in other pages at the same addresses. */
static void
pools_come_and_go_while_it_runs(void **state __rte_unused)
{
	start(.queues = 1);
	for (unsigned int turn = 1; turn <= 3; turn++) {
		struct rte_mempool *pool =
			make_pool("late", turn * 1000, RTE_MBUF_DEFAULT_DATAROOM);
		struct rte_mbuf *first = make_packet(&(struct traffic){.pool = pool}, turn);

		assert_int_equal(rte_eth_tx_burst(PORT, 0, &first, 1), 1);
		assert_int_equal(check_packet(receive_one(0), 0), turn);
		exchange(100, .pool = pool, .segments = 24);
		exchange(10);
		let_go_of(pool);
	}
	assert_int_equal(stats().oerrors + xstat("qp_errors"), 0);
}

static void
a_buffer_in_the_heap_is_registered_when_it_is_offered(void **state __rte_unused)
{
	void *buffer = rte_malloc(NULL, FRAME_BYTES, 0);
	struct rte_mbuf *packets[2];

	start(.queues = 1);
	packets[0] = make_packet(&(struct traffic){0}, 1);
	packets[1] = packet_at(buffer, 2);
	assert_int_equal(rte_eth_tx_burst(PORT, 0, packets, 2), 1);
	send_one(0, packets[1]);
	assert_int_equal(check_packet(receive_one(0), 0), 1);
	assert_int_equal(check_packet(receive_one(0), 0), 2);
	rte_free(buffer);
	for (uint32_t turn = 0; turn < 3; turn++) {
		uint8_t *large = rte_malloc(NULL, 8 << 20, 0);

		travels_from(large + (7 << 20), turn);
		rte_free(large);
	}
}

static void
so_is_memory_that_dpdk_was_told_of(void **state __rte_unused)
{
	uint8_t *area = map_area();

	start(.queues = 1);
	travels_from(area + AREA_BYTES - FRAME_BYTES, 1);
	travels_from(area, 2);
	stop();
	unmap_area(area);
}

static struct rte_mempool *
pin_pool(void *area)
{
	const struct rte_pktmbuf_extmem memory = {area, RTE_BAD_IOVA, AREA_BYTES,
						  RTE_MBUF_DEFAULT_BUF_SIZE};
	struct rte_mempool *pool = rte_pktmbuf_pool_create_extbuf(
		"pinned", SMALL_POOL, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY, &memory, 1);

	assert_non_null(pool);
	return pool;
}

static void
pools_of_pinned_buffers_work_both_ways(void **state __rte_unused)
{
	void *area = map_area();
	struct rte_mempool *pool = pin_pool(area);

	start(.pool = pool);
	exchange(200, .pool = pool);
	stop();
	assert_whole(pool);
	start(.queues = 1);
	for (int turn = 0; turn < 3; turn++) {
		let_go_of(pool);
		/* The port must not take this moment to register the pages that are about to go. */
		assert_int_equal(rte_eth_promiscuous_enable(PORT), 0);
		assert_int_equal(rte_eth_promiscuous_disable(PORT), 0);
		unmap_area(area);
		area = map_area();
		pool = pin_pool(area);
		exchange(50 + turn, .pool = pool);
	}
	let_go_of(pool);
	unmap_area(area);
}

static void
any_other_memory_is_a_counted_error(void **state __rte_unused)
{
	static alignas(uint16_t) uint8_t buffer[FRAME_BYTES];
	const struct fault_error *error = &rig.errors.list[0].error;
	struct rte_mbuf *packets[2];

	start(.queues = 2);
	packets[0] = make_packet(&(struct traffic){.longest = 60}, 0);
	rte_pktmbuf_chain(packets[0], packet_at(buffer, 0));
	packets[1] = packet_at(buffer, 0);
	assert_int_equal(rte_eth_tx_burst(PORT, 1, packets, 2), 2);
	WAIT_FOR(rig.errors.count == 2);
	assert_true(error->cause == FAULT_CAUSE_LOCAL_PROTECTION && !error->packet_registered);
	assert_true(error->packet_length == 60 + FRAME_BYTES && error->packet_segments == 2);
	assert_int_equal(error->queue_id, 1);
	assert_true(stats().oerrors == 2 && xstat("qp_errors_local_protection") == 2);
	WAIT_FOR(logged("registered memory"));
	exchange(100);
}

int
check_memory(void)
{
	const struct CMUnitTest checks[] = {
		CHECK(pools_come_and_go_while_it_runs),
		CHECK(a_buffer_in_the_heap_is_registered_when_it_is_offered),
		CHECK(so_is_memory_that_dpdk_was_told_of),
		CHECK(pools_of_pinned_buffers_work_both_ways),
		CHECK(any_other_memory_is_a_counted_error),
	};

	return cmocka_run_group_tests(checks, NULL, NULL);
}
