/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Inside the engine. An observation updates a series (series.c). Rules judge the series (judge.c).
 * A rule that fires opens or extends an episode of its cause (episodes.c), and the episodes that no
 * other explains are the diagnoses (ranking.c).
 */

#ifndef DIAGNOSIS_ENGINE_H
#define DIAGNOSIS_ENGINE_H

#include "tables.h"

#define MAX_SERIES 320
#define MAX_BUCKETS 14
#define REASON_SIZE 256
#define RULE_SYMPTOM UINT8_MAX

/* When something happened: at @ns, or up to @uncertainty_ns before. */
struct moment {
	uint64_t ns;
	uint64_t uncertainty_ns;
	uint64_t position;
	uint8_t clock;
};

/* What is known of one signal under one name. */
struct series {
	struct series *next; /* of the same signal */
	struct diagnosis_name name;
	uint8_t kind;
	uint8_t origin;
	bool valid; /* it has a value */
	bool fresh; /* it has risen since the rules last judged it */
	uint32_t detail;
	int64_t value;
	int64_t peak;
	struct moment read;
	struct moment changed; /* for a counter, its first rise that has not been judged */
	uint64_t total; /* of all its rises */
	uint64_t rise; /* the last, over read.uncertainty_ns */
	double rate; /* a second */
	/* Recent rises. Those that are close in time share a bucket. */
	struct bucket {
		uint64_t ns;
		uint64_t amount;
	} buckets[MAX_BUCKETS];
};

/* A stretch of time in which there was evidence of one cause. */
struct episode {
	struct diagnosis diagnosis; /* without what its effects add */
	uint64_t uncertainty_ns; /* of since_ns */
	uint64_t hold_ns;
	uint64_t until_ns; /* when it ends as a diagnosis, with its effects */
	uint64_t bases[DIAGNOSIS_MAX_EVIDENCE]; /* each counter's total before the episode */
	struct episode *parent; /* the episode that explains it */
	uint8_t kind; /* of its first evidence */
	uint8_t alternative_to; /* it is only a lesser suspect, beside this cause */
	bool announced; /* its beginning was reported, and its end was not yet */
	bool ever_announced;
	uint8_t announced_level;
};

struct diagnosis_engine {
	const struct diagnosis_thresholds *thresholds;
	struct diagnosis_subject subject;
	struct diagnosis_expected expected;
	diagnosis_callback *callback;
	void *context;
	bool has_wall_offset;
	int64_t wall_offset_ns;

	uint64_t now_ns;
	uint64_t before_ns; /* the advance before that */
	bool finishing; /* no later evidence will come */
	bool link_was_up;
	uint64_t link_excused_ns; /* until then, the link may be down because it was set down */
	uint64_t port_excused_ns; /* until then, drops come from starting or stopping the port */

	struct series *series[SIGNAL_COUNT];
	unsigned int series_count;
	struct episode *episodes[DIAGNOSIS_MAX_KEPT];
	unsigned int episode_count;
	uint32_t last_id;
	uint64_t forgotten;

	bool seen[AREA_COUNT];
	char *unseen[AREA_COUNT];
	uint16_t unseen_signal[AREA_COUNT]; /* the one that could not be read, if it was only one */

	struct diagnosis_loss losses[STAGE_COUNT];
	uint64_t no_mbuf_total; /* when the account was last brought up to date */
};

/* What a rule found. */
struct finding {
	const struct cause *cause;
	uint8_t rule;
	uint8_t level;
	uint8_t confidence;
	uint8_t suspect;
	uint8_t alternative_to;
	struct moment first;
	uint64_t last_ns;
	const struct series *series;
	uint64_t amount; /* by which it rose, from the first moment to the last */
	uint16_t show[4];
	const struct observation *event; /* or NULL */
};

static inline double
engine_limit(const struct diagnosis_engine *engine, enum threshold_id id)
{
	if (engine->thresholds == NULL)
		return diagnosis_threshold_table[id].value;
	return engine->thresholds->values[id];
}

static inline uint64_t
engine_limit_ns(const struct diagnosis_engine *engine, enum threshold_id id)
{
	return (uint64_t)(engine_limit(engine, id) * NS_PER_SEC);
}

/* Times and counts come from untrusted input, so sums saturate. */
static inline uint64_t
capped_sum(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline bool
comparable(uint8_t clock, uint8_t other)
{
	return clock == other && clock != DIAGNOSIS_CLOCK_NONE;
}

static inline bool
series_is_counter(const struct series *series)
{
	return series->kind != OBSERVED_GAUGE && series->kind != OBSERVED_STATE;
}

/* The signal's series that was read last, or NULL if it has no value. */
const struct series *series_newest(const struct diagnosis_engine *engine, unsigned int signal);
/* That series' value, or @otherwise. */
int64_t series_value(const struct diagnosis_engine *engine, unsigned int signal, int64_t otherwise);
/* Its rise a second of late. For a listing, which has no time, its total. */
double series_rate(const struct diagnosis_engine *engine, const struct series *series);
bool series_is_rising(const struct diagnosis_engine *engine, unsigned int signal);
/* Whether the value has stayed the same for LIMIT_SETTLE, or no more can be learnt by waiting. */
bool series_settled(const struct diagnosis_engine *engine, const struct series *series);
/* The traffic a second, or a listing's total. Negative if it is not known. */
double judge_traffic(const struct diagnosis_engine *engine, enum rule_traffic of, bool listed);

void judge_event(struct diagnosis_engine *engine, struct series *series,
		 const struct observation *event);
void judge_readings(struct diagnosis_engine *engine);

void episodes_add(struct diagnosis_engine *engine, const struct finding *finding);
void episodes_add_flush(struct diagnosis_engine *engine, const struct moment *moment);
/* Works out which episode explains which, and reports what began and ended. */
void ranking_update(struct diagnosis_engine *engine);

void losses_update(struct diagnosis_engine *engine);

#endif /* DIAGNOSIS_ENGINE_H */
