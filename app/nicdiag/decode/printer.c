/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "decode.h"

static inline void
count(struct decode_printer *printer, const struct fwtrace_message *message)
{
	if (printer->messages++ < SURVEY_MESSAGES && message->address != 0)
		decode_survey_add(&printer->survey, message->address);
	if ((message->flags & ~FWTRACE_LOST) == 0)
		return;
	printer->unknown += (message->flags & FWTRACE_UNKNOWN_STRING) != 0;
	printer->incomplete += (message->flags & FWTRACE_INCOMPLETE) != 0;
	printer->truncated += (message->flags & FWTRACE_TRUNCATED) != 0;
	printer->approximate += (message->flags & FWTRACE_APPROXIMATE) != 0;
}

void
decode_printer_flush(struct decode_printer *printer)
{
	fwrite(printer->buffer, 1, printer->used, stdout);
	fflush(stdout);
	printer->used = 0;
}

static void
print_line(struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	struct decode_printer *printer = UTIL_CONTAINER(sink, struct decode_printer, sink);
	char *line = printer->buffer + printer->used;
	size_t length = fwtrace_message_line(message, line);

	line[length] = '\n';
	printer->used += length + 1;
	if (sizeof(printer->buffer) - printer->used < FWTRACE_LINE_SIZE)
		decode_printer_flush(printer);
	count(printer, message);
}

static struct cli_json
begin_object(const struct decode_printer *printer, const char *kind)
{
	struct cli_json json = cli_json_new();

	json.fields.text(&json.fields, "kind", kind);
	json.fields.number(&json.fields, "model", printer->model);
	return json;
}

static void
print_object(struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	static const struct {
		const char *name;
		uint8_t flag;
	} flags[] = {
		{"approximate", FWTRACE_APPROXIMATE}, {"lost", FWTRACE_LOST},
		{"incomplete", FWTRACE_INCOMPLETE},   {"unknown_string", FWTRACE_UNKNOWN_STRING},
		{"truncated", FWTRACE_TRUNCATED},
	};
	struct decode_printer *printer = UTIL_CONTAINER(sink, struct decode_printer, sink);
	struct cli_json json = begin_object(printer, "fw");
	struct util_fields *fields = &json.fields;
	char text[FWTRACE_TEXT_SIZE];

	fwtrace_message_text(message, text);
	fields->number(fields, "timestamp", message->ticks);
	fields->number(fields, "event_id", message->event_id);
	for (size_t i = 0; i < UTIL_DIM(flags); i++)
		fields->number(fields, flags[i].name, (message->flags & flags[i].flag) != 0);
	fields->text(fields, "msg", text);
	cli_json_print(json.object);
	count(printer, message);
}

void
decode_printer_init(struct decode_printer *printer, bool json)
{
	*printer =
		(struct decode_printer){.sink = {json ? print_object : print_line}, .json = json};
	/* Lines come from our own buffer, and stdio would cut it in two writes. */
	if (!json)
		setvbuf(stdout, NULL, _IONBF, 0);
}

void
decode_print_setup(struct decode_printer *printer, const struct capture_device *device)
{
	struct cli_json json;

	printer->model = device->model;
	if (!printer->json) {
		decode_printer_flush(printer);
		cli_warn("captured from %s%s, firmware %s, ticks at %" PRIu32 " kHz", device->name,
			 device->model ? " (the software model, not hardware)" : "",
			 device->fw_version, device->frequency_khz);
		return;
	}
	json = begin_object(printer, "setup");
	json.fields.text(&json.fields, "device", device->name);
	json.fields.text(&json.fields, "fw_ver", device->fw_version);
	if (device->frequency_khz != 0)
		json.fields.number(&json.fields, "frequency_khz", device->frequency_khz);
	cli_json_print(json.object);
}

void
decode_print_gap(struct decode_printer *printer, uint32_t cause)
{
	static const struct {
		const char *name;
		const char *meaning;
	} causes[] = {
		[CAPTURE_GAP_OVERRUN] = {"trace_overrun", "the device overran the trace buffer"},
		[CAPTURE_GAP_RESTART] = {"trace_restart", "the tracer was stopped"},
		[CAPTURE_GAP_BACKLOG] = {"capture_backlog", "the file did not keep up"},
		{"unknown", "the cause is not known"},
	};
	size_t index = MIN(cause, UTIL_DIM(causes) - 1);
	struct cli_json json;

	if (!printer->json) {
		decode_printer_flush(printer);
		cli_warn("gap after message %" PRIu64 ": %s", printer->messages,
			 causes[index].meaning);
		return;
	}
	json = begin_object(printer, "gap");
	json.fields.text(&json.fields, "cause", causes[index].name);
	cli_json_print(json.object);
}
