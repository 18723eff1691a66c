/* SPDX-License-Identifier: BSD-3-Clause */

/* What the tracer writes: streams of messages, as blocks in the owner's buffer. */

#include <errno.h>
#include <stdlib.h>

#include "state.h"

#define MAX_STREAMS 4096
#define MESSAGES_PER_POLL 256
#define DUMP_PROCESSORS 8
#define DUMP_PC 0x20b00000
/* Lies in no section. */
#define UNKNOWN_ADDRESS 0x00700000
/* The value of the argument `string`, which no 32-bit number has. */
#define STRING_ARGUMENT (UINT64_C(1) << 32)

enum last_block {
	COMPLETED,
	UNWRITTEN,
	TORN,
};

struct model_stream {
	TAILQ_ENTRY(model_stream) link;
	/* An address of 0 is the firmware's numbered message. */
	struct model_message message;
	/* Every argument is the message's number. */
	bool numbered;
	bool unreliable;
	/* The last argument is never written. */
	bool incomplete;
	unsigned int processors;
	unsigned int level;
	uint64_t left;
	/* Messages a second: 0 for all at once, MODEL_FOREVER for as fast as can be. */
	uint64_t rate;
	uint64_t since;
	uint64_t sent;
};

uint64_t
model_trace_ticks(const struct model *model)
{
	return model_ticks(model) + model->output.clock_offset;
}

static bool
store(struct model *model, const uint64_t *events, unsigned int count)
{
	const struct model_tracer *tracer = &model->tracer;
	const struct model_area *buffer = model_key_area(model, tracer->key, 0);
	uint64_t offset = tracer->position * MODEL_BLOCK_SIZE %
			  ((uint64_t)MODEL_PAGE_SIZE << tracer->log_pages);

	model->dma_faults += buffer == NULL;
	return buffer != NULL && model_area_store_words(model, buffer, offset, events, count);
}

static void
write_block(void *context, const void *block)
{
	struct model *model = context;

	if (!store(model, block, MODEL_BLOCK_EVENTS))
		return;
	model->tracer.position++;
	model->output.blocks++;
	model->output.unannounced = true;
	if (model->host.trace_block != NULL)
		model->host.trace_block(model->host.context, block);
}

void
model_output_start(struct model *model)
{
	model->output.encoder = (struct model_encoder){write_block, model, model->tracer.version};
	model->output.unannounced = false;
}

void
model_output_announce(struct model *model)
{
	if (!model->tracer.armed || !model->tracer.tracing || !model->output.unannounced)
		return;
	model->tracer.armed = false;
	model->output.unannounced = false;
	model_raise_subtype(model, PRM_EVENT_TRACER, PRM_TRACER_AVAILABLE);
}

static void
end_burst(struct model *model, enum last_block last_block)
{
	struct model_encoder *encoder = &model->output.encoder;

	if (!model->tracer.tracing)
		return;
	if (last_block == COMPLETED)
		model_encode_flush(encoder);
	else if (last_block == TORN && encoder->used != 0)
		store(model, encoder->events, encoder->used);
	encoder->unreliable = false;
	model_output_announce(model);
}

static bool
is_heard(const struct model *model, const struct model_stream *stream)
{
	return model->tracer.tracing && stream->level >= model->tracer.mtim_level &&
	       (!model->output.silent || model->tracer.mtim_mask != 0);
}

static void
compose(struct model *model, const struct model_stream *stream, struct model_message *message)
{
	*message = stream->message;
	message->tmsn = model->output.tmsn++;
	model->output.messages++;
	if (!stream->numbered)
		return;
	model->output.numbered++;
	for (unsigned int i = 0; i < message->argument_count; i++)
		message->arguments[i] = model->output.numbered;
	if (message->address == 0) {
		message->address = model_string_address(MODEL_STRING_NUMBERED);
		message->arguments[1] = model->strings.updates;
		message->argument_count += model->strings.updates != 0;
	}
}

/* Writes one message from each of @count processors, taking their events in turn. */
static void
write_round(struct model *model, const struct model_stream *stream, unsigned int count,
	    uint64_t ticks)
{
	struct model_message messages[MODEL_STRING_EVENTS];
	unsigned int events = 0;

	for (unsigned int i = 0; i < count; i++) {
		compose(model, stream, &messages[i]);
		messages[i].event_id += i;
		messages[i].ticks = ticks;
		events = MAX(1, 1 + messages[i].argument_count - stream->incomplete);
	}
	for (unsigned int tdsn = 0; tdsn < events; tdsn++)
		for (unsigned int i = 0; i < count; i++)
			model_encode_event(&model->output.encoder, &messages[i], tdsn);
}

static void
send(struct model *model, struct model_stream *stream, uint64_t count)
{
	uint64_t ticks = model_trace_ticks(model);

	stream->sent += count;
	if (stream->left != MODEL_FOREVER)
		stream->left -= count;
	if (!is_heard(model, stream)) {
		model->output.unheard += count;
		return;
	}
	model->output.encoder.unreliable = stream->unreliable;
	for (uint64_t done = 0; done < count; done += stream->processors)
		write_round(model, stream, MIN(stream->processors, count - done), ticks);
	if (stream->unreliable)
		end_burst(model, COMPLETED);
}

/* Sends what is due, and returns when more will be. */
static uint64_t
serve_stream(struct model *model, struct model_stream *stream, uint64_t now)
{
	uint64_t due = stream->left;

	if (stream->rate == MODEL_FOREVER) {
		due = MIN(due, MESSAGES_PER_POLL);
	} else if (stream->rate != 0) {
		uint64_t elapsed = MAX(now, stream->since) - stream->since;
		uint64_t owed = (unsigned __int128)elapsed * stream->rate / NS_PER_SEC + 1;

		due = MIN(MIN(due, MESSAGES_PER_POLL), MAX(owed, stream->sent) - stream->sent);
	}
	if (due != 0)
		send(model, stream, due);
	if (stream->left == 0)
		return MODEL_NEVER;
	if (due == MESSAGES_PER_POLL && is_heard(model, stream))
		return now;
	if (stream->rate == 0 || stream->rate == MODEL_FOREVER)
		return now + MODEL_RETRY_NS;
	return MAX(now + MODEL_RETRY_NS,
		   stream->since + (unsigned __int128)stream->sent * NS_PER_SEC / stream->rate);
}

static void
drop_stream(struct model *model, struct model_stream *stream)
{
	TAILQ_REMOVE(&model->output.streams, stream, link);
	model->output.live_streams--;
	free(stream);
}

static uint64_t
serve_streams(struct model *model, uint64_t now)
{
	struct model_stream *stream = TAILQ_FIRST(&model->output.streams), *next;
	uint64_t due = MODEL_NEVER, wanted;

	/* Either wait ends with a command, and so with another poll. */
	if (stream == NULL || model_strings_being_learned(model) ||
	    (model->output.needs_arming && model->tracer.tracing && !model->tracer.armed))
		return due;
	for (; stream != NULL; stream = next) {
		next = TAILQ_NEXT(stream, link);
		wanted = serve_stream(model, stream, now);
		due = MIN(due, wanted);
		if (stream->left == 0)
			drop_stream(model, stream);
	}
	end_burst(model, model->output.last_block);
	return due;
}

static int
add_stream(struct model *model, const struct model_stream *wanted, struct util_error *error)
{
	struct model_stream *stream;

	if (model->output.live_streams == MAX_STREAMS)
		return util_fail(error, ENOSPC, "%d streams of messages are already under way",
				 MAX_STREAMS);
	stream = malloc(sizeof(*stream));
	if (stream == NULL)
		return util_fail(error, ENOMEM, "out of memory");
	*stream = *wanted;
	stream->since = util_clock_ns(CLOCK_MONOTONIC);
	TAILQ_INSERT_TAIL(&model->output.streams, stream, link);
	model->output.live_streams++;
	serve_streams(model, stream->since);
	return 0;
}

#define SAY(model, string, ...) \
	say(model, string, (const uint32_t[]){__VA_ARGS__}, \
	    sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

/* Writes one of the firmware's own messages, whatever the mask and the level. */
static void
say(struct model *model, enum model_string string, const uint32_t *arguments, unsigned int count)
{
	struct model_stream stream = {.message = {.event_id = MODEL_FIRST_STRING_EVENT,
						  .address = model_string_address(string),
						  .argument_count = count}};

	memcpy(stream.message.arguments, arguments, count * sizeof(*arguments));
	if (model->tracer.tracing)
		write_round(model, &stream, 1, model_trace_ticks(model));
	else
		model->output.unheard++;
}

void
model_output_core_dump(struct model *model)
{
	uint32_t dump = model->tracer.core_dumps;

	SAY(model, MODEL_STRING_DUMP_BEGIN, dump);
	for (uint32_t processor = 0; processor < DUMP_PROCESSORS; processor++)
		SAY(model, MODEL_STRING_DUMP_PROCESSOR, dump, processor,
		    DUMP_PC + processor * 0x40);
	SAY(model, MODEL_STRING_DUMP_END, dump);
	end_burst(model, COMPLETED);
}

static int
sample(struct model *model, const struct model_arguments *arguments UTIL_UNUSED)
{
	uint8_t version[PRM_CMD_BYTES] = {0};

	model_firmware_version(model, version);
	SAY(model, MODEL_STRING_STARTED, 1, prm_get(version, PRM_INIT_FW_MAJOR),
	    prm_get(version, PRM_INIT_FW_MINOR), prm_get(version, PRM_INIT_FW_SUBMINOR));
	SAY(model, MODEL_STRING_PAGE, 0x1, 0x0004c000, 1);
	SAY(model, MODEL_STRING_CABLE, 0, model_string_address(MODEL_STRING_MODULE), 41);
	SAY(model, MODEL_STRING_LINK, 1, 100, 0x4);
	SAY(model, MODEL_STRING_LONG, 3, 1000);
	end_burst(model, model->output.last_block);
	return 0;
}

static int
set_format(struct model *model, struct model_stream *stream, const char *text,
	   struct util_error *error)
{
	stream->message.address = model_string_add(model, text);
	if (stream->message.address == 0)
		return util_fail(error, ENOSPC, "the strings have no room for another format");
	return 0;
}

/* The words that @format takes: two for an `ll` conversion, and one for any other. */
static unsigned int
count_words(const char *format)
{
	unsigned int words = 0;

	while ((format = strchr(format, '%')) != NULL) {
		format += 1 + strspn(format + 1, "-+ #.0123456789");
		if (*format == '%')
			format++;
		else if (*format != '\0')
			words += strncmp(format, "ll", 2) == 0 ? 2 : 1;
	}
	return MIN(words, MODEL_MAX_ARGUMENTS);
}

enum {
	COUNT,
	RATE,
	FLOOD,
	TEXT,
	UNKNOWN,
	LOST,
	UNRELIABLE,
	INCOMPLETE,
	INTERLEAVE,
	EVENT_ID,
	LEVEL,
};

static int
check_trace(const struct model_arguments *arguments, struct util_error *error)
{
	const uint64_t *values = arguments->values;

	if (values[RATE] == 0 && !values[FLOOD] && values[COUNT] > MODEL_MAX_AT_ONCE)
		return util_fail(error, EINVAL, "more than %d messages need rate= or flood",
				 MODEL_MAX_AT_ONCE);
	if (values[INTERLEAVE] == 0)
		return util_fail(error, EINVAL, "interleave is at least 1");
	return 0;
}

static int
trace(struct model *model, const struct model_arguments *arguments)
{
	const uint64_t *values = arguments->values;
	struct model_stream stream = {
		.message = {.event_id = values[EVENT_ID],
			    .lost = values[LOST],
			    .argument_count = 1},
		.numbered = true,
		.unreliable = values[UNRELIABLE],
		.incomplete = values[INCOMPLETE],
		.processors = values[INTERLEAVE],
		.level = values[LEVEL],
		.left = values[COUNT],
		.rate = values[FLOOD] ? MODEL_FOREVER : values[RATE],
	};

	if (arguments->text != NULL) {
		if (set_format(model, &stream, arguments->text, arguments->error) != 0)
			return -ENOSPC;
		stream.message.argument_count = count_words(arguments->text);
	}
	if (values[UNKNOWN])
		stream.message.address = UNKNOWN_ADDRESS;
	return add_stream(model, &stream, arguments->error);
}

static int
message(struct model *model, const struct model_arguments *arguments)
{
	struct model_stream stream = {.message.event_id = MODEL_FIRST_STRING_EVENT,
				      .processors = 1,
				      .level = PRM_TRACE_ERROR,
				      .left = 1};

	for (unsigned int i = 0; i < MODEL_MAX_ARGUMENTS && arguments->given[1 + i]; i++) {
		uint64_t value = arguments->values[1 + i];

		stream.message.arguments[stream.message.argument_count++] =
			value == STRING_ARGUMENT ? model_string_address(MODEL_STRING_MODULE)
						 : value;
	}
	if (set_format(model, &stream, arguments->text, arguments->error) != 0)
		return -ENOSPC;
	return add_stream(model, &stream, arguments->error);
}

/* A format that is there before anyone reads the strings needs no update of them. */
static void
add_format(struct model *model, const struct model_arguments *arguments)
{
	if (arguments->text != NULL)
		model_string_add(model, arguments->text);
}

static void
drop_streams(struct model *model)
{
	for (struct model_stream *stream = TAILQ_FIRST(&model->output.streams), *next;
	     stream != NULL; stream = next) {
		next = TAILQ_NEXT(stream, link);
		drop_stream(model, stream);
	}
}

static int
stop(struct model *model, const struct model_arguments *arguments UTIL_UNUSED)
{
	drop_streams(model);
	end_burst(model, COMPLETED);
	return 0;
}

static const struct model_choice levels[] = {
	{"debug", PRM_TRACE_DEBUG},
	{"info", PRM_TRACE_INFO},
	{"warning", PRM_TRACE_WARNING},
	{"error", PRM_TRACE_ERROR},
	{NULL},
};

static const struct model_choice strings[] = {{"string", STRING_ARGUMENT}, {NULL}};

#define ARGUMENT(n) \
	{ \
		"arg" #n, MODEL_CHOICE, UINT32_MAX, 0, strings \
	}

static const struct model_action actions[] = {
	{"trace sample", sample},
	{"trace stop", stop},
	{"trace",
	 trace,
	 1,
	 {
		 [COUNT] = {"count", MODEL_CHOICE, INT64_MAX, 0, model_forever},
		 [RATE] = {"rate", MODEL_NUMBER, NS_PER_SEC},
		 [FLOOD] = {"flood", MODEL_FLAG},
		 [TEXT] = {"text", MODEL_TEXT},
		 [UNKNOWN] = {"unknown", MODEL_FLAG},
		 [LOST] = {"lost", MODEL_FLAG},
		 [UNRELIABLE] = {"unreliable", MODEL_FLAG},
		 [INCOMPLETE] = {"incomplete", MODEL_FLAG},
		 [INTERLEAVE] = {"interleave", MODEL_NUMBER, MODEL_STRING_EVENTS, 1},
		 [EVENT_ID] = {"id", MODEL_NUMBER, UINT8_MAX - MODEL_STRING_EVENTS,
			       MODEL_FIRST_STRING_EVENT},
		 [LEVEL] = {"level", MODEL_CHOICE, 0, PRM_TRACE_ERROR, levels},
	 },
	 check_trace,
	 add_format},
	{"message",
	 message,
	 1,
	 {{"text", MODEL_TEXT},
	  ARGUMENT(1),
	  ARGUMENT(2),
	  ARGUMENT(3),
	  ARGUMENT(4),
	  ARGUMENT(5),
	  ARGUMENT(6),
	  ARGUMENT(7)},
	 NULL,
	 add_format},
	{NULL},
};

static const struct model_choice last_blocks[] = {
	{"completed", COMPLETED},
	{"unwritten", UNWRITTEN},
	{"torn", TORN},
	{NULL},
};

static const struct model_switch switches[] = {
	{{"silent", MODEL_FLAG}, MODEL_AT(output.silent)},
	{{"last_block", MODEL_CHOICE, 0, COMPLETED, last_blocks}, MODEL_AT(output.last_block)},
	{{"needs_arming", MODEL_FLAG}, MODEL_AT(output.needs_arming)},
	{{"trace_clock_offset", MODEL_NUMBER, INT64_MAX}, MODEL_AT(output.clock_offset)},
	{{NULL}},
};

static const struct model_tally tallies[] = {
	{"messages", MODEL_AT(output.messages)},
	{"messages_unheard", MODEL_AT(output.unheard)},
	{"blocks", MODEL_AT(output.blocks)},
	{"streams", MODEL_AT(output.live_streams)},
	{NULL},
};

const struct model_part model_output_part = {
	.actions = actions,
	.switches = switches,
	.tallies = tallies,
	.destroy = drop_streams,
	.poll = serve_streams,
};
