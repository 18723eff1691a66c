/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fields of a tracer event, once it is in host order.
 *
 *              63      62:56      55:48  47:45  44:35   34:32  31:0
 *   string     lost    time 6:0   id     tmsn.......... tdsn   address (tdsn 0) or argument
 *   timestamp  time 7:0.......... 0xff   urts   time 52:40.... time 39:8
 */

#ifndef TRACE_EVENT_H
#define TRACE_EVENT_H

#include "fwtrace.h"

#define EVENT_ID_TIMESTAMP 0xff
#define EVENT_TICKS_MASK 0x7f
#define EVENT_LAST (FWTRACE_BLOCK_EVENTS - 1)

static inline unsigned int
event_lost(uint64_t event)
{
	return event >> 63;
}

static inline unsigned int
event_low_ticks(uint64_t event)
{
	return (event >> 56) & EVENT_TICKS_MASK;
}

static inline unsigned int
event_id(uint64_t event)
{
	return (event >> 48) & 0xff;
}

/* Tells apart the messages of one event id. */
static inline unsigned int
event_tmsn(uint64_t event)
{
	return (event >> 35) & 0x1fff;
}

/* 0 for a message's head, then the number of the argument. */
static inline unsigned int
event_tdsn(uint64_t event)
{
	return (event >> 32) & 7;
}

static inline bool
event_is_timestamp(uint64_t event)
{
	return event_id(event) == EVENT_ID_TIMESTAMP;
}

static inline uint64_t
timestamp_ticks(uint64_t event)
{
	return (event << 8 | event >> 56) & FWTRACE_TICKS_MASK;
}

static inline uint64_t
timestamp_unreliable_bit(unsigned int trc_ver)
{
	return UINT64_C(1) << (trc_ver == 0 ? 47 : 45);
}

#endif /* TRACE_EVENT_H */
