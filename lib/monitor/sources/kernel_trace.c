/* SPDX-License-Identifier: BSD-3-Clause */

/* The messages that the kernel's tracer decodes, from the mlx5:mlx5_fw tracepoint. */

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "source.h"

#define DRAIN_NS (500 * NS_PER_MS)

/* Every device's event step feeds the sinks of all, one at a time. */
struct kernel_trace {
	struct source source;
	struct host_trace *_Atomic trace;
	bool failed;
	/* The sink's. */
	struct host_sink sink;
	uint64_t dropped; /* by us, and not yet in a gap */
	bool gap;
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

static bool
has_room(struct host_sink *sink)
{
	struct kernel_trace *state = UTIL_CONTAINER(sink, struct kernel_trace, sink);

	post_pending_gap(state);
	return post_has_room(state->source.monitor, POST_MESSAGES);
}

static bool
read_messages(struct source *source, uint64_t now)
{
	/* The event thread's. One look at the empty rings is enough for all devices. */
	static uint64_t empty_ns;
	struct kernel_trace *state = (struct kernel_trace *)source;
	int count;

	if (state->failed || now < empty_ns + TICK_NS)
		return false;
	count = host_trace_read(POST_MESSAGE_BATCH);
	if (count == 0)
		empty_ns = now;
	if (count >= 0 || count == -EAGAIN)
		return count != 0;
	state->failed = true;
	tracer_enter(source->monitor, RECORD_TRACER_REFUSED,
		     "cannot read the kernel's trace any more: %s", strerror(-count));
	source_status(source, strerror(-count));
	return false;
}

static int
follow(struct kernel_trace *state, struct util_error *error)
{
	const struct monitor_device *device = state->source.device;
	struct host_trace *trace;
	int ret;

	if (!device->kernel_drives)
		return util_fail(error, ENODEV, "no kernel driver has this device; give trace=own");
	state->failed = false;
	state->emitter[0] = '\0';
	state->sink = (struct host_sink){take_message, take_gap, has_room};
	ret = host_trace_open(&trace, &device->host, &state->sink, error);
	state->trace = trace;
	return ret;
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
drain(struct source *source UTIL_UNUSED)
{
	uint64_t deadline = now_ns() + DRAIN_NS;
	int count;

	while (((count = host_trace_read(POST_MESSAGE_BATCH)) > 0 || count == -EAGAIN) &&
	       now_ns() < deadline)
		usleep(FAST_TICK_NS / NS_PER_US);
}

static void
stop_following(struct source *source)
{
	host_trace_close(atomic_exchange(&((struct kernel_trace *)source)->trace, NULL));
}

const struct source_ops kernel_trace_source = {
	.name = "kernel_trace",
	.size = sizeof(struct kernel_trace),
	.open = open_trace,
	.quiesce = drain,
	.close = stop_following,
	.event = read_messages,
	.finish = stop_following,
};
