/* SPDX-License-Identifier: BSD-3-Clause */

/* The vport and the physical port: address, MTU, link and traffic counts. */

#include "private.h"

#define GUID UINT64_C(0x006e69fffe630001)
#define LEAST_MTU 68
#define SPEED_MBPS 100000

bool
eth_link_up(const struct model *model)
{
	return !model->eth.unplugged && !model->eth.admin_down;
}

void
eth_set_link(struct model *model, bool unplugged, bool admin_down)
{
	bool was_up = eth_link_up(model);

	model->eth.unplugged = unplugged;
	model->eth.admin_down = admin_down;
	if (eth_link_up(model) != was_up)
		model_raise_port_event(model, !was_up);
}

bool
eth_fits_mtu(const struct model *model, size_t length)
{
	return length + ETH_FCS_LEN <= model->eth.port_mtu;
}

void
eth_count(struct eth_direction *direction, const struct frame *frame)
{
	struct eth_traffic *traffic = &direction->by_cast[frame_cast(frame)];

	traffic->packets++;
	traffic->bytes += frame->length;
	direction->all.packets++;
	direction->all.bytes += frame->length;
}

int
eth_query_vport_state(struct model *model, struct model_request *request)
{
	prm_set(request->out, PRM_VPORT_ADMIN_UP, 1);
	prm_set(request->out, PRM_VPORT_UP, eth_link_up(model));
	return 0;
}

int
eth_query_vport(struct model *model, struct model_request *request)
{
	uint8_t *context = (uint8_t *)request->out + PRM_QUERY_VPORT_CONTEXT_AT;

	prm_set(context, PRM_VPORT_INLINE_MODE, model->eth.inline_mode);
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

/* With no switch in front of it, the vport hears everything, whatever its lists and modes say. */
int
eth_modify_vport(struct model *model, struct model_request *request)
{
	const uint8_t *context = (const uint8_t *)request->in + PRM_MODIFY_VPORT_CONTEXT_AT;

	if (prm_get(request->in, PRM_MODIFY_VPORT_LIST) &&
	    request->in_size < PRM_MODIFY_VPORT_IN_BYTES + prm_get(context, PRM_VPORT_LIST_SIZE) *
								   PRM_VPORT_LIST_ENTRY_BYTES)
		return model_refuse(request, PRM_STATUS_BAD_INPUT_LENGTH, "the vport list is cut");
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
eth_query_vport_counters(struct model *model, struct model_request *request)
{
	uint8_t *at = (uint8_t *)request->out + PRM_VPORT_TRAFFIC_AT;

	for (unsigned int cast = 0; cast < ETH_CASTS; cast++, at += PRM_VPORT_TRAFFIC_BYTES) {
		prm_set64(at, PRM_VPORT_RX_PACKETS_64, model->eth.rx.by_cast[cast].packets);
		prm_set64(at, PRM_VPORT_RX_BYTES_64, model->eth.rx.by_cast[cast].bytes);
		prm_set64(at, PRM_VPORT_TX_PACKETS_64, model->eth.tx.by_cast[cast].packets);
		prm_set64(at, PRM_VPORT_TX_BYTES_64, model->eth.tx.by_cast[cast].bytes);
	}
	return 0;
}

int
eth_access_pmtu(struct model *model, struct model_request *request, void *data,
		UTIL_UNUSED size_t size, bool write)
{
	unsigned int mtu = prm_get(data, PRM_PMTU_ADMIN);

	if (write && (mtu < LEAST_MTU || mtu > ETH_LARGEST_MTU))
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the MTU is out of range");
	if (write)
		model->eth.port_mtu = mtu;
	prm_set(data, PRM_PMTU_MAX, ETH_LARGEST_MTU);
	prm_set(data, PRM_PMTU_ADMIN, model->eth.port_mtu);
	prm_set(data, PRM_PMTU_OPERATIONAL, model->eth.port_mtu);
	return 0;
}

int
eth_access_paos(struct model *model, UTIL_UNUSED struct model_request *request, void *data,
		UTIL_UNUSED size_t size, bool write)
{
	if (write && prm_get(data, PRM_PAOS_SET_ADMIN))
		eth_set_link(model, model->eth.unplugged,
			     prm_get(data, PRM_PAOS_ADMIN) != PRM_PAOS_UP);
	prm_set(data, PRM_PAOS_ADMIN, model->eth.admin_down ? PRM_PAOS_DOWN : PRM_PAOS_UP);
	prm_set(data, PRM_PAOS_OPERATIONAL, eth_link_up(model) ? PRM_PAOS_UP : PRM_PAOS_DOWN);
	return 0;
}

int
eth_access_ptys(struct model *model, UTIL_UNUSED struct model_request *request, void *data,
		UTIL_UNUSED size_t size, UTIL_UNUSED bool write)
{
	bool up = eth_link_up(model);

	prm_set(data, PRM_PTYS_SUPPORTED, PRM_PTYS_100G_CR4);
	prm_set(data, PRM_PTYS_ADMIN, PRM_PTYS_100G_CR4);
	prm_set(data, PRM_PTYS_OPERATIONAL, up ? PRM_PTYS_100G_CR4 : 0);
	prm_set(data, PRM_PTYS_RATE, up ? SPEED_MBPS / PRM_PTYS_RATE_MBPS : 0);
	return 0;
}
