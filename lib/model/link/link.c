/* SPDX-License-Identifier: BSD-3-Clause */

/* The link: its state and the reason for it, its speed, its FEC and its pause settings. */

#include <errno.h>

#include "state.h"

#define LANES 4
/* PPLM has four bits for each of five speeds. These offer no FEC, Firecode and RS(528). */
#define FEC_SUPPORTED 0x77777

enum {
	MODE_10G = 1 << 12,
	MODE_25G = 1 << 27,
	MODE_40G = 1 << 6,
	MODE_50G = 1 << 30,
	MODES = MODE_10G | MODE_25G | MODE_40G | MODE_50G | PRM_PTYS_100G_CR4,
};

static uint16_t
reason_of(const struct model_link *link)
{
	return link->admin_down ? MODEL_LINK_CLOSED : link->module_reason ?: link->wire_reason;
}

void
model_link_update(struct model *model)
{
	struct model_link *link = &model->link;
	bool up = reason_of(link) == 0;

	if (up == link->up)
		return;
	link->up = up;
	link->downs += !up;
	model_count(model, "link_down_events_phy", 0, !up);
	model_raise_port_event(model, up);
}

uint32_t
model_link_mbps(const struct model *model)
{
	return model->link.up ? prm_ptys_mbps(model->link.mode, false) : 0;
}

static int
access_paos(struct model *model, struct model_access *access)
{
	if (access->write && prm_get(access->data, PRM_PAOS_SET_ADMIN)) {
		model->link.admin_down = prm_get(access->data, PRM_PAOS_ADMIN) != PRM_PAOS_UP;
		model_link_update(model);
	}
	prm_set(access->data, PRM_PAOS_ADMIN, model->link.admin_down ? PRM_PAOS_DOWN : PRM_PAOS_UP);
	prm_set(access->data, PRM_PAOS_OPERATIONAL, model->link.up ? PRM_PAOS_UP : PRM_PAOS_DOWN);
	return 0;
}

static int
access_ptys(struct model *model, struct model_access *access)
{
	uint32_t mode = model->link.up ? model->link.mode : 0;

	prm_set(access->data, PRM_PTYS_SUPPORTED, MODES);
	prm_set(access->data, PRM_PTYS_ADMIN, MODES);
	prm_set(access->data, PRM_PTYS_OPERATIONAL, mode);
	prm_set(access->data, PRM_PTYS_PARTNER, mode);
	prm_set(access->data, PRM_PTYS_AUTONEG_STATUS, mode != 0 ? PRM_PTYS_AUTONEG_COMPLETE : 0);
	prm_set(access->data, PRM_PTYS_RATE, model_link_mbps(model) / PRM_PTYS_RATE_MBPS);
	return 0;
}

static int
access_pplm(struct model *model, struct model_access *access)
{
	prm_set(access->data, PRM_PPLM_FEC_ACTIVE, model->link.up ? model->link.fec : 0);
	prm_set(access->data, PRM_PPLM_FEC_SUPPORTED, FEC_SUPPORTED);
	return 0;
}

static int
access_pddr(struct model *model, struct model_access *access)
{
	if (prm_get(access->data, PRM_PDDR_PAGE) != PRM_PDDR_PAGE_TROUBLESHOOTING)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM, "no such page");
	prm_set(access->data, PRM_PDDR_OPCODE, reason_of(&model->link));
	return 0;
}

static int
access_pmlp(struct model *model UTIL_UNUSED, struct model_access *access)
{
	prm_set(access->data, PRM_PMLP_WIDTH, LANES);
	prm_set(access->data, PRM_PMLP_MODULE, 0);
	return 0;
}

static int
access_pfcc(struct model *model, struct model_access *access)
{
	static const struct {
		unsigned int global, keep_global, priorities, set_priorities;
	} ways[] = {
		[MODEL_PAUSE_RECEIVED] = {PRM_PFCC_GLOBAL_RX, PRM_PFCC_KEEP_GLOBAL_RX,
					  PRM_PFCC_PRIORITIES_RX, PRM_PFCC_SET_PRIORITIES_RX},
		[MODEL_PAUSE_SENT] = {PRM_PFCC_GLOBAL_TX, PRM_PFCC_KEEP_GLOBAL_TX,
				      PRM_PFCC_PRIORITIES_TX, PRM_PFCC_SET_PRIORITIES_TX},
	};
	struct model_link *link = &model->link;
	void *data = access->data;

	for (size_t way = 0; way < UTIL_DIM(ways); way++) {
		uint8_t changed = access->write ? prm_get(data, ways[way].set_priorities) : 0;

		if (access->write && !prm_get(data, ways[way].keep_global))
			link->global_pause[way] = prm_get(data, ways[way].global);
		link->priority_pause[way] = (link->priority_pause[way] & ~changed) |
					    (prm_get(data, ways[way].priorities) & changed);
		prm_set(data, ways[way].global, link->global_pause[way]);
		prm_set(data, ways[way].priorities, link->priority_pause[way]);
	}
	return 0;
}

static void
set_wire(struct model *model, uint16_t reason)
{
	model->link.wire_reason = reason;
	model_link_update(model);
}

static int
go_down(struct model *model, const struct model_arguments *arguments)
{
	model->link.flap.left = 0;
	set_wire(model, arguments->values[0]);
	return 0;
}

static int
go_up(struct model *model, const struct model_arguments *arguments UTIL_UNUSED)
{
	model->link.flap.left = 0;
	set_wire(model, 0);
	return 0;
}

static int
set_cable(struct model *model, const struct model_arguments *arguments)
{
	set_wire(model, arguments->values[0] ? 0 : MODEL_LINK_NO_PARTNER);
	return 0;
}

enum {
	FLAP_COUNT,
	FLAP_DOWN,
	FLAP_UP,
	FLAP_REASON,
};

static int
check_flap(const struct model_arguments *arguments, struct util_error *error)
{
	const uint64_t *values = arguments->values;

	if (values[FLAP_COUNT] == 0 || values[FLAP_REASON] == 0 ||
	    MIN(values[FLAP_DOWN], values[FLAP_UP]) < NS_PER_MS)
		return util_fail(error, EINVAL, "a flap needs a count, a reason and 1ms each way");
	return 0;
}

static int
flap(struct model *model, const struct model_arguments *arguments)
{
	const uint64_t *values = arguments->values;

	model->link.flap = (typeof(model->link.flap)){
		.left = values[FLAP_COUNT],
		.down_ns = values[FLAP_DOWN],
		.up_ns = values[FLAP_UP],
		.due = util_clock_ns(CLOCK_MONOTONIC) + values[FLAP_DOWN],
		.reason = values[FLAP_REASON],
	};
	set_wire(model, values[FLAP_REASON]);
	return 0;
}

static uint64_t
go_on_flapping(struct model *model, uint64_t now)
{
	typeof(model->link.flap) *state = &model->link.flap;
	bool down = model->link.wire_reason != 0;

	if (state->left != 0 && now >= state->due) {
		model_counters_catch_up(model);
		set_wire(model, down ? 0 : state->reason);
		state->left -= down && state->left != MODEL_FOREVER;
		state->due = now + (down ? state->up_ns : state->down_ns);
	}
	return state->left != 0 ? state->due : MODEL_NEVER;
}

static int
set_speed(struct model *model, const struct model_arguments *arguments)
{
	model->link.mode = arguments->values[0];
	if (model->link.up)
		model_raise_port_event(model, true);
	return 0;
}

static int
set_fec(struct model *model, const struct model_arguments *arguments)
{
	model->link.fec = arguments->values[0];
	return 0;
}

/* A reset forgets the driver's settings. It does not mend the cable or change the peer. */
static void
reset(struct model *model)
{
	struct model_link *link = &model->link;

	if (link->mode == 0) {
		link->mode = PRM_PTYS_100G_CR4;
		link->fec = PRM_FEC_RS_528;
	}
	link->admin_down = false;
	link->up = reason_of(link) == 0;
	memset(link->global_pause, true, sizeof(link->global_pause));
	memset(link->priority_pause, 0, sizeof(link->priority_pause));
}

static const struct model_register registers[] = {
	{PRM_REG_PAOS, PRM_PAOS_BYTES, access_paos},
	{PRM_REG_PTYS, PRM_PTYS_BYTES, access_ptys, MODEL_READ_ONLY},
	{PRM_REG_PPLM, PRM_PPLM_BYTES, access_pplm, MODEL_READ_ONLY},
	{PRM_REG_PDDR, PRM_PDDR_BYTES, access_pddr, MODEL_READ_ONLY},
	{PRM_REG_PMLP, PRM_PMLP_BYTES, access_pmlp, MODEL_READ_ONLY},
	{PRM_REG_PFCC, PRM_PFCC_BYTES, access_pfcc},
	{0},
};

static const struct model_choice reasons[] = {
	{"no_partner", MODEL_LINK_NO_PARTNER},
	{"training", MODEL_LINK_TRAINING},
	{"remote_fault", MODEL_LINK_REMOTE_FAULT},
	{"bad_signal", MODEL_LINK_BAD_SIGNAL},
	{"unsupported_cable", MODEL_LINK_UNSUPPORTED_CABLE},
	{"fec_mismatch", MODEL_LINK_FEC_MISMATCH},
	{"speed_mismatch", MODEL_LINK_SPEED_MISMATCH},
	{"no_signal", MODEL_LINK_NO_SIGNAL},
	{"no_cable", MODEL_LINK_NO_CABLE},
	{"overheat", MODEL_LINK_OVERHEAT},
	{"power_budget", MODEL_LINK_POWER_BUDGET},
	{NULL},
};

static const struct model_choice speeds[] = {
	{"10", MODE_10G}, {"25", MODE_25G},	      {"40", MODE_40G},
	{"50", MODE_50G}, {"100", PRM_PTYS_100G_CR4}, {NULL},
};

static const struct model_choice fec_modes[] = {
	{"none", PRM_FEC_NONE},
	{"firecode", PRM_FEC_FIRECODE},
	{"rs528", PRM_FEC_RS_528},
	{"rs544", PRM_FEC_RS_544},
	{NULL},
};

static const struct model_action actions[] = {
	{"link down",
	 go_down,
	 0,
	 {{"reason", MODEL_CHOICE, UINT16_MAX, MODEL_LINK_NO_PARTNER, reasons}}},
	{"link up", go_up},
	{"link flap",
	 flap,
	 0,
	 {
		 [FLAP_COUNT] = {"count", MODEL_CHOICE, UINT32_MAX, 1, model_forever},
		 [FLAP_DOWN] = {"down", MODEL_DURATION, 0, 200 * NS_PER_MS},
		 [FLAP_UP] = {"up", MODEL_DURATION, 0, NS_PER_SEC},
		 [FLAP_REASON] = {"reason", MODEL_CHOICE, UINT16_MAX, MODEL_LINK_NO_PARTNER,
				  reasons},
	 },
	 check_flap},
	{"link speed", set_speed, 1, {{"gbps", MODEL_CHOICE, 0, 0, speeds}}},
	{"link fec", set_fec, 1, {{"mode", MODEL_CHOICE, 0, 0, fec_modes}}},
	{"cable", set_cable, 1, {{"plugged", MODEL_FLAG}}},
	{NULL},
};

static const struct model_tally tallies[] = {
	{"link_up", MODEL_AT(link.up)},
	{"link_downs", MODEL_AT(link.downs)},
	{NULL},
};

const struct model_part model_link_part = {
	.registers = registers,
	.actions = actions,
	.tallies = tallies,
	.reset = reset,
	.poll = go_on_flapping,
};
