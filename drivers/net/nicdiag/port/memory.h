/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The packet memory that the device may use.
 *
 * Mempools are registered when the port starts, or as they are created. Any other memory that DPDK
 * knows is registered when a packet first lies in it. Only the command thread talks to the device;
 * burst functions read the table without a lock.
 */

#ifndef PORT_MEMORY_H
#define PORT_MEMORY_H

#include <pthread.h>
#include <stdatomic.h>

#include <rte_mempool.h>

#include "devx.h"

#define PORT_MAX_REGIONS 512

struct port_span {
	uintptr_t start;
	size_t length;
	rte_be32_t lkey;
};

enum port_region_state {
	PORT_REGION_FREE,
	PORT_REGION_WANTED,
	PORT_REGION_READY,
	PORT_REGION_REFUSED,
	PORT_REGION_RETIRED,
};

struct port_region {
	/* Odd while the slot is being given to other memory. */
	atomic_uint version;
	atomic_uint state;
	atomic_uintptr_t start;
	atomic_size_t length;
	_Atomic(const struct rte_mempool *) pool; /* NULL if a packet asked for it */
	_Atomic rte_be32_t lkey;

	uint64_t keep_until_ns;
	struct devx_eth_region *handle; /* the command thread's */
};

struct port_memory {
	atomic_uintptr_t
		requested; /* an address that a Tx packet waits for; each burst asks again */
	/* Rises when a span that a queue remembers may be stale. */
	atomic_uint generation;
	atomic_uint used;
	atomic_bool full;
	atomic_bool changed;
	/* For writers. It is never held during a firmware command. */
	pthread_mutex_t lock;
	bool tracking;
	struct port_region regions[PORT_MAX_REGIONS];
};

static inline bool
port_span_has(const struct port_span *span, uintptr_t address)
{
	return address - span->start < span->length;
}

/*
 * Any thread; never waits. Returns READY with @span, WANTED if the memory may yet be registered,
 * or REFUSED. @pool's own registration is preferred, as it lasts while the pool does.
 */
enum port_region_state port_memory_find(const struct port_memory *memory, uintptr_t address,
					const struct rte_mempool *pool, struct port_span *span);

/* Whether all of @pool is registered. */
bool port_memory_has_all_of(const struct port_memory *memory, const struct rte_mempool *pool);

/* These note what is to be registered or let go, and may be called from any control thread. */

/* Starts with every mempool that there is. */
void port_memory_track(struct port_memory *memory);
/* Returns whether the pool is now waiting to be registered. */
bool port_memory_add_pool(struct port_memory *memory, struct rte_mempool *pool);
void port_memory_remove_pool(struct port_memory *memory, struct rte_mempool *pool);
void port_memory_add_requested(struct port_memory *memory);
/* DPDK has mapped or unmapped these addresses. */
void port_memory_remapped(struct port_memory *memory, uintptr_t start, size_t length);

/* These are for the command thread, while no queue uses what they take away. */

/* Does what was noted. Returns the last failure, having marked that memory as refused. */
int port_memory_sync(struct port_memory *memory, struct devx_eth *eth, struct util_error *error);
/* Deregisters everything, for the next sync to register again. */
void port_memory_release(struct port_memory *memory);
/* After a release: empties the table, until it is tracked again. */
void port_memory_forget(struct port_memory *memory);

#endif /* PORT_MEMORY_H */
