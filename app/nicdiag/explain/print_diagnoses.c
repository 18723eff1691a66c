/* SPDX-License-Identifier: BSD-3-Clause */

/* The text form of the diagnoses, and of the culprit among many hosts. */

#include <inttypes.h>
#include <syslog.h>

#include "cli.h"
#include "output.h"

#define MAX_IN_FULL 6
#define MAX_IN_BRIEF 20
#define MAX_BYSTANDERS_NAMED 8

static void
add_subject(struct list *list, const struct diagnosis *diagnosis, const struct evidence *source)
{
	const struct diagnosis_subject *subject = &diagnosis->subject;
	const char *const names[] = {subject->device, subject->netdev, subject->pci,
				     source != NULL ? source->label : ""};

	if (subject->host[0] != '\0')
		list_add(list, "host %s", subject->host);
	for (size_t i = 0; i < UTIL_DIM(names); i++)
		if (names[i][0] != '\0')
			list_add(list, "%s", names[i]);
}

static void
add_time(struct list *list, const struct diagnosis *diagnosis)
{
	time_t seconds = (time_t)(diagnosis->since_ns / NS_PER_SEC);
	char text[sizeof("2025-03-04 10:00:01 UTC")];
	struct tm date;

	if (diagnosis->clock == DIAGNOSIS_CLOCK_BOOT)
		list_add(list, "%jd s after boot", (intmax_t)seconds);
	else if (diagnosis->clock == DIAGNOSIS_CLOCK_WALL &&
		 strftime(text, sizeof(text), "%b %e %T UTC", gmtime_r(&seconds, &date)) > 0)
		list_add(list, "%s", text);
}

static struct list
place_of(const struct answer *answer, const struct diagnosis *diagnosis)
{
	const struct evidence *source = diagnoses_source(&answer->diagnoses, diagnosis);
	struct list list = {.length = 0};

	add_subject(&list, diagnosis, source);
	add_time(&list, diagnosis);
	if (source != NULL)
		list_add(&list, "line %" PRIu64 "%s%s", source->line,
			 answer->many_files ? " of " : "", answer->many_files ? source->file : "");
	return list;
}

static void
print_text(FILE *out, const char *label, const struct diagnosis *diagnosis,
	   enum diagnosis_text which)
{
	char text[DIAGNOSIS_TEXT_SIZE];

	diagnosis_text(diagnosis, which, text, sizeof(text));
	print_item(out, label, "%s", text);
}

static void
print_diagnosis(const struct answer *answer, size_t rank)
{
	const struct culprit_entry *entry = &answer->diagnoses.inquiry.entries[rank];
	const struct diagnosis *diagnosis = &entry->diagnosis;
	bool alternative = diagnosis->suspect > 1 && rank > 0;
	FILE *out = answer->out;

	fprintf(out, "%sDiagnosis %zu: %s (%s)%s%s\n",
		cli_style(alternative			? CLI_BOLD
			  : diagnosis->level <= LOG_ERR ? CLI_BAD
							: CLI_WARNING),
		rank + 1, diagnosis_cause_name(diagnosis->cause),
		diagnosis_confidence_name(diagnosis->confidence),
		entry->unrelated ? ", not shown to be part of that failure" : "",
		cli_style(CLI_PLAIN));
	print_text(out, "Summary", diagnosis, DIAGNOSIS_SUMMARY);
	if (!alternative) {
		print_item(out, "Seen", "%s", place_of(answer, diagnosis).text);
		print_item(out, "Peer", "%s",
			   diagnosis->where == WHERE_PEER ? diagnosis->peer : "");
		print_text(out, "Evidence", diagnosis, DIAGNOSIS_EVIDENCE);
		print_text(out, "Explains", diagnosis, DIAGNOSIS_EFFECTS);
	}
	print_text(out, "Action", diagnosis, DIAGNOSIS_ACTION);
	fputc('\n', out);
}

static void
print_culprit(const struct answer *answer)
{
	const struct culprit_case *inquiry = &answer->diagnoses.inquiry;
	struct list bystanders = {.length = 0};
	unsigned int named = 0;
	FILE *out = answer->out;

	if (inquiry->culprit == CULPRIT_NOBODY) {
		fprintf(out, "%sNo culprit%s\n", cli_style(CLI_BOLD), cli_style(CLI_PLAIN));
	} else {
		const char *host = inquiry->hosts[inquiry->culprit].name;
		const char *device = diagnoses_culprit_device(&answer->diagnoses);

		fprintf(out, "%sCulprit: %s%s%s: %s (%s)%s\n", cli_style(CLI_BAD),
			*host != '\0' ? host : "a host that is not named",
			*device != '\0' ? ", " : "", device,
			diagnosis_cause_name(inquiry->entries[0].diagnosis.cause),
			diagnosis_confidence_name(inquiry->entries[0].diagnosis.confidence),
			cli_style(CLI_PLAIN));
	}
	print_item(out, "Why", "%s", inquiry->reason);
	for (size_t i = 0; i < inquiry->host_count && named < MAX_BYSTANDERS_NAMED; i++) {
		if (inquiry->hosts[i].bystander && inquiry->hosts[i].name[0] != '\0') {
			list_add(&bystanders, "%s", inquiry->hosts[i].name);
			named++;
		}
	}
	if (inquiry->bystanders > 0)
		print_item(out, inquiry->culprit == CULPRIT_NOBODY ? "Failed" : "Affected",
			   "%u host%s%s%s%s", inquiry->bystanders,
			   inquiry->bystanders == 1 ? "" : "s", named > 0 ? ": " : "",
			   bystanders.text,
			   named > 0 && named < inquiry->bystanders ? " and others" : "");
	fputc('\n', out);
}

void
print_diagnoses(const struct answer *answer)
{
	const struct culprit_case *inquiry = &answer->diagnoses.inquiry;
	size_t rank = 0, brief = 0;
	FILE *out = answer->out;

	if (inquiry->many_hosts)
		print_culprit(answer);
	if (inquiry->entry_count == 0 && answer->findings > 0)
		fprintf(out, "No diagnosis: %s.\n\n",
			answer->summary.group_count + answer->summary.flushes.count +
						answer->summary.trace_count ==
					0
				? "nothing that is listed is past a limit"
				: "what was recognised does not show the cause of any fault");
	for (; rank < MIN(inquiry->entry_count, MAX_IN_FULL) && !inquiry->entries[rank].unrelated;
	     rank++)
		print_diagnosis(answer, rank);
	for (; rank < inquiry->entry_count && brief < MAX_IN_BRIEF; rank++) {
		const struct diagnosis *diagnosis = &inquiry->entries[rank].diagnosis;

		if (brief++ == 0)
			fprintf(out, "%s%s%s\n", cli_style(CLI_BOLD),
				inquiry->many_hosts
					? "Other faults, not shown to be part of that failure:"
					: "More diagnoses, in brief:",
				cli_style(CLI_PLAIN));
		fprintf(out, "  %s: %s\n", diagnosis_cause_name(diagnosis->cause),
			place_of(answer, diagnosis).text);
	}
	if (rank < inquiry->entry_count)
		fprintf(out, "  and %zu more, which --json lists\n", inquiry->entry_count - rank);
	if (brief > 0)
		fputc('\n', out);
	if (answer->diagnoses.left_out > 0)
		fprintf(out,
			"%" PRIu64 " observations were past the limits, and were not judged.\n\n",
			answer->diagnoses.left_out);
}
