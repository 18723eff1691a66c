/* SPDX-License-Identifier: BSD-3-Clause */

/* The shape of the engine's tables: thresholds, causes with their rules, and chains. */

#ifndef DIAGNOSIS_TABLES_H
#define DIAGNOSIS_TABLES_H

#include <syslog.h>

#include "diagnosis.h"

struct series;

enum threshold_id {
	LIMIT_NONE,
#define THRESHOLD(id, name, value, meaning, source) LIMIT_##id,
#include "thresholds.def"
#undef THRESHOLD
	LIMIT_COUNT,
};

_Static_assert(LIMIT_COUNT <= DIAGNOSIS_MAX_THRESHOLDS, "every threshold has a place");

struct threshold {
	const char *name;
	double value;
	const char *meaning;
	const char *source;
};

enum rule_test {
	RISES, /* by at least .limit within .window, and by .share of the traffic; or at all */
	RISES_FAST, /* by at least .limit a second */
	IS, /* equal to .value */
	REACHES, /* at or over .limit, or the signal .against */
	FALLS_BELOW, /* under the signal .against */
	HOLDS, /* .when alone decides */
};

enum rule_traffic {
	OF_RX_PACKETS,
	OF_TX_PACKETS,
	OF_RX_BITS,
};

/* What a rule needs besides its test. */
struct condition {
	const char *words; /* for the manual */
	bool (*holds)(const struct diagnosis_engine *engine, const struct series *series);
};

/*
 * One way to recognise a cause. Of the rules that fire, the gravest gives the summary and the
 * action, then the surest, then the first. Journals store a rule's place among its cause's rules,
 * so add new ones last. Texts may use $NETDEV, $DEVICE, $PCI, $PEER and $CHECK.
 */
struct rule {
	uint16_t signal;
	uint8_t test;
	uint8_t level;
	uint8_t confidence;
	const char *summary;
	uint8_t limit;
	uint8_t window; /* LIMIT_WINDOW unless it is given */
	uint8_t share;
	uint8_t of;
	uint16_t against;
	int16_t value;
	bool routine; /* some is normal, so a listing that shows no traffic proves little */
	bool loses_packets; /* it is an error from LIMIT_SERIOUS_SHARE of the traffic on */
	const struct condition *when;
	uint16_t show[3]; /* other signals that belong in the evidence */
	const char *action; /* or NULL for the cause's own */
};

#define RULES(...) ((const struct rule[]){__VA_ARGS__, {SIGNAL_NONE}})

struct cause {
	uint8_t id;
	const char *name;
	uint8_t where;
	const char *meaning;
	const char *action;
	const struct rule *rules; /* NULL if only a symptom leads to it */
};

/* At the same level, a cause of an earlier group ranks first. */
enum cause_group_id {
	GROUP_CARD,
	GROUP_LINK,
	GROUP_SETUP,
	GROUP_QUEUES,
	GROUP_PACKETS,
	GROUP_UNEXPLAINED,
	GROUP_COUNT,
};

struct cause_group {
	const char *title;
	const struct cause *causes; /* up to CAUSE_NONE */
};

/* @cause explains each of @effects that begins after it, and ends within @within_s of its end. */
struct chain {
	uint8_t cause;
	uint16_t within_s;
	uint8_t effects[8];
	uint8_t early_s; /* the cause is polled, so an effect may be seen this much sooner */
	bool needs_error; /* as a mere warning, the cause is too slight for these effects */
};

extern const struct threshold diagnosis_threshold_table[LIMIT_COUNT];
extern const struct cause_group diagnosis_groups[GROUP_COUNT];
extern const struct cause diagnosis_card_causes[], diagnosis_link_causes[],
	diagnosis_setup_causes[], diagnosis_queue_causes[], diagnosis_packet_causes[],
	diagnosis_unexplained_causes[];
extern const struct chain diagnosis_chains[]; /* up to CAUSE_NONE */

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare. */
#define FOREACH_CAUSE(group, each) \
	for (unsigned int group = 0; (group) < GROUP_COUNT; (group)++) \
		for (const struct cause *each = diagnosis_groups[group].causes; \
		     (each)->id != CAUSE_NONE; (each)++)
#define FOREACH_RULE(cause, each) \
	for (const struct rule *each = (cause)->rules; \
	     (each) != NULL && (each)->signal != SIGNAL_NONE; (each)++)

/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL for an unknown id. @group may be NULL. */
const struct cause *diagnosis_cause_row(unsigned int id, unsigned int *group);
/* All of a signal's names, with spaces between them. */
const char *diagnosis_signal_names(unsigned int signal);
enum observation_kind diagnosis_signal_kind(unsigned int signal);

/* The bits of SIGNAL_FW_HEALTH's detail, above the syndrome. */
#define HEALTH_SYNDROME_MASK 0xff
#define HEALTH_FATAL 0x100
#define HEALTH_MILD 0x200

#endif /* DIAGNOSIS_TABLES_H */
