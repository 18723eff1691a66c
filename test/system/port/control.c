/* SPDX-License-Identifier: BSD-3-Clause */

/* The port's settings and limits, held against the model. */

#include <errno.h>

#include "rig.h"

static void
headers_are_inlined_as_the_device_asks(void **state __rte_unused)
{
	start(.queues = 1);
	exchange(400, .longest = 200, .offload_checksums = true);
	exchange(200, .segments = 48);
	assert_int_equal(tally("tx_errors"), 0);
}

static void
nothing_is_on_the_device_unless_it_runs(void **state __rte_unused)
{
	uint64_t objects;

	configure(.queues = 4);
	assert_int_equal(tally("sqs") + tally("rqs") + tally("flow_entries"), 0);
	assert_int_equal(rte_eth_dev_start(PORT), 0);
	assert_true(tally("sqs") == 4 && tally("rqs") == 4 && tally("flow_entries") > 0);
	stop();
	objects = tally("objects");
	assert_int_equal(tally("sqs") + tally("rqs") + tally("flow_entries"), 0);
	assert_int_equal(rte_eth_dev_start(PORT), 0);
	stop();
	assert_int_equal(tally("objects"), objects);
}

static void
a_port_that_only_sends_takes_nothing(void **state __rte_unused)
{
	assert_int_equal(rte_eth_dev_configure(PORT, 0, 1, &(struct rte_eth_conf){0}), 0);
	assert_int_equal(rte_eth_tx_queue_setup(PORT, 0, 0, SOCKET_ID_ANY, NULL), 0);
	assert_int_equal(rte_eth_promiscuous_enable(PORT), 0);
	assert_int_equal(rte_eth_dev_start(PORT), 0);
	send_one(0, make_packet(&(struct traffic){0}, 0));
	WAIT_FOR(tally("rx_unsteered") == 1);
	assert_int_equal(tally("flow_entries"), 0);
}

static void
queues_are_deferred_started_and_stopped(void **state __rte_unused)
{
	struct rte_mbuf *packet;

	start(.deferred = true);
	packet = make_packet(&(struct traffic){0}, 0);
	for (int turn = 0; turn < 3; turn++) {
		assert_int_equal(rte_eth_tx_burst(PORT, 0, &packet, 1), 0);
		model("rx frames 1");
		assert_int_equal(discard_arrivals(), 0);
		assert_int_equal(rte_mempool_in_use_count(rig.pool), 1);
		assert_int_equal(rte_eth_dev_rx_queue_start(PORT, 0), 0);
		assert_int_equal(rte_eth_dev_tx_queue_start(PORT, 0), 0);
		exchange(100);
		model("rx frames 5");
		assert_int_equal(rte_eth_dev_rx_queue_stop(PORT, 0), 0);
		assert_int_equal(rte_eth_dev_tx_queue_stop(PORT, 0), 0);
	}
	rte_pktmbuf_free(packet);
	assert_true(stats().ierrors == 15 && stats().oerrors == 0 && xstat("qp_errors") == 0);
}

static void
imissed_is_what_its_own_queues_dropped(void **state __rte_unused)
{
	start(.queues = 1);
	model("rx frames 100");
	WAIT_FOR(stats().imissed == 36);
	assert_int_equal(discard_arrivals(), 64);
	assert_int_equal(rte_eth_stats_reset(PORT), 0);
	stop();
	assert_int_equal(rte_eth_dev_start(PORT), 0);
	model("rx frames 70");
	WAIT_FOR(stats().imissed != 0);
	assert_int_equal(stats().imissed, 6);
}

static void
an_empty_pool_starves_a_queue_until_mbufs_return(void **state __rte_unused)
{
	struct rte_mempool *pool = make_pool("small", 64, RTE_MBUF_DEFAULT_DATAROOM);
	struct rte_mbuf *packets[64];

	configure(.descriptors = 128, .pool = pool);
	assert_int_equal(rte_eth_dev_start(PORT), -ENOMEM);
	assert_true(logged("mempool small has too few mbufs"));
	start(.pool = pool);
	model("rx frames 64");
	assert_int_equal(rte_eth_rx_burst(PORT, 0, packets, 64), 64);
	assert_true(stats().rx_nombuf > 0);
	rte_pktmbuf_free_bulk(packets, 64);
	assert_int_equal(discard_arrivals(), 0);
	exchange(100);
	stop();
	assert_whole(pool);
	rte_mempool_free(pool);
}

static void
the_link_follows_the_cable(void **state __rte_unused)
{
	struct rte_eth_link link;

	start(.queues = 1);
	model("cable off");
	WAIT_FOR(!link_is_up());
	model("cable on");
	WAIT_FOR(link_is_up());
	assert_int_equal(rte_eth_link_get_nowait(PORT, &link), 0);
	assert_int_equal(link.link_speed, RTE_ETH_SPEED_NUM_100G);
}

static void
the_mtu_must_fit_the_buffers(void **state __rte_unused)
{
	struct rte_mempool *tiny = make_pool("tiny", 1023, 64);

	configure(.mtu = 3000);
	assert_int_equal(rte_eth_dev_start(PORT), -EINVAL);
	assert_true(logged("enable the Rx offload SCATTER"));
	configure(.mtu = 3000, .rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER, .pool = tiny);
	assert_int_equal(rte_eth_dev_start(PORT), -EINVAL);
	assert_true(logged("needs 48 mbufs"));
	start(.descriptors = 512, .rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER, .pool = tiny);
	assert_int_equal(rte_eth_dev_set_mtu(PORT, 2031), -EBUSY);
	assert_int_equal(rte_eth_dev_set_mtu(PORT, 2030), 0);
	exchange(100, .shortest = 2000, .longest = 2044);
	stop();
	assert_whole(tiny);
	rte_mempool_free(tiny);
	start(.mtu = 9978, .descriptors = 256, .rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER);
	exchange(4, .shortest = 9992, .longest = 9992);
	stop();
	assert_int_equal(try_configure((struct shape){.mtu = 9979}), -EINVAL);
}

static void
the_most_queues_and_the_largest_ring(void **state __rte_unused)
{
	struct rte_mempool *pool = make_pool("second", 2047, RTE_MBUF_DEFAULT_DATAROOM);

	assert_int_equal(try_configure((struct shape){.queues = 65}), -EINVAL);
	assert_int_equal(try_configure((struct shape){.descriptors = 63}), -EINVAL);
	assert_int_equal(try_configure((struct shape){.descriptors = 32769}), -EINVAL);
	configure(.queues = 64);
	assert_int_equal(rte_eth_rx_queue_setup(PORT, 63, 64, SOCKET_ID_ANY, NULL, pool), 0);
	assert_int_equal(rte_eth_rx_queue_setup(PORT, 62, 64, SOCKET_ID_ANY, NULL, pool), 0);
	assert_int_equal(rte_eth_tx_queue_setup(PORT, 0, 32768, SOCKET_ID_ANY, NULL), 0);
	assert_int_equal(rte_eth_dev_start(PORT), 0);
	exchange(2000, .pool = pool, .longest = 100);
	stop();
	assert_whole(pool);
	rte_mempool_free(pool);
}

static void
what_it_lacks_is_refused(void **state __rte_unused)
{
	static const struct rte_eth_conf wishes[] = {
		{.lpbk_mode = 1},
		{.intr_conf.rxq = 1},
		{.intr_conf.lsc = 1},
		{.link_speeds = RTE_ETH_LINK_SPEED_10G},
		{.rxmode.mq_mode = RTE_ETH_MQ_RX_DCB},
		{.rxmode.offloads = RTE_ETH_RX_OFFLOAD_VLAN_STRIP},
		{.txmode.offloads = RTE_ETH_TX_OFFLOAD_TCP_TSO},
	};

	for (size_t i = 0; i < RTE_DIM(wishes); i++)
		assert_true(rte_eth_dev_configure(PORT, 1, 1, &wishes[i]) < 0);
	assert_int_equal(rte_eth_dev_configure(PORT, 1, 1, &(struct rte_eth_conf){0}), 0);
	assert_int_equal(rte_eth_dev_start(PORT), -EINVAL);
	assert_true(logged("Rx queue 0 is not set up"));
}

int
check_control(void)
{
	const struct CMUnitTest checks[] = {
		CHECK_AFTER(headers_are_inlined_as_the_device_asks, "set inline l2"),
		CHECK_AFTER(headers_are_inlined_as_the_device_asks, "set inline ip"),
		CHECK_AFTER(headers_are_inlined_as_the_device_asks, "set inline tcp_udp"),
		CHECK(nothing_is_on_the_device_unless_it_runs),
		CHECK(a_port_that_only_sends_takes_nothing),
		CHECK(queues_are_deferred_started_and_stopped),
		CHECK(imissed_is_what_its_own_queues_dropped),
		CHECK(an_empty_pool_starves_a_queue_until_mbufs_return),
		CHECK(the_link_follows_the_cable),
		CHECK(the_mtu_must_fit_the_buffers),
		CHECK(the_most_queues_and_the_largest_ring),
		CHECK(what_it_lacks_is_refused),
	};

	return cmocka_run_group_tests(checks, NULL, NULL);
}
