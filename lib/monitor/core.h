/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The monitor's state, grouped by who may touch it. Locks are taken in the order job_lock or
 * callback_lock, event_lock, the poll step's pause, status_lock; none of them is held across a
 * command.
 */

#ifndef MONITOR_CORE_H
#define MONITOR_CORE_H

#include <syslog.h>

#include "config.h"
#include "counters.h"
#include "devx.h"
#include "fifo.h"
#include "host.h"
#include "source.h"
#include "worker.h"

#define TICK_NS (10 * NS_PER_MS)
#define FAST_TICK_NS NS_PER_MS
/* A command that has waited this long is taken to hang. Healthy ones take milliseconds. */
#define STUCK_NS (2 * NS_PER_SEC)
#define MAX_LISTENERS 8

/* An error, as it leaves its FIFO. */
struct error_report {
	uint64_t time_ns;
	struct fault_error error;
};

/* A point that the device's clock and the wall clock have in common. */
struct clock_map {
	uint64_t ticks;
	uint64_t time_ns;
	double ns_per_tick; /* 0 while nothing is known */
	bool rough; /* the reading took milliseconds */
};

/* What found a FIFO full: counted at once, and a gap record at most once a second. */
struct drops {
	_Atomic uint64_t count;
	uint64_t recorded;
	uint64_t next_record_ns;
};

struct rate_window {
	uint64_t end_ns;
	uint64_t admitted;
	uint64_t dropped;
};

struct health_state {
	struct fault_health seen;
	struct fault_health current;
	struct util_error missing;
	uint64_t time_ns;
	uint64_t next_auto_dump_ns;
	bool removed;
	bool unresponsive;
	_Atomic int ok_index; /* of the gauges; positive where there is one */
	_Atomic int syndrome_index;
};

struct log_budget {
	uint64_t spent_until_ns;
	uint64_t suppressed;
};

struct listener {
	monitor_listener *call;
	void *arg;
	struct journal_cursor cursor;
};

struct job {
	enum {
		JOB_NONE,
		JOB_POSTED,
		JOB_RUNNING,
		JOB_DONE,
		JOB_FORSAKEN
	} state;
	monitor_job *run;
	void *arg;
	int result;
	struct util_error error;
};

struct monitor {
	/* The poll step's, or whoever has paused it. */
	atomic_bool polling;
	atomic_bool polled; /* by the host, since the event thread last looked */
	_Atomic unsigned int pausing;
	bool stopped;
	bool timers; /* something waits for the time to pass */
	uint16_t record_flags;
	struct tripwires wires;
	unsigned int poller_count;
	struct source *pollers[SOURCE_COUNT];
	struct fold *fold;
	struct monitor_port *port;
	struct clock_map clock;
	struct rate_window rate;

	/* Into the poll step. */
	struct fifo errors;
	struct fifo messages; /* records of the trace lane, from sources that can wait for room */
	struct fifo records;
	struct fifo violations; /* DCT events, on their way to the command thread */
	alignas(UTIL_CACHE_LINE) struct drops error_drops;
	struct drops record_drops;

	alignas(UTIL_CACHE_LINE) atomic_bool closed;
	_Atomic unsigned int references;
	atomic_bool dump_wanted;
	atomic_bool firmware_changed; /* an event has said so */
	atomic_bool tracer_changed; /* its owner, likewise */
	atomic_bool events_lost; /* so a DCT may be disarmed without our knowing */

	/* Fixed by monitor_open(). */
	struct monitor_config config;
	struct monitor_callbacks callbacks;
	struct devx_model *model; /* in this process, or NULL */
	enum fault_vendor vendor;
	bool kernel_drives; /* as opposed to VFIO and the model in this process */
	struct source *sources[SOURCE_COUNT];
	pthread_rwlock_t journal_lock; /* only keeps the journal from closing under a reader */
	struct journal *journal;
	struct counters counters;

	/* The command thread's. It changes @device under status_lock, @devx under event_lock. */
	struct worker command_thread;
	struct host_device device;
	struct devx *devx;
	bool found_again;
	unsigned int generation; /* how often the device has arrived */
	_Atomic uint64_t
		kernel_wait_ns; /* since when the kernel has been running a command for us */
	pthread_mutex_t job_lock;
	pthread_cond_t job_changed;
	struct job job;

	/* The event thread's. */
	struct worker event_thread;
	pthread_mutex_t event_lock; /* held while the sources' event steps run */
	atomic_bool event_thread_polls;
	pthread_mutex_t callback_lock; /* held while the host's log or tick runs */
	struct journal_cursor log_cursor;
	struct log_budget log_budgets[RECORD_KIND_END];
	pthread_mutex_t listener_lock; /* recursive */
	struct listener listeners[MAX_LISTENERS];

	/* Under status_lock. */
	pthread_mutex_t status_lock;
	struct util_error devx_status;
	const char *access;
	_Atomic unsigned int tracer_state;
	struct util_error tracer_reason;
	struct health_state health;
	int64_t drift_ppb;
	bool drift_known;
};

static inline uint64_t
interval_ns(const struct monitor *monitor)
{
	return monitor->config.interval_ms * NS_PER_MS;
}

static inline bool
device_is_present(const struct monitor *monitor)
{
	return counter_get(&monitor->counters, COUNT_PRESENT) != 0;
}

/* poll.c */

/* Once this returns, the caller alone has the poll step's state. It must be brief. */
void poll_pause(struct monitor *monitor);
void poll_resume(struct monitor *monitor);
/* monitor_poll(), for our own threads. */
bool poll_step(struct monitor *monitor);
/* Delivers all that is pending or held, and ends the poll step for good. */
void poll_stop(struct monitor *monitor);

/* The clock of the poll step's timers. It never makes a system call. */
static inline uint64_t
coarse_now_ns(void)
{
	return util_clock_ns(CLOCK_MONOTONIC_COARSE);
}

/* Poll step: the way to the journal and the trace, but for messages. Returns the record's place. */
static inline uint64_t
deliver(struct monitor *monitor, struct record *record)
{
	uint64_t place;

	record->flags |= monitor->record_flags;
	place = journal_append(monitor->journal, record);
	monitor->callbacks.trace(monitor->callbacks.arg, record, 1);
	return place;
}

void deliver_gap(struct monitor *monitor, enum record_gap_cause cause, uint64_t dropped);

/* errors.c */

int errors_init(struct monitor *monitor);
/* Poll step. */
void errors_drain(struct monitor *monitor);

/* post.c: any thread. */

static inline void
count_drop(struct drops *drops)
{
	atomic_fetch_add_explicit(&drops->count, 1, memory_order_relaxed);
}

void post_notice(struct monitor *monitor, int level, const char *format, ...) UTIL_PRINTF(3);
void post_gap(struct monitor *monitor, enum record_gap_cause cause);
/* Sends an EQE to wherever it belongs. No lock and no system call. */
void post_eqe(struct monitor *monitor, const uint8_t *eqe);
/* A message that the kernel decoded. False if there is no room for it. */
bool post_message(struct monitor *monitor, const struct host_message *message, uint8_t flags);

/* messages.c: poll step. */

/* Counts a message against trace_rate=, and returns whether it may be delivered. */
bool messages_admit(struct monitor *monitor);
/* Gives each its wall-clock time. Until then its time_ns is that of its arrival. */
void messages_deliver(struct monitor *monitor, struct record *records, unsigned int count);
/* Returns whether it still waits. */
bool messages_tick(struct monitor *monitor, uint64_t now);

/* fold.c: poll step. */

struct fold *fold_create(void);
void fold_prefetch(const struct fold *fold, uint32_t qpn);
void fold_error(struct monitor *monitor, const struct error_report *report, uint64_t now);
/* Returns whether anything still waits. */
bool fold_tick(struct monitor *monitor, uint64_t now);

/* device.c */

/* Its RDMA name, or else its address. */
const char *device_name(const struct host_device *device);
/* At probe: finds the device, or makes the model. It sends no command. */
int device_find(struct monitor *monitor, struct util_error *error);
/* The rest are for the command thread. */
int device_open(struct monitor *monitor, struct util_error *error);
void device_close(struct monitor *monitor);
/* Follows removal and return, and the firmware's version. */
void device_follow(struct monitor *monitor);
/* Reads the firmware's version again, and tells of a change. */
void device_read_version(struct monitor *monitor);

/* command_thread.c */

void command_thread_run(struct worker *worker);
/* At probe: has the command thread open the device, and waits for that. */
int command_open_device(struct monitor *monitor, struct util_error *error);
/* For how long the command thread has been waiting for the firmware. @result may be NULL. */
uint64_t command_wait_ns(struct monitor *monitor, struct devx_wait *result);

/* event_thread.c, log.c and listeners.c */

void event_thread_run(struct worker *worker);
/* Returns whether there is more. With @last it also says what it has suppressed. */
bool log_records(struct monitor *monitor, bool last);
bool listeners_run(struct monitor *monitor);

/* tracer.c and health.c: any thread but the poll step. */

void tracer_enter(struct monitor *monitor, enum record_tracer_state state, const char *format, ...)
	UTIL_PRINTF(3);
/* The source that the arguments choose on this device: kernel, own or off. */
enum monitor_trace tracer_choice(const struct monitor *monitor);

/* At probe: declares the gauges that a source can keep. */
void health_declare(struct monitor *monitor, bool syndrome);
/* @missing says what could not be read and why, or is NULL. */
void health_observe(struct monitor *monitor, const struct fault_health *health,
		    const char *missing);
void health_set_removed(struct monitor *monitor, bool removed);
void health_set_unresponsive(struct monitor *monitor, bool unresponsive);
/* Poll step. */
void health_set_gauges(struct monitor *monitor, const struct fault_health *health);

/* What sources offer each other. */

/* sources/devlink.c: fails if devlink cannot dump for us. */
int devlink_check_dump(struct monitor *monitor, struct util_error *error);
/* sources/gaudi.c: as monitor_unwatch(). */
int gaudi_unwatch(struct monitor *monitor, const void *owner, const void *entries);
/* sources/watch.c: follows key violations on a DCT of ours, or with NULL stops. Command thread. */
void watch_own_dct(struct monitor *monitor, struct devx_object *dct);
/* sources/events.c: asks for the error events that a queue of this type can have. */
int events_subscribe(const struct devx *devx, struct devx_channel *channel,
		     const struct devx_object *object, enum fault_queue queue_type, uint64_t cookie,
		     struct util_error *error);
/* Posts a channel's events; with @is_wanted, only some. Returns true if it stopped short. */
bool events_read_channel(struct monitor *monitor, struct devx_channel *channel,
			 bool (*is_wanted)(struct monitor *monitor, uint64_t cookie));
/* sources/qp_scan.c */
bool qp_has_failed(const struct host_qp *qp);
void qp_report(struct monitor *monitor, const struct host_qp *qp);

#endif /* MONITOR_CORE_H */
