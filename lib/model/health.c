/* SPDX-License-Identifier: BSD-3-Clause */

/* Sick firmware, and a device that goes away. */

#include "state.h"

#define CONNECTX6_DX_HW_ID 0x212
#define SEVERITY_ERROR 3
/* Made-up addresses in firmware, and a made-up first assert word. */
#define EXIT_POINTER 0x20b9f8a4
#define CALLER 0x20ba0d3c
#define ASSERT_WORD 0xa55e0000

enum {
	SYNDROME,
	EXTENDED,
	SEVERITY,
	RFR,
	OLD_LAYOUT,
	PROCESSOR,
	CRR,
};

static int
report_syndrome(struct model *model, const struct model_arguments *arguments)
{
	const uint64_t *values = arguments->values;
	unsigned int words = PRM_HEALTH_ASSERT_WORDS - values[OLD_LAYOUT];
	uint8_t *buffer = model->health.buffer;

	memset(buffer, 0, PRM_HEALTH_BYTES);
	for (unsigned int i = 0; i < words; i++)
		prm_set(buffer, PRM_FIELD(PRM_HEALTH_ASSERT_AT + 4 * i, 31, 0), ASSERT_WORD + i);
	prm_set(buffer, PRM_HEALTH_EXIT_POINTER, EXIT_POINTER);
	prm_set(buffer, PRM_HEALTH_CALLER, CALLER);
	prm_set(buffer, PRM_HEALTH_FW_VERSION, model_firmware_version_word(model));
	prm_set(buffer, PRM_HEALTH_HW_ID, CONNECTX6_DX_HW_ID);
	prm_set(buffer, PRM_HEALTH_RFR, values[RFR]);
	prm_set(buffer, PRM_HEALTH_CRR, values[CRR]);
	prm_set(buffer, PRM_HEALTH_PROCESSOR, values[PROCESSOR]);
	prm_set(buffer, PRM_HEALTH_SYNDROME, values[SYNDROME]);
	prm_set(buffer, PRM_HEALTH_EXT_SYNDROME, values[EXTENDED]);
	if (!values[OLD_LAYOUT]) {
		prm_set(buffer, PRM_HEALTH_TIME, util_clock_ns(CLOCK_REALTIME) / NS_PER_SEC);
		prm_set(buffer, PRM_HEALTH_SEVERITY_VALID, 1);
		prm_set(buffer, PRM_HEALTH_SEVERITY, values[SEVERITY]);
	}
	return 0;
}

enum condition {
	STALL,
	DISABLED,
	ALL_ONES,
	RECOVER,
};

static void
recover(struct model_health *health)
{
	*health = (struct model_health){.counter = health->counter, .removed = health->removed};
}

static int
set_condition(struct model *model, const struct model_arguments *arguments)
{
	model->health.stalled |= arguments->values[0] == STALL;
	model->health.disabled |= arguments->values[0] == DISABLED;
	model->health.all_ones |= arguments->values[0] == ALL_ONES;
	if (arguments->values[0] == RECOVER)
		recover(&model->health);
	return 0;
}

enum {
	GOES = 1 << 0,
	COMES = 1 << 1,
};

static int
move_device(struct model *model, const struct model_arguments *arguments)
{
	if ((arguments->values[0] & GOES) && !model->health.removed) {
		model->health.removed = true;
		model_reset(model);
		model_notify(model, MODEL_REMOVED);
	}
	if ((arguments->values[0] & COMES) && model->health.removed) {
		model->health.removed = false;
		recover(&model->health);
		model_notify(model, MODEL_RETURNED);
	}
	return 0;
}

static const struct model_choice layouts[] = {{"new", false}, {"old", true}, {NULL}};

static const struct model_choice conditions[] = {
	{"stall", STALL}, {"disabled", DISABLED}, {"all_ones", ALL_ONES}, {"recover", RECOVER},
	{NULL},
};

static const struct model_choice moves[] = {
	{"remove", GOES},
	{"return", COMES},
	{"reset", GOES | COMES},
	{NULL},
};

static const struct model_action actions[] = {
	{"health syndrome",
	 report_syndrome,
	 1,
	 {
		 [SYNDROME] = {"syndrome", MODEL_NUMBER, UINT8_MAX},
		 [EXTENDED] = {"ext", MODEL_NUMBER, UINT16_MAX},
		 [SEVERITY] = {"severity", MODEL_NUMBER, 7, SEVERITY_ERROR},
		 [RFR] = {"rfr", MODEL_FLAG},
		 [OLD_LAYOUT] = {"layout", MODEL_CHOICE, 0, false, layouts},
		 [PROCESSOR] = {"processor", MODEL_NUMBER, UINT8_MAX},
		 [CRR] = {"crr", MODEL_FLAG},
	 }},
	{"health", set_condition, 1, {{"condition", MODEL_CHOICE, 0, 0, conditions}}},
	{"device", move_device, 1, {{"change", MODEL_CHOICE, 0, 0, moves}}},
	{NULL},
};

const struct model_part model_health_part = {.actions = actions};
