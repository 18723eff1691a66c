/* SPDX-License-Identifier: BSD-3-Clause */

/* The page's decoded errors and health, each with its fields, raw bytes and context. */

#include <inttypes.h>
#include <string.h>

#include "html.h"
#include "report.h"

#define MAX_CARDS 12
#define CARDS_WITH_CONTEXT 4
#define LINES_BEFORE 5
#define LINES_AFTER 3
#define CONTEXT_LENGTH 300
#define WORD_DIGITS 8
#define ROW_DIGITS 32

static bool
is_among(const char *key, const char *list)
{
	char word[RECORD_NAME_SIZE];

	snprintf(word, sizeof(word), " %s ", key);
	return strstr(list, word) != NULL;
}

/* A decimal 81 gets looked up as 0x81, so a number that could be misread comes in both bases. */
static void
write_value(FILE *out, const json_t *entry, const char *key)
{
	static const char amounts[] = " flushes pid port_id queue_id packet_length packet_segments "
				      "violations fw_errors fatal_errors ";
	const json_t *value = json_object_get(entry, key);
	uint64_t number = get_number(entry, key);

	if (!json_is_integer(value) && !is_among(key, " wr_id ticks "))
		html_element(out, "dd", "%s", get_text(entry, key));
	else if (number < 10 || is_among(key, amounts))
		html_element(out, "dd", "%" PRIu64, number);
	else
		html_element(out, "dd", "0x%" PRIx64 " (%" PRIu64 ")", number, number);
}

static void
write_fields(FILE *out, json_t *entry)
{
	static const char shown_elsewhere[] =
		" seq kind time_ns monotonic_ns approximate model level summary raw "
		"raw_masked wqe_masked "
		"wqe meaning look_at check vendor_meaning vendor_evidence ";
	const char *key;
	json_t *value;

	fputs("<dl class=\"fields\">", out);
	json_object_foreach(entry, key, value) {
		if (is_among(key, shown_elsewhere))
			continue;
		fputs("<div>", out);
		html_element(out, "dt", "%s", key);
		write_value(out, entry, key);
		fputs("</div>", out);
	}
	fputs("</dl>\n", out);
}

static const char *
hex_of(const json_t *entry, const char *key, const char *masked_key)
{
	return get_text(entry, has_key(entry, masked_key) ? masked_key : key);
}

/* In rows of four words, as the drivers print them and the vendor expects them. */
static void
write_bytes(FILE *out, const char *title, const char *hex)
{
	size_t length = strlen(hex);

	if (length == 0)
		return;
	fputs("<div>", out);
	html_element(out, "h4", "%s", title);
	fputs("<pre>", out);
	for (size_t at = 0; at < length; at += WORD_DIGITS) {
		if (at % ROW_DIGITS == 0)
			fprintf(out, "%s<i>%02zx:</i>", at > 0 ? "\n" : "", at / 2);
		html_text(out, " %.*s", WORD_DIGITS, hex + at);
	}
	fputs("</pre></div>\n", out);
}

/* Messages reach the journal late, so the first ones after an error may have come before it. */
static void
write_context(FILE *out, const json_t *evidence, const json_t *fault)
{
	const json_t *lines[LINES_BEFORE + LINES_AFTER];
	size_t count = 0, after = 0;
	json_t *entry;
	size_t index;

	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_kind(entry) != RECORD_FW)
			continue;
		if (get_number(entry, "seq") > get_number(fault, "seq") &&
		    (after++ == LINES_AFTER ||
		     entry_monotonic_ns(entry) > entry_monotonic_ns(fault) + NS_PER_SEC))
			break;
		lines[count++ % UTIL_DIM(lines)] = entry;
	}
	if (count == 0)
		return;
	fputs("<h4>The firmware's messages around it</h4><pre>", out);
	for (size_t i = count - MIN(count, UTIL_DIM(lines)); i < count; i++)
		report_write_line(out, lines[i % UTIL_DIM(lines)], CONTEXT_LENGTH);
	fputs("</pre>\n", out);
}

static void
write_advice(FILE *out, const json_t *entry)
{
	fputs("<dl>", out);
	report_write_pair(out, "Meaning", get_text(entry, "meaning"));
	report_write_pair(out, "Vendor syndrome", get_text(entry, "vendor_meaning"));
	report_write_pair(out, "Evidence for that", get_text(entry, "vendor_evidence"));
	fputs("</dl>\n", out);
}

static void
write_card(FILE *out, const json_t *group, const char *name_key)
{
	json_t *first = json_object_get(group, "first");
	uint64_t count = get_number(group, "count");
	char when[TIME_TEXT_SIZE];

	fputs("<h3>", out);
	html_text(out, "%s ", get_text(first, name_key));
	format_time(get_number(first, "time_ns"), when);
	if (count > 1)
		html_element(out, "small", "the first of %" PRIu64 " alike, at %s", count, when);
	else
		html_element(out, "small", "at %s", when);
	fputs("</h3>\n", out);
	write_advice(out, first);
	write_fields(out, first);
	fputs("<div class=\"bytes\">", out);
	write_bytes(out, "Raw bytes", hex_of(first, "raw", "raw_masked"));
	write_bytes(out, "The work request (WQE)", hex_of(first, "wqe", "wqe_masked"));
	fputs("</div>", out);
	if (has_key(first, "wqe_masked") || has_key(first, "raw_masked"))
		fputs("<p><small>xx is a byte that may be the packet's, and is left out. "
		      "--packet-bytes keeps them.</small></p>",
		      out);
}

static void
write_cards(FILE *out, const json_t *evidence, const json_t *groups, const char *name_key)
{
	size_t count = json_array_size(groups);

	for (size_t i = 0; i < MIN(count, MAX_CARDS); i++) {
		const json_t *group = json_array_get(groups, i);

		fputs("<article>", out);
		write_card(out, group, name_key);
		if (i < CARDS_WITH_CONTEXT)
			write_context(out, evidence, json_object_get(group, "first"));
		fputs("</article>\n", out);
	}
	if (count > MAX_CARDS)
		html_element(out, "p", "Further sorts are only listed.");
}

static void
write_all(FILE *out, const json_t *evidence, enum record_kind kind)
{
	json_t *entry;
	size_t index;

	fputs("<details><summary>The records, with their raw bytes</summary><pre class=\"long\">",
	      out);
	json_array_foreach(records_of(evidence), index, entry) {
		if (entry_kind(entry) != kind)
			continue;
		report_write_line(out, entry, INT_MAX);
		if (has_key(entry, "raw"))
			html_text(out, "  raw %s\n", hex_of(entry, "raw", "raw_masked"));
		if (has_key(entry, "wqe"))
			html_text(out, "  wqe %s\n", hex_of(entry, "wqe", "wqe_masked"));
	}
	fputs("</pre></details>\n", out);
}

void
report_write_errors(FILE *out, const json_t *evidence)
{
	const json_t *groups = json_object_get(evidence, "error_groups");

	if (json_array_size(groups) == 0) {
		fputs("<p>None was recorded.</p>\n", out);
		return;
	}
	write_cards(out, evidence, groups, "cause");
	write_all(out, evidence, RECORD_QP_ERROR);
}

void
report_write_health(FILE *out, const json_t *evidence)
{
	const json_t *groups = json_object_get(evidence, "health_groups");

	html_element(out, "p", "Last known verdict: %s.",
		     get_text(verdict_of(evidence), "last_health"));
	write_cards(out, evidence, groups, "verdict");
	if (json_array_size(groups) > 0)
		write_all(out, evidence, RECORD_HEALTH);
}
