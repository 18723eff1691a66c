/* SPDX-License-Identifier: BSD-3-Clause */

/* The QPs of any process that have entered an error state, as RDMA netlink lists them. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "source.h"

/* The kernel sends a firmware command for each QP, so a long list is read less often. */
#define NS_PER_QP NS_PER_MS
#define REST_PER_WORK 10

struct failed_qps {
	uint64_t *keys;
	size_t count;
	size_t capacity;
};

struct qp_scan {
	struct source source;
	struct failed_qps before; /* sorted */
	struct failed_qps now;
	uint64_t listed;
	uint64_t backoff_ns;
};

static int
compare_keys(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static bool
make_room(struct failed_qps *set)
{
	size_t capacity = MAX(2 * set->capacity, 64);
	uint64_t *keys;

	if (set->count < set->capacity)
		return true;
	keys = reallocarray(set->keys, capacity, sizeof(*keys));
	if (keys == NULL)
		return false;
	set->keys = keys;
	set->capacity = capacity;
	return true;
}

bool
qp_has_failed(const struct host_qp *qp)
{
	return qp->state == IBV_QPS_ERR || qp->state == IBV_QPS_SQE;
}

void
qp_report(struct monitor *monitor, const struct host_qp *qp)
{
	struct fault_error error = {
		.present = FAULT_HAS_QPN | (qp->pid != 0 ? FAULT_HAS_PID : 0) |
			   (qp->has_peer ? FAULT_HAS_PEER_QPN : 0),
		.source = FAULT_SOURCE_QP_SCAN,
		.queue_type = FAULT_QUEUE_QP,
		.vendor = device_of(monitor)->vendor,
		.qpn = qp->qpn,
		.pid = qp->pid,
		.peer_qpn = qp->peer_qpn,
	};

	memcpy(error.owner, qp->owner, sizeof(error.owner));
	fault_set_verbs_type(&error, qp->type);
	fault_set_verbs_state(&error, qp->state);
	monitor_report(monitor, &error);
}

static void
take_qp(void *arg, const struct host_qp *qp)
{
	struct qp_scan *state = arg;
	struct monitor *monitor = state->source.monitor;
	uint64_t key = (uint64_t)qp->pid << 32 | qp->qpn;
	bool known;

	state->listed++;
	if (!qp_has_failed(qp))
		return;
	known = state->before.count > 0 &&
		bsearch(&key, state->before.keys, state->before.count, sizeof(key), compare_keys);
	/* What finds no room is left for the next scan. */
	if (!make_room(&state->now) || (!known && !post_has_room(monitor, POST_ERRORS)))
		return;
	state->now.keys[state->now.count++] = key;
	if (!known)
		qp_report(monitor, qp);
}

static uint64_t
scan(struct source *source, uint64_t start)
{
	struct qp_scan *state = (struct qp_scan *)source;
	uint64_t period = source->device->config->qp_scan * NS_PER_MS, end;
	struct failed_qps spare = state->before;
	struct util_error error;
	int ret;

	state->listed = 0;
	state->now.count = 0;
	ret = host_qp_list(&source->device->host, take_qp, state, &error);
	end = now_ns();
	source_status(source, ret < 0 ? error.text : NULL);
	if (ret < 0)
		return end + source_backoff(&state->backoff_ns, 2 * period);
	state->backoff_ns = 0;
	if (state->now.count > 0)
		qsort(state->now.keys, state->now.count, sizeof(uint64_t), compare_keys);
	state->before = state->now;
	state->now = spare;
	return end + MAX(period, MAX(state->listed * NS_PER_QP, (end - start) * REST_PER_WORK));
}

static int
open_scan(struct source *source, struct util_error *error)
{
	if (source->device->config->qp_scan == 0)
		return SOURCE_UNUSED;
	if (!source->device->kernel_drives)
		return util_fail(error, EOPNOTSUPP, "only a kernel driver can list a device's QPs");
	((struct qp_scan *)source)->before.count = 0;
	return 0;
}

static void
release(struct source *source)
{
	free(((struct qp_scan *)source)->before.keys);
	free(((struct qp_scan *)source)->now.keys);
}

const struct source_ops qp_scan_source = {
	.name = "qp_scan",
	.size = sizeof(struct qp_scan),
	.open = open_scan,
	.command = scan,
	.release = release,
};
