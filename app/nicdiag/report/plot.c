/* SPDX-License-Identifier: BSD-3-Clause */

/* What led up to the first diagnosis: a row for each sort of record and each reading that moved. */

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "html.h"
#include "report.h"

#define BINS 120
#define BIN_WIDTH 5
#define LABEL_WIDTH 280
#define PLOT_WIDTH (BINS * BIN_WIDTH)
#define WIDTH (LABEL_WIDTH + PLOT_WIDTH + 200)
#define ROW_HEIGHT 32
#define BAR_HEIGHT 24
#define LEAST_BAR 3
#define AXIS_HEIGHT 24
#define MOST_TICKS 6
#define MAX_READING_ROWS 14
#define BEFORE_NS (600 * NS_PER_SEC)
#define AFTER_NS (300 * NS_PER_SEC)

enum {
	ROW_HEALTH,
	ROW_ERRORS,
	ROW_FLUSHES,
	ROW_RECOVERIES,
	ROW_EVENTS,
	ROW_MESSAGES,
	ROW_GAPS,
	ROW_READINGS,
};

/* The order of the readings' rows. */
enum interest {
	INTEREST_EVIDENCE, /* the first diagnosis names it */
	INTEREST_TROUBLE, /* it points to a cause that was diagnosed, or to an effect of one */
	INTEREST_STATE,
	INTEREST_OTHER,
	INTEREST_COUNT,
};

struct row {
	const char *name;
	const char *colour; /* a class of the page's style */
	bool gauge; /* a bin then holds its lowest value, or NAN while that is not known */
	enum diagnosis_unit unit;
	double bins[BINS];
};

/* Times are monotonic. */
struct plot {
	const json_t *evidence;
	const json_t *diagnosis; /* the first, or NULL */
	uint64_t start_ns;
	uint64_t bin_ns;
	uint64_t wall_offset_ns;
	size_t count;
	struct row rows[ROW_READINGS + MAX_READING_ROWS];
};

/* The least length that is at least @least_ns and reads well on a clock. */
static uint64_t
round_length(uint64_t least_ns)
{
	static const uint64_t seconds[] = {1,	2,   5,	   10,	 15,   30,    60,    120,
					   300, 600, 1800, 3600, 7200, 21600, 43200, 86400};
	uint64_t day_ns = seconds[UTIL_DIM(seconds) - 1] * NS_PER_SEC;

	for (uint64_t decade = NS_PER_US; decade < NS_PER_SEC; decade *= 10)
		for (uint64_t factor = 1; factor <= 5; factor = factor * factor + 1)
			if (decade * factor >= least_ns)
				return decade * factor;
	for (size_t i = 0; i < UTIL_DIM(seconds); i++)
		if (seconds[i] * NS_PER_SEC >= least_ns)
			return seconds[i] * NS_PER_SEC;
	return roundup(least_ns, day_ns);
}

static void
set_range(struct plot *plot)
{
	uint64_t since_ns = get_number(plot->diagnosis, "since_monotonic_ns");
	uint64_t first_ns = UINT64_MAX;
	uint64_t last_ns = 0;
	json_t *entry;
	size_t index;

	json_array_foreach(records_of(plot->evidence), index, entry) {
		if (entry_monotonic_ns(entry) <= since_ns || entry_monotonic_ns(entry) < first_ns)
			plot->wall_offset_ns =
				get_number(entry, "time_ns") - entry_monotonic_ns(entry);
		first_ns = MIN(first_ns, entry_monotonic_ns(entry));
		last_ns = MAX(last_ns, entry_monotonic_ns(entry));
	}
	if (since_ns >= first_ns && since_ns <= last_ns && !has_key(plot->evidence, "period")) {
		first_ns = since_ns - MIN(since_ns - first_ns, BEFORE_NS);
		last_ns = since_ns + MIN(last_ns - since_ns, AFTER_NS);
	}
	plot->start_ns = first_ns;
	plot->bin_ns = MAX((last_ns - first_ns) / BINS + 1, NS_PER_US);
}

/* It is outside 0 to BINS for a time that is not in the plot. */
static double
position(const struct plot *plot, uint64_t time_ns)
{
	return (double)(int64_t)(time_ns - plot->start_ns) / (double)plot->bin_ns;
}

/* An amount that built up over a window is shared among that window's bins. */
static void
add(const struct plot *plot, struct row *row, const json_t *entry, uint64_t amount)
{
	double end = position(plot, entry_monotonic_ns(entry));
	double length = (double)get_number(entry, "window_ms") * 1e6 / (double)plot->bin_ns;

	if (length == 0 && end >= 0 && end < BINS)
		row->bins[(int)end] += (double)amount;
	for (int i = 0; length > 0 && i < BINS; i++)
		row->bins[i] +=
			(double)amount / length * fmax(fmin(end, i + 1) - fmax(end - length, i), 0);
}

static void
add_entry(struct plot *plot, const json_t *entry)
{
	struct row *rows = plot->rows;

	switch (entry_kind(entry)) {
	case RECORD_HEALTH:
		add(plot, &rows[ROW_HEALTH], entry, entry_level(entry) <= LOG_ERR);
		break;
	case RECORD_QP_ERROR:
		add(plot, &rows[entry_is_flush(entry) ? ROW_FLUSHES : ROW_ERRORS], entry, 1);
		add(plot, &rows[ROW_FLUSHES], entry, get_number(entry, "flushes"));
		break;
	case RECORD_RECOVERY:
		add(plot, &rows[ROW_RECOVERIES], entry, 1);
		break;
	case RECORD_EVENT:
		add(plot, &rows[ROW_EVENTS], entry, 1);
		break;
	case RECORD_FW:
		add(plot, &rows[ROW_MESSAGES], entry, 1);
		break;
	case RECORD_GAP:
		add(plot, &rows[ROW_GAPS], entry, 1);
		break;
	default:
		break;
	}
}

/* A gauge holds until its next record, and a dip shorter than a bin must still show. */
static void
fill_gauge(const struct plot *plot, struct row *row, const json_t *entries)
{
	for (int i = 0; i < BINS; i++)
		row->bins[i] = NAN;
	for (size_t n = 0; n < json_array_size(entries); n++) {
		const json_t *entry = json_array_get(entries, n);
		const json_t *next = json_array_get(entries, n + 1);
		double from = fmin(position(plot, entry_monotonic_ns(entry)), BINS);
		double to = next != NULL ? position(plot, entry_monotonic_ns(next)) : BINS;

		if (get_number(entry, "unreadable") != 0)
			continue;
		for (int i = (int)fmax(from, 0); i < BINS && i <= to; i++)
			row->bins[i] =
				fmin(row->bins[i], (double)(int64_t)get_number(entry, "value"));
	}
}

static void
measure(const struct row *row, double *low, double *high, double *sum)
{
	*low = *high = NAN;
	*sum = 0;
	for (int i = 0; i < BINS; i++) {
		*low = fmin(*low, row->bins[i]);
		*high = fmax(*high, row->bins[i]);
		*sum += row->bins[i];
	}
}

static bool
has_moved(const struct row *row)
{
	double low, high, sum;

	measure(row, &low, &high, &sum);
	return row->gauge ? high > low : sum > 0;
}

static bool
was_diagnosed(const json_t *evidence, enum diagnosis_cause cause)
{
	json_t *diagnosis;
	size_t index;

	json_array_foreach(json_object_get(evidence, "diagnoses"), index, diagnosis) {
		if (text_is(diagnosis, "cause", diagnosis_cause_name(cause)) ||
		    strstr(get_text(diagnosis, "effects"), diagnosis_cause_name(cause)) != NULL)
			return true;
	}
	return false;
}

static enum interest
interest_of(const struct plot *plot, const char *name, struct row *row)
{
	struct observation found = {0};
	char signal[RECORD_NAME_SIZE];

	if (!diagnosis_signal_find(name, &found))
		return INTEREST_OTHER;
	row->unit = diagnosis_signal_unit(found.name.signal);
	diagnosis_signal_name(found.name, signal, sizeof(signal));
	if (strstr(get_text(plot->diagnosis, "evidence"), signal) != NULL)
		return INTEREST_EVIDENCE;
	if (was_diagnosed(plot->evidence, diagnosis_signal_cause(found.name.signal)))
		return INTEREST_TROUBLE;
	return row->gauge || found.name.signal == SIGNAL_RX_WIRE_PACKETS ? INTEREST_STATE
									 : INTEREST_OTHER;
}

static json_t *
readings_by_name(const json_t *evidence)
{
	json_t *series = json_object();
	json_t *entry;
	size_t index;

	json_array_foreach(records_of(evidence), index, entry) {
		const char *name = get_text(entry, "name");

		if (entry_kind(entry) != RECORD_COUNTER && get_number(entry, "gauge") == 0)
			continue;
		if (!has_key(series, name))
			json_object_set_new(series, name, json_array());
		json_array_append(json_object_get(series, name), entry);
	}
	return series;
}

/* Returns how many that moved found no room. */
static size_t
add_readings(struct plot *plot, json_t *series, enum interest interest)
{
	static const char *const colours[] = {"fault", "warning", "plain", "quiet"};
	/* Healthy noise only fills up a plot that would otherwise be short. */
	size_t room =
		UTIL_DIM(plot->rows) - (interest == INTEREST_OTHER ? MAX_READING_ROWS / 2 : 0);
	json_t *entries, *entry;
	size_t left_out = 0;
	const char *name;
	size_t index;

	json_object_foreach(series, name, entries) {
		const json_t *first = json_array_get(entries, 0);
		struct row row = {get_text(first, "name"), colours[interest],
				  get_number(first, "gauge") != 0};

		if (interest_of(plot, name, &row) != interest)
			continue;
		if (row.gauge)
			fill_gauge(plot, &row, entries);
		else
			json_array_foreach(entries, index, entry)
				add(plot, &row, entry, get_number(entry, "delta"));
		if (has_moved(&row) && plot->count < room)
			plot->rows[plot->count++] = row;
		else
			left_out += has_moved(&row);
	}
	return left_out;
}

static const char *
format_amount(const struct row *row, double amount, char text[TIME_TEXT_SIZE])
{
	diagnosis_format_value(row->unit, llround(fmin(fmax(amount, -1e18), 1e18)), text,
			       TIME_TEXT_SIZE);
	return text;
}

static void
write_row(FILE *out, const struct row *row, int base)
{
	char first[TIME_TEXT_SIZE], second[TIME_TEXT_SIZE];
	double low, high, sum;

	measure(row, &low, &high, &sum);
	fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">", LABEL_WIDTH - 10, base - 4);
	html_text(out, "%.42s", row->name);
	fprintf(out, "</text><text class=\"dim\" x=\"%d\" y=\"%d\">", LABEL_WIDTH + PLOT_WIDTH + 10,
		base - 4);
	if (row->gauge)
		html_text(out, "%s to %s", format_amount(row, low, first),
			  format_amount(row, high, second));
	else
		html_text(out, "%s in all", format_amount(row, sum, first));
	fprintf(out, "</text><path d=\"M%d %d.5h%d\"/><path class=\"%s %s\" d=\"", LABEL_WIDTH,
		base, PLOT_WIDTH, row->gauge ? "level" : "bars", row->colour);
	for (int i = 0; i < BINS; i++) {
		int x = LABEL_WIDTH + i * BIN_WIDTH;
		double value = row->bins[i];

		if (row->gauge && !isnan(value))
			fprintf(out, "%c%d %.0fh%d", i > 0 && !isnan(row->bins[i - 1]) ? 'L' : 'M',
				x, base - 1 - (value - low) / (high - low) * (BAR_HEIGHT - 2),
				BIN_WIDTH);
		else if (!row->gauge && value > 0)
			fprintf(out, "M%d %dh%dv-%.0fh-%dz", x, base, BIN_WIDTH - 1,
				fmax(value / high * BAR_HEIGHT, LEAST_BAR), BIN_WIDTH - 1);
	}
	fputs("\"/>\n", out);
}

/* Which part of "2025-03-01 14:05:00.000000" tells ticks of this length apart. */
static void
write_tick_label(FILE *out, uint64_t time_ns, uint64_t tick_ns)
{
	const size_t clock_at = strlen("2025-03-01 ");
	char when[TIME_TEXT_SIZE];

	format_time(time_ns, when);
	if (tick_ns >= 3600 * NS_PER_SEC)
		html_text(out, "%.16s", when);
	else if (tick_ns >= NS_PER_SEC)
		html_text(out, "%.8s", when + clock_at);
	else
		html_text(out, "%.*s", tick_ns >= NS_PER_MS ? 12 : 15, when + clock_at);
}

static void
write_axis(FILE *out, const struct plot *plot, int bottom)
{
	uint64_t start_ns = plot->start_ns + plot->wall_offset_ns;
	uint64_t span_ns = plot->bin_ns * BINS;
	uint64_t tick_ns = round_length(span_ns / MOST_TICKS);
	uint64_t offset_ns = (tick_ns - start_ns % tick_ns) % tick_ns;

	for (int i = 0; i <= MOST_TICKS && offset_ns <= span_ns; i++, offset_ns += tick_ns) {
		int x = LABEL_WIDTH + (int)((double)offset_ns / (double)span_ns * PLOT_WIDTH);

		fprintf(out, "<path d=\"M%d.5 0v%d\"/>", x, bottom + 5);
		fprintf(out, "<text class=\"dim\" x=\"%d\" y=\"%d\" text-anchor=\"middle\">", x,
			bottom + AXIS_HEIGHT - 5);
		write_tick_label(out, start_ns + offset_ns, tick_ns);
		fputs("</text>\n", out);
	}
}

static void
write_figure(FILE *out, const struct plot *plot, size_t left_out)
{
	double began = position(plot, get_number(plot->diagnosis, "since_monotonic_ns"));
	bool marked = plot->diagnosis != NULL && began >= 0 && began <= BINS;
	int bottom = 0;

	for (size_t i = 0; i < plot->count; i++)
		bottom += has_moved(&plot->rows[i]) ? ROW_HEIGHT : 0;
	if (bottom == 0)
		return;
	fprintf(out,
		"<figure><svg viewBox=\"0 0 %d %d\" role=\"img\" "
		"aria-label=\"Readings and records over time\">\n",
		WIDTH, bottom + AXIS_HEIGHT);
	write_axis(out, plot, bottom);
	if (marked)
		fprintf(out, "<path class=\"began\" d=\"M%.1f 0v%d\"/>",
			LABEL_WIDTH + began * BIN_WIDTH, bottom);
	bottom = 0;
	for (size_t i = 0; i < plot->count; i++) {
		/* The readings come first, since they are the causes. */
		const struct row *row = &plot->rows[(i + ROW_READINGS) % plot->count];

		if (has_moved(row))
			write_row(out, row, bottom += ROW_HEIGHT);
	}
	fputs("</svg><figcaption>", out);
	if (marked)
		html_text(out, "The dashed line is where %s began. ",
			  get_text(plot->diagnosis, "cause"));
	html_text(out, "Each bar covers %.3g s, and each row has a scale of its own.",
		  (double)plot->bin_ns / NS_PER_SEC);
	if (left_out > 0)
		html_text(out, " %zu more reading%s moved.", left_out, plural(left_out));
	fputs("</figcaption></figure>\n", out);
}

void
report_plot(json_t *evidence)
{
	struct plot plot = {
		.evidence = evidence,
		.diagnosis = json_array_get(json_object_get(evidence, "diagnoses"), 0),
		.count = ROW_READINGS,
		.rows[ROW_HEALTH] = {"Firmware faults", "fault"},
		.rows[ROW_ERRORS] = {"Queue errors", "fault"},
		.rows[ROW_FLUSHES] = {"Flushes that followed", "quiet"},
		.rows[ROW_RECOVERIES] = {"Queue recoveries", "plain"},
		.rows[ROW_EVENTS] = {"Device events", "plain"},
		.rows[ROW_MESSAGES] = {"Firmware messages", "plain"},
		.rows[ROW_GAPS] = {"Gaps", "warning"},
	};
	json_t *series = readings_by_name(evidence);
	size_t left_out = 0, index, size;
	char *figure = NULL;
	FILE *out = open_memstream(&figure, &size);
	json_t *entry;

	if (out == NULL)
		abort();
	set_range(&plot);
	json_array_foreach(records_of(evidence), index, entry)
		add_entry(&plot, entry);
	for (unsigned int interest = 0; interest < INTEREST_COUNT; interest++)
		left_out += add_readings(&plot, series, interest);
	json_decref(series);
	write_figure(out, &plot, left_out);
	fclose(out);
	json_object_set_new(evidence, "plot", json_string(figure));
	free(figure);
}
