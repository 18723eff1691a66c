/* SPDX-License-Identifier: BSD-3-Clause */

/* The page: no script, and nothing loaded from outside, which its own policy also forbids. */

#include <inttypes.h>
#include <syslog.h>

#include "html.h"
#include "report.h"

#define OPEN_TIMELINE_ROWS 25

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<style>\n"
	":root{color-scheme:light dark;--page:#fff;--ink:#1b1f24;--dim:#5c6570;--line:#d9dee4;"
	"--shade:#f5f7f9;--fault:#c4232b;--warning:#a86400;--clear:#1a7a3c;--plain:#2f66b0}\n"
	"@media screen and (prefers-color-scheme:dark){:root{--page:#14171b;--ink:#e4e8ec;"
	"--dim:#9aa4af;--line:#333a42;--shade:#1c2026;--fault:#ff7b7b;--warning:#e8b04a;"
	"--clear:#5cc883;--plain:#79aef5}}\n"
	".fault{--tone:var(--fault)}.warning,.unknown{--tone:var(--warning)}"
	".clear{--tone:var(--clear)}.plain{--tone:var(--plain)}.quiet{--tone:var(--dim)}\n"
	"body{max-width:1130px;margin:0 auto;padding:24px;background:var(--page);color:var(--ink);"
	"font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
	"h1{margin:0 0 4px;font-size:26px;line-height:1.25;color:var(--tone)}\n"
	"h2{margin:36px 0 12px;padding-bottom:4px;font-size:19px;border-bottom:1px solid "
	"var(--line)}\n"
	"h3{margin:0;font-size:16px}h4{margin:12px 0 4px;font-size:13px;color:var(--dim)}\n"
	"p{margin:4px 0}a{color:var(--plain)}nav{margin-top:14px}nav a{margin-right:18px}\n"
	"small,dt,th,figcaption,footer,.dim,pre "
	"i{color:var(--dim);font-weight:400;font-style:normal}\n"
	"small,figcaption,footer,table{font-size:13px}footer{margin-top:36px}\n"
	"#model{padding:6px 12px;margin:8px 0;border:2px dashed var(--warning);font-weight:600}\n"
	"#verdict{margin-top:12px;padding:16px 20px;background:var(--shade);"
	"border-left:6px solid var(--tone)}\n"
	"#verdict h3{margin-top:14px;font-size:15px}#verdict h3 b{color:var(--tone)}\n"
	"#verdict p::first-letter,li::first-letter{text-transform:uppercase}\n"
	"#verdict ul{margin:2px 0;padding-left:20px}\n"
	"dl{display:grid;grid-template-columns:max-content 1fr;gap:1px 16px;margin:4px "
	"0}dd{margin:0}\n"
	".fields{grid-template-columns:repeat(auto-fill,minmax(165px,1fr));gap:6px 16px;"
	"margin-top:12px;font-size:13px}\n"
	".fields dd,pre,.number,time{font-family:ui-monospace,monospace}\n"
	"article{margin:12px 0;padding:14px 18px;border:1px solid var(--line);border-radius:6px}\n"
	".bytes{display:flex;flex-wrap:wrap;gap:0 24px}\n"
	"pre{margin:0;padding:8px "
	"10px;background:var(--shade);font-size:12.5px;white-space:pre-wrap}\n"
	"@media screen{.long{max-height:34em;overflow:auto}}\n"
	"summary{margin:8px 0;cursor:pointer;color:var(--plain)}\n"
	"table{width:100%;border-collapse:collapse}\n"
	"td,th{padding:3px 14px 3px 0;text-align:left;vertical-align:top;"
	"border-bottom:1px solid var(--line)}\n"
	"time,.number,.key{white-space:nowrap}.number{text-align:right}.key{color:var(--tone)}\n"
	"figure{margin:0 0 16px}svg text{font-size:12px;fill:currentColor}"
	"svg path{stroke:var(--line)}svg rect{fill:var(--tone)}\n"
	"</style>\n";

static void
write_pair(FILE *out, const char *label, const char *value)
{
	if (*value == '\0')
		return;
	html_element(out, "dt", "%s", label);
	html_element(out, "dd", "%s", value);
}

void
report_write_advice(FILE *out, const json_t *object)
{
	fputs("<dl>", out);
	write_pair(out, "Meaning", get_text(object, "meaning"));
	write_pair(out, "Look at", get_text(object, "look_at"));
	write_pair(out, "Check", get_text(object, "check"));
	write_pair(out, "Vendor syndrome", get_text(object, "vendor_meaning"));
	write_pair(out, "Evidence for that", get_text(object, "vendor_evidence"));
	fputs("</dl>\n", out);
}

static void
write_time(FILE *out, const char *tag, const json_t *entry)
{
	char when[TIME_TEXT_SIZE];

	html_element(out, tag, "%s%c", format_time(get_number(entry, "time_ns"), when),
		     get_number(entry, "approximate") ? '~' : ' ');
}

void
report_write_line(FILE *out, const json_t *entry)
{
	char text[ENTRY_TEXT_SIZE];

	write_time(out, "i", entry);
	if (has_key(entry, "timestamp"))
		html_element(out, "i", " [0x%" PRIx64 "]", get_number(entry, "timestamp"));
	html_text(out, " %s\n", entry_text(entry, text));
}

static void
write_findings(FILE *out, const json_t *findings)
{
	json_t *finding;
	size_t index;

	json_array_foreach(findings, index, finding) {
		/* The first is the headline, and the only one that gets all of its advice here. */
		if (index == 0) {
			html_element(out, "p class=\"dim\"", "%s", get_text(finding, "detail"));
			report_write_advice(out, finding);
			continue;
		}
		fputs(text_is(finding, "level", "fault") ? "<h3 class=\"fault\">"
							 : "<h3 class=\"warning\">",
		      out);
		html_element(out, "b", "%s ", get_text(finding, "title"));
		html_element(out, "small", "%s", get_text(finding, "detail"));
		fputs("</h3>", out);
		if (has_key(finding, "check"))
			html_element(out, "p", "%s. Check: %s.", get_text(finding, "meaning"),
				     get_text(finding, "check"));
	}
}

static void
write_verdict(FILE *out, const json_t *evidence)
{
	const json_t *verdict = json_object_get(evidence, "verdict");
	const json_t *limits = json_object_get(verdict, "limits");
	json_t *limit;
	size_t index;

	fputs("<section id=\"verdict\" class=\"", out);
	html_text(out, "%s", get_text(verdict, "level"));
	fputs("\">", out);
	html_element(out, "h1", "%s", get_text(verdict, "headline"));
	write_findings(out, json_object_get(verdict, "findings"));
	fputs("<h4>About this evidence</h4><ul>", out);
	html_element(out, "li", "state of the run: %s", evidence_state_words(evidence));
	json_array_foreach(limits, index, limit)
		html_element(out, "li", "%s", json_string_value(limit));
	fputs("</ul></section>\n", out);
}

static void
write_versions(FILE *out, const json_t *evidence)
{
	static const char *const rows[][2] = {
		{"Device", "device"},		{"PCI address", "pci"},
		{"Driver", "driver"},		{"Firmware", "fw_ver"},
		{"Linux", "kernel_version"},	{"DPDK", "dpdk_version"},
		{"nicdiag", "nicdiag_version"}, {"Virtual device", "name"},
		{"Tracer", "tracer"},		{"Journal", "journal"},
	};
	const json_t *info = json_object_get(evidence, "info");
	char started[TIME_TEXT_SIZE];
	char end[TIME_TEXT_SIZE];

	fputs("<dl>", out);
	for (size_t i = 0; i < UTIL_DIM(rows); i++)
		write_pair(out, rows[i][0], get_text(info, rows[i][1]));
	if (has_key(info, "started_ns")) {
		fputs("<dt>Run</dt>", out);
		html_element(out, "dd", "process %" PRIu64 ", from %s to %s%s",
			     get_number(info, "pid"),
			     format_time(get_number(info, "started_ns"), started),
			     has_key(evidence, "closed_ns") ? "" : "at least ",
			     format_time(evidence_end_ns(evidence), end));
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

	report_write_plot(out, evidence);
	fputs("<table>\n", out);
	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_kind(entry) == RECORD_FW || entry_kind(entry) == RECORD_COUNTER)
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
		fputs("<tr>", out);
		html_element(out,
			     has_key(counter, "check") ? "td class=\"key warning\""
						       : "td class=\"key\"",
			     "%s", name);
		if (with_rise)
			html_element(out, "td class=\"number\"", "+%" PRIu64,
				     get_number(counter, "rise"));
		html_element(out, "td class=\"number\"", "%" PRIu64 "%s",
			     get_number(counter, "value"),
			     get_number(counter, "stale") ? " (stale)" : "");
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
	if (has_key(evidence, "counters")) {
		fputs("<details><summary>Every counter, as it is now</summary>", out);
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
			report_write_line(out, entry);
	}
	fputs("</pre>\n", out);
}

static const struct section {
	const char *id;
	const char *title;
	void (*write)(FILE *out, const json_t *evidence);
} sections[] = {
	{"versions", "Versions", write_versions},
	{"timeline", "Timeline", write_timeline},
	{"errors", "Queue errors", report_write_errors},
	{"health", "Firmware health", report_write_health},
	{"counters", "Counters", write_counters},
	{"messages", "Firmware messages", write_messages},
};

static void
write_top(FILE *out, const json_t *evidence)
{
	const json_t *info = json_object_get(evidence, "info");
	json_t *title = device_title(info);

	fputs(head, out);
	html_element(out, "title", "%s: %s",
		     get_text(json_object_get(evidence, "verdict"), "headline"),
		     json_string_value(title));
	fputs("</head><body>\n", out);
	html_element(out, "p class=\"dim\"", "nicdiag report on %s. Times are UTC.",
		     json_string_value(title));
	json_decref(title);
	if (get_number(info, "model") != 0)
		fputs("<p id=\"model\">This is the software model. Nothing here happened on "
		      "hardware.</p>\n",
		      out);
}

void
report_write_page(FILE *out, const json_t *evidence)
{
	char now[TIME_TEXT_SIZE];

	write_top(out, evidence);
	write_verdict(out, evidence);
	fputs("<nav>", out);
	for (size_t i = 0; i < UTIL_DIM(sections); i++)
		fprintf(out, "<a href=\"#%s\">%s</a> ", sections[i].id, sections[i].title);
	fputs("</nav>\n", out);
	for (size_t i = 0; i < UTIL_DIM(sections); i++) {
		fprintf(out, "<section id=\"%s\"><h2>%s</h2>\n", sections[i].id, sections[i].title);
		sections[i].write(out, evidence);
		fputs("</section>\n", out);
	}
	html_element(out, "footer",
		     "Written by dpdk-nicdiag " NICDIAG_VERSION
		     " at %.19s. A ~ marks a time as approximate.",
		     format_time(util_clock_ns(CLOCK_REALTIME), now));
	fputs("\n</body></html>\n", out);
}
