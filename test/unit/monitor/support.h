/* SPDX-License-Identifier: BSD-3-Clause */

/* A monitor on the model, with no DPDK around it. */

#ifndef SUPPORT_H
#define SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "allocations.h"
#include "core.h"
#include "model.h"

#define PATIENCE_NS (60 * NS_PER_SEC)

#define WAIT_FOR(monitor, condition) \
	for (uint64_t deadline = now_ns() + PATIENCE_NS; !(condition); \
	     (void)(monitor_poll(monitor) || usleep(200))) \
	assert_true(now_ns() < deadline)

/* Adding to this moves on the cycle counter that the monitor is given. */
extern _Atomic uint64_t cycles_ahead_ns;

/* @arguments are device arguments besides dev=, scenario= and journal=. */
int try_open(const char *arguments, const char *scenario, struct monitor **monitor,
	     struct util_error *error);
struct monitor *open_model(const char *arguments, const char *scenario);
/* One of several, which also has the query socket. */
struct monitor *open_named(size_t number, const char *arguments, const char *scenario);
void destroy(struct monitor *monitor);

/* How many of the log's lines, since the last open, have @words. */
size_t lines_logged(const char *words);
/* The log of the monitor of that name blocks, until this is called with NULL. */
void block_log_of(const char *name);
bool log_is_blocked(void);

void run_line(struct monitor *monitor, const char *line);
uint64_t tally(struct monitor *monitor, const char *name);
uint64_t count(struct monitor *monitor, const char *name);
/* The journal's records of one kind; returns how many there are, which may be more than @size. */
size_t read_records(struct monitor *monitor, enum record_kind kind, struct record *records,
		    size_t size);

#endif /* SUPPORT_H */
