/* SPDX-License-Identifier: BSD-3-Clause */

/* The way of an error, from its FIFO to the journal. */

#ifndef MONITOR_ERRORS_H
#define MONITOR_ERRORS_H

#include "journal_reports.h"
#include "monitor.h"

/* At probe, once the journal exists, since the FIFO lies in its file. */
int errors_init(struct monitor *monitor);
struct fold *fold_create(void);

/* Reads the clocks by which reports are dated. Any thread. */
struct journal_clock errors_clock(const struct monitor *monitor);

/* The rest are for the poll step. */

void errors_drain(struct monitor *monitor);
/* Appends the error's record, holds it back, or counts it under an earlier one. */
void fold_error(struct monitor *monitor, struct record *record, uint64_t now);
/* Returns whether anything still waits. */
bool fold_tick(struct monitor *monitor, uint64_t now);

#endif /* MONITOR_ERRORS_H */
