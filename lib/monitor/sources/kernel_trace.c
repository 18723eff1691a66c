/* SPDX-License-Identifier: BSD-3-Clause */

/* The messages that the kernel's tracer decodes, from the mlx5:mlx5_fw tracepoint. */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "source.h"

#define DRAIN_NS (500 * NS_PER_MS)

struct kernel_trace {
	struct source source;
	struct host_sink sink;
	struct host_trace *trace; /* under event_lock */
	uint64_t dropped; /* by us, and not yet in a gap */
	bool gap;
	bool failed;
	char emitter[HOST_PCI_SIZE];
};

static void
post_pending_gap(struct kernel_trace *state)
{
	if (!state->gap || !post_message_gap(state->source.monitor, state->dropped))
		return;
	state->gap = false;
	state->dropped = 0;
}

static void
take_gap(struct host_sink *sink, uint64_t dropped)
{
	struct kernel_trace *state = UTIL_CONTAINER(sink, struct kernel_trace, sink);

	state->gap = true;
	state->dropped += dropped;
	post_pending_gap(state);
}

static void
take_message(struct host_sink *sink, const struct host_message *message)
{
	struct kernel_trace *state = UTIL_CONTAINER(sink, struct kernel_trace, sink);
	struct monitor *monitor = state->source.monitor;

	if (strncmp(state->emitter, message->pci, sizeof(state->emitter) - 1) != 0) {
		util_escape(state->emitter, sizeof(state->emitter), message->pci,
			    strlen(message->pci));
		tracer_enter(monitor, RECORD_TRACER_KERNEL,
			     "following the kernel's tracepoint, where %s emits the messages",
			     state->emitter);
	}
	if (!post_message(monitor, message, 0))
		take_gap(sink, 1);
}

/* What has no room in the FIFO stays in the kernel's ring, which is far larger. */
static bool
read_messages(struct source *source, uint64_t now UTIL_UNUSED)
{
	struct kernel_trace *state = (struct kernel_trace *)source;
	int count;

	if (state->trace == NULL || state->failed)
		return false;
	if (!post_has_room(source->monitor, POST_MESSAGES))
		return true;
	post_pending_gap(state);
	count = host_trace_read(state->trace, POST_MESSAGE_BATCH, &state->sink);
	if (count < 0) {
		state->failed = true;
		tracer_enter(source->monitor, RECORD_TRACER_REFUSED,
			     "cannot read the kernel's trace any more: %s", strerror(-count));
		source_status(source, strerror(-count));
	}
	return count > 0;
}

static int
follow(struct kernel_trace *state, struct util_error *error)
{
	struct monitor *monitor = state->source.monitor;
	struct host_trace *trace;
	int ret;

	if (!device_of(monitor)->kernel_drives)
		return util_fail(error, ENODEV, "no kernel driver has this device; give trace=own");
	if (device_of(monitor)->vendor != FAULT_VENDOR_MLX5)
		return util_fail(error, EOPNOTSUPP, "only mlx5 devices have a firmware tracer");
	ret = host_trace_open(&trace, &device_of(monitor)->host, error);
	if (ret < 0)
		return ret;
	source_lock_events(monitor);
	state->trace = trace;
	state->failed = false;
	state->emitter[0] = '\0';
	state->sink = (struct host_sink){take_message, take_gap};
	source_unlock_events(monitor);
	return 0;
}

static int
open_trace(struct source *source, struct util_error *error)
{
	struct monitor *monitor = source->monitor;
	int ret;

	if (tracer_choice(monitor) != MONITOR_TRACE_KERNEL)
		return SOURCE_UNUSED;
	ret = follow((struct kernel_trace *)source, error);
	if (ret < 0)
		tracer_enter(monitor, RECORD_TRACER_REFUSED, "%s", error->text);
	else
		tracer_enter(monitor, RECORD_TRACER_KERNEL,
			     "following the kernel's tracepoint; the tracer stays with the kernel");
	/* On another vendor's device nothing is amiss, unless the user asked for it. */
	if (ret == -EOPNOTSUPP && device_of(monitor)->vendor != FAULT_VENDOR_MLX5 &&
	    device_of(monitor)->config->trace == MONITOR_TRACE_AUTO)
		return SOURCE_UNUSED;
	return ret;
}

/* The last lines before a reset or an exit are often the ones that matter. */
static void
drain(struct source *source)
{
	uint64_t deadline = now_ns() + DRAIN_NS;
	bool more;

	do {
		source_lock_events(source->monitor);
		more = read_messages(source, 0);
		source_unlock_events(source->monitor);
	} while (more && usleep(FAST_TICK_NS / NS_PER_US) == 0 && now_ns() < deadline);
}

static void
remove_instance(struct source *source)
{
	struct kernel_trace *state = (struct kernel_trace *)source;
	struct host_trace *trace;

	source_lock_events(source->monitor);
	trace = state->trace;
	state->trace = NULL;
	source_unlock_events(source->monitor);
	host_trace_close(trace);
}

const struct source_ops kernel_trace_source = {
	.name = "kernel_trace",
	.size = sizeof(struct kernel_trace),
	.open = open_trace,
	.quiesce = drain,
	.close = remove_instance,
	.event = read_messages,
	.finish = remove_instance,
};
