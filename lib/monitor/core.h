/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The monitor's state, which no source sees. Locks are taken in the order job.lock, event_lock, the
 * poll step's pause, status_lock. None of them is held across a firmware command.
 */

#ifndef MONITOR_CORE_H
#define MONITOR_CORE_H

#include "counters.h"
#include "device.h"
#include "errors.h"
#include "fifo.h"
#include "health.h"
#include "source.h"
#include "threads.h"
#include "tracer.h"

#define MAX_LISTENERS 8
#define MAX_UNSEEN 24

/* What found a FIFO full. It is counted at once, and gets a gap record at most once a second. */
struct drops {
	_Atomic uint64_t count;
	uint64_t recorded;
	uint64_t next_record_ns;
};

/* The poll step's, or whoever has paused it. */
struct poll_state {
	_Atomic uintptr_t holder; /* the thread that has this state, or 0 */
	_Atomic unsigned int pausing;
	atomic_bool by_service; /* a service core has polled since the event thread last looked */
	atomic_bool urgent; /* it has had work other than routine records, likewise */
	bool stopped;
	bool timers; /* something waits for the time to pass */
	_Atomic uint16_t record_flags;
	unsigned int source_count;
	struct source *sources[SOURCE_COUNT];
	struct fold *fold;
	struct monitor_port *port;
	struct clock_map clock; /* also written under status_lock */
	struct rate_window {
		_Atomic uint32_t limit; /* trace_rate= */
		uint64_t end_ns;
		uint64_t admitted;
		uint64_t dropped;
	} rate;
};

/* The ways into the poll step. */
struct inputs {
	struct fifo errors;
	struct fifo messages; /* records of the trace lane, from sources that can wait for room */
	struct fifo records;
	alignas(UTIL_CACHE_LINE) struct drops error_drops;
	struct drops record_drops;
};

struct command_thread {
	pthread_t thread;
	sem_t wakeup;
	atomic_bool running;
	atomic_bool started;
	_Atomic uint64_t
		kernel_wait_ns; /* since when the kernel has been running a command for us */
	const char *_Atomic kernel_wait_for;
	atomic_bool port_woken;
	struct job {
		pthread_mutex_t lock;
		pthread_cond_t changed;
		enum {
			JOB_NONE,
			JOB_POSTED,
			JOB_RUNNING,
			JOB_DONE,
			JOB_ABANDONED, /* it runs, and its caller has stopped waiting */
		} state;
		monitor_job *run;
		void *arg;
		int result;
		struct util_error error;
	} job;
};

/* The event thread's. */
struct event_state {
	_Atomic uint64_t ran_ns;
	atomic_bool polls; /* in place of a service core */
	atomic_bool wake_wanted; /* a source or the port has been woken */
	bool said_it_polls;
	uint64_t records_taken; /* from their FIFO, as of the last tick */
	uint64_t service_seen_ns;
	uint64_t worked_ns;
	uint64_t sources_due;
	uint64_t housekeeping_due;
	uint64_t counters_due;
	struct journal_cursor seen; /* the journal's end, when its readers were last queued */
};

struct close_state {
	enum {
		CLOSE_NOT_BEGUN,
		CLOSE_DEVICE,
		CLOSE_READERS,
		CLOSE_JOURNAL,
	} phase;
	uint64_t deadline;
	atomic_bool finishing; /* each source's task now runs its finish() */
	struct task journal_task;
};

/* What runs a source's worker step and its finish(). */
struct source_task {
	struct task task;
	struct source *source;
	_Atomic uint64_t due;
	atomic_bool woken;
	bool finished;
};

struct log_state {
	struct task task;
	struct journal_cursor cursor;
	struct log_budget {
		uint64_t spent_until_ns;
		uint64_t suppressed;
	} budgets[RECORD_KIND_END];
	uint32_t logged_s[RECORD_KIND_END][UINT8_MAX + 1]; /* when each cause last had a line */
	_Atomic uint64_t count_due; /* when to say how many lines were suppressed */
};

struct listeners {
	struct task task;
	pthread_mutex_t lock; /* recursive, and held while a listener runs */
	_Atomic unsigned int count;
	struct listener {
		monitor_listener *call;
		void *arg;
		struct journal_cursor cursor;
	} list[MAX_LISTENERS];
};

struct diagnose_state {
	pthread_mutex_t lock; /* for all of this. The event thread never waits for it. */
	struct diagnosis_engine *engine;
	struct diagnosis_thresholds thresholds;
	struct journal_cursor cursor;
	unsigned int generation; /* of the device that the engine has been told of */
	bool has_news;
	uint64_t judged_ns;
};

struct unseen {
	const struct source *source; /* NULL if the entry is free */
	const char *what;
	struct util_error problem;
};

struct monitor {
	struct poll_state poll;
	struct inputs inputs;

	alignas(UTIL_CACHE_LINE) atomic_bool closed; /* from the moment that close is asked for */
	atomic_bool opened;
	atomic_bool silenced; /* no callback may begin */
	atomic_bool finished; /* the journal has been closed */
	bool forked;
	_Atomic unsigned int references;
	_Atomic unsigned int requests; /* enum source_request */

	/* Fixed by monitor_open(). */
	char name[RECORD_NAME_SIZE];
	struct monitor_config config;
	struct monitor_callbacks callbacks;
	struct source *sources[SOURCE_COUNT];
	struct source_task source_tasks[SOURCE_COUNT];
	struct journal *journal;

	struct counters counters;
	struct diagnose_state diagnose;
	struct command_thread command;
	struct event_state event;
	pthread_mutex_t event_lock; /* held while the sources' event steps run */
	struct close_state close;
	struct log_state log;
	struct listeners listeners;

	pthread_mutex_t status_lock; /* for what follows, and the sources' status */
	struct monitor_device device;
	struct device_state device_state;
	struct tracer_state tracer;
	struct health_state health;
	struct unseen unseen[MAX_UNSEEN];
};

/* monitor.c */

void monitor_free(struct monitor *monitor);
void monitor_disable_in_child(struct monitor *monitor);

/* close.c */

/* Event thread: takes a closing monitor one step further. It may be freed by this. */
void close_tick(struct monitor *monitor, uint64_t now);
void close_all_at_exit(void);

/* event_thread.c: one monitor's share of that thread. Returns when it wants to run again. */
uint64_t event_tick(struct monitor *monitor, uint64_t now);

/* command_thread.c */

int command_thread_start(struct monitor *monitor, struct util_error *error);
/* Safe in a signal handler. */
void command_thread_wake(struct monitor *monitor);
/* monitor_call(), for a caller that cannot wait as long. */
int command_call(struct monitor *monitor, monitor_job *run, void *arg, uint64_t patience_ns,
		 struct util_error *error);

/* source.c */

int sources_create(struct monitor *monitor, struct util_error *error);

enum source_set {
	SOURCES_ALL,
	SOURCES_OF_PORT,
	SOURCES_OF_DEVX,
};

/* Command thread. */
void sources_open(struct monitor *monitor, enum source_set set);
void sources_close(struct monitor *monitor, enum source_set set);
void sources_release(struct monitor *monitor);
/* For each source that applies: "ok", or what is wrong. With @unseen, all that is wrong. */
void sources_fields(struct monitor *monitor, bool unseen, struct util_fields *fields);
bool sources_have_problem(struct monitor *monitor, const char *name);

/* poll.c */

/* Delivers all that is pending or held; with @stop, for good. False if the step is in use. */
bool poll_flush(struct monitor *monitor, bool stop);
bool poll_is_held_by_caller(const struct monitor *monitor);

static inline void
trace_records(struct monitor *monitor, const struct record *records, unsigned int count)
{
	if (monitor->callbacks.trace != NULL &&
	    !atomic_load_explicit(&monitor->silenced, memory_order_relaxed))
		monitor->callbacks.trace(monitor->callbacks.arg, records, count);
}

/* Poll step: the way to the journal and the trace, but for messages. Returns the record's place. */
static inline uint64_t
deliver(struct monitor *monitor, struct record *record)
{
	uint64_t place;

	record->flags |= atomic_load_explicit(&monitor->poll.record_flags, memory_order_relaxed);
	place = journal_append(monitor->journal, record);
	trace_records(monitor, record, 1);
	return place;
}

static inline void
count_drop(struct drops *drops)
{
	atomic_fetch_add_explicit(&drops->count, 1, memory_order_relaxed);
}

/* messages.c: poll step. Returns whether it still waits. */
bool messages_tick(struct monitor *monitor, uint64_t now);

/* log.c and listeners.c: the tasks that follow the journal. */

#define LOGGED_LANES \
	(JOURNAL_ALL_LANES & ~JOURNAL_LANE(JOURNAL_TRACES) & ~JOURNAL_LANE(JOURNAL_ROUTINE))

void log_run(struct task *task);
void listeners_run(struct task *task);

/* diagnose.c */

int diagnose_init(struct monitor *monitor, struct util_error *error);
/* Event thread. Returns whether the journal has more for it. */
bool diagnose_tick(struct monitor *monitor, uint64_t now);
/* Judges all evidence now, without waiting for what might follow it. */
void diagnose_finish(struct monitor *monitor);
void diagnose_unseen_fields(struct monitor *monitor, struct util_fields *fields);
void diagnose_loss_fields(struct monitor *monitor, struct util_fields *fields);

/* info.c */

void info_fields(struct monitor *monitor, struct util_fields *fields);

#endif /* MONITOR_CORE_H */
