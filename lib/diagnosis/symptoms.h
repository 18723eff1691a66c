/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Messages that have several usual causes. To report one, observe SIGNAL_SYMPTOM with its id as
 * the detail. Each suspect becomes a diagnosis, in this order, with its check as the action.
 */

#ifndef DIAGNOSIS_SYMPTOMS_H
#define DIAGNOSIS_SYMPTOMS_H

#include "diagnosis.h"

#define DIAGNOSIS_MAX_SUSPECTS 4

/* Journals store these, so only ever append. */
enum diagnosis_symptom_id {
	SYMPTOM_RETRY_EXCEEDED,
	SYMPTOM_COUNT,
};

struct diagnosis_symptom {
	const char *summary; /* what failed, as a sentence with no full stop */
	uint8_t level;
	/* When the first turns out to be the effect of another cause, the rest are dropped. */
	struct diagnosis_suspect {
		uint8_t cause;
		uint8_t confidence;
		/* What settles it. $NETDEV, $DEVICE, $PCI and $PEER are filled in. */
		const char *check;
	} suspects[DIAGNOSIS_MAX_SUSPECTS];
};

extern const struct diagnosis_symptom diagnosis_symptoms[SYMPTOM_COUNT];

#endif /* DIAGNOSIS_SYMPTOMS_H */
