/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Judges across engines: which diagnoses of a host follow from others, and which host of many is
 * behind a failure. Nothing here does I/O or allocates.
 */

#ifndef DIAGNOSIS_CULPRIT_H
#define DIAGNOSIS_CULPRIT_H

#include "diagnosis.h"

#define CULPRIT_NOBODY UINT32_MAX

/* A diagnosis, and the host that it was seen on. */
struct culprit_entry {
	struct diagnosis diagnosis; /* first, so that diagnosis_compare() ranks entries */
	uint32_t host;
	uint32_t port; /* tells apart ports that the subject cannot name; 0 for none */
	bool ranks_later; /* than others of its level: it is old, or repeats a cause */
	bool unrelated; /* nothing ties it to the failure of the other hosts */
};

/*
 * Ranks the diagnoses of one host's engines, and folds each repeat and each effect into the one
 * that explains it. Returns how many are left.
 */
size_t culprit_fold(struct culprit_entry *entries, size_t count);

/* A queue error, or a connection that could not be made, as one host reported it. */
struct culprit_complaint {
	uint64_t time_ns; /* wall time, or 0 */
	uint32_t host;
	uint32_t peer; /* or CULPRIT_NOBODY */
	uint8_t error; /* enum fault_cause */
	const struct diagnosis_subject *peer_device; /* or NULL */
};

/* A host whose log was read, or one that is known only as a peer. */
struct culprit_host {
	const char *name;
	bool has_log;
	uint64_t last_line_ns; /* wall time, or 0 */

	/* These start as zeros, and culprit_find() fills them. */
	uint32_t accusers; /* how many hosts named it as the peer */
	uint32_t last_accuser; /* from 1 */
	bool complained;
	bool bystander;
	bool named_first;
	const struct diagnosis_subject *accused_device;
};

struct culprit_case {
	struct culprit_host *hosts;
	size_t host_count;
	struct culprit_complaint *complaints;
	size_t complaint_count;
	struct culprit_entry *entries;
	size_t entry_count;

	/* The result. */
	bool many_hosts; /* false unless queues failed and several hosts have logs */
	uint32_t culprit; /* or CULPRIT_NOBODY */
	uint32_t bystanders;
	char reason[256]; /* why that host, or why none */
};

/*
 * Ranks the entries. After a failure among many hosts the culprit's comes first, the bystanders'
 * are folded into it, and the rest are at most possible. A culprit is never more than likely, since
 * logs cannot show that nothing else happened.
 */
void culprit_find(struct culprit_case *inquiry);

#endif /* DIAGNOSIS_CULPRIT_H */
