/* SPDX-License-Identifier: BSD-3-Clause */

/* The options that choose records by time, kind, queue and level. */

#ifndef FILTER_H
#define FILTER_H

#include "entry.h"

enum {
	OPTION_SINCE = 0x200,
	OPTION_UNTIL,
	OPTION_KIND,
	OPTION_QPN,
	OPTION_QUEUE_ID,
	OPTION_LEVEL,
};

/* clang-format off */
#define PERIOD_OPTIONS \
	{"since", required_argument, NULL, OPTION_SINCE}, \
	{"until", required_argument, NULL, OPTION_UNTIL}
#define FILTER_OPTIONS \
	PERIOD_OPTIONS, \
	{"kind", required_argument, NULL, OPTION_KIND}, \
	{"qpn", required_argument, NULL, OPTION_QPN}, \
	{"queue-id", required_argument, NULL, OPTION_QUEUE_ID}, \
	{"level", required_argument, NULL, OPTION_LEVEL}
/* clang-format on */

#define PERIOD_HELP \
	"  --since TIME        only records from then on: 2025-03-01T14:05:00 (local, or with Z\n" \
	"                      or +01:00), 14:05, @SECONDS, now, or an age: 30s, 10m, 2h, 1d\n" \
	"  --until TIME        only records up to then\n"
#define FILTER_HELP \
	PERIOD_HELP \
	"  --kind KIND,...     diagnosis, qp_error, flushes, recovery, event, health, fw, gap,\n" \
	"                      tracer, counter, notice, reading\n" \
	"  --qpn NUMBER        only this device queue: decimal, or hex after 0x\n" \
	"  --queue-id NUMBER   only this queue of a DPDK port\n" \
	"  --level LEVEL       only this or worse: error, warning, notice, info, debug\n"

/* An age is measured on the monotonic clock. A date or a time of day is on the wall clock. */
struct filter_bound {
	const char *text;
	uint64_t ns;
	bool monotonic;
};

/* Starts as all zeros. */
struct filter {
	struct filter_bound since;
	struct filter_bound until;
	unsigned int kinds; /* a bit for each */
	unsigned int hidden_levels; /* a syslog mask */
	bool by_qpn;
	bool by_queue_id;
	uint64_t qpn;
	uint64_t queue_id;
};

/* Both return an exit status. An option that is not the filter's is bad use. */
int filter_option(struct filter *filter, int option, const char *argument);
/* Fixes what "now", an age and a bare time of day mean. Needed before filter_passes(). */
int filter_set_now(struct filter *filter, uint64_t now_ns, uint64_t monotonic_ns);

/* Whether a moment, given on both clocks, lies outside the period. */
bool filter_is_early(const struct filter *filter, uint64_t time_ns, uint64_t monotonic_ns);
bool filter_is_late(const struct filter *filter, uint64_t time_ns, uint64_t monotonic_ns);
bool filter_passes(const struct filter *filter, const json_t *entry);

#endif /* FILTER_H */
