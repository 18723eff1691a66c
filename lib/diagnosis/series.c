/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns observations into what is known of each signal. */

#include <stdlib.h>

#include "engine.h"

#define BUCKET_NS (5 * NS_PER_SEC)
#define SHORTEST_RATE_NS (50 * NS_PER_MS)
/* The slowest readings come this often, so a change may be this old when it is seen. */
#define SLOWEST_READING_NS (10 * NS_PER_SEC)

static struct series *
series_of(struct diagnosis_engine *engine, struct diagnosis_name name)
{
	struct series **link = &engine->series[name.signal];

	for (; *link != NULL; link = &(*link)->next)
		if ((*link)->name.alias == name.alias && (*link)->name.index == name.index)
			return *link;
	if (engine->series_count < MAX_SERIES)
		*link = calloc(1, sizeof(**link));
	if (*link == NULL) {
		engine->forgotten++;
		return NULL;
	}
	engine->series_count++;
	(*link)->name = name;
	return *link;
}

const struct series *
series_newest(const struct diagnosis_engine *engine, unsigned int signal)
{
	const struct series *newest = NULL;

	for (const struct series *each = engine->series[signal]; each != NULL; each = each->next)
		if (each->valid && (newest == NULL || each->read.ns > newest->read.ns))
			newest = each;
	return newest;
}

int64_t
series_value(const struct diagnosis_engine *engine, unsigned int signal, int64_t otherwise)
{
	const struct series *series = series_newest(engine, signal);

	return series != NULL ? series->value : otherwise;
}

double
series_rate(const struct diagnosis_engine *engine, const struct series *series)
{
	uint64_t span_ns = series->read.uncertainty_ns;

	if (span_ns == 0 || series->kind == OBSERVED_EVENT)
		return series->kind == OBSERVED_EVENT ? 0 : (double)series->rise;
	/* A journal has no record of a counter that stands still. */
	if (engine->now_ns > capped_sum(series->read.ns, capped_sum(span_ns, SLOWEST_READING_NS)))
		return 0;
	return series->rate;
}

bool
series_is_rising(const struct diagnosis_engine *engine, unsigned int signal)
{
	for (const struct series *each = engine->series[signal]; each != NULL; each = each->next)
		if (series_rate(engine, each) > 0)
			return true;
	return false;
}

bool
series_settled(const struct diagnosis_engine *engine, const struct series *series)
{
	return engine->finishing || series->origin == ORIGIN_TEXT ||
	       engine->now_ns >=
		       capped_sum(series->changed.ns, engine_limit_ns(engine, LIMIT_SETTLE));
}

bool
diagnosis_reading(const struct diagnosis_engine *engine, unsigned int signal, double *value)
{
	const struct series *series = signal < SIGNAL_COUNT ? series_newest(engine, signal) : NULL;

	if (series == NULL || (series_is_counter(series) && series->read.uncertainty_ns == 0))
		return false;
	*value = series_is_counter(series) ? series_rate(engine, series) : (double)series->value;
	return true;
}

static struct moment
moment_of(const struct observation *observation)
{
	bool timed = observation->clock != DIAGNOSIS_CLOCK_NONE;

	return (struct moment){timed ? observation->time_ns : 0, observation->uncertainty_ns,
			       observation->position, observation->clock};
}

static bool
is_late(const struct series *series, const struct moment *moment)
{
	return series->valid && moment->clock == series->read.clock && moment->ns < series->read.ns;
}

static void
add_rise(struct series *series, const struct moment *moment, uint64_t amount)
{
	struct bucket *bucket = &series->buckets[0];
	double seconds = (double)moment->uncertainty_ns / NS_PER_SEC;

	/* An event may prompt a reading just after the last. That only corrects the last second. */
	if (moment->uncertainty_ns < SHORTEST_RATE_NS)
		series->rate = series->rate * (1 - seconds) + (double)amount;
	else
		series->rate = (double)amount / seconds;
	series->read = *moment;
	series->rise = amount;
	if (amount == 0)
		return;
	if (!series->fresh)
		series->changed = *moment;
	series->fresh = true;
	series->total = capped_sum(series->total, amount);
	/* The bucket that this moment falls in, else an empty one, else the oldest. */
	for (struct bucket *each = bucket; each < series->buckets + MAX_BUCKETS; each++) {
		if (each->amount != 0 && moment->ns >= each->ns &&
		    moment->ns - each->ns < BUCKET_NS) {
			each->amount = capped_sum(each->amount, amount);
			return;
		}
		if (bucket->amount != 0 && (each->amount == 0 || each->ns < bucket->ns))
			bucket = each;
	}
	*bucket = (struct bucket){moment->ns, amount};
}

static void
take_total(struct series *series, struct moment moment, int64_t value)
{
	/* A total that falls was reset at an unknown time, so it only gives a new baseline. */
	bool rose = series->valid && value >= series->value;
	bool timed = series->valid && moment.clock == series->read.clock;

	moment.uncertainty_ns = timed ? moment.ns - series->read.ns : 0;
	add_rise(series, &moment, rose ? (uint64_t)value - (uint64_t)series->value : 0);
	series->value = value;
}

static void
take_gauge(struct series *series, struct moment moment, int64_t value)
{
	uint64_t unread_ns = SLOWEST_READING_NS;

	if (series->valid && moment.clock == series->read.clock)
		unread_ns = MIN(unread_ns, moment.ns - series->read.ns);
	series->read = moment;
	/* A line of a log, or a health record, is stamped when the change is found. */
	if (series->origin != ORIGIN_TEXT && series->name.signal != SIGNAL_FW_HEALTH)
		moment.uncertainty_ns = MAX(moment.uncertainty_ns, unread_ns);
	if (!series->valid || value != series->value)
		series->changed = moment;
	series->peak = MAX(series->peak, value);
	series->value = value;
}

static void
count_link_drop(struct diagnosis_engine *engine, const struct observation *observation)
{
	struct series *drops = series_of(engine, (struct diagnosis_name){SIGNAL_LINK_DROPS});
	struct moment moment = moment_of(observation);

	if (drops == NULL)
		return;
	drops->kind = OBSERVED_EVENT;
	drops->origin = observation->origin;
	drops->valid = true;
	add_rise(drops, &moment, 1);
	/* Where it can be learnt, wait to learn whether the link was set down on purpose. */
	if (engine->series[SIGNAL_LINK_ENABLED] == NULL)
		judge_event(engine, drops, observation);
}

static void
forget_signal(struct diagnosis_engine *engine, unsigned int signal)
{
	for (struct series *each = engine->series[signal]; each != NULL; each = each->next)
		each->valid = false;
}

/* Some states change what other signals mean. @before is -1 at the first reading. */
static void
note_change(struct diagnosis_engine *engine, const struct observation *observation, int64_t before)
{
	uint64_t now_ns = moment_of(observation).ns;
	uint64_t settled_ns = capped_sum(now_ns, engine_limit_ns(engine, LIMIT_SETTLE));
	bool on = observation->value != 0;

	switch (observation->name.signal) {
	case SIGNAL_STARTED:
	case SIGNAL_EPOCH:
		engine->port_excused_ns = settled_ns;
		break;
	case SIGNAL_LINK_ENABLED:
		if (on && before == 0)
			engine->link_excused_ns =
				series_value(engine, SIGNAL_LINK_UP, 0) != 0
					? settled_ns
					: capped_sum(now_ns,
						     engine_limit_ns(engine, LIMIT_TRAINING));
		break;
	case SIGNAL_LINK_UP:
		if (!on && before > 0)
			count_link_drop(engine, observation);
		if (!on)
			break;
		engine->link_was_up = true;
		engine->link_excused_ns = MIN(engine->link_excused_ns, settled_ns);
		/* The far end may have another module now, with another brightness. */
		for (struct series *lane = engine->series[SIGNAL_RX_POWER]; lane != NULL;
		     lane = lane->next)
			lane->peak = lane->value;
		break;
	case SIGNAL_MODULE_PRESENT:
		for (unsigned int i = 0; !on && i < SIGNAL_COUNT; i++)
			if (diagnosis_signal_area(i) == AREA_MODULE && i != SIGNAL_MODULE_PRESENT)
				forget_signal(engine, i);
		break;
	}
}

static void
take_unreadable(struct diagnosis_engine *engine, const struct observation *observation)
{
	unsigned int signal = observation->name.signal;
	enum diagnosis_area area = diagnosis_signal_area(signal);
	bool counts = diagnosis_signal_kind(signal) == OBSERVED_TOTAL;

	/* A gauge may just have no value, as the speed of a link that is down. */
	if (counts || observation->text != NULL) {
		diagnosis_set_unseen(engine, area,
				     observation->text != NULL ? observation->text
							       : "it could not be read");
		engine->unseen_signal[area] = signal;
	}
	/* A counter keeps its baseline, and sick firmware is not cured by being unreadable. */
	if (counts || signal == SIGNAL_FW_HEALTH)
		return;
	for (struct series *each = engine->series[signal]; each != NULL; each = each->next)
		if (each->name.index == observation->name.index)
			each->valid = false;
}

static void
take(struct diagnosis_engine *engine, const struct observation *observation)
{
	enum diagnosis_area area = diagnosis_signal_area(observation->name.signal);
	struct series *series = series_of(engine, observation->name);
	uint64_t amount = observation->value > 0 ? (uint64_t)observation->value : 0;
	struct moment moment = moment_of(observation);
	bool is_reading = observation->kind != OBSERVED_EVENT;
	int64_t before;

	if (series == NULL || (is_reading && is_late(series, &moment)))
		return;
	if (engine->unseen_signal[area] == observation->name.signal)
		diagnosis_set_unseen(engine, area, NULL);
	/* One event does not show that the rest of its area is being read. */
	engine->seen[area] |= is_reading;
	before = series->valid ? series->value : -1;
	/* A listed total is no recent rise, and a later listing holds its count too. */
	if (series->kind == OBSERVED_LISTED || observation->kind == OBSERVED_LISTED)
		memset(series->buckets, 0, sizeof(series->buckets));
	series->kind = observation->kind;
	series->origin = observation->origin;
	series->detail = observation->detail;
	switch (observation->kind) {
	case OBSERVED_TOTAL:
		take_total(series, moment, observation->value);
		break;
	case OBSERVED_LISTED:
		series->total = 0;
		moment.uncertainty_ns = 0;
		series->value = observation->value;
		add_rise(series, &moment, amount);
		break;
	case OBSERVED_RISE:
	case OBSERVED_EVENT:
		add_rise(series, &moment, is_reading ? amount : MAX(amount, 1));
		series->value = (int64_t)capped_sum((uint64_t)series->value, series->rise);
		break;
	default:
		take_gauge(series, moment, observation->value);
	}
	series->valid = true;
	if (!series_is_counter(series) && series->value != before)
		note_change(engine, observation, before);
	/* Health is judged at once, since it may have changed again by the next advance. */
	if (!is_reading || observation->name.signal == SIGNAL_FW_HEALTH)
		judge_event(engine, series, observation);
	/* A log never says that the firmware is well again. */
	if (observation->name.signal == SIGNAL_FW_HEALTH && observation->origin == ORIGIN_TEXT)
		series->valid = false;
}

/* Many processes report the same loss, and the port's state shows it too, so only a change counts.
 */
static void
take_link_loss(struct diagnosis_engine *engine, const struct observation *loss)
{
	const struct series *link = series_newest(engine, SIGNAL_LINK_UP);
	struct moment moment = moment_of(loss);
	struct observation down = *loss;

	engine->link_was_up = true;
	if (link == NULL || (loss->origin == ORIGIN_TEXT && is_late(link, &moment)))
		count_link_drop(engine, loss);
	down.name = (struct diagnosis_name){SIGNAL_LINK_UP};
	down.kind = OBSERVED_STATE;
	down.value = 0;
	take(engine, &down);
}

void
diagnosis_observe(struct diagnosis_engine *engine, const struct observation *observation)
{
	unsigned int signal = observation->name.signal;

	if (signal == SIGNAL_NONE || signal >= SIGNAL_COUNT)
		return;
	if (observation->kind == OBSERVED_UNREADABLE)
		take_unreadable(engine, observation);
	else if (observation->kind == OBSERVED_EVENT && signal == SIGNAL_LINK_DROPS)
		take_link_loss(engine, observation);
	else if (observation->kind < OBSERVED_UNREADABLE)
		take(engine, observation);
}
