/* SPDX-License-Identifier: BSD-3-Clause */

/* Prints a message as printf would, without ever handing it the firmware's text. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "assembly.h"

#define MAX_DIGITS 16
/* A wider field fills a message all the same, and printf would allocate for it. */
#define MAX_FIELD (FWTRACE_TEXT_SIZE + 64)

/* Text that is being written. It is full once @next has reached @end, where its NUL goes. */
struct text {
	char *next;
	char *end;
	bool cut;
};

/* A conversion's field, once its '*' words are known. */
struct field {
	int64_t width;
	int64_t precision; /* negative if there is none */
	unsigned int flags;
};

/* Returns how many of @length bytes fit. */
static inline size_t
fit(struct text *text, size_t length)
{
	if (length <= (size_t)(text->end - text->next))
		return length;
	text->cut = true;
	return text->end - text->next;
}

static inline void
put(struct text *text, const char *bytes, size_t length)
{
	text->next = mempcpy(text->next, bytes, fit(text, length));
}

/* Hex and decimal are written here, since snprintf() would make decoding several times slower. */
static inline char *
write_hex(char *out, uint64_t value, unsigned int least)
{
#define ROW(high) \
	high "0" high "1" high "2" high "3" high "4" high "5" high "6" high "7" high "8" high \
	     "9" high "a" high "b" high "c" high "d" high "e" high "f"
	static const char pairs[] = ROW("0") ROW("1") ROW("2") ROW("3") ROW("4") ROW("5") ROW("6")
		ROW("7") ROW("8") ROW("9") ROW("a") ROW("b") ROW("c") ROW("d") ROW("e") ROW("f");
	size_t count = MAX((64 - __builtin_clzll(value | 1) + 3) / 4U, least), left = count;

	for (; left >= 2; left -= 2, value >>= 8)
		memcpy(out + left - 2, &pairs[2 * (value & 0xff)], 2);
	if (left == 1)
		*out = pairs[2 * value + 1];
	return out + count;
}

static inline void
put_hex(struct text *text, uint64_t value, unsigned int least)
{
	char digits[MAX_DIGITS];

	if (text->end - text->next >= MAX_DIGITS)
		text->next = write_hex(text->next, value, least);
	else
		put(text, digits, write_hex(digits, value, least) - digits);
}

static inline void
put_decimal(struct text *text, uint32_t value)
{
	char digits[MAX_DIGITS], *first = digits + sizeof(digits);

	do
		*--first = (char)('0' + value % 10);
	while ((value /= 10) != 0);
	put(text, first, digits + sizeof(digits) - first);
}

static void
put_word(struct text *text, uint64_t value, unsigned int bits)
{
	put(text, "0x", 2);
	put_hex(text, value, bits / 4);
}

static void
put_spaces(struct text *text, int64_t count)
{
	size_t length = fit(text, MAX(count, 0));

	memset(text->next, ' ', length);
	text->next += length;
}

static void
put_padded(struct text *text, const struct field *field, const char *bytes, size_t length)
{
	int64_t padding = field->width - (int64_t)length;

	put_spaces(text, field->flags & CONVERT_LEFT ? 0 : padding);
	put(text, bytes, length);
	put_spaces(text, field->flags & CONVERT_LEFT ? padding : 0);
}

static void
put_string(struct text *text, const struct field *field, const struct catalog *catalog,
	   uint32_t address)
{
	const char *string = catalog_string(catalog, address);
	int64_t most = field->precision < 0 ? FORMAT_MAX_LENGTH : field->precision;

	if (string == NULL)
		put_word(text, address, 32);
	else
		put_padded(text, field, string, strnlen(string, MIN(most, FORMAT_MAX_LENGTH)));
}

/* The format that printf gets is made here, from flags and a letter that the parser has checked. */
static void
put_integer(struct text *text, const struct field *field, char letter, unsigned int bits,
	    uint64_t value)
{
	char format[sizeof("%" CONVERT_FLAGS "*.*llx")] = "%", *next = format + 1;
	size_t room = text->end - text->next;
	int length;

	for (unsigned int i = 0; 1U << i < CONVERT_GROUPED; i++)
		if (field->flags & 1U << i)
			*next++ = CONVERT_FLAGS[i];
	*stpcpy(next, "*.*ll") = letter;
	value <<= 64 - bits;
	value = letter == 'd' || letter == 'i' ? (uint64_t)((int64_t)value >> (64 - bits))
					       : value >> (64 - bits);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	length = snprintf(text->next, room + 1, format, (int)MIN(field->width, MAX_FIELD),
			  (int)MIN(field->precision, MAX_FIELD), (unsigned long long)value);
#pragma GCC diagnostic pop
	text->next += fit(text, MAX(length, 0));
}

/* @bits is 32, or 64 with the high word first. */
static inline uint64_t
get_value(const uint32_t *words, unsigned int bits)
{
	return bits == 64 ? (uint64_t)words[0] << 32 | words[1] : words[0];
}

static void
put_general(struct text *text, const struct conversion *conversion, const uint32_t *words,
	    const struct catalog *catalog)
{
	struct field field = {conversion->width, conversion->precision, conversion->flags};
	uint64_t value;

	if (field.flags & CONVERT_WIDTH_WORD) {
		field.width = (int32_t)*words++;
		field.flags |= field.width < 0 ? CONVERT_LEFT : 0;
		field.width = llabs(field.width);
	}
	if (field.flags & CONVERT_PRECISION_WORD)
		field.precision = (int32_t)*words++;
	value = get_value(words, conversion->bits);

	if (conversion->kind == CONVERT_CHARACTER) {
		put_padded(text, &field, &(char){(char)value}, 1);
	} else if (conversion->kind == CONVERT_STRING) {
		put_string(text, &field, catalog, value);
	} else if (conversion->kind == CONVERT_WORD) {
		put_word(text, value, MAX(conversion->bits, 32));
	} else if (conversion->kind != CONVERT_POINTER) {
		put_integer(text, &field, conversion->letter, conversion->bits, value);
	} else if (value == 0) {
		put_padded(text, &field, "(nil)", strlen("(nil)"));
	} else {
		field.flags |= CONVERT_ALTERNATE;
		put_integer(text, &field, 'x', 64, value);
	}
}

static void
put_format(struct text *text, const struct format *format, const struct assembly *assembly)
{
	const struct conversion *end = &format->conversions[format->count];
	const char *literal = (const char *)end + format->lead_length;

	put(text, (const char *)end, format->lead_length);
	for (const struct conversion *next = format->conversions; next < end; next++) {
		const uint32_t *words = &assembly->words[next->first_word];

		if (assembly->awaited != 0 &&
		    (assembly->awaited >> next->first_word & ((1U << next->words) - 1)))
			put(text, FORMAT_MISSING, strlen(FORMAT_MISSING));
		else if (next->kind == CONVERT_HEX)
			put_hex(text, get_value(words, next->bits), next->precision);
		else if (next->kind == CONVERT_DECIMAL && *words <= INT32_MAX)
			put_decimal(text, *words);
		else
			put_general(text, next, words, assembly->catalog);
		put(text, literal, next->literal_length);
		literal += next->literal_length;
	}
}

static void
put_raw_words(struct text *text, const struct assembly *assembly)
{
	if (assembly->present & ASSEMBLY_HEAD) {
		put(text, "<unknown string ", strlen("<unknown string "));
		put_word(text, assembly->message.address, 32);
		put(text, ">", 1);
	} else {
		put(text, "<missing string>", strlen("<missing string>"));
	}
	for (unsigned int tdsn = 1; assembly->present >> tdsn != 0; tdsn++) {
		put(text, " ", 1);
		if (assembly->present >> tdsn & 1)
			put_word(text, assembly->words[tdsn], 32);
		else
			put(text, FORMAT_MISSING, strlen(FORMAT_MISSING));
	}
}

static void
make_printable(struct text *text, char *start)
{
	char raw[FWTRACE_TEXT_SIZE], whole[2 * FWTRACE_TEXT_SIZE];
	size_t length = text->next - start;

	memcpy(raw, start, length);
	text->cut |= util_escape(whole, sizeof(whole), raw, length) >= FWTRACE_TEXT_SIZE;
	text->next = start + util_escape(start, FWTRACE_TEXT_SIZE, raw, length);
}

size_t
fwtrace_message_text(struct fwtrace_message *message, char out[FWTRACE_TEXT_SIZE])
{
	struct assembly *assembly = UTIL_CONTAINER(message, struct assembly, message);
	struct text text = {out, out + FWTRACE_TEXT_SIZE - 1};
	const struct format *format = NULL;

	if ((message->flags & FWTRACE_UNKNOWN_STRING) == 0)
		format = catalog_format(assembly->catalog, message->address);
	if (format == NULL)
		put_raw_words(&text, assembly);
	else
		put_format(&text, format, assembly);
	if (format != NULL && !format->printable)
		make_printable(&text, out);
	if (text.cut)
		message->flags |= FWTRACE_TRUNCATED;
	*text.next = '\0';
	return text.next - out;
}

size_t
fwtrace_message_line(struct fwtrace_message *message, char line[FWTRACE_LINE_SIZE])
{
	char *out = write_hex(stpcpy(line, "[0x"), message->ticks, 1);

	out = message->flags & FWTRACE_LOST ? stpcpy(out, "] 1 [0x") : stpcpy(out, "] 0 [0x");
	out = stpcpy(write_hex(out, message->event_id, 1), "] ");
	return out + fwtrace_message_text(message, out) - line;
}
