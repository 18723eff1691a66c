/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <unistd.h>

#include <rte_eal_memconfig.h>
#include <rte_fbarray.h>
#include <rte_mbuf.h>
#include <rte_memory.h>

#include "memory.h"

/* How long packets already posted may go on using a key whose memory was partly freed. */
#define GRACE_NS NS_PER_SEC

/* Where the slots that have ever been used end. */
static const struct port_region *
table_end(const struct port_memory *memory)
{
	return memory->regions + memory->used;
}

/* Returns the region's state if it holds @address, else FREE. */
static enum port_region_state
read_region(const struct port_region *region, uintptr_t address, struct port_span *span,
	    const struct rte_mempool **pool)
{
	unsigned int version = region->version;
	enum port_region_state state = region->state;

	*span = (struct port_span){region->start, region->length, region->lkey};
	*pool = region->pool;
	if (version % 2 != 0 || version != region->version || state == PORT_REGION_RETIRED ||
	    !port_span_has(span, address))
		return PORT_REGION_FREE;
	return state;
}

static enum port_region_state
search(const struct port_memory *memory, uintptr_t address, const struct rte_mempool *pool,
       struct port_span *span)
{
	enum port_region_state best = PORT_REGION_FREE;

	for (const struct port_region *region = memory->regions; region < table_end(memory);
	     region++) {
		const struct rte_mempool *owner;
		struct port_span found;
		enum port_region_state state = read_region(region, address, &found, &owner);

		if (state == PORT_REGION_FREE || (best == PORT_REGION_READY && owner != pool))
			continue;
		best = state;
		*span = found;
		if (owner == pool)
			break;
	}
	return best;
}

enum port_region_state
port_memory_find(const struct port_memory *memory, uintptr_t address,
		 const struct rte_mempool *pool, struct port_span *span)
{
	enum port_region_state state = search(memory, address, pool, span);

	if (state != PORT_REGION_FREE)
		return state;
	if (memory->full || rte_mem_virt2memseg_list((void *)address) == NULL)
		return PORT_REGION_REFUSED;
	return PORT_REGION_WANTED;
}

static void
add(struct port_memory *memory, const struct port_span *span, const struct rte_mempool *pool,
    enum port_region_state state)
{
	struct port_region *region = memory->regions;

	while (region < memory->regions + PORT_MAX_REGIONS && region->state != PORT_REGION_FREE)
		region++;
	memory->changed = true;
	if (region == memory->regions + PORT_MAX_REGIONS) {
		memory->full = true;
		return;
	}
	region->version++;
	region->start = span->start;
	region->length = span->length;
	region->pool = pool;
	region->state = state;
	region->version++;
	if (region == memory->regions + memory->used)
		memory->used++;
}

static void
retire(struct port_memory *memory, struct port_region *region)
{
	if (region->state == PORT_REGION_FREE || region->state == PORT_REGION_RETIRED)
		return;
	region->state = PORT_REGION_RETIRED;
	region->keep_until_ns =
		region->pool == NULL ? util_clock_ns(CLOCK_MONOTONIC) + GRACE_NS : 0;
	memory->generation++;
	memory->changed = true;
}

/* Joins a pool's pieces into runs, where no whole page lies between them. */
struct run {
	struct port_memory *memory;
	const struct rte_mempool *pool;
	struct port_span span;
};

static void
end_run(struct run *run)
{
	if (run->span.length != 0)
		add(run->memory, &run->span, run->pool, PORT_REGION_WANTED);
}

static void
extend_run(struct run *run, const void *piece, size_t length)
{
	uintptr_t start = (uintptr_t)piece, end = run->span.start + run->span.length;

	if (run->span.length != 0 && start >= end && start - end < (size_t)getpagesize()) {
		run->span.length = start + length - run->span.start;
		return;
	}
	end_run(run);
	run->span = (struct port_span){start, length};
}

static void
visit_chunk(struct rte_mempool *pool __rte_unused, void *run, struct rte_mempool_memhdr *chunk,
	    unsigned int index __rte_unused)
{
	extend_run(run, chunk->addr, chunk->len);
}

static void
visit_buffer(struct rte_mempool *pool __rte_unused, void *run, void *object,
	     unsigned int index __rte_unused)
{
	const struct rte_mbuf *mbuf = object;

	extend_run(run, mbuf->buf_addr, mbuf->buf_len);
}

/* Nothing marks a pool of mbufs, so this takes every pool that could be one. */
static bool
may_hold_packets(const struct rte_mempool *pool)
{
	return pool->private_data_size >= sizeof(struct rte_pktmbuf_pool_private) &&
	       pool->elt_size >= sizeof(struct rte_mbuf) && pool->populated_size >= pool->size;
}

static bool
has_external_buffers(struct rte_mempool *pool)
{
	return may_hold_packets(pool) &&
	       rte_pktmbuf_priv_flags(pool) == RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF &&
	       pool->elt_size < sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(pool) +
					rte_pktmbuf_data_room_size(pool);
}

static bool
has_pool(const struct port_memory *memory, const struct rte_mempool *pool)
{
	for (const struct port_region *region = memory->regions; region < table_end(memory);
	     region++)
		if (region->pool == pool && region->state != PORT_REGION_FREE &&
		    region->state != PORT_REGION_RETIRED)
			return true;
	return false;
}

bool
port_memory_has_all_of(const struct port_memory *memory, const struct rte_mempool *pool)
{
	for (const struct port_region *region = memory->regions; region < table_end(memory);
	     region++)
		if (region->pool == pool && region->state == PORT_REGION_REFUSED)
			return false;
	return !memory->full;
}

static void
note_pool(struct rte_mempool *pool, void *memory)
{
	struct run run = {memory, pool};

	pthread_mutex_lock(&run.memory->lock);
	if (run.memory->tracking && may_hold_packets(pool) && !has_pool(memory, pool)) {
		if (has_external_buffers(pool))
			rte_mempool_obj_iter(pool, visit_buffer, &run);
		else
			rte_mempool_mem_iter(pool, visit_chunk, &run);
		end_run(&run);
	}
	pthread_mutex_unlock(&run.memory->lock);
}

void
port_memory_track(struct port_memory *memory)
{
	pthread_mutex_lock(&memory->lock);
	memory->tracking = true;
	pthread_mutex_unlock(&memory->lock);
	rte_mempool_walk(note_pool, memory);
}

bool
port_memory_add_pool(struct port_memory *memory, struct rte_mempool *pool)
{
	/* A pool is announced before its external buffers are attached: their packets will ask. */
	if (!has_external_buffers(pool))
		note_pool(pool, memory);
	return has_pool(memory, pool);
}

void
port_memory_remove_pool(struct port_memory *memory, struct rte_mempool *pool)
{
	/* DPDK does not tell when external memory is unmapped, but its pool's end foretells it. */
	bool external = has_external_buffers(pool);

	pthread_mutex_lock(&memory->lock);
	/* A request that was left over would register the old pages just before they are unmapped.
	 */
	memory->requested = 0;
	for (struct port_region *region = memory->regions; region < table_end(memory); region++)
		if (region->pool == pool || (region->pool == NULL && external))
			retire(memory, region);
	pthread_mutex_unlock(&memory->lock);
}

/* Finds the mapped pages around @address. If that is not mapped, it gives the unmapped ones. */
static bool
find_pages(struct rte_memseg_list *list, uintptr_t address, struct port_span *span)
{
	struct rte_fbarray *pages = &list->memseg_arr;
	unsigned int page = (address - (uintptr_t)list->base_va) / list->page_sz;
	bool mapped = rte_fbarray_is_used(pages, page) == 1;
	int before = mapped ? rte_fbarray_find_rev_contig_used(pages, page)
			    : rte_fbarray_find_rev_contig_free(pages, page);
	int after = mapped ? rte_fbarray_find_contig_used(pages, page)
			   : rte_fbarray_find_contig_free(pages, page);

	/* Both counts include the page itself. */
	before = RTE_MAX(before, 1) - 1;
	span->start = (uintptr_t)list->base_va + (page - before) * list->page_sz;
	span->length = (before + RTE_MAX(after, 1)) * list->page_sz;
	return mapped;
}

void
port_memory_add_requested(struct port_memory *memory)
{
	struct rte_memseg_list *list;
	struct port_span span;
	uintptr_t address;

	if (memory->requested == 0)
		return;
	/* The packet may be gone, and its memory going. DPDK's callbacks lock in this order too. */
	rte_mcfg_mem_read_lock();
	pthread_mutex_lock(&memory->lock);
	address = atomic_exchange(&memory->requested, 0);
	list = rte_mem_virt2memseg_list((void *)address);
	if (list != NULL && search(memory, address, NULL, &span) == PORT_REGION_FREE) {
		bool mapped = find_pages(list, address, &span);

		add(memory, &span, NULL, mapped ? PORT_REGION_WANTED : PORT_REGION_REFUSED);
	}
	pthread_mutex_unlock(&memory->lock);
	rte_mcfg_mem_read_unlock();
}

void
port_memory_remapped(struct port_memory *memory, uintptr_t start, size_t length)
{
	pthread_mutex_lock(&memory->lock);
	for (struct port_region *region = memory->regions; region < table_end(memory); region++)
		if (region->pool == NULL && region->start < start + length &&
		    start < region->start + region->length)
			retire(memory, region);
	pthread_mutex_unlock(&memory->lock);
}

static void
deregister(struct port_region *region)
{
	if (region->handle != NULL)
		devx_eth_deregister(region->handle);
	region->handle = NULL;
}

static size_t
page_size_at(uintptr_t address)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list((void *)address);

	return list != NULL ? list->page_sz : 1;
}

/*
 * It registers whole pages. libibverbs keeps regions from fork() in whole pages too, but looks up
 * their size again at deregistration. By then a freed pool's huge pages are gone, and the remnants
 * of a range that was not aligned would make later registrations there fail.
 */
static int
register_region(struct port_region *region, struct devx_eth *eth, struct util_error *error)
{
	unsigned int wanted = PORT_REGION_WANTED;
	uintptr_t start = region->start, end = start + region->length;
	uint32_t lkey = 0;
	int ret;

	start -= start % page_size_at(start);
	end = roundup(end, page_size_at(end - 1));
	ret = devx_eth_register(eth, (void *)start, end - start, &region->handle, &lkey, error);
	region->lkey = rte_cpu_to_be_32(lkey);
	/* It may have been retired meanwhile. */
	atomic_compare_exchange_strong(&region->state, &wanted,
				       ret == 0 ? PORT_REGION_READY : PORT_REGION_REFUSED);
	if (ret == 0)
		return 0;
	return util_fail(error, -ret,
			 "cannot register %zu bytes of packet memory at %#" PRIxPTR ": %s",
			 (size_t)region->length, (uintptr_t)region->start, error->text);
}

static void
free_when_due(struct port_memory *memory, struct port_region *region)
{
	bool due;

	pthread_mutex_lock(&memory->lock);
	due = util_clock_ns(CLOCK_MONOTONIC) >= region->keep_until_ns;
	pthread_mutex_unlock(&memory->lock);
	if (!due) {
		memory->changed = true;
		return;
	}
	deregister(region);
	region->state = PORT_REGION_FREE;
	memory->full = false;
}

int
port_memory_sync(struct port_memory *memory, struct devx_eth *eth, struct util_error *error)
{
	int result = 0;

	if (!atomic_exchange(&memory->changed, false))
		return 0;
	for (struct port_region *region = memory->regions; region < table_end(memory); region++) {
		if (region->state == PORT_REGION_RETIRED) {
			free_when_due(memory, region);
		} else if (region->state == PORT_REGION_WANTED) {
			int ret = register_region(region, eth, error);

			result = ret < 0 ? ret : result;
		}
	}
	return result;
}

void
port_memory_release(struct port_memory *memory)
{
	for (struct port_region *region = memory->regions; region < table_end(memory); region++) {
		unsigned int ready = PORT_REGION_READY;

		atomic_compare_exchange_strong(&region->state, &ready, PORT_REGION_WANTED);
		deregister(region);
	}
	memory->generation++;
	memory->changed = true;
}

void
port_memory_forget(struct port_memory *memory)
{
	pthread_mutex_lock(&memory->lock);
	for (struct port_region *region = memory->regions; region < table_end(memory); region++)
		region->state = PORT_REGION_FREE;
	memory->used = 0;
	memory->full = false;
	memory->tracking = false;
	pthread_mutex_unlock(&memory->lock);
}
