/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The words that must change before the poll step can have work. An idle poll compares only these.
 * Whoever lays a wire looks for work afterwards, so that no change is lost between the two.
 */

#ifndef MONITOR_TRIPWIRES_H
#define MONITOR_TRIPWIRES_H

#include <endian.h>

#include "util.h"

#define TRIPWIRES_MAX 48
#define TRIPWIRES_GROUP 4 /* so many are compared in one turn of the loop */

/* No wider, since some are a device's registers. */
typedef uint32_t __attribute__((may_alias)) tripwire_word;

struct tripwire {
	const volatile tripwire_word *word;
	uint32_t value;
};

struct tripwires {
	struct tripwire *end; /* NULL while none is laid */
	struct tripwire list[TRIPWIRES_MAX];
};

static inline void
tripwires_begin(struct tripwires *wires)
{
	wires->end = wires->list;
}

static inline void
tripwires_clear(struct tripwires *wires)
{
	wires->end = NULL;
}

/* Returns the word's value. */
static inline uint32_t
tripwires_add(struct tripwires *wires, const volatile void *word)
{
	struct tripwire *wire = wires->end++;

	wire->word = word;
	/* Acquire: the caller's look for work comes after this load. */
	wire->value = __atomic_load_n(wire->word, __ATOMIC_ACQUIRE);
	return wire->value;
}

/* For a count of 64 bits, whose low half changes with every step. */
static inline void
tripwires_add_count(struct tripwires *wires, const _Atomic uint64_t *count)
{
	tripwires_add(wires, (const tripwire_word *)count + (BYTE_ORDER == BIG_ENDIAN));
}

static inline void
tripwires_finish(struct tripwires *wires)
{
	while ((wires->end - wires->list) % TRIPWIRES_GROUP != 0)
		*wires->end++ = wires->list[0];
}

static inline bool
tripwires_are_still(const struct tripwires *wires)
{
	const struct tripwire *group = wires->list, *end = wires->end;

	if (end == NULL)
		return false;
	do {
#pragma GCC unroll 4
		for (int i = 0; i < TRIPWIRES_GROUP; i++) {
			/* Relaxed: nothing is read on the strength of this load. */
			if (__atomic_load_n(group[i].word, __ATOMIC_RELAXED) != group[i].value)
				return false;
		}
		group += TRIPWIRES_GROUP;
	} while (group != end);
	return true;
}

#endif /* MONITOR_TRIPWIRES_H */
