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
#define WAITING_FOR "a query of the QPs"

/* Closing a QP also puts it in the error state, but then it is soon destroyed. */
#define CLOSING_NS (2 * NS_PER_SEC)

struct failed_qp {
	struct host_qp qp;
	uint64_t since_ns;
	bool settled; /* it has been reported, or found to be closing */
	struct host_connection connection;
};

struct failed_qps {
	struct failed_qp *list;
	size_t count;
	size_t capacity;
};

struct qp_scan {
	struct source source;
	struct failed_qps before; /* sorted by number */
	struct failed_qps now;
	uint64_t listed;
	uint64_t backoff_ns;
};

static int
compare_numbers(const void *a, const void *b)
{
	return (int)((const struct failed_qp *)a)->qp.qpn -
	       (int)((const struct failed_qp *)b)->qp.qpn;
}

static struct failed_qp *
find(const struct failed_qps *set, uint32_t qpn)
{
	if (set->count == 0)
		return NULL;
	return bsearch(&(struct failed_qp){.qp.qpn = qpn}, set->list, set->count,
		       sizeof(*set->list), compare_numbers);
}

static bool
make_room(struct failed_qps *set)
{
	size_t capacity = MAX(2 * set->capacity, 64);
	struct failed_qp *list;

	if (set->count < set->capacity)
		return true;
	list = reallocarray(set->list, capacity, sizeof(*list));
	if (list == NULL)
		return false;
	set->list = list;
	set->capacity = capacity;
	return true;
}

bool
qp_has_failed(const struct host_qp *qp)
{
	return qp->state == IBV_QPS_ERR || qp->state == IBV_QPS_SQE;
}

void
qp_describe(struct monitor *monitor, const struct host_qp *qp, struct fault_error *error)
{
	*error = (struct fault_error){
		.present = FAULT_HAS_QPN | (qp->pid != 0 ? FAULT_HAS_PID : 0) |
			   (qp->has_peer ? FAULT_HAS_PEER_QPN : 0),
		.source = FAULT_SOURCE_QP_SCAN,
		.queue_type = FAULT_QUEUE_QP,
		.vendor = device_of(monitor)->vendor,
		.qpn = qp->qpn,
		.pid = qp->pid,
		.peer_qpn = qp->peer_qpn,
	};

	memcpy(error->owner, qp->owner, sizeof(error->owner));
	fault_set_verbs_type(error, qp->type);
	fault_set_verbs_state(error, qp->state);
}

static void
take_qp(void *arg, const struct host_qp *qp)
{
	struct qp_scan *state = arg;
	const struct failed_qp *known = find(&state->before, qp->qpn);

	/* The kernel answers with a few dozen QPs at a time, so a long list is no hang. */
	command_wait_begin(state->source.monitor, WAITING_FOR);
	state->listed++;
	if (!qp_has_failed(qp) || !make_room(&state->now))
		return;
	state->now.list[state->now.count++] =
		known != NULL && known->qp.pid == qp->pid
			? *known
			: (struct failed_qp){.qp = *qp, .since_ns = now_ns()};
}

static void
take_connection(void *failed_qps, const struct host_connection *connection)
{
	struct failed_qp *failed = find(failed_qps, connection->qpn);

	if (failed != NULL)
		failed->connection = *connection;
}

/* What finds no room in the FIFO is left for the next scan. */
static void
report_failures(struct qp_scan *state, uint64_t scanned_ns)
{
	struct monitor *monitor = state->source.monitor;
	struct failed_qps *set = &state->before;
	bool has_connections = false;
	struct util_error ignored;
	struct fault_error error;

	for (struct failed_qp *failed = set->list; failed < set->list + set->count; failed++) {
		if (failed->settled)
			continue;
		if (!has_connections)
			host_connection_list(&state->source.device->host, take_connection, set,
					     &ignored);
		has_connections = true;
		failed->settled = failed->connection.closing;
		if (failed->settled || scanned_ns < failed->since_ns + CLOSING_NS ||
		    !post_has_room(monitor, POST_ERRORS))
			continue;
		failed->settled = true;
		qp_describe(monitor, &failed->qp, &error);
		memcpy(error.peer, failed->connection.address, sizeof(error.peer));
		error.present |= failed->connection.has_address ? FAULT_HAS_PEER : 0;
		monitor_report(monitor, &error);
	}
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
	command_wait_begin(source->monitor, WAITING_FOR);
	ret = host_qp_list(&source->device->host, take_qp, state, &error);
	command_wait_end(source->monitor);
	end = now_ns();
	source_status(source, ret < 0 ? error.text : NULL);
	if (ret < 0)
		return end + source_backoff(&state->backoff_ns, 2 * period);
	state->backoff_ns = 0;
	state->before = state->now;
	state->now = spare;
	if (state->before.count > 0) {
		qsort(state->before.list, state->before.count, sizeof(struct failed_qp),
		      compare_numbers);
		report_failures(state, start);
	}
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
	free(((struct qp_scan *)source)->before.list);
	free(((struct qp_scan *)source)->now.list);
}

const struct source_ops qp_scan_source = {
	.name = "qp_scan",
	.size = sizeof(struct qp_scan),
	.open = open_scan,
	.command = scan,
	.release = release,
};
