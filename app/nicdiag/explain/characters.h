/* SPDX-License-Identifier: BSD-3-Clause */

/* Characters, words and numbers in the text, which is bytes whatever the locale. */

#ifndef EXPLAIN_CHARACTERS_H
#define EXPLAIN_CHARACTERS_H

#include <string.h>

#include "util.h"

enum {
	CLASS_SPACE = 1 << 0,
	CLASS_DIGIT = 1 << 1,
	CLASS_LETTER = 1 << 2,
	CLASS_JOINER = 1 << 3, /* inside the name of a host or a device */
	CLASS_ALNUM = CLASS_DIGIT | CLASS_LETTER,
	CLASS_NAME = CLASS_ALNUM | CLASS_JOINER,
};

static inline bool
is_of_class(char c, unsigned int class)
{
	static const uint8_t classes[UINT8_MAX + 1] = {
		['\t' ... '\r'] = CLASS_SPACE, [' '] = CLASS_SPACE,
		['0' ... '9'] = CLASS_DIGIT,   ['A' ... 'Z'] = CLASS_LETTER,
		['a' ... 'z'] = CLASS_LETTER,  ['-'] = CLASS_JOINER,
		['.'] = CLASS_JOINER,	       ['_'] = CLASS_JOINER,
	};

	return (classes[(uint8_t)c] & class) != 0;
}

static inline bool
is_space(char c)
{
	return is_of_class(c, CLASS_SPACE);
}

static inline bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool
is_letter(char c)
{
	return is_of_class(c, CLASS_LETTER);
}

static inline bool
is_alnum(char c)
{
	return is_of_class(c, CLASS_ALNUM);
}

/* A hex digit's value, or -1. */
static inline int
hex_value(char c)
{
	static const uint8_t values_plus_one[UINT8_MAX + 1] = {
		['0'] = 1, 2,  3,  4,  5,  6,	       7,  8,  9,  10, ['A'] = 11,
		12,	   13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
	};

	return values_plus_one[(uint8_t)c] - 1;
}

static inline const char *
skip_class(const char *text, unsigned int class)
{
	while (is_of_class(*text, class))
		text++;
	return text;
}

static inline const char *
skip_spaces(const char *text)
{
	return skip_class(text, CLASS_SPACE);
}

/* In any case. @prefix is a constant in lower case, so this compiles to a few comparisons. */
static inline bool
starts(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

#pragma GCC unroll 16
	for (size_t i = 0; i < length; i++)
		if ((text[i] | (prefix[i] >= 'a' && prefix[i] <= 'z' ? ' ' : 0)) != prefix[i])
			return false;
	return true;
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
