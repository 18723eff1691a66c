/* SPDX-License-Identifier: BSD-3-Clause */

/* The model's checks of WQEs and commands, which the driver's own tests never get wrong. */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model.h"
#include "module.h"

#define FRAME_BYTES 64
#define SUCCESS 0
#define ETHERNET_AT 16
#define DATA_AT 32

struct end {
	struct devx_eth_queue *queue;
	struct devx_eth_rings rings;
};

static struct util_error error;
static struct devx_module *card;
static struct model *model;
static struct devx *devx;
static struct devx_eth *eth;
static struct devx_eth_region *region;
static struct end sq, rq;
static uint32_t lkey, completions;
static uint8_t memory[4096];

static void
create(struct end *end, bool send)
{
	const struct devx_eth_queue_spec spec = {.send = send, .log_size = 6};

	assert_int_equal(devx_eth_queue_create(eth, &spec, &end->queue, &end->rings, &error), 0);
	assert_int_equal(devx_eth_queue_ready(end->queue, &error), 0);
}

static int
set_up(UTIL_UNUSED void **state)
{
	struct devx_eth_steering steering = {.promiscuous = true, .table_size = 1};

	assert_int_equal(devx_module_create(NULL, NULL, NULL, &card, &error), 0);
	model = model_of(card);
	assert_int_equal(devx_module_open(card, &devx, &error), 0);
	assert_int_equal(devx_eth_open(devx, &eth, &error), 0);
	assert_int_equal(devx_eth_register(eth, memory, sizeof(memory), &region, &lkey, &error), 0);
	create(&sq, true);
	create(&rq, false);
	steering.rqs[0] = rq.rings.number;
	assert_int_equal(devx_eth_steer(eth, &steering, &error), 0);
	completions = 0;
	memset(memory, 0, sizeof(memory));
	return 0;
}

static int
tear_down(UTIL_UNUSED void **state)
{
	devx_eth_unsteer(eth);
	assert_int_equal(devx_eth_queue_destroy(sq.queue), 0);
	assert_int_equal(devx_eth_queue_destroy(rq.queue), 0);
	devx_eth_deregister(region);
	assert_int_equal(devx_eth_close(eth, &error), 0);
	devx_close(devx);
	assert_int_equal(model_tally(model, "objects"), 0);
	devx_module_destroy(card);
	return 0;
}

static void
point(uint8_t *segment, uint32_t key, const uint8_t *address, uint32_t length)
{
	prm_set(segment, PRM_DATA_BYTE_COUNT, length);
	prm_set(segment, PRM_DATA_LKEY, key);
	prm_set64(segment, PRM_DATA_ADDRESS_64, (uintptr_t)address);
}

static uint8_t *
good_wqe(size_t index)
{
	uint8_t *wqe = memset(sq.rings.wqes + index * PRM_WQE_BLOCK_BYTES, 0, PRM_WQE_BLOCK_BYTES);

	prm_set(wqe, PRM_WQE_INDEX, index);
	prm_set(wqe, PRM_WQE_OPCODE, PRM_WQE_SEND);
	prm_set(wqe, PRM_WQE_QUEUE, sq.rings.number);
	prm_set(wqe, PRM_WQE_SEGMENTS, 3);
	prm_set(wqe, PRM_WQE_COMPLETION, PRM_WQE_COMPLETE_ALWAYS);
	point(wqe + DATA_AT, lkey, memory, FRAME_BYTES);
	return wqe;
}

/* Posts the first @count blocks, and returns the syndrome of the next CQE. */
static unsigned int
outcome(uint32_t count)
{
	const uint8_t *cqe = sq.rings.cqes + (size_t)completions++ * PRM_CQE_BYTES;

	*sq.rings.record = htobe32(count);
	model_poll(model);
	if (prm_get(cqe, PRM_CQE_OPCODE) == PRM_CQE_REQUESTER)
		return SUCCESS;
	assert_int_equal(prm_get(cqe, PRM_CQE_OPCODE), PRM_CQE_REQUESTER_ERROR);
	return prm_get(cqe, PRM_CQE_SYNDROME);
}

static void
restart(void)
{
	assert_int_equal(devx_eth_queue_reset(sq.queue, &error), 0);
	*sq.rings.record = 0;
	assert_int_equal(devx_eth_queue_ready(sq.queue, &error), 0);
}

static void
each_flaw_has_its_syndrome(UTIL_UNUSED void **state)
{
	const struct {
		size_t at;
		unsigned int field;
		uint32_t value;
		unsigned int syndrome;
	} flaws[] = {
		{0, PRM_WQE_OPCODE, PRM_WQE_SEND, SUCCESS},
		{0, PRM_WQE_OPCODE, PRM_WQE_RDMA_WRITE, PRM_SYNDROME_LOCAL_QP_OP},
		{0, PRM_WQE_INDEX, 1, PRM_SYNDROME_LOCAL_QP_OP},
		{0, PRM_WQE_QUEUE, rq.rings.number, PRM_SYNDROME_LOCAL_QP_OP},
		{0, PRM_WQE_SEGMENTS, 0, PRM_SYNDROME_LOCAL_QP_OP},
		{0, PRM_WQE_SEGMENTS, 1, PRM_SYNDROME_LOCAL_QP_OP},
		{0, PRM_WQE_SEGMENTS, 63, PRM_SYNDROME_LOCAL_QP_OP},
		{ETHERNET_AT, PRM_ETH_INLINE_SIZE, 19, PRM_SYNDROME_LOCAL_QP_OP},
		{DATA_AT, PRM_DATA_INLINE, 1, PRM_SYNDROME_LOCAL_QP_OP},
		{DATA_AT, PRM_DATA_BYTE_COUNT, 0, PRM_SYNDROME_LOCAL_LENGTH},
		{DATA_AT, PRM_DATA_BYTE_COUNT, 13, PRM_SYNDROME_LOCAL_LENGTH},
		{DATA_AT, PRM_DATA_BYTE_COUNT, 1518, SUCCESS},
		{DATA_AT, PRM_DATA_BYTE_COUNT, 1519, PRM_SYNDROME_LOCAL_LENGTH},
		{DATA_AT, PRM_DATA_BYTE_COUNT, sizeof(memory) + 1, PRM_SYNDROME_LOCAL_PROTECTION},
		{DATA_AT, PRM_DATA_LKEY, lkey ^ 2, PRM_SYNDROME_LOCAL_PROTECTION},
	};

	for (size_t i = 0; i < UTIL_DIM(flaws); i++) {
		prm_set(good_wqe(0) + flaws[i].at, flaws[i].field, flaws[i].value);
		assert_int_equal(outcome(1), flaws[i].syndrome);
		assert_int_equal(devx_eth_queue_state(sq.queue, &error),
				 flaws[i].syndrome ? PRM_ETH_QUEUE_ERROR : PRM_ETH_QUEUE_READY);
		restart();
	}
	assert_int_equal(model_tally(model, "tx_packets"), 2);
}

static void
a_failed_queue_flushes_until_it_is_reset(UTIL_UNUSED void **state)
{
	point(good_wqe(0) + DATA_AT, lkey, memory + sizeof(memory) - 1, FRAME_BYTES);
	good_wqe(1);
	good_wqe(2);
	assert_int_equal(outcome(2), PRM_SYNDROME_LOCAL_PROTECTION);
	assert_int_equal(outcome(2), PRM_SYNDROME_FLUSHED);
	assert_int_equal(outcome(3), PRM_SYNDROME_FLUSHED);
	assert_int_equal(devx_eth_queue_ready(sq.queue, &error), -EREMOTEIO);
	restart();
	good_wqe(0);
	assert_int_equal(outcome(1), SUCCESS);
}

static void
a_header_that_must_be_inlined_is_missed(UTIL_UNUSED void **state)
{
	assert_int_equal(model_run(model, "set inline l2", &error), 0);
	good_wqe(0);
	assert_int_equal(outcome(1), PRM_SYNDROME_LOCAL_LENGTH);
	assert_int_equal(prm_get(sq.rings.cqes, PRM_CQE_HW_SYNDROME), 0x60);
}

static void
a_sink_delivers_nothing(UTIL_UNUSED void **state)
{
	good_wqe(0);
	assert_int_equal(outcome(1), SUCCESS);
	assert_int_equal(model_run(model, "set wire sink", &error), 0);
	good_wqe(1);
	assert_int_equal(outcome(2), SUCCESS);
	assert_int_equal(model_tally(model, "tx_bytes"), 2 * FRAME_BYTES);
	assert_int_equal(model_tally(model, "rx_out_of_buffer"), 1);
}

static void
receive_buffers_are_checked(UTIL_UNUSED void **state)
{
	static const uint8_t expected[][2] = {
		{PRM_CQE_RESPONDER_ERROR, PRM_SYNDROME_LOCAL_LENGTH},
		{PRM_CQE_RESPONDER_SEND, 0},
		{PRM_CQE_RESPONDER_ERROR, PRM_SYNDROME_LOCAL_PROTECTION},
		{PRM_CQE_RESPONDER_ERROR, PRM_SYNDROME_FLUSHED},
	};

	for (size_t i = 0; i < UTIL_DIM(expected); i++)
		point(rq.rings.wqes + i * PRM_WQE_SEGMENT_BYTES, i == 2 ? lkey ^ 2 : lkey, memory,
		      i == 0 ? FRAME_BYTES - 1 : FRAME_BYTES);
	*rq.rings.record = htobe32(UTIL_DIM(expected));
	assert_int_equal(model_run(model, "rx frames 4 size=64", &error), 0);
	model_poll(model);
	for (size_t i = 0; i < UTIL_DIM(expected); i++) {
		const uint8_t *cqe = rq.rings.cqes + i * PRM_CQE_BYTES;

		assert_int_equal(prm_get(cqe, PRM_CQE_OPCODE), expected[i][0]);
		assert_int_equal(prm_get(cqe, PRM_CQE_SYNDROME), expected[i][1]);
		assert_int_equal(prm_get(cqe, PRM_CQE_WQE_COUNTER), i);
	}
	assert_int_equal(model_tally(model, "frames_dropped"), 1);
}

/* Under the sanitizers, this shows that no header makes the parser leave the frame. */
static void
any_bytes_make_a_frame(UTIL_UNUSED void **state)
{
	static const uint8_t likely[] = {0x00, 0x08, 0x81, 0x86, 0xdd, 0x45, 0x4f, 0x60, 6, 17, 40};
	uint32_t noise = 1;

	for (unsigned int round = 0; round < 3000; round++) {
		uint8_t *wqe = good_wqe(0);

		for (size_t i = 0; i < FRAME_BYTES; i++) {
			noise = noise * 1103515245 + 12345;
			memory[i] = likely[(noise >> 16) % sizeof(likely)];
		}
		if (round % 2 == 0)
			memcpy(memory + 12,
			       round % 4 ? (uint8_t[5]){0x08, 0x00, 0x45}
					 : (uint8_t[5]){0x86, 0xdd, 0x60},
			       5);
		prm_set(wqe, PRM_WQE_COMPLETION, 0);
		prm_set(wqe + ETHERNET_AT, PRM_ETH_L3_CHECKSUM, 1);
		prm_set(wqe + ETHERNET_AT, PRM_ETH_L4_CHECKSUM, 1);
		prm_set(wqe + DATA_AT, PRM_DATA_BYTE_COUNT, 14 + round % 51);
		*sq.rings.record = htobe32(1);
		model_poll(model);
		restart();
	}
	assert_int_equal(model_tally(model, "rx_out_of_buffer"), 3000);
}

static void
bad_lines_name_their_fault(UTIL_UNUSED void **state)
{
	static const char *const lines[][2] = {
		{"rx frames size=59", "at least 60"},
		{"rx frames flows=0", "at least 1"},
		{"rx frames to=nobody", "not a MAC address"},
		{"tx fatal queue=0xabcdef", "no such queue"},
	};

	for (size_t i = 0; i < UTIL_DIM(lines); i++) {
		assert_true(model_run(model, lines[i][0], &error) < 0);
		assert_non_null(strstr(error.text, lines[i][1]));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_flaw_has_its_syndrome),
		TEST(a_failed_queue_flushes_until_it_is_reset),
		TEST(a_header_that_must_be_inlined_is_missed),
		TEST(a_sink_delivers_nothing),
		TEST(receive_buffers_are_checked),
		TEST(any_bytes_make_a_frame),
		TEST(bad_lines_name_their_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
