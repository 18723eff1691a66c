/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "format.h"

struct parser {
	const char *next;
	const char *end;
	struct format *format;
	char literals[FWTRACE_TEXT_SIZE];
	size_t literal_length;
	uint16_t *run_length; /* of the text since the last conversion */
};

static bool
accept(struct parser *parser, char byte)
{
	if (parser->next == parser->end || *parser->next != byte)
		return false;
	parser->next++;
	return true;
}

static void
add_literal(struct parser *parser, const char *text, size_t length)
{
	length = MIN(length, FWTRACE_TEXT_SIZE - parser->literal_length);
	memcpy(parser->literals + parser->literal_length, text, length);
	parser->literal_length += length;
	*parser->run_length += length;
}

static uint8_t
parse_flags(struct parser *parser)
{
	static const char characters[] = CONVERT_FLAGS;
	uint8_t flags = 0;

	for (; parser->next < parser->end; parser->next++) {
		const char *found = strchr(characters, *parser->next);

		if (found == NULL)
			break;
		flags |= 1 << (found - characters);
	}
	return flags;
}

/* A width or a precision. For '*', sets @word_flag. */
static int32_t
parse_amount(struct parser *parser, struct conversion *conversion, uint8_t word_flag)
{
	int64_t amount = 0;

	if (accept(parser, '*')) {
		conversion->flags |= word_flag;
		conversion->words++;
		return 0;
	}
	for (; parser->next < parser->end; parser->next++) {
		if (*parser->next < '0' || *parser->next > '9')
			break;
		amount = MIN(amount * 10 + (*parser->next - '0'), INT32_MAX);
	}
	return (int32_t)amount;
}

/* The firmware's long, size_t and ptrdiff_t have 32 bits. */
static uint8_t
parse_bits(struct parser *parser)
{
	if (accept(parser, 'h'))
		return accept(parser, 'h') ? 8 : 16;
	if (accept(parser, 'l'))
		return accept(parser, 'l') ? 64 : 32;
	if (accept(parser, 'j') || accept(parser, 'q') || accept(parser, 'L'))
		return 64;
	if (!accept(parser, 'z'))
		accept(parser, 't');
	return 32;
}

/* Picks a quicker kind for an integer that needs no padding but zeros. */
static void
simplify_integer(struct conversion *conversion)
{
	int32_t digits = conversion->precision;

	if ((conversion->flags & ~CONVERT_ZERO) != 0 || conversion->bits < 32)
		return;
	if (digits == FORMAT_NO_PRECISION)
		digits = conversion->flags == CONVERT_ZERO ? MAX(conversion->width, 1) : 1;
	if (digits == 0 || conversion->width > digits)
		return;
	if (conversion->letter == 'x' && digits <= 16) {
		conversion->kind = CONVERT_HEX;
		conversion->precision = digits;
	} else if (strchr("diu", conversion->letter) != NULL && digits == 1 &&
		   conversion->bits == 32) {
		conversion->kind = CONVERT_DECIMAL;
	}
}

/* Returns false if C has no such conversion. */
static bool
choose_kind(struct conversion *conversion)
{
	if (strchr("diuoxX", conversion->letter) != NULL) {
		conversion->kind = CONVERT_INTEGER;
		simplify_integer(conversion);
	} else if (conversion->letter == 'c') {
		conversion->kind = CONVERT_CHARACTER;
	} else if (conversion->letter == 's') {
		conversion->kind = CONVERT_STRING;
	} else if (conversion->letter == 'p') {
		conversion->kind = CONVERT_POINTER;
	} else if (strchr("naAeEfFgG", conversion->letter) != NULL) {
		/* %n must store nothing, and how the firmware would pass a float is not known. */
		conversion->kind = CONVERT_WORD;
	} else {
		return false;
	}
	return true;
}

static void
add_conversion(struct parser *parser, struct conversion *conversion)
{
	struct format *format = parser->format;

	if (format->words + conversion->words > FORMAT_MAX_WORDS) {
		/* The words that do come are still this message's. */
		format->words = FORMAT_MAX_WORDS;
		format->message_flags |= FWTRACE_INCOMPLETE;
		add_literal(parser, FORMAT_MISSING, strlen(FORMAT_MISSING));
		return;
	}
	parser->run_length = &format->conversions[format->count].literal_length;
	conversion->first_word = 1 + format->words;
	format->words += conversion->words;
	format->conversions[format->count++] = *conversion;
}

static void
parse_conversion(struct parser *parser)
{
	struct conversion conversion = {.precision = FORMAT_NO_PRECISION};
	const char *start = parser->next++;

	conversion.flags = parse_flags(parser);
	conversion.width = parse_amount(parser, &conversion, CONVERT_WIDTH_WORD);
	if (accept(parser, '.'))
		conversion.precision = parse_amount(parser, &conversion, CONVERT_PRECISION_WORD);
	conversion.bits = parse_bits(parser);
	conversion.words += conversion.bits == 64 ? 2 : 1;

	if (accept(parser, '%')) {
		add_literal(parser, "%", 1);
		return;
	}
	if (parser->next < parser->end) {
		conversion.letter = *parser->next++;
		if (choose_kind(&conversion)) {
			add_conversion(parser, &conversion);
			return;
		}
	}
	add_literal(parser, start, parser->next - start);
}

static bool
is_printable(const struct parser *parser)
{
	const struct format *format = parser->format;

	for (size_t i = 0; i < parser->literal_length; i++)
		if (parser->literals[i] < ' ' || parser->literals[i] > '~')
			return false;
	for (size_t i = 0; i < format->count; i++)
		if (format->conversions[i].kind == CONVERT_CHARACTER ||
		    format->conversions[i].kind == CONVERT_STRING)
			return false;
	return true;
}

size_t
format_parse(struct format *format, const char *string)
{
	size_t length = strnlen(string, FORMAT_MAX_LENGTH);
	struct parser parser = {string, string + length, format,
				.run_length = &format->lead_length};
	char *literals;

	*format = (struct format){0};
	if (string[length] != '\0')
		format->message_flags = FWTRACE_TRUNCATED;
	else if (length > 0 && string[length - 1] == '\n')
		parser.end--;

	while (parser.next < parser.end) {
		const char *percent = memchr(parser.next, '%', parser.end - parser.next);
		const char *stop = percent != NULL ? percent : parser.end;

		add_literal(&parser, parser.next, stop - parser.next);
		parser.next = stop;
		if (percent != NULL)
			parse_conversion(&parser);
	}
	format->printable = is_printable(&parser);
	literals = (char *)&format->conversions[format->count];
	memcpy(literals, parser.literals, parser.literal_length);
	return literals + parser.literal_length - (char *)format;
}
