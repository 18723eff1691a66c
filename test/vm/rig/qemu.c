/* SPDX-License-Identifier: BSD-3-Clause */

/* QEMU's side: the proxy device's messages, the guest's RAM, and the emulated VT-d IOMMU. */

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rig.h"

enum proxy_command {
	PROXY_MEMORY_MAP = 0,
	PROXY_REPLY = 1,
	PROXY_CONFIG_WRITE = 2,
	PROXY_CONFIG_READ = 3,
	PROXY_BAR_WRITE = 4,
	PROXY_BAR_READ = 5,
	PROXY_INTX = 6,
	PROXY_RESET = 7,
};

struct proxy_header {
	uint32_t command;
	uint32_t padding;
	uint64_t size;
};

union proxy_payload {
	struct {
		uint64_t addresses[RIG_MAX_REGIONS];
		uint64_t sizes[RIG_MAX_REGIONS];
		uint64_t offsets[RIG_MAX_REGIONS];
	} map;
	struct {
		uint32_t offset;
		uint32_t value;
		uint32_t size;
	} config;
	struct {
		uint64_t address;
		uint64_t value;
		uint32_t size;
	} bar;
};

/* From Intel's VT-d specification, for legacy mode. */
#define IOMMU_ROOT_REGISTER UINT64_C(0xfed90020)
#define IOMMU_ADDRESS UINT64_C(0x000ffffffffff000)
#define IOMMU_PRESENT 1
#define IOMMU_CONTEXT_BYTES 16
#define IOMMU_CONTEXT_TYPE(low) ((low) >> 2 & 3)
#define IOMMU_CONTEXT_LEVELS(high) (2 + ((high)&7))
#define IOMMU_PASS_THROUGH 2
#define IOMMU_READ_OR_WRITE 3
#define IOMMU_LARGE_PAGE 0x80
#define IOMMU_LEVEL_BITS 9
#define PAGE_BITS 12
/* Device 4, function 0, on bus 0. */
#define DEVFN (4 << 3)

static void *
map_ram(const struct rig_qemu *qemu, uint64_t address)
{
	for (unsigned int i = 0; i < qemu->region_count; i++) {
		const struct rig_region *region = &qemu->regions[i];

		if (address - region->address < region->size)
			return qemu->ram + region->offset + (address - region->address);
	}
	return NULL;
}

static uint64_t
load(const struct rig_qemu *qemu, uint64_t address)
{
	const uint64_t *word = map_ram(qemu, address);

	return word != NULL ? *word : 0;
}

static void *
walk(const struct rig_qemu *qemu, uint64_t table, unsigned int levels, uint64_t address)
{
	for (unsigned int level = levels; level > 0; level--) {
		unsigned int shift = PAGE_BITS + (level - 1) * IOMMU_LEVEL_BITS;
		uint64_t index = address >> shift & ((1u << IOMMU_LEVEL_BITS) - 1);
		uint64_t entry = load(qemu, table + index * sizeof(entry));

		if ((entry & IOMMU_READ_OR_WRITE) == 0)
			break;
		table = entry & IOMMU_ADDRESS;
		if (level == 1 || (entry & IOMMU_LARGE_PAGE))
			return map_ram(qemu, table + (address & ((UINT64_C(1) << shift) - 1)));
	}
	return NULL;
}

void *
rig_map_dma(const struct rig_qemu *qemu, uint64_t address)
{
	uint64_t context, low;

	if (qemu->iommu_root == 0)
		return map_ram(qemu, address);
	context = (load(qemu, qemu->iommu_root) & IOMMU_ADDRESS) +
		  (uint64_t)DEVFN * IOMMU_CONTEXT_BYTES;
	low = load(qemu, context);
	if ((low & IOMMU_PRESENT) == 0)
		return NULL;
	if (IOMMU_CONTEXT_TYPE(low) == IOMMU_PASS_THROUGH)
		return map_ram(qemu, address);
	return walk(qemu, low & IOMMU_ADDRESS,
		    IOMMU_CONTEXT_LEVELS(load(qemu, context + sizeof(low))), address);
}

void
rig_write_guest(struct rig_qemu *qemu, uint64_t address, uint32_t value)
{
	dprintf(qemu->qtest, "writel %#" PRIx64 " %#x\n", address, value);
	qemu->unanswered++;
}

bool
rig_serve_qtest(struct rig_qemu *qemu)
{
	char text[4096];
	ssize_t length = read(qemu->qtest, text, sizeof(text));

	for (ssize_t i = 0; i < length; i++)
		qemu->unanswered -= text[i] == '\n';
	return length > 0;
}

static uint64_t
read_guest(struct rig_qemu *qemu, uint64_t address)
{
	char answer[sizeof("OK 0x0123456789abcdef\n")] = "";

	while (qemu->unanswered != 0)
		if (!rig_serve_qtest(qemu))
			return 0;
	dprintf(qemu->qtest, "readq %#" PRIx64 "\n", address);
	if (recv(qemu->qtest, answer, sizeof(answer) - 1, MSG_WAITALL) != sizeof(answer) - 1)
		return 0;
	return strtoull(answer + strlen("OK "), NULL, 16);
}

/* Every region is a part of one memfd. */
static void
take_map(struct rig_qemu *qemu, const union proxy_payload *payload, int fd, unsigned int count)
{
	struct stat status;

	if (qemu->ram == NULL && count != 0) {
		if (fstat(fd, &status) != 0)
			err(1, "the guest's RAM");
		qemu->ram_size = status.st_size;
		qemu->ram = mmap(NULL, qemu->ram_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (qemu->ram == MAP_FAILED)
			err(1, "cannot map the guest's RAM");
	}
	qemu->region_count = count;
	for (unsigned int i = 0; i < count; i++) {
		qemu->regions[i] = (struct rig_region){
			payload->map.addresses[i], payload->map.sizes[i], payload->map.offsets[i]};
		if (payload->map.offsets[i] + payload->map.sizes[i] > qemu->ram_size)
			errx(1, "QEMU names memory outside the guest's RAM");
	}
}

/* Returns how many descriptors came with the message, or -1 at the end of the stream. */
static int
receive(int proxy, struct proxy_header *header, union proxy_payload *payload, int *fds)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(RIG_MAX_REGIONS * sizeof(int))];
	struct iovec part = {header, sizeof(*header)};
	struct msghdr message = {.msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = control,
				 .msg_controllen = sizeof(control)};
	const struct cmsghdr *rights;

	if (recvmsg(proxy, &message, MSG_WAITALL) != sizeof(*header))
		return -1;
	if (header->size > sizeof(*payload))
		errx(1, "this QEMU speaks another proxy protocol");
	if (header->size != 0 &&
	    recv(proxy, payload, header->size, MSG_WAITALL) != (ssize_t)header->size)
		return -1;
	rights = CMSG_FIRSTHDR(&message);
	if (rights == NULL)
		return 0;
	memcpy(fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
	return (int)((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
}

static uint64_t
perform(struct rig *rig, uint32_t command, const union proxy_payload *payload)
{
	switch (command) {
	case PROXY_CONFIG_READ:
		return rig_config_read(&rig->function, payload->config.offset,
				       payload->config.size);
	case PROXY_CONFIG_WRITE:
		rig_config_write(rig, payload->config.offset, payload->config.size,
				 payload->config.value);
		return 0;
	case PROXY_BAR_READ:
		return rig_bar_read(rig, payload->bar.address, payload->bar.size);
	case PROXY_BAR_WRITE:
		rig_bar_write(rig, payload->bar.address, payload->bar.size, payload->bar.value);
		return 0;
	case PROXY_RESET:
		rig_function_reset(&rig->function);
		return 0;
	default:
		errx(1, "QEMU sent the unknown proxy command %u", command);
	}
}

bool
rig_serve_proxy(struct rig *rig)
{
	struct {
		struct proxy_header header;
		uint64_t value;
	} reply = {{PROXY_REPLY, 0, sizeof(reply.value)}};
	bool was_master = rig_function_is_master(&rig->function);
	union proxy_payload payload = {0};
	int fds[RIG_MAX_REGIONS] = {0};
	struct proxy_header header;
	int count = receive(rig->qemu.proxy, &header, &payload, fds);

	if (count < 0)
		return false;
	if (header.command == PROXY_MEMORY_MAP)
		take_map(&rig->qemu, &payload, fds[0], count);
	for (int i = 0; i < count; i++)
		close(fds[i]);
	if (header.command == PROXY_MEMORY_MAP || header.command == PROXY_INTX)
		return true;
	reply.value = perform(rig, header.command, &payload);
	if (write(rig->qemu.proxy, &reply, sizeof(reply)) != sizeof(reply))
		return false;
	/* The kernel has set the IOMMU up by the time that a driver turns DMA on. */
	if (!was_master && rig_function_is_master(&rig->function))
		rig->qemu.iommu_root = read_guest(&rig->qemu, IOMMU_ROOT_REGISTER) & IOMMU_ADDRESS;
	return true;
}
