/* SPDX-License-Identifier: BSD-3-Clause */

/* What the link, module and slot sources share: each runs one of lib/link's readers. */

#ifndef MONITOR_SOURCES_LINK_SOURCE_H
#define MONITOR_SOURCES_LINK_SOURCE_H

#include "link.h"
#include "source.h"

struct link_source {
	struct source source;
	struct link_sink sink;
	struct link_reader *reader;
	/* For each counter, 1 more than the step that last delivered it; else 0. */
	uint8_t steps[MONITOR_MAX_COUNTERS];
};

int link_source_prepare(struct source *source, enum link_topic topic, struct util_error *error);
/* For a source whose reader runs on the command thread. */
int link_source_open(struct source *source, struct util_error *error);
uint64_t link_source_poll(struct source *source, enum source_request request, uint64_t now);
void link_source_release(struct source *source);

#endif /* MONITOR_SOURCES_LINK_SOURCE_H */
