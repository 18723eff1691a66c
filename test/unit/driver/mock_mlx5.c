/* SPDX-License-Identifier: BSD-3-Clause */

#include <unistd.h>

#include <ethdev_vdev.h>
#include <rte_flow_driver.h>

#include "mock_mlx5.h"
#include "nicdiag_compat.h"

struct mock mock;
_Thread_local bool is_application;

static atomic_int inside[2];
static struct rte_mempool *rx_pool;
static const struct eth_dev_ops ops;

static void
spend_time_in_driver(void)
{
	inside[is_application]++;
	mock.overlaps += inside[!is_application] != 0;
	usleep(100);
	while (!is_application && mock.firmware_hangs) {
		mock.hanging = true;
		usleep(1000);
	}
	inside[is_application]--;
}

static int
control(struct rte_eth_dev *dev __rte_unused)
{
	spend_time_in_driver();
	return 0;
}

static int
start(struct rte_eth_dev *dev)
{
	dev->data->dev_started = 1;
	return control(dev);
}

static int
stop(struct rte_eth_dev *dev __rte_unused)
{
	return 0;
}

static int
reset(struct rte_eth_dev *dev)
{
	__atomic_store_n(&dev->dev_ops, &ops, __ATOMIC_RELEASE);
	return control(dev);
}

static int
get_stats(struct rte_eth_dev *dev __rte_unused, NICDIAG_STATS_PARAMS(stats, queues))
{
	stats->ipackets = mock.packets;
	spend_time_in_driver();
	mock.our_reads += !is_application;
	return 0;
}

static int
reset_stats(struct rte_eth_dev *dev)
{
	mock.packets = 0;
	mock.resets++;
	return control(dev);
}

static int
get_info(struct rte_eth_dev *dev __rte_unused, struct rte_eth_dev_info *info)
{
	info->max_rx_queues = 1;
	info->max_rx_pktlen = RTE_ETHER_MAX_LEN;
	return 0;
}

static int
update_link(struct rte_eth_dev *dev __rte_unused, int wait __rte_unused)
{
	return 0;
}

static int
setup_queue(struct rte_eth_dev *dev, uint16_t id, uint16_t size __rte_unused,
	    unsigned int socket __rte_unused, const struct rte_eth_rxconf *conf __rte_unused,
	    struct rte_mempool *pool)
{
	rx_pool = pool;
	dev->data->rx_queues[id] = &rx_pool;
	return 0;
}

static void
describe_queue(struct rte_eth_dev *dev __rte_unused, uint16_t id __rte_unused,
	       struct rte_eth_rxq_info *info)
{
	info->mp = rx_pool;
	info->nb_desc = 512;
}

static int
isolate(struct rte_eth_dev *dev, int set __rte_unused, struct rte_flow_error *error __rte_unused)
{
	__atomic_store_n(&dev->dev_ops, &ops, __ATOMIC_RELEASE);
	return 0;
}

static int
get_flow_ops(struct rte_eth_dev *dev __rte_unused, const struct rte_flow_ops **result)
{
	static const struct rte_flow_ops flow_ops = {.isolate = isolate};

	*result = &flow_ops;
	return 0;
}

static const struct eth_dev_ops ops = {
	.dev_configure = control,
	.dev_start = start,
	.dev_stop = stop,
	.dev_reset = reset,
	.dev_close = control,
	.dev_infos_get = get_info,
	.link_update = update_link,
	.stats_get = get_stats,
	.stats_reset = reset_stats,
	.rx_queue_setup = setup_queue,
	.rxq_info_get = describe_queue,
	.flow_ops_get = get_flow_ops,
};

static int
probe(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_vdev_allocate(vdev, 0);

	dev->data->mac_addrs = rte_zmalloc(NULL, sizeof(struct rte_ether_addr), 0);
	dev->dev_ops = &ops;
	rte_eth_dev_probing_finish(dev);
	return 0;
}

static int
remove_device(struct rte_vdev_device *vdev)
{
	struct rte_eth_dev *dev = rte_eth_dev_allocated(rte_vdev_device_name(vdev));

	if (dev == NULL)
		return 0;
	rte_eth_dev_stop(dev->data->port_id);
	return rte_eth_dev_close(dev->data->port_id);
}

static struct rte_vdev_driver driver = {.probe = probe, .remove = remove_device};

RTE_PMD_REGISTER_VDEV(mlx5_mock, driver);
