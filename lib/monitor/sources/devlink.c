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
/*
 * The fw reporter never leaves its error state, and nothing shows when a stalled counter moves
 * again. So a report with no syndrome stands for this long, and until a command has been answered.
 */
#define REPORT_HOLD_NS (10 * NS_PER_SEC)
#define KERNEL_POLL_NS (4 * NS_PER_SEC) /* the longest from a syndrome to the kernel's report */

struct devlink {
	struct source source;
	atomic_bool started; /* from then on, all but the atomic members are the worker's */
	atomic_bool present;
	atomic_bool reopened;
	atomic_bool privileged;
	atomic_bool has_dumps;

	uint64_t due;
	struct host_device device;
	bool has_read;
	uint64_t reports; /* the fw reporter's count of errors */
	uint64_t unexplained_ns; /* when it rose with no syndrome to be seen, or 0 */
	uint64_t syndrome_ns; /* when a syndrome was last seen */
	uint64_t dump_time_ns;
	uint64_t dump_reports; /* that count when the cached dump appeared */
	struct fault_health dumped; /* what the dump says */
	bool unsaved;
	struct host_sink sink;
	uint64_t saved;
	bool interrupted;
};

/* The health buffer is only in the dump, which the kernel takes at a report unless it has one. */
static void
read_cached_dump(struct devlink *state, const struct host_reporter *fw)
{
	struct util_error ignored;

	if (!fw->in_error || !fw->has_dump || fw->dump_time_ns == state->dump_time_ns)
		return;
	state->dump_time_ns = fw->dump_time_ns;
	state->dump_reports = fw->errors;
	state->dumped = (struct fault_health){0};
	state->unsaved = host_dump_read(&state->device, &state->dumped, NULL, &ignored) == 0;
}

/* Decides whether the reporter's error state still stands, now that the syndrome is known. */
static void
judge_report(struct devlink *state, const struct host_reporter *fw, struct fault_health *health)
{
	uint64_t now = now_ns();
	bool dump_is_latest = (health->present & FAULT_HEALTH_HAS_STALL) != 0 &&
			      state->dump_reports == fw->errors;
	bool stalled = dump_is_latest && health->stalled;

	if (fault_health_syndrome(health) != 0)
		state->syndrome_ns = now;
	if (state->has_read && fw->errors > state->reports &&
	    (stalled || state->syndrome_ns == 0 || now > state->syndrome_ns + KERNEL_POLL_NS))
		state->unexplained_ns = now;
	else if (health_answered_ns(state->source.monitor) > state->unexplained_ns + REPORT_HOLD_NS)
		state->unexplained_ns = 0;
	/* The dump of a fault that had passed before we started is no evidence of a new one. */
	if (!state->has_read && fault_health_syndrome(health) == 0)
		state->unsaved = false;
	health->present &= ~FAULT_HEALTH_HAS_STALL;
	health->stalled = state->unexplained_ns != 0 && stalled;
	if (fw->in_error && (state->unexplained_ns == 0 || stalled))
		health->present |= FAULT_HEALTH_HAS_STALL;
}

/* Fails with what is missing from @health, which is of use all the same. */
static int
read_fw(struct devlink *state, const struct host_reporter *fw, struct fault_health *health,
	struct util_error *error)
{
	int ret;

	if (state->privileged)
		read_cached_dump(state, fw);
	if (fw->in_error && fw->has_dump)
		*health = state->dumped;
	ret = host_health_diagnose(&state->device, health, error);
	state->privileged = ret != -EACCES;
	if (ret == 0)
		judge_report(state, fw, health);
	state->reports = fw->errors;
	if (ret < 0)
		return util_fail(error, -ret, "the syndrome and the health buffer: %s",
				 error->text);
	if (fault_health_syndrome(health) == 0 || (health->present & FAULT_HEALTH_HAS_BUFFER) != 0)
		return 0;
	return util_fail(error, ENODATA, "the health buffer: it comes in devlink's dump, %s",
			 !fw->can_dump	? "which this function does not have"
			 : fw->has_dump ? "and the kernel still holds that of an earlier fault"
					: "which the kernel has not taken; only the function that "
					  "owns the tracer can");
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
	state->has_dumps = fw != NULL && fw->can_dump;
	ret = fw != NULL ? read_fw(state, fw, &health, error)
			 : util_fail(error, EOPNOTSUPP, "this function has no fw reporter");
	host_health_from_reporters(&reporters, &health);
	health_declare(monitor, (health.present & FAULT_HEALTH_HAS_SYNDROME) != 0);
	health_observe(monitor, &health, ret < 0 ? error->text : NULL);
	state->has_read = true;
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
	state->unsaved = false;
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

/* The reporters outlive the RDMA device, and show whether a recovery has failed. */
static void
read_while_removed(struct devlink *state)
{
	struct util_error ignored;

	if (read_health(state, &ignored) < 0)
		health_observe(state->source.monitor, &(struct fault_health){0}, NULL);
}

static uint64_t
follow(struct source *source, uint64_t now)
{
	struct devlink *state = (struct devlink *)source;
	struct monitor *monitor = source->monitor;
	struct util_error error;

	if (!state->started || !(state->present || health_is_removed(monitor)))
		return SOURCE_NEVER;
	if (atomic_exchange(&state->reopened, false)) {
		device_copy(monitor, &state->device);
		state->due = 0;
	}
	if (now >= state->due) {
		if (state->present)
			source_status(source, read_health(state, &error) < 0 ? error.text : NULL);
		else
			read_while_removed(state);
		state->due = now_ns() + MIN(source_interval_ns(source), MAX_PERIOD_NS);
	}
	/* An unbind, a reload or another program could clear the dump of a fault at any time. */
	if (state->unsaved && save_dump(state, &error) < 0)
		post_notice(monitor, LOG_NOTICE, "cannot save the kernel's dump: %s", error.text);
	if (tracer_state(monitor) != RECORD_TRACER_OWNER && tracer_take_dump(monitor))
		tracer_dump_finished(monitor, dump(state, &error) < 0 ? error.text : NULL);
	return state->due;
}

static int
open_devlink(struct source *source, struct util_error *error)
{
	struct devlink *state = (struct devlink *)source;
	int ret = 0;

	if (!source->device->kernel_drives || source->device->vendor != FAULT_VENDOR_MLX5)
		return SOURCE_UNUSED;
	/* The first reading decides which xstats there are, so it cannot wait for the worker. */
	if (!state->started) {
		state->device = source->device->host;
		state->privileged = true;
		command_wait_begin(source->monitor, "devlink's health report");
		ret = read_health(state, error);
		command_wait_end(source->monitor);
	}
	state->reopened = true;
	state->present = ret == 0;
	state->started = ret == 0;
	return ret;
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
