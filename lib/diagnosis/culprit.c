/* SPDX-License-Identifier: BSD-3-Clause */

/* Which of many hosts is behind a failure. */

#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

#include "culprit_private.h"
#include "symptoms.h"

/* Hosts' clocks differ by a second or so, and syslog's stamps are whole seconds. */
#define CLOCK_ERROR (3 * NS_PER_SEC)
/* The kernel may notice a failed card this much later than the peers do. */
#define NOTICE_TIME (60 * NS_PER_SEC)
/* Complaints that are further apart are of different failures. */
#define FAILURE_GAP (300 * NS_PER_SEC)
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
	bool other_card =
		host->accused_device != NULL &&
		!(fault->where == WHERE_LINK ? culprit_may_be_same_port : culprit_may_be_same_card)(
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

	if (inquiry->culprit == CULPRIT_NOBODY && diagnosis->cause != CAUSE_PEER_UNREACHABLE &&
	    diagnosis->suspect == 0)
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
		    (culprit_is_alternative_to(entry, lead) && lead->diagnosis.where != WHERE_PEER))
			continue;
		entry->unrelated = true;
		entry->diagnosis.confidence = CONFIDENCE_POSSIBLE;
		if (!is_echo(inquiry, failure, entry) && entry->diagnosis.suspect <= 1 &&
		    !(lead->diagnosis.where == WHERE_FABRIC &&
		      entry->diagnosis.cause == lead->diagnosis.cause &&
		      fault_points(failure, &inquiry->hosts[entry->host], &entry->diagnosis) > 0))
			continue;
		if (entry->diagnosis.suspect <= 1)
			culprit_add_effect(&lead->diagnosis, entry->diagnosis.cause);
		entry->diagnosis.cause = CAUSE_NONE;
	}
	inquiry->entry_count = culprit_compact(inquiry->entries, inquiry->entry_count);
	qsort(inquiry->entries, inquiry->entry_count, sizeof(*inquiry->entries), related_first);
}

/* Makes a complaint and its alternatives speak of the culprit, or of no one peer. */
static void
redirect(struct culprit_case *inquiry, struct culprit_entry *echo)
{
	bool found = inquiry->culprit != CULPRIT_NOBODY;

	for (size_t i = 0; i < inquiry->entry_count; i++) {
		struct culprit_entry *entry = &inquiry->entries[i];

		if (entry != echo && !culprit_is_alternative_to(entry, echo))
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
		culprit_rank_distinct(inquiry);
	}
}
