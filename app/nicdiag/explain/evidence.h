/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Findings as observations for lib/diagnosis. Files come in any order, and whose they are may show
 * only at the end, so the observations are kept, with repeats folded, until all has been read.
 */

#ifndef EXPLAIN_EVIDENCE_H
#define EXPLAIN_EVIDENCE_H

#include "culprit.h"
#include "hosts.h"

enum evidence_form {
	EVIDENCE_SIGNAL,
	EVIDENCE_ERROR,
	EVIDENCE_HEALTH,
	EVIDENCE_EQE,
	EVIDENCE_LISTING,
};

struct evidence_reading {
	struct diagnosis_name name;
	uint8_t kind;
	bool has_earlier;
	int64_t earlier;
	int64_t value;
};

struct evidence {
	uint64_t order; /* in the input, from 1 */
	uint64_t key; /* what its repeats have in common */
	uint64_t count;
	struct host *host;
	const char *file;
	uint64_t line;
	struct moment first, last;
	struct device_names names;
	char label[48]; /* of a port that a program knows by another name, or by a number */
	char peer[FINDING_TEXT_SIZE];
	char peer_address[48];
	enum evidence_form form;
	enum finding_driver driver;
	bool any_device; /* it may be about a device that is no NIC */
	enum diagnosis_signal signal;
	uint32_t detail;
	int64_t value;
	union {
		char text[sizeof(((struct diagnosis *)0)->note)];
		struct fault_error error;
		struct fault_health health;
		uint8_t eqe[FAULT_RAW_SIZE];
		struct {
			struct evidence_reading *readings;
			unsigned int reading_count;
		};
	};

	/* These are set once the hosts are resolved. Each engine takes one device on one clock. */
	uint64_t device;
	enum diagnosis_clock clock;
	uint64_t first_ns, last_ns;
};

struct evidence_store {
	struct hosts *hosts;
	struct table sorts;
	struct table overflow;
	uint64_t orders;
	size_t count;
	size_t bytes;
	uint64_t left_out; /* for want of room */
};

/* evidence.c */

void evidence_init(struct evidence_store *store, struct hosts *hosts);
void evidence_free(struct evidence_store *store);
void evidence_add(struct evidence_store *store, const struct finding *finding);
/* Fills @list, which has room for store->count, in no order. */
void evidence_list(const struct evidence_store *store, struct evidence **list);
/* Returns false if the finding tells the engine nothing. It leaves out the host and any readings.
 */
bool evidence_from_finding(struct evidence *evidence, const struct finding *finding);
/* For the form EVIDENCE_SIGNAL. It has no time. */
struct observation evidence_observation(const struct evidence *evidence);

/* feed.c: gives a new engine the evidence of one device, in order, and finishes it. */

void feed_engine(struct diagnosis_engine *engine, struct evidence *const *list, size_t count);
/* Whether the link was ever shown to be up, and whether to be down. */
void feed_link_states(struct evidence *const *list, size_t count, bool *up, bool *down);

/* diagnose.c */

struct diagnoses {
	struct culprit_case inquiry; /* its entries are the diagnoses, in rank order */
	struct evidence **evidence; /* in the order of the input */
	size_t evidence_count;
	struct diagnosis_subject *peer_devices;
	uint64_t left_out;
};

/* Returns 0 or -ENOMEM. */
int diagnoses_make(struct diagnoses *diagnoses, struct evidence_store *store);
void diagnoses_free(struct diagnoses *diagnoses);
/* The first evidence for a diagnosis, or NULL. */
const struct evidence *diagnoses_source(const struct diagnoses *diagnoses,
					const struct diagnosis *diagnosis);
/* The culprit's device by its best name, or "". */
const char *diagnoses_culprit_device(const struct diagnoses *diagnoses);

#endif /* EXPLAIN_EVIDENCE_H */
