/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Our threads run on EAL's control CPUs, but EAL does not start them. It would give each a trace
 * buffer and a stack of 8 MiB, all of which is resident under mlockall().
 */

#include <semaphore.h>
#include <signal.h>

#include <rte_alarm.h>
#include <rte_interrupts.h>

#include "nicdiag.h"

#define STACK_BYTES (1024 * 1024)

static cpu_set_t control_cpus;
static atomic_bool cpus_known;
static sem_t answered;

static void
note_cpus(void *arg __rte_unused)
{
	cpus_known = sched_getaffinity(0, sizeof(control_cpus), &control_cpus) == 0;
	sem_post(&answered);
}

/* No call gives the control CPUs, but EAL's interrupt thread runs on them. */
static void
ask_interrupt_thread(void)
{
	struct timespec deadline;

	sem_init(&answered, 0, 0);
	if (rte_thread_is_intr())
		note_cpus(NULL);
	else if (rte_eal_alarm_set(1, note_cpus, NULL) < 0)
		return;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += 2;
	while (sem_timedwait(&answered, &deadline) < 0 && errno == EINTR)
		continue;
}

void
nicdiag_thread_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, ask_interrupt_thread);
}

int
nicdiag_thread_start(pthread_t *thread, void *(*run)(void *), void *arg)
{
	static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
	rte_cpuset_t cpus = cpus_known ? control_cpus : rte_lcore_cpuset(rte_get_main_lcore());
	sigset_t blocked, before;
	pthread_attr_t attributes;
	int ret;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	/* The caller may be a real-time thread, and ours must never take a CPU from one. */
	pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
	/* A handler that calls exit() must not interrupt a thread that closing waits for. */
	sigfillset(&blocked);
	for (unsigned int i = 0; i < RTE_DIM(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	ret = pthread_create(thread, &attributes, run, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (ret == 0)
		pthread_setaffinity_np(*thread, sizeof(cpus), &cpus);
	return -ret;
}
