/* SPDX-License-Identifier: BSD-3-Clause */

/* A model's life: its parts, its lock, its thread and its tallies. */

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "state.h"

#define OPCODE_TALLY "commands_"
/* An application that locks its memory pays for all of a stack. */
#define STACK_BYTES (1 << 20)

const struct model_part *const model_parts[] = {
	&model_script_part,
	&model_boot_part,
	&model_command_part,
	&model_register_part,
	&model_object_part,
	&model_memory_part,
	&model_bar_part,
	&model_eq_part,
	&model_cq_part,
	&model_qp_part,
	&model_dct_part,
	&model_failure_part,
	&model_counters_part,
	&model_clock_part,
	&model_health_part,
	&model_tracer_part,
	&model_strings_part,
	&model_output_part,
	&model_gaudi_part,
	&model_eth_part,
	&model_link_part,
	&model_traffic_part,
	&model_optics_part,
	&model_card_part,
	NULL,
};

void
model_lock(struct model *model)
{
	/* Only a hint: the mutex does the ordering. */
	atomic_fetch_add_explicit(&model->contenders, 1, memory_order_relaxed);
	pthread_mutex_lock(&model->lock);
	atomic_fetch_sub_explicit(&model->contenders, 1, memory_order_relaxed);
}

void
model_unlock(struct model *model)
{
	pthread_mutex_unlock(&model->lock);
}

void
model_unlock_changed(struct model *model)
{
	pthread_cond_signal(&model->work);
	model_unlock(model);
}

void
model_log(struct model *model, const char *format, ...)
{
	char line[512];
	va_list arguments;

	if (model->host.log == NULL)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	model->host.log(model->host.log_context, line);
}

void
model_notify(struct model *model, enum model_notice notice)
{
	if (model->host.notice != NULL)
		model->host.notice(model->host.context, notice);
}

static void
power_on(struct model *model)
{
	for (const struct model_part *const *part = model_parts; *part != NULL; part++)
		if ((*part)->reset != NULL)
			(*part)->reset(model);
}

void
model_reset(struct model *model)
{
	/* The driver is not to blame for the keys that a reset destroys. */
	model->tracer.tracing = false;
	model_objects_drop(model);
	power_on(model);
	model->resets++;
	pthread_cond_broadcast(&model->resumed);
}

struct model *
model_create(const struct model_host *host)
{
	struct model *model = calloc(1, sizeof(*model));

	if (model == NULL)
		return NULL;
	if (host != NULL)
		model->host = *host;
	model->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	model->work = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	model->resumed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	for (unsigned int kind = 0; kind < MODEL_KINDS; kind++)
		TAILQ_INIT(&model->objects.kinds[kind]);
	TAILQ_INIT(&model->scripts.list);
	TAILQ_INIT(&model->output.streams);
	STAILQ_INIT(&model->queues.failures);
	MODEL_FOREACH(entry, switches, parameter.name)
	{
		*model_value(model, entry->offset) = entry->parameter.initial;
	}
	power_on(model);
	return model;
}

void
model_destroy(struct model *model)
{
	if (model == NULL)
		return;
	model_stop(model);
	model_lock(model);
	model->closing = true;
	pthread_cond_broadcast(&model->resumed);
	while (model->commands.hung > (uint64_t)__builtin_popcount(model->bar.rung))
		pthread_cond_wait(&model->resumed, &model->lock);
	model_objects_drop(model);
	for (const struct model_part *const *part = model_parts; *part != NULL; part++)
		if ((*part)->destroy != NULL)
			(*part)->destroy(model);
	model_unlock(model);
	pthread_cond_destroy(&model->resumed);
	pthread_cond_destroy(&model->work);
	pthread_mutex_destroy(&model->lock);
	free(model);
}

static uint64_t
poll_parts(struct model *model, uint64_t now)
{
	uint64_t due = MODEL_NEVER;

	for (const struct model_part *const *part = model_parts; *part != NULL; part++) {
		uint64_t wanted = (*part)->poll != NULL ? (*part)->poll(model, now) : MODEL_NEVER;

		due = MIN(due, wanted);
	}
	/* The parts may have done what a line is waiting for. */
	return model_scripts_can_go_on(model) ? now : due;
}

uint64_t
model_poll(struct model *model)
{
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);
	uint64_t due;

	model_lock(model);
	due = poll_parts(model, now);
	model_unlock(model);
	return due == MODEL_NEVER ? UINT64_MAX : MAX(due, now) - now;
}

/* A mutex is not fair, so a busy model would otherwise starve its commands. */
static void
give_way(struct model *model)
{
	pthread_mutex_unlock(&model->lock);
	while (atomic_load_explicit(&model->contenders, memory_order_relaxed) != 0)
		sched_yield();
	pthread_mutex_lock(&model->lock);
}

/* ThreadSanitizer knows only the wall-clock wait; a step of that clock merely shifts one poll. */
static void
sleep_for(struct model *model, uint64_t ns)
{
	uint64_t until = util_clock_ns(CLOCK_REALTIME) + ns;
	struct timespec time = {.tv_sec = until / NS_PER_SEC, .tv_nsec = until % NS_PER_SEC};

	pthread_cond_timedwait(&model->work, &model->lock, &time);
}

static void *
serve(void *argument)
{
	struct model *model = argument;

	model_lock(model);
	while (model->running) {
		uint64_t now = util_clock_ns(CLOCK_MONOTONIC);
		uint64_t due = poll_parts(model, now);

		if (due == MODEL_NEVER)
			pthread_cond_wait(&model->work, &model->lock);
		else if (due > now)
			sleep_for(model, due - now);
		else
			give_way(model);
	}
	model_unlock(model);
	return NULL;
}

int
model_start(struct model *model, struct util_error *error)
{
	pthread_attr_t attributes;
	sigset_t all, previous;
	int ret = 0;

	/* The application's signals are not for this thread, but its own faults are. */
	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGSEGV);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	model_lock(model);
	if (!model->running) {
		ret = pthread_create(&model->thread, &attributes, serve, model);
		model->running = ret == 0;
	}
	if (ret == 0)
		pthread_setname_np(model->thread, "nicdiag-model");
	model_unlock(model);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	pthread_attr_destroy(&attributes);
	if (ret != 0)
		return util_fail(error, ret, "cannot start the model's thread: %s", strerror(ret));
	return 0;
}

void
model_stop(struct model *model)
{
	bool was_running;

	model_lock(model);
	was_running = model->running;
	model->running = false;
	model_unlock_changed(model);
	if (was_running)
		pthread_join(model->thread, NULL);
}

uint64_t
model_setting(struct model *model, const char *name)
{
	uint64_t value = UINT64_MAX;

	model_lock(model);
	MODEL_FOREACH(entry, switches, parameter.name)
	{
		if (strcmp(entry->parameter.name, name) == 0)
			value = *model_value(model, entry->offset);
	}
	model_unlock(model);
	return value;
}

bool
model_find_tally(const char *name, size_t *offset)
{
	uint64_t opcode;

	MODEL_FOREACH(entry, tallies, name)
	{
		if (strcmp(entry->name, name) == 0) {
			*offset = entry->offset;
			return true;
		}
	}
	if (strncmp(name, OPCODE_TALLY, strlen(OPCODE_TALLY)) != 0 ||
	    util_parse_number(name + strlen(OPCODE_TALLY), MODEL_OPCODES - 1, &opcode) != 0)
		return false;
	*offset = MODEL_AT(commands.by_opcode) + opcode * sizeof(uint64_t);
	return true;
}

uint64_t
model_tally(struct model *model, const char *name)
{
	uint64_t value;
	size_t offset;

	if (!model_find_tally(name, &offset))
		return UINT64_MAX;
	model_lock(model);
	value = *model_value(model, offset);
	model_unlock(model);
	return value;
}

void
model_tallies(struct model *model, struct util_fields *fields)
{
	char name[32];

	model_lock(model);
	MODEL_FOREACH(entry, tallies, name)
	{
		fields->number(fields, entry->name, *model_value(model, entry->offset));
	}
	for (unsigned int opcode = 0; opcode < MODEL_OPCODES; opcode++) {
		if (model->commands.by_opcode[opcode] == 0)
			continue;
		snprintf(name, sizeof(name), OPCODE_TALLY "%#x", opcode);
		fields->number(fields, name, model->commands.by_opcode[opcode]);
	}
	fields->text(fields, "owner", model_tracer_holder(model));
	if (model->commands.last_refusal[0] != '\0')
		fields->text(fields, "last_refusal", model->commands.last_refusal);
	model_unlock(model);
}
