/* SPDX-License-Identifier: BSD-3-Clause */

/* One steering rule: in the kernel's tables if it drives the device, else in a table of our own. */

#include <errno.h>
#include <infiniband/mlx5dv.h>

#include "private.h"

#define LOG_TABLE_SIZE 5

_Static_assert(ETH_FILTERS *DEVX_ETH_KINDS <= 1 << LOG_TABLE_SIZE, "every rule has an index");

union parameters {
	struct mlx5dv_flow_match_parameters header;
	uint8_t bytes[sizeof(struct mlx5dv_flow_match_parameters) + PRM_MATCH_OUTER_BYTES];
};

static struct mlx5dv_flow_match_parameters *
wrap(union parameters *parameters, const uint8_t *outer)
{
	parameters->header.match_sz = PRM_MATCH_OUTER_BYTES;
	memcpy(parameters->bytes + sizeof(parameters->header), outer, PRM_MATCH_OUTER_BYTES);
	return &parameters->header;
}

/* The kernel makes a table for each priority, so kinds that exclude each other share one. */
static uint16_t
priority_of(enum devx_eth_kind kind)
{
	return (kind >= DEVX_ETH_IPV4) + (kind == DEVX_ETH_OTHER);
}

static int
add_to_kernel(struct devx_eth *eth, struct eth_rule *rule, enum devx_eth_kind kind,
	      const struct eth_match *match, struct util_error *error)
{
	union parameters mask, value;
	struct mlx5dv_flow_matcher_attr matcher = {
		.type = IBV_FLOW_ATTR_NORMAL,
		.priority = priority_of(kind),
		.match_criteria_enable = PRM_CRITERIA_OUTER,
		.match_mask = wrap(&mask, match->mask),
	};
	struct mlx5dv_flow_action_attr action = {
		.type = MLX5DV_FLOW_ACTION_DEST_DEVX,
		.obj = eth->tirs[kind].handle,
	};
	struct util_error unused;
	int errnum;

	devx_begin(eth->devx, PRM_OP_SET_FLOW_TABLE_ENTRY);
	if (rule->matcher == NULL)
		rule->matcher = mlx5dv_create_flow_matcher(eth->devx->context, &matcher);
	if (rule->matcher != NULL)
		rule->flow =
			mlx5dv_create_flow(rule->matcher, wrap(&value, match->value), 1, &action);
	errnum = errno != 0 ? errno : EIO;
	devx_end(eth->devx, 0, NULL, &unused);
	if (rule->flow != NULL)
		return 0;
	return util_fail(error, errnum, "the kernel refused a steering rule: %s%s",
			 strerror(errnum), errnum == EPERM ? " (it takes CAP_NET_RAW)" : "");
}

static void
start_command(const struct devx_eth *eth, uint8_t *in, enum prm_opcode opcode)
{
	prm_set(in, PRM_CMD_OPCODE, opcode);
	prm_set(in, PRM_FLOW_TABLE_TYPE, PRM_FLOW_TABLE_NIC_RX);
	prm_set(in, PRM_FLOW_TABLE, eth->table.number);
}

static int
create_root(struct devx_eth *eth, struct util_error *error)
{
	uint8_t table[PRM_FLOW_COMMAND_BYTES] = {0}, root[PRM_FLOW_COMMAND_BYTES] = {0};
	uint8_t out[PRM_CMD_BYTES];
	int ret;

	start_command(eth, table, PRM_OP_CREATE_FLOW_TABLE);
	prm_set(table, PRM_FLOW_TABLE_LOG_SIZE, LOG_TABLE_SIZE);
	ret = devx_object_create(eth->devx, &eth->table, table, sizeof(table), error);
	if (ret < 0)
		return ret;
	start_command(eth, root, PRM_OP_SET_FLOW_TABLE_ROOT);
	ret = devx_driver_command(eth->devx, root, sizeof(root), out, sizeof(out), error);
	if (ret < 0)
		devx_object_destroy(eth->devx, &eth->table, eth_leftover(eth));
	return ret;
}

static int
create_group(struct devx_eth *eth, struct eth_rule *rule, uint32_t index, const uint8_t *mask,
	     struct util_error *error)
{
	uint8_t in[PRM_FLOW_GROUP_COMMAND_BYTES] = {0};

	start_command(eth, in, PRM_OP_CREATE_FLOW_GROUP);
	prm_set(in, PRM_FLOW_GROUP_FIRST, index);
	prm_set(in, PRM_FLOW_GROUP_LAST, index);
	prm_set(in, PRM_FLOW_GROUP_CRITERIA, PRM_CRITERIA_OUTER);
	memcpy(in + PRM_FLOW_GROUP_MASK_AT, mask, PRM_MATCH_OUTER_BYTES);
	return devx_object_create(eth->devx, &rule->group, in, sizeof(in), error);
}

static int
create_entry(struct devx_eth *eth, struct eth_rule *rule, uint32_t index, const uint8_t *value,
	     uint32_t tir, struct util_error *error)
{
	uint8_t in[PRM_FLOW_ENTRY_DESTINATIONS_AT + PRM_DESTINATION_BYTES] = {0};
	uint8_t *destination = in + PRM_FLOW_ENTRY_DESTINATIONS_AT;

	start_command(eth, in, PRM_OP_SET_FLOW_TABLE_ENTRY);
	prm_set(in, PRM_FLOW_ENTRY_INDEX, index);
	prm_set(in, PRM_FLOW_ENTRY_GROUP, rule->group.number);
	prm_set(in, PRM_FLOW_ENTRY_ACTION, PRM_FLOW_FORWARD);
	prm_set(in, PRM_FLOW_ENTRY_DESTINATIONS, 1);
	memcpy(in + PRM_FLOW_ENTRY_VALUE_AT, value, PRM_MATCH_OUTER_BYTES);
	prm_set(destination, PRM_DESTINATION_TYPE, PRM_DESTINATION_TIR);
	prm_set(destination, PRM_DESTINATION_ID, tir);
	return devx_object_create(eth->devx, &rule->entry, in, sizeof(in), error);
}

/* The lowest index that matches wins. Every rule has a mask, and so a group, of its own. */
static int
add_to_own_table(struct devx_eth *eth, enum eth_filter filter, enum devx_eth_kind kind,
		 const struct eth_match *match, struct util_error *error)
{
	struct eth_rule *rule = &eth->rules[filter][kind];
	uint32_t index = kind * ETH_FILTERS + filter;
	int ret = devx_object_exists(&eth->table) ? 0 : create_root(eth, error);

	if (ret == 0 && !devx_object_exists(&rule->group))
		ret = create_group(eth, rule, index, match->mask, error);
	if (ret == 0)
		ret = create_entry(eth, rule, index, match->value, eth->tirs[kind].number, error);
	return ret;
}

int
eth_rule_add(struct devx_eth *eth, enum eth_filter filter, enum devx_eth_kind kind,
	     const struct eth_match *match, struct util_error *error)
{
	struct eth_rule *rule = &eth->rules[filter][kind];
	int ret;

	if (rule->flow != NULL || devx_object_exists(&rule->entry))
		return 0;
	ret = eth_drives(eth->devx) ? add_to_own_table(eth, filter, kind, match, error)
				    : add_to_kernel(eth, rule, kind, match, error);
	if (ret < 0)
		eth_rule_remove(eth, rule, NULL);
	return ret;
}

static int
remove_from_kernel(struct devx_eth *eth, struct eth_rule *rule, struct util_error *error)
{
	int ret;

	devx_begin(eth->devx, PRM_OP_DELETE_FLOW_TABLE_ENTRY);
	ret = devx_end_destroy(eth->devx, rule->flow != NULL ? -ibv_destroy_flow(rule->flow) : 0,
			       error);
	if (ret < 0)
		return ret;
	mlx5dv_destroy_flow_matcher(rule->matcher);
	*rule = (struct eth_rule){0};
	return 0;
}

int
eth_rule_remove(struct devx_eth *eth, struct eth_rule *rule, struct util_error *error)
{
	int ret;

	if (rule->matcher != NULL)
		return remove_from_kernel(eth, rule, error);
	ret = eth_try_destroy(eth, &rule->entry, error);
	return ret < 0 ? ret : eth_try_destroy(eth, &rule->group, error);
}
