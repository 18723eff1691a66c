/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A journal's diagnoses: those that it stores, and those that a replay of its records finds. The
 * replay is needed for version 1, and for what came just before a crash.
 */

#ifndef REPLAY_H
#define REPLAY_H

#include "entry.h"
#include "journal.h"

struct replay;

/* Returns NULL if there is no memory. */
struct replay *replay_start(const struct journal *journal);
/* Takes each record in turn. */
void replay_add(struct replay *replay, const struct record *record);
/*
 * Adds "diagnoses", in rank order, "unseen" and "losses" to @evidence, and frees the replay. Each
 * diagnosis also gets "since_monotonic_ns" and "last_monotonic_ns".
 */
void replay_finish(struct replay *replay, json_t *evidence);

#endif /* REPLAY_H */
