/* SPDX-License-Identifier: BSD-3-Clause */

/* What the files of causes share. */

#ifndef DIAGNOSIS_CONDITIONS_H
#define DIAGNOSIS_CONDITIONS_H

#include "engine.h"

#define CERTAIN CONFIDENCE_CERTAIN
#define LIKELY CONFIDENCE_LIKELY
#define POSSIBLE CONFIDENCE_POSSIBLE

/* Defines a condition for a rule's .when. Its body follows, and sees `engine` and `series`. */
#define CONDITION(name, words) \
	static bool name##_holds(const struct diagnosis_engine *engine, \
				 const struct series *series); \
	static const struct condition name = {words, name##_holds}; \
	static bool name##_holds(const struct diagnosis_engine *engine UTIL_UNUSED, \
				 const struct series *series UTIL_UNUSED)

/* Types of error in a module's event. */
#define MODULE_TOO_HOT 0x6
#define MODULE_SLOT_POWER 0xc

/* Whether the firmware's reason for the link's state, in @series, points to @cause. */
bool link_reason_shows(const struct diagnosis_engine *engine, const struct series *series,
		       enum diagnosis_cause cause);

#endif /* DIAGNOSIS_CONDITIONS_H */
