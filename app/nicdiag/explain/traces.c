/* SPDX-License-Identifier: BSD-3-Clause */

/* The text of a firmware trace message, which is free text and so has no end of its own. */

#include <string.h>

#include "scanner.h"

#define MIN_WRAP_WIDTH 40
#define MAX_CONTINUATIONS 4

struct message {
	char text[FINDING_MESSAGE_SIZE];
	size_t length;
};

static void
append(struct message *message, const char *text, size_t length)
{
	length = MIN(length, sizeof(message->text) - message->length);
	memcpy(message->text + message->length, text, length);
	message->length += length;
}

static bool
finish(struct scanner *scanner, struct finding *draft, struct message *message)
{
	while (message->length > 0 && is_space(message->text[message->length - 1]))
		message->length--;
	util_escape(draft->message, sizeof(draft->message), message->text, message->length);
	if (*scanner->start != '[')
		origin_from_devlink(scanner, draft);
	return true;
}

static size_t
line_length(const char *line)
{
	size_t length = 0;

	while (length < FINDING_MESSAGE_SIZE && line[length] != '\n' && line[length] != '\r' &&
	       line[length] != '\0')
		length++;
	return length;
}

static bool
holds(const char *line, size_t length, const char *text)
{
	return memmem(line, length, text, strlen(text)) != NULL;
}

/* The start of a trace line, or of the prefix that tracefs gives one. */
static bool
starts_trace(const char *line)
{
	size_t length = line_length(line);

	return strncasecmp(line, "timestamp:", strlen("timestamp:")) == 0 ||
	       holds(line, length, "mlx5_fw") || holds(line, length, "] 0 [0x") ||
	       holds(line, length, "] 1 [0x") || holds(line, length, "kworker/") ||
	       holds(line, length, "<...>-");
}

/* A prompt, a heading, or a line with a log's prefix. */
static bool
stands_alone(const char *line, bool among_stamps)
{
	size_t length = line_length(line);

	return length == 0 || line[0] == '$' || line[0] == BARRIER ||
	       (line[-1] == STAMP && !among_stamps) || holds(line, length, "kernel:") ||
	       holds(line, length, "]: ") || holds(line, length, "mlx5_") ||
	       holds(line, length, "devlink ") || holds(line, length, "$ ") ||
	       holds(line, length, "# ") || holds(line, length, "health buffer");
}

static const char *
next_line(const char *line)
{
	return skip_spaces(line + line_length(line));
}

/* How many lines from @line on are the rest of a message. */
static unsigned int
count_continuations(const char *line, bool wrapped, bool among_stamps)
{
	unsigned int count = 0;

	for (; !starts_trace(line); line = next_line(line), count++) {
		/* Nothing closes the last message, so it gets one line, if text is wrapped. */
		if (count == MAX_CONTINUATIONS || stands_alone(line, among_stamps))
			return wrapped ? MIN(count, 1) : 0;
	}
	return count;
}

/* Whether the next line's first word would have made the line that ends at @end a long one. */
static bool
may_be_wrapped(const char *end, const char *next)
{
	size_t width = MIN(strcspn(next, " \n"), MIN_WRAP_WIDTH);

	while (width < MIN_WRAP_WIDTH && *--end != '\n' && *end != '\0')
		width++;
	return width >= MIN_WRAP_WIDTH;
}

bool
trace_read_line(struct scanner *scanner, struct finding *draft)
{
	const char *text = scanner->cursor + (*scanner->cursor == ' ');
	const char *end = text + line_length(text);
	const char *other = memmem(text, end - text, " timestamp: ", strlen(" timestamp: "));
	const char *next = skip_spaces(end);
	struct message message = {.length = 0};
	bool wrapped = scanner->trace_wrapped || end == text ||
		       memchr(scanner->start, '\n', text - scanner->start) != NULL;
	unsigned int more = 0;

	/* Some versions of devlink print all the messages on one line. */
	if (other != NULL)
		end = other;
	else if (wrapped || may_be_wrapped(end, next))
		more = count_continuations(next, wrapped, scanner->start[-1] == STAMP);
	append(&message, text, end - text);
	for (unsigned int i = 0; i < more; i++, next = skip_spaces(end)) {
		if (message.length > 0 && message.text[message.length - 1] != ' ')
			append(&message, " ", 1);
		end = next + line_length(next);
		append(&message, next, end - next);
	}
	scanner->trace_wrapped = more > 0;
	scanner->cursor = end;
	return finish(scanner, draft, &message);
}

bool
trace_read_json(struct scanner *scanner, struct finding *draft)
{
	const char *text = scanner->cursor;
	const char *limit = text + LOOK_AHEAD / 2;
	struct message message = {.length = 0};

	for (; text < limit && *text != '"' && *text != '\0'; text++) {
		if (text[0] == '\\' && (text[1] == '"' || text[1] == '\\' || text[1] == '/'))
			text++;
		append(&message, is_space(*text) ? " " : text, 1);
	}
	scanner->cursor = text;
	return finish(scanner, draft, &message);
}
