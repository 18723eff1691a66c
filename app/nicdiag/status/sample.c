/* SPDX-License-Identifier: BSD-3-Clause */

/* Watches the ports that nobody else does, for a moment and without changing anything on them. */

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "monitor.h"
#include "status.h"

#define MODEL "model"
#define INTERVAL_MS 400
/* Long enough for a second reading of the counters, so that there are rates. */
#define SAMPLE_MS 1100
#define SETTLE_NS (500 * NS_PER_MS)
/* A port that has not answered by then is not waited for. */
#define PATIENCE_NS (2600 * NS_PER_MS)

struct sample {
	struct monitor_config config;
	char name[RECORD_NAME_SIZE];
	json_t *state; /* what is known without a monitor */
	uint64_t start_ns;
	pthread_t thread;
	bool started;
	json_t *_Atomic result;
};

static json_t *
read_monitor(const struct sample *sample, struct monitor *monitor, struct util_error *error)
{
	json_t *state;
	json_t *info;
	bool settled;

	poll(NULL, 0, SAMPLE_MS);
	settled = monitor_settle(monitor, SETTLE_NS);
	if (process_ask(NULL, 0, "info", sample->name, &info, error) < 0)
		return NULL;
	state = json_pack("{so}", "info", info);
	if (state_complete(state, 0, error) < 0) {
		json_decref(state);
		return NULL;
	}
	if (!settled)
		set_text(state, "error", "some of its readings have not come in time");
	status_judge_totals(state);
	return state;
}

static void *
run_sample(void *arg)
{
	struct sample *sample = arg;
	const struct monitor_callbacks callbacks = {.name = sample->name};
	struct monitor *monitor = NULL;
	struct util_error error;
	json_t *state = NULL;

	if (monitor_open(&sample->config, &callbacks, NULL, &monitor, &error) == 0)
		state = read_monitor(sample, monitor, &error);
	else
		monitor = NULL;
	sample->result = state ?: json_pack("{ss}", "error", error.text);
	if (monitor != NULL) {
		monitor_close(monitor);
		monitor_drop(monitor);
	}
	return NULL;
}

static struct sample *
start_sample(json_t *state, const char *scenario)
{
	const json_t *info = info_of(state);
	struct sample *sample = calloc(1, sizeof(*sample));
	struct monitor_config *config;

	if (sample == NULL)
		abort();
	config = &sample->config;
	monitor_config_init(config);
	snprintf(config->dev, sizeof(config->dev), "%s", get_text(info, "device"));
	snprintf(config->scenario, sizeof(config->scenario), "%s", scenario ?: "");
	config->rdma_port = (uint32_t)get_number(info, "rdma_port");
	config->trace = MONITOR_TRACE_OFF;
	config->interval_ms = INTERVAL_MS;
	config->no_context = true;
	config->no_incidents = true;
	snprintf(sample->name, sizeof(sample->name), "%.50s_%u", config->dev, config->rdma_port);
	sample->state = state;
	sample->start_ns = util_clock_ns(CLOCK_MONOTONIC);
	sample->started = pthread_create(&sample->thread, NULL, run_sample, sample) == 0;
	return sample;
}

/* A thread that hung firmware holds keeps its sample. */
static json_t *
finish_sample(struct sample *sample)
{
	uint64_t deadline_ns = sample->start_ns + PATIENCE_NS;
	const struct timespec deadline = {(time_t)(deadline_ns / NS_PER_SEC),
					  (long)(deadline_ns % NS_PER_SEC)};
	bool ended = !sample->started ||
		     pthread_clockjoin_np(sample->thread, NULL, CLOCK_MONOTONIC, &deadline) == 0;
	json_t *result = sample->result;
	json_t *state = sample->state;

	json_object_update_new(
		state, result ?: json_pack("{ss}", "error", "the device has not answered in time"));
	cli_json_set(state, "sampled", 1);
	if (ended)
		free(sample);
	else
		pthread_detach(sample->thread);
	return state;
}

static void
add_candidate(json_t *candidates, const char *device, unsigned int port, const char *pci,
	      const char *netdev)
{
	json_array_append_new(candidates,
			      json_pack("{s{ss si ss ss} s[] s{} s{}}", "info", "device", device,
					"rdma_port", port, "pci", pci, "netdev", netdev,
					"diagnoses", "unseen", "counters"));
}

/* Opening a function that VFIO has would reset it, and its owner may be using it. */
static void
list_ports(const struct selection *selection, json_t *candidates, struct util_error *why_none)
{
	struct host_device *devices = NULL;
	int count = host_device_list(&devices, why_none);

	for (int i = 0; i < count; i++) {
		struct host_device *device = &devices[i];
		struct util_error error;

		for (unsigned int port = 1; !device->vfio && port <= device->port_count; port++)
			if (host_device_select_port(device, port, &error) == 0)
				add_candidate(candidates, device->rdma, port, device->pci,
					      device->netdev);
	}
	if (count >= 0)
		util_fail(why_none, ENODEV, "the host has no RDMA port%s%s that the kernel drives",
			  selection->device != NULL ? " called " : "", selection->device ?: "");
	free(devices);
}

static bool
is_watched(const json_t *states, const json_t *candidate)
{
	json_t *state;
	size_t index;

	json_array_foreach(states, index, state) {
		const json_t *info = info_of(state);

		if (text_is(info, "device", get_text(info_of(candidate), "device")) &&
		    (text_is(info, "device", MODEL) ||
		     get_number(info, "rdma_port") == get_number(info_of(candidate), "rdma_port")))
			return true;
	}
	return false;
}

void
status_sample(const struct selection *selection, const char *scenario, json_t *states,
	      struct util_error *why_none)
{
	struct sample *samples[MONITOR_MAX_DEVICES];
	json_t *candidates = json_array();
	json_t *skipped = json_array();
	json_t *candidate;
	size_t count = 0;
	size_t index;

	if (selection->device != NULL && strcmp(selection->device, MODEL) == 0)
		add_candidate(candidates, MODEL, 0, "", "");
	else
		list_ports(selection, candidates, why_none);
	json_array_foreach(candidates, index, candidate) {
		if (!selection_has_device(selection, info_of(candidate)) ||
		    is_watched(states, candidate))
			continue;
		if (count < UTIL_DIM(samples)) {
			samples[count++] = start_sample(json_incref(candidate), scenario);
			continue;
		}
		set_text(candidate, "error", "too many ports to sample at once; use --device");
		json_array_append(skipped, candidate);
	}
	for (size_t i = 0; i < count; i++)
		json_array_append_new(states, finish_sample(samples[i]));
	json_array_extend(states, skipped);
	json_decref(skipped);
	json_decref(candidates);
}
