/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>

#include "encoder.h"

/* A string event carries this many low bits of its time. */
#define SHORT_TIME_BITS 7
#define TIMESTAMP_EVENT_ID 0xff

/* The low bits of @value, placed at bits @high to @low of an event. */
static uint64_t
bits(uint64_t value, unsigned int high, unsigned int low)
{
	return (value & ((UINT64_C(2) << (high - low)) - 1)) << low;
}

static void
put_timestamp(struct model_encoder *encoder)
{
	bool ends_block = encoder->used == MODEL_BLOCK_EVENTS - 1;
	unsigned int unreliable_bit = encoder->trc_ver == 0 ? 47 : 45;

	/* A reader knows a new block only by its later timestamp. */
	if (ends_block && encoder->now == encoder->last_block)
		encoder->now++;
	encoder->events[encoder->used++] =
		htobe64(bits(encoder->now, 63, 56) | bits(TIMESTAMP_EVENT_ID, 55, 48) |
			bits(encoder->unreliable, unreliable_bit, unreliable_bit) |
			bits(encoder->now >> 8, 44, 0));
	encoder->unstamped = false;
	if (ends_block) {
		encoder->last_block = encoder->now;
		encoder->used = 0;
		encoder->emit(encoder->context, encoder->events);
	}
}

static void
close_if_full(struct model_encoder *encoder)
{
	if (encoder->used == MODEL_BLOCK_EVENTS - 1)
		put_timestamp(encoder);
}

uint64_t
model_encode_event(struct model_encoder *encoder, const struct model_message *message,
		   unsigned int tdsn)
{
	uint64_t ticks;

	if (message->ticks > encoder->now) {
		if (encoder->unstamped && (message->ticks - encoder->oldest) >> SHORT_TIME_BITS) {
			put_timestamp(encoder);
			close_if_full(encoder);
		}
		if (message->ticks > encoder->now)
			encoder->now = message->ticks;
	}
	ticks = encoder->now;
	if (!encoder->unstamped) {
		encoder->unstamped = true;
		encoder->oldest = ticks;
	}
	encoder->events[encoder->used++] = htobe64(
		bits(message->lost, 63, 63) | bits(ticks, 62, 56) |
		bits(message->event_id, 55, 48) | bits(message->tmsn, 47, 35) | bits(tdsn, 34, 32) |
		(tdsn == 0 ? message->address : message->arguments[tdsn - 1]));
	close_if_full(encoder);
	return ticks;
}

uint64_t
model_encode_message(struct model_encoder *encoder, const struct model_message *message)
{
	uint64_t ticks = model_encode_event(encoder, message, 0);

	for (unsigned int tdsn = 1; tdsn <= message->argument_count; tdsn++)
		model_encode_event(encoder, message, tdsn);
	return ticks;
}

void
model_encode_flush(struct model_encoder *encoder)
{
	while (encoder->used != 0)
		put_timestamp(encoder);
}
