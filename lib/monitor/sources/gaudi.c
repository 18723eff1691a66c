/* SPDX-License-Identifier: BSD-3-Clause */

/* Gaudi's QP error FIFOs, one for each port, in memory and registers that the caller has mapped. */

#include <endian.h>
#include <errno.h>

#include "source.h"

#define ENTRIES 1024
#define MAX_FIFOS 32
#define ENTRIES_PER_POLL 32

struct gaudi_fifo {
	const void *owner;
	const volatile uint32_t *entries;
	const volatile uint32_t *producer;
	volatile uint32_t *consumer;
	uint32_t next;
	uint16_t port;
	bool out_of_range;
};

/* The list changes only while the poll step is paused. */
struct gaudi {
	struct source source;
	unsigned int count;
	struct gaudi_fifo fifos[MAX_FIFOS];
};

/* Nothing is read while the index is wrong: the entries stay where they are. */
static void
refuse_index(struct monitor *monitor, struct gaudi_fifo *fifo, uint32_t producer)
{
	if (!fifo->out_of_range)
		post_notice(
			monitor, LOG_ERR,
			"Gaudi port %u: the producer index %u (decimal) is out of range, so its "
			"FIFO is not read until that is below %d",
			fifo->port, producer, ENTRIES);
	fifo->out_of_range = true;
}

static bool
drain(struct monitor *monitor, struct gaudi_fifo *fifo, uint32_t producer)
{
	if (producer >= ENTRIES) {
		refuse_index(monitor, fifo, producer);
		return false;
	}
	fifo->out_of_range = false;
	if (producer == fifo->next || !post_has_room(monitor, POST_ERRORS))
		return false;
	for (int i = 0; i < ENTRIES_PER_POLL && fifo->next != producer; i++) {
		struct fault_error error;

		if (fault_from_gaudi(&error, le32toh(fifo->entries[fifo->next]))) {
			error.port_id = fifo->port;
			error.present |= FAULT_HAS_PORT_ID;
			monitor_report(monitor, &error);
		}
		fifo->next = (fifo->next + 1) % ENTRIES;
	}
	/* Release: the entries have been read before the device may write over them. */
	__atomic_store_n(fifo->consumer, fifo->next, __ATOMIC_RELEASE);
	return true;
}

static bool
poll_fifos(struct source *source)
{
	struct gaudi *state = (struct gaudi *)source;
	bool worked = false;

	for (unsigned int i = 0; i < state->count; i++) {
		struct gaudi_fifo *fifo = &state->fifos[i];
		/* Acquire: the entries before this index are written. */
		uint32_t producer = __atomic_load_n(fifo->producer, __ATOMIC_ACQUIRE);

		if (producer != fifo->next || fifo->out_of_range)
			worked |= drain(source->monitor, fifo, producer);
	}
	return worked;
}

static int
add_fifo(struct gaudi *state, const struct gaudi_fifo *fifo, struct util_error *error)
{
	for (unsigned int i = 0; i < state->count; i++) {
		if (state->fifos[i].entries == fifo->entries)
			return util_fail(error, EEXIST, "that FIFO is watched already");
	}
	if (state->count == MAX_FIFOS)
		return util_fail(error, ENOSPC, "at most %d Gaudi FIFOs can be watched", MAX_FIFOS);
	state->fifos[state->count++] = *fifo;
	return 0;
}

int
monitor_watch_gaudi(struct monitor *monitor, const void *owner, uint16_t port,
		    const volatile uint32_t *entries, const volatile uint32_t *producer,
		    volatile uint32_t *consumer, struct util_error *error)
{
	struct gaudi_fifo fifo = {
		owner, entries, producer, consumer, __atomic_load_n(consumer, __ATOMIC_RELAXED),
		port};
	uint32_t worst = MAX(fifo.next, __atomic_load_n(producer, __ATOMIC_RELAXED));
	int ret;

	if (monitor_is_closed(monitor))
		return util_fail(error, ENODEV, "the device has been removed");
	if (worst >= ENTRIES)
		return util_fail(error, ERANGE,
				 "Gaudi port %u: the index %u (decimal) is not below %d", port,
				 worst, ENTRIES);
	poll_pause(monitor);
	ret = add_fifo((struct gaudi *)source_of(monitor, SOURCE_gaudi), &fifo, error);
	poll_resume(monitor);
	return ret;
}

int
gaudi_unwatch(struct monitor *monitor, const void *owner, const void *entries)
{
	struct gaudi *state = (struct gaudi *)source_of(monitor, SOURCE_gaudi);
	int ret = -ENOENT;

	poll_pause(monitor);
	for (unsigned int i = state->count; i-- > 0;) {
		struct gaudi_fifo *fifo = &state->fifos[i];

		if (fifo->owner == owner && (entries == NULL || entries == fifo->entries)) {
			*fifo = state->fifos[--state->count];
			ret = 0;
		}
	}
	poll_resume(monitor);
	return ret;
}

static int
watch_the_model(struct source *source, struct util_error *error)
{
	struct devx_module *model = source->device->model;
	struct devx_module_fifo fifo;
	int ret = 0;

	for (uint16_t port = 0;
	     ret == 0 && model != NULL && model->ops->gaudi_fifo(model, port, &fifo); port++)
		ret = monitor_watch_gaudi(source->monitor, source, port, fifo.entries,
					  fifo.producer, fifo.consumer, error);
	return ret;
}

const struct source_ops gaudi_source = {
	.name = "gaudi",
	.size = sizeof(struct gaudi),
	.prepare = watch_the_model,
	.poll = poll_fifos,
};
