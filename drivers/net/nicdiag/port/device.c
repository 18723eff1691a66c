/* SPDX-License-Identifier: BSD-3-Clause */

/* The port's life on the device. All of it runs on the command thread, but claim(). */

#include <errno.h>
#include <syslog.h>

#include "port.h"

#define LINK_PERIOD_NS (250 * NS_PER_MS)
#define PUBLISH_PERIOD_NS (100 * NS_PER_MS)
/* No queue has this number, which is wider than the device's. */
#define NO_NUMBER UINT32_MAX

void
port_notice(struct port *port, const char *what, const struct util_error *error)
{
	struct record record = {.kind = RECORD_NOTICE, .notice.level = LOG_WARNING};

	snprintf(record.notice.text, sizeof(record.notice.text), "port %u: %s: %s", port->id, what,
		 error->text);
	monitor_post(port->monitor, &record);
}

static int
device_away(struct util_error *error)
{
	return util_fail(error, ENODEV, "the device is away");
}

static void
refresh_link(struct port *port, uint64_t now)
{
	struct devx_eth_link link;
	struct util_error error;

	if (devx_eth_query_link(port->eth, &link, &error) < 0)
		link = (struct devx_eth_link){0};
	port->link_mbps = link.mbps;
	port->link_up = link.up;
	port->link_due_ns = now + LINK_PERIOD_NS;
}

static void
sync_memory(struct port *port)
{
	struct util_error error;

	if (port_memory_sync(&port->memory, port->eth, &error) < 0)
		port_notice(port, "some packets will be refused", &error);
}

/* Memory that cannot be registered matters now only if packets are to be received into it. */
static int
register_memory(struct port *port, struct util_error *error)
{
	int ret = port_memory_sync(&port->memory, port->eth, error);

	if (ret == 0 && port->memory.full)
		ret = util_fail(error, ENOSPC, "the mempools lie in more than %d pieces of memory",
				PORT_MAX_REGIONS);
	if (ret == 0)
		return 0;
	for (unsigned int i = 0; i < port->rx_count; i++)
		if (!port_memory_has_all_of(&port->memory, port->queues[i]->pool))
			return ret;
	port_notice(port, "some packets will be refused", error);
	return 0;
}

static int
create_queue(struct port *port, struct port_queue *queue, struct util_error *error)
{
	const struct devx_eth_queue_spec spec = {
		.send = queue->send,
		.log_size = queue->log_cq_size,
		.log_segments = queue->log_segments,
		.counter_set = monitor_q_counter(port->monitor),
	};
	int ret = devx_eth_queue_create(port->eth, &spec, &queue->handle, &queue->rings, error);

	if (ret < 0)
		return ret;
	queue->cq_index = 0;
	queue->number = queue->rings.number;
	queue->cqn = queue->rings.cqn;
	queue->recovery.has_event = false;
	queue->recovery.failure_reported = false;
	/* Error CQEs still tell of most failures. */
	if (monitor_subscribe(port->monitor, queue->rings.object,
			      queue->send ? FAULT_QUEUE_SQ : FAULT_QUEUE_RQ, error) < 0 ||
	    monitor_subscribe(port->monitor, queue->rings.cq_object, FAULT_QUEUE_CQ, error) < 0)
		port_notice(port, "a failure that leaves no CQE will go unseen", error);
	return queue->enabled ? port_queue_open(queue, error) : 0;
}

static void
destroy_queue(struct port *port, struct port_queue *queue, bool device_is_there)
{
	struct util_error error;
	bool halted;

	if (queue->handle == NULL)
		return;
	port_queue_quiesce(queue);
	/* The reset ends the device's work, so what has not completed by then is lost. */
	halted = !device_is_there || port_queue_reset(queue, &error) == 0;
	if (queue->send)
		port_tx_drop_pending(queue);
	queue->number = queue->cqn = NO_NUMBER;
	if (devx_eth_queue_destroy(queue->handle) < 0 && !halted) {
		port->queue_leaked = true;
		port_notice(port, "cannot halt a queue, so its memory is kept for good", &error);
	}
	queue->handle = NULL;
}

static void
take_down(struct port *port, bool device_is_there)
{
	struct util_error error;

	port->link_up = false;
	if (port->eth == NULL)
		return;
	devx_eth_unsteer(port->eth);
	for (unsigned int i = 0; i < port->queue_count; i++)
		destroy_queue(port, port->queues[i], device_is_there);
	port_memory_release(&port->memory);
	if (devx_eth_close(port->eth, &error) < 0 && device_is_there)
		port_notice(port, "some of its objects stay on the device until it is closed",
			    &error);
	port->eth = NULL;
	port_publish(port);
}

static int
bring_up(struct port *port, struct devx *devx, struct util_error *error)
{
	int ret = devx_eth_open(devx, &port->eth, error);

	if (ret == 0)
		ret = devx_eth_set_mtu(port->eth, port->applied.mtu, error);
	if (ret == 0)
		ret = register_memory(port, error);
	for (unsigned int i = 0; ret == 0 && i < port->queue_count; i++)
		ret = create_queue(port, port->queues[i], error);
	if (ret == 0)
		ret = port_steer(port, &port->applied, error);
	if (ret == 0)
		refresh_link(port, util_clock_ns(CLOCK_MONOTONIC));
	else
		take_down(port, true);
	return ret;
}

/* After the device has been away, or a CQ has failed. */
static void
rebuild(struct port *port, struct devx *devx, uint64_t now)
{
	struct util_error error;

	if (now < port->rebuild_due_ns || port->queue_leaked)
		return;
	if (now - port->rebuild_due_ns > NS_PER_SEC)
		port->rebuild_attempts = 0;
	if (bring_up(port, devx, &error) < 0 && port->rebuild_attempts == 0)
		port_notice(port, "cannot create its queues again yet", &error);
	port->rebuild_attempts++;
	port->rebuild_due_ns = util_clock_ns(CLOCK_MONOTONIC) +
			       port_backoff_us(port->rebuild_attempts + 1) * NS_PER_US;
}

static void
stop(struct port *port)
{
	take_down(port, true);
	port_memory_forget(&port->memory);
	monitor_set_port(port->monitor, NULL);
}

static void
check_queues(struct port *port, uint64_t now)
{
	port_memory_add_requested(&port->memory);
	for (unsigned int i = 0; i < port->queue_count; i++) {
		if (!port_queue_check(port->queues[i], now)) {
			take_down(port, true);
			return;
		}
	}
	sync_memory(port);
	if (now >= port->link_due_ns)
		refresh_link(port, now);
}

/* While all is well, the port is looked at only as often as its counters are published. */
static uint64_t
next_due(const struct port *port)
{
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC), due = port->publish_due_ns;

	if (!port->wanted || port->queue_leaked)
		return due;
	if (port->eth == NULL)
		return RTE_MIN(due, port->rebuild_due_ns);
	for (unsigned int i = 0; i < port->queue_count; i++)
		due = RTE_MIN(due, port_queue_due(port->queues[i], now));
	return due;
}

static void
task(struct monitor_port *hooks, struct devx *devx)
{
	struct port *port = UTIL_CONTAINER(hooks, struct port, hooks);
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);

	if (!port->wanted)
		take_down(port, true);
	else if (port->eth != NULL)
		check_queues(port, now);
	else
		rebuild(port, devx, now);
	if (now >= port->publish_due_ns) {
		port_publish(port);
		port->publish_due_ns = now + PUBLISH_PERIOD_NS;
	}
	hooks->due_ns = next_due(port);
}

static void
device_lost(struct monitor_port *hooks, struct devx *devx __rte_unused)
{
	take_down(UTIL_CONTAINER(hooks, struct port, hooks), false);
}

static bool
claim(struct monitor_port *hooks, const struct fault_error *event)
{
	struct port *port = UTIL_CONTAINER(hooks, struct port, hooks);

	for (unsigned int i = 0; i < port->queue_count; i++)
		if (port_queue_claim(port->queues[i], event))
			return true;
	return false;
}

int
port_describe_job(struct devx *devx, void *arg, struct util_error *error)
{
	struct port *port = arg;

	return devx == NULL ? device_away(error) : devx_eth_describe(devx, &port->info, error);
}

int
port_start_job(struct devx *devx, void *arg, struct util_error *error)
{
	struct port *port = arg;
	int ret;

	for (unsigned int i = 0; i < port->queue_count; i++) {
		port->queues[i]->enabled = !port->queues[i]->deferred;
		port->queues[i]->number = port->queues[i]->cqn = NO_NUMBER;
	}
	port->applied = port->requested;
	port->hooks = (struct monitor_port){task, device_lost, claim};
	monitor_set_port(port->monitor, &port->hooks);
	ret = devx == NULL ? device_away(error) : bring_up(port, devx, error);
	if (ret < 0)
		stop(port);
	return ret;
}

int
port_stop_job(struct devx *devx __rte_unused, void *arg, struct util_error *error __rte_unused)
{
	stop(arg);
	return 0;
}

static int
apply(struct port *port, const struct port_settings *settings, struct util_error *error)
{
	int ret = 0;

	if (port->requested.mtu != port->applied.mtu)
		ret = devx_eth_set_mtu(port->eth, settings->mtu, error);
	return ret < 0 ? ret : port_steer(port, settings, error);
}

int
port_change_job(struct devx *devx __rte_unused, void *arg, struct util_error *error)
{
	struct port *port = arg;
	struct util_error undo_error;
	int ret = port->eth == NULL ? 0 : apply(port, &port->requested, error);

	if (ret == 0)
		port->applied = port->requested;
	else if (apply(port, &port->applied, &undo_error) < 0)
		port_notice(port, "cannot go back to its former settings", &undo_error);
	return ret;
}

int
port_memory_job(struct devx *devx __rte_unused, void *arg, struct util_error *error __rte_unused)
{
	struct port *port = arg;

	if (port->eth != NULL)
		sync_memory(port);
	return 0;
}

int
port_queue_start_job(struct devx *devx __rte_unused, void *arg, struct util_error *error)
{
	struct port_queue *queue = arg;
	int ret = queue->handle == NULL ? 0 : port_queue_open(queue, error);

	queue->enabled = ret == 0;
	return ret;
}

/* After a failure the queue stays enabled, and is healed. */
int
port_queue_stop_job(struct devx *devx __rte_unused, void *arg, struct util_error *error)
{
	struct port_queue *queue = arg;
	int ret = 0;

	if (queue->handle != NULL) {
		port_queue_quiesce(queue);
		ret = port_queue_reset(queue, error);
	}
	queue->enabled = ret < 0;
	return ret;
}
