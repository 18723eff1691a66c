/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds each command's handler, and makes commands hang or fail when the scenario says so. */

#include <errno.h>
#include <stdio.h>

#include "state.h"

int
model_refuse(struct model_request *request, int status, const char *reason)
{
	request->status = status;
	request->refusal = reason;
	return status;
}

/* Like firmware's, a syndrome is a 24-bit number that stands for one check and means nothing. */
static uint32_t
syndrome_of(const char *reason)
{
	uint32_t syndrome = 0;

	while (*reason != '\0')
		syndrome = syndrome * 31 + (uint8_t)*reason++;
	return (syndrome & 0xffffff) | 1;
}

static int
dispatch(struct model *model, struct model_request *request)
{
	MODEL_FOREACH(entry, opcodes, opcode)
	{
		if (entry->opcode != request->opcode)
			continue;
		if (request->in_size < entry->in_size)
			return model_refuse(request, PRM_STATUS_BAD_INPUT_LENGTH,
					    "the input is too short");
		if (request->out_size < entry->out_size)
			return model_refuse(request, PRM_STATUS_BAD_OUTPUT_LENGTH,
					    "the output is too short");
		request->kind = entry->kind;
		return entry->handle != NULL ? entry->handle(model, request) : 0;
	}
	return model_refuse(request, PRM_STATUS_BAD_OPCODE, "the model has no such command");
}

static int
inject_failure(struct model *model, struct model_request *request)
{
	typeof(model->commands.failure) *failure = &model->commands.failure;

	if (failure->count == 0 || (failure->opcode != 0 && failure->opcode != request->opcode))
		return 0;
	if (failure->skip != 0) {
		failure->skip--;
		return 0;
	}
	if (failure->count != MODEL_FOREVER)
		failure->count--;
	model->commands.failed++;
	request->syndrome = failure->syndrome;
	return model_refuse(request, failure->status, "the scenario fails it");
}

static void
answer_refusal(struct model *model, struct model_request *request, int status)
{
	struct model_commands *commands = &model->commands;
	const char *name = prm_opcode_name(request->opcode);

	if (request->created != NULL)
		model_object_destroy(model, request->created);
	if (request->syndrome == 0)
		request->syndrome = syndrome_of(request->refusal);
	memset(request->out, 0, request->out_size);
	prm_set(request->out, PRM_CMD_STATUS, status);
	prm_set(request->out, PRM_CMD_SYNDROME, request->syndrome);
	commands->refused++;
	model_count(model, "invalid_command", 0, 1);
	snprintf(commands->last_refusal, sizeof(commands->last_refusal),
		 "%s (%#x) on %#x, syndrome %#x: %s", name != NULL ? name : "command",
		 request->opcode, prm_get(request->in, PRM_CMD_OBJECT), request->syndrome,
		 request->refusal);
	model_log(model, "refused %s", commands->last_refusal);
}

static void
run(struct model *model, struct model_request *request,
    int (*handle)(struct model *model, struct model_request *request))
{
	int status;

	memset(request->out, 0, request->out_size);
	model_counters_catch_up(model);
	model->commands.total++;
	if (request->opcode < MODEL_OPCODES)
		model->commands.by_opcode[request->opcode]++;
	status = inject_failure(model, request);
	if (status == 0)
		status = handle(model, request);
	if (status != 0)
		answer_refusal(model, request, status);
}

static struct model_request
request_of(const void *in, size_t in_size, void *out, size_t out_size)
{
	return (struct model_request){
		.in = in,
		.in_size = in_size,
		.out = out,
		.out_size = out_size,
		.opcode = prm_get(in, PRM_CMD_OPCODE),
		.op_mod = prm_get(in, PRM_CMD_OP_MOD),
		.uid = prm_get(in, PRM_CMD_UID),
	};
}

void
model_execute(struct model *model, const void *in, size_t in_size, void *out, size_t out_size)
{
	struct model_request request = request_of(in, in_size, out, out_size);

	run(model, &request, dispatch);
}

bool
model_command_hangs(const struct model *model, uint16_t opcode)
{
	return model->commands.hanging &&
	       (model->commands.hang_opcode == 0 || model->commands.hang_opcode == opcode);
}

/* Returns false if the device went away meanwhile. */
static bool
outlast_hang(struct model *model, uint16_t opcode)
{
	uint64_t resets = model->resets;

	while (!model->closing && !model->health.removed && model->resets == resets) {
		if (!model_command_hangs(model, opcode))
			return true;
		model->commands.hung++;
		pthread_cond_signal(&model->work);
		pthread_cond_wait(&model->resumed, &model->lock);
		model->commands.hung--;
		if (model->closing)
			pthread_cond_broadcast(&model->resumed);
	}
	return false;
}

int
model_submit(struct model *model, struct model_request *request,
	     int (*handle)(struct model *model, struct model_request *request))
{
	bool present;

	model_lock(model);
	present = outlast_hang(model, request->opcode);
	if (present)
		run(model, request, handle);
	model_unlock_changed(model);
	return present ? 0 : -ENODEV;
}

int
model_command(struct model *model, const void *in, size_t in_size, void *out, size_t out_size)
{
	struct model_request request;

	if (in_size < PRM_CMD_BYTES || out_size < PRM_CMD_BYTES)
		return -EINVAL;
	request = request_of(in, in_size, out, out_size);
	return model_submit(model, &request, dispatch);
}

static int
hang(struct model *model, const struct model_arguments *arguments)
{
	model->commands.hanging = true;
	model->commands.hang_opcode = arguments->values[0];
	pthread_cond_broadcast(&model->resumed);
	return 0;
}

enum {
	FAIL_NTH,
	FAIL_OPCODE,
	FAIL_COUNT,
	FAIL_STATUS,
	FAIL_SYNDROME,
};

static int
check_failure(const struct model_arguments *arguments, struct util_error *error)
{
	if (arguments->values[FAIL_NTH] == 0)
		return util_fail(error, EINVAL, "commands are counted from 1");
	if (arguments->values[FAIL_STATUS] == PRM_STATUS_OK)
		return util_fail(error, EINVAL, "status 0 is success");
	return 0;
}

static int
fail(struct model *model, const struct model_arguments *arguments)
{
	model->commands.failure.skip = arguments->values[FAIL_NTH] - 1;
	model->commands.failure.opcode = arguments->values[FAIL_OPCODE];
	model->commands.failure.count = arguments->values[FAIL_COUNT];
	model->commands.failure.status = arguments->values[FAIL_STATUS];
	model->commands.failure.syndrome = arguments->values[FAIL_SYNDROME];
	return 0;
}

static int
resume(struct model *model, const struct model_arguments *arguments UTIL_UNUSED)
{
	model->commands.hanging = false;
	model->commands.failure.count = 0;
	pthread_cond_broadcast(&model->resumed);
	return 0;
}

static const struct model_choice opcodes[] = {
#define OPCODE_CHOICE(name, value) {#name, value},
	PRM_OPCODES(OPCODE_CHOICE){NULL},
};

static const struct model_action actions[] = {
	{"hang", hang, 0, {{"opcode", MODEL_CHOICE, UINT16_MAX, 0, opcodes}}},
	{"fail",
	 fail,
	 0,
	 {
		 [FAIL_NTH] = {"nth", MODEL_NUMBER, UINT32_MAX, 1},
		 [FAIL_OPCODE] = {"opcode", MODEL_CHOICE, UINT16_MAX, 0, opcodes},
		 [FAIL_COUNT] = {"count", MODEL_CHOICE, UINT32_MAX, 1, model_forever},
		 [FAIL_STATUS] = {"status", MODEL_NUMBER, UINT8_MAX, PRM_STATUS_INTERNAL},
		 [FAIL_SYNDROME] = {"syndrome", MODEL_NUMBER, UINT32_MAX},
	 },
	 check_failure},
	{"resume", resume},
	{NULL},
};

static const struct model_tally tallies[] = {
	{"commands", MODEL_AT(commands.total)},
	{"commands_refused", MODEL_AT(commands.refused)},
	{"commands_failed", MODEL_AT(commands.failed)},
	{"commands_hung", MODEL_AT(commands.hung)},
	{"resets", MODEL_AT(resets)},
	{NULL},
};

const struct model_part model_command_part = {.actions = actions, .tallies = tallies};
