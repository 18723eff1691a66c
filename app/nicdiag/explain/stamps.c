/* SPDX-License-Identifier: BSD-3-Clause */

/* Time stamps, as the kernel, syslog, journalctl and programs write them. */

#include "scanner.h"

#define FIRST_EPOCH \
	1000000000 /* more seconds than this are a date, and fewer a time since boot \
		    */
#define LAST_YEAR 2200 /* nanoseconds overflow soon after */

static int
two_digits(const char *text)
{
	return (text[0] - '0') * 10 + text[1] - '0';
}

static const char *
add_fraction(const char *text, int64_t *ns)
{
	if ((*text != '.' && *text != ',' && *text != ':') || !is_digit(text[1]))
		return text;
	for (int64_t unit = NS_PER_SEC / 10; is_digit(*++text); unit /= 10)
		*ns += (*text - '0') * unit;
	return text;
}

/* 12.345678 since boot, or 1700000000.123456 since 1970. Without brackets it has six decimals. */
static const char *
read_seconds(const char *text, bool bracketed, struct moment *stamp)
{
	uint64_t seconds;
	const char *end = read_digits(text, 10, &seconds);
	int64_t *ns;

	if (end == NULL || *end != '.' || seconds > UINT32_MAX ||
	    (!bracketed && (seconds < FIRST_EPOCH || match_shape(end, ".999999 ") == NULL)))
		return NULL;
	stamp->clock = seconds < FIRST_EPOCH ? WALL_NONE : WALL_UTC;
	ns = seconds < FIRST_EPOCH ? &stamp->boot_ns : &stamp->wall_ns;
	*ns = (int64_t)(seconds * NS_PER_SEC);
	return add_fraction(end, ns);
}

/* 2025-03-04 or Mar 4, perhaps after a weekday. Returns @text if there is no date. */
static const char *
read_date(const char *text, struct tm *date)
{
	static const char months[] = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ";
	const char *start = text, *month;
	uint64_t day;

	if (match_shape(text, "AAA AAA ") != NULL || match_shape(text, "AAA 9999-") != NULL)
		text += strlen("Tue ");
	if (match_shape(text, "9999-99-99") != NULL || match_shape(text, "9999/99/99") != NULL) {
		date->tm_year = two_digits(text) * 100 + two_digits(text + 2) - 1900;
		date->tm_mon = two_digits(text + 5) - 1;
		date->tm_mday = two_digits(text + 8);
		return text[10] == 'T' || text[10] == ' ' ? text + 11 : start;
	}
	if (match_shape(text, "AAA ") == NULL)
		return start;
	for (month = months; *month != '\0' && memcmp(month, text, 4) != 0;)
		month += 4;
	text = read_digits(text + 4 + (text[4] == ' '), 10, &day);
	if (text == NULL || *text != ' ' || day > 31)
		return start;
	/* A month in another language leaves the stamp without a time. */
	date->tm_mon = *month != '\0' ? (int)(month - months) / 4 : 0;
	date->tm_mday = *month != '\0' ? (int)day : 0;
	return text + 1;
}

/* timegm() would take a tenth of all the time, and a log's lines share their day. */
static int64_t
seconds_of(const struct tm *date)
{
	static _Thread_local struct tm day;
	static _Thread_local time_t midnight;

	if (day.tm_mday != date->tm_mday || day.tm_mon != date->tm_mon ||
	    day.tm_year != date->tm_year) {
		day = (struct tm){
			.tm_year = date->tm_year, .tm_mon = date->tm_mon, .tm_mday = date->tm_mday};
		midnight = timegm(&day);
	}
	return midnight + (date->tm_hour * 60L + date->tm_min) * 60 + date->tm_sec;
}

static const char *
read_calendar(const char *text, struct moment *stamp, int64_t *zone_ns)
{
	struct tm date = {.tm_year = YEARLESS - 1900};
	const char *end;
	int64_t ns = 0;

	text = read_date(text, &date);
	if ((end = match_shape(text, "99:99:99")) == NULL)
		return NULL;
	date.tm_hour = two_digits(text);
	date.tm_min = two_digits(text + 3);
	date.tm_sec = two_digits(text + 6);
	end = add_fraction(end, &ns);
	stamp->clock = WALL_UTC;
	if (*end == 'Z' || starts(end, " UTC ")) {
		end += *end == 'Z' ? 1 : strlen(" UTC");
	} else if ((*end == '+' || *end == '-') && match_shape(end + 1, "99") != NULL) {
		const char *minutes = end + 3 + (end[3] == ':');
		bool has_minutes = match_shape(minutes, "99") != NULL;
		int zone = (*end == '+' ? 1 : -1) *
			   (two_digits(end + 1) * 60 + (has_minutes ? two_digits(minutes) : 0));

		date.tm_min -= zone;
		*zone_ns = zone * 60 * (int64_t)NS_PER_SEC;
		end = has_minutes ? minutes + 2 : end + 3;
	} else {
		if (match_shape(end, " 9999]") != NULL) {
			date.tm_year = two_digits(end + 1) * 100 + two_digits(end + 3) - 1900;
			end += strlen(" 2025");
		}
		stamp->clock = date.tm_year == YEARLESS - 1900 ? WALL_NO_YEAR : WALL_LOCAL;
	}
	if (date.tm_mday == 0 || date.tm_year < YEARLESS - 1900 || date.tm_year > LAST_YEAR - 1900)
		stamp->clock = WALL_NONE;
	else
		stamp->wall_ns = seconds_of(&date) * (int64_t)NS_PER_SEC + ns;
	return end;
}

const char *
stamp_read(const char *text, struct stamp *stamp)
{
	bool bracketed = *text == '[';
	const char *end;

	*stamp = (struct stamp){0};
	text += bracketed ? 1 + strspn(text + 1, " ") : 0;
	/* dmesg -H gives only the time since the line before, or the minute. */
	if (bracketed && *text == '+')
		end = read_seconds(text + 1, true, &(struct moment){0});
	else if (bracketed && match_shape(text + strnlen(text, 4), "9 99:99]") != NULL)
		end = strchr(text, ']');
	else
		end = read_seconds(text, bracketed, &stamp->moment)
			      ?: read_calendar(text, &stamp->moment, &stamp->zone_ns);
	return end == NULL || (bracketed && *end++ != ']') ? NULL : end;
}
