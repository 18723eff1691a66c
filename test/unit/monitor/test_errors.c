/* SPDX-License-Identifier: BSD-3-Clause */

/* An error waits in its FIFO undecoded, and with a count of cycles in place of its time. */

#include <infiniband/verbs.h>

#include "support.h"

static struct monitor *monitor;

static int
set_up(void **state UTIL_UNUSED)
{
	monitor = open_model("trace=off", "");
	return 0;
}

static int
tear_down(void **state UTIL_UNUSED)
{
	destroy(monitor);
	return 0;
}

static void
report_wc(uint32_t qpn)
{
	struct ibv_wc wc = {.wr_id = UINT64_MAX - qpn,
			    .status = IBV_WC_LOC_PROT_ERR,
			    .vendor_err = 0x51,
			    .qp_num = qpn};

	assert_int_equal(monitor_report_wc(monitor, &wc, FAULT_VENDOR_MLX5, FAULT_SIDE_RESPONDER),
			 1);
}

static void
its_time_is_that_of_the_report_however_late_the_poll(void **state UTIL_UNUSED)
{
	const uint64_t delay_ns = 3600 * NS_PER_SEC;
	uint64_t before, after;
	struct record record;

	poll_pause(monitor);
	before = util_clock_ns(CLOCK_REALTIME);
	report_wc(1);
	cycles_ahead_ns += delay_ns;
	poll_resume(monitor);
	WAIT_FOR(monitor, read_records(monitor, RECORD_QP_ERROR, &record, 1) == 1);
	after = util_clock_ns(CLOCK_REALTIME);
	/* By the test's clock the poll came an hour after the report. */
	assert_in_range(record.time_ns + delay_ns, before - NS_PER_MS, after);
}

static void
make_error(struct fault_error *error, uint32_t qpn)
{
	uint8_t cqe[PRM_CQE_BYTES], wqe[FAULT_RAW_SIZE];

	if (qpn % 3 == 0) {
		report_wc(qpn);
		fault_from_wc(error, FAULT_VENDOR_MLX5, IBV_WC_LOC_PROT_ERR, 0x51, qpn);
		error->side = FAULT_SIDE_RESPONDER;
		error->wr_id = UINT64_MAX - qpn;
		error->present |= FAULT_HAS_WR_ID;
		return;
	}
	memset(cqe, (int)qpn, sizeof(cqe));
	memset(wqe, (int)~qpn, sizeof(wqe));
	prm_set(cqe, PRM_CQE_OPCODE, PRM_CQE_REQUESTER_ERROR);
	prm_set(cqe, PRM_CQE_SYNDROME, PRM_SYNDROME_REMOTE_OP);
	prm_set(cqe, PRM_CQE_QUEUE, qpn);
	assert_int_equal(monitor_report_cqe(monitor, cqe, qpn % 3 == 2 ? wqe : NULL), 1);
	fault_from_cqe(error, cqe);
	if (qpn % 3 == 2) {
		memcpy(error->wqe, wqe, sizeof(wqe));
		error->wqe_length = sizeof(wqe);
	}
}

/* The three forms differ in length, and each takes the others' places in turn. */
static void
each_form_arrives_whole_with_nothing_of_another(void **state UTIL_UNUSED)
{
	static struct fault_error errors[200];
	static struct record records[UTIL_DIM(errors)];

	poll_pause(monitor);
	for (uint32_t i = 0; i < UTIL_DIM(errors); i++)
		make_error(&errors[i], i);
	poll_resume(monitor);
	WAIT_FOR(monitor, read_records(monitor, RECORD_QP_ERROR, records, UTIL_DIM(records)) ==
				  UTIL_DIM(records));
	for (size_t i = 0; i < UTIL_DIM(errors); i++)
		assert_memory_equal(&records[i].error, &errors[i], sizeof(errors[i]));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			its_time_is_that_of_the_report_however_late_the_poll, set_up, tear_down),
		cmocka_unit_test_setup_teardown(each_form_arrives_whole_with_nothing_of_another,
						set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
