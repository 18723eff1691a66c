/* SPDX-License-Identifier: BSD-3-Clause */

/* The way of an error, from its FIFO to the journal. All but the first two are for the poll step.
 */

#ifndef MONITOR_ERRORS_H
#define MONITOR_ERRORS_H

#include "monitor.h"

/* An error, as it leaves its FIFO. */
struct error_report {
	uint64_t time_ns;
	struct fault_error error;
};

int errors_init(struct monitor *monitor);
struct fold *fold_create(void);

void errors_drain(struct monitor *monitor);
void fold_prefetch(const struct fold *fold, uint32_t qpn);
void fold_error(struct monitor *monitor, const struct error_report *report, uint64_t now);
/* Returns whether anything still waits. */
bool fold_tick(struct monitor *monitor, uint64_t now);

#endif /* MONITOR_ERRORS_H */
