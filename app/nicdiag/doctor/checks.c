/* SPDX-License-Identifier: BSD-3-Clause */

/* Collects or prints the findings of doctor. */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "doctor.h"

static const struct {
	const char *name;
	enum cli_style style;
} statuses[] = {
	[CHECK_OK] = {"ok", CLI_GOOD},
	[CHECK_NOTE] = {"note", CLI_PLAIN},
	[CHECK_WARNING] = {"warning", CLI_WARNING},
	[CHECK_FAILED] = {"failed", CLI_BAD},
};

__attribute__((format(printf, 2, 0))) static void
format_printable(char text[DOCTOR_TEXT_SIZE], const char *format, va_list arguments)
{
	char raw[DOCTOR_TEXT_SIZE];

	vsnprintf(raw, sizeof(raw), format, arguments);
	util_escape(text, DOCTOR_TEXT_SIZE, raw, strlen(raw));
}

json_t *
doctor_text(const char *format, ...)
{
	char text[DOCTOR_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	format_printable(text, format, arguments);
	va_end(arguments);
	return json_string(text);
}

void
checks_begin(struct checks *checks, const char *subject)
{
	if (checks->list == NULL)
		printf("%s%s%s%s\n", checks->subject != NULL ? "\n" : "", cli_style(CLI_BOLD),
		       subject, cli_style(CLI_PLAIN));
	checks->subject = subject;
}

void
checks_add(struct checks *checks, enum check_status status, const char *name, const char *remedy,
	   const char *format, ...)
{
	char text[DOCTOR_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	format_printable(text, format, arguments);
	va_end(arguments);
	checks->failures += status == CHECK_FAILED;
	if (checks->list != NULL) {
		json_array_append_new(checks->list,
				      json_pack("{ss ss ss ss ss*}", "subject", checks->subject,
						"check", name, "status", statuses[status].name,
						"text", text, "remedy", remedy));
		return;
	}
	printf("  %s%-8s%s%-11s%s\n", cli_style(statuses[status].style), statuses[status].name,
	       cli_style(CLI_PLAIN), name, text);
	if (remedy != NULL)
		printf("%21sRemedy: %s\n", "", remedy);
	fflush(stdout);
}
