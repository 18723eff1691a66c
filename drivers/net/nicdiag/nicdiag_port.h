/* SPDX-License-Identifier: BSD-3-Clause */

/* The Ethernet port of port=data. */

#ifndef NICDIAG_PORT_H
#define NICDIAG_PORT_H

#include <ethdev_driver.h>

#include "monitor.h"

/*
 * Makes @dev a working port on @monitor's device, in the primary process. It fills @ops, all but
 * dev_close and the xstats callbacks, and sets the burst functions and the MAC address.
 * Its state is in dev->process_private, and what it shares in dev_private.
 */
int nicdiag_port_init(struct rte_eth_dev *dev, struct monitor *monitor, struct eth_dev_ops *ops,
		      struct util_error *error);

/* Lets a secondary process read the port's limits and statistics. */
void nicdiag_port_init_secondary(struct eth_dev_ops *ops);

/* Stops the port and releases all that it has, before the monitor closes. */
void nicdiag_port_close(struct rte_eth_dev *dev);

#endif /* NICDIAG_PORT_H */
