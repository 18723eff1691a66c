/* SPDX-License-Identifier: BSD-3-Clause */

/* Folds and ranks the diagnoses of several engines, whose devices may be one under two names. */

#include <stdlib.h>
#include <syslog.h>

#include "culprit_private.h"
#include "symptoms.h"

#define LONG_AGO (3600 * NS_PER_SEC)

static bool
names_differ(const char *a, const char *b, size_t length)
{
	return *a != '\0' && *b != '\0' && strncmp(a, b, length) != 0;
}

bool
culprit_may_be_same_port(const struct diagnosis_subject *a, const struct diagnosis_subject *b)
{
	return !names_differ(a->device, b->device, sizeof(a->device)) &&
	       !names_differ(a->netdev, b->netdev, sizeof(a->netdev)) &&
	       !names_differ(a->pci, b->pci, sizeof(a->pci));
}

/* The functions of a card share its slot and its firmware. */
bool
culprit_may_be_same_card(const struct diagnosis_subject *a, const struct diagnosis_subject *b)
{
	if (a->pci[0] != '\0' && b->pci[0] != '\0')
		return !names_differ(a->pci, b->pci, strlen("0000:00:00"));
	return culprit_may_be_same_port(a, b);
}

/* Without a clock in common there is only the order of the text. */
static bool
may_follow(const struct diagnosis *cause, const struct diagnosis *effect)
{
	if (cause->clock != effect->clock || cause->clock == DIAGNOSIS_CLOCK_NONE)
		return cause->position <= effect->position;
	/* On one host's clock, only a stamp of whole seconds leaves the order open. */
	return cause->since_ns <
		       effect->since_ns + (effect->since_ns % NS_PER_SEC == 0 ? NS_PER_SEC : 1) &&
	       effect->since_ns <= cause->last_ns + RETRY_TIME;
}

static bool
is_sequel(const struct diagnosis *diagnosis)
{
	return diagnosis->suspect != 0 && diagnosis->detail < SYMPTOM_COUNT &&
	       diagnosis_symptoms[diagnosis->detail].sequel;
}

bool
culprit_is_alternative_to(const struct culprit_entry *entry, const struct culprit_entry *first)
{
	const struct diagnosis *other = &entry->diagnosis;

	return other->suspect > 1 && other->detail < SYMPTOM_COUNT && entry->host == first->host &&
	       diagnosis_symptoms[other->detail].suspects[0].cause == first->diagnosis.cause &&
	       culprit_may_be_same_port(&other->subject, &first->diagnosis.subject) &&
	       may_follow(&first->diagnosis, other);
}

void
culprit_add_effect(struct diagnosis *diagnosis, unsigned int cause)
{
	for (size_t i = 0; i < DIAGNOSIS_MAX_EFFECTS && cause != diagnosis->cause; i++) {
		if (diagnosis->effects[i].cause == CAUSE_NONE ||
		    diagnosis->effects[i].cause == cause) {
			diagnosis->effects[i].cause = cause;
			return;
		}
	}
}

static bool
is_of_card(const struct diagnosis *diagnosis)
{
	return (diagnosis->where == WHERE_NIC && diagnosis->cause != CAUSE_TX_STUCK) ||
	       diagnosis->cause == CAUSE_PCIE_ERRORS || diagnosis->cause == CAUSE_PCIE_DEGRADED ||
	       diagnosis->cause == CAUSE_SLOT_POWER;
}

static bool
may_share_device(const struct diagnosis *cause, const struct diagnosis *other)
{
	return (is_of_card(cause) ? culprit_may_be_same_card
				  : culprit_may_be_same_port)(&cause->subject, &other->subject);
}

static bool
explains(const struct diagnosis *cause, const struct diagnosis *effect)
{
	if (cause->suspect > 1 || is_sequel(cause) ||
	    (cause->level > LOG_ERR && cause->cause != CAUSE_LINK_DOWN) ||
	    !may_share_device(cause, effect))
		return false;
	/* Standard output and standard error may have been mixed in any order. */
	if (is_sequel(effect))
		return (cause->suspect == 1 || is_of_card(cause)) &&
		       (may_follow(cause, effect) || may_follow(effect, cause));
	return cause->confidence != CONFIDENCE_POSSIBLE && effect->suspect <= 1 &&
	       cause->cause != effect->cause && may_follow(cause, effect) &&
	       diagnosis_cause_explains(cause->cause, effect->cause);
}

static bool
are_other_ports(const struct culprit_entry *a, const struct culprit_entry *b)
{
	return a->port != 0 && b->port != 0 && a->port != b->port;
}

static bool
repeats(const struct diagnosis *better, const struct diagnosis *other)
{
	/* An error that is only possible may be that of the bridge above the card. */
	bool of_bridge = better->cause == CAUSE_PCIE_ERRORS &&
			 (better->confidence == CONFIDENCE_POSSIBLE) !=
				 (other->confidence == CONFIDENCE_POSSIBLE);

	return better->cause == other->cause && (of_bridge || may_share_device(better, other)) &&
	       (may_follow(better, other) || may_follow(other, better));
}

/* Closes the gaps left by entries whose cause was cleared. */
size_t
culprit_compact(struct culprit_entry *entries, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (entries[i].diagnosis.cause != CAUSE_NONE)
			entries[kept++] = entries[i];
	return kept;
}

/* A message that names no device borrows it from another about the same failure. */
static void
absorb(struct diagnosis *keeper, struct diagnosis *other)
{
	const struct diagnosis_subject *subject = &keeper->subject;

	if (subject->device[0] == '\0' && subject->netdev[0] == '\0' && subject->pci[0] == '\0' &&
	    (is_sequel(other) || other->cause == keeper->cause) && keeper->suspect != 0)
		keeper->subject = other->subject;
	if (keeper->cause == CAUSE_PCIE_ERRORS && other->cause == keeper->cause &&
	    keeper->confidence == CONFIDENCE_POSSIBLE) {
		keeper->subject = other->subject;
		keeper->confidence = other->confidence;
	}
	if (!is_sequel(other) && other->suspect <= 1)
		culprit_add_effect(keeper, other->cause);
	if (other->suspect <= 1)
		keeper->level = MIN(keeper->level, other->level);
	other->cause = CAUSE_NONE;
}

size_t
culprit_fold(struct culprit_entry *entries, size_t count)
{
	struct culprit_entry *end = entries + count;

	qsort(entries, count, sizeof(*entries), diagnosis_compare);
	for (struct culprit_entry *effect = entries; effect < end; effect++) {
		for (struct culprit_entry *cause = entries; cause < end; cause++) {
			if (cause->diagnosis.cause == CAUSE_NONE ||
			    effect->diagnosis.cause == CAUSE_NONE ||
			    are_other_ports(cause, effect) ||
			    !explains(&cause->diagnosis, &effect->diagnosis))
				continue;
			for (struct culprit_entry *other = entries; other < end; other++)
				if (culprit_is_alternative_to(other, effect))
					other->diagnosis.cause = CAUSE_NONE;
			absorb(&cause->diagnosis, &effect->diagnosis);
		}
	}
	for (struct culprit_entry *better = entries; better < end; better++)
		for (struct culprit_entry *other = better + 1; other < end; other++)
			if (better->diagnosis.cause != CAUSE_NONE &&
			    !are_other_ports(better, other) &&
			    repeats(&better->diagnosis, &other->diagnosis))
				absorb(&better->diagnosis, &other->diagnosis);
	count = culprit_compact(entries, count);
	qsort(entries, count, sizeof(*entries), diagnosis_compare);
	return count;
}

static int
distinct_first(const void *a, const void *b)
{
	const struct culprit_entry *x = a, *y = b;

	if (x->diagnosis.level == y->diagnosis.level && x->ranks_later != y->ranks_later)
		return x->ranks_later - y->ranks_later;
	return diagnosis_compare(a, b);
}

/*
 * Neither one cause on many devices nor a fault of long ago may push the other causes down. The
 * alternatives to a cause come only once.
 */
void
culprit_rank_distinct(struct culprit_case *inquiry)
{
	uint64_t newest_ns[LOG_DEBUG + 1] = {0};
	bool seen[CAUSE_COUNT] = {false};

	for (size_t i = 0; i < inquiry->entry_count; i++) {
		const struct diagnosis *diagnosis = &inquiry->entries[i].diagnosis;
		uint64_t *newest = &newest_ns[MIN(diagnosis->level, LOG_DEBUG)];

		if (diagnosis->clock == DIAGNOSIS_CLOCK_WALL)
			*newest = MAX(*newest, diagnosis->since_ns);
	}

	for (size_t i = 0; i < inquiry->entry_count; i++) {
		struct culprit_entry *entry = &inquiry->entries[i];
		struct diagnosis *diagnosis = &entry->diagnosis;

		entry->ranks_later = seen[diagnosis->cause] ||
				     (diagnosis->clock == DIAGNOSIS_CLOCK_WALL &&
				      diagnosis->last_ns + LONG_AGO <
					      newest_ns[MIN(diagnosis->level, LOG_DEBUG)]);
		if (seen[diagnosis->cause] && diagnosis->suspect > 1)
			diagnosis->cause = CAUSE_NONE;
		seen[diagnosis->cause] |= !entry->ranks_later;
	}
	inquiry->entry_count = culprit_compact(inquiry->entries, inquiry->entry_count);
	qsort(inquiry->entries, inquiry->entry_count, sizeof(*inquiry->entries), distinct_first);
}
