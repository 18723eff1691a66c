/* SPDX-License-Identifier: BSD-3-Clause */

/* The port as a whole: what it can do, its link and MTU, and its packet memory. */

#include <errno.h>
#include <glob.h>
#include <netinet/ether.h>
#include <stdio.h>
#include <stdlib.h>

#include "../backend/libmlx5.h"
#include "private.h"

/* What ConnectX ports allow. The register that says so is not for a DevX context to read. */
#define USUAL_MAX_MTU 10000

struct devx_eth_region {
	struct devx_eth *eth;
	struct ibv_mr *mr;
	struct devx_memory memory; /* on a device that has no verbs */
};

static int
query_vport(struct devx *devx, uint8_t out[PRM_QUERY_VPORT_OUT_BYTES], struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0};

	prm_set(in, PRM_CMD_OPCODE, PRM_OP_QUERY_NIC_VPORT_CONTEXT);
	return devx_command(devx, in, sizeof(in), out, PRM_QUERY_VPORT_OUT_BYTES, error);
}

static int
port_register(struct devx *devx, enum prm_register id, bool write, void *data, size_t size,
	      struct util_error *error)
{
	prm_set(data, PRM_PORT_NUMBER, PRM_LOCAL_PORT);
	return devx_driver_register(devx, id, write, data, size, error);
}

static unsigned int
inline_mode(const uint8_t *caps, const uint8_t *vport)
{
	switch (prm_get(caps, PRM_ETH_CAP_INLINE)) {
	case PRM_INLINE_CAP_NOT_REQUIRED:
		return PRM_INLINE_NONE;
	case PRM_INLINE_CAP_PER_VPORT:
		return prm_get(vport, PRM_VPORT_INLINE_MODE);
	default:
		return PRM_INLINE_L2;
	}
}

static bool
is_in_switchdev(struct ibv_context *context)
{
	struct mlx5dv_port port = {0};

	/* Linux names the port's vport only in that mode. */
	return mlx5dv_query_port(context, PRM_LOCAL_PORT, &port) == 0 &&
	       (port.flags & MLX5DV_QUERY_PORT_VPORT);
}

/* Firmware knows the address that the netdev began with, and only the kernel its present one. */
static void
read_netdev_mac(const struct ibv_context *context, uint8_t mac[DEVX_MAC_BYTES])
{
	char pattern[sizeof(context->device->ibdev_path) + 32], text[32];
	struct ether_addr address;
	FILE *file = NULL;
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/device/net/*/address", context->device->ibdev_path);
	if (glob(pattern, 0, NULL, &found) == 0)
		file = fopen(found.gl_pathv[0], "re");
	globfree(&found);
	if (file == NULL)
		return;
	if (fgets(text, sizeof(text), file) != NULL && ether_aton_r(text, &address) != NULL)
		memcpy(mac, &address, DEVX_MAC_BYTES);
	fclose(file);
}

int
devx_eth_describe(struct devx *devx, struct devx_eth_info *info, struct util_error *error)
{
	uint8_t caps[PRM_CAP_BYTES], out[PRM_QUERY_VPORT_OUT_BYTES], pmtu[PRM_PMTU_BYTES] = {0};
	const uint8_t *vport = out + PRM_QUERY_VPORT_CONTEXT_AT;
	unsigned int log_table;
	int ret;

	if (devx_cap(devx, PRM_CAP_PORT_TYPE) != PRM_PORT_TYPE_ETHERNET ||
	    !devx_cap(devx, PRM_CAP_ETH_OFFLOADS) || !devx_cap(devx, PRM_CAP_NIC_FLOW_TABLE))
		return util_fail(error, EOPNOTSUPP, "the device has no Ethernet port");
	/* Each SQ would need a rule in the e-switch, or its packets would never reach the wire. */
	if (!eth_drives(devx) && is_in_switchdev(devx->context))
		return util_fail(
			error, EOPNOTSUPP,
			"the device is in switchdev mode: use one of its virtual functions, "
			"or net_mlx5 with attach=");
	prm_set(pmtu, PRM_PMTU_MAX, USUAL_MAX_MTU);
	ret = devx_query_caps(devx, PRM_CAP_PAGE_ETHERNET, caps, error);
	if (ret == 0)
		ret = query_vport(devx, out, error);
	if (ret == 0 && eth_drives(devx))
		ret = port_register(devx, PRM_REG_PMTU, false, pmtu, sizeof(pmtu), error);
	if (ret < 0)
		return ret;
	if (inline_mode(caps, vport) > PRM_INLINE_TCP_UDP)
		return util_fail(error, EOPNOTSUPP, "the device wants a tunnel's headers inlined");
	log_table = MIN(prm_get(caps, PRM_ETH_CAP_LOG_RSS_TABLE),
			devx_cap(devx, PRM_CAP_LOG_MAX_RQT_SIZE));
	*info = (struct devx_eth_info){
		.max_mtu = MAX(prm_get(pmtu, PRM_PMTU_MAX), PRM_MTU_OVERHEAD) - PRM_MTU_OVERHEAD,
		.checksums = prm_get(caps, PRM_ETH_CAP_CHECKSUM),
		.inline_mode = inline_mode(caps, vport),
		.log_max_ring = MIN(devx_cap(devx, PRM_CAP_LOG_MAX_WQ_SIZE),
				    devx_cap(devx, PRM_CAP_LOG_MAX_CQ_SIZE)),
		.max_send_wqe_bytes = devx_cap(devx, PRM_CAP_MAX_SEND_WQE_BYTES),
		.max_recv_wqe_bytes = devx_cap(devx, PRM_CAP_MAX_RECV_WQE_BYTES),
		.rss_table_size = MIN(1U << log_table, DEVX_RSS_TABLE_SIZE),
	};
	memcpy(info->mac, vport + PRM_VPORT_MAC_AT, sizeof(info->mac));
	if (!eth_drives(devx))
		read_netdev_mac(devx->context, info->mac);
	return 0;
}

/*
 * Packet memory is registered through verbs, in a protection domain that the queues share. The
 * kernel and the VFIO provider then choose the largest page size that fits.
 */
static int
create_pd(struct devx_eth *eth, struct util_error *error)
{
	struct devx *devx = eth->devx;
	struct mlx5dv_pd numbered = {0};
	struct mlx5dv_obj object = {.pd.out = &numbered};
	int ret = -ENODEV;

	if (devx->context == NULL)
		return devx_pd(devx, &eth->pd, error);
	devx_begin(devx, PRM_OP_ALLOC_PD);
	if (!libmlx5_would_hang(devx)) {
		errno = 0;
		object.pd.in = eth->verbs_pd = ibv_alloc_pd(devx->context);
		ret = eth->verbs_pd == NULL
			      ? -libmlx5_errno()
			      : libmlx5_result(mlx5dv_init_obj(&object, MLX5DV_OBJ_PD));
	}
	eth->pd = numbered.pdn;
	return devx_end(devx, ret, NULL, error);
}

static int
create_shared(struct devx_eth *eth, struct util_error *error)
{
	uint8_t domain[PRM_CMD_BYTES] = {0}, tis[PRM_TIS_COMMAND_BYTES] = {0};
	int ret = create_pd(eth, error);

	if (ret == 0)
		ret = devx_uar(eth->devx, &eth->uar, error);
	prm_set(domain, PRM_CMD_OPCODE, PRM_OP_ALLOC_TRANSPORT_DOMAIN);
	if (ret == 0)
		ret = devx_object_create(eth->devx, &eth->domain, domain, sizeof(domain), error);
	if (ret < 0)
		return ret;
	prm_set(tis, PRM_CMD_OPCODE, PRM_OP_CREATE_TIS);
	prm_set(tis + PRM_ETH_CONTEXT_AT, PRM_TIS_TRANSPORT_DOMAIN, eth->domain.number);
	return devx_object_create(eth->devx, &eth->tis, tis, sizeof(tis), error);
}

/* Like Linux, this ignores a refusal: a virtual function has no say over the link. */
static void
raise_link(struct devx *devx)
{
	uint8_t paos[PRM_PAOS_BYTES] = {0};
	struct util_error ignored;

	prm_set(paos, PRM_PAOS_ADMIN, PRM_PAOS_UP);
	prm_set(paos, PRM_PAOS_SET_ADMIN, 1);
	port_register(devx, PRM_REG_PAOS, true, paos, sizeof(paos), &ignored);
}

/* Sets the port's one entry in the L2 table, or with NULL deletes it. */
static int
set_l2_entry(struct devx_eth *eth, const uint8_t *mac, struct util_error *error)
{
	uint8_t in[PRM_L2_ENTRY_BYTES] = {0}, out[PRM_CMD_BYTES];
	int ret;

	prm_set(in, PRM_CMD_OPCODE,
		mac != NULL ? PRM_OP_SET_L2_TABLE_ENTRY : PRM_OP_DELETE_L2_TABLE_ENTRY);
	if (mac != NULL)
		memcpy(in + PRM_L2_ENTRY_MAC_AT, mac, DEVX_MAC_BYTES);
	ret = devx_driver_command(eth->devx, in, sizeof(in), out, sizeof(out), error);
	if (ret == 0)
		eth->has_l2_entry = mac != NULL;
	return ret;
}

int
devx_eth_open(struct devx *devx, struct devx_eth **result, struct util_error *error)
{
	struct devx_eth *eth = calloc(1, sizeof(*eth));
	struct devx_eth_info info = {0};
	struct util_error unused;
	int ret;

	if (eth == NULL)
		return util_fail(error, ENOMEM, "no memory for the port's objects");
	eth->devx = devx;
	ret = devx_eth_describe(devx, &info, error);
	eth->inline_mode = info.inline_mode;
	if (ret == 0)
		ret = create_shared(eth, error);
	if (ret == 0 && eth_drives(devx))
		raise_link(devx);
	if (ret < 0)
		devx_eth_close(eth, &unused);
	else
		*result = eth;
	return ret;
}

int
devx_eth_close(struct devx_eth *eth, struct util_error *error)
{
	struct devx *devx = eth->devx;
	struct util_error ignored;
	int ret = 0;

	if (eth->has_l2_entry)
		set_l2_entry(eth, NULL, &ignored);
	devx_object_destroy(devx, &eth->tis, eth_leftover(eth));
	devx_object_destroy(devx, &eth->domain, eth_leftover(eth));
	if (eth->verbs_pd != NULL && !libmlx5_would_hang(devx)) {
		devx_begin(devx, PRM_OP_DEALLOC_PD);
		devx_end_destroy(devx, libmlx5_result(ibv_dealloc_pd(eth->verbs_pd)),
				 eth_leftover(eth));
	}
	if (eth_leftover(eth) == NULL)
		ret = util_fail(error, EIO, "%s", eth->leftover.text);
	free(eth);
	return ret;
}

/* Verbs gives a lane's speed and the number of lanes, each as one bit. */
static uint32_t
kernel_speed(struct ibv_context *context)
{
	static const uint32_t lane_mbps[] = {2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000};
	static const uint32_t lanes[] = {1, 4, 8, 12, 2};
	struct ibv_port_attr port;
	unsigned int speed, width;

	if (ibv_query_port(context, PRM_LOCAL_PORT, &port) != 0)
		return 0;
	speed = ffs(port.active_speed) - 1;
	width = ffs(port.active_width) - 1;
	return speed < UTIL_DIM(lane_mbps) && width < UTIL_DIM(lanes)
		       ? lane_mbps[speed] * lanes[width]
		       : 0;
}

static uint32_t
query_speed(struct devx *devx)
{
	uint8_t ptys[PRM_PTYS_BYTES] = {0};
	struct util_error error;

	if (!eth_drives(devx))
		return kernel_speed(devx->context);
	prm_set(ptys, PRM_PTYS_PROTOCOLS, PRM_PTYS_ETHERNET);
	if (port_register(devx, PRM_REG_PTYS, false, ptys, sizeof(ptys), &error) < 0)
		return 0;
	return prm_get(ptys, PRM_PTYS_RATE) * PRM_PTYS_RATE_MBPS;
}

int
devx_eth_query_link(struct devx_eth *eth, struct devx_eth_link *link, struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES];
	bool up;
	int ret;

	prm_set(in, PRM_CMD_OPCODE, PRM_OP_QUERY_VPORT_STATE);
	ret = devx_command(eth->devx, in, sizeof(in), out, sizeof(out), error);
	if (ret < 0)
		return ret;
	up = prm_get(out, PRM_VPORT_UP) == 1;
	if (up != eth->link.up)
		eth->link = (struct devx_eth_link){up, up ? query_speed(eth->devx) : 0};
	*link = eth->link;
	return 0;
}

static int
modify_vport(struct devx *devx, uint8_t *in, size_t size, struct util_error *error)
{
	uint8_t out[PRM_CMD_BYTES];

	prm_set(in, PRM_CMD_OPCODE, PRM_OP_MODIFY_NIC_VPORT_CONTEXT);
	return devx_driver_command(devx, in, size, out, sizeof(out), error);
}

static int
check_kernel_mtu(struct devx *devx, uint16_t mtu, struct util_error *error)
{
	uint8_t out[PRM_QUERY_VPORT_OUT_BYTES];
	int ret = query_vport(devx, out, error), allowed;

	if (ret < 0)
		return ret;
	allowed = (int)prm_get(out + PRM_QUERY_VPORT_CONTEXT_AT, PRM_VPORT_MTU) - PRM_MTU_OVERHEAD;
	/* With no netdev, nobody has set it. */
	if (allowed <= 0 || mtu <= allowed)
		return 0;
	return util_fail(error, EINVAL,
			 "the MTU of %u is above the netdev's %d: raise that with "
			 "`ip link set NETDEV mtu %u`",
			 mtu, allowed, mtu);
}

int
devx_eth_set_mtu(struct devx_eth *eth, uint16_t mtu, struct util_error *error)
{
	uint8_t pmtu[PRM_PMTU_BYTES] = {0}, in[PRM_MODIFY_VPORT_IN_BYTES] = {0};
	int ret;

	if (!eth_drives(eth->devx))
		return check_kernel_mtu(eth->devx, mtu, error);
	prm_set(pmtu, PRM_PMTU_ADMIN, mtu + PRM_MTU_OVERHEAD);
	ret = port_register(eth->devx, PRM_REG_PMTU, true, pmtu, sizeof(pmtu), error);
	if (ret < 0)
		return ret;
	prm_set(in, PRM_MODIFY_VPORT_MTU, 1);
	prm_set(in + PRM_MODIFY_VPORT_CONTEXT_AT, PRM_VPORT_MTU, mtu + PRM_MTU_OVERHEAD);
	return modify_vport(eth->devx, in, sizeof(in), error);
}

int
eth_set_vport_filter(struct devx_eth *eth, const struct devx_eth_steering *steering,
		     struct util_error *error)
{
	uint8_t in[PRM_MODIFY_VPORT_IN_BYTES + PRM_VPORT_LIST_ENTRY_BYTES] = {0};
	uint8_t *vport = in + PRM_MODIFY_VPORT_CONTEXT_AT;
	int ret = 0;

	if (!eth_drives(eth->devx))
		return 0;
	/* A port that has this table passes unicast only to the function that entered the address.
	 */
	if (devx_cap(eth->devx, PRM_CAP_ESWITCH_MANAGER) &&
	    devx_cap(eth->devx, PRM_CAP_LOG_MAX_L2_TABLE)) {
		if (eth->has_l2_entry)
			ret = set_l2_entry(eth, NULL, error);
		if (ret == 0)
			ret = set_l2_entry(eth, steering->mac, error);
	}
	if (ret < 0)
		return ret;
	prm_set(in, PRM_MODIFY_VPORT_PROMISCUOUS, 1);
	prm_set(vport, PRM_VPORT_PROMISCUOUS, steering->promiscuous);
	prm_set(vport, PRM_VPORT_ALL_MULTICAST, steering->all_multicast);
	prm_set(in, PRM_MODIFY_VPORT_LIST, 1);
	prm_set(vport, PRM_VPORT_LIST_SIZE, 1);
	memcpy(vport + PRM_VPORT_LIST_MAC_AT, steering->mac, sizeof(steering->mac));
	return modify_vport(eth->devx, in, sizeof(in), error);
}

static int
register_mr(struct devx_eth_region *region, void *start, size_t length, struct util_error *error)
{
	struct devx *devx = region->eth->devx;
	int ret;

	devx_begin(devx, PRM_OP_CREATE_MKEY);
	errno = ENODEV;
	if (!libmlx5_would_hang(devx))
		region->mr =
			ibv_reg_mr(region->eth->verbs_pd, start, length, IBV_ACCESS_LOCAL_WRITE);
	ret = devx_end(devx, region->mr != NULL ? 0 : -libmlx5_errno(), NULL, error);
	if (ret == -ENOMEM)
		return util_fail(error, ENOMEM, "%s (see the limit on locked memory)", error->text);
	return ret;
}

int
devx_eth_register(struct devx_eth *eth, void *start, size_t length, struct devx_eth_region **result,
		  uint32_t *lkey, struct util_error *error)
{
	struct devx_eth_region *region = calloc(1, sizeof(*region));
	int ret;

	if (region == NULL)
		return util_fail(error, ENOMEM, "no memory for its key");
	region->eth = eth;
	if (eth->verbs_pd != NULL) {
		ret = register_mr(region, start, length, error);
	} else {
		ret = devx_memory_register(eth->devx, &region->memory, start, length, error);
		if (ret == 0)
			ret = devx_memory_add_key(eth->devx, &region->memory, error);
	}
	if (ret < 0) {
		devx_eth_deregister(region);
		return ret;
	}
	*lkey = region->mr != NULL ? region->mr->lkey : region->memory.key;
	*result = region;
	return 0;
}

void
devx_eth_deregister(struct devx_eth_region *region)
{
	struct devx *devx = region->eth->devx;

	if (region->mr != NULL && !libmlx5_would_hang(devx)) {
		devx_begin(devx, PRM_OP_DESTROY_MKEY);
		devx_end_destroy(devx, libmlx5_result(ibv_dereg_mr(region->mr)),
				 eth_leftover(region->eth));
	}
	devx_memory_release(devx, &region->memory, eth_leftover(region->eth));
	free(region);
}
