/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The firmware's version and its strings. Section 0 has the firmware's own formats, section 1 is
 * empty, as a real one may be, and section 2 has the formats that scenarios bring.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "state.h"

#define FW_MAJOR 22
#define FW_MINOR 39
#define FW_SUBMINOR 1002

#define FIXED_BASE 0x00800000
#define EMPTY_BASE 0x00900000
#define ADDED_BASE 0x00a00000
#define MAX_ADDED_BYTES (4u << 20)
/* Linux takes no string at a section's very base, so each section starts with this much padding. */
#define PADDING PRM_MTRC_STDB_UNIT
/* Each of the firmware's strings has this much room, but for the last. */
#define SLOT_BYTES 96
/* An update grows the fixed section by one unit, up to this many, to show in MTRC_CAP. */
#define MAX_GROWTH 8

static const char *const formats[MODEL_STRINGS] = {
	[MODEL_STRING_MODULE] = "QSFP28",
	[MODEL_STRING_NUMBERED] = "model message %u",
	[MODEL_STRING_STARTED] = "init_hca: vhca %d is up, firmware %d.%d.%d",
	[MODEL_STRING_LINK] = "port %d: link up at %d Gb/s, fec mode 0x%x",
	[MODEL_STRING_PAGE] = "icm: mapped the page at 0x%llx for vhca %d",
	[MODEL_STRING_CABLE] = "module %d: %s cable, %d C",
	[MODEL_STRING_DUMP_BEGIN] = "core dump %u: begin",
	[MODEL_STRING_DUMP_PROCESSOR] = "core dump %u: irisc %d pc 0x%08x",
	[MODEL_STRING_DUMP_END] = "core dump %u: end",
	[MODEL_STRING_LONG] =
		"steering: table %d has no entry for the packet; searched the root table, the "
		"bypass tables, the offload tables, the kernel's tables and the leftovers table in "
		"that order; the miss action of each led to the next, and the last one's is to "
		"drop; the packet is counted in nic_receive_steering_discard and no completion is "
		"written; further misses in this table go unreported for the next %d ms",
};

static uint32_t
offset_of(enum model_string string)
{
	return PADDING + string * SLOT_BYTES;
}

uint32_t
model_string_address(enum model_string string)
{
	return FIXED_BASE + offset_of(string);
}

struct model_section
model_strings_section(const struct model *model, unsigned int index)
{
	const struct model_strings *strings = &model->strings;

	if (index == 0)
		return (struct model_section){FIXED_BASE,
					      sizeof(strings->fixed) -
						      (MAX_GROWTH - strings->growth) *
							      PRM_MTRC_STDB_UNIT,
					      strings->fixed};
	if (index == 1)
		return (struct model_section){EMPTY_BASE, 0, NULL};
	return (struct model_section){ADDED_BASE, strings->added_size, strings->added};
}

/* An owner that has read the strings knows nothing of a new one, and must be told. */
static void
announce_addition(struct model *model)
{
	struct model_strings *strings = &model->strings;

	if (!strings->ever_read)
		return;
	if (model->tracer.tracing) {
		strings->learning = true;
		strings->learning_since = model->tracer.starts;
	}
	model_raise_subtype(model, PRM_EVENT_TRACER, PRM_TRACER_STRINGS);
}

bool
model_strings_being_learned(struct model *model)
{
	struct model_strings *strings = &model->strings;

	if (strings->learned_size == strings->added_size && model->tracer.tracing &&
	    model->tracer.starts != strings->learning_since)
		strings->learning = false;
	return strings->learning;
}

uint32_t
model_string_add(struct model *model, const char *text)
{
	struct model_strings *strings = &model->strings;
	uint32_t at = MAX(strings->added_size, PADDING);
	size_t length = strlen(text) + 1;
	size_t size = at + roundup(length, PRM_MTRC_STDB_UNIT);
	const char *known = NULL;
	char *grown;

	if (strings->added != NULL)
		known = memmem(strings->added + PADDING, at - PADDING, text, length);
	if (known != NULL)
		return ADDED_BASE + (known - strings->added);
	grown = size <= MAX_ADDED_BYTES ? realloc(strings->added, size) : NULL;
	if (grown == NULL)
		return 0;
	memset(grown + strings->added_size, 0, size - strings->added_size);
	memcpy(grown + at, text, length);
	strings->added = grown;
	strings->added_size = size;
	announce_addition(model);
	return ADDED_BASE + at;
}

/* Linux asks with the write op_mod, and other tools with the read one. */
static int
access_stdb(struct model *model, struct model_access *access)
{
	uint32_t index = prm_get(access->data, PRM_MTRC_STDB_SECTION);
	uint64_t offset = prm_get(access->data, PRM_MTRC_STDB_OFFSET);
	uint32_t size = prm_get(access->data, PRM_MTRC_STDB_SIZE);
	struct model_section section = model_strings_section(model, index);

	if (!model->tracer.present || index >= MODEL_STRING_SECTIONS)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM,
				    "no such strings section");
	if (size == 0 || (size | offset) % PRM_MTRC_STDB_UNIT != 0 || section.data == NULL ||
	    offset + size > section.size)
		return model_refuse(access->request, PRM_STATUS_BAD_PARAM,
				    "the read is not aligned, or not within the section");
	if (size > access->size - PRM_MTRC_STDB_DATA_AT)
		return model_refuse(access->request, PRM_STATUS_BAD_OUTPUT_LENGTH,
				    "the output does not hold the strings");
	memcpy((uint8_t *)access->data + PRM_MTRC_STDB_DATA_AT, section.data + offset, size);
	model->strings.ever_read = true;
	if (section.base == ADDED_BASE)
		model->strings.learned_size = MAX(model->strings.learned_size, offset + size);
	return 0;
}

static uint32_t
subminor(const struct model *model)
{
	return FW_SUBMINOR + model->strings.patches;
}

void
model_firmware_version(const struct model *model, void *init_segment)
{
	prm_set(init_segment, PRM_INIT_FW_MAJOR, FW_MAJOR);
	prm_set(init_segment, PRM_INIT_FW_MINOR, FW_MINOR);
	prm_set(init_segment, PRM_INIT_FW_SUBMINOR, subminor(model));
}

uint32_t
model_firmware_version_word(const struct model *model)
{
	return FW_MAJOR << 24 | FW_MINOR << 16 | (subminor(model) & UINT16_MAX);
}

enum {
	EVENT,
	SAME_SIZE,
};

/* The numbered message changes in place, so one that is read with the wrong strings shows it. */
static void
replace(struct model_strings *strings, bool same_size)
{
	strings->updates++;
	snprintf(strings->fixed + offset_of(MODEL_STRING_NUMBERED), SLOT_BYTES,
		 "%s, strings %" PRIu64 ", written for %%u", formats[MODEL_STRING_NUMBERED],
		 strings->updates);
	if (!same_size)
		strings->growth = (strings->growth + 1) % MAX_GROWTH;
}

static int
update(struct model *model, const struct model_arguments *arguments)
{
	replace(&model->strings, arguments->values[SAME_SIZE]);
	if (arguments->values[EVENT])
		model_raise_subtype(model, PRM_EVENT_TRACER, PRM_TRACER_STRINGS);
	return 0;
}

static int
live_patch(struct model *model, const struct model_arguments *arguments)
{
	replace(&model->strings, arguments->values[SAME_SIZE]);
	model->strings.patches++;
	if (arguments->values[EVENT])
		model_raise_subtype(model, PRM_EVENT_GENERAL, PRM_GENERAL_LIVE_PATCH);
	return 0;
}

/* The strings outlast a reset; their readers do not. */
static void
reset(struct model *model)
{
	struct model_strings *strings = &model->strings;

	for (unsigned int i = 0; strings->updates == 0 && i < MODEL_STRINGS; i++)
		memcpy(strings->fixed + offset_of(i), formats[i], strlen(formats[i]) + 1);
	strings->ever_read = false;
	strings->learning = false;
	strings->learned_size = 0;
}

static void
destroy(struct model *model)
{
	free(model->strings.added);
}

static const struct model_register registers[] = {
	{PRM_REG_MTRC_STDB, PRM_MTRC_STDB_DATA_AT, access_stdb},
	{0},
};

#define PARAMETERS \
	{ \
		[EVENT] = {"event", MODEL_FLAG, 0, true}, [SAME_SIZE] = {"same_size", MODEL_FLAG}, \
	}

static const struct model_action actions[] = {
	{"strings update", update, 0, PARAMETERS},
	{"live_patch", live_patch, 0, PARAMETERS},
	{NULL},
};

static const struct model_tally tallies[] = {
	{"strings_updates", MODEL_AT(strings.updates)},
	{NULL},
};

const struct model_part model_strings_part = {
	.registers = registers,
	.actions = actions,
	.tallies = tallies,
	.reset = reset,
	.destroy = destroy,
};
