/* SPDX-License-Identifier: BSD-3-Clause */

/* The link and the port's counters, and the way from any of lib/link's readers into the monitor. */

#include <errno.h>

#include "link_source.h"

static struct link_source *
source_of_sink(struct link_sink *sink)
{
	return UTIL_CONTAINER(sink, struct link_source, sink);
}

static int
declare(struct monitor *monitor, const struct link_value *value)
{
	static const enum counter_group groups[] = {
		[LINK_TOPIC_PORT] = COUNTER_LINK,
		[LINK_TOPIC_MODULE] = COUNTER_MODULE,
		[LINK_TOPIC_SLOT] = COUNTER_SLOT,
	};
	const struct link_reading *reading = value->reading;
	const struct counter_info info = {
		.prefix = reading->prefix,
		.name = value->name,
		.scope = reading->scope,
		.meaning = reading->meaning,
		.unit = reading->unit,
		.gauge = reading->gauge,
		.xstat = reading->xstat,
		.group = groups[reading->topic],
	};

	return counters_declare(monitor, &info);
}

static void
take_batch(struct link_sink *sink, const struct link_batch *batch)
{
	struct link_source *state = source_of_sink(sink);
	struct monitor *monitor = state->source.monitor;
	struct counter_reading readings[LINK_MAX_VALUES];
	bool delivered[MONITOR_MAX_COUNTERS] = {false};

	for (unsigned int i = 0; i < batch->count; i++) {
		const struct link_value *value = &batch->values[i];
		int index = declare(monitor, value);

		readings[i] = (struct counter_reading){index, value->wraps, value->value};
		if (index >= 0)
			delivered[index] = true;
	}
	for (int i = 0; i < MONITOR_MAX_COUNTERS; i++) {
		if (delivered[i]) {
			state->steps[i] = batch->step + 1;
		} else if (state->steps[i] == batch->step + 1) {
			state->steps[i] = 0;
			counters_withdraw(monitor, i);
		}
	}
	counters_update(monitor, readings, batch->count, batch->period_ns, batch->restarted);
}

static void
take_fact(struct link_sink *sink, const char *name, const char *text)
{
	monitor_set_fact(source_of_sink(sink)->source.monitor, name, text);
}

static void
take_unseen(struct link_sink *sink, const char *subject, const char *problem)
{
	source_unseen(&source_of_sink(sink)->source, subject, problem);
}

static void
note_waiting(struct link_sink *sink, const char *what)
{
	struct monitor *monitor = source_of_sink(sink)->source.monitor;

	if (what != NULL)
		command_wait_begin(monitor, what);
	else
		command_wait_end(monitor);
}

int
link_source_prepare(struct source *source, enum link_topic topic, struct util_error *error)
{
	struct link_source *state = (struct link_source *)source;

	state->sink = (struct link_sink){take_batch, take_fact, take_unseen, note_waiting};
	state->reader = link_reader_create(topic, source_interval_ns(source), &state->sink);
	if (state->reader == NULL)
		return util_fail(error, ENOMEM, "no memory for the %s's readings",
				 source->ops->name);
	return 0;
}

/* The first poll is made here, since it decides which readings are xstats. */
int
link_source_open(struct source *source, struct util_error *error UTIL_UNUSED)
{
	static const struct host_device unknown_to_kernel;
	struct link_reader *reader = ((struct link_source *)source)->reader;
	const struct monitor_device *device = source->device;

	link_reader_start(reader, device->model == NULL ? &device->host : &unknown_to_kernel,
			  device_was_reset(source->monitor));
	source->due = link_reader_poll(reader, device->devx, now_ns());
	return 0;
}

uint64_t
link_source_poll(struct source *source, enum source_request request, uint64_t now)
{
	struct link_reader *reader = ((struct link_source *)source)->reader;

	if (source_request_take(source->monitor, request)) {
		link_reader_hurry(reader);
		/* A link that has gone down may have lost its module or its light. */
		if (request == SOURCE_PORT_CHANGED)
			source_request(source->monitor, SOURCE_MODULE_CHANGED);
	}
	return link_reader_poll(reader, source->device->devx, now);
}

void
link_source_release(struct source *source)
{
	link_reader_destroy(((struct link_source *)source)->reader);
}

static int
prepare_link(struct source *source, struct util_error *error)
{
	return link_source_prepare(source, LINK_TOPIC_PORT, error);
}

static uint64_t
read_link(struct source *source, uint64_t now)
{
	return link_source_poll(source, SOURCE_PORT_CHANGED, now);
}

const struct source_ops link_source = {
	.name = "link",
	.size = sizeof(struct link_source),
	.requests = SOURCE_PORT_CHANGED,
	.prepare = prepare_link,
	.open = link_source_open,
	.command = read_link,
	.release = link_source_release,
};
