/* SPDX-License-Identifier: BSD-3-Clause */

/* Applies the rules to the series. */

#include "engine.h"
#include "symptoms.h"

/* With no traffic to set it against, this many lost packets are an error. */
#define MANY_PACKETS 1000
/* Likewise, a listed count of something routine is suspect at this many times its limit. */
#define FAR_OVER 100
#define BER_SCALE 1e18

/* Any of these may be all that a source shows, and the largest is the nearest to the wire. */
static const uint16_t traffic_signals[][5] = {
	[OF_RX_PACKETS] = {SIGNAL_RX_WIRE_PACKETS, SIGNAL_VPORT_RX_PACKETS, SIGNAL_RX_PACKETS,
			   SIGNAL_RDMA_REQUESTS},
	[OF_TX_PACKETS] = {SIGNAL_TX_WIRE_PACKETS, SIGNAL_VPORT_TX_PACKETS, SIGNAL_TX_PACKETS},
	[OF_RX_BITS] = {SIGNAL_RX_BITS},
};

static bool
has_no_rate(const struct series *series)
{
	return series->kind != OBSERVED_EVENT && series->read.uncertainty_ns == 0;
}

static const struct series *
busiest(const struct diagnosis_engine *engine, enum rule_traffic of, bool listed)
{
	const struct series *best = NULL;

	for (const uint16_t *signal = traffic_signals[of]; *signal != SIGNAL_NONE; signal++)
		for (const struct series *each = engine->series[*signal]; each != NULL;
		     each = each->next)
			if (has_no_rate(each) == listed &&
			    (best == NULL || series_rate(engine, each) > series_rate(engine, best)))
				best = each;
	return best;
}

double
judge_traffic(const struct diagnosis_engine *engine, enum rule_traffic of, bool listed)
{
	const struct series *series = busiest(engine, of, listed);
	int64_t speed_mbps = series_value(engine, SIGNAL_LINK_SPEED, 0);
	double traffic = series != NULL ? series_rate(engine, series) : -1;

	if (of != OF_RX_BITS || traffic > 0)
		return traffic;
	/* A link carries bits at its full rate, even with no packets. */
	return !listed && speed_mbps > 0 ? (double)speed_mbps * 1e6 : -1;
}

/* Adds up the rises within @window_ns of the last, and widens the finding to cover them. */
static void
sum_window(const struct series *series, uint64_t window_ns, struct finding *finding)
{
	uint64_t ns = series->read.ns;

	for (const struct bucket *each = series->buckets; each < series->buckets + MAX_BUCKETS;
	     each++) {
		if (each->amount == 0 || MAX(ns, each->ns) - MIN(ns, each->ns) > window_ns)
			continue;
		finding->amount = capped_sum(finding->amount, each->amount);
		finding->first.ns = MIN(finding->first.ns, each->ns);
	}
}

/* A health check must not keep a host out of work for a few errors that have stopped. */
static bool
passes_as_old(const struct diagnosis_engine *engine, double traffic, struct finding *finding)
{
	double amount = (double)finding->amount;

	if (amount < traffic * engine_limit(engine, LIMIT_DROP_SHARE))
		finding->level = MAX(finding->level, LOG_WARNING);
	return amount >=
	       engine_limit(engine, LIMIT_OLD_DAMAGED) * (traffic > amount ? 1 : FAR_OVER);
}

/* Whether the rise is a large enough part of the traffic. It may make the finding graver. */
static bool
passes_share(const struct diagnosis_engine *engine, const struct rule *rule,
	     struct finding *finding)
{
	bool listed = has_no_rate(finding->series);
	double traffic = judge_traffic(engine, rule->of, listed);
	double amount = (double)finding->amount;
	uint64_t span_ns =
		capped_sum(finding->last_ns - finding->first.ns, finding->first.uncertainty_ns);
	double recent = series_rate(engine, finding->series);

	if (finding->series->kind == OBSERVED_LISTED && finding->series->origin == ORIGIN_DEVICE &&
	    !passes_as_old(engine, traffic, finding))
		return false;
	if (traffic < 0) {
		if (rule->loses_packets && amount >= MANY_PACKETS)
			finding->level = LOG_ERR;
		if (!listed || !rule->routine)
			return rule->of != OF_RX_BITS;
		finding->confidence = CONFIDENCE_POSSIBLE;
		return rule->test == RISES &&
		       amount >= FAR_OVER * engine_limit(engine, rule->limit);
	}
	if (!listed && span_ns != 0)
		amount = amount * NS_PER_SEC / (double)MAX(span_ns, NS_PER_SEC);
	/* A stray drop a minute ago must not water down a flood that has just begun. */
	if (rule->loses_packets &&
	    (double)finding->series->rise >= engine_limit(engine, rule->limit))
		amount = MAX(amount, recent);
	if (rule->loses_packets && amount >= traffic * engine_limit(engine, LIMIT_SERIOUS_SHARE))
		finding->level = LOG_ERR;
	if (listed && rule->of != OF_RX_BITS)
		finding->show[3] = busiest(engine, rule->of, true)->name.signal;
	/* Once a fault is over, the usual trickle must not keep it alive until the window clears.
	 */
	return MIN(amount, recent) >= traffic * engine_limit(engine, rule->share);
}

static bool
test_rise(const struct diagnosis_engine *engine, const struct rule *rule, struct finding *finding)
{
	const struct series *series = finding->series;
	double limit = engine_limit(engine, rule->limit);

	finding->first = series->read;
	finding->last_ns = series->read.ns;
	if (rule->test == RISES_FAST && !has_no_rate(series)) {
		finding->amount = series->rise;
		if (series_rate(engine, series) < limit)
			return false;
	} else if (rule->test == RISES_FAST && rule->share == LIMIT_NONE) {
		return false;
	} else if (rule->limit == LIMIT_NONE && series->rise != 0) {
		finding->amount = series->rise;
	} else {
		uint64_t window_ns = engine_limit_ns(
			engine, rule->window != LIMIT_NONE ? rule->window : LIMIT_WINDOW);

		sum_window(series, window_ns, finding);
		if (finding->amount == 0 || (double)finding->amount < limit)
			return false;
	}
	if (rule->share != LIMIT_NONE)
		return passes_share(engine, rule, finding);
	if (series->kind != OBSERVED_LISTED)
		return true;
	/* Nothing shows whether these are from today or from last year. */
	finding->confidence = CONFIDENCE_POSSIBLE;
	finding->level = MAX(finding->level, LOG_WARNING);
	return (double)finding->amount >= engine_limit(engine, LIMIT_LISTED);
}

static bool
test_value(const struct diagnosis_engine *engine, const struct rule *rule, struct finding *finding)
{
	const struct series *series = finding->series;
	double limit = engine_limit(engine, rule->limit);

	finding->first = series->changed;
	finding->last_ns = series->read.ns;
	if (series->read.clock != DIAGNOSIS_CLOCK_NONE && finding->event == NULL)
		finding->last_ns = MAX(finding->last_ns, engine->now_ns);
	if (diagnosis_signal_unit(rule->signal) == UNIT_BER)
		limit *= BER_SCALE;
	if (rule->against != SIGNAL_NONE) {
		/* A module that has no limits shows them as 0. */
		limit = (double)series_value(engine, rule->against, 0);
		finding->show[3] = finding->show[2];
		memmove(&finding->show[1], &finding->show[0], 2 * sizeof(finding->show[0]));
		finding->show[0] = rule->against;
		if (limit <= 0)
			return false;
	}
	switch (rule->test) {
	case IS:
		return series->value == rule->value;
	case REACHES:
		return (double)series->value >= limit;
	case FALLS_BELOW:
		return (double)series->value < limit;
	default:
		return true;
	}
}

/* Starting, stopping and configuring a port lose packets and the link, and that is no fault. */
static bool
is_excused(const struct diagnosis_engine *engine, unsigned int group, const struct series *series)
{
	uint64_t from_ns =
		series->changed.ns - MIN(series->changed.ns, series->changed.uncertainty_ns);

	if (group == GROUP_LINK && series->name.signal != SIGNAL_MODULE_ERROR)
		return series_value(engine, SIGNAL_LINK_ENABLED, 1) == 0 ||
		       from_ns < engine->link_excused_ns;
	if (diagnosis_signal_area(series->name.signal) == AREA_APPLICATION && !has_no_rate(series))
		return series_value(engine, SIGNAL_STARTED, 1) == 0 ||
		       from_ns < engine->port_excused_ns;
	return false;
}

static void
apply_rule(struct diagnosis_engine *engine, const struct cause *cause, const struct rule *rule,
	   const struct series *series, const struct observation *event)
{
	bool counts = rule->test == RISES || rule->test == RISES_FAST;
	struct finding finding = {
		.cause = cause,
		.rule = (uint8_t)(rule - cause->rules),
		.level = rule->level,
		.confidence = rule->confidence,
		.series = series,
		.show = {rule->show[0], rule->show[1], rule->show[2]},
		.event = event,
	};

	if (counts != series_is_counter(series) ||
	    !(counts ? test_rise : test_value)(engine, rule, &finding) ||
	    (rule->when != NULL && !rule->when->holds(engine, series)))
		return;
	/* A listing is one look, at an unknown time. */
	if (series->kind == OBSERVED_LISTED || (series->origin == ORIGIN_TEXT && event == NULL))
		finding.confidence = MAX(finding.confidence, CONFIDENCE_LIKELY);
	episodes_add(engine, &finding);
}

static void
judge_series(struct diagnosis_engine *engine, struct series *series,
	     const struct observation *event)
{
	FOREACH_CAUSE(group, cause) {
		FOREACH_RULE(cause, rule) {
			if (rule->signal != series->name.signal)
				continue;
			if (series_is_counter(series) && is_excused(engine, group, series))
				memset(series->buckets, 0, sizeof(series->buckets));
			else
				apply_rule(engine, cause, rule, series, event);
		}
	}
	series->fresh = false;
}

static void
judge_symptom(struct diagnosis_engine *engine, const struct series *series,
	      const struct observation *event)
{
	const struct diagnosis_symptom *symptom = &diagnosis_symptoms[event->detail];

	for (uint8_t i = 0; i < DIAGNOSIS_MAX_SUSPECTS; i++) {
		struct finding finding = {
			.cause = diagnosis_cause_row(symptom->suspects[i].cause, NULL),
			.rule = RULE_SYMPTOM,
			.level = symptom->level,
			.confidence = symptom->suspects[i].confidence,
			.suspect = i + 1,
			.alternative_to = i > 0 ? symptom->suspects[0].cause : CAUSE_NONE,
			.first = series->read,
			.last_ns = series->read.ns,
			.series = series,
			.amount = series->rise,
			.event = event,
		};

		if (finding.cause != NULL)
			episodes_add(engine, &finding);
	}
}

void
judge_event(struct diagnosis_engine *engine, struct series *series, const struct observation *event)
{
	if (series->name.signal == SIGNAL_SYMPTOM && event->detail < SYMPTOM_COUNT)
		judge_symptom(engine, series, event);
	if (series->name.signal == SIGNAL_FLUSHED)
		episodes_add_flush(engine, &series->read);
	judge_series(engine, series, event);
}

/* Some rises cannot be judged until other readings have come. */
static bool
waits(const struct diagnosis_engine *engine, const struct series *series)
{
	/* The port's administrative state may be read a moment after the loss. */
	if (series->name.signal == SIGNAL_LINK_DROPS)
		return engine->series[SIGNAL_LINK_ENABLED] != NULL &&
		       !series_settled(engine, series);
	/* If the failed queue has stopped Tx, that takes this long to show. */
	return series->name.signal == SIGNAL_ERROR_QUEUES && !engine->finishing &&
	       engine->now_ns <
		       capped_sum(series->changed.ns, 2 * engine_limit_ns(engine, LIMIT_SETTLE));
}

void
judge_readings(struct diagnosis_engine *engine)
{
	for (unsigned int signal = 0; signal < SIGNAL_COUNT; signal++)
		for (struct series *each = engine->series[signal]; each != NULL; each = each->next)
			if (series_is_counter(each) ? each->fresh && !waits(engine, each)
						    : each->valid)
				judge_series(engine, each, NULL);
}
