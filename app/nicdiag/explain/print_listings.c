/* SPDX-License-Identifier: BSD-3-Clause */

/* The text form of counters, of the state of a port, and of firmware messages. */

#include <inttypes.h>

#include "cli.h"
#include "output.h"

void
print_listing(const struct answer *answer, const struct finding *listing)
{
	FILE *out = answer->out;
	struct list origin = origin_of(answer, listing);
	bool diagnosed = answer->diagnoses.inquiry.entry_count > 0;
	unsigned int notable = 0;

	for (unsigned int i = 0; i < listing->counter_count; i++)
		notable += finding_counter_matters(&listing->counters[i]);
	fprintf(out, "%sCounters, line %" PRIu64 "%s%s: ",
		cli_style(notable > 0 && diagnosed ? CLI_WARNING : CLI_GOOD), listing->line,
		origin.length > 0 ? ", " : "", origin.text);
	if (notable > 0)
		fprintf(out, "%u of %u %s", notable, finding_count_counters(listing),
			diagnosed ? "to look at" : "can show trouble, but not at these values");
	else
		fprintf(out, "none of %u shows a known sign of trouble",
			finding_count_counters(listing));
	fprintf(out, "%s\n", cli_style(CLI_PLAIN));
	for (unsigned int i = 0; i < listing->counter_count; i++) {
		const struct finding_counter *counter = &listing->counters[i];

		if (!finding_counter_matters(counter))
			continue;
		fprintf(out, "  %s %" PRIu64, counter->name, counter->value);
		if (counter->has_earlier && counter->value > counter->earlier)
			fprintf(out, " (up by %" PRIu64 ")", counter->value - counter->earlier);
		else if (counter->has_earlier)
			fprintf(out, " (was %" PRIu64 ")", counter->earlier);
		fputc('\n', out);
		print_item(out, "  Counts", "%s", counter->known->meaning);
		if (diagnosed)
			print_item(out, "  Check", "%s", counter->known->check);
	}
}

void
print_traces(FILE *out, const struct summary *summary)
{
	fprintf(out,
		"%sFirmware trace, line %" PRIu64 ": %" PRIu64
		" message%s, for the vendor to read%s\n",
		cli_style(CLI_BOLD), summary->traces[0].line, summary->trace_count,
		summary->trace_count == 1 ? "" : "s", cli_style(CLI_PLAIN));
	for (uint64_t i = 0; i < MIN(summary->trace_count, MAX_TRACES_SHOWN); i++) {
		const struct finding *trace = &summary->traces[i];

		fprintf(out, "  [0x%" PRIx64 "] %" PRIu64 " [0x%" PRIx64 "] %s\n",
			trace->numbers[N_timestamp], trace->numbers[N_lost],
			trace->numbers[N_event_id], trace->message);
	}
	if (summary->trace_count > MAX_TRACES_SHOWN)
		fprintf(out, "  and %" PRIu64 " more, which --json lists\n",
			summary->trace_count - MAX_TRACES_SHOWN);
}

void
print_state(const struct answer *answer, const struct finding *state)
{
	struct list origin = origin_of(answer, state), list = {.length = 0};
	char value[FINDING_TEXT_SIZE];

	for (unsigned int i = 0; i < state->counter_count; i++) {
		const struct finding_counter *reading = &state->counters[i];

		diagnosis_format_value(diagnosis_signal_unit(reading->signal.signal),
				       (int64_t)reading->value, value, sizeof(value));
		list_add(&list, "%s %s", reading->name, value);
	}
	fprintf(answer->out, "%sState, line %" PRIu64 "%s%s%s\n", cli_style(CLI_BOLD), state->line,
		origin.length > 0 ? ", " : "", origin.text, cli_style(CLI_PLAIN));
	print_item(answer->out, "Read", "%s", list.text);
}
