/* SPDX-License-Identifier: BSD-3-Clause */

/* A monitor watches one device. It runs the sources, keeps the journal and answers queries. */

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
	char state_dir[PATH_MAX];
	char thresholds[PATH_MAX];
	uint32_t rdma_port;
	uint32_t port; /* enum monitor_port_mode */
	uint32_t wait;
	uint32_t trace; /* enum monitor_trace */
	uint32_t trace_size;
	uint32_t trace_mask;
	uint32_t trace_level;
	uint32_t trace_rate;
	uint32_t auto_dump;
	uint32_t interval_ms;
	uint32_t qp_scan;

	/* The rest are not arguments. The caller sets them. */
	char arguments[RECORD_TEXT_SIZE]; /* as the user gave them; monitor_config_set() adds each
					   */
	/* For the query socket and the default journal. If empty, there is no socket and no file.
	 */
	char runtime_dir[PATH_MAX];
	bool device_from_port; /* the device is that of monitor_attach(), and none until then */
	bool no_context; /* never open a user context on a device that the kernel drives */
	bool no_incidents;
	bool unhurried; /* no application waits for its records, so it wakes less often */
	bool removal_is_routine; /* as for a virtual function, so that it is no fault */
	bool opens_while_hung; /* firmware that hangs at probe is diagnosed, and fails no probe */
	struct diagnosis_expected expected;
};

void monitor_config_init(struct monitor_config *config);
/* @value is NULL if there was no '='. A refusal names the argument and the values allowed. */
int monitor_config_set(struct monitor_config *config, const char *key, const char *value,
		       struct util_error *error);
/* Whether the argument was given, as opposed to having its default. */
bool monitor_config_given(const struct monitor_config *config, const char *key);
/* Refuses arguments that contradict each other. */
int monitor_config_check(const struct monitor_config *config, struct util_error *error);

/* Reads the file of thresholds=. An empty @path gives the defaults. */
int monitor_read_thresholds(const char *path, struct diagnosis_thresholds *thresholds,
			    struct util_error *error);

/* The attached port: the DPDK port that shows the monitor's xstats. */

struct monitor_attached_port {
	uint16_t id;
	char name[RECORD_NAME_SIZE];
	char device[RECORD_NAME_SIZE]; /* as dev= would name it; empty if it has no such device */
	bool net_mlx5;
};

/* The port's own view of its traffic. The counts are ethdev's basic statistics. */
struct monitor_port_stats {
	uint32_t epoch; /* changes when the port is started or reconfigured, or the counts are reset
			 */
	uint64_t read_ns; /* monotonic: they may be those of the application's own last call */
	uint64_t rx_packets;
	uint64_t tx_packets;
	uint64_t rx_missed;
	uint64_t rx_no_mbuf;
	uint64_t rx_errors;
	uint64_t tx_errors;
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint32_t rx_descriptors; /* of the smallest ring; 0 if not known */
	uint32_t tx_descriptors;
	uint32_t mtu;
	/* Of the Rx mempool that has the fewest mbufs left. The size is 0 if none is known. */
	char mempool[32];
	uint32_t mempool_size;
	uint32_t mempool_free;
	int mempool_numa_node; /* both are -1 if not known */
	int port_numa_node;
};

/* Life cycle */

/*
 * What the program that runs a monitor supplies. Any function may be NULL. No call begins after
 * monitor_close() has returned, but one that blocks can outlast it, so @arg lives until release().
 */
struct monitor_callbacks {
	const char *name; /* copied */
	const char *dpdk_version; /* NULL in a program without DPDK */
	bool polls; /* the program has a core that will call monitor_poll() */
	/* A counter that all cores share, and that is quicker to read than the time. Any thread. */
	uint64_t (*cycles)(void);
	double ns_per_cycle;
	/* Starts a joinable thread. Returns 0 or a negative errno. */
	int (*start_thread)(pthread_t *thread, void *(*run)(void *), void *arg);
	/* Poll step, for every record. The records of one call are of one kind. */
	void (*trace)(void *arg, const struct record *records, unsigned int count);
	/* Worker thread. @level is syslog's. Returns false if it dropped the line, which is
	 * counted. */
	bool (*log)(void *arg, int level, const char *text);
	/* Event thread, about ten times a second. All devices share it, so it must not block. */
	void (*tick)(void *arg, struct monitor *monitor);
	/* Adds the program's own keys to /nicdiag/info. Any thread; it must not block. */
	void (*info)(void *arg, struct util_fields *fields);
	/* Command thread; it may wait for the firmware. Returns false while no port is running. */
	bool (*read_port)(void *arg, struct monitor_port_stats *stats);
	/* Command thread: copies the start of a queue's own structure, which a dump file shows too.
	 */
	bool (*copy_queue)(void *arg, bool tx, uint16_t queue, void *to, size_t size);
	/* With the monitor's last reference, on any thread. Not called if monitor_open() fails. */
	void (*release)(void *arg);
	void *arg;
};

#define MONITOR_MAX_DEVICES 64

/*
 * Returns a monitor with one reference, once its device is open. @port may be NULL. With
 * device_from_port and no @port it returns at once, with only the monitor's own counters.
 */
int monitor_open(const struct monitor_config *config, const struct monitor_callbacks *callbacks,
		 const struct monitor_attached_port *port, struct monitor **result,
		 struct util_error *error);
/* Changes the attached port, or with NULL takes it away. Any thread; it returns at once. */
void monitor_attach(struct monitor *monitor, const struct monitor_attached_port *port);
/* Returns whether that change has been applied, well or badly, within @timeout_ns. */
bool monitor_wait_device(struct monitor *monitor, uint64_t timeout_ns);
/*
 * Delivers what is pending and stops, within five seconds whatever the firmware does. The monitor's
 * own threads do the work, so a signal handler may call this. A second caller waits as the first
 * does, and in a forked child it does nothing. Every other call stays safe, though idle, until the
 * last reference is dropped. Monitors that are still open at exit() are closed then.
 */
void monitor_close(struct monitor *monitor);
void monitor_hold(struct monitor *monitor);
void monitor_drop(struct monitor *monitor);
bool monitor_is_closed(const struct monitor *monitor);
/* In a forked child, which must not touch the device or anything that the monitor opened. */
bool monitor_is_forked(const struct monitor *monitor);
/* False once it is closed, in a forked child, and while its threads have not run for seconds. */
bool monitor_is_running(const struct monitor *monitor);

/* The poll step: bounded work on memory alone, from any thread. Returns whether there was any. */
bool monitor_poll(struct monitor *monitor);

/* The open monitors of this process. The caller drops each one that it gets. */

unsigned int monitor_hold_all(struct monitor *monitors[MONITOR_MAX_DEVICES]);
/*
 * @name is a monitor's, its attached port's name or number, or its device's name or PCI address.
 * NULL or "" means the only monitor.
 */
int monitor_find(const char *name, struct monitor **result, struct util_error *error);
const char *monitor_name(const struct monitor *monitor);

/* Queries: what telemetry and our own socket answer. */

struct monitor_command {
	const char *name; /* such as "/nicdiag/info" */
	const char *help;
};

/* The commands in turn, then NULL. /nicdiag/list is not among them: its reply is an array. */
const struct monitor_command *monitor_command_at(size_t index);
/*
 * Answers into @reply, with an `error` text on failure. @params is NAME[,ARGUMENT] or NULL. A page
 * of records or counters is the reply's first entry, and ends where end() refuses an entry.
 */
void monitor_query(const char *command, const char *params, struct util_fields *reply);

/* Readers; any thread. None sends a command or makes the poll step wait. */

#define MONITOR_MAX_COUNTERS 512
/* With net_mlx5's own, they still fit the 256 entries of /ethdev/xstats. */
#define MONITOR_MAX_XSTATS 140

/* The part of /nicdiag/link that shows a reading. */
enum counter_group {
	COUNTER_OTHER,
	COUNTER_LINK,
	COUNTER_MODULE,
	COUNTER_SLOT,
	COUNTER_TRAFFIC,
};

struct monitor_counter {
	const char *name;
	const char *meaning;
	const char *scope; /* whose traffic it counts */
	const char *mlx4; /* or NULL */
	const char *unit; /* or NULL */
	enum counter_group group;
	bool gauge; /* its value is then an int64_t */
	bool xstat;
	bool stale;
	bool absent; /* it cannot be had now, as an unplugged module's temperature */
	uint64_t age_ns; /* since it was read; 0 for the monitor's own counts */
	uint64_t rise; /* between its last two readings, which were @window_ns apart */
	uint64_t window_ns;
};

/*
 * Counters are only ever added, with the most useful first. The monitor's own exist from the start,
 * and the set of xstats is complete once the device has been opened for the first time. These three
 * take no lock, and judge each reading's age as they read it.
 */
unsigned int monitor_counter_count(const struct monitor *monitor);
void monitor_counter_describe(const struct monitor *monitor, unsigned int index,
			      struct monitor_counter *out);
void monitor_counter_values(const struct monitor *monitor, uint64_t values[MONITOR_MAX_COUNTERS]);

/* Copies the first @max active diagnoses in rank order, and returns how many it copied. */
size_t monitor_diagnoses(struct monitor *monitor, struct diagnosis *list, size_t max);
/*
 * For a brief sample: waits until each source has been read and all of it has been judged. Returns
 * false if some had not answered in @timeout_ns.
 */
bool monitor_settle(struct monitor *monitor, uint64_t timeout_ns);

bool monitor_is_model(const struct monitor *monitor);
/* Whether @context is on the monitor's device. */
bool monitor_has_context(struct monitor *monitor, const struct ibv_context *context);

/* The journal, which is valid while the monitor is held. NULL once it has been closed. */
const struct journal *monitor_journal(const struct monitor *monitor);
/* journal_next() on it. */
bool monitor_next_record(struct monitor *monitor, struct journal_cursor *cursor, unsigned int lanes,
			 struct record *record, struct journal_loss *loss);

/* Called on a worker thread. @missed records were overwritten before this one. */
typedef void monitor_listener(void *arg, const struct record *record, uint64_t missed);

/* Sets the listener of @arg, or with NULL removes it and waits until it has returned. */
int monitor_listen(struct monitor *monitor, monitor_listener *call, void *arg);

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
/*
 * Tells the engine of something that has just been seen, as in the kernel's log, unless a reading
 * of the monitor's own counts the same thing. Both of these take a lock.
 */
void monitor_observe(struct monitor *monitor, const struct observation *observation);
void monitor_set_unseen(struct monitor *monitor, enum diagnosis_area area, const char *reason);
/* Keeps a text in the journal for good, or with NULL removes it. Not for the poll step. */
void monitor_set_fact(struct monitor *monitor, const char *name, const char *value);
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
	/* Command thread, at @due_ns and after monitor_wake_port(). */
	void (*task)(struct monitor_port *port, struct devx *devx);
	/* Command thread: the device has gone, and every object on it must be let go now. */
	void (*device_lost)(struct monitor_port *port, struct devx *devx);
	/*
	 * Poll step, for each error event; memory only. Returns true if the queue is the port's.
	 * The port then reports the error itself, unless it has seen that failure's CQE: only it
	 * knows whether an event that comes late is about a queue that has since been healed.
	 */
	bool (*claim)(struct monitor_port *port, const struct fault_error *error);
	uint64_t due_ns; /* monotonic; the task sets it, and otherwise runs every millisecond */
};

/* Has the port's task run within 50 ms. Any thread; no system call. */
void monitor_wake_port(struct monitor *monitor);

/* The next three are for the command thread only. */

/* With NULL, no callback of the former port runs once this has returned. */
void monitor_set_port(struct monitor *monitor, struct monitor_port *port);
/* Asks for the error events of an object, until it is destroyed. */
int monitor_subscribe(struct monitor *monitor, struct devx_object *object,
		      enum fault_queue queue_type, struct util_error *error);
/* The Q counter set for our own queues, or 0 if there is none. */
uint8_t monitor_q_counter(struct monitor *monitor);

/* That set's out_of_buffer as last read, extended to 64 bits and never reset. Any thread. */
uint64_t monitor_out_of_buffer(struct monitor *monitor);

#endif /* MONITOR_H */
