/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs the table of patterns: each regular expression is tried only where its keyword stands. */

#define PCRE2_CODE_UNIT_WIDTH 8

#include <endian.h>
#include <errno.h>
#include <math.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "patterns.h"

#define MAX_RULES 1024
#define MAX_LOOK_BACK 2 /* how far an expression can see before its start */
#define MAX_QUOTE 110
#define GRAM_LENGTH 3 /* rules are indexed by this many first characters of their keyword */
#define GRAM_BITS 14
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
	/* These name a signal, and add a reading of it for each value of a list. */
	FORM_READING = 'r', /* in the unit that tools print: degrees, mW, mA or GT/s */
	FORM_DBM = 'b',
	FORM_STATE = 'c', /* a constant */
};

struct capture {
	uint16_t group;
	char form;
	uint16_t target;
	uint16_t constant;
};

struct rule {
	const struct pattern *pattern;
	char keyword[FINDING_TEXT_SIZE];
	uint64_t head, head_mask; /* the start of its first word, to compare at once */
	uint16_t next; /* with the same gram, from 1 */
	uint64_t part;
	pcre2_code *code;
	__typeof__(pcre2_match) *match;
	unsigned int capture_count;
	struct capture captures[MAX_CAPTURES];
};

struct matcher {
	uint16_t by_gram[1 << GRAM_BITS]; /* the first rule, from 1 */
	struct rule rules[MAX_RULES];
	unsigned int rule_count;
	pcre2_match_data *match;
};

/* Eight characters, in lower case. */
static uint64_t
head_at(const char *text)
{
	uint64_t bytes;

	memcpy(&bytes, text, sizeof(bytes));
	return le64toh(bytes) | UINT64_C(0x2020202020202020);
}

/* A hash of the first three. */
static unsigned int
gram_at(const char *text)
{
	return (uint32_t)head_at(text) * (0x9e3779b1 << 8) >> (32 - GRAM_BITS);
}

const struct pattern *const pattern_tables[] = {
	driver_patterns, device_patterns, application_patterns, dpdk_patterns,
	verbs_patterns,	 kernel_patterns, state_patterns,	NULL,
};

static bool
is_reading(char form)
{
	return form == FORM_READING || form == FORM_DBM || form == FORM_STATE;
}

static int
find_target(char form, const char *name)
{
	static const char *const signals[] = {
		"",
#define SIGNAL(id, area, kind, unit, names) #id,
#include "signals.def"
#undef SIGNAL
	};

	for (int i = 0; is_reading(form) && i < SIGNAL_COUNT; i++)
		if (strcmp(signals[i], name) == 0)
			return i;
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
add_rule(struct matcher *matcher, const struct pattern *pattern, const char *keyword, size_t length,
	 struct util_error *error)
{
	struct rule *rule = &matcher->rules[matcher->rule_count];
	uint16_t *link;
	unsigned int part = 0;

	if (matcher->rule_count == MAX_RULES || length < GRAM_LENGTH ||
	    length >= sizeof(rule->keyword))
		return util_fail(error, EINVAL, "pattern \"%s\" cannot be added", keyword);
	for (const struct rule *other = matcher->rules; other < rule; other++)
		part += other->pattern->printer == pattern->printer;

	*rule = (struct rule){pattern, .part = UINT64_C(1) << part % 64};
	memcpy(rule->keyword, keyword, length);
	rule->head_mask = UINT64_MAX >> 8 * (8 - MIN(strcspn(rule->keyword, " "), 8));
	rule->head = head_at(rule->keyword) & rule->head_mask;
	for (link = &matcher->by_gram[gram_at(rule->keyword)]; *link != 0;)
		link = &matcher->rules[*link - 1].next;
	*link = ++matcher->rule_count;
	return pattern->regex != NULL ? compile(rule, error) : 0;
}

static int
add_counter(void *matcher, const char *keyword, size_t length)
{
	static const struct pattern counter = {&listing_printer, STEERS, .finish = listing_read};
	struct util_error error;

	return add_rule(matcher, &counter, keyword, length, &error);
}

static int
add_rules(struct matcher *matcher, struct util_error *error)
{
	for (const struct pattern *const *table = pattern_tables; *table != NULL; table++)
		for (const struct pattern *pattern = *table; pattern->keyword != NULL; pattern++)
			if (add_rule(matcher, pattern, pattern->keyword, strlen(pattern->keyword),
				     error) < 0)
				return -EINVAL;
	if (listing_keywords(add_counter, matcher) < 0)
		return util_fail(error, EINVAL, "the counters' names cannot be added");
	return 0;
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

static double
unit_scale(enum diagnosis_signal signal)
{
	static const double scales[] = {[UNIT_MTPS] = 1e3,
					[UNIT_MILLICELSIUS] = 1e3,
					[UNIT_MICROAMPS] = 1e3,
					[UNIT_NANOWATTS] = 1e6,
					[UNIT_BER] = 1e18};
	enum diagnosis_unit unit = diagnosis_signal_unit(signal);

	return unit < UTIL_DIM(scales) && scales[unit] != 0 ? scales[unit] : 1;
}

static void
take_readings(struct scanner *scanner, const struct capture *capture, const char *text,
	      const char *end)
{
	for (uint8_t lane = 0; lane < 8 && scanner->reading_count < MAX_READINGS; lane++) {
		char *after = NULL;
		double value =
			capture->form == FORM_STATE ? capture->constant : strtod(text, &after);

		value = (capture->form == FORM_DBM ? pow(10, value / 10) : value) *
			unit_scale(capture->target);
		if (after == text || !(fabs(value) <= 1e18))
			return;
		scanner->readings[scanner->reading_count++] =
			(struct finding_counter){.signal = {capture->target, .index = lane},
						 .is_reading = true,
						 .value = (uint64_t)llround(value)};
		if (after == NULL || after >= end || *after != ',')
			return;
		text = after + 1;
	}
}

/* A value that is out of range, or that the statement contradicts, is something else. */
static bool
take_captures(struct scanner *scanner, const struct rule *rule, const char *subject,
	      const PCRE2_SIZE *bounds, int groups, struct finding *draft)
{
	for (unsigned int i = 0; i < rule->capture_count; i++) {
		const struct capture *capture = &rule->captures[i];
		const PCRE2_SIZE *range = &bounds[2 * (size_t)capture->group];
		uint64_t value;

		if (capture->group >= groups || range[0] == PCRE2_UNSET)
			continue;
		if (is_reading(capture->form)) {
			take_readings(scanner, capture, subject + range[0], subject + range[1]);
			continue;
		}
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

/* Keeps an event's own words, from its start to the end of its line, for the evidence to quote. */
static void
quote(const struct scanner *scanner, struct finding *draft)
{
	char words[MAX_QUOTE];
	size_t length = 0;

	for (const char *in = skip_spaces(scanner->start);
	     length < sizeof(words) && (in < scanner->cursor || strchr("\n\r", *in) == NULL); in++)
		if (!is_space(*in) || (length > 0 && !is_space(in[-1])))
			words[length++] = is_space(*in) ? ' ' : *in;
	while (length > 0 && words[length - 1] == ' ')
		length--;
	util_escape(draft->message, sizeof(draft->message), words, length);
}

static void
take_errno(const struct scanner *scanner, const struct pattern *pattern, struct finding *draft)
{
	int errnum = finding_has(draft, N_errnum) ? -1 : words_errno(scanner->cursor);

	if (errnum > 0)
		finding_set(draft, N_errnum, errnum);
	if (pattern->call == CALL_NONE)
		return;
	draft->signal = SIGNAL_SYMPTOM;
	draft->detail = diagnosis_call_symptom(pattern->call, (int)finding_get(draft, N_errnum));
}

static bool
place(struct scanner *scanner, const struct pattern *pattern, struct finding *draft)
{
	unsigned int flags = draft->printer->flags;

	if (pattern->role == STEERS)
		return true;
	origin_read(scanner, draft);
	if ((flags & PRINTER_NAMES_DRIVER && draft->driver != DRIVER_MELLANOX) ||
	    (flags & PRINTER_ANY_DEVICE && draft->driver == DRIVER_OTHER))
		return false;
	if (pattern->role == READS)
		return listing_add_readings(scanner, draft);
	if (pattern->call != CALL_NONE || draft->printer->kind == FINDING_COMMAND)
		take_errno(scanner, pattern, draft);
	if (draft->printer->kind == FINDING_EVENT || draft->printer->kind == FINDING_COMMAND)
		quote(scanner, draft);
	if (flags & PRINTER_NAMES_PROCESS && !finding_has(draft, N_pid) &&
	    scanner_stream(scanner, draft)->repeats_due > 0) {
		scanner->stream->repeats_due--;
		draft->repeated = true;
	}
	if (pattern->role != OPENS && pending_join(&scanner->pending) != NULL)
		return true;
	return pattern->role != FOLLOWS && pending_open(&scanner->pending) != NULL;
}

static bool
try_rule(struct scanner *scanner, const struct rule *rule, const char *keyword,
	 const char *keyword_end)
{
	struct matcher *matcher = scanner->matcher;
	const struct pattern *pattern = rule->pattern;
	const char *end = MIN(keyword + LOOK_AHEAD, scanner->input.text + scanner->input.length);
	const char *floor = keyword - MIN(keyword - scanner->previous_end, LOOK_BEHIND);
	const char *start = step_back(keyword, pattern->words_before, floor);
	const char *subject = start - MAX_LOOK_BACK;
	const PCRE2_SIZE *bounds = NULL;
	struct finding *draft;
	int groups = 0;

	scanner->start = start;
	scanner->keyword = keyword;
	scanner->cursor = rule->code != NULL ? keyword + 1 : keyword_end;
	scanner->reading_count = 0;
	if (rule->code != NULL) {
		groups = rule->match(rule->code, (PCRE2_SPTR)subject, end - subject,
				     start - subject, 0, matcher->match, NULL);
		if (groups <= 0)
			return false;
		bounds = pcre2_get_ovector_pointer(matcher->match);
		scanner->cursor = MAX(scanner->cursor, subject + bounds[1]);
	}
	draft = pending_draft(&scanner->pending);
	finding_start(draft, pattern->printer, scanner_line(scanner, keyword));
	draft->parts = rule->part;
	draft->note = pattern->note;
	draft->function = pattern->function;
	draft->signal = pattern->signal;
	draft->detail = pattern->symptom;
	draft->value = pattern->value;
	origin_locate(scanner, draft);
	return take_captures(scanner, rule, subject, bounds, groups, draft) &&
	       (pattern->finish == NULL || pattern->finish(scanner, draft)) &&
	       place(scanner, pattern, draft);
}

/* Returns the end of the keyword at @text, or NULL if it does not stand there. */
static const char *
match_keyword(const char *keyword, const char *text)
{
	for (; *keyword != '\0'; keyword++) {
		if (*keyword == ' ')
			text = skip_spaces(text);
		else if (*text == '\0' || (*text++ | ' ') != (*keyword | ' '))
			return NULL;
	}
	return text;
}

/* Tries the rules from @number on. Returns where to go on. */
static const char *
try_rules(struct scanner *scanner, unsigned int number, const char *text)
{
	for (const struct rule *rule; number != 0; number = rule->next) {
		const char *end;

		rule = &scanner->matcher->rules[number - 1];
		if ((head_at(text) & rule->head_mask) != rule->head)
			continue;
		end = match_keyword(rule->keyword, text);
		if (end != NULL && try_rule(scanner, rule, text, end))
			return scanner->previous_end = scanner->cursor;
	}
	return text + 1;
}

void
matcher_run(struct scanner *scanner, const char *limit)
{
	const uint16_t *by_gram = scanner->matcher->by_gram;
	const char *text = scanner->cursor;

	for (;;) {
		while (text < limit && by_gram[gram_at(text)] == 0)
			text++;
		if (text >= limit)
			break;
		if (is_alnum(text[-1]) && is_alnum(text[0]))
			text++;
		else
			text = try_rules(scanner, by_gram[gram_at(text)], text);
	}
	scanner->cursor = text;
}
