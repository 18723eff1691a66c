/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Prints a message as printf would, without ever handing it the firmware's text. Each function
 * returns the end of what it wrote, and may overwrite FORMAT_CHUNK bytes beyond that.
 */

#include <stdlib.h>

#include "assembly.h"
#include "digits.h"

/*
 * No run of literal text, padding, zeros or string is written longer than a message, and
 * rendering stops after the conversion that passes the end. That takes four runs, and some digits.
 */
#define DRAFT_SIZE (5 * FWTRACE_TEXT_SIZE)
/* The text between two conversions is mostly one name. */
#define SHORT_PIECE 16
#define PUT_CONSTANT(out, text) ((char *)mempcpy(out, text, sizeof(text) - 1))

/* A conversion's field, once its '*' words are known. */
struct field {
	int64_t width;
	int64_t precision; /* negative if there is none */
	unsigned int flags;
};

static inline char *
put_pieces(char *out, const char *text, size_t length, size_t piece)
{
	memcpy(out, text, piece);
	for (size_t done = piece; __builtin_expect(done < length, 0); done += piece)
		memcpy(out + done, text + done, piece);
	return out + length;
}

static inline char *
put_chunks(char *out, const char *text, size_t length)
{
	return put_pieces(out, text, length, FORMAT_CHUNK);
}

static inline char *
put_run(char *out, char byte, int64_t count)
{
	size_t length = MIN(MAX(count, 0), FWTRACE_TEXT_SIZE);

	memset(out, byte, FORMAT_CHUNK);
	for (size_t done = FORMAT_CHUNK; done < length; done += FORMAT_CHUNK)
		memset(out + done, byte, FORMAT_CHUNK);
	return out + length;
}

static char *
put_word(char *out, uint32_t word)
{
	return digits_hex(PUT_CONSTANT(out, "0x"), word, 8, 'x');
}

static char *
pad_before(char *out, const struct field *field, int64_t length)
{
	return put_run(out, ' ', field->flags & CONVERT_LEFT ? 0 : field->width - length);
}

static char *
pad_after(char *out, const struct field *field, int64_t length)
{
	return put_run(out, ' ', field->flags & CONVERT_LEFT ? field->width - length : 0);
}

/* A chunk beyond @text is readable. */
static char *
put_text(char *out, const struct field *field, const char *text, size_t length)
{
	out = pad_before(out, field, (int64_t)length);
	out = put_chunks(out, text, MIN(length, FWTRACE_TEXT_SIZE));
	return pad_after(out, field, (int64_t)length);
}

static char *
put_string(char *out, const struct field *field, const struct catalog *catalog, uint32_t address)
{
	const char *string = catalog_string(catalog, address);
	int64_t most = field->precision < 0 ? FORMAT_MAX_LENGTH : field->precision;

	if (string == NULL)
		return put_word(out, address);
	return put_text(out, field, string, strnlen(string, MIN(most, FORMAT_MAX_LENGTH)));
}

static char *
put_digits(char *out, char letter, uint64_t value)
{
	if (letter == 'x' || letter == 'X')
		return digits_hex(out, value, 1, letter);
	return letter == 'o' ? digits_octal(out, value) : digits_decimal(out, value);
}

/* Writes the sign or the 0x, and leaves the magnitude in @value. */
static char *
put_prefix(char *out, const struct field *field, char letter, unsigned int bits, uint64_t *value)
{
	uint64_t mask = UINT64_MAX >> (64 - bits);

	*value &= mask;
	if (letter == 'd' || letter == 'i') {
		if (*value > mask / 2) {
			*value = -*value & mask;
			*out++ = '-';
		} else if (field->flags & (CONVERT_PLUS | CONVERT_SPACE)) {
			*out++ = field->flags & CONVERT_PLUS ? '+' : ' ';
		}
	} else if ((field->flags & CONVERT_ALTERNATE) && *value != 0 &&
		   (letter == 'x' || letter == 'X')) {
		*out++ = '0';
		*out++ = letter;
	}
	return out;
}

static char *
put_integer(char *out, const struct field *field, char letter, unsigned int bits, uint64_t value)
{
	char prefix[2] = {0};
	char digits[FORMAT_CHUNK];
	int64_t prefix_length = put_prefix(prefix, field, letter, bits, &value) - prefix;
	int64_t digit_count = value == 0 ? 0 : put_digits(digits, letter, value) - digits;
	int64_t zeros = MAX((field->precision < 0 ? 1 : field->precision) - digit_count, 0);
	int64_t length;

	if (letter == 'o' && (field->flags & CONVERT_ALTERNATE))
		zeros = MAX(zeros, 1);
	if ((field->flags & (CONVERT_ZERO | CONVERT_LEFT)) == CONVERT_ZERO && field->precision < 0)
		zeros = MAX(zeros, field->width - prefix_length - digit_count);
	length = prefix_length + zeros + digit_count;

	out = pad_before(out, field, length);
	memcpy(out, prefix, sizeof(prefix));
	out = put_run(out + prefix_length, '0', zeros);
	out = put_chunks(out, digits, digit_count);
	return pad_after(out, field, length);
}

static char *
put_pointer(char *out, struct field *field, uint64_t value)
{
	static const char nil[FORMAT_CHUNK] = "(nil)";

	if (value == 0)
		return put_text(out, field, nil, strlen(nil));
	field->flags |= CONVERT_ALTERNATE;
	return put_integer(out, field, 'x', 64, value);
}

/* @bits is 32, or 64 with the high word first. */
static inline uint64_t
get_value(const uint32_t *words, unsigned int bits)
{
	uint64_t both;

	memcpy(&both, words, sizeof(both));
	return be64toh(both) >> (64 - bits);
}

/* Out of line, so that the usual conversions keep their registers. */
__attribute__((noinline)) static char *
put_general(char *out, const struct conversion *conversion, const uint32_t *words,
	    const struct catalog *catalog)
{
	struct field field = {conversion->width, conversion->precision, conversion->flags};
	uint64_t value;

	if (field.flags & CONVERT_WIDTH_WORD) {
		field.width = (int32_t)be32toh(*words++);
		field.flags |= field.width < 0 ? CONVERT_LEFT : 0;
		field.width = llabs(field.width);
	}
	if (field.flags & CONVERT_PRECISION_WORD)
		field.precision = (int32_t)be32toh(*words++);
	value = get_value(words, MAX(conversion->bits, 32));

	switch (conversion->kind) {
	case CONVERT_CHARACTER:
		return put_text(out, &field, (char[FORMAT_CHUNK]){(char)value}, 1);
	case CONVERT_STRING:
		return put_string(out, &field, catalog, value);
	case CONVERT_POINTER:
		return put_pointer(out, &field, value);
	case CONVERT_WORD:
		return digits_hex(PUT_CONSTANT(out, "0x"), value, conversion->bits / 4, 'x');
	default:
		return put_integer(out, &field, conversion->letter, conversion->bits, value);
	}
}

__attribute__((noinline)) static char *
put_long_decimal(char *out, uint32_t word, char letter)
{
	uint32_t negative = word >> 31 & (letter != 'u');

	*out = '-';
	return digits_decimal(out + negative, (word ^ -negative) + negative);
}

static inline char *
put_decimal(char *out, uint32_t word, char letter)
{
	if (word < DIGITS_1E8)
		return digits_group(out, word, 1);
	return put_long_decimal(out, word, letter);
}

/* With @checked false, no argument is missing and the text is known to fit. */
__attribute__((always_inline)) static inline char *
put_format(char *out, const struct format *format, const struct assembly *assembly, bool checked)
{
	const struct conversion *end = &format->conversions[format->count];
	const char *limit = out + FWTRACE_TEXT_SIZE;
	const char *literal = (const char *)end + format->lead_length;

	out = put_chunks(out, (const char *)end, format->lead_length);
	for (const struct conversion *next = format->conversions; next < end; next++) {
		const uint32_t *words = &assembly->words[next->first_word];
		size_t length = next->literal_length;

		if (checked && (assembly->awaited >> next->first_word & ((1U << next->words) - 1)))
			out = PUT_CONSTANT(out, FORMAT_MISSING);
		else if (next->kind == CONVERT_HEX_WORD)
			out = digits_hex_word(out, *words, next->precision);
		else if (next->kind == CONVERT_DECIMAL)
			out = put_decimal(out, be32toh(*words), next->letter);
		else if (next->kind == CONVERT_HEX)
			out = digits_hex(out, get_value(words, next->bits), next->precision,
					 next->letter);
		else
			out = put_general(out, next, words, assembly->catalog);
		if (checked && out >= limit)
			return out;
		out = put_pieces(out, literal, length, SHORT_PIECE);
		literal += length;
	}
	return out;
}

__attribute__((noinline)) static char *
put_raw_words(char *out, const struct assembly *assembly)
{
	if (assembly->present & ASSEMBLY_HEAD) {
		out = put_word(PUT_CONSTANT(out, "<unknown string "), assembly->message.address);
		*out++ = '>';
	} else {
		out = PUT_CONSTANT(out, "<missing string>");
	}
	for (unsigned int tdsn = 1; assembly->present >> tdsn != 0; tdsn++) {
		*out++ = ' ';
		if (assembly->present >> tdsn & 1)
			out = put_word(out, be32toh(assembly->words[tdsn]));
		else
			out = PUT_CONSTANT(out, FORMAT_MISSING);
	}
	return out;
}

/* For a message that may be incomplete or too long, or hold bytes that are not printable. */
__attribute__((noinline)) static char *
put_checked(char *out, const struct format *format, struct assembly *assembly)
{
	char draft[DRAFT_SIZE];
	size_t length = put_format(draft, format, assembly, true) - draft;
	size_t escaped_length = length + format_count_unprintable(draft, length) * strlen("xNN");

	if (escaped_length >= FWTRACE_TEXT_SIZE)
		assembly->message.flags |= FWTRACE_TRUNCATED;
	else if (escaped_length == length && length + FORMAT_CHUNK < FWTRACE_TEXT_SIZE)
		return put_chunks(out, draft, length);
	return out + util_escape(out, FWTRACE_TEXT_SIZE, draft, length);
}

__attribute__((always_inline)) static inline char *
put_message(char *text, struct fwtrace_message *message)
{
	struct assembly *assembly = UTIL_CONTAINER(message, struct assembly, message);
	const struct format *format = NULL;
	char *end;

	if ((message->flags & FWTRACE_UNKNOWN_STRING) == 0)
		format = catalog_format(assembly->catalog, message->address);
	if (format == NULL)
		end = put_raw_words(text, assembly);
	else if (format->simple && assembly->awaited == 0)
		end = put_format(text, format, assembly, false);
	else
		end = put_checked(text, format, assembly);
	*end = '\0';
	return end;
}

size_t
fwtrace_message_text(struct fwtrace_message *message, char text[FWTRACE_TEXT_SIZE])
{
	return put_message(text, message) - text;
}

size_t
fwtrace_message_line(struct fwtrace_message *message, char line[FWTRACE_LINE_SIZE])
{
	char *out = digits_hex(PUT_CONSTANT(line, "[0x"), message->ticks, 1, 'x');

	out = PUT_CONSTANT(out, "] ");
	*out++ = message->flags & FWTRACE_LOST ? '1' : '0';
	out = digits_hex_byte(PUT_CONSTANT(out, " [0x"), message->event_id);
	return put_message(PUT_CONSTANT(out, "] "), message) - line;
}
