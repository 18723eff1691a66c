/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs the self-test's trials, and sees to it that neither a signal nor a hang loses the result. */

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "selftest.h"

#define PAUSE_MS 5
/* The kernel gives a command a minute before it fails it; under vfio-pci nobody does. */
#define PATIENCE_MS 150000
#define UNDO_PATIENCE_MS 10000

uint64_t
trials_deadline(unsigned int ms)
{
	return util_clock_ns(CLOCK_MONOTONIC) + ms * NS_PER_MS;
}

bool
trials_pause(struct trials *trials, uint64_t deadline)
{
	struct util_error error;

	if (trials->stop || util_clock_ns(CLOCK_MONOTONIC) >= deadline)
		return false;
	usleep(PAUSE_MS * NS_PER_MS / NS_PER_US);
	return devx_serve(trials->devx, &error) == 0;
}

int
trials_open(struct trials *trials, struct devx **devx, struct util_error *error)
{
	if (trials->model != NULL)
		return devx_module_open(trials->model, devx, error);
	if (trials->device.vfio)
		return devx_open_vfio(trials->device.pci, devx, error);
	return devx_open_kernel(trials->device.rdma, devx, error);
}

static void
read_version(struct trials *trials)
{
	char version[DEVX_VERSION_SIZE];
	struct util_error error;

	if (devx_firmware_version(trials->devx, version, &error) < 0)
		return;
	pthread_mutex_lock(&trials->lock);
	memcpy(trials->firmware, version, sizeof(version));
	pthread_mutex_unlock(&trials->lock);
}

static void *
run_trials(void *arg)
{
	struct trials *trials = arg;
	struct util_error error;

	if (answer_call(trials, Q_DEVX, trials_open(trials, &trials->devx, &error), &error) < 0) {
		not_tried(trials, Q_DEVX, Q_UNDONE, "needs DevX");
		return NULL;
	}
	read_version(trials);
	try_reads(trials);
	if (trials->options->write)
		try_writes(trials);
	if (devx_channel_is_open(&trials->channel))
		devx_channel_close(&trials->channel);
	devx_eq_destroy(trials->devx, &trials->eq, NULL);
	devx_close(trials->devx);
	return NULL;
}

/* Returns false if the trials hang. A signal in @signals stops them, and is stored in @caught. */
static bool
supervise(struct trials *trials, pthread_t thread, const sigset_t *signals, int *caught)
{
	const struct timespec moment = {.tv_nsec = PAUSE_MS * NS_PER_MS};
	uint64_t deadline = trials_deadline(PATIENCE_MS);

	while (pthread_tryjoin_np(thread, NULL) != 0) {
		int number = sigtimedwait(signals, NULL, &moment);

		if (number > 0 && *caught == 0) {
			*caught = number;
			not_tried(trials, Q_DEVX, Q_DECODES, "interrupted");
			trials->stop = true;
			deadline = trials_deadline(UNDO_PATIENCE_MS);
		}
		if (util_clock_ns(CLOCK_MONOTONIC) > deadline)
			return false;
	}
	return true;
}

static int
report(struct trials *trials)
{
	struct cli_json state = {0};

	if (trials->model != NULL) {
		state = cli_json_new();
		trials->model->ops->tallies(trials->model, &state.fields);
	}
	trials_print(trials, state.object);
	fflush(stdout);
	for (unsigned int i = 0; i < QUESTION_COUNT; i++)
		if (strcmp(trials->answers[i].result, "error") == 0)
			return CLI_NOTHING;
	return strcmp(trials->answers[Q_DEVX].result, "yes") == 0 &&
			       strcmp(trials->answers[Q_UNDONE].result, "no") != 0
		       ? CLI_OK
		       : CLI_NOTHING;
}

static int
run(struct trials *trials)
{
	static const int stoppers[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
	struct util_error error;
	int caught = 0, status;
	sigset_t signals;
	pthread_t thread;

	/* Before any thread starts, so that none of them can be killed with a change in place. */
	sigemptyset(&signals);
	for (size_t i = 0; i < UTIL_DIM(stoppers); i++)
		sigaddset(&signals, stoppers[i]);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	if (trials->model != NULL && trials->model->ops->start(trials->model, &error) < 0)
		return cli_fail(CLI_NOTHING, "%s", error.text);
	status = pthread_create(&thread, NULL, run_trials, trials);
	if (status != 0)
		return cli_fail(CLI_NOTHING, "cannot start a thread: %s", strerror(status));
	if (!supervise(trials, thread, &signals, &caught)) {
		not_tried(trials, Q_DEVX, Q_UNDONE, "firmware stopped answering");
		trials_print(trials, NULL);
		_exit(cli_fail(CLI_NOTHING, "firmware stopped answering%s",
			       trials->options->write ? "; a change may not have been undone"
						      : ""));
	}
	status = report(trials);
	if (caught != 0)
		raise(caught);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	return status;
}

static int
choose_device(struct trials *trials)
{
	const struct doctor_options *options = trials->options;
	struct util_error error;

	if (options->device != NULL && strcmp(options->device, DOCTOR_MODEL) == 0) {
		if (devx_module_create(options->scenario, NULL, NULL, &trials->model, &error) < 0)
			return cli_fail(CLI_BAD_USE, "%s", error.text);
		return CLI_OK;
	}
	if (host_device_find(options->device, &trials->device, &error) < 0)
		return cli_fail(CLI_NOTHING, "%s; name one with --dev, or try --dev model",
				error.text);
	if (trials->device.vendor != FAULT_VENDOR_MLX5)
		return cli_fail(CLI_NOTHING, "%s is not an mlx5 device, so there is nothing to try",
				doctor_device_name(&trials->device));
	if (trials->device.vfio && !options->write)
		return cli_fail(CLI_BAD_USE, "opening %s under vfio-pci resets it, so add --write",
				trials->device.pci);
	if (!trials->device.vfio && !options->write &&
	    host_context_check(&trials->device, false, NULL, &error) == -EBUSY)
		return cli_fail(CLI_BAD_USE, "%s; stop that program, or add --write", error.text);
	return CLI_OK;
}

int
self_test(const struct doctor_options *options)
{
	struct trials trials = {.options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
	int status = choose_device(&trials);

	if (!options->take_tracer)
		not_tried(&trials, Q_WRITE_MTRC_CAP, Q_DECODES, "needs --write --take-tracer");
	if (!options->write) {
		not_tried(&trials, Q_OWN_COUNTERS, Q_WRITE_MTIM, "needs --write");
		not_tried(&trials, Q_UNDONE, Q_UNDONE, "nothing was written");
	}
	if (status == CLI_OK)
		status = run(&trials);
	devx_module_destroy(trials.model);
	return status;
}
