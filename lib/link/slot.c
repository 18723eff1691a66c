/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps that read the PCIe path from the card to its root port. None involves firmware. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "host_sysfs.h"
#include "link_private.h"

struct pcie_link {
	uint64_t width;
	uint64_t speed; /* in MT/s */
};

static const struct {
	const char *file;
	const char *reading;
} aer_kinds[AER_KINDS] = {
	{"aer_dev_correctable", "pcie_aer_correctable"},
	{"aer_dev_nonfatal", "pcie_aer_nonfatal"},
	{"aer_dev_fatal", "pcie_aer_fatal"},
};

/* @which is "current" or "max". A speed reads "8.0 GT/s PCIe", "8 GT/s" or "Unknown". */
static bool
read_link(const char *pci, const char *which, struct pcie_link *link)
{
	char text[HOST_NAME_SIZE], *end;

	sysfs_text(text, SYSFS_PCI "/%s/%s_link_speed", pci, which);
	link->speed = MIN(strtoul(text, &end, 10), UINT16_MAX) * 1000;
	if (strncmp(end, ".5", 2) == 0)
		link->speed += 500;
	/* A card that no longer answers reads as all ones, which is 63 lanes. */
	return sysfs_number(&link->width, SYSFS_PCI "/%s/%s_link_width", pci, which) == 0 &&
	       link->width != 0 && link->width <= 32 && link->speed != 0;
}

/* A virtual function has no link of its own, so the path begins at its physical function. */
void
slot_find_path(struct link_reader *reader)
{
	char name[HOST_NAME_SIZE];
	struct pcie_link link;

	if (reader->device.pci[0] == '\0')
		return;
	if (sysfs_real_name(name, SYSFS_PCI "/%s/physfn", reader->device.pci) < 0)
		snprintf(name, sizeof(name), "%s", reader->device.pci);
	while (reader->path_length < LINK_MAX_BRIDGES &&
	       host_pci_parse(name, reader->path[reader->path_length]))
		sysfs_real_name(name, SYSFS_PCI "/%s/..", reader->path[reader->path_length++]);
	reader->slot_in_sysfs = reader->path_length > 0 && read_link(reader->path[0], "max", &link);
}

static int64_t
bandwidth(const struct pcie_link *link)
{
	return diagnosis_pcie_bandwidth((int64_t)link->speed, (int64_t)link->width);
}

/*
 * The path alternates between the lower and the upper ends of links. Only the lower ends are read:
 * they tell the same, and a hypervisor's made-up root port does not tell the truth.
 */
int
slot_links(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	   struct util_error *error)
{
	struct pcie_link card, link, slowest = {0};
	struct util_error hops = {""};
	const char *limit = NULL;

	if (reader->path_length == 0)
		return LINK_UNUSED;
	if (!read_link(reader->path[0], "max", &card) ||
	    !read_link(reader->path[0], "current", &slowest))
		return util_fail(error, ENODATA, "sysfs shows none for %s", reader->path[0]);
	for (unsigned int i = 0; i < reader->path_length; i += 2) {
		if (!read_link(reader->path[i], "current", &link))
			continue;
		util_fail(&hops, 0, "%s%s%s x%u %u.%u GT/s", hops.text, i > 0 ? ", " : "",
			  reader->path[i], (unsigned int)link.width,
			  (unsigned int)link.speed / 1000, (unsigned int)link.speed % 1000 / 100);
		if (limit == NULL || bandwidth(&link) < bandwidth(&slowest)) {
			slowest = link;
			limit = reader->path[i];
		}
	}
	link_fact(reader, "pcie_path", "%s", hops.text);
	link_fact(reader, "pcie_limited_at", "%s",
		  limit != NULL && bandwidth(&slowest) < bandwidth(&card) ? limit : "");
	link_put(reader, "pcie_width_capable", card.width);
	link_put(reader, "pcie_speed_capable", card.speed);
	link_put(reader, "pcie_width", slowest.width);
	link_put(reader, "pcie_speed", slowest.speed);
	return 0;
}

/* The file has a line for each kind of error, and then one such as "TOTAL_ERR_COR 12". */
static bool
read_aer_total(const char *pci, const char *name, uint64_t *total)
{
	char path[PATH_MAX], line[HOST_NAME_SIZE];
	bool found = false;
	FILE *file;

	sysfs_path(path, SYSFS_PCI "/%s/%s", pci, name);
	file = fopen(path, "re");
	if (file == NULL)
		return false;
	while (!found && fgets(line, sizeof(line), file) != NULL) {
		found = strncmp(line, "TOTAL_ERR_", strlen("TOTAL_ERR_")) == 0;
		if (found)
			*total = strtoull(line + strcspn(line, " "), NULL, 10);
	}
	fclose(file);
	return found;
}

/* Each end of a link counts what it received badly. A function that has gone keeps its count. */
int
slot_errors(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	    struct util_error *error)
{
	if (reader->path_length == 0)
		return LINK_UNUSED;
	for (size_t kind = 0; kind < AER_KINDS; kind++) {
		bool found = false;
		uint64_t sum = 0;

		for (unsigned int i = 0; i < reader->path_length; i++) {
			uint64_t *total = &reader->aer[i][kind], before = *total;

			found |= read_aer_total(reader->path[i], aer_kinds[kind].file, total);
			if (*total > before && !reader->first_poll)
				link_fact(reader, "pcie_errors_at", "%s", reader->path[i]);
			sum += *total;
		}
		if (found)
			link_put(reader, aer_kinds[kind].reading, sum);
	}
	if (reader->batch.count == 0)
		return util_fail(error, ENOENT, "the kernel keeps no AER counts for %s",
				 reader->path[0]);
	return 0;
}

int
slot_numa_node(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	       struct util_error *error UTIL_UNUSED)
{
	char text[HOST_NAME_SIZE];

	/* A kernel without NUMA has no such file. */
	if (reader->path_length > 0 &&
	    sysfs_text(text, SYSFS_PCI "/%s/numa_node", reader->device.pci) == 0)
		link_put(reader, "pcie_numa_node", strtol(text, NULL, 10));
	return 0;
}
