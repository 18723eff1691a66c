/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stdlib.h>

#include <rte_thash.h>

#include "rig.h"

#define NUMBER_AT 8 /* in the source address */
#define L3_AT RTE_ETHER_HDR_LEN
#define KEY_BYTES 40

struct layout {
	bool ipv6, tcp;
	size_t l4, l4_checksum;
};

static struct layout
layout_of(uint32_t number, uint32_t length)
{
	struct layout layout = {
		.ipv6 = number & 1 &&
			length >= L3_AT + sizeof(struct ip6_hdr) + sizeof(struct tcphdr),
		.tcp = number & 2,
	};

	layout.l4 = L3_AT + (layout.ipv6 ? sizeof(struct ip6_hdr) : sizeof(struct iphdr));
	layout.l4_checksum = layout.l4 + (layout.tcp ? offsetof(struct tcphdr, check)
						     : offsetof(struct udphdr, check));
	return layout;
}

static uint32_t
scramble(uint32_t value)
{
	value = (value ^ value >> 15) * 2654435761U + 1;
	return value ^ value >> 13;
}

static void
put16(uint8_t *at, uint16_t value)
{
	memcpy(at, &value, sizeof(value));
}

/* Addresses, ports and payload are noise. */
void
make_frame(uint8_t *frame, uint32_t number, uint32_t length)
{
	const struct layout layout = layout_of(number, length);
	const uint8_t protocol = layout.tcp ? IPPROTO_TCP : IPPROTO_UDP;
	alignas(struct ip6_hdr) uint8_t aligned[MAX_FRAME + sizeof(uint32_t)];
	struct iphdr *ip = (void *)aligned;
	struct ip6_hdr *ip6 = (void *)aligned;
	uint8_t *l4 = aligned + layout.l4 - L3_AT;

	for (uint32_t at = 0, noise = number; at < length; at += sizeof(noise)) {
		noise = scramble(noise);
		memcpy(aligned + at, &noise, sizeof(noise));
	}
	if (layout.ipv6)
		ip6->ip6_ctlun.ip6_un1 = (struct ip6_hdrctl){
			htonl(6 << 28), htons(length - layout.l4), protocol, IPDEFTTL};
	else
		*ip = (struct iphdr){.version = IPVERSION,
				     .ihl = sizeof(*ip) / sizeof(uint32_t),
				     .tot_len = htons(length - L3_AT),
				     .ttl = IPDEFTTL,
				     .protocol = protocol,
				     .saddr = ip->saddr,
				     .daddr = ip->daddr};
	if (layout.tcp)
		((struct tcphdr *)(void *)l4)->doff = sizeof(struct tcphdr) / sizeof(uint32_t);
	else
		((struct udphdr *)(void *)l4)->len = htons(length - layout.l4);
	put16(aligned + layout.l4_checksum - L3_AT, 0);
	memcpy(frame + L3_AT, aligned, length - L3_AT);
	put16(frame + layout.l4_checksum, layout.ipv6 ? rte_ipv6_udptcp_cksum((void *)ip6, l4)
						      : rte_ipv4_udptcp_cksum((void *)ip, l4));
	if (!layout.ipv6)
		put16(frame + L3_AT + offsetof(struct iphdr, check), rte_ipv4_cksum((void *)ip));
	rte_eth_macaddr_get(PORT, (struct rte_ether_addr *)(void *)frame);
	put16(frame + RTE_ETHER_ADDR_LEN, htons(RTE_ETHER_LOCAL_ADMIN_ADDR << 8));
	memcpy(frame + NUMBER_AT, &number, sizeof(number));
	put16(frame + offsetof(struct rte_ether_hdr, ether_type),
	      htons(layout.ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4));
}

static uint64_t
leave_checksums_out(uint8_t *frame, struct layout layout)
{
	put16(frame + layout.l4_checksum, 0);
	if (!layout.ipv6)
		put16(frame + L3_AT + offsetof(struct iphdr, check), 0);
	return (layout.ipv6 ? RTE_MBUF_F_TX_IPV6 : RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM) |
	       (layout.tcp ? RTE_MBUF_F_TX_TCP_CKSUM : RTE_MBUF_F_TX_UDP_CKSUM);
}

/* Segments are cut anywhere, so some split a header and some are empty. */
struct rte_mbuf *
make_packet(const struct traffic *traffic, uint32_t number)
{
	uint32_t shortest = traffic->shortest ?: 60, longest = traffic->longest ?: 1514;
	uint32_t noise = scramble(~number), length = shortest + noise % (longest - shortest + 1);
	uint32_t segments = 1 + scramble(noise) % (traffic->segments ?: 1);
	alignas(uint16_t) uint8_t frame[MAX_FRAME];
	struct rte_mbuf *packet = NULL;
	uint64_t flags = 0;

	make_frame(frame, number, length);
	if (traffic->offload_checksums)
		flags = leave_checksums_out(frame, layout_of(number, length));
	for (uint32_t done = 0, i = 1; done < length; i++) {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(traffic->pool ?: rig.pool);
		uint32_t part;

		assert_non_null(mbuf);
		noise = scramble(noise);
		part = MIN(length - done, i < segments ? noise % 40 : rte_pktmbuf_tailroom(mbuf));
		memcpy(rte_pktmbuf_append(mbuf, part), frame + done, part);
		done += part;
		if (packet == NULL)
			packet = mbuf;
		else
			rte_pktmbuf_chain(packet, mbuf);
	}
	packet->ol_flags |= flags;
	return packet;
}

/* DPDK's Toeplitz function judges the hash, under the key and table that the port tells. */
static void
check_spread(const struct rte_mbuf *packet, const uint8_t *frame, struct layout layout,
	     uint16_t queue)
{
	struct rte_eth_rss_reta_entry64 table[RTE_ETH_RSS_RETA_SIZE_512 / RTE_ETH_RETA_GROUP_SIZE];
	alignas(uint32_t) uint8_t key[KEY_BYTES];
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = sizeof(key)};
	uint32_t tuple[RTE_THASH_V6_L4_LEN], words = layout.ipv6 ? 8 : 2, entry;

	assert_int_equal(rte_eth_dev_rss_hash_conf_get(PORT, &conf), 0);
	memcpy(tuple, frame + layout.l4 - words * sizeof(uint32_t), (words + 1) * sizeof(uint32_t));
	words += (conf.rss_hf & (layout.tcp ? RTE_ETH_RSS_TCP : RTE_ETH_RSS_UDP)) != 0;
	for (uint32_t i = 0; i < words; i++)
		tuple[i] = ntohl(tuple[i]);
	assert_int_equal(packet->hash.rss, rte_softrss(tuple, words, key));

	entry = packet->hash.rss % RTE_ETH_RSS_RETA_SIZE_512;
	for (size_t i = 0; i < RTE_DIM(table); i++)
		table[i].mask = i == entry / RTE_ETH_RETA_GROUP_SIZE ? UINT64_MAX : 0;
	assert_int_equal(rte_eth_dev_rss_reta_query(PORT, table, RTE_ETH_RSS_RETA_SIZE_512), 0);
	assert_int_equal(
		table[entry / RTE_ETH_RETA_GROUP_SIZE].reta[entry % RTE_ETH_RETA_GROUP_SIZE],
		queue);
}

uint32_t
check_packet(struct rte_mbuf *packet, uint16_t queue)
{
	alignas(uint16_t) uint8_t sent[MAX_FRAME], copy[MAX_FRAME];
	const uint8_t *frame = rte_pktmbuf_read(packet, 0, packet->pkt_len, copy);
	struct layout layout;
	const char *flaw;
	uint32_t number;

	if (rte_mbuf_check(packet, true, &flaw) != 0)
		fail_msg("%s", flaw);
	memcpy(&number, frame + NUMBER_AT, sizeof(number));
	layout = layout_of(number, packet->pkt_len);
	make_frame(sent, number, packet->pkt_len);
	assert_int_equal(memcmp(frame, sent, packet->pkt_len), 0);
	assert_int_equal(packet->port, PORT);
	assert_int_equal(packet->ol_flags & ~RTE_MBUF_F_EXTERNAL,
			 RTE_MBUF_F_RX_RSS_HASH | RTE_MBUF_F_RX_IP_CKSUM_GOOD |
				 RTE_MBUF_F_RX_L4_CKSUM_GOOD);
	assert_int_equal(packet->packet_type,
			 RTE_PTYPE_L2_ETHER | (layout.tcp ? RTE_PTYPE_L4_TCP : RTE_PTYPE_L4_UDP) |
				 (layout.ipv6 ? RTE_PTYPE_L3_IPV6_EXT_UNKNOWN
					      : RTE_PTYPE_L3_IPV4_EXT_UNKNOWN));
	check_spread(packet, frame, layout, queue);
	rte_pktmbuf_free(packet);
	return number;
}

void
send_one(uint16_t queue, struct rte_mbuf *packet)
{
	WAIT_FOR(rte_eth_tx_burst(PORT, queue, &packet, 1) == 1);
}

struct rte_mbuf *
receive_one(uint16_t queue)
{
	struct rte_mbuf *packet;

	WAIT_FOR(rte_eth_rx_burst(PORT, queue, &packet, 1) == 1);
	return packet;
}

unsigned int
discard_arrivals(void)
{
	struct rte_mbuf *packets[BURST];
	unsigned int total = 0;

	for (uint16_t queue = 0; queue < rte_eth_devices[PORT].data->nb_rx_queues; queue++)
		for (uint16_t count; (count = rte_eth_rx_burst(PORT, queue, packets, BURST)) > 0;) {
			rte_pktmbuf_free_bulk(packets, count);
			total += count;
		}
	return total;
}

/* Returns how many of @waiting, which is indexed by number from @first, have now come. */
static uint32_t
collect(uint32_t first, uint32_t waiting[BURST])
{
	struct rte_mbuf *packets[BURST];
	uint32_t total = 0;

	for (uint16_t queue = 0; queue < rte_eth_devices[PORT].data->nb_rx_queues; queue++) {
		uint16_t count = rte_eth_rx_burst(PORT, queue, packets, BURST);

		for (uint16_t i = 0; i < count; i++, total++) {
			uint32_t length = packets[i]->pkt_len;
			uint32_t place = check_packet(packets[i], queue) - first;

			assert_in_range(place, 0, BURST - 1);
			assert_int_equal(length, waiting[place]);
			waiting[place] = 0;
		}
	}
	return total;
}

/* One burst is under way at a time, so no Rx queue runs out. Its size drifts against the rings. */
uint64_t
exchange_traffic(struct traffic traffic)
{
	const struct rte_eth_dev_data *data = rte_eth_devices[PORT].data;
	struct rte_eth_rxq_info ring;
	uint32_t most = BURST;
	uint64_t bytes = 0;

	assert_int_equal(rte_eth_rx_queue_info_get(PORT, 0, &ring), 0);
	if (ring.scattered_rx)
		most = MIN(BURST, ring.nb_desc / 2 / BURST);
	for (uint32_t first = 0, round = 0, count; first < traffic.count; first += count, round++) {
		uint16_t queue = round % data->nb_tx_queues;
		uint32_t waiting[BURST] = {0}, sent = 0, received = 0;
		struct rte_mbuf *packets[BURST];

		count = MIN(traffic.count - first, most - round % 7 % most);
		for (uint32_t i = 0; i < count; i++) {
			packets[i] = make_packet(&traffic, first + i);
			bytes += waiting[i] = packets[i]->pkt_len;
		}
		assert_int_equal(rte_eth_tx_prepare(PORT, queue, packets, count), count);
		WAIT_FOR((sent += rte_eth_tx_burst(PORT, queue, packets + sent, count - sent)) ==
			 count);
		WAIT_FOR((received += collect(first, waiting)) == count);
	}
	return bytes;
}
