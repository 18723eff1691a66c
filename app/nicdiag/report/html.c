/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdarg.h>
#include <string.h>

#include "cli.h"
#include "html.h"

__attribute__((format(printf, 2, 0))) static void
put_escaped(FILE *out, const char *format, va_list args)
{
	json_t *whole = json_vsprintf(format, args);
	const char *text = json_string_value(whole);

	while (text != NULL && *text != '\0') {
		size_t plain = strcspn(text, "<>&\"'");

		fwrite(text, 1, plain, out);
		text += plain;
		if (*text != '\0')
			fprintf(out, "&#%d;", *text++);
	}
	json_decref(whole);
}

void
html_text(FILE *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	put_escaped(out, format, args);
	va_end(args);
}

void
html_element(FILE *out, const char *tag, const char *format, ...)
{
	va_list args;

	fprintf(out, "<%s>", tag);
	va_start(args, format);
	put_escaped(out, format, args);
	va_end(args);
	fprintf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}
