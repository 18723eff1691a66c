/* SPDX-License-Identifier: BSD-3-Clause */

/* explain's patterns for a reader of the kernel's log, one line at a time. One thread may use it.
 */

#ifndef EXPLAIN_KERNEL_LINE_H
#define EXPLAIN_KERNEL_LINE_H

#include "diagnosis.h"

/*
 * @device is the PCI address, else the netdev, else the RDMA device; a line with none is passed
 * over. It may be a bridge, or no NIC. The observation has no time, and lasts only for the call.
 */
typedef void kernel_line_callback(void *arg, const char *device,
				  const struct observation *observation);

struct kernel_lines;

/* Returns NULL if there is no memory. */
struct kernel_lines *kernel_lines_new(kernel_line_callback *callback, void *arg);
/*
 * @text may have /dev/kmsg's prefix. The callback gets what one line can show: AER, DPC, IOMMU
 * faults, Tx and command timeouts, the slot's power, the link's state and symptoms.
 */
void kernel_lines_add(struct kernel_lines *lines, const char *text);
void kernel_lines_free(struct kernel_lines *lines);

#endif /* EXPLAIN_KERNEL_LINE_H */
