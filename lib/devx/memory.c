/* SPDX-License-Identifier: BSD-3-Clause */

/* Memory that the device reaches by DMA. */

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "devx_private.h"

int
devx_memory_register(struct devx *devx, struct devx_memory *memory, void *address, size_t size,
		     struct util_error *error)
{
	int ret;

	*memory = (struct devx_memory){.address = address, .size = size};
	devx_begin(devx, PRM_OP_CREATE_UMEM);
	ret = devx_end(devx, devx->ops->umem_create(devx, memory), NULL, error);
	if (ret == 0)
		return 0;
	*memory = (struct devx_memory){0};
	if (ret == -ENOMEM)
		return util_fail(error, ENOMEM, "%s (%zu bytes; see the limit on locked memory)",
				 error->text, size);
	return ret;
}

/*
 * libmlx5's VFIO provider describes a umem as one page that is large enough for it, and the device
 * takes the offset within a page from the address. So memory must start where such a page would.
 */
static void *
map_aligned(size_t size)
{
	size_t page = getpagesize(), length = roundup(size, page), alignment = page, skipped;
	uint8_t *room, *start;

	while (alignment < length)
		alignment *= 2;
	room = mmap(NULL, length + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	if (room == MAP_FAILED)
		return room;
	skipped = -(uintptr_t)room % alignment;
	start = room + skipped;
	if (skipped != 0)
		munmap(room, skipped);
	munmap(start + length, alignment - skipped);
	/* The poll step must never wait for a page fault. */
	return memset(start, 0, size);
}

int
devx_memory_alloc(struct devx *devx, struct devx_memory *memory, size_t size,
		  struct util_error *error)
{
	void *address = map_aligned(size);
	int ret;

	*memory = (struct devx_memory){0};
	if (address == MAP_FAILED)
		return util_fail(error, errno, "cannot map %zu bytes for the device: %s", size,
				 strerror(errno));
	/* After a fork, copy-on-write could leave the device writing to the child's pages. */
	if (madvise(address, size, MADV_DONTFORK) != 0)
		ret = util_fail(error, errno, "cannot keep the device's memory from fork(): %s",
				strerror(errno));
	else
		ret = devx_memory_register(devx, memory, address, size, error);
	if (ret != 0)
		munmap(address, size);
	memory->owned = ret == 0;
	return ret;
}

int
devx_memory_add_key(struct devx *devx, struct devx_memory *memory, struct util_error *error)
{
	uint8_t in[PRM_CREATE_BYTES] = {0}, *context = in + PRM_CREATE_MKEY_CONTEXT_AT;
	uintptr_t start = (uintptr_t)memory->address;
	size_t pages = howmany(start % PRM_PAGE_BYTES + memory->size, PRM_PAGE_BYTES);
	uint32_t octwords = howmany(pages, 2); /* of 8-byte page addresses */
	uint8_t variant = ++devx->next_key_variant;
	uint32_t pd;
	int ret = devx_pd(devx, &pd, error);

	if (ret != 0)
		return ret;
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_CREATE_MKEY);
	prm_set(in, PRM_CREATE_MKEY_UMEM_VALID, 1);
	prm_set(in, PRM_CREATE_MKEY_UMEM_ID, memory->umem);
	prm_set(in, PRM_CREATE_MKEY_OCTWORDS, octwords);
	prm_set(context, PRM_MKEY_MODE, PRM_MKEY_MODE_PAGES);
	prm_set(context, PRM_MKEY_LOCAL_READ, 1);
	prm_set(context, PRM_MKEY_LOCAL_WRITE, 1);
	prm_set(context, PRM_MKEY_QPN, PRM_MKEY_ANY_QP);
	prm_set(context, PRM_MKEY_VARIANT, variant);
	prm_set(context, PRM_MKEY_PD, pd);
	prm_set64(context, PRM_MKEY_START_64, start);
	prm_set64(context, PRM_MKEY_LENGTH_64, memory->size);
	prm_set(context, PRM_MKEY_OCTWORDS, octwords);
	prm_set(context, PRM_MKEY_LOG_PAGE_SIZE, PRM_LOG_PAGE_BYTES);
	ret = devx_object_create(devx, &memory->mkey, in, sizeof(in), error);
	if (ret == 0)
		memory->key = memory->mkey.number << PRM_MKEY_INDEX_SHIFT | variant;
	return ret;
}

int
devx_memory_release(struct devx *devx, struct devx_memory *memory, struct util_error *error)
{
	int ret = devx_object_destroy(devx, &memory->mkey, error);

	if (ret == 0 && memory->handle != NULL) {
		devx_begin(devx, PRM_OP_DESTROY_UMEM);
		ret = devx_end_destroy(devx, devx->ops->umem_destroy(devx, memory->handle), error);
	}
	if (ret == 0 && memory->owned)
		munmap(memory->address, memory->size);
	*memory = (struct devx_memory){0};
	return ret;
}

int
devx_queue_destroy(struct devx *devx, struct devx_object *object, struct devx_memory *memory,
		   struct util_error *error)
{
	int ret = devx_object_destroy(devx, object, error);

	if (ret == 0)
		return devx_memory_release(devx, memory, error);
	*memory = (struct devx_memory){0};
	return ret;
}
