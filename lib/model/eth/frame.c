/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "frame.h"

#define SOURCE_IP 0xc6120001 /* 198.18.0.1 */
#define DESTINATION_IP 0xc6120002
#define FIRST_SOURCE_PORT 1024
#define DISCARD_PORT 9

const uint8_t frame_own_mac[ETH_ALEN] = {0x02, 0x6e, 0x69, 0x63, 0x00, 0x01};
static const uint8_t peer_mac[ETH_ALEN] = {0x02, 0x6e, 0x69, 0x63, 0x00, 0x02};

static uint16_t
load16(const struct frame *frame, size_t at)
{
	return frame->bytes[at] << 8 | frame->bytes[at + 1];
}

static void
store16(struct frame *frame, size_t at, uint16_t value)
{
	frame->bytes[at] = value >> 8;
	frame->bytes[at + 1] = value;
}

static void
parse_l2(const struct frame *frame, struct frame_headers *headers)
{
	size_t at = ETH_HLEN;
	uint16_t type = load16(frame, at - sizeof(type));

	while ((type == ETH_P_8021Q || type == ETH_P_8021AD) &&
	       at + FRAME_VLAN_BYTES <= frame->length) {
		if (headers->vlan_type == 0) {
			headers->vlan_type = type;
			headers->vlan = load16(frame, at);
		}
		at += FRAME_VLAN_BYTES;
		type = load16(frame, at - sizeof(type));
	}
	headers->ethertype = type;
	headers->l3 = headers->l4 = headers->end = at;
}

static void
parse_ipv4(const struct frame *frame, struct frame_headers *headers)
{
	size_t room = frame->length - headers->l3, size;
	struct iphdr ip;

	if (room < sizeof(ip))
		return;
	memcpy(&ip, frame->bytes + headers->l3, sizeof(ip));
	size = ip.ihl * sizeof(uint32_t);
	if (ip.version != 4 || size < sizeof(ip) || size > be16toh(ip.tot_len) ||
	    be16toh(ip.tot_len) > room)
		return;
	headers->l3_type = PRM_L3_IPV4;
	headers->protocol = ip.protocol;
	headers->fragment = be16toh(ip.frag_off) & (IP_MF | IP_OFFMASK);
	headers->l4 = headers->l3 + size;
	headers->end = headers->l3 + be16toh(ip.tot_len);
	headers->addresses = headers->l3 + offsetof(struct iphdr, saddr);
	headers->address_size = sizeof(ip.saddr);
}

static void
parse_ipv6(const struct frame *frame, struct frame_headers *headers)
{
	size_t room = frame->length - headers->l3;
	struct ip6_hdr ip;

	if (room < sizeof(ip))
		return;
	memcpy(&ip, frame->bytes + headers->l3, sizeof(ip));
	if (ip.ip6_vfc >> 4 != 6 || sizeof(ip) + be16toh(ip.ip6_plen) > room)
		return;
	headers->l3_type = PRM_L3_IPV6;
	headers->protocol = ip.ip6_nxt;
	headers->fragment = ip.ip6_nxt == IPPROTO_FRAGMENT;
	headers->l4 = headers->l3 + sizeof(ip);
	headers->end = headers->l4 + be16toh(ip.ip6_plen);
	headers->addresses = headers->l3 + offsetof(struct ip6_hdr, ip6_src);
	headers->address_size = sizeof(ip.ip6_src);
}

static void
parse_l4(const struct frame *frame, struct frame_headers *headers)
{
	size_t room = headers->end - headers->l4, size;
	struct tcphdr tcp;

	headers->payload = headers->l4;
	if (headers->fragment)
		return;
	if (headers->protocol == IPPROTO_UDP && room >= sizeof(struct udphdr)) {
		headers->l4_type = PRM_L4_UDP;
		headers->payload += sizeof(struct udphdr);
	} else if (headers->protocol == IPPROTO_TCP && room >= sizeof(tcp)) {
		memcpy(&tcp, frame->bytes + headers->l4, sizeof(tcp));
		size = MIN(room, MAX(sizeof(tcp), tcp.doff * sizeof(uint32_t)));
		headers->payload += size;
		if (!tcp.ack)
			headers->l4_type = PRM_L4_TCP;
		else
			headers->l4_type = size == room ? PRM_L4_TCP_EMPTY_ACK : PRM_L4_TCP_ACK;
	}
}

void
frame_parse(const struct frame *frame, struct frame_headers *headers)
{
	*headers = (struct frame_headers){0};
	parse_l2(frame, headers);
	if (headers->ethertype == ETH_P_IP)
		parse_ipv4(frame, headers);
	else if (headers->ethertype == ETH_P_IPV6)
		parse_ipv6(frame, headers);
	parse_l4(frame, headers);
}

enum eth_cast
frame_cast(const struct frame *frame)
{
	if (memcmp(frame->bytes, "\xff\xff\xff\xff\xff\xff", ETH_ALEN) == 0)
		return ETH_BROADCAST;
	return frame->bytes[0] & 1 ? ETH_MULTICAST : ETH_UNICAST;
}

static uint16_t
sum_bytes(const struct frame *frame, size_t at, size_t end, uint32_t sum)
{
	for (; at + 1 < end; at += 2)
		sum += load16(frame, at);
	if (at < end)
		sum += frame->bytes[at] << 8;
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return sum;
}

static uint16_t
sum_l4(const struct frame *frame, const struct frame_headers *headers)
{
	uint16_t pseudo_header =
		sum_bytes(frame, headers->addresses, headers->addresses + 2 * headers->address_size,
			  headers->protocol + headers->end - headers->l4);

	return sum_bytes(frame, headers->l4, headers->end, pseudo_header);
}

static size_t
l4_checksum_at(const struct frame_headers *headers)
{
	return headers->l4 + (headers->l4_type == PRM_L4_UDP ? offsetof(struct udphdr, check)
							     : offsetof(struct tcphdr, check));
}

uint16_t
frame_sum(const struct frame *frame, const struct frame_headers *headers)
{
	return sum_bytes(frame, headers->l3, headers->end, 0);
}

bool
frame_l3_ok(const struct frame *frame, const struct frame_headers *headers)
{
	if (headers->l3_type == PRM_L3_IPV4)
		return sum_bytes(frame, headers->l3, headers->l4, 0) == UINT16_MAX;
	return headers->l3_type == PRM_L3_IPV6;
}

bool
frame_l4_ok(const struct frame *frame, const struct frame_headers *headers)
{
	if (headers->l4_type == PRM_L4_NONE)
		return false;
	if (headers->l4_type == PRM_L4_UDP && load16(frame, l4_checksum_at(headers)) == 0)
		return headers->l3_type == PRM_L3_IPV4;
	return sum_l4(frame, headers) == UINT16_MAX;
}

void
frame_fill_l3_checksum(struct frame *frame, const struct frame_headers *headers)
{
	size_t at = headers->l3 + offsetof(struct iphdr, check);

	if (headers->l3_type != PRM_L3_IPV4)
		return;
	store16(frame, at, 0);
	store16(frame, at, ~sum_bytes(frame, headers->l3, headers->l4, 0));
}

void
frame_fill_l4_checksum(struct frame *frame, const struct frame_headers *headers)
{
	size_t at = l4_checksum_at(headers);
	uint16_t checksum;

	if (headers->l4_type == PRM_L4_NONE)
		return;
	store16(frame, at, 0);
	checksum = ~sum_l4(frame, headers);
	/* To UDP, zero would mean that there is no checksum. */
	store16(frame, at, checksum == 0 && headers->l4_type == PRM_L4_UDP ? UINT16_MAX : checksum);
}

void
frame_make(struct frame *frame, const uint8_t to[ETH_ALEN], size_t length, unsigned int flow)
{
	struct ether_header ethernet = {.ether_type = htobe16(ETH_P_IP)};
	const struct iphdr ip = {
		.version = 4,
		.ihl = sizeof(ip) / sizeof(uint32_t),
		.tot_len = htobe16(length - ETH_HLEN),
		.ttl = IPDEFTTL,
		.protocol = IPPROTO_UDP,
		.saddr = htobe32(SOURCE_IP),
		.daddr = htobe32(DESTINATION_IP),
	};
	const struct udphdr udp = {
		.source = htobe16(FIRST_SOURCE_PORT + flow),
		.dest = htobe16(DISCARD_PORT),
		.len = htobe16(length - ETH_HLEN - sizeof(ip)),
	};
	struct frame_headers headers;

	frame->length = length;
	for (size_t i = 0; i < length; i++)
		frame->bytes[i] = i;
	memcpy(ethernet.ether_dhost, to, ETH_ALEN);
	memcpy(ethernet.ether_shost, peer_mac, ETH_ALEN);
	memcpy(frame->bytes, &ethernet, ETH_HLEN);
	memcpy(frame->bytes + ETH_HLEN, &ip, sizeof(ip));
	memcpy(frame->bytes + ETH_HLEN + sizeof(ip), &udp, sizeof(udp));
	frame_parse(frame, &headers);
	frame_fill_l3_checksum(frame, &headers);
	frame_fill_l4_checksum(frame, &headers);
}
