/* SPDX-License-Identifier: BSD-3-Clause */

/* What a scenario can do to the Ethernet port. */

#include <errno.h>
#include <netinet/ether.h>

#include "private.h"

#define MAX_FRAMES 65536
#define MAX_FLOWS 32768
#define MAX_QUEUE_NUMBER 0xffffff
#define STREAM_BUDGET 1024
#define STREAM_FLOWS 64
#define STREAM_PERIOD_NS (5 * NS_PER_MS)

enum {
	COUNT,
	EVERY,
	REPORT,
	SYNDROME,
	VENDOR_SYNDROME,
	HW_SYNDROME,
	QUEUE
};
enum {
	FRAMES,
	SIZE,
	FLOWS,
	TO
};

static const struct model_choice reports[] = {
	{"cqe", ETH_REPORT_CQE},
	{"eqe", ETH_REPORT_EQE},
	{"both", ETH_REPORT_CQE | ETH_REPORT_EQE},
	{0},
};

static const struct model_choice syndromes[] = {
	{"local_length", PRM_SYNDROME_LOCAL_LENGTH},
	{"local_qp_op", PRM_SYNDROME_LOCAL_QP_OP},
	{"local_protection", PRM_SYNDROME_LOCAL_PROTECTION},
	{0},
};

static bool
is_target(const struct eth_queue *queue, uint32_t number)
{
	return number != 0 ? queue->object.id == number : queue->in_umem;
}

const struct eth_failure *
eth_injected(struct eth_direction *direction, const struct eth_queue *queue)
{
	struct eth_injection *injection = &direction->injection;

	if (injection->remaining == 0 || !is_target(queue, injection->queue) ||
	    ++injection->packets < injection->every)
		return NULL;
	injection->packets = 0;
	injection->remaining--;
	direction->injected++;
	return &injection->failure;
}

static int
inject(struct eth_direction *direction, const uint64_t *values)
{
	direction->injection = (struct eth_injection){
		.failure = {values[REPORT], values[SYNDROME], values[VENDOR_SYNDROME],
			    values[HW_SYNDROME]},
		.remaining = values[COUNT],
		.every = values[EVERY],
		.queue = values[QUEUE],
	};
	return 0;
}

static int
run_tx_error(struct model *model, const struct model_arguments *arguments)
{
	return inject(&model->eth.tx, arguments->values);
}

static int
run_rx_error(struct model *model, const struct model_arguments *arguments)
{
	return inject(&model->eth.rx, arguments->values);
}

/* With no packet there is no WQE to complete, so only an event can tell. */
static int
fail_at_once(struct model *model, enum model_kind kind, uint32_t number, struct util_error *error)
{
	static const struct eth_failure silent = {.report = ETH_REPORT_EQE};

	for (struct eth_queue *queue = model_object_first(model, kind); queue != NULL;
	     queue = model_object_next(queue))
		if (queue->state == PRM_ETH_QUEUE_READY && is_target(queue, number)) {
			eth_queue_fail(model, queue, &silent, 0);
			return 0;
		}
	return util_fail(error, ENOENT, "no such queue is ready");
}

static int
run_tx_fatal(struct model *model, const struct model_arguments *arguments)
{
	return fail_at_once(model, MODEL_SQ, arguments->values[0], arguments->error);
}

static int
run_rx_fatal(struct model *model, const struct model_arguments *arguments)
{
	return fail_at_once(model, MODEL_RQ, arguments->values[0], arguments->error);
}

static int
check_frames(const struct model_arguments *arguments, struct util_error *error)
{
	struct ether_addr to;

	if (arguments->values[SIZE] < ETH_ZLEN)
		return util_fail(error, EINVAL, "size must be at least %d", ETH_ZLEN);
	if (arguments->values[FLOWS] == 0)
		return util_fail(error, EINVAL, "flows must be at least 1");
	if (arguments->text != NULL && ether_aton_r(arguments->text, &to) == NULL)
		return util_fail(error, EINVAL, "'%s' is not a MAC address", arguments->text);
	return 0;
}

static int
run_frames(struct model *model, const struct model_arguments *arguments)
{
	struct ether_addr to;
	struct frame frame;

	memcpy(&to, frame_own_mac, sizeof(to));
	if (arguments->text != NULL)
		ether_aton_r(arguments->text, &to);
	for (uint64_t i = 0; i < arguments->values[FRAMES]; i++) {
		frame_make(&frame, to.ether_addr_octet, arguments->values[SIZE],
			   i % arguments->values[FLOWS]);
		eth_arrive(model, &frame);
	}
	return 0;
}

static int
run_stream(struct model *model, const struct model_arguments *arguments)
{
	model->eth.stream = (typeof(model->eth.stream)){
		.rate = arguments->values[0],
		.size = MAX(arguments->values[1], ETH_ZLEN),
		.since = util_clock_ns(CLOCK_MONOTONIC),
	};
	return 0;
}

uint64_t
eth_stream(struct model *model, uint64_t now)
{
	typeof(model->eth.stream) *stream = &model->eth.stream;
	uint64_t due = (unsigned __int128)stream->rate * (MAX(now, stream->since) - stream->since) /
		       NS_PER_SEC;
	struct frame frame;

	if (stream->rate == 0)
		return MODEL_NEVER;
	/* Frames that the model has had no time for are never sent. */
	for (uint64_t i = MAX(stream->sent, due - MIN(due, STREAM_BUDGET)); i < due; i++) {
		frame_make(&frame, frame_own_mac, stream->size, i % STREAM_FLOWS);
		eth_arrive(model, &frame);
	}
	stream->sent = due;
	return now + STREAM_PERIOD_NS;
}

static int
run_stall(struct model *model, const struct model_arguments *arguments)
{
	model->eth.stalled = arguments->values[0];
	model_eth_resume(model);
	return 0;
}

/* clang-format off */
#define ERROR_PARAMETERS { \
	[COUNT] = {"count", MODEL_NUMBER, UINT32_MAX, 1}, \
	[EVERY] = {"every", MODEL_NUMBER, UINT32_MAX, 1}, \
	[REPORT] = {"report", MODEL_CHOICE, 0, ETH_REPORT_CQE, reports}, \
	[SYNDROME] = {"syndrome", MODEL_CHOICE, UINT8_MAX, PRM_SYNDROME_LOCAL_PROTECTION, \
		      syndromes}, \
	[VENDOR_SYNDROME] = {"vendor_syndrome", MODEL_NUMBER, UINT8_MAX}, \
	[HW_SYNDROME] = {"hw_syndrome", MODEL_NUMBER, UINT8_MAX}, \
	[QUEUE] = {"queue", MODEL_NUMBER, MAX_QUEUE_NUMBER}, \
}

const struct model_action eth_actions[] = {
	{"tx error", run_tx_error, 0, ERROR_PARAMETERS},
	{"rx error", run_rx_error, 0, ERROR_PARAMETERS},
	{"tx fatal", run_tx_fatal, 0, {{"queue", MODEL_NUMBER, MAX_QUEUE_NUMBER}}},
	{"rx fatal", run_rx_fatal, 0, {{"queue", MODEL_NUMBER, MAX_QUEUE_NUMBER}}},
	{"rx frames", run_frames, 0, {
		[FRAMES] = {"count", MODEL_NUMBER, MAX_FRAMES, 1},
		[SIZE] = {"size", MODEL_NUMBER, ETH_LARGEST_MTU, ETH_ZLEN},
		[FLOWS] = {"flows", MODEL_NUMBER, MAX_FLOWS, 1},
		[TO] = {"to", MODEL_TEXT},
	}, check_frames},
	{"rx stream", run_stream, 1, {MODEL_RATE("rate"), {"size", MODEL_NUMBER, ETH_LARGEST_MTU}}},
	{"tx stall", run_stall, 0, {{"stalled", MODEL_FLAG, 0, true}}},
	{0},
};
/* clang-format on */
