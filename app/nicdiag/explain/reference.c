/* SPDX-License-Identifier: BSD-3-Clause */

/* The manual's pages on errors and counters, written from the tables that the code uses. */

#include <string.h>

#include "output.h"
#include "prm.h"
#include "scanner.h"

static bool
is_named(const char *name)
{
	return strcmp(name, "unknown") != 0;
}

static void
print_top(const char *title, const char *page)
{
	printf("<!-- Written by `dpdk-nicdiag explain --reference %s`; change lib/fault instead. "
	       "-->\n# %s\n",
	       page, title);
}

static void
print_table(const char *title, const char *introduction, const char *columns)
{
	printf("\n## %s\n\n%s\n\n%s\n", title, introduction, columns);
	for (const char *bar = strchr(columns + 1, '|'); bar != NULL; bar = strchr(bar + 1, '|'))
		fputs("|---", stdout);
	puts("|");
}

static void
end_row(const struct fault_meaning *meaning)
{
	printf(" %s | %s | %s |\n", meaning->meaning, meaning->look_at, meaning->check);
}

static void
print_cause(unsigned int cause)
{
	struct fault_error error = {0};
	const struct fault_meaning *usual;

	for (unsigned int syndrome = 1; syndrome <= UINT8_MAX && error.cause != cause; syndrome++)
		fault_from_syndrome(&error, FAULT_VENDOR_MLX5, syndrome);
	printf("| `%s` |", fault_cause_name(cause));
	if (error.cause == cause && cause != FAULT_CAUSE_UNKNOWN)
		printf(" 0x%02x | %u |", error.syndrome, error.wc_status);
	else
		fputs(" | |", stdout);
	usual = fault_cause_meaning(cause, error.cause == cause ? error.side : FAULT_SIDE_UNKNOWN);
	end_row(usual);
	for (unsigned int side = FAULT_SIDE_REQUESTER; side <= FAULT_SIDE_RESPONDER; side++) {
		if (fault_cause_meaning(cause, side) == usual)
			continue;
		printf("| `%s`, %s | | |", fault_cause_name(cause), fault_side_name(side));
		end_row(fault_cause_meaning(cause, side));
	}
}

static void
print_vendor_syndromes(void)
{
	const struct fault_vendor_syndrome *row;

	print_table(
		"Vendor syndromes",
		"No table of these is published. A meaning holds only for its row's syndromes "
		"together, and\nanything else is shown as unknown. NCCL and Open MPI print the "
		"vendor syndrome in decimal.",
		"| Device | Syndrome | Vendor syndrome | Hardware syndrome | Meaning | Evidence |");
	for (size_t i = 0; (row = fault_vendor_syndrome_at(i)) != NULL; i++) {
		printf("| %s | 0x%02x | 0x%02x (%u) |", fault_vendor_name(row->vendor),
		       row->syndrome, row->vendor_syndrome, row->vendor_syndrome);
		printf(row->hw_syndrome == FAULT_ANY ? " any |" : " 0x%02x |", row->hw_syndrome);
		printf(" %s | %s |\n", row->meaning, row->evidence);
	}
}

static void
print_gaudi(void)
{
	struct fault_error error;

	print_table("Gaudi's syndromes",
		    "Two published drivers give 0x45 and 0x46 opposite meanings; these are the "
		    "later one's.",
		    "| Syndrome | Cause | Meaning | Look at | Check |");
	for (unsigned int syndrome = 0; syndrome <= UINT8_MAX; syndrome++) {
		fault_from_syndrome(&error, FAULT_VENDOR_GAUDI, syndrome);
		if (error.cause == FAULT_CAUSE_UNKNOWN)
			continue;
		printf("| 0x%02x | `%s` |", syndrome, fault_cause_name(error.cause));
		end_row(fault_error_meaning(&error));
	}
}

static void
print_health(void)
{
	print_table("Health verdicts",
		    "The verdict `syndrome` takes its meaning from the next table, where the "
		    "syndrome is in it.",
		    "| Verdict | Meaning | Look at | Check |");
	for (unsigned int verdict = 0; verdict == 0 || is_named(fault_verdict_name(verdict));
	     verdict++) {
		printf("| `%s` |", fault_verdict_name(verdict));
		end_row(fault_health_meaning(&(struct fault_health){.verdict = verdict}));
	}
	print_table(
		"Health syndromes",
		"The extended syndrome and the assert words mean something only to the vendor. "
		"Severity is a\nsyslog level, and `rfr` means that the firmware asks for a reset.",
		"| `synd` | Name | Meaning | Look at | Check |");
	for (unsigned int syndrome = 1; syndrome <= UINT8_MAX; syndrome++) {
		if (!is_named(fault_health_syndrome_name(syndrome)))
			continue;
		printf("| 0x%02x | `%s` |", syndrome, fault_health_syndrome_name(syndrome));
		end_row(fault_health_syndrome_meaning(syndrome));
	}
}

static void
print_event(const uint8_t *eqe, bool with_subtype)
{
	printf("| 0x%02x |", prm_get(eqe, PRM_EQE_TYPE));
	if (with_subtype)
		printf(" %u", prm_get(eqe, PRM_EQE_SUBTYPE));
	printf(" | `%s` |", fault_event_name(eqe));
	end_row(fault_event_meaning(eqe));
}

static void
print_events(void)
{
	print_table("Device events",
		    "An event of any other type is shown as `unknown`, with its raw bytes.",
		    "| Type | Subtype | Name | Meaning | Look at | Check |");
	for (unsigned int type = 0; type <= UINT8_MAX; type++) {
		uint8_t any[PRM_EQE_BYTES] = {0};
		uint8_t eqe[PRM_EQE_BYTES] = {0};

		prm_set(any, PRM_EQE_TYPE, type);
		prm_set(any, PRM_EQE_SUBTYPE, UINT8_MAX);
		prm_set(eqe, PRM_EQE_TYPE, type);
		for (unsigned int subtype = 0; subtype < UINT8_MAX; subtype++) {
			prm_set(eqe, PRM_EQE_SUBTYPE, subtype);
			if (fault_event_meaning(eqe) != fault_event_meaning(any))
				print_event(eqe, true);
		}
		if (is_named(fault_event_name(any)))
			print_event(any, false);
	}
}

static void
print_commands(void)
{
	const struct fault_command_syndrome *row;

	print_table(
		"Command statuses",
		"The kernel logs each firmware command that fails, with its status and a syndrome.",
		"| Status | Name | Meaning | Look at | Check |");
	for (unsigned int status = 1; status <= UINT8_MAX; status++) {
		if (prm_status_name(status) == NULL)
			continue;
		printf("| 0x%02x | %s |", status, prm_status_name(status));
		end_row(fault_command_status_meaning(status));
	}
	print_table("Command syndromes",
		    "These are a number space of their own, which is not published.",
		    "| Syndrome | Meaning | Evidence |");
	for (size_t i = 0; (row = fault_command_syndrome_at(i)) != NULL; i++)
		printf("| 0x%x | %s | %s |\n", row->syndrome, row->meaning, row->evidence);
}

static void
print_names(const char *title, const char *(*name)(unsigned int))
{
	printf("| %s |", title);
	for (unsigned int value = 0, count = 0; value <= UINT8_MAX; value++)
		if (is_named(name(value)))
			printf("%s 0x%02x `%s`", count++ > 0 ? "," : "", value, name(value));
	puts(" |");
}

void
print_error_reference(void)
{
	print_top("Errors, and what to do about each", "errors");
	print_table(
		"Queue errors",
		"The syndrome is the byte in an error CQE, and the status is what verbs reports "
		"for it; the two\ndiffer from 0x10 up. The requester sends a request and the "
		"responder receives it. \"This host\" is\nthe one that reported the error.",
		"| Cause | Syndrome | Status | Meaning | Look at | Check |");
	for (unsigned int cause = 1; cause <= FAULT_CAUSE_COUNT; cause++)
		print_cause(cause % FAULT_CAUSE_COUNT);
	print_vendor_syndromes();
	print_gaudi();
	print_health();
	print_events();
	print_commands();
	print_table(
		"Other names",
		"QP types and states are in the device's numbering, which is not that of verbs.",
		"| Field | Values |");
	print_names("`wqe_opcode`", fault_wqe_opcode_name);
	print_names("`qp_type`", fault_qp_type_name);
	print_names("`qp_state`", fault_qp_state_name);
}

void
print_counter_reference(void)
{
	const struct fault_counter_group *group;

	print_top("Counters, and what to do when they rise", "counters");
	puts("\nA counter with nothing to check rises in normal use. A device has only some of "
	     "these, and one\nthat it lacks is absent, not 0. The mlx4 equivalents rest on "
	     "published descriptions and, for\ncounters that sysfs does not show, on names and "
	     "order alone.");
	for (size_t i = 0; (group = fault_counter_group_at(i)) != NULL; i++) {
		char scope[FINDING_MESSAGE_SIZE];

		snprintf(scope, sizeof(scope), "These cover %s.", group->scope);
		print_table(group->title, scope,
			    "| Counter | Counts | On mlx4 | When it rises, check |");
		for (const struct fault_counter *counter = group->counters;
		     counter < group->counters + group->count; counter++)
			printf("| `%s` | %s%s | %s | %s |\n", counter->name, counter->meaning,
			       counter->gauge ? " (a gauge)" : "", counter->mlx4 ?: "",
			       counter->check ?: "");
	}
}

/* Markdown would take a bar for the end of a cell. */
static void
print_cell(const char *text)
{
	fputs(" `", stdout);
	for (; *text != '\0'; text++)
		printf("%s%c", *text == '|' ? "\\" : "", *text);
	fputs("` |", stdout);
}

static void
print_statement(const struct pattern *pattern)
{
	struct finding event = {pattern->printer, .function = pattern->function,
				.signal = pattern->signal, .detail = pattern->symptom,
				.value = pattern->value};
	char name[FINDING_TEXT_SIZE];

	printf("| %s |", pattern->printer->name);
	print_cell(pattern->function);
	print_cell(pattern->sample);
	if (pattern->signal != SIGNAL_NONE) {
		finding_event_name(&event, name);
		printf(" `%s` |\n", name);
	} else {
		printf(" %s |\n", pattern->role == READS       ? "readings"
				  : pattern->call != CALL_NONE ? "by its errno"
							       : "a queue error");
	}
}

static void
print_symptom(const struct diagnosis_symptom *symptom)
{
	fputs("| `", stdout);
	for (const char *c = symptom->name; *c != '\0'; c++)
		putchar(tolower(*c));
	printf("` | %s |", symptom->summary);
	for (size_t i = 0; i < DIAGNOSIS_MAX_SUSPECTS && symptom->suspects[i].cause != CAUSE_NONE;
	     i++)
		printf("%s `%s`", i > 0 ? "," : "",
		       diagnosis_cause_name(symptom->suspects[i].cause));
	puts(" |");
}

void
print_statement_reference(void)
{
	puts("<!-- Written by `dpdk-nicdiag explain --reference statements`; change the patterns "
	     "instead. -->\n"
	     "# Statements that explain reads\n\n"
	     "These are besides the queue errors, health reports and counters in "
	     "[explain.md](explain.md).");
	print_table("Statements",
		    "Each sample follows the function's format, with values that are made up.",
		    "| Program | Function | Sample | Read as |");
	for (const struct pattern *const *table = pattern_tables; *table != NULL; table++)
		for (const struct pattern *pattern = *table; pattern->keyword != NULL; pattern++)
			if (pattern->sample != NULL)
				print_statement(pattern);
	print_table("Symptoms", "Each cause becomes a diagnosis, with the check that settles it.",
		    "| Symptom | What failed | Usual causes, the likeliest first |");
	for (size_t i = 0; i < SYMPTOM_COUNT; i++)
		print_symptom(&diagnosis_symptoms[i]);
}
