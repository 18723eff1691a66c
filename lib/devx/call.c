/* SPDX-License-Identifier: BSD-3-Clause */

/* What surrounds every call to a backend: showing that it waits, and saying why it failed. */

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "devx_private.h"

/* What is being asked, in one word so that another thread reads it whole. */
union step {
	struct {
		uint16_t opcode;
		uint16_t register_id; /* or 0 */
		bool write;
	};
	uint64_t word;
};

static void
name_step(char *text, size_t size, union step step)
{
	const char *command = prm_opcode_name(step.opcode);
	const char *reg = prm_register_name(step.register_id);
	const char *access = step.write ? "write" : "read";

	if (reg != NULL)
		snprintf(text, size, "%s of %s", access, reg);
	else if (step.register_id != 0)
		snprintf(text, size, "%s of register %#x", access, step.register_id);
	else if (command != NULL)
		snprintf(text, size, "%s", command);
	else
		snprintf(text, size, "command %#x", step.opcode);
}

void
devx_block_signals(sigset_t *saved)
{
	static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV};
	sigset_t signals;

	sigfillset(&signals);
	for (size_t i = 0; i < UTIL_DIM(faults); i++)
		sigdelset(&signals, faults[i]);
	pthread_sigmask(SIG_BLOCK, &signals, saved);
}

/* The VFIO provider gives up its wait at any signal, though firmware still has the command. */
static bool
fears_signals(const struct devx *devx)
{
	return devx->access == DEVX_VFIO && devx->context != NULL;
}

void
devx_begin_register(struct devx *devx, enum prm_opcode opcode, enum prm_register id, bool write)
{
	union step step = {.word = 0};

	step.opcode = opcode;
	step.register_id = id;
	step.write = write;
	if (fears_signals(devx))
		devx_block_signals(&devx->caller_signals);
	atomic_store(&devx->wait_step, step.word);
	atomic_store(&devx->wait_since_ns, util_clock_ns(CLOCK_MONOTONIC));
}

void
devx_begin(struct devx *devx, enum prm_opcode opcode)
{
	devx_begin_register(devx, opcode, 0, false);
}

bool
devx_waiting(const struct devx *devx, struct devx_wait *wait)
{
	union step step;

	/* The step changes only while the time is 0, so an unchanged time vouches for it. */
	do {
		wait->since_ns = atomic_load(&devx->wait_since_ns);
		if (wait->since_ns == 0)
			return false;
		step.word = atomic_load(&devx->wait_step);
	} while (atomic_load(&devx->wait_since_ns) != wait->since_ns);
	name_step(wait->command, sizeof(wait->command), step);
	return true;
}

static int
explain_status(const char *step, const void *out, struct util_error *error)
{
	unsigned int status = prm_get(out, PRM_CMD_STATUS);
	const char *name = prm_status_name(status);

	return util_fail(error, EREMOTEIO, "firmware refused %s: %s (status %#x, syndrome 0x%x)",
			 step, name != NULL ? name : "unknown status", status,
			 prm_get(out, PRM_CMD_SYNDROME));
}

static int
explain(struct devx *devx, int errnum, const void *out, struct util_error *error)
{
	const char *carrier = devx->access == DEVX_VFIO ? "libmlx5's VFIO provider" : "the kernel";
	const char *since = devx->access == DEVX_VFIO ? "rdma-core 40" : "Linux 5.18";
	union step asked = {.word = atomic_load(&devx->wait_step)};
	char step[sizeof(((struct devx_wait *)NULL)->command)];

	name_step(step, sizeof(step), asked);
	if (errnum == EREMOTEIO && out != NULL)
		return explain_status(step, out, error);
	if (devx_gone(devx))
		return util_fail(error, ENODEV, "%s failed: the device has gone", step);
	if (errnum == ETIMEDOUT)
		return util_fail(error, errnum, "firmware did not answer %s before %s gave up",
				 step, carrier);
	if (errnum == ENXIO && devx->access == DEVX_KERNEL)
		return util_fail(error, errnum,
				 "the kernel refused %s: it has found the device to be faulty",
				 step);
	/* With no output to return, both carriers turn firmware's status into a plain errno. */
	if (out == NULL)
		return util_fail(error, errnum, "%s or firmware refused %s: %s", carrier, step,
				 strerror(errnum));
	if (errnum != EINVAL && errnum != EIO)
		return util_fail(error, errnum, "%s refused %s: %s", carrier, step,
				 strerror(errnum));
	/* Older carriers give only these errnos for a status. Neither has a rule about registers.
	 */
	if (asked.register_id != 0)
		return util_fail(error, EREMOTEIO,
				 "firmware refused %s: %s (its status is passed on only since %s)",
				 step, strerror(errnum), since);
	return util_fail(error, errnum, "%s refused %s: %s (before %s, this may be the firmware)",
			 carrier, step, strerror(errnum), since);
}

int
devx_end(struct devx *devx, int result, const void *out, struct util_error *error)
{
	atomic_store(&devx->wait_since_ns, 0);
	if (fears_signals(devx)) {
		pthread_sigmask(SIG_SETMASK, &devx->caller_signals, NULL);
		/* The C library has signals of its own, which cannot be blocked. */
		if (result == -EINTR)
			atomic_store(&devx->slot_lost, true);
	}
	return result == 0 ? 0 : explain(devx, -result, out, error);
}

int
devx_end_destroy(struct devx *devx, int result, struct util_error *error)
{
	struct util_error why;

	result = devx_end(devx, result, NULL, &why);
	if (result == 0 || devx_gone(devx))
		return 0;
	if (error != NULL)
		*error = why;
	return result;
}

static int
send_command(struct devx *devx, int (*send)(struct devx *devx, const struct devx_mailbox *box),
	     const struct devx_mailbox *box, struct util_error *error)
{
	memset(box->out, 0, box->out_size);
	devx_begin(devx, prm_get(box->in, PRM_CMD_OPCODE));
	return devx_end(devx, send(devx, box), box->out, error);
}

int
devx_command(struct devx *devx, const void *in, size_t in_size, void *out, size_t out_size,
	     struct util_error *error)
{
	return send_command(devx, devx->ops->command,
			    &(struct devx_mailbox){in, in_size, out, out_size}, error);
}

int
devx_driver_command(struct devx *devx, const void *in, size_t in_size, void *out, size_t out_size,
		    struct util_error *error)
{
	if (devx->ops->driver_command == NULL)
		return util_fail(error, EOPNOTSUPP, "only the kernel may send command %#x",
				 prm_get(in, PRM_CMD_OPCODE));
	return send_command(devx, devx->ops->driver_command,
			    &(struct devx_mailbox){in, in_size, out, out_size}, error);
}
