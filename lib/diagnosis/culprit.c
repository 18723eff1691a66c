/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

#include "culprit.h"
#include "symptoms.h"

/* Hosts' clocks differ by a second or so, and syslog's stamps are whole seconds. */
#define CLOCK_ERROR (3 * NS_PER_SEC)
/* Retries last 30 s with NCCL's default timeout, and 120 s with a usual larger one. */
#define RETRY_TIME (180 * NS_PER_SEC)
/* The kernel may notice a failed card this much later than the peers do. */
#define NOTICE_TIME (60 * NS_PER_SEC)
/* Complaints that are further apart are of different failures. */
#define FAILURE_GAP (300 * NS_PER_SEC)
#define LONG_AGO (3600 * NS_PER_SEC)
/* When this many hosts have a fault at once, they have something in common. */
#define SHARED_FAULT_HOSTS 3

/* What each piece of evidence adds to the case against a host. */
enum {
	POINTS_NAMED_BY_MOST = 6,
	POINTS_FAULT_JUST_BEFORE = 5,
	POINTS_ONLY_SILENT_ONE = 4,
	POINTS_ERROR_JUST_BEFORE = 2, /* one that does not cut a host off by itself */
	POINTS_NAMED = 2,
	POINTS_NAMED_MOST_OFTEN = 2,
	POINTS_FAULT_UNTIMED = 1,
	POINTS_NEEDED = 5,
};

static bool
names_differ(const char *a, const char *b, size_t length)
{
	return *a != '\0' && *b != '\0' && strncmp(a, b, length) != 0;
}

static bool
may_be_same_port(const struct diagnosis_subject *a, const struct diagnosis_subject *b)
{
	return !names_differ(a->device, b->device, sizeof(a->device)) &&
	       !names_differ(a->netdev, b->netdev, sizeof(a->netdev)) &&
	       !names_differ(a->pci, b->pci, sizeof(a->pci));
}

/* The functions of a card share its slot and its firmware. */
static bool
may_be_same_card(const struct diagnosis_subject *a, const struct diagnosis_subject *b)
{
	if (a->pci[0] != '\0' && b->pci[0] != '\0')
		return !names_differ(a->pci, b->pci, strlen("0000:00:00"));
	return may_be_same_port(a, b);
}

/* Without a clock in common there is only the order of the text. */
static bool
may_follow(const struct diagnosis *cause, const struct diagnosis *effect)
{
	if (cause->clock != effect->clock || cause->clock == DIAGNOSIS_CLOCK_NONE)
		return cause->position <= effect->position;
	return cause->since_ns <= effect->since_ns + CLOCK_ERROR &&
	       effect->since_ns <= cause->last_ns + RETRY_TIME;
}

static bool
is_sequel(const struct diagnosis *diagnosis)
{
	return diagnosis->suspect != 0 && diagnosis->detail < SYMPTOM_COUNT &&
	       diagnosis_symptoms[diagnosis->detail].sequel;
}

static bool
is_alternative_to(const struct culprit_entry *entry, const struct culprit_entry *first)
{
	const struct diagnosis *other = &entry->diagnosis;

	return other->suspect > 1 && other->detail < SYMPTOM_COUNT && entry->host == first->host &&
	       diagnosis_symptoms[other->detail].suspects[0].cause == first->diagnosis.cause &&
	       may_be_same_port(&other->subject, &first->diagnosis.subject) &&
	       may_follow(&first->diagnosis, other);
}

static void
add_effect(struct diagnosis *diagnosis, unsigned int cause)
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
	return (is_of_card(cause) ? may_be_same_card : may_be_same_port)(&cause->subject,
									 &other->subject);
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
static size_t
compact(struct culprit_entry *entries, size_t count)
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
		add_effect(keeper, other->cause);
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
				if (is_alternative_to(other, effect))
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
	count = compact(entries, count);
	qsort(entries, count, sizeof(*entries), diagnosis_compare);
	return count;
}

static int
distinct_first(const void *a, const void *b)
{
	const struct culprit_entry *x = a, *y = b;

	return x->diagnosis.level - y->diagnosis.level ?: x->ranks_later - y->ranks_later ?: diagnosis_compare(a, b);
}

/*
 * Neither one cause on many devices nor a fault of long ago may push the other causes down. The
 * alternatives to a cause come only once.
 */
static void
rank_distinct(struct culprit_case *inquiry)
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
	inquiry->entry_count = compact(inquiry->entries, inquiry->entry_count);
	qsort(inquiry->entries, inquiry->entry_count, sizeof(*inquiry->entries), distinct_first);
}

/* The failure that is being explained. */
struct failure {
	uint64_t begin_ns; /* 0 if the complaints have no wall time */
	uint64_t end_ns;
	uint32_t complainers;
	uint32_t unanswered; /* those whose retries ran out */
	uint32_t voters; /* those that named a peer */
	uint32_t most_accusers; /* that any one host has */
	struct culprit_entry
		*shared_fault; /* one of a fault that many hosts had at once, or NULL */
	uint32_t only_silent; /* the one named host that did not complain, or CULPRIT_NOBODY */
};

/* Whether the error says that the peer, or the way to it, is at fault. */
static bool
accuses(const struct culprit_complaint *complaint)
{
	switch (complaint->error) {
	case FAULT_CAUSE_RETRY_EXCEEDED:
	case FAULT_CAUSE_RNR_RETRY_EXCEEDED:
	case FAULT_CAUSE_REMOTE_ACCESS:
	case FAULT_CAUSE_REMOTE_OP:
	case FAULT_CAUSE_REMOTE_ABORT:
	case FAULT_CAUSE_REMOTE_INVALID_REQUEST:
		return true;
	default:
		return false;
	}
}

/* Where no host shows the error that stopped its queues, the flushes stand for it. */
static void
promote_flushes(struct culprit_case *inquiry)
{
	for (size_t i = 0; i < inquiry->complaint_count; i++)
		if (accuses(&inquiry->complaints[i]))
			return;
	for (size_t i = 0; i < inquiry->complaint_count; i++)
		if (inquiry->complaints[i].error == FAULT_CAUSE_FLUSHED)
			inquiry->complaints[i].error = FAULT_CAUSE_RETRY_EXCEEDED;
}

static int
by_time(const void *a, const void *b)
{
	const struct culprit_complaint *x = a, *y = b;

	return (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns);
}

static int
by_host(const void *a, const void *b)
{
	const struct culprit_complaint *x = a, *y = b;

	return (x->host > y->host) - (x->host < y->host);
}

/* Chooses the burst of complaints that the most hosts took part in, or of two such the later. */
static struct failure
choose_failure(struct culprit_case *inquiry)
{
	struct failure best = {0}, burst = {0};
	uint32_t untimed = 0, number = 1;

	qsort(inquiry->complaints, inquiry->complaint_count, sizeof(*inquiry->complaints), by_time);
	for (size_t i = 0; i < inquiry->complaint_count; i++) {
		const struct culprit_complaint *complaint = &inquiry->complaints[i];
		/* Until the votes are counted, this marks the last burst that a host was in. */
		uint32_t *mark = &inquiry->hosts[complaint->host].last_accuser;

		if (!accuses(complaint))
			continue;
		if (complaint->time_ns > burst.end_ns + FAILURE_GAP) {
			burst = (struct failure){.begin_ns = complaint->time_ns};
			number++;
		}
		burst.end_ns = complaint->time_ns;
		burst.complainers += *mark != number;
		*mark = number;
		if (complaint->time_ns == 0)
			untimed = burst.complainers;
		else if (burst.complainers >= best.complainers)
			best = burst;
	}
	for (size_t i = 0; i < inquiry->host_count; i++)
		inquiry->hosts[i].last_accuser = 0;
	if (untimed > 2 * best.complainers)
		best = (struct failure){.complainers = untimed};
	return best;
}

static bool
is_during(const struct failure *failure, uint64_t time_ns)
{
	return time_ns == 0 || (time_ns + CLOCK_ERROR >= failure->begin_ns &&
				time_ns <= failure->end_ns + FAILURE_GAP);
}

static void
count_votes(struct culprit_case *inquiry, struct failure *failure)
{
	uint32_t last_voter = CULPRIT_NOBODY, last_unanswered = CULPRIT_NOBODY;

	qsort(inquiry->complaints, inquiry->complaint_count, sizeof(*inquiry->complaints), by_host);
	for (size_t i = 0; i < inquiry->complaint_count; i++) {
		const struct culprit_complaint *complaint = &inquiry->complaints[i];
		struct culprit_host *host = &inquiry->hosts[complaint->host], *peer;

		if (!is_during(failure, complaint->time_ns))
			continue;
		host->bystander |= accuses(complaint) || complaint->error == FAULT_CAUSE_FLUSHED;
		host->complained |= accuses(complaint);
		if (complaint->error == FAULT_CAUSE_RETRY_EXCEEDED) {
			failure->unanswered += last_unanswered != complaint->host;
			last_unanswered = complaint->host;
		}
		if (!accuses(complaint) || complaint->peer == CULPRIT_NOBODY ||
		    complaint->peer == complaint->host)
			continue;
		peer = &inquiry->hosts[complaint->peer];
		peer->accusers += peer->last_accuser != complaint->host + 1;
		peer->last_accuser = complaint->host + 1;
		peer->named_first |= complaint->time_ns <= failure->begin_ns + CLOCK_ERROR;
		peer->accused_device = complaint->peer_device ?: peer->accused_device;
		failure->voters += last_voter != complaint->host;
		last_voter = complaint->host;
	}
}

static bool
went_on(const struct failure *failure, const struct culprit_host *host)
{
	return failure->begin_ns != 0 && host->last_line_ns > failure->begin_ns + CLOCK_ERROR;
}

static void
find_leaders(const struct culprit_case *inquiry, struct failure *failure)
{
	uint32_t silent = 0;

	failure->only_silent = CULPRIT_NOBODY;
	for (uint32_t i = 0; i < inquiry->host_count; i++) {
		const struct culprit_host *host = &inquiry->hosts[i];

		failure->most_accusers = MAX(failure->most_accusers, host->accusers);
		/* In a ring only the neighbours name the culprit, and the rest then name them. */
		if (host->accusers > 0 && !host->bystander && !went_on(failure, host))
			failure->only_silent =
				silent++ == 0 && host->named_first ? i : CULPRIT_NOBODY;
	}
}

static bool
is_named_by_most(const struct culprit_case *inquiry, const struct failure *failure, uint32_t index)
{
	const struct culprit_host *host = &inquiry->hosts[index];

	return host->accusers == failure->most_accusers && host->accusers >= 2 &&
	       2 * host->accusers > failure->voters - host->complained;
}

static bool
blames_peer(const struct diagnosis *diagnosis)
{
	unsigned int signal = diagnosis->evidence[0].name.signal;

	return diagnosis->where == WHERE_PEER || signal == SIGNAL_ACCESS_REFUSED_THERE ||
	       signal == SIGNAL_PEER_FAILED ||
	       (diagnosis->suspect != 0 && (diagnosis->detail == SYMPTOM_RETRY_EXCEEDED ||
					    diagnosis->detail == SYMPTOM_CONNECT_TIMEOUT));
}

/* Whether the fault is enough to make a host's peers run out of retries. */
static bool
cuts_off(const struct diagnosis *diagnosis)
{
	return diagnosis->confidence != CONFIDENCE_POSSIBLE &&
	       (diagnosis->cause == CAUSE_LINK_DOWN || diagnosis->cause == CAUSE_LINK_FLAPPING ||
		(diagnosis->level <= LOG_ERR && diagnosis->where != WHERE_APPLICATION &&
		 diagnosis_cause_explains(diagnosis->cause, CAUSE_PEER_UNREACHABLE)));
}

/* What a host's own diagnosis adds to the case against it. */
static int
fault_points(const struct failure *failure, const struct culprit_host *host,
	     const struct diagnosis *fault)
{
	bool other_card = host->accused_device != NULL &&
			  !(fault->where == WHERE_LINK ? may_be_same_port : may_be_same_card)(
				  host->accused_device, &fault->subject);

	if (blames_peer(fault) || fault->suspect > 1 || other_card ||
	    (fault->level > LOG_ERR && !cuts_off(fault)))
		return 0;
	if (fault->clock != DIAGNOSIS_CLOCK_WALL || failure->begin_ns == 0)
		return POINTS_FAULT_UNTIMED;
	if (fault->last_ns + RETRY_TIME < failure->begin_ns)
		return 0;
	if (fault->since_ns <= failure->begin_ns + CLOCK_ERROR)
		return cuts_off(fault) ? POINTS_FAULT_JUST_BEFORE : POINTS_ERROR_JUST_BEFORE;
	return fault->where == WHERE_NIC && fault->since_ns <= failure->begin_ns + NOTICE_TIME
		       ? POINTS_FAULT_UNTIMED
		       : 0;
}

static int
peer_points(const struct culprit_case *inquiry, const struct failure *failure, uint32_t index)
{
	if (inquiry->hosts[index].accusers == 0)
		return 0;
	if (is_named_by_most(inquiry, failure, index))
		return POINTS_NAMED + POINTS_NAMED_BY_MOST;
	if (index == failure->only_silent && inquiry->hosts[index].has_log)
		return POINTS_NAMED + POINTS_ONLY_SILENT_ONE;
	if (inquiry->hosts[index].accusers == failure->most_accusers &&
	    (failure->most_accusers >= 2 || failure->voters <= 2))
		return POINTS_NAMED + POINTS_NAMED_MOST_OFTEN;
	return POINTS_NAMED;
}

struct suspect {
	uint32_t host;
	int points;
	int fault_points;
	struct culprit_entry *fault; /* or NULL */
	bool tied;
};

static void
consider(struct suspect *best, struct suspect suspect)
{
	if (suspect.points > best->points)
		*best = suspect;
	else if (suspect.points == best->points && suspect.host != best->host)
		best->tied = true;
}

/* Returns the host with the most against it, and says why in the reason if that is too little. */
static struct suspect
choose_suspect(struct culprit_case *inquiry, struct failure *failure)
{
	struct suspect best = {CULPRIT_NOBODY};
	uint32_t cut_off[SHARED_FAULT_HOSTS], cut_off_count = 0;

	for (uint32_t i = 0; i < inquiry->host_count; i++)
		consider(&best, (struct suspect){i, peer_points(inquiry, failure, i)});
	for (size_t i = 0; i < inquiry->entry_count; i++) {
		struct culprit_entry *entry = &inquiry->entries[i];
		int points = fault_points(failure, &inquiry->hosts[entry->host], &entry->diagnosis);
		uint32_t known = 0;

		if (points == 0)
			continue;
		consider(&best,
			 (struct suspect){entry->host,
					  points + peer_points(inquiry, failure, entry->host),
					  points, entry});
		while (known < cut_off_count && cut_off[known] != entry->host)
			known++;
		if (points == POINTS_FAULT_JUST_BEFORE && known == cut_off_count &&
		    known < SHARED_FAULT_HOSTS)
			cut_off[cut_off_count++] = entry->host;
	}
	if (cut_off_count == SHARED_FAULT_HOSTS && best.fault != NULL &&
	    !is_named_by_most(inquiry, failure, best.host))
		failure->shared_fault = best.fault;
	if (failure->shared_fault != NULL)
		snprintf(inquiry->reason, sizeof(inquiry->reason),
			 "Several hosts had a fault at the same time. Look at what they share, "
			 "such as "
			 "a switch.");
	else if (best.points < POINTS_NEEDED)
		snprintf(inquiry->reason, sizeof(inquiry->reason),
			 "The errors point at no one host, and no fault is shown to have come just "
			 "before them. Look at the fabric, and at settings that all hosts share.");
	else if (best.tied)
		snprintf(inquiry->reason, sizeof(inquiry->reason),
			 "The evidence against two or more hosts is equal.");
	else
		return best;
	return (struct suspect){CULPRIT_NOBODY};
}

static void
give_reason(struct culprit_case *inquiry, const struct failure *failure,
	    const struct suspect *suspect)
{
	const struct culprit_host *host = &inquiry->hosts[suspect->host];
	const char *own;
	char votes[64] = "No host names it as the peer";

	if (suspect->fault_points > POINTS_FAULT_UNTIMED)
		own = suspect->fault->diagnosis.since_ns + CLOCK_ERROR < failure->begin_ns
			      ? "Its fault came just before their first error."
			      : "Its fault came at the time of their first error, as far as clocks "
				"tell.";
	else if (suspect->fault != NULL)
		own = "It has a fault of its own, though the logs do not show that this came "
		      "first.";
	else if (!host->has_log)
		own = "No log in the input is known to be its own.";
	else if (host->bystander)
		own = "Its own log shows only errors like theirs.";
	else if (failure->begin_ns == 0 || host->last_line_ns == 0)
		own = "Its own log shows no error.";
	else
		own = went_on(failure, host) ? "Its own log goes on, and shows no error."
					     : "It fell silent, with no error in its log.";
	if (host->accusers > 0)
		snprintf(votes, sizeof(votes), "It is the peer in the errors of %u of %u hosts",
			 host->accusers, inquiry->bystanders);
	snprintf(inquiry->reason, sizeof(inquiry->reason), "%s. %s", votes, own);
}

static bool
is_echo(const struct culprit_case *inquiry, const struct failure *failure,
	const struct culprit_entry *entry)
{
	const struct diagnosis *diagnosis = &entry->diagnosis;

	if (inquiry->culprit == CULPRIT_NOBODY && diagnosis->cause != CAUSE_PEER_UNREACHABLE && diagnosis->suspect == 0)
		return false;
	return blames_peer(diagnosis) && inquiry->hosts[entry->host].complained &&
	       (diagnosis->clock != DIAGNOSIS_CLOCK_WALL ||
		is_during(failure, diagnosis->since_ns) || is_during(failure, diagnosis->last_ns));
}

static bool
has_effect(const struct diagnosis *diagnosis, enum diagnosis_cause cause)
{
	for (size_t i = 0; i < DIAGNOSIS_MAX_EFFECTS; i++)
		if (diagnosis->effects[i].cause == cause)
			return true;
	return false;
}

/* The complaint that stands for all: one from a host that names the culprit, if there is one. */
static struct culprit_entry *
choose_echo(struct culprit_case *inquiry, const struct failure *failure)
{
	struct culprit_entry *chosen = NULL;

	for (size_t i = 0; i < inquiry->entry_count; i++) {
		struct culprit_entry *entry = &inquiry->entries[i];

		if (!is_echo(inquiry, failure, entry) || entry->diagnosis.suspect > 1)
			continue;
		if (inquiry->culprit == CULPRIT_NOBODY ||
		    entry->host + 1 == inquiry->hosts[inquiry->culprit].last_accuser)
			return entry;
		chosen = chosen ?: entry;
	}
	/* Each host's complaint may have been put down to a fault of its own. */
	for (size_t i = 0;
	     chosen == NULL && inquiry->culprit == CULPRIT_NOBODY && i < inquiry->entry_count; i++)
		if (has_effect(&inquiry->entries[i].diagnosis, CAUSE_PEER_UNREACHABLE))
			chosen = &inquiry->entries[i];
	return chosen;
}

static int
related_first(const void *a, const void *b)
{
	const struct culprit_entry *x = a, *y = b;

	if (x->unrelated != y->unrelated)
		return x->unrelated - y->unrelated;
	return x->unrelated ? diagnosis_compare(a, b) : x->diagnosis.suspect - y->diagnosis.suspect;
}

/* Puts @lead first, with the echoes folded into it. */
static void
arrange(struct culprit_case *inquiry, const struct failure *failure, struct culprit_entry *lead)
{
	for (size_t i = 0; i < inquiry->entry_count; i++) {
		struct culprit_entry *entry = &inquiry->entries[i];

		if (entry == lead ||
		    (is_alternative_to(entry, lead) && lead->diagnosis.where != WHERE_PEER))
			continue;
		entry->unrelated = true;
		entry->diagnosis.confidence = CONFIDENCE_POSSIBLE;
		if (!is_echo(inquiry, failure, entry) && entry->diagnosis.suspect <= 1 &&
		    !(lead->diagnosis.where == WHERE_FABRIC &&
		      entry->diagnosis.cause == lead->diagnosis.cause &&
		      fault_points(failure, &inquiry->hosts[entry->host], &entry->diagnosis) > 0))
			continue;
		if (entry->diagnosis.suspect <= 1)
			add_effect(&lead->diagnosis, entry->diagnosis.cause);
		entry->diagnosis.cause = CAUSE_NONE;
	}
	inquiry->entry_count = compact(inquiry->entries, inquiry->entry_count);
	qsort(inquiry->entries, inquiry->entry_count, sizeof(*inquiry->entries), related_first);
}

/* Makes a complaint and its alternatives speak of the culprit, or of no one peer. */
static void
redirect(struct culprit_case *inquiry, struct culprit_entry *echo)
{
	bool found = inquiry->culprit != CULPRIT_NOBODY;

	for (size_t i = 0; i < inquiry->entry_count; i++) {
		struct culprit_entry *entry = &inquiry->entries[i];

		if (entry != echo && !is_alternative_to(entry, echo))
			continue;
		snprintf(entry->diagnosis.peer, sizeof(entry->diagnosis.peer), "%s",
			 found ? inquiry->hosts[inquiry->culprit].name : "");
		if (!found)
			entry->diagnosis.subject = (struct diagnosis_subject){0};
	}
	echo->diagnosis.where = found ? WHERE_PEER : WHERE_FABRIC;
}

/* Returns false if this is no failure among many hosts. */
static bool
find_culprit(struct culprit_case *inquiry)
{
	struct failure failure = choose_failure(inquiry);
	struct culprit_entry *lead;
	struct suspect suspect;
	size_t logs = 0;

	for (size_t i = 0; i < inquiry->host_count; i++)
		logs += inquiry->hosts[i].has_log;
	if (logs < 2 || failure.complainers == 0)
		return false;
	count_votes(inquiry, &failure);
	find_leaders(inquiry, &failure);
	suspect = choose_suspect(inquiry, &failure);
	/* Without a suspect, only hosts that got no answer need have anything in common. */
	if (suspect.host == CULPRIT_NOBODY && failure.unanswered < 2)
		return false;
	inquiry->culprit = suspect.host;
	lead = suspect.fault ?: failure.shared_fault ?: choose_echo(inquiry, &failure);
	if (lead == NULL)
		return false;
	for (uint32_t i = 0; i < inquiry->host_count; i++)
		inquiry->bystanders += inquiry->hosts[i].bystander && i != suspect.host;
	if (suspect.host != CULPRIT_NOBODY) {
		give_reason(inquiry, &failure, &suspect);
		inquiry->hosts[suspect.host].bystander = false;
	}
	if (suspect.fault == NULL)
		redirect(inquiry, lead);
	lead->diagnosis.confidence = MAX(lead->diagnosis.confidence, CONFIDENCE_LIKELY);
	if (suspect.points < POINTS_NAMED + POINTS_FAULT_JUST_BEFORE &&
	    failure.shared_fault == NULL && suspect.fault_points != POINTS_FAULT_JUST_BEFORE)
		lead->diagnosis.confidence = CONFIDENCE_POSSIBLE;
	arrange(inquiry, &failure, lead);
	return true;
}

void
culprit_find(struct culprit_case *inquiry)
{
	qsort(inquiry->entries, inquiry->entry_count, sizeof(*inquiry->entries), diagnosis_compare);
	promote_flushes(inquiry);
	inquiry->many_hosts = find_culprit(inquiry);
	if (!inquiry->many_hosts) {
		inquiry->culprit = CULPRIT_NOBODY;
		rank_distinct(inquiry);
	}
}
