/* SPDX-License-Identifier: BSD-3-Clause */

/* The signals' names and units. */

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tables.h"

/* An alias is a name's place in its row, and above that its prefix. */
#define ALIAS_NAME_BITS 5
#define ALIAS_NAME_MASK ((1U << ALIAS_NAME_BITS) - 1)

static const struct signal {
	uint8_t area;
	uint8_t kind;
	uint8_t unit;
	const char *names;
} signals[SIGNAL_COUNT] = {
	[SIGNAL_NONE] = {AREA_LOG, OBSERVED_EVENT, UNIT_NONE, "unknown"},
#define SIGNAL(id, area, kind, unit, names) \
	[SIGNAL_##id] = {AREA_##area, OBSERVED_##kind, UNIT_##unit, names},
#include "signals.def"
#undef SIGNAL
};

/* The monitor's, which say where it read a counter. */
static const char *const prefixes[] = {"",	 "port_",      "vnic_",	   "cong_",
				       "queue_", "rdma_port_", "rdma_dev_"};

static const struct signal *
row(unsigned int signal)
{
	return &signals[signal < SIGNAL_COUNT ? signal : SIGNAL_NONE];
}

static const char *
next_name(const char *names)
{
	names += strcspn(names, " ");
	return *names == ' ' ? names + 1 : names;
}

static bool
matches(const char *pattern, const char *name, uint8_t *index)
{
	*index = 0;
	for (; *pattern != ' ' && *pattern != '\0'; pattern++, name++) {
		if (*pattern == '#' && *name >= '0' && *name <= '7')
			*index = (uint8_t)(*name - '0');
		else if (*pattern == '#' ||
			 tolower((unsigned char)*pattern) != tolower((unsigned char)*name))
			return false;
	}
	return *name == '\0';
}

static bool
find_bare(const char *name, struct diagnosis_name *found)
{
	for (found->signal = SIGNAL_NONE + 1; found->signal < SIGNAL_COUNT; found->signal++) {
		const char *names = signals[found->signal].names;

		for (found->alias = 0; *names != '\0'; names = next_name(names), found->alias++)
			if (matches(names, name, &found->index))
				return true;
	}
	return false;
}

bool
diagnosis_signal_find(const char *name, struct observation *observation)
{
	struct diagnosis_name found;

	for (unsigned int i = 0; i < UTIL_DIM(prefixes); i++) {
		size_t length = strlen(prefixes[i]);

		if (strncmp(name, prefixes[i], length) != 0 || !find_bare(name + length, &found))
			continue;
		found.alias |= i << ALIAS_NAME_BITS;
		observation->name = found;
		observation->kind = signals[found.signal].kind;
		return true;
	}
	return false;
}

void
diagnosis_signal_name(struct diagnosis_name name, char *text, size_t size)
{
	unsigned int prefix = name.alias >> ALIAS_NAME_BITS;
	const char *names = row(name.signal)->names;
	char *index;

	for (unsigned int i = name.alias & ALIAS_NAME_MASK; i > 0 && *next_name(names) != '\0'; i--)
		names = next_name(names);
	snprintf(text, size, "%s%.*s", prefix < UTIL_DIM(prefixes) ? prefixes[prefix] : "",
		 (int)strcspn(names, " "), names);
	index = strchr(text, '#');
	if (index != NULL)
		*index = (char)('0' + name.index % 8);
}

const char *
diagnosis_signal_names(unsigned int signal)
{
	return row(signal)->names;
}

enum observation_kind
diagnosis_signal_kind(unsigned int signal)
{
	return row(signal)->kind;
}

enum diagnosis_unit
diagnosis_signal_unit(unsigned int signal)
{
	return row(signal)->unit;
}

enum diagnosis_area
diagnosis_signal_area(unsigned int signal)
{
	return row(signal)->area;
}

const char *
diagnosis_area_name(unsigned int area)
{
	static const char *const names[AREA_COUNT] = {
		[AREA_HEALTH] = "health",	    [AREA_LINK] = "link",
		[AREA_PORT] = "port_counters",	    [AREA_FUNCTION] = "function_counters",
		[AREA_MODULE] = "module",	    [AREA_SLOT] = "slot",
		[AREA_APPLICATION] = "application", [AREA_RDMA] = "rdma_counters",
		[AREA_QUEUES] = "queue_errors",	    [AREA_LOG] = "kernel_log",
	};

	return area < AREA_COUNT ? names[area] : "unknown";
}

static void
format_count(int64_t value, const char *suffix, char *text, size_t size)
{
	char digits[24], grouped[32];
	int count = snprintf(digits, sizeof(digits), "%" PRId64, value);
	size_t used = 0;

	for (int i = 0; i < count; i++) {
		grouped[used++] = digits[i];
		if (digits[i] != '-' && i < count - 1 && (count - 1 - i) % 3 == 0)
			grouped[used++] = ',';
	}
	snprintf(text, size, "%.*s%s", (int)used, grouped, suffix);
}

void
diagnosis_format_value(enum diagnosis_unit unit, int64_t value, char *text, size_t size)
{
	static const struct {
		double scale;
		const char *suffix;
	} units[] = {
		[UNIT_MBPS] = {1e-3, " Gb/s"},	    [UNIT_MTPS] = {1e-3, " GT/s"},
		[UNIT_LANES] = {1, " lanes"},	    [UNIT_PERCENT] = {1, "%"},
		[UNIT_MILLICELSIUS] = {1e-3, " C"}, [UNIT_MICROAMPS] = {1e-3, " mA"},
		[UNIT_WATTS] = {1, " W"},
	};

	if (unit == UNIT_NANOWATTS && value <= 0)
		snprintf(text, size, "no light");
	else if (unit == UNIT_NANOWATTS)
		snprintf(text, size, "%.1f dBm", 10 * log10((double)value / 1e6));
	else if (unit == UNIT_BER)
		snprintf(text, size, "%.1e", (double)value / 1e18);
	else if (unit < UTIL_DIM(units) && units[unit].suffix != NULL)
		snprintf(text, size, "%.4g%s", (double)value * units[unit].scale,
			 units[unit].suffix);
	else
		format_count(value, unit == UNIT_MICROSECONDS ? " us" : "", text, size);
}

int64_t
diagnosis_pcie_bandwidth(int64_t speed_mtps, int64_t width)
{
	/* Up to 5 GT/s the encoding is 8b/10b, then 128b/130b, and from 64 GT/s there is none. */
	double payload = speed_mtps <= 5000 ? 0.8 : speed_mtps < 64000 ? 128.0 / 130 : 1;

	if (speed_mtps <= 0 || speed_mtps > INT32_MAX || width <= 0 || width > UINT8_MAX)
		return 0;
	return (int64_t)((double)speed_mtps * payload) * width;
}
