/* SPDX-License-Identifier: BSD-3-Clause */

/* BAR 0: the init segment, the command queue behind it, and the doorbells in the UAR pages. */

#include <stdlib.h>

#include "state.h"

#define LOG_SLOTS 5
#define MAX_COMMAND_BYTES (16u << 20)
/* Send doorbells alternate between registers this far apart. */
#define SEND_DOORBELL_STRIDE 0x100

struct model_uar_page {
	SLIST_ENTRY(model_uar_page) link;
	uint32_t uar;
	uint32_t *words;
};

/* Copies what follows a command's header from or to its chain of mailboxes. */
static bool
copy_mailboxes(struct model *model, uint64_t address, uint8_t *data, size_t size, bool write)
{
	for (size_t done = PRM_CMD_BYTES; done < size; done += PRM_MAILBOX_DATA_BYTES) {
		struct model_area area = model_area_at(address, PRM_MAILBOX_BYTES);
		size_t part = MIN(size - done, PRM_MAILBOX_DATA_BYTES);
		uint8_t mailbox[PRM_MAILBOX_BYTES];

		if (!model_area_read(model, &area, 0, mailbox, sizeof(mailbox)))
			return false;
		if (write)
			model_area_write(model, &area, 0, data + done, part);
		else
			memcpy(data + done, mailbox, part);
		address = prm_get64(mailbox, PRM_MAILBOX_NEXT_64);
	}
	return true;
}

/* Returns the delivery status, and leaves the start of the output in @slot. */
static unsigned int
deliver(struct model *model, uint8_t *slot)
{
	uint32_t in_size = prm_get(slot, PRM_SLOT_IN_LENGTH);
	uint32_t out_size = prm_get(slot, PRM_SLOT_OUT_LENGTH);
	unsigned int status = PRM_DELIVERY_BAD_INPUT_POINTER;
	uint8_t *in, *out;

	if (in_size > MAX_COMMAND_BYTES || out_size > MAX_COMMAND_BYTES)
		return PRM_DELIVERY_BAD_INPUT_LENGTH;
	in_size = MAX(in_size, PRM_CMD_BYTES);
	out_size = MAX(out_size, PRM_CMD_BYTES);
	in = malloc(in_size + out_size);
	if (in == NULL)
		return PRM_DELIVERY_BAD_INPUT_LENGTH;
	out = in + in_size;
	memcpy(in, slot + PRM_SLOT_IN_AT, PRM_CMD_BYTES);
	if (copy_mailboxes(model, prm_get64(slot, PRM_SLOT_IN_MAILBOX_64), in, in_size, false)) {
		model_execute(model, in, in_size, out, out_size);
		memcpy(slot + PRM_SLOT_OUT_AT, out, PRM_CMD_BYTES);
		copy_mailboxes(model, prm_get64(slot, PRM_SLOT_OUT_MAILBOX_64), out, out_size,
			       true);
		status = 0;
	}
	free(in);
	return status;
}

/* Returns false if the command hangs. */
static bool
serve_slot(struct model *model, unsigned int index)
{
	struct model_area area = model_area_at(
		model->bar.queue_address + (uint64_t)index * PRM_SLOT_BYTES, PRM_SLOT_BYTES);
	uint8_t slot[PRM_SLOT_BYTES], eqe[PRM_EQE_BYTES] = {0};
	uint32_t eqn = model_command_eqn(model);

	if (!model_area_read(model, &area, 0, slot, sizeof(slot)))
		return true;
	if (model_command_hangs(model, prm_get(slot + PRM_SLOT_IN_AT, PRM_CMD_OPCODE)))
		return false;
	prm_set(slot, PRM_SLOT_DELIVERY, deliver(model, slot));
	prm_set(slot, PRM_SLOT_DEVICE_OWNS, 0);
	model_area_publish(model, &area, 0, slot);
	/* Drivers poll for the commands that create and destroy that EQ itself. */
	if (eqn != 0 && eqn == model_command_eqn(model)) {
		prm_set(eqe, PRM_EQE_TYPE, PRM_EVENT_COMMAND);
		prm_set(eqe, PRM_EQE_COMMAND_SLOTS, 1u << index);
		model_raise(model, eqe);
	}
	return true;
}

static uint64_t
serve_slots(struct model *model, uint64_t now UTIL_UNUSED)
{
	if (model->bar.rung == 0)
		return MODEL_NEVER;
	for (unsigned int index = 0; index < 1u << LOG_SLOTS; index++)
		if ((model->bar.rung >> index & 1) && serve_slot(model, index))
			model->bar.rung &= ~(1u << index);
	model->commands.hung = __builtin_popcount(model->bar.rung);
	return MODEL_NEVER;
}

static uint32_t
queue_word(const struct model *model)
{
	return (uint32_t)model->bar.queue_address | prm_place(PRM_INIT_QUEUE_LOG_SIZE, LOG_SLOTS) |
	       prm_place(PRM_INIT_QUEUE_LOG_STRIDE, PRM_SLOT_LOG_BYTES) |
	       prm_place(PRM_INIT_INTERFACE,
			 model->health.disabled ? PRM_INTERFACE_DISABLED : PRM_INTERFACE_FULL);
}

static uint32_t
read_word(struct model *model, uint32_t offset)
{
	struct model_health *health = &model->health;
	uint8_t version[2 * sizeof(uint32_t)] = {0};

	if (health->all_ones || health->removed)
		return UINT32_MAX;
	if (offset < sizeof(version)) {
		model_firmware_version(model, version);
		prm_set(version, PRM_INIT_CMD_REVISION, PRM_CMD_REVISION);
		return prm_get(version, PRM_FIELD(offset, 31, 0));
	}
	if (offset >= PRM_INIT_HEALTH_AT && offset < PRM_INIT_HEALTH_AT + PRM_HEALTH_BYTES)
		return prm_get(health->buffer, PRM_FIELD(offset - PRM_INIT_HEALTH_AT, 31, 0));
	switch (offset) {
	case PRM_FIELD_OFFSET(PRM_INIT_QUEUE_HIGH):
		return model->bar.queue_address >> 32;
	case PRM_FIELD_OFFSET(PRM_INIT_QUEUE_PAGE):
		return queue_word(model);
	case PRM_FIELD_OFFSET(PRM_INIT_TIMER_HIGH):
		return model_ticks(model) >> 32;
	case PRM_FIELD_OFFSET(PRM_INIT_TIMER_LOW):
		return (uint32_t)model_ticks(model);
	case PRM_FIELD_OFFSET(PRM_INIT_HEALTH_COUNTER):
		health->counter += !health->stalled;
		return prm_place(PRM_INIT_HEALTH_COUNTER, health->counter) |
		       prm_place(PRM_INIT_HEALTH_SYNDROME,
				 prm_get(health->buffer, PRM_HEALTH_SYNDROME));
	default:
		return 0;
	}
}

uint32_t
model_bar_read(struct model *model, uint32_t offset)
{
	uint32_t value;

	model_lock(model);
	value = read_word(model, offset - offset % sizeof(value));
	model_unlock(model);
	return value;
}

static void
write_init_segment(struct model *model, uint32_t offset, uint32_t value)
{
	struct model_bar *bar = &model->bar;

	switch (offset) {
	case PRM_FIELD_OFFSET(PRM_INIT_QUEUE_HIGH):
		/* A new driver: whatever the last one left is void. */
		if (bar->used)
			model_reset(model);
		bar->used = false;
		/* libmlx5's compiler is free to store the low word first, and does. */
		bar->queue_address = (uint64_t)value << 32 | (uint32_t)bar->queue_address;
		break;
	case PRM_FIELD_OFFSET(PRM_INIT_QUEUE_PAGE):
		bar->queue_address = bar->queue_address >> 32 << 32 |
				     (value & prm_place(PRM_INIT_QUEUE_PAGE, UINT32_MAX));
		break;
	case PRM_FIELD_OFFSET(PRM_INIT_QUEUE_DOORBELL):
		bar->used = true;
		bar->rung |= value;
		serve_slots(model, 0);
		break;
	default:
		break;
	}
}

static void
write_uar(struct model *model, uint32_t uar, uint32_t offset, uint32_t value)
{
	if (offset == PRM_UAR_EQ_ARM_AT || offset == PRM_UAR_EQ_UPDATE_AT) {
		model_eq_doorbell(model, value, offset == PRM_UAR_EQ_ARM_AT);
	} else if (offset == PRM_UAR_CQ_ARM_AT + PRM_FIELD_OFFSET(PRM_CQ_ARM_CONSUMER)) {
		model->bar.cq_consumer = prm_extract(value, PRM_CQ_ARM_CONSUMER);
	} else if (offset == PRM_UAR_CQ_ARM_AT + PRM_FIELD_OFFSET(PRM_CQ_ARM_CQN)) {
		model_cq_arm(model, prm_extract(value, PRM_CQ_ARM_CQN), model->bar.cq_consumer);
	} else if (offset >= PRM_UAR_SEND_AT &&
		   offset % SEND_DOORBELL_STRIDE == PRM_FIELD_OFFSET(PRM_WQE_QUEUE)) {
		for (const struct model_part *const *part = model_parts; *part != NULL; part++)
			if ((*part)->doorbell != NULL)
				(*part)->doorbell(model, uar, prm_extract(value, PRM_WQE_QUEUE));
	}
}

void
model_bar_write(struct model *model, uint32_t offset, uint32_t value)
{
	uint32_t page = offset / MODEL_PAGE_SIZE;

	model_lock(model);
	if (page == 0 && !model->health.removed)
		write_init_segment(model, offset, value);
	else if (model_object_find(model, MODEL_UAR, page) != NULL)
		write_uar(model, page, offset % MODEL_PAGE_SIZE, value);
	model_unlock_changed(model);
}

static struct model_uar_page *
find_uar_page(const struct model *model, uint32_t uar)
{
	struct model_uar_page *page = SLIST_FIRST(&model->bar.uar_pages);

	while (page != NULL && page->uar != uar)
		page = SLIST_NEXT(page, link);
	return page;
}

static struct model_uar_page *
add_uar_page(struct model *model, uint32_t uar)
{
	struct model_uar_page *page = malloc(sizeof(*page));
	uint32_t *words = aligned_alloc(MODEL_PAGE_SIZE, MODEL_PAGE_SIZE);

	if (page == NULL || words == NULL) {
		free(page);
		free(words);
		return NULL;
	}
	page->uar = uar;
	page->words = memset(words, 0, MODEL_PAGE_SIZE);
	SLIST_INSERT_HEAD(&model->bar.uar_pages, page, link);
	return page;
}

void *
model_uar_page(struct model *model, uint32_t uar)
{
	struct model_uar_page *page = NULL;

	model_lock(model);
	if (model_object_find(model, MODEL_UAR, uar) != NULL) {
		page = find_uar_page(model, uar);
		if (page == NULL)
			page = add_uar_page(model, uar);
	}
	model_unlock(model);
	return page != NULL ? page->words : NULL;
}

void
model_uar_sample(struct model *model, uint32_t uar)
{
	static const uint32_t doorbells[] = {PRM_UAR_EQ_ARM_AT, PRM_UAR_EQ_UPDATE_AT};
	struct model_uar_page *page = find_uar_page(model, uar);

	for (size_t i = 0; page != NULL && i < UTIL_DIM(doorbells); i++) {
		/* Orders the reader's use of the entries before our reuse of them. */
		uint32_t word = __atomic_exchange_n(&page->words[doorbells[i] / sizeof(word)], 0,
						    __ATOMIC_ACQUIRE);

		if (word != 0)
			model_eq_doorbell(model, be32toh(word), doorbells[i] == PRM_UAR_EQ_ARM_AT);
	}
}

static void
reset(struct model *model)
{
	model->commands.hung -= __builtin_popcount(model->bar.rung);
	model->bar.rung = 0;
}

static void
destroy(struct model *model)
{
	while (!SLIST_EMPTY(&model->bar.uar_pages)) {
		struct model_uar_page *page = SLIST_FIRST(&model->bar.uar_pages);

		SLIST_REMOVE_HEAD(&model->bar.uar_pages, link);
		free(page->words);
		free(page);
	}
}

const struct model_part model_bar_part = {.reset = reset, .destroy = destroy, .poll = serve_slots};
