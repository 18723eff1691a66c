/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Adds a device's xstats to a port, by giving the port a copy of its callbacks in which a few call
 * the driver's and then ours. The copies are static, because a caller may still be inside one when
 * the device or the port goes. Reading xstats takes no lock, so a signal handler that interrupts it
 * can still exit, and a forked child can still read them.
 */

#include <errno.h>
#include <unistd.h>

#include <rte_flow_driver.h>

#include "nicdiag.h"

#define READERS_WAIT_NS NS_PER_SEC
#define DEVICE_WAIT_NS (3 * NS_PER_SEC)
#define POLL_US 100

struct attachment {
	struct nicdiag_device *_Atomic device;
	atomic_uint readers; /* threads that are using @device */
	atomic_bool is_bond;
	atomic_bool bond_is_monitored;
	atomic_bool reads_stats;

	const struct eth_dev_ops *_Atomic original;
	struct eth_dev_ops copy;
	const struct rte_flow_ops *original_flow;
	struct rte_flow_ops flow_copy;
};

static struct attachment attachments[RTE_MAX_ETHPORTS];
/* Guards the swapping of callbacks. Nothing that can block runs under it. */
static pthread_mutex_t swap_lock = PTHREAD_MUTEX_INITIALIZER;

static struct attachment *
attachment_of(const struct rte_eth_dev *dev)
{
	return &attachments[dev - rte_eth_devices];
}

const struct eth_dev_ops *
nicdiag_driver_ops(const struct rte_eth_dev *dev)
{
	return attachment_of(dev)->original;
}

bool
nicdiag_is_attached(uint16_t port_id)
{
	return attachments[port_id].device != NULL;
}

struct nicdiag_device *
nicdiag_attach_enter(uint16_t port_id)
{
	struct attachment *attachment = &attachments[port_id];
	struct nicdiag_device *device;

	/* Without this test, readers that overlap could keep a detach waiting. */
	if (attachment->device == NULL)
		return NULL;
	attachment->readers++;
	device = attachment->device;
	if (device == NULL)
		attachment->readers--;
	return device;
}

void
nicdiag_attach_leave(uint16_t port_id)
{
	attachments[port_id].readers--;
}

/* Gives our xstats of the port, and their names unless @names is NULL. Returns their number. */
static unsigned int
read_ours(struct rte_eth_dev *dev, uint64_t values[MONITOR_MAX_XSTATS],
	  struct rte_eth_xstat_name *names, unsigned int room)
{
	struct attachment *attachment = attachment_of(dev);
	uint16_t port_id = (uint16_t)(dev - rte_eth_devices);
	const struct nicdiag_device *device = nicdiag_attach_enter(port_id);
	unsigned int count = 0;

	if (device != NULL) {
		count = device->shared->xstats_count;
		nicdiag_xstats_get(device, values, count);
		for (unsigned int i = 0; names != NULL && i < count && i < room; i++)
			names[i] = device->shared->xstats[i].name;
		nicdiag_attach_leave(port_id);
	} else if (attachment->is_bond) {
		/* Once they have appeared they stay, so that ids do not change with the members. */
		if (nicdiag_bond_xstats(port_id, values))
			attachment->bond_is_monitored = true;
		count = attachment->bond_is_monitored ? NICDIAG_BOND_XSTATS : 0;
		for (unsigned int i = 0; names != NULL && i < count && i < room; i++)
			nicdiag_bond_xstat_name(i, &names[i]);
	}
	return count;
}

static int
get_xstats(struct rte_eth_dev *dev, struct rte_eth_xstat *xstats, unsigned int size)
{
	eth_xstats_get_t theirs = nicdiag_driver_ops(dev)->xstats_get;
	uint64_t values[MONITOR_MAX_XSTATS];
	unsigned int count;
	int first;

	/* net_mlx5 may move the base of imissed in here. */
	nicdiag_stats_enter(dev, false);
	first = theirs != NULL ? theirs(dev, xstats, size) : 0;
	nicdiag_stats_leave(dev);
	if (first < 0)
		return first;
	count = read_ours(dev, values, NULL, 0);
	for (unsigned int i = 0; xstats != NULL && first + count <= size && i < count; i++)
		xstats[first + i] = (struct rte_eth_xstat){first + i, values[i]};
	return first + (int)count;
}

static int
get_xstats_names(struct rte_eth_dev *dev, struct rte_eth_xstat_name *names, unsigned int size)
{
	eth_xstats_get_names_t theirs = nicdiag_driver_ops(dev)->xstats_get_names;
	int first = theirs != NULL ? theirs(dev, names, size) : 0;
	uint64_t values[MONITOR_MAX_XSTATS];

	if (first < 0)
		return first;
	if (names == NULL || (unsigned int)first >= size)
		return first + (int)read_ours(dev, values, NULL, 0);
	return first + (int)read_ours(dev, values, names + first, size - first);
}

static int
reset_xstats(struct rte_eth_dev *dev)
{
	eth_xstats_reset_t theirs = nicdiag_driver_ops(dev)->xstats_reset;
	uint16_t port_id = dev->data->port_id;
	/* For a driver that has no such callback, ethdev resets the basic statistics. */
	int ret = theirs != NULL ? theirs(dev) : rte_eth_stats_reset(port_id);
	struct nicdiag_device *device = nicdiag_attach_enter(port_id);

	if (device != NULL) {
		nicdiag_xstats_reset(device);
		nicdiag_attach_leave(port_id);
	}
	return ret == -ENOTSUP ? 0 : ret;
}

#if NICDIAG_HAS_XSTATS_STATE
/* net_mlx5 uses the id as an index without checking it, so it must never see one of ours. */
static int
call_for_drivers_xstat(struct rte_eth_dev *dev, uint64_t id,
		       int (*callback)(struct rte_eth_dev *dev, uint64_t id))
{
	eth_xstats_get_names_t names = nicdiag_driver_ops(dev)->xstats_get_names;
	int count = names != NULL ? names(dev, NULL, 0) : 0;

	return callback != NULL && count > 0 && id < (uint64_t)count ? callback(dev, id) : -ENOTSUP;
}

static int
enable_xstat(struct rte_eth_dev *dev, uint64_t id)
{
	return call_for_drivers_xstat(dev, id, nicdiag_driver_ops(dev)->xstats_enable);
}

static int
disable_xstat(struct rte_eth_dev *dev, uint64_t id)
{
	return call_for_drivers_xstat(dev, id, nicdiag_driver_ops(dev)->xstats_disable);
}

static int
query_xstat(struct rte_eth_dev *dev, uint64_t id)
{
	return call_for_drivers_xstat(dev, id, nicdiag_driver_ops(dev)->xstats_query_state);
}
#endif

/*
 * Applications pick xstats' ids when they start a port, so the set grows only before that. A device
 * that is opened in the background gets a little time to add its counters.
 */
static void
complete_xstats(uint16_t port_id)
{
	struct nicdiag_device *device = nicdiag_attach_enter(port_id);

	if (device == NULL)
		return;
	if (device->monitor != NULL && !nicdiag_forked) {
		if (!atomic_exchange(&device->waited, true))
			monitor_wait_device(device->monitor, DEVICE_WAIT_NS);
		nicdiag_xstats_declare(device);
	}
	nicdiag_attach_leave(port_id);
}

static void swap_callbacks(struct rte_eth_dev *dev);

/* Some drivers assign their callbacks again: net_mlx5 in rte_flow_isolate(), others in a reset. */
static void
renew(struct rte_eth_dev *dev)
{
	if (nicdiag_forked)
		return;
	pthread_mutex_lock(&swap_lock);
	swap_callbacks(dev);
	pthread_mutex_unlock(&swap_lock);
}

static int
call_and_renew(struct rte_eth_dev *dev, int (*callback)(struct rte_eth_dev *dev))
{
	int ret;

	nicdiag_stats_enter(dev, true);
	ret = callback(dev);
	nicdiag_stats_leave(dev);
	renew(dev);
	return ret;
}

static int
configure(struct rte_eth_dev *dev)
{
	complete_xstats(dev->data->port_id);
	return call_and_renew(dev, nicdiag_driver_ops(dev)->dev_configure);
}

/* net_mlx5 sets dev_started before its statistics are ready, so only its return can be trusted. */
static int
start(struct rte_eth_dev *dev)
{
	int ret;

	complete_xstats(dev->data->port_id);
	ret = call_and_renew(dev, nicdiag_driver_ops(dev)->dev_start);
	nicdiag_stats_allow(dev->data->port_id, ret == 0 && attachment_of(dev)->reads_stats);
	return ret;
}

static int
reset(struct rte_eth_dev *dev)
{
	return call_and_renew(dev, nicdiag_driver_ops(dev)->dev_reset);
}

static int
isolate(struct rte_eth_dev *dev, int set, struct rte_flow_error *error)
{
	int ret = attachment_of(dev)->original_flow->isolate(dev, set, error);

	renew(dev);
	return ret;
}

static int
get_flow_ops(struct rte_eth_dev *dev, const struct rte_flow_ops **ops)
{
	struct attachment *attachment = attachment_of(dev);
	int ret = attachment->original->flow_ops_get(dev, ops);

	if (ret == 0 && *ops == attachment->original_flow)
		*ops = &attachment->flow_copy;
	return ret;
}

static void
wrap_flow_ops(struct rte_eth_dev *dev, struct eth_dev_ops *copy)
{
	struct attachment *attachment = attachment_of(dev);
	const struct rte_flow_ops *ops = NULL;

	if (copy->flow_ops_get == NULL || copy->flow_ops_get(dev, &ops) != 0 || ops == NULL ||
	    ops->isolate == NULL)
		return;
	if (ops != attachment->original_flow) {
		attachment->flow_copy = *ops;
		attachment->flow_copy.isolate = isolate;
		attachment->original_flow = ops;
	}
	copy->flow_ops_get = get_flow_ops;
}

#define WRAP(member, wrapper) (copy.member = copy.member != NULL ? (wrapper) : NULL)

/* Does nothing if the port has our callbacks already, or should not have them. */
static void
swap_callbacks(struct rte_eth_dev *dev)
{
	struct attachment *attachment = attachment_of(dev);
	const struct eth_dev_ops *original;
	struct eth_dev_ops copy;

	if (attachment->device == NULL && !attachment->is_bond)
		return;
	original = __atomic_load_n(&dev->dev_ops, __ATOMIC_ACQUIRE);
	if (original == &attachment->copy || original == NULL)
		return;
	copy = *original;
	copy.xstats_get = get_xstats;
	copy.xstats_get_names = get_xstats_names;
	copy.xstats_reset = reset_xstats;
	/* Without these ethdev picks from the whole list, which has ours in it. */
	copy.xstats_get_by_id = NULL;
	copy.xstats_get_names_by_id = NULL;
#if NICDIAG_HAS_XSTATS_STATE
	copy.xstats_enable = enable_xstat;
	copy.xstats_disable = disable_xstat;
	copy.xstats_query_state = query_xstat;
#endif
	WRAP(dev_configure, configure);
	WRAP(dev_start, start);
	WRAP(dev_reset, reset);
	if (attachment->reads_stats) {
		nicdiag_stats_wrap(&copy);
		wrap_flow_ops(dev, &copy);
	}
	attachment->original = original;
	/* A thread may still be calling through an earlier copy, which is nearly always the same.
	 */
	if (memcmp(&attachment->copy, &copy, sizeof(copy)) != 0)
		attachment->copy = copy;
	/* Release: the copy is whole before any thread can call through it. */
	__atomic_store_n(&dev->dev_ops, &attachment->copy, __ATOMIC_RELEASE);
}

void
nicdiag_attach_renew(uint16_t port_id)
{
	if (pthread_mutex_trylock(&swap_lock) != 0)
		return;
	swap_callbacks(&rte_eth_devices[port_id]);
	pthread_mutex_unlock(&swap_lock);
}

/* Gives the port its driver's callbacks back. */
static void
restore_callbacks(struct rte_eth_dev *dev)
{
	struct attachment *attachment = attachment_of(dev);

	if (dev->dev_ops == &attachment->copy)
		__atomic_store_n(&dev->dev_ops, attachment->original, __ATOMIC_RELEASE);
}

void
nicdiag_attach(struct rte_eth_dev *dev, struct nicdiag_device *device, bool read_stats)
{
	struct attachment *attachment = attachment_of(dev);

	pthread_mutex_lock(&swap_lock);
	attachment->reads_stats = read_stats;
	attachment->device = device;
	swap_callbacks(dev);
	pthread_mutex_unlock(&swap_lock);
	if (dev->data->dev_started) {
		complete_xstats(dev->data->port_id);
		nicdiag_stats_allow(dev->data->port_id, read_stats);
	}
}

void
nicdiag_attach_bond(struct rte_eth_dev *dev)
{
	if (attachment_of(dev)->is_bond || nicdiag_is_attached(dev->data->port_id))
		return;
	nicdiag_bond_init(dev);
	pthread_mutex_lock(&swap_lock);
	attachment_of(dev)->is_bond = true;
	swap_callbacks(dev);
	pthread_mutex_unlock(&swap_lock);
}

void
nicdiag_detach(uint16_t port_id)
{
	uint64_t deadline = util_clock_ns(CLOCK_MONOTONIC) + READERS_WAIT_NS;
	struct attachment *attachment = &attachments[port_id];
	struct nicdiag_device *device;

	pthread_mutex_lock(&swap_lock);
	device = atomic_exchange(&attachment->device, NULL);
	attachment->is_bond = attachment->bond_is_monitored = attachment->reads_stats = false;
	/* While a read of ours is stuck in the driver, our callbacks must go on guarding it. */
	if (nicdiag_stats_allow(port_id, false))
		restore_callbacks(&rte_eth_devices[port_id]);
	pthread_mutex_unlock(&swap_lock);

	/* A reader that never leaves is one that a signal handler has interrupted to call us. */
	while (device != NULL && attachment->readers != 0 && !device->pinned) {
		device->pinned = util_clock_ns(CLOCK_MONOTONIC) > deadline;
		usleep(POLL_US);
	}
}
