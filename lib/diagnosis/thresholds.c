/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tables.h"

#define LINE_SIZE 256
#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LARGEST 1e9 /* so that any number of seconds fits in 64 bits of nanoseconds */

const struct threshold diagnosis_threshold_table[LIMIT_COUNT] = {
#define THRESHOLD(id, name, value, meaning, source) [LIMIT_##id] = {name, value, meaning, source},
#include "thresholds.def"
#undef THRESHOLD
};

void
diagnosis_thresholds_init(struct diagnosis_thresholds *thresholds)
{
	memset(thresholds, 0, sizeof(*thresholds));
	for (unsigned int i = 0; i < LIMIT_COUNT; i++)
		thresholds->values[i] = diagnosis_threshold_table[i].value;
}

/* The application may have chosen a locale with a decimal comma. */
static bool
parse_value(const char *text, double *value)
{
	locale_t locale = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
	char *end;

	if (locale == (locale_t)0)
		return false;
	*value = strtod_l(text, &end, locale);
	freelocale(locale);
	return *end == '\0' && isfinite(*value) && *value >= 0 && *value <= LARGEST;
}

static int
parse_line(struct diagnosis_thresholds *thresholds, char *line, struct util_error *error)
{
	const char *name, *value;
	char *rest;

	line[strcspn(line, "#")] = '\0';
	name = strtok_r(line, BLANKS "=:", &rest);
	if (name == NULL)
		return 0;
	value = strtok_r(NULL, BLANKS "=:\"'", &rest);
	for (unsigned int i = LIMIT_NONE + 1; i < LIMIT_COUNT; i++) {
		if (strcasecmp(name, diagnosis_threshold_table[i].name) != 0)
			continue;
		if (value == NULL || strtok_r(NULL, BLANKS, &rest) != NULL ||
		    !parse_value(value, &thresholds->values[i]))
			return util_fail(error, EINVAL,
					 "%s needs one number from 0 to 1e9, with no unit or comma",
					 name);
		return 0;
	}
	return util_fail(error, EINVAL, "there is no threshold '%s'; diagnoses.md lists them",
			 name);
}

int
diagnosis_thresholds_parse(struct diagnosis_thresholds *thresholds, const char *text, size_t length,
			   struct util_error *error)
{
	struct diagnosis_thresholds parsed = *thresholds;
	const char *end = text + length;
	char line[LINE_SIZE];

	if (memchr(text, '\0', length) != NULL)
		return util_fail(error, EINVAL, "it holds NUL bytes: save it as UTF-8 text");
	if (length >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0)
		text += 3;
	for (unsigned int number = 1; text < end; number++) {
		size_t size = 0;

		while (text + size < end && text[size] != '\n' && text[size] != '\r')
			size++;
		if (size >= sizeof(line) && memchr(text, '#', sizeof(line) - 1) == NULL)
			return util_fail(error, EINVAL, "line %u is too long", number);
		snprintf(line, sizeof(line), "%.*s", (int)MIN(size, sizeof(line)), text);
		if (parse_line(&parsed, line, error) != 0)
			return util_fail(error, EINVAL, "line %u: %s", number, error->text);
		text += size;
		if (end - text >= 2 && memcmp(text, "\r\n", 2) == 0)
			text++;
		if (text < end)
			text++;
	}
	*thresholds = parsed;
	return 0;
}
