/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A source of evidence, and all of the monitor that it may use. To add one, write a file in
 * sources/ and name it in the list below.
 */

#ifndef MONITOR_SOURCE_H
#define MONITOR_SOURCE_H

#include <stdatomic.h>
#include <syslog.h>

#include "devx.h"
#include "host.h"
#include "module.h"
#include "monitor.h"

/* In the order of opening, which is also the order of their counters. */
#define FOR_EACH_SOURCE(X) \
	X(clock) \
	X(events) \
	X(bar_health) \
	X(devlink) \
	X(hw_counters) \
	X(device_counters) \
	X(link) \
	X(module) \
	X(slot) \
	X(traffic) \
	X(trace_mask) \
	X(capture) \
	X(kernel_trace) \
	X(own_trace) \
	X(watch) \
	X(gaudi) \
	X(model_queues) \
	X(qp_scan) \
	X(net_mlx5) \
	X(journal) \
	X(incidents)

#define SOURCE_INDEX(name) SOURCE_##name,
enum source_index {
	FOR_EACH_SOURCE(SOURCE_INDEX) SOURCE_COUNT
};

#define SOURCE_UNUSED 1 /* from open(): it does not apply to this device or these arguments */
#define SOURCE_NEVER UINT64_MAX

/* The periods of a step that has work in hand. An idle source must sleep far longer. */
#define TICK_NS (10 * NS_PER_MS)
#define FAST_TICK_NS NS_PER_MS
/* A command that has waited this long is taken to hang. Healthy ones take milliseconds. */
#define STUCK_NS (2 * NS_PER_SEC)

/* The device. Only the command thread changes it, under the monitor's status lock. */
struct monitor_device {
	const struct monitor_config *config;
	struct host_device host;
	struct devx *devx; /* or NULL; @devx_status then says why */
	struct util_error devx_status;
	struct devx_module *model; /* the device in this process, or NULL */
	enum fault_vendor vendor;
	bool kernel_drives; /* as opposed to VFIO and the model in this process */
	_Atomic unsigned int generation; /* how often it has been opened */
	bool has_port;
	struct monitor_attached_port port;
};

/* What one part of the monitor asks of whichever source handles it. */
enum source_request {
	SOURCE_DUMP_WANTED = 1 << 0,
	SOURCE_FIRMWARE_CHANGED = 1 << 1, /* an event has said so */
	SOURCE_TRACER_CHANGED = 1 << 2, /* its owner, likewise */
	SOURCE_EVENTS_LOST = 1 << 3, /* so a DCT may be disarmed without our knowing */
	SOURCE_PORT_CHANGED = 1 << 4, /* a port event: the link may have gone up or down */
	SOURCE_MODULE_CHANGED = 1 << 5, /* a module or temperature event */
};

/* The first member of each source's state, which starts as zeros and lasts with the monitor. */
struct source {
	const struct source_ops *ops;
	struct monitor *monitor;
	const struct monitor_device *device;
	atomic_bool active; /* between a successful open() and close() */
	uint64_t due; /* of the command step; open() may put off the first */
	/* Private. */
	atomic_bool woken;
	struct util_error status; /* empty while it is unused */
};

/* Any function may be NULL. Times are monotonic. */
struct source_ops {
	const char *name;
	size_t size;
	unsigned int requests; /* these wake it */
	/* It is closed and opened again when the attached port changes; when the context does. */
	bool follows_port;
	bool follows_devx;
	/* At probe, maybe with no device yet. This is the one failure that fails the probe. */
	int (*prepare)(struct source *source, struct util_error *error);

	/* Command thread; these may wait for the firmware. Each time that the device arrives: */
	int (*open)(struct source *source, struct util_error *error);
	/* While it is active. Returns when it wants to run again. */
	uint64_t (*command)(struct source *source, uint64_t now);
	/* The device or the monitor is going, and the event and poll steps still run. */
	void (*quiesce)(struct source *source);
	void (*close)(struct source *source);

	/*
	 * Worker thread, from prepare() to finish(), whether the source is active or not. It may
	 * block in a file or in the kernel, and runs while the command thread hangs. It must not
	 * use
	 * @devx. Returns when it wants to run again; open() wakes it too.
	 */
	uint64_t (*worker)(struct source *source, uint64_t now);
	/*
	 * Event thread, at least every 50 ms while it is active. All devices share that thread, so
	 * it sends no command and never waits. Returns true to run again at once.
	 */
	bool (*event)(struct source *source, uint64_t now);
	/* Poll step, while it is active; memory only, and bounded. Returns whether there was work.
	 */
	bool (*poll)(struct source *source);

	/*
	 * Worker thread, at close, once the last record is in the journal. It runs even if the
	 * command thread is stuck, but not while the source's own worker step is.
	 */
	void (*finish)(struct source *source);
	/* With the last reference. */
	void (*release)(struct source *source);
};

#define SOURCE_DECLARE(name) extern const struct source_ops name##_source;
FOR_EACH_SOURCE(SOURCE_DECLARE)

static inline uint64_t
now_ns(void)
{
	return util_clock_ns(CLOCK_MONOTONIC);
}

/* The clock of the poll step's timers. It never makes a system call. */
static inline uint64_t
coarse_now_ns(void)
{
	return util_clock_ns(CLOCK_MONOTONIC_COARSE);
}

static inline uint64_t
source_interval_ns(const struct source *source)
{
	return source->device->config->interval_ms * NS_PER_MS;
}

/* Doubles the wait after each failure, so that a refusal does not fill the kernel's log. */
static inline uint64_t
source_backoff(uint64_t *wait_ns, uint64_t first_ns)
{
	*wait_ns = *wait_ns == 0 ? first_ns : MIN(*wait_ns * 2, MAX(first_ns, 3600 * NS_PER_SEC));
	return *wait_ns;
}

/* Returns false, without the lock, after the monotonic time @deadline. */
bool lock_until(pthread_mutex_t *lock, uint64_t deadline);

/* source.c */

/* It is valid for the monitor's life. Only the poll step appends to it. */
struct journal *journal_of(const struct monitor *monitor);
struct source *source_of(struct monitor *monitor, enum source_index index);
/*
 * Says what the source cannot see and why, or with NULL that all is well. The problem is logged,
 * and shown in /nicdiag/info and under `unseen`.
 */
void source_status(struct source *source, const char *problem);
/* The same for one of several things that it reads. @what is a string constant, and a plain key. */
void source_unseen(struct source *source, const char *what, const char *problem);
/* Has its command and worker steps run within 50 ms. Any thread; no system call. */
void source_wake(struct source *source);
/* Likewise. The request stays pending until a source takes it. */
void source_request(struct monitor *monitor, enum source_request request);
bool source_request_pending(const struct monitor *monitor, enum source_request request);
bool source_request_take(struct monitor *monitor, enum source_request request);
/* Keeps the event steps from running. Hold it briefly. */
void source_lock_events(struct monitor *monitor);
void source_unlock_events(struct monitor *monitor);
/* The callbacks of those names. Command thread. */
bool source_read_port(struct source *source, struct monitor_port_stats *stats);
bool source_copy_queue(struct source *source, bool tx, uint16_t queue, void *to, size_t size);

/* device.c and command_thread.c */

const struct monitor_device *device_of(const struct monitor *monitor);
/* A copy of device_of()->host, for any thread but the command thread. */
void device_copy(struct monitor *monitor, struct host_device *device);
/* Its RDMA name, or else its address. */
const char *device_name(const struct host_device *device);
bool device_is_present(const struct monitor *monitor);
/* Reads the firmware's version again, and tells of a change. Command thread. */
void device_read_version(struct monitor *monitor);
/*
 * The command thread brackets with these each call that makes the kernel wait for the firmware, so
 * that a hang is noticed. Our own DevX calls need no brackets. @what is a string constant.
 */
void command_wait_begin(struct monitor *monitor, const char *what);
void command_wait_end(struct monitor *monitor);
/* For how long the command thread has been waiting for the firmware. @result may be NULL. */
uint64_t command_wait_ns(struct monitor *monitor, struct devx_wait *result);

/* counters.c: readings, and counts of our own. Any thread but the poll step, unless stated. */

/* The strings other than the name must outlive the monitor. */
struct counter_info {
	const char *prefix; /* or NULL */
	const char *name;
	const char *scope; /* whose traffic it counts; NULL for a count of our own */
	const char *meaning; /* NULL to take it, and whether it is a gauge, from lib/fault */
	const char *unit; /* of a gauge, or NULL */
	bool gauge;
	bool xstat; /* it gets a place among the xstats, if it is declared at the first open */
	enum counter_group group;
};

struct counter_reading {
	int index; /* a negative one is skipped */
	bool wraps; /* at 32 bits */
	uint64_t raw; /* for a gauge, an int64_t */
};

/* Returns the counter's index, adding it if it is new, or -1 if there is no room. */
int counters_declare(struct monitor *monitor, const struct counter_info *info);
/* Returns the index of @prefix and @name joined, or -1. */
int counters_find(const struct monitor *monitor, const char *prefix, const char *name);
/*
 * Takes readings that were made together, and extends counters to 64 bits. The next will be made in
 * @period_ns, or after the usual interval if that is 0; later than that they turn stale. With
 * @restarted the source knows that the device has counted from 0 since the last reading.
 */
void counters_update(struct monitor *monitor, const struct counter_reading *readings,
		     unsigned int count, uint64_t period_ns, bool restarted);
/* The reading has ceased to exist, as an unplugged module's temperature, until its next update. */
void counters_withdraw(struct monitor *monitor, int index);
/* For a count of our own, which has one writer. Poll step too. A negative @index is skipped. */
void counters_add(struct monitor *monitor, int index, uint64_t amount);
/* 0 for a negative @index. */
uint64_t counters_get(const struct monitor *monitor, int index);

/* The counts that every monitor has. They are the first indexes. */
enum count {
	COUNT_MESSAGES,
	COUNT_TRACE_GAPS,
	COUNT_UNKNOWN_STRINGS,
	COUNT_INCOMPLETE,
	COUNT_LOST,
	COUNT_OTHER_EVENTS,
	COUNT_RATE_DROPPED,
	COUNT_ERRORS,
	COUNT_CAUSES,
	COUNT_MERGED = COUNT_CAUSES + FAULT_CAUSE_COUNT,
	COUNT_ERRORS_DROPPED,
	COUNT_EVENTS,
	COUNT_EVENT_GAPS,
	COUNT_RECORDS_DROPPED,
	COUNT_STALE,
	COUNT_PRESENT,
	COUNT_MODEL,
	COUNT_RUNNING,
	COUNT_LOG_DROPPED,
	COUNT_DIAGNOSED,
	COUNT_DIAGNOSED_WHERE,
	COUNT_LOSSES = COUNT_DIAGNOSED_WHERE + WHERE_COUNT,
	COUNT_OWN = COUNT_LOSSES + STAGE_COUNT,
};

/* post.c: the ways into the poll step, beside monitor_report() and monitor_post(). Any thread. */

enum post_fifo {
	POST_ERRORS,
	POST_RECORDS,
	POST_MESSAGES,
};

/* Whether the FIFO is at most half full. A source that can leave its input waiting asks first. */
bool post_has_room(struct monitor *monitor, enum post_fifo fifo);
/* That many more messages fit while post_has_room() holds, with room left for another source. */
#define POST_MESSAGE_BATCH 128
/* Waits until all that was posted is in the journal. False if the monitor closed first. */
bool post_wait(struct monitor *monitor);

void post_notice(struct monitor *monitor, int level, const char *format, ...) UTIL_PRINTF(3);
void post_gap(struct monitor *monitor, enum record_gap_cause cause);
/* Sends an EQE to wherever it belongs. No lock and no system call. */
void post_eqe(struct monitor *monitor, const uint8_t *eqe);
/* A message that the kernel decoded, and a gap among those. False if there is no room. */
bool post_message(struct monitor *monitor, const struct host_message *message, uint8_t flags);
bool post_message_gap(struct monitor *monitor, uint64_t dropped);

/* poll.c and messages.c */

/* Once this returns, the caller alone has the poll step's state. It must be brief. */
void poll_pause(struct monitor *monitor);
void poll_resume(struct monitor *monitor);
/* monitor_poll(), for our own threads. */
bool poll_step(struct monitor *monitor);
/* While paused: whether the poll step has ended for good, so that nothing may be delivered. */
bool poll_has_stopped(const struct monitor *monitor);

/* A point that the device's clock and the wall clock have in common. */
struct clock_map {
	uint64_t ticks;
	uint64_t time_ns;
	double ns_per_tick; /* 0 while nothing is known */
	bool rough; /* the reading took milliseconds */
	bool drift_known;
	int64_t drift_ppb;
};

void messages_set_clock(struct monitor *monitor, const struct clock_map *clock);
/* The rest are for the poll step. */
bool messages_are_limited(const struct monitor *monitor);
/* Counts a message against trace_rate=, and returns whether it may be delivered. */
bool messages_admit(struct monitor *monitor);
/* Gives each its wall-clock time. Until then its time_ns is that of its arrival. */
void messages_deliver(struct monitor *monitor, struct record *records, unsigned int count);
void deliver_gap(struct monitor *monitor, enum record_gap_cause cause, uint64_t dropped);

#include "sources/sources.h"

#endif /* MONITOR_SOURCE_H */
