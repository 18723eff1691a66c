/* SPDX-License-Identifier: BSD-3-Clause */

/* What is sent comes back unchanged. These need no word with the model, so the guest runs them. */

#include <errno.h>
#include <netinet/ip.h>

#include <rte_errno.h>

#include "rig.h"

#define JUMBO_MTU 9000

/* An emulated CPU gets a tenth of the work. */
static uint32_t
scaled(uint32_t packets)
{
	return rig.scenario != NULL ? packets : packets / 10;
}

/* More than the 16 bits of the device's counters. */
static void
one_queue_over_a_thousand_wraps(void **state __rte_unused)
{
	uint32_t count = scaled(67000);
	uint64_t bytes;

	start(.queues = 1);
	bytes = exchange(count, .longest = 200);
	assert_true(stats().ipackets == count && stats().opackets == count);
	assert_true(stats().ibytes == bytes && stats().obytes == bytes);
	assert_int_equal(stats().ierrors + stats().oerrors + stats().rx_nombuf, 0);
	assert_int_equal(xstat("qp_errors"), 0);
}

static void
four_queues_share_the_traffic(void **state __rte_unused)
{
	uint32_t count = scaled(5000);
	uint64_t in = 0, out = 0, bytes;
	char name[32];

	start(.queues = 4);
	bytes = exchange(count, .offload_checksums = true);
	for (unsigned int id = 0; id < 4; id++) {
		snprintf(name, sizeof(name), "rx_q%u_packets", id);
		assert_in_range(xstat(name), count / 8, count / 2);
		in += xstat(name);
		snprintf(name, sizeof(name), "tx_q%u_bytes", id);
		out += xstat(name);
	}
	assert_true(in == count && out == bytes);
	assert_int_equal(rte_eth_stats_reset(PORT), 0);
	exchange(10);
	assert_true(stats().ipackets == 10 && stats().opackets == 10);
}

static void
packets_of_many_segments(void **state __rte_unused)
{
	start(.queues = 2);
	exchange(scaled(1000), .segments = 48, .offload_checksums = true);
	exchange(scaled(1000), .segments = 2);
}

static void
jumbo_frames_are_scattered(void **state __rte_unused)
{
	start(.queues = 2, .descriptors = 256, .mtu = JUMBO_MTU,
	      .rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER);
	exchange(scaled(600), .longest = JUMBO_MTU + RTE_ETHER_HDR_LEN, .segments = 3);
	exchange(40, .shortest = 2 * RTE_MBUF_DEFAULT_DATAROOM - 1,
		 .longest = 2 * RTE_MBUF_DEFAULT_DATAROOM + 1);
	exchange(2, .shortest = JUMBO_MTU + RTE_ETHER_HDR_LEN,
		 .longest = JUMBO_MTU + RTE_ETHER_HDR_LEN);
}

static void
the_key_the_table_and_the_types_change_while_it_runs(void **state __rte_unused)
{
	struct rte_eth_rss_reta_entry64 table[RTE_ETH_RSS_RETA_SIZE_512 / RTE_ETH_RETA_GROUP_SIZE];
	uint8_t key[40] = "Forty bytes, chosen for no good reason.";
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = sizeof(key)};

	start(.queues = 3);
	conf.rss_hf = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_IPV6;
	assert_int_equal(rte_eth_dev_rss_hash_update(PORT, &conf), 0);
	exchange(100);
	for (size_t i = 0; i < RTE_ETH_RSS_RETA_SIZE_512; i++) {
		table[i / RTE_ETH_RETA_GROUP_SIZE].mask = UINT64_MAX;
		table[i / RTE_ETH_RETA_GROUP_SIZE].reta[i % RTE_ETH_RETA_GROUP_SIZE] = 2;
	}
	assert_int_equal(rte_eth_dev_rss_reta_update(PORT, table, RTE_ETH_RSS_RETA_SIZE_512), 0);
	assert_int_equal(rte_eth_stats_reset(PORT), 0);
	exchange(100);
	assert_int_equal(xstat("rx_q2_packets"), 100);
}

/* Frame 0 is UDP over IPv4. Returns it as it arrives, after one of its bytes has been flipped. */
static struct rte_mbuf
altered(size_t at, uint8_t bits)
{
	struct rte_mbuf *packet = make_packet(&(struct traffic){0}, 0), seen;

	*rte_pktmbuf_mtod_offset(packet, uint8_t *, RTE_ETHER_HDR_LEN + at) ^= bits;
	send_one(0, packet);
	packet = receive_one(0);
	seen = *packet;
	rte_pktmbuf_free(packet);
	return seen;
}

static void
no_checksum_is_called_bad_and_fragments_hash_by_address(void **state __rte_unused)
{
	const size_t port_at = sizeof(struct iphdr), flags_at = offsetof(struct iphdr, frag_off);
	struct rte_eth_rss_conf by_address = {.rss_hf = RTE_ETH_RSS_IPV4};
	struct rte_mbuf fragment;

	start(.queues = 1);
	assert_int_equal(altered(port_at, 1).ol_flags,
			 RTE_MBUF_F_RX_RSS_HASH | RTE_MBUF_F_RX_IP_CKSUM_GOOD);
	assert_int_equal(altered(offsetof(struct iphdr, ttl), 1).ol_flags &
				 RTE_MBUF_F_RX_IP_CKSUM_MASK,
			 RTE_MBUF_F_RX_IP_CKSUM_UNKNOWN);
	fragment = altered(flags_at, IP_MF >> 8);
	assert_int_equal(fragment.packet_type & RTE_PTYPE_L4_MASK, RTE_PTYPE_L4_FRAG);
	assert_int_not_equal(fragment.hash.rss, altered(0, 0).hash.rss);
	assert_int_equal(rte_eth_dev_rss_hash_update(PORT, &by_address), 0);
	assert_int_equal(fragment.hash.rss, altered(0, 0).hash.rss);
}

/* A frame to the port's own address follows, and would come first if this one did not. */
static bool
takes(const char *address)
{
	struct rte_mbuf *packet = make_packet(&(struct traffic){.longest = 60}, 0);
	bool taken;

	assert_int_equal(rte_ether_unformat_addr(address, rte_pktmbuf_mtod(packet, void *)), 0);
	send_one(0, packet);
	send_one(0, make_packet(&(struct traffic){.shortest = 61}, 1));
	packet = receive_one(0);
	taken = packet->pkt_len == 60;
	if (taken) {
		rte_pktmbuf_free(packet);
		packet = receive_one(0);
	}
	assert_int_equal(check_packet(packet, 0), 1);
	return taken;
}

static void
the_address_and_the_modes_choose_what_is_taken(void **state __rte_unused)
{
	const char *other = "02:00:00:00:00:77", *group = "01:00:5e:00:00:77";
	char former[RTE_ETHER_ADDR_FMT_SIZE];
	struct rte_ether_addr address;

	start(.queues = 1);
	assert_true(takes("ff:ff:ff:ff:ff:ff") && !takes(other) && !takes(group));
	assert_int_equal(rte_eth_allmulticast_enable(PORT), 0);
	assert_true(!takes(other) && takes(group));
	assert_int_equal(rte_eth_allmulticast_disable(PORT), 0);
	assert_int_equal(rte_eth_promiscuous_enable(PORT), 0);
	assert_true(takes(other) && takes(group));
	assert_int_equal(rte_eth_promiscuous_disable(PORT), 0);
	assert_true(!takes(other) && !takes(group));

	assert_int_equal(rte_eth_macaddr_get(PORT, &address), 0);
	rte_ether_format_addr(former, sizeof(former), &address);
	assert_int_equal(rte_ether_unformat_addr(other, &address), 0);
	assert_int_equal(rte_eth_dev_default_mac_addr_set(PORT, &address), 0);
	assert_true(takes(other) && !takes(former));
}

static void
it_is_stopped_reshaped_and_started_again(void **state __rte_unused)
{
	static const struct shape shapes[] = {
		{.queues = 4, .descriptors = 100},
		{.descriptors = 512, .mtu = 3000, .rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER},
		{.queues = 2},
	};
	uint64_t total = 0;

	for (size_t i = 0; i < RTE_DIM(shapes); i++) {
		assert_int_equal(try_configure(shapes[i]), 0);
		for (int turn = 0; turn < 2; turn++, total += 150) {
			assert_int_equal(rte_eth_dev_start(PORT), 0);
			assert_true(link_is_up());
			exchange(150, .longest = shapes[i].mtu);
			stop();
			assert_false(link_is_up());
			assert_whole(rig.pool);
		}
	}
	assert_true(stats().ipackets == total && stats().opackets == total);
}

static void
a_packet_that_is_no_frame_is_refused_alone(void **state __rte_unused)
{
	struct rte_mbuf *packets[3];

	start(.queues = 1);
	for (uint32_t i = 0; i < RTE_DIM(packets); i++)
		packets[i] = make_packet(&(struct traffic){0}, i);
	packets[0]->pkt_len = packets[0]->data_len = RTE_ETHER_HDR_LEN - 1;
	while (packets[1]->nb_segs <= 48)
		rte_pktmbuf_chain(packets[1], rte_pktmbuf_alloc(rig.pool));
	for (int i = 0; i < 2; i++)
		assert_true(rte_eth_tx_prepare(PORT, 0, &packets[i], 1) == 0 &&
			    rte_errno == EINVAL);
	packets[2]->ol_flags = RTE_MBUF_F_TX_TCP_SEG;
	assert_true(rte_eth_tx_prepare(PORT, 0, &packets[2], 1) == 0 && rte_errno == ENOTSUP);
	packets[2]->ol_flags = 0;

	assert_int_equal(rte_eth_tx_burst(PORT, 0, packets, 3), 3);
	assert_int_equal(check_packet(receive_one(0), 0), 2);
	WAIT_FOR(rig.errors.count == 2);
	assert_int_equal(rig.errors.list[0].error.packet_length, RTE_ETHER_HDR_LEN - 1);
	assert_int_equal(rig.errors.list[1].error.packet_segments, 49);
	assert_int_equal(rig.errors.list[1].error.source, FAULT_SOURCE_DRIVER);
	assert_true(xstat("qp_errors_local_length") == 2 && stats().oerrors == 2);
}

static void
a_packet_that_others_hold_is_not_freed(void **state __rte_unused)
{
	struct rte_mbuf *packet;
	int freed = 0;

	start(.queues = 1);
	packet = make_packet(&(struct traffic){0}, 7);
	send_one(0, rte_pktmbuf_clone(packet, rig.pool));
	rte_mbuf_refcnt_update(packet, 1);
	send_one(0, packet);
	for (int i = 0; i < 2; i++)
		assert_int_equal(check_packet(receive_one(0), 0), 7);
	WAIT_FOR((freed += rte_eth_tx_done_cleanup(PORT, 0, 0), rte_mbuf_refcnt_read(packet) == 1));
	assert_in_range(freed, 1, 2);
	rte_pktmbuf_free(packet);
}

int
check_traffic(void)
{
	const struct CMUnitTest checks[] = {
		CHECK(one_queue_over_a_thousand_wraps),
		CHECK(four_queues_share_the_traffic),
		CHECK(packets_of_many_segments),
		CHECK(jumbo_frames_are_scattered),
		CHECK(the_key_the_table_and_the_types_change_while_it_runs),
		CHECK(no_checksum_is_called_bad_and_fragments_hash_by_address),
		CHECK(the_address_and_the_modes_choose_what_is_taken),
		CHECK(it_is_stopped_reshaped_and_started_again),
		CHECK(a_packet_that_is_no_frame_is_refused_alone),
		CHECK(a_packet_that_others_hold_is_not_freed),
	};

	return cmocka_run_group_tests(checks, NULL, NULL);
}
