/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An incident is an excerpt of a journal around a fault, saved where it outlives floods, restarts
 * and reboots. journal_open() reads it. doc/incidents.md gives the rules.
 */

#ifndef INCIDENT_H
#define INCIDENT_H

#include <limits.h>

#include "journal_excerpt.h"

#define INCIDENT_ENDING ".incident"

/* The limits of one directory. */
#define INCIDENT_MAX_COUNT 64
#define INCIDENT_MAX_BYTES (128 << 20)

/* All text but the path is printable. */
struct incident {
	char path[PATH_MAX];
	struct journal_info info;
	struct journal_marks marks; /* how often it has recurred, and when it was last seen */
	enum journal_state state; /* JOURNAL_LIVE while it is still being extended */
	uint64_t time_ns;
	uint64_t monotonic_ns;
	uint64_t bytes;
	char application[JOURNAL_FACT_SIZE];
	char cause[JOURNAL_FACT_SIZE];
	char summary[JOURNAL_FACT_SIZE];
};

/* Where incidents go when the user names no place. It is empty if there is none. */
void incident_default_dir(char path[PATH_MAX]);
/*
 * Returns how many incidents @directory holds, and gives them oldest first in an array that the
 * caller frees. One that does not exist holds none. A damaged one has the cause "unknown".
 */
int incident_list(const char *directory, struct incident **list, struct util_error *error);

/* Saves the incidents of one run. One thread at a time may use it, and any call may block. */
struct incident_recorder;

struct incident_callbacks {
	void (*notice)(void *arg, int level, const char *text); /* @level is syslog's */
	void (*dropped)(void *arg); /* once for each incident that could not be saved at once */
	void *arg;
};

/*
 * With an empty @directory, or one that cannot be written, they go beside the journal. This does no
 * I/O. Returns NULL if there is no memory.
 */
struct incident_recorder *incident_recorder_new(struct journal *journal, const char *directory,
						const struct incident_callbacks *callbacks);
/*
 * Call it about once a second, and soon after a diagnosis begins. @now is monotonic. The first call
 * completes what earlier runs left, and tells of their last incident.
 */
void incident_recorder_step(struct incident_recorder *recorder, uint64_t now);
/* After the journal's last record. A run that never @started leaves that news to the next. */
void incident_recorder_finish(struct incident_recorder *recorder, bool started);
void incident_recorder_free(struct incident_recorder *recorder);

#endif /* INCIDENT_H */
