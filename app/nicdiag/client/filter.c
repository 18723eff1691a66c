/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "filter.h"

#define SECONDS_PER_DAY 86400
#define LAST_SECOND (UINT64_MAX / NS_PER_SEC - 1)

/* A time as written covers its last digit: "--until 14:05" includes all of that minute. */
struct moment {
	uint64_t first_ns;
	uint64_t span_ns;
	bool is_age;
};

static const char *
take_fraction(const char *text, struct moment *moment)
{
	if (text[0] != '.' || !isdigit((unsigned char)text[1]))
		return text;
	for (text++; isdigit((unsigned char)*text); text++) {
		if (moment->span_ns == 1)
			continue;
		moment->span_ns /= 10;
		moment->first_ns += (uint64_t)(*text - '0') * moment->span_ns;
	}
	return text;
}

static bool
parse_epoch(const char *text, struct moment *moment)
{
	uint64_t seconds;
	char *end;

	if (text[0] != '@' || !isdigit((unsigned char)text[1]))
		return false;
	seconds = strtoull(text + 1, &end, 10);
	*moment = (struct moment){seconds * NS_PER_SEC, NS_PER_SEC};
	return seconds <= LAST_SECOND && *take_fraction(end, moment) == '\0';
}

static bool
parse_age(const char *text, uint64_t now_ns, struct moment *moment)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{"ms", NS_PER_MS},	  {"s", NS_PER_SEC},
		{"m", 60 * NS_PER_SEC},	  {"min", 60 * NS_PER_SEC},
		{"h", 3600 * NS_PER_SEC}, {"d", SECONDS_PER_DAY * NS_PER_SEC},
	};
	uint64_t count;
	char *unit;

	*moment = (struct moment){now_ns, 1, true};
	if (!isdigit((unsigned char)text[0]))
		return strcasecmp(text, "now") == 0;
	count = strtoull(text, &unit, 10);
	for (size_t i = 0; i < UTIL_DIM(units); i++) {
		if (strcmp(unit, units[i].name) != 0)
			continue;
		moment->first_ns = count <= now_ns / units[i].ns ? now_ns - count * units[i].ns : 0;
		return true;
	}
	return false;
}

/* Returns -1 for a zone that cannot be read, and for a day that its month lacks. */
static time_t
to_seconds(struct tm parts, const char *zone)
{
	struct tm normal = parts;
	const char *end;

	if (timegm(&normal) < 0 || normal.tm_mday != parts.tm_mday)
		return -1;
	parts.tm_isdst = -1;
	if (*zone == '\0')
		return mktime(&parts);
	end = strptime(zone, " %z", &normal);
	return end != NULL && *end == '\0' ? timegm(&parts) - normal.tm_gmtoff : -1;
}

static bool
parse_calendar(const char *text, uint64_t now_ns, struct moment *moment)
{
	static const struct {
		const char *format;
		uint64_t seconds;
	} forms[] = {
		{"%FT%T", 1}, {"%F %T", 1}, {"%FT%R", 60},	     {"%F %R", 60},
		{"%T", 1},    {"%R", 60},   {"%F", SECONDS_PER_DAY},
	};
	time_t now = (time_t)(now_ns / NS_PER_SEC);

	for (size_t i = 0; i < UTIL_DIM(forms); i++) {
		struct tm parts = {0};
		const char *rest;
		time_t seconds;

		localtime_r(&now, &parts);
		parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
		rest = strptime(text, forms[i].format, &parts);
		if (rest == NULL)
			continue;
		*moment = (struct moment){0, forms[i].seconds * NS_PER_SEC};
		seconds = to_seconds(parts,
				     forms[i].seconds == 1 ? take_fraction(rest, moment) : rest);
		moment->first_ns += (uint64_t)seconds * NS_PER_SEC;
		return seconds >= 0 && (uint64_t)seconds <= LAST_SECOND - SECONDS_PER_DAY;
	}
	return false;
}

static bool
parse_time(const char *option, const char *text, uint64_t now_ns, struct moment *moment)
{
	if (parse_epoch(text, moment) || parse_age(text, now_ns, moment) ||
	    parse_calendar(text, now_ns, moment))
		return true;
	cli_warn("%s: '%s' is not a time such as 2025-03-01T14:05:00, 14:05, @1740834300 or 10m",
		 option, text);
	return false;
}

static void
set_bound(struct filter_bound *bound, uint64_t wall_ns, bool is_age, uint64_t now_ns,
	  uint64_t monotonic_ns)
{
	bound->monotonic = is_age;
	bound->ns = is_age ? monotonic_ns - MIN(now_ns - wall_ns, monotonic_ns) : wall_ns;
}

int
filter_set_now(struct filter *filter, uint64_t now_ns, uint64_t monotonic_ns)
{
	const char *since_text = filter->since.text, *until_text = filter->until.text;
	struct moment since = {0};
	struct moment until = {UINT64_MAX, 1};

	if ((since_text != NULL && !parse_time("--since", since_text, now_ns, &since)) ||
	    (until_text != NULL && !parse_time("--until", until_text, now_ns, &until)))
		return CLI_BAD_USE;
	until.first_ns += until.span_ns - 1;
	if (since.first_ns > until.first_ns)
		return cli_fail(CLI_BAD_USE, "--since %s is later than --until %s", since_text,
				until_text);
	set_bound(&filter->since, since.first_ns, since.is_age, now_ns, monotonic_ns);
	set_bound(&filter->until, until.first_ns, until.is_age, now_ns, monotonic_ns);
	return CLI_OK;
}

bool
filter_is_early(const struct filter *filter, uint64_t time_ns, uint64_t monotonic_ns)
{
	return (filter->since.monotonic ? monotonic_ns : time_ns) < filter->since.ns;
}

bool
filter_is_late(const struct filter *filter, uint64_t time_ns, uint64_t monotonic_ns)
{
	return (filter->until.monotonic ? monotonic_ns : time_ns) > filter->until.ns;
}

static unsigned int
kind_bit(const char *name, size_t length)
{
	for (unsigned int kind = RECORD_FW; kind < RECORD_KIND_END; kind++)
		if (strlen(record_kind_name(kind)) == length &&
		    strncasecmp(record_kind_name(kind), name, length) == 0)
			return 1u << kind;
	return 0;
}

static int
add_kinds(struct filter *filter, const char *list)
{
	do {
		size_t length = strcspn(list, ", ");

		if (kind_bit(list, length) == 0)
			return cli_fail(CLI_BAD_USE,
					"--kind: '%.*s' is none of fw, gap, qp_error, flushes, "
					"recovery, event, health, tracer, counter, notice, "
					"diagnosis, reading",
					(int)length, list);
		filter->kinds |= kind_bit(list, length);
		list += length + strspn(list + length, ", ");
	} while (*list != '\0');
	return CLI_OK;
}

static int
set_level(struct filter *filter, const char *name)
{
	static const char *const names[] = {
		[LOG_ERR] = "error", [LOG_WARNING] = "warning", [LOG_NOTICE] = "notice",
		[LOG_INFO] = "info", [LOG_DEBUG] = "debug",
	};

	for (int level = LOG_ERR; level <= LOG_DEBUG; level++) {
		if (strcasecmp(name, names[level]) == 0) {
			filter->hidden_levels = ~(unsigned int)LOG_UPTO(level);
			return CLI_OK;
		}
	}
	return cli_fail(CLI_BAD_USE, "--level: '%s' is none of error, warning, notice, info, debug",
			name);
}

static int
set_queue(const char *option, const char *text, uint64_t *queue)
{
	if (util_parse_number(text, UINT32_MAX, queue) == 0)
		return CLI_OK;
	return cli_fail(CLI_BAD_USE, "%s: '%s' is not a queue's number, in decimal or after 0x",
			option, text);
}

int
filter_option(struct filter *filter, int option, const char *argument)
{
	switch (option) {
	case OPTION_SINCE:
		filter->since.text = argument;
		return CLI_OK;
	case OPTION_UNTIL:
		filter->until.text = argument;
		return CLI_OK;
	case OPTION_KIND:
		return add_kinds(filter, argument);
	case OPTION_QPN:
		filter->by_qpn = true;
		return set_queue("--qpn", argument, &filter->qpn);
	case OPTION_QUEUE_ID:
		filter->by_queue_id = true;
		return set_queue("--queue-id", argument, &filter->queue_id);
	case OPTION_LEVEL:
		return set_level(filter, argument);
	default:
		return CLI_BAD_USE;
	}
}

static bool
number_is(const json_t *entry, const char *key, uint64_t value)
{
	return has_key(entry, key) && get_number(entry, key) == value;
}

/* Readings and the counts of traffic would bury all else on a busy port. */
static bool
is_routine(const json_t *entry)
{
	struct observation found = {0};

	return entry_kind(entry) == RECORD_READING ||
	       (entry_kind(entry) == RECORD_COUNTER &&
		diagnosis_signal_find(get_text(entry, "name"), &found) &&
		diagnosis_signal_cause(found.name.signal) == CAUSE_NONE);
}

bool
filter_passes(const struct filter *filter, const json_t *entry)
{
	uint64_t time_ns = get_number(entry, "time_ns");

	return !filter_is_early(filter, time_ns, entry_monotonic_ns(entry)) &&
	       !filter_is_late(filter, time_ns, entry_monotonic_ns(entry)) &&
	       (filter->kinds != 0 ? (filter->kinds & 1u << entry_kind(entry)) != 0
				   : !is_routine(entry)) &&
	       (filter->hidden_levels & LOG_MASK(entry_level(entry))) == 0 &&
	       (!filter->by_qpn || number_is(entry, "qpn", filter->qpn)) &&
	       (!filter->by_queue_id || number_is(entry, "queue_id", filter->queue_id));
}
