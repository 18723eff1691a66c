/* SPDX-License-Identifier: BSD-3-Clause */

/* The trials that change the device. Each function undoes its own change before it returns. */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "fwtrace.h"
#include "selftest.h"

#define BUFFER_LOG_PAGES 6 /* as Linux has it */
#define LISTEN_MS 1000
#define SETTLE_MS 200

struct run {
	struct trials *trials;
	struct devx_memory buffer;
	struct fwtrace_ring *ring;
	struct fwtrace_decoder *decoder; /* NULL if the strings could not be had */
	struct fwtrace_sink sink;
	uint64_t blocks;
	uint64_t gaps;
	uint64_t messages;
	uint64_t unknown;
	uint64_t incomplete;
	bool announced;
};

static void
check_undone(struct trials *trials, int ret, const struct util_error *error)
{
	if (ret < 0)
		answer(trials, Q_UNDONE, "no", "%s", error->text);
}

static void
try_own_counters(struct trials *trials)
{
	struct devx_counters counters;
	struct devx_object set;
	struct util_error error;
	int ret = devx_q_counters_alloc(trials->devx, &set, &error);

	if (ret == 0)
		ret = devx_q_counters_query(trials->devx, &set, &counters, &error);
	answer_call(trials, Q_OWN_COUNTERS, ret, &error);
	check_undone(trials, devx_object_destroy(trials->devx, &set, &error), &error);
}

static int
expect_filter(struct devx *devx, const struct devx_tracer_filter *wanted, struct util_error *error)
{
	struct devx_tracer_filter now;
	int ret = devx_tracer_get_filter(devx, &now, error);

	if (ret < 0)
		return ret;
	if (now.level != wanted->level || now.mask != wanted->mask)
		return util_fail(error, EINVAL, "MTIM has level %u and mask 0x%x, not %u and 0x%x",
				 now.level, now.mask, wanted->level, wanted->mask);
	return 0;
}

static void
try_filter(struct trials *trials)
{
	struct devx_tracer_filter original, other;
	struct util_error error;
	int ret;

	if (devx_tracer_get_filter(trials->devx, &original, &error) < 0) {
		not_tried(trials, Q_WRITE_MTIM, Q_WRITE_MTIM,
			  "what cannot be read cannot be restored");
		return;
	}
	/* The quietest level that differs, so as to start no flood. */
	other = original;
	other.level = original.level == PRM_TRACE_ERROR ? PRM_TRACE_WARNING : PRM_TRACE_ERROR;
	ret = devx_tracer_set_filter(trials->devx, &other, &error);
	if (ret == 0)
		ret = expect_filter(trials->devx, &other, &error);
	answer_call(trials, Q_WRITE_MTIM, ret, &error);
	/* Even a write that failed may have taken effect. */
	if (expect_filter(trials->devx, &original, &error) == 0)
		return;
	ret = devx_tracer_set_filter(trials->devx, &original, &error);
	if (ret == 0)
		ret = expect_filter(trials->devx, &original, &error);
	check_undone(trials, ret, &error);
}

/* Whether another context on this function counts as the owner, now that ours is. */
static void
try_scope(struct trials *trials)
{
	struct devx_tracer_caps caps;
	struct util_error error;
	struct devx *other;

	if (devx_access(trials->devx) == DEVX_VFIO) {
		not_tried(trials, Q_OWNERSHIP_SCOPE, Q_OWNERSHIP_SCOPE, "VFIO has only one uid");
		return;
	}
	if (trials_open(trials, &other, &error) < 0) {
		not_tried(trials, Q_OWNERSHIP_SCOPE, Q_OWNERSHIP_SCOPE, error.text);
		return;
	}
	if (devx_tracer_query(other, &caps, &error) < 0)
		not_tried(trials, Q_OWNERSHIP_SCOPE, Q_OWNERSHIP_SCOPE, error.text);
	else
		answer(trials, Q_OWNERSHIP_SCOPE, caps.owner ? "function" : "uid",
		       "a second context %s as the owner", caps.owner ? "reads" : "does not read");
	devx_close(other);
}

static int
make_decoder(struct run *run, struct util_error *error)
{
	const struct devx_tracer_caps *caps = &run->trials->tracer;
	struct fwtrace_setup setup = {.trc_ver = caps->version,
				      .first_string_event = caps->first_string_event,
				      .string_event_count = caps->num_string_events,
				      .section_count = caps->num_sections};
	char *strings[PRM_MTRC_MAX_SECTIONS] = {0};
	int ret = 0;

	for (unsigned int i = 0; i < caps->num_sections && ret == 0; i++) {
		uint32_t size = caps->sections[i].size;

		strings[i] = malloc(size + 1);
		setup.sections[i] =
			(struct fwtrace_section){caps->sections[i].base, size, strings[i]};
		if (strings[i] == NULL)
			ret = util_fail(error, ENOMEM, "no memory for the strings");
		else
			ret = devx_tracer_read_strings(run->trials->devx, i, 0, strings[i], size,
						       error);
	}
	if (ret == 0)
		ret = fwtrace_decoder_create(&setup, &run->decoder, error);
	for (size_t i = 0; i < UTIL_DIM(strings); i++)
		free(strings[i]);
	return ret;
}

static void
count_message(struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	struct run *run = UTIL_CONTAINER(sink, struct run, sink);

	run->messages++;
	run->unknown += (message->flags & FWTRACE_UNKNOWN_STRING) != 0;
	run->incomplete += (message->flags & FWTRACE_INCOMPLETE) != 0;
}

static bool
next_event(struct trials *trials, struct devx_event *event)
{
	if (devx_access(trials->devx) == DEVX_VFIO)
		return devx_eq_poll(&trials->eq, event->eqe);
	return devx_channel_read(&trials->channel, event) == 1;
}

/* At most one lap of the buffer, so that a flood cannot keep us here. */
static void
drain(struct run *run)
{
	struct fwtrace_block block;
	struct devx_event event;

	for (size_t i = 0; i < run->buffer.size / sizeof(block); i++) {
		enum fwtrace_read result = fwtrace_ring_read(run->ring, &block);

		if (result == FWTRACE_NONE)
			break;
		run->blocks += result == FWTRACE_BLOCK;
		run->gaps += result == FWTRACE_GAP;
		if (run->decoder != NULL && result == FWTRACE_BLOCK)
			fwtrace_decode(run->decoder, &block, &run->sink);
		else if (run->decoder != NULL)
			fwtrace_flush(run->decoder, &run->sink);
	}
	while (run->trials->has_tracer_event && !run->announced && next_event(run->trials, &event))
		run->announced = prm_get(event.eqe, PRM_EQE_TYPE) == PRM_EVENT_TRACER &&
				 prm_get(event.eqe, PRM_EQE_SUBTYPE) == PRM_TRACER_AVAILABLE;
}

/* Returns true if a block came within LISTEN_MS, once those that follow it have come too. */
static bool
listen_for_blocks(struct run *run)
{
	uint64_t deadline = trials_deadline(LISTEN_MS);
	uint64_t before = run->blocks;

	while (run->blocks == before && trials_pause(run->trials, deadline))
		drain(run);
	deadline = trials_deadline(SETTLE_MS);
	while (run->blocks != before && trials_pause(run->trials, deadline))
		drain(run);
	return run->blocks != before;
}

static bool
dump_and_listen(struct run *run)
{
	struct util_error error;

	return !run->trials->stop &&
	       answer_call(run->trials, Q_WRITE_CORE_DUMP,
			   devx_core_dump(run->trials->devx, &error), &error) == 0 &&
	       listen_for_blocks(run);
}

/* The first block has used up the arming of the start. */
static void
try_unarmed(struct run *run, bool silent)
{
	struct trials *trials = run->trials;
	struct util_error error;

	if (silent ? dump_and_listen(run) : listen_for_blocks(run))
		answer_whether(trials, Q_NEEDS_ARMING, false);
	else if (devx_tracer_arm(trials->devx, &error) == 0 && listen_for_blocks(run))
		answer(trials, Q_NEEDS_ARMING, "yes",
		       "none came for a second, then some once it was armed");
	else if (!silent && dump_and_listen(run) && dump_and_listen(run))
		answer(trials, Q_NEEDS_ARMING, "no", "a second dump came unarmed");
	not_tried(trials, Q_NEEDS_ARMING, Q_NEEDS_ARMING, "no more blocks came, armed or not");
}

/* The buffer began as zeros, so on the first lap anything in the next block is new. */
static void
try_partial_block(struct run *run)
{
	const struct fwtrace_block *blocks = run->buffer.address;
	bool begun;

	drain(run);
	if (run->gaps != 0 || run->blocks >= run->buffer.size / sizeof(*blocks)) {
		not_tried(run->trials, Q_PARTIAL_BLOCK, Q_PARTIAL_BLOCK, "the buffer has wrapped");
		return;
	}
	/* Acquire: the test for a completed block comes after this. */
	begun = __atomic_load_n(&blocks[run->blocks].events[0], __ATOMIC_ACQUIRE) != 0;
	answer_whether(run->trials, Q_PARTIAL_BLOCK, begun && fwtrace_ring_idle(run->ring));
}

static void
report_decoding(struct run *run)
{
	const struct fwtrace_counts *counts = fwtrace_counts(run->decoder);
	bool clean = run->messages != 0 && run->unknown == 0 && run->incomplete == 0;

	answer(run->trials, Q_DECODES, clean ? "yes" : "no",
	       "%" PRIu64 " blocks, %" PRIu64 " gaps, %" PRIu64 " messages (%" PRIu64
	       " unknown, %" PRIu64 " incomplete), %" PRIu64 " other events, %" PRIu64 " lost bits",
	       run->blocks, run->gaps, run->messages, run->unknown, run->incomplete,
	       counts->other_events, counts->lost_bits);
}

static void
observe(struct run *run)
{
	struct trials *trials = run->trials;
	bool silent = !listen_for_blocks(run);

	if (trials->stop)
		return;
	answer(trials, Q_SILENT, silent ? "yes" : "no", "%" PRIu64 " blocks came unasked",
	       run->blocks);
	if (!silent)
		try_partial_block(run);
	if (!silent || dump_and_listen(run))
		try_unarmed(run, silent);
	if (!silent)
		dump_and_listen(run);
	if (trials->stop || run->blocks == 0)
		return;
	if (silent)
		try_partial_block(run);
	if (trials->has_tracer_event)
		answer_whether(trials, Q_EVENT_ARRIVES, run->announced);
	not_tried(trials, Q_EVENT_ARRIVES, Q_EVENT_ARRIVES, "needs event 0x26");
	if (run->decoder != NULL)
		report_decoding(run);
}

static int
make_buffer(struct run *run, struct util_error *error)
{
	struct trials *trials = run->trials;
	size_t size = (size_t)PRM_PAGE_BYTES << MIN(BUFFER_LOG_PAGES, trials->tracer.log_max_pages);
	int ret = devx_memory_alloc(trials->devx, &run->buffer, size, error);

	if (ret == 0)
		ret = devx_memory_add_key(trials->devx, &run->buffer, error);
	if (ret < 0)
		return ret;
	run->ring = fwtrace_ring_create(run->buffer.address, size);
	return run->ring != NULL ? 0 : util_fail(error, ENOMEM, "no memory for the trace ring");
}

static void
run_as_owner(struct run *run)
{
	struct trials *trials = run->trials;
	struct util_error error;

	try_scope(trials);
	if (answer_call(trials, Q_WRITE_MTRC_CONF,
			devx_tracer_configure(trials->devx, &run->buffer, &error), &error) < 0 ||
	    answer_call(trials, Q_WRITE_MTRC_CTRL, devx_tracer_start(trials->devx, &error),
			&error) < 0)
		return;
	cli_warn("running the tracer for a few seconds; Ctrl-C gives it back at once");
	observe(run);
	not_tried(trials, Q_SILENT, Q_DECODES, "no block came");
	check_undone(trials, devx_tracer_stop(trials->devx, &error), &error);
}

static void
take_and_give_back(struct run *run)
{
	struct trials *trials = run->trials;
	struct util_error error;
	bool granted = false;

	if (answer_call(trials, Q_WRITE_MTRC_CAP,
			devx_tracer_acquire(trials->devx, &granted, &error), &error) < 0)
		return;
	answer_whether(trials, Q_OWNERSHIP_GRANTED, granted);
	if (!granted)
		return;
	run_as_owner(run);
	not_tried(trials, Q_WRITE_MTRC_CONF, Q_DECODES, "needs a running tracer");
	check_undone(trials, devx_tracer_release(trials->devx, &error), &error);
}

static void
try_tracer(struct trials *trials)
{
	struct run run = {.trials = trials, .sink.message = count_message};
	struct util_error error;

	if (!trials->has_tracer_caps || trials->tracer.owner) {
		not_tried(trials, Q_WRITE_MTRC_CAP, Q_DECODES,
			  trials->has_tracer_caps ? "firmware takes us for its holder, whose "
						    "buffer we could not restore"
						  : "needs MTRC_CAP");
		return;
	}
	/* The slow steps come first, to hold the tracer for as short a time as can be. */
	if (make_decoder(&run, &error) < 0)
		not_tried(trials, Q_DECODES, Q_DECODES, error.text);
	if (make_buffer(&run, &error) < 0)
		not_tried(trials, Q_WRITE_MTRC_CAP, Q_DECODES, error.text);
	else if (!trials->stop)
		take_and_give_back(&run);
	not_tried(trials, Q_OWNERSHIP_SCOPE, Q_DECODES, "needs the tracer");
	check_undone(trials, devx_memory_release(trials->devx, &run.buffer, &error), &error);
	fwtrace_ring_destroy(run.ring);
	fwtrace_decoder_destroy(run.decoder);
}

void
try_writes(struct trials *trials)
{
	if (!trials->stop)
		try_own_counters(trials);
	if (!trials->stop)
		try_filter(trials);
	if (!trials->stop && trials->options->take_tracer)
		try_tracer(trials);
	/* Only this thread gives answers, so it needs no lock to read one. */
	if (trials->answers[Q_UNDONE].result[0] == '\0')
		answer_whether(trials, Q_UNDONE, true);
}
