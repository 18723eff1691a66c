/* SPDX-License-Identifier: BSD-3-Clause */

/* What the descriptions and the fields of errors, events and health have in common. */

#include <stdarg.h>
#include <stdio.h>

#include "fault_private.h"

struct fault_line
fault_line_start(char *text, size_t size)
{
	if (size > 0)
		text[0] = '\0';
	return (struct fault_line){text, size, 0};
}

void
fault_line_add(struct fault_line *line, const char *format, ...)
{
	va_list args;
	int length;

	if (line->length >= line->size)
		return;
	va_start(args, format);
	length = vsnprintf(line->text + line->length, line->size - line->length, format, args);
	va_end(args);
	if (length > 0)
		line->length += (size_t)length;
}

void
fault_send_hex(struct util_fields *fields, const char *name, const void *bytes, size_t length)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *byte = bytes;
	char text[2 * FAULT_RAW_SIZE + 1];

	if (length == 0)
		return;
	length = MIN(length, FAULT_RAW_SIZE);
	for (size_t i = 0; i < length; i++) {
		text[2 * i] = digits[byte[i] >> 4];
		text[2 * i + 1] = digits[byte[i] & 0xf];
	}
	text[2 * length] = '\0';
	fields->text(fields, name, text);
}

void
fault_send_meaning(struct util_fields *fields, const struct fault_meaning *meaning)
{
	fields->text(fields, "meaning", meaning->meaning);
	fields->text(fields, "look_at", meaning->look_at);
	fields->text(fields, "check", meaning->check);
}
