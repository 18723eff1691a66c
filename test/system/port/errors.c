/* SPDX-License-Identifier: BSD-3-Clause */

/* Queues that fail: what is reported, how they are healed, and what is lost. */

#include "port/queue.h"
#include "rig.h"

#define FIRST_ERROR (&rig.errors.list[0].error)
#define FIRST_RECOVERY (&rig.recoveries.list[0].recovery)

/* Sends what the queue takes of one burst. */
static uint16_t
offer(uint16_t queue, uint16_t count)
{
	static uint32_t number;
	struct rte_mbuf *packets[BURST];
	uint16_t sent;

	/* Making packets is the slow part, so none is made for a closed queue but the first. */
	packets[0] = make_packet(&(struct traffic){.longest = 80, .segments = 2}, number++);
	if (rte_eth_tx_burst(PORT, queue, packets, 1) == 0) {
		rte_pktmbuf_free(packets[0]);
		return 0;
	}
	for (uint16_t i = 1; i < count; i++)
		packets[i] = make_packet(&(struct traffic){.longest = 80}, number++);
	sent = 1 + rte_eth_tx_burst(PORT, queue, packets + 1, count - 1);
	rte_pktmbuf_free_bulk(packets + sent, count - sent);
	return sent;
}

static void
check_arrivals(uint16_t queue)
{
	struct rte_mbuf *packets[BURST];

	for (uint16_t count; (count = rte_eth_rx_burst(PORT, queue, packets, BURST)) > 0;)
		for (uint16_t i = 0; i < count; i++)
			check_packet(packets[i], queue);
}

/* A refused packet is reported after all that came before it, so no report can be late. */
static void
assert_reported(uint64_t errors)
{
	struct rte_mbuf *marker = rte_pktmbuf_alloc(rig.pool);

	send_one(0, marker);
	WAIT_FOR(rig.errors.count > errors);
	assert_int_equal(rig.errors.list[errors].error.source, FAULT_SOURCE_DRIVER);
	assert_int_equal(xstat("qp_errors"), errors + 1);
	assert_int_equal(xstat("qp_errors_flushed"), 0);
}

static void
one_bad_packet_is_described_though_no_burst_follows(void **state __rte_unused)
{
	struct rte_mbuf *packets[5];

	start(.queues = 2);
	for (uint32_t i = 0; i < RTE_DIM(packets); i++)
		packets[i] = make_packet(&(struct traffic){.longest = 60}, i);
	rte_pktmbuf_chain(packets[2], make_packet(&(struct traffic){.shortest = 1514}, 0));
	assert_int_equal(rte_eth_tx_burst(PORT, 1, packets, 5), 5);
	WAIT_FOR(rig.recoveries.count == 1);
	assert_true(FIRST_ERROR->source == FAULT_SOURCE_CQE && FIRST_ERROR->queue_id == 1);
	assert_int_equal(FIRST_ERROR->queue_type, FAULT_QUEUE_SQ);
	assert_int_equal(FIRST_ERROR->cause, FAULT_CAUSE_LOCAL_LENGTH);
	assert_true(FIRST_ERROR->packet_length == 1574 && FIRST_ERROR->packet_segments == 2);
	assert_true(FIRST_ERROR->packet_registered && FIRST_ERROR->wqe_counter == 2);
	assert_int_equal(prm_get(FIRST_ERROR->wqe, PRM_WQE_INDEX), 2);
	assert_int_equal(prm_get(FIRST_ERROR->wqe, PRM_WQE_QUEUE), FIRST_ERROR->qpn);
	assert_true(FIRST_RECOVERY->qpn == FIRST_ERROR->qpn && FIRST_RECOVERY->queue_id == 1);
	assert_true(FIRST_RECOVERY->duration_ns > 0 && !FIRST_RECOVERY->failed);
	assert_true(FIRST_RECOVERY->packets_lost == 3 && stats().oerrors == 3);
	assert_int_equal(discard_arrivals(), 2);
	exchange(200);
	assert_reported(1);
}

static void
each_way_of_failing_is_one_record(void **state __rte_unused)
{
	static const struct {
		const char *line;
		enum fault_cause cause;
	} ways[] = {
		{"error report=cqe", FAULT_CAUSE_LOCAL_PROTECTION},
		{"error report=eqe", FAULT_CAUSE_QUEUE_FATAL},
		{"error report=both syndrome=local_qp_op", FAULT_CAUSE_LOCAL_QP_OP},
		{"fatal", FAULT_CAUSE_QUEUE_FATAL},
	};
	unsigned int made = 0;

	start(.queues = 1);
	for (int send = 0; send < 2; send++)
		for (size_t i = 0; i < RTE_DIM(ways); i++, made++) {
			const struct fault_error *error = &rig.errors.list[made].error;

			model("%s %s", send ? "tx" : "rx", ways[i].line);
			if (strcmp(ways[i].line, "fatal") != 0)
				offer(0, 1);
			WAIT_FOR(discard_arrivals() == 0 && rig.recoveries.count > made &&
				 rig.errors.count > made);
			assert_int_equal(error->cause, ways[i].cause);
			assert_int_equal(error->qpn, rig.recoveries.list[made].recovery.qpn);
			assert_int_equal(error->queue_type, send ? FAULT_QUEUE_SQ : FAULT_QUEUE_RQ);
			exchange(100);
		}
	assert_reported(made);
}

static void
an_rq_goes_on_after_a_frame_that_is_too_long(void **state __rte_unused)
{
	start(.queues = 1);
	model("rx error 1 every=2 syndrome=local_length");
	model("rx frames 5");
	for (int i = 0; i < 4; i++)
		rte_pktmbuf_free(receive_one(0));
	exchange(200);
	assert_reported(1);
	assert_true(FIRST_ERROR->packet_registered && FIRST_ERROR->packet_segments == 1);
	assert_int_equal(FIRST_ERROR->packet_length, RTE_MBUF_DEFAULT_DATAROOM);
	assert_true(stats().ierrors == 1 && rig.recoveries.count == 0);
}

static void
a_scattered_rq_is_healed_anywhere_in_its_ring(void **state __rte_unused)
{
	start(.descriptors = 256, .mtu = 5000, .rx_offloads = RTE_ETH_RX_OFFLOAD_SCATTER);
	for (unsigned int turn = 1; turn <= 8; turn++) {
		model("rx error");
		offer(0, 1);
		WAIT_FOR(discard_arrivals() == 0 && rig.recoveries.count == turn);
		exchange(32 + turn, .longest = 5000);
	}
	assert_int_equal(FIRST_ERROR->packet_segments, 4);
}

static void
ten_thousand_errors_under_traffic(void **state __rte_unused)
{
	const uint16_t queues = 8;
	uint64_t lost[2] = {0}, failed[2] = {0};

	start(.queues = queues, .descriptors = 128);
	model("tx error 5000 every=97 report=both");
	model("rx error 5000 every=89 report=%s", strstr(rig.scenario, "vfio") ? "both" : "cqe");
	for (uint64_t deadline = now() + 5 * PATIENCE_NS; rig.recoveries.count < 10000; usleep(1)) {
		assert_true(now() < deadline);
		/* If the poll step fell far behind, its FIFO would drop records, and count them. */
		if (tally("tx_errors") + tally("rx_errors") > rig.recoveries.count + 128)
			continue;
		for (uint16_t queue = 0; queue < queues; queue++) {
			offer(queue, BURST / 2);
			check_arrivals(queue);
		}
	}
	WAIT_FOR(tally("tx_packets") == stats().opackets - stats().oerrors);
	discard_arrivals();
	for (unsigned int i = 0; i < rig.recoveries.count; i++) {
		const struct record_recovery *recovery = &rig.recoveries.list[i].recovery;

		lost[recovery->queue_type == FAULT_QUEUE_SQ] += recovery->packets_lost;
		failed[rig.errors.list[i].error.queue_type == FAULT_QUEUE_SQ]++;
		assert_int_equal(rig.errors.list[i].error.cause, FAULT_CAUSE_LOCAL_PROTECTION);
	}
	assert_true(failed[0] == 5000 && failed[1] == 5000);
	assert_true(lost[0] == stats().ierrors && lost[1] == stats().oerrors);
	assert_int_equal(stats().ipackets + stats().ierrors,
			 tally("rx_packets") + tally("rx_errors"));
	exchange(1000);
	assert_reported(10000);
	stop();
	assert_whole(rig.pool);
}

static void
a_queue_that_keeps_failing_backs_off_alone(void **state __rte_unused)
{
	const unsigned int failures = 9;
	uint64_t others = 0;

	start(.queues = 2);
	model("tx error");
	offer(1, 1);
	WAIT_FOR(rig.recoveries.count == 1);
	model("tx error %u queue=%u", failures - 1, FIRST_ERROR->qpn);
	for (unsigned int i = 1; i < failures; i++) {
		const struct record_recovery *recovery = &rig.recoveries.list[i].recovery;

		assert_int_equal(offer(1, 1), 1);
		WAIT_FOR((others += offer(0, 1), discard_arrivals(), rig.recoveries.count > i));
		assert_int_equal(recovery->attempt, i + 1);
		assert_int_equal(recovery->backoff_us, 1000U << (i - 1));
		assert_true(recovery->duration_ns >= recovery->backoff_us * NS_PER_US);
	}
	WAIT_FOR(discard_arrivals() == 0 && stats().ipackets + tally("rx_out_of_buffer") == others);
	assert_true(others > failures);
	exchange(200);
	model("tx error");
	offer(1, 1);
	WAIT_FOR(rig.recoveries.count > failures);
	assert_int_equal(rig.recoveries.list[failures].recovery.backoff_us, 0);
}

static void
healing_is_tried_until_firmware_allows_it(void **state __rte_unused)
{
	start(.queues = 1);
	model("fail opcode=MODIFY_SQ count=3");
	model("tx error");
	offer(0, 1);
	WAIT_FOR(rig.recoveries.count == 4);
	for (unsigned int i = 0; i < 4; i++)
		assert_int_equal(rig.recoveries.list[i].recovery.failed, i < 3);
	WAIT_FOR(logged("cannot heal a queue: firmware refused MODIFY_SQ"));
	exchange(100);
	assert_reported(1);
}

static void
an_error_just_before_a_stop_is_still_reported(void **state __rte_unused)
{
	start(.queues = 1);
	model("rx error");
	model("rx frames 1");
	stop();
	assert_int_equal(rte_eth_dev_start(PORT), 0);
	assert_reported(1);
}

static void
all_is_made_anew_after_a_cq_fails(void **state __rte_unused)
{
	const struct port_queue *queue;
	uint64_t made;

	start(.queues = 2);
	queue = rte_eth_devices[PORT].data->tx_queues[1];
	exchange(100);
	made = tally("commands_0x904");
	model("cq_error overrun cqn=%u", queue->cqn);
	WAIT_FOR(tally("commands_0x904") == made + 2 && link_is_up());
	exchange(200);
	assert_reported(1);
	assert_int_equal(FIRST_ERROR->cause, FAULT_CAUSE_CQ_OVERRUN);
}

static void
and_after_the_device_goes_and_returns(void **state __rte_unused)
{
	start(.queues = 2);
	exchange(100);
	model("device remove");
	offer(0, 3);
	WAIT_FOR(xstat("device_present") == 0 && !link_is_up() && offer(1, 1) == 0);
	assert_int_equal(rte_eth_promiscuous_enable(PORT), 0);
	model("device return");
	WAIT_FOR(link_is_up());
	assert_int_equal(stats().opackets - stats().oerrors, 100);
	exchange(200);
	model("rx frames 200 to=02:00:00:00:00:77");
	assert_in_range(tally("rx_out_of_buffer"), 200 - 64, 200 - BURST);
	WAIT_FOR(stats().imissed == tally("rx_out_of_buffer"));

	model("device remove");
	stop();
	assert_whole(rig.pool);
	assert_true(rte_eth_dev_start(PORT) < 0);
}

int
check_errors(void)
{
	const struct CMUnitTest checks[] = {
		CHECK(one_bad_packet_is_described_though_no_burst_follows),
		CHECK(each_way_of_failing_is_one_record),
		CHECK(an_rq_goes_on_after_a_frame_that_is_too_long),
		CHECK(a_scattered_rq_is_healed_anywhere_in_its_ring),
		CHECK(ten_thousand_errors_under_traffic),
		CHECK(a_queue_that_keeps_failing_backs_off_alone),
		CHECK(healing_is_tried_until_firmware_allows_it),
		CHECK(an_error_just_before_a_stop_is_still_reported),
		CHECK(all_is_made_anew_after_a_cq_fails),
		CHECK(and_after_the_device_goes_and_returns),
	};

	return cmocka_run_group_tests(checks, NULL, NULL);
}
