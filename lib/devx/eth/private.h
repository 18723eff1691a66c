/* SPDX-License-Identifier: BSD-3-Clause */

/* What the files of the Ethernet port's typed commands share. */

#ifndef DEVX_ETH_PRIVATE_H
#define DEVX_ETH_PRIVATE_H

#include "../devx_private.h"

/* Each filter has a rule for each kind of packet that is hashed, and one for the rest. */
enum eth_filter {
	ETH_FILTER_OWN,
	ETH_FILTER_BROADCAST,
	ETH_FILTER_MULTICAST,
	ETH_FILTER_ALL,
	ETH_FILTERS,
};

/* The kernel's rule and matcher, or an entry and its group in our own table. */
struct eth_rule {
	struct ibv_flow *flow;
	struct mlx5dv_flow_matcher *matcher;
	struct devx_object entry;
	struct devx_object group;
};

struct eth_match {
	uint8_t mask[PRM_MATCH_OUTER_BYTES];
	uint8_t value[PRM_MATCH_OUTER_BYTES];
};

struct devx_eth {
	struct devx *devx;
	struct ibv_pd *verbs_pd; /* NULL on a device that has no verbs */
	uint32_t pd;
	struct devx_uar uar;
	struct devx_object domain;
	struct devx_object tis;
	enum prm_inline_mode inline_mode;
	struct devx_eth_link link;
	bool has_l2_entry;

	struct devx_eth_steering steering;
	struct devx_object rqt;
	struct devx_object tirs[DEVX_ETH_KINDS];
	struct devx_object table;
	struct eth_rule rules[ETH_FILTERS][DEVX_ETH_KINDS];

	/* The first refusal to destroy something that has since been let go of. */
	struct util_error leftover;
};

/* Where to put such a refusal; NULL once there is one. */
static inline struct util_error *
eth_leftover(struct devx_eth *eth)
{
	return eth->leftover.text[0] == '\0' ? &eth->leftover : NULL;
}

/* Keeps @object if the device does, for another attempt. */
static inline int
eth_try_destroy(struct devx_eth *eth, struct devx_object *object, struct util_error *error)
{
	struct devx_object kept = *object;
	int ret = devx_object_destroy(eth->devx, object, error);

	if (ret < 0)
		*object = kept;
	return ret;
}

/* Whether the MTU, the link and the root flow table are ours to set, as no kernel is there. */
static inline bool
eth_drives(const struct devx *devx)
{
	return devx->ops->driver_command != NULL;
}

/* Tells the vport which packets to let in. The kernel does that for its own netdev only. */
int eth_set_vport_filter(struct devx_eth *eth, const struct devx_eth_steering *steering,
			 struct util_error *error);

/* Sends what matches to the TIR of @kind. Adding a rule that is there does nothing. */
int eth_rule_add(struct devx_eth *eth, enum eth_filter filter, enum devx_eth_kind kind,
		 const struct eth_match *match, struct util_error *error);
/* After a failure, what is left of the rule can be added to or removed again. */
int eth_rule_remove(struct devx_eth *eth, struct eth_rule *rule, struct util_error *error);

#endif /* DEVX_ETH_PRIVATE_H */
