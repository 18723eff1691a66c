/* SPDX-License-Identifier: BSD-3-Clause */

/* Traffic, damage, drops and pause that exist only in the counters, so that any rate is cheap. */

#include <stdio.h>

#include "state.h"

/* Healthy traffic brings these with it: corrected bits a second, and packets for each other one. */
#define HEALTHY_CORRECTED_BITS 100
#define PACKETS_PER_PAUSE 500000
#define PACKETS_PER_NOTICE 200000
#define HEALTHY_PAUSE_US 10
/* The longest pause that one frame can ask for at 100 Gb/s is about a third of a millisecond. */
#define PAUSE_FRAMES_PER_PERCENT 30
#define US_PER_PERCENT 10000
#define DROPPED_FRAME_BYTES 1000
#define COUNTED_LANES 4

bool
model_is_paused(const struct model *model)
{
	for (unsigned int priority = 0; priority < PRM_PRIORITIES; priority++)
		if (model->traffic.pause_percent[MODEL_PAUSE_RECEIVED][priority] == 100)
			return true;
	return false;
}

static void
grow_priority(struct model *model, const char *way, unsigned int priority, const char *what,
	      uint64_t rate)
{
	char name[64];

	if (rate == 0)
		return;
	snprintf(name, sizeof(name), "%s_prio%u_%s", way, priority, what);
	model_grow(model, name, rate);
}

static void
grow_pause(struct model *model, enum model_pause_way way, unsigned int priority, uint64_t frames,
	   uint64_t us)
{
	bool sent = way == MODEL_PAUSE_SENT;

	model_grow(model, sent ? "tx_pause_ctrl_phy" : "rx_pause_ctrl_phy", frames);
	grow_priority(model, sent ? "tx" : "rx", priority, "pause", frames);
	grow_priority(model, sent ? "tx" : "rx", priority, "pause_duration", us);
}

static void
grow_notices(struct model *model, uint64_t rate)
{
	model_grow(model, "np_ecn_marked_roce_packets", rate);
	model_grow(model, "np_cnp_sent", rate);
	model_grow(model, "rp_cnp_handled", rate);
}

/* Frames that pass the checks of the wire count there, wherever they are dropped later. */
static void
grow_packets(struct model *model, const struct model_traffic *traffic)
{
	const uint64_t *drops = traffic->drops;
	uint64_t late = drops[MODEL_DROP_STEERING] + drops[MODEL_DROP_RING] +
			drops[MODEL_DROP_SMALL_BUFFER];
	uint64_t bytes = traffic->frame_bytes ?: DROPPED_FRAME_BYTES;
	uint64_t received = model_accrued(model, traffic->rx + late);
	uint64_t discarded = model_accrued(model, drops[MODEL_DROP_BUFFER]);
	uint64_t sent = model_is_paused(model) || model->eth.stalled
				? 0
				: model_accrued(model, traffic->tx);

	model_count_wire(model, false, received + discarded, (received + discarded) * bytes);
	model_count_vport(model, false, ETH_UNICAST, received, received * bytes);
	model_count_wire(model, true, sent, sent * bytes);
	model_count_vport(model, true, ETH_UNICAST, sent, sent * bytes);
	model_grow(model, "rx_discards_phy", drops[MODEL_DROP_BUFFER]);
	grow_priority(model, "rx", traffic->drop_priority, "discards", drops[MODEL_DROP_BUFFER]);
	model_grow(model, "rx_oversize_pkts_phy", drops[MODEL_DROP_OVERSIZE]);
	model_grow(model, "nic_receive_steering_discard", drops[MODEL_DROP_STEERING]);
	model_grow(model, "out_of_buffer", drops[MODEL_DROP_RING]);
	model_grow(model, "eth_wqe_too_small", drops[MODEL_DROP_SMALL_BUFFER]);
}

static void
grow_damage(struct model *model, const struct model_traffic *traffic)
{
	uint64_t corrected = traffic->corrected ?: traffic->rx != 0 ? HEALTHY_CORRECTED_BITS : 0;
	char lane[32];

	/* A real link counts its bits even when idle. This one leaves an idle port's counters
	 * still. */
	if ((corrected | traffic->crc | traffic->symbol) == 0)
		return;
	model_grow(model, "rx_bits_phy", model_link_mbps(model) * UINT64_C(1000000));
	model_grow(model, "rx_crc_errors_phy", traffic->crc);
	model_grow(model, "rx_symbol_err_phy", traffic->symbol);
	model_grow(model, "rx_pcs_symbol_err_phy", traffic->symbol);
	if (model->link.fec == PRM_FEC_NONE)
		return;
	snprintf(lane, sizeof(lane), "rx_err_lane_%u_phy", (unsigned int)traffic->bad_lane);
	model_grow(model, lane, corrected);
	model_grow(model, "rx_corrected_bits_phy", corrected);
	model_grow(model, "rs_fec_corrected_blocks", corrected);
	model_grow(model, "rs_fec_uncorrectable_blocks", traffic->symbol);
}

static void
grow(struct model *model)
{
	const struct model_traffic *traffic = &model->traffic;
	uint64_t healthy_pauses = traffic->tx / PACKETS_PER_PAUSE;

	if (!model->link.up)
		return;
	grow_packets(model, traffic);
	grow_damage(model, traffic);
	grow_notices(model, traffic->congestion + traffic->rx / PACKETS_PER_NOTICE);
	grow_pause(model, MODEL_PAUSE_RECEIVED, 0, healthy_pauses,
		   healthy_pauses * HEALTHY_PAUSE_US);
	for (unsigned int way = 0; way < UTIL_DIM(traffic->pause_percent); way++)
		for (unsigned int priority = 0; priority < PRM_PRIORITIES; priority++) {
			uint64_t percent = traffic->pause_percent[way][priority];

			grow_pause(model, way, priority, percent * PAUSE_FRAMES_PER_PERCENT,
				   percent * US_PER_PERCENT);
			if (way == MODEL_PAUSE_SENT && percent == 100)
				model_grow(model, "tx_pause_storm_warning_events", 1);
		}
}

static int
set_traffic(struct model *model, const struct model_arguments *arguments)
{
	model->traffic.rx = arguments->values[0];
	model->traffic.frame_bytes = arguments->values[1];
	model->traffic.tx = arguments->values[arguments->given[2] ? 2 : 0];
	return 0;
}

static int
set_errors(struct model *model, const struct model_arguments *arguments)
{
	model->traffic.crc = arguments->values[0];
	model->traffic.symbol = arguments->values[1];
	model->traffic.corrected = arguments->values[2];
	model->traffic.bad_lane = arguments->values[3];
	return 0;
}

static int
set_drop(struct model *model, const struct model_arguments *arguments)
{
	model->traffic.drops[arguments->values[0]] = arguments->values[1];
	if (arguments->values[0] == MODEL_DROP_BUFFER)
		model->traffic.drop_priority = arguments->values[2];
	return 0;
}

/* A port has either global pause or pause by priority, so the line also chooses between them. */
static int
set_pause(struct model *model, const struct model_arguments *arguments)
{
	uint64_t *percents = model->traffic.pause_percent[arguments->values[0]];
	uint64_t percent = arguments->values[1], priority = arguments->values[2];
	bool global = !arguments->given[2];
	struct model_link *link = &model->link;

	if (global)
		memset(percents, 0, sizeof(model->traffic.pause_percent[0]));
	percents[priority] = percent;
	for (size_t way = 0; percent != 0 && way < UTIL_DIM(link->global_pause); way++) {
		link->global_pause[way] = global;
		link->priority_pause[way] = global ? 0 : link->priority_pause[way] | 1 << priority;
	}
	model_eth_resume(model);
	return 0;
}

static int
set_congestion(struct model *model, const struct model_arguments *arguments)
{
	model->traffic.congestion = arguments->values[0];
	return 0;
}

static const struct model_choice drops[] = {
	{"buffer", MODEL_DROP_BUFFER},
	{"oversize", MODEL_DROP_OVERSIZE},
	{"steering", MODEL_DROP_STEERING},
	{"ring", MODEL_DROP_RING},
	{"small_buffer", MODEL_DROP_SMALL_BUFFER},
	{NULL},
};

static const struct model_choice ways[] = {
	{"received", MODEL_PAUSE_RECEIVED},
	{"sent", MODEL_PAUSE_SENT},
	{NULL},
};

/* clang-format off */
#define PRIORITY {"priority", MODEL_NUMBER, PRM_PRIORITIES - 1}

static const struct model_action actions[] = {
	{"traffic", set_traffic, 1,
	 {MODEL_RATE("rate"), {"size", MODEL_NUMBER, ETH_LARGEST_MTU, 1000}, MODEL_RATE("tx")}},
	{"link errors", set_errors, 0,
	 {MODEL_RATE("crc"), MODEL_RATE("symbol"), MODEL_RATE("corrected"),
	  {"lane", MODEL_NUMBER, COUNTED_LANES - 1}}},
	{"drop", set_drop, 2, {{"where", MODEL_CHOICE, 0, 0, drops}, MODEL_RATE("rate"), PRIORITY}},
	{"pause", set_pause, 2, {{"way", MODEL_CHOICE, 0, 0, ways}, MODEL_PERCENT, PRIORITY}},
	{"congestion", set_congestion, 1, {MODEL_RATE("rate")}},
	{NULL},
};
/* clang-format on */

const struct model_part model_traffic_part = {.actions = actions, .grow = grow};
