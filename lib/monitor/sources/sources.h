/* SPDX-License-Identifier: BSD-3-Clause */

/* What sources offer each other and the monitor. source.h includes this. */

#ifndef MONITOR_SOURCES_H
#define MONITOR_SOURCES_H

/* tracer.c and health.c: any thread but the poll step. */

struct trace_filter {
	bool has_mask;
	bool has_level;
	uint32_t mask;
	uint8_t level;
};

void tracer_enter(struct monitor *monitor, enum record_tracer_state state, const char *format, ...)
	UTIL_PRINTF(3);
enum record_tracer_state tracer_state(const struct monitor *monitor);
/* The source that the arguments choose on this device: kernel, own or off. */
enum monitor_trace tracer_choice(const struct monitor *monitor);
struct trace_filter tracer_filter(struct monitor *monitor);
/* Takes SOURCE_DUMP_WANTED. Whoever gets it says how that ended: with @refusal, or NULL. */
bool tracer_take_dump(struct monitor *monitor);
void tracer_dump_finished(struct monitor *monitor, const char *refusal);

/* Declares the gauges that a source can keep. */
void health_declare(struct monitor *monitor, bool syndrome);
/* @missing says what could not be read and why, or is NULL. */
void health_observe(struct monitor *monitor, const struct fault_health *health,
		    const char *missing);
/* A source says so when the firmware has answered it, which saves a command of health.c's own. */
void health_note_answer(struct monitor *monitor);
uint64_t health_answered_ns(const struct monitor *monitor);
/* Whether the device has gone while it is still ours to judge. */
bool health_is_removed(struct monitor *monitor);

/* device.c: whether its timer shows that it was reset, as opposed to unbound, before this open. */
bool device_was_reset(const struct monitor *monitor);

/* devlink.c: fails if devlink cannot dump for us. */
int devlink_check_dump(struct monitor *monitor, struct util_error *error);
/* trace_mask.c: a monitor_job, which gives the device tracer_filter(). */
int trace_mask_apply(struct devx *devx, void *monitor, struct util_error *error);
/* gaudi.c: as monitor_unwatch(). */
int gaudi_unwatch(struct monitor *monitor, const void *owner, const void *entries);
/* watch.c: follows key violations on a DCT of ours, or with NULL stops. Command thread. */
void watch_own_dct(struct monitor *monitor, struct devx_object *dct);
/* Queues one, for its count to be added. False if there is no room. No lock and no system call. */
bool watch_post_violation(struct monitor *monitor, const struct fault_error *violation);
/* events.c: asks for the error events that a queue of this type can have. */
int events_subscribe(const struct devx *devx, struct devx_channel *channel,
		     const struct devx_object *object, enum fault_queue queue_type, uint64_t cookie,
		     struct util_error *error);
/* Posts a channel's events; with @is_wanted, only some. Returns true if it stopped short. */
bool events_read_channel(struct monitor *monitor, struct devx_channel *channel,
			 bool (*is_wanted)(struct monitor *monitor, uint64_t cookie));
/* qp_scan.c */
bool qp_has_failed(const struct host_qp *qp);
void qp_describe(struct monitor *monitor, const struct host_qp *qp, struct fault_error *error);

#endif /* MONITOR_SOURCES_H */
