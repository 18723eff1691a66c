/* SPDX-License-Identifier: BSD-3-Clause */

/* The text form: the first error, what it means, where to look and what to check; then the rest. */

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "cli.h"
#include "output.h"
#include "prm.h"

#define LABEL_WIDTH 10
#define INDENT (2 + LABEL_WIDTH)
#define MIN_COLUMNS 40
#define MAX_IN_FULL 8 /* further groups get one line each */
#define MAX_IN_BRIEF 20
#define CLOCK_ERROR_NS (3 * (int64_t)NS_PER_SEC) /* between two hosts */

void
list_add(struct list *list, const char *format, ...)
{
	char phrase[ITEM_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(phrase, sizeof(phrase), format, args);
	va_end(args);
	snprintf(list->text + list->length, sizeof(list->text) - list->length, "%s%s",
		 list->length > 0 ? ", " : "", phrase);
	list->length = strlen(list->text);
}

static void
list_hex(struct list *list, const char *label, const struct finding *finding,
	 enum finding_number number)
{
	if (finding_has(finding, number))
		list_add(list, "%s 0x%" PRIx64, label, finding->numbers[number]);
}

static void
list_decimal(struct list *list, const char *label, const struct finding *finding,
	     enum finding_number number)
{
	if (finding_has(finding, number))
		list_add(list, "%s %" PRIu64, label, finding->numbers[number]);
}

static void
list_text(struct list *list, const char *label, const char *text)
{
	if (text != NULL)
		list_add(list, "%s%s%s", label, *label != '\0' ? " " : "", text);
}

void
print_item(FILE *out, const char *label, const char *format, ...)
{
	char buffer[ITEM_SIZE];
	const char *text = buffer;
	struct winsize terminal;
	size_t width = SIZE_MAX;
	va_list args;

	va_start(args, format);
	vsnprintf(buffer, sizeof(buffer), format, args);
	va_end(args);
	if (ioctl(fileno(out), TIOCGWINSZ, &terminal) == 0 && terminal.ws_col >= MIN_COLUMNS)
		width = terminal.ws_col - INDENT - 1;
	for (; *text != '\0'; label = "") {
		const char *space = strlen(text) > width ? memrchr(text, ' ', width + 1) : NULL;
		size_t length = space != NULL ? (size_t)(space - text) : strlen(text);

		fprintf(out, "  %-*s%.*s\n", LABEL_WIDTH, label, (int)length, text);
		text += length + (space != NULL);
	}
}

static void
print_meaning(FILE *out, const struct fault_meaning *meaning)
{
	print_item(out, "Meaning", "%s", meaning->meaning);
	if (strcmp(meaning->check, "nothing") == 0)
		return;
	print_item(out, "Look at", "%s", meaning->look_at);
	print_item(out, "Check", "%s", meaning->check);
}

static void
print_error_title(FILE *out, const struct finding *finding)
{
	struct fault_error error;
	uint32_t queue;

	finding_error(finding, &error);
	fputs(error.cause == FAULT_CAUSE_UNKNOWN ? "an error of unknown cause"
						 : fault_cause_name(error.cause),
	      out);
	if (finding_queue(finding, &queue)) {
		fputs(" on ", out);
		for (const char *name = error.queue_type == FAULT_QUEUE_UNKNOWN
						? "q"
						: fault_queue_name(error.queue_type);
		     *name != '\0'; name++)
			fputc(toupper(*name), out);
		fprintf(out, " 0x%" PRIx32, queue);
	}
	if (error.side != FAULT_SIDE_UNKNOWN)
		fprintf(out, " (%s)", fault_side_name(error.side));
}

static void
print_title(FILE *out, const struct finding *finding)
{
	const char *command = finding_command(finding) ?: finding_text(finding, T_operation);
	char name[FINDING_TEXT_SIZE];
	struct fault_health health;

	switch (finding->printer->kind) {
	case FINDING_ERROR:
		print_error_title(out, finding);
		break;
	case FINDING_HEALTH:
		finding_health(finding, &health);
		fprintf(out, "firmware health: %s",
			health.verdict == FAULT_HEALTH_SYNDROME &&
					strcmp(fault_health_syndrome_name(
						       fault_health_syndrome(&health)),
					       "unknown") != 0
				? fault_health_syndrome_name(fault_health_syndrome(&health))
				: fault_verdict_name(health.verdict));
		break;
	case FINDING_COMMAND:
		fprintf(out, "firmware command %s%s%s", command ?: "", command != NULL ? " " : "",
			finding_has(finding, N_timed_out) ? "timed out" : "failed");
		break;
	default:
		finding_event_name(finding, name);
		fputs(name, out);
	}
}

struct list
origin_of(const struct answer *answer, const struct finding *finding)
{
	const char *host = host_real(finding->host)->name;
	struct list list = {.length = 0};

	list_text(&list, "host", finding_text(finding, T_host) ?: *host != '\0' ? host : NULL);
	list_text(&list, "", finding_text(finding, T_ibdev));
	list_decimal(&list, "port", finding, N_port);
	list_text(&list, "", finding_text(finding, T_pci));
	list_text(&list, "", finding_text(finding, T_netdev));
	list_text(&list, "", finding_text(finding, T_interface));
	list_decimal(&list, "pid", finding, N_pid);
	list_text(&list, "in", answer->many_files ? finding->file : NULL);
	return list;
}

static void
print_vendor_syndrome(FILE *out, const struct finding *finding, const struct fault_error *error)
{
	const struct fault_vendor_syndrome *known = fault_vendor_syndrome_find(error);
	const struct fault_vendor_syndrome *supposed = finding_if_mlx5(error);
	uint32_t value = error->vendor_syndrome;

	if (finding_has(finding, N_vendor_syndrome_if_hex))
		print_item(out, "Vendor",
			   "the base is ambiguous: syndrome 0x%" PRIx64
			   " if it was printed in hex, 0x%" PRIx64 " if in decimal",
			   finding->numbers[N_vendor_syndrome_if_hex],
			   finding_get(finding, N_vendor_syndrome_if_decimal));
	else if (!(error->present & FAULT_HAS_VENDOR_SYNDROME))
		return;
	else if (known != NULL)
		print_item(out, "Vendor", "syndrome 0x%02" PRIx32 ": %s (evidence: %s)", value,
			   known->meaning, known->evidence);
	else if (supposed != NULL && strcmp(supposed->meaning, "unknown") != 0)
		print_item(out, "Vendor",
			   "syndrome 0x%02" PRIx32 ", if the device is an mlx5: %s (evidence: %s)",
			   value, supposed->meaning, supposed->evidence);
	else
		print_item(out, "Vendor", "syndrome 0x%02" PRIx32 ": unknown%s", value,
			   error->vendor == FAULT_VENDOR_OTHER ? " (the device is another vendor's)"
							       : "");
}

static void
print_error(FILE *out, const struct finding *finding)
{
	struct list list = {.length = 0};
	struct fault_error error;

	finding_error(finding, &error);
	if (error.present & FAULT_HAS_SYNDROME)
		list_add(&list, "syndrome 0x%02x", error.syndrome);
	if (error.present & FAULT_HAS_WC_STATUS)
		list_add(&list, "status %u (%s)", error.wc_status,
			 fault_wc_status_name(error.wc_status));
	list_hex(&list, "hardware syndrome", finding, N_hw_syndrome);
	list_hex(&list, "CQ syndrome", finding, N_cq_syndrome);
	list_text(&list, "QP type", finding_text(finding, T_qp_type));
	list_hex(&list, "WQE", finding, N_wqe_counter);
	if (error.present & FAULT_HAS_WQE_OPCODE)
		list_add(&list, "opcode 0x%02x (%s)", error.wqe_opcode,
			 fault_wqe_opcode_name(error.wqe_opcode));
	list_text(&list, "operation", finding_text(finding, T_operation));
	list_hex(&list, "wr_id", finding, N_wr_id);
	if (!finding_has(finding, N_cq_syndrome))
		list_hex(&list, "CQ", finding, N_cqn);
	print_item(out, "Evidence", "%s", list.text);
	print_vendor_syndrome(out, finding, &error);
}

static void
print_health(FILE *out, const struct finding *finding)
{
	struct list list = {.length = 0};
	struct fault_health health;

	finding_health(finding, &health);
	if (health.verdict == FAULT_HEALTH_ALL_ONES)
		return;
	list_hex(&list, "synd", finding, N_synd);
	list_hex(&list, "ext_synd", finding, N_ext_synd);
	list_decimal(&list, "severity", finding, N_severity);
	list_text(&list, "", finding_get(finding, N_rfr) ? "the firmware asks for a reset" : NULL);
	list_text(&list, "", health.stalled ? "heartbeat stopped" : NULL);
	list_decimal(&list, "fatal sensor", finding, N_fatal_sensor);
	list_text(&list, "", fault_chip_name(finding_get(finding, N_hw_id)));
	list_text(&list, "firmware", finding_text(finding, T_fw_ver));
	list_text(&list, "reporter", finding_text(finding, T_reporter));
	list_decimal(&list, "errors", finding, N_errors);
	list_decimal(&list, "recoveries", finding, N_recoveries);
	print_item(out, "Evidence", "%s", list.text);
}

static void
print_command(FILE *out, const struct finding *finding)
{
	uint64_t syndrome = finding_get(finding, N_cmd_syndrome);
	const struct fault_command_syndrome *known = fault_command_syndrome_find(syndrome);
	uint64_t status = finding_get(finding, N_cmd_status);
	struct list list = {.length = 0};

	list_hex(&list, "opcode", finding, N_opcode);
	list_hex(&list, "op_mod", finding, N_op_mod);
	if (finding_has(finding, N_cmd_status))
		list_add(&list, "status 0x%" PRIx64 " (%s)", status,
			 prm_status_name(status) ?: "unknown");
	print_item(out, "Evidence", "%s", list.text);
	if (known != NULL)
		print_item(out, "Vendor", "syndrome 0x%" PRIx64 ": %s (evidence: %s)", syndrome,
			   known->meaning, known->evidence);
	else if (finding_has(finding, N_cmd_syndrome))
		print_item(out, "Vendor", "syndrome 0x%" PRIx64 ": unknown", syndrome);
}

static void
print_event(FILE *out, const struct finding *finding)
{
	struct list list = {.length = 0};

	list_decimal(&list, "module", finding, N_module);
	list_text(&list, "reporter", finding_text(finding, T_reporter));
	list_decimal(&list, "errors", finding, N_errors);
	list_decimal(&list, "recoveries", finding, N_recoveries);
	print_item(out, "Evidence", "%s", list.text);
}

static void
print_repeats(FILE *out, const char *label, const struct group *group)
{
	const char *on = group->queue_count == 0   ? ""
			 : group->queue_count == 1 ? ", on queue "
						   : ", on queues ";
	struct list queues = {.length = 0};

	for (unsigned int i = 0; i < group->queue_count; i++)
		list_add(&queues, "0x%" PRIx32, group->queues[i]);
	if (group->count == 1)
		print_item(out, label, "one, at line %" PRIu64 "%s%s", group->first.line, on,
			   queues.text);
	else
		print_item(out, label,
			   "%" PRIu64 " in all, from line %" PRIu64 " to line %" PRIu64 "%s%s%s",
			   group->count, group->first.line, group->last_line, on, queues.text,
			   group->more_queues ? " and others" : "");
}

static void
print_group(const struct answer *answer, const char *heading, enum cli_style style,
	    const struct group *group)
{
	FILE *out = answer->out;
	static void (*const details[])(FILE *, const struct finding *) = {
		[FINDING_ERROR] = print_error,
		[FINDING_HEALTH] = print_health,
		[FINDING_COMMAND] = print_command,
		[FINDING_EVENT] = print_event,
	};
	const struct finding *finding = &group->first;
	struct list origin = origin_of(answer, finding);
	struct list peer = {.length = 0};

	fprintf(out, "%s%s, line %" PRIu64 ": ", cli_style(style), heading, finding->line);
	print_title(out, finding);
	fprintf(out, "%s\n", cli_style(CLI_PLAIN));
	print_meaning(out, finding_meaning(finding));
	list_add(&origin, "printed by %s", finding->printer->name);
	print_item(out, "Where", "%s", origin.text);
	list_text(&peer, "", finding_text(finding, T_peer));
	list_hex(&peer, "QP", finding, N_peer_qpn);
	print_item(out, "Peer", "%s", peer.text);
	details[finding->printer->kind](out, finding);
	print_item(out, "Note", "%s", finding->note ?: "");
	if (group->count > 1)
		print_repeats(out, "Repeats", group);
}

static void
print_briefly(const struct answer *answer, const struct group *group)
{
	FILE *out = answer->out;
	struct list origin = origin_of(answer, &group->first);

	fprintf(out, "  line %" PRIu64 ": ", group->first.line);
	print_title(out, &group->first);
	fprintf(out, "%s%s", origin.length > 0 ? ", " : "", origin.text);
	if (finding_text(&group->first, T_peer) != NULL)
		fprintf(out, ", peer %s", group->first.texts[T_peer]);
	if (group->count > 1)
		fprintf(out, ", %" PRIu64 " times", group->count);
	fputc('\n', out);
}

/* The diagnoses quote these where they matter. */
static bool
is_routine(const struct finding *finding)
{
	return finding->printer->kind == FINDING_EVENT && finding->function != NULL;
}

static bool
is_failure(const struct finding *finding)
{
	struct fault_health health;

	if (finding->printer->kind != FINDING_HEALTH)
		return finding->printer->kind != FINDING_EVENT;
	finding_health(finding, &health);
	return health.verdict != FAULT_HEALTH_OK;
}

/* Starts a paragraph. */
static void
separate(FILE *out, bool *any)
{
	if (*any)
		fputc('\n', out);
	*any = true;
}

static bool
explained_before(const struct summary *summary, const struct group *group)
{
	for (const struct group *other = summary->groups; other < group; other++)
		if (!is_routine(&other->first) &&
		    finding_meaning(&other->first) == finding_meaning(&group->first) &&
		    finding_get(&other->first, N_vendor_syndrome) ==
			    finding_get(&group->first, N_vendor_syndrome) &&
		    finding_get(&other->first, N_cmd_syndrome) ==
			    finding_get(&group->first, N_cmd_syndrome) &&
		    finding_get(&other->first, N_ext_synd) ==
			    finding_get(&group->first, N_ext_synd))
			return true;
	return false;
}

static void
print_others(const struct answer *answer, const struct group *first, bool *any)
{
	const struct summary *summary = &answer->summary;
	FILE *out = answer->out;
	const struct group *end = summary->groups + summary->group_count;
	bool brief[MAX_GROUPS] = {false};
	unsigned int in_full = 0, briefs = 0;

	for (const struct group *group = summary->groups; group < end; group++) {
		bool failure = is_failure(&group->first);

		if (group == first || is_routine(&group->first))
			continue;
		if ((in_full >= MAX_IN_FULL && group->first.printer->kind != FINDING_HEALTH) ||
		    explained_before(summary, group)) {
			brief[group - summary->groups] = true;
			continue;
		}
		in_full++;
		separate(out, any);
		print_group(answer,
			    failure	    ? "Then"
			    : first == NULL ? "Found"
			    : group < first ? "Before it"
					    : "Also",
			    failure ? CLI_WARNING : CLI_BOLD, group);
	}
	for (unsigned int i = 0; i < summary->group_count; i++) {
		if (brief[i] && briefs++ == 0)
			fprintf(out, "\n%sMore, in brief:%s\n", cli_style(CLI_BOLD),
				cli_style(CLI_PLAIN));
		if (brief[i] && briefs <= MAX_IN_BRIEF)
			print_briefly(answer, &summary->groups[i]);
	}
	if (briefs > MAX_IN_BRIEF)
		fprintf(out, "  and %u more, which --json lists\n", briefs - MAX_IN_BRIEF);
}

/* Times decide where they are further apart than clocks differ, and otherwise the input's order. */
static const struct group *
first_failure(const struct answer *answer)
{
	const struct group *first = NULL;
	int64_t first_ns = 0;

	for (unsigned int i = 0; i < answer->summary.group_count; i++) {
		const struct group *group = &answer->summary.groups[i];
		const struct host *host = host_real(group->first.host);
		int64_t ns = hosts_wall_time(&answer->hosts, host, group->first.moment);

		if (is_failure(&group->first) &&
		    (first == NULL ||
		     (ns != 0 && ns + (host == host_real(first->first.host) ? (int64_t)NS_PER_SEC
									    : CLOCK_ERROR_NS) <
					 first_ns))) {
			first = group;
			first_ns = ns;
		}
	}
	return first;
}

void
print_summary(const struct answer *answer)
{
	const struct summary *summary = &answer->summary;
	const struct group *first = first_failure(answer);
	FILE *out = answer->out;
	bool any = false;

	/* Among many hosts, the first error is a bystander's. */
	if (answer->diagnoses.inquiry.many_hosts) {
		fprintf(out, "--json lists all %" PRIu64 " findings.\n", answer->findings);
		return;
	}
	if (first != NULL) {
		separate(out, &any);
		print_group(answer, "First error", CLI_BAD, first);
		if (summary->flushes.count > 0)
			print_repeats(out, "Flushes", &summary->flushes);
	} else if (summary->flushes.count > 0) {
		separate(out, &any);
		fputs("The input has only flushes: the first error, if there was one, is not in "
		      "it.\n",
		      out);
		print_group(answer, "First flush", CLI_WARNING, &summary->flushes);
	}
	print_others(answer, first, &any);
	for (unsigned int i = 0; i < summary->listing_count; i++) {
		separate(out, &any);
		print_listing(answer, &summary->listings[i].finding);
	}
	for (unsigned int i = 0; i < summary->state_count; i++) {
		separate(out, &any);
		print_state(answer, &summary->states[i].finding);
	}
	if (summary->trace_count > 0) {
		separate(out, &any);
		print_traces(out, summary);
	}
	if (summary->ungrouped > 0)
		fprintf(out,
			"\n%" PRIu64
			" more findings of other sorts are not shown; --json lists them.\n",
			summary->ungrouped);
}
