/* SPDX-License-Identifier: BSD-3-Clause */

/* The vport: its address, its MTU, its loopback and its traffic counts. */

#include "private.h"

#define GUID UINT64_C(0x006e69fffe630001)
#define LEAST_MTU 68

bool
eth_fits_mtu(const struct model *model, size_t length)
{
	return length + ETH_FCS_LEN <= model->eth.port_mtu;
}

bool
eth_is_for_us(const struct model *model, const struct frame *frame)
{
	const struct model_eth *eth = &model->eth;

	if (!eth->has_l2_table || eth->promiscuous || frame_cast(frame) != ETH_UNICAST)
		return true;
	for (size_t i = 0; i < UTIL_DIM(eth->l2_table); i++)
		if (memcmp(eth->l2_table[i], frame->bytes, ETH_ALEN) == 0)
			return true;
	return false;
}

int
eth_change_l2_table(struct model *model, struct model_request *request)
{
	uint32_t index = prm_get(request->in, PRM_L2_ENTRY_INDEX);

	if (!model->eth.has_l2_table || request->uid != 0 || index >= UTIL_DIM(model->eth.l2_table))
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "no such L2 table entry");
	memset(model->eth.l2_table[index], 0, ETH_ALEN);
	if (request->opcode == PRM_OP_SET_L2_TABLE_ENTRY)
		memcpy(model->eth.l2_table[index],
		       (const uint8_t *)request->in + PRM_L2_ENTRY_MAC_AT, ETH_ALEN);
	return 0;
}

void
eth_count(struct model *model, bool sent, const struct frame *frame)
{
	eth_add(&(sent ? &model->eth.tx : &model->eth.rx)->uncounted, frame);
	model_count_vport(model, sent, frame_cast(frame), 1, frame->length);
}

int
eth_query_vport_state(struct model *model, struct model_request *request)
{
	prm_set(request->out, PRM_VPORT_ADMIN_UP, 1);
	prm_set(request->out, PRM_VPORT_UP, model->link.up);
	return 0;
}

int
eth_query_vport(struct model *model, struct model_request *request)
{
	uint8_t *context = (uint8_t *)request->out + PRM_QUERY_VPORT_CONTEXT_AT;

	prm_set(context, PRM_VPORT_INLINE_MODE, model->eth.inline_mode);
	prm_set(context, PRM_VPORT_NO_UNICAST_LOOPBACK, !model->eth.unicast_loopback);
	prm_set(context, PRM_VPORT_NO_MULTICAST_LOOPBACK, !model->eth.multicast_loopback);
	prm_set(context, PRM_VPORT_ROCE, model->eth.roce);
	prm_set(context, PRM_VPORT_MTU, model->eth.vport_mtu);
	prm_set64(context, PRM_VPORT_SYSTEM_GUID_64, GUID);
	prm_set64(context, PRM_VPORT_PORT_GUID_64, GUID);
	prm_set64(context, PRM_VPORT_NODE_GUID_64, GUID);
	prm_set(context, PRM_VPORT_ALL_MULTICAST, model->eth.all_multicast);
	prm_set(context, PRM_VPORT_PROMISCUOUS, model->eth.promiscuous);
	memcpy(context + PRM_VPORT_MAC_AT, frame_own_mac, ETH_ALEN);
	return 0;
}

static void
change_loopback(struct model_eth *eth, const void *in, const void *context)
{
	bool was_on = eth->loopback;

	if (prm_get(in, PRM_MODIFY_VPORT_UNICAST_LOOPBACK))
		eth->unicast_loopback = !prm_get(context, PRM_VPORT_NO_UNICAST_LOOPBACK);
	if (prm_get(in, PRM_MODIFY_VPORT_MULTICAST_LOOPBACK))
		eth->multicast_loopback = !prm_get(context, PRM_VPORT_NO_MULTICAST_LOOPBACK);
	eth->loopback = eth->unicast_loopback || eth->multicast_loopback;
	eth->loopback_enables += eth->loopback && !was_on;
}

/* With no e-switch in front of it, the vport hears everything, whatever its lists say. */
int
eth_modify_vport(struct model *model, struct model_request *request)
{
	const uint8_t *context = (const uint8_t *)request->in + PRM_MODIFY_VPORT_CONTEXT_AT;

	if (prm_get(request->in, PRM_MODIFY_VPORT_LIST) &&
	    request->in_size < PRM_MODIFY_VPORT_IN_BYTES + prm_get(context, PRM_VPORT_LIST_SIZE) *
								   PRM_VPORT_LIST_ENTRY_BYTES)
		return model_refuse(request, PRM_STATUS_BAD_INPUT_LENGTH, "the vport list is cut");
	change_loopback(&model->eth, request->in, context);
	if (prm_get(request->in, PRM_MODIFY_VPORT_MTU))
		model->eth.vport_mtu = prm_get(context, PRM_VPORT_MTU);
	if (prm_get(request->in, PRM_MODIFY_VPORT_ROCE))
		model->eth.roce = prm_get(context, PRM_VPORT_ROCE);
	if (prm_get(request->in, PRM_MODIFY_VPORT_PROMISCUOUS)) {
		model->eth.all_multicast = prm_get(context, PRM_VPORT_ALL_MULTICAST);
		model->eth.promiscuous = prm_get(context, PRM_VPORT_PROMISCUOUS);
	}
	return 0;
}

int
eth_access_pmtu(struct model *model, struct model_access *access)
{
	unsigned int mtu = prm_get(access->data, PRM_PMTU_ADMIN);

	if (access->write && (mtu < LEAST_MTU || mtu > ETH_LARGEST_MTU))
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM,
				    "the MTU is out of range");
	if (access->write)
		model->eth.port_mtu = mtu;
	prm_set(access->data, PRM_PMTU_MAX, ETH_LARGEST_MTU);
	prm_set(access->data, PRM_PMTU_ADMIN, model->eth.port_mtu);
	prm_set(access->data, PRM_PMTU_OPERATIONAL, model->eth.port_mtu);
	return 0;
}
