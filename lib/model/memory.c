/* SPDX-License-Identifier: BSD-3-Clause */

/* DMA: areas of the host's memory, and the umems and memory keys that describe them. */

#include <stdlib.h>

#include "state.h"

#define ENTRY_BYTES 64

struct model_umem {
	struct model_object object;
	struct model_area area;
};

struct model_mkey {
	struct model_object object;
	uint8_t context[PRM_MKEY_BYTES];
	/* Starts at the key's first address. */
	struct model_area area;
};

static bool
within(uint64_t offset, uint64_t size, uint64_t limit)
{
	return offset <= limit && size <= limit - offset;
}

/* Maps the byte at @offset, and cuts @size down to what follows it on its page. */
static void *
map(struct model *model, const struct model_area *area, uint64_t offset, size_t *size)
{
	uint64_t address = area->start + offset;
	void *memory = NULL;

	if (within(offset, *size, area->size)) {
		if (area->pages != NULL)
			address = area->pages[address >> area->page_shift] +
				  (address & ((UINT64_C(1) << area->page_shift) - 1));
		*size = MIN(*size, MODEL_PAGE_SIZE - address % MODEL_PAGE_SIZE);
		if (model->host.map != NULL)
			memory = model->host.map(model->host.context, address);
		else
			memory = (void *)(uintptr_t)address;
	}
	model->dma_faults += memory == NULL;
	return memory;
}

static void *
map_aligned(struct model *model, const struct model_area *area, uint64_t offset, size_t size)
{
	size_t mapped = size;
	void *memory = map(model, area, offset, &mapped);

	if (memory == NULL ||
	    (mapped == size && (uintptr_t)memory % MIN(size, sizeof(uint64_t)) == 0))
		return memory;
	model->dma_faults++;
	return NULL;
}

bool
model_area_read(struct model *model, const struct model_area *area, uint64_t offset, void *data,
		size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		const void *memory;

		part = size - done;
		memory = map(model, area, offset + done, &part);
		if (memory == NULL)
			return false;
		memcpy((uint8_t *)data + done, memory, part);
	}
	return true;
}

bool
model_area_write(struct model *model, const struct model_area *area, uint64_t offset,
		 const void *data, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		void *memory;

		part = size - done;
		memory = map(model, area, offset + done, &part);
		if (memory == NULL)
			return false;
		memcpy(memory, (const uint8_t *)data + done, part);
	}
	return true;
}

bool
model_area_publish(struct model *model, const struct model_area *area, uint64_t offset,
		   const void *entry)
{
	uint32_t *words = map_aligned(model, area, offset, ENTRY_BYTES);
	size_t last = ENTRY_BYTES / sizeof(*words) - 1;
	uint32_t word;

	if (words == NULL)
		return false;
	memcpy(words, entry, last * sizeof(word));
	memcpy(&word, (const uint8_t *)entry + last * sizeof(word), sizeof(word));
	/* Orders the entry, and any data that it announces, before its owner bit. */
	__atomic_store_n(&words[last], word, __ATOMIC_RELEASE);
	return true;
}

bool
model_area_store_words(struct model *model, const struct model_area *area, uint64_t offset,
		       const uint64_t *words, unsigned int count)
{
	uint64_t *memory = map_aligned(model, area, offset, count * sizeof(*words));

	/* Each store is ordered after the one before, as PCI writes are. */
	for (unsigned int i = 0; memory != NULL && i < count; i++)
		__atomic_store_n(&memory[i], words[i], __ATOMIC_RELEASE);
	return memory != NULL;
}

uint32_t
model_doorbell_record(struct model *model, const struct model_area *area, unsigned int index)
{
	const uint32_t *word = map_aligned(model, area, index * sizeof(*word), sizeof(*word));

	/* Orders the record before our accesses to the entries that it hands over. */
	return word != NULL ? be32toh(__atomic_load_n(word, __ATOMIC_ACQUIRE)) : 0;
}

static int
place_in_umem(struct model *model, struct model_request *request, struct model_area *area,
	      uint32_t id, uint64_t offset, uint64_t size)
{
	const struct model_umem *umem = model_object_use(model, request, MODEL_UMEM, id);

	if (umem == NULL)
		return request->status;
	if (!within(offset, size, umem->area.size))
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "it does not fit in its umem");
	*area = umem->area;
	area->start += offset;
	area->size = size;
	return 0;
}

static int
place_in_pages(struct model_request *request, struct model_area *area,
	       const struct model_placement *placement, uint64_t size)
{
	unsigned int shift = placement->log_page_size + PRM_LOG_PAGE_BYTES;
	uint64_t count, *pages;

	if (shift >= 64 || placement->offset >> shift != 0 || size == 0 ||
	    !within(placement->offset, size, UINT64_MAX))
		return model_refuse(request, PRM_STATUS_BAD_PARAM,
				    "bad page size, offset or length");
	count = ((placement->offset + size - 1) >> shift) + 1;
	if (!within(placement->pages_offset, count * sizeof(*pages), request->in_size))
		return model_refuse(request, PRM_STATUS_BAD_INPUT_LENGTH,
				    "too few pages are listed");
	pages = calloc(count, sizeof(*pages));
	if (pages == NULL)
		return model_refuse(request, PRM_STATUS_NO_RESOURCES, "no room for the pages");
	for (uint64_t i = 0; i < count; i++)
		pages[i] = prm_get64(request->in, placement->pages_offset + i * sizeof(*pages)) &
			   ~(uint64_t)(MODEL_PAGE_SIZE - 1);
	request->created->pages = pages;
	*area = (struct model_area){pages, shift, placement->offset, size};
	return 0;
}

int
model_area_place(struct model *model, struct model_request *request, struct model_area *area,
		 const struct model_placement *placement, uint64_t size)
{
	if (placement->in_umem)
		return place_in_umem(model, request, area, placement->umem_id, placement->offset,
				     size);
	return place_in_pages(request, area, placement, size);
}

int
model_area_place_doorbell(struct model *model, struct model_request *request,
			  struct model_area *area, bool in_umem, uint32_t umem_id, uint64_t address)
{
	if (address % sizeof(uint32_t) != 0)
		return model_refuse(request, PRM_STATUS_BAD_PARAM,
				    "the doorbell record is not aligned");
	if (in_umem)
		return place_in_umem(model, request, area, umem_id, address, PRM_DOORBELL_BYTES);
	if (address == 0)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "there is no doorbell record");
	*area = model_area_at(address, PRM_DOORBELL_BYTES);
	return 0;
}

static int
create_umem(struct model *model, struct model_request *request)
{
	struct model_umem *umem = model_object_create(model, request, MODEL_UMEM, sizeof(*umem));
	uint64_t count = prm_get64(request->in, PRM_CREATE_UMEM_NUM_PAGES_64);
	struct model_placement placement = {
		.offset = prm_get(request->in, PRM_CREATE_UMEM_PAGE_OFFSET),
		.pages_offset = PRM_CREATE_UMEM_PAGES_AT,
		.log_page_size = prm_get(request->in, PRM_CREATE_UMEM_LOG_PAGE_SIZE),
	};

	if (umem == NULL)
		return request->status;
	return place_in_pages(request, &umem->area, &placement,
			      (count << (placement.log_page_size + PRM_LOG_PAGE_BYTES)) -
				      placement.offset);
}

struct flat_request {
	struct model_request request;
	struct model_area area;
};

static int
create_flat_umem(struct model *model, struct model_request *request)
{
	struct model_umem *umem = model_object_create(model, request, MODEL_UMEM, sizeof(*umem));

	if (umem == NULL)
		return request->status;
	umem->area = UTIL_CONTAINER(request, struct flat_request, request)->area;
	if (umem->area.start == 0 || umem->area.size == 0)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the umem is empty");
	return 0;
}

int
model_umem_create(struct model *model, uint16_t uid, uint64_t address, uint64_t size, uint32_t *id)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES] = {0};
	struct flat_request flat = {
		.request = {in, sizeof(in), out, sizeof(out), PRM_OP_CREATE_UMEM, .uid = uid},
		.area = model_area_at(address, size),
	};
	int ret = model_submit(model, &flat.request, create_flat_umem);

	*id = prm_get(out, PRM_CMD_OBJECT);
	return ret != 0 ? ret : (int)prm_get(out, PRM_CMD_STATUS);
}

static uint32_t
key_of(const struct model_mkey *mkey)
{
	return mkey->object.id << PRM_MKEY_INDEX_SHIFT | prm_get(mkey->context, PRM_MKEY_VARIANT);
}

static void
release_mkey(struct model *model, struct model_object *object)
{
	model_tracer_key_destroyed(model, key_of((struct model_mkey *)object));
}

static int
place_mkey(struct model *model, struct model_request *request, struct model_mkey *mkey)
{
	uint64_t start = prm_get64(mkey->context, PRM_MKEY_START_64);
	uint64_t length = prm_get64(mkey->context, PRM_MKEY_LENGTH_64);
	unsigned int shift = prm_get(mkey->context, PRM_MKEY_LOG_PAGE_SIZE);
	struct model_placement placement = {.pages_offset = PRM_CREATE_PAGES_AT};

	if (prm_get(request->in, PRM_CREATE_MKEY_UMEM_VALID)) {
		if (place_in_umem(model, request, &mkey->area,
				  prm_get(request->in, PRM_CREATE_MKEY_UMEM_ID),
				  prm_get64(request->in, PRM_CREATE_MKEY_UMEM_OFFSET_64),
				  length) != 0)
			return request->status;
		/* A device takes the offset within a page from the address itself. */
		if ((start ^ mkey->area.start) % (UINT64_C(1) << mkey->area.page_shift) != 0)
			return model_refuse(request, PRM_STATUS_BAD_PARAM,
					    "the key and its umem start at different page offsets");
		return 0;
	}
	model->largest_key_page = MAX(model->largest_key_page, UINT64_C(1) << shift);
	if (shift < PRM_LOG_PAGE_BYTES)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the pages are too small");
	placement.log_page_size = shift - PRM_LOG_PAGE_BYTES;
	placement.offset = start & ((UINT64_C(1) << shift) - 1);
	return place_in_pages(request, &mkey->area, &placement, length);
}

static int
create_mkey(struct model *model, struct model_request *request)
{
	struct model_mkey *mkey = model_object_create(model, request, MODEL_MKEY, sizeof(*mkey));

	if (mkey == NULL)
		return request->status;
	memcpy(mkey->context, (const uint8_t *)request->in + PRM_CREATE_MKEY_CONTEXT_AT,
	       sizeof(mkey->context));
	mkey->object.release = release_mkey;
	/* A free key waits for a work request to give it memory; the model runs none such. */
	if (prm_get(mkey->context, PRM_MKEY_FREE))
		return 0;
	if (model_object_use(model, request, MODEL_PD, prm_get(mkey->context, PRM_MKEY_PD)) == NULL)
		return request->status;
	if (prm_get(mkey->context, PRM_MKEY_QPN) != PRM_MKEY_ANY_QP)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the key is bound to a QP");
	if (prm_get(mkey->context, PRM_MKEY_MODE) == PRM_MKEY_MODE_PAGES)
		return place_mkey(model, request, mkey);
	if (prm_get(mkey->context, PRM_MKEY_MODE) != PRM_MKEY_MODE_PHYSICAL ||
	    prm_get(request->in, PRM_CREATE_MKEY_UMEM_VALID))
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "unsupported access mode");
	mkey->area = model_area_at(prm_get64(mkey->context, PRM_MKEY_START_64),
				   prm_get(mkey->context, PRM_MKEY_WHOLE_SPACE)
					   ? UINT64_MAX
					   : prm_get64(mkey->context, PRM_MKEY_LENGTH_64));
	return 0;
}

static const struct model_mkey *
find_key(const struct model *model, uint32_t key, unsigned int right)
{
	const struct model_mkey *mkey =
		model_object_find(model, MODEL_MKEY, key >> PRM_MKEY_INDEX_SHIFT);

	return mkey != NULL && key_of(mkey) == key && prm_get(mkey->context, right) ? mkey : NULL;
}

const struct model_area *
model_key_area(struct model *model, uint32_t key, uint16_t uid)
{
	const struct model_mkey *mkey = find_key(model, key, PRM_MKEY_LOCAL_WRITE);

	return mkey != NULL && (uid == 0 || mkey->object.uid == uid) ? &mkey->area : NULL;
}

/* Returns the area that holds the whole access, and turns @address into an offset in it. */
static const struct model_area *
check_access(const struct model_mkey *mkey, uint32_t pd, uint64_t *address, size_t size)
{
	if (mkey == NULL || prm_get(mkey->context, PRM_MKEY_PD) != pd)
		return NULL;
	*address -= prm_get64(mkey->context, PRM_MKEY_START_64);
	return within(*address, size, mkey->area.size) ? &mkey->area : NULL;
}

bool
model_key_read(struct model *model, uint32_t key, uint32_t pd, uint64_t address, void *data,
	       size_t size)
{
	const struct model_area *area =
		check_access(find_key(model, key, PRM_MKEY_LOCAL_READ), pd, &address, size);

	return area != NULL && model_area_read(model, area, address, data, size);
}

bool
model_key_write(struct model *model, uint32_t key, uint32_t pd, uint64_t address, const void *data,
		size_t size)
{
	const struct model_area *area =
		check_access(find_key(model, key, PRM_MKEY_LOCAL_WRITE), pd, &address, size);

	return area != NULL && model_area_write(model, area, address, data, size);
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_CREATE_UMEM, PRM_CREATE_UMEM_PAGES_AT, 0, create_umem},
	{PRM_OP_DESTROY_UMEM, 0, 0, model_handle_destroy, MODEL_UMEM},
	{PRM_OP_CREATE_MKEY, PRM_CREATE_BYTES, 0, create_mkey},
	{PRM_OP_DESTROY_MKEY, 0, 0, model_handle_destroy, MODEL_MKEY},
	{0},
};

static const struct model_tally tallies[] = {
	{"dma_faults", MODEL_AT(dma_faults)},
	{"largest_key_page", MODEL_AT(largest_key_page)},
	{NULL},
};

const struct model_part model_memory_part = {.opcodes = opcodes, .tallies = tallies};
