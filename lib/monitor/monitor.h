/* SPDX-License-Identifier: BSD-3-Clause */

/* Watches one device: its sources, the command and event threads, and the poll step. */

#ifndef MONITOR_H
#define MONITOR_H

#include <limits.h>
#include <pthread.h>

#include "journal.h"

struct devx;
struct devx_object;
struct ibv_context;
struct ibv_qp;
struct ibv_wc;
struct mlx5dv_devx_obj;
struct monitor;

/* Configuration */

enum monitor_trace {
	MONITOR_TRACE_AUTO,
	MONITOR_TRACE_KERNEL,
	MONITOR_TRACE_OWN,
	MONITOR_TRACE_OFF,
};

enum monitor_port_mode {
	MONITOR_PORT_DIAG,
	MONITOR_PORT_DATA,
};

/* The device arguments, under their own names. Text is empty where none was given. */
struct monitor_config {
	uint32_t given; /* private */
	char dev[RECORD_NAME_SIZE];
	char attach[RECORD_NAME_SIZE];
	char capture[PATH_MAX];
	char journal[PATH_MAX];
	char scenario[PATH_MAX];
	uint32_t rdma_port;
	uint32_t port; /* enum monitor_port_mode */
	uint32_t trace; /* enum monitor_trace */
	uint32_t trace_size;
	uint32_t trace_mask;
	uint32_t trace_level;
	uint32_t trace_rate;
	uint32_t auto_dump;
	uint32_t interval_ms;
	uint32_t qp_scan;
};

void monitor_config_init(struct monitor_config *config);
/* @value is NULL if there was no '='. A refusal names the argument and the values allowed. */
int monitor_config_set(struct monitor_config *config, const char *key, const char *value,
		       struct util_error *error);
/* Refuses arguments that contradict each other. */
int monitor_config_check(const struct monitor_config *config, struct util_error *error);

/* Life cycle */

/* What a net_mlx5 port shows of its errors. */
struct monitor_port_stats {
	uint64_t rx_errors;
	uint64_t tx_errors;
	uint16_t rx_queues;
	uint16_t tx_queues;
};

/* The program that the monitor runs in. No function is called once monitor_close() returns. */
struct monitor_callbacks {
	const char *name;
	const char *dpdk_version;
	bool polls; /* it has a core that will call monitor_poll() */
	/* A counter that all cores share, and that is quicker to read than the time. Any thread. */
	uint64_t (*cycles)(void);
	double ns_per_cycle;
	int (*start_thread)(pthread_t *thread, void *(*run)(void *), void *arg);
	/* Poll step, for every record. Those of one call are of one kind. */
	void (*trace)(void *arg, const struct record *records, unsigned int count);
	/* @level is syslog's. Never from the poll step. */
	void (*log)(void *arg, int level, const char *text);
	/* Event thread, about ten times a second. May be NULL. */
	void (*tick)(void *arg, struct monitor *monitor);
	void *arg;
	/*
	 * With a net_mlx5 port to follow, else NULL. Command thread; it may wait for the firmware,
	 * so a call can outlast monitor_close(). Returns false while the port is not running.
	 */
	bool (*read_attached_port)(uint16_t port_id, struct monitor_port_stats *port);
	uint16_t attached_port_id;
};

/* Returns once the device is open and the counters are fixed, holding one reference. */
int monitor_open(const struct monitor_config *config, const struct monitor_callbacks *callbacks,
		 struct monitor **result, struct util_error *error);
/*
 * Delivers what is pending and stops, within five seconds whatever the firmware does. Every call
 * stays safe, though idle, until the last reference is dropped.
 */
void monitor_close(struct monitor *monitor);
void monitor_hold(struct monitor *monitor);
void monitor_drop(struct monitor *monitor);
bool monitor_is_closed(const struct monitor *monitor);

/* The poll step: bounded work on memory alone, from any thread. Returns whether there was any. */
bool monitor_poll(struct monitor *monitor);

/* Readers; any thread. None sends a command or makes the poll step wait. */

#define MONITOR_MAX_COUNTERS 320

struct monitor_counter {
	const char *name;
	const char *meaning;
	const char *scope; /* whose traffic it counts */
	const char *mlx4; /* or NULL */
	bool gauge;
	bool stale;
};

/* The set is fixed by monitor_open(), with the most useful first. */
unsigned int monitor_counter_count(const struct monitor *monitor);
void monitor_counter_describe(const struct monitor *monitor, unsigned int index,
			      struct monitor_counter *counter);
void monitor_counter_values(const struct monitor *monitor, uint64_t values[MONITOR_MAX_COUNTERS]);

bool monitor_is_model(const struct monitor *monitor);
/* Whether @context is on the monitor's device. */
bool monitor_has_context(struct monitor *monitor, const struct ibv_context *context);
void monitor_info_fields(struct monitor *monitor, struct util_fields *fields);
/* For each source that applies: "ok", or what is wrong. */
void monitor_source_fields(struct monitor *monitor, struct util_fields *fields);
void monitor_health_fields(struct monitor *monitor, struct util_fields *fields);

/* The journal, which stays open until monitor_journal_leave(); NULL after close. */
const struct journal *monitor_journal_enter(struct monitor *monitor);
void monitor_journal_leave(struct monitor *monitor);

/* Called on the event thread. @missed records were overwritten before this one. */
typedef void monitor_listener(void *arg, const struct record *record, uint64_t missed);

/* Sets the listener of @arg, or with NULL removes it and waits until it has returned. */
int monitor_listen(struct monitor *monitor, monitor_listener *call, void *arg);

/* Requests; any thread. */

/* Returns at once. The dump's lines are journalled after @cursor. */
int monitor_trigger_dump(struct monitor *monitor, struct journal_cursor *cursor,
			 struct util_error *error);
/* Runs a scenario line, or with NULL lists the model's tallies. Fails on any other device. */
int monitor_model(struct monitor *monitor, const char *line, struct util_fields *fields,
		  struct util_error *error);

/* The application's own objects. @owner groups them for monitor_unwatch(). */

int monitor_watch_qp(struct monitor *monitor, const void *owner, struct ibv_qp *qp,
		     struct util_error *error);
int monitor_watch_devx(struct monitor *monitor, const void *owner, struct ibv_context *context,
		       struct mlx5dv_devx_obj *object, enum fault_queue queue_type, uint32_t number,
		       struct util_error *error);
int monitor_watch_gaudi(struct monitor *monitor, const void *owner, uint16_t port,
			const volatile uint32_t *entries, const volatile uint32_t *producer,
			volatile uint32_t *consumer, struct util_error *error);
/* With a NULL @object, all of @owner's. Only after 0 or -ENOENT may the object be destroyed. */
int monitor_unwatch(struct monitor *monitor, const void *owner, const void *object);

/* Producers */

/* Whose number space the device's vendor syndromes are in. */
enum fault_vendor monitor_vendor(const struct monitor *monitor);
/* Queues an error for the poll step. Any thread; no lock, wait, allocation or system call. */
bool monitor_report(struct monitor *monitor, const struct fault_error *error);
/* The same, from a completion. They return 1, 0 if it is no error, -ENOBUFS or -ENODEV. */
int monitor_report_wc(struct monitor *monitor, const struct ibv_wc *wc, enum fault_vendor vendor,
		      enum fault_side side);
int monitor_report_cqe(struct monitor *monitor, const void *cqe, const void *wqe);
/* Queues any other record. The time is set here if it is 0. */
void monitor_post(struct monitor *monitor, const struct record *record);

/* @devx is NULL while the device is away. */
typedef int monitor_job(struct devx *devx, void *arg, struct util_error *error);

/*
 * Calls @run on the command thread, and returns its result. After -ETIMEDOUT the job may still be
 * running, so nothing that it uses may ever be freed. After -EBUSY it has not run, and will not.
 */
int monitor_call(struct monitor *monitor, monitor_job *run, void *arg, struct util_error *error);

/* An owner of queues on the monitor's device. */
struct monitor_port {
	/* Command thread, about every millisecond. */
	void (*task)(struct monitor_port *port, struct devx *devx);
	/* Command thread: the device has gone, and every object on it must be let go now. */
	void (*device_lost)(struct monitor_port *port, struct devx *devx);
	/*
	 * Poll step, for each error event; memory only. Returns true if the queue is the port's.
	 * The port then reports the error itself, unless it has seen that failure's CQE: only it
	 * knows whether an event that comes late is about a queue that has since been healed.
	 */
	bool (*claim)(struct monitor_port *port, const struct fault_error *error);
};

/* The next three are for the command thread only. */

/* With NULL, no callback of the former port runs once this has returned. */
void monitor_set_port(struct monitor *monitor, struct monitor_port *port);
/* Asks for the error events of an object, until it is destroyed. */
int monitor_subscribe(struct monitor *monitor, struct devx_object *object,
		      enum fault_queue queue_type, struct util_error *error);
/* The Q counter set for our own queues, or 0 if there is none. */
uint8_t monitor_q_counter(const struct monitor *monitor);

/* That set's out_of_buffer as last read, extended to 64 bits and never reset. Any thread. */
uint64_t monitor_out_of_buffer(struct monitor *monitor);

#endif /* MONITOR_H */
