/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A bounded FIFO with any number of producers and one consumer. Items are written and read in
 * place. Nobody waits: a producer that is preempted in mid-write only delays the items behind its
 * own.
 */

#ifndef UTIL_FIFO_H
#define UTIL_FIFO_H

#include <stdalign.h>
#include <stdatomic.h>

#include "util.h"

struct fifo_slot {
	_Atomic uint64_t published; /* the item's position plus one */
	uint64_t position;
	uint64_t item[];
};

struct fifo {
	char *slots;
	uint32_t stride;
	uint32_t capacity;
	alignas(UTIL_CACHE_LINE) _Atomic uint64_t head; /* the producers' */
	_Atomic uint64_t known_tail; /* their last look at @tail, which spares its cache line */
	alignas(UTIL_CACHE_LINE) _Atomic uint64_t tail; /* the consumer's */
};

/* @capacity is a power of two. All memory is touched here, so that no producer takes a fault. */
int fifo_init(struct fifo *fifo, uint32_t capacity, size_t item_size);
void fifo_free(struct fifo *fifo);

static inline struct fifo_slot *
fifo_slot(const struct fifo *fifo, uint64_t position)
{
	return (void *)(fifo->slots + (size_t)(position & (fifo->capacity - 1)) * fifo->stride);
}

/* What can come in floods leaves the last quarter of a FIFO to what explains the flood. */
static inline uint32_t
fifo_limit(const struct fifo *fifo, bool floods)
{
	return floods ? fifo->capacity - fifo->capacity / 4 : fifo->capacity;
}

/* Fetches the start of the item that is @ahead places after @item, unless the ring ends first. */
static inline void
fifo_prefetch(const struct fifo *fifo, const void *item, uint32_t ahead)
{
	__builtin_prefetch((const char *)item + (size_t)ahead * fifo->stride);
}

static inline bool
fifo_has_room(struct fifo *fifo, uint64_t head, uint32_t limit)
{
	/* Acquire, here and below: the consumer has finished with every slot before that tail. */
	uint64_t tail = atomic_load_explicit(&fifo->known_tail, memory_order_acquire);

	if ((int64_t)(head - tail) < (int64_t)limit)
		return true;
	tail = atomic_load_explicit(&fifo->tail, memory_order_acquire);
	/* Release: hands that knowledge on to the other producers. */
	atomic_store_explicit(&fifo->known_tail, tail, memory_order_release);
	return (int64_t)(head - tail) < (int64_t)limit;
}

/*
 * Returns an item to fill and publish, or NULL if @limit items are waiting. A limit below the
 * capacity keeps room for items that matter more.
 */
static inline void *
fifo_claim(struct fifo *fifo, uint32_t limit)
{
	uint64_t head = atomic_load_explicit(&fifo->head, memory_order_relaxed);
	struct fifo_slot *slot;

	do {
		if (!fifo_has_room(fifo, head, limit))
			return NULL;
	} while (!atomic_compare_exchange_weak_explicit(
		&fifo->head, &head, head + 1, memory_order_relaxed, memory_order_relaxed));
	slot = fifo_slot(fifo, head);
	slot->position = head;
	return slot->item;
}

static inline void
fifo_publish(void *item)
{
	struct fifo_slot *slot = UTIL_CONTAINER(item, struct fifo_slot, item);

	/* Release: the item is written before the consumer sees it. */
	atomic_store_explicit(&slot->published, slot->position + 1, memory_order_release);
}

/* It changes when an empty FIFO gets an item. */
static inline const _Atomic uint64_t *
fifo_watched(const struct fifo *fifo)
{
	return &fifo_slot(fifo, atomic_load_explicit(&fifo->tail, memory_order_relaxed))->published;
}

/* The oldest item, or NULL. */
static inline void *
fifo_peek(struct fifo *fifo)
{
	uint64_t tail = atomic_load_explicit(&fifo->tail, memory_order_relaxed);
	struct fifo_slot *slot = fifo_slot(fifo, tail);

	/* Acquire: pairs with fifo_publish(). */
	if (atomic_load_explicit(&slot->published, memory_order_acquire) != tail + 1)
		return NULL;
	return slot->item;
}

static inline void
fifo_pop(struct fifo *fifo)
{
	uint64_t tail = atomic_load_explicit(&fifo->tail, memory_order_relaxed);

	/* Release: the item has been read before a producer may reuse its slot. */
	atomic_store_explicit(&fifo->tail, tail + 1, memory_order_release);
}

/* How many items are claimed and not yet popped. Any thread. */
static inline uint32_t
fifo_used(struct fifo *fifo)
{
	uint64_t tail = atomic_load(&fifo->tail);

	return (uint32_t)MIN(atomic_load(&fifo->head) - tail, fifo->capacity);
}

#endif /* UTIL_FIFO_H */
