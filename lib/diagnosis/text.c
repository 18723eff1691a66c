/* SPDX-License-Identifier: BSD-3-Clause */

/* A diagnosis in words and as fields. It may come from a damaged journal. */

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "engine.h"
#include "symptoms.h"

#define NAME_SIZE 64
#define SHORTEST_RATE_MS 500 /* a rise in less time says little about a rate */
#define FEWEST_FOR_RATE 10 /* and so do fewer events */
#define NAME_OF(names, value) ((value) < UTIL_DIM(names) ? (names)[value] : "unknown")
#define SIZED(array) array, sizeof(array)

struct line {
	char *text;
	size_t size;
	size_t length;
};

static void UTIL_PRINTF(2) add(struct line *line, const char *format, ...)
{
	va_list args;

	if (line->length >= line->size)
		return;
	va_start(args, format);
	line->length += (size_t)vsnprintf(line->text + line->length, line->size - line->length,
					  format, args);
	va_end(args);
}

static void
add_escaped(struct line *line, const char *text, size_t size)
{
	if (line->length < line->size)
		line->length += util_escape(line->text + line->length, line->size - line->length,
					    text, strnlen(text, size));
}

/* The reader will paste this into a shell, so a name that is not plain gives way to @otherwise. */
static void
add_word(struct line *line, const char *word, size_t size, const char *otherwise)
{
	size_t length = strnlen(word, size);
	bool plain = length > 0 && word[0] != '-';

	for (size_t i = 0; i < length; i++)
		plain = plain && isascii(word[i]) && (isalnum(word[i]) || strchr("_-.:", word[i]));
	if (plain)
		add(line, "%.*s", (int)length, word);
	else
		add(line, "%s", otherwise);
}

static const char *
check_of(const struct diagnosis *diagnosis)
{
	unsigned int signal = diagnosis->evidence[0].name.signal;

	if (signal == SIGNAL_FW_HEALTH)
		return fault_health_syndrome_meaning(diagnosis->detail & HEALTH_SYNDROME_MASK)
			->check;
	/* A counter has no detail, but the first name of its signal is that of the error's cause.
	 */
	for (unsigned int cause = 0; diagnosis->detail == 0 && cause < FAULT_CAUSE_COUNT; cause++) {
		char name[NAME_SIZE];

		diagnosis_signal_name((struct diagnosis_name){signal}, SIZED(name));
		if (strcmp(name, fault_cause_name(cause)) == 0)
			return fault_cause_meaning(cause, FAULT_SIDE_UNKNOWN)->check;
	}
	return fault_cause_meaning(diagnosis->detail & 0xff, diagnosis->detail >> 8)->check;
}

static bool
skip(const char **text, const char *word)
{
	if (strncmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static void
add_template(struct line *line, const struct diagnosis *diagnosis, const char *text)
{
	const struct diagnosis_subject *subject = &diagnosis->subject;

	while (*text != '\0') {
		int plain = 1 + (int)strcspn(text + 1, "$");

		if (skip(&text, "$NETDEV")) {
			add_word(line, SIZED(subject->netdev), "NETDEV");
		} else if (skip(&text, "$DEVICE")) {
			add_word(line, SIZED(subject->device), "DEVICE");
		} else if (skip(&text, "$PCI")) {
			add_word(line, SIZED(subject->pci), "PCI_ADDRESS");
		} else if (skip(&text, "$PEER")) {
			add_word(line, SIZED(diagnosis->peer), "PEER");
		} else if (skip(&text, "$CHECK")) {
			add(line, "%s", check_of(diagnosis));
		} else {
			add(line, "%.*s", plain, text);
			text += plain;
		}
	}
}

static void
add_summary_or_action(struct line *line, const struct diagnosis *diagnosis, bool action)
{
	const struct cause *cause = diagnosis_cause_row(diagnosis->cause, NULL);
	const char *text = NULL;

	if (cause == NULL) {
		add(line, action ? "Open this with a newer nicdiag." : "An unknown cause");
		return;
	}
	if (diagnosis->rule == RULE_SYMPTOM && diagnosis->detail < SYMPTOM_COUNT &&
	    diagnosis->suspect >= 1 && diagnosis->suspect <= DIAGNOSIS_MAX_SUSPECTS) {
		const struct diagnosis_symptom *symptom = &diagnosis_symptoms[diagnosis->detail];

		text = action ? symptom->suspects[diagnosis->suspect - 1].check : symptom->summary;
	}
	FOREACH_RULE(cause, rule)
		if (rule - cause->rules == diagnosis->rule)
			text = action ? rule->action : rule->summary;
	if (text == NULL)
		text = action ? cause->action : cause->meaning;
	add_template(line, diagnosis, text);
	/* Under VFIO, or in a pod's own namespace, there is nothing for ethtool to ask. */
	if (action && diagnosis->origin == ORIGIN_DEVICE && diagnosis->subject.netdev[0] == '\0' &&
	    strstr(text, "ethtool") != NULL)
		add(line, " This port has no netdev here: `dpdk-nicdiag status` has the readings.");
	/* One symptom gives several diagnoses, which must not all read the same. */
	if (!action && diagnosis->suspect > 1)
		add(line, ". Another usual cause: %c%s", tolower(cause->meaning[0]),
		    cause->meaning + 1);
}

static void
add_rate(struct line *line, const struct diagnosis_evidence *evidence, enum diagnosis_unit unit)
{
	double seconds = evidence->span_ms / 1e3;
	double rate = (double)evidence->value / seconds;
	char text[NAME_SIZE];

	add(line, seconds < 10 ? " in %.2g s" : " in %.0f s", seconds);
	if (unit == UNIT_MICROSECONDS) {
		add(line, " (%.0f%% of the time)", MIN(rate / 1e4, 100));
	} else if (evidence->value >= FEWEST_FOR_RATE && rate >= 10 && rate < 1e18) {
		diagnosis_format_value(UNIT_NONE, (int64_t)(rate + 0.5), SIZED(text));
		add(line, " (%s/s)", text);
	} else if (evidence->value >= FEWEST_FOR_RATE) {
		add(line, " (%.2g/s)", rate);
	}
}

static void
add_one_evidence(struct line *line, const struct diagnosis_evidence *evidence)
{
	static const char *const fec[] = {"unknown", "none",	"Firecode",
					  "RS(528)", "RS(544)", "RS"};
	unsigned int signal = evidence->name.signal;
	enum diagnosis_unit unit = diagnosis_signal_unit(signal);
	uint32_t code = (uint32_t)evidence->value;
	char name[NAME_SIZE], value[NAME_SIZE];

	diagnosis_signal_name(evidence->name, SIZED(name));
	diagnosis_format_value(unit, evidence->value, SIZED(value));
	if (signal == SIGNAL_FW_HEALTH)
		add(line, "%s %s", name, fault_verdict_name(code));
	else if (signal == SIGNAL_LINK_FEC)
		add(line, "%s %s", name, NAME_OF(fec, code));
	else if (signal == SIGNAL_LINK_REASON && diagnosis_link_reason(code) != NULL)
		add(line, "%s %" PRIu32 " (%s)", name, code, diagnosis_link_reason(code));
	else if (signal == SIGNAL_SYMPTOM)
		add(line, "%s message%s", value, evidence->value == 1 ? "" : "s");
	else
		add(line, "%s %s%s", name, evidence->span_ms != 0 ? "+" : "", value);
	if (evidence->span_ms >= SHORTEST_RATE_MS)
		add_rate(line, evidence, unit);
}

static void
add_evidence(struct line *line, const struct diagnosis *diagnosis)
{
	for (unsigned int i = 0; i < DIAGNOSIS_MAX_EVIDENCE; i++) {
		if (diagnosis->evidence[i].name.signal == SIGNAL_NONE)
			break;
		/* These are the messages that the first piece of evidence was read from. */
		if (i > 0 && diagnosis->evidence[i].name.signal == SIGNAL_SYMPTOM &&
		    diagnosis->evidence[i].value == diagnosis->evidence[0].value)
			continue;
		add(line, "%s", i > 0 ? "; " : "");
		add_one_evidence(line, &diagnosis->evidence[i]);
		if (i == 0 && diagnosis->note[0] != '\0') {
			add(line, ": ");
			add_escaped(line, SIZED(diagnosis->note));
		}
	}
	if (diagnosis->has_queue)
		add(line, "; first on queue 0x%" PRIx32, diagnosis->queue);
	if (diagnosis->peer[0] != '\0') {
		add(line, "; peer ");
		add_escaped(line, SIZED(diagnosis->peer));
	}
}

static void
add_effects(struct line *line, const struct diagnosis *diagnosis)
{
	const char *separator = "";
	char count[NAME_SIZE];

	for (unsigned int i = 0; i < DIAGNOSIS_MAX_EFFECTS; i++, separator = ", ") {
		const struct diagnosis_effect *effect = &diagnosis->effects[i];

		if (effect->cause == CAUSE_NONE)
			break;
		add(line, "%s%s", separator, diagnosis_cause_name(effect->cause));
		diagnosis_format_value(UNIT_NONE, effect->count, SIZED(count));
		if (effect->count > 1)
			add(line, " (%s)", count);
	}
	if (diagnosis->flushes)
		add(line, "%sflushed work requests", separator);
}

static void
add_part(struct line *line, const struct diagnosis *diagnosis, enum diagnosis_text which)
{
	if (which == DIAGNOSIS_EVIDENCE)
		add_evidence(line, diagnosis);
	else if (which == DIAGNOSIS_EFFECTS)
		add_effects(line, diagnosis);
	else
		add_summary_or_action(line, diagnosis, which == DIAGNOSIS_ACTION);
}

static struct line
start_line(char *text, size_t size)
{
	if (size > 0)
		text[0] = '\0';
	return (struct line){text, size};
}

void
diagnosis_text(const struct diagnosis *diagnosis, enum diagnosis_text which, char *text,
	       size_t size)
{
	struct line line = start_line(text, size);

	add_part(&line, diagnosis, which);
}

void
diagnosis_describe(const struct diagnosis *diagnosis, char *text, size_t size)
{
	struct line line = start_line(text, size);

	add(&line, "%s", diagnosis_cause_name(diagnosis->cause));
	if (diagnosis->active)
		add(&line, " (%s, %s): ", diagnosis_confidence_name(diagnosis->confidence),
		    diagnosis_where_name(diagnosis->where));
	else if (diagnosis->explained_by != CAUSE_NONE)
		add(&line, " is explained by %s: ", diagnosis_cause_name(diagnosis->explained_by));
	else
		add(&line, " has ended; it was: ");
	add_part(&line, diagnosis, DIAGNOSIS_SUMMARY);
	add(&line, ". Evidence: ");
	add_evidence(&line, diagnosis);
	if (diagnosis->effects[0].cause != CAUSE_NONE || diagnosis->flushes) {
		add(&line, ". It explains: ");
		add_effects(&line, diagnosis);
	}
	add(&line, ".");
	if (diagnosis->active) {
		add(&line, " ");
		add_part(&line, diagnosis, DIAGNOSIS_ACTION);
	}
}

static void
send_text(const struct diagnosis *diagnosis, struct util_fields *fields, const char *name,
	  enum diagnosis_text which)
{
	char text[DIAGNOSIS_TEXT_SIZE];

	diagnosis_text(diagnosis, which, SIZED(text));
	fields->text(fields, name, text);
}

static bool
send_name(struct util_fields *fields, const char *name, const char *value, size_t size)
{
	char text[4 * NAME_SIZE + 1];

	if (util_escape(SIZED(text), value, strnlen(value, size)) == 0)
		return false;
	fields->text(fields, name, text);
	return true;
}

void
diagnosis_record_fields(const struct diagnosis *diagnosis, struct util_fields *fields)
{
	const struct diagnosis_subject *subject = &diagnosis->subject;
	/* The fields host and device name what is at fault, which may not be what saw it. */
	bool remote = diagnosis->where == WHERE_PEER;
	const char *device = remote ? "seen_on" : "device";

	fields->text(fields, "cause", diagnosis_cause_name(diagnosis->cause));
	fields->text(fields, "where", diagnosis_where_name(diagnosis->where));
	fields->text(fields, "confidence", diagnosis_confidence_name(diagnosis->confidence));
	send_text(diagnosis, fields, "evidence", DIAGNOSIS_EVIDENCE);
	send_text(diagnosis, fields, "effects", DIAGNOSIS_EFFECTS);
	send_text(diagnosis, fields, "action", DIAGNOSIS_ACTION);
	fields->number(fields, "active", diagnosis->active != 0);
	fields->number(fields, "id", diagnosis->id);
	if (diagnosis->clock != DIAGNOSIS_CLOCK_NONE)
		fields->number(fields, "since_ns", diagnosis->since_ns);
	if (remote)
		send_name(fields, "host", SIZED(diagnosis->peer));
	send_name(fields, remote ? "seen_by" : "host", SIZED(subject->host));
	if (!send_name(fields, device, SIZED(subject->device)) &&
	    !send_name(fields, device, SIZED(subject->netdev)))
		send_name(fields, device, SIZED(subject->pci));
	if (diagnosis->explained_by != CAUSE_NONE)
		fields->text(fields, "explained_by", diagnosis_cause_name(diagnosis->explained_by));
}

void
diagnosis_fields(const struct diagnosis *diagnosis, struct util_fields *fields)
{
	fields->number(fields, "level", diagnosis->level);
	send_text(diagnosis, fields, "summary", DIAGNOSIS_SUMMARY);
	diagnosis_record_fields(diagnosis, fields);
}

const char *
diagnosis_where_name(unsigned int where)
{
	static const char *const names[] = {"application", "host", "nic", "link", "fabric", "peer"};

	return NAME_OF(names, where);
}

const char *
diagnosis_confidence_name(unsigned int confidence)
{
	static const char *const names[] = {"certain", "likely", "possible"};

	return NAME_OF(names, confidence);
}

const char *
diagnosis_level_name(unsigned int level)
{
	static const char *const names[] = {"emergency", "alert",  "critical", "error",
					    "warning",	 "notice", "info",     "debug"};

	return NAME_OF(names, level);
}
