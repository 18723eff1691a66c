/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "readings.h"

#define VALUE_SIZE 48
#define IB_ACTIVE 4

/* A line of parts, with semicolons between them. */
struct line {
	FILE *out;
	bool started;
	struct readings readings;
	char values[4][VALUE_SIZE]; /* for the arguments of one part, used in turn */
	unsigned int next_value;
};

void
readings_index(struct readings *readings, const json_t *state)
{
	const char *name;
	json_t *counter;

	memset(readings, 0, sizeof(*readings));
	json_object_foreach(json_object_get(state, "counters"), name, counter) {
		struct observation found = {0};
		const json_t **place;

		if (get_number(counter, "stale") != 0 || !diagnosis_signal_find(name, &found))
			continue;
		place = &readings->counters[found.name.signal]
					   [found.name.index % READINGS_MAX_LANES];
		*place = *place ?: counter;
	}
}

bool
readings_lane(const struct readings *readings, enum diagnosis_signal signal, unsigned int lane,
	      int64_t *value)
{
	*value = (int64_t)get_number(readings->counters[signal][lane], "value");
	return readings->counters[signal][lane] != NULL;
}

bool
readings_get(const struct readings *readings, enum diagnosis_signal signal, int64_t *value)
{
	return readings_lane(readings, signal, 0, value);
}

bool
counter_rate(const json_t *counter, double *per_second)
{
	uint64_t window_ms = get_number(counter, "window_ms");

	*per_second = (double)get_number(counter, "delta") * 1000 / (double)(window_ms ?: 1);
	return window_ms != 0;
}

static void part(struct line *line, const char *format, ...) UTIL_PRINTF(2);

static void
part(struct line *line, const char *format, ...)
{
	va_list args;

	fputs(line->started ? "; " : "", line->out);
	line->started = true;
	va_start(args, format);
	vfprintf(line->out, format, args);
	va_end(args);
}

static const char *
in_unit(struct line *line, enum diagnosis_unit unit, int64_t value)
{
	char *text = line->values[line->next_value++ % UTIL_DIM(line->values)];

	diagnosis_format_value(unit, value, text, VALUE_SIZE);
	return text;
}

/* Adds @before and the reading, if there is one. */
static void
gauge(struct line *line, const char *before, enum diagnosis_signal signal)
{
	int64_t value;

	if (readings_get(&line->readings, signal, &value))
		part(line, "%s%s", before, in_unit(line, diagnosis_signal_unit(signal), value));
}

/* Adds a limit to the last part. */
static void
limit(struct line *line, const char *before, enum diagnosis_signal signal)
{
	int64_t value;

	if (line->started && readings_get(&line->readings, signal, &value))
		fprintf(line->out, " (%s %s)", before,
			in_unit(line, diagnosis_signal_unit(signal), value));
}

static bool
is_below(const struct line *line, enum diagnosis_signal signal, enum diagnosis_signal best)
{
	int64_t value, most;

	return readings_get(&line->readings, signal, &value) &&
	       readings_get(&line->readings, best, &most) && value < most;
}

static void
fact(struct line *line, const json_t *state, const char *before, const char *name)
{
	if (*state_fact(state, name) != '\0')
		part(line, "%s%s", before, state_fact(state, name));
}

static void
start(struct line *line, const json_t *state, FILE *out)
{
	*line = (struct line){out};
	readings_index(&line->readings, state);
}

void
readings_describe_link(const json_t *state, FILE *out)
{
	int64_t up, value;
	struct line line;

	start(&line, state, out);
	if (!readings_get(&line.readings, SIGNAL_LINK_UP, &up))
		return;
	if (readings_get(&line.readings, SIGNAL_LINK_ENABLED, &value) && value == 0)
		part(&line, "down, as it was set");
	else
		part(&line, "%s", up ? "up" : "down");
	if (up) {
		gauge(&line, "", SIGNAL_LINK_SPEED);
		if (is_below(&line, SIGNAL_LINK_SPEED, SIGNAL_LINK_SPEED_CAPABLE))
			limit(&line, "the card can do", SIGNAL_LINK_SPEED_CAPABLE);
		fact(&line, state, "FEC ", "fec");
	} else {
		fact(&line, state, "", "link_reason");
	}
	if (readings_get(&line.readings, SIGNAL_IB_STATE, &value) && value != IB_ACTIVE)
		part(&line, "the InfiniBand port is not active");
	if (readings_get(&line.readings, SIGNAL_LINK_DROPS, &value) && value > 0)
		part(&line, "has gone down %s time%s", in_unit(&line, UNIT_NONE, value),
		     plural((uint64_t)value));
	if (readings_get(&line.readings, SIGNAL_CRC_ERRORS, &value) && value > 0)
		part(&line, "%s CRC error%s in all", in_unit(&line, UNIT_NONE, value),
		     plural((uint64_t)value));
}

static void
light(struct line *line, const char *direction, enum diagnosis_signal signal)
{
	char lanes[READINGS_MAX_LANES][VALUE_SIZE];
	unsigned int count = 0;
	bool alike = true;

	for (unsigned int lane = 0; lane < READINGS_MAX_LANES; lane++) {
		int64_t value;

		if (!readings_lane(&line->readings, signal, lane, &value))
			continue;
		diagnosis_format_value(UNIT_NANOWATTS, value, lanes[count], VALUE_SIZE);
		alike &= strcmp(lanes[count++], lanes[0]) == 0;
	}
	if (count > 0)
		part(line, "%s light %s", direction, lanes[0]);
	if (count > 1 && alike)
		fprintf(line->out, " on %u lanes", count);
	for (unsigned int i = 1; i < count && !alike; i++)
		fprintf(line->out, ", %s", lanes[i]);
}

void
readings_describe_module(const json_t *state, FILE *out)
{
	struct line line;
	int64_t value;

	start(&line, state, out);
	if (readings_get(&line.readings, SIGNAL_MODULE_PRESENT, &value) && value == 0) {
		part(&line, "none is plugged in");
		return;
	}
	if (*state_fact(state, "module_type") != '\0')
		part(&line, "%s, %s %s, serial number %s", state_fact(state, "module_type"),
		     state_fact(state, "module_vendor"), state_fact(state, "module_part"),
		     state_fact(state, "module_serial"));
	gauge(&line, "", SIGNAL_TEMPERATURE);
	if (readings_get(&line.readings, SIGNAL_TEMPERATURE, &value))
		limit(&line, "warns at", SIGNAL_TEMPERATURE_WARNING);
	light(&line, "Rx", SIGNAL_RX_POWER);
	if (readings_get(&line.readings, SIGNAL_RX_POWER, &value))
		limit(&line, "warns at", SIGNAL_RX_POWER_LOW_WARNING);
	light(&line, "Tx", SIGNAL_TX_POWER);
}

void
readings_describe_slot(const json_t *state, FILE *out)
{
	struct line line;
	int64_t value;

	start(&line, state, out);
	gauge(&line, "PCIe ", SIGNAL_PCIE_WIDTH);
	if (is_below(&line, SIGNAL_PCIE_WIDTH, SIGNAL_PCIE_WIDTH_CAPABLE))
		limit(&line, "the card can do", SIGNAL_PCIE_WIDTH_CAPABLE);
	gauge(&line, "", SIGNAL_PCIE_SPEED);
	if (is_below(&line, SIGNAL_PCIE_SPEED, SIGNAL_PCIE_SPEED_CAPABLE))
		limit(&line, "the card can do", SIGNAL_PCIE_SPEED_CAPABLE);
	fact(&line, state, "limited at ", "pcie_limited_at");
	if (readings_get(&line.readings, SIGNAL_DEVICE_NODE, &value) && value >= 0)
		gauge(&line, "NUMA node ", SIGNAL_DEVICE_NODE);
	gauge(&line, "card at ", SIGNAL_CARD_TEMPERATURE);
}

static void
flow(struct line *line, const char *name, enum diagnosis_signal packets,
     enum diagnosis_signal bytes)
{
	double rate;

	if (!counter_rate(line->readings.counters[packets][0], &rate))
		return;
	part(line, "%s %s packets/s", name, in_unit(line, UNIT_NONE, (int64_t)MIN(rate, 1e18)));
	if (counter_rate(line->readings.counters[bytes][0], &rate) && rate > 0)
		fprintf(line->out, ", %.3g Gb/s", rate * 8 / 1e9);
}

void
readings_describe_traffic(const json_t *state, FILE *out)
{
	struct line line;

	start(&line, state, out);
	flow(&line, "Rx", SIGNAL_RX_WIRE_PACKETS, SIGNAL_RX_WIRE_BYTES);
	flow(&line, "Tx", SIGNAL_TX_WIRE_PACKETS, SIGNAL_TX_WIRE_BYTES);
	flow(&line, "the application receives", SIGNAL_RX_PACKETS, SIGNAL_NONE);
	flow(&line, "it sends", SIGNAL_TX_PACKETS, SIGNAL_NONE);
}

char *
readings_text(const json_t *state, void (*describe)(const json_t *state, FILE *out))
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out == NULL)
		abort();
	describe(state, out);
	fclose(out);
	return text;
}

json_t *
unseen_by_reason(const json_t *state)
{
	json_t *unseen = json_object_get(state, "unseen");
	json_t *by_reason = json_object();
	const char *name;
	json_t *value;

	json_object_foreach(unseen, name, value) {
		const char *reason = get_text(unseen, name);
		const char *others = get_text(by_reason, reason);

		json_object_set_new(
			by_reason, reason,
			json_sprintf("%s%s%s", others, *others != '\0' ? ", " : "", name));
	}
	return by_reason;
}
