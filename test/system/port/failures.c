/* SPDX-License-Identifier: BSD-3-Clause */

/* Each firmware command and each allocation of the port's life fails in turn. */

#include <errno.h>
#include <glob.h>

#include <rte_dev.h>
#include <rte_malloc.h>

#include "../../unit/monitor/allocations.h"
#include "rig.h"

static unsigned int dpdk_countdown;

void *__real_rte_zmalloc(const char *type, size_t size, unsigned int align);
void *__wrap_rte_zmalloc(const char *type, size_t size, unsigned int align);

void *
__wrap_rte_zmalloc(const char *type, size_t size, unsigned int align)
{
	if (dpdk_countdown > 0 && --dpdk_countdown == 0)
		return NULL;
	return __real_rte_zmalloc(type, size, align);
}

static size_t
open_descriptors(void)
{
	glob_t found;
	size_t count;

	assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &found), 0);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

/* Few kinds of packet are hashed, since each repeats the same commands. */
static int
hash_udp(void)
{
	return rte_eth_dev_rss_hash_update(
		PORT, &(struct rte_eth_rss_conf){.rss_hf = RTE_ETH_RSS_NONFRAG_IPV4_UDP});
}

static int
set_up(void)
{
	int ret = try_configure((struct shape){0});

	return ret < 0 ? ret : hash_udp();
}

static int
start_port(void)
{
	return rte_eth_dev_start(PORT);
}

static int
take_all(void)
{
	return rte_eth_promiscuous_enable(PORT);
}

static int
take_less(void)
{
	return rte_eth_promiscuous_disable(PORT);
}

static int
rehash(void)
{
	return rte_eth_dev_rss_hash_update(PORT,
					   &(struct rte_eth_rss_conf){.rss_hf = RTE_ETH_RSS_IPV4});
}

static int
change_mtu(void)
{
	return rte_eth_dev_set_mtu(PORT, 2000);
}

static int
stop_rx(void)
{
	return rte_eth_dev_rx_queue_stop(PORT, 0);
}

static int
start_rx(void)
{
	return rte_eth_dev_rx_queue_start(PORT, 0);
}

static int
stop_tx(void)
{
	return rte_eth_dev_tx_queue_stop(PORT, 0);
}

static int
start_tx(void)
{
	return rte_eth_dev_tx_queue_start(PORT, 0);
}

static const struct {
	int (*run)(void);
	const char *complaint;
} steps[] = {
	{set_up, "no memory to set up queue 0"},    {start_port, "cannot start: "},
	{take_all, "cannot change its settings: "}, {take_less, "cannot change its settings: "},
	{rehash, "cannot change its settings: "},   {change_mtu, "cannot change its settings: "},
	{stop_rx, "cannot stop a queue: "},	    {start_rx, "cannot start a queue: "},
	{stop_tx, "cannot stop a queue: "},	    {start_tx, "cannot start a queue: "},
};

/* A step that fails says why, and works at the next attempt. Returns whether one did. */
static bool
live(const char *cause)
{
	bool failed = false;

	for (size_t i = 0; i < RTE_DIM(steps); i++) {
		if (steps[i].run() == 0)
			continue;
		failed = true;
		assert_true(logged(steps[i].complaint));
		assert_true(logged(cause));
		assert_int_equal(steps[i].run(), 0);
	}
	return failed;
}

static void
still_forwards(void)
{
	uint64_t unsteered = tally("rx_unsteered");

	model("rx frames 1 to=02:00:00:00:00:77");
	assert_int_equal(tally("rx_unsteered"), unsteered + 1);
	send_one(0, make_packet(&(struct traffic){0}, 0));
	assert_int_equal(check_packet(receive_one(0), 0), 0);
}

static void
each_command_fails_in_turn(void **state __rte_unused)
{
	unsigned int refusals = 0, leftovers = 0;
	size_t descriptors = open_descriptors();

	fail_allocation(0);
	for (unsigned int nth = 1, failed = 1; failed; nth++) {
		unsigned int allocations = allocations_live(), left;

		assert_int_equal(try_plug(NULL), 0);
		model("fail %u", nth);
		refusals += live("refused ");
		still_forwards();
		stop();
		failed = tally("commands_failed");
		left = tally("sqs") + tally("rqs") + tally("flow_entries");
		model("resume");
		unplug(NULL);
		/* Only what firmware would not destroy is kept, with its rings. */
		if (logged("stay on the device until it is closed: the kernel or firmware "
			   "refused DE"))
			leftovers++;
		else
			assert_true(left == 0 && allocations_live() == allocations);
		assert_int_equal(open_descriptors(), descriptors);
	}
	assert_true(refusals > 50 && leftovers > 0);
}

static void
each_allocation_fails_in_turn(void **state __rte_unused)
{
	unsigned int refusals = 0, before = allocations_live();

	for (unsigned int nth = 1, failed = 1; failed; nth++) {
		assert_int_equal(try_plug(NULL), 0);
		fail_allocation(nth);
		refusals += live("");
		failed = allocation_failed();
		fail_allocation(0);
		still_forwards();
		stop();
		assert_int_equal(tally("sqs") + tally("rqs") + tally("flow_entries"), 0);
		unplug(NULL);
		assert_int_equal(allocations_live(), before);
	}
	assert_true(refusals > 30);
}

static void
a_probe_that_fails_leaves_no_port(void **state __rte_unused)
{
	for (unsigned int nth = 1; nth <= 2; nth++) {
		dpdk_countdown = nth;
		assert_true(try_plug(NULL) < 0 && logged("cannot allocate the port"));
	}
	assert_true(try_plug("set ethernet off") < 0 && logged("the device has no Ethernet port"));
	assert_true(try_plug("fail opcode=QUERY_NIC_VPORT_CONTEXT count=forever") < 0);
	assert_true(logged("port=data: firmware refused QUERY_NIC_VPORT_CONTEXT"));
	assert_int_equal(rte_eth_dev_count_total(), 0);
}

static void
a_pool_that_the_device_refuses_costs_only_its_own_packets(void **state __rte_unused)
{
	struct rte_mempool *pool;

	start(.queues = 1);
	model("fail opcode=CREATE_UMEM");
	pool = make_pool("refused", 1, RTE_MBUF_DEFAULT_DATAROOM);
	WAIT_FOR(logged("some packets will be refused: cannot register"));
	send_one(0, make_packet(&(struct traffic){.pool = pool}, 0));
	WAIT_FOR(rig.errors.count == 1);
	assert_int_equal(rig.errors.list[0].error.cause, FAULT_CAUSE_LOCAL_PROTECTION);
	assert_true(!rig.errors.list[0].error.packet_registered && stats().oerrors == 1);
	exchange(100);
	assert_whole(pool);
	rte_mempool_free(pool);
}

static void
mbufs_that_the_device_may_write_to_are_never_freed(void **state)
{
	struct rte_mempool *pool = make_pool(*state, 255, RTE_MBUF_DEFAULT_DATAROOM);

	assert_int_equal(try_plug(NULL), 0);
	start(.pool = pool);
	model("%s", (const char *)*state);
	stop();
	assert_true(logged("its mbufs are not freed"));
	assert_int_equal(rte_eth_dev_start(PORT), -EIO);
	assert_true(logged("cannot start: it was given up"));
	assert_int_equal(stats().ipackets, 0);
	model("resume");
	unplug(NULL);
	assert_int_equal(rte_mempool_in_use_count(pool), 64);
}

int
check_failures(void)
{
	const struct CMUnitTest checks[] = {
		cmocka_unit_test(each_command_fails_in_turn),
		cmocka_unit_test(each_allocation_fails_in_turn),
		cmocka_unit_test(a_probe_that_fails_leaves_no_port),
		CHECK(a_pool_that_the_device_refuses_costs_only_its_own_packets),
		cmocka_unit_test_prestate(mbufs_that_the_device_may_write_to_are_never_freed,
					  (void *)"fail count=forever"),
		cmocka_unit_test_prestate(mbufs_that_the_device_may_write_to_are_never_freed,
					  (void *)"hang"),
	};

	return cmocka_run_group_tests(checks, NULL, NULL);
}
