/* SPDX-License-Identifier: BSD-3-Clause */

/* A printf format, parsed into what render.c needs to print it without looking at it again. */

#ifndef FORMAT_H
#define FORMAT_H

#include "fwtrace.h"

/* A message's arguments are 32-bit words, and tdsn can number seven. */
#define FORMAT_MAX_WORDS 7
/* How much of a string is read. It bounds the work on one that never seems to end. */
#define FORMAT_MAX_LENGTH 8192
#define FORMAT_MISSING "<missing>"
#define FORMAT_NO_PRECISION (-1)

enum conversion_kind {
	/* The usual ones, which need only their digits: at least `precision` of them for hex. */
	CONVERT_HEX, /* in lower case */
	CONVERT_DECIMAL,
	/* Anything else that C allows. */
	CONVERT_INTEGER,
	CONVERT_CHARACTER,
	CONVERT_STRING,
	CONVERT_POINTER,
	CONVERT_WORD, /* shown raw */
};

#define CONVERT_FLAGS "-+ #0'"

enum {
	/* In the order of CONVERT_FLAGS. */
	CONVERT_LEFT = 1 << 0,
	CONVERT_PLUS = 1 << 1,
	CONVERT_SPACE = 1 << 2,
	CONVERT_ALTERNATE = 1 << 3,
	CONVERT_ZERO = 1 << 4,
	CONVERT_GROUPED = 1 << 5, /* no effect in the C locale */
	CONVERT_WIDTH_WORD = 1 << 6,
	CONVERT_PRECISION_WORD = 1 << 7,
};

struct conversion {
	int32_t width;
	int32_t precision;
	uint16_t literal_length; /* of the text after it */
	uint8_t kind;
	uint8_t flags;
	uint8_t bits; /* of the value */
	uint8_t first_word; /* its tdsn */
	uint8_t words; /* how many it takes, with those for '*' */
	char letter;
};

/* The literal text follows the last conversion. */
struct format {
	uint16_t lead_length; /* of the text before the first conversion */
	uint8_t count;
	uint8_t words;
	uint8_t message_flags; /* FWTRACE_INCOMPLETE and FWTRACE_TRUNCATED, for any arguments */
	bool printable; /* whatever the arguments */
	struct conversion conversions[];
};

/* One literal byte more than a message holds is kept, so that the cut is noticed. */
#define FORMAT_MAX_SIZE \
	(sizeof(struct format) + FORMAT_MAX_WORDS * sizeof(struct conversion) + FWTRACE_TEXT_SIZE)

/* @format has room for FORMAT_MAX_SIZE bytes. Returns how many it takes. */
size_t format_parse(struct format *format, const char *string);

#endif /* FORMAT_H */
