/* SPDX-License-Identifier: BSD-3-Clause */

/* The self-test's questions and answers, as a Markdown table or as JSON. */

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "selftest.h"

#define NOT_TRIED "not tried"
#define NAME_WIDTH 20
#define QUESTION_WIDTH 51
#define RESULT_WIDTH 9

struct row {
	const char *name;
	const char *question;
	const char *never; /* why it is not tried on any device */
};

static const struct row rows[] = {
	[Q_DEVX] = {"devx", "Does a DevX context open?"},
	[Q_USER_REGISTERS] = {"access_register_user", "Is command 0xb0c advertised?"},
	[Q_READ_MCAM] = {"read_mcam", "May we read MCAM?"},
	[Q_READ_MTRC_CAP] = {"read_mtrc_cap", "May we read MTRC_CAP?"},
	[Q_READ_MTRC_CONF] = {"read_mtrc_conf", "May we read MTRC_CONF?"},
	[Q_READ_MTRC_CTRL] = {"read_mtrc_ctrl", "May we read MTRC_CTRL?"},
	[Q_READ_MTRC_STDB] = {"read_mtrc_stdb", "May we read the strings?"},
	[Q_READ_MTIM] = {"read_mtim", "May we read the trace mask and level?"},
	[Q_READ_PPCNT] = {"read_ppcnt", "May we read the port's counters?"},
	[Q_REFUSALS_COUNTED] = {"refusals_counted", "Do refused reads raise invalid_command?"},
	[Q_TRACER_LISTED] = {"tracer", "Does MCAM list the tracer?"},
	[Q_MTIM_LISTED] = {"mtim", "Does MCAM list MTIM?"},
	[Q_CORE_DUMP_LISTED] = {"core_dump", "Is a core dump advertised?"},
	[Q_TRACE_TO_MEMORY] = {"trace_to_memory", "Can the tracer write to memory?"},
	[Q_TRC_VER] = {"trc_ver", "Which version is the tracer?"},
	[Q_TRACE_BUFFER] = {"log_max_trace_pages",
			    "How large may its buffer be, as log2 of pages?"},
	[Q_EVENT_CAP] = {"event_cap", "Does firmware list the events that users may have?"},
	[Q_EVENT_TRACER] = {"event_0x26", "May we subscribe to tracer events?"},
	[Q_EVENT_GENERAL] = {"event_0x22", "May we subscribe to general events?"},
	[Q_EVENT_MODULE] = {"event_0x16", "May we subscribe to module events?"},
	[Q_EVENT_TEMPERATURE] = {"event_0x17", "May we subscribe to temperature warnings?"},
	[Q_VNIC_COUNTERS] = {"vnic_counters", "May we read the vNIC counters?"},
	[Q_CONGESTION_COUNTERS] = {"congestion_counters", "May we read the congestion counters?"},
	[Q_SAME_CLOCK] = {"same_clock", "Is the tracer's clock the free-running timer?"},
	[Q_HEALTH_COUNTER] = {"health_counter", "Does the health counter move?"},
	[Q_OWNERSHIP_SCOPE] = {"ownership", "Is the tracer's owner a function or a uid?"},
	[Q_OWN_COUNTERS] = {"q_counters", "May we have Q counters of our own?"},
	[Q_WRITE_MTIM] = {"write_mtim", "May we set the trace level?"},
	[Q_WRITE_MTRC_CAP] = {"write_mtrc_cap", "May we ask for the tracer?"},
	[Q_OWNERSHIP_GRANTED] = {"granted", "Are we given it?"},
	[Q_WRITE_MTRC_CONF] = {"write_mtrc_conf", "Does it take a buffer of ours?"},
	[Q_WRITE_MTRC_CTRL] = {"write_mtrc_ctrl", "May we start it?"},
	[Q_SILENT] = {"silent", "Is firmware silent until asked?"},
	[Q_WRITE_CORE_DUMP] = {"write_core_dump", "May we ask for a dump?"},
	[Q_EVENT_ARRIVES] = {"tracer_event", "Does an event announce new blocks?"},
	[Q_NEEDS_ARMING] = {"needs_arming", "Do blocks stop until the tracer is armed again?"},
	[Q_PARTIAL_BLOCK] = {"partial_block", "Is a partly filled block left in the buffer?"},
	[Q_DECODES] = {"decodes", "Does every message decode?"},
	[Q_UNDONE] = {"undone", "Is every change undone?"},
	{"release_on_exit", "Is the tracer freed when its owner dies?",
	 "if not, it would stay lost"},
	{"owner_priority", "Who can take the tracer from us?", "needs a second tool"},
	{"strings_update", "Are new strings announced?", "needs a live patch"},
	{"event_bits", "What do the lost and unreliable bits mean?", "cannot be provoked"},
	{"long_messages", "How are more than 7 arguments numbered?", "cannot be provoked"},
	{"qp_dump", "Which CORE_DUMP type dumps a QP?", "would send firmware guessed values"},
	{"health_layout", "Which layout has the health buffer?", "needs a firmware fault"},
	{"vendor_syndromes", "What do vendor syndromes mean?", "needs failing traffic"},
	{"flushes_counted", "Does resp_cqe_error count flushes?", "needs failing traffic"},
	{"dct_rearm", "Must a DCT be armed after each violation?", "needs a peer"},
	{"fwctl", "What does fwctl allow?", "writing through it taints the kernel"},
	{"gaudi_full", "What does Gaudi's FIFO do when full?", "no public driver maps it"},
};

void
answer(struct trials *trials, enum question question, const char *result, const char *format, ...)
{
	struct answer *slot = &trials->answers[question];
	char detail[sizeof(slot->detail)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&trials->lock);
	snprintf(slot->result, sizeof(slot->result), "%s", result);
	util_escape(slot->detail, sizeof(slot->detail), detail, strlen(detail));
	pthread_mutex_unlock(&trials->lock);
}

void
answer_whether(struct trials *trials, enum question question, bool yes)
{
	answer(trials, question, yes ? "yes" : "no", "%s", "");
}

int
answer_call(struct trials *trials, enum question question, int ret, const struct util_error *error)
{
	bool refused = ret == -EREMOTEIO || ret == -EOPNOTSUPP || ret == -EINVAL;

	if (ret == 0)
		answer_whether(trials, question, true);
	else
		answer(trials, question, refused ? "no" : "error", "%s", error->text);
	return ret;
}

void
not_tried(struct trials *trials, enum question first, enum question last, const char *reason)
{
	pthread_mutex_lock(&trials->lock);
	for (struct answer *slot = &trials->answers[first]; slot <= &trials->answers[last]; slot++)
		if (slot->result[0] == '\0' && slot->detail[0] == '\0')
			util_escape(slot->detail, sizeof(slot->detail), reason, strlen(reason));
	pthread_mutex_unlock(&trials->lock);
}

static json_t *
collect_findings(const struct trials *trials)
{
	json_t *findings = json_array();

	for (size_t i = 0; i < UTIL_DIM(rows); i++) {
		const char *result = i < QUESTION_COUNT ? trials->answers[i].result : "";
		const char *detail = i < QUESTION_COUNT ? trials->answers[i].detail : rows[i].never;

		json_array_append_new(findings, json_pack("{ss ss ss ss}", "name", rows[i].name,
							  "question", rows[i].question, "result",
							  result[0] != '\0' ? result : NOT_TRIED,
							  "detail", detail));
	}
	return findings;
}

static void
set_if_known(json_t *object, const char *key, const char *value)
{
	if (value[0] != '\0')
		json_object_set_new(object, key, doctor_text("%s", value));
}

/* Nothing that names the host or its owner, since this is to be published. */
static json_t *
collect_setting(const struct trials *trials)
{
	const struct host_device *device = &trials->device;
	json_t *setting = json_pack("{ss}", "nicdiag", NICDIAG_VERSION);
	struct utsname system;

	set_if_known(setting, "device",
		     trials->model != NULL ? DOCTOR_MODEL : doctor_device_name(device));
	if (trials->model != NULL || device->model)
		set_if_known(setting, "model",
			     "these answers are the software model's, not a NIC's");
	set_if_known(setting, "driver", device->driver);
	set_if_known(setting, "function",
		     device->subfunction[0] != '\0' ? "SF"
		     : device->virtual_function	    ? "VF"
		     : device->pci[0] != '\0'	    ? "PF"
						    : "");
	set_if_known(setting, "board_id", device->board_id);
	set_if_known(setting, "firmware",
		     trials->firmware[0] != '\0' ? trials->firmware : device->fw_version);
	if (uname(&system) == 0)
		json_object_set_new(setting, "kernel",
				    doctor_text("%s %s", system.release, system.machine));
	set_if_known(setting, "user", geteuid() == 0 ? "root" : "not root");
	return setting;
}

static const char *
member(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void
print_row(const char *name, const char *question, const char *result, const char *detail)
{
	printf("| %-*s | %-*s | %-*s | ", NAME_WIDTH, name, QUESTION_WIDTH, question, RESULT_WIDTH,
	       result);
	for (; *detail != '\0'; detail++)
		printf("%s%c", *detail == '|' || *detail == '<' ? "\\" : "", *detail);
	puts(" |");
}

static void
print_markdown(json_t *setting, const json_t *findings)
{
	const json_t *value;
	const char *key;
	size_t i;

	json_object_foreach(setting, key, value)
		printf("- %s: %s\n", key, json_string_value(value));
	putchar('\n');
	print_row("Name", "Question", "Result", "Detail");
	print_row("---", "---", "---", "---");
	json_array_foreach(findings, i, value)
		print_row(member(value, "name"), member(value, "question"), member(value, "result"),
			  member(value, "detail"));
}

void
trials_print(struct trials *trials, json_t *model_state)
{
	json_t *report;

	pthread_mutex_lock(&trials->lock);
	report = json_pack("{so so so*}", "setting", collect_setting(trials), "findings",
			   collect_findings(trials), "model_state", model_state);
	pthread_mutex_unlock(&trials->lock);
	if (trials->options->json) {
		cli_json_print(report);
		return;
	}
	print_markdown(json_object_get(report, "setting"), json_object_get(report, "findings"));
	json_decref(report);
}
