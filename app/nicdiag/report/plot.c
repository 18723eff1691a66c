/* SPDX-License-Identifier: BSD-3-Clause */

/* The timeline's plot: a row of bars for each sort of record and each counter, on one time axis. */

#include <inttypes.h>
#include <string.h>
#include <syslog.h>

#include "html.h"
#include "report.h"

#define BINS 120
#define BIN_WIDTH 6
#define LABEL_WIDTH 300
#define PLOT_WIDTH (BINS * BIN_WIDTH)
#define WIDTH (LABEL_WIDTH + PLOT_WIDTH + 110)
#define ROW_HEIGHT 34
#define BAR_HEIGHT 26
#define LEAST_BAR 3
#define AXIS_HEIGHT 24
#define MOST_TICKS 7
#define MAX_COUNTER_ROWS 10

enum {
	ROW_HEALTH,
	ROW_ERRORS,
	ROW_FLUSHES,
	ROW_RECOVERIES,
	ROW_EVENTS,
	ROW_MESSAGES,
	ROW_GAPS,
	ROW_COUNTERS,
	MAX_ROWS = ROW_COUNTERS + MAX_COUNTER_ROWS,
};

struct row {
	const char *name;
	const char *colour; /* a class of the page's style */
	uint64_t bins[BINS];
	uint64_t peak;
};

struct plot {
	uint64_t start_ns;
	uint64_t bin_ns;
	size_t count;
	struct row rows[MAX_ROWS];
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
set_range(struct plot *plot, const json_t *evidence)
{
	uint64_t first_ns = UINT64_MAX;
	uint64_t last_ns = 0;
	json_t *entry;
	size_t index;

	json_array_foreach(records_of(evidence), index, entry) {
		uint64_t time_ns = get_number(entry, "time_ns");

		first_ns = MIN(first_ns, time_ns);
		last_ns = MAX(last_ns, time_ns);
	}
	plot->start_ns = first_ns;
	plot->bin_ns = MAX((last_ns - first_ns) / BINS + 1, NS_PER_US);
}

/* Counters that are worth a check come before those that only count traffic. */
static void
add_counter_rows(struct plot *plot, const json_t *evidence, bool worrying)
{
	const char *name;
	json_t *total;

	json_object_foreach(json_object_get(evidence, "counter_totals"), name, total) {
		if (plot->count < MAX_ROWS && has_key(total, "check") == worrying)
			plot->rows[plot->count++] =
				(struct row){name, worrying ? "warning" : "plain"};
	}
}

static void
add(struct plot *plot, size_t row_index, const json_t *entry, uint64_t amount)
{
	struct row *row = &plot->rows[row_index];
	uint64_t *bin = &row->bins[(get_number(entry, "time_ns") - plot->start_ns) / plot->bin_ns];

	*bin += amount;
	row->peak = MAX(row->peak, *bin);
}

static void
add_entry(struct plot *plot, const json_t *entry)
{
	switch (entry_kind(entry)) {
	case RECORD_HEALTH:
		add(plot, ROW_HEALTH, entry, entry_level(entry) <= LOG_ERR);
		break;
	case RECORD_QP_ERROR:
		add(plot, entry_is_flush(entry) ? ROW_FLUSHES : ROW_ERRORS, entry, 1);
		add(plot, ROW_FLUSHES, entry, get_number(entry, "flushes"));
		break;
	case RECORD_RECOVERY:
		add(plot, ROW_RECOVERIES, entry, 1);
		break;
	case RECORD_EVENT:
		add(plot, ROW_EVENTS, entry, 1);
		break;
	case RECORD_FW:
		add(plot, ROW_MESSAGES, entry, 1);
		break;
	case RECORD_GAP:
		add(plot, ROW_GAPS, entry, 1);
		break;
	case RECORD_COUNTER:
		for (size_t i = ROW_COUNTERS; i < plot->count; i++)
			if (text_is(entry, "name", plot->rows[i].name))
				add(plot, i, entry, get_number(entry, "delta"));
		break;
	default:
		break;
	}
}

static void
write_row(FILE *out, const struct plot *plot, const struct row *row, int base)
{
	fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">", LABEL_WIDTH - 10, base - 4);
	html_text(out, "%.44s", row->name);
	fprintf(out, "</text><text class=\"dim\" x=\"%d\" y=\"%d\">peak %.6g</text>",
		LABEL_WIDTH + PLOT_WIDTH + 10, base - 4, (double)row->peak);
	fprintf(out, "<path d=\"M%d %d.5h%d\"/><g class=\"%s\">", LABEL_WIDTH, base, PLOT_WIDTH,
		row->colour);
	for (int i = 0; i < BINS; i++) {
		int height = (int)((double)row->bins[i] / (double)row->peak * BAR_HEIGHT);
		char when[TIME_TEXT_SIZE];

		if (row->bins[i] == 0)
			continue;
		height = MAX(height, LEAST_BAR);
		fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\">",
			LABEL_WIDTH + i * BIN_WIDTH, base - height, BIN_WIDTH - 1, height);
		html_element(out, "title", "%" PRIu64 " from %s", row->bins[i],
			     format_time(plot->start_ns + (uint64_t)i * plot->bin_ns, when));
		fputs("</rect>", out);
	}
	fputs("</g>\n", out);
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
	uint64_t span_ns = plot->bin_ns * BINS;
	uint64_t tick_ns = round_length(span_ns / MOST_TICKS);
	uint64_t offset_ns = (tick_ns - plot->start_ns % tick_ns) % tick_ns;

	for (int i = 0; i <= MOST_TICKS && offset_ns <= span_ns; i++, offset_ns += tick_ns) {
		int x = LABEL_WIDTH + (int)((double)offset_ns / (double)span_ns * PLOT_WIDTH);

		fprintf(out, "<path d=\"M%d.5 0v%d\"/>", x, bottom + 5);
		fprintf(out, "<text class=\"dim\" x=\"%d\" y=\"%d\" text-anchor=\"middle\">", x,
			bottom + AXIS_HEIGHT - 5);
		write_tick_label(out, plot->start_ns + offset_ns, tick_ns);
		fputs("</text>\n", out);
	}
}

static void
write_figure(FILE *out, const struct plot *plot, size_t counters_left_out)
{
	int bottom = 0;

	for (size_t i = 0; i < plot->count; i++)
		bottom += plot->rows[i].peak != 0 ? ROW_HEIGHT : 0;
	if (bottom == 0)
		return;
	fprintf(out,
		"<figure><svg viewBox=\"0 0 %d %d\" role=\"img\" "
		"aria-label=\"Records and counters over time\">\n",
		WIDTH, bottom + AXIS_HEIGHT);
	write_axis(out, plot, bottom);
	bottom = 0;
	for (size_t i = 0; i < plot->count; i++)
		if (plot->rows[i].peak != 0)
			write_row(out, plot, &plot->rows[i], bottom += ROW_HEIGHT);
	fputs("</svg><figcaption>", out);
	html_text(out, "Each bar covers %.3g s, and each row has a scale of its own. ",
		  (double)plot->bin_ns / NS_PER_SEC);
	html_text(out, "Flushes are drawn at the error that they follow.");
	if (counters_left_out > 0)
		html_text(out, " %zu more counter%s moved.", counters_left_out,
			  plural(counters_left_out));
	fputs("</figcaption></figure>\n", out);
}

void
report_write_plot(FILE *out, const json_t *evidence)
{
	struct plot plot = {
		.count = ROW_COUNTERS,
		.rows[ROW_HEALTH] = {"Firmware faults", "fault"},
		.rows[ROW_ERRORS] = {"Queue errors", "fault"},
		.rows[ROW_FLUSHES] = {"Flushes", "quiet"},
		.rows[ROW_RECOVERIES] = {"Queue recoveries", "plain"},
		.rows[ROW_EVENTS] = {"Device events", "plain"},
		.rows[ROW_MESSAGES] = {"Firmware messages", "plain"},
		.rows[ROW_GAPS] = {"Gaps", "warning"},
	};
	json_t *entry;
	size_t index;

	set_range(&plot, evidence);
	add_counter_rows(&plot, evidence, true);
	add_counter_rows(&plot, evidence, false);
	json_array_foreach(records_of(evidence), index, entry)
		add_entry(&plot, entry);
	write_figure(out, &plot,
		     json_object_size(json_object_get(evidence, "counter_totals")) -
			     (plot.count - ROW_COUNTERS));
}
