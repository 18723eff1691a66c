/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lines of JSON that each hold one line of a log: journalctl's and Docker's.
 *
 * Parsing the whole of each would take ten times as long as all else. A quoted name cannot stand
 * inside a string, so the few members that matter are searched for, and only they are parsed.
 */

#include <jansson.h>

#include "scanner.h"

struct span {
	const char *text;
	size_t length;
};

/* The rest of the line from the member's value on. @name has its quotes. */
static struct span
find_member(struct span line, const char *name)
{
	const char *end = line.text + line.length, *at = line.text;

	while ((at = memmem(at, end - at, name, strlen(name))) != NULL) {
		at += strlen(name);
		at += *at == ' ';
		if (*at == ':') {
			at += 1 + (at[1] == ' ');
			return (struct span){at, end - at};
		}
	}
	return (struct span){NULL};
}

/* A member whose string has no escapes, without its quotes. */
static struct span
find_word(struct span line, const char *name)
{
	struct span value = find_member(line, name);

	if (value.text == NULL || *value.text != '"')
		return (struct span){"", 0};
	return (struct span){value.text + 1, strcspn(value.text + 1, "\"\\\r\n")};
}

static int64_t
find_microseconds(struct span line, const char *name, uint64_t max_ns)
{
	uint64_t value;

	if (read_digits(find_word(line, name).text, 10, &value) == NULL ||
	    value > max_ns / NS_PER_US)
		return 0;
	return (int64_t)(value * NS_PER_US);
}

/* journalctl gives a message that has control characters as a list of bytes. */
static char *
decode(struct span value, char *out)
{
	size_t plain = *value.text == '"' ? strcspn(value.text + 1, "\"\\\r\n") : 0, index;
	const char *after = value.text + 1 + plain;
	json_t *parsed, *byte;

	if (*value.text == '"' && (*after == '"' || starts(after, "\\n\"")))
		return mempcpy(out, value.text + 1, plain);
	parsed = json_loadb(value.text, value.length,
			    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
	if (!json_is_string(parsed) && !json_is_array(parsed)) {
		json_decref(parsed);
		return NULL;
	}
	if (json_is_string(parsed))
		out = mempcpy(out, json_string_value(parsed), json_string_length(parsed));
	json_array_foreach(parsed, index, byte)
		*out++ = (char)json_integer_value(byte);
	json_decref(parsed);
	return out;
}

static void
read_journal_fields(struct hosts *hosts, struct span line, struct prefix *prefix)
{
	struct span host = find_word(line, "\"_HOSTNAME\""), pid = find_word(line, "\"_PID\"");

	prefix->moment.wall_ns = find_microseconds(line, "\"__REALTIME_TIMESTAMP\"", INT64_MAX / 2);
	prefix->moment.clock = prefix->moment.wall_ns != 0 ? WALL_UTC : WALL_NONE;
	prefix->moment.boot_ns = find_microseconds(line, "\"__MONOTONIC_TIMESTAMP\"", MAX_BOOT_NS);
	prefix->log_host = host.length > 0 ? hosts_get(hosts, host.text, host.length) : NULL;
	prefix->process = pid.length > 0 ? XXH3_64bits(pid.text, pid.length) : 0;
}

bool
unwrap_json(struct hosts *hosts, const char *text, size_t length, char *out, struct prefix *prefix)
{
	struct span line = {text, length};
	struct span docker = find_member(line, "\"log\"");
	struct span message = docker.text != NULL ? docker : find_member(line, "\"MESSAGE\"");
	char *end = message.text != NULL ? decode(message, out) : NULL;
	struct stamp stamp;

	if (end == NULL)
		return false;
	while (end > out && is_space(end[-1]))
		end--;
	/* It stays one line of the input. */
	for (char *c = out; c < end; c++)
		if (*c == '\n' || *c == '\r' || *c == '\0')
			*c = '\v';
	end[0] = '\n';
	end[1] = '\0';
	prefix->stamped = true;
	if (docker.text == NULL)
		read_journal_fields(hosts, line, prefix);
	else if (stamp_read(find_word(line, "\"time\"").text, &stamp) != NULL)
		prefix->moment = stamp.moment;
	return true;
}
