/* SPDX-License-Identifier: BSD-3-Clause */

/* The model as a PCI function of a QEMU guest, behind QEMU's x-pci-proxy-dev. */

#ifndef RIG_H
#define RIG_H

#include <linux/pci_regs.h>
#include <stdio.h>

#include "model.h"

#define RIG_MAX_REGIONS 8
#define RIG_MAX_LINE 16384

struct rig_qemu {
	int proxy;
	/* QEMU's test protocol, which is the way to raise an MSI under TCG. */
	int qtest;
	unsigned int unanswered;

	/* The guest's RAM, and where its parts lie in the guest. */
	uint8_t *ram;
	size_t ram_size;
	unsigned int region_count;
	struct rig_region {
		uint64_t address;
		uint64_t size;
		uint64_t offset;
	} regions[RIG_MAX_REGIONS];
	/* The IOMMU's root table, or 0. */
	uint64_t iommu_root;
};

struct rig_function {
	uint8_t config[PCI_CFG_SPACE_SIZE];
	uint8_t writable[PCI_CFG_SPACE_SIZE];
	uint32_t msix_table[MODEL_VECTORS][PCI_MSIX_ENTRY_SIZE / sizeof(uint32_t)];
	uint32_t pending;
};

struct rig_control {
	int fd;
	bool on_host;
	size_t used;
	char text[RIG_MAX_LINE];
};

struct rig {
	struct model *model;
	struct rig_qemu qemu;
	struct rig_function function;
	/* Receives the trace blocks after `record`; else NULL. */
	FILE *blocks;
};

/* qemu.c. These serve what has come, and return false once QEMU has gone. */
bool rig_serve_proxy(struct rig *rig);
bool rig_serve_qtest(struct rig_qemu *qemu);
void rig_write_guest(struct rig_qemu *qemu, uint64_t address, uint32_t value);
/* Translates an address of the function's through the IOMMU. NULL if it leads to no RAM. */
void *rig_map_dma(const struct rig_qemu *qemu, uint64_t address);

/* function.c. Values are as the guest's CPU has them: little-endian. */
void rig_function_reset(struct rig_function *function);
bool rig_function_is_master(const struct rig_function *function);
uint32_t rig_config_read(const struct rig_function *function, uint32_t offset, uint32_t size);
void rig_config_write(struct rig *rig, uint32_t offset, uint32_t size, uint32_t value);
uint64_t rig_bar_read(struct rig *rig, uint64_t address, uint32_t size);
void rig_bar_write(struct rig *rig, uint64_t address, uint32_t size, uint64_t value);
void rig_interrupt(struct rig *rig, unsigned int vector);

/* control.c */
/* Replaces the model with one that has just been powered on. */
void rig_renew_model(struct rig *rig);
/* Answers the lines that have come. Returns false once the other end has closed. */
bool rig_serve_control(struct rig *rig, struct rig_control *control);

#endif /* RIG_H */
