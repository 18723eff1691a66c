/* SPDX-License-Identifier: BSD-3-Clause */

/* One port on one screen: what is wrong first, then what was read. */

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <syslog.h>
#include <unistd.h>

#include "client/evidence.h"
#include "client/readings.h"
#include "status.h"

#define LABEL_WIDTH 10
#define NARROWEST 40
#define WIDEST 100
#define NUMBER_SIZE 32

static size_t
text_width(void)
{
	struct winsize window = {0};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	return MIN(window.ws_col >= NARROWEST ? window.ws_col : WIDEST, WIDEST) - LABEL_WIDTH;
}

static void row(enum cli_style style, const char *label, const char *format, ...) UTIL_PRINTF(3);

/* Wraps the text at spaces, beside the label. An empty text prints nothing. */
static void
row(enum cli_style style, const char *label, const char *format, ...)
{
	size_t width = text_width();
	const char *text;
	va_list args;
	json_t *whole;

	va_start(args, format);
	whole = json_vsprintf(format, args);
	va_end(args);
	for (text = json_string_value(whole) ?: ""; *text != '\0'; label = "") {
		const char *space = strlen(text) > width ? memrchr(text, ' ', width + 1) : NULL;
		size_t length = strlen(text) > width ? strcspn(text, " ") : strlen(text);

		length = space != NULL ? (size_t)(space - text) : length;
		printf("%s%-*s%.*s%s\n", style != CLI_PLAIN ? cli_style(style) : "", LABEL_WIDTH,
		       label, (int)length, text, style != CLI_PLAIN ? cli_style(CLI_PLAIN) : "");
		text += length + strspn(text + length, " ");
	}
	json_decref(whole);
}

static void
print_heading(const json_t *port)
{
	static const char *const keys[] = {"pci", "netdev"};
	const json_t *info = info_of(port);
	char when[TIME_TEXT_SIZE];
	json_t *watcher;
	size_t index;

	printf("%s%s", cli_style(CLI_BOLD), get_text(port, "device"));
	if (get_number(info, "rdma_port") > 1)
		printf(" port %" PRIu64, get_number(info, "rdma_port"));
	for (size_t i = 0; i < UTIL_DIM(keys); i++)
		if (*get_text(info, keys[i]) != '\0' &&
		    !text_is(port, "device", get_text(info, keys[i])))
			printf("  %s", get_text(info, keys[i]));
	printf("%s%s\n", cli_style(CLI_PLAIN),
	       get_number(info, "model") != 0 ? "  (the software model, not a real device)" : "");
	json_array_foreach(json_object_get(port, "watchers"), index, watcher)
		row(CLI_PLAIN, index == 0 ? "Watcher" : "", "%s", json_string_value(watcher));
	if (!has_key(port, "watchers"))
		row(CLI_PLAIN, "Watcher", "none; this is a brief sample");
	if (has_key(port, "end_ns") && !text_is(port, "state", "live"))
		row(CLI_WARNING, "As of", "%.19s, from a journal: %s",
		    format_time(get_number(port, "end_ns"), when), evidence_state_words(port));
	putchar('\n');
}

static void
print_diagnosis(const json_t *port, const json_t *diagnosis)
{
	int level = entry_level(diagnosis);
	uint64_t now_ns = get_number(port, "end_ns") ?: util_clock_ns(CLOCK_REALTIME);
	uint64_t since_ns = get_number(diagnosis, "since_ns");
	char when[TIME_TEXT_SIZE], age[TIME_TEXT_SIZE];

	row(level <= LOG_ERR ? CLI_BAD : CLI_WARNING,
	    level <= LOG_ERR	   ? "FAULT"
	    : level == LOG_WARNING ? "WARNING"
				   : "NOTICE",
	    "%s (%s): %s", get_text(diagnosis, "cause"), get_text(diagnosis, "confidence"),
	    get_text(diagnosis, "summary"));
	if (since_ns != 0)
		row(CLI_PLAIN, "  Since", "%.19s, for %s", format_time(since_ns, when),
		    format_duration(now_ns - MIN(since_ns, now_ns), age));
	row(CLI_PLAIN, "  Seen", "%s", get_text(diagnosis, "evidence"));
	row(CLI_PLAIN, "  Led to", "%s", get_text(diagnosis, "effects"));
	row(CLI_PLAIN, "  Where", "%s", get_text(diagnosis, "where"));
	row(CLI_BOLD, "  Do", "%s", get_text(diagnosis, "action"));
	putchar('\n');
}

static void
print_diagnoses(const json_t *port)
{
	const json_t *diagnoses = json_object_get(port, "diagnoses");
	json_t *diagnosis;
	size_t index;

	if (has_key(port, "error"))
		row(CLI_WARNING, "UNKNOWN", "%s", get_text(port, "error"));
	else if (json_array_size(diagnoses) == 0)
		row(CLI_GOOD, "OK", "no fault in what could be seen");
	if (has_key(port, "error") || json_array_size(diagnoses) == 0)
		putchar('\n');
	json_array_foreach(diagnoses, index, diagnosis)
		print_diagnosis(port, diagnosis);
	if (*state_fact(port, "last_run_had_incident") == '\0')
		return;
	row(CLI_WARNING, "Last run", "had an incident: %s: %s",
	    state_fact(port, "last_incident_cause"), state_fact(port, "last_incident_summary"));
	row(CLI_PLAIN, "", "dpdk-nicdiag report %s", state_fact(port, "last_incident"));
	putchar('\n');
}

static void
print_reading(const json_t *port, const char *label, void (*describe)(const json_t *, FILE *))
{
	char *text = readings_text(port, describe);

	row(CLI_PLAIN, label, "%s", *text != '\0' ? text : "not seen");
	free(text);
}

static void
print_losses(const json_t *port)
{
	const json_t *losses = json_object_get(port, "losses");
	const char *label = "Lost";

	for (unsigned int stage = 0; stage < STAGE_COUNT; stage++) {
		const json_t *loss = json_object_get(losses, diagnosis_stage_xstat(stage));
		uint64_t per_second = get_number(loss, "per_second");
		char total[NUMBER_SIZE], rate[NUMBER_SIZE];

		if (get_number(loss, "packets") == 0)
			continue;
		diagnosis_format_value(UNIT_NONE, (int64_t)get_number(loss, "packets"), total,
				       sizeof(total));
		diagnosis_format_value(UNIT_NONE, (int64_t)per_second, rate, sizeof(rate));
		row(per_second > 0 ? CLI_WARNING : CLI_PLAIN, label, "%s, now %s/s: %s", total,
		    rate, diagnosis_stage_meaning(stage));
		label = "";
	}
	if (*label != '\0')
		row(CLI_PLAIN, label, "%s",
		    json_object_size(losses) > 0 ? "no packet, since watching began" : "not seen");
}

static void
print_unseen(const json_t *port)
{
	json_t *by_reason = unseen_by_reason(port);
	const char *label = "Unseen";
	const char *reason;
	json_t *parts;

	json_object_foreach(by_reason, reason, parts) {
		row(CLI_PLAIN, label, "%s: %s", json_string_value(parts), reason);
		label = "";
	}
	json_decref(by_reason);
}

void
status_print_port(const json_t *port)
{
	const char *verdict = get_text(json_object_get(port, "health"), "verdict");
	const char *version = get_text(info_of(port), "fw_ver");

	print_heading(port);
	print_diagnoses(port);
	print_reading(port, "Link", readings_describe_link);
	print_reading(port, "Module", readings_describe_module);
	print_reading(port, "Slot", readings_describe_slot);
	row(CLI_PLAIN, "Firmware", "%s%shealth %s", version, *version != '\0' ? "; " : "",
	    *verdict != '\0' ? verdict : "unknown");
	print_reading(port, "Traffic", readings_describe_traffic);
	print_losses(port);
	print_unseen(port);
}
