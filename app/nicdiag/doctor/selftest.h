/* SPDX-License-Identifier: BSD-3-Clause */

/* doctor --self-test: the questions that only hardware can settle, and the trials that ask them. */

#ifndef SELFTEST_H
#define SELFTEST_H

#include <pthread.h>
#include <stdatomic.h>

#include "doctor.h"
#include "module.h"

enum question {
	Q_DEVX,
	Q_USER_REGISTERS,
	Q_READ_MCAM,
	Q_READ_MTRC_CAP,
	Q_READ_MTRC_CONF,
	Q_READ_MTRC_CTRL,
	Q_READ_MTRC_STDB,
	Q_READ_MTIM,
	Q_READ_PPCNT,
	Q_REFUSALS_COUNTED,
	Q_TRACER_LISTED,
	Q_MTIM_LISTED,
	Q_CORE_DUMP_LISTED,
	Q_TRACE_TO_MEMORY,
	Q_TRC_VER,
	Q_TRACE_BUFFER,
	Q_EVENT_CAP,
	Q_EVENT_TRACER,
	Q_EVENT_GENERAL,
	Q_EVENT_MODULE,
	Q_EVENT_TEMPERATURE,
	Q_VNIC_COUNTERS,
	Q_CONGESTION_COUNTERS,
	Q_SAME_CLOCK,
	Q_HEALTH_COUNTER,
	Q_OWNERSHIP_SCOPE,
	/* From here on, each needs --write, */
	Q_OWN_COUNTERS,
	Q_WRITE_MTIM,
	/* and from here on --take-tracer. */
	Q_WRITE_MTRC_CAP,
	Q_OWNERSHIP_GRANTED,
	Q_WRITE_MTRC_CONF,
	Q_WRITE_MTRC_CTRL,
	Q_SILENT,
	Q_WRITE_CORE_DUMP,
	Q_EVENT_ARRIVES,
	Q_NEEDS_ARMING,
	Q_PARTIAL_BLOCK,
	Q_DECODES,
	Q_UNDONE,
	QUESTION_COUNT,
};

/* No answer yet while @result is empty; @detail may then say why. */
struct answer {
	char result[16];
	char detail[sizeof(struct util_error)];
};

/* The trials run on a thread of their own, since a command may never return. */
struct trials {
	const struct doctor_options *options;
	struct host_device device; /* zeroed for the model in this process */
	struct devx_module *model;
	struct devx *devx;
	struct devx_channel channel;
	struct devx_eq eq;
	bool has_tracer_event;
	bool has_tracer_caps;
	struct devx_tracer_caps tracer;
	atomic_bool stop;

	pthread_mutex_t lock; /* of the rest */
	char firmware[DEVX_VERSION_SIZE];
	struct answer answers[QUESTION_COUNT];
};

void answer(struct trials *trials, enum question question, const char *result, const char *format,
	    ...) UTIL_PRINTF(4);
void answer_whether(struct trials *trials, enum question question, bool yes);
/* "yes" if a call returned 0, "no" if it was refused, or else "error". Returns @ret. */
int answer_call(struct trials *trials, enum question question, int ret,
		const struct util_error *error);
/* Gives the reason for each of the questions from @first to @last that has none, and no answer. */
void not_tried(struct trials *trials, enum question first, enum question last, const char *reason);
/* @model_state may be NULL; it is released. */
void trials_print(struct trials *trials, json_t *model_state);

int trials_open(struct trials *trials, struct devx **devx, struct util_error *error);
/* Sleeps for a moment. Returns false once @deadline has passed, or the user has said stop. */
bool trials_pause(struct trials *trials, uint64_t deadline);
uint64_t trials_deadline(unsigned int ms);

void try_reads(struct trials *trials);
void try_writes(struct trials *trials);

#endif /* SELFTEST_H */
