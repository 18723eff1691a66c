/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * host_probe DEVICE: runs a call of lib/host for each line of input. Each answer is some lines of
 * findings, then "= RESULT ERROR-TEXT".
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "host.h"

#define READ_LIMIT 64

static struct host_device device;
static struct host_trace *trace;

static void
print_message(struct host_sink *sink UTIL_UNUSED, const struct host_message *message)
{
	char text[1024];

	util_escape(text, sizeof(text), message->text, message->length);
	printf("message %s %" PRIu64 " %" PRIu64 " %d %u %s\n", message->pci, message->time_ns,
	       message->ticks, message->lost, message->event_id, text);
}

static void
print_gap(struct host_sink *sink UTIL_UNUSED, uint64_t dropped)
{
	printf("gap %" PRIu64 "\n", dropped);
}

static struct host_sink printer = {print_message, print_gap};

static void
print_qp(void *arg UTIL_UNUSED, const struct host_qp *qp)
{
	printf("%u %u %u %u %u %u %s\n", qp->qpn, qp->type, qp->state, qp->port, qp->peer_qpn,
	       qp->pid, qp->owner);
}

static int
print_health(int ret, const struct fault_health *health)
{
	printf("health %u %u ", health->present, health->stalled);
	for (size_t i = 0; i < sizeof(health->buffer); i++)
		printf("%02x", health->buffer[i]);
	putchar('\n');
	return ret;
}

static int
print_counters(struct util_error *error)
{
	struct host_counters counters;
	int ret = host_counters_open(&counters, &device, error);

	if (ret < 0)
		return ret;
	ret = (int)host_counters_read(&counters);
	for (unsigned int i = 0; i < counters.count; i++)
		printf("%s %" PRIu64 "\n", counters.list[i].name, counters.list[i].value);
	host_counters_close(&counters);
	return ret;
}

static int
print_reporters(struct util_error *error)
{
	struct host_reporters reporters;
	int ret = host_reporters_read(&device, &reporters, error);

	for (const struct host_reporter *r = reporters.list; r < reporters.list + reporters.count;
	     r++)
		printf("%s %d %" PRIu64 " %" PRIu64 " %d\n", r->name, r->in_error, r->errors,
		       r->recoveries, r->has_dump);
	return ret;
}

static int
drain(void)
{
	int ret;

	do
		ret = host_trace_read(trace, READ_LIMIT, &printer);
	while (ret == READ_LIMIT);
	return MIN(ret, 0);
}

static int
run(const char *command, struct util_error *error)
{
	struct fault_health health = {0};

	if (strcmp(command, "device") == 0) {
		printf("%s,%s,%s,%s,%d\n", device.rdma, device.pci, device.netdev, device.driver,
		       device.model);
		return host_device_is_current(&device);
	}
	if (strcmp(command, "counters") == 0)
		return print_counters(error);
	if (strcmp(command, "reporters") == 0)
		return print_reporters(error);
	if (strcmp(command, "diagnose") == 0)
		return print_health(host_health_diagnose(&device, &health, error), &health);
	if (strcmp(command, "dump") == 0)
		return print_health(host_dump_read(&device, &health, &printer, error), &health);
	if (strcmp(command, "trigger") == 0)
		return host_dump_trigger(&device, error);
	if (strcmp(command, "clear") == 0)
		return host_dump_clear(&device, error);
	if (strcmp(command, "qps") == 0)
		return host_qp_list(&device, print_qp, NULL, error);
	if (strcmp(command, "open") == 0 && trace == NULL)
		return host_trace_open(&trace, &device, error);
	if (strcmp(command, "read") == 0 && trace != NULL)
		return drain();
	return util_fail(error, EINVAL, "no such command now");
}

int
main(int argc, char **argv)
{
	struct util_error error;
	char command[64];

	if (host_device_find(argc > 1 ? argv[1] : NULL, &device, &error) < 0) {
		fprintf(stderr, "%s\n", error.text);
		return 1;
	}
	while (scanf("%63s", command) == 1) {
		int ret = run(command, &error);

		printf("= %d %s\n", ret, ret < 0 ? error.text : "");
		fflush(stdout);
	}
	host_trace_close(trace);
	return 0;
}
