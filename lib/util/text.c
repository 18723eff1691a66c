/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

#define ESCAPE_LENGTH 4

static bool
is_printable(char c)
{
	return c >= ' ' && c <= '~';
}

size_t
util_escape(char *out, size_t size, const char *in, size_t length)
{
	size_t used = 0;

	/* Most text needs no escape. */
	for (size_t most = MIN(length, size - 1); used < most && is_printable(in[used]); used++)
		out[used] = in[used];
	for (size_t i = used; i < length; i++) {
		unsigned char byte = (unsigned char)in[i];
		bool printable = is_printable(in[i]);

		if (used + (printable ? 1 : ESCAPE_LENGTH) >= size)
			break;
		if (printable)
			out[used++] = (char)byte;
		else
			used += (size_t)snprintf(out + used, size - used, "\\x%02x", byte);
	}
	out[used] = '\0';
	return used;
}

int
util_fail(struct util_error *error, int errnum, const char *format, ...)
{
	char text[sizeof(error->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	util_escape(error->text, sizeof(error->text), text, strlen(text));
	return -errnum;
}

int
util_parse_number(const char *text, uint64_t max, uint64_t *value)
{
	/* Not base 0: nobody who writes 010 means eight. */
	int base = strncasecmp(text, "0x", 2) == 0 ? 16 : 10;
	unsigned long long parsed;
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return -EINVAL;
	errno = 0;
	parsed = strtoull(text, &end, base);
	if (*end != '\0')
		return -EINVAL;
	if (errno != 0 || parsed > max)
		return -ERANGE;
	*value = parsed;
	return 0;
}
