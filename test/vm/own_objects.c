/* SPDX-License-Identifier: BSD-3-Clause */

/* An application that has nicdiag watch its objects: own_objects EAL -- verbs|devx DEVICE */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>
#include <rte_eal.h>
#include <rte_pmd_nicdiag.h>

#include "devx.h"

#define PEER_QPN 0x123

#define REQUIRE(condition) \
	do { \
		if (!(condition)) \
			errx(1, "line %d: %s: %s", __LINE__, #condition, error.text); \
	} while (0)

static struct util_error error;
static struct rte_pmd_nicdiag *diag;

static void
print_error(const struct rte_pmd_nicdiag_record *record, void *arg UTIL_UNUSED)
{
	if (strcmp(record->kind, "qp_error") == 0)
		printf("error %s %d\n", record->source, record->qpn);
}

static void
wait_for_the_end(void)
{
	while (getchar() != EOF)
		;
}

static void
fail_a_verbs_qp(struct ibv_context *context)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = {.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC};
	struct ibv_qp *qp = ibv_create_qp(pd, &init);
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = PEER_QPN,
		.ah_attr = {.grh.sgid_index = 1, .is_global = 1, .port_num = 1},
	};

	REQUIRE(qp != NULL && ibv_query_gid(context, 1, 1, &attr.ah_attr.grh.dgid) == 0);
	REQUIRE(rte_pmd_nicdiag_watch_qp(diag, qp) == 0);
	REQUIRE(rte_pmd_nicdiag_watch_qp(diag, qp) == -EEXIST);
	REQUIRE(ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				      IBV_QP_ACCESS_FLAGS) == 0);
	attr.qp_state = IBV_QPS_RTR;
	REQUIRE(ibv_modify_qp(qp, &attr,
			      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				      IBV_QP_MIN_RNR_TIMER) == 0);
	printf("pid %d qp %u\n", getpid(), qp->qp_num);
	attr.qp_state = IBV_QPS_ERR;
	REQUIRE(ibv_modify_qp(qp, &attr, IBV_QP_STATE) == 0);
	wait_for_the_end();
	REQUIRE(rte_pmd_nicdiag_unwatch(diag, qp) == 0);
	REQUIRE(ibv_destroy_qp(qp) == 0);
}

static void
watch_devx_objects(struct ibv_context *context)
{
	struct devx *devx;
	struct devx_cq cq;
	struct devx_qp qp;
	struct devx_dct dct;

	REQUIRE(devx_borrow(context, &devx, &error) == 0);
	REQUIRE(devx_cq_create(devx, &cq, 4, &error) == 0);
	REQUIRE(devx_qp_create(devx, &qp, &cq, 0, &error) == 0);
	REQUIRE(devx_dct_create(devx, &dct, &cq, 1, 0, &error) == 0);
	REQUIRE(rte_pmd_nicdiag_watch_devx(diag, context, qp.object.handle,
					   RTE_PMD_NICDIAG_OBJECT_QP, qp.object.number) == 0);
	REQUIRE(rte_pmd_nicdiag_watch_devx(diag, context, dct.object.handle,
					   RTE_PMD_NICDIAG_OBJECT_DCT, dct.object.number) == 0);
	printf("qp %u dct %u\n", qp.object.number, dct.object.number);
	getchar();
	REQUIRE(rte_pmd_nicdiag_unwatch(diag, qp.object.handle) == 0);
	puts("unwatched the QP");
	wait_for_the_end();
	REQUIRE(rte_pmd_nicdiag_unwatch(diag, dct.object.handle) == 0);
	REQUIRE(devx_dct_destroy(devx, &dct, &error) == 0);
	REQUIRE(devx_qp_destroy(devx, &qp, &error) == 0);
	REQUIRE(devx_cq_destroy(devx, &cq, &error) == 0);
	devx_close(devx);
}

static struct ibv_context *
open_device(const char *name, bool with_devx)
{
	struct mlx5dv_context_attr attr = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX};
	struct ibv_device **device = ibv_get_device_list(NULL);

	REQUIRE(device != NULL);
	while (*device != NULL && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	REQUIRE(*device != NULL);
	return with_devx ? mlx5dv_open_device(*device, &attr) : ibv_open_device(*device);
}

int
main(int argc, char **argv)
{
	int used = rte_eal_init(argc, argv);
	struct ibv_context *context;
	bool with_devx;

	REQUIRE(used >= 0 && argc - used == 3);
	setlinebuf(stdout);
	with_devx = strcmp(argv[used + 1], "devx") == 0;
	context = open_device(argv[used + 2], with_devx);
	diag = rte_pmd_nicdiag_open_context(context);
	REQUIRE(diag != NULL && rte_pmd_nicdiag_set_callback(diag, print_error, NULL) == 0);
	if (with_devx)
		watch_devx_objects(context);
	else
		fail_a_verbs_qp(context);
	/* The device first, so that the callback gets whatever was still held. */
	REQUIRE(rte_eal_cleanup() == 0);
	return rte_pmd_nicdiag_close(diag);
}
