/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Gathers events into messages. A message is open while it awaits arguments, then ready until the
 * next timestamp delivers it. Its time comes from the first timestamp after its head.
 */

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "assembly.h"
#include "trace_event.h"

/*
 * How many blocks a message waits for its next argument. A newer head from the same event id
 * suggests that it will never come, but Linux lets such messages interleave, so we do too.
 */
#define PATIENCE 1024
#define PATIENCE_OVERTAKEN 16
/* Without its format, silence is the only sign that a message has ended. */
#define PATIENCE_UNKNOWN 4
#define SWEEP_INTERVAL 4
#define MAX_OPEN_PER_ID 64

/*
 * A sweep leaves one old message for each id, and those with an event in the last
 * PATIENCE_OVERTAKEN blocks. Each event until the next sweep may add one. So this never runs out.
 */
#define POOL_SIZE \
	(EVENT_ID_TIMESTAMP + (PATIENCE_OVERTAKEN + SWEEP_INTERVAL) * FWTRACE_BLOCK_EVENTS)

#define ALL_ARGUMENTS ((uint8_t)~ASSEMBLY_HEAD)

struct fwtrace_decoder {
	unsigned int first_id;
	unsigned int id_count;
	uint64_t unreliable_bit;
	uint64_t last_ticks;
	uint32_t block_number;
	unsigned int untimed_count;
	struct assembly *free;
	struct assembly *ready;
	struct assembly **ready_end;
	struct fwtrace_counts counts;
	struct catalog catalog;
	struct assembly *untimed[FWTRACE_BLOCK_EVENTS]; /* begun since the last timestamp */
	struct assembly *open[EVENT_ID_TIMESTAMP]; /* by event id, newest first */
	struct assembly pool[POOL_SIZE];
};

int
fwtrace_decoder_create(const struct fwtrace_setup *setup, struct fwtrace_decoder **result,
		       struct util_error *error)
{
	struct fwtrace_decoder *decoder = calloc(1, sizeof(*decoder));
	int ret;

	if (decoder == NULL)
		return util_fail(error, ENOMEM, "no memory for the trace decoder");
	ret = catalog_init(&decoder->catalog, setup, error);
	if (ret < 0) {
		fwtrace_decoder_destroy(decoder);
		return ret;
	}
	decoder->first_id = setup->first_string_event;
	decoder->id_count = MIN(setup->string_event_count, EVENT_ID_TIMESTAMP - decoder->first_id);
	decoder->unreliable_bit = timestamp_unreliable_bit(setup->trc_ver);
	decoder->ready_end = &decoder->ready;
	for (size_t i = 0; i < POOL_SIZE; i++) {
		decoder->pool[i].catalog = &decoder->catalog;
		decoder->pool[i].next = decoder->free;
		decoder->free = &decoder->pool[i];
	}
	*result = decoder;
	return 0;
}

void
fwtrace_decoder_destroy(struct fwtrace_decoder *decoder)
{
	if (decoder != NULL)
		catalog_release(&decoder->catalog);
	free(decoder);
}

const struct fwtrace_counts *
fwtrace_counts(const struct fwtrace_decoder *decoder)
{
	return &decoder->counts;
}

static void
make_ready(struct fwtrace_decoder *decoder, struct assembly *assembly)
{
	assembly->next = NULL;
	*decoder->ready_end = assembly;
	decoder->ready_end = &assembly->next;
}

/* Closes the open message at @link. */
static void
finish(struct fwtrace_decoder *decoder, struct assembly **link)
{
	struct assembly *assembly = *link;

	*link = assembly->next;
	make_ready(decoder, assembly);
}

static bool
is_unknown(const struct assembly *assembly)
{
	return (assembly->message.flags & FWTRACE_UNKNOWN_STRING) != 0;
}

/* Finishes a message that still awaits arguments. */
static void
give_up(struct fwtrace_decoder *decoder, struct assembly **link)
{
	struct assembly *assembly = *link;
	bool has_holes = (assembly->present & (assembly->present + 1)) != 0;

	if (!is_unknown(assembly) || has_holes)
		assembly->message.flags |= FWTRACE_INCOMPLETE;
	finish(decoder, link);
}

static void
deliver(struct fwtrace_decoder *decoder, struct fwtrace_sink *sink)
{
	if (decoder->ready == NULL)
		return;
	for (struct assembly *assembly = decoder->ready; assembly != NULL;
	     assembly = assembly->next)
		sink->message(sink, &assembly->message);
	*decoder->ready_end = decoder->free;
	decoder->free = decoder->ready;
	decoder->ready = NULL;
	decoder->ready_end = &decoder->ready;
}

/* Each untimed message was begun at the last moment, up to @ticks, that has its low bits. */
static void
set_times(struct fwtrace_decoder *decoder, uint64_t ticks, uint8_t flags)
{
	for (unsigned int i = decoder->untimed_count; i-- > 0;) {
		struct fwtrace_message *message = &decoder->untimed[i]->message;
		uint64_t age = (ticks - message->ticks) & EVENT_TICKS_MASK;

		message->ticks = (ticks - age) & FWTRACE_TICKS_MASK;
		message->flags |= flags;
	}
	decoder->untimed_count = 0;
}

static bool
is_continued(const struct assembly *assembly, const uint64_t *rest, const uint64_t *end)
{
	for (; rest < end; rest++) {
		uint64_t event = be64toh(*rest);

		if (event_id(event) == assembly->message.event_id &&
		    event_tmsn(event) == assembly->tmsn)
			return event_tdsn(event) != 0;
	}
	return false;
}

/* Gives up the open messages that the event at @slot ends by beginning another. */
static void
make_way(struct fwtrace_decoder *decoder, const uint64_t *slot, const uint64_t *end)
{
	uint64_t event = be64toh(*slot);
	struct assembly **link = &decoder->open[event_id(event)];
	unsigned int kept = 0;

	while (*link != NULL) {
		if ((*link)->tmsn == event_tmsn(event) || kept == MAX_OPEN_PER_ID - 1 ||
		    (is_unknown(*link) && event_tdsn(event) == 0 &&
		     !is_continued(*link, slot + 1, end))) {
			give_up(decoder, link);
		} else {
			link = &(*link)->next;
			kept++;
		}
	}
}

/* @format is NULL if it is unknown. */
static inline struct assembly *
allocate(struct fwtrace_decoder *decoder, uint64_t event, const struct format *format)
{
	struct assembly *assembly = decoder->free;

	decoder->free = assembly->next;
	decoder->untimed[decoder->untimed_count++] = assembly;
	assembly->message.ticks = event_low_ticks(event);
	assembly->message.address = event_tdsn(event) == 0 ? (uint32_t)event : 0;
	assembly->message.event_id = event_id(event);
	assembly->message.flags = format != NULL ? format->message_flags : FWTRACE_UNKNOWN_STRING;
	return assembly;
}

/* Opens a message for the event at @slot: a head, or an argument that no message awaits. */
static struct assembly **
begin(struct fwtrace_decoder *decoder, const uint64_t *slot, const uint64_t *end)
{
	uint64_t event = be64toh(*slot);
	struct assembly **link = &decoder->open[event_id(event)];
	const struct format *format = NULL;
	struct assembly *assembly;

	if (*link != NULL)
		make_way(decoder, slot, end);
	if (event_tdsn(event) == 0)
		format = catalog_format(&decoder->catalog, (uint32_t)event);
	assembly = allocate(decoder, event, format);
	assembly->tmsn = event_tmsn(event);
	assembly->present = 0;
	assembly->awaited = format != NULL ? (2U << format->words) - 1 : ALL_ARGUMENTS;
	assembly->next = *link;
	*link = assembly;
	return link;
}

static void
add_string_event(struct fwtrace_decoder *decoder, const uint64_t *slot, const uint64_t *end)
{
	uint64_t event = be64toh(*slot);
	struct assembly **link = &decoder->open[event_id(event)];
	unsigned int bit = 1U << event_tdsn(event);
	struct assembly *assembly;

	while (*link != NULL && (*link)->tmsn != event_tmsn(event))
		link = &(*link)->next;
	if (*link == NULL || ((*link)->awaited & bit) == 0)
		link = begin(decoder, slot, end);
	assembly = *link;
	assembly->words[event_tdsn(event)] = (uint32_t)event;
	assembly->present |= bit;
	assembly->awaited &= ~bit;
	assembly->message.flags |= event_lost(event) ? FWTRACE_LOST : 0;
	assembly->last_block = decoder->block_number;
	if (assembly->awaited == 0)
		finish(decoder, link);
}

static uint32_t
patience(const struct assembly *assembly, bool newest)
{
	if (is_unknown(assembly))
		return PATIENCE_UNKNOWN;
	return newest ? PATIENCE : PATIENCE_OVERTAKEN;
}

/* Gives up the messages that have waited too long, or @all of them; the oldest of an id first. */
static void
sweep(struct fwtrace_decoder *decoder, bool all)
{
	for (unsigned int id = decoder->first_id; id < decoder->first_id + decoder->id_count;
	     id++) {
		struct assembly **links[MAX_OPEN_PER_ID];
		unsigned int count = 0;

		for (struct assembly **link = &decoder->open[id]; *link != NULL;
		     link = &(*link)->next)
			links[count++] = link;
		while (count-- > 0) {
			const struct assembly *assembly = *links[count];
			uint32_t waited = decoder->block_number - assembly->last_block;

			if (all || waited >= patience(assembly, count == 0))
				give_up(decoder, links[count]);
		}
	}
}

/* A slot that was never written is zero, which is also a head if a string lies at address 0. */
static bool
is_unwritten(const struct fwtrace_decoder *decoder, uint64_t event)
{
	return event == 0 && catalog_string(&decoder->catalog, 0) == NULL;
}

static void
add_event(struct fwtrace_decoder *decoder, const struct fwtrace_block *block, size_t index,
	  struct fwtrace_sink *sink)
{
	uint64_t event = be64toh(block->events[index]);

	if (event_id(event) - decoder->first_id < decoder->id_count) {
		if (!is_unwritten(decoder, event))
			add_string_event(decoder, &block->events[index],
					 &block->events[FWTRACE_BLOCK_EVENTS]);
	} else if (event_is_timestamp(event)) {
		decoder->last_ticks = timestamp_ticks(event);
		set_times(decoder, decoder->last_ticks,
			  (event & decoder->unreliable_bit) != 0 ? FWTRACE_APPROXIMATE : 0);
		deliver(decoder, sink);
		return;
	} else {
		decoder->counts.other_events += event != 0;
	}
	decoder->counts.lost_bits += event_lost(event);
}

void
fwtrace_decode(struct fwtrace_decoder *decoder, const struct fwtrace_block *block,
	       struct fwtrace_sink *sink)
{
	for (size_t index = 0; index < FWTRACE_BLOCK_EVENTS; index++)
		add_event(decoder, block, index, sink);
	if (!event_is_timestamp(be64toh(block->events[EVENT_LAST]))) {
		/* The best guess is that they came soon after the last timestamp. */
		set_times(decoder, decoder->last_ticks + EVENT_TICKS_MASK, FWTRACE_APPROXIMATE);
		decoder->counts.unfinished_blocks++;
	}
	if (decoder->block_number % SWEEP_INTERVAL == 0)
		sweep(decoder, false);
	deliver(decoder, sink);
	decoder->block_number++;
}

void
fwtrace_flush(struct fwtrace_decoder *decoder, struct fwtrace_sink *sink)
{
	sweep(decoder, true);
	deliver(decoder, sink);
}

bool
fwtrace_is_waiting(const struct fwtrace_decoder *decoder)
{
	for (unsigned int i = 0; i < decoder->id_count; i++) {
		if (decoder->open[decoder->first_id + i] != NULL)
			return true;
	}
	return false;
}
