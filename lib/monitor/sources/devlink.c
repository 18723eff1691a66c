/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Health and dumps through devlink. It runs on a worker: sick firmware hangs the command
 * thread just when health matters, and the driver's lock can hold up any devlink call.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "source.h"

#define MAX_PERIOD_NS (2 * NS_PER_SEC) /* a report is to be seen within five seconds */

struct devlink {
	struct source source;
	atomic_bool present;
	atomic_bool privileged;
	atomic_bool has_dumps;

	/* The worker's. */
	uint64_t due;
	struct host_device device;
	struct fault_health dumped; /* what the cached dump says */
	uint64_t dump_time_ns;
	struct host_sink sink;
	uint64_t saved;
	bool interrupted;
	bool declared;
};

/* The buffer is only in the dump, which the kernel takes by itself at a report. */
static void
add_buffer(struct devlink *state, const struct host_reporter *fw, struct fault_health *health)
{
	struct util_error ignored;

	if (!fw->has_dump)
		return;
	if (fw->dump_time_ns != state->dump_time_ns) {
		state->dump_time_ns = fw->dump_time_ns;
		memset(&state->dumped, 0, sizeof(state->dumped));
		host_dump_read(&state->device, &state->dumped, NULL, &ignored);
	}
	*health = state->dumped;
}

static int
read_health(struct devlink *state, struct util_error *error)
{
	struct monitor *monitor = state->source.monitor;
	struct fault_health health = {0};
	struct host_reporters reporters;
	const struct host_reporter *fw;
	int ret = host_reporters_read(&state->device, &reporters, error);

	if (ret < 0)
		return ret;
	fw = host_reporter_find(&reporters, "fw");
	if (fw == NULL && host_reporter_find(&reporters, "fw_fatal") == NULL)
		return util_fail(error, EOPNOTSUPP,
				 "this function has no firmware health reporter");
	state->has_dumps = fw != NULL && fw->can_dump;
	if (fw == NULL) {
		ret = util_fail(error, EOPNOTSUPP, "this function has no fw reporter");
	} else {
		/* A dump of an earlier fault says nothing about a reporter that is well again. */
		if (fw->in_error && state->privileged)
			add_buffer(state, fw, &health);
		ret = host_health_diagnose(&state->device, &health, error);
		state->privileged = ret != -EACCES;
	}
	host_health_from_reporters(&reporters, &health);
	if (ret < 0)
		util_fail(error, 0, "the syndrome and the health buffer: %s", error->text);
	if (!state->declared) {
		health_declare(monitor, ret == 0);
		state->declared = true;
	}
	health_observe(monitor, &health, ret < 0 ? error->text : NULL);
	return 0;
}

static void
save_message(struct host_sink *sink, const struct host_message *message)
{
	struct devlink *state = UTIL_CONTAINER(sink, struct devlink, sink);
	struct monitor *monitor = state->source.monitor;

	/* The tracepoint counts on a quarter of the FIFO. */
	if (!post_has_room(monitor, POST_MESSAGES) && !state->interrupted)
		state->interrupted = !post_wait(monitor);
	state->interrupted |= !post_message(monitor, message, RECORD_FW_SAVED_DUMP);
	state->saved++;
}

static void
save_buffer(struct monitor *monitor, struct fault_health *health)
{
	char line[RECORD_LINE_SIZE], raw[2 * FAULT_RAW_SIZE + 1];

	for (size_t i = 0; i < FAULT_RAW_SIZE; i++)
		snprintf(raw + 2 * i, sizeof(raw) - 2 * i, "%02x", health->buffer[i]);
	health->verdict = fault_health_judge(health);
	fault_health_describe(health, line, sizeof(line));
	post_notice(monitor, LOG_NOTICE, "the saved dump has the health buffer %s: %s", raw, line);
}

/* Returns only once all of the cached dump is in the journal. */
static int
save_dump(struct devlink *state, struct util_error *error)
{
	struct monitor *monitor = state->source.monitor;
	struct fault_health health = {0};
	int ret;

	state->sink.message = save_message;
	state->saved = 0;
	state->interrupted = false;
	ret = host_dump_read(&state->device, &health, &state->sink, error);
	if (ret < 0)
		return ret;
	if ((health.present & FAULT_HEALTH_HAS_BUFFER) != 0)
		save_buffer(monitor, &health);
	post_notice(monitor, LOG_INFO, "saved the kernel's dump, of %" PRIu64 " messages",
		    state->saved);
	if (state->interrupted || !post_wait(monitor))
		return util_fail(error, EINTR,
				 "the cached dump was not saved whole, so it is kept");
	return 0;
}

static int
read_fw_reporter(struct devlink *state, struct host_reporter *fw, struct util_error *error)
{
	struct host_reporters reporters;
	int ret = host_reporters_read(&state->device, &reporters, error);
	const struct host_reporter *found = ret < 0 ? NULL : host_reporter_find(&reporters, "fw");

	if (found != NULL)
		*fw = *found;
	else if (ret == 0)
		ret = util_fail(error, EOPNOTSUPP, "this function has no fw reporter");
	return ret;
}

static int
dump(struct devlink *state, struct util_error *error)
{
	struct host_reporter before = {0}, after = {0};
	int ret = read_fw_reporter(state, &before, error);

	if (ret == 0 && before.has_dump) {
		ret = save_dump(state, error);
		if (ret == 0)
			ret = host_dump_clear(&state->device, error);
	}
	if (ret == 0)
		ret = host_dump_trigger(&state->device, error);
	/* The firmware was asked, and its lines have yet to come. */
	if (ret == -ENOMSG)
		return 0;
	if (ret == 0 && tracer_state(state->source.monitor) != RECORD_TRACER_KERNEL)
		ret = save_dump(state, error);
	if (ret == 0)
		ret = read_fw_reporter(state, &after, error);
	/* While a dump of ours is cached, the kernel takes none at the next real fault. */
	if (ret == 0 && !after.in_error && after.errors == before.errors)
		ret = host_dump_clear(&state->device, error);
	return ret;
}

static uint64_t
follow(struct source *source, uint64_t now)
{
	struct devlink *state = (struct devlink *)source;
	struct monitor *monitor = source->monitor;
	struct util_error error;

	if (!state->present)
		return SOURCE_NEVER;
	if (now >= state->due) {
		source_status(source, read_health(state, &error) < 0 ? error.text : NULL);
		state->due = now_ns() + MIN(source_interval_ns(source), MAX_PERIOD_NS);
	}
	if (tracer_state(monitor) != RECORD_TRACER_OWNER &&
	    source_request_take(monitor, SOURCE_DUMP_WANTED))
		tracer_dump_finished(monitor, dump(state, &error) < 0 ? error.text : NULL);
	return state->due;
}

static bool
applies(const struct monitor *monitor)
{
	return device_of(monitor)->kernel_drives && device_of(monitor)->vendor == FAULT_VENDOR_MLX5;
}

static int
open_devlink(struct source *source, struct util_error *error)
{
	struct devlink *state = (struct devlink *)source;
	struct monitor *monitor = source->monitor;
	int ret;

	if (!applies(monitor))
		return SOURCE_UNUSED;
	/* The worker has not begun yet, so this once the command thread reads in its place. */
	if (!state->declared) {
		/* devlink knows a device by its bus address, which outlasts a reset. */
		state->device = source->device->host;
		state->privileged = true;
		ret = read_health(state, error);
		if (ret < 0)
			return ret;
	}
	state->present = true;
	return 0;
}

static void
close_devlink(struct source *source)
{
	((struct devlink *)source)->present = false;
}

int
devlink_check_dump(struct monitor *monitor, struct util_error *error)
{
	struct devlink *state = (struct devlink *)source_of(monitor, SOURCE_devlink);

	if (!state->present || !state->has_dumps)
		return util_fail(error, EOPNOTSUPP, "devlink offers no dump of this device");
	if (!state->privileged)
		return util_fail(error, EACCES, "devlink's dump needs CAP_NET_ADMIN");
	return 0;
}

const struct source_ops devlink_source = {
	.name = "devlink",
	.size = sizeof(struct devlink),
	.requests = SOURCE_DUMP_WANTED,
	.open = open_devlink,
	.close = close_devlink,
	.worker = follow,
};
