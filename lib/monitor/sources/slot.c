/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The PCIe path to the card. It is read on the worker thread, and also while the device is away,
 * since PCIe errors are often why firmware hangs or the device goes.
 */

#include <string.h>

#include "link_source.h"

struct slot {
	struct link_source link;
	char pci[HOST_PCI_SIZE]; /* of the device that the reader has */
};

static int
prepare_slot(struct source *source, struct util_error *error)
{
	return link_source_prepare(source, LINK_TOPIC_SLOT, error);
}

static int
open_slot(struct source *source, struct util_error *error UTIL_UNUSED)
{
	return source->device->host.pci[0] != '\0' ? 0 : SOURCE_UNUSED;
}

static uint64_t
read_slot(struct source *source, uint64_t now)
{
	struct slot *slot = (struct slot *)source;
	struct host_device device;

	device_copy(source->monitor, &device);
	if (device.pci[0] != '\0' && strcmp(device.pci, slot->pci) != 0) {
		memcpy(slot->pci, device.pci, sizeof(slot->pci));
		link_reader_start(slot->link.reader, &device, false);
	}
	return slot->pci[0] != '\0' ? link_reader_poll(slot->link.reader, NULL, now) : SOURCE_NEVER;
}

const struct source_ops slot_source = {
	.name = "slot",
	.size = sizeof(struct slot),
	.prepare = prepare_slot,
	.open = open_slot,
	.worker = read_slot,
	.release = link_source_release,
};
