/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Provokes four real RDMA errors between QPs of one RoCE port, and hands them to nicdiag.
 *
 *   cc -DALLOW_EXPERIMENTAL_API rdma_errors.c $(pkg-config --cflags --libs libdpdk-nicdiag)
 *   ./a.out --no-huge --no-pci --vdev net_nicdiag0,dev=rxe0 -- rxe0 1
 *
 * It then waits for the end of its input, so that there is time to ask telemetry.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>
#include <rte_debug.h>
#include <rte_eal.h>
#include <rte_pmd_nicdiag.h>

#define REQUESTS 4 /* the first fails, and the others are flushed */
#define MESSAGE_BYTES 64
#define NO_SUCH_QP 0xfffff0
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

enum mistake {
	BAD_REMOTE_KEY,
	SHORT_RECEIVE,
	NO_PEER,
	NO_RECEIVE,
	MISTAKES
};

static struct rte_pmd_nicdiag *diag;
static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_mr *mr;
static int gid_index;
static char buffer[MESSAGE_BYTES];

static void
require(int condition, const char *what)
{
	if (!condition)
		rte_exit(EXIT_FAILURE, "cannot %s\n", what);
}

/* The nicdiag part: hand over each completion. A good one costs a comparison. */
static void
poll_completions(struct ibv_qp *qp, enum rte_pmd_nicdiag_side side)
{
	for (int done = 0; done < REQUESTS;) {
		struct ibv_wc wc;
		int count = ibv_poll_cq(qp->send_cq, 1, &wc);

		require(count >= 0, "poll the CQ");
		if (count > 0)
			rte_pmd_nicdiag_report_wc(diag, &wc, side);
		done += count;
	}
}

static void
print_error(const struct rte_pmd_nicdiag_record *record, void *arg)
{
	if (strcmp(record->kind, "qp_error") == 0)
		fprintf(arg, "%s\n", record->text);
}

static struct ibv_qp *
create_qp(void)
{
	struct ibv_cq *cq = ibv_create_cq(context, 2 * REQUESTS, NULL, NULL, 0);
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {REQUESTS, REQUESTS, 1, 1},
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	struct ibv_qp *qp = cq != NULL ? ibv_create_qp(pd, &attr) : NULL;

	require(qp != NULL, "create a QP");
	return qp;
}

static void
destroy_qp(struct ibv_qp *qp)
{
	struct ibv_cq *cq = qp->send_cq;

	ibv_destroy_qp(qp);
	ibv_destroy_cq(cq);
}

static void
move_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	require(ibv_modify_qp(qp, attr, IBV_QP_STATE | mask) == 0, "connect a QP");
}

static void
connect_qp(struct ibv_qp *qp, uint32_t peer)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer,
		.ah_attr = {.grh = {.sgid_index = gid_index, .hop_limit = 1},
			    .is_global = 1,
			    .port_num = 1},
		.min_rnr_timer = 1,
		.timeout = 15, /* 134 ms */
		.retry_cnt = 2,
		.rnr_retry = 2,
	};

	require(ibv_query_gid(context, 1, gid_index, &attr.ah_attr.grh.dgid) == 0, "read the GID");
	move_qp(qp, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move_qp(qp, &attr, IBV_QPS_RTR,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move_qp(qp, &attr, IBV_QPS_RTS,
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
			IBV_QP_MAX_QP_RD_ATOMIC);
}

static void
post_short_receives(struct ibv_qp *qp)
{
	struct ibv_sge piece = {(uintptr_t)buffer, MESSAGE_BYTES / 2, mr->lkey};
	struct ibv_recv_wr request = {.sg_list = &piece, .num_sge = 1}, *refused;

	for (int i = 0; i < REQUESTS; i++)
		require(ibv_post_recv(qp, &request, &refused) == 0, "post a receive");
}

static void
post_sends(struct ibv_qp *qp, enum ibv_wr_opcode opcode)
{
	struct ibv_sge piece = {(uintptr_t)buffer, MESSAGE_BYTES, mr->lkey};
	struct ibv_send_wr requests[REQUESTS], *refused;

	for (int i = 0; i < REQUESTS; i++)
		requests[i] = (struct ibv_send_wr){
			.wr_id = i,
			.next = i + 1 < REQUESTS ? &requests[i + 1] : NULL,
			.sg_list = &piece,
			.num_sge = 1,
			.opcode = opcode,
			.wr.rdma = {(uintptr_t)buffer, ~mr->rkey},
		};
	require(ibv_post_send(qp, requests, &refused) == 0, "post the sends");
}

/* One of the two QPs stands for another host, whose completions we would not see. */
static void
provoke(enum mistake mistake)
{
	struct ibv_qp *sender = create_qp(), *receiver = create_qp();

	connect_qp(sender, mistake == NO_PEER ? NO_SUCH_QP : receiver->qp_num);
	connect_qp(receiver, sender->qp_num);
	if (mistake == SHORT_RECEIVE)
		post_short_receives(receiver);
	post_sends(sender, mistake == BAD_REMOTE_KEY ? IBV_WR_RDMA_WRITE : IBV_WR_SEND);
	if (mistake == SHORT_RECEIVE)
		poll_completions(receiver, RTE_PMD_NICDIAG_SIDE_RESPONDER);
	else
		poll_completions(sender, RTE_PMD_NICDIAG_SIDE_REQUESTER);
	destroy_qp(sender);
	destroy_qp(receiver);
}

static void
open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	for (int i = 0; devices != NULL && devices[i] != NULL; i++) {
		if (strcmp(ibv_get_device_name(devices[i]), name) == 0)
			context = ibv_open_device(devices[i]);
	}
	require(context != NULL, "open the RDMA device");
	ibv_free_device_list(devices);
	pd = ibv_alloc_pd(context);
	mr = pd != NULL ? ibv_reg_mr(pd, buffer, sizeof(buffer), ACCESS) : NULL;
	require(mr != NULL, "register memory");
}

int
main(int argc, char **argv)
{
	int used = rte_eal_init(argc, argv);

	require(used >= 0 && argc - used == 3, "start; give EAL-OPTIONS -- DEVICE GID-INDEX");
	setlinebuf(stdout);
	open_device(argv[used + 1]);
	gid_index = (int)strtol(argv[used + 2], NULL, 10);

	diag = rte_pmd_nicdiag_open_context(context);
	require(diag != NULL, "find nicdiag; add --vdev net_nicdiag0,dev=DEVICE");
	rte_pmd_nicdiag_set_callback(diag, print_error, stdout);
	for (enum mistake mistake = 0; mistake < MISTAKES; mistake++)
		provoke(mistake);
	while (getchar() != EOF)
		;

	rte_pmd_nicdiag_close(diag);
	ibv_dereg_mr(mr);
	ibv_dealloc_pd(pd);
	ibv_close_device(context);
	return rte_eal_cleanup();
}
