/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Turns trace events into the tracer's 256-byte blocks. Part of model.h; it needs no model.
 *
 * Times are in ticks and never go back: an earlier time is taken as the present one. Only the low
 * 53 bits are written. Timestamp events are added so that each message's time can be recovered.
 */

#ifndef MODEL_ENCODER_H
#define MODEL_ENCODER_H

#include <stdbool.h>
#include <stdint.h>

#define MODEL_BLOCK_SIZE 256
#define MODEL_BLOCK_EVENTS 32
#define MODEL_MAX_ARGUMENTS 7

/* Set the first four members and zero the rest. */
struct model_encoder {
	/* Receives each finished block, of MODEL_BLOCK_SIZE bytes. */
	void (*emit)(void *context, const void *block);
	void *context;
	unsigned int trc_ver;
	/* Marks the timestamps written from now on as unreliable. */
	bool unreliable;

	uint64_t events[MODEL_BLOCK_EVENTS];
	unsigned int used;
	uint64_t now;
	uint64_t last_block;
	/* The time of the oldest event that no timestamp follows yet, if @unstamped. */
	uint64_t oldest;
	bool unstamped;
};

struct model_message {
	uint64_t ticks;
	uint8_t event_id;
	/* The message's serial number, of 13 bits. */
	uint16_t tmsn;
	bool lost;
	/* The address of the format. */
	uint32_t address;
	unsigned int argument_count;
	uint32_t arguments[MODEL_MAX_ARGUMENTS];
};

/*
 * Writes one event of @message: its head if @tdsn is 0, else that argument, counted from 1. Use it
 * to interleave messages or to leave events out. Returns the time that the event was given.
 */
uint64_t model_encode_event(struct model_encoder *encoder, const struct model_message *message,
			    unsigned int tdsn);
/* Writes the head and every argument. Returns the time of the head. */
uint64_t model_encode_message(struct model_encoder *encoder, const struct model_message *message);
/* Completes a partly filled block with timestamps. */
void model_encode_flush(struct model_encoder *encoder);

#endif /* MODEL_ENCODER_H */
