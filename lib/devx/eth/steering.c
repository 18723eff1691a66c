/* SPDX-License-Identifier: BSD-3-Clause */

/* From the wire to an RQ: rules pick a TIR, whose hash picks an entry of the RQT. */

#include <net/ethernet.h>
#include <netinet/in.h>

#include "private.h"

#define MULTICAST_BIT 0x01

static const struct {
	uint16_t ethertype;
	uint8_t protocol;
} kinds[DEVX_ETH_KINDS] = {
	[DEVX_ETH_IPV4_TCP] = {ETH_P_IP, IPPROTO_TCP},
	[DEVX_ETH_IPV4_UDP] = {ETH_P_IP, IPPROTO_UDP},
	[DEVX_ETH_IPV6_TCP] = {ETH_P_IPV6, IPPROTO_TCP},
	[DEVX_ETH_IPV6_UDP] = {ETH_P_IPV6, IPPROTO_UDP},
	[DEVX_ETH_IPV4] = {ETH_P_IP},
	[DEVX_ETH_IPV6] = {ETH_P_IPV6},
};

static int
write_rqt(struct devx_eth *eth, const struct devx_eth_steering *steering, struct util_error *error)
{
	uint8_t in[PRM_ETH_COMMAND_BYTES + DEVX_RSS_TABLE_SIZE * PRM_RQT_ENTRY_BYTES] = {0};
	size_t size = PRM_ETH_COMMAND_BYTES + (size_t)steering->table_size * PRM_RQT_ENTRY_BYTES;
	uint8_t *context = in + PRM_ETH_CONTEXT_AT;

	prm_set(context, PRM_RQT_SIZE, steering->table_size);
	for (size_t i = 0; i < steering->table_size; i++)
		prm_set(context + PRM_RQT_LIST_AT + i * PRM_RQT_ENTRY_BYTES, PRM_RQT_ENTRY_RQ,
			steering->rqs[i]);
	if (devx_object_exists(&eth->rqt)) {
		devx_header(in, PRM_OP_MODIFY_RQT, eth->rqt.number);
		prm_set(in, PRM_MODIFY_RQT_LIST, 1);
		return devx_object_modify(eth->devx, &eth->rqt, in, size, error);
	}
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_RQT);
	prm_set(context, PRM_RQT_MAX_SIZE, steering->table_size);
	return devx_object_create(eth->devx, &eth->rqt, in, size, error);
}

static int
create_tir(struct devx_eth *eth, enum devx_eth_kind kind, struct util_error *error)
{
	uint8_t in[PRM_ETH_COMMAND_BYTES] = {0}, *context = in + PRM_ETH_CONTEXT_AT;
	unsigned int fields = 0;

	if (kinds[kind].ethertype != 0)
		fields |= PRM_HASH_SOURCE_IP | PRM_HASH_DESTINATION_IP;
	if (kinds[kind].protocol != 0)
		fields |= PRM_HASH_SOURCE_PORT | PRM_HASH_DESTINATION_PORT;
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_TIR);
	prm_set(context, PRM_TIR_TRANSPORT_DOMAIN, eth->domain.number);
	prm_set(context, PRM_TIR_BLOCK_OWN_UNICAST, 1);
	prm_set(context, PRM_TIR_BLOCK_OWN_MULTICAST, 1);
	prm_set(context, PRM_TIR_INDIRECT, 1);
	prm_set(context, PRM_TIR_RQT, eth->rqt.number);
	prm_set(context, PRM_TIR_HASH_FUNCTION, PRM_HASH_TOEPLITZ);
	prm_set(context, PRM_TIR_HASH_IPV6, kinds[kind].ethertype == ETH_P_IPV6);
	prm_set(context, PRM_TIR_HASH_UDP, kinds[kind].protocol == IPPROTO_UDP);
	prm_set(context, PRM_TIR_HASH_FIELDS, fields);
	memcpy(context + PRM_TIR_KEY_AT, eth->steering.key, PRM_TIR_KEY_BYTES);
	return devx_object_create(eth->devx, &eth->tirs[kind], in, sizeof(in), error);
}

static void
match_address(const struct devx_eth *eth, enum eth_filter filter, struct eth_match *match)
{
	uint8_t *mask = match->mask + PRM_MATCH_DESTINATION_MAC_AT;
	uint8_t *value = match->value + PRM_MATCH_DESTINATION_MAC_AT;

	if (filter == ETH_FILTER_OWN || filter == ETH_FILTER_BROADCAST) {
		memset(mask, UINT8_MAX, ETH_ALEN);
		memcpy(value, filter == ETH_FILTER_OWN ? eth->steering.mac : mask, ETH_ALEN);
	} else if (filter == ETH_FILTER_MULTICAST) {
		mask[0] = value[0] = MULTICAST_BIT;
	}
}

static void
match_field(struct eth_match *match, unsigned int field, uint32_t value)
{
	prm_set(match->mask, field, UINT32_MAX);
	prm_set(match->value, field, value);
}

static int
add_rule(struct devx_eth *eth, enum eth_filter filter, enum devx_eth_kind kind,
	 struct util_error *error)
{
	struct eth_match match = {0};
	int ret = devx_object_exists(&eth->tirs[kind]) ? 0 : create_tir(eth, kind, error);

	match_address(eth, filter, &match);
	if (kinds[kind].ethertype != 0)
		match_field(&match, PRM_MATCH_ETHERTYPE, kinds[kind].ethertype);
	if (kinds[kind].protocol != 0) {
		match_field(&match, PRM_MATCH_IP_PROTOCOL, kinds[kind].protocol);
		/* Most fragments have no ports, and all of a packet's must reach one queue. */
		match_field(&match, PRM_MATCH_FRAGMENT, 0);
	}
	return ret < 0 ? ret : eth_rule_add(eth, filter, kind, &match, error);
}

static int
add_filter(struct devx_eth *eth, enum eth_filter filter, struct util_error *error)
{
	int ret = 0;

	for (unsigned int kind = 0; ret == 0 && kind < DEVX_ETH_KINDS; kind++)
		if (eth->steering.hashed[kind] || kind == DEVX_ETH_OTHER)
			ret = add_rule(eth, filter, kind, error);
	return ret;
}

static int
remove_filter(struct devx_eth *eth, enum eth_filter filter, struct util_error *error)
{
	int ret = 0;

	for (unsigned int kind = DEVX_ETH_KINDS; ret == 0 && kind-- > 0;)
		ret = eth_rule_remove(eth, &eth->rules[filter][kind], error);
	return ret;
}

static int
remove_tirs(struct devx_eth *eth, struct util_error *error)
{
	int ret = 0;

	for (unsigned int filter = 0; ret == 0 && filter < ETH_FILTERS; filter++)
		ret = remove_filter(eth, filter, error);
	for (unsigned int kind = 0; ret == 0 && kind < DEVX_ETH_KINDS; kind++)
		ret = eth_try_destroy(eth, &eth->tirs[kind], error);
	return ret;
}

#define DIFFERS(a, b, member) (memcmp((a)->member, (b)->member, sizeof((a)->member)) != 0)

int
devx_eth_steer(struct devx_eth *eth, const struct devx_eth_steering *steering,
	       struct util_error *error)
{
	const bool wanted[ETH_FILTERS] = {true, true, steering->all_multicast,
					  steering->promiscuous};
	int ret = 0;

	if (DIFFERS(steering, &eth->steering, hashed) || DIFFERS(steering, &eth->steering, key))
		ret = remove_tirs(eth, error);
	if (ret == 0 && DIFFERS(steering, &eth->steering, mac))
		ret = remove_filter(eth, ETH_FILTER_OWN, error);
	if (ret == 0 && (!devx_object_exists(&eth->rqt) || DIFFERS(steering, &eth->steering, rqs)))
		ret = write_rqt(eth, steering, error);
	if (ret < 0)
		return ret;
	eth->steering = *steering;
	for (unsigned int filter = 0; ret == 0 && filter < ETH_FILTERS; filter++)
		ret = (wanted[filter] ? add_filter : remove_filter)(eth, filter, error);
	return ret < 0 ? ret : eth_set_vport_filter(eth, steering, error);
}

void
devx_eth_unsteer(struct devx_eth *eth)
{
	/* One rule that stays is no reason to keep the others' traffic. */
	for (unsigned int filter = 0; filter < ETH_FILTERS; filter++)
		for (unsigned int kind = DEVX_ETH_KINDS; kind-- > 0;)
			eth_rule_remove(eth, &eth->rules[filter][kind], eth_leftover(eth));
	for (unsigned int kind = 0; kind < DEVX_ETH_KINDS; kind++)
		devx_object_destroy(eth->devx, &eth->tirs[kind], eth_leftover(eth));
	devx_object_destroy(eth->devx, &eth->table, eth_leftover(eth));
	devx_object_destroy(eth->devx, &eth->rqt, eth_leftover(eth));
}
