/* SPDX-License-Identifier: BSD-3-Clause */

/* Listings of counters: names and values, however they are separated, and diffs of them. */

#include <string.h>

#include "scanner.h"

#define MAX_SEPARATOR_LENGTH 80 /* as wide as columns are padded */

const struct printer listing_printer = {"counter listing", FINDING_COUNTERS};

struct pair {
	const char *name;
	size_t length;
	uint64_t value;
	const char *end;
};

/* Between a name and its value there may be JSON's, head's or a table's punctuation. */
static bool
read_pair(const char *text, struct pair *pair)
{
	pair->name = text;
	while (is_alnum(*text) || *text == '_')
		text++;
	pair->length = text - pair->name;
	if (pair->length == 0 || pair->length >= FINDING_TEXT_SIZE)
		return false;
	while (text < pair->name + pair->length + MAX_SEPARATOR_LENGTH &&
	       (is_space(*text) || *text == ':' || *text == '"' || *text == '=' || *text == '<' ||
		*text == '|'))
		text++;
	pair->end = read_digits(text, 10, &pair->value);
	/* Not the start of a time, a date or a hex number. */
	return pair->end != NULL && !is_letter(*pair->end) &&
	       !(strchr(":.-", *pair->end) != NULL && is_digit(pair->end[1]));
}

/* Quoting has taken a diff's ">" away, but the old side still has its mark. */
static bool
is_old_side(const char *text)
{
	for (int i = 0; i < LOOK_BEHIND && text[-1] != '\n' && text[-1] != '\0'; i++)
		text--;
	text += *text == STAMP;
	return text[0] == '<' || (text[0] == '-' && text[1] != '-');
}

static struct finding_counter *
find_counter(struct finding *listing, const struct fault_counter *known, const char *name)
{
	for (unsigned int i = 0; i < listing->counter_count; i++)
		if (listing->counters[i].known == known &&
		    (known != NULL || strcmp(listing->counters[i].name, name) == 0))
			return &listing->counters[i];
	return NULL;
}

static struct finding *
open_listing(struct scanner *scanner, const struct finding *like, uint64_t line)
{
	struct finding *draft = pending_draft(&scanner->pending);

	if (like != draft) {
		finding_start(draft, &listing_printer, line);
		finding_merge(draft, like);
	}
	if (finding_text(draft, T_ibdev) == NULL)
		origin_from_devlink(scanner, draft);
	return pending_open(&scanner->pending);
}

/* Returns the listing that the counter went into: a counter that comes again starts a new one. */
static struct finding *
add_counter(struct scanner *scanner, struct finding *listing, const struct pair *pair,
	    bool old_side)
{
	uint64_t line = scanner_line(scanner, pair->name);
	struct finding_counter new = {.value = pair->value, .removed = old_side};
	struct finding_counter *counter;

	for (size_t i = 0; i < pair->length; i++)
		new.name[i] = is_letter(pair->name[i]) ? pair->name[i] | ' ' : pair->name[i];
	new.known = fault_counter_find(new.name);
	counter = find_counter(listing, new.known, new.name);
	if (counter != NULL && counter->removed && !old_side) {
		new.earlier = counter->value;
		new.has_earlier = true;
	} else {
		if (counter != NULL || listing->counter_count == FINDING_MAX_COUNTERS)
			listing = open_listing(scanner, listing, line);
		counter = &listing->counters[listing->counter_count++];
	}
	*counter = new;
	listing->last_line = line;
	scanner->cursor = pair->end;
	return listing;
}

static bool
read_one(struct scanner *scanner, struct finding *draft, const char *text)
{
	struct finding *listing = pending_latest_like(&scanner->pending, draft);
	struct pair pair;

	if (!read_pair(text, &pair) || memchr(pair.name, '_', pair.length) == NULL)
		return false;
	add_counter(scanner, listing ?: open_listing(scanner, draft, draft->line), &pair,
		    is_old_side(text));
	return true;
}

/* At a name that is known. */
bool
listing_read(struct scanner *scanner, struct finding *draft)
{
	return scanner->start[-1] != '_' && !is_letter(*scanner->cursor) &&
	       *scanner->cursor != '_' && read_one(scanner, draft, scanner->start);
}

/* After the path of a counter's directory, any name is a counter's. */
bool
listing_read_path(struct scanner *scanner, struct finding *draft)
{
	return read_one(scanner, draft, scanner->cursor);
}

/* After the heading that the rdma tool gives a port, too. */
bool
listing_start(struct scanner *scanner, struct finding *draft)
{
	struct finding *listing = NULL;
	bool old_side = is_old_side(scanner->start);
	struct pair pair;

	if (!old_side && (listing = pending_latest_like(&scanner->pending, draft)) != NULL &&
	    (listing->counter_count == 0 || !listing->counters[0].removed))
		listing = NULL;
	for (unsigned int i = 0; i < FINDING_MAX_COUNTERS; i++) {
		const char *text = scanner->cursor;

		while (is_space(*text) || *text == ',' || *text == '"')
			text++;
		if (!is_letter(*text) || !read_pair(text, &pair) ||
		    memchr(pair.name, '_', pair.length) == NULL)
			break;
		listing = add_counter(scanner, listing ?: open_listing(scanner, draft, draft->line),
				      &pair, old_side);
	}
	return listing != NULL;
}
