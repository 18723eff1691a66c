/* SPDX-License-Identifier: BSD-3-Clause */

/* The page: for each device, the verdict and then the evidence. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

#include "client/readings.h"
#include "html.h"
#include "report.h"

#define OPEN_TIMELINE_ROWS 25

void
report_write_pair(FILE *out, const char *label, const char *value)
{
	if (*value == '\0')
		return;
	html_element(out, "dt", "%s", label);
	html_element(out, "dd", "%s", value);
}

static void
write_time(FILE *out, const char *tag, const json_t *entry)
{
	char when[TIME_TEXT_SIZE];

	html_element(out, tag, "%s%c", format_time(get_number(entry, "time_ns"), when),
		     get_number(entry, "approximate") ? '~' : ' ');
}

void
report_write_line(FILE *out, const json_t *entry, int length)
{
	char text[ENTRY_TEXT_SIZE];

	write_time(out, "i", entry);
	if (has_key(entry, "timestamp"))
		html_element(out, "i", " [0x%" PRIx64 "]", get_number(entry, "timestamp"));
	html_text(out, " %.*s\n", length, entry_text(entry, text));
}

/* An action has its commands between backquotes. */
static void
write_action(FILE *out, const char *text)
{
	for (bool command = false; *text != '\0'; command = !command) {
		int length = (int)strcspn(text, "`");

		html_element(out, command ? "code" : "b", "%.*s", length, text);
		text += length + (text[length] != '\0');
	}
}

static void
write_finding(FILE *out, const json_t *finding)
{
	uint64_t others = get_number(finding, "count") - has_key(finding, "count");

	fputs("<p class=\"dim\">", out);
	html_text(out, "%s", get_text(finding, "detail"));
	if (others > 0)
		html_text(out, " It happened %" PRIu64 " other time%s.", others, plural(others));
	fputs("</p><dl>", out);
	report_write_pair(out, "Evidence", get_text(finding, "meaning"));
	report_write_pair(out, "It led to", get_text(finding, "effects"));
	report_write_pair(out, "Confidence", get_text(finding, "confidence"));
	report_write_pair(out, "Where to act", get_text(finding, "look_at"));
	fputs("<dt>What to do</dt><dd>", out);
	write_action(out, get_text(finding, "check"));
	fputs("</dd></dl>\n", out);
}

static void
write_verdict(FILE *out, const json_t *evidence)
{
	const json_t *verdict = verdict_of(evidence);
	json_t *finding;
	size_t index;

	fputs("<div class=\"verdict ", out);
	html_text(out, "%s", get_text(verdict, "level"));
	fputs("\">", out);
	html_element(out, "h1", "%s", get_text(verdict, "headline"));
	json_array_foreach(json_object_get(verdict, "findings"), index, finding) {
		if (index > 0) {
			fputs(text_is(finding, "level", "fault") ? "<h3 class=\"fault\">"
								 : "<h3 class=\"warning\">",
			      out);
			html_element(out, "b", "%s", get_text(finding, "title"));
			fputs("</h3>", out);
		}
		write_finding(out, finding);
	}
	fputs("</div>\n", out);
	/* report_plot() has escaped what it holds. */
	fputs(get_text(evidence, "plot"), out);
}

static void
write_limits(FILE *out, const json_t *evidence)
{
	json_t *limit;
	size_t index;

	fputs("<ul>", out);
	html_element(out, "li", "state of the run: %s", evidence_state_words(evidence));
	json_array_foreach(json_object_get(verdict_of(evidence), "limits"), index, limit)
		html_element(out, "li", "%s", json_string_value(limit));
	fputs("</ul>\n", out);
}

static void
write_reading(FILE *out, const json_t *evidence, const char *label,
	      void (*describe)(const json_t *, FILE *))
{
	char *text = readings_text(evidence, describe);

	report_write_pair(out, label, text);
	free(text);
}

static void
write_versions(FILE *out, const json_t *evidence)
{
	/* The label, a key of the info or else a fact, and what to say if it has neither. */
	static const char *const rows[][3] = {
		{"Host", "host"},
		{"Application", "application"},
		{"Device", "device"},
		{"PCI address", "pci"},
		{"Netdev", "netdev"},
		{"Serial number", "serial_number", "could not be read; see lspci -vv as root"},
		{"PSID", "psid", "could not be read"},
		{"Firmware", "fw_ver"},
		{"Driver", "driver"},
		{"Linux", "kernel_version"},
		{"DPDK", "dpdk_version"},
		{"nicdiag", "nicdiag_version"},
		{"Virtual device", "name"},
		{"Device arguments", "device_arguments"},
		{"The DPDK port's arguments", "port_arguments"},
		{"Tracer", "tracer"},
		{"Journal", "journal"},
		{"PCIe path", "pcie_path"},
	};
	const json_t *info = info_of(evidence);
	char started[TIME_TEXT_SIZE];
	char end[TIME_TEXT_SIZE];

	fputs("<dl>", out);
	for (size_t i = 0; i < UTIL_DIM(rows); i++) {
		const char *value = has_key(info, rows[i][1]) ? get_text(info, rows[i][1])
							      : state_fact(evidence, rows[i][1]);

		/* A model in the process has no card. */
		if (*value == '\0' && rows[i][2] != NULL && *get_text(info, "pci") != '\0')
			value = rows[i][2];
		report_write_pair(out, rows[i][0], value);
	}
	write_reading(out, evidence, "Link", readings_describe_link);
	write_reading(out, evidence, "Module", readings_describe_module);
	write_reading(out, evidence, "Slot", readings_describe_slot);
	if (has_key(info, "started_ns")) {
		fputs("<dt>Run</dt>", out);
		html_element(out, "dd", "process %" PRIu64 ", from %s to %s%s",
			     get_number(info, "pid"),
			     format_time(get_number(info, "started_ns"), started),
			     has_key(evidence, "closed_ns") ? "" : "at least ",
			     format_time(get_number(evidence, "end_ns"), end));
	}
	fputs("</dl>\n", out);
}

static const char *
kind_tag(int level)
{
	if (level <= LOG_ERR)
		return "td class=\"key fault\"";
	return level == LOG_WARNING ? "td class=\"key warning\"" : "td class=\"key quiet\"";
}

static void
write_timeline(FILE *out, const json_t *evidence)
{
	size_t rows = 0;
	json_t *entry;
	size_t index;

	fputs("<table>\n", out);
	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_kind(entry) == RECORD_FW || entry_kind(entry) == RECORD_COUNTER ||
		    entry_kind(entry) == RECORD_READING)
			continue;
		if (rows++ == OPEN_TIMELINE_ROWS)
			fputs("</table><details><summary>Later records</summary><table>\n", out);
		fputs("<tr><td>", out);
		write_time(out, "time", entry);
		fputs("</td>", out);
		html_element(out, "td class=\"number dim\"", "%" PRIu64, get_number(entry, "seq"));
		html_element(out, kind_tag(entry_level(entry)), "%s", get_text(entry, "kind"));
		html_element(out, "td", "%s", get_text(entry, "summary"));
		fputs("</tr>\n", out);
	}
	fputs(rows > OPEN_TIMELINE_ROWS ? "</table></details>\n" : "</table>\n", out);
}

static void
write_counter_table(FILE *out, json_t *counters, bool with_rise)
{
	const char *name;
	json_t *counter;

	fprintf(out,
		"<table><tr><th>Counter</th>%s<th "
		"class=\"number\">Value</th><th>Meaning</th></tr>\n",
		with_rise ? "<th class=\"number\">Rise</th>" : "");
	json_object_foreach(counters, name, counter) {
		bool gauge = text_is(counter, "type", "gauge");

		if (!with_rise && get_number(counter, "value") == 0)
			continue;
		fputs("<tr>", out);
		html_element(out,
			     has_key(counter, "check") ? "td class=\"key warning\""
						       : "td class=\"key\"",
			     "%s", name);
		if (with_rise)
			html_element(out, "td class=\"number\"", "+%" PRIu64,
				     get_number(counter, "rise"));
		html_element(out, "td class=\"number\"",
			     gauge ? "%" PRId64 " %s%s" : "%" PRIu64 " %s%s",
			     get_number(counter, "value"), get_text(counter, "unit"),
			     get_number(counter, "stale") ? "(stale)" : "");
		html_element(out, "td", "%s%s%s", get_text(counter, "meaning"),
			     has_key(counter, "check") ? ". Check: " : "",
			     get_text(counter, "check"));
		fputs("</tr>\n", out);
	}
	fputs("</table>\n", out);
}

static void
write_counters(FILE *out, const json_t *evidence)
{
	json_t *totals = json_object_get(evidence, "counter_totals");

	if (json_object_size(totals) > 0)
		write_counter_table(out, totals, true);
	else
		fputs("<p>No counter of the device was seen to move.</p>\n", out);
	if (json_object_size(json_object_get(evidence, "counters")) > 0) {
		fputs("<details><summary>The last value of every reading that is not 0</summary>",
		      out);
		write_counter_table(out, json_object_get(evidence, "counters"), false);
		fputs("</details>\n", out);
	}
}

static void
write_messages(FILE *out, const json_t *evidence)
{
	uint64_t count = get_number(json_object_get(evidence, "record_counts"), "fw");
	json_t *entry;
	size_t index;

	if (count == 0) {
		fputs("<p>None was recorded. Firmware usually prints none until it is asked "
		      "to.</p>\n",
		      out);
		return;
	}
	html_element(out, "p class=\"dim\"",
		     "%" PRIu64
		     " message%s, each with its time, the device's ticks and its event id. "
		     "A byte that is not printable is shown as \\xNN.",
		     count, plural(count));
	fputs("<pre class=\"long\">", out);
	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_kind(entry) == RECORD_FW || entry_kind(entry) == RECORD_GAP)
			report_write_line(out, entry, INT_MAX);
	}
	fputs("</pre>\n", out);
}

static const struct section {
	const char *id;
	const char *title;
	void (*write)(FILE *out, const json_t *evidence);
} sections[] = {
	{"versions", "Card, host and versions", write_versions},
	{"limits", "What this evidence lacks", write_limits},
	{"timeline", "Timeline", write_timeline},
	{"errors", "Queue errors", report_write_errors},
	{"health", "Firmware health", report_write_health},
	{"counters", "Counters", write_counters},
	{"messages", "Firmware messages", write_messages},
};

static void
write_device(FILE *out, const json_t *evidence, size_t number)
{
	json_t *title = device_title(info_of(evidence));
	char suffix[TIME_TEXT_SIZE] = "";

	if (number > 0)
		snprintf(suffix, sizeof(suffix), "-%zu", number);
	fprintf(out, "<section id=\"verdict%s\"%s>", suffix, number > 0 ? " class=\"device\"" : "");
	html_element(out, "p class=\"dim\"", "nicdiag report on %s. Times are UTC.",
		     json_string_value(title));
	json_decref(title);
	if (get_number(info_of(evidence), "model") != 0)
		fputs("<p class=\"model\">This is the software model. Nothing here happened on "
		      "hardware.</p>\n",
		      out);
	write_verdict(out, evidence);
	fputs("</section><nav>", out);
	for (size_t i = 0; i < UTIL_DIM(sections); i++)
		fprintf(out, "<a href=\"#%s%s\">%s</a> ", sections[i].id, suffix,
			sections[i].title);
	fputs("</nav>\n", out);
	for (size_t i = 0; i < UTIL_DIM(sections); i++) {
		fprintf(out, "<section id=\"%s%s\"><h2>%s</h2>\n", sections[i].id, suffix,
			sections[i].title);
		sections[i].write(out, evidence);
		fputs("</section>\n", out);
	}
}

static void
write_overview(FILE *out, const json_t *all)
{
	char watcher[LABEL_SIZE];
	json_t *evidence;
	size_t index;

	html_element(out, "h2", "Host %s, the worst first",
		     state_fact(json_array_get(all, 0), "host"));
	fputs("<table><tr><th>Device</th><th>Watched by</th><th>Verdict</th></tr>\n", out);
	json_array_foreach(all, index, evidence) {
		fprintf(out, "<tr><td class=\"key\"><a href=\"#verdict-%zu\">", index + 1);
		html_text(out, "%s", get_text(info_of(evidence), "device"));
		fputs("</a></td>", out);
		html_element(out, "td", "%s",
			     has_key(evidence, "sampled") ? "nobody; a brief sample"
							  : state_watcher(evidence, watcher));
		fputs("<td style=\"color:var(--tone)\" class=\"", out);
		html_text(out, "%s", get_text(verdict_of(evidence), "level"));
		fputs("\">", out);
		html_text(out, "%s", get_text(verdict_of(evidence), "headline"));
		fputs("</td></tr>\n", out);
	}
	fputs("</table>\n", out);
}

void
report_write_page(FILE *out, const json_t *all)
{
	json_t *evidence = json_array_get(all, 0);
	bool several = json_array_size(all) > 1;
	char now[TIME_TEXT_SIZE];
	size_t index;

	report_write_style(out);
	html_element(out, "title", "%s: %s", get_text(info_of(evidence), "device"),
		     get_text(verdict_of(evidence), "headline"));
	fputs("</head><body>\n", out);
	if (several)
		write_overview(out, all);
	json_array_foreach(all, index, evidence)
		write_device(out, evidence, several ? index + 1 : 0);
	html_element(out, "footer",
		     "Written by dpdk-nicdiag " NICDIAG_VERSION
		     " at %.19s. A ~ marks a time as approximate.",
		     format_time(util_clock_ns(CLOCK_REALTIME), now));
	fputs("\n</body></html>\n", out);
}
