/* SPDX-License-Identifier: BSD-3-Clause */

/* A DPDK program that measures the plugin. Its main thread stands for the core that is measured. */

#ifndef BENCH_H
#define BENCH_H

#include <err.h>

#include "nicdiag.h"

#define BENCH_MESSAGE "qp 0x%x: state %d, wqe 0x%.8x was not completed"

/* Plugs in net_nicdiagINDEX, on the model. */
struct monitor *plug(unsigned int index, const char *arguments);
void model(struct monitor *monitor, const char *format, ...) __rte_format_printf(2, 3);
uint64_t count_of(struct monitor *monitor, const char *name);
uint64_t now(void);
void print_figure(const char *name, double value);
/* A system call that nothing else makes, to show in strace where a measured loop begins or ends. */
void mark(void);

/* service.c */
void measure_messages(unsigned long count);
void measure_stream(unsigned long rate);
void measure_errors(unsigned long queues);
void measure_cqes(unsigned long queues);
void measure_idle(unsigned long count);
void measure_flood(unsigned long count);
void measure_memory(unsigned long devices);
void measure_probes(unsigned long devices);

/* packets.c */
void measure_forwarding(unsigned long attached);
void measure_bursts(unsigned long ours);

#endif /* BENCH_H */
