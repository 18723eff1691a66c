/* SPDX-License-Identifier: BSD-3-Clause */

/* What quoting, dmesg and syslog put before every line. */

#include "scanner.h"

#define MAX_PREFIXES 4

static const char *
skip_quoting(const char *text)
{
	while (*text == '>' || *text == '|' || *text == ' ' || *text == '\t' ||
	       (text[0] == '#' && text[1] == ' '))
		text++;
	return text;
}

/* HOST TAG: or HOST TAG[PID]:, after the time. */
static const char *
skip_sender(const char *text, struct prefix *prefix)
{
	const char *host_end = skip_name(text), *end;

	if (host_end == text || *host_end != ' ' || !is_letter(host_end[1]))
		return text;
	for (end = host_end + 1; !is_space(*end); end++)
		continue;
	/* After a bare time, any two words could follow. */
	if (match_shape(end - strlen("9]:"), "9]:") == NULL && !starts(host_end, " kernel:"))
		return text;
	util_escape(prefix->host, sizeof(prefix->host), text, host_end - text);
	return end;
}

const char *
prefix_read(const char *line, struct prefix *prefix)
{
	const char *text = skip_quoting(line), *end;

	*prefix = (struct prefix){0};
	for (int i = 0; i < MAX_PREFIXES && (end = stamp_read(text, &prefix->moment)); i++) {
		prefix->stamped = true;
		text = skip_quoting(skip_sender(skip_quoting(end), prefix));
	}
	return text;
}
