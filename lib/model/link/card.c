/* SPDX-License-Identifier: BSD-3-Clause */

/* The card in its slot: its temperature, its PCIe link and its power. */

#include "state.h"

#define USUAL_CELSIUS 55
#define CRITICAL_CELSIUS 105
#define FULL_WIDTH 16
#define FULL_GENERATION 4
#define SLOT_WATTS 75
/* A second counts as a stall event if more than this share of it was stalled. */
#define STALL_EVENT_PERCENT 30

static int
access_mtcap(struct model *model UTIL_UNUSED, struct model_access *access)
{
	prm_set(access->data, PRM_MTCAP_SENSORS, 1);
	prm_set64(access->data, PRM_MTCAP_SENSOR_MAP_64, 1);
	return 0;
}

static int
access_mtmp(struct model *model, struct model_access *access)
{
	unsigned int sensor = prm_get(access->data, PRM_MTMP_SENSOR);
	struct model_card *card = &model->card;

	if (sensor == PRM_MTMP_FIRST_MODULE) {
		prm_set(access->data, PRM_MTMP_TEMPERATURE,
			model_module_celsius(model) * PRM_MTMP_PER_DEGREE);
		return 0;
	}
	if (sensor != 0)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM, "no such sensor");
	if (access->write && prm_get(access->data, PRM_MTMP_RESET_HIGHEST))
		card->highest_celsius = card->celsius;
	prm_set(access->data, PRM_MTMP_TEMPERATURE, card->celsius * PRM_MTMP_PER_DEGREE);
	prm_set(access->data, PRM_MTMP_HIGHEST, card->highest_celsius * PRM_MTMP_PER_DEGREE);
	prm_set(access->data, PRM_MTMP_THRESHOLD, CRITICAL_CELSIUS * PRM_MTMP_PER_DEGREE);
	memcpy((uint8_t *)access->data + PRM_MTMP_NAME_AT, "asic", sizeof("asic"));
	return 0;
}

static int
access_mpein(struct model *model, struct model_access *access)
{
	const struct model_card *card = &model->card;

	prm_set(access->data, PRM_MPEIN_WIDTH_ENABLED, FULL_WIDTH);
	prm_set(access->data, PRM_MPEIN_SPEED_ENABLED, prm_mpein_speed(FULL_GENERATION));
	prm_set(access->data, PRM_MPEIN_WIDTH_ACTIVE, card->width);
	prm_set(access->data, PRM_MPEIN_SPEED_ACTIVE, prm_mpein_speed(card->generation));
	prm_set(access->data, PRM_MPEIN_POWER_STATUS,
		card->underpowered ? PRM_POWER_INSUFFICIENT : PRM_POWER_SUFFICIENT);
	prm_set(access->data, PRM_MPEIN_WATTS, card->watts);
	return 0;
}

static void
grow(struct model *model)
{
	const struct model_card *card = &model->card;

	model_grow(model, "rx_pci_signal_integrity", card->error_rate);
	model_grow(model, "outbound_pci_buffer_overflow", card->overflow_rate);
	model_grow(model, "outbound_pci_stalled_wr_events",
		   card->stall_percent > STALL_EVENT_PERCENT);
}

static int
set_temperature(struct model *model, const struct model_arguments *arguments)
{
	struct model_card *card = &model->card;
	uint8_t eqe[PRM_EQE_BYTES] = {0};
	bool was_hot = card->celsius >= CRITICAL_CELSIUS;

	card->celsius = arguments->values[0];
	card->highest_celsius = MAX(card->highest_celsius, card->celsius);
	prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_TEMPERATURE);
	prm_set64(eqe, PRM_EQE_SENSORS_LOW_64, 1);
	if (card->celsius >= CRITICAL_CELSIUS && !was_hot)
		model_raise(model, eqe);
	return 0;
}

static int
set_stall(struct model *model, const struct model_arguments *arguments)
{
	/* The counter is a gauge. */
	model_count(model, "outbound_pci_stalled_wr", 0,
		    arguments->values[0] - model->card.stall_percent);
	model->card.stall_percent = arguments->values[0];
	model->card.overflow_rate = arguments->values[1];
	return 0;
}

static int
set_errors(struct model *model, const struct model_arguments *arguments)
{
	model->card.error_rate = arguments->values[0];
	return 0;
}

static int
set_link(struct model *model, const struct model_arguments *arguments)
{
	model->card.width = arguments->values[0];
	model->card.generation = arguments->values[1];
	return 0;
}

static int
set_power(struct model *model, const struct model_arguments *arguments)
{
	model->card.watts = arguments->values[0];
	model->card.underpowered = arguments->values[1];
	model_raise_subtype(model, PRM_EVENT_GENERAL, PRM_GENERAL_PCI_POWER);
	return 0;
}

static void
reset(struct model *model)
{
	struct model_card *card = &model->card;

	if (card->width == 0)
		*card = (struct model_card){.celsius = USUAL_CELSIUS,
					    .width = FULL_WIDTH,
					    .generation = FULL_GENERATION,
					    .watts = SLOT_WATTS};
	card->highest_celsius = card->celsius;
	card->stall_percent = card->overflow_rate = 0;
}

static const struct model_register registers[] = {
	{PRM_REG_MTCAP, PRM_MTCAP_BYTES, access_mtcap, MODEL_READ_ONLY},
	{PRM_REG_MTMP, PRM_MTMP_BYTES, access_mtmp},
	{PRM_REG_MPEIN, PRM_MPEIN_BYTES, access_mpein, MODEL_READ_ONLY},
	{0},
};

static const struct model_choice widths[] = {{"1", 1}, {"2", 2},   {"4", 4},
					     {"8", 8}, {"16", 16}, {NULL}};
static const struct model_choice generations[] = {{"1", 1}, {"2", 2}, {"3", 3}, {"4", 4}, {NULL}};

/* clang-format off */
static const struct model_action actions[] = {
	{"card temperature", set_temperature, 1, {{"celsius", MODEL_NUMBER, 200}}},
	{"pcie stall", set_stall, 1, {MODEL_PERCENT, MODEL_RATE("overflow")}},
	{"pcie errors", set_errors, 1, {MODEL_RATE("rate")}},
	{"pcie link", set_link, 1,
	 {{"width", MODEL_CHOICE, 0, 0, widths},
	  {"generation", MODEL_CHOICE, 0, FULL_GENERATION, generations}}},
	{"pcie power", set_power, 1, {{"watts", MODEL_NUMBER, 1000}, {"insufficient", MODEL_FLAG}}},
	{NULL},
};
/* clang-format on */

const struct model_part model_card_part = {
	.registers = registers,
	.actions = actions,
	.reset = reset,
	.grow = grow,
};
