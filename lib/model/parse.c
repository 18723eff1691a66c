/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "parse.h"

#define MAX_WORDS 32
#define MAX_DURATION (UINT64_C(86400) * 365 * NS_PER_SEC)
#define BLANKS " \t"

/* NAME=VALUE, or a bare VALUE with no @name. */
struct word {
	char *name;
	char *value;
	size_t length;
	bool quoted;
};

struct parser {
	struct word words[MAX_WORDS];
	unsigned int count;
	unsigned int next;
	struct util_error *error;
};

const struct model_choice model_forever[] = {{"forever", MODEL_FOREVER}, {NULL}};
const struct model_choice model_off[] = {{"off", 0}, {NULL}};

static const struct model_choice flags[] = {{"on", true}, {"off", false}, {NULL}};

static const struct model_choice time_units[] = {
	{"ns", 1},	   {"us", NS_PER_US},	     {"ms", NS_PER_MS},
	{"s", NS_PER_SEC}, {"min", 60 * NS_PER_SEC}, {NULL},
};

/* Decodes the escape after a backslash, and moves past it. Returns -1 if there is none such. */
static int
unescape(char **cursor)
{
	static const char letters[] = "\\\"nrte", bytes[] = "\\\"\n\r\t\033";
	char *at = *cursor;
	const char *letter = *at != '\0' ? strchr(letters, *at) : NULL;

	if (letter != NULL) {
		*cursor += 1;
		return bytes[letter - letters];
	}
	if (at[0] != 'x' || !isxdigit((uint8_t)at[1]) || !isxdigit((uint8_t)at[2]))
		return -1;
	*cursor += 3;
	return (int)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
}

/* Decodes in place the quoted text that @word starts with. Returns what follows it, or NULL. */
static char *
unquote(struct word *word, struct util_error *error)
{
	char *cursor = word->value + 1;

	word->quoted = true;
	while (*cursor != '"') {
		int byte = (uint8_t)*cursor++;

		if (byte == '\0') {
			util_fail(error, EINVAL, "a quotation is not closed");
			return NULL;
		}
		if (byte == '\\' && (byte = unescape(&cursor)) <= 0) {
			util_fail(error, EINVAL,
				  "the escapes are \\\\, \\\", \\n, \\r, \\t, \\e and \\x01 to "
				  "\\xff");
			return NULL;
		}
		word->value[word->length++] = (char)byte;
	}
	word->value[word->length] = '\0';
	return cursor + 1;
}

/* Takes the bare word at @cursor as the value. Returns what follows it; @equals if that is a =. */
static char *
take_bare(struct word *word, char *cursor, const char *ends, bool *equals)
{
	char *end = cursor + strcspn(cursor, ends);
	char *rest = end + strspn(end, BLANKS);

	*equals = *rest == '=' && word->name == NULL;
	if (*equals)
		rest += 1 + strspn(rest + 1, BLANKS);
	*end = '\0';
	word->length = end - cursor;
	return rest;
}

static int
split(struct parser *parser, char *cursor)
{
	while (cursor += strspn(cursor, BLANKS), *cursor != '\0' && *cursor != '#') {
		struct word *word = &parser->words[parser->count];
		bool equals = false;

		if (parser->count++ == MAX_WORDS)
			return util_fail(parser->error, EINVAL, "more than %d words", MAX_WORDS);
		do {
			*word = (struct word){.name = equals ? word->value : NULL, .value = cursor};
			equals = false;
			if (*cursor == '"')
				cursor = unquote(word, parser->error);
			else
				cursor = take_bare(word, cursor, word->name ? BLANKS : BLANKS "=",
						   &equals);
		} while (equals);
		if (cursor == NULL)
			return -EINVAL;
	}
	return 0;
}

static const struct word *
peek(const struct parser *parser)
{
	return parser->next < parser->count ? &parser->words[parser->next] : NULL;
}

static bool
is_bare(const struct word *word)
{
	return word != NULL && word->name == NULL && !word->quoted;
}

/* Takes the next words if they are those of @phrase. */
static bool
take(struct parser *parser, const char *phrase)
{
	unsigned int start = parser->next;

	while (*phrase != '\0') {
		const struct word *word = peek(parser);
		size_t length = strcspn(phrase, " ");

		if (!is_bare(word) || word->length != length ||
		    strncasecmp(word->value, phrase, length) != 0) {
			parser->next = start;
			return false;
		}
		parser->next++;
		phrase += length + (phrase[length] == ' ');
	}
	return true;
}

static void
append(char *list, size_t size, const char *name)
{
	size_t used = strlen(list);

	snprintf(list + used, size - used, "%s%s", used != 0 ? ", " : "", name);
}

static bool
choose(const struct model_choice *choice, const char *text, uint64_t *value)
{
	for (; choice != NULL && choice->name != NULL; choice++) {
		if (strcasecmp(choice->name, text) == 0) {
			*value = choice->value;
			return true;
		}
	}
	return false;
}

static bool
read_duration(const char *text, uint64_t *value)
{
	size_t digits = strspn(text, "0123456789.");
	const char *point = memchr(text, '.', digits);
	uint64_t unit, scale = 1, number = 0;

	if (digits == (point != NULL) || digits > 12 || !choose(time_units, text + digits, &unit))
		return false;
	for (const char *digit = text; digit < text + digits; digit++) {
		if (digit == point)
			continue;
		if (*digit == '.')
			return false;
		number = number * 10 + (*digit - '0');
		scale *= point != NULL && digit > point ? 10 : 1;
	}
	*value = (unsigned __int128)number * unit / scale;
	return number / scale <= MAX_DURATION / unit;
}

static int
refuse_value(const struct model_parameter *parameter, const struct model_choice *choice,
	     const char *text, struct util_error *error)
{
	char allowed[256] = "";

	if (parameter->type == MODEL_DURATION)
		return util_fail(error, EINVAL, "%s needs a time such as 100ms or 2s, not '%.40s'",
				 parameter->name, text);
	if (parameter->max != 0)
		snprintf(allowed, sizeof(allowed), "a number up to %" PRIu64, parameter->max);
	for (; choice != NULL && choice->name != NULL; choice++)
		append(allowed, sizeof(allowed), choice->name);
	return util_fail(error, EINVAL, "%s cannot be '%.40s'; it takes %s", parameter->name, text,
			 allowed);
}

static int
read_value(const struct model_parameter *parameter, const char *text, uint64_t *value,
	   struct util_error *error)
{
	const struct model_choice *choices =
		parameter->type == MODEL_FLAG ? flags : parameter->choices;

	if (parameter->type == MODEL_DURATION ? read_duration(text, value)
					      : choose(choices, text, value))
		return 0;
	if (parameter->type != MODEL_DURATION && parameter->max != 0 &&
	    util_parse_number(text, parameter->max, value) == 0)
		return 0;
	return refuse_value(parameter, choices, text, error);
}

static int
take_value(struct parser *parser, const struct model_parameter *parameter, uint64_t *value)
{
	const struct word *word = peek(parser);

	if (word == NULL || word->name != NULL)
		return util_fail(parser->error, EINVAL, "%s needs a value", parameter->name);
	parser->next++;
	return read_value(parameter, word->value, value, parser->error);
}

static int
take_time(struct parser *parser, const char *keyword, uint64_t *value)
{
	return take_value(parser, &(struct model_parameter){keyword, MODEL_DURATION}, value);
}

/* TALLY, which is TALLY>=1; TALLY>=N; or TALLY=N. */
static int
take_condition(struct parser *parser, struct model_line *line)
{
	const struct word *word = peek(parser);
	char *name, *end;

	if (word == NULL)
		return util_fail(parser->error, EINVAL, "a tally to wait for is missing");
	parser->next++;
	name = word->name != NULL ? word->name : word->value;
	/* With a blank before it, the > of >= is a name of its own. */
	if (word->name == NULL && peek(parser) != NULL && peek(parser)->name != NULL &&
	    strcmp(peek(parser)->name, ">") == 0)
		word = &parser->words[parser->next++];
	end = strchrnul(name, '>');
	line->conditional = true;
	line->threshold = 1;
	line->exactly = word->name == name && *end == '\0';
	if (word->name != NULL)
		*end = '\0';
	for (char *letter = name; *letter != '\0'; letter++)
		*letter = (char)tolower((uint8_t)*letter);
	if (!model_find_tally(name, &line->tally))
		return util_fail(parser->error, EINVAL, "there is no tally '%.40s'", name);
	if (word->name == NULL)
		return 0;
	return read_value(&(struct model_parameter){name, MODEL_NUMBER, UINT64_MAX}, word->value,
			  &line->threshold, parser->error);
}

static int
take_timing(struct parser *parser, struct model_line *line)
{
	static const struct model_parameter times = {"times", MODEL_NUMBER, UINT32_MAX};

	if (take(parser, "when") && take_condition(parser, line) != 0)
		return -EINVAL;
	if (take(parser, "at") && take_time(parser, "at", &line->delay) != 0)
		return -EINVAL;
	if (!take(parser, "every"))
		return 0;
	line->times = MODEL_FOREVER;
	if (take_time(parser, "every", &line->period) != 0 ||
	    (take(parser, "times") && take_value(parser, &times, &line->times) != 0))
		return -EINVAL;
	if (line->period < NS_PER_MS || line->times == 0)
		return util_fail(parser->error, EINVAL, "every needs at least 1ms, and one time");
	return 0;
}

static int
take_setting(struct parser *parser, struct model_line *line)
{
	const struct word *word = peek(parser);
	const char *name;

	if (word == NULL)
		return util_fail(parser->error, EINVAL, "set needs a switch and a value");
	parser->next++;
	name = word->name != NULL ? word->name : word->value;
	MODEL_FOREACH(entry, switches, parameter.name)
	{
		if (strcasecmp(entry->parameter.name, name) != 0)
			continue;
		line->setting = entry;
		if (word->name != NULL)
			return read_value(&entry->parameter, word->value, line->arguments.values,
					  parser->error);
		return take_value(parser, &entry->parameter, line->arguments.values);
	}
	return util_fail(parser->error, EINVAL, "there is no switch '%.40s'", name);
}

static int
find_parameter(const struct model_action *action, const char *name)
{
	for (int i = 0; i < MODEL_MAX_PARAMETERS && action->parameters[i].name != NULL; i++)
		if (strcasecmp(action->parameters[i].name, name) == 0)
			return i;
	return -1;
}

/* Returns the index of the parameter that @word gives, and points @text at its value. */
static int
match_parameter(const struct model_line *line, const struct word *word, const char **text)
{
	const struct model_parameter *parameters = line->action->parameters;
	int index = find_parameter(line->action, word->name != NULL ? word->name : word->value);

	*text = word->value;
	if (word->name != NULL)
		return index;
	if (index >= 0 && !word->quoted && parameters[index].type == MODEL_FLAG) {
		*text = "on";
		return index;
	}
	for (index = 0; index < MODEL_MAX_PARAMETERS && parameters[index].name != NULL; index++)
		if (!line->arguments.given[index])
			return index;
	return -1;
}

static int
take_argument(struct parser *parser, struct model_line *line)
{
	const struct word *word = &parser->words[parser->next++];
	const struct model_parameter *parameters = line->action->parameters;
	struct model_arguments *arguments = &line->arguments;
	char names[256] = "";
	const char *text;
	int index = match_parameter(line, word, &text);

	if (index < 0) {
		for (int i = 0; i < MODEL_MAX_PARAMETERS && parameters[i].name != NULL; i++)
			append(names, sizeof(names), parameters[i].name);
		return util_fail(parser->error, EINVAL, "%s has no use for '%.40s'; it takes %s",
				 line->action->name, word->name != NULL ? word->name : word->value,
				 names[0] != '\0' ? names : "nothing");
	}
	if (arguments->given[index])
		return util_fail(parser->error, EINVAL, "%s is given twice",
				 parameters[index].name);
	arguments->given[index] = true;
	if (parameters[index].type != MODEL_TEXT)
		return read_value(&parameters[index], text, &arguments->values[index],
				  parser->error);
	arguments->text = word->value;
	arguments->text_length = word->length;
	return 0;
}

static int
take_arguments(struct parser *parser, struct model_line *line)
{
	const struct model_action *action = line->action;

	for (int i = 0; i < MODEL_MAX_PARAMETERS; i++)
		line->arguments.values[i] = action->parameters[i].initial;
	while (peek(parser) != NULL)
		if (take_argument(parser, line) != 0)
			return -EINVAL;
	for (unsigned int i = 0; i < action->required; i++)
		if (!line->arguments.given[i])
			return util_fail(parser->error, EINVAL, "%s needs its %s", action->name,
					 action->parameters[i].name);
	return action->check != NULL ? action->check(&line->arguments, parser->error) : 0;
}

static int
take_action(struct parser *parser, struct model_line *line)
{
	const struct word *word = peek(parser);
	char similar[192] = "";
	const char *name;

	if (word == NULL)
		return util_fail(parser->error, EINVAL, "the line says when, but not what");
	name = word->name != NULL ? word->name : word->value;
	MODEL_FOREACH(entry, actions, name)
	{
		if (take(parser, entry->name)) {
			line->action = entry;
			return take_arguments(parser, line);
		}
		if (name[0] != '\0' && strncasecmp(entry->name, name, strlen(name)) == 0)
			append(similar, sizeof(similar), entry->name);
	}
	return util_fail(parser->error, EINVAL, "there is no action '%.40s'%s%s", name,
			 similar[0] != '\0' ? "; try " : "", similar);
}

static int
take_line(struct parser *parser, struct model_line *line)
{
	if (take(parser, "wait"))
		return take_condition(parser, line);
	if (take(parser, "sleep"))
		return take_time(parser, "sleep", &line->delay);
	if (take_timing(parser, line) != 0)
		return -EINVAL;
	return take(parser, "set") ? take_setting(parser, line) : take_action(parser, line);
}

int
model_parse_line(char *text, struct model_line *line, struct util_error *error)
{
	struct parser parser = {.error = error};
	int ret = split(&parser, text);

	*line = (struct model_line){.times = 1};
	if (ret != 0 || parser.count == 0)
		return ret;
	ret = take_line(&parser, line);
	if (ret != 0)
		return ret;
	if (peek(&parser) != NULL)
		return util_fail(error, EINVAL, "'%.40s' is one word too many",
				 peek(&parser)->value);
	if (line->arguments.text != NULL) {
		line->arguments.text = strdup(line->arguments.text);
		if (line->arguments.text == NULL)
			return util_fail(error, ENOMEM, "out of memory");
	}
	return 1;
}
