/* SPDX-License-Identifier: BSD-3-Clause */

/* Things that applications do, and that must work as they do without the plugin. */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_random.h>
#include <rte_service_component.h>
#include <rte_trace_point.h>

#include "checks.h"

static atomic_uint own_runs;
static pthread_t service_thread;

static int32_t
own_service(void *arg __rte_unused)
{
	if (own_runs == 0)
		service_thread = pthread_self();
	own_runs++;
	return 0;
}

/* Returns the service lcore, which nicdiag's service is on too. */
static uint32_t
share_the_service_lcore(uint32_t *id)
{
	const struct rte_service_spec spec = {.name = "own", .callback = own_service};
	uint32_t lcore;

	assert_int_equal(rte_service_lcore_list(&lcore, 1), 1);
	assert_int_equal(rte_service_component_register(&spec, id), 0);
	rte_service_component_runstate_set(*id, 1);
	rte_service_runstate_set(*id, 1);
	assert_int_equal(rte_service_map_lcore_set(*id, lcore, 1), 0);
	assert_int_equal(rte_service_lcore_count_services(lcore), 2);
	WAIT_FOR(own_runs > 0);
	return lcore;
}

void
the_shared_service_lcore_can_be_stopped(void **state __rte_unused)
{
	uint32_t id, lcore = share_the_service_lcore(&id);

	assert_int_equal(rte_service_lcore_stop(lcore), -EBUSY);
	rte_service_runstate_set(id, 0);
	assert_int_equal(rte_service_lcore_stop(lcore), 0);
	rte_eal_wait_lcore(lcore);
	report(IBV_WC_REM_OP_ERR, 1);
	WAIT_FOR(xstat(0, "qp_errors") == 1);
}

static void
call_exit(int number __rte_unused)
{
	/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): applications do this. */
	if (strcmp(check_argument, "rte_exit") == 0)
		rte_exit(EXIT_SUCCESS, "signalled\n");
	exit(EXIT_SUCCESS);
	/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */
}

/* The flood keeps the lcore inside our service nearly all the time. */
void
exit_in_a_handler_on_the_service_lcore(void **state __rte_unused)
{
	uint32_t id;

	share_the_service_lcore(&id);
	signal(SIGTERM, call_exit);
	for (uint32_t i = 0;; i++) {
		report(IBV_WC_REM_OP_ERR, i % 9999);
		if (i == 200000)
			pthread_kill(service_thread, SIGTERM); /* NOLINT: it has a handler */
		if (i > 200000)
			pause();
	}
}

/* The values go to a page that cannot be written, so the signal comes in the middle of the read. */
void
exit_in_a_handler_during_an_xstats_read(void **state __rte_unused)
{
	static const struct rte_eth_xstat_name read_only[256] = {{"."}};

	signal(SIGSEGV, call_exit);
	rte_eth_devices[0].dev_ops->xstats_get_names(&rte_eth_devices[0],
						     (void *)(uintptr_t)read_only, 256);
	fail();
}

static void
expect_success(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

void
a_child_can_call_rte_exit(void **state __rte_unused)
{
	struct rte_pmd_nicdiag_cursor cursor = {0};
	struct rte_pmd_nicdiag_record record;
	pid_t child;

	fflush(NULL);
	child = fork();
	if (child == 0) {
		if (report(IBV_WC_REM_OP_ERR, 1) != -ENODEV ||
		    rte_pmd_nicdiag_read(diag, &cursor, &record, 1) != -ENODEV)
			_exit(EXIT_FAILURE);
		rte_pmd_nicdiag_close(diag);
		rte_exit(EXIT_SUCCESS, "the child is done\n");
	}
	expect_success(child);
	report(IBV_WC_REM_OP_ERR, 1);
	WAIT_FOR(xstat(0, "qp_errors") == 1);
}

/* It lives until the standard input ends. EAL's own lock is a process's, so it is not inherited. */
void
leave_a_helper_behind(void **state __rte_unused)
{
	fflush(NULL);
	if (fork() == 0)
		_exit(getchar() == EOF ? EXIT_SUCCESS : EXIT_FAILURE);
	puts("forked");
	pause();
}

void
a_daemon_is_not_called_healthy(void **state __rte_unused)
{
	WAIT_FOR(xstat(0, "fw_health_ok") == 1);
	fflush(NULL);
	assert_int_equal(daemon(1, 1), 0);
	WAIT_FOR(xstat(0, "fw_health_ok") == 0 && xstat(0, "counters_stale") > 0);
	puts("seen to have stopped");
	exit(EXIT_SUCCESS);
}

/* Two of EAL's tracepoints, whose own header does not compile as Debian 12 installs it. */
RTE_TRACE_POINT(rte_eal_trace_generic_u64, RTE_TRACE_POINT_ARGS(uint64_t number),
		rte_trace_point_emit_u64(number);)
RTE_TRACE_POINT(rte_eal_trace_generic_str, RTE_TRACE_POINT_ARGS(const char *text),
		rte_trace_point_emit_string(text);)

/* Events of several sizes, so that each lap of the buffer lies differently over the last. */
void
emit_events_until_killed(void **state __rte_unused)
{
	puts("emitting");
	for (;;) {
		for (uint64_t i = rte_rand_max(5); i > 0; i--)
			rte_eal_trace_generic_u64(UINT64_MAX);
		rte_eal_trace_generic_str("zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz");
	}
}

/* The pipe is one page, which a few of our lines would fill. */
void
an_unread_standard_error_blocks_nobody(void **state __rte_unused)
{
	int ends[2], capacity, unread;
	uint32_t reported = 0;

	assert_int_equal(pipe(ends), 0);
	capacity = fcntl(ends[1], F_SETPIPE_SZ, 4096);
	dup2(ends[1], STDERR_FILENO);
	for (int status = IBV_WC_LOC_LEN_ERR; status <= IBV_WC_RNR_RETRY_EXC_ERR; status++) {
		for (int i = 0; i < 5 && status != IBV_WC_WR_FLUSH_ERR; i++)
			report(status, ++reported);
	}
	WAIT_FOR(xstat(0, "qp_errors") == reported && xstat(0, "log_lines_dropped") > 0);
	assert_int_equal(ioctl(ends[0], FIONREAD, &unread), 0);
	assert_in_range(unread, 1, capacity / 2 + 512);
	report(IBV_WC_REM_OP_ERR, ++reported);
	WAIT_FOR(xstat(0, "qp_errors") == reported);
}
