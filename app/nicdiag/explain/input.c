/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads a log in pieces, and undoes what mail, terminals and web pages have done to it. */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "scanner.h"

#define READ_SIZE (16U << 10)
#define RAW_SIZE (MAX_LINE_LENGTH + 2 * READ_SIZE) /* UTF-16 may grow by half */
#define MARGIN 64 /* readers may look this far outside the text */
#define TEXT_SIZE (RAW_SIZE + LOOK_BEHIND + LOOK_AHEAD)
#define MAX_LINES (2 * READ_SIZE) /* more than the window ever holds */
#define MAX_OBJECT_LENGTH (8U << 10) /* of JSON that is printed over several lines */
#define NEARLY_FULL 15
#define MAX_ESCAPE_LENGTH 32
#define SAME_START 3 /* lines that share this many first characters are of one log */

/* The bytes at which cleaning has something to decide. NUL is one too. */
#define SPECIAL "\n\r\v\033\\`*&<^\xc2\xe2\xef\xa0"

/* A space that ends a line for the readers, but is no line of the input. */
#define SOFT_BREAK "\r"

#define REPLACE(from, to) \
	{ \
		from, sizeof(from) - 1, to \
	}
static const struct {
	const char *from;
	size_t length;
	const char *to;
} replacements[] = {
	REPLACE("\xc2\xa0", " "),
	REPLACE("\xef\xbb\xbf", ""),
	REPLACE("\xe2\x80\x8b", ""),
	REPLACE("\xe2\x80\x99", "'"),
	REPLACE("\xe2\x80\x9c", "\""),
	REPLACE("\xe2\x80\x9d", "\""),
	REPLACE("\xe2\x80\xaf", " "),
	REPLACE("\v", SOFT_BREAK),
	REPLACE("**", ""),
	REPLACE("`", ""),
	REPLACE("\\n", SOFT_BREAK),
	REPLACE("\\r", SOFT_BREAK),
	REPLACE("\\t", " "),
	REPLACE("<br>", SOFT_BREAK),
	REPLACE("<br/>", SOFT_BREAK),
	REPLACE("<br />", SOFT_BREAK),
	REPLACE("&gt;", ">"),
	REPLACE("&lt;", "<"),
	REPLACE("&amp;", "&"),
	REPLACE("&quot;", "\""),
	REPLACE("&#39;", "'"),
	REPLACE("&nbsp;", " "),
};

int
input_init(struct input *input)
{
	char *text = calloc(1, MARGIN + TEXT_SIZE + MARGIN);

	input->text = text != NULL ? text + MARGIN : NULL;
	input->raw = calloc(1, RAW_SIZE + MARGIN);
	input->unwrapped = calloc(1, RAW_SIZE + MARGIN);
	input->prefixes = calloc(MAX_LINES, sizeof(*input->prefixes));
	return input->text && input->raw && input->unwrapped && input->prefixes ? 0 : -ENOMEM;
}

void
input_free(struct input *input)
{
	if (input->text != NULL)
		free(input->text - MARGIN);
	free(input->raw);
	free(input->unwrapped);
	free(input->prefixes);
}

void
input_start(struct input *input, FILE *file, struct prefix_reader reader)
{
	*input = (struct input){.file = file,
				.raw = input->raw,
				.unwrapped = input->unwrapped,
				.reader = reader,
				.prefixes = input->prefixes,
				.text = input->text};
}

void
input_end(struct input *input)
{
	if (input->utf16 != NULL)
		iconv_close(input->utf16);
}

/* The length of the colour code at @text, as sent or as pagers and loggers show it, or 0. */
static size_t
colour_code_length(const char *text)
{
	static const char *const starts[] = {"\033[",	 "\033(",	  "^[[",
					     "\\033[",	 "\\e[",	  "\\x1b[",
					     "\\u001b[", "\xe2\x90\x9b[", "\xef\xbf\xbd["};

	for (size_t i = 0; i < UTIL_DIM(starts); i++) {
		size_t length;

		if (*text != starts[i][0] || strncmp(text, starts[i], strlen(starts[i])) != 0)
			continue;
		length = strlen(starts[i]);
		while (length < MAX_ESCAPE_LENGTH && text[length] >= '0' && text[length] <= '?')
			length++;
		return is_letter(text[length]) ? length + 1 : 0;
	}
	return 0;
}

/* Handles the special byte at @in, and returns where to go on. */
static const char *
clean_special(const char *in, char **out)
{
	size_t length = colour_code_length(in);

	if (length > 0)
		return in + length;
	for (size_t i = 0; i < UTIL_DIM(replacements); i++) {
		if (*in == replacements[i].from[0] &&
		    strncmp(in, replacements[i].from, replacements[i].length) == 0) {
			*out = mempcpy(*out, replacements[i].to, strlen(replacements[i].to));
			return in + replacements[i].length;
		}
	}
	/* Markdown escapes punctuation. JSON's own escapes are kept whole, for its strings. */
	if (in[0] == '\\' && in[1] == '\\')
		*(*out)++ = *in++;
	else if (in[0] == '\\' && in[1] != '\0' && strchr("_[]<>*()#+-.|=", in[1]) != NULL)
		in++;
	/* Alone, this byte is Latin-1's no-break space. In UTF-8 it follows another high byte. */
	**out = *in == '\xa0' && isascii((*out)[-1]) ? ' ' : *in;
	++*out;
	return in + 1;
}

/* Cleans up to the line's end, and returns that. */
static const char *
clean_line(const char *in, char **out)
{
	for (;;) {
		size_t plain = strcspn(in, SPECIAL);

		*out = mempcpy(*out, in, plain);
		in += plain;
		if (*in == '\n' || *in == '\r')
			return in;
		in = clean_special(in, out);
	}
}

struct prefix *
input_prefix(const struct input *input, uint64_t line)
{
	return &input->prefixes[line % MAX_LINES];
}

static bool
is_numbered(const char *line)
{
	uint64_t number;
	const char *end = read_digits(line + strspn(line, "> \r\n"), 10, &number);

	return end != NULL && end[0] == ':' && is_space(end[1]);
}

/* With the prefixes gone, a statement reads on over a line end. Returns the line's new end. */
static char *
remove_prefix(struct input *input, struct prefix *prefix, char *line, char *end, const char *next)
{
	const char *rest;
	size_t marks;
	bool barrier;

	*end = '\n';
	input->reader.next_is_numbered = is_numbered(next);
	rest = prefix_read(&input->reader, line, prefix);
	barrier = prefix->stream != 0 && input->last_stream != 0 &&
		  prefix->stream != input->last_stream;
	input->last_stream = prefix->stream;
	prefix->turn = input->turns += barrier;
	/* The marks take less room than the prefix or the wrapper that they stand for. */
	marks = barrier + prefix->stamped;
	memmove(line + marks, rest, end - rest);
	if (barrier)
		line[0] = BARRIER;
	if (prefix->stamped)
		line[barrier] = STAMP;
	return line + marks + (end - rest);
}

/* Whether the line at @next could be the rest of the one that starts at @first. */
static bool
continues(const char *first, const char *next)
{
	static const char hex[] = "0123456789abcdefABCDEF";
	size_t word = strlen("00000000");

	if (strspn(next, hex) == word && (next[word] == ':' || next[word] == ' '))
		return false;
	/* The rows of a table may all have one of the usual widths too. */
	if (starts(next, "  ") ||
	    (next - first > SAME_START && isupper((unsigned char)next[0]) &&
	     islower((unsigned char)next[1]) && is_digit(next[next[-2] == '\r' ? -3 : -2])))
		return false;
	return strncmp(first, next, SAME_START) != 0 && strchr("\r\n>[`\033", *next) == NULL;
}

/*
 * A terminal breaks lines at exactly its width, which is then the longest and one of the usual
 * ones. A mailer breaks them between words, and so mostly short of its width.
 */
static size_t
find_wrap_width(const char *raw, const char *end)
{
	static const size_t usual[] = {60, 64, 70, 72, 76, 78, 79, 80, 100, 120, 132};
	size_t longest = 0, full = 0, nearly_full = 0;

	for (const char *line = raw; line < end; line += strcspn(line, "\r\n") + 1)
		longest = MAX(longest, strcspn(line, "\r\n"));
	for (const char *line = raw, *next; line < end; line = next) {
		size_t length = strcspn(line, "\r\n");

		next = line + length + (strncmp(line + length, "\r\n", 2) == 0 ? 2 : 1);
		if (length + NEARLY_FULL > longest && next < end && continues(line, next))
			++*(length == longest ? &full : &nearly_full);
	}
	for (size_t i = 0; i < UTIL_DIM(usual); i++)
		if (longest == usual[i] && full > 2 * nearly_full)
			return longest;
	return 0;
}

/* The end of the line of JSON at @in, or of the last line of an object that has several; or NULL.
 */
static const char *
json_end(const char *in, const char *end)
{
	size_t indent = *in == ' ' ? strspn(in, " ") : 0;
	const char *line;

	if (in[indent] != '{')
		return NULL;
	line = in + strcspn(in, "\r\n");
	if (line > in + indent + 1)
		return line;
	end = MIN(end, in + MAX_OBJECT_LENGTH);
	while (++line < end && !(strspn(line, " ") == indent && line[indent] == '}'))
		line += strcspn(line, "\r\n");
	return line < end ? line + strcspn(line, "\r\n") : NULL;
}

/* Leaves for the next read an object whose last lines are still to come. */
static const char *
before_open_object(const char *raw, const char *end)
{
	size_t length = MIN((size_t)(end - raw), MAX_OBJECT_LENGTH);
	const char *brace = memrchr(end - length, '{', length);

	if (brace == NULL || (brace[1] != '\n' && brace[1] != '\r') ||
	    memchr(brace, '}', end - brace) != NULL)
		return end;
	while (brace > raw && brace[-1] == ' ')
		brace--;
	return brace == raw || brace[-1] == '\n' ? brace : end;
}

/* The raw bytes end with a line end at @end. */
static void
clean_lines(struct input *input, const char *in, const char *end)
{
	char *out = input->text + input->length;
	const char *first = in;
	char *line = out;
	size_t joined = 0;

	while (in < end) {
		struct prefix *prefix = input_prefix(input, input->lines + 1);
		const char *piece = in, *object_end;
		bool full;

		if (*in == '\n' && joined == 0) {
			*out++ = *in++;
			input->lines++;
			first = in;
			line = out;
			continue;
		}
		if (joined == 0)
			*prefix = (struct prefix){0};
		object_end = joined == 0 ? json_end(in, end) : NULL;
		if (object_end != NULL && unwrap_json(input->reader.hosts, in, object_end - in,
						      input->unwrapped, prefix)) {
			clean_line(input->unwrapped, &out);
			for (; in < object_end; in++)
				joined += *in == '\n';
		} else {
			in = clean_line(in, &out);
		}
		full = input->wrap_width > 0 && (size_t)(in - piece) == input->wrap_width;
		in += in[0] == '\r' && in + 1 < end && in[1] == '\n' ? 2 : 1;
		joined++;
		if (full && in < end && continues(first, in))
			continue;
		/* Empty lines take the place of those joined, so that line numbers stay right. */
		out = remove_prefix(input, prefix, line, out, in);
		for (; joined > 0; joined--, input->lines++)
			*out++ = '\n';
		first = in;
		line = out;
	}
	input->length = out - input->text;
}

/* Logs hold runs of NULs after a crash. */
static size_t
remove_nuls(char *bytes, size_t length)
{
	char *out = memchr(bytes, '\0', length);

	if (out == NULL)
		return length;
	for (const char *in = out; in < bytes + length; in++)
		if (*in != '\0')
			*out++ = *in;
	return out - bytes;
}

static void
drop_raw(struct input *input, size_t length)
{
	input->raw_length -= length;
	memmove(input->raw, input->raw + length, input->raw_length + 1);
}

/* Converts in place. A character that is broken, or cut in two by a read, is left out. */
static size_t
from_utf16(iconv_t utf16, char *bytes, size_t length)
{
	char copy[READ_SIZE], *in = memcpy(copy, bytes, length), *out = bytes;
	size_t room = 2 * sizeof(copy);

	while (iconv(utf16, &in, &length, &out, &room) == (size_t)-1 && length >= 2) {
		in += 2;
		length -= 2;
	}
	return out - bytes;
}

/* Reads on, and returns how many of the raw bytes are new. A failure ends the input. */
static size_t
read_more(struct input *input)
{
	char *fresh = input->raw + input->raw_length;
	size_t length = fread(fresh, 1, READ_SIZE, input->file);

	if (ferror(input->file))
		input->error = errno != 0 ? -errno : -EIO;
	input->ended = length < READ_SIZE;
	if (input->lines + input->raw_length == 0 && input->utf16 == NULL && length >= 2 &&
	    (memcmp(fresh, "\xff\xfe", 2) == 0 || memcmp(fresh, "\xfe\xff", 2) == 0))
		input->utf16 = iconv_open("UTF-8", "UTF-16");
	if (input->utf16 != NULL)
		length = from_utf16(input->utf16, fresh, length);
	length = remove_nuls(fresh, length);
	if (length > 0 && input->after_cr && fresh[0] == '\n')
		memmove(fresh, fresh + 1, --length);
	if (length > 0)
		input->after_cr = fresh[length - 1] == '\r';
	if (input->ended)
		fresh[length++] = '\n';
	fresh[length] = '\0';
	input->raw_length += length;
	return length;
}

/* Only the first line can be long, since it alone began before the @fresh bytes. */
static void
skip_long_line(struct input *input, size_t fresh)
{
	size_t old = input->raw_length - fresh;
	size_t length = old + strcspn(input->raw + old, "\r\n");

	if (!input->skipping && length <= MAX_LINE_LENGTH)
		return;
	if (!input->skipping)
		cli_warn("%s: line %" PRIu64 " is longer than %u MiB, and was skipped",
			 input->reader.file->path, input->lines + 1, MAX_LINE_LENGTH >> 20);
	input->skipping = length == input->raw_length;
	drop_raw(input, length);
}

int
input_advance(struct input *input, size_t done)
{
	size_t fresh = read_more(input);
	const char *first_fresh;
	const char *end;

	input->length -= done;
	memmove(input->text, input->text + done, input->length);
	skip_long_line(input, fresh);
	end = input->raw + input->raw_length;
	first_fresh = end - MIN(fresh, input->raw_length);
	while (end > first_fresh && end[-1] != '\n' && end[-1] != '\r')
		end--;
	if (end > first_fresh) {
		end = input->ended ? end : before_open_object(input->raw, end);
		if (input->lines == 0)
			input->wrap_width = find_wrap_width(input->raw, end);
		clean_lines(input, input->raw, end);
		drop_raw(input, end - input->raw);
	}
	memset(input->text + input->length, 0, MARGIN);
	return input->error;
}
