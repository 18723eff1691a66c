/* SPDX-License-Identifier: BSD-3-Clause */

/* usage: plugin_bench EAL-OPTION... -- MEASURE NUMBER */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_dev.h>

#include "bench.h"
#include "core.h"

struct monitor *
plug(unsigned int index, const char *arguments)
{
	struct monitor *monitor = NULL;
	struct util_error error;
	char name[32], all[256];

	snprintf(name, sizeof(name), "net_nicdiag%u", index);
	snprintf(all, sizeof(all), "%s,dev=model,scenario=/dev/null,%s", name, arguments);
	if (rte_dev_probe(all) < 0 || monitor_find(name, &monitor, &error) < 0)
		errx(1, "cannot plug in %s", all);
	return monitor;
}

void
model(struct monitor *monitor, const char *format, ...)
{
	struct util_error error;
	va_list arguments;
	char line[256];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (monitor_model(monitor, line, NULL, &error) < 0)
		errx(1, "%s: %s", line, error.text);
}

uint64_t
count_of(struct monitor *monitor, const char *name)
{
	uint64_t values[MONITOR_MAX_COUNTERS];

	monitor_counter_values(monitor, values);
	return values[counters_find(monitor, "", name)];
}

uint64_t
now(void)
{
	return util_clock_ns(CLOCK_MONOTONIC);
}

void
print_figure(const char *name, double value)
{
	printf("figure %s %f\n", name, value);
}

void
mark(void)
{
	(void)getsid(0);
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(unsigned long number);
	} measures[] = {
		{"messages", measure_messages},
		{"stream", measure_stream},
		{"errors", measure_errors},
		{"cqes", measure_cqes},
		{"idle", measure_idle},
		{"flood", measure_flood},
		{"memory", measure_memory},
		{"probes", measure_probes},
		{"forwarding", measure_forwarding},
		{"bursts", measure_bursts},
	};
	int used = rte_eal_init(argc, argv);

	if (used < 0 || argc - used != 3)
		errx(2, "usage: plugin_bench EAL-OPTION... -- MEASURE NUMBER");
	rte_openlog_stream(fopen("/dev/null", "w"));
	for (size_t i = 0; i < RTE_DIM(measures); i++)
		if (strcmp(measures[i].name, argv[used + 1]) == 0)
			measures[i].run(strtoul(argv[used + 2], NULL, 10));
	return rte_eal_cleanup() != 0;
}
