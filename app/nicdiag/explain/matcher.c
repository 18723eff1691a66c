/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs the table of patterns: each regular expression is tried only where its keyword stands. */

#define PCRE2_CODE_UNIT_WIDTH 8

#include <errno.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "patterns.h"

#define MAX_RULES 1024
#define GRAM_LENGTH 3 /* rules are indexed by this many first characters of their keyword */
#define MAX_CAPTURES 24
#define MAX_REGEX_LENGTH 2048
#define ANY_SPACE "\\s*+"

/* A group's name is a letter for its form, an underscore and the name of the value. */
enum form {
	FORM_HEX = 'x',
	FORM_DECIMAL = 'd',
	FORM_NUMBER = 'n', /* hex after 0x, else decimal */
	FORM_TEXT = 't',
	FORM_STATUS_WORDS = 's',
	FORM_CONSTANT = 'k', /* with the value between the letter and the underscore */
};

struct capture {
	uint16_t group;
	char form;
	uint8_t target;
	uint8_t constant;
};

struct rule {
	const struct pattern *pattern;
	const char *keyword;
	struct rule *next; /* with the same gram */
	uint64_t part;
	pcre2_code *code;
	__typeof__(pcre2_match) *match;
	unsigned int capture_count;
	struct capture captures[MAX_CAPTURES];
};

struct matcher {
	struct rule *by_gram[1 << 5 * GRAM_LENGTH];
	struct rule rules[MAX_RULES];
	unsigned int rule_count;
	pcre2_match_data *match;
};

/* The low five bits tell letters apart, in either case. */
static unsigned int
gram_at(const char *text)
{
	return (text[0] & 0x1f) << 10 | (text[1] & 0x1f) << 5 | (text[2] & 0x1f);
}

static int
find_target(char form, const char *name)
{
	for (int i = 0; form == FORM_TEXT && i < TEXT_COUNT; i++)
		if (strcmp(finding_texts[i], name) == 0)
			return i;
	for (int i = 0; form != FORM_TEXT && i < NUMBER_COUNT; i++)
		if (strcmp(finding_numbers[i].name, name) == 0)
			return i;
	return -1;
}

static int
list_captures(struct rule *rule, struct util_error *error)
{
	uint32_t count, entry_size;
	PCRE2_SPTR entry;

	pcre2_pattern_info(rule->code, PCRE2_INFO_NAMECOUNT, &count);
	pcre2_pattern_info(rule->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
	pcre2_pattern_info(rule->code, PCRE2_INFO_NAMETABLE, &entry);
	for (; count > 0; count--, entry += entry_size) {
		/* An entry is the group's number in two bytes, and then its name. */
		const char *name = (const char *)entry + 2;
		int target = find_target(name[0], strchrnul(name, '_') + 1);

		if (target < 0 || rule->capture_count == MAX_CAPTURES)
			return util_fail(error, EINVAL, "pattern \"%s\": bad group %s",
					 rule->keyword, name);
		rule->captures[rule->capture_count++] = (struct capture){
			entry[0] << 8 | entry[1], name[0], target, strtoul(name + 1, NULL, 10)};
	}
	return 0;
}

static int
compile(struct rule *rule, struct util_error *error)
{
	char regex[MAX_REGEX_LENGTH + 2 * sizeof(ANY_SPACE)];
	PCRE2_SIZE offset;
	char *out = regex;
	int code;

	for (const char *in = rule->pattern->regex; *in != '\0'; in++) {
		if (out >= regex + MAX_REGEX_LENGTH)
			return util_fail(error, EINVAL, "pattern \"%s\" is too long",
					 rule->keyword);
		if (in[0] == ',' && in[1] == ' ')
			out = stpcpy(out, ANY_SPACE);
		out = *in == ' ' ? stpcpy(out, ANY_SPACE) : mempcpy(out, in, 1);
	}
	rule->code = pcre2_compile((PCRE2_SPTR)regex, out - regex,
				   PCRE2_ANCHORED | PCRE2_CASELESS | PCRE2_DUPNAMES |
					   PCRE2_NO_AUTO_CAPTURE | PCRE2_NO_START_OPTIMIZE,
				   &code, &offset, NULL);
	if (rule->code == NULL) {
		pcre2_get_error_message(code, (PCRE2_UCHAR *)regex, sizeof(regex));
		return util_fail(error, EINVAL, "pattern \"%s\": %s", rule->keyword, regex);
	}
	/* A hardened system may forbid generated code. */
	rule->match = pcre2_jit_compile(rule->code, PCRE2_JIT_COMPLETE) == 0 ? pcre2_jit_match
									     : pcre2_match;
	return list_captures(rule, error);
}

static int
add_rule(struct matcher *matcher, const struct pattern *pattern, const char *keyword,
	 struct util_error *error)
{
	struct rule *rule = &matcher->rules[matcher->rule_count];
	struct rule **link = &matcher->by_gram[gram_at(keyword)];
	unsigned int part = 0;

	if (matcher->rule_count == MAX_RULES || strcspn(keyword, " ") < GRAM_LENGTH)
		return util_fail(error, EINVAL, "pattern \"%s\" cannot be added", keyword);
	for (const struct rule *other = matcher->rules; other < rule; other++)
		part += other->pattern->printer == pattern->printer;
	while (*link != NULL)
		link = &(*link)->next;
	*link = rule;
	matcher->rule_count++;
	*rule = (struct rule){pattern, keyword, .part = UINT64_C(1) << part % 64};
	return pattern->regex != NULL ? compile(rule, error) : 0;
}

static int
add_rules(struct matcher *matcher, struct util_error *error)
{
	static const struct pattern counter = {&listing_printer, STEERS, .finish = listing_read};
	const struct fault_counter_group *group;
	const struct pattern *tables[] = {driver_patterns, device_patterns, application_patterns};
	int result = 0;

	for (size_t i = 0; i < UTIL_DIM(tables); i++)
		for (const struct pattern *pattern = tables[i];
		     result == 0 && pattern->keyword != NULL; pattern++)
			result = add_rule(matcher, pattern, pattern->keyword, error);
	for (size_t i = 0; (group = fault_counter_group_at(i)) != NULL; i++)
		for (size_t j = 0; result == 0 && j < group->count; j++)
			result = add_rule(matcher, &counter, group->counters[j].name, error);
	return result;
}

struct matcher *
matcher_new(struct util_error *error)
{
	struct matcher *matcher = calloc(1, sizeof(*matcher));

	if (matcher == NULL ||
	    (matcher->match = pcre2_match_data_create(MAX_CAPTURES + 1, NULL)) == NULL)
		util_fail(error, ENOMEM, "out of memory");
	else if (add_rules(matcher, error) == 0)
		return matcher;
	matcher_free(matcher);
	return NULL;
}

void
matcher_free(struct matcher *matcher)
{
	if (matcher == NULL)
		return;
	for (size_t i = 0; i < matcher->rule_count; i++)
		pcre2_code_free(matcher->rules[i].code);
	pcre2_match_data_free(matcher->match);
	free(matcher);
}

static bool
read_value(const struct capture *capture, const char *text, uint64_t *value)
{
	bool prefixed = text[0] == '0' && (text[1] | ' ') == 'x';
	int status;

	switch (capture->form) {
	case FORM_CONSTANT:
		*value = capture->constant;
		return true;
	case FORM_STATUS_WORDS:
		status = words_wc_status(text);
		*value = (uint64_t)status;
		return status >= 0;
	case FORM_DECIMAL:
		return read_digits(text, 10, value) != NULL;
	default:
		return read_digits(text + (prefixed ? 2 : 0),
				   prefixed || capture->form == FORM_HEX ? 16 : 10, value) != NULL;
	}
}

/* A value that is out of range, or that the statement contradicts, is something else. */
static bool
take_captures(const struct rule *rule, const char *subject, const PCRE2_SIZE *bounds, int groups,
	      struct finding *draft)
{
	for (unsigned int i = 0; i < rule->capture_count; i++) {
		const struct capture *capture = &rule->captures[i];
		const PCRE2_SIZE *range = &bounds[2 * (size_t)capture->group];
		uint64_t value;

		if (capture->group >= groups || range[0] == PCRE2_UNSET)
			continue;
		if (capture->form == FORM_TEXT) {
			finding_set_text(draft, capture->target, subject + range[0],
					 range[1] - range[0]);
			continue;
		}
		if (!read_value(capture, subject + range[0], &value) ||
		    value > finding_numbers[capture->target].max ||
		    (finding_has(draft, capture->target) &&
		     draft->numbers[capture->target] != value))
			return false;
		finding_set(draft, capture->target, value);
	}
	return true;
}

static const char *
step_back(const char *text, unsigned int words, const char *floor)
{
	for (; words > 0; words--) {
		while (text > floor && is_space(text[-1]))
			text--;
		while (text > floor && !is_space(text[-1]))
			text--;
	}
	return text;
}

static bool
place(struct scanner *scanner, enum pattern_role role, struct finding *draft)
{
	if (role == STEERS)
		return true;
	origin_read(scanner, draft);
	if (role != OPENS && pending_join(&scanner->pending) != NULL)
		return true;
	return role != FOLLOWS && pending_open(&scanner->pending) != NULL;
}

static bool
try_rule(struct scanner *scanner, const struct rule *rule, const char *keyword)
{
	struct matcher *matcher = scanner->matcher;
	const struct pattern *pattern = rule->pattern;
	const char *end = MIN(keyword + LOOK_AHEAD, scanner->input.text + scanner->input.length);
	const char *floor = keyword - MIN(keyword - scanner->previous_end, LOOK_BEHIND);
	const char *start = step_back(keyword, pattern->words_before, floor);
	const PCRE2_SIZE *bounds = NULL;
	struct finding *draft;
	int groups = 0;

	scanner->start = start;
	scanner->cursor = keyword + strcspn(rule->keyword, " ");
	if (rule->code != NULL) {
		groups = rule->match(rule->code, (PCRE2_SPTR)start, end - start, 0, 0,
				     matcher->match, NULL);
		if (groups <= 0)
			return false;
		bounds = pcre2_get_ovector_pointer(matcher->match);
		scanner->cursor = MAX(scanner->cursor, start + bounds[1]);
	}
	draft = pending_draft(&scanner->pending);
	finding_start(draft, pattern->printer, scanner_line(scanner, keyword));
	draft->parts = rule->part;
	draft->signal = pattern->signal;
	draft->note = pattern->note;
	return take_captures(rule, start, bounds, groups, draft) &&
	       (pattern->finish == NULL || pattern->finish(scanner, draft)) &&
	       place(scanner, pattern->role, draft);
}

static bool
keyword_stands(const char *keyword, const char *text)
{
	for (; *keyword != '\0'; keyword++) {
		if (*keyword == ' ')
			text = skip_spaces(text);
		else if (*text == '\0' || (*text++ | ' ') != (*keyword | ' '))
			return false;
	}
	return true;
}

void
matcher_run(struct scanner *scanner, const char *limit)
{
	struct rule *const *by_gram = scanner->matcher->by_gram;
	const char *text = scanner->cursor;

	while (text < limit) {
		const struct rule *rule = by_gram[gram_at(text)];

		if (rule != NULL && is_alnum(text[-1]) && is_alnum(text[0]))
			rule = NULL;
		while (rule != NULL &&
		       !(keyword_stands(rule->keyword, text) && try_rule(scanner, rule, text)))
			rule = rule->next;
		if (rule != NULL)
			text = scanner->previous_end = scanner->cursor;
		else
			text++;
	}
	scanner->cursor = text;
}
