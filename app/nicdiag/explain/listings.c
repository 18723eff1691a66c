/* SPDX-License-Identifier: BSD-3-Clause */

/* Listings of counters: names and values, however they are separated, and diffs of them. */

#include <stdlib.h>

#include "scanner.h"

#define MAX_SEPARATOR_LENGTH 80 /* as wide as columns are padded */
#define MAX_NAMES_CACHED 8192
#define DEVICE_TEXTS (1U << T_ibdev | 1U << T_pci | 1U << T_netdev | 1U << T_interface)

const struct printer listing_printer = {"counter listing", FINDING_COUNTERS};

/* Other programs' names for what the engine knows by the second. */
static const char *const aliases[][2] = {
	{"rx_frames_ok", "rx_good_packets"}, /* VPP */
	{"tx_frames_ok", "tx_good_packets"},	    {"rx_no_bufs", "rx_nombuf"},
	{"total_queue_full", "queue_full"}, /* TRex */
	{"portrcverrors", "port_rcv_errors"}, /* perfquery */
	{"portrcvpkts", "port_rcv_packets"},	    {"portxmitpkts", "port_xmit_packets"},
	{"portxmitdiscards", "port_xmit_discards"},
};

static const struct {
	enum diagnosis_area area;
	enum observation_kind kind;
	const char *names;
} signals[] = {
	{0},
#define SIGNAL(id, area, kind, unit, names) {AREA_##area, OBSERVED_##kind, names},
#include "signals.def"
#undef SIGNAL
};

int
listing_keywords(int (*add)(void *arg, const char *keyword, size_t length), void *arg)
{
	const struct fault_counter_group *group;
	int result = 0;

	for (size_t i = 0; (group = fault_counter_group_at(i)) != NULL; i++)
		for (size_t j = 0; result == 0 && j < group->count; j++)
			result = add(arg, group->counters[j].name, strlen(group->counters[j].name));
	for (size_t i = 0; result == 0 && i < UTIL_DIM(aliases); i++)
		result = add(arg, aliases[i][0], strlen(aliases[i][0]));
	for (size_t i = 1; i < UTIL_DIM(signals); i++) {
		const char *name = signals[i].names;

		if (signals[i].kind != OBSERVED_TOTAL && i != SIGNAL_PCIE_STALLED)
			continue;
		/* A queue error's first name is that of its cause, which no listing has. */
		if (signals[i].area == AREA_QUEUES)
			name += strcspn(name, " ");
		for (; result == 0 && *(name += *name == ' ') != '\0'; name += strcspn(name, " "))
			result = add(arg, name, strcspn(name, " #"));
	}
	return result;
}

/* A counter that lib/fault does not list means what another name of its signal does. */
static const struct fault_counter *
find_meaning(const char *name, enum diagnosis_signal signal)
{
	const struct fault_counter *known = fault_counter_find(name);
	char other[FINDING_TEXT_SIZE];

	for (name = signals[signal].names ?: ""; known == NULL && *name != '\0';) {
		size_t length = strcspn(name, " ");

		snprintf(other, sizeof(other), "%.*s", (int)length, name);
		if (strchr(other, '#') != NULL)
			*strchr(other, '#') = '0';
		known = fault_counter_find(other);
		name += length + (name[length] == ' ');
	}
	return known;
}

bool
listing_identify(struct finding_counter *counter)
{
	struct observation observation = {0};
	const char *name = counter->name;

	for (size_t i = 0; i < UTIL_DIM(aliases); i++)
		if (strcmp(name, aliases[i][0]) == 0)
			name = aliases[i][1];
	if (diagnosis_signal_find(name, &observation)) {
		counter->signal = observation.name;
		counter->kind = observation.kind;
	}
	counter->known = find_meaning(name, counter->signal.signal);
	return counter->known != NULL || counter->signal.signal != SIGNAL_NONE;
}

struct pair {
	struct finding_counter counter;
	const char *start;
	const char *end;
};

/* Takes the name from @start to @end. VPP writes spaces for underscores. */
static bool
set_name(struct scanner *scanner, struct pair *pair, const char *start, const char *end)
{
	struct cached {
		uint64_t key;
		struct finding_counter counter;
	} * cached;
	struct finding_counter *counter = &pair->counter;

	*pair = (struct pair){.start = start};
	if (end == start || end - start >= FINDING_TEXT_SIZE)
		return false;
	for (size_t i = 0; start + i < end; i++)
		counter->name[i] = (char)(start[i] == ' ' ? '_' : tolower((unsigned char)start[i]));
	if (scanner->counter_names.limit == 0)
		scanner->counter_names = TABLE_OF(struct cached, MAX_NAMES_CACHED);
	cached = table_get(&scanner->counter_names, hash_text(0, counter->name));
	if (cached != NULL && cached->counter.name[0] != '\0') {
		*counter = cached->counter;
		return true;
	}
	listing_identify(counter);
	if (cached != NULL)
		cached->counter = *counter;
	return true;
}

static bool
is_known(const struct pair *pair)
{
	return pair->counter.known != NULL || pair->counter.signal.signal != SIGNAL_NONE;
}

/* Returns the end of the separator and three digits at @text, or NULL. */
static const char *
match_group(const char *text, char separator)
{
	return *text == separator && match_shape(text + 1, "999") != NULL && !is_digit(text[4])
		       ? text + 4
		       : NULL;
}

/* A count, whose digits may be grouped. Returns its end, or NULL. */
static const char *
read_count(const char *text, uint64_t *value)
{
	const char *end = read_digits(text, 10, value), *next;
	uint64_t grouped, group = 0;

	if (end == NULL)
		return NULL;
	next = end;
	grouped = *value;
	for (; end - text <= 3 && *text != '0' && strchr(",.'_ ", *end) != NULL &&
	       match_group(next, *end) != NULL && grouped < UINT64_MAX / 1000;
	     next += 4) {
		read_digits(next + 1, 10, &group);
		grouped = grouped * 1000 + group;
	}
	/* Spaces also separate columns, and a point also starts the fraction of "1.234 M". */
	if ((*end != ' ' && *end != '.') || strchr("\n\r", next[strspn(next, " \t")]) != NULL) {
		*value = grouped;
		end = next;
	}
	/* Not the start of a time, a date or a hex number, and not one with a unit. */
	if (is_letter(*end) || (strchr(":.-", *end) != NULL && is_digit(end[1])))
		return NULL;
	return end;
}

/* Between a name and its value there may be JSON's, head's or a table's punctuation. */
static bool
read_value(struct pair *pair, const char *text)
{
	const char *limit = text + MAX_SEPARATOR_LENGTH;

	while (text < limit && *text != '\0' &&
	       (is_space(*text) || strchr(":\"=<|", *text) != NULL ||
		(*text == '.' && (text[1] == '.' || text[-1] == '.' || text[-1] == ':'))))
		text++;
	pair->end = read_count(text, &pair->counter.value);
	return pair->end != NULL;
}

static const char *
name_end(const char *text)
{
	while (is_alnum(*text) || *text == '_' || (*text == '-' && is_letter(text[1])))
		text++;
	return text;
}

static bool
read_pair(struct scanner *scanner, const char *text, struct pair *pair)
{
	const char *end = name_end(text);

	return set_name(scanner, pair, text, end) && read_value(pair, end);
}

/* ethtool_stats.pl writes "8179636 (  8,179,636) <= NAME /sec". */
static bool
read_rate(const char *name, struct pair *pair)
{
	const char *text = name - strlen(") <= ");

	if (!starts(text, ") <= "))
		return false;
	while (text > name - MAX_SEPARATOR_LENGTH / 2 && (is_digit(text[-1]) || text[-1] == ','))
		text--;
	pair->end = name_end(name);
	return read_count(text, &pair->counter.value) != NULL;
}

/* Quoting has taken a diff's ">" away, but the old side still has its mark. */
static bool
is_old_side(const char *text)
{
	for (int i = 0; i < LOOK_BEHIND && text[-1] != '\n' && text[-1] != '\0'; i++)
		text--;
	text += *text == BARRIER;
	text += *text == STAMP;
	/* A list in Markdown has one space after its dash. */
	return text[0] == '<' ||
	       (text[0] == '-' && text[1] != '-' && (text[1] != ' ' || text[2] == ' '));
}

static struct finding_counter *
find_counter(struct finding *listing, const struct finding_counter *counter)
{
	for (unsigned int i = 0; i < listing->counter_count; i++)
		if (listing->counters[i].signal.signal == counter->signal.signal &&
		    strcmp(listing->counters[i].name, counter->name) == 0)
			return &listing->counters[i];
	return NULL;
}

static void
set_text(struct finding *finding, enum finding_text text, const char *value)
{
	finding_set_text(finding, text, value, strlen(value));
}

/* Gives the draft the device that the last heading named, unless its own line names one. */
static void
take_heading(struct scanner *scanner, struct finding *draft, unsigned int column)
{
	const struct stream *stream = scanner_stream(scanner, draft);
	int port = stream->column_count > column ? stream->column_ports[column] : stream->port;

	draft->printer = &listing_printer;
	draft->section = stream->section * MAX_COLUMNS + column;
	if (draft->names_own_port)
		return;
	set_text(draft, T_ibdev, stream->device.ibdev);
	set_text(draft, T_netdev, stream->device.netdev);
	set_text(draft, T_pci, stream->device.pci);
	set_text(draft, T_interface, stream->interface);
	finding_unset(draft, N_port);
	if (port >= 0)
		finding_set(draft, N_port, port);
	else if (!(draft->has_text & DEVICE_TEXTS))
		origin_from_devlink(scanner, draft);
}

/* @like is a copy, since opening a listing makes another finding the draft. */
static struct finding *
open_listing(struct scanner *scanner, const struct finding *like, uint64_t line)
{
	struct finding *draft = pending_draft(&scanner->pending);

	memcpy(draft, like, offsetof(struct finding, cqe));
	draft->message[0] = '\0';
	draft->line = draft->last_line = line;
	draft->counters = NULL;
	draft->counter_count = 0;
	return pending_open(&scanner->pending);
}

static struct finding *
find_listing(struct scanner *scanner, const struct finding *like)
{
	struct finding *listing = pending_latest_like(&scanner->pending, like);

	if (listing != NULL &&
	    (listing->names_own_port ? listing->last_line + MAX_LINES_APART < like->line &&
					       like->turn == listing->turn
				     : like->names_own_port))
		return NULL;
	return listing;
}

/* Returns the listing that the counter went into: a counter that comes again starts a new one. */
static struct finding *
add_counter(struct scanner *scanner, struct finding *listing, const struct finding *like,
	    struct finding_counter new)
{
	struct finding_counter *counter = listing != NULL ? find_counter(listing, &new) : NULL;

	if (counter != NULL && counter->removed && !new.removed) {
		new.earlier = counter->value;
		new.has_earlier = true;
	} else {
		if (listing == NULL || counter != NULL ||
		    listing->counter_count == FINDING_MAX_COUNTERS)
			listing = open_listing(scanner, like, scanner->line);
		counter = reallocarray(listing->counters, roundup(listing->counter_count + 1U, 16),
				       sizeof(new));
		if (counter == NULL)
			return listing;
		listing->counters = counter;
		counter += listing->counter_count++;
	}
	*counter = new;
	listing->last_line = scanner->line;
	listing->per_second |= like->per_second;
	return listing;
}

static void
copy_draft(struct finding *copy, const struct finding *draft)
{
	memcpy(copy, draft, offsetof(struct finding, cqe));
}

/* TRex's tables have a column for each port. */
static bool
take_pair(struct scanner *scanner, const struct finding *draft, struct pair *pair)
{
	struct finding like;

	copy_draft(&like, draft);
	pair->counter.removed = is_old_side(pair->start);
	/* The table has ended, and this is about no one port. */
	if (scanner_stream(scanner, draft)->column_count > 0 &&
	    memchr(pair->start, '|', pair->end - pair->start) == NULL)
		listing_heading(scanner, &like);
	for (unsigned int column = 0; column < MAX_COLUMNS; column++) {
		const char *next = pair->end + strspn(pair->end, " ");

		take_heading(scanner, &like, column);
		if (column >= scanner->stream->column_count ||
		    scanner->stream->column_ports[column] >= 0)
			add_counter(scanner, find_listing(scanner, &like), &like, pair->counter);
		scanner->cursor = pair->end;
		if (*next != '|' || (pair->end = read_count(next + 1 + strspn(next + 1, " "),
							    &pair->counter.value)) == NULL)
			break;
	}
	return true;
}

static struct diagnosis_name
signal_named(const char *name)
{
	struct observation observation = {0};

	diagnosis_signal_find(name, &observation);
	return observation.name;
}

/* At a name that is known. */
bool
listing_read(struct scanner *scanner, struct finding *draft)
{
	const char *name = scanner->start;
	struct pair pair;

	if (name[-1] == '_' || !set_name(scanner, &pair, name, name_end(name)) || !is_known(&pair))
		return false;
	draft->per_second = read_rate(name, &pair);
	if (!draft->per_second && !read_value(&pair, name_end(name)))
		return false;
	/* TRex adds the packets that the Rx ring missed to its ierrors, and they are usually all of
	 * it. */
	if (strcmp(pair.counter.name, "ierrors") == 0 && *skip_spaces(name_end(name)) == '|')
		pair.counter.signal = signal_named("imissed");
	draft->per_second |= starts(skip_spaces(pair.end), "/s");
	return take_pair(scanner, draft, &pair);
}

/* After the words of a name, as VPP writes one. */
bool
listing_read_words(struct scanner *scanner, struct finding *draft)
{
	struct pair pair;

	return set_name(scanner, &pair, scanner->start, scanner->cursor) && is_known(&pair) &&
	       read_value(&pair, scanner->cursor) && take_pair(scanner, draft, &pair);
}

/* After the path of a counter's directory, any name is a counter's. */
bool
listing_read_path(struct scanner *scanner, struct finding *draft)
{
	struct pair pair;

	draft->names_own_port = true;
	return read_pair(scanner, scanner->cursor, &pair) &&
	       strchr(pair.counter.name, '_') != NULL && take_pair(scanner, draft, &pair);
}

/* After the heading that the rdma tool gives a port, too. */
bool
listing_start(struct scanner *scanner, struct finding *draft)
{
	bool old_side = is_old_side(scanner->start), any = false;
	struct finding like, *listing;
	struct pair pair;

	draft->names_own_port = true;
	take_heading(scanner, draft, 0);
	copy_draft(&like, draft);
	listing = old_side ? NULL : find_listing(scanner, &like);
	if (listing != NULL && (listing->counter_count == 0 || !listing->counters[0].removed))
		listing = NULL;
	for (unsigned int i = 0; i < FINDING_MAX_COUNTERS; i++, any = true) {
		const char *text = scanner->cursor;

		while (is_space(*text) || *text == ',' || *text == '"')
			text++;
		if (!is_letter(*text) || !read_pair(scanner, text, &pair) ||
		    strchr(pair.counter.name, '_') == NULL)
			break;
		pair.counter.removed = old_side;
		listing = listing ?: open_listing(scanner, &like, like.line);
		scanner_line(scanner, text);
		listing = add_counter(scanner, listing, &like, pair.counter);
		scanner->cursor = pair.end;
	}
	return any;
}

/* The rdma tool lists a bound counter's QPs after its values. */
bool
listing_add_queue(struct scanner *scanner, struct finding *draft)
{
	struct finding *listing;

	take_heading(scanner, draft, 0);
	listing = find_listing(scanner, draft);
	if (listing != NULL && !finding_has(listing, N_qpn))
		finding_set(listing, N_qpn, draft->numbers[N_qpn]);
	return true;
}

bool
listing_add_readings(struct scanner *scanner, struct finding *draft)
{
	unsigned int lane = finding_get(draft, N_lane);
	struct finding like, *listing;

	draft->names_own_port = draft->has_text & DEVICE_TEXTS;
	finding_unset(draft, N_lane);
	take_heading(scanner, draft, 0);
	if (scanner->stream->foreign && !draft->names_own_port)
		return false;
	copy_draft(&like, draft);
	listing = find_listing(scanner, &like);
	for (unsigned int i = 0; i < scanner->reading_count; i++) {
		struct finding_counter *reading = &scanner->readings[i];

		reading->signal.index += lane > 0 ? lane - 1 : 0;
		reading->kind = signals[reading->signal.signal].kind;
		diagnosis_signal_name(reading->signal, reading->name, sizeof(reading->name));
		listing = add_counter(scanner, listing, &like, *reading);
	}
	return true;
}

/* What follows is another listing, of the device that the draft names, or of none. */
bool
listing_heading(struct scanner *scanner, struct finding *draft)
{
	struct stream *stream = scanner_stream(scanner, draft);

	stream->section = ++scanner->sections;
	stream->device = device_names_of(draft);
	COPY_TEXT(stream->interface, finding_text(draft, T_interface) ?: "");
	stream->port = finding_has(draft, N_port) ? (int)draft->numbers[N_port] : -1;
	stream->column_count = 0;
	stream->foreign = false;
	return true;
}

/* At the bar after "ports" in one of TRex's tables. */
bool
listing_columns(struct scanner *scanner, struct finding *draft)
{
	const char *text = scanner->cursor;
	struct stream *stream = scanner_stream(scanner, draft);

	listing_heading(scanner, draft);
	for (; *text == '|' && stream->column_count < MAX_COLUMNS; text += strcspn(text, "|\n")) {
		uint64_t port;

		text += 1 + strspn(text + 1, " ");
		stream->column_ports[stream->column_count++] =
			read_digits(text, 10, &port) != NULL && port <= UINT16_MAX ? (int)port : -1;
	}
	return true;
}
