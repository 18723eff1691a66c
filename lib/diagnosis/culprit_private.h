/* SPDX-License-Identifier: BSD-3-Clause */

/* What culprit.c uses of culprit_fold.c. */

#ifndef DIAGNOSIS_CULPRIT_PRIVATE_H
#define DIAGNOSIS_CULPRIT_PRIVATE_H

#include "culprit.h"

/* Retries last 30 s with NCCL's default timeout, and 120 s with a usual larger one. */
#define RETRY_TIME (180 * NS_PER_SEC)

bool culprit_may_be_same_port(const struct diagnosis_subject *a, const struct diagnosis_subject *b);
bool culprit_may_be_same_card(const struct diagnosis_subject *a, const struct diagnosis_subject *b);
bool culprit_is_alternative_to(const struct culprit_entry *entry,
			       const struct culprit_entry *first);
void culprit_add_effect(struct diagnosis *diagnosis, unsigned int cause);
size_t culprit_compact(struct culprit_entry *entries, size_t count);
void culprit_rank_distinct(struct culprit_case *inquiry);

#endif /* DIAGNOSIS_CULPRIT_PRIVATE_H */
