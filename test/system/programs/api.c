/* SPDX-License-Identifier: BSD-3-Clause */

/* The C API and ethdev's xstats calls. The device is net_nicdiag0, and its xstats are on port 0. */

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_dev.h>

#include "checks.h"
#include "prm.h"

/* Programs built against an earlier release have these compiled in. */
_Static_assert(sizeof(struct rte_pmd_nicdiag_record) == 1176 &&
		       offsetof(struct rte_pmd_nicdiag_record, model) == 89 &&
		       offsetof(struct rte_pmd_nicdiag_record, text) == 152 &&
		       sizeof(struct rte_pmd_nicdiag_cursor) == 128 &&
		       RTE_PMD_NICDIAG_SIDE_RESPONDER == 2 && RTE_PMD_NICDIAG_OBJECT_XRQ == 7,
	       "the ABI has changed");

#define REPORTERS 4
#define REPORTS_EACH 250000
#define MAX_XSTATS 256

const char *check_argument;
struct rte_pmd_nicdiag *diag;

uint64_t
xstat(uint16_t port, const char *name)
{
	uint64_t id, value;

	assert_int_equal(rte_eth_xstats_get_id_by_name(port, name, &id), 0);
	assert_int_equal(rte_eth_xstats_get_by_id(port, &id, &value, 1), 1);
	return value;
}

int
report(enum ibv_wc_status status, uint32_t qpn)
{
	struct ibv_wc wc = {.status = status, .qp_num = qpn, .vendor_err = 0x81, .wr_id = 99};

	return rte_pmd_nicdiag_report_wc(diag, &wc, RTE_PMD_NICDIAG_SIDE_UNKNOWN);
}

static void *
report_many(void *arg)
{
	uint64_t *refused = arg;

	for (uint32_t i = 0; i < REPORTS_EACH; i++)
		*refused += report(i % 2 ? IBV_WC_RETRY_EXC_ERR : IBV_WC_REM_OP_ERR, i % 9999) < 0;
	return NULL;
}

static void
a_million_errors_add_up(void **state __rte_unused)
{
	uint64_t refused[REPORTERS] = {0}, dropped = 0;
	pthread_t threads[REPORTERS];

	for (int i = 0; i < REPORTERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, report_many, &refused[i]), 0);
	for (int i = 0; i < REPORTERS; i++) {
		pthread_join(threads[i], NULL);
		dropped += refused[i];
	}
	WAIT_FOR(xstat(0, "qp_errors") >= REPORTERS * REPORTS_EACH - dropped &&
		 xstat(0, "qp_error_fifo_dropped") >= dropped);
	assert_int_equal(xstat(0, "qp_errors") + xstat(0, "qp_error_fifo_dropped"), 1000000);
	assert_int_equal(xstat(0, "qp_errors"),
			 xstat(0, "qp_errors_retry_exceeded") + xstat(0, "qp_errors_remote_op"));
}

static void
xstats_by_id_match_the_list(void **state __rte_unused)
{
	struct rte_eth_xstat_name names[MAX_XSTATS], name;
	struct rte_eth_xstat xstats[MAX_XSTATS];
	int count = rte_eth_xstats_get_names(0, names, MAX_XSTATS);
	uint64_t past = (uint64_t)count, value;

	report(IBV_WC_LOC_LEN_ERR, 1);
	WAIT_FOR(xstat(0, "qp_errors_local_length") == 1);
	assert_int_equal(rte_eth_xstats_get(0, NULL, 0), count);
	assert_int_equal(rte_eth_xstats_get(0, xstats, count - 1), count);
	assert_int_equal(rte_eth_xstats_get(0, xstats, MAX_XSTATS), count);
	for (uint64_t id = 0; id < past; id++) {
		assert_int_equal(xstats[id].id, id);
		assert_int_equal(rte_eth_xstats_get_names_by_id(0, &name, 1, &id), 1);
		assert_string_equal(name.name, names[id].name);
		assert_int_equal(xstat(0, name.name), xstats[id].value);
	}
	assert_true(rte_eth_xstats_get_by_id(0, &past, &value, 1) < 0);
	assert_int_equal(rte_eth_xstats_reset(0), 0);
	assert_int_equal(xstat(0, "qp_errors_local_length"), 0);
}

static void
xstats_return_after_the_driver_replaces_its_callbacks(void **state __rte_unused)
{
	uint64_t id;

	assert_int_equal(rte_dev_probe("net_null1"), 0);
	rte_eth_devices[0].dev_ops = rte_eth_devices[1].dev_ops;
	WAIT_FOR(rte_eth_xstats_get_id_by_name(0, "qp_errors", &id) == 0);
}

static void
count_errors(const struct rte_pmd_nicdiag_record *record, void *arg)
{
	*(atomic_int *)arg += strcmp(record->kind, "qp_error") == 0;
}

static void
each_kind_of_report_is_read_back(void **state __rte_unused)
{
	static struct rte_pmd_nicdiag_record records[64];
	struct rte_pmd_nicdiag_record errors[3] = {0};
	struct rte_pmd_nicdiag_cursor cursor = {0};
	struct ibv_qp qp = {.qp_num = 3};
	struct ibv_async_event event = {.element.qp = &qp, .event_type = IBV_EVENT_COMM_EST};
	uint8_t cqe[PRM_CQE_BYTES] = {0}, wqe[PRM_WQE_BLOCK_BYTES] = {0};
	atomic_int called = 0;
	int count, found = 0;

	assert_int_equal(rte_pmd_nicdiag_set_callback(diag, count_errors, &called), 0);
	assert_int_equal(report(IBV_WC_SUCCESS, 1), 0);
	assert_int_equal(rte_pmd_nicdiag_report_cqe(diag, cqe, NULL), 0);
	assert_int_equal(rte_pmd_nicdiag_report_async_event(diag, &event), 0);

	assert_int_equal(report(IBV_WC_RETRY_EXC_ERR, 1), 1);
	assert_int_equal(report(IBV_WC_WR_FLUSH_ERR, 1), 1);
	prm_set(cqe, PRM_CQE_OPCODE, PRM_CQE_RESPONDER_ERROR);
	prm_set(cqe, PRM_CQE_SYNDROME, PRM_SYNDROME_LOCAL_PROTECTION);
	prm_set(cqe, PRM_CQE_QUEUE, 2);
	assert_int_equal(rte_pmd_nicdiag_report_cqe(diag, cqe, wqe), 1);
	event.event_type = IBV_EVENT_QP_FATAL;
	assert_int_equal(rte_pmd_nicdiag_report_async_event(diag, &event), 1);
	WAIT_FOR(atomic_load(&called) == 3);
	assert_int_equal(rte_pmd_nicdiag_set_callback(diag, NULL, NULL), 0);

	count = rte_pmd_nicdiag_read(diag, &cursor, records, RTE_DIM(records));
	for (int i = 0; i < count && found < 3; i++) {
		if (strcmp(records[i].kind, "qp_error") == 0)
			errors[found++] = records[i];
	}
	assert_int_equal(found, 3);
	assert_string_equal(errors[0].cause, "retry_exceeded");
	assert_true(errors[0].flushes == 1 && errors[0].vendor_syndrome == 0x81 && errors[0].model);
	assert_true(errors[0].level == 3 && errors[0].has_wr_id && errors[0].wr_id == 99);
	assert_true(errors[0].port_id == -1 && errors[0].queue_id == -1 && !errors[1].has_wr_id);
	assert_string_equal(errors[1].side, "responder");
	assert_true(errors[1].syndrome == 4 && errors[1].qpn == 2);
	assert_string_equal(errors[2].cause, "queue_fatal");
	assert_true(errors[2].syndrome == -1 && errors[2].qpn == 3 && errors[2].ticks == -1);
	if (rte_pmd_nicdiag_read(diag, &cursor, records + count, 1) == 1)
		assert_true(records[count].seq > records[count - 1].seq);
}

static struct rte_pmd_nicdiag_diagnosis began, ended;

static void
note_diagnosis(const struct rte_pmd_nicdiag_diagnosis *diagnosis, void *arg)
{
	*(diagnosis->active ? &began : &ended) = *diagnosis;
	++*(atomic_int *)arg;
}

/* With an argument it also waits for the end, which takes as long as a scrape needs. */
static void
a_diagnosis_is_read_and_called_back(void **state __rte_unused)
{
	struct rte_pmd_nicdiag_diagnosis active;
	static atomic_int calls;

	assert_int_equal(rte_pmd_nicdiag_set_diagnosis_callback(diag, note_diagnosis, &calls), 0);
	assert_int_equal(rte_pmd_nicdiag_diagnoses(diag, &active, 1), 0);
	report(IBV_WC_RETRY_EXC_ERR, 5);
	WAIT_FOR(atomic_load(&calls) == 1 && rte_pmd_nicdiag_diagnoses(diag, NULL, 0) == 1);
	assert_int_equal(rte_pmd_nicdiag_diagnoses(diag, &active, 1), 1);
	assert_string_equal(active.cause, "peer_unreachable");
	assert_true(active.active && active.level == 3 && active.qpn == 5 && active.since_ns > 0);
	assert_true(active.summary[0] != '\0' && active.action[0] != '\0');
	assert_true(began.id == active.id && strcmp(began.where, active.where) == 0);
	if (check_argument == NULL)
		return;
	while (atomic_load(&calls) < 2)
		usleep(10000);
	assert_true(ended.id == began.id && strcmp(ended.cause, began.cause) == 0);
	WAIT_FOR(rte_pmd_nicdiag_diagnoses(diag, NULL, 0) == 0);
}

static void
a_callers_gaudi_fifo_is_watched_and_unwatched(void **state __rte_unused)
{
	static uint32_t entries[1024] = {[1023] = 0x40000007, [0] = 0xc1000008};
	static uint32_t producer = 1024, consumer = 1023;

	assert_int_equal(rte_pmd_nicdiag_watch_gaudi(diag, 3, entries, &producer, &consumer),
			 -ERANGE);
	producer = 1;
	assert_int_equal(rte_pmd_nicdiag_watch_gaudi(diag, 3, entries, &producer, &consumer), 0);
	assert_int_equal(rte_pmd_nicdiag_watch_gaudi(diag, 3, entries, &producer, &consumer),
			 -EEXIST);
	WAIT_FOR(xstat(0, "qp_errors") == 2);
	assert_int_equal(rte_pmd_nicdiag_unwatch(diag, entries), 0);
	assert_int_equal(rte_pmd_nicdiag_unwatch(diag, entries), -ENOENT);
	producer = 2;
	report(IBV_WC_REM_OP_ERR, 1);
	WAIT_FOR(xstat(0, "qp_errors_remote_op") == 1);
	assert_int_equal(consumer, 1);
}

static void
a_handle_outlives_its_device(void **state __rte_unused)
{
	struct rte_pmd_nicdiag_cursor cursor = {0};
	struct rte_pmd_nicdiag_record record;

	assert_int_equal(rte_eal_hotplug_remove("vdev", "net_nicdiag0"), 0);
	assert_int_equal(report(IBV_WC_REM_OP_ERR, 1), -ENODEV);
	assert_int_equal(rte_pmd_nicdiag_read(diag, &cursor, &record, 1), -ENODEV);
	assert_int_equal(rte_pmd_nicdiag_set_callback(diag, count_errors, NULL), -ENODEV);
	assert_null(rte_pmd_nicdiag_open("net_nicdiag0"));
	assert_int_equal(rte_errno, ENODEV);
}

static void
hang(const struct rte_pmd_nicdiag_record *record __rte_unused, void *arg)
{
	*(atomic_bool *)arg = true;
	for (;;)
		pause();
}

static void
a_callback_that_hangs_stops_neither_delivery_nor_exit(void **state __rte_unused)
{
	static atomic_bool entered;

	rte_pmd_nicdiag_set_callback(diag, hang, &entered);
	report(IBV_WC_REM_OP_ERR, 1);
	WAIT_FOR(entered);
	report(IBV_WC_REM_OP_ERR, 2);
	WAIT_FOR(xstat(0, "qp_errors") == 2);
	diag = NULL;
}

static void
exit_without_cleanup(void **state __rte_unused)
{
	pid_t child;
	int status;

	fflush(NULL);
	child = fork();
	if (child == 0)
		exit(EXIT_SUCCESS);
	assert_true(waitpid(child, &status, 0) == child && status == 0);
	assert_int_equal(report(IBV_WC_REM_OP_ERR, 1), 1);
	exit(EXIT_SUCCESS);
}

int
main(int argc, char **argv)
{
	static const struct CMUnitTest checks[] = {
		cmocka_unit_test(a_million_errors_add_up),
		cmocka_unit_test(xstats_by_id_match_the_list),
		cmocka_unit_test(xstats_return_after_the_driver_replaces_its_callbacks),
		cmocka_unit_test(each_kind_of_report_is_read_back),
		cmocka_unit_test(a_callers_gaudi_fifo_is_watched_and_unwatched),
		cmocka_unit_test(a_handle_outlives_its_device),
		cmocka_unit_test(a_callback_that_hangs_stops_neither_delivery_nor_exit),
		cmocka_unit_test(exit_without_cleanup),
		cmocka_unit_test(plug_and_unplug),
		cmocka_unit_test(a_diagnosis_is_read_and_called_back),
		cmocka_unit_test(the_shared_service_lcore_can_be_stopped),
		cmocka_unit_test(exit_in_a_handler_on_the_service_lcore),
		cmocka_unit_test(exit_in_a_handler_during_an_xstats_read),
		cmocka_unit_test(a_child_can_call_rte_exit),
		cmocka_unit_test(leave_a_helper_behind),
		cmocka_unit_test(a_daemon_is_not_called_healthy),
		cmocka_unit_test(emit_events_until_killed),
		cmocka_unit_test(an_unread_standard_error_blocks_nobody),
	};
	int used = rte_eal_init(argc, argv), failed;

	if (used < 0 || argc - used < 2)
		return EXIT_FAILURE;
	check_argument = argv[used + 2];
	diag = rte_pmd_nicdiag_open(NULL);
	cmocka_set_test_filter(argv[used + 1]);
	failed = cmocka_run_group_tests(checks, NULL, NULL);
	rte_pmd_nicdiag_close(diag);
	return rte_eal_cleanup() != 0 || failed != 0;
}
