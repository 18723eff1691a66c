/* SPDX-License-Identifier: BSD-3-Clause */

/* Which packets the port takes, and which queue each goes to. */

#include <errno.h>

#include "port.h"

/* The key of the RSS specification's own examples, which most drivers start with. */
static const uint8_t default_key[PRM_TIR_KEY_BYTES] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
	0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
	0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static const uint64_t rss_types[DEVX_ETH_KINDS] = {
	[DEVX_ETH_IPV4_TCP] = RTE_ETH_RSS_NONFRAG_IPV4_TCP,
	[DEVX_ETH_IPV4_UDP] = RTE_ETH_RSS_NONFRAG_IPV4_UDP,
	[DEVX_ETH_IPV6_TCP] = RTE_ETH_RSS_NONFRAG_IPV6_TCP,
	[DEVX_ETH_IPV6_UDP] = RTE_ETH_RSS_NONFRAG_IPV6_UDP,
	[DEVX_ETH_IPV4] = RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER,
	[DEVX_ETH_IPV6] = RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER,
};

int
port_steer(struct port *port, const struct port_settings *settings, struct util_error *error)
{
	struct devx_eth_steering steering = {
		.promiscuous = settings->promiscuous,
		.all_multicast = settings->all_multicast,
		.table_size = port->info.rss_table_size,
	};

	/* A port that only sends takes nothing from the kernel. */
	if (port->rx_count == 0)
		return 0;
	memcpy(steering.mac, &settings->mac, sizeof(steering.mac));
	memcpy(steering.key, settings->rss_key, sizeof(steering.key));
	for (unsigned int kind = 0; kind < DEVX_ETH_KINDS; kind++)
		steering.hashed[kind] = settings->rss_types & rss_types[kind];
	for (unsigned int i = 0; i < steering.table_size; i++)
		steering.rqs[i] = port->queues[settings->rss_table[i]]->rings.number;
	return devx_eth_steer(port->eth, &steering, error);
}

void
port_default_settings(struct port *port)
{
	port->requested.mtu = RTE_ETHER_MTU;
	memcpy(port->requested.rss_key, default_key, sizeof(default_key));
	memcpy(&port->requested.mac, port->info.mac, sizeof(port->requested.mac));
	/* A virtual function has no address until it is given one. */
	if (!rte_is_valid_assigned_ether_addr(&port->requested.mac))
		rte_eth_random_addr(port->requested.mac.addr_bytes);
}

static int
take_rss(struct port_settings *settings, const struct rte_eth_rss_conf *conf)
{
	if (conf->rss_key != NULL && conf->rss_key_len != sizeof(settings->rss_key))
		return -EINVAL;
	if (conf->rss_key != NULL)
		memcpy(settings->rss_key, conf->rss_key, sizeof(settings->rss_key));
	settings->rss_types = conf->rss_hf;
	return 0;
}

int
port_configure_rss(struct rte_eth_dev *dev)
{
	const struct rte_eth_conf *conf = &dev->data->dev_conf;
	struct port_settings *settings = &port_of(dev)->requested;

	for (unsigned int i = 0; i < RTE_DIM(settings->rss_table); i++)
		settings->rss_table[i] = i % MAX(dev->data->nb_rx_queues, 1);
	settings->rss_types = 0;
	if (!(conf->rxmode.mq_mode & RTE_ETH_MQ_RX_RSS_FLAG))
		return 0;
	return take_rss(settings, &conf->rx_adv_conf.rss_conf);
}

static int
set_modes(struct port *port, bool promiscuous, bool all_multicast)
{
	struct port_settings settings = port->requested;

	settings.promiscuous = promiscuous;
	settings.all_multicast = all_multicast;
	return port_change(port, &settings);
}

int
port_promiscuous_enable(struct rte_eth_dev *dev)
{
	return set_modes(port_of(dev), true, dev->data->all_multicast);
}

int
port_promiscuous_disable(struct rte_eth_dev *dev)
{
	return set_modes(port_of(dev), false, dev->data->all_multicast);
}

int
port_all_multicast_enable(struct rte_eth_dev *dev)
{
	return set_modes(port_of(dev), dev->data->promiscuous, true);
}

int
port_all_multicast_disable(struct rte_eth_dev *dev)
{
	return set_modes(port_of(dev), dev->data->promiscuous, false);
}

int
port_mac_set(struct rte_eth_dev *dev, struct rte_ether_addr *mac)
{
	struct port_settings settings = port_of(dev)->requested;

	settings.mac = *mac;
	return port_change(port_of(dev), &settings);
}

int
port_rss_update(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	struct port_settings settings = port_of(dev)->requested;
	int ret = take_rss(&settings, conf);

	return ret < 0 ? ret : port_change(port_of(dev), &settings);
}

int
port_rss_query(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	const struct port_settings *settings = &port_of(dev)->requested;

	if (conf->rss_key != NULL && conf->rss_key_len < sizeof(settings->rss_key))
		return -EINVAL;
	if (conf->rss_key != NULL)
		memcpy(conf->rss_key, settings->rss_key, sizeof(settings->rss_key));
	conf->rss_key_len = sizeof(settings->rss_key);
	conf->rss_hf = settings->rss_types;
	return 0;
}

/* Returns entry @index of the table in @conf, or NULL if the mask leaves it out. */
static uint16_t *
reta_entry(struct rte_eth_rss_reta_entry64 *conf, unsigned int index)
{
	struct rte_eth_rss_reta_entry64 *group = &conf[index / RTE_ETH_RETA_GROUP_SIZE];

	index %= RTE_ETH_RETA_GROUP_SIZE;
	return group->mask & RTE_BIT64(index) ? &group->reta[index] : NULL;
}

int
port_reta_update(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size)
{
	struct port_settings settings = port_of(dev)->requested;

	if (size != port_of(dev)->info.rss_table_size)
		return -EINVAL;
	for (unsigned int i = 0; i < size; i++) {
		const uint16_t *entry = reta_entry(conf, i);

		if (entry != NULL)
			settings.rss_table[i] = *entry;
	}
	return port_change(port_of(dev), &settings);
}

int
port_reta_query(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *conf, uint16_t size)
{
	if (size > port_of(dev)->info.rss_table_size)
		return -EINVAL;
	for (unsigned int i = 0; i < size; i++) {
		uint16_t *entry = reta_entry(conf, i);

		if (entry != NULL)
			*entry = port_of(dev)->requested.rss_table[i];
	}
	return 0;
}
