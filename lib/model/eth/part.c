/* SPDX-License-Identifier: BSD-3-Clause */

/* The Ethernet port as a part of the firmware: its tables, capabilities and polling. */

#include "private.h"

#define SEND_BUDGET 64
#define LEAST_PAUSE_NS (20 * NS_PER_US)
#define MOST_PAUSE_NS (20 * NS_PER_MS)
#define DEFAULT_MTU (ETH_DATA_LEN + PRM_MTU_OVERHEAD)

static const struct model_opcode opcodes[] = {
	{PRM_OP_QUERY_VPORT_STATE, 0, 0, eth_query_vport_state},
	{PRM_OP_QUERY_NIC_VPORT_CONTEXT, 0, PRM_QUERY_VPORT_OUT_BYTES, eth_query_vport},
	{PRM_OP_MODIFY_NIC_VPORT_CONTEXT, PRM_MODIFY_VPORT_IN_BYTES, 0, eth_modify_vport},
	{PRM_OP_SET_L2_TABLE_ENTRY, PRM_L2_ENTRY_BYTES, 0, eth_change_l2_table},
	{PRM_OP_DELETE_L2_TABLE_ENTRY, PRM_L2_ENTRY_BYTES, 0, eth_change_l2_table},
	{PRM_OP_CREATE_TIS, PRM_TIS_COMMAND_BYTES, 0, eth_create_tis},
	{PRM_OP_DESTROY_TIS, 0, 0, model_handle_destroy, MODEL_TIS},
	{PRM_OP_CREATE_SQ, PRM_ETH_COMMAND_BYTES, 0, eth_create_sq, MODEL_SQ},
	{PRM_OP_MODIFY_SQ, PRM_ETH_COMMAND_BYTES, 0, eth_modify_queue, MODEL_SQ},
	{PRM_OP_QUERY_SQ, 0, PRM_ETH_COMMAND_BYTES, eth_query_queue, MODEL_SQ},
	{PRM_OP_DESTROY_SQ, 0, 0, model_handle_destroy, MODEL_SQ},
	{PRM_OP_CREATE_RQ, PRM_ETH_COMMAND_BYTES, 0, eth_create_rq, MODEL_RQ},
	{PRM_OP_MODIFY_RQ, PRM_ETH_COMMAND_BYTES, 0, eth_modify_queue, MODEL_RQ},
	{PRM_OP_QUERY_RQ, 0, PRM_ETH_COMMAND_BYTES, eth_query_queue, MODEL_RQ},
	{PRM_OP_DESTROY_RQ, 0, 0, model_handle_destroy, MODEL_RQ},
	{PRM_OP_CREATE_TIR, PRM_ETH_COMMAND_BYTES, 0, eth_create_tir},
	{PRM_OP_MODIFY_TIR, PRM_ETH_COMMAND_BYTES, 0, eth_modify_tir},
	{PRM_OP_DESTROY_TIR, 0, 0, model_handle_destroy, MODEL_TIR},
	{PRM_OP_CREATE_RQT, PRM_ETH_COMMAND_BYTES, 0, eth_create_rqt},
	{PRM_OP_MODIFY_RQT, PRM_ETH_COMMAND_BYTES, 0, eth_modify_rqt},
	{PRM_OP_DESTROY_RQT, 0, 0, model_handle_destroy, MODEL_RQT},
	{PRM_OP_SET_FLOW_TABLE_ROOT, PRM_FLOW_COMMAND_BYTES, 0, eth_set_root},
	{PRM_OP_CREATE_FLOW_TABLE, PRM_FLOW_COMMAND_BYTES, 0, eth_create_table},
	{PRM_OP_MODIFY_FLOW_TABLE, PRM_FLOW_COMMAND_BYTES, 0, eth_modify_table},
	{PRM_OP_DESTROY_FLOW_TABLE, PRM_FLOW_COMMAND_BYTES, 0, eth_destroy_table, MODEL_FLOW_TABLE},
	{PRM_OP_CREATE_FLOW_GROUP, PRM_FLOW_GROUP_COMMAND_BYTES, 0, eth_create_group},
	{PRM_OP_DESTROY_FLOW_GROUP, PRM_FLOW_COMMAND_BYTES, 0, eth_destroy_group, MODEL_FLOW_GROUP},
	{PRM_OP_SET_FLOW_TABLE_ENTRY, PRM_FLOW_ENTRY_DESTINATIONS_AT, 0, eth_set_entry},
	{PRM_OP_DELETE_FLOW_TABLE_ENTRY, PRM_FLOW_COMMAND_BYTES, 0, eth_delete_entry},
	{0},
};

static const struct model_register registers[] = {
	{PRM_REG_PMTU, PRM_PMTU_BYTES, eth_access_pmtu},
	{0},
};

static const struct model_choice wires[] = {
	{"loopback", ETH_WIRE_LOOPBACK},
	{"sink", ETH_WIRE_SINK},
	{0},
};

static const struct model_choice inline_modes[] = {
	{"none", PRM_INLINE_NONE},
	{"l2", PRM_INLINE_L2},
	{"ip", PRM_INLINE_IP},
	{"tcp_udp", PRM_INLINE_TCP_UDP},
	{0},
};

static const struct model_switch switches[] = {
	{{"wire", MODEL_CHOICE, 0, ETH_WIRE_LOOPBACK, wires}, MODEL_AT(eth.wire)},
	{{"inline", MODEL_CHOICE, 0, PRM_INLINE_NONE, inline_modes}, MODEL_AT(eth.inline_mode)},
	{{"l2_table", MODEL_FLAG}, MODEL_AT(eth.has_l2_table)},
	{{0}},
};

static const struct model_tally tallies[] = {
	{"tx_packets", MODEL_AT(eth.tx.all.packets)},
	{"tx_bytes", MODEL_AT(eth.tx.all.bytes)},
	{"tx_errors", MODEL_AT(eth.tx.errors)},
	{"tx_injected", MODEL_AT(eth.tx.injected)},
	{"rx_packets", MODEL_AT(eth.rx.all.packets)},
	{"rx_bytes", MODEL_AT(eth.rx.all.bytes)},
	{"rx_errors", MODEL_AT(eth.rx.errors)},
	{"rx_injected", MODEL_AT(eth.rx.injected)},
	{"rx_out_of_buffer", MODEL_AT(eth.out_of_buffer)},
	{"rx_unsteered", MODEL_AT(eth.unsteered)},
	{"frames_dropped", MODEL_AT(eth.dropped)},
	{"flow_entries", MODEL_AT(eth.flow_entries)},
	{"local_lb", MODEL_AT(eth.loopback)},
	{"local_lb_enables", MODEL_AT(eth.loopback_enables)},
	{"port_mtu", MODEL_AT(eth.port_mtu)},
	{0},
};

/* What is left out keeps Linux and DPDK on plain WQEs and CQEs: no strides, no compression. */
static const struct {
	enum prm_cap_page page;
	unsigned int field;
	uint32_t value;
} fixed_capabilities[] = {
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_ETH_OFFLOADS, 1},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_NIC_FLOW_TABLE, 1},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_VPORT_COUNTERS, 1},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_DISABLE_UNICAST_LOOPBACK, 1},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_DISABLE_MULTICAST_LOOPBACK, 1},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_CQ_MODERATION, 1},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_RQ, ETH_LOG_MAX_OBJECTS},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_SQ, ETH_LOG_MAX_OBJECTS},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_TIR, ETH_LOG_MAX_OBJECTS},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_TIS, ETH_LOG_MAX_OBJECTS},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_RQT, ETH_LOG_MAX_OBJECTS},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_RQT_SIZE, ETH_LOG_MAX_RQT_SIZE},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_WQ_SIZE, ETH_LOG_MAX_QUEUE_SIZE},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_VLAN_LIST, 12},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_MULTICAST_LIST, 10},
	{PRM_CAP_PAGE_GENERAL, PRM_CAP_LOG_MAX_UNICAST_LIST, 7},
	{PRM_CAP_PAGE_ETHERNET, PRM_ETH_CAP_CHECKSUM, 1},
	{PRM_CAP_PAGE_ETHERNET, PRM_ETH_CAP_VLAN, 1},
	{PRM_CAP_PAGE_ETHERNET, PRM_ETH_CAP_SELF_LOOPBACK_MODIFIABLE, 1},
	/* Linux makes no netdev without this, but a WQE that asks for segmentation fails. */
	{PRM_CAP_PAGE_ETHERNET, PRM_ETH_CAP_LOG_MAX_LSO, 18},
	{PRM_CAP_PAGE_ETHERNET, PRM_ETH_CAP_LOG_RSS_TABLE, ETH_LOG_MAX_RQT_SIZE},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_SUPPORTED, 1},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_MODIFY_ENTRY, 1},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_MODIFY_ROOT, 1},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_MISS_TABLE, 1},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_MODIFY_TABLE, 1},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_LOG_MAX_SIZE, ETH_LOG_MAX_TABLE_SIZE},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_MAX_LEVEL, UINT8_MAX},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_LOG_MAX_TABLES, ETH_LOG_MAX_OBJECTS},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_LOG_MAX_DESTINATIONS, ETH_LOG_MAX_DESTINATIONS},
	{PRM_CAP_PAGE_FLOW_TABLE, PRM_FLOW_CAP_LOG_MAX_ENTRIES, ETH_LOG_MAX_TABLE_SIZE},
};

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	static const uint8_t inline_capabilities[] = {
		[PRM_INLINE_NONE] = PRM_INLINE_CAP_NOT_REQUIRED,
		[PRM_INLINE_L2] = PRM_INLINE_CAP_L2,
		[PRM_INLINE_IP] = PRM_INLINE_CAP_PER_VPORT,
		[PRM_INLINE_TCP_UDP] = PRM_INLINE_CAP_PER_VPORT,
	};

	for (size_t i = 0; i < UTIL_DIM(fixed_capabilities); i++)
		if (fixed_capabilities[i].page == type)
			prm_set(page, fixed_capabilities[i].field, fixed_capabilities[i].value);
	if (type == PRM_CAP_PAGE_GENERAL && model->eth.has_l2_table) {
		prm_set(page, PRM_CAP_ESWITCH_MANAGER, 1);
		prm_set(page, PRM_CAP_LOG_MAX_L2_TABLE, ETH_LOG_L2_ENTRIES);
	}
	if (type == PRM_CAP_PAGE_ETHERNET)
		prm_set(page, PRM_ETH_CAP_INLINE, inline_capabilities[model->eth.inline_mode]);
}

static void
reset(struct model *model)
{
	struct model_eth *eth = &model->eth;

	eth->roce = eth->promiscuous = eth->all_multicast = eth->stalled = false;
	eth->loopback = eth->unicast_loopback = eth->multicast_loopback = false;
	memset(eth->l2_table, 0, sizeof(eth->l2_table));
	eth->port_mtu = eth->vport_mtu = DEFAULT_MTU;
}

/* Finding a counter by its name is too slow to do for each frame. */
static void
grow(struct model *model)
{
	struct model_eth *eth = &model->eth;

	model_count_wire(model, false, eth->rx.uncounted.packets, eth->rx.uncounted.bytes);
	model_count_wire(model, true, eth->tx.uncounted.packets, eth->tx.uncounted.bytes);
	eth->rx.uncounted = eth->tx.uncounted = (struct eth_traffic){0};
}

static uint64_t
poll_queues(struct model *model, uint64_t now)
{
	uint64_t stream_due = eth_stream(model, now);
	bool watching = false, busy = false;
	struct eth_queue *queue;

	for (queue = model_object_first(model, MODEL_SQ); queue != NULL;
	     queue = model_object_next(queue))
		if (queue->flushing ||
		    (queue->state == PRM_ETH_QUEUE_READY && !model->host.traps_doorbells)) {
			watching = true;
			busy |= eth_send(model, queue, SEND_BUDGET);
		}
	for (queue = model_object_first(model, MODEL_RQ); queue != NULL;
	     queue = model_object_next(queue))
		if (queue->flushing) {
			watching = true;
			busy |= eth_flush_rq(model, queue);
		}
	if (busy) {
		model->eth.last_busy = now;
		return now;
	}
	if (!watching)
		return stream_due;
	/* The longer the queues have been idle, the less often they are looked at. */
	return now + MIN(MOST_PAUSE_NS, LEAST_PAUSE_NS + (now - model->eth.last_busy) / 16);
}

static void
doorbell(struct model *model, uint32_t uar, uint32_t number)
{
	struct eth_queue *sq = model_object_find(model, MODEL_SQ, number);

	if (sq != NULL && prm_get(sq->context + PRM_ETH_QUEUE_WQ_AT, PRM_WQ_UAR) == uar)
		eth_send(model, sq, 1U << sq->log_size);
}

const struct model_part model_eth_part = {
	.opcodes = opcodes,
	.registers = registers,
	.actions = eth_actions,
	.switches = switches,
	.tallies = tallies,
	.capabilities = capabilities,
	.reset = reset,
	.grow = grow,
	.poll = poll_queues,
	.doorbell = doorbell,
};
