/* SPDX-License-Identifier: BSD-3-Clause */

/* Characters, words and numbers in the text. The tool stays in the C locale, so these are ASCII. */

#ifndef EXPLAIN_CHARACTERS_H
#define EXPLAIN_CHARACTERS_H

#include <ctype.h>
#include <string.h>

#include "util.h"

#define is_space(c) (isspace((unsigned char)(c)) != 0)
#define is_digit(c) ((unsigned int)((c) - '0') < 10)
#define is_letter(c) (isalpha((unsigned char)(c)) != 0)
#define is_alnum(c) (isalnum((unsigned char)(c)) != 0)

/* A hex digit's value, or -1. */
static inline int
hex_value(char c)
{
	return is_digit(c) ? c - '0' : isxdigit((unsigned char)c) ? (c | ' ') - 'a' + 10 : -1;
}

static inline const char *
skip_spaces(const char *text)
{
	while (is_space(*text))
		text++;
	return text;
}

/* Skips the name of a host or a device. */
static inline const char *
skip_name(const char *text)
{
	while (is_alnum(*text) || *text == '-' || *text == '.' || *text == '_')
		text++;
	return text;
}

/* Case does not matter. */
static inline bool
starts(const char *text, const char *prefix)
{
	return (*text | ' ') == (*prefix | ' ') && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* In @shape, 9 stands for a digit, X for a hex digit and A for a letter. Returns the end, or NULL.
 */
static inline __attribute__((always_inline)) const char *
match_shape(const char *text, const char *shape)
{
	size_t length = strlen(shape);

	/* Unrolled, the shape costs nothing at run time. */
#pragma GCC unroll 16
	for (size_t i = 0; i < length; i++)
		if (shape[i] == '9'   ? !is_digit(text[i])
		    : shape[i] == 'X' ? hex_value(text[i]) < 0
		    : shape[i] == 'A' ? !is_letter(text[i])
				      : text[i] != shape[i])
			return NULL;
	return text + length;
}

/* Reads the digits at @text. Returns their end, or NULL if there are none or they overflow. */
static inline const char *
read_digits(const char *text, unsigned int base, uint64_t *value)
{
	const char *start = text;
	uint64_t sum = 0;

	for (unsigned int digit; (digit = hex_value(*text)) < base; text++)
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return NULL;
	*value = sum;
	return text != start ? text : NULL;
}

#endif /* EXPLAIN_CHARACTERS_H */
