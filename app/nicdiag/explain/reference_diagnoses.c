/* SPDX-License-Identifier: BSD-3-Clause */

/* The manual's page on diagnoses, written from the engine's tables. */

#include <stdio.h>

#include "reference_diagnoses.h"
#include "symptoms.h"
#include "tables.h"

static const char introduction[] =
	"<!-- Written by `dpdk-nicdiag explain --reference diagnoses`; change lib/diagnosis "
	"instead. -->\n"
	"# Diagnoses: what each means, and what to do\n\n"
	"A diagnosis names one cause, with its evidence, the effects that it explains and the next "
	"step.\nThe plugin, the daemon, `status`, `report` and `explain` all use the rules on this "
	"page.\n\n"
	"- **A cause hides its effects.** CRC errors, a flap and then `retry_exceeded` are one "
	"diagnosis,\n  `link_errors`. An effect that outlasts its cause becomes a diagnosis of its "
	"own.\n"
	"- **The graver comes first:** by level, then with guesses last, then in the order of the "
	"groups\n  below, then by the number of packets lost.\n"
	"- **Confidence** is `certain` when the evidence allows nothing else, else `likely` or "
	"`possible`.\n  A pasted listing is one window of unknown length: only ratios apply, and "
	"it "
	"is never `certain`.\n"
	"- **A diagnosis ends** when its evidence has been absent for `hold_seconds`. A cause that "
	"soon\n  returns is held twice as long each time, up to 16 times as long.\n"
	"- **An operator's changes are no fault:** starting, stopping or configuring a port, "
	"resetting "
	"its\n  statistics, or setting its link down. Nor is a port that was never in use, unless "
	"it "
	"is expected.\n\n"
	"NETDEV, DEVICE, PCI_ADDRESS and PEER stand for names that a diagnosis fills in.\n"
	"To see a cause on the model, run its file from `doc/scenarios`.\n";

static const char *
limit_name(enum threshold_id id)
{
	return diagnosis_threshold_table[id].name;
}

static void
print_signal(unsigned int signal)
{
	const char *names = diagnosis_signal_names(signal);

	printf("`%.*s`", (int)strcspn(names, " "), names);
}

static void
print_test(const struct rule *rule)
{
	static const char *const traffic[] = {"received packets", "sent packets", "received bits"};

	print_signal(rule->signal);
	if (rule->test == RISES && rule->limit == LIMIT_NONE)
		printf(diagnosis_signal_kind(rule->signal) == OBSERVED_EVENT ? " occurs"
									     : " rises");
	else if (rule->test == RISES || rule->test == RISES_FAST)
		printf(" rises by `%s`", limit_name(rule->limit));
	else if (rule->test == IS && rule->signal == SIGNAL_FW_HEALTH)
		printf(" is `%s`", fault_verdict_name((unsigned int)rule->value));
	else if (rule->test == IS)
		printf(" is %d", rule->value);
	else if (rule->test != HOLDS)
		printf(rule->test == REACHES ? " reaches " : " is under ");
	if (rule->against != SIGNAL_NONE)
		print_signal(rule->against);
	else if (rule->test == REACHES)
		printf("`%s`", limit_name(rule->limit));
	if (rule->window != LIMIT_NONE)
		printf(" in `%s`", limit_name(rule->window));
	if (rule->share != LIMIT_NONE)
		printf(" and by `%s` of the %s", limit_name(rule->share), traffic[rule->of]);
	if (rule->when != NULL)
		printf("%s %s", rule->test == HOLDS ? ":" : ", and", rule->when->words);
}

static void
print_action(const char *lead, const struct diagnosis *diagnosis)
{
	char text[DIAGNOSIS_TEXT_SIZE];

	diagnosis_text(diagnosis, DIAGNOSIS_ACTION, text, sizeof(text));
	printf("%s%s\n", lead, text);
}

static void
print_rules(const struct cause *cause)
{
	if (cause->rules != NULL)
		puts("\n| It says | When | Level | Confidence |\n|---|---|---|---|");
	FOREACH_RULE(cause, rule) {
		printf("| %s | ", rule->summary);
		print_test(rule);
		printf(" | %s%s | %s |\n", diagnosis_level_name(rule->level),
		       rule->loses_packets ? ", or error from `serious_share`" : "",
		       diagnosis_confidence_name(rule->confidence));
	}
}

static void
print_symptoms(const struct cause *cause)
{
	const char *lead = "\n`explain` also suspects it from these messages:\n\n";

	for (unsigned int i = 0; i < SYMPTOM_COUNT; i++) {
		for (unsigned int j = 0; j < DIAGNOSIS_MAX_SUSPECTS; j++) {
			const struct diagnosis_suspect *suspect =
				&diagnosis_symptoms[i].suspects[j];

			if (suspect->cause != cause->id)
				continue;
			printf("%s- %s (%s)\n", lead, diagnosis_symptoms[i].summary,
			       diagnosis_confidence_name(suspect->confidence));
			lead = "";
		}
	}
}

static void
print_effects(const struct cause *cause)
{
	unsigned int count = 0;

	for (const struct chain *chain = diagnosis_chains; chain->cause != CAUSE_NONE; chain++) {
		if (chain->cause != cause->id)
			continue;
		printf("%s %s %u s it explains", count++ == 0 ? "\n**Effects:**" : "",
		       chain->needs_error ? "As an error, within" : "Within", chain->within_s);
		for (unsigned int i = 0;
		     i < UTIL_DIM(chain->effects) && chain->effects[i] != CAUSE_NONE; i++)
			printf("%s `%s`", i > 0 ? "," : "",
			       diagnosis_cause_name(chain->effects[i]));
		putchar('.');
	}
	if (count > 0)
		putchar('\n');
}

static void
print_cause(const struct cause *cause)
{
	struct diagnosis usual = {.cause = cause->id, .rule = UINT8_MAX, .origin = ORIGIN_TEXT};

	if (cause->rules != NULL)
		usual.evidence[0].name.signal = cause->rules[0].signal;
	printf("\n### %s\n\n%s. Where to act: `%s`.\n", cause->name, cause->meaning,
	       diagnosis_where_name(cause->where));
	print_action("\n**Do:** ", &usual);
	print_rules(cause);
	print_effects(cause);
	print_symptoms(cause);
}

static void
print_settings(void)
{
	puts("\n## Lost packets\n\nNo packet is counted at two stages. Where counters may count "
	     "the "
	     "same packet, the largest is taken.\n\n| Xstat | Counts |\n|---|---|");
	for (unsigned int stage = 0; stage < STAGE_COUNT; stage++)
		printf("| `%s` | %s |\n", diagnosis_stage_xstat(stage),
		       diagnosis_stage_meaning(stage));
	puts("\n## Thresholds\n\nTo change some, write lines of `NAME VALUE` in a file, and give "
	     "it as "
	     "the device argument\n`thresholds=FILE`, or to the daemon as `--thresholds FILE`.\nA "
	     "`#` starts a comment. A share is a "
	     "fraction: 0.01 is 1%. None has been tuned on hardware.\n\n"
	     "| Name | Default | Meaning | Source |\n|---|---|---|---|");
	for (const struct threshold *row = diagnosis_threshold_table + 1;
	     row < diagnosis_threshold_table + LIMIT_COUNT; row++)
		printf("| `%s` | %g | %s | %s |\n", row->name, row->value, row->meaning,
		       row->source);
	puts("\n## Other names of the signals\n\nA `#` stands for a lane or a priority.\n\n"
	     "| Signal | Also called |\n|---|---|");
	for (unsigned int signal = SIGNAL_NONE + 1; signal < SIGNAL_COUNT; signal++) {
		const char *others = strchr(diagnosis_signal_names(signal), ' ');

		if (others == NULL)
			continue;
		printf("| ");
		print_signal(signal);
		printf(" | `%s` |\n", others + 1);
	}
}

void
print_diagnosis_reference(void)
{
	fputs(introduction, stdout);
	for (unsigned int group = 0; group < GROUP_COUNT; group++) {
		printf("\n## %s\n", diagnosis_groups[group].title);
		for (const struct cause *cause = diagnosis_groups[group].causes;
		     cause->id != CAUSE_NONE; cause++)
			print_cause(cause);
	}
	print_settings();
}
