/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The tracer's life when we ask to own it:
 *
 *   starting --> waiting <--> owner <--> reloading       any of them --> refused
 *       `--------------------^
 *
 * Only a state that has just read its own owner bit writes the tracer's configuration.
 */

#include <errno.h>
#include <stdlib.h>

#include "trace_pipe.h"
#include "trace_strings.h"

#define BUSY_NS (100 * NS_PER_MS) /* after the last block, we look every millisecond this long */

struct own_trace {
	struct source source;
	struct trace_pipe pipe;
	struct devx_memory buffer;
	struct strings_print strings;
	bool owner; /* by our own request */
	uint64_t checked_ns;
	uint64_t busy_ns;
	uint64_t retry_ns;
	uint64_t backoff_ns;
	/* Under event_lock. */
	bool doubting;
	uint64_t waiting_since_ns;
};

/* While we have a reason to doubt the strings, no block is decoded unchecked. */
static void
set_doubting(struct own_trace *state, bool doubting)
{
	source_lock_events(state->source.monitor);
	state->doubting = doubting;
	source_unlock_events(state->source.monitor);
}

static void
trust(struct own_trace *state, uint64_t position)
{
	source_lock_events(state->source.monitor);
	state->pipe.trusted = MAX(state->pipe.trusted, position);
	state->waiting_since_ns = 0;
	state->doubting = false;
	source_unlock_events(state->source.monitor);
}

/* Firmware that answers no command has hardly taken a patch, and its last words matter most. */
static bool
trust_when_unanswered(struct source *source, uint64_t now)
{
	struct own_trace *state = (struct own_trace *)source;

	if (state->doubting || state->pipe.trusted == state->pipe.staged)
		return false;
	if (state->waiting_since_ns == 0)
		state->waiting_since_ns = now;
	if (now - state->waiting_since_ns > STUCK_NS)
		state->pipe.trusted = state->pipe.staged;
	return false;
}

/*
 * Blocks before @doubtful may have been written under either set of strings. They get their text
 * only if the new set agrees with the old, and otherwise stay raw words.
 */
static int
load_strings(struct own_trace *state, uint64_t doubtful, struct util_error *error)
{
	struct trace_pipe *pipe = &state->pipe;
	struct strings strings;
	int ret = strings_read(state->source.monitor, &strings, error);

	if (ret < 0)
		return ret;
	if (doubtful > pipe->trusted && !strings_include(&strings.setup, &state->strings)) {
		struct fwtrace_setup none = strings.setup;

		none.section_count = 0;
		ret = trace_pipe_set_strings(pipe, &none, error);
		if (ret == 0)
			trace_pipe_finish(pipe, doubtful);
	}
	if (ret == 0)
		ret = trace_pipe_set_strings(pipe, &strings.setup, error);
	if (ret == 0) {
		uint64_t *hashes = state->strings.hashes;

		state->strings = strings.print;
		strings.print.hashes = hashes;
		trust(state, doubtful);
	}
	strings_free(&strings);
	return ret;
}

/* The buffer is zeroed only once the device has stopped, or old blocks would be read again. */
static int
restart(struct own_trace *state, uint64_t *position, struct util_error *error)
{
	struct devx *devx = state->source.device->devx;
	int ret = devx_tracer_stop(devx, error);

	trace_pipe_disconnect(&state->pipe, true);
	*position = state->pipe.staged;
	if (ret == 0)
		ret = trace_pipe_connect(&state->pipe, state->buffer.address, state->buffer.size,
					 error);
	if (ret == 0)
		ret = devx_tracer_configure(devx, &state->buffer, error);
	return ret < 0 ? ret : devx_tracer_start(devx, error);
}

static void
enter_owner(struct own_trace *state)
{
	struct monitor *monitor = state->source.monitor;

	tracer_enter(monitor, RECORD_TRACER_OWNER, "polling our own buffer of %zu KiB",
		     state->buffer.size / 1024);
	source_wake(source_of(monitor, SOURCE_clock));
}

static int
reload(struct own_trace *state, struct util_error *error)
{
	uint64_t doubtful;
	int ret;

	set_doubting(state, true);
	tracer_enter(state->source.monitor, RECORD_TRACER_RELOADING,
		     "the firmware or its strings have changed");
	ret = restart(state, &doubtful, error);
	if (ret == 0)
		ret = load_strings(state, doubtful, error);
	if (ret == 0)
		enter_owner(state);
	return ret;
}

static int
acquire(struct own_trace *state, struct util_error *error)
{
	struct monitor *monitor = state->source.monitor;
	struct devx_tracer_caps caps;
	uint64_t position;
	int ret = devx_tracer_query(device_of(monitor)->devx, &caps, error);

	/* Firmware may count owners by function: writing now would redirect the kernel's buffer. */
	if (ret == 0 && caps.owner) {
		tracer_enter(monitor, RECORD_TRACER_WAITING,
			     "this function holds the tracer, though we did not ask for it; %s",
			     device_of(monitor)->kernel_drives
				     ? "that is probably the kernel: give trace=kernel"
				     : "the device does not say for whom");
		return 0;
	}
	if (ret == 0)
		ret = devx_tracer_acquire(device_of(monitor)->devx, &state->owner, error);
	if (ret == 0 && !state->owner) {
		tracer_enter(
			monitor, RECORD_TRACER_WAITING,
			"someone else holds the tracer, perhaps %sa sibling port or a tool; the "
			"device does not say who",
			device_of(monitor)->kernel_drives ? "the kernel, " : "");
		return 0;
	}
	if (ret == 0)
		ret = strings_changed(monitor, &state->strings, &caps, false, error);
	if (ret > 0)
		ret = load_strings(state, state->pipe.staged, error);
	if (ret == 0)
		ret = restart(state, &position, error);
	if (ret == 0)
		enter_owner(state);
	return ret;
}

static int
lose_ownership(struct own_trace *state, const struct devx_tracer_caps *caps,
	       struct util_error *error)
{
	struct monitor *monitor = state->source.monitor;
	int ret;

	state->owner = false;
	trace_pipe_disconnect(&state->pipe, true);
	tracer_enter(monitor, RECORD_TRACER_WAITING,
		     "the tracer was taken from us; we ask again until it is released");
	ret = strings_changed(monitor, &state->strings, caps, false, error);
	if (ret > 0) {
		set_doubting(state, true);
		return load_strings(state, state->pipe.staged, error);
	}
	trust(state, state->pipe.staged);
	return ret;
}

/* One check serves both ends: that the tracer is still ours, and that its strings are the same. */
static int
check(struct own_trace *state, struct util_error *error)
{
	struct monitor *monitor = state->source.monitor;
	uint64_t position = state->pipe.staged;
	bool has_news = position != state->pipe.trusted;
	bool announced = source_request_take(monitor, SOURCE_FIRMWARE_CHANGED);
	struct devx_tracer_caps caps;
	int ret = devx_tracer_query(device_of(monitor)->devx, &caps, error);

	if (ret == 0 && !caps.owner)
		return lose_ownership(state, &caps, error);
	/* We do not need the event, but blocks may stop coming to a tracer that is not armed. */
	if (ret == 0 && has_news)
		ret = devx_tracer_arm(device_of(monitor)->devx, error);
	if (ret == 0 && tracer_take_dump(monitor))
		tracer_dump_finished(monitor, devx_core_dump(device_of(monitor)->devx, error) < 0
						      ? error->text
						      : NULL);
	if (announced)
		set_doubting(state, true);
	if (ret == 0)
		ret = strings_changed(monitor, &state->strings, &caps, announced, error);
	if (ret > 0)
		return reload(state, error);
	if (ret == 0)
		trust(state, position);
	else if (announced)
		source_request(monitor, SOURCE_FIRMWARE_CHANGED);
	return ret;
}

/* The device's writes stop before anything else, and ownership goes back whatever else fails. */
static void
let_go(struct own_trace *state)
{
	struct monitor *monitor = state->source.monitor;
	struct devx_tracer_caps caps = {.owner = true};
	struct util_error error;

	if (state->owner && devx_tracer_query(device_of(monitor)->devx, &caps, &error) < 0)
		caps.owner = true;
	if (state->owner && caps.owner) {
		devx_tracer_stop(device_of(monitor)->devx, &error);
		if (devx_tracer_release(device_of(monitor)->devx, &error) < 0 &&
		    device_is_present(monitor))
			post_notice(monitor, LOG_WARNING, "cannot release the tracer: %s",
				    error.text);
	}
	state->owner = false;
	trace_pipe_disconnect(&state->pipe, false);
}

/* A device that has gone cannot be asked, and its last words matter most. */
static bool
strings_in_doubt(struct own_trace *state)
{
	struct monitor *monitor = state->source.monitor;
	struct devx_tracer_caps caps;
	struct util_error ignored;

	if (state->doubting || source_request_pending(monitor, SOURCE_FIRMWARE_CHANGED))
		return true;
	return state->pipe.staged != state->pipe.trusted &&
	       devx_tracer_query(device_of(monitor)->devx, &caps, &ignored) == 0 &&
	       strings_changed(monitor, &state->strings, &caps, false, &ignored) > 0;
}

/* What is still staged is delivered, as raw words if its strings are in doubt. */
static void
stop(struct source *source)
{
	struct own_trace *state = (struct own_trace *)source;
	struct trace_pipe *pipe = &state->pipe;
	struct devx_tracer_caps *caps = &state->strings.caps;
	struct util_error error;

	let_go(state);
	if (pipe->decoder == NULL)
		return;
	if (strings_in_doubt(state))
		trace_pipe_set_strings(pipe,
				       &(struct fwtrace_setup){caps->version,
							       caps->first_string_event,
							       caps->num_string_events},
				       &error);
	set_doubting(state, true);
	trace_pipe_finish(pipe, pipe->staged);
}

static void
release_memory(struct source *source)
{
	struct own_trace *state = (struct own_trace *)source;

	trace_pipe_free(&state->pipe);
	devx_memory_release(source->device->devx, &state->buffer, NULL);
	free(state->strings.hashes);
	state->strings = (struct strings_print){0};
}

static bool
is_due(struct own_trace *state, uint64_t now)
{
	struct monitor *monitor = state->source.monitor;
	uint64_t waiting = state->pipe.staged - state->pipe.trusted,
		 since = now - state->checked_ns;

	if (now < state->retry_ns)
		return false;
	return source_request_take(monitor, SOURCE_TRACER_CHANGED) ||
	       (state->owner && (source_request_pending(monitor, SOURCE_FIRMWARE_CHANGED) ||
				 source_request_pending(monitor, SOURCE_DUMP_WANTED))) ||
	       since >= source_interval_ns(&state->source) || (waiting > 0 && since >= TICK_NS) ||
	       waiting > STAGE_BLOCKS / 8;
}

static uint64_t
next_step(const struct own_trace *state, uint64_t now)
{
	if (now < state->retry_ns)
		return state->retry_ns;
	if (now - state->busy_ns < BUSY_NS)
		return now + FAST_TICK_NS;
	return state->checked_ns + source_interval_ns(&state->source);
}

static uint64_t
step(struct source *source, uint64_t now)
{
	struct own_trace *state = (struct own_trace *)source;
	struct monitor *monitor = source->monitor;
	struct util_error error;
	int ret;

	if (state->pipe.staged != state->pipe.trusted)
		state->busy_ns = now;
	if (!is_due(state, now))
		return next_step(state, now);
	state->checked_ns = now;
	ret = state->owner ? check(state, &error) : acquire(state, &error);
	source_status(source, ret < 0 && ret != -ECANCELED && ret != -ENODEV ? error.text : NULL);
	if (ret == 0) {
		state->backoff_ns = 0;
		return next_step(state, now);
	}
	state->retry_ns = now + source_backoff(&state->backoff_ns, NS_PER_SEC);
	/* A check that fails leaves the buffer working. Any other step leaves it half done. */
	if (tracer_state(monitor) != RECORD_TRACER_OWNER) {
		stop(source);
		tracer_enter(monitor, RECORD_TRACER_REFUSED, "%s", error.text);
	}
	return state->retry_ns;
}

static int
allocate_buffer(struct own_trace *state, struct util_error *error)
{
	struct monitor *monitor = state->source.monitor;
	const struct devx_tracer_caps *caps = &state->strings.caps;
	uint64_t limit = (uint64_t)PRM_PAGE_BYTES << MIN(caps->log_max_pages, 32);
	int ret;

	if (!caps->to_memory)
		return util_fail(error, EOPNOTSUPP, "this firmware cannot trace to memory");
	if (limit < device_of(monitor)->config->trace_size &&
	    monitor_config_given(device_of(monitor)->config, "trace_size"))
		post_notice(monitor, LOG_NOTICE, "trace_size= is cut to the device's limit, %u KiB",
			    (unsigned int)(limit / 1024));
	ret = devx_memory_alloc(device_of(monitor)->devx, &state->buffer,
				MIN(device_of(monitor)->config->trace_size, limit), error);
	return ret < 0 ? ret : devx_memory_add_key(device_of(monitor)->devx, &state->buffer, error);
}

/* All that can be refused without it comes before ownership, which may be taken from someone. */
static int
start(struct own_trace *state, struct util_error *error)
{
	struct monitor *monitor = state->source.monitor;
	int ret;

	if (device_of(monitor)->devx == NULL)
		return util_fail(error, EOPNOTSUPP, "the tracer's registers need DevX: %s",
				 device_of(monitor)->devx_status.text);
	ret = devx_register_listed(device_of(monitor)->devx, PRM_REG_MTRC_CAP, error);
	if (ret == 0)
		ret = trace_pipe_init(&state->pipe, monitor, error);
	if (ret == 0)
		ret = load_strings(state, 0, error);
	if (ret == 0)
		ret = allocate_buffer(state, error);
	return ret < 0 ? ret : acquire(state, error);
}

static int
open_trace(struct source *source, struct util_error *error)
{
	struct own_trace *state = (struct own_trace *)source;
	struct monitor *monitor = source->monitor;
	int ret;

	if (tracer_choice(monitor) == MONITOR_TRACE_OFF)
		tracer_enter(monitor, RECORD_TRACER_OFF, "trace=off");
	if (tracer_choice(monitor) != MONITOR_TRACE_OWN)
		return SOURCE_UNUSED;
	tracer_enter(monitor, RECORD_TRACER_STARTING, "reading the firmware's strings");
	state->retry_ns = state->backoff_ns = 0;
	state->checked_ns = now_ns();
	ret = start(state, error);
	if (ret < 0) {
		let_go(state);
		release_memory(source);
		tracer_enter(monitor, RECORD_TRACER_REFUSED, "%s", error->text);
	}
	return ret;
}

static bool
poll_buffer(struct source *source)
{
	struct trace_pipe *pipe = &((struct own_trace *)source)->pipe;
	bool was_trusted = pipe->staged == pipe->trusted, worked = trace_pipe_poll(pipe);

	if (worked && was_trusted && pipe->staged != pipe->trusted && !source->woken)
		source_wake(source);
	return worked;
}

const struct source_ops own_trace_source = {
	.name = "own_trace",
	.size = sizeof(struct own_trace),
	.follows_devx = true,
	.requests = SOURCE_DUMP_WANTED | SOURCE_FIRMWARE_CHANGED | SOURCE_TRACER_CHANGED,
	.open = open_trace,
	.command = step,
	.quiesce = stop,
	.close = release_memory,
	.event = trust_when_unanswered,
	.poll = poll_buffer,
};
