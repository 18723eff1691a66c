/* SPDX-License-Identifier: BSD-3-Clause */

/* What quoting, dmesg and syslog put before every line. */

#include <string.h>

#include "scanner.h"

#define MAX_PREFIXES 4
#define MAX_STAMP_LENGTH 40

static const char *
skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

static const char *
skip_quoting(const char *text)
{
	while (*text == '>' || *text == '|' || *text == ' ' || *text == '\t' ||
	       (text[0] == '#' && text[1] == ' '))
		text++;
	return text;
}

/* In @shape, 9 stands for a digit and A for a letter. Returns the end of the match, or NULL. */
static inline const char *
match_shape(const char *text, const char *shape)
{
	size_t length = strlen(shape);

	/* Unrolled, the shape costs nothing at run time. */
#pragma GCC unroll 16
	for (size_t i = 0; i < length; i++)
		if (shape[i] == '9'   ? !is_digit(text[i])
		    : shape[i] == 'A' ? !is_letter(text[i])
				      : text[i] != shape[i])
			return NULL;
	return text + length;
}

/* [  12.345678], or a date and time in brackets. */
static const char *
skip_bracketed_time(const char *text)
{
	const char *end = text + 1;

	if (*text != '[')
		return NULL;
	while (is_digit(*end) || *end == ' ' || *end == '+')
		end++;
	if (*end != '.' && *end != '-' && match_shape(end, "AAA AAA ") == NULL)
		return NULL;
	while (end < text + MAX_STAMP_LENGTH && *end != ']' && *end != '\n')
		end++;
	return *end == ']' && is_digit(end[-1]) ? end + 1 : NULL;
}

static const char *
skip_time(const char *text)
{
	const char *end = match_shape(text, "9999-99-99");

	if (end != NULL && (*end == 'T' || *end == ' '))
		text = end + 1;
	else if ((end = match_shape(text, "AAA ")) != NULL && is_digit(*(end = skip_blanks(end))))
		text = skip_blanks(end + 1 + is_digit(end[1]));
	text = match_shape(text, "99:99:99");
	if (text == NULL)
		return NULL;
	while (!is_space(*text))
		text++;
	return skip_blanks(text);
}

/* HOST TAG: or HOST TAG[PID]:, after the time. */
static const char *
skip_sender(const char *text, struct prefix *prefix)
{
	const char *host_end = skip_class(text, CLASS_NAME), *end;

	if (host_end == text || *host_end != ' ' || !is_letter(host_end[1]))
		return text;
	for (end = host_end + 1; !is_space(*end); end++)
		continue;
	/* After a bare time, any two words could follow. */
	if (match_shape(end - strlen("9]:"), "9]:") == NULL && !starts(host_end, " kernel:"))
		return text;
	prefix->host = text;
	prefix->host_length = host_end - text;
	return end;
}

struct prefix
prefix_read(const char *line)
{
	struct prefix prefix = {skip_quoting(line)};

	for (int i = 0; i < MAX_PREFIXES; i++) {
		const char *end = skip_bracketed_time(prefix.end);

		if (end == NULL && (end = skip_time(prefix.end)) != NULL)
			end = skip_sender(end, &prefix);
		if (end == NULL)
			break;
		prefix.stamped = true;
		prefix.end = skip_quoting(end);
	}
	return prefix;
}
