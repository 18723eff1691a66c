/* SPDX-License-Identifier: BSD-3-Clause */

/* The poll step, which the main thread runs as a service core would. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rte_ring.h>

#include "bench.h"
#include "core.h"
#include "rte_pmd_nicdiag.h"

#define MESSAGE_BATCH 20000 /* fits a buffer of 1M */
#define ERROR_BATCH 2000 /* fits the FIFO */
#define ERROR_BATCHES 1000
#define LOG_LINES 100000
#define STREAM_SECONDS 4
#define RING_ITEMS 4096

/* What the plain way to report an error would queue. */
struct timed_error {
	uint64_t time_ns;
	struct fault_error error;
};

void counted_idle(struct monitor *monitor, unsigned long count);

/* Until the event thread has seen that it need not poll. */
static struct monitor *
plug_and_poll(const char *arguments)
{
	struct monitor *monitor = plug(0, arguments);

	while (monitor->event.polls || tracer_state(monitor) != RECORD_TRACER_OWNER)
		monitor_poll(monitor);
	/* A format that the strings lack has them read again. */
	model(monitor, "trace 1 text=\"%s\"", BENCH_MESSAGE);
	while (count_of(monitor, "fw_trace_messages") == 0)
		monitor_poll(monitor);
	return monitor;
}

/* Returns the CPU time of the polls that had work, until the count has reached @goal. */
static uint64_t
drain(struct monitor *monitor, enum count index, uint64_t goal)
{
	uint64_t busy_ns = 0;

	while (counter_get(&monitor->counters, index) < goal) {
		uint64_t start = util_clock_ns(CLOCK_THREAD_CPUTIME_ID), polls = 0;

		while (monitor_poll(monitor))
			polls++;
		busy_ns += polls > 0 ? util_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start : 0;
	}
	return busy_ns;
}

/* The usual way out of a DPDK driver, into /dev/null. */
static void
measure_log(void)
{
	uint64_t start = now();

	for (int i = 0; i < LOG_LINES; i++)
		rte_log(RTE_LOG_ERR, RTE_LOGTYPE_USER1, BENCH_MESSAGE "\n", i, i, i);
	print_figure("log_ns", (double)(now() - start) / LOG_LINES);
}

void
measure_messages(unsigned long count)
{
	struct monitor *monitor = plug_and_poll("trace_size=1M");
	uint64_t gaps = count_of(monitor, "fw_trace_gaps"), busy_ns = 0;

	for (unsigned long made = MESSAGE_BATCH; made <= count; made += MESSAGE_BATCH) {
		model(monitor, "trace %d text=\"%s\"", MESSAGE_BATCH, BENCH_MESSAGE);
		busy_ns += drain(monitor, COUNT_MESSAGES, made + 1);
	}
	print_figure("items", (double)count);
	print_figure("ns", (double)busy_ns / (double)count);
	print_figure("gaps", (double)(count_of(monitor, "fw_trace_gaps") - gaps));
	measure_log();
}

/* The model's thread writes meanwhile, and does not wait for us. */
void
measure_stream(unsigned long rate)
{
	struct monitor *monitor = plug_and_poll("trace_size=16M");
	uint64_t gaps = count_of(monitor, "fw_trace_gaps"), start = now();

	model(monitor, "trace forever rate=%lu text=\"%s\"", rate, BENCH_MESSAGE);
	while (now() - start < STREAM_SECONDS * NS_PER_SEC)
		monitor_poll(monitor);
	print_figure("rate", (double)count_of(monitor, "fw_trace_messages") / STREAM_SECONDS);
	print_figure("gaps", (double)(count_of(monitor, "fw_trace_gaps") - gaps));
}

static void
report_errors(struct rte_pmd_nicdiag *handle, unsigned int count, unsigned long queues)
{
	static unsigned long turn;
	struct ibv_wc wc = {.status = IBV_WC_RETRY_EXC_ERR, .vendor_err = 0x81};

	for (unsigned int i = 0; i < count; i++) {
		turn = turn + 1 < queues ? turn + 1 : 0;
		wc.qp_num = 0x1000 + turn;
		rte_pmd_nicdiag_report_wc(handle, &wc, RTE_PMD_NICDIAG_SIDE_REQUESTER);
	}
}

static void
report_cqes(struct rte_pmd_nicdiag *handle, unsigned int count, unsigned long queues)
{
	static unsigned long turn;
	uint8_t cqe[PRM_CQE_BYTES] = {0};

	prm_set(cqe, PRM_CQE_OPCODE, PRM_CQE_REQUESTER_ERROR);
	prm_set(cqe, PRM_CQE_SYNDROME, PRM_SYNDROME_RETRY_EXCEEDED);
	for (unsigned int i = 0; i < count; i++) {
		turn = turn + 1 < queues ? turn + 1 : 0;
		prm_set(cqe, PRM_CQE_QUEUE, 0x1000 + turn);
		rte_pmd_nicdiag_report_cqe(handle, cqe, NULL);
	}
}

static struct rte_ring *
make_ring(void)
{
	return rte_ring_create_elem("peer", sizeof(struct timed_error), RING_ITEMS, SOCKET_ID_ANY,
				    RING_F_SC_DEQ);
}

/* The plain way to report: the time, and a decoded error into DPDK's own ring. */
static void
measure_ring(void)
{
	struct rte_ring *ring = make_ring();
	struct timed_error report = {0};
	uint64_t start = now();

	for (int batch = 0; batch < ERROR_BATCHES; batch++) {
		for (int i = 0; i < ERROR_BATCH; i++) {
			report.time_ns = util_clock_ns(CLOCK_REALTIME);
			rte_ring_mp_enqueue_elem(ring, &report, sizeof(report));
		}
		rte_ring_reset(ring);
	}
	print_figure("ring_ns", (double)(now() - start) / ERROR_BATCHES / ERROR_BATCH);
}

static void
measure_reports(void (*report)(struct rte_pmd_nicdiag *, unsigned int, unsigned long),
		unsigned long queues)
{
	struct monitor *monitor = plug_and_poll("");
	struct rte_pmd_nicdiag *handle = rte_pmd_nicdiag_open(NULL);
	uint64_t report_ns = 0, deliver_ns = 0;

	for (uint64_t batch = 1; batch <= ERROR_BATCHES; batch++) {
		uint64_t start = now();

		report(handle, ERROR_BATCH, queues);
		report_ns += now() - start;
		deliver_ns += drain(monitor, COUNT_CAUSES + FAULT_CAUSE_RETRY_EXCEEDED,
				    batch * ERROR_BATCH);
	}
	print_figure("items", ERROR_BATCHES * ERROR_BATCH);
	print_figure("report_ns", (double)report_ns / ERROR_BATCHES / ERROR_BATCH);
	print_figure("deliver_ns", (double)deliver_ns / ERROR_BATCHES / ERROR_BATCH);
	measure_ring();
	measure_log();
}

void
measure_errors(unsigned long queues)
{
	measure_reports(report_errors, queues);
}

void
measure_cqes(unsigned long queues)
{
	measure_reports(report_cqes, queues);
}

__rte_noinline void
counted_idle(struct monitor *monitor, unsigned long count)
{
	for (unsigned long i = 0; i < count; i++)
		monitor_poll(monitor);
}

void
measure_idle(unsigned long count)
{
	struct monitor *monitor = plug_and_poll("");
	struct rte_ring *ring = make_ring();
	struct timed_error report;
	uint64_t start;

	/* Only the model has these. */
	gaudi_unwatch(monitor, monitor->sources[SOURCE_gaudi], NULL);
	mark();
	start = now();
	counted_idle(monitor, count);
	mark();
	print_figure("ns", (double)(now() - start) / (double)count);
	print_figure("items", (double)count);
	start = now();
	for (unsigned long i = 0; i < count; i++)
		rte_ring_mc_dequeue_elem(ring, &report, sizeof(report));
	print_figure("ring_ns", (double)(now() - start) / (double)count);
}

static int
compare(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void
print_spread(const char *name, uint32_t *times, size_t count)
{
	qsort(times, count, sizeof(*times), compare);
	printf("figure %s_median %u\nfigure %s_rare %u\nfigure %s_longest %u\n", name,
	       times[count / 2], name, times[count - count / 1000], name, times[count - 1]);
}

/* Between the polls, a fixed wait shows how much of the longest is the machine's own doing. */
void
measure_flood(unsigned long count)
{
	struct monitor *monitor = plug_and_poll("");
	struct rte_pmd_nicdiag *handle = rte_pmd_nicdiag_open(NULL);
	uint32_t *polls = calloc(count, sizeof(*polls)), *waits = calloc(count, sizeof(*waits));

	model(monitor, "trace forever flood text=\"%s\"", BENCH_MESSAGE);
	model(monitor, "every 1ms event port_change 1 count=50");
	mark();
	for (unsigned long i = 0; i < count; i++) {
		uint64_t start;

		report_errors(handle, 64, 1000);
		start = now();
		monitor_poll(monitor);
		polls[i] = now() - start;
		for (start = now(); now() - start < 10 * NS_PER_US;)
			;
		waits[i] = now() - start;
	}
	mark();
	print_spread("poll", polls, count);
	print_spread("wait", waits, count);
	free(polls);
	free(waits);
}

static double
resident_mib(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[128];

	if (file == NULL || fgets(line, sizeof(line), file) == NULL)
		err(1, "/proc/self/statm");
	fclose(file);
	return strtod(strchr(line, ' '), NULL) * getpagesize() / (1 << 20);
}

static void
flood_all(struct monitor **monitors, unsigned long devices, int batches)
{
	for (unsigned long i = 0; i < devices; i++) {
		struct rte_pmd_nicdiag *handle = rte_pmd_nicdiag_open(monitors[i]->callbacks.name);

		for (int batch = 0; batch < batches; batch++) {
			uint64_t goal = count_of(monitors[i], "fw_trace_messages") + 10000;

			model(monitors[i], "trace 10000");
			report_errors(handle, ERROR_BATCH, 100000);
			drain(monitors[i], COUNT_MESSAGES, goal);
		}
		rte_pmd_nicdiag_close(handle);
	}
}

void
measure_memory(unsigned long devices)
{
	struct monitor *monitors[MONITOR_MAX_DEVICES];
	double before = resident_mib();

	devices = RTE_MIN(devices, RTE_DIM(monitors));
	for (unsigned long i = 0; i < devices; i++)
		monitors[i] = plug(i, "");
	flood_all(monitors, devices, 20);
	print_figure("bare_mib", before);
	print_figure("mib", resident_mib() - before);
	flood_all(monitors, devices, 180);
	print_figure("later_mib", resident_mib() - before);
}

void
measure_probes(unsigned long devices)
{
	uint64_t start = now();

	for (unsigned long i = 0; i < devices; i++)
		plug(i, "");
	print_figure("ms", (double)(now() - start) / NS_PER_MS);
}
