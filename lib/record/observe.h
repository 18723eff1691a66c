/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef RECORD_OBSERVE_H
#define RECORD_OBSERVE_H

#include "diagnosis.h"
#include "record.h"

/*
 * Tells @engine what an untrusted record shows, if anything. The caller then advances the engine.
 * @when gives the time, its clock and the origin. NULL stands for the record's own wall time, as
 * in the replay of a journal.
 */
void record_observe(struct diagnosis_engine *engine, const struct record *record,
		    const struct observation *when);

#endif /* RECORD_OBSERVE_H */
